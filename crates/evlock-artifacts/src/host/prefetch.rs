//! Windows Prefetch files, from XP to 11.

use evlock_core::{Result, text::Encoding};
use frnsc_prefetch::decompress::xpress_huff;

use crate::{
    Field, Kind, Record, Source,
    bytes::u32_at,
    fields::file_name,
    format::{Format, Part, Scope},
    guard::guarded,
    output::Output,
    time::from_filetime,
};

const LARGEST: usize = 16 << 20;
/// The header has room for this many characters of the name.
pub(super) const LONGEST_NAME: usize = 29;

pub(crate) struct Prefetch;

fn unpacked(bytes: &[u8]) -> Option<Vec<u8>> {
    if !bytes.starts_with(b"MAM") {
        return Some(bytes.to_vec());
    }
    let has_checksum = bytes.get(3)? & 0x80 != 0;
    // The library takes the capacity as the size to unpack to.
    let mut plain = Vec::with_capacity(u32_at(bytes, 4)?);
    let packed = bytes.get(if has_checksum { 12 } else { 8 }..)?;
    guarded(|| xpress_huff::decompress(packed, &mut plain).ok())??;
    Some(plain)
}

/// The record of a program, by its name and the files that it loaded.
pub(crate) fn program<'a>(name: &str, files: impl Iterator<Item = &'a str>) -> Record {
    let mut paths = Vec::from_iter(files.filter(|path| file_name(path) == name));
    paths.dedup();
    // The boot trace and the traces of single operations are of no program.
    let is_program = name != "NTOSBOOT" && !name.starts_with("Op-");
    let mut record = Record::new(if is_program { Kind::Prefetch } else { Kind::Other });
    // A program may have opened another file of its own name, so only a lone path is surely its own.
    record.set(Field::Path, if let [path] = paths[..] { path } else { name });
    record.mark_cut(LONGEST_NAME);
    record
}

/// One record for each time of running, and whether the list of files is whole.
fn runs(bytes: &[u8]) -> Option<(Vec<Record>, bool)> {
    let (first_time, times) = match u32_at(bytes, 0).filter(|_| bytes.get(4..8) == Some(b"SCCA"))? {
        17 => (120, 1),
        23 => (128, 1),
        26 | 30 | 31 => (128, 8),
        _ => return None,
    };
    let name = Encoding::Utf16Le.text(bytes.get(16..76)?);
    let name = name.split('\0').next().filter(|name| !name.is_empty())?;
    let files = bytes.get(u32_at(bytes, 100)?..).and_then(|rest| rest.get(..u32_at(bytes, 104)?));
    let list = Encoding::Utf16Le.text(files.unwrap_or_default());
    let mut record = program(name, list.split('\0'));
    list.split('\0').filter(|path| !path.is_empty()).for_each(|path| record.whole.add("files", path, false));
    let stamps = bytes.get(first_time..first_time + 8 * times)?.as_chunks().0.iter();
    let mut runs = Vec::new();
    for (slot, ticks) in (1..).zip(stamps) {
        let time = from_filetime(
            u64::from_le_bytes(*ticks).into(),
            if slot == 1 { "last run" } else { "earlier run" },
        );
        if time.is_some() || slot == 1 {
            runs.push(Record { time, locator: Some(format!("run {slot}")), ..record.clone() });
        }
    }
    Some((runs, files.is_some()))
}

impl Format for Prefetch {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        "Prefetch".into()
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let stored = source.evidence.read(0..LARGEST as u64)?;
        let unpacked_size = u32_at(&stored, 4).filter(|_| stored.starts_with(b"MAM"));
        if source.evidence.size() > LARGEST as u64 || unpacked_size > Some(LARGEST) {
            out.lose(1, format!("it is larger than {} MiB", LARGEST >> 20));
            return Ok(());
        }
        let Some((runs, is_whole)) = unpacked(&stored).and_then(|bytes| runs(&bytes)) else {
            out.lose(1, "the header is damaged, or of an unknown version");
            return Ok(());
        };
        if !is_whole {
            out.note("the list of files is cut, so the program's path is not known");
        }
        out.bytes = part.bytes.clone();
        (0..).zip(runs).try_for_each(|(item, record)| out.emit(record, item))
    }
}
