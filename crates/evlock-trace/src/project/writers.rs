//! The places where code can leave a value for other code, and the code that writes to each.

use std::sync::Arc;

use super::{Address, Caller, Callers, Program, Site, Table};
use crate::{
    ir::{Class, ClassKind, Name, Op, Unit},
    language::{Language, is_test},
};

/// Calls that may put a row in a table, in lower case.
const WRITES: &str = "create bulkcreate build upsert findorcreate get_or_create update_or_create update updates save insert persist merge";
const HOOKS: &str = "BeforeSave,BeforeCreate,BeforeInsert,beforeSave,beforeCreate,beforeValidate,PrePersist,@Convert,@Pattern,\
    @validates,before_insert,pre_save,def save(,validate:,transformer:,setDataValue";
/// Fields of a request that libraries fill.
const FILLED_BY_LIBRARIES: [&str; 7] = ["user", "session", "auth", "file", "files", "account", "payload"];
/// Annotations of a Java class that a container makes once, and fills from no request.
const COMPONENTS: [&str; 6] =
    ["Component", "Service", "Repository", "Controller", "RestController", "Configuration"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Parameter { function: Address, index: usize },
    Field { owner: Owner, name: Name },
    Column { table: Arc<Table>, name: Name },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// JavaScript's `global`.
    Global,
    Request,
    /// An instance of this class.
    Class(Address),
    /// The file itself, or something that it keeps between requests.
    File(Name),
}

impl Holder {
    /// For sentences.
    pub fn name(&self) -> String {
        match self {
            Self::Parameter { .. } => "a parameter".into(),
            Self::Field { name, .. } => format!("`{name}`"),
            Self::Column { table, name } => format!("the column `{name}` of `{}`", table.name),
        }
    }
}

fn stores<'a>(unit: &'a Unit, name: &Name) -> impl Iterator<Item = Site<'a>> {
    unit.index
        .writes
        .stores
        .iter()
        .filter(move |store| store.0 == *name)
        .map(move |&(_, span)| Site { unit, span })
}

fn class_around(site: Site<'_>) -> Option<&Class> {
    site.unit.index.classes.iter().find(|class| class.span.contains(site.span)).map(|class| &**class)
}

fn writers(sites: Vec<Site<'_>>, complete: bool, rests_on_manifest: bool) -> Callers {
    let sites = sites.into_iter().map(|site| Caller { address: site.into(), is_call: true, plausible: true });
    Callers { sites: sites.collect(), complete, are_all_found: complete, rests_on_manifest }
}

impl<'a> Program<'a> {
    /// `from` is a file that reads it.
    pub fn writers(&self, holder: &Holder, from: &'a Unit) -> Arc<Callers> {
        let (language, is_closed) = (from.language, || self.is_closed(from));
        match holder {
            Holder::Parameter { function, .. } => {
                let found =
                    self.site(function).and_then(|site| Some((site.unit, site.unit.function_at(site.span)?)));
                found.map_or_else(
                    || Arc::new(writers(Vec::new(), false, false)),
                    |(unit, function)| self.callers(unit, function),
                )
            }
            Holder::Field { owner, name } => {
                let is_closed = is_closed();
                self.remembered((holder.clone(), language, is_closed), |program| {
                    program.setters(owner, name, language, is_closed)
                })
            }
            Holder::Column { table, name } => {
                self.remembered(holder.clone(), |program| program.inserters(table, name, language))
            }
        }
    }

    /// The class that is made wherever a field or a variable of this name is given a new object, with a file that does so.
    pub fn made_as(&self, language: Language, name: &Name) -> Arc<Option<(String, String)>> {
        self.remembered(("made", language, name.clone()), |program| {
            let made =
                if language == Language::Python { r"((?:\w+\.)*[A-Z]\w*)\(" } else { r"new ([\w.]+)\(" };
            let pattern = format!(r"\b{} *= *{made}", regex::escape(name));
            let paths = program.matching(language.extensions(), &[name], &pattern);
            let first = paths.iter().find(|path| !is_test(path))?;
            let (pattern, mut classes) = (regex::Regex::new(&pattern).ok()?, Vec::new());
            for path in paths.iter().filter(|path| !is_test(path)).take(super::MOST_MENTIONS) {
                classes.extend(pattern.captures_iter(&program.text(path)?).map(|found| found[1].to_owned()));
            }
            classes.dedup();
            classes.pop().filter(|_| classes.is_empty()).map(|class| (first.clone(), class))
        })
    }

