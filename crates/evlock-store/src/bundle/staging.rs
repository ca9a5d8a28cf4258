//! A bundle is built in a hidden folder beside its destination, and appears by one rename.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, Result, data, locked};
use tempfile::TempDir;

use super::{FOLDERS, FileEntry, MANIFEST, MARKS, Manifest, RERUN, names::STAGING_PREFIX};
use crate::{
    Intake, Meter, Root, describe,
    intake::{Hashed, Inflow, identity},
};

const READ_ONLY: u32 = 0o400;
const PRIVATE_FOLDER: u32 = 0o700;
/// A staging folder is locked just after it is made, so a young one is left alone.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
/// With more files than this, flushing their file system once is quicker than flushing each.
const MOST_FLUSHED_SINGLY: usize = 64;

/// Where a bundle goes.
#[derive(Debug, Clone)]
pub enum Destination {
    /// This folder, which is absent or empty.
    Folder(PathBuf),
    /// `bundles/<run id>` below this folder.
    Store(PathBuf),
}

pub enum Sealed {
    New(PathBuf),
    /// The store already has a folder for this run.
    Existing(PathBuf),
}

pub struct Staging {
    /// Removed with all in it, unless it has been moved into place.
    folder: TempDir,
    root: Root,
    /// Locked for as long as the run lives, which tells its folder from one that a killed run left.
    lock: File,
    destination: Destination,
    meter: Arc<Meter>,
    listed: Mutex<(Vec<FileEntry>, Vec<EvidenceRecord>)>,
}

pub(super) fn mode_of(path: &str) -> u32 {
    if path == RERUN { 0o500 } else { READ_ONLY }
}

fn unwritable(path: impl AsRef<Path>, error: &io::Error) -> Error {
    Error::Unfinished(format!("cannot write {}: {}", path.as_ref().display(), describe(error)))
}

fn occupied(path: &Path) -> Error {
    Error::Input(format!(
        "{} exists and is not an empty folder; a bundle never overwrites anything",
        path.display()
    ))
}

/// The folder that holds `path`, which for a bare name is the current one.
pub fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The sealed bundle that `path` lies in, or would.
pub fn enclosing_bundle(path: &Path) -> Option<PathBuf> {
    let existing = std::path::absolute(path).ok()?.ancestors().find_map(|above| above.canonicalize().ok())?;
    let is_bundle = |folder: &&Path| MARKS.iter().all(|name| folder.join(name).is_file());
    existing.ancestors().find(is_bundle).map(Path::to_path_buf)
}

impl Staging {
    pub fn begin(destination: Destination, meter: Arc<Meter>) -> Result<Self> {
        let beside = match &destination {
            Destination::Folder(path) => {
                let empty =
                    !path.is_symlink() && path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
                if path.symlink_metadata().is_ok() && !empty {
                    return Err(occupied(path));
                }
                parent_of(path)
            }
            // The store lies in the folder under examination, where a link could send a bundle anywhere.
            Destination::Store(store) if store.is_symlink() || store.join("bundles").is_symlink() => {
                return Err(Error::Input(format!(
                    "{} holds a symbolic link; name a folder with --out",
                    store.display()
                )));
            }
            Destination::Store(store) => store,
        };
        if let Some(bundle) = enclosing_bundle(beside) {
            return Err(Error::Input(format!(
                "{} is a sealed bundle, where nothing may be written; name another folder with --out",
                bundle.display()
            )));
        }
        let (folder, lock) = Self::make_folder(beside).map_err(|error| unwritable(beside, &error))?;
        let root = Root::new(folder.path(), "staging folder")?;
        Ok(Self { folder, root, lock, destination, meter, listed: Mutex::default() })
    }

    fn make_folder(beside: &Path) -> io::Result<(TempDir, File)> {
        fs::create_dir_all(beside)?;
        remove_abandoned(beside);
        let private = Permissions::from_mode(PRIVATE_FOLDER);
        let folder =
            tempfile::Builder::new().prefix(STAGING_PREFIX).permissions(private).tempdir_in(beside)?;
        let lock = File::open(folder.path())?;
        // Where locks are not supported, nobody can take this one to remove the folder either.
        let _ = lock.try_lock();
        for name in FOLDERS {
            DirBuilder::new().mode(PRIVATE_FOLDER).create(folder.path().join(name))?;
        }
        Ok((folder, lock))
    }

    pub(crate) fn meter(&self) -> &Arc<Meter> {
        &self.meter
    }

