//! Turns open files into hashed [`Evidence`], each in one read, with memory that does not grow with them.

use std::{
    fs::{File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::{FileExt, MetadataExt},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, ReadAt, Result};
use evlock_sha::{Batch, Kernel};
use rayon::prelude::*;

use crate::{Meter, Root, describe};

const LARGEST_IN_MEMORY: u64 = 8 << 20;
const MEMORY_FOR_EVIDENCE: u64 = 48 << 20;
/// Each thread holds up to two descriptors for each of sixteen lanes.
const MOST_THREADS: usize = 12;

/// What is to be hashed.
pub(crate) struct Inflow<'a> {
    pub name: &'a str,
    pub reader: Box<dyn Read + 'a>,
    /// No more is read, so a log that is still growing is taken as it was when it was opened.
    pub size: u64,
    /// Gets the same bytes, in the same read.
    pub copy: Option<File>,
}

/// What one read of a file gave.
pub(crate) struct Hashed {
    pub sha256: Digest,
    pub size: u64,
    pub copy: Option<File>,
    /// The bytes, if there was room to keep them.
    kept: Option<Vec<u8>>,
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

/// An inflow as the hasher reads it.
struct Tap<'a> {
    inflow: Inflow<'a>,
    meter: &'a Meter,
    read: u64,
    kept: Option<Vec<u8>>,
}

impl Read for Tap<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Inflow { name, reader, size, copy }, room) = (&mut self.inflow, buffer.len() as u64);
        let buffer = &mut buffer[..room.min(*size - self.read) as usize];
        if buffer.is_empty() {
            return Ok(0);
        }
        self.meter.keep_going().map_err(io::Error::other)?;
        let length = reader.read(buffer)?;
        let uncopied = |error| {
            io::Error::other(Error::Unfinished(format!(
                "cannot write the copy of {name}: {}",
                describe(&error)
            )))
        };
        copy.as_mut().map_or(Ok(()), |copy| copy.write_all(&buffer[..length])).map_err(uncopied)?;
        self.kept.iter_mut().for_each(|kept| kept.extend_from_slice(&buffer[..length]));
        self.read += length as u64;
        Ok(length)
    }
}

