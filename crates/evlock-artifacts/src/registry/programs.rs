//! What a hive remembers of programs: Amcache, Shimcache, BAM and UserAssist.

use super::{Visit, cells::Value, shimcache};
use crate::{
    Field, Kind, Record, Time,
    bytes::{filetime_at, u32_at},
    host::amcache_hashes_whole,
    ntfs::UNKNOWN_VOLUME,
    output::Output,
};

/// The ids that UserAssist writes for a path's start, from KnownFolders.h.
const KNOWN_FOLDERS: [(&str, &str); 5] = [
    ("{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}", r"Windows\System32"),
    ("{D65231B0-B2F1-4857-A4CE-A8E7C6EA7D27}", r"Windows\SysWOW64"),
    ("{F38BF404-1D43-42F2-9305-67DE0B28FC23}", "Windows"),
    ("{6D809377-6AF0-444B-8957-A3773F02200E}", "Program Files"),
    ("{7C5A40EF-A0FB-4BFC-874A-C0F2E0B9FA8E}", "Program Files (x86)"),
];

pub(super) fn find(visit: &mut Visit, out: &mut Output) {
    let folded = visit.folded.clone();
    match Vec::from_iter(folded.split('\\'))[..] {
        ["amcache", "root", "inventoryapplicationfile", _] => {
            inventoried(visit, visit.text("LowerCaseLongPath"), "FileId", "Size");
        }
        ["amcache", "root", "inventorydriverbinary", _] => {
            inventoried(visit, Some(visit.key.name.replace('/', "\\")), "DriverId", "ImageSize");
        }
        ["amcache", "root", "file", _, _] => inventoried(visit, visit.text("15"), "101", "6"),
        ["hklm", "system", _, "control", "session manager", "appcompatcache" | "appcompatibility"] => {
            visit.take_values(|value| match value.name.as_str() {
                "AppCompatCache" => shimcache::records(&value.data, out),
                _ => Vec::new(),
            });
        }
        ["hklm", "system", _, "services", "bam" | "dam", .., "usersettings", _] => {
            let user = visit.key.name.clone();
            visit.take_values(|value| Vec::from_iter(moderated(value, &user)));
        }
        ["hkcu", .., "explorer", "userassist", _, "count"] => {
            let mut sharing = std::collections::HashMap::<_, usize>::new();
            visit.values.iter().for_each(|value| *sharing.entry(last_run(value)).or_default() += 1);
            // Windows fills a new profile's Start menu by entries with made-up counts, all of one instant.
            visit.take_values(|value| vec![assisted(value, sharing[&last_run(value)] > 2)])
        }
        _ => {}
    }
}

fn inventoried(visit: &mut Visit, path: Option<String>, id: &str, size: &str) {
    let mut record = Record { time: visit.key.last_written("inventoried"), ..Record::new(Kind::Amcache) };
    record.set(Field::Path, path.as_deref());
    let in_hex = |size: &Value| u64::from_str_radix(size.text()?.strip_prefix("0x")?, 16).ok();
    let size = visit
        .value(size)
        .and_then(|size| size.number().or_else(|| in_hex(size)))
        .map(|size| size.to_string());
    let id = visit.text(id).filter(|_| amcache_hashes_whole(size.as_deref()));
    record.set(Field::Sha1, id.as_deref().and_then(|id| id.strip_prefix("0000")));
    if !record.fields.is_empty() {
        visit.add_whole_key(record);
    }
}

/// The last run of a program, or if `program` is an app's id or has not run, a mention of it.
pub(crate) fn launched(program: &str, time: Option<Time>) -> Record {
    let folder = KNOWN_FOLDERS.iter().find_map(|(id, folder)| Some((folder, program.strip_prefix(id)?)));
    let path = folder.map_or(program.into(), |(folder, rest)| format!("{UNKNOWN_VOLUME}\\{folder}{rest}"));
    let mut record =
        if time.is_some() && path.contains('\\') { Record::new(Kind::LastRun) } else { Record::routine() };
    record.set(if record.kind == Kind::LastRun { Field::Path } else { Field::Mention }, &*path);
    Record { time, ..record }
}

fn moderated(value: &Value, user: &str) -> Option<Record> {
    let time = filetime_at(&value.data, 0, "last started or ended").filter(|_| value.data.len() >= 24)?;
    let mut record = launched(&value.name, Some(time));
    record.set(Field::UserId, user);
    record.whole.add("Binary", &value.name, false);
    Some(record)
}

fn last_run(value: &Value) -> Option<[u8; 8]> {
    value.data.get(if value.data.len() == 16 { 8 } else { 60 }..)?.first_chunk().copied()
}

fn assisted(value: &Value, is_seeded: bool) -> Record {
    let turned = |c: char| match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    };
    let name = String::from_iter(value.name.chars().map(turned));
    // Before Windows 7, the count begins at five.
    let (count, time_at) = match (value.data.len(), u32_at(&value.data, 4).unwrap_or(0)) {
        (16, count) if name.starts_with("UEME_RUNPATH:") => (count.saturating_sub(5), 8),
        (72, count) => (count, 60),
        _ => (0, 0),
    };
    // A program that only had the focus is listed too, with no runs.
    let time = filetime_at(&value.data, time_at, "last run").filter(|_| count > 0);
    let mut record =
        Record { time, ..launched(name.trim_start_matches("UEME_RUNPATH:"), time.filter(|_| !is_seeded)) };
    record.whole.add("Name", &name, false);
    record.whole.add("NumberOfExecutions", &count.to_string(), true);
    record
}
