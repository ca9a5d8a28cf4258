//! What the triage of a report adds to its verdict.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The answer to a report. The first that applies, in this order, is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum TriageVerdict {
    UnsafeAttachment,
    NeedsInfo,
    Inconclusive,
    OutOfScope,
    Duplicate,
    Reproduced,
    NotReproduced,
}

impl fmt::Display for TriageVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::UnsafeAttachment => "UNSAFE_ATTACHMENT",
            Self::NeedsInfo => "NEEDS_INFO",
            Self::Inconclusive => "INCONCLUSIVE",
            Self::OutOfScope => "OUT_OF_SCOPE",
            Self::Duplicate => "DUPLICATE",
            Self::Reproduced => "REPRODUCED",
            Self::NotReproduced => "NOT_REPRODUCED",
        })
    }
}

/// The fields that `verdict.json` has for a triage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Triage {
    pub verdict: TriageVerdict,
    /// For a report that reproduces: 1 if that was observed, 2 if it rests on the proof of concept's word.
    pub tier: Option<u8>,
    /// Stable words for what a maintainer should notice, such as `self_made` or `fix_confirmed`.
    pub flags: Vec<String>,
    /// The kind of fault and its innermost frames in the target, by which duplicates are found.
    pub crash_signature: Option<String>,
    /// The files and functions that the report blames.
    pub places: Vec<String>,
}

impl Triage {
    #[doc(hidden)]
    pub fn new(verdict: TriageVerdict) -> Self {
        Self { verdict, tier: None, flags: Vec::new(), crash_signature: None, places: Vec::new() }
    }
}
