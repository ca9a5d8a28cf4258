//! The folders of a file table, by which a name gets its path.

use evlock_core::{Evidence, Result};
use mft::{
    FileNameAttr, MftEntry,
    attribute::{MftAttributeContent, MftAttributeType, x30::FileNamespace},
};
use rustc_hash::FxHashMap;

use crate::{bytes::u16_at, guard::guarded};

const ROOT: u64 = 5;
const LONGEST_PATH: usize = 32_767;
const ENTRIES_AT_ONCE: u64 = 256;

/// An entry's number, and how often that number had been given out.
pub(super) type Reference = (u64, u16);

struct Folder {
    sequence: u16,
    is_in_use: bool,
    parent: Reference,
    name: String,
}

#[derive(Default)]
pub(super) struct Folders(FxHashMap<u64, Folder>);

/// Visits the number and the bytes of each entry that begins in `bytes`.
pub(super) fn each_entry(
    table: &Evidence,
    entry_size: u64,
    bytes: std::ops::Range<u64>,
    mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let step = entry_size * ENTRIES_AT_ONCE;
    for start in (bytes.start.next_multiple_of(entry_size)..bytes.end).step_by(step as usize) {
        let block = table.read(start..bytes.end.min(start + step))?;
        (start / entry_size..)
            .zip(block.chunks(entry_size as usize))
            .try_for_each(|(number, entry)| visit(number, entry))?;
    }
    Ok(())
}

/// Nothing if it is damaged, or was torn while it was written.
pub(super) fn parsed(number: u64, bytes: &[u8]) -> Option<MftEntry> {
    let entry = guarded(|| MftEntry::from_buffer(bytes.into(), number).ok())??;
    match entry.valid_fixup? {
        true => Some(entry),
        // A tool that reads through the file system gets entries whose sectors are mended already.
        false => guarded(|| MftEntry::from_buffer_skip_fixup(bytes.into(), number).ok())?
            .filter(|entry| is_mended(entry, bytes)),
    }
}

fn is_mended(entry: &MftEntry, bytes: &[u8]) -> bool {
    let saved_at = |sector: usize| usize::from(entry.header.usa_offset) + 2 * sector;
    let is_used = |sector: &usize| 512 * sector - 2 < entry.header.used_entry_size as usize;
    (1..usize::from(entry.header.usa_size))
        .take_while(is_used)
        .all(|sector| u16_at(bytes, 512 * sector - 2) == u16_at(bytes, saved_at(sector)))
}

/// One for each hard link. An 8.3 name counts only where the entry has no other.
pub(super) fn names(entry: &MftEntry) -> Vec<FileNameAttr<'_>> {
    let all = entry.iter_attributes_matching(Some(vec![MftAttributeType::FileName])).map_while(Result::ok);
    let mut names = Vec::from_iter(all.filter_map(|attribute| match attribute.data {
        MftAttributeContent::AttrX30(name) => Some(name),
        _ => None,
    }));
    if names.iter().any(|name| name.namespace != FileNamespace::DOS) {
        names.retain(|name| name.namespace != FileNamespace::DOS);
    }
    names
}

impl Folders {
    pub fn of(table: &Evidence, entry_size: u64) -> Result<Self> {
        const FLAGS_AT: usize = 22;
        const BASE_AT: usize = 32;
        let mut folders = FxHashMap::<u64, Folder>::default();
        each_entry(table, entry_size, table.whole(), |number, bytes| {
            // A folder's name may lie in a further entry of its own, which does not say that it is a folder's.
            let may_name_one = u16_at(bytes, FLAGS_AT).is_some_and(|flags| flags & 2 != 0)
                || crate::bytes::u64_at(bytes, BASE_AT).is_some_and(|base| base != 0);
            let Some(entry) = may_name_one.then(|| parsed(number, bytes)).flatten() else { return Ok(()) };
            let Some(name) = guarded(|| names(&entry).into_iter().next()).flatten() else { return Ok(()) };
            let (header, is_base) = (&entry.header, entry.header.is_base_record());
            let (own, sequence) = if is_base {
                (number, header.sequence)
            } else {
                (header.base_reference.entry, header.base_reference.sequence)
            };
            let is_long = name.namespace != FileNamespace::DOS;
            if (is_base || entry.is_allocated()) && (is_long || !folders.contains_key(&own)) {
                let (parent, name) = ((name.parent.entry, name.parent.sequence), name.name.to_utf8_string());
                folders.insert(own, Folder { sequence, is_in_use: entry.is_allocated(), parent, name });
            }
            Ok(())
        })?;
        Ok(Self(folders))
    }

    /// As MFTECmd writes it, with a dot for the root. Nothing if a folder on the way has since given its entry to
    /// another, or is not `is_steady`.
    pub fn path(&self, mut reference: Reference, is_steady: impl Fn(Reference) -> bool) -> Option<String> {
        let (mut steps, mut length) = (Vec::new(), 0);
        while reference.0 != ROOT {
            let folder =
                self.0.get(&reference.0).filter(|_| length < LONGEST_PATH && is_steady(reference))?;
            // Deleting a folder counts its sequence up.
            let is_same = folder.sequence == reference.1
                || !folder.is_in_use && folder.sequence == reference.1.wrapping_add(1);
            steps.push(is_same.then_some(folder.name.as_str())?);
            (reference, length) = (folder.parent, length + 64.max(folder.name.len()));
        }
        steps.push(".");
        steps.reverse();
        Some(steps.join("\\"))
    }
}
