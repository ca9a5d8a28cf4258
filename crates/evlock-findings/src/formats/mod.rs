//! Recognises an input from its content, and turns it into findings.

mod foreign;
mod items;
mod listed;
mod markdown;
mod raw;
mod sarif;
mod scanners;
mod semgrep;
pub(crate) mod values;

use std::{collections::BTreeSet, mem::take, sync::Arc};

use evlock_core::{
    CodeLocation, Finding, InputSpan,
    credentials::masked,
    data,
    text::{Decoded, revealed, shortened},
};
use items::Items;
pub use items::{Format, MOST_FINDINGS, ReadError};
use raw::{RawObject, item, raw_list};
use serde_json::{Value, value::RawValue};

use crate::document::{check_document_path, has_front_matter, is_evidence_path, read_document};

const LONGEST_STATEMENT: usize = 2000;
const LONGEST_ID: usize = 200;
const MOST_NEIGHBOURS: usize = 16;
/// Keys under which a tool may wrap its list of findings.
const LIST_KEYS: [&str; 4] = ["findings", "vulnerabilities", "results", "issues"];

/// What one input holds.
#[derive(Debug)]
pub struct FindingsFile {
    pub format: Format,
    pub findings: Vec<Finding>,
    /// What the input says about itself, such as that its scan was partial.
    pub warnings: Vec<String>,
    /// Why findings may be missing from it: the scan failed, or its output is damaged.
    pub failure: Option<String>,
    /// Whether nothing in it marks it as findings. Such a file is passed over when met in a folder.
    pub doubtful: bool,
}

/// Whether a file met in a folder is worth opening.
pub fn may_hold_findings(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase());
    let in_evidence = is_evidence_path(path) || path.contains("/evidence/");
    ["md", "json", "jsonl", "ndjson", "sarif", "xml", "yaml", "yml"].contains(&extension.as_str())
        && !in_evidence
}

/// Reads the input called `name`, which the bundle keeps at `original`. With `empty_as`, an empty file is a clean
/// scan in that format.
pub fn read(
    name: &str,
    original: &str,
    bytes: &[u8],
    empty_as: Option<Format>,
) -> Result<FindingsFile, ReadError> {
    let is_markdown = name.to_lowercase().ends_with(".md");
    let decoded = match Decoded::new(bytes) {
        Err(_) if is_markdown => return Ok(document(name, original, bytes)),
        decoded => decoded.map_err(ReadError::Refused)?,
    };
    let inside = if is_markdown { 0..decoded.text.len() } else { data::unfenced(&decoded.text) };
    let (skipped, text) = (inside.start, &decoded.text[inside]);
    let is_prose = is_markdown && !is_json(text) || has_front_matter(text);
    let mut items = if is_prose {
        let is_document = has_front_matter(text) && read_document(bytes).declares_finding;
        match if is_document { None } else { markdown::read(text)? } {
            Some(review) => review,
            None => return Ok(document(name, original, bytes)),
        }
    } else if matches!(text.trim(), "" | "null") {
        read_empty(empty_as)
    } else if text.trim_start().starts_with(['{', '[']) {
        read_json(text).or_else(|error| if name.ends_with("ml") { read_yaml(text) } else { Err(error) })?
    } else if text.trim_start().starts_with('<') {
        scanners::read_xml(text)?
    } else {
        // A review may come through a pipe, with no name.
        read_yaml(text).or_else(|error| {
            markdown::read(text).ok().flatten().filter(|_| !name.ends_with("ml")).ok_or(error)
        })?
    };
    let is_ungraded = |finding: &Finding| finding.severity.is_none() && finding.cwe.is_empty();
    let doubtful = items.format == Format::Review
        && items.findings.iter().all(is_ungraded)
        && check_document_path(name).is_err()
        || items.format == Format::Plain
            && items.failure.is_none()
            && items
                .findings
                .iter()
                .all(|finding| finding.unreadable.is_some() || finding.locations.is_empty());
    items
        .findings
        .iter()
        .find_map(|finding| finding.unreadable.clone())
        .into_iter()
        .for_each(|why| items.fail(why));
    let Items { format, mut findings, warnings, failure } = items;
    let neighbours = neighbours(&findings);
    for finding in &mut findings {
        let [start, end] =
            [finding.origin.start, finding.origin.end].map(|at| decoded.stored_offset(skipped + at as usize));
        *finding = completed(take(finding), InputSpan { original: original.into(), start, end });
        finding.locations.iter_mut().for_each(|location| location.neighbours = neighbours.clone());
    }
    findings.shrink_to_fit();
    Ok(FindingsFile { format, findings, warnings, failure, doubtful })
}

/// Paths from all over the scanned tree.
fn neighbours(findings: &[Finding]) -> Arc<[String]> {
    let paths = BTreeSet::from_iter(
        findings.iter().flat_map(|finding| &finding.locations).map(CodeLocation::whole_path),
    );
    paths.iter().step_by(paths.len().div_ceil(MOST_NEIGHBOURS).max(1)).map(|path| path.to_string()).collect()
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(text).is_ok()
}

