//! Recognises an input from its content, and turns it into findings.

mod listed;
mod sarif;
mod semgrep;
pub(crate) mod values;

use std::{collections::BTreeMap, ops::Range};

use evlock_core::{
    Digest, Finding, Origin, data,
    text::{Decoded, shortened},
};
use serde_json::{Value, value::RawValue};

use crate::document::{check_document_path, has_front_matter, is_evidence_path, read_document};

const LONGEST_STATEMENT: usize = 2000;
const LONGEST_ID: usize = 200;
/// Keys under which a tool may wrap its list of findings.
const LIST_KEYS: [&str; 4] = ["findings", "vulnerabilities", "results", "issues"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Document,
    Sarif,
    Semgrep,
    Plain,
    Strix,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Sarif => "sarif",
            Self::Semgrep => "semgrep",
            Self::Plain => "plain",
            Self::Strix => "strix",
        }
    }
}

/// What one input holds.
#[derive(Debug)]
pub struct Reading {
    pub format: Format,
    pub findings: Vec<Finding>,
    /// What the input says about itself, such as that its scan failed.
    pub warnings: Vec<String>,
    /// Whether nothing in it marks it as findings. Such a file is passed over when met in a folder.
    pub doubtful: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ReadError {
    /// It is well formed, and is something else.
    NotFindings(String),
    Malformed(String),
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotFindings(what) => write!(
                f,
                "{what}; expected a finding document, SARIF 2.1.0, Semgrep JSON, Strix JSON or a list of plain findings"
            ),
            Self::Malformed(cause) => f.write_str(cause),
        }
    }
}

/// Findings with the place of each in the decoded text.
struct Items {
    format: Format,
    findings: Vec<(Finding, Range<usize>)>,
    warnings: Vec<String>,
}

/// Whether a file met in a folder is worth opening.
pub fn may_hold_findings(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase());
    let in_evidence = is_evidence_path(path) || path.contains("/evidence/");
    ["md", "json", "jsonl", "ndjson", "sarif", "yaml", "yml"].contains(&extension.as_str()) && !in_evidence
}

/// Reads the input called `name`, which the bundle keeps at `original`.
pub fn read(name: &str, original: &str, bytes: &[u8]) -> Result<Reading, ReadError> {
    let markdown = name.to_lowercase().ends_with(".md");
    let decoded = match Decoded::new(bytes) {
        Ok(decoded) if !markdown || is_json(&decoded.text) => decoded,
        Err(cause) if !markdown => return Err(ReadError::Malformed(cause)),
        _ => return Ok(document(name, original, bytes)),
    };
    let inside = data::unfenced(&decoded.text);
    let (skipped, text) = (inside.start, &decoded.text[inside]);
    let items = if text.trim_start().starts_with(['{', '[']) {
        read_json(text).or_else(|error| if name.ends_with("ml") { read_yaml(text) } else { Err(error) })?
    } else if has_front_matter(text) {
        return Ok(document(name, original, bytes));
    } else {
        read_yaml(text)?
    };
    let doubtful = items.format == Format::Plain
        && items
            .findings
            .iter()
            .all(|(finding, _)| finding.unreadable.is_some() || finding.locations.is_empty());
    let findings = items.findings.into_iter().map(|(finding, range)| {
        let (start, end) =
            (decoded.stored_offset(skipped + range.start), decoded.stored_offset(skipped + range.end));
        completed(finding, Origin { original: original.into(), start, end })
    });
    Ok(Reading { format: items.format, findings: findings.collect(), warnings: items.warnings, doubtful })
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(text).is_ok()
}

fn document(name: &str, original: &str, bytes: &[u8]) -> Reading {
    let declaration = read_document(bytes);
    let mut finding = declaration.finding;
    if finding.id.is_empty() {
        let file_name = name.rsplit('/').next().unwrap_or_default();
        finding.id = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem).into();
    }
    let origin = Origin { original: original.into(), start: 0, end: bytes.len() as u64 };
    let is_readme = finding.id.eq_ignore_ascii_case("readme");
    let doubtful = !declaration.declares_finding && (is_readme || check_document_path(name).is_err());
    Reading {
        format: Format::Document,
        findings: vec![completed(finding, origin)],
        warnings: Vec::new(),
        doubtful,
    }
}

