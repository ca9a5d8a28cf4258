//! Functions, classes and imports.

use super::*;
use crate::language::is_word_break;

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
        .split(is_word_break)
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

pub(super) fn function(
    b: &mut Builder<'_>,
    whole: Syntax<'_>,
    n: Syntax<'_>,
    in_class: bool,
) -> Arc<Function> {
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
            _ if marked("setter") => FunctionKind::Setter,
            _ => FunctionKind::Method,
        };
        let takes_receiver = in_class
            && !marked("staticmethod")
            && parameters.first().is_some_and(|first| first.gathers == Gathers::One);
        Function {
            receiver: takes_receiver.then(|| parameters.remove(0).name().into()),
            name: b.declared_name(n),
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

pub(super) fn class(b: &mut Builder<'_>, whole: Syntax<'_>, n: Syntax<'_>) -> Arc<Class> {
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
                is_static: kind != ClassKind::Record || b.field_text(inner, "type").starts_with("ClassVar"),
                is_final: false,
                annotations: marks_in(b.text(inner)),
            }),
            _ => drop(b.node(member)),
        }
    }
    b.class(class)
}

pub(super) fn import(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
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
        bound.push(at(n, declare(n, alias.unwrap_or(name), value, Binding::Function)));
    }
    Op::Sequence(bound)
}
