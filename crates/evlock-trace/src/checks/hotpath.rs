//! The `hotpath_analysis` check: does the place run in a loop or for each request, itself or through callers?

use evlock_core::{CheckResult, Effort, Outcome, Result, Role, Support, Trace};
use tree_sitter::Node;

use super::{Subject, open_question};
use crate::{
    ir::Span,
    syntax::{Parsed, children, descendants, is_call, is_function, is_one_of},
};

const LOOPS: &str = "for_statement for_in_statement enhanced_for_statement for_range_loop while_statement do_statement for_expression \
    while_expression loop_expression list_comprehension set_comprehension dictionary_comprehension generator_expression";
const ITERATORS: [&str; 8] =
    ["forEach", "map", "flatMap", "filter", "reduce", "for_each", "each", "filter_map"];
/// What the head of a request handler has in it.
const HANDLER_SIGNS: [&str; 16] = [
    "(req,",
    "(req:",
    "(request)",
    "(request,",
    "self, request",
    ".route(",
    "Mapping",
    "HttpServletRequest",
    "http.Request",
    "gin.Context",
    "echo.Context",
    "@app.get",
    "@app.post",
    "@router.",
    "@GET",
    "@POST",
];
/// How object mappers are told to fetch related rows with the first query.
const EAGER_LOADS: [&str; 8] = [
    "select_related",
    "prefetch_related",
    "joinedload",
    "selectinload",
    "subqueryload",
    "JOIN FETCH",
    "EntityGraph",
    "Preload(",
];
const DEEPEST_CALLER: usize = 4;

struct Search<'s> {
    subject: &'s Subject<'s>,
    /// Whether the finding speaks of a loop, so that a request handler is not enough.
    needs_loop: bool,
    files: Vec<String>,
    seen: Vec<String>,
    exhausted: bool,
}

pub(super) fn run(subject: &Subject<'_>, parsed: &Parsed) -> Result<CheckResult> {
    let needs_loop = subject.says(&[" loop", " n+1", " iteration", " quadratic"]);
    let span = subject.span_in(parsed);
    if subject.says(&[" n+1"]) && !may_query(parsed, span) {
        return Ok(open_question("not_hot", "the place is not seen to make a query of its own"));
    }
    let mut search = Search {
        subject,
        needs_loop,
        files: vec![subject.location.source.clone()],
        seen: Vec::new(),
        exhausted: false,
    };
    let Some((mut hops, what)) = search.reason(parsed, span, 0)?.filter(|_| !subject.is_uncertain()) else {
        let wanted = if needs_loop { "loop" } else { "loop or request handler" };
        let mut result = open_question(
            if search.exhausted { "budget_exhausted" } else { "not_hot" },
            format!("no {wanted} was found around the place or its callers"),
        );
        let mut trace = Trace::new(Effort::Manual, search.files);
        trace.budget_exhausted = search.exhausted;
        result.trace = Some(trace);
        return Ok(result);
    };
    let how = if hops.len() > 1 { "through its callers" } else { "directly" };
    let mut location = subject.location.clone().noted("so this runs each time");
    location.role = Role::Sink;
    hops.push(location);
    Ok((CheckResult::new(Outcome::Passed, "hot", format!("the place runs {what}, {how}")).supported_by(hops))
        .leaving_open("what it costs, or how often it really runs: nothing was measured"))
}

/// Whether the place calls something, or reads a relation that its function has not fetched beforehand.
fn may_query(parsed: &Parsed, span: Span) -> bool {
    let function = parsed.around(span).into_iter().rfind(|&node| is_function(node)).unwrap_or(parsed.root());
    let code = parsed.source.at(parsed.source.lines_around(span, 0));
    code.contains(['(', '.']) && !EAGER_LOADS.iter().any(|sign| parsed.text(function).contains(sign))
}

/// Whether it is a block after which a loop has no further turn.
fn ends_by_leaving(node: Node<'_>) -> bool {
    is_one_of("block statement_block statement_list compound_statement", node)
        && !descendants(node, |_| true).iter().any(|inner| inner.kind() == "continue_statement")
        && children(node).last().is_some_and(|&last| is_one_of("break_statement return_statement", last))
}

