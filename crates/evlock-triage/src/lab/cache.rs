//! Sources and builds, kept by the digest of what they were made from. It can be deleted at any time
//! when no run is using it.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, BufReader, BufWriter, Seek, Write},
    os::unix::fs::{DirBuilderExt, lchown},
    path::{Path, PathBuf},
};

use evlock_core::{Digest, Error, Hasher, Result};
use evlock_sandbox::Sandbox;
use evlock_store::{Repository, describe};

use super::control;

pub(super) const TREE: &str = "tree";
pub(super) const LOG: &str = "build.log";
const ARCHIVE: &str = "source.tar";

pub struct Cache(PathBuf);

/// One version of the target, unpacked.
#[derive(Debug, Clone)]
pub struct Source {
    /// As the user named it.
    pub name: String,
    pub commit: Option<String>,
    /// Of `archive`.
    pub sha256: Digest,
    pub archive: PathBuf,
    pub folder: PathBuf,
}

struct Hashing<W>(W, Hasher);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.0.write(bytes)?;
        self.1.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn failed(error: io::Error) -> Error {
    Error::Unfinished(format!("the target cannot be put in the build cache: {}", describe(&error)))
}

/// Visits every entry below `top` by its relative path, each folder first. No link is followed.
pub(super) fn walk(
    top: &Path,
    mut visit: impl FnMut(&Path, &fs::Metadata) -> io::Result<()>,
) -> io::Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(top.join(&folder))? {
            let (path, metadata) =
                entry.and_then(|entry| Ok((folder.join(entry.file_name()), entry.metadata()?)))?;
            visit(&path, &metadata)?;
            pending.extend(metadata.is_dir().then_some(path));
        }
    }
    Ok(())
}

/// Gives a new tree to the sandbox's user.
fn hand_over(tree: &Path) -> io::Result<()> {
    let Some(user) = Sandbox::other_user() else { return Ok(()) };
    lchown(tree, Some(user), Some(user))?;
    walk(tree, |path, _| lchown(tree.join(path), Some(user), Some(user)))
}

/// The archive may come from a stranger's bundle. The unpacker keeps every entry inside `into`.
fn unpack(archive: &Path, into: &Path) -> io::Result<()> {
    fs::create_dir(into)?;
    let mut tar = tar::Archive::new(BufReader::new(File::open(archive)?));
    for entry in tar.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() || entry.header().entry_type().is_symlink() {
            entry.unpack_in(into)?;
        }
    }
    Ok(())
}

