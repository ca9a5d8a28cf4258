//! JavaScript, TypeScript and JSX.

use std::sync::Arc;

use super::*;
use crate::ir::{Case, ClassKind, EXPORTS, Field, FunctionKind, Gathers, Over, Parameter, Type};

pub(super) fn lower(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "program" => Op::Sequence(hoisted(b.inside(n))),
        "statement_block" => Op::Block(hoisted(b.inside(n))),
        "sequence_expression" => Op::Sequence(b.inside(n)),
        "expression_statement"
        | "parenthesized_expression"
        | "await_expression"
        | "non_null_expression"
        | "as_expression"
        | "satisfies_expression"
        | "else_clause"
        | "template_substitution"
        | "jsx_expression"
        | "computed_property_name"
        | "instantiation_expression"
        | "decorator" => b.unwrapped(n),
        "type_assertion" => children(n).last().map_or(Op::Unknown(Vec::new()), |&value| b.node(value).op),
        "undefined"
        | "null"
        | "empty_statement"
        | "interface_declaration"
        | "type_alias_declaration"
        | "ambient_declaration"
        | "function_signature"
        | "hash_bang_line" => Op::Literal(Literal::Null),
        "identifier"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern"
        | "type_identifier" => b.name(n),
        "property_identifier" | "private_property_identifier" | "jsx_text" => text_literal(n, b.text(n)).op,
        "this" => Op::This,
        "super" => Op::Super,
        "true" | "false" => Op::Literal(Literal::Bool(n.kind() == "true")),
        "number" => number(b.text(n)),
        "string" => text_literal(n, &string(b, n)).op,
        "string_fragment" | "escape_sequence" => text_literal(n, &unescaped(b.text(n))).op,
        "template_string" => Op::Concat(b.inside(n)),
        "regex" => {
            Op::Literal(Literal::Pattern(b.field_text(n, "pattern").into(), b.field_text(n, "flags").into()))
        }
        "array" | "array_pattern" => Op::List(elements(b, n)),
        "object" | "object_pattern" => {
            Op::Map(children(n).into_iter().map(|entry| at(entry, property(b, entry))).collect())
        }
        "spread_element" | "rest_pattern" => Op::Spread(b.first(n).into()),
        "assignment_pattern" => Op::Default(b.field(n, "left").into(), b.field(n, "right").into()),
        "member_expression" => {
            let object = b.field(n, "object");
            b.member(n, object, b.field_text(n, "property"))
        }
        "subscript_expression" => Op::Index(b.field(n, "object").into(), b.field(n, "index").into()),
        "call_expression" | "new_expression" => call(b, n),
        "binary_expression" => b.infix(n),
        "unary_expression" => match (b.field_text(n, "operator"), b.field(n, "argument")) {
            ("typeof" | "void", operand) => Op::Inspect(vec![operand]),
            ("delete", operand) => Op::Delete(operand.into()),
            (sign, operand) => unary(sign, operand),
        },
        "update_expression" => b.step(n),
        "ternary_expression" | "if_statement" => b.conditional(n),
        "assignment_expression" | "augmented_assignment_expression" => {
            let (target, value) = (b.field(n, "left"), b.field(n, "right"));
            b.compound(n, b.field_text(n, "operator"), target, value, Binding::Existing)
        }
        "lexical_declaration" | "variable_declaration" | "using_declaration" => {
            let binding = binding_of(b.text(n));
            Op::Sequence(
                children(n)
                    .into_iter()
                    .map(|declarator| at(declarator, declaration(b, declarator, binding)))
                    .collect(),
            )
        }
        "function_declaration" | "generator_function_declaration" => {
            let function = function(b, n, Vec::new());
            b.declare(n, b.field_text(n, "name"), Op::Function(function), Binding::Function)
        }
        "function_expression" | "generator_function" | "arrow_function" | "method_definition" => {
            Op::Function(function(b, n, Vec::new()))
        }
        "class" => Op::Class(class(b, n)),
        "class_declaration" | "abstract_class_declaration" => {
            let class = class(b, n);
            b.declare(n, b.field_text(n, "name"), Op::Class(class), Binding::Block)
        }
        "enum_declaration" => {
            b.declare(n, b.field_text(n, "name"), Op::Literal(Literal::Other), Binding::Constant)
        }
        "import_statement" => import(b, n),
        "export_statement" => export(b, n),
        "yield_expression" => {
            let value = b.first(n);
            b.yields(if b.text(n).starts_with("yield*") { at(n, Op::Spread(value.into())) } else { value })
        }
        "jsx_attribute" => jsx_attribute(b, n),
        _ => statement(b, n),
    }
}

