//! `$UsnJrnl:$J`: the records USN_RECORD_V2 and V3, as Microsoft documents them.

use std::{
    ops::{ControlFlow, Range},
    sync::OnceLock,
};

use evlock_core::{Evidence, Result};
use rustc_hash::FxHashMap;

use super::{
    folders::{Folders, Reference},
    table::{FileTable, path_in},
};
use crate::{
    Field, Kind, Record, Source, Time,
    bytes::{filetime_at, slice, u16_at, u32_at, u64_at, wide},
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
};

const LONGEST_RECORD: u64 = 4096;
const BLOCK: u64 = 256 << 10;
const IS_FOLDER: usize = 0x10;

const WRITTEN: u32 = 0x7;
const CREATED: u32 = 0x100;
const DELETED: u32 = 0x200;
const OLD_NAME: u32 = 0x1000;
/// Windows sets this beside the first reason, on files in a user's profile.
const STORAGE_CLASS: u32 = 0x100_0000;
/// Each with MFTECmd's name for it.
const REASONS: [(u32, &str); 24] = [
    (0x1, "DataOverwrite"),
    (0x2, "DataExtend"),
    (0x4, "DataTruncation"),
    (0x10, "NamedDataOverwrite"),
    (0x20, "NamedDataExtend"),
    (0x40, "NamedDataTruncation"),
    (CREATED, "FileCreate"),
    (DELETED, "FileDelete"),
    (0x400, "EaChange"),
    (0x800, "SecurityChange"),
    (OLD_NAME, "RenameOldName"),
    (0x2000, "RenameNewName"),
    (0x4000, "IndexableChange"),
    (0x8000, "BasicInfoChange"),
    (0x1_0000, "HardLinkChange"),
    (0x2_0000, "CompressionChange"),
    (0x4_0000, "EncryptionChange"),
    (0x8_0000, "ObjectIdChange"),
    (0x10_0000, "ReparsePointChange"),
    (0x20_0000, "StreamChange"),
    (0x40_0000, "TransactedChange"),
    (0x80_0000, "IntegrityChange"),
    (STORAGE_CLASS, "DesiredStorageClassChange"),
    (0x8000_0000, "Close"),
];

pub(crate) struct ChangeJournal {
    /// Where the zeroes end that stand for records which Windows has dropped.
    start: u64,
    places: OnceLock<Result<Places>>,
}

/// What gives a record its path.
#[derive(Default)]
struct Places {
    folders: Folders,
    /// The number of the last record in which each folder was renamed or moved.
    moved: FxHashMap<Reference, u64>,
}

struct Change {
    file: Reference,
    parent: Reference,
    number: u64,
    time: Time,
    reasons: u32,
    is_folder: bool,
    name: String,
}

/// The size of the record at the start of `bytes`, and the record unless it only lists ranges.
fn change(bytes: &[u8]) -> Option<(usize, Option<Change>)> {
    let size = u32_at(bytes, 0)
        .filter(|size| size.is_multiple_of(8) && (56..=LONGEST_RECORD as usize).contains(size))?;
    let bytes = bytes.get(..size)?;
    let width = match u32_at(bytes, 4)? {
        2 => 8,
        3 => 16,
        4 => return Some((size, None)),
        _ => return None,
    };
    let reference = |at| u64_at(bytes, at).map(|both| (both & 0xffff_ffff_ffff, (both >> 48) as u16));
    let at = 8 + 2 * width;
    let name_at = u16_at(bytes, at + 34).filter(|name_at| *name_at == at + 36)?;
    let change = Change {
        file: reference(8)?,
        parent: reference(8 + width)?,
        number: u64_at(bytes, at)?,
        time: filetime_at(bytes, at + 8, "logged")?,
        reasons: u32_at(bytes, at + 16)? as u32,
        is_folder: u32_at(bytes, at + 28)? & IS_FOLDER != 0,
        name: wide(slice(bytes, name_at, u16_at(bytes, at + 32)?)?),
    };
    Some((size, Some(change)))
}

