//! The `call_site_check`: which calls pass a function the argument that the finding warns of?

use evlock_core::{CheckResult, Outcome, Result, Role, Support, text::counted};
use tree_sitter::Node;

use super::{Subject, open_question};
use crate::{
    ir::Span,
    language::Language,
    syntax::{Parsed, children, children_of, descendants, is_function, is_one_of},
};

const MOST_SHOWN: usize = 10;
const BRANCHES: &str = "if_statement if_expression conditional_expression ternary_expression match_expression switch_statement \
    switch_expression assert_statement while_statement boolean_operator";
const NULLS: [&str; 7] = ["null", "NULL", "nullptr", "None", "nil", "undefined", "std::ptr::null()"];

/// A kind of argument that a function may not cope with.
#[derive(Clone, Copy)]
enum Problem {
    Null,
    Zero,
    Negative,
    Empty,
}

impl Problem {
    const ALL: [Self; 4] = [Self::Null, Self::Zero, Self::Negative, Self::Empty];

    fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Zero => "zero",
            Self::Negative => "a negative number",
            Self::Empty => "an empty value",
        }
    }

    fn is_claimed_by(self, subject: &Subject<'_>) -> bool {
        let (words, weaknesses): (&[&str], &[u32]) = match self {
            Self::Null => (&[" null", " none", " nil ", " undefined "], &[476, 690]),
            Self::Zero => (&[" zero", " 0 "], &[369]),
            Self::Negative => (&[" negative "], &[]),
            Self::Empty => (&[" empty "], &[]),
        };
        subject.says(words) || subject.has_cwe(weaknesses)
    }

    fn is_written_as(self, argument: &str) -> bool {
        match self {
            Self::Null => NULLS.contains(&argument),
            Self::Zero => argument.parse::<f64>() == Ok(0.0),
            Self::Negative => argument.parse::<f64>().is_ok_and(|number| number < 0.0),
            Self::Empty => ["\"\"", "''", "[]", "{}", "()", "&[]", "vec![]"].contains(&argument),
        }
    }
}

