//! Python 3, and the statements of Python 2 that the grammar knows.

use std::sync::Arc;

use super::*;
use crate::ir::{Case, ClassKind, Field, FunctionKind, Gathers, Over, Parameter, Type};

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
        "identifier" => b.name(n),
        "true" | "false" => Op::Literal(Literal::Bool(n.kind() == "true")),
        "integer" => number(b.text(n)),
        "float" | "ellipsis" | "slice" => Op::Literal(Literal::Other),
        "string" => string(b, n),
        "concatenated_string" => Op::Concat(b.inside(n)),
        "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
            Op::List(b.inside(n))
        }
        "dictionary" => Op::Map(b.inside(n)),
        "pair" => pair(b.field(n, "key"), b.field(n, "value")),
        "keyword_argument" => pair(text_literal(n, b.field_text(n, "name")), b.field(n, "value")),
        "list_splat" | "list_splat_pattern" | "dictionary_splat" => Op::Spread(b.first(n).into()),
        "list_comprehension" | "set_comprehension" | "generator_expression" | "dictionary_comprehension" => {
            comprehension(b, n)
        }
        "attribute" => {
            let object = b.field(n, "object");
            b.member(n, object, b.field_text(n, "attribute"))
        }
        "subscript" => subscript(b, n),
        "call" => call(b, n),
        "binary_operator" | "boolean_operator" => b.infix(n),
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
            b.declare(n, b.field_text(definition, "name"), value, Binding::Function)
        }
        "import_statement" | "import_from_statement" => import(b, n),
        "global_statement" | "nonlocal_statement" => {
            let names: Vec<Name> = children(n).into_iter().map(|name| b.text(name).into()).collect();
            b.functions.last_mut().into_iter().for_each(|open| open.outer_names.extend_from_slice(&names));
            Op::Literal(Literal::Null)
        }
        "return_statement" => Op::Return(b.first(n).into()),
        "raise_statement" => Op::Throw(b.first(n).into()),
        "assert_statement" => branch(
            b.first(n),
            nothing(n),
            at(n, Op::Throw(at(n, Op::List(b.all(children(n).split_off(1.min(children(n).len()))))).into())),
        ),
        "delete_statement" => Op::Delete(b.first(n).into()),
        "break_statement" => Op::Break(None, None),
        "continue_statement" => Op::Continue(None),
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
        "with_statement" => {
            let items = child_of_kind(n, "with_clause").map(children).unwrap_or_default();
            Op::Sequence(
                items
                    .into_iter()
                    .map(|item| b.field(item, "value"))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .chain([b.field(n, "body")])
                    .collect(),
            )
        }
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
        _ => Op::Unknown(b.inside(n)),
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
    let raw = n.child(0).is_some_and(|start| b.text(start).contains(['r', 'R']));
    let part = |part: Syntax<'_>| match part.kind() {
        "string_content" => {
            Some(text_literal(part, &if raw { b.text(part).into() } else { unescaped(b.text(part)) }))
        }
        "interpolation" => Some(b.field(part, "expression")),
        _ => None,
    };
    let mut parts: Vec<Node> = children(n).into_iter().filter_map(part).collect();
    match parts.as_slice() {
        [] => text_literal(n, "").op,
        [Node { op: Op::Literal(Literal::Text(_)), .. }] => parts.remove(0).op,
        _ => Op::Concat(parts),
    }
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
    if b.field_text(n, "function") == "super" {
        return Op::Super;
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
    Op::Block(vec![
        at(
            n,
            Op::Assign { target: result.clone().into(), value: at(n, empty).into(), binding: Binding::Block },
        ),
        loops,
        result,
    ])
}

