//! Jump lists, as libyal's dtformats describes them.

use std::io::{Cursor, Read};

use evlock_core::Result;

use super::link::{self, Link};
use crate::{
    Field, Kind, Record, Source, Time,
    bytes::{filetime_at, narrow, slice, u16_at, u32_at, wide},
    format::{Format, Part, Scope},
    guard::guarded,
    output::Output,
};

const CATEGORY_END: &[u8] = b"\xab\xfb\xbf\xba";
/// Streams may share sectors, so a small file could otherwise stand for any amount of data.
const MOST_READINGS: u64 = 4;

pub(crate) enum JumpList {
    /// Windows keeps it, of what a program opened.
    Automatic,
    /// The program keeps it, and may put anything in it.
    Custom,
}

/// An entry of the stream `DestList`.
struct Destination {
    stream: String,
    machine: String,
    time: Option<Time>,
    is_pinned: bool,
    path: String,
}

/// With nothing in the place of the rest, if the list is damaged.
fn destinations(list: &[u8]) -> Vec<Option<Destination>> {
    let (is_old, mut at) = (u32_at(list, 0) == Some(1), 32);
    let mut next = || {
        let entry = list.get(at..)?;
        let length_at = if is_old { 112 } else { 128 };
        let path = slice(entry, length_at + 2, 2 * u16_at(entry, length_at)?)?;
        let end = length_at + 2 + path.len();
        at += if is_old { end } else { end + 4 + u32_at(entry, end)? };
        Some(Destination {
            stream: format!("{:x}", u32_at(entry, 88)?),
            machine: narrow(&entry[72..88]),
            time: filetime_at(entry, 100, "last opened"),
            is_pinned: u32_at(entry, 108)? != u32::MAX as usize,
            path: wide(path),
        })
    };
    let mut all = Vec::new();
    while all.len() < u32_at(list, 4).unwrap_or(0) && !matches!(all.last(), Some(None)) {
        all.push(next());
    }
    all
}

/// The name and the bytes of each stream.
fn streams(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).ok()?;
    let names = Vec::from_iter(
        file.read_root_storage().filter(cfb::Entry::is_stream).map(|entry| entry.name().to_owned()),
    );
    let mut room = MOST_READINGS * bytes.len() as u64;
    let read = |name: String| {
        let mut data = Vec::new();
        // What was read of a damaged stream is told apart when it is parsed.
        let _ = file.open_stream(&name).and_then(|stream| stream.take(room).read_to_end(&mut data));
        room -= data.len() as u64;
        (name, data)
    };
    Some(names.into_iter().map(read).collect())
}

impl Destination {
    /// Windows pins some folders itself, and a user can pin what they never opened.
    fn record(&self, link: Option<&Link>, source: &Source) -> Record {
        let is_path = |path: &&str| path.get(1..2) == Some(":") || path.starts_with(r"\\");
        let path = Some(&*self.path).filter(is_path).or(link.and_then(Link::target).filter(is_path));
        let mut record = Record::routine();
        match path.filter(|_| !self.is_pinned) {
            Some(path) => {
                record = Record::new(Kind::FileOpened);
                record.set(Field::Path, path);
            }
            None => _ = record.set(Field::Detail, &*self.path),
        }
        record.set(Field::User, source.origin.user().as_deref());
        record.whole.add("Path", &self.path, false);
        record.whole.add("Hostname", &self.machine, false);
        Record { time: self.time, locator: Some(format!("DestList entry {}", self.stream)), ..record }
    }
}

fn automatic(bytes: &[u8], source: &Source, out: &mut Output) -> Vec<Record> {
    let Some(streams) = guarded(|| streams(bytes)).flatten() else {
        out.lose(1, "the jump list's directory is damaged");
        return Vec::new();
    };
    let (mut records, mut links, mut list) = (Vec::new(), std::collections::BTreeMap::new(), &[][..]);
    for (name, data) in &streams {
        match Link::of(data) {
            _ if name == "DestList" => list = data,
            _ if name == "DestListPropertyStore" => {}
            Some(link) => {
                records.push(Record { locator: Some(format!("stream {name}")), ..link.record() });
                links.insert(name, link);
            }
            None => out.lose(1, "a shortcut is cut or damaged"),
        }
    }
    for destination in destinations(list) {
        match destination {
            Some(one) => records.push(one.record(links.get(&one.stream), source)),
            None => out.lose(1, "the list of destinations is cut or damaged"),
        }
    }
    records
}

impl JumpList {
    pub fn recognise(source: &Source, magic: &[u8]) -> Option<Self> {
        let name = source.origin.name().to_lowercase();
        let holds = |mark: &[u8]| memchr::memmem::find(magic, mark).is_some();
        if magic.starts_with(b"\xd0\xcf\x11\xe0") {
            let has_list = || holds(b"D\0e\0s\0t\0L\0i\0s\0t\0");
            return (name.ends_with(".automaticdestinations-ms") || has_list()).then_some(Self::Automatic);
        }
        let is_custom =
            || name.ends_with(".customdestinations-ms") || holds(link::MAGIC) || holds(CATEGORY_END);
        (magic.starts_with(b"\x02\0\0\0") && u32_at(magic, 8) == Some(0) && is_custom())
            .then_some(Self::Custom)
    }
}

impl Format for JumpList {
    fn name(&self) -> String {
        "jump list".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, _: &Part, out: &mut Output) -> Result<()> {
        let Some(bytes) = super::whole(source, out)? else { return Ok(()) };
        if let Self::Automatic = self {
            return (0..)
                .zip(automatic(&bytes, source, out))
                .try_for_each(|(item, record)| out.emit(record, item));
        }
        let mut at = 0;
        while let Some(start) = memchr::memmem::find(&bytes[at..], link::MAGIC).map(|found| at + found) {
            out.at_byte(start as u64);
            let Some(link) = Link::of(&bytes[start..]) else {
                out.lose(1, "a shortcut is cut or damaged, and what follows is lost");
                break;
            };
            at = start + link.size;
            out.bytes = start as u64..at as u64;
            out.emit(link.record(), 0)?;
        }
        Ok(())
    }
}
