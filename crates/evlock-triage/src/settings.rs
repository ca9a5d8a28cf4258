//! What `plan.json` says of a triage: which files of the bundle play which part.

use evlock_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Supplied;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TriageSettings")]
pub struct TriageSettings {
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
    /// What the maintainer gave in place of the report's own.
    #[serde(default, skip_serializing_if = "Supplied::is_empty")]
    pub supplied: Supplied,
    pub target: Option<Revision>,
    pub compare: Option<Revision>,
    /// Whether only the report said where the target is, so that it may be the reporter's own copy.
    pub target_from_report: bool,
    /// Whether the whole source was to be kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_source: bool,
    /// Earlier bundles that resemble this one.
    pub known: Vec<KnownCrash>,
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
    /// Whether `name` is that of a package, which came from its registry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_package: bool,
    /// For a working tree of a checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub based_on: Option<Base>,
    /// In a rerun, the digest that the earlier bundle has, if this is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_place_of: Option<Digest>,
    /// Of its files as a tar stream.
    pub sha256: Digest,
    /// That stream in the bundle, if it was asked for and is small enough.
    pub archive: Option<String>,
}

/// The commit that was checked out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Base {
    pub commit: String,
    /// Whether the tree differed from it; null if git could not tell.
    pub dirty: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KnownCrash {
    pub run_id: String,
    /// The name of its report.
    pub report: String,
    pub crash_signature: Option<String>,
    /// The line of its fault, where its signature has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    pub places: Vec<String>,
    pub cwe: Vec<String>,
}
