//! What the user says about a case's artifacts: the zone of their clocks, and unusual columns.

use std::collections::{BTreeMap, BTreeSet};

use evlock_core::{Cause, ErrorCode};
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::{
    Kind,
    table::{
        columns::{self, Column},
        words,
    },
    text::squashed,
    time::{self, Clock, DateOrder},
};

/// What the records depend on, beside the bytes.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// That of the first line of a log that gives none.
    pub year: Option<i16>,
    /// The same for a file, or the files of a folder, by its path through any archives.
    pub years: BTreeMap<String, Option<i16>>,
    zone: Option<TimeZone>,
    pub(crate) mapping: Mapping,
}

impl Options {
    /// `mapping` is the content of a file that names unusual columns; `timezone` is an IANA name or an offset.
    pub fn new(mapping: Option<&[u8]>, timezone: Option<&str>) -> Result<Self, Cause> {
        let zone = timezone.map(|name| {
            time::zone(name).ok_or_else(|| {
                ErrorCode::Usage.because(format!(
                    "`{name}` is no time zone; give a name such as Europe/Berlin, or an offset such as +02:00"
                ))
            })
        });
        let mapping = mapping.map(Mapping::new).transpose()?.unwrap_or_default();
        Ok(Self { zone: zone.transpose()?, mapping, ..Self::default() })
    }

    pub fn has_years(&self) -> bool {
        self.year.is_some() || !self.years.is_empty()
    }

    /// What `years` says of this file, or else of the nearest folder above it.
    pub fn year_given_for(&self, path: &str) -> Option<Option<i16>> {
        let mut places = std::iter::successors(Some(path), |place| Some(place.rsplit_once('/')?.0));
        places.find_map(|place| self.years.get(place).copied())
    }

    pub(crate) fn clock(&self) -> Clock<'_> {
        Clock { zone: self.zone.as_ref(), order: self.mapping.date_order }
    }
}

/// Its keys are squashed, so that case and punctuation do not matter.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Mapping {
    pub columns: BTreeMap<String, String>,
    pub words: BTreeMap<String, String>,
    /// The kind of any table that has this column.
    pub kinds: BTreeMap<String, Kind>,
    pub tables: Vec<Table>,
    pub date_order: Option<DateOrder>,
}

/// The kind of the tables that have just these columns.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub header: BTreeSet<String>,
    pub kind: Kind,
}

impl Mapping {
    /// The kind that the user gave a table with these squashed names.
    pub fn kind(&self, names: &[String]) -> Option<Kind> {
        let exact = self.tables.iter().find(|table| table.header.iter().eq(BTreeSet::from_iter(names)));
        exact.map(|table| table.kind).or_else(|| names.iter().find_map(|name| self.kinds.get(name).copied()))
    }

    /// What a column means, by its name as written.
    pub fn column(&self, name: &str) -> Option<Column> {
        let name = squashed(name);
        columns::named(self.columns.get(&name).unwrap_or(&name)).map(|meaning| meaning.column)
    }

    fn new(bytes: &[u8]) -> Result<Self, Cause> {
        let given: Self = evlock_core::data::settings(bytes)?;
        let is_column = |name: &str| name == "ignore" || columns::named(name).is_some();
        if let Some((from, to)) = given.columns.iter().find(|(_, to)| !is_column(&squashed(to))) {
            return Err(format!(
                "columns: `{from}` is mapped to `{to}`, which is no known column, such as time, host, file, process or status"
            ).into());
        }
        if let Some((from, to)) = given.words.iter().find(|(_, to)| !words::is_known(&squashed(to))) {
            return Err(format!(
                "words: `{from}` is mapped to `{to}`, which is no known kind or outcome, such as process_start or blocked"
            ).into());
        }
        let squash = |names: BTreeMap<String, String>| {
            names.iter().map(|(from, to)| (squashed(from), squashed(to))).collect()
        };
        Ok(Self {
            columns: squash(given.columns),
            words: squash(given.words),
            kinds: given.kinds.iter().map(|(column, kind)| (squashed(column), *kind)).collect(),
            tables: Vec::from_iter(given.tables.iter().map(|table| Table {
                header: table.header.iter().map(|name| squashed(name)).collect(),
                kind: table.kind,
            })),
            date_order: given.date_order,
        })
    }
}
