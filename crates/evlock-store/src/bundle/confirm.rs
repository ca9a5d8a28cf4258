//! Holds files to their digests, and keeps nothing of them. With small files the system calls cost more
//! than the hashing, so each file gets three: open, read and close.

use std::{
    fs::File,
    io::{self, Read},
    sync::atomic::{AtomicBool, Ordering},
};

use super::FileEntry;
use crate::{Root, intake::on_all_cores};

struct Listed {
    file: File,
    number: usize,
    /// Of the size that is listed; none once the file has ended.
    left: Option<u64>,
}

impl Read for Listed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(left) = self.left else { return Ok(0) };
        let length = self.file.read(buffer)?;
        let left = left.checked_sub(length as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        // A regular file gives less than was asked for only at its end.
        self.left = Some(left).filter(|&left| left > 0 || length == buffer.len());
        Ok(length)
    }
}

/// The files that differ from their entries, or cannot be read. A walk must have found each to be regular.
pub(super) fn not_confirmed<'a>(root: &Root, mut files: Vec<&'a FileEntry>) -> Vec<&'a FileEntry> {
    let sizes = Vec::from_iter(files.iter().map(|entry| entry.size));
    let holds = Vec::from_iter(files.iter().map(|_| AtomicBool::new(false)));
    on_all_cores(&sizes, |batch| {
        // Threads that share a descriptor contend for its count of users.
        let root = root.held();
        let open = |number: usize| {
            Some(Listed {
                file: root.open_below(&files[number].path).ok()?.into(),
                number,
                left: Some(sizes[number]),
            })
        };
        batch.work(open, |Listed { number, left, .. }, digest| {
            let is_same = digest.is_ok_and(|digest| &digest == files[number].sha256.as_bytes());
            holds[number].store(is_same && left.unwrap_or(0) == 0, Ordering::Relaxed);
        });
    });
    let mut holds = holds.into_iter().map(AtomicBool::into_inner);
    files.retain(|_| holds.next() != Some(true));
    files
}

#[cfg(test)]
mod tests {
    use evlock_core::Digest;

    use super::*;

    #[test]
    fn a_file_is_confirmed_only_with_its_size_and_digest() {
        let folder = tempfile::tempdir().expect("a folder");
        let (mut entries, mut expected) = (Vec::new(), Vec::new());
        // Around the ends of a block, and of both buffers.
        for size in [0, 1, 64, 4096, 32_767, 32_768, 32_769, 131_072, 400_000] {
            let sealed = vec![7; size];
            let changed = sealed.iter().skip(1).copied().chain([8]).collect();
            let cases = [
                ("same", sealed.clone(), size),
                ("longer", [&sealed[..], b"x"].concat(), size),
                ("changed", changed, size),
                ("listed-longer", sealed.clone(), size + 1),
            ];
            for (name, bytes, listed) in cases {
                let path = format!("{name}-{size}");
                std::fs::write(folder.path().join(&path), bytes).expect("it is written");
                expected.extend((name != "same").then(|| path.clone()));
                entries.push(FileEntry { path, sha256: Digest::of(&sealed), size: listed as u64 });
            }
        }
        let root = Root::new(folder.path(), "root").expect("it opens");
        let paths = |files: Vec<&FileEntry>| Vec::from_iter(files.iter().map(|entry| entry.path.clone()));
        assert_eq!(paths(not_confirmed(&root, entries.iter().collect())), expected);
        let singly = entries.iter().flat_map(|entry| not_confirmed(&root, vec![entry]));
        assert_eq!(paths(singly.collect()), expected);
    }
}
