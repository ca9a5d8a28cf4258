//! Opens files below a folder, and nowhere else.

use std::{
    ffi::OsString,
    fs::{File, Metadata},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{ffi::OsStringExt, fs::FileTypeExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use evlock_core::{Cause, ErrorCode, Result};
use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, open, openat, statat},
    io::Errno,
};

use crate::{
    describe,
    spelling::{is_equivalent, may_be_respelled, spelled, unspelled},
};

/// Without `NONBLOCK`, opening a FIFO waits for a writer.
const READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
const DEEPEST_FOLDER: usize = 128;
pub(crate) const MOST_ENTRIES: usize = 2_000_000;

/// Why a path was not opened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    Missing,
    Link,
    Leaves,
    NotRegular(&'static str),
    Unreadable(Cause),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing => f.write_str(evlock_core::MISSING),
            Self::Link => f.write_str("is, or passes through, a symbolic link, which is never followed"),
            Self::Leaves => f.write_str("is not a plain path below the root"),
            Self::NotRegular(kind) => write!(f, "is {kind}, not a regular file"),
            Self::Unreadable(cause) => write!(f, "cannot be read: {cause}"),
        }
    }
}

impl Refusal {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Missing => ErrorCode::NotFound,
            Self::Link | Self::Leaves => ErrorCode::NotAllowed,
            Self::NotRegular(_) | Self::Unreadable(_) => ErrorCode::Unreadable,
        }
    }
}

impl From<Refusal> for Cause {
    fn from(refusal: Refusal) -> Self {
        refusal.code().because(refusal)
    }
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::NOENT | Errno::NOTDIR => Self::Missing,
            Errno::LOOP => Self::Link,
            Errno::XDEV => Self::Leaves,
            Errno::NXIO => Self::NotRegular("a socket or device"),
            other => Self::Unreadable(describe(&other.into())),
        }
    }
}

/// What a folder entry is, without following it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// A link, a FIFO, a socket or a device.
    Other,
}