/// The test that a pattern of `match` stands for, with the assignments that it makes.
fn pattern(b: &mut Builder<'_>, n: Syntax<'_>, subject: Node, captures: &mut Vec<Node>) -> Node {
    if !b.may_copy(|| subject.size() * n.named_child_count().max(1)) {
        return nothing(n);
    }
    let mut part = |b: &mut Builder<'_>, inner, subject| {
        b.nested(inner, || nothing(inner), |b| pattern(b, inner, subject, captures))
    };
    let part_of = |key: Node| at(n, Op::Index(subject.clone().into(), key.into()));
    let unsure = at(n, Op::Inspect(vec![subject.clone()]));
    let inner = children(n);
    let op = match n.kind() {
        "case_pattern" if inner.is_empty() => Op::Literal(Literal::Bool(true)),
        "case_pattern" | "as_pattern" if !b.text(n).starts_with('-') && !inner.is_empty() => {
            let tests: Vec<_> = inner.iter().map(|&each| part(b, each, subject.clone())).collect();
            return tests.into_iter().next().unwrap_or(unsure);
        }
        "union_pattern" if inner.len() < DEEPEST / 10 => {
            let tests: Vec<_> = inner.iter().map(|&each| part(b, each, subject.clone())).collect();
            return tests
                .into_iter()
                .reduce(|left, right| at(n, binary(Operator::Or, left, right)))
                .unwrap_or(unsure);
        }
        "dotted_name" | "identifier" | "splat_pattern" if inner.len() <= 1 => {
            captures
                .push(at(n, b.declare(n, b.text(n).trim_start_matches('*'), subject.op, Binding::Function)));
            Op::Literal(Literal::Bool(true))
        }
        "string" | "integer" | "true" | "false" | "none" => binary(Operator::Equal, subject, b.node(n)),
        "dict_pattern" => {
            for (key, value) in fields(n, "key").into_iter().zip(fields(n, "value")) {
                let key = b.node(key);
                part(b, value, part_of(key));
            }
            return unsure;
        }
        "keyword_pattern" if inner.len() == 2 => {
            return part(b, inner[1], at(n, Op::Member(subject.into(), b.text(inner[0]).into())));
        }
        _ => {
            let positional = matches!(n.kind(), "list_pattern" | "tuple_pattern") && !b.text(n).contains('*');
            for (index, &each) in (0..).zip(&inner).skip(usize::from(n.kind() == "class_pattern")) {
                let whole = n.kind() == "class_pattern";
                part(
                    b,
                    each,
                    if whole {
                        subject.clone()
                    } else {
                        part_of(at(
                            n,
                            Op::Literal(if positional { Literal::Integer(index) } else { Literal::Other }),
                        ))
                    },
                );
            }
            return unsure;
        }
    };
    at(n, op)
}

fn case(b: &mut Builder<'_>, n: Syntax<'_>) -> Case {
    let patterns: Vec<_> = children(n).into_iter().filter(|child| child.kind() == "case_pattern").collect();
    let mut steps = Vec::new();
    let test = match patterns[..] {
        [only] => pattern(b, only, variable(only, SUBJECT), &mut steps),
        _ => at(n, Op::Unknown(Vec::new())),
    };
    let test = match n.child_by_field_name("guard") {
        Some(guard) => at(test.span, binary(Operator::And, test, b.first(guard))),
        None => test,
    };
    let span = test.span;
    steps.push(test);
    Case { tests: vec![at(span, Op::Sequence(steps))], body: b.field(n, "consequence"), falls_through: false }
}

fn declared_type(b: &Builder<'_>, n: Syntax<'_>, field: &str) -> Option<Type> {
    let written = b
        .field_text(n, field)
        .trim_start_matches("Annotated[")
        .trim_start_matches("Optional[")
        .trim_start_matches(['"', '\'']);
    written
        .split(['[', ']', ',', '|', ' ', '"', '\''])
        .next()
        .filter(|name| !name.is_empty())
        .map(Type::named)
}

/// The words after a declaration's name. FastAPI and Pydantic mark a parameter or a field by its
/// type or its default: `int`, `Depends(...)`, `Field(pattern=...)`.
fn marks_in(declaration: &str) -> Vec<Name> {
    declaration
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .skip(1)
        .filter(|word| !word.is_empty())
        .take(32)
        .map(Into::into)
        .collect()
}

fn parameter(b: &mut Builder<'_>, n: Syntax<'_>) -> Option<Parameter> {
    let written = b.text(n);
    let name = written
        .trim_start_matches('*')
        .split([':', '='])
        .next()
        .map(str::trim)
        .filter(|name| !matches!(*name, "" | "/"))?;
    let gathers = match written.len() - written.trim_start_matches('*').len() {
        0 => Gathers::One,
        1 => Gathers::Rest,
        _ => Gathers::Keywords,
    };
    let annotations = marks_in(written.trim_start_matches('*'));
    Some(Parameter {
        target: variable(n, name),
        declared: declared_type(b, n, "type"),
        default: b.optional(n, "value"),
        gathers,
        annotations,
    })
}

