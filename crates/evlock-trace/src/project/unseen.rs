//! The ways in which a function is called, or a field is set, by code that does not name it.

use super::{Program, callers::Callee};
use crate::{
    ir::{Class, FunctionKind, Name, Span, Unit},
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

/// How a class makes one of itself.
const OWN_MAKERS: [&str; 5] = ["cls(", "type(self)(", "__class__(", "new this(", "new this.constructor("];

impl<'a> Program<'a> {
    /// Whether a framework, a template or a computed name may call it.
    pub(super) fn is_called_unseen(&self, callee: &Callee<'a>, users: &[&'a Unit]) -> bool {
        let Callee { unit, function, name, .. } = callee;
        let class = unit.class_of(function);
        let is_marked = |mark: &Name| {
            let is_modifier = unit.language == Language::Java && mark.starts_with(char::is_lowercase);
            !is_modifier && !PLAIN_MARKS.split_whitespace().any(|plain| plain == &**mark)
        };
        let may_be_hook = match unit.language {
            Language::Java if function.kind == FunctionKind::Constructor => {
                let filled = format!(
                    r"\b{name}(\.class|::new)|extends {name}\b|@(RequestBody|ModelAttribute|Valid)\b[^,)]*\b{name}\b|Mapping\b[^{{;]*\b{name} \w+[,)]"
                );
                class.is_some_and(|class| {
                    class.annotations.iter().any(is_marked) || unit.source.at(class.span).contains("this(")
                }) || self.first_match(unit.language, &[name], &filled).is_some()
            }
            Language::Java => {
                let overrides = function.annotations.iter().any(|mark| &**mark == "Override");
                let functions = users.iter().flat_map(|user| &user.index.functions);
                let declared = Vec::from_iter(
                    functions.filter(|it| it.name.as_ref() == Some(name) && it.function.body.is_none()),
                );
                let by_name = if unit.template.is_some() { r#""[\w.]*\b"# } else { r#"Method\w*\(""# };
                &**name == "main"
                    || name.starts_with("set")
                    || overrides && declared.is_empty()
                    || unit.template.is_none()
                        && declared.iter().any(|it| it.function.annotations.iter().any(is_marked))
                    || self.first_match(unit.language, &[name], &format!("{by_name}{name}\"")).is_some()
            }
            Language::Go => {
                let is_hook = |hook: &&str| {
                    name.starts_with(hook) && (name.len() == hook.len() || *hook == "Unmarshal")
                };
                let is_served = || {
                    let registers = r"\bRegister\w*\(|\bUnimplemented\w|\.New\w+Handler\(|\bResolver\b";
                    name.starts_with(char::is_uppercase)
                        && self.first_match(unit.language, &[callee.owner()], registers).is_some()
                };
                callee.is_method() && (GO_HOOKS.iter().any(is_hook) || is_served())
            }
            _ => {
                let is_special = name.starts_with("__") || unit.source.text.contains("use server");
                let makes_itself =
                    |class: &Class| OWN_MAKERS.iter().any(|sign| unit.source.at(class.span).contains(sign));
                let (own, owner) = (regex::escape(name), regex::escape(callee.owner()));
                let by_name = format!(r#"["'][\w./]*\b{owner}[.:]{own}["']"#);
                let is_registered = format!(r"(?i:register|expose|addService)\w*\([^)]*\b{owner}\b");
                is_special
                    || function.kind == FunctionKind::Constructor
                        && class.is_some_and(|class| makes_itself(class))
                    || self.first_match(unit.language, &[callee.owner(), name], &by_name).is_some()
                    || self.first_match(unit.language, &[callee.owner()], &is_registered).is_some()
                    || class.is_none() && !callee.is_only_default() && self.is_handed_whole(unit)
                    || function.kind != FunctionKind::Static
                        && class.is_some_and(|class| self.has_foreign_base(unit, class, 0))
            }
        };
        let is_exported = unit.index.top.exports.iter().any(|export| export.0 == *name);
        let is_own_class = unit.language == Language::JavaScript
            && function.kind == FunctionKind::Constructor
            && unit.index.top.deferred.contains_key(name)
            && !is_exported;
        let may_be_member = !callee.is_only_default() && !is_own_class;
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
            || callee.is_default && self.is_imported_later(unit)
            || callee.is_default && users.iter().any(|user| is_used_unnamed(user, unit.stem()))
            || may_be_member && self.is_dispatched(callee)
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
        let paths = self.matching(unit.language.extensions(), &[stem], r"\]\(|getattr\(|= *\w+\[[a-zA-Z_]");
        let (users, are_all) = self.units(paths.iter().filter(|path| !is_test(path)));
        // A function that is written in an object is reached through that object.
        let is_entry = callee.class.is_none() && !unit.index.top.deferred.contains_key(&callee.name);
        let is_listed = |name: &Name| {
            is_entry && !unit.index.top.imports.contains_key(name) && holds(unit, name, callee.function.span)
        };
        !are_all
            || unit.index.indexed.iter().any(|name| matches!(&**name, "this" | "exports") || is_listed(name))
            || users.iter().any(|user| {
                user.index.indexed.iter().any(|name| self.may_hold(user, name, unit, callee.owner()))
            })
    }

    /// Whether a variable of `user` may be the module `home`, or an instance of its class `owner`.
    pub(super) fn may_hold(&self, user: &Unit, name: &Name, home: &Unit, owner: &str) -> bool {
        let imports_it = |(specifier, member): &(Name, Option<Name>)| {
            member.as_deref() == Some(home.stem())
                || self.imported(user, specifier).is_some_and(|file| file == home.path)
        };
        name.eq_ignore_ascii_case(owner)
            || user.index.top.imports.get(name).is_some_and(imports_it)
            || ["", "new "].iter().any(|new| user.source.text.contains(&format!("{name} = {new}{owner}(")))
    }

    fn is_imported_later(&self, module: &Unit) -> bool {
        let imports = format!(r#"import\([^)]*/{}(\.\w+)?["'`]"#, regex::escape(module.stem()));
        self.first_match(module.language, &[module.stem()], &imports).is_some()
    }

    /// Whether code uses the module other than to take a member of it by name.
    fn is_handed_whole(&self, module: &'a Unit) -> bool {
        *self.remembered(("handed", module.path.clone()), |program| {
            let stem = regex::escape(module.stem());
            let imports = match module.language {
                Language::Python => format!(r"import [\w., ]*\b{stem}\b"),
                _ => format!(r#"\w( *= *require\(| from )["'][^"']*/{stem}(\.\w+)?["']"#),
            };
            let paths = program.matching(module.language.extensions(), &[module.stem()], &imports);
            let (users, are_all) = program.units(paths.iter().filter(|path| !is_test(path)));
            let hands_on = |user: &&Unit| {
                let is_it = |name: &Name| {
                    user.index.top.imports.get(name).is_some_and(|(specifier, member)| {
                        match member.as_deref() {
                            None | Some("default") => {
                                program.imported(user, specifier).is_some_and(|file| file == module.path)
                            }
                            Some(member) => user.language == Language::Python && member == module.stem(),
                        }
                    })
                };
                let mut uses =
                    user.index.references.iter().filter(|(_, span)| !user.index.links.contains(span));
                uses.any(|(name, span)| user.source.at(*span) == &**name && is_it(name))
            };
            !are_all || users.iter().any(hands_on)
        })
    }

    /// Whether code outside a class sets the fields of an instance by computed names.
    pub fn is_filled_outside(&self, home: &Unit, class: &Class) -> bool {
        let fills = r"(assign|merge|extend|setattr)\(\w+,|__dict__|\w\[[a-z_]\w*\] *=[^=]";
        let found =
            [home.stem(), &class.name].map(|word| self.matching(home.language.extensions(), &[word], fills));
        let mut paths =
            Vec::from_iter(found.iter().flat_map(|paths| paths.iter()).filter(|path| !is_test(path)));
        paths.sort();
        paths.dedup();
        let (users, are_all) = self.units(paths);
        let is_filled = |user: &&Unit| {
            let through_dict = user.source.text.contains(".__dict__").then_some(&user.index.writes.inside);
            let mut names = user.index.writes.keyed.iter().chain(through_dict.into_iter().flatten());
            names.any(|name| self.may_hold(user, name, home, &class.name))
        };
        !are_all || users.iter().any(is_filled)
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
