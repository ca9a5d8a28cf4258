//! The `error_propagation` check: does a caught error reach anyone, or is it swallowed?

use evlock_core::{CheckResult, Outcome, Result, Role};
use tree_sitter::Node;

use super::{Subject, open_question};
use crate::{
    ir::Span,
    language::Language,
    syntax::{Parsed, children, descendants, is_call, is_function, is_one_of},
};

/// Words by which a finding says that an error is lost, and not that it is handled badly.
const LOSS: [&str; 12] = [
    "swallow",
    "ignor",
    "silent",
    "suppress",
    "discard",
    "dropped ",
    "drops ",
    "empty catch",
    "empty except",
    "except pass",
    "not checked",
    "lost ",
];
/// Words that say so of a handler that does nothing, and may be about anything else in one that acts.
const IDLENESS: [&str; 5] = ["drop", "empty ", "pass ", "continue ", "unchecked "];
/// Words by which a finding says that a part of the error is lost, which throwing it on does not disprove.
const DETAIL: [&str; 7] = ["stack", "traceback", "cause ", "context ", "original ", "detail", "interrupt"];
/// Words by which it speaks of a call's result, which no handler sees.
const RESULT: [&str; 6] = ["return value", "return code", "exit code", "exit status", "status code", "await"];
const THROWS: &str = "throw_statement raise_statement";
const LEAVES: &str = "return_statement return_expression break_statement continue_statement";

/// Functions of Go's and Rust's standard libraries that give an error.
const FALLIBLE: &str = "Atoi Close Commit Decode Encode Exec Marshal MkdirAll Open Query ReadAll ReadFile Remove Rollback Run Scan Unmarshal Write \
    WriteFile create_dir_all flush remove_file rename sync_all write write_all";

/// Where an error arrives: the code that handles it, and its name there.
struct Handler<'t> {
    whole: Node<'t>,
    body: Option<Node<'t>>,
    name: Option<String>,
}

/// Where the reported place lies, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    InHandler,
    InTry,
    Beside,
}

