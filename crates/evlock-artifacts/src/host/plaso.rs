//! Plaso's output: `l2tcsv`, `dynamic` and `json_line`. Its own hashes and file names are those of the
//! artifact that it parsed, so they are never put on a record.

use evlock_core::text::among;

use super::{amcache_hashes_whole, prefetch::LONGEST_NAME};
use crate::{
    Field, Kind, Record, Time,
    flat::Flat,
    output::Output,
    time::{self, Clock, DateOrder},
    windows,
};

pub(crate) fn is_event(flat: &Flat) -> bool {
    flat.has("timestamp_desc") && (flat.has("parser") || flat.has("data_type"))
        || flat.has("MACB") && flat.has("sourcetype")
}

pub(crate) fn record(flat: &Flat, out: &mut Output) -> Record {
    out.imported_from("Plaso");
    let message = flat.first(&["message", "desc"]).unwrap_or_default();
    let when = flat.first(&["timestamp_desc", "type"]).unwrap_or_default();
    let parser = flat.first(&["parser", "format"]).unwrap_or_default();
    let data_type = flat.get("data_type").unwrap_or_default();
    let between = |open: &str, close: &str| message.split_once(open)?.1.split(close).next();
    let mut record = Record::new(Kind::Other);
    let mut meaning = "as Plaso gives it";
    match (parser.rsplit('/').next().unwrap_or_default(), data_type) {
        (_, "windows:evtx:record")
            if let Some(event) = flat.get("xml_string").and_then(windows::xml::flattened) =>
        {
            record = windows::record(&event, out);
        }
        // The same parser also gives the times at which volumes were made.
        ("prefetch", _) | (_, "windows:prefetch:execution") if when.contains("Executed") => {
            (record.kind, meaning) = (Kind::Prefetch, "run");
            record.set(Field::Name, flat.get("executable").or(between("Prefetch [", "] was executed")));
            record.mark_cut(LONGEST_NAME);
        }
        ("appcompatcache", _) | (_, "windows:registry:appcompatcache") => {
            record.kind = Kind::Shimcache;
            record.set(Field::Path, flat.get("path").or(between("Path: ", " Insertion flags")));
        }
        (_, "windows:registry:amcache") => {
            record.kind = Kind::Amcache;
            record.set(Field::Path, flat.get("full_path"));
            let identifier = flat.get("file_identifier").and_then(|id| id.strip_prefix("0000"));
            record.set(
                Field::Sha1,
                flat.get("sha1").or(identifier).filter(|_| amcache_hashes_whole(flat.get("file_size"))),
            );
        }
        (_, "chrome:history:page_visited" | "firefox:places:page_visited") => {
            (record.kind, meaning) = (Kind::Visit, "visited");
            record.set(Field::Url, flat.get("url"));
            record.set(Field::Outcome, visit_outcome(flat));
        }
        (_, "chrome:history:file_downloaded") => {
            record.kind = Kind::Download;
            flat.fill(&mut record, &[(Field::Url, "url"), (Field::Path, "full_path")]);
            record.set(
                Field::Outcome,
                flat.number("state").and_then(|state| crate::browser::chrome::download_outcome(state as i64)),
            );
        }
        (_, "firefox:downloads:download") => {
            let (saved, state) =
                (flat.get("full_path"), flat.get("download_state").and_then(|state| state.parse().ok()));
            record = crate::browser::firefox::download(saved, flat.get("url"), state, None);
            record.set(Field::Path, saved.filter(|path| !path.starts_with("file:")));
        }
        _ => {}
    }
    if !record.whole.packed().is_empty() {
        flat.0.iter().for_each(|entry| record.whole.add(&entry.name, &entry.value, entry.is_literal));
    }
    record.time = record.time.or_else(|| time_of(flat, meaning, out));
    record.set(Field::Host, flat.first(&["hostname", "host"]));
    record.set(Field::Detail, &*format!("{when}: {}", evlock_core::text::shortened(message, 1000)));
    record
}

/// Plaso drops the bits that mark a redirect in Chrome, so a visit is known to be top-level only if
/// none led to it.
fn visit_outcome(flat: &Flat) -> Option<&'static str> {
    if flat.get("visit_source") == Some("0") {
        return Some("synced");
    }
    match flat.get("page_transition_type") {
        Some("3" | "4") => Some("subframe"),
        Some(transition) => {
            let is_browsed = flat.get("visit_source").is_none_or(|source| source == "1");
            let is_first = flat.get("from_visit").is_none_or(|from| from == "0");
            (is_browsed && is_first && among("0 1 2 5 6 7 8 9", transition)).then_some("top_level")
        }
        None => crate::browser::firefox::visit_outcome(flat.number("visit_type")? as i64),
    }
}

fn time_of(flat: &Flat, meaning: &'static str, out: &mut Output) -> Option<Time> {
    if let Some(microseconds) = flat.get("timestamp").and_then(|count| count.parse::<i64>().ok()) {
        return time::from_unix(i128::from(microseconds) * 1000, meaning).filter(|_| microseconds != 0);
    }
    let text = flat
        .get("datetime")
        .map(Into::into)
        .or_else(|| Some(format!("{} {}", flat.get("date")?, flat.get("time")?)));
    let zone = flat.get("timezone").and_then(time::zone);
    let clock = Clock { zone: zone.as_ref(), order: Some(DateOrder::MonthFirst) };
    out.time(clock, text.as_deref().filter(|text| !text.starts_with("00")), meaning)
}