    /// Whether a model has code of its own that runs before a row is saved.
    pub fn has_hooks(&self, table: &Table) -> bool {
        *self.remembered(("hooks", table.file.clone()), |program| {
            program.text(&table.file).is_none_or(|text| HOOKS.split(',').any(|sign| text.contains(sign)))
        })
    }

    /// Whether Java code that names the class calls a setter of this field.
    pub fn calls_setter(&self, class: &str, field: &str) -> bool {
        let mut letters = field.chars();
        let setter =
            format!("set{}{}", letters.next().unwrap_or_default().to_ascii_uppercase(), letters.as_str());
        self.first_match(Language::Java, &[class, &setter], &format!(r"(\.|::){}\b", regex::escape(&setter)))
            .is_some()
    }

    /// Whether JavaScript code that names the file writes to any.
    pub fn writes_file(&self, path: &str) -> bool {
        let name = regex::escape(path.rsplit('/').next().unwrap_or(path));
        self.first_match(Language::JavaScript, &["json"], &format!(r"(write|output)\w+\([^\n]*{name}"))
            .is_some()
    }

    /// Whether code writes to this part of what a field holds, or to any.
    pub fn is_changed_inside(
        &self,
        language: Language,
        owner: &Owner,
        name: &str,
        part: Option<&Name>,
    ) -> bool {
        let (word, key) = (regex::escape(name), part.map_or(r"\w+".into(), |part| regex::escape(part)));
        // An ORM leaves the key of a row as it is.
        let methods = match part.map(|part| &**part) {
            Some("id") => "setId",
            Some(_) => "set|update|put",
            None => "push|unshift|splice|append|insert|add|set|update|extend|put",
        };
        let start = if matches!(owner, Owner::File(_)) || language == Language::Java { r"\b" } else { r"\." };
        let pattern = format!(
            r"{start}{word}(\.{key}\b[\w.]*|\[[^\]]*\]) *\+?=[^=]|{start}{word}\.({methods})\w*\(|(assign|merge|setattr)\([\w.]*{start}{word}\b[,)]"
        );
        self.first_match(language, &[name], &pattern).is_some()
    }

