//! Go.

use super::*;

pub(super) fn lower(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "source_file" => {
            // A package's declarations may stand in any order.
            let mut declarations = children(n);
            declarations.sort_by_key(|declaration| match declaration.kind() {
                "var_declaration" => 2,
                "const_declaration" => 1,
                _ => 0,
            });
            Op::Sequence(b.all(declarations))
        }
        "block" => Op::Block(statements(b, n)),
        "import_declaration" | "import_spec_list" | "var_declaration" | "var_spec_list"
        | "const_declaration" | "type_declaration" => Op::Sequence(b.inside(n)),
        "expression_statement" | "parenthesized_expression" | "literal_element" | "go_statement" => {
            b.unwrapped(n)
        }
        "expression_list" if n.named_child_count() == 1 => b.unwrapped(n),
        "expression_list" => Op::List(b.inside(n)),
        "nil" | "package_clause" | "empty_statement" | "fallthrough_statement" => Op::Literal(Literal::Null),
        "identifier" | "blank_identifier" => b.name(n),
        "int_literal" => number(b.text(n)),
        "float_literal" | "imaginary_literal" | "iota" => Op::Literal(Literal::Other),
        "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => {
            text_literal(n, &string(b, n)).op
        }
        "composite_literal" => composite(
            b,
            n.child_by_field_name("body").unwrap_or(n),
            declared_type(b, n).unwrap_or(Type::named("")),
        ),
        "func_literal" => Op::Function(function(b, n)),
        "selector_expression" => b.access(n, "operand", "field"),
        "index_expression" => Op::Index(b.field(n, "operand").into(), b.field(n, "index").into()),
        "slice_expression" => Op::Slice(
            b.field(n, "operand").into(),
            b.optional(n, "start").map(Box::new),
            b.optional(n, "end").map(Box::new),
        ),
        "type_assertion_expression" | "type_conversion_expression" => {
            let operand = b.field(n, "operand");
            typed(declared_type(b, n), operand).op
        }
        "call_expression" => call(b, n),
        "variadic_argument" => Op::Spread(b.first(n).into()),
        "unary_expression" => match (b.field_text(n, "operator"), b.field(n, "operand")) {
            ("&", operand) => Op::AddressOf(operand.into()),
            ("*", operand) => Op::Dereference(operand.into()),
            ("<-", channel) => method(n, channel, "<-", Vec::new()),
            (sign, operand) => unary(sign, operand),
        },
        _ => statement(b, n),
    }
}

fn statement(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "import_spec" => {
            let path = n.child_by_field_name("path").map(|path| string(b, path)).unwrap_or_default();
            match b.field_text(n, "name") {
                "." => Op::ImportAll(at(n, Op::Import(path.into())).into()),
                "" => declare(n, package_name(&path), Op::Import(path.as_str().into()), Binding::Constant),
                name => declare(n, name, Op::Import(path.into()), Binding::Constant),
            }
        }
        "function_declaration" => {
            let function = function(b, n);
            declare(n, b.field_text(n, "name"), Op::Function(function), Binding::Constant)
        }
        "method_declaration" => {
            function(b, n);
            Op::Literal(Literal::Null)
        }
        "type_spec" | "type_alias" => {
            let class = class(b, n);
            declare(n, b.field_text(n, "name"), Op::Class(class), Binding::Constant)
        }
        "var_spec" | "const_spec" => specification(b, n),
        "short_var_declaration" | "assignment_statement" | "receive_statement" => {
            let declares = n.kind() == "short_var_declaration" || child_of_kind(n, ":=").is_some();
            let (target, value) = (b.field(n, "left"), b.field(n, "right"));
            let value = with_second_result(
                &target,
                value,
                n.child_by_field_name("right")
                    .map(|right| children(right).first().map_or("", |only| only.kind())),
            );
            b.compound(
                n,
                b.field_text(n, "operator"),
                target,
                value,
                if declares { Binding::Block } else { Binding::Existing },
            )
        }
        "send_statement" => {
            let (channel, value) = (b.field(n, "channel"), b.field(n, "value"));
            b.alter(&channel);
            method(n, channel, "->", vec![value])
        }
        "defer_statement" => defer(b, n),
        "goto_statement" => Op::Goto(b.label(n).unwrap_or_default()),
        "if_statement" => Op::Block(vec![b.field(n, "initializer"), at(n, b.conditional(n))]),
        "for_statement" => for_statement(b, n),
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => switch(b, n),
        _ => b.common(n),
    }
}

