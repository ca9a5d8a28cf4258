//! Scores a finished run against ground truth, which no check ever sees.

use evlock_core::{
    CaseStatus, Cause, ClaimVerdict, Status, Verdict, data,
    text::{Decoded, escaped, shortened},
};
use serde::Deserialize;
use serde_json::Value;

use crate::claim::{scalar, word};

const ALLOWED: &str = "supported, human_review_required, not_supported_by_current_evidence, unsupported, \
    refuted, cited, unverifiable and needs_approval";

pub struct GroundTruth {
    expected_claims: Vec<Expected>,
}

struct Expected {
    claim_id: String,
    expected_status: Word,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Word {
    Exact(Status),
    OfCase(CaseStatus),
}

pub fn read_ground_truth(bytes: &[u8]) -> Result<GroundTruth, Cause> {
    const SHAPE: &str = "a list under `expected_claims`, each with `claim_id` and `expected_status`";
    if Decoded::new(bytes)?.text.trim().is_empty() {
        return Err(format!("it is empty; expected {SHAPE}").into());
    }
    let file: Value = data::settings(bytes)?;
    let items = file["expected_claims"].as_array().ok_or(format!("expected {SHAPE}"))?;
    Ok(GroundTruth { expected_claims: (1..).zip(items).map(expected).collect::<Result<_, _>>()? })
}

fn expected((number, item): (usize, &Value)) -> Result<Expected, Cause> {
    let text =
        |key| scalar(key, &item[key]).map_err(|_| format!("expected claim {number} needs one `{key}`"));
    let (claim_id, status) = (text("claim_id")?, text("expected_status")?);
    let expected_status = Word::deserialize(Value::from(word(&status))).map_err(|_| {
        let (claim, status) = (shortened(&claim_id, 200), shortened(&status, 200));
        format!("{claim}: `{status}` is not an `expected_status`; those are {ALLOWED}")
    })?;
    Ok(Expected { claim_id, expected_status })
}

pub(crate) struct Score<'a> {
    rows: Vec<(&'a Expected, Option<&'a ClaimVerdict>)>,
    unexpected: Vec<&'a ClaimVerdict>,
}

impl GroundTruth {
    pub(crate) fn score<'a>(&'a self, verdict: &'a Verdict) -> Score<'a> {
        let mut left: std::collections::BTreeMap<_, _> =
            verdict.claims.iter().map(|claim| (&claim.id, claim)).collect();
        let rows =
            self.expected_claims.iter().map(|expected| (expected, left.remove(&expected.claim_id))).collect();
        Score { rows, unexpected: left.into_values().collect() }
    }
}

impl Expected {
    fn is_met(&self, claim: Option<&ClaimVerdict>) -> bool {
        claim.is_some_and(|claim| match self.expected_status {
            Word::Exact(status) => claim.status == status,
            Word::OfCase(status) => CaseStatus::from(claim.status) == status,
        })
    }
}

impl Score<'_> {
    pub fn headline(&self) -> String {
        let is_supported =
            |claim: &Option<&ClaimVerdict>| claim.is_some_and(|claim| claim.status == Status::Supported);
        let missed: Vec<_> = self.rows.iter().filter(|(expected, claim)| !expected.is_met(*claim)).collect();
        let wrongly_supported = missed.iter().filter(|(_, claim)| is_supported(claim)).count();
        format!(
            "{} of {} as expected, {wrongly_supported} wrongly supported",
            self.rows.len() - missed.len(),
            self.rows.len()
        )
    }

    pub fn page(&self) -> String {
        let mut page = format!(
            "# Accuracy\n\n{}. Ground truth scores a run, and has no part in any status.\n\n| Claim | Expected | Status | Result |\n|---|---|---|---|\n",
            self.headline()
        );
        for &(expected, claim) in &self.rows {
            let word = match expected.expected_status {
                Word::Exact(status) => status.to_string(),
                Word::OfCase(status) => status.to_string(),
            };
            let status = claim.map_or("not claimed", |claim| claim.status.as_str());
            let result = if expected.is_met(claim) { "as expected" } else { "MISSED" };
            page += &format!("| {} | {word} | {status} | {result} |\n", escaped(&expected.claim_id));
        }
        for claim in &self.unexpected {
            page += &format!("| {} | nothing | {} | not scored |\n", escaped(&claim.id), claim.status);
        }
        page
    }
}
