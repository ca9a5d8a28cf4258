//! Brings a hive that was copied while in use up to date from its transaction logs, as Windows does at its next start.

use std::io::Cursor;

use regf::{BASE_BLOCK_SIZE, marvin32_hash, transaction_log::OldFormatLog};

use crate::{
    bytes::{slice, u32_at, u64_at},
    guard::guarded,
};

const LOG_HEADER: usize = 512;
const ENTRY_HEADER: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Closed,
    Replayed,
    /// It was being written, and no log has the rest.
    Stale,
}

/// A hive grows by no more than its logs hold.
fn write(hive: &mut Vec<u8>, offset: u32, page: &[u8], largest: usize) {
    let start = BASE_BLOCK_SIZE + offset as usize;
    if let end = start + page.len()
        && end <= largest
    {
        hive.resize(hive.len().max(end), 0);
        hive[start..end].copy_from_slice(page);
    }
}

/// The entry at the start of `rest` and its sequence number, if both its hashes hold. The library's own parser has the
/// seed's bytes the wrong way round, and so takes no log that Windows wrote.
fn entry(rest: &[u8]) -> Option<(&[u8], u32)> {
    const SEED: u64 = 0x82ef_4d88_7a4e_55c5;
    let entry = rest
        .get(..u32_at(rest, 4)?)
        .filter(|entry| entry.starts_with(b"HvLE") && entry.len() >= ENTRY_HEADER)?;
    let hashes = [(24, &entry[ENTRY_HEADER..]), (32, &entry[..32])];
    let is_sound = hashes.iter().all(|(at, hashed)| u64_at(entry, *at) == Some(marvin32_hash(hashed, SEED)));
    is_sound.then_some((entry, u32_at(entry, 12)? as u32))
}

/// Each page that an entry holds, with its place among the hive's bins.
fn pages(entry: &[u8]) -> Option<Vec<(u32, &[u8])>> {
    let places = slice(entry, ENTRY_HEADER, 8 * u32_at(entry, 20)?)?;
    let mut at = ENTRY_HEADER + places.len();
    let page = |place: &[u8]| {
        let page = slice(entry, at, u32_at(place, 4)?)?;
        at += page.len();
        Some((u32_at(place, 0)? as u32, page))
    };
    places.chunks(8).map(page).collect()
}

pub(super) fn replay(hive: &mut Vec<u8>, mut logs: Vec<Vec<u8>>) -> State {
    let sequence = |file: &[u8], at| u32_at(file, at).unwrap_or_default() as u32;
    let finished = sequence(hive, 8);
    if sequence(hive, 4) == finished {
        return State::Closed;
    }
    let largest = hive.len() + logs.iter().map(Vec::len).sum::<usize>();
    logs.sort_by_key(|log| sequence(log, 4));
    let (mut next, mut state) = (None, State::Stale);
    for log in logs.iter().filter(|log| log.starts_with(b"regf") && sequence(log, 4) >= finished) {
        // The second log must go on where the first ends.
        let (mut rest, mut wanted) =
            (log.get(LOG_HEADER..).unwrap_or_default(), next.unwrap_or(sequence(log, 4)));
        while let Some((entry, _)) = entry(rest).filter(|(_, number)| *number == wanted) {
            pages(entry).into_iter().flatten().for_each(|(offset, page)| write(hive, offset, page, largest));
            (rest, wanted) = (&rest[entry.len()..], wanted.wrapping_add(1));
            (next, state) = (Some(wanted), State::Replayed);
        }
        // Before Windows 8.1, a log is one set of pages.
        let old = rest
            .starts_with(b"DIRT")
            .then(|| guarded(|| OldFormatLog::parse(Cursor::new(log)).ok()))
            .flatten()
            .flatten();
        if let Some(old) = old.filter(|old| u64_at(hive, 12).is_some_and(|written| old.can_apply_to(written)))
        {
            old.dirty_pages.iter().for_each(|page| write(hive, page.offset, &page.data, largest));
            state = State::Replayed;
        }
    }
    state
}