fn statement(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "return_statement" => Op::Return(b.first(n).into()),
        "throw_statement" => Op::Throw(b.first(n).into()),
        "break_statement" => Op::Break(b.label(n), None),
        "continue_statement" => Op::Continue(b.label(n)),
        "labeled_statement" => Op::Labelled(b.field_text(n, "label").into(), b.field(n, "body").into()),
        "while_statement" | "do_statement" => {
            repeat(b.loop_test(n), b.field(n, "body"), nothing(n), n.kind() == "while_statement")
        }
        "for_statement" => {
            let start = b.field(n, "initializer");
            Op::Block(vec![
                start,
                at(n, repeat(b.loop_test(n), b.field(n, "body"), b.field(n, "increment"), true)),
            ])
        }
        "for_in_statement" => Op::Each {
            target: b.field(n, "left").into(),
            source: b.field(n, "right").into(),
            over: if b.field_text(n, "operator") == "in" { Over::Keys } else { Over::Items },
            binding: if b.field_text(n, "kind").is_empty() { Binding::Existing } else { Binding::Block },
            body: b.field(n, "body").into(),
            otherwise: nothing(n).into(),
        },
        "switch_statement" => {
            let subject = b.field(n, "value");
            let cases = children_of(n, "body").into_iter().map(|case| Case {
                tests: b.optional(case, "value").map(subject_equals).into_iter().collect(),
                body: at(case, Op::Sequence(b.all(fields(case, "body")))),
                falls_through: true,
            });
            Op::Switch(subject.into(), cases.collect())
        }
        "try_statement" => Op::Try {
            body: b.field(n, "body").into(),
            handlers: Vec::from_iter(
                n.child_by_field_name("handler")
                    .map(|catch| (b.field(catch, "parameter"), b.field(catch, "body"))),
            ),
            otherwise: nothing(n).into(),
            finally: n
                .child_by_field_name("finalizer")
                .map_or(nothing(n), |finally| b.field(finally, "body"))
                .into(),
        },
        _ => Op::Unknown(b.inside(n)),
    }
}

fn string(b: &Builder<'_>, n: Syntax<'_>) -> String {
    let quoted = b.text(n);
    unescaped(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default())
}

fn binding_of(declaration: &str) -> Binding {
    match declaration.split(|c: char| !c.is_ascii_alphabetic()).next() {
        Some("var") => Binding::Function,
        Some("const") => Binding::Constant,
        _ => Binding::Block,
    }
}

/// With a null for each hole, as in `[, second]`.
fn elements(b: &mut Builder<'_>, n: Syntax<'_>) -> Vec<Node> {
    let (mut elements, mut awaited) = (Vec::new(), true);
    for child in n.children(&mut n.walk()).filter(|child| !child.is_extra()) {
        if child.is_named() {
            elements.push(b.node(child));
        } else if child.kind() == "," && awaited {
            elements.push(nothing(child));
        }
        awaited = !child.is_named();
    }
    elements
}

