//! Lists of findings: plain ones in JSON, JSON Lines or YAML, and Strix's `vulnerabilities.json`.

use std::ops::Range;

use evlock_core::{Cause, CodeLocation, Excerpted, Finding, LineRange, data, data::items, text::shortened};
use serde_json::{Value, value::RawValue};

use super::{
    foreign,
    items::{Format, Items, MOST_FINDINGS, ReadError, too_many, unreadable},
    raw::{RawObject, bounded, item, parsed, range_in},
    scanners,
    values::{cwe_numbers, number, snippet, text},
};
use crate::place::parse_location;

/// An item with no other keys is a plain finding, though it names no place.
const PLAIN_KEYS: &str = "findingid id title location category evidence reasoning snippet verificationhint cwe severity entrypoints";

fn letters(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The value of the first of `names` that is there. `finding_id`, `findingId` and `Finding ID` are one key.
fn field<'a>(item: &'a Value, names: &[&str]) -> &'a Value {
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

pub(super) fn from_json(whole: &str, list: &[&RawValue]) -> Result<Items, ReadError> {
    if let Some(read) = scanners::read_list(whole, list) {
        return read;
    }
    list.first().copied().map_or(Ok(()), foreign::refuse)?;
    from_values(list.iter().map(|raw| (item(raw.get()), range_in(whole, raw))))
}

/// JSON values one after another, on however many lines.
pub(super) fn from_stream(whole: &str) -> Result<Items, ReadError> {
    let values = serde_json::Deserializer::from_str(whole).into_iter().take(MOST_FINDINGS + 1);
    match values.collect::<Result<Vec<&RawValue>, _>>() {
        Ok(values) if values.len() > MOST_FINDINGS => Err(too_many()),
        Ok(values) => from_json(whole, &values),
        Err(_) if has_damaged_lines(whole) => from_lines(whole),
        Err(error) => {
            // A scanner that was stopped leaves its last line cut.
            let lines = Vec::from_iter(
                whole.lines().filter_map(|line| serde_json::from_str(line).ok()).take(MOST_FINDINGS + 1),
            );
            let mut read = scanners::read_list(whole, &lines)
                .unwrap_or_else(|| Err(ReadError::Refused(format!("not valid JSON: {error}").into())))?;
            read.fail(format!("it is not all valid JSON: {error}"));
            Ok(read)
        }
    }
}

/// Whether it is JSON Lines in which some lines are damaged, and not one damaged JSON value.
fn has_damaged_lines(whole: &str) -> bool {
    let first = whole.trim_start().lines().next().unwrap_or_default().trim();
    first.starts_with('{')
        && first != "{"
        && whole.lines().any(|line| item(line).is_ok_and(|item| is_finding(&item)))
}

fn from_lines(whole: &str) -> Result<Items, ReadError> {
    let lines = (1..).zip(whole.lines()).filter(|(_, line)| !line.trim().is_empty());
    from_values(lines.map(|(number, line)| {
        let (start, line) = (line.as_ptr().addr() - whole.as_ptr().addr(), line.trim_end());
        let invalid = |error: serde_json::Error| {
            format!("line {number}, column {}: not valid JSON", error.column()).into()
        };
        (bounded(line).and_then(|line| data::json(line).map_err(invalid)), start..start + line.len())
    }))
}

