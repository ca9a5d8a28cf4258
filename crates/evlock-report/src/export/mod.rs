//! A verdict for other programs.

mod sarif;

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use evlock_core::{
    ClaimVerdict, PackedVerdict, Role, Status, data,
    text::{csv_row, escaped, shortened, shown},
};
pub use sarif::{CodeScanning, sarif};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{main_span, remarks};

/// A list whose items are made as it is written. As JSON values, all of them could take gigabytes.
struct Streamed<F>(F);

impl<F: Fn() -> Items, Items: Iterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// The fields of `head`, and then a list.
#[derive(Serialize)]
struct WithList<List> {
    #[serde(flatten)]
    head: Value,
    #[serde(flatten)]
    list: BTreeMap<&'static str, List>,
}

impl<List> WithList<List> {
    fn new(head: Value, key: &'static str, list: List) -> Self {
        Self { head, list: [(key, list)].into() }
    }
}

pub fn csv(to: &mut dyn Write, verdict: &PackedVerdict) -> io::Result<()> {
    let columns = "id status statement reason severity tool rule cwe source line fingerprint group baseline dismissal not_established next_step decided_by caution";
    let row = |claim: ClaimVerdict| {
        let (standing, span) = (&claim.standing, main_span(&claim));
        let cells = [
            Some(claim.id.clone()),
            Some(claim.status.to_string()),
            Some(claim.statement.clone()),
            Some(claim.reason.clone()),
            claim.severity.clone(),
            claim.tool.clone(),
            claim.rule.clone(),
            Some(claim.cwe.join(" ")),
            span.map(|span| span.source.clone()),
            span.map(|span| span.line.to_string()),
            standing.fingerprint.clone(),
            standing.group.clone(),
            standing.baseline.map(|change| change.to_string()),
            standing.dismissal.as_ref().map(ToString::to_string),
            Some(claim.not_established.join("; ")),
            claim.next_step.clone(),
            Some(Vec::from_iter(claim.decided_by.iter().map(ToString::to_string)).join("; ")),
            claim.caution.as_ref().map(|caution| caution.text.clone()),
        ];
        csv_row(cells.map(|cell| shown(&cell.unwrap_or_default())).iter().map(String::as_str))
    };
    let mut rows = [csv_row(columns.split(' '))].into_iter().chain(verdict.claims.iter().map(row));
    rows.try_for_each(|row| to.write_all(row.as_bytes()))
}

/// The fingerprint less what is cited, by which another tool can follow a finding as it is edited.
fn identity(claim: &ClaimVerdict) -> &str {
    claim
        .standing
        .fingerprint
        .as_deref()
        .and_then(|fingerprint| fingerprint.rsplit_once(':'))
        .map_or(&claim.id, |(identity, _)| identity)
}

/// The importer refuses any key that it does not know, and renders descriptions as Markdown.
pub fn defectdojo(to: &mut dyn Write, verdict: &PackedVerdict) -> io::Result<()> {
    let finding = |claim: &ClaimVerdict| {
        let told = [("statement", claim.statement.clone()), (claim.status.as_str(), claim.reason.clone())];
        let lines: Vec<_> = told
            .into_iter()
            .chain(remarks(claim))
            .map(|(name, text)| format!("**{name}:** {}", escaped(&text)))
            .collect();
        let (span, source) = (main_span(claim), claim.supports.iter().find(|span| span.role == Role::Source));
        let is_refuted = claim.stands_as(Status::Refuted);
        let mut finding = json!({
            "title": shortened(&shown(&claim.statement), 500),
            "severity": (["Critical", "High", "Medium", "Low", "Info"][usize::from(claim.severity_rank().unwrap_or(4))]),
            "description": lines.join("\n\n"),
            "cwe": claim.cwe.first().and_then(|cwe| cwe.trim_start_matches("CWE-").parse::<u32>().ok()),
            "file_path": span.map(|span| shown(&span.source)),
            "line": span.map(|span| span.line),
            "sast_source_file_path": source.map(|span| shown(&span.source)),
            "sast_source_line": source.map(|span| span.line),
            "unique_id_from_tool": identity(claim),
            "vuln_id_from_tool": claim.rule.as_deref().map(|rule| shortened(rule, 400)),
            "verified": claim.stands_as(Status::Supported),
            "false_p": is_refuted,
            "active": !is_refuted && !claim.standing.is_dismissed(),
            "static_finding": claim.location.is_some(),
            "dynamic_finding": verdict.triage.is_some(),
            "tags": [format!("evlock-{}", claim.status)],
        });
        finding.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        finding
    };
    let findings = Streamed(|| verdict.claims.iter().map(|claim| finding(&claim)));
    data::write_pretty(to, &WithList::new(json!({ "type": "evlock" }), "findings", findings))
}
