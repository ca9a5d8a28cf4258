//! Rebuilds an event from an exporter's row, so that it passes the mapping that its log would.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::{Field, Kind, Record, flat::Flat, mapping::built_in, output::Output};

static HAYABUSA: LazyLock<BTreeMap<String, Channel>> =
    LazyLock::new(|| built_in(include_str!("../mappings/hayabusa.yml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Channel {
    provider: String,
    channel: String,
    /// By event id.
    names: BTreeMap<String, BTreeMap<String, String>>,
}

fn system<'a>(row: &'a Flat, names: &[(&'static str, &str)]) -> Flat<'a> {
    let mut event = Flat::default();
    names
        .iter()
        .for_each(|(name, column)| row.get(column).into_iter().for_each(|value| event.push(*name, value)));
    event
}

/// With what the tool added, under its own names.
pub(crate) fn record(event: &Flat, row: &Flat, out: &mut Output) -> Record {
    let mut record = super::record(event, out);
    let added = Vec::from_iter(
        row.0.iter().filter(|entry| entry.name != "Payload" && record.whole.get(&entry.name).is_none()),
    );
    added.into_iter().for_each(|entry| record.whole.add(&entry.name, &entry.value, entry.is_literal));
    record
}

pub(crate) fn evtxecmd(row: &Flat, out: &mut Output) -> Record {
    let mut event = system(
        row,
        &[
            ("System.Provider.Name", "Provider"),
            ("System.EventID", "EventId"),
            ("System.Channel", "Channel"),
            ("System.Computer", "Computer"),
            ("System.TimeCreated.SystemTime", "TimeCreated"),
            ("System.EventRecordID", "EventRecordId"),
            ("System.Keywords", "Keywords"),
        ],
    );
    match row.get("Payload").map(Flat::from_json) {
        Some(Some(payload)) => event.0.extend(payload.0),
        Some(None) => out.lose(1, "a row's Payload is cut or damaged"),
        None => {}
    }
    record(&event, row, out)
}

/// The row gives the event's data only within its message.
fn rendered(mut event: Flat, row: &Flat, time: &str, out: &mut Output) -> Record {
    let id = event.get("System.EventID").and_then(|id| id.parse().ok()).unwrap_or(0);
    let is_plain = super::message::add_data(&mut event, row.get("Message").unwrap_or_default(), id);
    let mut record = record(&event, row, out);
    record.time = out.time(out.clock(), row.get(time), "logged");
    if !is_plain && record.kind != Kind::LogGap {
        record.kind = Kind::Other;
        record.remove(&[Field::Outcome]);
    }
    record
}

pub(crate) fn event_viewer(row: &Flat, out: &mut Output) -> Record {
    let columns =
        [("System.Provider.Name", "Source"), ("System.EventID", "Event ID"), ("System.Keywords", "Keywords")];
    rendered(system(row, &columns), row, "Date and Time", out)
}

pub(crate) fn get_winevent(row: &Flat, out: &mut Output) -> Record {
    let columns = [
        ("System.Provider.Name", "ProviderName"),
        ("System.EventID", "Id"),
        ("System.Channel", "LogName"),
        ("System.Computer", "MachineName"),
        ("System.EventRecordID", "RecordId"),
        ("System.Keywords", "Keywords"),
    ];
    rendered(system(row, &columns), row, "TimeCreated", out)
}

pub(crate) fn hayabusa(row: &Flat, out: &mut Output) -> Record {
    let mut event = system(
        row,
        &[
            ("System.EventID", "EventID"),
            ("System.Computer", "Computer"),
            ("Timestamp", "Timestamp"),
            ("System.EventRecordID", "RecordID"),
        ],
    );
    let (id, known) =
        (row.get("EventID").unwrap_or_default(), row.get("Channel").and_then(|short| HAYABUSA.get(short)));
    let names = known.and_then(|known| known.names.get(id.strip_suffix(".0").unwrap_or(id)));
    event.push(
        "System.Channel",
        known.map(|known| known.channel.as_str()).or(row.get("Channel")).unwrap_or_default(),
    );
    let provider = known.filter(|_| names.is_some()).map(|known| known.provider.as_str());
    event.push("System.Provider.Name", provider.or(row.get("Provider")).unwrap_or("Hayabusa"));
    // In JSON these are objects.
    let nested = row.0.iter().filter_map(|entry| Some((entry.name.split_once('.')?.1, &*entry.value)));
    let listed =
        ["Details", "ExtraFieldInfo", "AllFieldInfo"].into_iter().filter_map(|column| row.get(column));
    let pairs = Vec::from_iter(
        listed.flat_map(|text| text.split(" ¦ ")).filter_map(|pair| pair.split_once(": ")).chain(nested),
    );
    for &(name, value) in &pairs {
        // As in `3 - NETWORK`.
        let value = value.split_once(" - ").filter(|_| name == "Type").map_or(value, |(number, _)| number);
        let own = names.and_then(|names| names.get(name)).map_or(name, String::as_str);
        let own = format!("EventData.{own}");
        if !event.all(&own).any(|known| known == value) {
            event.push(own, value);
        }
    }
    let mut record = record(&event, row, out);
    record.time = out.time(out.clock(), row.get("Timestamp"), "logged");
    // A command line can hold the separator, and so pass itself off as another field.
    let is_repeated = |own: &String| event.all(&format!("EventData.{own}")).count() > 1;
    if names.is_none_or(|names| names.values().any(is_repeated)) {
        record.kind = Kind::Other;
    }
    record
}