pub(super) fn run(subject: &Subject<'_>, parsed: &Parsed) -> Result<CheckResult> {
    let span = subject.span_in(parsed);
    let line = parsed.source.lines_around(span, 0);
    let begins_here = descendants(parsed.root(), |node| Span::from(node).overlaps(line))
        .into_iter()
        .find(|&node| is_function(node) && line.contains(Span::from(node).beginning()));
    let function = begins_here.or(parsed.around(span).into_iter().find(|&node| is_function(node)));
    let Some((function, name)) = function.and_then(|function| Some((function, parsed.name_of(function)?)))
    else {
        return Ok(open_question(
            "no_function",
            "the place is in no named function, so it has no call sites",
        ));
    };
    let (others, complete) = parsed.others_mentioning(subject.materials, name)?;
    let elsewhere =
        others.iter().map(|other| (other, other.calls_of(name))).filter(|(_, calls)| !calls.is_empty());
    let calls: Vec<(&Parsed, Node<'_>)> = [(parsed, parsed.calls_of(name))]
        .into_iter()
        .chain(elsewhere.take(subject.settings.scope.max_files.get() - 1))
        .flat_map(|(file, calls)| calls.into_iter().map(move |call| (file, call)))
        .collect();
    let is_unique = complete && parsed.defines_once(&others, name);

    let problems: Vec<_> =
        Problem::ALL.into_iter().filter(|problem| problem.is_claimed_by(subject)).collect();
    let code = if begins_here.is_some() { Span::from(function) } else { line };
    let mut offending: Vec<Support> = Vec::new();
    let mut finding = None;
    let parameters = parameters(parsed, function);
    // A finding that quotes one parameter is not shown by what another is given.
    let prose = format!(
        "{} {}",
        subject.finding.statement,
        subject.finding.prose.as_ref().map_or("", |prose| &prose.0)
    );
    let is_quoted = |parameter: &str| prose.contains(&format!("`{parameter}`"));
    let quotes_any = parameters.iter().any(|parameter| is_quoted(parameter));
    for (position, parameter) in
        parameters.into_iter().enumerate().filter(|(_, parameter)| !quotes_any || is_quoted(parameter))
    {
        let Some(used) = unguarded_use(parsed, function, parameter, code) else { continue };
        for &(file, call) in
            calls.iter().filter(|(file, call)| !call.has_error() && may_call(file, *call, parsed, function))
        {
            let argument = argument_for(file, call, position, parameter);
            if let Some(&problem) = argument.and_then(|argument| {
                problems.iter().find(|problem| problem.is_written_as(file.text(argument)))
            }) && does_harm(parsed, used, parameter, problem)
                && !argument.is_some_and(|argument| {
                    file.text(argument) == "undefined" && has_default(function, position)
                })
            {
                let problem = problem.name();
                offending.push(file.pin(call, Role::Source, format!("passes {problem} as `{parameter}`"))?);
                finding.get_or_insert((used, parameter, problem));
            }
        }
    }
    let found = counted(calls.len(), "call site");
    match finding.filter(|_| is_unique && !function.has_error() && !subject.is_uncertain()) {
        Some((used, parameter, problem)) => {
            let detail = format!(
                "`{name}` has {found}, of which {} pass {problem} as `{parameter}`, and nothing checks it first",
                offending.len()
            );
            offending.truncate(MOST_SHOWN);
            offending.push(parsed.pin(used, Role::Sink, format!("`{parameter}` is used unchecked"))?);
            Ok(CheckResult::new(Outcome::Passed, "problem_argument", detail)
                .supported_by(offending)
                .leaving_open("that those calls are ever made"))
        }
        None => {
            let shown = calls
                .iter()
                .take(MOST_SHOWN)
                .map(|(file, call)| file.pin(*call, Role::Elsewhere, "a call site"))
                .collect::<Result<Vec<_>>>()?;
            let why = if offending.is_empty() {
                "none is seen to pass a problem argument to a parameter that is used unchecked"
            } else {
                "it is not certain that they call this function"
            };
            Ok(open_question("no_problem_argument", format!("`{name}` has {found}, and {why}"))
                .showing(shown)
                .leaving_open("what the calls pass in variables"))
        }
    }
}

/// The names of the parameters that a call fills in order.
fn parameters<'p>(parsed: &'p Parsed, function: Node<'_>) -> Vec<&'p str> {
    let mut holder = function;
    while let Some(inner) = holder
        .child_by_field_name("declarator")
        .filter(|_| holder.child_by_field_name("parameters").is_none())
    {
        holder = inner;
    }
    let mut names = Vec::new();
    for parameter in children_of(holder, "parameters").into_iter().filter(|it| it.kind() != "self_parameter")
    {
        let identifiers =
            descendants(parameter, |node| !node.kind().contains("type") || node.kind().starts_with("typed"))
                .into_iter()
                .filter(|node| node.kind() == "identifier");
        // Only Go declares several in one.
        let count = if parsed.language == Language::Go { usize::MAX } else { 1 };
        let named = parameter.child_by_field_name("name").filter(|_| count == 1);
        let before = names.len();
        names.extend(named.into_iter().chain(identifiers).take(count).map(|name| parsed.text(name)));
        // A pattern with no plain name still takes a position.
        names.extend((names.len() == before && !parameter.kind().ends_with("separator")).then_some(""));
    }
    names.retain(|name| !matches!(*name, "self" | "cls"));
    names
}

/// JavaScript gives a parameter its default in place of `undefined`.
fn has_default(function: Node<'_>, position: usize) -> bool {
    children_of(function, "parameters").get(position).is_some_and(|parameter| {
        parameter.kind() == "assignment_pattern" || parameter.child_by_field_name("value").is_some()
    })
}

/// A function that is no method is called by its bare name or on its module: `JSON.parse` is not the project's `parse`.
fn may_call(file: &Parsed, call: Node<'_>, home: &Parsed, function: Node<'_>) -> bool {
    let mut above = std::iter::successors(Some(function), Node::parent);
    let is_method =
        above.any(|node| ["class", "method", "impl", "object"].iter().any(|kind| node.kind().contains(kind)));
    let callee = call.child_by_field_name("function").map_or("", |callee| file.text(callee));
    let owner = callee.rsplit('.').nth(1).filter(|_| !is_method);
    owner.is_none_or(|owner| {
        owner == "exports"
            || home
                .file
                .source()
                .to_lowercase()
                .split(['/', '.'])
                .any(|part| part.replace('-', "") == owner.to_lowercase())
    })
}

fn argument_for<'t>(file: &Parsed, call: Node<'t>, position: usize, parameter: &str) -> Option<Node<'t>> {
    let arguments = children(call.child_by_field_name("arguments")?);
    let named = |argument: &&Node<'t>| argument.kind() == "keyword_argument";
    let by_name = arguments.iter().filter(named).find(|argument| {
        argument.child_by_field_name("name").is_some_and(|name| file.text(name) == parameter)
    });
    let is_spread = arguments
        .iter()
        .any(|argument| argument.kind().contains("splat") || argument.kind().contains("spread"));
    by_name.map_or(arguments.get(position).copied().filter(|_| !is_spread), |argument| {
        argument.child_by_field_name("value")
    })
}

