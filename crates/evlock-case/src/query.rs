//! What the lock can ask the index. Each question and its answer are recorded in the bundle.

use evlock_artifacts::{Field, Kind, ReadSummary};
use serde::{Deserialize, Serialize};

use crate::{
    Entry, Subject,
    compare::{Comparison, Hosts},
    entry::{Address, member_name},
    likeness, mention,
    rules::Pattern,
    spelling::ascii_domain,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Query {
    /// What came of reading each source, as [`SourceSummary`]s.
    Inventory,
    /// The records with this id or alias.
    Cited(String),
    Records(Selection),
    /// The logs of the case, as [`Log`](crate::logs::Log)s.
    Logs,
    /// All that a selection wants, summed up as one [`Tally`].
    Tally {
        of: Selection,
        distinct: Option<Field>,
    },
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
    /// With none, a record must confirm the subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loosely: Option<Loosely>,
    /// How many of each kind are wanted.
    pub most: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Loosely {
    /// A record counts unless it differs in more than spelling.
    Possibly,
    /// It may be of that host and time, and may mention the subject anywhere.
    Mentioning,
    /// It may be of that host and time, and names the subject in a field that is not compared with it.
    Elsewhere,
    /// The same, or it is about one of the subject's values.
    Anywhere,
    /// It may be of that host and time, and names the subject where its typed fields do not account for it.
    Beside,
    /// It confirms all but the host or the time, and may be of those.
    Unplaced,
    /// It names the subject's domain or one below it.
    Subdomain,
}

impl Selection {
    pub fn new(patterns: &[Pattern], about: Subject, most: usize) -> Self {
        Self { patterns: patterns.into(), about, optional: Vec::new(), loosely: None, most }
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
        let is_of_that_sort =
            self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.fits(&entry.record));
        is_of_that_sort
            && match self.loosely {
                None => Comparison::of(&self.about, entry, hosts).confirms(&self.optional),
                Some(Loosely::Possibly) => likeness::may_be(&self.about, entry, hosts),
                Some(Loosely::Mentioning) => mention::may_mention(&self.about, entry, hosts),
                Some(Loosely::Elsewhere) => mention::names_elsewhere(&self.about, entry, hosts),
                Some(Loosely::Anywhere) => mention::names_anywhere(&self.about, entry, hosts),
                Some(Loosely::Beside) => mention::names_beside(&self.about, entry, hosts),
                Some(Loosely::Unplaced) => {
                    let comparison = Comparison::of(&self.about, entry, hosts);
                    let mut silent = comparison
                        .silences
                        .iter()
                        .map(|(field, _)| *field)
                        .filter(|field| field.is_none_or(|field| !self.optional.contains(&field)))
                        .peekable();
                    comparison.differences.is_empty()
                        && silent.peek().is_some()
                        && silent.all(|field| matches!(field, None | Some(Field::Host)))
                }
                Some(Loosely::Subdomain) => self.about.get(Field::Domain).is_some_and(|domain| {
                    entry
                        .record
                        .all(Field::Domain)
                        .any(|name| likeness::is_within(&ascii_domain(name), &ascii_domain(domain)))
                }),
            }
    }
}

/// An event that two copies of a log hold counts once.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub records: u64,
    /// A line may stand for several.
    pub events: u64,
    /// How many values the field has among them.
    pub distinct: u64,
    /// Whether one lacks that field.
    pub has_silent: bool,
    /// Whether one has no time, or one that cannot be set against the others'.
    pub has_unordered: bool,
    pub earliest: Option<Address>,
    pub latest: Option<Address>,
}

/// One file of the case, or one member of an archive.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SourceSummary {
    pub source: String,
    /// Of the whole file; absent if it could not be opened.
    pub sha256: Option<evlock_core::Digest>,
    pub size: Option<u64>,
    #[serde(flatten)]
    pub reading: ReadSummary,
    pub first: Option<jiff::Timestamp>,
    pub last: Option<jiff::Timestamp>,
    /// How many records have a time with no zone.
    pub without_zone: u64,
    /// How many have a redacted value.
    pub redacted: u64,
}

impl SourceSummary {
    pub fn name(&self) -> String {
        member_name(&self.source, self.reading.member.as_deref())
    }
}
