//! Incident cases: [`run`] holds claims to a folder of artifacts, [`Case`] searches its records, and
//! [`decide`] records a person's decision on an action.

mod decide;
pub(crate) mod open;
mod records;
mod run;

use std::path::PathBuf;

pub use decide::{DecisionOptions, decide};
use evlock_core::{Error, Policy, Result};
use evlock_store::{Budgets, Proposer, input::read_settings};
pub use records::{Case, Query, Record};
pub use run::run;

use crate::{EvidenceMode, OnProgress, options::default_store};

/// Which case, and how to read it. Only [`run`] uses the fields from `claims` on.
#[derive(Clone)]
#[non_exhaustive]
pub struct CaseOptions {
    /// The folder of artifacts. Nothing in it is changed.
    pub folder: PathBuf,
    /// The zone of times that have none: an IANA name or an offset.
    pub timezone: Option<String>,
    /// `NAME=ADDRESS` or `NAME=PATH`, for records that name no host; `NAME` alone for all local ones.
    pub hosts: Vec<String>,
    /// A file that names unusual CSV columns.
    pub mapping: Option<PathBuf>,
    /// Files that extend the evidence rules.
    pub rules: Vec<PathBuf>,
    /// Where the index is kept. By default, `evlock` in the user's cache folder.
    pub cache: Option<PathBuf>,
    pub budgets: Budgets,
    pub progress: Option<OnProgress>,
    /// With none, the built-in builder proposes claims.
    pub claims: Option<PathBuf>,
    pub ground_truth: Option<PathBuf>,
    /// A Sigma rule, or a folder of them.
    pub sigma: Option<PathBuf>,
    pub proposer: Option<Proposer>,
    pub policy: Policy,
    pub out: Option<PathBuf>,
    pub store: PathBuf,
    pub evidence: EvidenceMode,
}

impl CaseOptions {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            timezone: None,
            hosts: Vec::new(),
            mapping: None,
            rules: Vec::new(),
            cache: None,
            budgets: Budgets::default(),
            progress: None,
            claims: None,
            ground_truth: None,
            sigma: None,
            proposer: None,
            policy: Policy::default(),
            out: None,
            store: default_store(),
            evidence: EvidenceMode::default(),
        }
    }
}

pub(crate) fn load_rules(extensions: &[PathBuf]) -> Result<evlock_case::Rules> {
    let mut rules = evlock_case::Rules::default();
    for path in extensions {
        rules
            .extend(&read_settings(path)?)
            .map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))?;
    }
    Ok(rules)
}

/// The evidence rules with these extensions: as the YAML that they were written in, or merged as JSON.
pub fn rules(extensions: &[PathBuf], as_json: bool) -> Result<String> {
    let rules = load_rules(extensions)?;
    Ok(if as_json {
        evlock_core::data::pretty(&rules.merged())
    } else {
        evlock_core::text::shown_lines(rules.text())
    })
}
