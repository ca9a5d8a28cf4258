//! Reads a bundle in place, from a folder or a zip file. Nothing in it is trusted.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

use evlock_core::{Cause, Error, ErrorCode, Evidence, ReadAt, Result};
use rayon::prelude::*;
use zip::{CompressionMethod, ZipArchive, read::ZipFile};

use super::{FileEntry, MANIFEST, confirm, is_litter};
use crate::{
    EntryKind, Intake, Placed, Refusal, Root, describe,
    input::read_at_most,
    intake::{Inflow, unreadable},
    is_plain_relative,
    root::MOST_ENTRIES,
};

/// A larger file must not be packed more than `MOST_COMPRESSION` to one.
pub(super) const LARGEST_FREELY_COMPRESSED: u64 = 16 << 20;
const MOST_COMPRESSION: u64 = 200;
const MOST_UNPACKED_EXCESS: u64 = 4 << 30;
const MISSING: &str = "is missing";

pub struct Bundle(Storage);

enum Storage {
    Folder(Root),
    Zip {
        archive: ZipArchive<Window>,
        file: Arc<File>,
        entries: Entries,
        /// Of the regular files.
        indices: BTreeMap<String, usize>,
    },
}

/// Every file, folder and link in a bundle, sorted by path.
#[derive(Clone)]
pub struct Entries(pub Vec<(String, EntryKind)>);

impl Entries {
    pub fn has_file(&self, path: &str) -> bool {
        self.0
            .binary_search_by(|(other, _)| other.as_str().cmp(path))
            .is_ok_and(|at| self.0[at].1 == EntryKind::File)
    }
}

