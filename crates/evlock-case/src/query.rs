//! What the lock can ask the index. Each question and its answer are recorded in the bundle.

use evlock_artifacts::{Field, Kind, Reading};
use serde::{Deserialize, Serialize};

use crate::{
    Entry, Subject,
    compare::{Comparison, Hosts},
    rules::Pattern,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Query {
    /// What came of reading each source, as [`Holding`]s.
    Inventory,
    /// The records with this id or alias.
    Cited(String),
    Records(Selection),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Selection {
    /// With none, every record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<Pattern>,
    pub about: Subject,
    /// Fields that a record need not give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional: Vec<Field>,
    /// Whether a record counts unless it differs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possibly: bool,
    /// How many of each kind are wanted.
    pub most: usize,
}

impl Selection {
    pub fn new(patterns: &[Pattern], about: Subject, most: usize) -> Self {
        Self { patterns: patterns.into(), about, optional: Vec::new(), possibly: false, most }
    }

    pub fn of(kinds: &[Kind], about: Subject, most: usize) -> Self {
        Self::new(&[Pattern::of(kinds)], about, most)
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        let is_wanted =
            |kind: &Kind| self.patterns.is_empty() || self.patterns.iter().any(|p| p.kinds.contains(kind));
        Kind::ALL.iter().copied().filter(is_wanted)
    }

    pub fn selects(&self, entry: &Entry, hosts: &Hosts) -> bool {
        (self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.fits(&entry.record))) && {
            let comparison = Comparison::of(&self.about, entry, hosts);
            if self.possibly {
                comparison.differences.is_empty()
            } else {
                comparison.confirms(&self.optional)
            }
        }
    }
}

/// One file of the case, or one member of an archive.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub source: String,
    /// Of the whole file; absent if it could not be opened.
    pub sha256: Option<evlock_core::Digest>,
    pub size: Option<u64>,
    #[serde(flatten)]
    pub reading: Reading,
    pub first: Option<jiff::Timestamp>,
    pub last: Option<jiff::Timestamp>,
    /// How many records have a time with no zone.
    pub without_zone: u64,
    /// How many have a redacted value.
    pub redacted: u64,
}

impl Holding {
    pub fn name(&self) -> String {
        match self.reading.member.as_deref() {
            None | Some("") => self.source.clone(),
            Some(member) => format!("{}!{member}", self.source),
        }
    }
}
