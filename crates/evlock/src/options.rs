//! What every command that seals a bundle is told.

use std::path::{Path, PathBuf};

use evlock_core::{Error, Policy, Result, data};
use evlock_store::input::read_settings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where bundles go when no folder is named: below this, as `bundles/<run id>`.
pub(crate) fn default_store() -> PathBuf {
    ".evlock".into()
}

/// Whether a bundle holds the evidence under the root. Source files that a check reads are always held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceMode {
    #[default]
    Copy,
    /// Only its digest is pinned. Verifying then needs the root.
    Reference,
}

/// The built-in policy of that name, or else the one in that YAML or JSON file.
pub fn load_policy(name_or_file: &str) -> Result<Policy> {
    if let Some(policy) = Policy::named(name_or_file) {
        return Ok(policy);
    }
    let path = Path::new(name_or_file);
    let refused = |cause: &str| Error::Input(format!("policy {name_or_file}: {cause}"));
    if !path.exists() {
        return Err(refused("expected standard, strict, audit or a file"));
    }
    let mut fields: serde_json::Map<_, _> =
        data::settings(&read_settings(path)?).map_err(|cause| refused(&cause))?;
    // A bundle's own policy.json can be given again.
    fields.remove("run_id");
    fields.entry("name").or_insert("custom".into());
    let policy = Policy::deserialize(fields).map_err(|error| refused(&error.to_string()))?;
    // `--min-supports` adds to a policy, and leaves its name.
    let mut unbounded = policy.clone();
    unbounded.min_supports = None;
    match Policy::named(&policy.name) {
        Some(built_in) if built_in != unbounded => {
            Err(refused("it has the name of a built-in policy, and other settings"))
        }
        _ => Ok(policy),
    }
}
