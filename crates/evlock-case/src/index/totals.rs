//! Sums up many records: for a count, for totals by a field, and for an overview of the case.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use evlock_artifacts::{Field, Kind, Record, Time};
use evlock_core::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Filter, Index, copies::Copies};
use crate::{
    Entry,
    condition::values_named,
    identity::minds_case,
    logs::{Log, unbroken},
    query::{Selection, Tally},
    subject::key_spelling,
};

/// Who and what a case holds, and when.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Overview {
    /// Each value with its number of records, the commonest first; and so are the next two.
    pub hosts: Vec<(String, u64)>,
    pub users: Vec<(String, u64)>,
    pub kinds: Vec<(String, u64)>,
    pub logs: Vec<LogSpan>,
    /// The records of a log that was cleared, stopped or set up anew.
    pub gaps: Vec<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LogSpan {
    pub host: Option<String>,
    /// Its channel, or its file.
    pub name: String,
    /// The first and last time of each stretch. Between two, records are missing.
    pub periods: Vec<(String, String)>,
}

fn commonest_first(totals: BTreeMap<String, u64>) -> Vec<(String, u64)> {
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    totals
}

/// The ids under which each account's name stands. One domain has several spellings, so only an id tells two anns apart.
#[derive(Default)]
struct Accounts(BTreeMap<String, BTreeSet<String>>);

impl Accounts {
    fn add(&mut self, user: &str, record: &Record) {
        let name = if minds_case(record) { user.into() } else { key_spelling(Field::User, user) };
        // A uid is only one machine's.
        self.0
            .entry(name)
            .or_default()
            .extend(record.get(Field::UserId).filter(|_| !minds_case(record)).map(Into::into));
    }

    fn count(&self) -> usize {
        let each = self.0.iter().flat_map(|(name, ids)| ids.iter().chain(ids.is_empty().then_some(name)));
        BTreeSet::from_iter(each).len()
    }
}

/// When each account logged on or failed to from each address: by wtmp and btmp, and by any other log.
#[derive(Default)]
struct Logons(BTreeMap<[Option<String>; 4], [Vec<i64>; 2]>);

impl Logons {
    /// In seconds. sshd writes to wtmp once it has set up the terminal.
    const APART: u64 = 10;

    fn add(&mut self, entry: &Entry) {
        const MOST_REPEATS: u64 = 1000;
        let record = &entry.record;
        let Some(time) = record.time.filter(|_| record.kind == Kind::Logon) else { return };
        let who = [Field::Host, Field::User, Field::Ip, Field::Outcome]
            .map(|field| record.get(field).map(|value| key_spelling(field, value)));
        let times =
            &mut self.0.entry(who).or_default()[usize::from(record.get(Field::Channel) == Some("wtmp"))];
        times.extend((0..entry.events().min(MOST_REPEATS)).map(|_| time.at.as_second()));
    }

    /// How many both tell of.
    fn told_twice(self) -> u64 {
        let pairs = |[mut others, mut own]: [Vec<i64>; 2]| {
            others.sort_unstable();
            own.sort_unstable();
            let mut others = others.into_iter().peekable();
            let has_twin = |time: &i64| {
                while others.next_if(|other| other < time && other.abs_diff(*time) > Self::APART).is_some() {}
                others.next_if(|other| other.abs_diff(*time) <= Self::APART).is_some()
            };
            own.into_iter().filter(has_twin).count() as u64
        };
        self.0.into_values().map(pairs).sum()
    }
}

