//! Gives packed bytes as evidence of their own, within limits.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    sync::{Arc, Mutex},
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, ReadAt, Result, locked, text::Encoding};
use tempfile::SpooledTempFile;

use crate::text::LONGEST_LINE;

const MOST_UNPACKED: u64 = 16 << 30;
const LARGEST_RATIO: u64 = 500;
/// What any archive may unpack to, whatever its ratio.
const ALWAYS_ALLOWED: u64 = 64 << 20;
const HELD_IN_MEMORY: usize = 1 << 20;

/// As much as could be had, and why that is not all.
pub(super) type Unpacked = (Arc<Evidence>, Option<String>);

pub(crate) fn disk_error(error: io::Error) -> Error {
    Error::Unfinished(format!("cannot use a temporary file: {error}"))
}

/// Readers never ask for a member's name or digest.
fn member(size: u64, reader: impl ReadAt + 'static) -> Arc<Evidence> {
    let record = EvidenceRecord { path: String::new(), source: String::new(), sha256: Digest::of([]), size };
    Arc::new(Evidence::streamed(record, Box::new(reader)))
}

pub(super) fn part_of(whole: &Arc<Evidence>, bytes: Range<u64>) -> Arc<Evidence> {
    member(bytes.end - bytes.start, Cursor { evidence: whole.clone(), at: bytes.start })
}

/// A cut line can read as a whole one with another last value, so it is left out.
pub(super) fn cut_short(evidence: Arc<Evidence>, damage: String) -> Result<Unpacked> {
    if !matches!(evidence.encoding()?, Encoding::Utf8 | Encoding::Legacy(_)) {
        return Ok((evidence, Some(damage)));
    }
    let (size, tail) = (evidence.size(), evidence.size().saturating_sub(LONGEST_LINE as u64));
    let end = memchr::memrchr(b'\n', &evidence.read(tail..size)?).map_or(size, |at| tail + at as u64 + 1);
    Ok((part_of(&evidence, 0..end), Some(damage)))
}

/// How many more bytes a file may unpack to, in all its members.
pub(super) struct Room(u64);

impl Room {
    pub fn for_size(size: u64) -> Self {
        Self(size.saturating_mul(LARGEST_RATIO).clamp(ALWAYS_ALLOWED, MOST_UNPACKED))
    }

    pub fn unpack(&mut self, mut packed: impl Read) -> Result<Unpacked> {
        let (mut spool, mut size) = (SpooledTempFile::new(HELD_IN_MEMORY), 0);
        let mut buffer = vec![0; 32 << 10];
        let damage = loop {
            match packed.read(&mut buffer) {
                Ok(0) => return Ok((member(size, Spool(spool.into())), None)),
                Ok(length) if length as u64 > self.0 => {
                    break format!(
                        "byte {size}: unpacking stops at the limit of {LARGEST_RATIO} times the archive's size (at least 64 MiB, at most {} GiB)",
                        MOST_UNPACKED >> 30
                    );
                }
                Ok(length) => {
                    spool.write_all(&buffer[..length]).map_err(disk_error)?;
                    size += length as u64;
                    self.0 -= length as u64;
                }
                Err(error) => {
                    break format!(
                        "byte {size}: the packed data is cut or damaged ({error}); what follows is lost"
                    );
                }
            }
        };
        cut_short(member(size, Spool(spool.into())), damage)
    }
}

struct Spool(Mutex<SpooledTempFile>);

impl ReadAt for Spool {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let mut file = locked(&self.0);
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer)).map_err(disk_error)
    }
}

/// A place in evidence that it keeps alive.
pub(super) struct Cursor {
    pub evidence: Arc<Evidence>,
    pub at: u64,
}

impl ReadAt for Cursor {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let start = self.at + offset;
        buffer.copy_from_slice(&self.evidence.read(start..start + buffer.len() as u64)?);
        Ok(())
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut reader = self.evidence.reader();
        reader.seek(SeekFrom::Start(self.at))?;
        reader.read(buffer).inspect(|length| self.at += *length as u64)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut reader = self.evidence.reader();
        reader.seek(SeekFrom::Start(self.at))?;
        reader.seek(to).inspect(|at| self.at = *at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_grows_with_the_size_between_two_bounds() {
        let rooms = [1, 1 << 20, 1 << 30, u64::MAX].map(|size| Room::for_size(size).0);
        assert_eq!(rooms, [64 << 20, 500 << 20, 16 << 30, 16 << 30]);
    }

    #[test]
    fn members_share_the_room_and_an_endless_one_stops() {
        let mut room = Room(100_000);
        let (first, damage) = room.unpack(io::repeat(b'a').take(60_000)).unwrap();
        assert_eq!((first.size(), damage), (60_000, None));
        let (second, damage) = room.unpack(io::repeat(b'a')).unwrap();
        assert!(second.size() <= 40_000 && damage.unwrap().contains("at most 16 GiB"));
    }
}
