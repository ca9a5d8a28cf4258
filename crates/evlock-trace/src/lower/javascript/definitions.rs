//! Functions and classes.

use super::*;

fn annotation_names(b: &mut Builder<'_>, decorators: Vec<Syntax<'_>>) -> Vec<Name> {
    b.all(decorators).iter().filter_map(Node::last_name).cloned().collect()
}

fn parameter(b: &mut Builder<'_>, n: Syntax<'_>) -> Parameter {
    let is_typed = matches!(n.kind(), "required_parameter" | "optional_parameter");
    let lowered = if is_typed { b.field(n, "pattern") } else { b.node(n) };
    b.forget_reference(lowered.span);
    let mut parameter = match lowered.op {
        Op::Spread(target) => Parameter { gathers: Gathers::Rest, ..Parameter::new(*target) },
        Op::Default(target, value) => Parameter { default: Some(*value), ..Parameter::new(*target) },
        op => Parameter::new(at(lowered.span, op)),
    };
    if is_typed {
        parameter.default = b.optional(n, "value");
        parameter.declared = declared_type(b, n, "type");
        parameter.annotations = annotation_names(b, fields(n, "decorator"));
        // A pipe in a decorator may validate the value.
        let pipes = b.text(n).split(|c: char| !c.is_alphanumeric()).filter(|word| word.ends_with("Pipe"));
        parameter.annotations.extend(pipes.flat_map(|pipe| [pipe.into(), "Pipe".into()]));
    }
    parameter
}

pub(super) fn function(b: &mut Builder<'_>, n: Syntax<'_>, annotations: Vec<Name>) -> Arc<Function> {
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
        let parameters: Vec<_> = listed.iter().map(|&each| parameter(b, each)).collect();
        // TypeScript's `constructor(private db)` also sets the field.
        let is_field = |&(&each, _): &(&Syntax<'_>, _)| {
            ["accessibility_modifier", "readonly"].iter().any(|kind| child_of_kind(each, kind).is_some())
        };
        let mut body: Vec<Node> = (listed.iter().zip(&parameters).filter(is_field))
            .map(|(&each, parameter)| {
                let field = at(each, Op::Member(at(each, Op::This).into(), parameter.name().into()));
                b.index.writes.stores.push((parameter.name().into(), each.into()));
                at(each, set(field, parameter.target.clone(), Binding::Existing))
            })
            .collect();
        body.push(returning(b.field(n, "body")));
        let kind = match n.kind() {
            "arrow_function" => FunctionKind::Lambda,
            "method_definition" if name == "constructor" => FunctionKind::Constructor,
            "method_definition" if child_of_kind(n, "get").is_some() => FunctionKind::Getter,
            "method_definition" if child_of_kind(n, "set").is_some() => FunctionKind::Setter,
            "method_definition" if child_of_kind(n, "static").is_some() => FunctionKind::Static,
            "method_definition" => FunctionKind::Method,
            _ => FunctionKind::Plain,
        };
        // Exporting a function is a use of it, which keeps its callers from being taken as complete.
        let private =
            n.kind() != "method_definition" || name.starts_with('#') || b.text(n).starts_with("private");
        let name = b.declared_name(n);
        Function {
            name,
            kind,
            parameters,
            body: Some(at(n, Op::Sequence(body))),
            annotations,
            private,
            generator: child_of_kind(n, "*").is_some(),
            ..Function::default()
        }
    })
}

pub(super) fn class(b: &mut Builder<'_>, n: Syntax<'_>) -> Arc<Class> {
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
