//! What is said of a case's sources: what was read, what was lost, and that nothing changed.

use evlock_core::{
    Digest, Table, Verdict, data,
    text::{counted, escaped},
};
use serde_json::json;

use crate::{CaseDocket, query::SourceSummary};

pub(crate) fn warnings_of(held: &SourceSummary) -> Vec<String> {
    let (reading, name) = (&held.reading, held.name());
    let notes = reading.notes.join("; ");
    let count = |count: u64| counted(count as usize, "record");
    let mut warnings = Vec::new();
    match (&reading.format, reading.lost) {
        (None, _) => warnings.push(format!("{name}: skipped: {notes}")),
        (_, 1..) => warnings.push(format!(
            "{name}: {} lost, and {} read: {notes}",
            count(reading.lost),
            reading.records
        )),
        _ if !notes.is_empty() => warnings.push(format!("{name}: {notes}")),
        _ => {}
    }
    if held.without_zone > 0 {
        warnings.push(format!(
            "{name}: a time with no zone in {}; --timezone gives it one",
            count(held.without_zone)
        ));
    }
    if held.redacted > 0 {
        warnings.push(format!("{name}: a redacted value in {}", count(held.redacted)));
    }
    warnings
}

/// An archive is cited by its digest, so a member cannot be left out of it.
pub(crate) fn partly_read_archives(inventory: &[SourceSummary]) -> impl Iterator<Item = String> {
    inventory.chunk_by(|a, b| a.source == b.source).filter_map(|members| {
        let skipped = members.iter().filter(|held| held.reading.format.is_none()).count();
        (1..members.len()).contains(&skipped).then(|| {
            format!(
                "{}: an archive is kept whole, with its {}; unpack it to keep only what is read",
                members[0].source,
                counted(skipped, "skipped member")
            )
        })
    })
}

pub(super) fn format_of(held: &SourceSummary) -> String {
    let format = held.reading.format.as_deref().unwrap_or("skipped");
    match &held.reading.imported_from {
        Some(tool) => format!("{format}, imported from {tool}"),
        None => format.into(),
    }
}

/// One holding for each file.
fn files(docket: &CaseDocket) -> impl Iterator<Item = &SourceSummary> {
    docket.inventory.chunk_by(|a, b| a.source == b.source).map(|same| &same[0])
}

fn digest_after(docket: &CaseDocket, held: &SourceSummary) -> Option<Digest> {
    docket.settings.changed.get(&held.source).copied().unwrap_or(held.sha256)
}

pub(super) fn facts(docket: &CaseDocket) -> Vec<(&'static str, String)> {
    let all = &docket.inventory;
    let (read, lost) =
        all.iter().fold((0, 0), |(read, lost), held| (read + held.reading.records, lost + held.reading.lost));
    let skipped = all.iter().filter(|held| held.reading.format.is_none()).count();
    let mut facts = vec![
        ("sources", format!("{}, {skipped} skipped", counted(files(docket).count(), "file"))),
        ("records", format!("{read} read, {lost} lost")),
    ];
    let period =
        all.iter().filter_map(|held| held.first).min().zip(all.iter().filter_map(|held| held.last).max());
    facts.extend(period.map(|(first, last)| ("period", format!("{first:.0} to {last:.0}"))));
    facts.push((
        "integrity",
        match docket.settings.changed.len() {
            0 => "every source has the same hash before and after".into(),
            count => format!("{} CHANGED during the run", counted(count, "source")),
        },
    ));
    facts
}

pub(super) fn manifest(docket: &CaseDocket, verdict: &Verdict) -> String {
    let sources = docket.inventory.iter().map(|held| {
        let mut entry = json!(held);
        entry["sha256_after"] = json!(digest_after(docket, held));
        entry
    });
    data::pretty(&json!({ "run_id": verdict.run_id, "sources": sources.collect::<Vec<_>>() }))
}

pub(super) fn table(docket: &CaseDocket) -> Table {
    let row = |held: &SourceSummary| {
        let after = if digest_after(docket, held) == held.sha256 { "unchanged" } else { "CHANGED" };
        let digest = or_none(held.sha256.map(|digest| digest.short(12)));
        vec![
            held.name(),
            format_of(held),
            held.reading.records.to_string(),
            held.reading.lost.to_string(),
            digest,
            after.into(),
        ]
    };
    let columns = &["File", "Format", "Records", "Lost", "SHA-256", "After the run"];
    Table { title: "Sources", columns, rows: docket.inventory.iter().map(row).collect() }
}

fn or_none(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

pub(super) fn dataset(docket: &CaseDocket) -> String {
    let mut page = "# Dataset\n\nevlock read these files, and ran no other tool. Times are in UTC.\n\n\
        | Source | Format | SHA-256 | Records | Lost | From | To | Notes |\n|---|---|---|--:|--:|---|---|---|\n"
        .to_owned();
    for held in &docket.inventory {
        let (name, reading) = (held.name(), &held.reading);
        let notes: Vec<_> =
            warnings_of(held).iter().map(|warning| escaped(&warning[name.len() + 2..])).collect();
        page += &format!(
            "| {} | {} | `{}` | {} | {} | {} | {} | {} |\n",
            escaped(&name),
            escaped(&format_of(held)),
            or_none(held.sha256),
            reading.records,
            reading.lost,
            or_none(held.first),
            or_none(held.last),
            notes.join("; "),
        );
    }
    page
}

pub(super) fn integrity(docket: &CaseDocket) -> String {
    let mut page = "# Integrity\n\nEach source was opened read-only, and hashed before it was read and after the last claim was \
        checked.\n\n| Source | SHA-256 before | SHA-256 after | Result |\n|---|---|---|---|\n"
        .to_owned();
    for held in files(docket).filter(|held| held.sha256.is_some()) {
        let after = digest_after(docket, held);
        let result = if after == held.sha256 { "unchanged" } else { "CHANGED" };
        page += &format!(
            "| {} | `{}` | `{}` | {result} |\n",
            escaped(&held.source),
            or_none(held.sha256),
            or_none(after)
        );
    }
    page
}
