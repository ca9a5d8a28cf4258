//! `evlock case query` and `case timeline`: a case's records, with no bundle.

use std::{collections::BTreeMap, ops::ControlFlow};

use evlock_artifacts::{Field, Kind};
use evlock_case::{Entry, Filter, Index};
use evlock_core::{Error, Result, credentials::Redactor};
use evlock_store::{Gatherer, Root};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    CaseOptions,
    open::{self, Opened},
};
use crate::originals::Originals;

/// One record of a case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Record {
    /// What a claim cites. It follows from the source's bytes alone.
    pub id: String,
    pub kind: String,
    /// In RFC 3339 and UTC; with no `Z` if the source gave no zone.
    pub time: Option<String>,
    /// What happened then, such as `last run`.
    pub time_meaning: Option<String>,
    pub host: Option<String>,
    pub summary: String,
    /// A field has several values where a mail has several links, say.
    pub fields: BTreeMap<String, Vec<String>>,
    /// Its file in the case, and its bytes there or in the archive's member.
    pub source: String,
    pub start: u64,
    pub end: u64,
    pub locator: Option<String>,
}

impl Record {
    /// With its credentials masked, and its invisible characters shown.
    #[must_use]
    pub fn redacted(mut self) -> Self {
        let redactor = Redactor::default();
        self.fields
            .values_mut()
            .flatten()
            .chain([&mut self.summary])
            .for_each(|text| _ = redactor.clean(text));
        self
    }

    pub(crate) fn of(entry: &Entry, index: &Index) -> Self {
        let (record, mut fields) = (&entry.record, BTreeMap::<_, Vec<_>>::new());
        for (field, value) in &record.fields {
            fields.entry(field.as_str().into()).or_default().push(value.clone());
        }
        Self {
            id: entry.id.clone(),
            kind: record.kind.as_str().into(),
            time: entry.time(),
            time_meaning: record.time.map(|time| time.meaning.into()),
            host: index.host_of(entry).map(Into::into),
            summary: entry.summary(),
            fields,
            source: entry.source.clone(),
            start: record.position.bytes.start,
            end: record.position.bytes.end,
            locator: entry.locator(),
        }
    }
}

/// Which records are wanted. All that is given must hold.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Query {
    /// Each must stand in some field, in any letter case. One that is an id or alias gives that record.
    pub words: Vec<String>,
    /// Any of these, such as `process_start`.
    pub kinds: Vec<String>,
    /// Names and values as a claim has them, `after` and `before` among them.
    pub fields: Vec<(String, String)>,
    /// Whether they come in order of time, and not of their sources.
    pub by_time: bool,
}

/// An indexed case.
pub struct Case(pub(crate) Opened);

impl Case {
    /// Hashes the sources, and indexes them unless an index of these same bytes is at hand.
    pub fn open(options: &CaseOptions) -> Result<Self> {
        let root = Root::new(&options.folder, "case folder")?;
        let gatherer = Gatherer::unsealed(Some(&root), None, options.run.start_meter());
        let prepared = open::prepare(options, &root, &mut Originals::new(&gatherer))?;
        open::index(options, prepared, &gatherer).map(Self)
    }

    /// What was skipped, lost or assumed in reading the sources.
    pub fn warnings(&self) -> Vec<String> {
        self.0.index.warnings()
    }

    /// Gives each record that the query wants to `visit`, until that breaks off.
    pub fn each(&self, query: &Query, mut visit: impl FnMut(Record) -> ControlFlow<()>) -> Result<()> {
        let Opened { case, index, .. } = &self.0;
        let mut filter = Filter { words: query.words.clone(), ..Filter::default() };
        for word in &query.kinds {
            let known = || Kind::ALL.iter().map(|kind| kind.as_str()).collect::<Vec<_>>().join(", ");
            let kind = Kind::named(&word.to_lowercase().replace('-', "_"));
            filter.kinds.push(kind.ok_or_else(|| {
                Error::Input(format!("{word} is not a kind of record; those are {}", known()))
            })?);
        }
        for (name, value) in &query.fields {
            match Field::named(name).filter(|field| {
                matches!(field, Field::Outcome | Field::EventId | Field::Provider | Field::Channel)
            }) {
                Some(field) => filter.subject.require(field, value),
                None => drop(filter.subject.set(name, value, &case.options).map_err(Error::Input)?),
            }
        }
        let mut show = |entry| visit(Record::of(&entry, index));
        if let ([word], [], []) = (&query.words[..], &query.kinds[..], &query.fields[..])
            && let named @ [_, ..] = &index.cited(word)?[..]
        {
            let _ = named.iter().cloned().try_for_each(show);
            return Ok(());
        }
        index.each(&filter, query.by_time, &mut show)
    }
}
