//! Applies `mappings/windows.yml` to an event.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::steps::Step;
use crate::{
    Field, Kind, Record,
    flat::Flat,
    mapping::{begun, built_in},
};

static PROVIDERS: LazyLock<Vec<Provider>> =
    LazyLock::new(|| built_in(include_str!("../mappings/windows.yml")));

/// For each field, the event's names for it, parted by spaces.
type Names = BTreeMap<Field, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    providers: Vec<String>,
    channel: String,
    #[serde(rename = "source")]
    _source: String,
    #[serde(default)]
    shared: Names,
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    ids: Vec<u32>,
    #[serde(default)]
    when: BTreeMap<String, Vec<String>>,
    kind: Kind,
    #[serde(default)]
    set: BTreeMap<Field, String>,
    /// The outcome of an audit success. One id serves for failures too.
    audited: Option<String>,
    #[serde(default)]
    fields: Names,
    then: Option<Step>,
}

/// The logs in which a mapped event of this id is kept.
pub fn channels_of_event(id: u32) -> impl Iterator<Item = &'static str> {
    let has_it = move |provider: &&Provider| provider.events.iter().any(|event| event.ids.contains(&id));
    PROVIDERS.iter().filter(has_it).map(|provider| provider.channel.as_str())
}

/// The usual log of a provider's event, for a record that names none.
pub(super) fn channel_of(provider: &str, id: u32) -> Option<&'static str> {
    entries(provider, id).next().map(|(provider, _)| provider.channel.as_str())
}

fn entries(name: &str, id: u32) -> impl Iterator<Item = (&'static Provider, &'static Event)> {
    let named =
        PROVIDERS.iter().filter(move |one| one.providers.iter().any(|own| own.eq_ignore_ascii_case(name)));
    named.flat_map(move |provider| {
        provider
            .events
            .iter()
            .filter(move |event| event.ids.contains(&id))
            .map(move |event| (provider, event))
    })
}

fn fill(record: &mut Record, names: &Names, data: &Flat) {
    for (&field, names) in names {
        for name in names.split(' ') {
            match name.split_once('\\') {
                Some((domain, account)) => record.set_account(field, data.get(domain), data.get(account)),
                None => _ = record.set(field, data.get(name)),
            }
        }
    }
}

/// `has_succeeded` is what the event's keywords say, if it is an audit.
pub(super) fn record(name: &str, id: u32, data: &Flat, has_succeeded: Option<bool>) -> Record {
    let holds = |(name, values): (&String, &Vec<String>)| {
        data.get(name)
            .is_some_and(|value| values.iter().any(|known| known.eq_ignore_ascii_case(value.trim())))
    };
    let Some((provider, event)) = entries(name, id).find(|(_, event)| event.when.iter().all(holds)) else {
        return data.summarised(Kind::Other);
    };
    let mut record = begun(event.kind, &event.set);
    fill(&mut record, &event.fields, data);
    if let Some((success, has_succeeded)) = event.audited.as_deref().zip(has_succeeded) {
        record.set(Field::Outcome, if has_succeeded { success } else { "failed" });
    }
    // An export may lack the very field that tells success from failure.
    let mut conditions = entries(name, id).flat_map(|(_, event)| event.when.keys());
    if event.kind.is_of_access() && conditions.any(|name| !data.has(name)) {
        record.remove(&[Field::Outcome]);
    }
    if let Some(step) = event.then {
        step.take(&mut record, data);
    }
    fill(&mut record, &provider.shared, data);
    if matches!(event.kind, Kind::Other | Kind::LogGap) {
        record.set(Field::Detail, &*data.summary());
    }
    record
}
