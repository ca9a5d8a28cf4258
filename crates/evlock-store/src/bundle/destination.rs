//! Where a bundle goes, and whether it can. That is settled before a run does its work.

use std::{
    fs::{self, OpenOptions},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use evlock_core::{Error, ErrorCode, Result};
use rustix::fs::{Access, AtFlags, CWD, OFlags, StatxAttributes, StatxFlags, access, statx};

use super::{MARKS, names::STAGING_PREFIX};
use crate::describe;

/// A store may also hold settings that are meant to be committed, so only what evlock writes is ignored.
const IGNORED: [&str; 3] = ["/.gitignore", "/bundles/", "/.evlock-staging-*"];

/// Where a bundle goes.
#[derive(Debug, Clone)]
pub enum Destination {
    /// This folder, which is absent or empty.
    Folder(PathBuf),
    /// `bundles/<run id>` below this folder.
    Store(PathBuf),
}

pub(super) fn occupied(path: &Path) -> Error {
    ErrorCode::NotAllowed.error(format!(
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

impl Destination {
    /// The folder in which the bundle is built.
    pub(super) fn workplace(&self) -> Result<&Path> {
        let workplace = match self {
            Self::Folder(path) => match path.symlink_metadata() {
                Ok(metadata) if !metadata.is_dir() || !is_empty(path) => return Err(occupied(path)),
                Ok(_) if !can_be_replaced(path) => path,
                Ok(_) => parent_of(path),
                Err(error) if error.kind() == io::ErrorKind::NotFound && path.file_name().is_some() => {
                    parent_of(path)
                }
                Err(error) => return Err(Error::at(format!("--out {}", path.display()), describe(&error))),
            },
            // The store lies in the folder under examination, where a link could send a bundle anywhere.
            Self::Store(store) if store.is_symlink() || store.join("bundles").is_symlink() => {
                return Err(ErrorCode::NotAllowed
                    .error(format!("{} holds a symbolic link; name a folder with --out", store.display())));
            }
            Self::Store(store) => store,
        };
        match enclosing_bundle(workplace) {
            Some(bundle) => Err(ErrorCode::NotAllowed.error(format!(
                "{} is a sealed bundle, where nothing may be written; name another folder with --out",
                bundle.display()
            ))),
            None => Ok(workplace),
        }
    }

    /// A bundle holds copies of files that git may ignore, and `git add -A` must not commit those.
    pub(super) fn hide_from_git(&self) -> io::Result<()> {
        let (store, own) = match self {
            Self::Store(store) => (store.as_path(), None),
            Self::Folder(path) => {
                let is_store = |folder: &&Path| folder.file_name().is_some_and(|name| name == ".evlock");
                let Some(store) = path.ancestors().skip(1).find(is_store) else { return Ok(()) };
                (store, Some("/*/"))
            }
        };
        let mut options = OpenOptions::new();
        options
            .read(true)
            .append(true)
            .create(true)
            .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32);
        let (mut file, mut held) = (options.open(store.join(".gitignore"))?, Vec::new());
        (&file).take(1 << 20).read_to_end(&mut held)?;
        // A later line can take an earlier one back, so only the last ones count.
        let held = String::from_utf8_lossy(&held);
        let in_force = Vec::from_iter(held.lines().rev().take_while(|line| !line.starts_with('!')));
        let missing = IGNORED.into_iter().chain(own).filter(|line| !in_force.contains(line));
        let lines = String::from_iter(missing.flat_map(|line| [line, "\n"]));
        let gap = if lines.is_empty() || held.is_empty() || held.ends_with('\n') { "" } else { "\n" };
        file.write_all([gap, &lines].concat().as_bytes())
    }
}

/// What a killed run left does not count.
fn is_empty(folder: &Path) -> bool {
    let is_staging = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX))
    };
    folder.read_dir().is_ok_and(|mut entries| entries.all(is_staging))
}

/// A mounted volume cannot be renamed onto, and a shell would be left in a current folder that is gone.
fn can_be_replaced(folder: &Path) -> bool {
    let is_mounted = statx(CWD, folder, AtFlags::empty(), StatxFlags::empty())
        .map_or(true, |found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
    let is_current = folder.canonicalize().ok() == std::env::current_dir().ok();
    !is_mounted
        && !is_current
        && folder.file_name().is_some()
        && access(parent_of(folder), Access::WRITE_OK).is_ok()
}
