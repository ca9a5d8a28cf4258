//! Who may call a function, and whether anything else can.

use std::sync::Arc;

use super::{Address, MOST_MENTIONS, Program, Site, distance};
use crate::{
    ir::{Class, Function, FunctionKind, Name, Span, Unit},
    language::{Language, is_test},
};

/// Annotations and decorators that give a function to no framework.
const PLAIN_MARKS: &str = "staticmethod classmethod cache lru_cache contextmanager atomic wraps Override Transactional \
    SuppressWarnings Deprecated Nullable NonNull NotNull SafeVarargs VisibleForTesting SneakyThrows";
/// Bases that call no method of a class with data of their own.
const PLAIN_BASES: [&str; 8] =
    ["object", "ABC", "Generic", "EventEmitter", "Model", "Error", "Serializable", "Closeable"];
/// Methods of Go's standard interfaces.
const GO_HOOKS: [&str; 8] =
    ["Write", "WriteString", "Open", "Scan", "Set", "ServeHTTP", "RoundTrip", "Unmarshal"];
const PAGES: [&str; 8] = ["vue", "svelte", "html", "jsp", "ejs", "tmpl", "vm", "ftl"];
const DEEPEST_BASE: usize = 4;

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
struct Callee<'a> {
    unit: &'a Unit,
    function: &'a Function,
    class: Option<Name>,
    name: Name,
    /// Its name, and those under which its file exports it.
    names: Vec<Name>,
    is_default: bool,
}

