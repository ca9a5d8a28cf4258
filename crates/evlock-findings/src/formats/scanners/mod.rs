//! Scanners' own formats, each known by the keys of its report or of its items.

mod code;
mod dependencies;
mod secrets;
mod web;
mod web_rules;

use evlock_core::Finding;
use serde_json::{Value, value::RawValue};
pub(super) use web::read_xml;

use super::{
    items::{Format, Items, ReadError, unreadable},
    raw::{RawObject, item, range_in, raw_list},
};

type ReadReport = fn(&mut Scan<'_>, &RawObject<'_>) -> Result<(), ReadError>;
/// Nothing for an item that reports no finding.
type ReadItem = fn(&Value) -> Option<Finding>;

const REPORTS: [(&[&str], Format, ReadReport); 9] = [
    (&["generated_at", "metrics", "results"], Format::Bandit, code::bandit),
    (&["Issues", "Stats"], Format::Gosec, code::gosec),
    (&["SchemaVersion", "ArtifactName"], Format::Trivy, dependencies::trivy),
    (&["SchemaVersion", "ArtifactType"], Format::Trivy, dependencies::trivy),
    (&["ClusterName"], Format::Trivy, dependencies::trivy_cluster),
    (&["matches"], Format::Grype, dependencies::grype),
    (&["results", "experimental_config"], Format::OsvScanner, dependencies::osv),
    (&["@version", "site"], Format::Zap, web::zap),
    (&["issue_events", "scan_status"], Format::Burp, web::burp_task),
];

const ITEMS: [(&[&str], Format, ReadItem); 8] = [
    (&["template-id"], Format::Nuclei, web::nuclei),
    (&["templateID"], Format::Nuclei, web::nuclei),
    (&["test_id", "issue_text"], Format::Bandit, code::bandit_result),
    (&["RuleID", "Secret", "File"], Format::Gitleaks, secrets::gitleaks),
    (&["offender", "rule", "file"], Format::Gitleaks, secrets::gitleaks_7),
    (&["DetectorName", "SourceMetadata"], Format::Trufflehog, secrets::trufflehog),
    (&["stringsFound", "reason"], Format::Trufflehog, secrets::trufflehog_2),
    (&["rule", "secret", "context", "path"], Format::Trufflehog, secrets::trufflehog3),
];

/// A report as it is being read.
struct Scan<'a> {
    whole: &'a str,
    read: Items,
}

impl Scan<'_> {
    /// Takes a finding from each of `list`, which lies at `at`.
    fn take(
        &mut self,
        list: &[&RawValue],
        at: &str,
        read: impl Fn(&Value) -> Option<Finding>,
    ) -> Result<(), ReadError> {
        for (index, raw) in list.iter().enumerate() {
            let finding = match item(raw.get()) {
                Ok(value) if value.is_object() => read(&value),
                Ok(_) => Some(unreadable(&format!("{at}[{index}]"), "it is not an object")),
                Err(cause) => Some(unreadable(&format!("{at}[{index}]"), cause)),
            };
            finding.map_or(Ok(()), |finding| self.push(finding, range_in(self.whole, raw)))?;
        }
        Ok(())
    }

    fn push(&mut self, mut finding: Finding, place: std::ops::Range<usize>) -> Result<(), ReadError> {
        let says_nothing = finding.statement.is_empty() && finding.rule.is_none();
        if says_nothing {
            finding = unreadable(
                &format!("item {}", self.read.findings.len() + 1),
                "it has no rule and no message",
            );
        }
        finding.tool = Some(self.read.format.name().into());
        self.read.push(finding, place)
    }
}

/// The list under `key`, which may be missing.
fn list<'a>(object: &RawObject<'a>, key: &str) -> Result<Vec<&'a RawValue>, ReadError> {
    object.get(key).map_or(Ok(Vec::new()), |list| raw_list(list, key))
}

fn object<'a>(value: &'a RawValue, at: &str) -> Result<RawObject<'a>, ReadError> {
    serde_json::from_str(value.get())
        .map_err(|_| ReadError::Refused(format!("{at}: must hold objects").into()))
}

fn has_all(object: &RawObject<'_>, keys: &[&str]) -> bool {
    keys.iter().all(|&key| object.contains_key(key))
}

fn scanned(
    whole: &str,
    format: Format,
    read: impl FnOnce(&mut Scan<'_>) -> Result<(), ReadError>,
) -> Result<Items, ReadError> {
    let mut scan = Scan { whole, read: Items::new(format) };
    read(&mut scan).map(|()| scan.read)
}

/// Nothing if `top` is no such report.
pub(super) fn read_report(whole: &str, top: &RawObject<'_>) -> Option<Result<Items, ReadError>> {
    let (_, format, read) = REPORTS.iter().find(|(keys, ..)| has_all(top, keys))?;
    Some(scanned(whole, *format, |scan| read(scan, top)))
}

/// Nothing if `items` are no scanner's.
pub(super) fn read_list(whole: &str, items: &[&RawValue]) -> Option<Result<Items, ReadError>> {
    let first = object(items.first()?, "").ok()?;
    if has_all(&first, &["Target"]) {
        return Some(scanned(whole, Format::Trivy, |scan| dependencies::trivy_results(scan, items)));
    }
    if has_all(&first, &["source", "packages"]) {
        return Some(scanned(whole, Format::OsvScanner, |scan| dependencies::osv_results(scan, items)));
    }
    let (_, format, read) = ITEMS.iter().find(|(keys, ..)| has_all(&first, keys))?;
    Some(scanned(whole, *format, |scan| scan.take(items, "items", read)))
}