/// Gives a finding an id and a statement where its source has none. The id comes from what the
/// finding says, so that it is the same in the next scan.
fn completed(mut finding: Finding, origin: Origin) -> Finding {
    if finding.id.trim().is_empty() {
        let rule = finding
            .rule
            .as_deref()
            .and_then(|rule| rule.rsplit(['.', '/']).next())
            .filter(|rule| !rule.is_empty());
        let place =
            finding.locations.first().map(|at| (&at.path, at.lines, at.columns.map(|columns| columns.start)));
        let digest = Digest::of(data::line(&(&finding.rule, place, &finding.statement)));
        finding.id = format!("{}-{}", shortened(rule.unwrap_or("finding"), 60), digest.short(8));
    }
    finding.id = shortened(finding.id.trim(), LONGEST_ID).into();
    if finding.statement.trim().is_empty() {
        finding.statement = finding.rule.clone().unwrap_or_else(|| finding.id.clone());
    }
    finding.statement = shortened(finding.statement.trim(), LONGEST_STATEMENT).into();
    Finding { origin, ..finding }
}

type RawObject<'a> = BTreeMap<String, &'a RawValue>;

/// Where `part`, which was parsed out of `text`, lies in it.
fn range_in(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// The items of a list, each still unparsed; null is an empty list.
fn raw_list<'a>(list: &'a RawValue, at: &str) -> Result<Vec<&'a RawValue>, ReadError> {
    let items: Option<Vec<_>> = serde_json::from_str(list.get())
        .map_err(|_| ReadError::Malformed(format!("{at}: must be a list")))?;
    Ok(items.unwrap_or_default())
}

fn read_json(text: &str) -> Result<Items, ReadError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let malformed = |error| ReadError::Malformed(format!("not valid JSON: {error}"));
    let (first, second) = (values.next(), values.next());
    let only = match (first, second) {
        (Some(Ok(only)), None) => only,
        (Some(Err(error)), _) => return listed::from_lines(text).ok_or_else(|| malformed(error)),
        _ => return listed::from_stream(text).map_err(malformed),
    };
    let Ok(object) = serde_json::from_str::<RawObject<'_>>(only.get()) else {
        return Ok(listed::from_json(text, &raw_list(only, "the top level")?));
    };
    if object.contains_key("runs") {
        return sarif::read(text, &object);
    }
    if semgrep::recognises(&object) {
        return semgrep::read(text, &object);
    }
    let wrapped = object.iter().find(|(key, _)| LIST_KEYS.contains(&key.to_lowercase().as_str()));
    match wrapped {
        Some((key, list)) => Ok(listed::from_json(text, &raw_list(list, key)?)),
        None if data::json(only.get()).is_ok_and(|value| listed::is_finding(&value)) => {
            Ok(listed::from_json(text, &[only]))
        }
        None => Err(ReadError::NotFindings("a JSON object with no `runs`, `results` or `findings`".into())),
    }
}

fn read_yaml(text: &str) -> Result<Items, ReadError> {
    if text.trim().is_empty() {
        // What a tool that writes JSON Lines leaves when it finds nothing, and what a crashed one leaves.
        let warnings = vec!["the file is empty; if a scanner wrote it, check that the scan finished".into()];
        return Ok(Items { format: Format::Plain, findings: Vec::new(), warnings });
    }
    if let Ok(items) = data::yaml_list(text) {
        return Ok(listed::from_values(items.into_iter().map(|(item, range)| (Ok(item), range))));
    }
    let whole =
        data::yaml(text).map_err(|cause| ReadError::Malformed(format!("not valid JSON or YAML: {cause}")))?;
    let items = match LIST_KEYS.iter().find_map(|&key| whole.get(key)) {
        Some(Value::Array(items)) => items.clone(),
        _ if listed::is_finding(&whole) => vec![whole],
        _ => return Err(ReadError::NotFindings("neither JSON nor a YAML list".into())),
    };
    Ok(listed::from_values(items.into_iter().map(|item| (Ok(item), 0..text.len()))))
}

/// The finding for an item of a list that cannot be read.
fn unreadable(at: &str, cause: impl std::fmt::Display) -> Finding {
    Finding {
        statement: format!("{at} of the input"),
        unreadable: Some(format!("{at} cannot be read: {cause}")),
        ..Finding::default()
    }
}