fn property(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let (key, value) = match n.kind() {
        "pair" | "pair_pattern" => (b.field(n, "key"), b.field(n, "value")),
        "method_definition" => (b.field(n, "name"), b.node(n)),
        "object_assignment_pattern" => (
            text_literal(n, b.field_text(n, "left")),
            at(n, Op::Default(b.field(n, "left").into(), b.field(n, "right").into())),
        ),
        "spread_element" | "rest_pattern" => return b.node(n).op,
        _ => (text_literal(n, b.text(n)), b.node(n)),
    };
    if let Op::Literal(Literal::Text(name)) = &key.op {
        b.name_function(&value, Some(name));
        if let (Op::Name(local), "pair_pattern") = (&value.op, n.kind()) {
            b.index.aliases.push((name.clone(), local.clone()));
        }
    }
    pair(key, value)
}

fn note_module_alias(b: &mut Builder<'_>, specifier: &str, local: &str) {
    let stem = specifier.rsplit('/').next().unwrap_or_default();
    b.index.aliases.push((stem.strip_suffix(".js").unwrap_or(stem).into(), local.into()));
}

fn declaration(b: &mut Builder<'_>, n: Syntax<'_>, binding: Binding) -> Op {
    let Some(mut value) = b.optional(n, "value") else {
        // `var x` again leaves the value that x has.
        let target = b.field(n, "name");
        return if binding == Binding::Function {
            Op::Default(target.into(), nothing(n).into())
        } else {
            b.assign(target, nothing(n), binding)
        };
    };
    let target = b.field(n, "name");
    if let (Op::Import(specifier), Op::Name(local)) = (&value.op, &target.op) {
        note_module_alias(b, &specifier.clone(), local);
    }
    if let Some(declared) = declared_type(b, n, "type") {
        value = at(value.span, Op::Typed(declared, value.into()));
    }
    b.assign(target, value, binding)
}

fn declared_type(b: &Builder<'_>, n: Syntax<'_>, field: &str) -> Option<Type> {
    let written = b.field_text(n, field).trim_start_matches([':', ' ']);
    let name = written.split(['<', '|', ' ']).next().filter(|name| name.starts_with(char::is_alphabetic))?;
    Some(Type::named(name))
}

fn call(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let constructs = n.kind() == "new_expression";
    let callee_field = if constructs { "constructor" } else { "function" };
    let list = n.child_by_field_name("arguments");
    if let ("require" | "import", Some([specifier])) =
        (b.field_text(n, callee_field), list.map(children).as_deref())
        && specifier.kind() == "string"
    {
        return Op::Import(string(b, *specifier).into());
    }
    let callee = b.field(n, callee_field);
    let arguments = match list {
        // A tag is called with the template's fixed parts, and then its values.
        Some(template) if template.kind() == "template_string" => {
            let (values, fixed): (Vec<_>, Vec<_>) =
                children(template).into_iter().partition(|part| part.kind() == "template_substitution");
            [at(template, Op::List(b.all(fixed)))].into_iter().chain(b.all(values)).collect()
        }
        Some(list) => b.inside(list),
        None => Vec::new(),
    };
    b.call(n, callee, arguments, constructs)
}

/// An attribute is a store into a property of `JSX`, which the models can name as a sink.
fn jsx_attribute(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let [name, value] = children(n)[..] else { return Op::Literal(Literal::Null) };
    let (target, value) =
        (at(name, Op::Member(variable(name, "JSX").into(), b.text(name).into())), b.node(value));
    if let Some(outline) = b.outline_of(&value) {
        outline.inline = true;
    }
    let handler =
        at(n, Op::Unknown(Vec::from_iter(matches!(value.op, Op::Function(_)).then(|| value.clone()))));
    Op::Sequence(vec![
        at(n, Op::Assign { target: target.into(), value: value.into(), binding: Binding::Existing }),
        handler,
    ])
}

fn annotation_names(b: &mut Builder<'_>, decorators: Vec<Syntax<'_>>) -> Vec<Name> {
    b.all(decorators).iter().filter_map(Node::last_name).cloned().collect()
}

