//! One finding's view of the repository: lowered files, and the look-ups that link them.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use evlock_core::{Error, Evidence, Materials, Place, Result, Role, Search, Support};
use rustc_hash::FxHashMap;
use typed_arena::Arena;

use crate::{
    cache::UnitCache,
    ir::{Span, Unit, folder_of},
    language::{Language, SourceText, is_test},
};

/// How many files one finding may have parsed to resolve names.
const MOST_LOOKUPS: usize = 120;
/// A name that more files mention is too common to follow everywhere.
pub(crate) const MOST_MENTIONS: usize = 30;

/// A place in a lowered file.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub unit: &'a Unit,
    pub span: Span,
}

impl PartialEq for Site<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.span == other.span && self.is_in(other.unit)
    }
}

impl<'a> Site<'a> {
    pub fn is_in(self, unit: &Unit) -> bool {
        std::ptr::eq(self.unit, unit)
    }

    pub fn contains(self, other: Self) -> bool {
        self.is_in(other.unit) && self.span.contains(other.span)
    }

    /// `path:line`, for sentences.
    pub fn place(self) -> String {
        let before = self.unit.source.text.as_bytes().get(..self.span.start as usize).unwrap_or_default();
        format!("{}:{}", self.unit.path, 1 + before.iter().filter(|&&byte| byte == b'\n').count())
    }

    pub fn text(self) -> &'a str {
        self.unit.source.at(self.span)
    }
}

pub(crate) struct Program<'a> {
    materials: &'a dyn Materials,
    cache: &'a UnitCache,
    arena: &'a Arena<Arc<Unit>>,
    units: RefCell<FxHashMap<String, Result<&'a Unit, String>>>,
    searches: RefCell<FxHashMap<Search, Arc<[String]>>>,
    /// The first error of the materials. The trace goes on as if the file were missing, and is then dropped.
    failure: RefCell<Option<Error>>,
    /// Whether a look-up was refused for the limit.
    pub ran_out: Cell<bool>,
}

impl<'a> Program<'a> {
    pub fn new(materials: &'a dyn Materials, cache: &'a UnitCache, arena: &'a Arena<Arc<Unit>>) -> Self {
        let (units, searches, failure, ran_out) = Default::default();
        Self { materials, cache, arena, units, searches, failure, ran_out }
    }

