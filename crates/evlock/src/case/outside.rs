//! Keeps all that evlock writes, and the settings that it reads, out of a case's folder.

use std::path::{Component, Path, PathBuf};

use evlock_core::{Error, ErrorCode, Result};
use evlock_store::{cache_folder, usual_cache};

use super::CaseOptions;
use crate::RunOptions;

/// Whether making the folder `path` would write in `case`, whatever links lead there.
fn writes_in(path: &Path, case: &Path) -> bool {
    let (Ok(path), Ok(case)) = (std::path::absolute(path), case.canonicalize()) else { return false };
    let mut place = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            place.pop();
        } else {
            place.push(component);
        }
        match place.canonicalize() {
            Ok(existing) => place = existing,
            Err(_) if place.starts_with(&case) => return true,
            Err(_) => {}
        }
    }
    place.starts_with(case)
}

fn inside(what: &str, path: &Path, flag: &str) -> Error {
    ErrorCode::NotAllowed.error(format!(
        "{what} {} lies in the case's folder, where nothing may be written; give {flag} a folder outside it",
        path.display()
    ))
}

impl CaseOptions {
    /// The folder whose `.evlock` applies: the current one, or from within the case, the one that holds the case.
    pub fn working_folder(&self) -> PathBuf {
        let above = self.folder.canonicalize().ok().and_then(|case| Some(case.parent()?.to_owned()));
        above.filter(|_| writes_in(Path::new("."), &self.folder)).unwrap_or(".".into())
    }

    /// The run's options, with the bundle outside the case.
    pub(super) fn run_outside(&self) -> Result<RunOptions> {
        let mut run = self.run.clone();
        if run.store == RunOptions::default().store && writes_in(&run.store, &self.folder) {
            run.store = self.working_folder().join(&run.store);
        }
        match &run.out {
            Some(out) if writes_in(out, &self.folder) => Err(inside("--out", out, "--out")),
            None if writes_in(&run.store.join("bundles"), &self.folder) => {
                Err(inside("the store", &run.store, "--out, or a server's --store,"))
            }
            _ => Ok(run),
        }
    }

    /// Nothing if the usual cache lies in the case, as when the case is a home folder.
    pub(super) fn cache_outside(&self) -> Result<Option<PathBuf>> {
        let is_inside = |cache: &Path| writes_in(&cache.join("cases"), &self.folder);
        match &self.cache {
            Some(cache) if is_inside(cache) => Err(inside("the cache", cache, "--cache")),
            None if usual_cache().is_some_and(|cache| is_inside(&cache)) => Ok(None),
            cache => cache_folder(cache.as_deref()).map(Some),
        }
    }
}