pub(super) fn run(subject: &Subject<'_>, parsed: &Parsed) -> Result<CheckResult> {
    let span = subject.span_in(parsed);
    let near = parsed.source.lines_around(span, 2);
    let nodes = descendants(parsed.root(), |node| Span::from(node).overlaps(near));
    let mut handlers: Vec<_> = nodes.iter().filter_map(|&node| handler_at(parsed, node)).collect();
    // The `try` may be reported, or a line inside it.
    let distance = |handler: &Handler<'_>| {
        let (own, guarded) = (
            Span::from(handler.whole),
            handler.whole.parent().filter(|parent| parent.kind().starts_with("try")).map(Span::from),
        );
        let nearness = match () {
            () if own.overlaps(span) => Nearness::InHandler,
            () if guarded.is_some_and(|guarded| guarded.overlaps(span)) => Nearness::InTry,
            () if own.overlaps(near) => Nearness::Beside,
            () => return None,
        };
        Some((nearness, guarded.unwrap_or(own).end - guarded.unwrap_or(own).start))
    };
    let best = handlers.iter().filter_map(distance).min();
    let covered = handlers.iter().filter(|handler| Span::from(handler.whole).overlaps(span)).count();
    handlers.retain(|handler| best.is_some() && distance(handler) == best);
    let [handler] = handlers.as_slice() else {
        let why = if handlers.is_empty() {
            "no catch, rejection handler or dropped error is at the place"
        } else {
            "several handlers are at the place, and the finding does not say which"
        };
        return Ok(open_question("no_handler", why));
    };
    // A line that makes a call of its own is not a slip for the handler beside it.
    let is_own_call = |node: &Node<'_>| is_call(*node) && span.contains(Span::from(*node));
    let is_beside = matches!(best, Some((Nearness::Beside, _)));
    if is_beside && nodes.iter().any(is_own_call) {
        return Ok(open_question("no_handler", "the call at the place has no handler and drops no error"));
    }
    if handler.body.is_some() && parsed.language != Language::Go && subject.says(&RESULT) {
        return Ok(open_question(
            "no_handler",
            "the finding is about a call's result, which no handler sees",
        ));
    }
    let claims_loss = subject.asserts(&LOSS) || subject.has_cwe(&[252, 390, 391, 1069]);
    let is_sure = !handler.whole.has_error() && !subject.is_uncertain();
    let statements = handler
        .body
        .map(|body| {
            if body.kind().ends_with("block") || body.kind() == "compound_statement" {
                statements_of(body)
            } else {
                vec![body]
            }
        })
        .unwrap_or_default();
    let inside: Vec<Node<'_>> =
        statements.iter().flat_map(|&statement| descendants(statement, |_| true)).collect();
    let names_error = |node: Node<'_>| {
        descendants(node, |_| true).iter().any(|part| Some(parsed.text(*part)) == handler.name.as_deref())
    };
    let passes_on = |statement: &Node<'_>| {
        is_one_of(THROWS, *statement)
            || matches!(parsed.language, Language::Go | Language::Rust)
                && parsed.text(*statement).starts_with("return")
                && names_error(*statement)
    };
    let rethrow = statements.iter().find(|statement| passes_on(statement)).filter(|rethrow| {
        inside.iter().all(|node| node.start_byte() >= rethrow.start_byte() || !is_one_of(LEAVES, *node))
    });

    if let Some(&rethrow) = rethrow {
        let spans = [
            parsed.pin(handler.whole, Role::Source, "the error is caught")?,
            parsed.pin(rethrow, Role::Safe, "and always passed on")?,
        ];
        let keeps_error = names_error(rethrow) || rethrow.named_child_count() == 0;
        let detail = if keeps_error {
            "the handler always passes the error on"
        } else {
            "the handler always throws, but not the error that it caught"
        };
        // A call on the reported line, such as a rollback or a promise, may have an error of its own.
        let means_other_call = nodes.iter().filter(|node| is_own_call(node)).any(|&call| {
            !Span::from(rethrow).contains(call.into())
                && !span.contains(Span::from(handler.whole).beginning())
        });
        let is_disproved = keeps_error
            && !means_other_call
            && covered <= 1
            && !subject.asserts(&DETAIL)
            && !subject.has_cwe(&[396])
            && !may_be_stopped(handler.whole);
        return Ok(match claims_loss && is_sure && !is_beside && is_disproved {
            true => CheckResult::new(Outcome::Failed, "propagated", detail)
                .supported_by(spans)
                .leaving_open("what the callers then do with it"),
            false => open_question("propagated", detail).showing(spans),
        });
    }
    let acts = |node: &&Node<'_>| {
        is_call(**node)
            || is_one_of(THROWS, **node)
            || node.kind() == "macro_invocation"
            || gives_named_results(**node)
            || returns_report(parsed, **node)
            || is_one_of("update_expression inc_statement send_statement yield yield_expression", **node)
            || node.kind().contains("assignment")
            || Some(parsed.text(**node)) == handler.name.as_deref()
    };
    // An empty handler may only fall through to the statement that reports the failure.
    let next = handler
        .whole
        .parent()
        .filter(|parent| parent.kind().starts_with("try"))
        .and_then(|attempt| attempt.next_named_sibling());
    let falls_to_throw =
        next.filter(|&next| is_one_of(THROWS, next) && !inside.iter().any(|&node| is_one_of(LEAVES, node)));
    if let Some(action) = inside.iter().find(acts).copied().or(falls_to_throw) {
        let logs = ["log", "print", "console", "warn", "trace"]
            .iter()
            .any(|word| parsed.text(action).to_lowercase().contains(word));
        let detail = if logs {
            "the error reaches a log, and no caller"
        } else {
            "the handler acts on the error, and does not always pass it on"
        };
        return Ok(open_question(if logs { "logged" } else { "handled" }, detail).showing([parsed.pin(
            action,
            Role::Step,
            "the handler does this",
        )?]));
    }
    let spans = [parsed.pin(handler.whole, Role::Sink, "the error is dropped here")?];
    let detail = "the error is swallowed: it reaches no caller, log or user";
    // In Go and Rust only a signature shows that what is dropped is an error.
    let is_error = handler.body.is_some() || returns_error(subject, parsed, handler.whole)?;
    Ok(match (claims_loss || subject.asserts(&IDLENESS)) && is_sure && is_error {
        true => CheckResult::new(Outcome::Passed, "swallowed", detail)
            .supported_by(spans)
            .leaving_open("that the error can occur, or that losing it does harm"),
        false if is_error => {
            open_question("swallowed", format!("{detail}; the finding claims something else of it"))
                .showing(spans)
        }
        false => open_question("dropped", "a result is dropped here, and it is not known to be an error")
            .showing(spans),
    })
}