/// The use of `parameter` in `code`, if it is the first in the function and lies in no branch.
fn unguarded_use<'t>(parsed: &Parsed, function: Node<'t>, parameter: &str, code: Span) -> Option<Node<'t>> {
    let body = function.child_by_field_name("body")?;
    let first = descendants(body, |_| true)
        .into_iter()
        .find(|&node| node.kind() == "identifier" && parsed.text(node) == parameter)?;
    let mut above = std::iter::successors(first.parent(), Node::parent).take_while(|&node| node != function);
    let is_conditional = |node: Node<'_>| {
        is_one_of(BRANCHES, node)
            || node.kind().starts_with("try")
            || node.kind().starts_with("for")
            || ["&&", "||", "?."]
                .iter()
                .any(|sign| node.kind().ends_with("expression") && parsed.text(node).contains(sign))
    };
    let leaves_early = descendants(body, |_| true).iter().any(|node| {
        node.end_byte() < first.start_byte()
            && ["return", "throw", "raise"].iter().any(|kind| node.kind().starts_with(kind))
    });
    (code.contains(first.into()) && !above.any(is_conditional) && !leaves_early).then(|| first.parent())?
}

/// Whether the use is one that this kind of argument breaks: a dereference, a division or an index.
fn does_harm(parsed: &Parsed, used: Node<'_>, parameter: &str, problem: Problem) -> bool {
    let kind = used.kind();
    let is_index = ["subscript", "index_expression", "array_access"].iter().any(|name| kind.contains(name));
    let is_member = is_one_of(
        "attribute member_expression field_expression field_access selector_expression method_invocation pointer_expression",
        used,
    );
    let divisor = used.child_by_field_name("right").filter(|right| right.kind() == "identifier");
    let divides = divisor.is_some()
        && used.child_by_field_name("operator").is_some_and(|sign| parsed.text(sign).starts_with(['/', '%']));
    // In `table[key]` and `user.name`, only the first name is dereferenced.
    let first = children(used).first().copied();
    let is_subject = first.is_some_and(|first| parsed.text(first) == parameter);
    let is_its = |field| used.parent().and_then(|parent| parent.child_by_field_name(field)) == Some(used);
    let is_slice = children(used).iter().any(|part| part.kind() == "slice");
    let is_store = is_its("left") && used.parent().is_some_and(|parent| parent.kind().contains("assignment"));
    // Go reads from a nil map, and calls a method on a nil pointer, without a fault.
    let allows_nil = parsed.language == Language::Go && (is_index || is_its("function"));
    match problem {
        Problem::Null => {
            is_subject && !allows_nil && (is_member || is_index || parsed.text(used).starts_with('*'))
        }
        // Python's `%` after a string formats it.
        Problem::Zero => divides && !is_subject && first.is_some_and(|left| !left.kind().contains("string")),
        // Python counts a negative index from the end.
        Problem::Negative => is_index && !is_subject && parsed.language != Language::Python,
        Problem::Empty => is_index && is_subject && !is_slice && !is_store,
    }
}
