//! Unpacks `.gz` and `.zip` files, within limits.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    sync::{Arc, Mutex, PoisonError},
};

use evlock_core::{Digest, Error, Evidence, EvidenceRecord, ReadAt, Result, text::Encoding};
use flate2::bufread::MultiGzDecoder;
use rustc_hash::FxHashSet;
use tempfile::SpooledTempFile;
use zip::ZipArchive;

use crate::{Source, guard::guarded, text::LONGEST_LINE};

const MOST_UNPACKED: u64 = 16 << 30;
const LARGEST_RATIO: u64 = 500;
/// What any archive may unpack to, whatever its ratio.
const ALWAYS_ALLOWED: u64 = 64 << 20;
const MOST_ENTRIES: usize = 20_000;
const DEEPEST: usize = 3;
const HELD_IN_MEMORY: usize = 1 << 20;
/// Parts the names of archives that lie within each other.
const NESTING: char = '!';

/// A file that is no archive, or the reason why there is none.
pub(crate) struct Unit {
    pub member: Option<String>,
    pub content: Option<Source>,
    /// Why bytes are missing.
    pub damage: Option<String>,
}

/// Visits each file within `source`, or itself if it is no archive; with `wanted`, only that member.
pub(crate) fn walk(
    source: &Source,
    wanted: Option<&str>,
    visit: &mut dyn FnMut(Unit) -> Result<()>,
) -> Result<()> {
    let unit = Unit { member: None, content: Some(source.clone()), damage: None };
    Walk { wanted, visit, room: room(source.evidence.size()), entries: 0 }.enter(unit, 0)
}

/// How many bytes a file of this size may unpack to, in all its members.
fn room(size: u64) -> u64 {
    size.saturating_mul(LARGEST_RATIO).clamp(ALWAYS_ALLOWED, MOST_UNPACKED)
}

pub(crate) fn disk_error(error: io::Error) -> Error {
    Error::Unfinished(format!("cannot use a temporary file: {error}"))
}

struct Walk<'a> {
    wanted: Option<&'a str>,
    visit: &'a mut dyn FnMut(Unit) -> Result<()>,
    room: u64,
    entries: usize,
}