/// Whether an error that `handler` throws may end in its own function: in an outer handler, or in a `finally` that leaves.
fn may_be_stopped(handler: Node<'_>) -> bool {
    let above = std::iter::successors(handler.parent(), Node::parent).take_while(|&node| !is_function(node));
    above.filter(|node| node.kind().starts_with("try")).any(|attempt| {
        children(attempt).into_iter().any(|clause| match clause.kind() {
            "finally_clause" => descendants(clause, |_| true).into_iter().any(|node| is_one_of(LEAVES, node)),
            "catch_clause" | "except_clause" => {
                Some(attempt) != handler.parent() && clause.start_byte() > handler.start_byte()
            }
            _ => false,
        })
    })
}

/// Whether it returns something that may tell of the failure: a message, a status or another error.
fn returns_report(parsed: &Parsed, node: Node<'_>) -> bool {
    const BLANKS: [&str; 10] =
        ["return", "null", "nil", "none", "undefined", "nullptr", "true", "false", "0", ""];
    node.kind().starts_with("return")
        && parsed
            .text(node)
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| !BLANKS.contains(&word.to_lowercase().as_str()))
}

/// Whether it is a bare `return` in a Go function that has results, among which the error may be.
fn gives_named_results(node: Node<'_>) -> bool {
    let function = || std::iter::successors(node.parent(), Node::parent).find(|&above| is_function(above));
    node.kind() == "return_statement"
        && node.named_child_count() == 0
        && function().is_some_and(|function| function.child_by_field_name("result").is_some())
}

fn statements_of(block: Node<'_>) -> Vec<Node<'_>> {
    children(block)
        .into_iter()
        .flat_map(|child| if child.kind() == "statement_list" { children(child) } else { vec![child] })
        .collect()
}

fn handler_at<'t>(parsed: &Parsed, node: Node<'t>) -> Option<Handler<'t>> {
    let field = |name| node.child_by_field_name(name);
    let last_identifier = |within: Node<'t>| {
        descendants(within, |_| true)
            .into_iter()
            .rfind(|part| part.kind() == "identifier")
            .map(|name| parsed.text(name).to_owned())
    };
    let handler = |body, name| Some(Handler { whole: node, body, name });
    match node.kind() {
        "catch_clause" | "except_clause" => {
            let (body, head) =
                children(node).split_last().map(|(body, head)| (*body, head.first().copied()))?;
            handler(Some(body), head.and_then(last_identifier))
        }
        "call_expression" if parsed.callee_of(node) == "catch" => {
            let callback =
                children(field("arguments")?).into_iter().find(|&argument| is_function(argument))?;
            let name = callback
                .child_by_field_name("parameters")
                .or(callback.child_by_field_name("parameter"))
                .and_then(last_identifier);
            Some(Handler { whole: callback, body: callback.child_by_field_name("body"), name })
        }
        "if_statement" if parsed.language == Language::Go => {
            let name = parsed.text(field("condition")?).strip_suffix("!= nil")?.trim();
            name.to_lowercase().contains("err").then(|| handler(field("consequence"), Some(name.into())))?
        }
        "match_arm" if parsed.text(field("pattern")?).starts_with("Err(") => {
            handler(field("value"), last_identifier(field("pattern")?).filter(|name| name != "Err"))
        }
        "assignment_statement" | "short_var_declaration" | "let_declaration" => {
            let (target, value) = (field("left").or(field("pattern"))?, field("right").or(field("value"))?);
            let is_dropped = parsed.text(target).rsplit(',').next().is_some_and(|last| last.trim() == "_");
            (is_dropped
                && value.kind() != "try_expression"
                && descendants(value, |_| true).iter().take(2).any(|&part| is_call(part)))
            .then(|| handler(None, None))?
        }
        _ => None,
    }
}

/// Whether the dropped call is of a function whose last result is an error.
fn returns_error(subject: &Subject<'_>, parsed: &Parsed, statement: Node<'_>) -> Result<bool> {
    let Some(call) = descendants(statement, |_| true).into_iter().find(|&node| is_call(node)) else {
        return Ok(false);
    };
    let name = parsed.callee_of(call);
    let (others, _) = parsed.others_mentioning(subject.materials, name)?;
    let results: Vec<bool> = ([parsed].into_iter().chain(&others))
        .flat_map(|file| {
            file.definitions_of(name).into_iter().map(|function| {
                let result =
                    function.child_by_field_name("result").or(function.child_by_field_name("return_type"));
                result.is_some_and(|result| {
                    file.text(result).trim_end_matches(')').ends_with("error")
                        || file.text(result).contains("Result")
                })
            })
        })
        .collect();
    Ok(if results.is_empty() {
        FALLIBLE.split_whitespace().any(|known| known == name)
    } else {
        results.iter().all(|&is_error| is_error)
    })
}
