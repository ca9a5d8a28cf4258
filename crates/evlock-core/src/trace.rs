//! What a claim about code carries beside its status.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Words by which a reviewer shows that the evidence is not at hand.
const HEDGES: [&str; 5] = ["probably", "likely", "should be", "in theory", "appears to"];

/// How long a person needs to confirm a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Effort {
    /// One file, and a direct call.
    #[serde(rename = "5min")]
    FiveMinutes,
    /// Several files that are plain to read.
    #[serde(rename = "15min")]
    FifteenMinutes,
    /// An indirect or asynchronous path.
    #[serde(rename = "30min")]
    ThirtyMinutes,
    /// It depends on state, and needs a run.
    #[serde(rename = "1h")]
    Hour,
    /// It needs a person, or particular data.
    #[serde(rename = "manual")]
    Manual,
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::FiveMinutes => "5min",
            Self::FifteenMinutes => "15min",
            Self::ThirtyMinutes => "30min",
            Self::Hour => "1h",
            Self::Manual => "manual",
        })
    }
}

/// What tracing a code finding took and found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trace {
    pub effort_to_reproduce: Effort,
    /// What must hold for a supported path to be taken.
    pub trigger_conditions: Vec<String>,
    /// Whether the trace stopped for its budget of files or steps.
    pub budget_exhausted: bool,
    /// The files that counted against the budget.
    pub files_read: Vec<String>,
}

impl Trace {
    #[doc(hidden)]
    pub fn new(effort_to_reproduce: Effort, files_read: Vec<String>) -> Self {
        Self { effort_to_reproduce, trigger_conditions: Vec::new(), budget_exhausted: false, files_read }
    }
}

/// A verdict of the review format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewVerdict {
    Verified,
    WeakEvidence,
    Unverifiable,
}

/// What a reviewer thinks. It is shown beside the status, and never changes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Opinion {
    /// The review's file, or the proposer's model.
    pub reviewer: String,
    pub verdict: ReviewVerdict,
    /// Whether `verified` was lowered, because the reviewer's evidence hedges.
    pub lowered: bool,
}

impl Opinion {
    #[doc(hidden)]
    pub fn new(reviewer: &str, verdict: ReviewVerdict, evidence: &str) -> Self {
        let lowered = verdict == ReviewVerdict::Verified && hedges(evidence);
        Self {
            reviewer: reviewer.into(),
            verdict: if lowered { ReviewVerdict::WeakEvidence } else { verdict },
            lowered,
        }
    }
}

/// Whether `text` has a hedge among its words. One inside a path or a name does not count.
fn hedges(text: &str) -> bool {
    let lower = text.to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| c.is_whitespace() || c == '|')
        .map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '`'))
        .filter(|word| !word.is_empty())
        .collect();
    let spaced = format!(" {} ", words.join(" "));
    HEDGES.iter().any(|hedge| spaced.contains(&format!(" {hedge} ")))
}

impl fmt::Display for Opinion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            ReviewVerdict::Verified => "verified",
            ReviewVerdict::WeakEvidence => "weak_evidence",
            ReviewVerdict::Unverifiable => "unverifiable",
        };
        write!(
            f,
            "in the opinion of {} it is {verdict}{}",
            self.reviewer,
            if self.lowered { ", lowered from verified for a hedge" } else { "" }
        )
    }
}