    fn create(&self, path: &str) -> Result<File> {
        let created = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode_of(path))
            .open(self.folder.path().join(path));
        created.map_err(|error| unwritable(path, &error))
    }

    fn write_unlisted(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.meter.spend_disk(bytes.len() as u64)?;
        self.create(path)?.write_all(bytes).map_err(|error| unwritable(path, &error))
    }

    fn list(&self, path: &str, sha256: Digest, size: u64) {
        locked(&self.listed).0.push(FileEntry { path: path.into(), sha256, size });
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<Digest> {
        self.write_unlisted(path, bytes)?;
        let sha256 = Digest::of(bytes);
        self.list(path, sha256, bytes.len() as u64);
        Ok(sha256)
    }

    /// Makes the file that gets the bytes as they are hashed.
    pub(crate) fn copying<'a>(&self, path: &str, mut inflow: Inflow<'a>) -> Result<Inflow<'a>> {
        self.meter.spend_disk(inflow.size)?;
        inflow.copy = Some(self.create(path)?);
        Ok(inflow)
    }

    /// The checks then read the copy, so what is checked is what is kept.
    pub(crate) fn copied(
        &self,
        intake: &Intake,
        path: &str,
        source: &str,
        mut hashed: Hashed,
    ) -> Result<Evidence> {
        self.list(path, hashed.sha256, hashed.size);
        let copy = hashed.copy.take().ok_or(io::ErrorKind::NotFound.into());
        hashed.into_evidence(path, source, || {
            let metadata = copy.and_then(|copy| copy.metadata()).map_err(|error| unwritable(path, &error))?;
            Ok(intake.reopening(&self.root, path, identity(&metadata)))
        })
    }

    pub(crate) fn refer_to(&self, record: &EvidenceRecord) {
        locked(&self.listed).1.push(record.clone());
    }

    /// Lists the files in `manifest`, writes it last, and moves the bundle into place.
    pub fn seal(&self, mut manifest: Manifest) -> Result<Sealed> {
        (manifest.files, manifest.referenced) = std::mem::take(&mut *locked(&self.listed));
        manifest.files.sort_by(|a, b| a.path.cmp(&b.path));
        manifest.referenced.sort_by(|a, b| a.path.cmp(&b.path));
        let target = match &self.destination {
            Destination::Folder(path) => path.clone(),
            Destination::Store(store) => store.join("bundles").join(&manifest.run_id),
        };
        // Renamed into place, so that even a folder left by a killed run has no half of a manifest.
        let unfinished = format!("{MANIFEST}.part");
        self.write_unlisted(&unfinished, data::pretty(&manifest).as_bytes())?;
        let moved = fs::rename(self.folder.path().join(unfinished), self.folder.path().join(MANIFEST))
            .and_then(|()| self.flush(&manifest))
            .and_then(|()| fs::create_dir_all(parent_of(&target)))
            // Renaming onto a folder succeeds only if that is empty.
            .and_then(|()| fs::rename(self.folder.path(), &target));
        match (moved, &self.destination) {
            (Ok(()), _) => {
                // The bundle is whole either way; this only makes its name last through a power cut.
                let _ = File::open(parent_of(&target)).and_then(|parent| parent.sync_all());
                Ok(Sealed::New(target))
            }
            (Err(error), destination) => match (error.kind(), destination) {
                (io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists, Destination::Store(_)) => {
                    Ok(Sealed::Existing(target))
                }
                (io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists, _) => {
                    Err(occupied(&target))
                }
                (io::ErrorKind::ResourceBusy | io::ErrorKind::CrossesDevices, _) => {
                    Err(Error::Input(format!(
                        "{} is a mount point or the current folder; give --out a new folder inside it",
                        target.display()
                    )))
                }
                _ => Err(unwritable(&target, &error)),
            },
        }
    }

    fn flush(&self, manifest: &Manifest) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if manifest.files.len() > MOST_FLUSHED_SINGLY {
            return Ok(rustix::fs::syncfs(&self.lock)?);
        }
        for path in manifest.files.iter().map(|file| file.path.as_str()).chain([MANIFEST]).chain(FOLDERS) {
            File::open(self.folder.path().join(path))?.sync_all()?;
        }
        self.lock.sync_all()
    }
}

fn remove_abandoned(beside: &Path) {
    for entry in fs::read_dir(beside).into_iter().flatten().flatten() {
        let abandoned = entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)
            && entry.metadata().is_ok_and(|metadata| {
                let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
                metadata.is_dir() && age > Some(ABANDONED_AFTER)
            })
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok());
        if abandoned {
            // Tidying is a courtesy, and no reason to fail a run.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Writes a private file that appears whole or not at all, and replaces nothing.
pub fn write_new(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let exists = || Error::Input(format!("{} already exists, and is never overwritten", path.display()));
    if path.symlink_metadata().is_ok() {
        return Err(exists());
    }
    let written =
        tempfile::Builder::new().prefix(STAGING_PREFIX).tempfile_in(parent_of(path)).and_then(|mut file| {
            fill(file.as_file_mut())?;
            file.as_file().set_permissions(Permissions::from_mode(READ_ONLY))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path).map_err(|failure| failure.error)
        });
    match written {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(exists()),
        Err(error) => Err(unwritable(path, &error)),
    }
}
