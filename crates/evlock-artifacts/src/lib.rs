//! Readers for forensic artifacts. Each turns the bytes of one piece of evidence into records, and
//! can read one record again from where it lies.

mod record;

use std::sync::Arc;

use evlock_core::{Evidence, Result};
pub use record::{Field, Kind, Position, Record, Time};
use serde::{Deserialize, Serialize};

/// What the records depend on, beside the bytes.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub keep_raw: bool,
}

impl Options {
    /// `mapping` is the content of a file that names unusual columns; `timezone` is an IANA name or an offset.
    pub fn new(_mapping: Option<&[u8]>, _timezone: Option<&str>) -> Result<Self, String> {
        Ok(Self::default())
    }
}

/// What came of reading one file, or one member of an archive.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub member: Option<String>,
    /// Absent if it was skipped.
    pub format: Option<String>,
    /// The tool whose output this is, if it is not the artifact itself.
    pub imported_from: Option<String>,
    pub records: u64,
    pub lost: u64,
    /// Why it was skipped or records were lost, with the place; and what was assumed.
    pub notes: Vec<String>,
}

/// One file of a case.
#[derive(Clone)]
pub struct Source {
    pub evidence: Arc<Evidence>,
    /// The `-wal` file beside it, if there is one.
    pub journal: Option<Arc<Evidence>>,
}

/// Gives each record of `source` to `sink`, in a fixed order. Damage is told in the readings; an error
/// is the sink's own, or a failure to read the bytes.
pub fn read(_source: &Source, _options: &Options, _sink: &mut dyn FnMut(Record) -> Result<()>) -> Result<Vec<Reading>> {
    Ok(Vec::new())
}

/// Reads single records again from their sources' bytes, from any thread.
pub struct Shelf {}

impl Shelf {
    pub fn new(_options: Options) -> Self {
        Self {}
    }

    /// Exactly the record that [`read`] gave for this position, if there is one.
    pub fn record(&self, _source: &Source, _position: &Position) -> Result<Option<Record>> {
        Ok(None)
    }
}

/// A time as people write it, with `options`' zone if it has none.
pub fn parse_time(_text: &str, _options: &Options) -> Option<Time> {
    None
}