fn parameter(b: &mut Builder<'_>, n: Syntax<'_>) -> Parameter {
    let typed = matches!(n.kind(), "required_parameter" | "optional_parameter");
    let lowered = if typed { b.field(n, "pattern") } else { b.node(n) };
    b.forget_reference(lowered.span);
    let mut parameter = match lowered.op {
        Op::Spread(target) => Parameter { gathers: Gathers::Rest, ..Parameter::new(*target) },
        Op::Default(target, value) => Parameter { default: Some(*value), ..Parameter::new(*target) },
        op => Parameter::new(at(lowered.span, op)),
    };
    if typed {
        parameter.default = b.optional(n, "value");
        parameter.declared = declared_type(b, n, "type");
        parameter.annotations = annotation_names(b, fields(n, "decorator"));
        // A pipe in a decorator may validate the value.
        parameter.annotations.extend(b.text(n).contains("Pipe").then(|| "Pipe".into()));
    }
    parameter
}

fn function(b: &mut Builder<'_>, n: Syntax<'_>, annotations: Vec<Name>) -> Arc<Function> {
    b.function(n, |b| {
        let name = b.field_text(n, "name");
        let listed = n
            .child_by_field_name("parameters")
            .map(children)
            .or(n.child_by_field_name("parameter").map(|only| vec![only]));
        let listed: Vec<_> = listed
            .unwrap_or_default()
            .into_iter()
            .filter(|&each| b.field_text(each, "pattern") != "this")
            .collect();
        let mut parameters: Vec<_> = listed.iter().map(|&each| parameter(b, each)).collect();
        // TypeScript's `constructor(private db)` also sets the field.
        let is_field = |&(&each, _): &(&Syntax<'_>, _)| {
            ["accessibility_modifier", "readonly"].iter().any(|kind| child_of_kind(each, kind).is_some())
        };
        let mut body: Vec<Node> = (listed.iter().zip(&mut parameters).filter(is_field))
            .map(|(&each, parameter)| {
                let field = at(each, Op::Member(at(each, Op::This).into(), parameter.name().into()));
                at(
                    each,
                    Op::Assign {
                        target: field.into(),
                        value: parameter.target.clone().into(),
                        binding: Binding::Existing,
                    },
                )
            })
            .collect();
        let code = b.field(n, "body");
        body.push(if matches!(code.op, Op::Block(_)) {
            code
        } else {
            at(code.span, Op::Return(code.into()))
        });
        let kind = match n.kind() {
            "arrow_function" => FunctionKind::Lambda,
            "method_definition" if name == "constructor" => FunctionKind::Constructor,
            "method_definition" if child_of_kind(n, "get").is_some() => FunctionKind::Getter,
            "method_definition" if child_of_kind(n, "static").is_some() => FunctionKind::Static,
            "method_definition" => FunctionKind::Method,
            _ => FunctionKind::Plain,
        };
        // Exporting a function is a use of it, which keeps its callers from being taken as complete.
        let private =
            n.kind() != "method_definition" || name.starts_with('#') || b.text(n).starts_with("private");
        let name = Some(name).filter(|name| !name.is_empty()).map(Into::into);
        Function {
            name,
            kind,
            parameters,
            body: Some(at(n, Op::Sequence(body))),
            annotations,
            private,
            ..Function::default()
        }
    })
}

fn class(b: &mut Builder<'_>, n: Syntax<'_>) -> Arc<Class> {
    let heritage = child_of_kind(n, "class_heritage").map(children).unwrap_or_default();
    let bases = heritage.into_iter().filter(|base| base.kind() != "implements_clause").map(|base| match base
        .kind()
    {
        "extends_clause" => b.field(base, "value"),
        _ => b.node(base),
    });
    let mut class = Class {
        span: n.into(),
        bases: bases.collect(),
        kind: ClassKind::Class,
        name: b.field_text(n, "name").into(),
        ..Class::default()
    };
    let mut decorators = Vec::new();
    for member in children_of(n, "body") {
        decorators.extend(fields(member, "decorator"));
        match member.kind() {
            "decorator" => decorators.push(member),
            "method_definition" => {
                let annotations = annotation_names(b, std::mem::take(&mut decorators));
                class.methods.push(function(b, member, annotations));
            }
            "field_definition" | "public_field_definition" => {
                let name: Name =
                    [b.field_text(member, "property"), b.field_text(member, "name")].concat().into();
                let value = b.optional(member, "value");
                value.iter().for_each(|value| b.name_function(value, Some(&name)));
                class.fields.push(Field {
                    span: member.into(),
                    name,
                    declared: declared_type(b, member, "type"),
                    value,
                    is_static: child_of_kind(member, "static").is_some(),
                    is_final: child_of_kind(member, "readonly").is_some(),
                    annotations: annotation_names(b, std::mem::take(&mut decorators)),
                });
            }
            "class_static_block" => drop(function(b, member, Vec::new())),
            _ => {}
        }
    }
    b.class(class)
}

