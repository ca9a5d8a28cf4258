//! The review format, for pipelines of reviewing agents. Decisions stand only in its `json` block.

use evlock_core::{ClaimVerdict, Effort, PackedVerdict, ReviewVerdict, Status, data, text::escaped};
use serde::Serialize;

use crate::shown;

#[derive(Serialize)]
struct Block {
    verifications: Vec<Entry>,
    summary: Summary,
}

#[derive(Serialize)]
struct Entry {
    finding_id: String,
    verdict: ReviewVerdict,
    budget_exhausted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    refuted: bool,
}

#[derive(Serialize)]
struct Summary {
    total_processed: usize,
    verified: usize,
    weak_evidence: usize,
    unverifiable: usize,
}

fn entry(claim: &ClaimVerdict) -> Entry {
    Entry {
        finding_id: claim.id.clone(),
        verdict: match claim.status {
            Status::Supported => ReviewVerdict::Verified,
            Status::Cited | Status::Refuted => ReviewVerdict::WeakEvidence,
            _ => ReviewVerdict::Unverifiable,
        },
        budget_exhausted: claim.trace.as_ref().is_some_and(|trace| trace.budget_exhausted),
        refuted: claim.status == Status::Refuted,
    }
}

/// A path in a table cell, where it stays text.
fn code(text: &str) -> String {
    format!("`{}`", shown(text).replace('`', "'").replace('|', "\\|"))
}

/// Only facts that evlock made: no reason and no prose of the finding, which could hedge or state a verdict.
fn evidence(claim: &ClaimVerdict) -> String {
    let mut places: Vec<String> =
        claim.supports.iter().map(|span| code(&format!("{}:{}", span.source, span.line))).collect();
    places.dedup();
    let files: Vec<String> =
        claim.trace.iter().flat_map(|trace| &trace.files_read).map(|file| code(file)).collect();
    let or_none =
        |list: Vec<String>, separator| if list.is_empty() { "none".into() } else { list.join(separator) };
    let deciding = claim.checks.iter().rfind(|result| claim.trace.is_none() && result.detail == claim.reason);
    let check = deciding
        .or(claim.checks.iter().rfind(|result| result.check != "review"))
        .map_or("none", |result| &result.check);
    format!(
        "Check: {}. References: {}. Files read: {}.",
        code(check),
        or_none(places, " → "),
        or_none(files, ", ")
    )
}

pub fn review(verdict: &PackedVerdict) -> String {
    let (mut text, mut verifications) = (String::from("## Verifications\n"), Vec::new());
    for claim in verdict.claims.iter() {
        verifications.push(entry(&claim));
        let effort = claim.trace.as_ref().map_or(Effort::Manual, |trace| trace.effort_to_reproduce);
        let is_plain = claim.id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let id = if is_plain { claim.id.clone() } else { escaped(&claim.id) };
        text += &format!(
            "\n### {id}\n\n| Field | Value |\n|---|---|\n| effort_to_reproduce | {effort} |\n| Evidence | {} |\n",
            evidence(&claim)
        );
    }
    let count = |wanted| verifications.iter().filter(|entry| entry.verdict == wanted).count();
    let summary = Summary {
        total_processed: verifications.len(),
        verified: count(ReviewVerdict::Verified),
        weak_evidence: count(ReviewVerdict::WeakEvidence),
        unverifiable: count(ReviewVerdict::Unverifiable),
    };
    // An id must not be able to close the fence.
    format!(
        "{text}\n```json\n{}```\n",
        data::pretty(&Block { verifications, summary }).replace('`', "\\u0060")
    )
}