fn document(name: &str, original: &str, bytes: &[u8]) -> FindingsFile {
    let declaration = read_document(bytes);
    let mut finding = declaration.finding;
    if finding.id.is_empty() {
        let file_name = name.rsplit('/').next().unwrap_or_default();
        finding.id = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem).into();
    }
    let origin = InputSpan { original: original.into(), start: 0, end: bytes.len() as u64 };
    let is_readme = finding.id.eq_ignore_ascii_case("readme");
    let doubtful = !declaration.declares_finding && (is_readme || check_document_path(name).is_err());
    FindingsFile {
        format: Format::Document,
        findings: vec![completed(finding, origin)],
        warnings: Vec::new(),
        failure: None,
        doubtful,
    }
}

/// Gives a finding an id and a statement where its source has none. The id comes from what the
/// finding says, so that it is the same in the next scan.
fn completed(mut finding: Finding, origin: InputSpan) -> Finding {
    if finding.id.trim().is_empty() {
        let rule = finding
            .rule
            .as_deref()
            .and_then(|rule| rule.rsplit(['.', '/']).next())
            .filter(|rule| !rule.is_empty());
        let place =
            finding.locations.first().map(|at| (&at.path, at.lines, at.columns.map(|columns| columns.start)));
        let digest = data::digest(&(&finding.rule, place, &finding.statement));
        finding.id = format!("{}-{}", shortened(rule.unwrap_or("finding"), 60), digest.short(8));
    }
    finding.id = shortened(&revealed(&masked(finding.id.trim())), LONGEST_ID).into();
    if finding.statement.trim().is_empty() {
        finding.statement = finding.rule.clone().unwrap_or_else(|| finding.id.clone());
    }
    finding.statement = shortened(finding.statement.trim(), LONGEST_STATEMENT).into();
    Finding { origin, ..finding }
}

fn read_json(text: &str) -> Result<Items, ReadError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let only = match (values.next(), values.next()) {
        (Some(Ok(only)), None) => only,
        _ => return listed::from_stream(text),
    };
    let Ok(object) = serde_json::from_str::<RawObject<'_>>(only.get()) else {
        return listed::from_json(text, &raw_list(only, "the top level")?);
    };
    if object.contains_key("runs") {
        return sarif::read(text, &object);
    }
    if let Some(read) = scanners::read_report(text, &object).or_else(|| scanners::read_list(text, &[only])) {
        return read;
    }
    if let Some(read) =
        object.get("results").and_then(|results| scanners::read_list(text, &raw_list(results, "").ok()?))
    {
        return read;
    }
    foreign::refuse(only)?;
    if semgrep::recognises(&object) {
        return semgrep::read(text, &object);
    }
    let Some((key, list)) = object.iter().find(|(key, _)| LIST_KEYS.contains(&key.to_lowercase().as_str()))
    else {
        return match item(only.get()).is_ok_and(|value| listed::is_finding(&value)) {
            true => listed::from_json(text, &[only]),
            false => {
                Err(ReadError::NotFindings("a JSON object with no `runs`, `results` or `findings`".into()))
            }
        };
    };
    let mut items = listed::from_json(text, &raw_list(list, key)?).map_err(|error| match error {
        // Under such a key they are findings, and so are not passed over in a folder.
        ReadError::NotFindings(_) => ReadError::Refused(format!("`{key}` is {error}").into()),
        refused => refused,
    })?;
    if list.get() == "null" {
        items.fail(format!("its `{key}` is null"));
    }
    listed::own_failure(&object)?.into_iter().for_each(|why| items.fail(why));
    Ok(items)
}

/// What some tools leave when they find nothing, and what any leaves when it crashes.
fn read_empty(empty_as: Option<Format>) -> Items {
    let mut items = Items::new(empty_as.unwrap_or(Format::Plain));
    match empty_as {
        Some(format) => items
            .warnings
            .push(format!("the file is empty, and was declared a clean scan of {}", format.name())),
        None => items.fail(
            "the file is empty; a scan that found nothing is written `[]`, or declared with --empty-as",
        ),
    }
    items
}

fn read_yaml(text: &str) -> Result<Items, ReadError> {
    if let Ok(items) = data::yaml_list(text) {
        return listed::from_values(items.into_iter().map(|(item, range)| (Ok(item), range)));
    }
    let mut whole =
        data::yaml(text).map_err(|cause| ReadError::Refused(cause.at("not valid JSON or YAML")))?;
    let items = match LIST_KEYS.iter().find(|&key| whole.get(key).is_some_and(Value::is_array)) {
        Some(key) => whole[key].as_array_mut().map(take).unwrap_or_default(),
        None if listed::is_finding(&whole) => vec![whole],
        None => return Err(ReadError::NotFindings("neither JSON nor a YAML list".into())),
    };
    listed::from_values(items.into_iter().map(|item| (Ok(item), 0..text.len())))
}