impl Callee<'_> {
    fn is_method(&self) -> bool {
        self.class.is_some() && self.function.kind != FunctionKind::Constructor
    }

    /// What other files call the object that holds it.
    fn owner(&self) -> &str {
        self.class.as_deref().unwrap_or(self.unit.stem())
    }

    /// Whether it is all that its file exports under any name, and so is no member of anything.
    fn is_only_default(&self) -> bool {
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
        let callee = Callee { unit, function, class, name, names, is_default };

        let is_local = callee.is_local();
        let (users, are_all_found, is_rare) = self.users(&callee, is_local);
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
            let is_only_tested =
                !site.text().ends_with(')') && user.source.text[..span.start as usize].ends_with('!');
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
            _ if written.matches('.').count() > 1 => false,
            (Some((specifier, _)), Language::Go) => {
                callee.is_method()
                    || self.go_package(user, specifier).is_none_or(|folder| folder != callee.unit.folder())
            }
            (None, Language::Go) if callee.is_method() => first == written,
            (None, Language::Go) => {
                first != written
                    || user.folder() != callee.unit.folder() && !user.source.text.contains(". \"")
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

    /// Whether a framework, a template or a computed name may call it.
    fn is_called_unseen(&self, callee: &Callee<'a>, users: &[&'a Unit]) -> bool {
        let Callee { unit, function, name, .. } = callee;
        let class = unit.class_of(function);
        let is_marked = |mark: &Name| {
            let is_modifier = unit.language == Language::Java && mark.starts_with(char::is_lowercase);
            !is_modifier && !PLAIN_MARKS.split_whitespace().any(|plain| plain == &**mark)
        };
        let may_be_hook = match unit.language {
            Language::Java if function.kind == FunctionKind::Constructor => {
                let filled = format!(
                    r"\b{name}\.class|@(RequestBody|ModelAttribute|Valid)\b[^,)]*\b{name}\b|Mapping\b[^{{;]*\b{name} \w+[,)]"
                );
                class.is_some_and(|class| class.annotations.iter().any(is_marked))
                    || self.first_match(unit.language, &[name], &filled).is_some()
            }
            Language::Java => {
                let overrides = function.annotations.iter().any(|mark| &**mark == "Override");
                let is_declared = |user: &&Unit| {
                    user.index
                        .functions
                        .iter()
                        .any(|it| it.name.as_ref() == Some(name) && it.function.body.is_none())
                };
                &**name == "main" || name.starts_with("set") || overrides && !users.iter().any(is_declared)
            }
            Language::Go => {
                callee.is_method()
                    && GO_HOOKS.iter().any(|hook| {
                        name.starts_with(hook) && (name.len() == hook.len() || *hook == "Unmarshal")
                    })
            }
            _ => {
                let is_special = name.starts_with("__") || unit.source.text.contains("use server");
                is_special
                    || function.kind != FunctionKind::Static
                        && class.is_some_and(|class| self.has_foreign_base(unit, class, 0))
            }
        };
        let is_in_page = || match unit.language {
            Language::JavaScript => !self
                .matching(
                    &PAGES,
                    &[name, unit.stem()],
                    &format!(r#"/{}(\.\w+)?["']"#, regex::escape(unit.stem())),
                )
                .is_empty(),
            Language::Go => {
                callee.is_method() && !self.matching(&PAGES, &[name], &format!(r"\.{name} [^}}]")).is_empty()
            }
            _ => !self.matching(&PAGES, &[name], &format!(r"\.{}\(", regex::escape(name))).is_empty(),
        };
        may_be_hook
            || matches!(function.kind, FunctionKind::Getter | FunctionKind::Setter)
            || function.annotations.iter().any(is_marked)
            || callee.is_default && users.iter().any(|user| is_used_unnamed(user, unit.stem()))
            || !callee.is_only_default() && self.is_dispatched(callee)
            || is_in_page()
    }

    pub(super) fn has_foreign_base(&self, unit: &Unit, class: &Class, depth: usize) -> bool {
        class.bases.iter().any(|base| {
            let Some(name) = base.last_name().filter(|_| depth < DEEPEST_BASE) else { return true };
            let imported = || {
                let (specifier, _) = unit.index.top.imports.get(base.first_name()?)?;
                self.unit(&self.imported(unit, specifier)?).ok()
            };
            let beside = || self.java_class(unit, name).filter(|_| unit.language == Language::Java);
            let is_own = |file: &Unit| {
                let base =
                    file.index.classes.iter().find(|base| base.name == *name && base.span != class.span);
                base.is_some_and(|base| !self.has_foreign_base(file, base, depth + 1))
            };
            !(PLAIN_BASES.contains(&&**name)
                || is_own(unit)
                || imported().or_else(beside).is_some_and(is_own))
        })
    }

    /// Whether code takes a member of its module or its object by a computed name.
    fn is_dispatched(&self, callee: &Callee<'a>) -> bool {
        let (unit, stem) = (callee.unit, callee.unit.stem());
        if unit.language.is_typed() {
            let reflects = r"\.(getMethod|getDeclaredMethod|MethodByName)\([^\x22]";
            return self.first_match(unit.language, &[callee.owner()], reflects).is_some();
        }
        let is_its = |user: &Unit, name: &Name| {
            let imports_it = |(specifier, member): &(Name, Option<Name>)| {
                member.as_deref() == Some(stem)
                    || self.imported(user, specifier).is_some_and(|file| file == unit.path)
            };
            name.eq_ignore_ascii_case(callee.owner())
                || user.index.top.imports.get(name).is_some_and(imports_it)
        };
        let paths = self.matching(unit.language.extensions(), &[stem], r"\]\(|getattr\(|= *\w+\[[a-zA-Z_]");
        let (users, are_all) = self.units(paths.iter().filter(|path| !is_test(path)));
        // A function that is written in an object is reached through that object.
        let is_entry = callee.class.is_none() && !unit.index.top.deferred.contains_key(&callee.name);
        let is_listed = |name: &Name| {
            is_entry && !unit.index.top.imports.contains_key(name) && holds(unit, name, callee.function.span)
        };
        !are_all
            || unit.index.indexed.iter().any(|name| matches!(&**name, "this" | "exports") || is_listed(name))
            || users.iter().any(|user| user.index.indexed.iter().any(|name| is_its(user, name)))
    }
}

/// Whether a statement of the file gives `name` a value that has `span` in it.
fn holds(unit: &Unit, name: &Name, span: Span) -> bool {
    let Some(statement) = unit.statements().iter().find(|statement| statement.span.contains(span)) else {
        return false;
    };
    statement.children().first().and_then(|target| target.first_name()) == Some(name)
        || unit.around(span).nth(1).is_some()
}

/// Whether the file requires the module other than to give it a name.
fn is_used_unnamed(user: &Unit, stem: &str) -> bool {
    let is_it = |specifier: &&Name| specifier.trim_end_matches(".js").rsplit('/').next() == Some(stem);
    let named = user.index.aliases.iter().filter(|(original, _)| **original == *stem).count();
    user.index.required.iter().filter(is_it).count() > named || user.source.text.contains("default as ")
}
