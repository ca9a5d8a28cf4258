//! A bundle is built in a hidden folder beside its destination, and appears by one rename.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use evlock_core::{Digest, Error, ErrorCode, Evidence, EvidenceRecord, Hasher, Result, data, locked};
use tempfile::TempDir;

use super::{
    Destination, FOLDERS, FileEntry, LARGEST_CORE_FILE, MANIFEST, Manifest, RERUN, destination::occupied,
    names::STAGING_PREFIX, parent_of,
};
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
    /// Whether it lies in its destination, which it cannot replace.
    is_inside: bool,
    meter: Arc<Meter>,
    listed: Mutex<(Vec<FileEntry>, Vec<EvidenceRecord>)>,
}

/// Counts and hashes what is written.
struct Tap<'a> {
    file: File,
    meter: &'a Meter,
    hasher: Hasher,
    size: u64,
}

impl Write for Tap<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.meter.spend_disk(bytes.len() as u64).map_err(io::Error::other)?;
        if self.size + bytes.len() as u64 > LARGEST_CORE_FILE {
            return Err(io::Error::other(
                "it is over the limit of two gigabytes; check fewer claims at a time",
            ));
        }
        self.file.write_all(bytes)?;
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn mode_of(path: &str) -> u32 {
    if path == RERUN { 0o500 } else { READ_ONLY }
}

fn unwritable(path: impl AsRef<Path>, error: &io::Error) -> Error {
    Error::Unfinished(format!("cannot write {}: {}", path.as_ref().display(), describe(error)))
}

impl Staging {
    pub fn begin(destination: Destination, meter: Arc<Meter>) -> Result<Self> {
        let workplace = destination.workplace()?;
        let made = fs::create_dir_all(workplace)
            .and_then(|()| destination.hide_from_git())
            .and_then(|()| Self::make_folder(workplace));
        let (folder, lock) = made.map_err(|error| unwritable(workplace, &error))?;
        let is_inside = matches!(&destination, Destination::Folder(path) if path == workplace);
        if is_inside && workplace.read_dir().is_ok_and(|entries| entries.count() > 1) {
            return Err(occupied(workplace));
        }
        let root = Root::new(folder.path(), "staging folder")?;
        Ok(Self { folder, root, lock, destination, is_inside, meter, listed: Mutex::default() })
    }

    fn make_folder(beside: &Path) -> io::Result<(TempDir, File)> {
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

    /// Writes a file that may be too large to hold.
    pub fn write_with(&self, path: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let tap = Tap { file: self.create(path)?, meter: &self.meter, hasher: Hasher::default(), size: 0 };
        let mut buffered = BufWriter::with_capacity(256 << 10, tap);
        let filled =
            fill(&mut buffered).and_then(|()| buffered.into_inner().map_err(|error| error.into_error()));
        // A serialiser may have wrapped the error of a spent budget, so the meter is asked again.
        let tap = filled.or_else(|error| self.meter.spend_disk(0).and(Err(unwritable(path, &error))))?;
        self.list(path, tap.hasher.finish(), tap.size);
        Ok(())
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
            .and_then(|()| self.move_to(&target));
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
                _ => Err(unwritable(&target, &error)),
            },
        }
    }

    fn move_to(&self, target: &Path) -> io::Result<()> {
        if !self.is_inside {
            fs::create_dir_all(parent_of(target))?;
            // Renaming onto a folder succeeds only if that is empty.
            return fs::rename(self.folder.path(), target);
        }
        let entries = fs::read_dir(self.folder.path())?.map(|entry| Ok(entry?.file_name()));
        let mut names = entries.collect::<io::Result<Vec<_>>>()?;
        if names.iter().any(|name| target.join(name).symlink_metadata().is_ok()) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        // Until its manifest is there, the folder is no bundle.
        names.sort_by_key(|name| name == MANIFEST);
        names.iter().try_for_each(|name| fs::rename(self.folder.path().join(name), target.join(name)))?;
        fs::remove_dir(self.folder.path())?;
        File::open(target)?.sync_all()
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
        let (path, is_ours) = (entry.path(), entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX));
        let Some(metadata) = is_ours.then(|| entry.metadata().ok()).flatten() else { continue };
        let is_old = metadata.modified().ok().and_then(|time| time.elapsed().ok()) > Some(ABANDONED_AFTER);
        // Its own folders are made only once it is locked.
        let was_locked = is_old || path.join(FOLDERS[0]).is_dir();
        let is_free = || File::open(&path).is_ok_and(|held| held.try_lock().is_ok());
        // Tidying is a courtesy, and no reason to fail a run.
        if metadata.is_dir() && was_locked && is_free() {
            let _ = fs::remove_dir_all(path);
        } else if metadata.is_file() && is_old && is_free() {
            let _ = fs::remove_file(path);
        }
    }
}

fn exists(path: &Path) -> Error {
    ErrorCode::NotAllowed.error(format!("{} already exists, and is never overwritten", path.display()))
}

/// Fails unless [`write_new`] can be expected to write `path`, so that no work is done in vain.
pub fn check_unused(path: &Path) -> Result<()> {
    match (path.symlink_metadata(), parent_of(path).is_dir()) {
        (Ok(_), _) => Err(exists(path)),
        (_, false) => {
            Err(Error::at(path.display(), ErrorCode::NotFound.because("its folder does not exist")))
        }
        _ => Ok(()),
    }
}

/// Writes a private file that appears whole or not at all, and replaces nothing.
pub fn write_new(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    check_unused(path)?;
    remove_abandoned(parent_of(path));
    let written =
        tempfile::Builder::new().prefix(STAGING_PREFIX).tempfile_in(parent_of(path)).and_then(|mut file| {
            let _ = file.as_file().try_lock();
            fill(file.as_file_mut())?;
            file.as_file().set_permissions(Permissions::from_mode(READ_ONLY))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path).map_err(|failure| failure.error)
        });
    match written {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(exists(path)),
        Err(error) => Err(unwritable(path, &error)),
    }
}