impl Cache {
    /// By default `evlock` in the user's cache folder.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        evlock_store::cache_folder(folder).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the folder `name` once. It appears whole, and only if `fill` gives true.
    fn once(&self, folder: &Path, fill: impl FnOnce(&Path) -> Result<bool>) -> Result<bool> {
        if folder.is_dir() {
            return Ok(true);
        }
        let lock = File::create(folder.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if folder.is_dir() {
            return Ok(true);
        }
        // A killed run may have left one.
        let unfinished = folder.with_extension("part");
        let _ = fs::remove_dir_all(&unfinished);
        DirBuilder::new().mode(0o700).create(&unfinished).map_err(failed)?;
        let filled = fill(&unfinished);
        if filled == Ok(true) {
            fs::rename(&unfinished, folder).map_err(failed)?
        } else {
            drop(fs::remove_dir_all(&unfinished))
        }
        filled.map(|_| false)
    }

    /// The source with this digest, if it is here.
    pub fn source(&self, name: &str, commit: Option<String>, sha256: Digest) -> Option<Source> {
        let folder = self.0.join(format!("source-{sha256}"));
        folder.is_dir().then(|| Source {
            name: name.into(),
            commit,
            sha256,
            archive: folder.join(ARCHIVE),
            folder: folder.join(TREE),
        })
    }

    /// Takes in a source that `write` gives as a tar stream.
    pub fn add(
        &self,
        name: &str,
        commit: Option<String>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Source> {
        let file = tempfile::tempfile_in(&self.0).map_err(failed)?;
        let mut hashing = Hashing(BufWriter::new(&file), Hasher::default());
        write(&mut hashing).and_then(|()| hashing.flush()).map_err(failed)?;
        let Hashing(writer, hasher) = hashing;
        drop(writer);
        let sha256 = hasher.finish();
        self.once(&self.0.join(format!("source-{sha256}")), |folder| {
            (&file)
                .rewind()
                .and_then(|()| io::copy(&mut &file, &mut File::create(folder.join(ARCHIVE))?))
                .map_err(failed)?;
            unpack(&folder.join(ARCHIVE), &folder.join(TREE)).map(|()| true).map_err(failed)
        })?;
        self.source(name, commit, sha256).ok_or_else(|| failed(io::ErrorKind::NotFound.into()))
    }

    /// The checkout at `revision`, or the folder as it stands.
    pub fn export(&self, path: &Path, revision: Option<&str>) -> Result<Source> {
        let repository =
            if revision.is_some() { Repository::open_at(path, revision) } else { Repository::folder(path) }?;
        let whole = path.canonicalize().map_err(failed)?;
        let name = revision.map_or_else(
            || format!("the folder `{}`", whole.file_name().unwrap_or_default().to_string_lossy()),
            Into::into,
        );
        let commit = repository.state([].into_iter()).commit;
        let memo =
            repository.identity().map(|identity| self.0.join(format!("commit-{}", Digest::of(identity))));
        let remembered = memo.as_ref().and_then(|memo| fs::read_to_string(memo).ok()?.parse().ok());
        if let Some(source) = remembered.and_then(|sha256| self.source(&name, commit.clone(), sha256)) {
            return Ok(source);
        }
        let source = self.add(&name, commit, |to| repository.write_tar(to))?;
        memo.map_or(Ok(()), |memo| fs::write(memo, source.sha256.to_string())).map_err(failed)?;
        Ok(source)
    }

    /// A bundle holds no path of the host, so where a source came from is remembered here.
    pub fn remember_checkout(&self, source: &Source, checkout: &Path) {
        if let Some(checkout) = checkout.canonicalize().ok().as_deref().and_then(Path::to_str) {
            // Only a convenience for a later rerun.
            let _ = fs::write(self.0.join(format!("checkout-{}", source.sha256)), checkout);
        }
    }

    pub fn checkout_of(&self, sha256: Digest) -> Option<PathBuf> {
        fs::read_to_string(self.0.join(format!("checkout-{sha256}")))
            .ok()
            .map(PathBuf::from)
            .filter(|path| path.is_dir())
    }

    /// The folder of a build, and whether it was here already. `run` gives the log, or nothing if the
    /// build failed; a failure is not kept.
    pub(super) fn build(
        &self,
        key: Digest,
        source: &Source,
        run: impl FnOnce(&Path) -> Result<Option<Vec<u8>>>,
    ) -> Result<(PathBuf, bool)> {
        let folder = self.0.join(format!("build-{key}"));
        let cached = self.once(&folder, |folder| {
            let tree = folder.join(TREE);
            unpack(&source.archive, &tree).and_then(|()| hand_over(&tree)).map_err(failed)?;
            run(&tree)?
                .map_or(Ok(false), |log| fs::write(folder.join(LOG), log).map(|()| true).map_err(failed))
        })?;
        Ok((folder, cached))
    }

    /// The built tree with the target's code taken away.
    pub(super) fn control_tree(&self, build: &Path) -> Result<PathBuf> {
        let folder = build.join(format!("control-{}", control::VERSION));
        self.once(&folder, |folder| {
            let tree = folder.join(TREE);
            control::make(&build.join(TREE), &tree)
                .and_then(|()| hand_over(&tree))
                .map(|()| true)
                .map_err(failed)
        })?;
        Ok(folder.join(TREE))
    }
}
