//! SARIF 2.1.0, within the limits of GitHub code scanning. What an input gave is copied field by
//! field, since scanners break the schema.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::{self, Write},
    rc::Rc,
};

use evlock_core::{
    Change, ClaimVerdict, CodeLocation, ColumnUnit, Error, ErrorCode, Evidence, Excerpted, Finding,
    PackedVerdict, Result, Role, Status, Support, Suppression,
    credentials::{Redactor, Syntax},
    data, is_absolute, public_path,
    text::{shortened, shown},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{Streamed, WithList, identity};
use crate::{caption, main_span, provisos};

const MOST_RUNS: usize = 20;
const MOST_RESULTS_IN_A_RUN: usize = 25_000;
const MOST_LOCATIONS: usize = 1000;
const MOST_TAGS: usize = 20;
/// Columns are not counted in a longer line.
const LONGEST_LINE: u64 = 64 << 10;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// GitHub's code scanning reads no suppressions, and takes each path from the top of its checkout.
#[derive(Debug, Clone, Default)]
pub struct CodeScanning {
    /// Where the run's repository lies in that checkout.
    pub repo: String,
    /// Where the run's root does.
    pub root: String,
}

impl CodeScanning {
    fn rebase(&self, value: &mut Value, is_code: bool) {
        let folders = (if is_code { &self.repo } else { &self.root })
            .split('/')
            .filter(|folder| !matches!(*folder, "" | "."));
        match value {
            Value::Object(fields) if let Some(uri) = fields.get("uri").and_then(Value::as_str) => {
                let above = folders.map(|folder| format!("{}/", utf8_percent_encode(folder, IN_PATH)));
                fields["uri"] = (String::from_iter(above) + uri).into();
            }
            Value::Object(fields) => fields.values_mut().for_each(|field| self.rebase(field, is_code)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rebase(item, is_code)),
            _ => {}
        }
    }
}

/// The input's own, and then evlock's.
fn suppressions(claim: &ClaimVerdict, finding: Option<&Finding>, redactor: &Redactor) -> Vec<Suppression> {
    let refuted = claim.stands_as(Status::Refuted).then(|| format!("refuted: {}", claim.reason));
    let dismissal = claim.standing.dismissal.as_ref().filter(|_| claim.standing.is_dismissed());
    let own = refuted.into_iter().chain(dismissal.map(|by| format!("dismissed {by}")));
    let own =
        own.map(|why| Suppression { kind: "external", status: Some("accepted"), justification: Some(why) });
    let given = finding
        .and_then(|finding| finding.reported.as_ref())
        .into_iter()
        .flat_map(|given| given.suppressions.clone());
    let cleaned = |one: Suppression| Suppression {
        justification: one.justification.map(|why| shown(&redactor.text(&why))),
        ..one
    };
    given.chain(own).map(cleaned).collect()
}

pub fn sarif<'a>(
    to: &mut dyn Write,
    verdict: &PackedVerdict,
    findings: &[&Finding],
    redactor: &Redactor,
    code_scanning: Option<&CodeScanning>,
    file: impl Fn(&str) -> Option<&'a Evidence>,
) -> io::Result<()> {
    let findings: HashMap<_, _> = findings.iter().map(|&finding| (finding.id.as_str(), finding)).collect();
    let with_its_rule = &|&index: &usize| {
        let claim = verdict.claims.get(index);
        let id =
            claim.rule.clone().or(claim.cwe.first().cloned()).unwrap_or(format!("evlock/{}", verdict.kind));
        (findings.get(claim.id.as_str()).copied(), claim, id)
    };
    let is_open = |index: &usize| {
        let (finding, claim, _) = with_its_rule(index);
        suppressions(&claim, finding, redactor)
            .iter()
            .all(|one| matches!(one.status, Some("underReview" | "rejected")))
    };
    let indices =
        Vec::from_iter((0..verdict.claims.len()).filter(|index| code_scanning.is_none() || is_open(index)));
    let (parts, file) = (in_runs(&indices).map_err(io::Error::other)?, &file);
    let runs = (1..).zip(parts).map(|(number, claims)| {
        let (mut rules, mut numbers) = (Vec::new(), HashMap::new());
        for (finding, claim, id) in claims.iter().map(with_its_rule) {
            numbers.entry(id).or_insert_with_key(|id| {
                rules.push(rule(id, &claim, finding));
                rules.len() - 1
            });
        }
        let numbers = Rc::new(numbers);
        let results = Streamed(move || {
            let numbers = numbers.clone();
            claims.iter().map(with_its_rule).map(move |(finding, claim, id)| {
                Fallible(result(verdict, &claim, finding, redactor, file).map(|mut result| {
                    (result["ruleId"], result["ruleIndex"]) = (json!(id), json!(numbers[&id]));
                    let is_code = claim.location.is_some()
                        || finding.is_some_and(|finding| !finding.locations.is_empty());
                    code_scanning.into_iter().for_each(|checkout| checkout.rebase(&mut result, is_code));
                    result
                }))
            })
        });
        WithList::new(run(verdict, number, rules), "results", results)
    });
    let log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0" });
    data::write_pretty(to, &WithList::new(log, "runs", Vec::from_iter(runs)))
}