pub(super) fn from_values(
    list: impl Iterator<Item = (Result<Value, Cause>, Range<usize>)>,
) -> Result<Items, ReadError> {
    let (mut read, mut has_known_shape, mut first_keys) = (Items::new(Format::Plain), false, None);
    let mut holds_findings = false;
    for (number, (item, range)) in (1..).zip(list) {
        let at = || format!("item {number}");
        let finding = match item {
            Ok(Value::Object(fields)) => {
                let is_plain = |key: &String| PLAIN_KEYS.split(' ').any(|plain| plain == letters(key));
                has_known_shape = has_known_shape || !fields.is_empty() && fields.keys().all(is_plain);
                first_keys.get_or_insert_with(|| Vec::from_iter(fields.keys().take(8).cloned()).join(", "));
                let item = Value::Object(fields);
                let is_strix = item.get("code_locations").is_some() || item.get("poc_description").is_some();
                read.format = if is_strix { Format::Strix } else { read.format };
                let finding = finding(&item);
                let is_placed = !finding.locations.is_empty();
                let says_what =
                    !finding.statement.is_empty() || finding.rule.is_some() || !finding.cwe.is_empty();
                has_known_shape = has_known_shape || is_strix || is_understood(&finding, &item);
                holds_findings = holds_findings || is_finding(&item);
                match is_placed || says_what || !finding.id.is_empty() {
                    true => finding,
                    false => unreadable(&at(), "it has no id, statement or location"),
                }
            }
            Ok(_) => unreadable(&at(), "it is not a mapping"),
            Err(cause) => unreadable(&at(), cause),
        };
        read.push(finding, range)?;
    }
    let Some(keys) = first_keys.filter(|_| !has_known_shape) else { return Ok(read) };
    let what = format!(
        "a list of an unknown shape: no item says what it found and at which `location`, and the first has {}",
        shortened(&keys, 200)
    );
    // Findings are not passed over in a folder.
    Err(if holds_findings {
        ReadError::Refused(format!("it is {what}").into())
    } else {
        ReadError::NotFindings(what)
    })
}

/// Whether enough was read of an item that has keys of its own, under which the rest may stand.
fn is_understood(finding: &Finding, item: &Value) -> bool {
    let has_words = !finding.statement.is_empty() || finding.rule.is_some();
    let is_named = !finding.cwe.is_empty() || !field(item, &["finding_id"]).is_null();
    finding.locations.iter().any(|place| has_words || is_named && place.lines.is_some())
}

/// What a tool says of its own run, beside its list.
pub(super) fn own_failure(top: &RawObject<'_>) -> Result<Option<String>, ReadError> {
    for key in top.keys() {
        let name = key.to_lowercase();
        // GitLab's reports say it of their `scan`.
        if name == "scan" && parsed(top, key)?["status"] == "failure" {
            return Ok(Some("the status of its `scan` is failure".into()));
        }
        if !["error", "errors", "success", "status"].contains(&name.as_str()) {
            continue;
        }
        let value = parsed(top, key)?;
        let has_failed = match (name.as_str(), &value) {
            ("success", value) => *value == false,
            ("status", value) => text(value).is_some_and(|status| {
                ["fail", "error", "abort", "cancel", "timeout"]
                    .iter()
                    .any(|word| status.to_lowercase().starts_with(word))
            }),
            (_, Value::Array(errors)) => !errors.is_empty(),
            (_, Value::Object(fields)) => !fields.is_empty(),
            (_, other) => *other == true || *other != 0 && text(other).is_some(),
        };
        if has_failed {
            return Ok(Some(format!("its `{key}` is {}", shortened(&data::plain(&value), 200))));
        }
    }
    Ok(None)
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
    let mut cwe = cwe_numbers(field(item, &["cwe", "cwe_id"]), true);
    if cwe.is_empty() {
        cwe = cwe_numbers(&items(&item["identifiers"]).iter().map(|id| id["name"].clone()).collect(), false);
    }
    Finding {
        id: text(field(item, &["finding_id", "id"])).unwrap_or_default(),
        statement: texts(&["title", "reasoning", "description", "evidence", "message"])
            .into_iter()
            .next()
            .unwrap_or_default(),
        rule: text(field(item, &["rule", "rule_id", "check_id"])),
        cwe,
        severity: text(field(item, &["severity"])),
        locations,
        prose: (!prose.is_empty()).then(|| Excerpted(prose.join("\n"))),
        verification_hint: text(field(item, &["verification_hint"])).map(Excerpted),
        entry_points: texts(&["entry_points"]),
        reported_secret: text(field(item, &["secret"])).map(Into::into),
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
