//! `import` and `export`.

use super::*;
use crate::ir::EXPORTS;

pub(super) fn note_module_alias(b: &mut Builder<'_>, specifier: &str, local: &str) {
    let stem = specifier.rsplit('/').next().unwrap_or_default();
    b.index.aliases.push((stem.strip_suffix(".js").unwrap_or(stem).into(), local.into()));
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

pub(super) fn import(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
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
        bound.into_iter().map(|(local, value)| at(n, declare(n, local, value, Binding::Constant))).collect(),
    )
}

pub(super) fn export(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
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
                b.index.aliases.extend(source.is_some().then(|| (name.into(), outside.into())));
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
            b.index.references.push((name.clone(), Span::from(n).beginning()));
        }
        b.name_function(&value, Some(&outside));
        let target = at(n, Op::Member(variable(n, EXPORTS).into(), outside));
        nodes.push(at(n, set(target, value, Binding::Existing)));
    }
    Op::Sequence(nodes)
}