impl Bundle {
    /// The inner error says how its container is damaged.
    pub fn open(path: &Path) -> Result<Result<Self, Cause>> {
        let failed = |error: io::Error| Error::at(path.display(), describe(&error));
        let metadata = path.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Ok(Ok(Self(Storage::Folder(Root::new(path, "bundle")?))));
        }
        let mut magic = [0; 2];
        let file = metadata.is_file().then(|| File::open(path)).transpose().map_err(failed)?;
        match file.filter(|file| file.read_exact_at(&mut magic, 0).is_ok() && magic == *b"PK") {
            Some(file) => Ok(Self::open_zip(Arc::new(file), metadata.len())
                .map_err(|cause| format!("the zip file is damaged: {cause}").into())),
            None => Err(ErrorCode::Invalid
                .error(format!("{} is neither a bundle's folder nor a packed bundle", path.display()))),
        }
    }

    fn open_zip(file: Arc<File>, length: u64) -> Result<Self, Box<dyn std::error::Error>> {
        let mut archive = ZipArchive::new(Window { file: file.clone(), start: 0, position: 0, length })?;
        // Another unpacker could pick the other of two entries, or trust the other of two headers.
        if archive.has_duplicate_names() || archive.has_overlapping_entries()? {
            return Err("it has repeated or overlapping entries".into());
        }
        archive.validate_header_consistency()?;
        if archive.decompressed_size().is_none_or(|size| {
            size > u128::from(length) * u128::from(MOST_COMPRESSION) + u128::from(MOST_UNPACKED_EXCESS)
        }) {
            return Err(ErrorCode::OverLimit.because("it unpacks to far more than its size").into());
        }
        let names: Vec<String> =
            archive.file_names().map(|name| name.map(Into::into)).collect::<Result<_, _>>()?;
        // A file manager zips the folder, and not what is in it.
        let top = (names.iter().filter(|name| !is_litter(name)))
            .filter_map(|name| {
                name.strip_suffix(MANIFEST)
                    .filter(|top| top.is_empty() || top.find('/') == Some(top.len() - 1))
            })
            .min_by_key(|top| top.len())
            .unwrap_or_default();
        let (mut entries, mut indices) = (BTreeMap::new(), BTreeMap::new());
        for (index, name) in names.iter().enumerate().filter(|(_, name)| *name != top) {
            let entry = archive.by_index_raw(index)?;
            if entry.size()
                > LARGEST_FREELY_COMPRESSED.max(entry.compressed_size().saturating_mul(MOST_COMPRESSION))
            {
                return Err(ErrorCode::OverLimit
                    .because(format!("{name} is packed more than {MOST_COMPRESSION} to one"))
                    .into());
            }
            let inside = name.strip_prefix(top).or(is_litter(name).then_some(name));
            let path = inside.unwrap_or(name).trim_end_matches('/');
            let kind = match () {
                () if inside.is_none()
                    || entry.is_symlink()
                    || !is_plain_relative(name.trim_end_matches('/')) =>
                {
                    EntryKind::Other
                }
                () if entry.is_dir() => EntryKind::Folder,
                () => EntryKind::File,
            };
            if entries.insert(path.to_owned(), kind).is_some() {
                return Err(format!("{path} is in it twice").into());
            }
            indices.extend((kind == EntryKind::File).then(|| (path.to_owned(), index)));
        }
        Ok(Self(Storage::Zip { archive, file, entries: Entries(entries.into_iter().collect()), indices }))
    }

    pub fn list(&self) -> Result<Entries, Cause> {
        match &self.0 {
            Storage::Folder(root) => {
                let mut entries = root.walk_unsorted("", |_, _| false, MOST_ENTRIES)?;
                entries.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
                Ok(Entries(entries))
            }
            Storage::Zip { entries, .. } => Ok(entries.clone()),
        }
    }

    /// Hands `consume` a file's bytes and its size.
    pub fn with_reader<T>(
        &self,
        path: &str,
        consume: impl FnOnce(&mut dyn Read, u64) -> T,
    ) -> Result<T, Cause> {
        match &self.0 {
            Storage::Folder(root) => {
                let (mut file, metadata) = root.open_described(path).map_err(|refusal| match refusal {
                    Refusal::Missing => ErrorCode::NotFound.because(MISSING),
                    other => other.into(),
                })?;
                Ok(consume(&mut file, metadata.len()))
            }
            Storage::Zip { archive, indices, .. } => {
                let mut archive = archive.clone();
                let mut entry = archive
                    .by_index(*indices.get(path).ok_or(MISSING)?)
                    .map_err(|error| error.to_string())?;
                let size = entry.size();
                let consumed = consume(&mut entry.by_ref().take(size), size);
                // Reading to the end checks the CRC, and finds bytes beyond the stated size.
                match io::copy(&mut entry.by_ref().take(1), &mut io::sink()) {
                    Ok(0) => Ok(consumed),
                    _ => Err("is damaged in the zip file".into()),
                }
            }
        }
    }

    pub fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>, Cause> {
        self.with_reader(path, |reader, _| read_at_most(reader, limit))?
    }

    /// Of files that [`Self::list`] found, leaves out those that are quickly shown to be as listed.
    pub fn not_confirmed<'a>(&self, files: Vec<&'a FileEntry>) -> Vec<&'a FileEntry> {
        match &self.0 {
            Storage::Folder(root) => confirm::not_confirmed(root, files),
            Storage::Zip { .. } => files,
        }
    }

    /// Hashes files, and gives each as evidence.
    pub fn load(&self, intake: &Intake, files: &[Placed<'_>]) -> Vec<Result<Evidence, Cause>> {
        let (archive, file, indices) = match &self.0 {
            Storage::Zip { archive, file, indices, .. } => (archive, file, indices),
            Storage::Folder(root) => {
                let told = |loaded: Result<Result<Evidence, Refusal>>| loaded?.map_err(Cause::from);
                return intake.in_place(root, files).into_iter().map(told).collect();
            }
        };
        let load = |&Placed { path, source, .. }: &Placed<'_>| {
            let hashed = self.with_reader(path, |reader, size| {
                intake.hash(Inflow { name: path, reader: Box::new(reader), size, copy: None })
            })?;
            let window = |length| {
                let stored = |entry: &ZipFile<'_, Window>| entry.compression() == CompressionMethod::Stored;
                let (file, start) = match archive
                    .clone()
                    .by_index_raw(indices[path])
                    .ok()
                    .filter(stored)
                    .and_then(|entry| entry.data_start())
                {
                    Some(start) => (file.clone(), start),
                    None => (Arc::new(self.unpacked(path).map_err(|error| unreadable(path, &error))?), 0),
                };
                Ok(Box::new(Window { file, start, position: 0, length }) as Box<dyn ReadAt>)
            };
            let loaded = hashed.and_then(|hashed| {
                let length = hashed.size;
                hashed.into_evidence(path, source, || window(length))
            });
            loaded.map_err(Cause::from)
        };
        files.par_iter().map(load).collect()
    }

    /// Compressed data cannot be read by offset, so it goes to a temporary file with no name.
    fn unpacked(&self, path: &str) -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        self.with_reader(path, |reader, _| io::copy(reader, &mut file)).map_err(io::Error::other)??;
        file.flush()?;
        Ok(file)
    }
}

/// A part of a file with a position of its own, so that threads can share the descriptor.
#[derive(Clone)]
struct Window {
    file: Arc<File>,
    start: u64,
    position: u64,
    length: u64,
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.start + self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.length.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl ReadAt for Window {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file
            .read_exact_at(buffer, self.start + offset)
            .map_err(|error| unreadable("the zip file", &error))
    }
}
