//! Windows events, in one flat shape whoever wrote them down.

mod events;
pub(crate) mod evtx;
pub(crate) mod exports;
mod message;
pub(crate) mod steps;
pub(crate) mod task;
pub(crate) mod xml;

use std::borrow::Cow;

pub use events::channels_of_event;
use jiff::Timestamp;

use crate::{
    Field, Record, Whole,
    flat::{Entry, Flat},
    output::Output,
    time::Clock,
};

const PROVIDER: &[&str] = &[
    "System.Provider.#attributes.Name",
    "System.Provider_attributes.Name",
    "System.Provider.@Name",
    "System.Provider.Name",
    "winlog.provider_name",
    "Provider_Name",
    "ProviderName",
    "provider_name",
    "SourceName",
    "source_name",
    "Provider",
    "provider",
    "event.provider",
];
const ID: &[&str] = &[
    "System.EventID",
    "System.EventID.#text",
    "System.EventID.Value",
    "winlog.event_id",
    "EventID",
    "EventId",
    "event_id",
    "EventCode",
    "Id",
    "event.code",
];
const CHANNEL: &[&str] = &["System.Channel", "winlog.channel", "Channel", "channel", "LogName", "log_name"];
const COMPUTER: &[&str] = &[
    "System.Computer",
    "winlog.computer_name",
    "Computer",
    "computer_name",
    "ComputerName",
    "MachineName",
    "Hostname",
    "computer",
];
const TIME: &[&str] = &[
    "System.TimeCreated.#attributes.SystemTime",
    "System.TimeCreated_attributes.SystemTime",
    "System.TimeCreated.@SystemTime",
    "System.TimeCreated.SystemTime",
    "TimeCreated",
    "SystemTime",
    "EventTime",
    "@timestamp",
    "timestamp",
];
const RECORD_ID: &[&str] = &[
    "System.EventRecordID",
    "winlog.record_id",
    "EventRecordID",
    "RecordNumber",
    "record_number",
    "RecordId",
];
const DATA_PREFIXES: [&str; 4] = ["EventData.", "winlog.event_data.", "event_data.", "winlog.user_data."];
const KEYWORDS: &[&str] = &["System.Keywords", "winlog.keywords", "Keywords", "keywords", "EventType"];
const AUDIT_SUCCESS: u64 = 1 << 53;
const AUDIT_FAILURE: u64 = 1 << 52;
/// The names that an event's own data must not overwrite.
const SYSTEM_NAMES: [&str; 4] = ["EventID", "Channel", "Provider_Name", "Computer"];

fn system<'a>(flat: &'a Flat, names: &[&str]) -> Option<&'a Entry<'a>> {
    names.iter().find_map(|name| {
        let is_named = |entry: &&Entry| match entry.name.len().checked_sub(name.len()) {
            Some(0) => entry.name == *name,
            Some(extra) => extra == "Event.".len() && entry.name.strip_prefix("Event.") == Some(name),
            None => false,
        };
        flat.0.iter().find(is_named).filter(|entry| !entry.value.is_empty())
    })
}

pub(crate) fn is_event(flat: &Flat) -> bool {
    let has = |names| system(flat, names).is_some();
    // Plain `provider` and `event_id` are in analysts' own tables too.
    let is_plain = flat.has("provider") && !has(CHANNEL) && !has(COMPUTER);
    has(ID) && (has(PROVIDER) && !is_plain || has(&CHANNEL[..3]))
}

