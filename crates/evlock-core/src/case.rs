//! What a case, and a decision on one of its actions, add to a verdict.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Status};

/// A status in the words of an incident report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseStatus {
    Supported,
    HumanReviewRequired,
    NotSupportedByCurrentEvidence,
}

impl From<Status> for CaseStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Supported => Self::Supported,
            Status::NeedsApproval => Self::HumanReviewRequired,
            _ => Self::NotSupportedByCurrentEvidence,
        }
    }
}

impl fmt::Display for CaseStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Supported => "supported",
            Self::HumanReviewRequired => "human_review_required",
            Self::NotSupportedByCurrentEvidence => "not_supported_by_current_evidence",
        })
    }
}

/// The fields that a claim has in a case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseClaim {
    pub case_status: CaseStatus,
    #[serde(rename = "type")]
    pub claim_type: Option<String>,
    /// As its author gave it.
    pub confidence: Option<String>,
    /// The author's own sentence, which is never checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked_note: Option<String>,
    /// A claim that the evidence does support, in the form of a claims file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weaker_claim: Option<serde_json::Value>,
    /// The artifact that would settle a claim that fell short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_settle: Option<String>,
}

impl CaseClaim {
    #[doc(hidden)]
    pub fn new(status: Status) -> Self {
        Self {
            case_status: status.into(),
            claim_type: None,
            confidence: None,
            unchecked_note: None,
            weaker_claim: None,
            would_settle: None,
        }
    }

    /// What every report shows beside the status, by name.
    #[doc(hidden)]
    pub fn remarks(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let weaker = self.weaker_claim.as_ref().and_then(|claim| claim["statement"].as_str());
        let all = [
            ("the evidence does support", weaker),
            ("author's confidence", self.confidence.as_deref()),
            ("author's note, not checked", self.unchecked_note.as_deref()),
        ];
        all.into_iter().filter_map(|(name, text)| Some((name, text?)))
    }
}

/// What a person decided about an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resolution {
    Approved,
    Rejected,
}

impl fmt::Display for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A person's signed decision.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Approval {
    pub decision: Resolution,
    /// The case's run, and the digest of its `manifest.json`.
    pub case_run_id: String,
    pub case_manifest_sha256: Digest,
    pub claim: String,
    pub statement: String,
    pub note: Option<String>,
    /// By the signer's own clock, in UTC.
    pub decided_at: String,
}

impl Approval {
    #[doc(hidden)]
    pub fn new(decision: Resolution, case_run_id: String, case_manifest_sha256: Digest) -> Self {
        let [claim, statement, decided_at] = Default::default();
        Self { decision, case_run_id, case_manifest_sha256, claim, statement, note: None, decided_at }
    }
}
