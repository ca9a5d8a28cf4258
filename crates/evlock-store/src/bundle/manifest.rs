use evlock_core::{Digest, EvidenceRecord};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `tool` of every manifest that evlock writes.
pub const TOOL: &str = "evlock";

/// `manifest.json`: every other file of the bundle.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub schema_version: String,
    pub tool: String,
    pub tool_version: String,
    pub run_id: String,
    pub kind: String,
    pub environment: Environment,
    /// Which model drafted which part.
    pub drafted: Vec<DraftedPart>,
    /// Sorted by path.
    pub files: Vec<FileEntry>,
    /// Evidence that was pinned by its digest and left where it is.
    pub referenced: Vec<EvidenceRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileEntry {
    pub path: String,
    pub sha256: Digest,
    pub size: u64,
}

/// A part of the bundle that a proposer wrote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DraftedPart {
    pub part: String,
    pub model: String,
    pub path: String,
}

/// Where the run took place. It holds no user name, host name, path or variable.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    pub os: String,
    pub kernel: String,
    pub architecture: String,
}

impl Environment {
    pub fn here() -> Self {
        Self {
            os: std::env::consts::OS.into(),
            kernel: rustix::system::uname().release().to_string_lossy().into(),
            architecture: std::env::consts::ARCH.into(),
        }
    }
}

/// `withheld.json`: files that the manifest lists and the sender left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Withheld {
    pub run_id: String,
    pub withheld: Vec<FileEntry>,
}