/// The event's own data, under the names that mappings use; and all that it says, under its own.
fn parts<'a>(flat: &'a Flat) -> (Flat<'a>, Whole) {
    let is_nested =
        flat.0.iter().any(|entry| entry.name.starts_with("Event.") || entry.name.starts_with("System."));
    // Beside a thread's id, a flat event's process id is that of the program that logged it.
    let logger = [("ThreadID", "ProcessID"), ("ThreadId", "ProcessId")]
        .into_iter()
        .find(|(thread, _)| flat.has(thread));
    let (mut data, mut whole, mut label) =
        (Flat(Vec::with_capacity(flat.0.len())), Whole::with_room(1024), None);
    for Entry { name, value, is_literal } in &flat.0 {
        let path = name.strip_prefix("Event.").unwrap_or(name);
        let name = match DATA_PREFIXES.iter().find_map(|prefix| path.strip_prefix(prefix)) {
            Some("Data.@Name" | "Data.Name" | "Data.#attributes.Name") => {
                label = Some(&**value);
                continue;
            }
            Some("Data.#text") => label.take().unwrap_or("Data"),
            Some(name) => name,
            None if path.ends_with("xmlns") || path.contains(':') && path.contains("xmlns:") => continue,
            None if path.starts_with("UserData.") => path.splitn(3, '.').last().unwrap_or(path),
            None if logger.is_some_and(|(_, process)| process == path) => {
                whole.add("System.Execution.ProcessID", value, *is_literal);
                continue;
            }
            None if is_nested => {
                let is_mark = |step: &&str| matches!(*step, "#attributes" | "#text");
                let plain = if path.contains('#') {
                    Vec::from_iter(path.split('.').filter(|step| !is_mark(step))).join(".").into()
                } else {
                    Cow::Borrowed(path)
                };
                whole.add(&plain, value, *is_literal);
                continue;
            }
            None => path,
        };
        // A flat event's own `Channel` is its log; nested data may have one too, as 104 has.
        let name = match name {
            "Channel" if path != name => "ClearedChannel",
            _ if SYSTEM_NAMES.contains(&name) && path != name => path,
            _ if SYSTEM_NAMES.contains(&name) => continue,
            _ => name,
        };
        whole.add(if name == "ClearedChannel" { path } else { name }, value, *is_literal);
        let name = if name.contains(' ') { name.replace(' ', "").into() } else { Cow::Borrowed(name) };
        data.0.push(Entry { name, value: Cow::Borrowed(value), is_literal: *is_literal });
    }
    (data, whole)
}

/// Whether an audit is of a success, by the bits or the words of its keywords.
fn has_succeeded(keywords: &str) -> Option<bool> {
    let bits = match keywords.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => keywords.parse::<i64>().ok().map(i64::cast_unsigned),
    };
    let says =
        |bit: u64, word| bits.map_or_else(|| keywords.to_lowercase().contains(word), |bits| bits & bit != 0);
    let (success, failure) = (says(AUDIT_SUCCESS, "success"), says(AUDIT_FAILURE, "failure"));
    (success != failure).then_some(success)
}

pub(crate) fn record(flat: &Flat, out: &mut Output) -> Record {
    let value = |names| system(flat, names).map(|entry| &*entry.value);
    let (provider, id, channel, computer) = (value(PROVIDER), value(ID), value(CHANNEL), value(COMPUTER));
    // A spreadsheet may have saved it with a point.
    let id = id.map(|id| id.strip_suffix(".0").unwrap_or(id));
    let number = id.and_then(|id| id.parse().ok());
    let (data, mut whole) = parts(flat);
    if provider.is_none() {
        out.note("an event names no provider, so its id means nothing and it has no kind");
    }
    let (named, numbered) = (provider.unwrap_or_default(), number.unwrap_or(u32::MAX));
    let mut record = events::record(named, numbered, &data, value(KEYWORDS).and_then(has_succeeded));
    let channel = channel.or_else(|| events::channel_of(named, numbered));
    for (field, value) in [
        (Field::Host, computer),
        (Field::Provider, provider),
        (Field::Channel, channel),
        (Field::EventId, id),
    ] {
        record.set(field, value);
    }
    record.locator = value(RECORD_ID).map(|id| format!("EventRecordID {id}"));
    record.number = value(RECORD_ID).and_then(|id| id.parse().ok());
    // A shipper's `EventTime` is local, so Sysmon's own `UtcTime` is better.
    let utc = value(&TIME[..4]).or(data.get("UtcTime").filter(|_| value(&TIME[4..6]).is_none()));
    record.time = match utc {
        Some(time) => out.time(Clock::utc(), Some(time), "logged"),
        None => out.time(out.clock(), value(TIME), "logged"),
    };
    // Sysmon may log an event long after it.
    let occurred = data.get("UtcTime").and_then(|text| Clock::utc().read(text, "").ok()).map(|time| time.at);
    let is_apart =
        |at: &Timestamp| record.time.is_some_and(|time| time.at.duration_since(*at).as_secs() != 0);
    record.set_time(Field::Occurred, occurred.filter(is_apart));
    for (name, value) in SYSTEM_NAMES.into_iter().zip([id, channel, provider, computer]) {
        value.into_iter().for_each(|value| whole.add(name, value, name == "EventID" && number.is_some()));
    }
    Record { whole, ..record }
}
