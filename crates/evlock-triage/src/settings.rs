//! What `plan.json` says of a triage: which files of the bundle play which part.

use evlock_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TriageSettings")]
pub struct Settings {
    /// This and the other paths are in the bundle.
    pub report: String,
    pub attachments: Vec<Attachment>,
    /// Why a file that the report names was not even opened.
    pub refused: Vec<String>,
    /// A proposer's plan.
    pub draft: Option<String>,
    pub recipe: Option<String>,
    pub policy: Option<String>,
    /// `SECURITY.md`, where there is no policy.
    pub hints: Option<String>,
    /// The maintainer's script for the `property` oracle.
    pub property: Option<String>,
    pub target: Option<Revision>,
    pub compare: Option<Revision>,
    /// Whether only the report said where the target is, so that it may be the reporter's own copy.
    pub target_from_report: bool,
    /// Earlier bundles that resemble this one.
    pub known: Vec<Known>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    /// Where it is placed in the working folder.
    pub name: String,
    pub original: String,
}

/// One version of the target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// As the user named it.
    pub name: String,
    pub commit: Option<String>,
    /// Of its files as a tar stream.
    pub sha256: Digest,
    /// That stream in the bundle, if it is small enough.
    pub archive: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Known {
    pub run_id: String,
    /// The name of its report.
    pub report: String,
    pub crash_signature: Option<String>,
    pub places: Vec<String>,
    pub cwe: Vec<String>,
}
