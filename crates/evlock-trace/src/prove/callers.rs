//! Looks up who may call a function.

use super::target::root_of;
use crate::{
    ir::{Function, FunctionKind, Name, Span, Unit},
    language::{Language, is_test},
    program::{MOST_MENTIONS, Program, Site},
};

/// A place that names the function.
pub(super) struct Caller<'a> {
    pub site: Site<'a>,
    /// Whether it may be taken to call the function even if its receiver cannot be resolved.
    pub plausible: bool,
}

pub(super) struct Callers<'a> {
    pub sites: Vec<Caller<'a>>,
    /// Whether nothing else, in the repository or outside it, can call the function.
    pub complete: bool,
}

pub(super) fn callers<'a>(program: &Program<'a>, unit: &'a Unit, function: &'a Function) -> Callers<'a> {
    let class = unit
        .class_of(function)
        .map(|class| class.name.clone())
        .or(function.receiver_type.as_ref().map(|it| it.name.clone()));
    let own_name = unit.name_of(function).cloned();
    let name: Name = match (own_name, &class) {
        (_, Some(class)) if function.kind == FunctionKind::Constructor => class.clone(),
        (Some(name), _) if !matches!(&*name, "exports" | "default") => name,
        (Some(_), _) => unit.stem().into(),
        // A function with no name is used where it is written.
        (None, _) => {
            let outside = Span { start: function.span.start.saturating_sub(1), end: function.span.end };
            return Callers {
                sites: vec![Caller { site: Site { unit, span: outside }, plausible: false }],
                complete: false,
            };
        }
    };
    let is_variable = |&(_, span): &(Name, _)| unit.source.at(span).starts_with(&*name);
    let is_local =
        function.private
            && (unit.language != Language::JavaScript
                || class.is_some()
                || unit.index.references.iter().filter(|reference| reference.0 == name).all(|reference| {
                    is_variable(reference) && unit.source.at(reference.1).len() > name.len()
                }) && !unit.index.writes.altered.contains_key(&name)
                    && unit.index.references.iter().any(|reference| reference.0 == name));
    let owner = class.as_deref().unwrap_or(unit.stem());
    let mut paths = match (is_local, unit.language) {
        (true, Language::Go) => program.mentions(unit.language, &[&name], Some(unit.folder())).to_vec(),
        (true, Language::Java | Language::JavaScript) => Vec::new(),
        _ => program.mentions(unit.language, &[&name], None).to_vec(),
    };
    let mut complete = is_local && paths.len() <= MOST_MENTIONS;
    let is_distinctive =
        paths.len() <= MOST_MENTIONS && (name.contains('_') || name.chars().skip(1).any(char::is_uppercase));
    if paths.len() > MOST_MENTIONS {
        paths = program.mentions(unit.language, &[&name, owner], None).to_vec();
    }
    // A default export goes by the name of its file.
    if unit.language == Language::JavaScript && !is_local && *name != *unit.stem() && class.is_none() {
        paths.extend(
            program
                .mentions(unit.language, &[unit.stem()], None)
                .iter()
                .filter(|path| !paths.contains(path))
                .take(MOST_MENTIONS / 3)
                .cloned()
                .collect::<Vec<_>>(),
        );
    }
    let others = paths
        .iter()
        .filter(|path| **path != unit.path && !is_test(path))
        .take(MOST_MENTIONS)
        .map(|path| program.unit(path));
    let (others, unreadable): (Vec<_>, Vec<_>) = others.partition(Result::is_ok);
    let units: Vec<&Unit> = [unit].into_iter().chain(others.into_iter().flatten()).collect();
    complete &= unreadable.is_empty() && units.iter().all(|unit| unit.index.errors.is_empty());
    let definitions = units
        .iter()
        .flat_map(|unit| &unit.index.functions)
        .filter(|it| it.name.as_ref() == Some(&name) && it.function.body.is_some())
        .count();

    let mut sites = Vec::new();
    for user in units {
        let is_default = user.language == Language::JavaScript
            && unit.source.text.contains(&format!("= {name}"))
            || unit.source.text.contains("export default");
        let aliases = user
            .index
            .aliases
            .iter()
            .filter(|(original, _)| *original == name || is_default && **original == *unit.stem());
        let names: Vec<&Name> = aliases.map(|(_, local)| local).chain([&name]).collect();
        for &(_, span) in user.index.references.iter().filter(|(used, _)| names.contains(&used)) {
            let site = Site { unit: user, span };
            let is_recursive = site.is_in(unit) && function.span.contains(span);
            if span.start == span.end {
                complete = false;
            } else if !is_recursive && sites.iter().all(|known: &Caller<'a>| known.site != site) {
                sites.push(Caller { site, plausible: is_distinctive && definitions == 1 });
            }
        }
    }
    // Calls come before other uses, and callers that have a request in view before those that have none.
    sites.sort_by_cached_key(|Caller { site, .. }| {
        let around =
            root_of(site.unit, site.span).map_or(site.text(), |function| site.unit.source.at(function.span));
        let sees_request =
            [".query", ".body", ".params", ".args", "Request", "Mapping", "Param", "route", "Context"]
                .iter()
                .any(|sign| around.contains(sign));
        (!site.text().ends_with(')'), !sees_request, !site.is_in(unit))
    });
    Callers { sites, complete }
}
