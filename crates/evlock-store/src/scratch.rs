//! Temporary folders that do not outlast a killed process for long: the next one clears them.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// Written once the folder is locked. A folder that has it and no lock is evlock's, and abandoned.
const MARK: &str = ".evlock-scratch";
const CONTENT: &str = "work";

/// An empty private folder, which is removed when this is dropped.
pub struct Scratch {
    outer: PathBuf,
    content: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Also clears what was abandoned in `parent`. `prefix` begins with `evlock-` or `.evlock-`.
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        Self::clear_abandoned(parent);
        let outer = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        let (lock, content) = (File::open(outer.path())?, outer.path().join(CONTENT));
        // Where locks are not supported, nobody can take this one to remove the folder either.
        let _ = lock.lock();
        File::create(outer.path().join(MARK))?;
        // The content's own mode decides who may enter it.
        lock.set_permissions(Permissions::from_mode(0o711))?;
        DirBuilder::new().mode(0o700).create(&content)?;
        Ok(Self { outer: outer.keep(), content, _lock: lock })
    }

    /// It may be renamed, to keep it.
    pub fn path(&self) -> &Path {
        &self.content
    }

    /// Removes the scratch folders in `parent` whose processes are gone.
    pub fn clear_abandoned(parent: &Path) {
        let user = rustix::process::geteuid().as_raw();
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_ours = entry.file_name().to_string_lossy().trim_start_matches('.').starts_with("evlock-")
                && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user)
                && entry.path().join(MARK).is_file();
            if is_ours
                && let Ok(lock) = File::open(entry.path())
                && lock.try_lock().is_ok()
            {
                remove(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.outer);
    }
}

/// The mark goes last, so that whatever is left is tried again by the next process.
fn remove(outer: &Path) {
    let content = outer.join(CONTENT);
    if fs::remove_dir_all(&content).is_err() {
        open_up(&content);
        let _ = fs::remove_dir_all(&content);
    }
    if !content.exists() {
        let _ = fs::remove_dir_all(outer);
    }
}

/// A build can leave folders that their owner may not write to. No link is followed.
fn open_up(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
            pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
