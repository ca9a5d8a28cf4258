//! Turns an open file into hashed [`Evidence`] in one read, with memory that does not grow with it.

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    os::unix::fs::{FileExt, MetadataExt},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, Hasher, ReadAt, Result};

use crate::{Meter, Root, describe};

const LARGEST_IN_MEMORY: u64 = 8 << 20;
const MEMORY_FOR_EVIDENCE: u64 = 48 << 20;
const BUFFER: u64 = 256 << 10;

/// What one read of a file gave.
pub(crate) struct Hashed {
    pub sha256: Digest,
    pub size: u64,
    /// The bytes, if there was room to keep them.
    pub kept: Option<Vec<u8>>,
}

impl Hashed {
    /// Evidence that reads from memory, or else from what `reader` gives.
    pub fn into_evidence(
        self,
        path: &str,
        source: &str,
        reader: impl FnOnce() -> Result<Box<dyn ReadAt>>,
    ) -> Result<Evidence> {
        let record =
            EvidenceRecord { path: path.into(), source: source.into(), sha256: self.sha256, size: self.size };
        Ok(match self.kept {
            Some(bytes) => Evidence::in_memory(record, bytes),
            None => Evidence::streamed(record, reader()?),
        })
    }
}

/// Reads files for one run, and keeps the small ones in memory while there is room.
pub struct Intake {
    meter: Arc<Meter>,
    room: AtomicU64,
}

impl Intake {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self { meter, room: MEMORY_FOR_EVIDENCE.into() }
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Hashes the first `size` bytes of `reader`, and hands each piece to `copy` in the same read.
    /// A log that is still growing is thus taken as it was when it was opened.
    pub(crate) fn hash(
        &self,
        name: &str,
        reader: impl Read,
        size: u64,
        mut copy: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Hashed> {
        let fits = size <= LARGEST_IN_MEMORY
            && self
                .room
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(size))
                .is_ok();
        let piece = if fits { size } else { size.min(BUFFER) };
        let (mut hasher, mut total) = (Hasher::default(), 0);
        let mut buffer = Vec::with_capacity(piece as usize);
        let mut reader = reader.take(size);
        while total < size {
            self.meter.keep_going()?;
            buffer.clear();
            let length = reader
                .by_ref()
                .take(piece)
                .read_to_end(&mut buffer)
                .map_err(|error| unreadable(name, &error))?;
            hasher.update(&buffer);
            copy(&buffer)?;
            total += length as u64;
            if (length as u64) < piece {
                break;
            }
        }
        Ok(Hashed { sha256: hasher.finish(), size: total, kept: fits.then_some(buffer) })
    }

    /// Hashes `file`, which was opened as `source` below `root`, and leaves it where it is.
    pub fn in_place(&self, root: &Root, file: &File, path: &str, source: &str) -> Result<Evidence> {
        let metadata = file.metadata().map_err(|error| unreadable(source, &error))?;
        let hashed = self.hash(source, file, metadata.len(), |_| Ok(()))?;
        hashed.into_evidence(path, source, || Ok(self.reopening(root, source, &metadata)))
    }

    pub(crate) fn reopening(&self, root: &Root, path: &str, metadata: &Metadata) -> Box<dyn ReadAt> {
        let (root, path, meter) = (root.clone(), path.into(), self.meter.clone());
        Box::new(Reopening { root, path, identity: identity(metadata), meter })
    }
}

pub(crate) fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::Unfinished(format!("{name} cannot be read: {}", describe(error)))
}

/// The change time is the one that a writer cannot set back.
fn identity(metadata: &Metadata) -> (u64, u64, u64, i64, i64) {
    (metadata.dev(), metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

/// Opens its file for each read, since a run may hold more evidence than a process has descriptors.
struct Reopening {
    root: Root,
    path: String,
    identity: (u64, u64, u64, i64, i64),
    meter: Arc<Meter>,
}

impl ReadAt for Reopening {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.meter.keep_going()?;
        let file = self
            .root
            .open(&self.path)
            .map_err(|refusal| Error::Unfinished(format!("{} {refusal}", self.path)))?;
        let read = file.read_exact_at(buffer, offset);
        if !file.metadata().is_ok_and(|now| identity(&now) == self.identity) {
            return Err(Error::Unfinished(format!("{} changed after it was hashed", self.path)));
        }
        read.map_err(|error| unreadable(&self.path, &error))
    }
}