impl Walk<'_> {
    fn enter(&mut self, unit: Unit, depth: usize) -> Result<()> {
        let Some(Source { evidence, .. }) = unit.content.clone() else { return (self.visit)(unit) };
        let magic = evidence.read(0..4)?;
        let is_gzip = magic.starts_with(b"\x1f\x8b");
        if !is_gzip && *magic != *b"PK\x03\x04" && *magic != *b"PK\x05\x06" {
            return (self.visit)(unit);
        }
        if depth == DEEPEST {
            return self.refuse(unit.member, format!("archives are nested more than {DEEPEST} deep"));
        }
        if let Some(damage) = unit.damage {
            self.refuse(unit.member.clone(), damage)?;
        }
        if !is_gzip {
            return self.zip(&evidence, unit.member, depth);
        }
        let (evidence, damage) = self.unpack(MultiGzDecoder::new(BufReader::new(evidence.reader())))?;
        let content = Some(Source { evidence, journal: None });
        self.enter(Unit { member: Some(unit.member.unwrap_or_default()), content, damage }, depth + 1)
    }

    fn refuse(&mut self, member: Option<String>, reason: String) -> Result<()> {
        (self.visit)(Unit { member, content: None, damage: Some(reason) })
    }

    fn zip(&mut self, evidence: &Evidence, outer: Option<String>, depth: usize) -> Result<()> {
        let Some(Ok(mut archive)) = guarded(|| ZipArchive::new(BufReader::new(evidence.reader()))) else {
            return self
                .refuse(outer, "the directory at the end of the zip file is missing or damaged".into());
        };
        if archive.is_empty() {
            return self.refuse(outer, "the zip file is empty".into());
        }
        let names: Vec<String> = (0..archive.len())
            .map(|index| match archive.name_for_index(index) {
                Some(Ok(name)) if !name.is_empty() => name.replace('%', "%25").replace(NESTING, "%21"),
                _ => format!("%entry {index}"),
            })
            .collect();
        let mut seen = FxHashSet::default();
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.ends_with('/')) {
            let own = if seen.insert(name) { name.clone() } else { format!("{name}%entry {index}") };
            let member = match outer.as_deref() {
                None | Some("") => own,
                Some(outer) => format!("{outer}{NESTING}{own}"),
            };
            let leads_to = |wanted: &str| {
                wanted.strip_prefix(&member).is_some_and(|rest| rest.is_empty() || rest.starts_with(NESTING))
            };
            if !self.wanted.is_none_or(leads_to) {
                continue;
            }
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                let left = names.len() - index;
                return self
                    .refuse(outer, format!("{left} entries past the first {MOST_ENTRIES} are not read"));
            }
            let mut open = |index| match guarded(|| archive.by_index(index).map(|entry| self.unpack(entry))) {
                Some(Ok(unpacked)) => unpacked.map(Ok),
                Some(Err(error)) => Ok(Err(format!("the entry cannot be unpacked: {error}"))),
                None => Ok(Err("the entry is damaged".to_owned())),
            };
            let unit = match open(index)? {
                Ok((evidence, damage)) => {
                    let is_database = evidence.read(0..6)?.starts_with(b"SQLite");
                    let is_journal = |other: &String| other.strip_suffix("-wal") == Some(name);
                    let journal = is_database.then(|| names.iter().position(is_journal)).flatten();
                    let journal = journal.map(open).transpose()?.and_then(|journal| Some(journal.ok()?.0));
                    Unit { member: Some(member), content: Some(Source { evidence, journal }), damage }
                }
                Err(reason) => Unit { member: Some(member), content: None, damage: Some(reason) },
            };
            self.enter(unit, depth + 1)?;
        }
        Ok(())
    }

    /// As much as can be unpacked, and why that is not all.
    fn unpack(&mut self, mut packed: impl Read) -> Result<(Arc<Evidence>, Option<String>)> {
        let (mut spool, mut size) = (SpooledTempFile::new(HELD_IN_MEMORY), 0);
        let mut buffer = vec![0; 32 << 10];
        let damage = loop {
            match packed.read(&mut buffer) {
                Ok(0) => break None,
                Ok(length) if length as u64 > self.room => {
                    break Some(format!(
                        "byte {size}: unpacking stops at the limit of {LARGEST_RATIO} times the archive's size (at least 64 MiB, at most {} GiB)",
                        MOST_UNPACKED >> 30
                    ));
                }
                Ok(length) => {
                    spool.write_all(&buffer[..length]).map_err(disk_error)?;
                    size += length as u64;
                    self.room -= length as u64;
                }
                Err(error) => {
                    break Some(format!(
                        "byte {size}: the packed data is cut or damaged ({error}); what follows is lost"
                    ));
                }
            }
        };
        let spool = Arc::new(Mutex::new(spool));
        let first = |size| {
            // Readers never ask for a member's name or digest.
            let record =
                EvidenceRecord { path: String::new(), source: String::new(), sha256: Digest::of([]), size };
            Arc::new(Evidence::streamed(record, Box::new(Spool(spool.clone()))))
        };
        let unpacked = first(size);
        if damage.is_none() || !matches!(unpacked.encoding()?, Encoding::Utf8 | Encoding::Legacy(_)) {
            return Ok((unpacked, damage));
        }
        // A cut line can read as a whole one with another last value.
        let tail = size.saturating_sub(LONGEST_LINE as u64);
        let end = memchr::memrchr(b'\n', &unpacked.read(tail..size)?).map_or(size, |at| tail + at as u64 + 1);
        Ok((first(end), damage))
    }
}

struct Spool(Arc<Mutex<SpooledTempFile>>);

impl ReadAt for Spool {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer)).map_err(disk_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_grows_with_the_size_between_two_bounds() {
        assert_eq!([1, 1 << 20, 1 << 30, u64::MAX].map(room), [64 << 20, 500 << 20, 16 << 30, 16 << 30]);
    }

    #[test]
    fn members_share_the_room_and_an_endless_one_stops() {
        let mut walk = Walk { wanted: None, visit: &mut |_| Ok(()), room: 100_000, entries: 0 };
        let (first, damage) = walk.unpack(io::repeat(b'a').take(60_000)).unwrap();
        assert_eq!((first.size(), damage), (60_000, None));
        let (second, damage) = walk.unpack(io::repeat(b'a')).unwrap();
        assert!(second.size() <= 40_000 && damage.unwrap().contains("at most 16 GiB"));
    }
}
