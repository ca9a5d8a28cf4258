//! The entries of the value `AppCompatCache`, from XP to Windows 11, as libyal's winreg-kb describes them.

use crate::{
    Field, Kind, Record, Time,
    bytes::{filetime_at, slice, u16_at, u32_at, wide},
    output::Output,
};

type Entry = (String, Option<Time>);

const MEANING: &str = "file modified";
const LONG_HEADER: usize = 128;

/// With nothing in the place of one that is damaged; and nothing at all if the version is unknown.
fn entries(data: &[u8]) -> Option<Vec<Option<Entry>>> {
    let count = u32_at(data, 4)?.min(data.len());
    Some(match u32_at(data, 0)? {
        0xdead_beef => {
            let slots = data.get(400..)?.chunks_exact(552).take(count);
            slots
                .map(|slot| (wide(&slot[..528]), filetime_at(slot, 528, MEANING)))
                .filter(|(path, _)| !path.is_empty())
                .map(Some)
                .collect()
        }
        0xbadc_0ffe => table(data, 8, count, [24, 32]),
        0xbadc_0fee => table(data, LONG_HEADER, count, [32, 48]),
        header @ (0x30 | 0x34) => chain(data, header, false),
        _ if data.get(LONG_HEADER + 1..LONG_HEADER + 4) == Some(b"0ts") => chain(data, LONG_HEADER, true),
        _ if data.len() == LONG_HEADER => Vec::new(),
        _ => return None,
    })
}

/// Rows that point to their paths. `sizes` are those of a row with 32 and with 64 bits.
fn table(data: &[u8], start: usize, count: usize, sizes: [usize; 2]) -> Vec<Option<Entry>> {
    const MOST_ROWS: usize = 4096;
    const LONGEST_PATH: usize = 4096;
    // With 64 bits, padding stands where the pointer would.
    let is_wide = u32_at(data, start + 4) == Some(0);
    let (pointer_at, time_at) = if is_wide { (8, 16) } else { (4, 8) };
    let row = |number: usize| {
        let at = start + number * sizes[usize::from(is_wide)];
        let length = u16_at(data, at).filter(|length| *length <= LONGEST_PATH && number < MOST_ROWS)?;
        Some((
            wide(slice(data, u32_at(data, at + pointer_at)?, length)?),
            filetime_at(data, at + time_at, MEANING),
        ))
    };
    (0..count.min(MOST_ROWS + 1)).map(row).collect()
}

/// Entries that each give their own size. Those of Windows 8 have a package's name and two sets of flags before the time.
fn chain(data: &[u8], mut at: usize, has_package: bool) -> Vec<Option<Entry>> {
    let mut entries = Vec::new();
    while data.get(at..).is_some_and(|rest| rest.iter().any(|byte| *byte != 0)) {
        let is_marked = data.get(at + 1..at + 4) == Some(b"0ts");
        let body = u32_at(data, at + 8).and_then(|size| slice(data, at + 12, size)).filter(|_| is_marked);
        entries.push(body.and_then(|body| {
            let path = slice(body, 2, u16_at(body, 0)?)?;
            let after = 2 + path.len();
            let time_at = if has_package { after + 2 + u16_at(body, after)? + 8 } else { after };
            Some((wide(path), filetime_at(body, time_at, MEANING)))
        }));
        let Some(body) = body else { break };
        at += 12 + body.len();
    }
    entries
}

pub(super) fn records(data: &[u8], out: &mut Output) -> Vec<Record> {
    let mut records = Vec::new();
    for (position, entry) in entries(data).unwrap_or(vec![None]).into_iter().enumerate() {
        let Some((path, time)) = entry else {
            out.lose(1, "an entry of the Shimcache is damaged, or of an unknown version");
            continue;
        };
        // A store app's entry is a list parted by tabs, and no path.
        let mut record = if path.contains('\t') || path.is_empty() {
            Record::routine()
        } else {
            Record::new(Kind::Shimcache)
        };
        record.set(Field::Path, Some(&*path).filter(|_| record.kind == Kind::Shimcache));
        record.whole.add("CacheEntryPosition", &position.to_string(), true);
        record.whole.add("Path", &path, false);
        records.push(Record { time, ..record });
    }
    records
}