fn decorators(b: &mut Builder<'_>, whole: Syntax<'_>) -> (Vec<Node>, Vec<Name>) {
    let decorators = b.all(children(whole).into_iter().filter(|child| child.kind() == "decorator").collect());
    let names = decorators.iter().filter_map(Node::last_name).cloned().collect();
    (decorators, names)
}

fn function(b: &mut Builder<'_>, whole: Syntax<'_>, n: Syntax<'_>, in_class: bool) -> Arc<Function> {
    let nested = !b.functions.is_empty() && !in_class;
    b.function(whole, |b| {
        let (decorators, annotations) = decorators(b, whole);
        let listed = children_of(n, "parameters");
        let mut parameters: Vec<_> = listed.into_iter().filter_map(|each| parameter(b, each)).collect();
        let (name, body) = (b.field_text(n, "name"), b.field(n, "body"));
        let marked = |mark: &str| annotations.iter().any(|name| name.as_ref() == mark);
        let kind = match name {
            _ if !in_class => FunctionKind::Lambda,
            "__init__" => FunctionKind::Constructor,
            _ if marked("staticmethod") || marked("classmethod") => FunctionKind::Static,
            _ if marked("property") || marked("cached_property") => FunctionKind::Getter,
            _ => FunctionKind::Method,
        };
        let takes_receiver = in_class
            && !marked("staticmethod")
            && parameters.first().is_some_and(|first| first.gathers == Gathers::One);
        Function {
            receiver: takes_receiver.then(|| parameters.remove(0).name().into()),
            name: Some(name).filter(|name| !name.is_empty()).map(Into::into),
            body: Some(if n.kind() == "lambda" { at(body.span, Op::Return(body.into())) } else { body }),
            private: decorators.is_empty() && (nested || name.starts_with('_') && !name.ends_with("__")),
            kind,
            parameters,
            annotations,
            decorators,
            ..Function::default()
        }
    })
}

fn class(b: &mut Builder<'_>, whole: Syntax<'_>, n: Syntax<'_>) -> Arc<Class> {
    let bases = children_of(n, "superclasses");
    let bases = b.all(bases.into_iter().filter(|base| base.kind() != "keyword_argument").collect());
    let annotations = decorators(b, whole).1;
    let named = |name: &str| {
        bases.iter().filter_map(Node::last_name).chain(&annotations).any(|each| each.ends_with(name))
    };
    let kind = match () {
        () if named("Enum") => ClassKind::Enum,
        () if ["dataclass", "NamedTuple", "BaseModel"].into_iter().any(named) => ClassKind::Record,
        () => ClassKind::Class,
    };
    let mut class = Class {
        span: whole.into(),
        name: b.field_text(n, "name").into(),
        kind,
        bases,
        annotations,
        ..Class::default()
    };
    for member in children_of(n, "body") {
        let inner = member
            .child_by_field_name("definition")
            .or(child_of_kind(member, "assignment"))
            .unwrap_or(member);
        match inner.kind() {
            "function_definition" => class.methods.push(function(b, member, inner, true)),
            "class_definition" => {
                class.classes.extend(b.nested(inner, || None, |b| Some(self::class(b, member, inner))))
            }
            "assignment" => class.fields.push(Field {
                span: member.into(),
                name: b.field_text(inner, "left").into(),
                declared: declared_type(b, inner, "type"),
                value: b.optional(inner, "right"),
                is_static: kind != ClassKind::Record,
                is_final: false,
                annotations: marks_in(b.text(inner)),
            }),
            _ => drop(b.node(member)),
        }
    }
    b.class(class)
}

fn import(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let from = n.child_by_field_name("module_name").map(|module| at(n, Op::Import(b.text(module).into())));
    if let (Some(module), Some(_)) = (&from, child_of_kind(n, "wildcard_import")) {
        return Op::ImportAll(module.clone().into());
    }
    let mut bound = Vec::new();
    for item in fields(n, "name") {
        let (name, alias) = match item.kind() {
            "aliased_import" => (b.field_text(item, "name"), Some(b.field_text(item, "alias"))),
            // `import a.b` binds `a`.
            _ => (b.text(item).split('.').next().unwrap_or_default(), None),
        };
        b.index.aliases.extend(alias.map(|alias| (name.into(), alias.into())));
        let value =
            from.clone().map_or(Op::Import(name.into()), |module| Op::Member(module.into(), name.into()));
        bound.push(at(n, b.declare(n, alias.unwrap_or(name), value, Binding::Function)));
    }
    Op::Sequence(bound)
}
