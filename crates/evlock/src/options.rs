//! What every command that seals a bundle is told.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use evlock_core::{Cause, Error, ErrorCode, Policy, Result, data};
use evlock_store::{Budgets, Meter, Proposer, input::read_settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The options that `check`, `triage`, `case` and `ask` share.
#[derive(Clone)]
#[non_exhaustive]
pub struct RunOptions {
    pub policy: Policy,
    /// An absent or empty folder for the bundle. By default, `bundles/<run id>` below `store`.
    pub out: Option<PathBuf>,
    /// `.evlock` in the current folder by default.
    pub store: PathBuf,
    pub evidence: EvidenceMode,
    pub budgets: Budgets,
    /// Asked for a review of the code findings left `cited`, a report's plan, a case's claims or an answer.
    pub proposer: Option<Proposer>,
    pub progress: Option<OnProgress>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            out: None,
            store: ".evlock".into(),
            evidence: EvidenceMode::default(),
            budgets: Budgets::default(),
            proposer: None,
            progress: None,
        }
    }
}

impl RunOptions {
    pub(crate) fn start_meter(&self) -> Arc<Meter> {
        Arc::new(Meter::start(self.budgets.clone()))
    }

    pub(crate) fn tell(&self, stage: &'static str, done: usize, total: usize) {
        self.progress.iter().for_each(|listener| listener(Progress { stage, done, total }));
    }
}

/// How far a run has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `checking` or `building`.
    pub stage: &'static str,
    pub done: usize,
    pub total: usize,
}

/// Told how far a run has come, from any thread.
pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// Whether a bundle holds the evidence under the root. Source files that a check reads are always held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceMode {
    #[default]
    Copy,
    /// Only its digest is pinned, and verifying needs the root.
    Reference,
}

/// The built-in policy of that name, or else the one in that YAML or JSON file.
pub fn load_policy(name_or_file: &str) -> Result<Policy> {
    if let Some(policy) = Policy::named(name_or_file) {
        return Ok(policy);
    }
    let path = Path::new(name_or_file);
    let refused = |cause: Cause| Error::at(format!("policy {name_or_file}"), cause);
    if !path.exists() {
        return Err(refused(ErrorCode::Usage.because("expected standard, strict, audit or a file")));
    }
    let mut fields: serde_json::Map<_, _> = data::settings(&read_settings(path)?).map_err(refused)?;
    // A bundle's own policy.json can be given again.
    fields.remove("run_id");
    fields.entry("name").or_insert("custom".into());
    let policy = Policy::deserialize(fields).map_err(|error| refused(error.to_string().into()))?;
    // `--min-supports` adds to a policy, and leaves its name.
    let mut unbounded = policy.clone();
    unbounded.min_supports = None;
    match Policy::named(&policy.name) {
        Some(built_in) if built_in != unbounded => {
            Err(refused("it has the name of a built-in policy, and other settings".into()))
        }
        _ => Ok(policy),
    }
}
