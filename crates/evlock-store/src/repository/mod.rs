//! The code that findings point at: a working tree, or a commit.

mod archive;
mod git;
mod unignored;
mod words;

use std::{
    collections::BTreeMap,
    io::{Cursor, Read},
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use evlock_core::{Error, RepositoryState, Result, Search, locked};
use git::Git;
pub use unignored::Unignored;
use words::WordIndex;

use crate::{
    EntryKind, Meter, Refusal, Root,
    bundle::is_bundle_or_staging,
    intake::{Inflow, unreadable},
};

/// Never the project's own code.
const UNSEARCHED_FOLDERS: [&str; 5] = [".git", ".evlock", "node_modules", "site-packages", "__pycache__"];

/// A larger file is generated, and is not searched for words.
const LARGEST_INDEXED: u64 = 2 << 20;

/// A reader and how many bytes it holds, or why there is none.
pub(crate) type Opened = Result<(Box<dyn Read>, u64), Refusal>;

pub struct Repository {
    root: Root,
    git: Option<Git>,
    working_tree: bool,
    /// If it is set, the working tree has no other files.
    unignored: Option<Unignored>,
    names: OnceLock<Result<Names>>,
    /// One index for each set of extensions, built when it is first asked.
    words: Mutex<BTreeMap<Vec<String>, Arc<WordIndex>>>,
}

impl Repository {
    /// Opens the folder, to be read at `revision` or else as it stands.
    pub fn open_at(path: &Path, revision: Option<&str>) -> Result<Self> {
        let root = Root::new(path, "repository")?;
        let git = match (Git::open(path, revision.unwrap_or("HEAD")), revision) {
            (Err(cause), Some(revision)) => {
                return Err(Error::at(format!("--ref {revision} in {}", path.display()), cause));
            }
            (git, _) => git.ok(),
        };
        Ok(Self {
            root,
            git,
            working_tree: revision.is_none(),
            unignored: None,
            names: OnceLock::new(),
            words: Mutex::default(),
        })
    }

    /// Opens a plain folder, without asking git about it.
    pub fn folder(path: &Path) -> Result<Self> {
        let (names, words) = Default::default();
        Ok(Self {
            root: Root::new(path, "repository")?,
            git: None,
            working_tree: true,
            unignored: None,
            names,
            words,
        })
    }

    /// As a triage sees it: a file that git ignores is not there.
    pub fn without_ignored(mut self) -> Result<Self> {
        if self.working_tree {
            self.unignored = Unignored::in_folder(&self.root)
                .map_err(|cause| Error::at(self.root.path().display(), cause))?;
        }
        Ok(self)
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.unignored.as_ref().is_some_and(|unignored| !unignored.has(path))
    }

    pub fn clone_from_url(url: &str, into: &Path) -> Result<()> {
        git::clone(url, into).map_err(|cause| Error::at("--repo cannot be cloned", cause))
    }

    /// What names the bytes of a commit; a working tree has no such name.
    pub fn identity(&self) -> Option<String> {
        self.commit().map(Git::identity)
    }

    fn commit(&self) -> Option<&Git> {
        self.git.as_ref().filter(|_| !self.working_tree)
    }

    /// The commit, and whether the tree differs from it, given the files that were `read`.
    pub fn state<'a>(&self, mut read: impl Iterator<Item = &'a str>) -> RepositoryState {
        let mut state = RepositoryState::default();
        state.working_tree = self.working_tree;
        if let Some(git) = &self.git {
            state.commit = Some(git.commit().into());
            state.dirty = match self.working_tree {
                true => git.has_changes().map(|changed| changed || read.any(|path| !git.holds(path))),
                false => Some(false),
            };
        }
        state
    }

    pub(crate) fn open(&self, path: &str) -> Result<Opened> {
        if path.split('/').any(|segment| segment.eq_ignore_ascii_case(".git")) {
            return Ok(Err(Refusal::Unreadable("git's own files are not source".into())));
        }
        if let Some(git) = self.commit() {
            return Ok(git.read(path).map(|bytes| {
                let size = bytes.len() as u64;
                (Box::new(Cursor::new(bytes)) as Box<dyn Read>, size)
            }));
        }
        if self.is_ignored(path) {
            return Ok(Err(Refusal::Missing));
        }
        Ok(match self.root.open(path) {
            Ok(file) => {
                let size = file.metadata().map_err(|error| unreadable(path, &error))?.len();
                Ok((Box::new(file), size))
            }
            Err(refusal) => Err(refusal),
        })
    }

    /// The digest of a file, or why it cannot be had.
    pub fn digest_of(
        &self,
        intake: &crate::Intake,
        path: &str,
    ) -> Result<Result<evlock_core::Digest, Refusal>> {
        match self.open(path)? {
            Ok((reader, size)) => {
                Ok(Ok(intake.hash(Inflow { name: path, reader, size, copy: None })?.sha256))
            }
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Every searchable file, sorted.
    fn files(&self) -> Result<Vec<String>> {
        let unsearched = |path: &str| path.split('/').any(|segment| UNSEARCHED_FOLDERS.contains(&segment));
        if let Some(git) = self.commit() {
            return Ok(git.files().filter(|path| !unsearched(path)).map(str::to_owned).collect());
        }
        // An unreadable folder lists no names, and is passed over like an empty one.
        let skip = |folder: &str, names: &[_]| {
            unsearched(folder)
                || self.is_ignored(folder)
                || names.is_empty()
                || is_bundle_or_staging(folder, names)
        };
        let entries = self.root.walk("", skip).map_err(|cause| Error::at("repository", cause))?;
        Ok(entries
            .into_iter()
            .filter(|(path, kind)| *kind == EntryKind::File && !self.is_ignored(path))
            .map(|(path, _)| path)
            .collect())
    }

    fn names(&self) -> Result<&Names> {
        self.names.get_or_init(|| Ok(Names::of(self.files()?))).as_ref().map_err(Clone::clone)
    }

    fn words(&self, extensions: &[String], meter: &Meter) -> Result<Arc<WordIndex>> {
        let mut indexes = locked(&self.words);
        if let Some(index) = indexes.get(extensions) {
            return Ok(index.clone());
        }
        let (mut index, mut text) = (WordIndex::default(), Vec::new());
        let is_wanted = |path: &&String| {
            path.rsplit_once('.')
                .is_some_and(|(_, extension)| extensions.iter().any(|wanted| wanted == extension))
        };
        for path in self.names()?.all.iter().filter(is_wanted) {
            meter.keep_going()?;
            if let Ok((reader, size @ ..=LARGEST_INDEXED)) = self.open(path)? {
                text.clear();
                text.reserve(size as usize);
                reader.take(size).read_to_end(&mut text).map_err(|error| unreadable(path, &error))?;
                index.add(path.clone(), &text);
            }
        }
        Ok(indexes.entry(extensions.into()).or_insert(Arc::new(index)).clone())
    }

    fn matching(&self, paths: &[&str], pattern: &str, meter: &Meter) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let pattern =
            regex::bytes::Regex::new(pattern).map_err(|error| Error::at("a search", error.to_string()))?;
        let (mut found, mut text) = (Vec::new(), Vec::new());
        for &path in paths {
            meter.keep_going()?;
            if let Ok((reader, size)) = self.open(path)? {
                text.clear();
                reader.take(size).read_to_end(&mut text).map_err(|error| unreadable(path, &error))?;
                found.extend(pattern.is_match(&text).then(|| path.to_owned()));
            }
        }
        Ok(found)
    }

    pub fn search(&self, search: &Search, meter: &Meter) -> Result<Vec<String>> {
        meter.keep_going()?;
        Ok(match search {
            Search::FileName { name } => {
                self.names()?.by_name.get(&name.to_lowercase()).cloned().unwrap_or_default()
            }
            Search::Folders { paths } => {
                let all = &self.names()?.all;
                let is_folder = |path: &&String| {
                    let inside = format!("{path}/");
                    all.get(all.partition_point(|file| *file < inside))
                        .is_some_and(|file| file.starts_with(&inside))
                };
                paths.iter().filter(is_folder).cloned().collect()
            }
            Search::InCheckout { path } => {
                let tops = [std::path::absolute(self.root.path()), self.root.path().canonicalize()];
                let below = |top| Some(Path::new(path).strip_prefix(top).ok()?.to_str()?.to_owned());
                Vec::from_iter(tops.into_iter().flatten().find_map(below))
            }
            Search::Index { .. } => Vec::new(),
            Search::Matching { words, extensions, pattern } => {
                self.matching(&self.words(extensions, meter)?.having(words), pattern, meter)?
            }
            Search::Module { name } => self.names()?.by_module.get(name).cloned().unwrap_or_default(),
            Search::Mentions { words, extensions, folder } => {
                let in_folder = |path: &&str| {
                    folder
                        .as_ref()
                        .is_none_or(|folder| path.rsplit_once('/').map_or("", |split| split.0) == folder)
                };
                self.words(extensions, meter)?
                    .having(words)
                    .into_iter()
                    .filter(in_folder)
                    .map(str::to_owned)
                    .collect()
            }
        })
    }
}

/// The searchable files, and the names that they go by.
#[derive(Default)]
struct Names {
    all: Vec<String>,
    /// By their lower-case file name.
    by_name: BTreeMap<String, Vec<String>>,
    by_module: BTreeMap<String, Vec<String>>,
}

impl Names {
    fn of(all: Vec<String>) -> Self {
        let mut names = Self::default();
        for path in &all {
            let mut segments = path.rsplit('/');
            let name = segments.next().unwrap_or_default();
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            names.by_name.entry(name.to_lowercase()).or_default().push(path.clone());
            for module in
                [stem].into_iter().chain(segments.next().filter(|_| matches!(stem, "index" | "__init__")))
            {
                names.by_module.entry(module.into()).or_default().push(path.clone());
            }
        }
        Self { all, ..names }
    }
}
