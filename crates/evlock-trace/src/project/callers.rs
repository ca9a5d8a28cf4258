//! Who may call a function, and whether anything else can.

use std::sync::Arc;

use super::{Address, MOST_MENTIONS, Program, Site, distance};
use crate::{
    ir::{Function, FunctionKind, Name, Span, Unit},
    language::{Language, is_test},
};

/// A place that names the function.
pub(crate) struct Caller {
    pub address: Address,
    pub is_call: bool,
    /// Whether it may be taken to call the function even if its receiver cannot be resolved.
    pub plausible: bool,
}

pub(crate) struct Callers {
    /// The likeliest to have input first.
    pub sites: Vec<Caller>,
    /// Whether nothing else, in the repository or outside it, can call the function.
    pub complete: bool,
    /// Whether no other place in the repository names it.
    pub are_all_found: bool,
    /// Whether they are complete only because the project is an application.
    pub rests_on_manifest: bool,
}

/// A function, and the names that it goes by.
pub(super) struct Callee<'a> {
    pub unit: &'a Unit,
    pub function: &'a Function,
    pub class: Option<Name>,
    pub name: Name,
    /// Its name, and those under which its file exports it.
    names: Vec<Name>,
    pub is_default: bool,
}

impl Callee<'_> {
    pub fn is_method(&self) -> bool {
        self.class.is_some() && self.function.kind != FunctionKind::Constructor
    }

    /// What other files call the object that holds it.
    pub fn owner(&self) -> &str {
        self.class.as_deref().unwrap_or(self.unit.stem())
    }

    /// Adds the names under which these files pass it on, and says whether any is new.
    fn learn_names(&mut self, users: &[&Unit]) -> bool {
        let known = self.names.len();
        for user in users.iter().filter(|user| {
            !is_test(&user.path) && self.class.is_none() | (self.function.kind == FunctionKind::Constructor)
        }) {
            for (_, local) in
                user.index.aliases.iter().filter(|alias| self.names.contains(&alias.0)).collect::<Vec<_>>()
            {
                let exported =
                    user.index.top.exports.iter().filter(|export| export.0 == *local).map(|export| &export.1);
                let is_passed_on =
                    user.language == Language::Python || !user.index.top.imports.contains_key(local);
                for name in exported.chain(is_passed_on.then_some(local)).filter(|name| &***name != "default")
                {
                    self.names.extend((!self.names.contains(name)).then(|| name.clone()));
                }
            }
        }
        self.names.len() > known
    }

    /// Whether it is all that its file exports under any name, and so is no member of anything.
    pub fn is_only_default(&self) -> bool {
        let mut exports = self.unit.index.top.exports.iter().filter(|export| export.0 == self.name);
        self.unit.language == Language::JavaScript
            && self.is_default
            && !self.is_method()
            && self.unit.index.top.deferred.contains_key(&self.name)
            && exports.all(|export| &*export.1 == "default")
    }

    /// Whether a bare `name` in another file may be it.
    fn may_be_known_to(&self, user: &Unit, name: &Name) -> bool {
        user.index.top.imports.contains_key(name)
            || match user.language {
                Language::Go => true,
                Language::JavaScript => user
                    .index
                    .required
                    .iter()
                    .any(|it| it.contains(self.unit.stem()) || self.unit.path.contains("index.")),
                _ => user.source.text.contains(self.owner()),
            }
    }

    /// Whether its language lets nothing outside its file or package call it.
    fn is_local(&self) -> bool {
        let Self { unit, name, .. } = self;
        let mut own = unit.index.references.iter().filter(|reference| reference.0 == *name).peekable();
        let is_called = |&(_, span): &(Name, _)| {
            unit.source.at(span).strip_prefix(&**name).is_some_and(|rest| !rest.is_empty())
        };
        self.function.private
            && (unit.language != Language::JavaScript
                || self.class.is_some()
                || own.peek().is_some()
                    && own.all(is_called)
                    && !unit.index.writes.altered.contains_key(name))
    }
}

impl<'a> Program<'a> {
    pub fn callers(&self, unit: &'a Unit, function: &'a Function) -> Arc<Callers> {
        self.remembered(("callers", Address::from(Site { unit, span: function.span })), |program| {
            match unit.template.is_some() && function.name.is_none() {
                true => program.renderers(unit),
                false => program.find_callers(unit, function),
            }
        })
    }