fn statements(b: &mut Builder<'_>, n: Syntax<'_>) -> Vec<Node> {
    child_of_kind(n, "statement_list").map(|list| b.inside(list)).unwrap_or_default()
}

fn string(b: &Builder<'_>, n: Syntax<'_>) -> String {
    let quoted = b.text(n);
    let content = unquoted(quoted, 1);
    if quoted.starts_with('`') { content.into() } else { unescaped(content, b.language) }
}

/// `echo` for `github.com/labstack/echo/v4`, and `yaml` for `gopkg.in/yaml.v3`.
pub(crate) fn package_name(path: &str) -> &str {
    let is_version =
        |segment: &str| segment.strip_prefix('v').is_some_and(|digits| digits.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|segment| !is_version(segment)).unwrap_or(path);
    last.split('.').next().unwrap_or(last).trim_start_matches("go-")
}

fn method(n: Syntax<'_>, receiver: Node, name: &str, arguments: Vec<Node>) -> Op {
    Op::Call { callee: at(n, Op::Member(receiver.into(), name.into())).into(), arguments, constructs: false }
}

/// `value, ok := m[key]` also asks whether the key is there.
fn with_second_result(target: &Node, value: Node, kind: Option<&str>) -> Node {
    let second = match (&target.op, &value.op, kind) {
        (Op::List(_), Op::Index(map, key), _) => Op::Binary(Operator::In, key.clone(), map.clone()),
        (Op::List(_), _, Some("type_assertion_expression" | "unary_expression" | "identifier"))
            if !matches!(value.op, Op::List(_)) =>
        {
            Op::Inspect(Vec::new())
        }
        _ => return value,
    };
    at(value.span, Op::List(vec![value.clone(), at(value.span, second)]))
}

fn type_of(b: &Builder<'_>, n: Syntax<'_>, depth: usize) -> Type {
    let inner = |field| {
        n.child_by_field_name(field).filter(|_| depth < 8).map(|inner| Box::new(type_of(b, inner, depth + 1)))
    };
    match n.kind() {
        "pointer_type" | "parenthesized_type" if depth < 8 => Type {
            pointer: true,
            ..children(n).first().map_or(Type::named(""), |&inner| type_of(b, inner, depth + 1))
        },
        "slice_type" | "implicit_length_array_type" => {
            Type { element: inner("element"), ..Type::named("[]") }
        }
        "array_type" => Type { element: inner("element"), ..Type::named("[n]") },
        "map_type" => Type { element: inner("value"), ..Type::named("map") },
        "channel_type" => Type::named("chan"),
        "struct_type" => Type::named("struct"),
        "generic_type" => Type::named(b.field_text(n, "type")),
        "type_identifier" | "qualified_type" | "identifier" | "selector_expression" => Type::named(b.text(n)),
        _ => Type::named("any"),
    }
}

fn declared_type(b: &Builder<'_>, n: Syntax<'_>) -> Option<Type> {
    n.child_by_field_name("type").map(|declared| type_of(b, declared, 0))
}

/// The braces of a composite literal. Inner braces take their type from the outer ones.
fn composite(b: &mut Builder<'_>, n: Syntax<'_>, declared: Type) -> Op {
    let element = declared.element.as_deref().cloned().unwrap_or(Type::named("struct"));
    let value = |b: &mut Builder<'_>, value: Syntax<'_>| match child_of_kind(value, "literal_value") {
        Some(braces) => {
            at(value, b.nested(value, || Op::Unknown(Vec::new()), |b| composite(b, braces, element.clone())))
        }
        None => b.node(value),
    };
    let entries = children(n).into_iter().map(|entry| {
        match (entry.child_by_field_name("key"), entry.child_by_field_name("value")) {
            (Some(key), Some(inner)) if declared.element.is_some() => {
                at(entry, pair(b.node(key), value(b, inner)))
            }
            (Some(key), Some(inner)) => at(
                entry,
                pair(
                    if b.text(key).starts_with('"') { b.node(key) } else { text_literal(key, b.text(key)) },
                    value(b, inner),
                ),
            ),
            _ => value(b, entry),
        }
    });
    let entries: Vec<Node> = entries.collect();
    let keyed = entries.iter().any(|entry| matches!(entry.op, Op::Pair(..)));
    match declared.name.as_ref() {
        "[]" if !keyed => Op::List(entries),
        _ if declared.pointer => {
            Op::AddressOf(at(n, Op::Composite(Type { pointer: false, ..declared }, entries)).into())
        }
        _ => Op::Composite(declared, entries),
    }
}

