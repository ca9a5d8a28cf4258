//! One finding's view of the repository: lowered files, and what is looked up across them. Each answer
//! is worked out when it is first needed, once for a run.

mod callers;
mod imports;
mod manifests;
mod memo;
mod renderers;
mod tables;
mod units;
mod unseen;
mod writers;

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

pub(crate) use callers::{Caller, Callers};
use evlock_core::{Cause, Error, ErrorCode, Evidence, Materials, Place, Result, Role, Search, Support};
pub(crate) use manifests::Nature;
use memo::{Lookups, Memo};
use rustc_hash::FxHashMap;
pub(crate) use tables::{Column, Table};
use typed_arena::Arena;
use units::UnitCache;
pub(crate) use writers::{Holder, Owner};

use crate::{
    ir::{Name, Span, Unit},
    language::{Language, SourceText, is_test},
};

/// How many files one finding may have parsed to resolve names.
const MOST_LOOKUPS: usize = 400;
/// A name that more files mention is too common to follow everywhere.
pub(crate) const MOST_MENTIONS: usize = 60;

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

/// A place that outlives the finding that came to it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub file: Name,
    pub span: Span,
}

impl From<Site<'_>> for Address {
    fn from(site: Site<'_>) -> Self {
        Self { file: site.unit.path.as_str().into(), span: site.span }
    }
}

/// What all the findings of a run share.
#[derive(Default)]
pub(crate) struct Project {
    units: UnitCache,
    memo: Memo,
}

pub(crate) struct Program<'a> {
    materials: &'a dyn Materials,
    project: &'a Project,
    arena: &'a Arena<Arc<Unit>>,
    units: RefCell<FxHashMap<String, Result<&'a Unit, Cause>>>,
    searches: RefCell<FxHashMap<Search, Arc<[String]>>>,
    /// The files that were read as text.
    texts: RefCell<Vec<String>>,
    /// What the remembered answers that it used had looked up.
    borrowed: RefCell<FxHashMap<*const Lookups, Arc<Lookups>>>,
    /// The first error of the materials. The trace goes on as if the file were missing, and is then dropped.
    failure: RefCell<Option<Error>>,
    /// Whether a look-up was refused for the limit.
    pub ran_out: Cell<bool>,
}

impl<'a> Program<'a> {
    pub fn new(materials: &'a dyn Materials, project: &'a Project, arena: &'a Arena<Arc<Unit>>) -> Self {
        let (units, searches, texts, borrowed, failure, ran_out) = Default::default();
        Self { materials, project, arena, units, searches, texts, borrowed, failure, ran_out }
    }

    fn noting<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.replace_with(|first| first.take().or(Some(error)))).ok()
    }

    pub fn finish(&self) -> Result<()> {
        self.look_up_borrowed();
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn keep_going(&self) -> bool {
        self.noting(self.materials.keep_going()).is_some() && self.failure.borrow().is_none()
    }

    fn file(&self, path: &str) -> Result<Arc<Evidence>, Cause> {
        self.noting(self.materials.file(Place::Repository, path)).unwrap_or(Err(String::new().into()))
    }

    /// The lowered file, or why it cannot be had.
    pub fn unit(&self, path: &str) -> Result<&'a Unit, Cause> {
        if let Some(known) = self.units.borrow().get(path) {
            return known.clone();
        }
        if self.units.borrow().len() >= MOST_LOOKUPS {
            self.ran_out.set(true);
            return Err(ErrorCode::OverLimit.because("is past the limit on look-ups"));
        }
        let lowered = self
            .file(path)
            .and_then(|file| self.noting(self.project.units.get(&file)).unwrap_or(Err(String::new().into())));
        let unit = lowered.map(|unit| &**self.arena.alloc(unit));
        self.units.borrow_mut().insert(path.into(), unit.clone());
        unit
    }

    pub fn site(&self, address: &Address) -> Option<Site<'a>> {
        Some(Site { unit: self.unit(&address.file).ok()?, span: address.span })
    }

    /// The text of a file that is not lowered.
    pub fn text(&self, path: &str) -> Option<String> {
        self.texts.borrow_mut().push(path.into());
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

    pub fn named(&self, name: &str) -> Arc<[String]> {
        self.search(Search::FileName { name: name.into() })
    }

    /// The files with one of these extensions that have all these words and a match of `pattern`.
    pub fn matching(&self, extensions: &[&str], words: &[&str], pattern: &str) -> Arc<[String]> {
        self.search(Search::Matching {
            words: owned(words),
            extensions: owned(extensions),
            pattern: pattern.into(),
        })
    }

    /// The first such file of `language`, tests aside.
    pub fn first_match(&self, language: Language, words: &[&str], pattern: &str) -> Option<String> {
        let found = self.matching(language.extensions(), words, pattern);
        found.iter().any(|path| !is_test(path)).then_some(())?;
        // The search of a bundle that another version sealed gives every file that it might have.
        let first = self.remembered(("match", found.clone(), pattern.to_owned()), |program| {
            let pattern = regex::Regex::new(pattern).ok();
            let matches = |path: &&String| {
                program.text(path).zip(pattern.as_ref()).is_none_or(|(text, pattern)| pattern.is_match(&text))
            };
            found.iter().filter(|path| !is_test(path)).find(matches).cloned()
        });
        Option::clone(&first)
    }

    /// Those of `paths` that can be read, and whether that is all of them.
    fn units<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> (Vec<&'a Unit>, bool) {
        let mut paths = paths.into_iter();
        let read = Vec::from_iter(paths.by_ref().take(MOST_MENTIONS).map(|path| self.unit(path).ok()));
        let is_whole = |unit: &Option<&Unit>| unit.is_some_and(|unit| unit.index.errors.is_empty());
        let are_all = paths.next().is_none() && read.iter().all(is_whole);
        (read.into_iter().flatten().collect(), are_all)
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

/// A key that sorts paths by how near they are to `from`.
fn distance(path: &str, from: &str) -> std::cmp::Reverse<usize> {
    std::cmp::Reverse(path.split('/').zip(from.split('/')).take_while(|(own, other)| own == other).count())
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
