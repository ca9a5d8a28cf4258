//! The [`Materials`] of a live run: answers from the disk, keeps what it reads, and records it all.

use std::{
    collections::BTreeMap,
    io::Read,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, Lookup, Materials, Place, Result, Search};

use crate::{
    Answer, Intake, Meter, Question, Recorded, Refusal, Repository, Root,
    bundle::{Staging, evidence_path},
    input::read_at_most,
    intake::unreadable,
};

/// With no bundle to copy it to, a file is held in memory.
const LARGEST_UNSEALED: u64 = 64 << 20;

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

/// Answers [`Search::Index`].
type Finder = Box<dyn Fn(&str) -> Result<Vec<String>> + Send + Sync>;

pub struct Gatherer<'a> {
    root: Option<&'a Root>,
    repository: Option<&'a Repository>,
    /// Absent if nothing is to be sealed.
    staging: Option<&'a Staging>,
    index: OnceLock<Finder>,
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
        Self {
            staging: Some(staging),
            by_reference,
            ..Self::unsealed(root, repository, staging.meter().clone())
        }
    }

    /// For a look that leaves no bundle, and writes nothing.
    pub fn unsealed(root: Option<&'a Root>, repository: Option<&'a Repository>, meter: Arc<Meter>) -> Self {
        let (intake, index, files, searches) =
            (Intake::new(meter), OnceLock::new(), Memo::new(), Memo::new());
        Self { root, repository, staging: None, index, intake, by_reference: true, files, searches }
    }

    /// An index is made from files that were gathered, and so comes later.
    pub fn use_index(&self, find: impl Fn(&str) -> Result<Vec<String>> + Send + Sync + 'static) {
        self.index.get_or_init(|| Box::new(find));
    }

    /// Keeps one of the run's own inputs or outputs at `path`, where checks then find it.
    pub fn keep(&self, path: &str, source: &str, bytes: &[u8]) -> Result<Arc<Evidence>> {
        let copy = || self.copy(path, source, bytes, bytes.len() as u64);
        self.files.get((Place::Bundle, path.into()), || Ok(Ok(copy()?)))?.map_err(Error::Unfinished)
    }

    fn copy(&self, path: &str, source: &str, reader: impl Read, size: u64) -> Result<Arc<Evidence>> {
        let Some(staging) = self.staging else {
            let bytes = read_at_most(reader, LARGEST_UNSEALED)
                .map_err(|cause| Error::Input(format!("{source}: {cause}")))?;
            let (sha256, size) = (Digest::of(&bytes), bytes.len() as u64);
            let record = EvidenceRecord { path: path.into(), source: source.into(), sha256, size };
            return Ok(Arc::new(Evidence::in_memory(record, bytes)));
        };
        staging.keep(&self.intake, path, source, reader, size).map(Arc::new)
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
                    self.staging.inspect(|staging| staging.refer_to(evidence.record()));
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
            Ok((reader, size)) => Ok(Ok(self.copy(&path, source, reader, size)?)),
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
        self.searches.get(search.clone(), || match (search, self.index.get(), self.repository) {
            (Search::Index { query }, Some(find), _) => Ok(find(query)?.into()),
            (.., Some(repository)) => Ok(repository.search(search, self.intake.meter())?.into()),
            _ => Ok(Arc::default()),
        })
    }

    fn keep_going(&self) -> Result<()> {
        self.intake.meter().keep_going()
    }
}
