//! Events as Wazuh and Filebeat wrap them for a cluster.

use evlock_core::text::capitalised;

use crate::{Field, Kind, Record, flat::Flat, host::syslog, output::Output, time::Clock, windows};

const SYSTEM: [(&str, &str); 7] = [
    ("providerName", "System.Provider.Name"),
    ("eventID", "System.EventID"),
    ("channel", "System.Channel"),
    ("computer", "System.Computer"),
    ("systemTime", "System.TimeCreated.SystemTime"),
    ("eventRecordID", "System.EventRecordID"),
    ("keywords", "System.Keywords"),
];
const LINE: [&str; 3] = ["event.original", "full_log", "message"];
const TIME: [&str; 2] = ["@timestamp", "timestamp"];

pub(crate) fn is_wazuhs(document: &Flat) -> bool {
    document.has("agent.id") && document.has("manager.name") || document.has("data.win.system.eventID")
}

/// Wazuh's alerts are only the events that a rule matched, and its archives are all.
pub(crate) fn wazuh(document: &Flat, out: &mut Output) -> Record {
    out.is_from(!document.has("rule.id"));
    let mut event = Flat::default();
    for entry in &document.0 {
        let Some((part, name)) = entry.name.strip_prefix("data.win.").and_then(|rest| rest.split_once('.'))
        else {
            continue;
        };
        match SYSTEM.iter().find(|(own, _)| *own == name) {
            Some((_, name)) if part == "system" => event.push(*name, &*entry.value),
            _ if part == "system" => {}
            // The agent escapes each value twice, and begins each name in lower case.
            _ => {
                let value = evlock_core::text::xml_unescaped(&entry.value)
                    .replace(r"\\", "\0")
                    .replace("\\\"", "\"")
                    .replace('\0', "\\");
                event.push(format!("EventData.{}", capitalised(name)), value);
            }
        }
    }
    let mut record = match windows::is_event(&event) {
        true => windows::exports::record(&event, document, out),
        false => line(document, out),
    };
    record.set(Field::Host, document.get("agent.name"));
    record
}

/// Filebeat's system module takes a line apart, and leaves its message.
fn parsed_program<'a>(document: &'a Flat) -> Option<&'a str> {
    document
        .get("process.name")
        .filter(|_| document.get("event.dataset").is_some_and(|name| name.starts_with("system.")))
}

pub(crate) fn is_line(document: &Flat) -> bool {
    document.first(&TIME).is_some()
        && (parsed_program(document).is_some() || document.first(&LINE).is_some_and(syslog::is_line))
}

pub(crate) fn line(document: &Flat, out: &mut Output) -> Record {
    let shipped = out.time(Clock::utc(), document.first(&TIME), "logged");
    let whole = document.first(&LINE).and_then(|line| syslog::line_record(line, shipped, out));
    let mut record = whole.unwrap_or_else(|| {
        let parsed = parsed_program(document).zip(document.get("message"));
        let record = parsed.map_or_else(
            || document.summarised(Kind::Other),
            |(program, message)| syslog::record(program, message),
        );
        Record { time: shipped, ..record }
    });
    record.set(Field::Host, document.first(&["host.hostname", "host.name"]));
    document.0.iter().for_each(|entry| record.whole.add(&entry.name, &entry.value, entry.is_literal));
    record
}