fn call(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let given = children_of(n, "arguments");
    match (b.field_text(n, "function"), given.as_slice()) {
        ("make", [made, length, ..]) if made.kind() == "slice_type" && b.text(*length) != "0" => {
            Op::Composite(Type::named("[n]"), Vec::new())
        }
        ("make", [made, ..]) => composite(b, made.child(0).unwrap_or(n), type_of(b, *made, 0)),
        ("new", [made]) => {
            let place = b.temporary(n);
            let zero = at(n, Op::Composite(type_of(b, *made, 0), Vec::new()));
            Op::Sequence(vec![
                at(n, b.assign(place.clone(), zero, Binding::Block)),
                at(n, Op::AddressOf(place.into())),
            ])
        }
        ("delete", [map, key]) => {
            Op::Delete(at(n, Op::Index(b.node(*map).into(), b.node(*key).into())).into())
        }
        ("append", [list, ..]) => Op::List(
            [at(*list, Op::Spread(b.node(*list).into()))]
                .into_iter()
                .chain(b.all(given[1..].into()))
                .collect(),
        ),
        ("panic", _) => Op::Throw(at(n, Op::Sequence(b.all(given))).into()),
        _ => {
            let (callee, arguments) = (b.field(n, "function"), b.all(given));
            b.call(n, callee, arguments, false)
        }
    }
}

/// The arguments are evaluated at once, and only the call is put off.
fn defer(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let (mut call, mut steps) = (b.first(n), Vec::new());
    if let Op::Call { arguments, .. } = &mut call.op {
        for argument in arguments.iter_mut().filter(|argument| !matches!(argument.op, Op::Spread(_))) {
            let kept = b.temporary(argument.span);
            let value = std::mem::replace(argument, kept.clone());
            steps.push(at(value.span, set(kept, value, Binding::Block)));
        }
    }
    steps.push(at(n, Op::Defer(call.into())));
    Op::Sequence(steps)
}

fn specification(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let binding = if n.kind() == "const_spec" { Binding::Constant } else { Binding::Block };
    let declared = declared_type(b, n);
    let mut targets: Vec<Node> = fields(n, "name")
        .into_iter()
        .map(|name| typed(declared.clone(), variable(name, b.text(name))))
        .collect();
    if let Some(value) = b.optional(n, "value") {
        let target = if targets.len() == 1 { targets.remove(0) } else { at(n, Op::List(targets)) };
        return b.assign(target, value, binding);
    }
    let zero = || {
        at(
            n,
            declared
                .clone()
                .map_or(Op::Literal(Literal::Other), |declared| Op::Composite(declared, Vec::new())),
        )
    };
    Op::Sequence(targets.into_iter().map(|target| at(n, b.assign(target, zero(), binding))).collect())
}

fn for_statement(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let clause = children(n).into_iter().find(|clause| clause.kind() != "block");
    let body = b.field(n, "body");
    match clause {
        Some(range) if range.kind() == "range_clause" => {
            let target = b.field(range, "left");
            Op::Each {
                over: if matches!(target.op, Op::List(_)) { Over::Pairs } else { Over::Keys },
                target: target.into(),
                source: b.field(range, "right").into(),
                binding: if child_of_kind(range, "=").is_some() { Binding::Existing } else { Binding::Block },
                body: body.into(),
                otherwise: nothing(n).into(),
            }
        }
        Some(clause) if clause.kind() == "for_clause" => Op::Block(vec![
            b.field(clause, "initializer"),
            at(n, repeat(b.loop_test(clause), body, b.field(clause, "update"), true)),
        ]),
        Some(test) => repeat(b.node(test), body, nothing(n), true),
        None => repeat(b.loop_test(n), body, nothing(n), true),
    }
}

fn switch(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let mut steps = vec![b.field(n, "initializer")];
    let subject = b.optional(n, "value");
    let cases = children(n).into_iter().filter(|case| case.kind().ends_with("_case")).map(|case| {
        let values = case.child_by_field_name("value").map(|list| b.inside(list)).unwrap_or_default();
        let tests = match case.kind() {
            "default_case" => Vec::new(),
            "expression_case" if subject.is_some() => values.into_iter().map(subject_equals).collect(),
            "expression_case" => values,
            _ => vec![at(case, Op::Inspect(Vec::new()))],
        };
        let mut body = vec![b.field(case, "communication")];
        body.extend(statements(b, case));
        let last = child_of_kind(case, "statement_list").and_then(|list| children(list).pop());
        Case {
            tests,
            body: at(case, Op::Block(body)),
            falls_through: last.is_some_and(|last| last.kind() == "fallthrough_statement"),
        }
    });
    let cases = cases.collect();
    let subject = match (b.optional(n, "alias"), subject) {
        (Some(alias), Some(value)) => at(value.span, b.assign(alias, value, Binding::Block)),
        (_, subject) => subject.unwrap_or(nothing(n)),
    };
    steps.push(at(n, Op::Switch(subject.into(), cases)));
    Op::Block(steps)
}

