//! A repository as a tar stream. The same files always give the same bytes.

use std::{
    fs,
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use tar::{Builder, EntryType, Header};

use super::Repository;
use crate::{EntryKind, bundle::is_bundle_or_staging, is_plain_relative};

/// Any fixed time after 1980, before which zip-based packaging tools fail.
const MODIFIED: u64 = 1_000_000_000;

fn is_left_out(path: &str) -> bool {
    path.split('/')
        .any(|name| [".git", ".evlock", "__pycache__"].iter().any(|own| own.eq_ignore_ascii_case(name)))
}

fn header(kind: EntryType, executable: bool, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(if executable { 0o755 } else { 0o644 });
    header.set_size(size);
    header.set_mtime(MODIFIED);
    header.set_uid(0);
    header.set_gid(0);
    header
}

impl Repository {
    /// Gives the paths of the files that came from the working tree.
    pub fn write_tar(&self, to: impl Write) -> io::Result<Vec<String>> {
        let mut tar = Builder::new(to);
        let link = |tar: &mut Builder<_>, path: &str, target: &Path| {
            tar.append_link(&mut header(EntryType::Symlink, true, 0), path, target)
        };
        if let Some(git) = self.commit() {
            git.each_entry(|path, mode, bytes| match mode {
                _ if is_left_out(path) || !is_plain_relative(path) => Ok(()),
                "120000" => link(&mut tar, path, Path::new(&*String::from_utf8_lossy(bytes))),
                _ => tar.append_data(
                    &mut header(EntryType::Regular, mode == "100755", bytes.len() as u64),
                    path,
                    bytes,
                ),
            })?;
            return tar.finish().map(|()| Vec::new());
        }
        let skip = |folder: &str, names: &[_]| {
            is_left_out(folder) || self.is_ignored(folder) || is_bundle_or_staging(folder, names)
        };
        let mut written = Vec::new();
        for (path, kind) in self.root.walk("", skip).map_err(io::Error::other)? {
            if is_left_out(&path) || self.is_ignored(&path) {
                continue;
            }
            if kind == EntryKind::Other
                && let Ok(target) = fs::read_link(self.root.path().join(&path))
            {
                link(&mut tar, &path, &target)?;
            } else if kind == EntryKind::File {
                let file =
                    self.root.open(&path).map_err(|refusal| io::Error::other(format!("{path} {refusal}")))?;
                let metadata = file.metadata()?;
                let mut header =
                    header(EntryType::Regular, metadata.permissions().mode() & 0o100 != 0, metadata.len());
                tar.append_data(&mut header, &path, file.take(metadata.len()))?;
                written.push(path);
            }
        }
        tar.finish().map(|()| written)
    }
}
