//! Python 3, and the statements of Python 2 that the grammar knows.

mod definitions;
mod patterns;

use definitions::{class, function, import};
use patterns::case;

use super::*;
use crate::{
    ir::Loop,
    strings::format::{Verb, brace_verb},
};

pub(super) fn lower(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "module" | "block" => Op::Sequence(b.inside(n)),
        "expression_statement" if n.named_child_count() > 1 => Op::List(b.inside(n)),
        "expression_statement"
        | "parenthesized_expression"
        | "await"
        | "decorator"
        | "finally_clause"
        | "as_pattern_target" => b.unwrapped(n),
        "else_clause" => b.field(n, "body").op,
        "none" | "pass_statement" | "future_import_statement" | "type_alias_statement" => {
            Op::Literal(Literal::Null)
        }
        "integer" => number(b.text(n)),
        "float" | "ellipsis" | "slice" => Op::Literal(Literal::Other),
        "string" => string(b, n),
        "concatenated_string" => Op::Concat(b.inside(n)),
        // A slice with unknown bounds has no known order.
        "set" => Op::Slice(
            at(n, Op::List(b.inside(n))).into(),
            Some(at(n, Op::Literal(Literal::Other)).into()),
            None,
        ),
        "list" | "tuple" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
            Op::List(b.inside(n))
        }
        "dictionary" => Op::Map(b.inside(n)),
        "pair" => pair(b.field(n, "key"), b.field(n, "value")),
        "keyword_argument" => pair(text_literal(n, b.field_text(n, "name")), b.field(n, "value")),
        "list_splat" | "list_splat_pattern" | "dictionary_splat" => Op::Spread(b.first(n).into()),
        // One that is kept for later reads its variables then.
        "generator_expression" if n.parent().is_some_and(|parent| parent.kind() == "assignment") => {
            let items = comprehension(b, n);
            Op::Unknown(vec![at(n, items)])
        }
        "list_comprehension" | "set_comprehension" | "generator_expression" | "dictionary_comprehension" => {
            comprehension(b, n)
        }
        "attribute" => b.access(n, "object", "attribute"),
        "subscript" => subscript(b, n),
        "call" => call(b, n),
        "comparison_operator" => comparison(b, n),
        "not_operator" => unary("not", b.field(n, "argument")),
        "unary_operator" => unary(b.field_text(n, "operator"), b.field(n, "argument")),
        "conditional_expression" => match <[Node; 3]>::try_from(b.inside(n)) {
            Ok([then, test, otherwise]) => branch(test, then, otherwise),
            Err(parts) => Op::Unknown(parts),
        },
        "assignment" if n.child_by_field_name("right").is_none() => Op::Literal(Literal::Null),
        "assignment" | "augmented_assignment" | "named_expression" => {
            let (left, right) =
                if n.kind() == "named_expression" { ("name", "value") } else { ("left", "right") };
            let (target, value) = (b.field(n, left), b.field(n, right));
            let binding = binding_of(b, &target);
            b.compound(n, b.field_text(n, "operator"), target, value, binding)
        }
        "lambda" => Op::Function(function(b, n, n, false)),
        "yield" => {
            let value = b.first(n);
            b.yields(if child_of_kind(n, "from").is_some() { at(n, Op::Spread(value.into())) } else { value })
        }
        _ => statement(b, n),
    }
}