    fn find_callers(&self, unit: &'a Unit, function: &'a Function) -> Callers {
        let class = (unit.class_of(function).map(|class| class.name.clone()))
            .or(function.receiver_type.as_ref().map(|it| it.name.clone()));
        let is_default = |name: &str| matches!(name, "exports" | "default");
        let (name, is_unnamed) = match (unit.name_of(function), &class) {
            (_, Some(class)) if function.kind == FunctionKind::Constructor => (class.clone(), false),
            (Some(name), _) if !is_default(name) => (name.clone(), false),
            (Some(_), _) => (unit.stem().into(), true),
            // A function with no name is used where it is written.
            (None, _) => {
                let span = Span { start: function.span.start.saturating_sub(1), end: function.span.end };
                let sites =
                    vec![Caller { address: Site { unit, span }.into(), is_call: false, plausible: false }];
                return Callers { sites, complete: false, are_all_found: true, rests_on_manifest: false };
            }
        };
        let outside =
            unit.index.top.exports.iter().filter(|export| export.0 == name).map(|export| export.1.clone());
        let mut names = Vec::from_iter([name.clone()].into_iter().chain(outside));
        let is_default = is_unnamed || names.extract_if(1.., |name| is_default(name)).count() > 0;
        names.dedup();
        let mut callee = Callee { unit, function, class, name, names, is_default };

        let is_local = callee.is_local();
        let (mut users, mut are_all_found, mut is_rare) = self.users(&callee, is_local);
        while are_all_found && callee.learn_names(&users) {
            (users, are_all_found, is_rare) = self.users(&callee, is_local);
        }
        let definitions =
            users.iter().filter(|user| !is_test(&user.path)).flat_map(|user| &user.index.functions);
        let definitions =
            definitions.filter(|it| it.name.as_ref() == Some(&callee.name) && it.function.body.is_some());
        let is_distinctive = callee.name.contains('_') || callee.name.chars().skip(1).any(char::is_uppercase);
        let plausible = is_rare && is_distinctive && definitions.count() == 1;

        let mut sites = Vec::from_iter(users.iter().flat_map(|&user| self.uses(&callee, user)));
        sites.sort_by_cached_key(|site| {
            let around = site.unit.around(site.span).last().map_or(site.span, |outer| outer.function.span);
            let signs =
                [".query", ".body", ".params", ".args", "Request", "Mapping", "Param", "route", "Context"];
            let sees_request = signs.iter().any(|sign| site.unit.source.at(around).contains(sign));
            (is_test(&site.unit.path), !site.text().ends_with(')'), !sees_request, !site.is_in(unit))
        });
        let complete =
            are_all_found && (is_local || self.is_closed(unit) && !self.is_called_unseen(&callee, &users));
        let caller =
            |site: Site<'a>| Caller { address: site.into(), is_call: site.text().ends_with(')'), plausible };
        Callers {
            sites: sites.into_iter().map(caller).collect(),
            complete,
            are_all_found,
            rests_on_manifest: !is_local,
        }
    }

    /// The files that may name it, its own first; whether those are all; and whether its name is a rare one.
    fn users(&self, callee: &Callee<'a>, is_local: bool) -> (Vec<&'a Unit>, bool, bool) {
        let (unit, mut paths) = (callee.unit, Vec::new());
        let folder = (is_local && unit.language == Language::Go).then(|| unit.folder());
        if !is_local || matches!(unit.language, Language::Go | Language::Python) {
            let stem = (callee.is_default && unit.language == Language::JavaScript).then(|| unit.stem());
            for name in callee.names.iter().map(|name| &**name).chain(stem) {
                paths.extend_from_slice(&self.mentions(unit.language, &[name], folder));
            }
        }
        paths.retain(|path| !self.is_in_copy(path, &unit.path));
        if unit.language == Language::JavaScript {
            // Another package can have it only by importing its file, or its package.
            let (own, naming) = (
                self.nearest("package.json", &unit.path),
                self.mentions(unit.language, &[&callee.name, unit.stem()], None),
            );
            let is_inside = |path: &String| {
                own.as_ref().is_some_and(|own| {
                    self.nearest("package.json", path)
                        .is_some_and(|it| it != *own && it.starts_with(own.trim_end_matches("package.json")))
                })
            };
            paths.retain(|path| !is_inside(path) || naming.contains(path));
        }
        let is_rare = paths.len() <= MOST_MENTIONS;
        if !is_rare {
            paths = self.mentions(unit.language, &[&callee.name, callee.owner()], None).to_vec();
        }
        paths.retain(|path| !self.is_in_copy(path, &unit.path));
        paths.sort_by_cached_key(|path| (is_test(path), distance(path, &unit.path), path.clone()));
        paths.dedup();
        let (others, are_all) = self.units(paths.iter().filter(|path| **path != unit.path));
        ([vec![unit], others].concat(), is_rare && are_all && unit.index.errors.is_empty(), is_rare)
    }

    fn uses(&self, callee: &Callee<'a>, user: &'a Unit) -> Vec<Site<'a>> {
        let is_own = std::ptr::eq(user, callee.unit);
        let renames = |original: &Name| {
            callee.names.contains(original) || callee.is_default && **original == *callee.unit.stem()
        };
        let aliases = user.index.aliases.iter().filter(|(original, _)| renames(original));
        let names = Vec::from_iter(aliases.map(|(_, local)| local).chain(&callee.names));
        let mut sites: Vec<Site<'a>> = Vec::new();
        for (name, span) in user.index.references.iter().filter(|(used, _)| names.contains(&used)) {
            let site = Site { unit: user, span: *span };
            let is_bare = site.text() == &**name;
            let is_link = span.start == span.end || user.index.links.contains(span);
            // A variable may have the name of a method, or of a function that its file knows nothing of.
            let is_variable =
                is_bare && (callee.is_method() || !is_own && !callee.may_be_known_to(user, name));
            let is_other_member = callee.is_only_default()
                && site.text().split('(').next().is_some_and(|written| written.contains('.'));
            let is_only_tested = !site.text().ends_with(')') && user.source.before(*span).ends_with('!');
            if !(is_link
                || is_variable
                || is_other_member
                || is_only_tested
                || self.is_namesake(callee, site, name)
                || sites.contains(&site))
            {
                sites.push(site);
            }
        }
        sites
    }

    /// Whether the name at `site` is, for certain, that of a function in another file.
    fn is_namesake(&self, callee: &Callee<'a>, site: Site<'a>, name: &Name) -> bool {
        let (user, written) =
            (site.unit, site.text().trim_start_matches("new ").split('(').next().unwrap_or_default());
        let first = written.split('.').next().unwrap_or_default();
        let defines = |unit: &Unit, name: &str| {
            let top = &unit.index.top;
            let is_function = || unit.index.functions.iter().any(|it| it.name.as_deref() == Some(name));
            !std::ptr::eq(unit, callee.unit)
                && !top.imports.contains_key(name)
                && (top.deferred.contains_key(name) || is_function())
        };
        match (user.index.top.imports.get(first), user.language) {
            _ if !written.ends_with(&**name)
                || written.matches('.').count() > 1
                || is_shadowed(site, first) =>
            {
                false
            }
            (Some((specifier, _)), Language::Go) => {
                // An import that cannot be resolved may still be of this package.
                let has_its_name = || specifier.rsplit('/').next() == callee.unit.folder().rsplit('/').next();
                !callee.is_method()
                    && self
                        .go_package(user, specifier)
                        .map_or_else(|| !has_its_name(), |folder| folder != callee.unit.folder())
            }
            (None, Language::Go) if callee.is_method() => first == written,
            // A package need not have the name of its folder.
            (None, Language::Go) if first != written => {
                !callee.unit.source.text.lines().any(|line| line.strip_prefix("package ") == Some(first))
            }
            (None, Language::Go) => {
                user.folder() != callee.unit.folder() && !user.source.text.contains(". \"")
            }
            (Some((specifier, member)), _) if !callee.is_method() => {
                let wanted = if first == written { member.as_ref().unwrap_or(name) } else { name };
                let file = self.imported(user, specifier).and_then(|file| self.unit(&file).ok());
                file.is_some_and(|file| defines(file, wanted))
            }
            // The class of another module may have a method of the same name.
            (Some((specifier, _)), Language::JavaScript) if first != written => {
                let file = self.imported(user, specifier).and_then(|file| self.unit(&file).ok());
                file.is_some_and(|file| {
                    defines(file, name) && file.index.classes.iter().all(|class| class.bases.is_empty())
                })
            }
            (None, Language::JavaScript | Language::Python) => {
                first == written
                    && user.index.top.deferred.contains_key(name)
                    && (defines(user, name) || callee.is_method())
            }
            _ => false,
        }
    }
}

/// Whether a function around `site` has a parameter or a variable with the name of an import.
fn is_shadowed(site: Site<'_>, name: &str) -> bool {
    site.unit.index.top.imports.contains_key(name)
        && site.unit.around(site.span).any(|outer| {
            let code = site.unit.source.at(outer.function.span);
            outer.function.parameters.iter().any(|parameter| parameter.name() == name)
                || [" :=", " ="].iter().any(|sign| code.contains(&format!("{name}{sign}")))
        })
}
