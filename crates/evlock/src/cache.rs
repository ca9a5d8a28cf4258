//! `evlock cache`: lists and prunes what can be made again: triage's sources and builds, and the
//! indexes of cases. Anything else in the folder is left alone.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use evlock_core::{
    Error, ErrorCode, Result,
    text::{counted, printable},
};
use evlock_store::{Scratch, describe};
use evlock_triage::lab::Cache;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

const CASES: &str = "cases";

/// What an entry holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheKind {
    Source,
    Build,
    CaseIndex,
}

/// One thing in the cache.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CacheEntry {
    pub kind: CacheKind,
    /// Below the cache's folder.
    pub path: String,
    /// In bytes.
    pub size: u64,
    #[schemars(with = "String")]
    pub last_used: Timestamp,
    /// Whether a triage is using it now.
    pub in_use: bool,
}

/// Entries of a cache, the one used longest ago first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CacheListing {
    pub folder: String,
    pub entries: Vec<CacheEntry>,
    /// Of these entries, in bytes.
    pub size: u64,
}

/// What the cache holds. By default, `folder` is `evlock` in the user's cache folder.
pub fn list(folder: Option<&Path>) -> Result<CacheListing> {
    with_cache(folder, |cache| Ok(entries(cache)))
}

/// Removes each entry that no run is using and that was last used more than `older_than` ago, and
/// what killed runs left. Gives the entries that were removed.
pub fn prune(folder: Option<&Path>, older_than: Option<Duration>) -> Result<CacheListing> {
    Scratch::clear_abandoned(&std::env::temp_dir());
    with_cache(folder, |cache| {
        let age = |entry: &CacheEntry| SystemTime::from(entry.last_used).elapsed().unwrap_or_default();
        let mut removed = Vec::new();
        for entry in entries(cache).into_iter().filter(|entry| older_than.is_none_or(|old| age(entry) > old))
        {
            let path = cache.path().join(&entry.path);
            let done = match entry.kind {
                // A run that has it open goes on reading it.
                CacheKind::CaseIndex => fs::remove_file(&path).map(|()| true),
                _ => cache.remove(&path),
            };
            match done {
                Ok(done) => removed.extend(done.then_some(entry)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(Error::Unfinished(format!(
                        "cannot remove {}: {}",
                        path.display(),
                        describe(&error)
                    )));
                }
            }
        }
        cache.tidy();
        Ok(removed)
    })
}

fn with_cache(
    folder: Option<&Path>,
    work: impl FnOnce(&Cache) -> Result<Vec<CacheEntry>>,
) -> Result<CacheListing> {
    let (folder, entries) = match folder {
        Some(absent) if !absent.exists() => (absent.to_owned(), Vec::new()),
        Some(file) if !file.is_dir() => {
            return Err(Error::at(file.display(), ErrorCode::Usage.because("it is not a folder")));
        }
        _ => Cache::open(folder).and_then(|cache| Ok((cache.path().to_owned(), work(&cache)?)))?,
    };
    let size = entries.iter().map(|entry| entry.size).sum();
    Ok(CacheListing { folder: folder.to_string_lossy().into(), entries, size })
}

fn entries(cache: &Cache) -> Vec<CacheEntry> {
    let entry = |kind, path: &Path, size, last_used: SystemTime, in_use| CacheEntry {
        kind,
        path: path.strip_prefix(cache.path()).unwrap_or(path).to_string_lossy().into(),
        size,
        last_used: last_used.try_into().unwrap_or_default(),
        in_use,
    };
    let mut all = Vec::new();
    for cached in cache.entries() {
        let kind = if cached.is_build { CacheKind::Build } else { CacheKind::Source };
        all.push(entry(kind, &cached.path, cached.size(), cached.last_used, cached.is_in_use()));
    }
    for (path, file) in case_indexes(&cache.path().join(CASES)) {
        let last_used = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        all.push(entry(CacheKind::CaseIndex, &path, file.len(), last_used, false));
    }
    all.sort_by(|a, b| (a.last_used, &a.path).cmp(&(b.last_used, &b.path)));
    all
}

/// A name alone would not do: a folder called `cases` may well hold samples that are named by their MD5.
fn case_indexes(folder: &Path) -> BTreeMap<PathBuf, fs::Metadata> {
    let is_index = |name: &str| {
        name.split('.')
            .next()
            .filter(|_| name.ends_with(".sqlite"))
            .is_some_and(|name| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(is_index))
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(fs::Metadata::is_file)?)))
        .collect()
}

fn mebibytes(size: u64) -> String {
    format!("{:.1} MiB", size as f64 / f64::from(1 << 20))
}

impl CacheListing {
    /// A line for each entry, and then their total.
    pub fn text(&self) -> String {
        let line = |entry: &CacheEntry| {
            let (time, note) =
                (entry.last_used.strftime("%F %R UTC"), if entry.in_use { " (in use)" } else { "" });
            format!("{time} {:>12}  {}{note}\n", mebibytes(entry.size), entry.path)
        };
        let lines: String = self.entries.iter().map(line).collect();
        let total = counted(self.entries.len(), "item");
        format!("{lines}{total}, {}, in {}\n", mebibytes(self.size), printable(&self.folder))
    }
}