fn parameters(b: &Builder<'_>, list: Option<Syntax<'_>>) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    for declaration in list.filter(|list| list.kind() == "parameter_list").map(children).unwrap_or_default() {
        let gathers =
            if declaration.kind() == "variadic_parameter_declaration" { Gathers::Rest } else { Gathers::One };
        let names = fields(declaration, "name");
        let targets = names
            .iter()
            .map(|&name| variable(name, b.text(name)))
            .chain(names.is_empty().then(|| variable(declaration, "_")));
        let declared = declared_type(b, declaration).filter(|_| gathers == Gathers::One);
        parameters.extend(targets.map(|target| Parameter {
            declared: declared.clone(),
            gathers,
            ..Parameter::new(target)
        }));
    }
    parameters
}

fn function(b: &mut Builder<'_>, n: Syntax<'_>) -> Arc<Function> {
    b.function(n, |b| {
        let (name, result) = (b.field_text(n, "name"), n.child_by_field_name("result"));
        let receiver = parameters(b, n.child_by_field_name("receiver")).pop();
        let results = parameters(b, result);
        Function {
            name: b.declared_name(n),
            kind: if receiver.is_some() { FunctionKind::Method } else { FunctionKind::Lambda },
            parameters: parameters(b, n.child_by_field_name("parameters")),
            body: b.optional(n, "body"),
            private: !name.starts_with(char::is_uppercase) && receiver.is_none(),
            receiver: receiver.as_ref().map(|receiver| receiver.name().into()),
            receiver_type: receiver.and_then(|receiver| receiver.declared),
            returns: results
                .first()
                .map_or(result.map(|result| type_of(b, result, 0)), |first| first.declared.clone()),
            results: if results.iter().all(|result| result.name() == "_") {
                Vec::new()
            } else {
                {
                    // Each blank result is a variable of its own.
                    let named = |(index, result): (usize, &Parameter)| {
                        if result.name() == "_" {
                            format!("<result {index}>").into()
                        } else {
                            result.name().into()
                        }
                    };
                    results.iter().enumerate().map(named).collect()
                }
            },
            ..Function::default()
        }
    })
}

fn class(b: &mut Builder<'_>, n: Syntax<'_>) -> Arc<Class> {
    let mut class = Class { span: n.into(), name: b.field_text(n, "name").into(), ..Class::default() };
    let named = |n: Syntax<'_>, name: &str| match name.split_once('.') {
        Some((package, name)) => at(n, Op::Member(variable(n, package).into(), name.into())),
        None => variable(n, name),
    };
    match n.child_by_field_name("type") {
        Some(interface) if interface.kind() == "interface_type" => class.kind = ClassKind::Interface,
        Some(record) if record.kind() == "struct_type" => {
            class.kind = ClassKind::Record;
            for field in child_of_kind(record, "field_declaration_list").map(children).unwrap_or_default() {
                let (declared, mut names) = (
                    declared_type(b, field),
                    Vec::from_iter(fields(field, "name").into_iter().map(|name| b.text(name))),
                );
                // An embedded type is both a base and a field.
                if names.is_empty() {
                    class.bases.push(named(field, b.field_text(field, "type")));
                    names.extend(b.field_text(field, "type").rsplit('.').next());
                }
                let tag = b
                    .field_text(field, "tag")
                    .split(|c: char| !c.is_alphanumeric())
                    .filter(|word| !word.is_empty());
                let annotations: Vec<Name> = tag.map(Into::into).collect();
                if !b.may_copy(|| names.len() * annotations.len()) {
                    continue;
                }
                let (span, is_static, is_final) = (field.into(), false, false);
                let field = |name: &str| Field {
                    span,
                    name: name.into(),
                    declared: declared.clone(),
                    value: None,
                    is_static,
                    is_final,
                    annotations: annotations.clone(),
                };
                class.fields.extend(names.into_iter().map(field));
            }
        }
        other => {
            class.kind = ClassKind::Alias;
            class.bases.extend(other.map(|other| named(other, &type_of(b, other, 0).name)));
        }
    }
    b.class(class)
}