/// The name in a specifier, and what it is called on the other side.
fn specifiers<'t>(b: &Builder<'t>, list: Syntax<'_>) -> Vec<(&'t str, &'t str)> {
    let names = |each| (b.field_text(each, "name"), b.field_text(each, "alias"));
    children(list)
        .into_iter()
        .map(names)
        .map(|(name, alias)| (name, if alias.is_empty() { name } else { alias }))
        .collect()
}

fn import(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let required = child_of_kind(n, "import_require_clause");
    let specifier = required
        .unwrap_or(n)
        .child_by_field_name("source")
        .map(|source| string(b, source))
        .unwrap_or_default();
    let specifier = Name::from(specifier);
    let module = || at(n, Op::Import(specifier.clone()));
    let mut bound = Vec::new();
    for part in child_of_kind(n, "import_clause").or(required).map(children).unwrap_or_default() {
        match part.kind() {
            "identifier" => {
                note_module_alias(b, &specifier, b.text(part));
                bound.push((b.text(part), Op::Member(module().into(), "default".into())));
            }
            "namespace_import" => {
                bound.push((children(part).first().map_or("", |&name| b.text(name)), module().op))
            }
            "named_imports" => {
                for (name, local) in specifiers(b, part) {
                    b.index.aliases.push((name.into(), local.into()));
                    bound.push((local, Op::Member(module().into(), name.into())));
                }
            }
            _ => {}
        }
    }
    Op::Sequence(
        bound
            .into_iter()
            .map(|(local, value)| at(n, b.declare(n, local, value, Binding::Constant)))
            .collect(),
    )
}

fn export(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let source = n.child_by_field_name("source").map(|source| at(n, Op::Import(string(b, source).into())));
    let is_default = child_of_kind(n, "default").is_some();
    let mut nodes = Vec::from_iter(b.optional(n, "declaration"));
    let mut exported: Vec<(Name, Node)> =
        Vec::from_iter(b.optional(n, "value").map(|value| ("default".into(), value)));
    let declared = nodes.iter().flat_map(|node| {
        if let Op::Sequence(parts) = &node.op { parts.as_slice() } else { std::slice::from_ref(node) }
    });
    for part in declared {
        if let Op::Assign { target, .. } = &part.op
            && let Op::Name(name) = &target.op
        {
            exported.push((if is_default { "default".into() } else { name.clone() }, variable(n, name)));
        }
    }
    match (child_of_kind(n, "export_clause"), source) {
        (Some(clause), source) => {
            for (name, outside) in specifiers(b, clause) {
                exported.push((
                    outside.into(),
                    source
                        .clone()
                        .map_or(variable(n, name), |module| at(n, Op::Member(module.into(), name.into()))),
                ));
            }
        }
        (None, Some(module)) => nodes.push(at(n, Op::ImportAll(module.into()))),
        (None, None) => {}
    }
    for (outside, value) in exported {
        if let Op::Name(name) = &value.op {
            b.index
                .references
                .push((name.clone(), Span { start: n.start_byte() as u32, end: n.start_byte() as u32 }));
        }
        b.name_function(&value, Some(&outside));
        let target = at(n, Op::Member(variable(n, EXPORTS).into(), outside));
        nodes.push(at(
            n,
            Op::Assign { target: target.into(), value: value.into(), binding: Binding::Existing },
        ));
    }
    Op::Sequence(nodes)
}
