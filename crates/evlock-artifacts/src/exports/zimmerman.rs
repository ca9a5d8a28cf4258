//! PECmd's and MFTECmd's rows. Both write UTC with no zone.

use evlock_core::Result;

use crate::{
    Record,
    flat::Flat,
    host::prefetch,
    ntfs::{UNKNOWN_VOLUME, journal, table},
    output::Output,
    time::Clock,
};

pub(crate) fn runs(row: &Flat, item: u64, out: &mut Output) -> Result<()> {
    let files = row.get("FilesLoaded").unwrap_or_default().split(", ");
    let program = prefetch::program(row.get("ExecutableName").unwrap_or_default(), files);
    let earlier = (0..7).map(|slot| row.get(&format!("PreviousRun{slot}")));
    super::emit_runs(
        &program,
        &Vec::from_iter([row.get("LastRun")].into_iter().chain(earlier)),
        row,
        item,
        out,
    )
}

pub(crate) fn file_entry(row: &Flat, item: u64, out: &mut Output) -> Result<()> {
    table::read_row(row, UNKNOWN_VOLUME, item, out)
}

pub(crate) fn change(row: &Flat, out: &mut Output) -> Record {
    Record {
        time: out.time(Clock::utc(), row.get("UpdateTimestamp"), "logged"),
        ..journal::read_row(row, UNKNOWN_VOLUME)
    }
}