/// Whether `node` lets `span` run only the first time: a branch that sets what it tests, or a `once`.
fn runs_once(parsed: &Parsed, node: Node<'_>, span: Span) -> bool {
    if is_call(node) && node.start_byte() < span.start as usize {
        return ["Do", "computeIfAbsent", "get_or_init", "call_once", "once"]
            .contains(&parsed.callee_of(node));
    }
    let (Some(condition), Some(branch)) =
        (node.child_by_field_name("condition"), node.child_by_field_name("consequence"))
    else {
        return false;
    };
    let tested: Vec<_> = descendants(condition, |_| true).into_iter().map(|part| parsed.text(part)).collect();
    let is_tested = |target: &str| tested.contains(&target.split('[').next().unwrap_or(target));
    descendants(branch, |_| true).into_iter().filter(|part| part.kind().starts_with("assignment")).any(
        |assignment| {
            assignment.child_by_field_name("left").is_some_and(|target| is_tested(parsed.text(target)))
        },
    )
}

impl Search<'_> {
    /// The loop or handler that repeats `span`, and then each call on the way down to it.
    fn reason(
        &mut self,
        parsed: &Parsed,
        span: Span,
        depth: usize,
    ) -> Result<Option<(Vec<Support>, &'static str)>> {
        let around = parsed.around(span);
        for (index, &node) in around.iter().enumerate() {
            if node.is_error() || runs_once(parsed, node, span) {
                return Ok(None);
            }
            // What a loop runs over is evaluated once.
            let once = ["right", "value", "initializer", "init", "alternative"]
                .iter()
                .filter_map(|field| node.child_by_field_name(field))
                .any(|part| Span::from(part).contains(span));
            let iterates = is_function(node)
                && around
                    .get(index + 2)
                    .is_some_and(|&call| is_call(call) && ITERATORS.contains(&parsed.callee_of(call)));
            // A loop that is itself reported counts only if it calls something.
            let is_idle = node.start_byte() == span.start as usize
                && node
                    .child_by_field_name("body")
                    .is_some_and(|body| !descendants(body, |_| true).into_iter().any(is_call));
            let mut own_blocks = around[..index].iter().rev().take_while(|&&inner| !is_function(inner));
            let leaves = is_one_of(LOOPS, node) && own_blocks.any(|&inner| ends_by_leaving(inner));
            if is_one_of(LOOPS, node) && !once && !is_idle && !leaves || iterates {
                return Ok(Some((vec![parsed.pin(node, Role::Source, "a loop")?], "in a loop")));
            }
            if is_function(node) {
                let whole = around
                    .get(index + 1)
                    .filter(|parent| parent.kind() == "decorated_definition")
                    .unwrap_or(&node);
                let head = parsed.source.at(Span {
                    start: whole.start_byte() as u32,
                    end: node.child_by_field_name("body").unwrap_or(node).start_byte() as u32,
                });
                if !self.needs_loop && HANDLER_SIGNS.iter().any(|sign| head.contains(sign)) {
                    return Ok(Some((
                        vec![parsed.pin(*whole, Role::Source, "a request handler")?],
                        "for each request",
                    )));
                }
                if parsed.name_of(node).is_some() {
                    return self.through_callers(parsed, node, head, depth);
                }
            }
        }
        Ok(None)
    }

    fn through_callers(
        &mut self,
        parsed: &Parsed,
        function: Node<'_>,
        head: &str,
        depth: usize,
    ) -> Result<Option<(Vec<Support>, &'static str)>> {
        let name = parsed.name_of(function).unwrap_or_default();
        let is_cached = head.to_lowercase().contains("cache") && head.contains('@');
        if depth >= DEEPEST_CALLER || is_cached || self.seen.iter().any(|seen| seen == name) {
            return Ok(None);
        }
        self.seen.push(name.into());
        let (others, complete) = parsed.others_mentioning(self.subject.materials, name)?;

        // With two functions of one name, a call may be of the other.
        if !complete || !parsed.defines_once(&others, name) {
            return Ok(None);
        }
        for (file, call) in [parsed]
            .into_iter()
            .chain(&others)
            .flat_map(|file| file.calls_of(name).into_iter().map(move |call| (file, call)))
        {
            if !self.files.iter().any(|read| read == file.file.source()) {
                self.exhausted |= self.files.len() >= self.subject.settings.scope.max_files.get();
                if self.exhausted {
                    continue;
                }
                self.files.push(file.file.source().into());
            }
            if let Some((mut hops, what)) = self.reason(file, call.into(), depth + 1)? {
                hops.push(file.pin(call, Role::Step, format!("calls `{name}`"))?);
                return Ok(Some((hops, what)));
            }
        }
        Ok(None)
    }
}
