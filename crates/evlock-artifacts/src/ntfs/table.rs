//! `$MFT`: a record for each name of each entry.

use std::sync::OnceLock;

use evlock_core::{Result, text::Encoding};
use mft::{
    MftEntry, Timestamp,
    attribute::{MftAttributeContent, MftAttributeType},
};

use super::folders::{self, Folders, each_entry};
use crate::{
    Field, Kind, Record, Source,
    bytes::u32_at,
    flat::Flat,
    format::{Format, Part, Scope},
    guard::guarded,
    output::Output,
    time::Clock,
    windows::steps::describe_mark,
};

const MARK: &str = ":Zone.Identifier";
/// A row gives an entry, and may give its deletion.
const RECORDS_OF_ROW: u64 = 2;

pub(crate) struct FileTable {
    pub(super) entry_size: u64,
    folders: OnceLock<Result<Folders>>,
}

/// A row's path, or only its name if its folder is not known.
pub(super) fn path_in(volume: &str, folder: Option<&str>, name: &str) -> String {
    let folder = folder.and_then(|path| path.strip_prefix('.')).filter(|path| !path.contains("PathUnknown"));
    folder.map_or(name.into(), |folder| format!("{volume}{folder}\\{name}"))
}

/// The records of a row with MFTECmd's names, whose times are UTC.
pub(crate) fn read_row(row: &Flat, volume: &str, item: u64, out: &mut Output) -> Result<()> {
    let path = path_in(volume, row.get("ParentPath"), row.get("FileName").unwrap_or_default());
    read_file(row, &path, item, out)
}

pub(crate) fn read_file(row: &Flat, path: &str, item: u64, out: &mut Output) -> Result<()> {
    let mark = row.get("ZoneIdContents").unwrap_or_default();
    let is_from_outside = mark.contains("ZoneId=3") || mark.contains("ZoneId=4");
    let is = |name| row.truth(name) == Some(true);
    let mut record = Record::new(Kind::FileEntry);
    match path.strip_suffix(MARK).filter(|_| is_from_outside) {
        Some(file) => {
            record.kind = Kind::FileStream;
            record.set(Field::Path, file);
            record.set(Field::Target, &MARK[1..]);
            describe_mark(&mut record, mark);
        }
        None if is("IsDirectory") || is("IsDir") || is("IsAds") => {
            record = Record::routine();
            record.set(Field::Detail, path);
        }
        None => _ = record.set(Field::Path, path),
    }
    if record.kind != Kind::FileStream {
        // Any program can set the time under 0x10. MFTECmd leaves out the other where the two agree.
        record.time = out.time(Clock::utc(), row.first(&["Created0x30", "Created0x10"]), "created");
    }
    let is_deleted = record.kind == Kind::FileEntry && row.truth("InUse") == Some(false);
    // Nothing in an entry says when it was given up.
    let deletion = is_deleted.then(|| Record { kind: Kind::FileDeleted, time: None, ..record.clone() });
    record.set(Field::Outcome, is_deleted.then_some("deleted"));
    let first = item * RECORDS_OF_ROW;
    (first..)
        .zip([record].into_iter().chain(deletion))
        .try_for_each(|(item, record)| out.emit_with(record, item, row))
}

fn add_times(row: &mut Flat, names: [&'static str; 4], times: [Timestamp; 4]) {
    names.into_iter().zip(times).for_each(|(name, time)| row.push(name, time.to_string()));
}

/// One for each name, and for each name one for each further stream. Nothing if an attribute is damaged.
fn rows(entry: &MftEntry, number: u64, folders: &Folders) -> Option<Vec<Flat<'static>>> {
    let (mut shared, mut streams) = (Flat::default(), Vec::new());
    let (header, is_base) = (&entry.header, entry.header.is_base_record());
    shared.push("EntryNumber", if is_base { number } else { header.base_reference.entry }.to_string());
    shared.push(
        "SequenceNumber",
        if is_base { header.sequence } else { header.base_reference.sequence }.to_string(),
    );
    // A further entry is given up when its file no longer needs it, so that shows no deletion.
    if is_base {
        shared.push("InUse", entry.is_allocated().to_string());
    }
    let wanted = vec![MftAttributeType::StandardInformation, MftAttributeType::DATA];
    for attribute in entry.iter_attributes_matching(Some(wanted)) {
        let attribute = attribute.ok()?;
        match &attribute.data {
            MftAttributeContent::AttrX10(times) => add_times(
                &mut shared,
                ["Created0x10", "LastModified0x10", "LastRecordChange0x10", "LastAccess0x10"],
                [times.created, times.modified, times.mft_modified, times.accessed],
            ),
            _ if attribute.header.is_continuation() => {}
            _ if attribute.header.name.is_empty() => {
                shared.push("FileSize", attribute.header.value_size().to_string())
            }
            content => {
                let text = content.as_data().map(|data| Encoding::Utf8.text(data.data()).into_owned());
                streams.push((format!(":{}", attribute.header.name.to_utf8_string()), text));
            }
        }
    }
    let mut rows = Vec::new();
    for name in folders::names(entry) {
        for (stream, text) in [&(String::new(), None)].into_iter().chain(&streams) {
            let mut row = Flat(shared.0.clone());
            row.push("ParentEntryNumber", name.parent.entry.to_string());
            folders
                .path((name.parent.entry, name.parent.sequence), |_| true)
                .into_iter()
                .for_each(|path| row.push("ParentPath", path));
            row.push("FileName", name.name.to_utf8_string() + stream);
            let is_folder = entry.is_dir() || name.flags.bits() & 0x1000_0000 != 0;
            row.push("IsDirectory", is_folder.to_string());
            row.push("IsAds", (!stream.is_empty()).to_string());
            add_times(
                &mut row,
                ["Created0x30", "LastModified0x30", "LastRecordChange0x30", "LastAccess0x30"],
                [name.created, name.modified, name.mft_modified, name.accessed],
            );
            text.iter().filter(|_| stream == MARK).for_each(|text| row.push("ZoneIdContents", text.clone()));
            rows.push(row);
        }
    }
    Some(rows)
}

impl FileTable {
    pub fn recognise(magic: &[u8]) -> Option<Self> {
        let entry_size =
            u32_at(magic, 28).filter(|size| matches!(size, 1024 | 4096) && magic.starts_with(b"FILE"))?;
        Some(Self { entry_size: entry_size as u64, folders: OnceLock::new() })
    }
}

impl Format for FileTable {
    fn name(&self) -> String {
        "$MFT".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let folders = self.folders.get_or_init(|| Folders::of(&source.evidence, self.entry_size));
        let (folders, volume) = (folders.as_ref().map_err(Clone::clone)?, source.origin.volume());
        each_entry(&source.evidence, self.entry_size, part.bytes.clone(), |number, bytes| {
            if bytes.starts_with(&[0; 4]) {
                return Ok(());
            }
            out.bytes = number * self.entry_size..number * self.entry_size + bytes.len() as u64;
            out.at_byte(out.bytes.start);
            let entry = folders::parsed(number, bytes).filter(|_| bytes.len() as u64 == self.entry_size);
            let Some(rows) = entry.and_then(|entry| guarded(|| rows(&entry, number, folders))?) else {
                out.lose(1, "an entry is cut or damaged");
                return Ok(());
            };
            (0..).zip(&rows).try_for_each(|(item, row)| read_row(row, &volume, item, out))
        })
    }
}
