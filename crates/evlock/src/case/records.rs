//! `evlock case query` and `case timeline`: a case's records, with no bundle.

use std::{collections::BTreeMap, ops::ControlFlow};

use evlock_artifacts::{Field, Kind, Options};
use evlock_case::{Entry, Filter, Index, Overview, Subject, cluster::Need};
use evlock_core::{Error, ErrorCode, Result, credentials::Redactor};
use evlock_store::Gatherer;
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
    /// All that the source said, uncut and under its own names, by which a claim's `where` asks for it.
    pub source_fields: BTreeMap<String, Vec<String>>,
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
        redactor.clean_fields(&mut self.source_fields);
        self
    }

    pub(crate) fn of(entry: &Entry, index: &Index) -> Self {
        let (record, mut fields) = (&entry.record, BTreeMap::<_, Vec<_>>::new());
        for (field, value) in &record.fields {
            fields.entry(field.as_str().into()).or_default().push(value.clone());
        }
        let mut source_fields = BTreeMap::<_, Vec<_>>::new();
        record
            .whole
            .iter()
            .for_each(|said| source_fields.entry(said.name.into()).or_default().push(said.value.into()));
        Self {
            source_fields,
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
    /// One of these must, if there are any.
    pub any_words: Vec<String>,
    /// Names and values as a claim has them, `after` and `before` among them. Of a name's several values, any will do.
    pub fields: Vec<(String, String)>,
    /// The same under the source's own names.
    pub source_fields: Vec<(String, String)>,
    /// Whether they come in order of time, and not of their sources.
    pub by_time: bool,
}

impl Query {
    fn filter(&self, options: &Options) -> Result<Filter> {
        let mut filter =
            Filter { words: self.words.clone(), any_words: self.any_words.clone(), ..Filter::default() };
        for word in &self.kinds {
            let known = || Kind::ALL.iter().map(|kind| kind.as_str()).collect::<Vec<_>>().join(", ");
            let kind = Kind::named(&word.to_lowercase().replace('-', "_"));
            filter.kinds.push(kind.ok_or_else(|| {
                ErrorCode::Usage.error(format!("{word} is not a kind of record; those are {}", known()))
            })?);
        }
        let set = |subject: &mut Subject, name: &str, value: &str| {
            match Field::named(name).filter(|field| {
                matches!(field, Field::Outcome | Field::EventId | Field::Provider | Field::Channel)
            }) {
                Some(field) => subject.require(field, value),
                None => drop(subject.set(name, value, options).map_err(Error::Input)?),
            }
            Ok::<_, Error>(())
        };
        for (name, values) in by_name(&self.fields) {
            let alone = |value: &String| {
                let mut subject = Subject::default();
                set(&mut subject, name, value).map(|()| subject)
            };
            match &values[..] {
                [value] => set(&mut filter.subject, name, value)?,
                _ => filter.alternatives.push(values.iter().map(alone).collect::<Result<_>>()?),
            }
        }
        by_name(&self.source_fields)
            .into_iter()
            .for_each(|(name, values)| filter.subject.require_own(name, values));
        Ok(filter)
    }

    pub(crate) fn is_of_words(&self) -> bool {
        self.fields.is_empty() && self.source_fields.is_empty() && self.any_words.is_empty()
    }
}

fn by_name(pairs: &[(String, String)]) -> BTreeMap<&str, Vec<String>> {
    let mut named = BTreeMap::<_, Vec<_>>::new();
    pairs.iter().for_each(|(name, value)| named.entry(name.as_str()).or_default().push(value.clone()));
    named
}

/// An indexed case.
pub struct Case(pub(crate) Opened);

impl Case {
    /// Hashes the sources, and indexes them unless an index of these same bytes is at hand.
    pub fn open(options: &CaseOptions) -> Result<Self> {
        Self::open_for(options, &Query::default())
    }

    /// The same; but of a cluster, the case has only the records that this query may want.
    pub fn open_for(options: &CaseOptions, query: &Query) -> Result<Self> {
        let (root, meter) = (options.root()?, options.run.start_meter());
        let gatherer = Gatherer::unsealed(Some(&root), None, meter.clone());
        let mut originals = Originals::new(&gatherer);
        let mut prepared = open::prepare(options, &root, &mut originals)?;
        let need = Need::of_filter(&query.filter(&prepared.1.options)?);
        open::fetch(options, &[need], &mut prepared, &mut originals, &meter)?;
        open::index(options, prepared, &gatherer).map(Self)
    }

    /// What was skipped, lost or assumed in reading the sources.
    pub fn warnings(&self) -> Vec<String> {
        let of_cluster = self.0.case.searches.iter().flat_map(|searches| searches.warnings());
        self.0.index.warnings().into_iter().chain(of_cluster).collect()
    }

    /// The hosts, users, kinds, logs and gaps of the case.
    pub fn overview(&self) -> Result<Overview> {
        let mut overview = self.0.index.overview()?;
        let redactor = Redactor::default();
        overview.users.iter_mut().for_each(|(user, _)| _ = redactor.clean(user));
        Ok(overview)
    }

    /// How many of the wanted records have each value of a field, the commonest first. Beside a claim's and the
    /// source's own fields there are `kind`, `source` and `day`. Credentials are masked.
    pub fn totals(&self, query: &Query, field: &str) -> Result<Vec<(String, u64)>> {
        let redactor = Redactor::default();
        let masked = |(value, count)| {
            let mut named = BTreeMap::from([(field.to_owned(), value)]);
            redactor.clean_fields(&mut named);
            (named.into_values().next().unwrap_or_default(), count)
        };
        Ok(self
            .0
            .index
            .totals(&query.filter(&self.0.case.options)?, field)?
            .into_iter()
            .map(masked)
            .collect())
    }

    /// Gives each record that the query wants to `visit`, until that breaks off. An event that two files hold comes once.
    pub fn each(&self, query: &Query, mut visit: impl FnMut(Record) -> ControlFlow<()>) -> Result<()> {
        let (index, filter) = (&self.0.index, query.filter(&self.0.case.options)?);
        let mut show = |entry| visit(Record::of(&entry, index));
        if let ([word], [], true) = (&query.words[..], &query.kinds[..], query.is_of_words())
            && let named @ [_, ..] = &index.cited(word)?[..]
        {
            let _ = named.iter().cloned().try_for_each(show);
            return Ok(());
        }
        index.each(&filter, query.by_time, &mut show)
    }
}
