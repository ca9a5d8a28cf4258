//! Lists of findings: plain ones in JSON, JSON Lines or YAML, and Strix's `vulnerabilities.json`.

use std::ops::Range;

use evlock_core::{CodeLocation, Excerpted, Finding, LineRange, data, data::items};
use serde_json::{Value, value::RawValue};

use super::{
    Format, Items, range_in, unreadable,
    values::{cwe_numbers, number, snippet, text},
};
use crate::place::parse_location;

/// The value of the first of `names` that is there. `finding_id`, `findingId` and `Finding ID` are one key.
fn field<'a>(item: &'a Value, names: &[&str]) -> &'a Value {
    let letters = |key: &str| {
        key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect::<String>()
    };
    let find = |name: &&str| {
        let exact = item.get(name);
        exact.or_else(|| {
            item.as_object()?.iter().find(|(key, _)| letters(key) == letters(name)).map(|(_, value)| value)
        })
    };
    names.iter().filter_map(find).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

pub(super) fn is_finding(item: &Value) -> bool {
    !field(item, &["finding_id", "location", "code_locations"]).is_null()
}

pub(super) fn from_json(whole: &str, list: &[&RawValue]) -> Items {
    from_values(
        list.iter()
            .map(|raw| (data::json(raw.get()).map_err(|error| error.to_string()), range_in(whole, raw))),
    )
}

/// JSON values one after another, on however many lines.
pub(super) fn from_stream(whole: &str) -> serde_json::Result<Items> {
    match serde_json::Deserializer::from_str(whole).into_iter().collect::<Result<Vec<&RawValue>, _>>() {
        Ok(values) => Ok(from_json(whole, &values)),
        Err(error) => from_lines(whole).ok_or(error),
    }
}

/// JSON Lines in which some lines are damaged. Nothing, if this is rather one damaged JSON value.
pub(super) fn from_lines(whole: &str) -> Option<Items> {
    let mut start = 0;
    let mut values = Vec::new();
    for (number, line) in (1..).zip(whole.split_inclusive('\n')) {
        if !line.trim().is_empty() {
            if values.is_empty() && (!line.trim_start().starts_with('{') || line.trim() == "{") {
                return None;
            }
            let value = data::json(line.trim_end())
                .map_err(|error| format!("line {number}, column {}: not valid JSON", error.column()));
            values.push((value, start..start + line.trim_end().len()));
        }
        start += line.len();
    }
    values
        .iter()
        .any(|(value, _)| value.as_ref().is_ok_and(is_finding))
        .then(|| from_values(values.into_iter()))
}

pub(super) fn from_values(list: impl Iterator<Item = (Result<Value, String>, Range<usize>)>) -> Items {
    let mut format = Format::Plain;
    let findings = (1..).zip(list).map(|(number, (item, range))| {
        let finding = match item {
            Ok(item) if item.is_object() => {
                if item.get("code_locations").is_some() || item.get("poc_description").is_some() {
                    format = Format::Strix;
                }
                finding(&item)
            }
            Ok(_) => unreadable(&format!("item {number}"), "it is not a mapping"),
            Err(cause) => unreadable(&format!("item {number}"), cause),
        };
        (finding, range)
    });
    let findings = findings.collect();
    Items { format, findings, warnings: Vec::new() }
}

fn finding(item: &Value) -> Finding {
    let texts = |names: &[&str]| -> Vec<String> {
        names.iter().flat_map(|&name| items(field(item, &[name]))).filter_map(text).collect()
    };
    let prose = texts(&["category", "evidence", "reasoning", "description", "technical_analysis"]);
    let mut locations: Vec<CodeLocation> = items(field(item, &["code_locations", "location", "locations"]))
        .iter()
        .filter_map(location)
        .collect();
    if locations.is_empty() {
        locations.extend(location(item));
    }
    if let Some(first) = locations.first_mut() {
        first.snippet = first.snippet.take().or_else(|| snippet(field(item, &["snippet"])));
    }
    Finding {
        id: text(field(item, &["finding_id", "id"])).unwrap_or_default(),
        statement: texts(&["title", "reasoning", "description", "evidence", "message"])
            .into_iter()
            .next()
            .unwrap_or_default(),
        rule: text(field(item, &["rule", "rule_id", "check_id"])),
        cwe: cwe_numbers(field(item, &["cwe", "cwe_id"]), true),
        severity: text(field(item, &["severity"])),
        locations,
        prose: (!prose.is_empty()).then(|| Excerpted(prose.join("\n"))),
        verification_hint: text(field(item, &["verification_hint"])).map(Excerpted),
        entry_points: texts(&["entry_points"]),
        ..Finding::default()
    }
}

fn location(value: &Value) -> Option<CodeLocation> {
    let mut location =
        parse_location(&text(value).or_else(|| text(field(value, &["file", "path", "file_path"])))?);
    let first = field(value, &["start_line", "line", "lines", "line_number"]);
    let lines = LineRange::reported(number(first), number(field(value, &["end_line"])));
    location.lines = lines.or_else(|| first.as_str()?.parse().ok()).or(location.lines);
    location.snippet = snippet(field(value, &["snippet"]));
    Some(location)
}
