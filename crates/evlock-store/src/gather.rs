//! The [`Materials`] of a live run: answers from the disk, keeps what it reads, and records it all.

use std::{
    collections::BTreeMap,
    io::Read,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use evlock_core::{Error, Evidence, Lookup, Materials, Place, Result, Search};

use crate::{
    Answer, Intake, Question, Recorded, Refusal, Repository, Root,
    bundle::{Staging, evidence_path},
    intake::unreadable,
};

/// Computes each answer once, however many threads ask.
struct Memo<Key, Value>(Mutex<BTreeMap<Key, Arc<OnceLock<Result<Value>>>>>);

impl<Key: Ord + Clone, Value: Clone> Memo<Key, Value> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: Key, compute: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }

    /// Sorted by key, so that the order in which threads asked leaves no mark.
    fn answered(&self) -> Vec<(Key, Value)> {
        let cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cells.iter().filter_map(|(key, cell)| Some((key.clone(), cell.get()?.clone().ok()?))).collect()
    }
}

pub struct Gatherer<'a> {
    root: Option<&'a Root>,
    repository: Option<&'a Repository>,
    staging: &'a Staging,
    intake: Intake,
    /// Whether evidence under the root is pinned by digest and not copied.
    by_reference: bool,
    files: Memo<(Place, String), Lookup>,
    searches: Memo<Search, Arc<[String]>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(
        root: Option<&'a Root>,
        repository: Option<&'a Repository>,
        staging: &'a Staging,
        by_reference: bool,
    ) -> Self {
        let intake = Intake::new(staging.meter().clone());
        Self { root, repository, staging, intake, by_reference, files: Memo::new(), searches: Memo::new() }
    }

    /// Keeps one of the run's own inputs or outputs at `path`, where checks then find it.
    pub fn keep(&self, path: &str, source: &str, bytes: &[u8]) -> Result<Arc<Evidence>> {
        let copy = || self.staging.keep(&self.intake, path, source, bytes, bytes.len() as u64);
        self.files.get((Place::Bundle, path.into()), || Ok(Ok(Arc::new(copy()?))))?.map_err(Error::Unfinished)
    }

    /// Every question asked so far with its answer, in a fixed order.
    pub fn record(&self) -> Vec<Recorded> {
        let files = self.files.answered().into_iter().map(|((place, path), lookup)| Recorded {
            question: Question::File { place, path },
            answer: lookup.map_or_else(Answer::Refused, |evidence| Answer::Found(evidence.record().clone())),
        });
        let searches = (self.searches.answered().into_iter()).map(|(search, paths)| Recorded {
            question: Question::Search(search),
            answer: Answer::Paths(paths.to_vec()),
        });
        files.chain(searches).collect()
    }

    /// Every file read so far, by its path in the bundle.
    pub fn evidence(&self) -> BTreeMap<String, Arc<Evidence>> {
        let found = self.files.answered().into_iter().filter_map(|(_, lookup)| lookup.ok());
        found.map(|evidence| (evidence.record().path.clone(), evidence)).collect()
    }

    fn fetch(&self, place: Place, source: &str) -> Result<Lookup> {
        let path = evidence_path(place, source);
        let opened = match (place, self.repository, self.root) {
            (Place::Repository, Some(repository), _) => repository.open(source)?,
            (Place::Repository, None, _) => return Ok(Err("is in no repository".into())),
            (Place::Bundle, ..) | (Place::Root, _, None) => Err(Refusal::Missing),
            (Place::Root, _, Some(root)) => match root.open(source) {
                Ok(file) if self.by_reference => {
                    let evidence = self.intake.in_place(root, &file, &path, source)?;
                    self.staging.refer_to(evidence.record());
                    return Ok(Ok(Arc::new(evidence)));
                }
                Ok(file) => {
                    let size = file.metadata().map_err(|error| unreadable(source, &error))?.len();
                    Ok((Box::new(file) as Box<dyn Read>, size))
                }
                Err(refusal) => Err(refusal),
            },
        };
        match opened {
            Ok((reader, size)) => {
                Ok(Ok(Arc::new(self.staging.keep(&self.intake, &path, source, reader, size)?)))
            }
            Err(refusal) => Ok(Err(refusal.to_string())),
        }
    }
}

impl Materials for Gatherer<'_> {
    fn has_repository(&self) -> bool {
        self.repository.is_some()
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        self.files.get((place, path.into()), || self.fetch(place, path))
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        self.searches.get(search.clone(), || match self.repository {
            Some(repository) => Ok(repository.search(search, self.intake.meter())?.into()),
            None => Ok(Arc::default()),
        })
    }

    fn keep_going(&self) -> Result<()> {
        self.intake.meter().keep_going()
    }
}