/// Its error ends the writing.
struct Fallible(Result<Value>);

impl Serialize for Fallible {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.0.as_ref().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// All of a run but its results.
fn run(verdict: &PackedVerdict, number: usize, rules: Vec<Value>) -> Value {
    let note = |text: &String| json!({ "level": "warning", "message": message(text) });
    let notes = Vec::from_iter(verdict.warnings.iter().take(100).map(note));
    let mut run = json!({
        "tool": { "driver": { "name": "evlock", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "columnKind": "utf16CodeUnits",
        "invocations": [{ "executionSuccessful": !verdict.is_incomplete(), "toolExecutionNotifications": notes }],
        "properties": { "evlock": { "run_id": verdict.run_id } },
    });
    // GitHub refuses two runs of one tool in one category.
    if number > 1 {
        run["automationDetails"] = json!({ "id": format!("evlock-part-{number}/") });
    }
    run
}

fn in_runs<Claim>(claims: &[Claim]) -> Result<Vec<&[Claim]>> {
    match claims.len().div_ceil(MOST_RESULTS_IN_A_RUN) {
        // An empty run is what closes old alerts.
        0 => Ok(vec![claims]),
        1..=MOST_RUNS => Ok(claims.chunks(MOST_RESULTS_IN_A_RUN).collect()),
        _ => {
            Err(ErrorCode::OverLimit
                .error("it has more than the 500,000 claims that one SARIF file may hold"))
        }
    }
}

/// Braces would make a placeholder. Brackets are escaped only where they could make a link, since
/// a viewer shows the backslashes anywhere else.
fn message(text: &str) -> Value {
    let mut text = shown(text);
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn level(claim: &ClaimVerdict) -> &'static str {
    claim
        .severity_rank()
        .map_or("warning", |rank| ["error", "error", "warning", "note", "note"][usize::from(rank)])
}

fn rule(id: &str, claim: &ClaimVerdict, finding: Option<&Finding>) -> Value {
    let given =
        finding.and_then(|finding| finding.reported.as_ref()).map_or(&Value::Null, |reported| &reported.rule);
    let text = |value: &Value, most| {
        value.as_str().filter(|text| !text.trim().is_empty()).map(|text| shortened(text, most).into_owned())
    };
    let short = text(&given["shortDescription"]["text"], 1000)
        .or(text(&given["name"], 1000))
        .unwrap_or(shortened(id, 1000).into());
    let full = text(&given["fullDescription"]["text"], 1000).unwrap_or(short.clone());
    let given_tags = given["properties"]["tags"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from);
    let own_tags =
        claim.cwe.iter().map(|cwe| format!("external/cwe/{}", cwe.to_lowercase())).chain(["security".into()]);
    let mut seen = BTreeSet::new();
    let tags: Vec<_> =
        given_tags.chain(own_tags).filter(|tag| seen.insert(tag.clone())).take(MOST_TAGS).collect();
    let mut rule = json!({
        "id": id,
        "name": text(&given["name"], 250),
        "shortDescription": { "text": short },
        "fullDescription": { "text": full },
        "help": { "text": text(&given["help"]["text"], 20_000).unwrap_or(full), "markdown": text(&given["help"]["markdown"], 20_000) },
        "helpUri": given["helpUri"].as_str().filter(|uri| (uri.starts_with("https://") || uri.starts_with("http://")) && uri.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>\"{}|\\^`[]".contains(&byte))),
        "defaultConfiguration": { "level": level(claim) },
        "properties": { "tags": tags },
    });
    for key in ["precision", "problem.severity", "security-severity"] {
        let value = &given["properties"][key];
        rule["properties"][key] = json!(text(value, 100).or(value.as_f64().map(|score| score.to_string())));
    }
    without_nulls(rule)
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect::<Map<_, _>>()
            .into(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

fn result<'a>(
    verdict: &PackedVerdict,
    claim: &ClaimVerdict,
    finding: Option<&Finding>,
    redactor: &Redactor,
    file: &impl Fn(&str) -> Option<&'a Evidence>,
) -> Result<Value> {
    let place = |span: &Support| pinned(span, file(&span.evidence));
    let reported = finding.map(|finding| finding.locations.as_slice()).unwrap_or_default();
    let locations = match (main_span(claim), reported) {
        (Some(span), []) => vec![place(span)?],
        (Some(span), [only])
            if claim.location.is_some() && (only.lines.is_some() || only.snippet.is_some()) =>
        {
            vec![place(span)?]
        }
        (None, []) => {
            let input = verdict.inputs.iter().find(|input| input.original.as_ref() == Some(&claim.original));
            vec![location(input.map_or(&claim.original, |input| &input.source), json!({ "startLine": 1 }))]
        }
        _ => reported
            .iter()
            .take(MOST_LOCATIONS)
            .map(|reported| as_reported(reported, claim, redactor))
            .collect(),
    };
    let mut hops = Vec::new();
    for span in claim
        .supports
        .iter()
        .filter(|span| matches!(span.role, Role::Source | Role::Step | Role::Sink))
        .take(MOST_LOCATIONS)
    {
        let mut location = place(span)?;
        location["message"] = message(&caption(span));
        hops.push(json!({ "location": location }));
    }
    let given = finding.and_then(|finding| finding.reported.as_ref());
    // A secret scanner's fingerprints may hold the secret, or the path on its machine.
    let cleaned = |pairs: &[(String, String)]| {
        BTreeMap::from_iter(
            pairs.iter().map(|(name, value)| (name.clone(), redactor.text(value).into_owned())),
        )
    };
    let provisos = String::from_iter(provisos(claim).map(|(name, text)| format!("; {name}: {text}")));
    let mut partial = given.map(|given| cleaned(&given.partial_fingerprints)).unwrap_or_default();
    partial.insert("evlock/v1".into(), identity(claim).into());
    Ok(without_nulls(json!({
        "level": level(claim),
        "message": message(&format!("{} ({}: {}{provisos})", claim.statement, claim.status, claim.reason)),
        "locations": locations,
        "codeFlows": (claim.status == Status::Supported && !hops.is_empty()).then(|| json!([{ "threadFlows": [{ "locations": hops }] }])),
        "suppressions": suppressions(claim, finding, redactor),
        "baselineState": claim.standing.baseline.map(|change| match change {
            Change::New => "new",
            Change::Unchanged => "unchanged",
            _ => "updated",
        }),
        "fingerprints": given.map(|given| cleaned(&given.fingerprints)).filter(|given| !given.is_empty()),
        "partialFingerprints": partial,
        // What evlock needs to read the same finding back. It never reads the status.
        "properties": { "evlock": {
            "id": claim.id, "statement": claim.statement, "has_location": !reported.is_empty(), "status": claim.status, "tool": claim.tool, "rule": claim.rule,
            "severity": claim.severity, "cwe": claim.cwe, "fingerprint": claim.standing.fingerprint,
            "prose": finding.and_then(|finding| finding.prose.as_ref()).map(|prose| redactor.text(&prose.0)),
        } },
    })))
}

fn location(path: &str, region: Value) -> Value {
    json!({ "physicalLocation": { "artifactLocation": { "uri": utf8_percent_encode(path, IN_PATH).to_string() }, "region": region } })
}

fn as_reported(reported: &CodeLocation, claim: &ClaimVerdict, redactor: &Redactor) -> Value {
    let holds_no_secret =
        |code: &&Excerpted| redactor.find(&code.0, Syntax::of_file(&reported.path)).is_empty();
    let columns = reported
        .columns
        .filter(|columns| columns.start > 0 && columns.unit.is_none_or(|unit| unit == ColumnUnit::Utf16));
    let region = json!({
        "startLine": reported.lines.map_or(1, |lines| lines.first),
        "endLine": reported.lines.map(|lines| lines.last),
        "startColumn": columns.map(|columns| columns.start),
        "endColumn": columns.and_then(|columns| columns.end).filter(|&end| end > 0),
        "snippet": reported.snippet.as_ref().filter(holds_no_secret).map(|snippet| json!({ "text": snippet.0 })),
    });
    let whole = reported.whole_path();
    let path = percent_decode_str(&whole).decode_utf8_lossy().replace('\\', "/");
    // GitHub refuses a file outside its checkout, and the folders above that are the sender's own.
    let is_it = |span: &&Support| is_absolute(&path) && path.ends_with(&format!("/{}", span.source));
    let path = match claim.spans().find(is_it) {
        Some(span) => span.source.as_str().into(),
        None => public_path(&path),
    };
    let mut location = location(&path, region);
    if reported.lines.is_none() {
        location["properties"] = json!({ "evlock": { "whole_file": true } });
    }
    location
}

fn pinned(span: &Support, evidence: Option<&Evidence>) -> Result<Value> {
    let Some(evidence) = evidence.filter(|_| span.start < span.end) else {
        return Ok(location(&span.source, json!({ "startLine": span.line })));
    };
    let column = |line, offset: u64| {
        let start = evidence.line_start(line)?;
        let before = (offset - start <= LONGEST_LINE).then(|| evidence.text(start..offset)).transpose()?;
        Ok::<_, Error>(before.map(|before| before.trim_start_matches('\u{feff}').encode_utf16().count() + 1))
    };
    let last = evidence.line_of(span.end - 1)?;
    let region = json!({ "startLine": span.line, "startColumn": column(span.line, span.start)?, "endLine": last, "endColumn": column(last, span.end)? });
    Ok(location(&span.source, region))
}

#[cfg(test)]
mod tests {
    use super::in_runs;

    #[test]
    fn results_are_split_into_runs_up_to_the_limit() {
        let lengths =
            |count| in_runs(&vec![(); count]).map(|runs| Vec::from_iter(runs.iter().map(|run| run.len())));
        assert_eq!(lengths(0), Ok(vec![0]));
        assert_eq!(lengths(25_001), Ok(vec![25_000, 1]));
        assert_eq!(lengths(500_000), Ok(vec![25_000; 20]));
        assert!(lengths(500_001).is_err_and(|error| error.to_string().contains("500,000")));
    }
}
