//! Scanners whose own formats are not read. To guess at it would give findings that say nothing, and pass a gate.

use evlock_core::ErrorCode;
use serde_json::value::RawValue;

use super::{items::ReadError, raw::RawObject};

/// A tool, the keys that its report has, and how it writes SARIF.
type Shape = (&'static str, &'static [&'static str], Option<&'static str>);

const REPORTS: [Shape; 8] = [
    ("npm audit", &["auditReportVersion"], None),
    ("Snyk", &["vulnerabilities", "packageManager"], Some("--sarif")),
    ("Checkov", &["check_type", "results"], Some("-o sarif")),
    ("KICS", &["kics_version"], Some("--report-formats sarif")),
    ("Brakeman", &["scan_info", "warnings"], Some("-f sarif")),
    ("detect-secrets", &["plugins_used", "results"], None),
    ("Dependency-Check", &["reportSchema", "dependencies"], Some("--format SARIF")),
    ("CycloneDX", &["bomFormat"], None),
];

/// The same for the items of a list.
const ITEMS: [Shape; 2] =
    [("ESLint", &["filePath", "messages"], None), ("Checkov", &["check_type", "results"], Some("-o sarif"))];

/// Fails if `value`, a whole report or an item of its list, is one of these tools'.
pub(super) fn refuse(value: &RawValue) -> Result<(), ReadError> {
    let Ok(object) = serde_json::from_str::<RawObject<'_>>(value.get()) else { return Ok(()) };
    if object.get("log").is_some_and(|log| log.get().contains("\"entries\"")) {
        return Err(ReadError::NotFindings(
            "a HAR file, which is evidence for a finding document to cite".into(),
        ));
    }
    let fits = |(_, keys, _): &&Shape| keys.iter().all(|&key| object.contains_key(key));
    match REPORTS.iter().chain(&ITEMS).find(fits) {
        Some((tool, _, Some(flag))) => Err(ReadError::Refused(ErrorCode::Unsupported.because(format!(
            "it is {tool} JSON, which is not read; have {tool} write SARIF, with `{flag}`"
        )))),
        Some((tool, ..)) => Err(ReadError::Refused(ErrorCode::Unsupported.because(format!(
            "it is {tool} JSON, which is not read; give it as SARIF or as a list of plain findings"
        )))),
        None => Ok(()),
    }
}

/// Why XML whose outermost element has this name is not read.
pub(super) fn of_xml(root: &str) -> ReadError {
    let format = match root {
        "testsuites" | "testsuite" => "JUnit",
        "NessusClientData_v2" => "Nessus",
        "niktoscan" | "niktoscans" => "Nikto",
        "BugCollection" => "SpotBugs",
        "CxXMLResults" => "Checkmarx",
        "checkstyle" => "Checkstyle",
        "bom" => "CycloneDX",
        _ => return ReadError::NotFindings("XML that is neither Burp's issues nor ZAP's report".into()),
    };
    ReadError::Refused(ErrorCode::Unsupported.because(format!(
        "it is {format} XML, which is not read; give it as SARIF or as a list of plain findings"
    )))
}