    fn setters(&self, owner: &Owner, name: &Name, language: Language, is_closed: bool) -> Callers {
        let home = match owner {
            Owner::Class(class) => self.unit(&class.file).ok(),
            Owner::File(file) => self.unit(file).ok(),
            _ => None,
        };
        let class = match owner {
            Owner::Class(class) => self.site(class).and_then(class_around),
            _ => None,
        };
        let field = class.and_then(|class| class.fields.iter().find(|field| field.name == *name));
        let is_private = name.starts_with('#')
            || field.is_some_and(|it| it.is_final || it.annotations.iter().any(|mark| &**mark == "private"));

        // A file that only sets the field on its own `this` is about another class.
        let (word, set) = (regex::escape(name), r"\s*[-+|&?]*=[^=]");
        let pattern = match owner {
            Owner::File(_) if language.is_typed() => format!(r"\b{word}\b"),
            Owner::File(_) => format!(r"\b{word}\b[^\n=(]*=[^=]"),
            _ => format!(r#"(?:[^sf]|[^i]s|[^h]is|[^t]his|[^l]f|[^e]lf)(\.{word}|\[["']{word}["']\]){set}"#),
        };
        let mut paths = if is_private {
            Vec::new()
        } else {
            self.matching(language.extensions(), &[name], &pattern).to_vec()
        };
        if let Some(class) = class.filter(|_| !is_private) {
            let derived = format!(r"(extends|class \w+\([^)]*) *[\w.]*\b{}\b", regex::escape(&class.name));
            paths.extend_from_slice(&self.matching(language.extensions(), &[&class.name], &derived));
        }
        paths.retain(|path| !self.is_in_copy(path, home.map_or("", |home| &home.path)));
        paths.extend(home.map(|unit| unit.path.clone()));
        paths.sort();
        paths.dedup();
        let (units, are_all) = self
            .units(paths.iter().filter(|path| !is_test(path) || home.is_some_and(|it| it.path == **path)));

        let is_elsewhere = |site: &Site<'a>| {
            let is_own = ["this.", "self."].iter().any(|own| site.text().strip_prefix(own) == Some(name));
            let is_kin = |other: &Class| {
                class.is_some_and(|class| other.span == class.span || !other.bases.is_empty())
            };
            !matches!(owner, Owner::File(_))
                && is_own
                && class_around(*site).is_some_and(|other| !is_kin(other))
        };
        let sites = Vec::from_iter(
            units.iter().flat_map(|unit| stores(unit, name)).filter(|site| !is_elsewhere(site)),
        );
        let is_changed_inside = |unit: &&Unit| language.is_typed() && unit.index.writes.inside.contains(name);
        let is_open_to_others = match (owner, class, home) {
            (Owner::Global, ..) => units.iter().any(|unit| unit.index.writes.keyed.contains("global")),
            (Owner::Request, ..) => {
                let fills = r"(assign|merge|extend)\( *req(uest)?,|\breq(uest)?\[\w+\] *=[^=]";
                FILLED_BY_LIBRARIES.contains(&&**name) || self.first_match(language, &[name], fills).is_some()
            }
            (Owner::Class(_), Some(class), Some(home)) => {
                let is_component = class.annotations.iter().any(|mark| COMPONENTS.contains(&&**mark));
                let is_marked = |mark: &Name| mark.starts_with(char::is_uppercase);
                let is_bound = language == Language::Java
                    && field.is_none_or(|it| {
                        let is_written_for = |mark: &Name| {
                            mark.ends_with("Constructor")
                                || matches!(
                                    &**mark,
                                    "Builder" | "SuperBuilder" | "Data" | "Value" | "Setter" | "With"
                                )
                        };
                        it.annotations.iter().any(is_marked)
                            || !it.is_final && !is_component
                            || class.annotations.iter().any(is_written_for)
                    });
                // What a field is declared with is no assignment.
                let has_default =
                    field.and_then(|it| it.value.as_ref()).is_some_and(|it| !matches!(it.op, Op::Literal(_)));
                is_bound
                    || has_default
                    || class.kind != ClassKind::Class
                    || home.index.writes.keyed.contains("this")
                    || language != Language::Java
                        && (self.has_foreign_base(home, class, 0) || self.is_filled_outside(home, class))
                    || class.bases.iter().filter_map(|base| base.last_name()).any(|base| &**base == "Model")
                    || !class.bases.is_empty() && sites.iter().all(|site| !site.is_in(home))
            }
            (Owner::File(_), _, Some(home)) => home.index.writes.keyed.contains("this"),
            _ => true,
        };
        let needs_closure = !is_private && !matches!(owner, Owner::File(_));
        let complete = are_all
            && !is_open_to_others
            && !units.iter().any(is_changed_inside)
            && (is_closed || !needs_closure);
        writers(sites, complete, needs_closure)
    }

    /// The calls that may make a row or change one, and the assignments to a field of the column's name.
    fn inserters(&self, table: &Table, column: &Name, language: Language) -> Callers {
        let (name, verbs) = (regex::escape(&table.name), WRITES.replace(' ', "|"));
        let pattern = match language.is_typed() {
            true => format!(r"(?is)\b{name}\b.*\.({verbs})\("),
            false => format!(r"(?i)\b{name}\w*\s*(\.\s*objects\s*)?\.\s*({verbs})\(|(?-i:\b{name}\()"),
        };
        let mut paths = self.matching(language.extensions(), &[], &pattern).to_vec();
        paths.extend(Language::of(&table.file).map(|_| table.file.to_string()));
        let is_key = table.column(column) == super::Column::Generated;
        if !is_key {
            paths.extend_from_slice(&self.mentions(language, &[&table.name, column], None));
        }
        paths.sort();
        paths.dedup();
        let (units, are_all) =
            self.units(paths.iter().filter(|path| !is_test(path) && !path.contains("migrations/")));

        let (mut sites, lower_case) = (Vec::new(), table.name.to_lowercase());
        for unit in units {
            let writes = |used: &Name| {
                *used == table.name || WRITES.split(' ').any(|verb| verb.eq_ignore_ascii_case(used))
            };
            let calls = unit
                .index
                .references
                .iter()
                .filter(|(used, span)| writes(used) && unit.source.at(*span).ends_with(')'));
            let is_about_it = |site: &Site<'a>| {
                let function = unit.around(site.span).last().map_or(site.span, |outer| outer.function.span);
                let callee = site.text().split('(').next().filter(|_| is_key && !language.is_typed());
                *unit.path == *table.file
                    || callee.unwrap_or(unit.source.at(function)).to_lowercase().contains(&lower_case)
            };
            let all =
                calls.map(|&(_, span)| Site { unit, span }).chain(stores(unit, column).filter(|_| !is_key));
            sites.extend(all.filter(is_about_it));
        }
        writers(sites, are_all, false)
    }
}
