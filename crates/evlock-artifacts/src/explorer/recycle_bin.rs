//! The Recycle Bin's `$I` files, and XP's `INFO2`, as libyal's dtformats describes them.

use evlock_core::Result;

use crate::{
    Field, Kind, Record, Source,
    bytes::{filetime_at, slice, u32_at, u64_at, wide},
    format::{Format, Part, Scope},
    output::Output,
};

const INFO2_HEADER: usize = 20;
const INFO2_ENTRY: usize = 800;

pub(crate) enum RecycleBin {
    /// With where its path begins.
    OneFile(usize),
    Info2,
}

impl RecycleBin {
    pub fn recognise(magic: &[u8], size: u64) -> Option<Self> {
        let has_path =
            |at: usize| matches!(slice(magic, at, 4), Some([_, 0, b':', 0] | [b'\\', 0, b'\\', 0]));
        match u64_at(magic, 0)? {
            1 if has_path(24) && size <= 544 => Some(Self::OneFile(24)),
            2 if has_path(28) && size <= 1 << 17 => Some(Self::OneFile(28)),
            _ => (u32_at(magic, 0)? == 5 && u32_at(magic, 12)? == INFO2_ENTRY).then_some(Self::Info2),
        }
    }
}

/// Nothing if the path does not end, since a cut one may be another file's.
fn deletion(path: &[u8], size: Option<u64>, time: Option<crate::Time>, source: &Source) -> Option<Record> {
    path.as_chunks::<2>().0.iter().find(|unit| **unit == [0, 0])?;
    let (mut record, path) = (Record { time, ..Record::new(Kind::FileDeleted) }, wide(path));
    record.set(Field::Path, &*path);
    // Each account has a folder of its own in the bin.
    record.set(
        Field::UserId,
        source.origin.steps().iter().rev().nth(1).map(String::as_str).filter(|id| id.starts_with("S-1-")),
    );
    record.whole.add("FileName", &path, false);
    record.whole.add("FileSize", &size?.to_string(), true);
    Some(record)
}

impl Format for RecycleBin {
    fn name(&self) -> String {
        "Recycle Bin".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, _: &Part, out: &mut Output) -> Result<()> {
        const MEANING: &str = "moved to the Recycle Bin";
        let Some(bytes) = super::whole(source, out)? else { return Ok(()) };
        let (start, size) =
            if let Self::Info2 = self { (INFO2_HEADER, INFO2_ENTRY) } else { (0, bytes.len()) };
        for (at, entry) in
            (start as u64..).step_by(size).zip(bytes.get(start..).unwrap_or_default().chunks(size))
        {
            let record = match self {
                Self::OneFile(path_at) => {
                    deletion(&entry[*path_at..], u64_at(entry, 8), filetime_at(entry, 16, MEANING), source)
                }
                Self::Info2 => entry.get(280..).and_then(|path| {
                    deletion(
                        path,
                        u32_at(entry, 276).map(|size| size as u64),
                        filetime_at(entry, 268, MEANING),
                        source,
                    )
                }),
            };
            out.bytes = at..at + entry.len() as u64;
            out.at_byte(at);
            match record {
                Some(record) => out.emit(record, 0)?,
                None => out.lose(1, "an entry is cut"),
            }
        }
        Ok(())
    }
}