/// Whether `path` is relative, with no empty, `.` or `..` segment.
pub fn is_plain_relative(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

/// A folder that confines every open. It may itself be a link, which is followed at each open.
#[derive(Debug, Clone)]
pub struct Root {
    path: Arc<Path>,
    /// Spares opening the folder itself each time.
    held: Option<Arc<OwnedFd>>,
}

impl Root {
    /// `what` names the folder in the error.
    pub fn new(path: &Path, what: &str) -> Result<Self> {
        let root = Self { path: path.into(), held: None };
        match root.open_self() {
            Ok(_) => Ok(root),
            Err(errno) => Err(ErrorCode::Invalid.error(format!(
                "{what} {}: {}",
                path.display(),
                describe(&errno.into())
            ))),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The same folder, kept open for many opens in a row.
    pub(crate) fn held(&self) -> Self {
        Self { path: self.path.clone(), held: self.open_self().ok().map(Arc::new) }
    }

    fn open_self(&self) -> rustix::io::Result<OwnedFd> {
        open(&*self.path, READ | OFlags::DIRECTORY, Mode::empty())
    }

    /// Opens whatever is there. The caller must know its kind, or ask.
    pub(crate) fn open_below(&self, path: &str) -> Result<OwnedFd, Refusal> {
        self.find(path).map(|(opened, _)| opened)
    }

    /// Also gives the path as it is stored, if that is not `path`.
    fn find(&self, path: &str) -> Result<(OwnedFd, Option<PathBuf>), Refusal> {
        match self.open_exactly(path) {
            Err(Refusal::Missing | Refusal::Unreadable(_)) if may_be_respelled(path) => {
                let (mut opened, mut stored) = (self.open_self()?, PathBuf::new());
                for segment in path.split('/') {
                    let name = stored_name(&opened, segment)?;
                    opened = openat(&opened, &name, READ | OFlags::NOFOLLOW, Mode::empty())?;
                    stored.push(name);
                }
                Ok((opened, Some(stored)))
            }
            exact => Ok((exact?, None)),
        }
    }

    fn open_exactly(&self, path: &str) -> Result<OwnedFd, Refusal> {
        if !is_plain_relative(path) {
            return Err(Refusal::Leaves);
        }
        let opened;
        let root = match &self.held {
            Some(held) => held.as_fd(),
            None => {
                opened = self.open_self()?;
                opened.as_fd()
            }
        };
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{ResolveFlags, openat2};
            match openat2(root, path, READ, Mode::empty(), ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS)
            {
                // An old kernel, a seccomp filter, or a rename that raced the look-up.
                Err(Errno::NOSYS | Errno::PERM | Errno::AGAIN) => {}
                opened => return Ok(opened?),
            }
        }
        Ok(open_by_segments(rustix::io::fcntl_dupfd_cloexec(root, 0)?, path)?)
    }

    /// The full name of a file or folder that a client named, if it lies below the root by no link.
    pub fn confined(&self, given: &str) -> Result<PathBuf> {
        let path = given.trim_start_matches("./");
        let path = path.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(path);
        if path == "." || given == "./" {
            return Ok(self.path.to_path_buf());
        }
        let (_, stored) =
            self.find(path).map_err(|refusal| refusal.code().error(format!("{given} {refusal}")))?;
        Ok(self.path.join(stored.unwrap_or(path.into())))
    }

    /// Opens a regular file. The kind is read from the open descriptor, so no swap can come between.
    pub fn open(&self, path: &str) -> Result<File, Refusal> {
        self.open_described(path).map(|(file, _)| file)
    }

    pub(crate) fn open_described(&self, path: &str) -> Result<(File, Metadata), Refusal> {
        let file = File::from(self.open_below(path)?);
        let metadata = file.metadata().map_err(|error| Refusal::Unreadable(describe(&error)))?;
        match metadata.file_type() {
            kind if kind.is_file() => Ok((file, metadata)),
            kind if kind.is_dir() => Err(Refusal::NotRegular("a folder")),
            kind if kind.is_fifo() => Err(Refusal::NotRegular("a FIFO")),
            _ => Err(Refusal::NotRegular("a socket or device")),
        }
    }

    /// Nothing for what cannot be opened.
    pub fn size_of(&self, path: &str) -> Option<u64> {
        self.open_described(path).ok().map(|(_, metadata)| metadata.len())
    }

    /// Everything below `folder` (empty for the root), sorted by path. A folder is left out, with
    /// all in it, when `skip` says so, given its path and the names in it.
    pub fn walk(
        &self,
        folder: &str,
        skip: impl Fn(&str, &[(String, EntryKind)]) -> bool,
    ) -> Result<Vec<(String, EntryKind)>, Cause> {
        let mut found = self.walk_unsorted(folder, skip, MOST_ENTRIES)?;
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    pub(crate) fn walk_unsorted(
        &self,
        folder: &str,
        skip: impl Fn(&str, &[(String, EntryKind)]) -> bool,
        most: usize,
    ) -> Result<Vec<(String, EntryKind)>, Cause> {
        let mut found = Vec::new();
        let mut pending = vec![folder.to_owned()];
        while let Some(current) = pending.pop() {
            let opened = if current.is_empty() {
                self.open_self().map_err(Refusal::from)
            } else {
                self.open_below(&current)
            };
            let entries = opened.and_then(|folder| entries_of(&folder, most + 1));
            if current != folder {
                if skip(&current, entries.as_deref().unwrap_or_default()) {
                    continue;
                }
                found.push((current.clone(), EntryKind::Folder));
            }
            let entries = entries
                .map_err(|refusal| refusal.code().because(format!("the folder {current} {refusal}")))?;
            if current.matches('/').count() >= DEEPEST_FOLDER
                || found.len() + pending.len() + entries.len() > most
            {
                let name = if current.is_empty() { "it" } else { &current };
                return Err(ErrorCode::OverLimit.because(format!(
                    "{name} is past the limit of {DEEPEST_FOLDER} levels or {most} entries"
                )));
            }
            for (name, kind) in entries {
                let path = if current.is_empty() { name } else { [current.as_str(), &name].join("/") };
                if kind == EntryKind::Folder { pending.push(path) } else { found.push((path, kind)) }
            }
        }
        Ok(found)
    }
}

fn open_by_segments(root: OwnedFd, path: &str) -> rustix::io::Result<OwnedFd> {
    path.split('/')
        .try_fold(root, |folder, segment| openat(&folder, segment, READ | OFlags::NOFOLLOW, Mode::empty()))
}

fn has_entry(folder: &OwnedFd, name: impl rustix::path::Arg) -> bool {
    statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok()
}

/// The entry that has this very name, or else the only one that it can mean.
fn stored_name(folder: &OwnedFd, name: &str) -> Result<OsString, Refusal> {
    if !may_be_respelled(name) || has_entry(folder, name) {
        return Ok(name.into());
    }
    if let Some(bytes) = unspelled(name) {
        return Ok(OsString::from_vec(bytes));
    }
    let mut alike = if name.is_ascii() { Vec::new() } else { entries_of(folder, MOST_ENTRIES)? };
    alike.retain(|(other, _)| is_equivalent(name, other));
    match &alike[..] {
        [] => Ok(name.into()),
        [(only, _)] => Ok(only.into()),
        _ => Err(Refusal::Unreadable(
            format!(
                "{} names differ from {name} only in Unicode normalisation; rename all but one",
                alike.len()
            )
            .into(),
        )),
    }
}

fn entries_of(folder: &OwnedFd, most: usize) -> Result<Vec<(String, EntryKind)>, Refusal> {
    let mut entries = Vec::new();
    // `.` and `..` are among them.
    for entry in Dir::read_from(folder.as_fd())?.take(most + 2) {
        let entry = entry?;
        let file_type = match entry.file_type() {
            FileType::Unknown => {
                FileType::from_raw_mode(statat(folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
            }
            known => known,
        };
        let name = spelled(entry.file_name().to_bytes());
        if entry.file_name().to_str().is_err() && has_entry(folder, &name) {
            return Err(Refusal::Unreadable(
                format!("it holds {name}, and a name that is not UTF-8 and is spelled the same; rename one")
                    .into(),
            ));
        }
        let kind = match file_type {
            _ if name == "." || name == ".." => continue,
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Folder,
            _ => EntryKind::Other,
        };
        entries.push((name, kind));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        io::read_to_string,
        os::unix::fs::symlink,
        sync::atomic::{AtomicBool, Ordering},
    };

    use rustix::fs::{CWD, RenameFlags, renameat_with};

    use super::*;

    /// Both ways to open, against a thread that swaps a folder and a file for links as fast as it can.
    #[test]
    fn a_link_swapped_in_during_the_open_never_wins() {
        let temp = tempfile::tempdir().unwrap();
        let (inside, outside) = (temp.path().join("root"), temp.path().join("outside"));
        fs::create_dir_all(inside.join("dir")).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(inside.join("dir/file"), "inside").unwrap();
        fs::write(inside.join("file"), "inside").unwrap();
        fs::write(outside.join("file"), "outside").unwrap();
        symlink(&outside, inside.join("dir.link")).unwrap();
        symlink(outside.join("file"), inside.join("file.link")).unwrap();
        let root = Root::new(&inside, "root").unwrap();
        let done = AtomicBool::new(false);
        let (mut read, mut refused) = (Vec::new(), 0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    for name in ["dir", "file"] {
                        let link = inside.join(format!("{name}.link"));
                        renameat_with(CWD, inside.join(name), CWD, link, RenameFlags::EXCHANGE).unwrap();
                    }
                }
            });
            while read.len() < 5000 || refused < 5000 {
                for path in ["dir/file", "file"] {
                    let by_segments = open_by_segments(root.open_self().unwrap(), path).map(File::from);
                    for opened in [root.open(path).ok(), by_segments.ok()] {
                        match opened {
                            Some(file) => read.push(read_to_string(file).unwrap_or_default()),
                            None => refused += 1,
                        }
                    }
                }
            }
            done.store(true, Ordering::Relaxed);
        });
        assert!(read.iter().all(|text| text == "inside"));
    }

    #[test]
    fn a_walk_stops_at_its_limit_in_one_folder_or_over_several() {
        let folder = tempfile::tempdir().expect("a folder");
        for path in ["a/1", "a/2", "a/3", "b/1"].map(|path| folder.path().join(path)) {
            fs::create_dir_all(path.parent().expect("a parent"))
                .and_then(|()| fs::write(path, ""))
                .expect("it is written");
        }
        let root = Root::new(folder.path(), "root").expect("it opens");
        let count = |top, most| root.walk_unsorted(top, |_, _| false, most).map(|found| found.len());
        assert_eq!((count("", 6), count("a", 3)), (Ok(6), Ok(3)));
        assert!(count("", 5).is_err_and(|why| why.ends_with("5 entries")));
        assert!(count("a", 2).is_err_and(|why| why.ends_with("2 entries")));
    }
}
