//! The [`Materials`] for judging another version's claims. Its run did not ask all that this version does.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use evlock_case::Index;
use evlock_core::{Error, ErrorCode, Lookup, Materials, Place, Result, Search};
use evlock_store::{Gatherer, Replay};

/// What can answer a look-up.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub record: &'a Replay<'a>,
    /// The repository's files that the bundle keeps.
    pub retained: &'a [&'a str],
    /// The checkout, if the verifier has it.
    pub repository: Option<&'a Gatherer<'a>>,
    /// A case's records, read again from the bundle.
    pub index: Option<&'a Index>,
}

/// Answers "unknown" where nothing else does, and remembers that it did.
pub(super) struct PartialRecord<'a> {
    sources: Sources<'a>,
    missed_a_file: AtomicBool,
    missed_a_search: AtomicBool,
}

impl<'a> PartialRecord<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self { sources, missed_a_file: false.into(), missed_a_search: false.into() }
    }

    pub fn missed_anything(&self) -> bool {
        self.missed_a_search() || self.missed_a_file.load(Ordering::Relaxed)
    }

    /// Such a search was answered from the retained files, and there may be more.
    pub fn missed_a_search(&self) -> bool {
        self.missed_a_search.load(Ordering::Relaxed)
    }
}

impl Materials for PartialRecord<'_> {
    fn has_repository(&self) -> bool {
        self.sources.record.has_repository()
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        match (
            self.sources.record.file(place, path),
            self.sources.repository.filter(|_| place == Place::Repository),
        ) {
            (Ok(Err(_)) | Err(Error::NotRecorded(_)), Some(repository)) => repository.file(place, path),
            (Err(Error::NotRecorded(_)), None) => {
                self.missed_a_file.store(true, Ordering::Relaxed);
                Ok(Err(ErrorCode::NotFound.because("is not in the bundle")))
            }
            (recorded, _) => recorded,
        }
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        let Sources { record, retained, repository, index } = self.sources;
        let recorded = match (search, index, repository) {
            (Search::Index { query }, Some(index), _) => return index.answer(query).map(Into::into),
            (Search::InCheckout { .. }, ..) => return Ok(record.search(search).unwrap_or_default()),
            (Search::Index { .. }, ..) | (.., None) => record.search(search),
            (.., Some(repository)) => return repository.search(search),
        };
        let Err(Error::NotRecorded(_)) = recorded else { return recorded };
        // A pattern looks for a rare exception, such as a library that the project replaces. That no other
        // file has one is left to `--repo`, as is the completeness of any recorded search.
        self.missed_a_search.fetch_or(!matches!(search, Search::Matching { .. }), Ordering::Relaxed);
        let may_answer = |path: &&&str| match search {
            Search::FileName { name } => {
                path.rsplit('/').next().is_some_and(|last| last.eq_ignore_ascii_case(name))
            }
            Search::Module { name } => {
                path.rsplit('/').take(2).any(|part| part.split('.').next() == Some(name))
            }
            Search::Mentions { extensions, .. } | Search::Matching { extensions, .. } => {
                extensions.iter().any(|wanted| path.rsplit('.').next() == Some(wanted))
            }
            Search::Folders { .. } | Search::InCheckout { .. } | Search::Index { .. } => false,
        };
        Ok(retained.iter().filter(may_answer).map(|&path| path.into()).collect())
    }

    fn keep_going(&self) -> Result<()> {
        Ok(())
    }
}