fn statement(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "function_definition" | "class_definition" | "decorated_definition" => {
            let definition = n.child_by_field_name("definition").unwrap_or(n);
            let value = match definition.kind() {
                "class_definition" => Op::Class(class(b, n, definition)),
                _ => Op::Function(function(b, n, definition, false)),
            };
            declare(n, b.field_text(definition, "name"), value, Binding::Function)
        }
        "import_statement" | "import_from_statement" => import(b, n),
        "global_statement" | "nonlocal_statement" => {
            let names: Vec<Name> = children(n).into_iter().map(|name| b.text(name).into()).collect();
            b.functions.last_mut().into_iter().for_each(|open| open.outer_names.extend_from_slice(&names));
            Op::Literal(Literal::Null)
        }
        "assert_statement" => branch(
            b.first(n),
            nothing(n),
            at(n, Op::Throw(at(n, Op::List(b.all(children(n).split_off(1.min(children(n).len()))))).into())),
        ),
        "delete_statement" => Op::Delete(b.first(n).into()),
        "print_statement" | "exec_statement" => {
            let arguments = b.inside(n);
            b.call(n, variable(n, n.kind().trim_end_matches("_statement")), arguments, false)
        }
        "if_statement" => alternatives(b, n, &fields(n, "alternative")),
        "while_statement" => Op::Loop(
            Loop {
                test: b.field(n, "condition"),
                body: b.field(n, "body"),
                update: nothing(n),
                tests_first: true,
                otherwise: b.field(n, "alternative"),
            }
            .into(),
        ),
        "for_statement" => {
            let (body, otherwise) = (b.field(n, "body"), b.field(n, "alternative"));
            each(b, n, Binding::Function, body, otherwise)
        }
        "with_statement" => with(b, n),
        "as_pattern" => {
            let (value, target) = (b.first(n), b.field(n, "alias"));
            b.assign(target, value, Binding::Function)
        }
        "try_statement" => {
            let clause = |b: &mut Builder<'_>, kind| {
                child_of_kind(n, kind).map_or(nothing(n), |clause| b.node(clause)).into()
            };
            let handlers =
                children(n).into_iter().filter(|clause| clause.kind() == "except_clause").map(|except| {
                    let named = child_of_kind(except, "as_pattern").unwrap_or(except);
                    (
                        b.field(named, "alias"),
                        child_of_kind(except, "block").map_or(nothing(except), |block| b.node(block)),
                    )
                });
            Op::Try {
                handlers: handlers.collect(),
                body: b.field(n, "body").into(),
                otherwise: clause(b, "else_clause"),
                finally: clause(b, "finally_clause"),
            }
        }
        "match_statement" => {
            let subject = b.field(n, "subject");
            Op::Switch(
                subject.into(),
                children_of(n, "body").into_iter().map(|clause| case(b, clause)).collect(),
            )
        }
        _ => b.common(n),
    }
}

fn binding_of(b: &Builder<'_>, target: &Node) -> Binding {
    let is_outer = |name: &Name| b.functions.last().is_some_and(|open| open.outer_names.contains(name));
    match &target.op {
        Op::Name(name) if is_outer(name) => Binding::Existing,
        Op::List(parts) if parts.iter().any(|part| binding_of(b, part) == Binding::Existing) => {
            Binding::Existing
        }
        _ => Binding::Function,
    }
}

fn with(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let items = child_of_kind(n, "with_clause").map(children).unwrap_or_default();
    let mut steps: Vec<Node> = items.into_iter().map(|item| b.field(item, "value")).collect();
    let mut body = b.field(n, "body");
    // `contextlib.suppress` is a handler that does nothing.
    if steps.iter().filter_map(Node::last_name).any(|name| &**name == "suppress") {
        let (handlers, otherwise, finally) =
            (vec![(nothing(n), nothing(n))], nothing(n).into(), nothing(n).into());
        body = at(n, Op::Try { body: body.into(), handlers, otherwise, finally });
    }
    steps.push(body);
    Op::Sequence(steps)
}

