//! Bandit's and gosec's JSON.

use evlock_core::{
    CodeLocation, ColumnUnit, Columns, Excerpted, Finding, LineRange, data::items, text::counted,
};
use serde_json::Value;

use super::{Scan, list};
use crate::formats::{
    items::ReadError,
    raw::{RawObject, parsed},
    values::{cwe_numbers, number, text},
};

/// The reported lines of code in which each line has its number before it, and the lines around are given too.
fn reported_lines(code: &Value, lines: Option<LineRange>) -> Option<Excerpted> {
    let lines = lines?;
    let unnumbered = |line: &'_ str| {
        let (digits, code) = line.split_once([' ', ':'])?;
        (lines.first..=lines.last).contains(&digits.parse().ok()?).then(|| code.to_owned())
    };
    let code = Vec::from_iter(code.as_str()?.lines().filter_map(unnumbered)).join("\n");
    (!code.trim().is_empty()).then_some(Excerpted(code))
}

impl Scan<'_> {
    fn warn_of_unread(&mut self, count: usize) {
        self.read.warnings.extend(
            (count > 0)
                .then(|| format!("the scan was partial: it could not read {}", counted(count, "file"))),
        );
    }
}

pub(super) fn bandit(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    let unread = list(report, "errors")?.len();
    scan.warn_of_unread(unread);
    scan.take(&list(report, "results")?, "results", bandit_result)?;
    if scan.read.findings.is_empty() && unread > 0 && parsed(report, "metrics")?["_totals"]["loc"] == 0 {
        scan.read.fail("it read no line of code");
    }
    Ok(())
}

pub(super) fn bandit_result(result: &Value) -> Option<Finding> {
    const HARDCODED_PASSWORDS: [&str; 3] = ["B105", "B106", "B107"];
    let range = items(&result["line_range"]).iter().filter_map(number);
    let lines = LineRange::reported(range.clone().min().or(number(&result["line_number"])), range.max());
    // Its columns are those of one node, and its lines may be those of the statement around that.
    let start =
        number(&result["col_offset"]).filter(|_| lines.is_some_and(|lines| lines.first == lines.last));
    let end = number(&result["end_col_offset"]).map(|end| end + 1);
    let (statement, rule) = (text(&result["issue_text"]).unwrap_or_default(), text(&result["test_id"]));
    let password = statement
        .split_once(": '")
        .filter(|_| rule.as_deref().is_some_and(|rule| HARDCODED_PASSWORDS.contains(&rule)));
    let location = text(&result["filename"]).map(|path| CodeLocation {
        path,
        lines,
        columns: start.filter(|_| end.is_some()).map(|start| Columns {
            start: start + 1,
            end,
            unit: Some(ColumnUnit::Bytes),
        }),
        snippet: reported_lines(&result["code"], lines),
        ..CodeLocation::default()
    });
    Some(Finding {
        reported_secret: password.map(|(_, quoted)| quoted.strip_suffix('\'').unwrap_or(quoted).into()),
        statement,
        rule,
        cwe: cwe_numbers(&result["issue_cwe"], true),
        severity: text(&result["issue_severity"]),
        locations: location.into_iter().collect(),
        ..Finding::default()
    })
}

pub(super) fn gosec(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    scan.warn_of_unread(parsed(report, "Golang errors")?.as_object().map_or(0, |files| files.len()));
    if parsed(report, "Stats")?["files"] == 0 {
        scan.read.fail("it read no file");
    }
    scan.take(&list(report, "Issues")?, "Issues", |issue| {
        let lines = text(&issue["line"]).and_then(|lines| lines.parse().ok());
        let snippet = reported_lines(&issue["code"], lines);
        let location =
            text(&issue["file"]).map(|path| CodeLocation { path, lines, snippet, ..CodeLocation::default() });
        Some(Finding {
            statement: text(&issue["details"]).unwrap_or_default(),
            rule: text(&issue["rule_id"]),
            cwe: cwe_numbers(issue["cwe"].get("ID").unwrap_or(&issue["cwe"]), true),
            severity: text(&issue["severity"]),
            locations: location.into_iter().collect(),
            ..Finding::default()
        })
    })
}