impl Index {
    pub(crate) fn tally(&self, selection: &Selection, distinct: Option<Field>) -> Result<Tally> {
        let (mut tally, mut copies, mut values) = (Tally::default(), Copies::new(self), BTreeSet::new());
        let (mut ends, mut accounts) = (None::<(Time, Time)>, Accounts::default());
        let mut logons = self.about.logs.iter().any(|log| log.is_named("wtmp")).then(Logons::default);
        self.each_selected(selection, &mut |entry| {
            if copies.is_new(&entry) {
                logons.iter_mut().for_each(|logons| logons.add(&entry));
                (tally.records, tally.events) =
                    (tally.records + 1, tally.events.saturating_add(entry.events()));
                if let Some(field) = distinct {
                    let value = self.typed_values(&entry, field).into_iter().next();
                    tally.has_silent |= value.is_none();
                    tally.has_silent |= field == Field::Path
                        && entry.record.kind == Kind::Detection
                        && entry.record.get(Field::Mention).is_some();
                    match (field, value) {
                        (Field::User, Some(user)) => accounts.add(user, &entry.record),
                        _ => values.extend(value.map(|value| key_spelling(field, value))),
                    }
                }
                let time = entry
                    .record
                    .time
                    .filter(|time| !time.is_day && !time.is_bound() && entry.record.kind != Kind::Shimcache);
                tally.has_unordered |=
                    time.is_none_or(|time| ends.is_some_and(|(first, _)| first.has_zone != time.has_zone));
                if let Some(time) = time {
                    let (first, last) = ends.get_or_insert((time, time));
                    if time.at < first.at || tally.earliest.is_none() {
                        (*first, tally.earliest) = (time, Some(entry.address()));
                    }
                    if time.at >= last.at {
                        (*last, tally.latest) = (time, Some(entry.address()));
                    }
                }
            }
            ControlFlow::Continue(())
        })?;
        tally.events -= logons.map_or(0, Logons::told_twice);
        Ok(Tally { distinct: (values.len() + accounts.count()) as u64, ..tally })
    }

    fn typed_values<'a>(&'a self, entry: &'a Entry, field: Field) -> Vec<&'a str> {
        match field {
            Field::Host => Vec::from_iter(self.host_of(entry)),
            Field::SourceIp if entry.record.kind.is_of_access() => entry.record.all(Field::Ip).collect(),
            _ => entry.record.all(field).collect(),
        }
    }

    /// How many records have each value of a field: a typed one, `kind`, `source`, `day`, or one of the source's own.
    pub fn totals(&self, filter: &Filter, name: &str) -> Result<Vec<(String, u64)>> {
        let mut totals = BTreeMap::<String, u64>::new();
        self.each(filter, false, &mut |entry| {
            let time = entry.time();
            let mut values = match name {
                "kind" => vec![entry.record.kind.as_str()],
                "source" => vec![entry.source.as_str()],
                "day" => Vec::from_iter(time.as_deref().and_then(|time| time.split('T').next())),
                _ => Field::named(name).map(|field| self.typed_values(&entry, field)).unwrap_or_default(),
            };
            if values.is_empty() {
                values = values_named(&entry.record, name);
            }
            BTreeSet::from_iter(values)
                .into_iter()
                .for_each(|value| *totals.entry(value.into()).or_default() += 1);
            ControlFlow::Continue(())
        })?;
        Ok(commonest_first(totals))
    }

    pub fn overview(&self) -> Result<Overview> {
        let (mut totals, mut gaps) = (<[BTreeMap<String, u64>; 3]>::default(), Vec::new());
        self.each(&Filter::default(), false, &mut |entry| {
            let values =
                [self.host_of(&entry), entry.record.get(Field::User), Some(entry.record.kind.as_str())];
            for (totals, value) in totals.iter_mut().zip(values) {
                value.into_iter().for_each(|value| *totals.entry(value.into()).or_default() += 1);
            }
            if entry.record.kind == Kind::LogGap {
                let (record, time) = (&entry.record, entry.time());
                let parts = [
                    time.as_deref(),
                    values[0],
                    record.get(Field::Target).or(record.get(Field::Channel)),
                    record.get(Field::Outcome),
                    Some(&entry.id),
                ];
                gaps.push(Vec::from_iter(parts.into_iter().flatten()).join("  "));
            }
            ControlFlow::Continue(())
        })?;
        gaps.sort();
        let mut by_name = BTreeMap::<_, Vec<&Log>>::new();
        for log in self.about.logs.iter().filter(|log| !log.is_partial || log.channel.is_some()) {
            let host = log.hosts.first().filter(|_| log.hosts.len() == 1).cloned();
            by_name.entry((host, log.channel.clone().unwrap_or_else(|| log.file()))).or_default().push(log);
        }
        let span = |((host, name), parts): (_, Vec<&Log>)| {
            let periods = unbroken(parts.into_iter())
                .into_iter()
                .map(|one| (format!("{:.0}", one.first), format!("{:.0}", one.last)));
            LogSpan { host, name, periods: periods.collect() }
        };
        let [hosts, users, kinds] = totals.map(commonest_first);
        Ok(Overview { hosts, users, kinds, logs: by_name.into_iter().map(span).collect(), gaps })
    }
}
