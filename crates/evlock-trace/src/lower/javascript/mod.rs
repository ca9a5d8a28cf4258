//! JavaScript, TypeScript and JSX.

mod definitions;
mod modules;

use definitions::{class, function};
use modules::{export, import, note_module_alias};

use super::*;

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
        "meta_property" => variable(n, b.text(n)).op,
        "number" => number(b.text(n)),
        "string" => text_literal(n, &string(b, n)).op,
        "string_fragment" | "escape_sequence" => text_literal(n, &unescaped(b.text(n), b.language)).op,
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
        "member_expression" => b.access(n, "object", "property"),
        "subscript_expression" => {
            let (base, key) = (b.field(n, "object"), b.field(n, "index"));
            b.subscript(base, key)
        }
        "call_expression" | "new_expression" => call(b, n),
        "unary_expression" => match (b.field_text(n, "operator"), b.field(n, "argument")) {
            ("typeof", operand) => Op::TypeOf(operand.into()),
            ("void", operand) => Op::Inspect(vec![operand]),
            ("delete", operand) => Op::Delete(operand.into()),
            (sign, operand) => unary(sign, operand),
        },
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
            declare(n, b.field_text(n, "name"), Op::Function(function), Binding::Function)
        }
        "function_expression" | "generator_function" | "arrow_function" | "method_definition" => {
            Op::Function(function(b, n, Vec::new()))
        }
        "class" => Op::Class(class(b, n)),
        "class_declaration" | "abstract_class_declaration" => {
            let class = class(b, n);
            declare(n, b.field_text(n, "name"), Op::Class(class), Binding::Block)
        }
        "enum_declaration" => {
            declare(n, b.field_text(n, "name"), Op::Literal(Literal::Other), Binding::Constant)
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
            binding: match b.field_text(n, "kind") {
                "" => Binding::Existing,
                "var" => Binding::Function,
                _ => Binding::Block,
            },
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
        _ => b.common(n),
    }
}

fn string(b: &Builder<'_>, n: Syntax<'_>) -> String {
    unescaped(unquoted(b.text(n), 1), b.language)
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

fn declaration(b: &mut Builder<'_>, n: Syntax<'_>, binding: Binding) -> Op {
    let Some(value) = b.optional(n, "value") else {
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
    b.assign(target, typed(declared_type(b, n, "type"), value), binding)
}

fn declared_type(b: &Builder<'_>, n: Syntax<'_>, field: &str) -> Option<Type> {
    let written = b.field_text(n, field).trim_start_matches([':', ' ']);
    let name = written.split(['<', '|', ' ']).next().filter(|name| name.starts_with(char::is_alphabetic))?;
    let argument = written.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>'));
    let element =
        argument.filter(|it| it.chars().all(char::is_alphanumeric)).map(|it| Box::new(Type::named(it)));
    Some(Type { element, ..Type::named(name) })
}

fn call(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let constructs = n.kind() == "new_expression";
    let callee_field = if constructs { "constructor" } else { "function" };
    let list = n.child_by_field_name("arguments");
    if let ("require" | "import", Some([specifier])) =
        (b.field_text(n, callee_field), list.map(children).as_deref())
        && specifier.kind() == "string"
    {
        let specifier = Name::from(string(b, *specifier));
        b.index.required.push(specifier.clone());
        return Op::Import(specifier);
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
    Op::Sequence(vec![at(n, set(target, value, Binding::Existing)), handler])
}

/// Moves declarations of functions and types to the front, since they can be used above their place.
fn hoisted(mut nodes: Vec<Node>) -> Vec<Node> {
    fn is_declaration(node: &Node) -> bool {
        match &node.op {
            Op::Assign { target, value, .. } => {
                target.span == value.span && matches!(value.op, Op::Function(_))
            }
            Op::Sequence(parts) => parts.first().is_some_and(is_declaration),
            _ => false,
        }
    }
    nodes.sort_by_key(|node| !is_declaration(node));
    nodes
}
