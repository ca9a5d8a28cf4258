//! Readers for forensic artifacts. Each turns the bytes of one piece of evidence into records, and
//! can read one record again from where it lies.

mod archive;
mod browser;
mod bytes;
mod cloud;
mod collection;
mod dialect;
mod explorer;
mod exports;
mod fields;
mod flat;
mod format;
mod guard;
mod host;
mod json;
mod key_value;
mod mail;
mod mapping;
mod network;
mod ntfs;
mod options;
mod output;
mod recognise;
mod record;
mod registry;
mod rereader;
mod table;
mod text;
mod time;
mod virustotal;
mod whole;
mod windows;

use std::sync::Arc;

pub use collection::{Collection, FilePlace, Machine, Machines};
use evlock_core::{Digest, Error, Evidence, Result};
pub use fields::{parse_url, protocol, refanged, undoubled};
pub use options::Options;
pub use record::{Field, Kind, Position, Record, Time};
pub use rereader::Rereader;
use serde::{Deserialize, Serialize};
pub use whole::{Said, Whole};
pub use windows::channels_of_event;

use crate::{
    format::{Format, Part},
    output::Output,
};

/// What came of reading one file, or one member of an archive.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadSummary {
    pub member: Option<String>,
    /// Absent if it was skipped.
    pub format: Option<String>,
    /// The tool whose output this is, if it is not the artifact itself.
    pub imported_from: Option<String>,
    /// Whether it keeps only some events of its kinds, or the last of each, and so shows no absence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    /// Its path through any archives, if its times have no year of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yearless: Option<String>,
    pub records: u64,
    pub lost: u64,
    /// Why it was skipped or records were lost, with the place; and what was assumed.
    pub notes: Vec<String>,
}

impl ReadSummary {
    /// Whether it was skipped though its content may hold events.
    pub fn is_unread(&self) -> bool {
        let holds_none = |note: &String| [recognise::EMPTY, recognise::GROUND_TRUTH].contains(&note.as_str());
        self.format.is_none() && !self.notes.iter().any(holds_none)
    }
}

/// One file of a case.
#[derive(Clone)]
pub struct Source {
    pub evidence: Arc<Evidence>,
    /// See [`Collection::companions_of`].
    pub companions: Vec<Arc<Evidence>>,
    pub origin: FilePlace,
}

impl Source {
    /// A file of which nothing else is known.
    pub fn alone(evidence: Arc<Evidence>) -> Self {
        Self { evidence, companions: Vec::new(), origin: FilePlace::default() }
    }

    /// Its own first, and then its companions'.
    pub fn digests(&self) -> impl Iterator<Item = Digest> {
        [&self.evidence].into_iter().chain(&self.companions).map(|file| file.record().sha256)
    }
}

/// Gives each record of `source` to `sink`, in a fixed order. Damage is told in the readings; an error
/// is the sink's own, or a failure to read the bytes.
pub fn read(
    source: &Source,
    options: &Options,
    sink: &mut dyn FnMut(Record) -> Result<()>,
) -> Result<Vec<ReadSummary>> {
    let mut readings = Vec::new();
    archive::walk(source, None, &mut |unit| {
        readings.push(read_unit(unit, options, sink, |_| true)?);
        Ok(())
    })?;
    Ok(readings)
}

/// What [`read`] would give, if no reader takes any part of `source`. It reads no more than that needs.
pub fn skipped(source: &Source, options: &Options) -> Result<Option<Vec<ReadSummary>>> {
    let (mut readings, mut is_taken) = (Vec::new(), false);
    let walked = archive::walk(source, None, &mut |unit| {
        let reading = read_unit(unit, options, &mut |_| Ok(()), |format| format.may_skip())?;
        is_taken = reading.format.is_some();
        readings.push(reading);
        if is_taken { Err(Error::Unfinished("the walk ends here".into())) } else { Ok(()) }
    });
    if is_taken { Ok(None) } else { walked.map(|()| Some(readings)) }
}

fn read_unit(
    unit: archive::Unit,
    options: &Options,
    sink: &mut dyn FnMut(Record) -> Result<()>,
    needs_reading: fn(&dyn Format) -> bool,
) -> Result<ReadSummary> {
    let mut out = Output::new(unit.member.clone(), options, sink);
    if let Some(damage) = &unit.damage {
        out.lose(1, damage);
    }
    let mut name = None;
    if let Some(content) = &unit.content {
        match recognise::recognise(content, options)? {
            Ok(format) => {
                if needs_reading(&*format) {
                    out.begin(&*format, &content.origin);
                    format.read(content, &Part::all(content), &mut out)?;
                }
                name = Some(format.name());
            }
            Err(reason) => out.note(reason),
        }
    }
    Ok(out.finish(name.as_deref()))
}

/// A time as people write it, with `options`' zone if it has none.
pub fn parse_time(text: &str, options: &Options) -> Option<Time> {
    options.clock().read(text, "stated").ok()
}
