//! Lists and removes what the cache holds. Its folder may hold other things, which are never touched.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use evlock_core::Digest;
use evlock_store::Scratch;

use super::cache::{ARCHIVE, Cache, LOG, SCRATCH, TREE, walk};

/// A source or a build.
pub struct Cached {
    pub path: PathBuf,
    pub is_build: bool,
    pub last_used: SystemTime,
}

/// The kind, digest and extension in a name such as `build-DIGEST.lock`.
fn parts(path: &Path) -> Option<(&str, Digest, &str)> {
    let (kind, rest) = path.file_name()?.to_str()?.split_once('-')?;
    let (digest, extension) = rest.split_once('.').unwrap_or((rest, ""));
    Some((kind, digest.parse().ok()?, extension))
}

/// The lock, unless a run holds it.
fn seize(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

impl Cached {
    pub fn size(&self) -> u64 {
        let mut size = 0;
        // What cannot be read is not counted.
        let _ = walk(&self.path, |_, entry| {
            size += if entry.is_file() { entry.len() } else { 0 };
            Ok(())
        });
        size
    }

    pub fn is_in_use(&self) -> bool {
        seize(&self.path).is_none()
    }
}

impl Cache {
    fn everything(&self) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
        let entries = fs::read_dir(self.path()).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
    }

    pub fn entries(&self) -> Vec<Cached> {
        let cached = |(path, metadata): (PathBuf, fs::Metadata)| {
            let (is_build, file) = match parts(&path)? {
                ("source", _, "") => (false, ARCHIVE),
                ("build", _, "") => (true, LOG),
                _ => return None,
            };
            let is_whole = metadata.is_dir() && path.join(TREE).is_dir() && path.join(file).is_file();
            is_whole.then_some(Cached { path, is_build, last_used: metadata.modified().ok()? })
        };
        self.everything().filter_map(cached).collect()
    }

    /// Gives false if a run is using it. No run ever finds half of it, since it is first moved away.
    pub fn remove(&self, folder: &Path) -> io::Result<bool> {
        let Some(_lock) = seize(folder) else { return Ok(false) };
        let scratch = Scratch::new_in(self.path(), SCRATCH)?;
        fs::rename(folder, scratch.path()).map(|()| true)
    }

    /// Removes what killed runs left, and the notes on sources that are gone.
    pub fn tidy(&self) {
        Scratch::clear_abandoned(self.path());
        let is_gone = |digest: Digest| !self.source_folder(digest).exists();
        for (path, metadata) in self.everything().filter(|(_, metadata)| metadata.is_file()) {
            let note = || fs::read_to_string(&path).unwrap_or_default();
            let mut lock = None;
            let is_left_over = match parts(&path) {
                Some(("source" | "build", _, "lock")) if metadata.len() == 0 => {
                    lock = seize(&path);
                    lock.is_some()
                }
                Some(("commit", _, "")) => metadata.len() == 64 && note().parse().is_ok_and(is_gone),
                Some(("checkout", source, "")) => is_gone(source) && note().starts_with('/'),
                _ => false,
            };
            // Tidying is a courtesy, and no reason to fail a run.
            if lock.is_some()
                && path.with_extension("part").symlink_metadata().is_ok_and(|part| part.is_dir())
            {
                let _ = self.remove(&path.with_extension("part"));
            }
            if is_left_over {
                let _ = fs::remove_file(&path);
            }
        }
    }
}