/// Visits each record with its bytes, and with nothing the start of each run of damage.
fn each_change(
    journal: &Evidence,
    span: Range<u64>,
    mut visit: impl FnMut(Range<u64>, Option<Change>) -> Result<()>,
) -> Result<()> {
    let (mut at, mut is_damaged) = (span.start, false);
    while at < span.end {
        let (base, end) = (at, span.end.min(at + BLOCK));
        let block = journal.read(base..end + LONGEST_RECORD)?;
        while at < end {
            let rest = block.get((at - base) as usize..).unwrap_or_default();
            let found = change(rest);
            let was_damaged = std::mem::replace(&mut is_damaged, found.is_none() && is_damaged_at(rest));
            let bytes = at..at + found.as_ref().map_or(8, |(size, _)| *size as u64);
            at = bytes.end;
            match found {
                Some((_, Some(change))) => visit(bytes, Some(change))?,
                None if is_damaged && !was_damaged => visit(bytes, None)?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// Zeroes fill each page to its end.
fn is_damaged_at(bytes: &[u8]) -> bool {
    bytes.iter().take(8).any(|byte| *byte != 0)
}

/// The bits of reasons that a tool wrote by name. One that is not known counts as another change.
pub(crate) fn reasons_named<'a>(names: impl Iterator<Item = &'a str>) -> u32 {
    let bit = |name: &str| {
        let name = name.trim().replace('_', "");
        // MFTECmd gives the bits that it has no name for as a number.
        let known = REASONS.iter().find(|(_, known)| known.eq_ignore_ascii_case(&name)).map(|(bit, _)| *bit);
        known.or_else(|| name.parse().ok()).unwrap_or(0x8000)
    };
    names.map(bit).fold(0, |all, bit| all | bit)
}

/// Reasons pile up until a file is closed, so only a record that has one alone dates it.
pub(crate) fn record(reasons: u32, is_folder: bool, path: &str) -> Record {
    let mut record = match reasons & !STORAGE_CLASS {
        _ if is_folder => Record::routine(),
        CREATED => Record::new(Kind::FileCreated),
        all if all & DELETED != 0 => Record::new(Kind::FileDeleted),
        all if all != 0 && all & !WRITTEN == 0 => Record::new(Kind::FileChanged),
        _ => Record::new(Kind::FileEntry),
    };
    record.set(Field::Outcome, (record.kind == Kind::FileEntry).then_some("seen"));
    record.set(if is_folder { Field::Detail } else { Field::Path }, path);
    record
}

pub(crate) fn read_row(row: &Flat, volume: &str) -> Record {
    let reasons = reasons_named(row.get("UpdateReasons").unwrap_or_default().split('|'));
    let is_folder = row.get("FileAttributes").is_some_and(|attributes| attributes.contains("Directory"));
    record(reasons, is_folder, &path_in(volume, row.get("ParentPath"), row.get("Name").unwrap_or_default()))
}

impl ChangeJournal {
    pub fn recognise(evidence: &Evidence) -> Result<Option<Self>> {
        let mut start = evidence.read(0..8)?.iter().any(|byte| *byte != 0).then_some(0);
        if start.is_none() {
            evidence.scan(evidence.whole(), 0, |offset, bytes, _| {
                start = bytes.iter().position(|byte| *byte != 0).map(|at| (offset + at as u64) / 8 * 8);
                if start.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        let Some(start) = start else { return Ok(None) };
        let first = change(&evidence.read(start..start + LONGEST_RECORD)?).and_then(|(_, change)| change);
        Ok(first.map(|_| Self { start, places: OnceLock::new() }))
    }

    fn places(&self, source: &Source) -> Result<Places> {
        let Some(table) = source.companions.first() else { return Ok(Places::default()) };
        let Some(FileTable { entry_size, .. }) = FileTable::recognise(&table.read(0..32)?) else {
            return Ok(Places::default());
        };
        let mut moved = FxHashMap::default();
        each_change(&source.evidence, self.start..source.evidence.size(), |_, change| {
            let moves = change.filter(|change| change.is_folder && change.reasons & OLD_NAME != 0);
            moved.extend(moves.map(|change| (change.file, change.number)));
            Ok(())
        })?;
        Ok(Places { folders: Folders::of(table, entry_size)?, moved })
    }
}

impl Format for ChangeJournal {
    fn name(&self) -> String {
        "$J".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let places = self.places.get_or_init(|| self.places(source)).as_ref().map_err(Clone::clone)?;
        let volume = source.origin.volume();
        if source.companions.is_empty() {
            out.note("with no $MFT beside it, its files have names and no paths");
        }
        each_change(&source.evidence, part.bytes.start.max(self.start)..part.bytes.end, |bytes, change| {
            out.at_byte(bytes.start);
            let Some(change) = change else {
                out.lose(1, "a record is cut or damaged");
                return Ok(());
            };
            let mut row = Flat::default();
            let names = REASONS.iter().filter(|(bit, _)| change.reasons & bit != 0).map(|(_, name)| *name);
            // The table knows only where a folder ended up.
            let is_steady = |folder| places.moved.get(&folder).is_none_or(|moved| *moved < change.number);
            let folder = places.folders.path(change.parent, is_steady);
            row.push("Name", &*change.name);
            folder.iter().for_each(|folder| row.push("ParentPath", &**folder));
            row.push("EntryNumber", change.file.0.to_string());
            row.push("SequenceNumber", change.file.1.to_string());
            row.push("ParentEntryNumber", change.parent.0.to_string());
            row.push("UpdateSequenceNumber", change.number.to_string());
            row.push("UpdateReasons", Vec::from_iter(names).join("|"));
            let record =
                record(change.reasons, change.is_folder, &path_in(&volume, folder.as_deref(), &change.name));
            out.bytes = bytes;
            out.emit_with(Record { time: Some(change.time), ..record }, 0, &row)
        })
    }
}
