//! Applies `mappings/cloud.yml` to an audit event of a cloud or identity provider.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::{
    Field, Kind, Record,
    fields::{host_and_port, is_blank},
    flat::Flat,
    mapping::built_in,
    output::Output,
    time::Clock,
};

/// The fields in which Microsoft 365's CSV and AWS's `lookup-events` hold the event, as JSON.
const HOLDERS: [&str; 2] = ["AuditData", "CloudTrailEvent"];
/// What providers write in place of a value.
const NO_VALUES: [&str; 5] =
    ["HIDDEN_DUE_TO_SECURITY_REASONS", "Not Available", "unknown", "Unknown", "None"];

static PROVIDERS: LazyLock<Vec<Provider>> = LazyLock::new(|| built_in(include_str!("mappings/cloud.yml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    name: String,
    #[serde(rename = "source")]
    _source: String,
    /// What some exports put before each name.
    #[serde(default)]
    within: String,
    has: Vec<String>,
    time: String,
    log: Option<String>,
    fields: BTreeMap<Field, String>,
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    #[serde(default)]
    when: BTreeMap<String, Vec<String>>,
    kind: Kind,
    outcome: Option<String>,
}

impl Provider {
    fn named<'a>(&self, flat: &'a Flat, names: &str) -> impl Iterator<Item = &'a str> {
        names.split(' ').flat_map(move |name| {
            let is_it = move |own: &str| own.strip_prefix(&self.within).unwrap_or(own) == name;
            flat.0.iter().filter(move |entry| is_it(&entry.name)).map(|entry| entry.value.trim())
        })
    }

    fn values<'a>(&self, flat: &'a Flat, names: &str) -> impl Iterator<Item = &'a str> {
        self.named(flat, names).filter(|value| !is_blank(value) && !NO_VALUES.contains(value))
    }

    fn record(&self, flat: &Flat, out: &mut Output) -> Record {
        let mut record = Record::new(Kind::Other);
        for (&field, names) in &self.fields {
            for value in self.values(flat, names).take(if matches!(field, Field::Actor | Field::Action) {
                usize::MAX
            } else {
                1
            }) {
                record.set(field, if field == Field::Ip { host_and_port(value).0 } else { value });
            }
        }
        let holds = |(names, wanted): (&String, &Vec<String>)| {
            let names = names.replace("{action}", record.get(Field::Action).unwrap_or_default());
            self.values(flat, &names)
                .any(|value| wanted.iter().any(|one| one == "*" || one.eq_ignore_ascii_case(value)))
        };
        if let Some(event) = self.events.iter().find(|event| event.when.iter().all(holds)) {
            record.kind = event.kind;
            record.set(Field::Outcome, event.outcome.as_deref());
        }
        let log = self.log.as_ref().and_then(|names| self.values(flat, names).next());
        record.set(Field::Channel, &*log.map_or(self.name.clone(), |log| format!("{} {log}", self.name)));
        record.time = out.time(Clock::utc(), self.values(flat, &self.time).next(), "logged");
        record
    }
}

fn provider_of(flat: &Flat) -> Option<&'static Provider> {
    PROVIDERS
        .iter()
        .find(|provider| provider.has.iter().all(|names| provider.named(flat, names).next().is_some()))
}

pub(crate) fn name_of(flat: &Flat) -> Option<&'static str> {
    provider_of(flat).map(|provider| provider.name.as_str()).or_else(|| {
        HOLDERS
            .iter()
            .zip(["Microsoft 365", "CloudTrail"])
            .find(|(holder, _)| flat.has(holder))
            .map(|(_, name)| name)
    })
}

pub(crate) fn record(flat: &Flat, out: &mut Output) -> Record {
    let inner = flat.first(&HOLDERS).and_then(Flat::from_json);
    let event = inner.as_ref().unwrap_or(flat);
    let Some(provider) = provider_of(event) else {
        out.lose(1, "the JSON within a row is cut, or is no audit event");
        return flat.summarised(Kind::Other);
    };
    let mut whole = event.whole();
    for entry in flat
        .0
        .iter()
        .filter(|entry| inner.is_some() && !HOLDERS.contains(&&*entry.name) && !event.has(&entry.name))
    {
        whole.add(&entry.name, &entry.value, entry.is_literal);
    }
    Record { whole, ..provider.record(event, out) }
}

/// The column in which Microsoft 365's CSV holds each event as JSON.
pub(crate) const AUDIT_DATA: &str = "AuditData";
