//! Scanners whose own JSON is not read. To guess at it would give findings that say nothing, and pass a gate.

use serde_json::value::RawValue;

use super::{RawObject, ReadError};

/// A tool, the keys that its report has, and how it writes SARIF.
type Shape = (&'static str, &'static [&'static str], Option<&'static str>);

const REPORTS: [Shape; 13] = [
    ("Trivy", &["SchemaVersion", "ArtifactName"], Some("--format sarif")),
    ("Bandit", &["generated_at", "metrics", "results"], Some("-f sarif")),
    ("Grype", &["matches", "descriptor"], Some("-o sarif")),
    ("osv-scanner", &["results", "experimental_config"], Some("--format sarif")),
    ("npm audit", &["auditReportVersion"], None),
    ("Snyk", &["vulnerabilities", "packageManager"], Some("--sarif")),
    ("Checkov", &["check_type", "results"], Some("-o sarif")),
    ("KICS", &["kics_version"], Some("--report-formats sarif")),
    ("Brakeman", &["scan_info", "warnings"], Some("-f sarif")),
    ("detect-secrets", &["plugins_used", "results"], None),
    ("ZAP", &["@version", "site"], None),
    ("Dependency-Check", &["reportSchema", "dependencies"], Some("--format SARIF")),
    ("CycloneDX", &["bomFormat"], None),
];

/// The same for the items of a list.
const ITEMS: [Shape; 8] = [
    ("nuclei", &["template-id"], Some("-sarif-export")),
    ("nuclei", &["templateID"], Some("-sarif-export")),
    ("Bandit", &["test_id", "issue_text"], Some("-f sarif")),
    ("Trivy", &["Target"], Some("--format sarif")),
    ("osv-scanner", &["source", "packages"], Some("--format sarif")),
    ("TruffleHog", &["DetectorName", "SourceMetadata"], None),
    ("ESLint", &["filePath", "messages"], None),
    ("Checkov", &["check_type", "results"], Some("-o sarif")),
];

/// Fails if `value`, a whole report or an item of its list, is one of these tools'.
pub(super) fn refuse(value: &RawValue) -> Result<(), ReadError> {
    let Ok(object) = serde_json::from_str::<RawObject<'_>>(value.get()) else { return Ok(()) };
    let fits = |(_, keys, _): &&Shape| keys.iter().all(|&key| object.contains_key(key));
    match REPORTS.iter().chain(&ITEMS).find(fits) {
        Some((tool, _, Some(flag))) => Err(ReadError::Refused(format!(
            "it is {tool} JSON, which is not read; have {tool} write SARIF, with `{flag}`"
        ))),
        Some((tool, ..)) => Err(ReadError::Refused(format!(
            "it is {tool} JSON, which is not read; give it as SARIF or as a list of plain findings"
        ))),
        None => Ok(()),
    }
}