    fn noting<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.replace_with(|first| first.take().or(Some(error)))).ok()
    }

    pub fn finish(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn keep_going(&self) -> bool {
        self.noting(self.materials.keep_going()).is_some() && self.failure.borrow().is_none()
    }

    fn file(&self, path: &str) -> Result<Arc<Evidence>, String> {
        self.noting(self.materials.file(Place::Repository, path)).unwrap_or(Err(String::new()))
    }

    /// The lowered file, or why it cannot be had.
    pub fn unit(&self, path: &str) -> Result<&'a Unit, String> {
        if let Some(known) = self.units.borrow().get(path) {
            return known.clone();
        }
        if self.units.borrow().len() >= MOST_LOOKUPS {
            self.ran_out.set(true);
            return Err("is past the limit on look-ups".into());
        }
        let lowered =
            self.file(path).and_then(|file| self.noting(self.cache.get(&file)).unwrap_or(Err(String::new())));
        let unit = lowered.map(|unit| &**self.arena.alloc(unit));
        self.units.borrow_mut().insert(path.into(), unit.clone());
        unit
    }

    /// The text of a file that is not lowered.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(self.noting(SourceText::of(&*self.file(path).ok()?))?.ok()?.text)
    }

    fn search(&self, search: Search) -> Arc<[String]> {
        let mut searches = self.searches.borrow_mut();
        searches
            .entry(search)
            .or_insert_with_key(|search| self.noting(self.materials.search(search)).unwrap_or_default())
            .clone()
    }

    /// The files of `language` that have all these words, in `folder` or anywhere.
    pub fn mentions(&self, language: Language, words: &[&str], folder: Option<&str>) -> Arc<[String]> {
        self.search(mentions(language, words, folder))
    }

    /// The first file of `language`, tests aside, that has all these words and a match of `pattern`.
    pub fn first_match(&self, language: Language, words: &[&str], pattern: &str) -> Option<String> {
        let search = Search::Matching {
            words: owned(words),
            extensions: owned(language.extensions()),
            pattern: pattern.into(),
        };
        // The search of a bundle that another version sealed gives every file that it might have.
        let matches = |path: &&String| {
            let text = self.text(path);
            text.zip(regex::Regex::new(pattern).ok()).is_none_or(|(text, pattern)| pattern.is_match(&text))
        };
        self.search(search).iter().filter(|path| !is_test(path)).find(matches).cloned()
    }

    /// Each file of `language` that can be imported as `name`, with its path as an import gives it.
    fn modules(&self, language: Language, name: &str) -> Vec<(String, String)> {
        let found = self.search(Search::Module { name: name.into() });
        let import_path = |path: &str| {
            let bare = path.rsplit_once('.').map_or(path, |(bare, _)| bare);
            let folder = bare.strip_suffix("/index").or(bare.strip_suffix("/__init__"));
            folder.filter(|_| name != "index").unwrap_or(bare).to_owned()
        };
        found
            .iter()
            .filter(|path| Language::of(path) == Some(language))
            .map(|path| (path.clone(), import_path(path)))
            .collect()
    }

    fn module_at(&self, language: Language, wanted: &str) -> Option<String> {
        let name = wanted.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index");
        self.modules(language, name)
            .into_iter()
            .find(|(_, path)| path == wanted || wanted.is_empty() && path == "index")
            .map(|(file, _)| file)
    }

    /// The files whose import path ends in `tail`, with the folder above that; nearest to `from` first.
    fn modules_ending(&self, from: &Unit, tail: &str) -> Vec<(String, String)> {
        let rooted = |(file, path): (String, String)| {
            let root = path.strip_suffix(tail).filter(|root| root.is_empty() || root.ends_with('/'))?;
            Some((file, root.to_owned()))
        };
        let mut found: Vec<_> = self
            .modules(from.language, tail.rsplit('/').next().unwrap_or(tail))
            .into_iter()
            .filter_map(rooted)
            .collect();
        found.sort_by_key(|(_, root)| {
            std::cmp::Reverse(root.bytes().zip(from.path.bytes()).take_while(|(a, b)| a == b).count())
        });
        found
    }

    /// The file that a JavaScript or Python import names, if it is the project's own.
    pub fn imported(&self, from: &Unit, specifier: &str) -> Option<String> {
        if from.language == Language::Python {
            let name = specifier.trim_start_matches('.');
            let (dots, tail) = (specifier.len() - name.len(), name.replace('.', "/"));
            if dots > 0 {
                return self
                    .module_at(from.language, &joined(from.folder(), &("../".repeat(dots - 1) + &tail))?);
            }
            // A module inside a package does not hide the library's of the same name.
            let in_package = |root: &str| {
                !root.is_empty() && self.module_at(from.language, root.trim_end_matches('/')).is_some()
            };
            let reachable =
                |root: &str| tail.contains('/') || from.path.starts_with(root) && !in_package(root);
            return self
                .modules_ending(from, &tail)
                .into_iter()
                .find(|(file, root)| *file != from.path && reachable(root))
                .map(|(file, _)| file);
        }
        let bare = from
            .language
            .extensions()
            .iter()
            .find_map(|end| specifier.strip_suffix(end)?.strip_suffix('.'))
            .unwrap_or(specifier);
        let bare = bare.strip_suffix("/index").unwrap_or(bare);
        if bare.starts_with('.') {
            return self.module_at(from.language, &joined(from.folder(), bare)?);
        }
        // Path aliases are set in build files, which are not read; these are the usual ones.
        let tail = ["@/", "~/", "#/", "$", "@app/"]
            .iter()
            .find_map(|alias| bare.strip_prefix(alias))
            .or(bare.starts_with("src/").then_some(bare))?;
        self.modules_ending(from, tail).into_iter().next().map(|(file, _)| file)
    }

    /// The file of the Java class with this qualified name.
    pub fn java_class(&self, from: &Unit, qualified: &str) -> Option<&'a Unit> {
        let (package, name) = qualified.rsplit_once('.').unwrap_or(("", qualified));
        if package.starts_with("java.") || package.starts_with("javax.") {
            return None;
        }
        let in_place = self
            .modules_ending(from, &qualified.replace('.', "/"))
            .into_iter()
            .next()
            .filter(|_| !package.is_empty());
        // Sources are not always kept in the folders of their packages.
        let beside = || {
            let is_own = package.is_empty()
                || from.index.imports.first().is_some_and(|own| own.strip_suffix(".*") == Some(package));
            self.module_at(Language::Java, &joined(from.folder(), name).filter(|_| is_own)?)
        };
        self.unit(&in_place.map(|(file, _)| file).or_else(beside)?).ok()
    }

    /// The folder of a Go import, if it is in one of the repository's modules.
    pub fn go_package(&self, from: &Unit, import: &str) -> Option<String> {
        if import.starts_with('.') {
            return joined(from.folder(), import);
        }
        let manifests = self.search(Search::FileName { name: "go.mod".into() });
        let (own, others): (Vec<_>, Vec<_>) =
            manifests.iter().rev().partition(|manifest| from.path.starts_with(folder_of(manifest)));
        // A standard package has no dot in its first segment, so only the file's own module can hide one.
        own.into_iter().chain(others.into_iter().filter(|_| import.contains('.')).take(8)).find_map(
            |manifest| {
                let text = self.text(manifest)?;
                let module = text
                    .lines()
                    .find_map(|line| line.trim().strip_prefix("module "))?
                    .trim()
                    .trim_matches('"');
                let below =
                    import.strip_prefix(module).filter(|below| below.is_empty() || below.starts_with('/'))?;
                joined(folder_of(manifest), below)
            },
        )
    }

    pub fn pin(&self, site: Site<'_>, role: Role) -> Option<Support> {
        let source = &site.unit.source;
        let range = if role == Role::Sink { source.stored(site.span) } else { source.to_pin(site.span) };
        self.noting(self.file(&site.unit.path).ok()?.pin(range, role))
    }
}

fn owned(list: &[&str]) -> Vec<String> {
    list.iter().map(|&item| item.to_owned()).collect()
}

pub(crate) fn mentions(language: Language, words: &[&str], folder: Option<&str>) -> Search {
    Search::Mentions {
        words: owned(words),
        extensions: owned(language.extensions()),
        folder: folder.map(str::to_owned),
    }
}

/// `relative` as seen from `folder`, unless it leaves the repository.
fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            name => segments.push(name),
        }
    }
    Some(segments.join("/"))
}