fn alternatives(b: &mut Builder<'_>, n: Syntax<'_>, rest: &[Syntax<'_>]) -> Op {
    let (test, then) = (b.field(n, "condition"), b.field(n, "consequence"));
    let otherwise = match rest {
        [] => nothing(n),
        [last] if last.kind() == "else_clause" => b.node(*last),
        [next, rest @ ..] => {
            let span =
                Span { start: next.start_byte() as u32, end: rest.last().unwrap_or(next).end_byte() as u32 };
            at(span, b.nested(*next, || Op::Unknown(Vec::new()), |b| alternatives(b, *next, rest)))
        }
    };
    branch(test, then, otherwise)
}

fn string(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let start = n.child(0).map_or("", |start| b.text(start));
    let mut parts = Vec::new();
    for part in children(n) {
        match part.kind() {
            "string_content" => {
                let mut text = b.text(part).to_owned();
                if start.contains(['f', 'F']) {
                    text = text.replace("{{", "{").replace("}}", "}");
                }
                parts.push(text_literal(
                    part,
                    &if start.contains(['r', 'R']) { text } else { unescaped(&text, b.language) },
                ));
            }
            "interpolation" => parts.extend(interpolation(b, part)),
            _ => {}
        }
    }
    match parts.as_slice() {
        [] => text_literal(n, "").op,
        [Node { op: Op::Literal(Literal::Text(_)), .. }] => parts.remove(0).op,
        _ => Op::Concat(parts),
    }
}

/// A field of an f-string, after any fields in its format, which may pad it.
fn interpolation(b: &mut Builder<'_>, n: Syntax<'_>) -> Vec<Node> {
    let (value, format) = (b.field(n, "expression"), b.field_text(n, "format_specifier"));
    let shows_itself = child_of_kind(n, "=").is_some() && format.is_empty();
    let conversion =
        b.field_text(n, "type_conversion").strip_prefix('!').unwrap_or(if shows_itself { "r" } else { "" });
    let mut nodes = Vec::from_iter(
        children_of(n, "format_specifier").into_iter().map(|inner| b.field(inner, "expression")),
    );
    nodes.push(match brace_verb(conversion, format) {
        Verb::Text => value,
        verb => at(n, Op::Formatted(value.into(), verb)),
    });
    nodes
}

fn subscript(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let value = b.field(n, "value").into();
    match fields(n, "subscript")[..] {
        [slice] if slice.kind() == "slice" => {
            let colons: Vec<_> =
                slice.children(&mut slice.walk()).filter(|child| child.kind() == ":").collect();
            let mut bound = |after: bool| {
                let is_bound = |bound: &Syntax<'_>| {
                    colons.first().is_some_and(|colon| (bound.start_byte() > colon.start_byte()) == after)
                };
                children(slice).into_iter().find(is_bound).map(|bound| Box::new(b.node(bound)))
            };
            // With a step, which items are taken is not worked out.
            let unknown = || Some(at(slice, Op::Literal(Literal::Other)).into());
            if colons.len() > 1 {
                Op::Slice(value, unknown(), None)
            } else {
                Op::Slice(value, bound(false), bound(true))
            }
        }
        [index] => Op::Index(value, b.node(index).into()),
        _ => Op::Index(value, at(n, Op::Literal(Literal::Other)).into()),
    }
}

fn call(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match (b.field_text(n, "function"), &children_of(n, "arguments")[..]) {
        ("super", _) => return Op::Super,
        ("isinstance", &[value, types]) => {
            let types = if types.kind() == "tuple" { children(types) } else { vec![types] };
            return Op::IsA(
                b.node(value).into(),
                types.into_iter().map(|each| b.text(each).into()).collect(),
            );
        }
        _ => {}
    }
    let callee = b.field(n, "function");
    let arguments = match n.child_by_field_name("arguments") {
        Some(list) if list.kind() == "argument_list" => {
            // `**options` is told from `*items` by its key.
            let argument = |each: Syntax<'_>| match each.kind() {
                "dictionary_splat" => at(each, pair(nothing(each), b.first(each))),
                _ => b.node(each),
            };
            children(list).into_iter().map(argument).collect()
        }
        only => b.all(Vec::from_iter(only)),
    };
    b.call(n, callee, arguments, false)
}

fn comparison(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let sign = n.child_by_field_name("operators").map_or("", |sign| sign.kind());
    match <[Node; 2]>::try_from(b.inside(n)) {
        Ok([left, right]) => operation(sign, left, right),
        Err(chain) => Op::Inspect(chain),
    }
}

fn each(b: &mut Builder<'_>, n: Syntax<'_>, binding: Binding, body: Node, otherwise: Node) -> Op {
    let (target, source) = (b.field(n, "left").into(), b.field(n, "right").into());
    Op::Each { target, source, over: Over::Items, binding, body: body.into(), otherwise: otherwise.into() }
}

/// The loops that it stands for, which fill a temporary.
fn comprehension(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let (result, item) = (b.temporary(n), b.field(n, "body"));
    let (empty, keep) = match item.op {
        Op::Pair(key, value) => (
            Op::Map(Vec::new()),
            Op::Assign {
                target: at(n, Op::Index(result.clone().into(), key)).into(),
                value,
                binding: Binding::Existing,
            },
        ),
        op => {
            let callee = at(n, Op::Member(result.clone().into(), "append".into())).into();
            (Op::List(Vec::new()), Op::Call { callee, arguments: vec![at(item.span, op)], constructs: false })
        }
    };
    let clauses: Vec<_> = children(n).into_iter().skip(1).take(DEEPEST / 10).collect();
    let loops = clauses.into_iter().rev().fold(at(n, keep), |body, clause| match clause.kind() {
        "if_clause" => at(n, branch(b.first(clause), body, nothing(clause))),
        _ => at(n, each(b, clause, Binding::Block, body, nothing(clause))),
    });
    Op::Block(vec![at(n, set(result.clone(), at(n, empty), Binding::Block)), loops, result])
}