impl Tap<'_> {
    fn finish(self, digest: io::Result<evlock_sha::Digest>) -> Result<Hashed> {
        let digest = digest
            .map_err(|error| error.downcast().unwrap_or_else(|error| unreadable(self.inflow.name, &error)))?;
        Ok(Hashed {
            sha256: Digest::from_bytes(digest),
            size: self.read,
            copy: self.inflow.copy,
            kept: self.kept,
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

    fn tap<'a>(&'a self, inflow: Inflow<'a>) -> Tap<'a> {
        let take = |room: u64| room.checked_sub(inflow.size);
        let fits = inflow.size <= LARGEST_IN_MEMORY
            && self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok();
        Tap {
            kept: fits.then(|| Vec::with_capacity(inflow.size as usize)),
            inflow,
            meter: &self.meter,
            read: 0,
        }
    }

    pub(crate) fn hash(&self, inflow: Inflow<'_>) -> Result<Hashed> {
        let mut tap = self.tap(inflow);
        let mut buffer = vec![0; tap.inflow.size.clamp(1, evlock_sha::BUFFER as u64) as usize];
        let digest = evlock_sha::alone(&mut tap, &mut buffer);
        tap.finish(digest)
    }

    /// Hashes many files on all cores, several to a core. `open` gives the one with that number and what
    /// `finish` needs of it, or else its result at once. `sizes` need only be about right.
    pub(crate) fn hash_each<'a, Opened, Out: Send + Sync>(
        &'a self,
        sizes: &[u64],
        open: impl Fn(usize) -> Result<(Inflow<'a>, Opened), Out> + Sync,
        finish: impl Fn(usize, Opened, Result<Hashed>) -> Out + Sync,
    ) -> Vec<Out> {
        struct Numbered<'a, Opened>(Tap<'a>, usize, Opened);
        impl<Opened> Read for Numbered<'_, Opened> {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read(buffer)
            }
        }
        let results = Vec::from_iter(sizes.iter().map(|_| OnceLock::new()));
        let settle = |number: usize, result| drop(results[number].set(result));
        on_all_cores(sizes, |batch| {
            let open = |number| {
                open(number)
                    .map_err(|result| settle(number, result))
                    .ok()
                    .map(|(inflow, opened)| Numbered(self.tap(inflow), number, opened))
            };
            batch.work(open, |Numbered(tap, number, opened), digest| {
                settle(number, finish(number, opened, tap.finish(digest)))
            });
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Hashes files below `root` where they lie. The outer error of each is a failed read or a spent budget.
    pub fn in_place(
        &self,
        root: &Root,
        files: &[Placed<'_>],
    ) -> Vec<Result<Result<Evidence, crate::Refusal>>> {
        let (sizes, held) = (Vec::from_iter(files.iter().map(|file| file.size)), root.held());
        #[expect(clippy::result_large_err, reason = "the error is the result, given early")]
        let open = |number: usize| {
            let Placed { below_root, source, .. } = files[number];
            let (file, metadata) = held.open_described(below_root).map_err(|refusal| Ok(Err(refusal)))?;
            Ok((
                Inflow { name: source, reader: Box::new(file), size: metadata.len(), copy: None },
                identity(&metadata),
            ))
        };
        self.hash_each(&sizes, open, |number, identity, hashed| {
            let Placed { below_root, path, source, .. } = files[number];
            hashed?.into_evidence(path, source, || Ok(self.reopening(root, below_root, identity))).map(Ok)
        })
    }

    /// A file as it lies, to tell whether it is wanted. It is not hashed, so nothing may rest on it.
    pub fn glance(&self, root: &Root, path: &str) -> Option<Evidence> {
        let (file, metadata) = root.open_described(path).ok()?;
        let (sha256, size) = (Digest::of([]), metadata.len());
        let record = EvidenceRecord { path: String::new(), source: path.into(), sha256, size };
        Some(Evidence::streamed(record, self.reading(file, path)))
    }

    pub(crate) fn reading(&self, file: File, path: &str) -> Box<dyn ReadAt> {
        Box::new(Unhashed { file, path: path.into(), meter: self.meter.clone() })
    }

    pub(crate) fn reopening(&self, root: &Root, path: &str, identity: Identity) -> Box<dyn ReadAt> {
        Box::new(Reopening { root: root.clone(), path: path.into(), identity, meter: self.meter.clone() })
    }
}

/// Plans the hashing of files of these sizes, and has each thread `work` at it.
pub(crate) fn on_all_cores(sizes: &[u64], work: impl Fn(&Batch) + Sync) {
    let threads = rayon::current_num_threads().min(MOST_THREADS).min(sizes.len());
    if threads > 0 {
        let batch = Batch::new(Kernel::chosen(), sizes, threads);
        // One file stays on this thread, which may hold a lock that other work waits for.
        (0..threads).into_par_iter().for_each(|_| work(&batch));
    }
}

/// A file that is to be hashed where it lies.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub below_root: &'a str,
    /// Its path in the bundle, and the name that it came under.
    pub path: &'a str,
    pub source: &'a str,
    /// It need only be about right.
    pub size: u64,
}

pub(crate) fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::Unfinished(format!("{name} cannot be read: {}", describe(error)))
}

pub(crate) type Identity = (u64, u64, u64, i64, i64);

/// The change time is the one that a writer cannot set back.
pub(crate) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

struct Unhashed {
    file: File,
    path: String,
    meter: Arc<Meter>,
}

impl ReadAt for Unhashed {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.meter.keep_going()?;
        self.file.read_exact_at(buffer, offset).map_err(|error| unreadable(&self.path, &error))
    }
}

/// Opens its file for each read, since a run may hold more evidence than a process has descriptors.
struct Reopening {
    root: Root,
    path: String,
    identity: Identity,
    meter: Arc<Meter>,
}

impl ReadAt for Reopening {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.meter.keep_going()?;
        // Its identity, below, also shows that it is regular.
        let file = self
            .root
            .open_below(&self.path)
            .map(File::from)
            .map_err(|refusal| Error::Unfinished(format!("{} {refusal}", self.path)))?;
        let read = file.read_exact_at(buffer, offset);
        if !file.metadata().is_ok_and(|now| identity(&now) == self.identity) {
            return Err(Error::Unfinished(format!("{} changed after it was hashed", self.path)));
        }
        read.map_err(|error| unreadable(&self.path, &error))
    }
}
