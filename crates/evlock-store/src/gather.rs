//! The [`Materials`] of a live run: answers from the disk, keeps what it reads, and records it all.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    sync::{Arc, Mutex, OnceLock},
};

use evlock_core::{
    Cause, Digest, Error, ErrorCode, Evidence, EvidenceRecord, Lookup, Materials, Place, Result, Search,
    locked,
};

use crate::{
    Answer, Intake, Meter, Placed, Question, Recorded, Refusal, Repository, Root,
    bundle::{Staging, evidence_path},
    input::read_at_most,
    intake::{Inflow, unreadable},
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
        let cell = locked(&self.0).entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }

    fn has(&self, key: &Key) -> bool {
        locked(&self.0).contains_key(key)
    }

    /// Sorted by key, so that the order in which threads asked leaves no mark.
    fn answered(&self) -> Vec<(Key, Value)> {
        let cells = locked(&self.0);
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
        self.files.get((Place::Bundle, path.into()), || Ok(Ok(copy()?)))?.map_err(Error::Input)
    }

    /// [`Self::keep`], for a file of any size that nothing else can change.
    pub fn keep_private(&self, path: &str, source: &str, file: File) -> Result<Arc<Evidence>> {
        let size = file.metadata().map_err(|error| unreadable(source, &error))?.len();
        let kept = || {
            if self.staging.is_some() {
                return self.copy(path, source, &file, size);
            }
            let hashed =
                self.intake.hash(Inflow { name: source, reader: Box::new(&file), size, copy: None })?;
            hashed.into_evidence(path, source, || Ok(self.intake.reading(file, source))).map(Arc::new)
        };
        self.files.get((Place::Bundle, path.into()), || kept().map(Ok))?.map_err(Error::Input)
    }

    fn copy(&self, path: &str, source: &str, reader: impl Read, size: u64) -> Result<Arc<Evidence>> {
        let Some(staging) = self.staging else {
            let bytes = read_at_most(reader, LARGEST_UNSEALED).map_err(|cause| Error::at(source, cause))?;
            let (sha256, size) = (Digest::of(&bytes), bytes.len() as u64);
            let record = EvidenceRecord { path: path.into(), source: source.into(), sha256, size };
            return Ok(Arc::new(Evidence::in_memory(record, bytes)));
        };
        let inflow =
            staging.copying(path, Inflow { name: source, reader: Box::new(reader), size, copy: None })?;
        staging.copied(&self.intake, path, source, self.intake.hash(inflow)?).map(Arc::new)
    }

    /// Every question asked so far with its answer, in a fixed order.
    pub fn record(&self) -> Vec<Recorded> {
        let files = self.files.answered().into_iter().map(|((place, path), lookup)| Recorded {
            question: Question::File { place, path },
            answer: lookup.map_or_else(
                |cause| Answer::Refused(cause.into()),
                |evidence| Answer::Found(evidence.record().clone()),
            ),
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

    /// Takes in files below the root all together, which is faster than as each is asked for. `done` is told
    /// of each that is copied. Nothing else may ask for these files meanwhile.
    pub fn gather(&self, sources: &[&str], done: impl Fn() + Sync) -> Result<()> {
        let new: BTreeSet<_> = sources
            .iter()
            .copied()
            .filter(|&source| !self.files.has(&(Place::Root, source.into())))
            .collect();
        let new = Vec::from_iter(new);
        for (source, lookup) in new.iter().zip(self.fetch_from_root(&new, done)) {
            // One that cannot be had is told of when it is asked for.
            let _ = self.files.get((Place::Root, source.to_string()), || lookup)?;
        }
        Ok(())
    }

    fn fetch_from_root(&self, sources: &[&str], done: impl Fn() + Sync) -> Vec<Result<Lookup>> {
        let Some(root) = self.root else {
            return sources.iter().map(|_| Ok(Err(Refusal::Missing.into()))).collect();
        };
        let (held, paths) =
            (root.held(), Vec::from_iter(sources.iter().map(|source| evidence_path(Place::Root, source))));
        let sizes: Vec<_> = sources.iter().map(|source| held.size_of(source).unwrap_or_default()).collect();
        let Some(staging) = self.staging.filter(|_| !self.by_reference) else {
            let placed = |number: usize| Placed {
                below_root: sources[number],
                path: &paths[number],
                source: sources[number],
                size: sizes[number],
            };
            let referred = |evidence: Evidence| {
                self.staging.inspect(|staging| staging.refer_to(evidence.record()));
                Arc::new(evidence)
            };
            let hashed = self.intake.in_place(root, &Vec::from_iter((0..sources.len()).map(placed)));
            return hashed.into_iter().map(|found| Ok(found?.map(referred).map_err(Cause::from))).collect();
        };
        let open = |number: usize| {
            let (file, metadata) =
                held.open_described(sources[number]).map_err(|refusal| Ok(Err(refusal.into())))?;
            let inflow =
                Inflow { name: sources[number], reader: Box::new(file), size: metadata.len(), copy: None };
            Ok((staging.copying(&paths[number], inflow).map_err(Err)?, ()))
        };
        self.intake.hash_each(&sizes, open, |number, (), hashed| {
            done();
            Ok(Ok(Arc::new(staging.copied(&self.intake, &paths[number], sources[number], hashed?)?)))
        })
    }

    fn fetch(&self, place: Place, source: &str) -> Result<Lookup> {
        match (place, self.repository) {
            (Place::Root, _) => self.fetch_from_root(&[source], || ()).swap_remove(0),
            (Place::Bundle, _) => Ok(Err(Refusal::Missing.into())),
            (Place::Repository, None) => Ok(Err(ErrorCode::Usage.because("is in no repository"))),
            (Place::Repository, Some(repository)) => match repository.open(source)? {
                Ok((reader, size)) => self.copy(&evidence_path(place, source), source, reader, size).map(Ok),
                Err(refusal) => Ok(Err(refusal.into())),
            },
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
