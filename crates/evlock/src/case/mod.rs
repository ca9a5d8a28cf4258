//! Incident cases: [`run`] holds claims to a folder of artifacts, [`Case`] searches its records, and
//! [`decide`] records a person's decision on an action.

mod decide;
pub(crate) mod open;
mod outside;
mod records;
mod rules;
mod run;

use std::{collections::BTreeMap, path::PathBuf};

pub use decide::{DecisionOptions, decide};
pub use evlock_case::{
    LogSpan, Overview,
    cluster::{Cluster, Credentials},
};
pub use records::{Case, Query, Record};
pub use rules::Rules;
pub use run::run;

use crate::RunOptions;

/// Which case, and how to read it. Of the fields from `claims` on, [`Case`] uses only the budgets and
/// the progress of `run`.
#[derive(Clone)]
#[non_exhaustive]
pub struct CaseOptions {
    /// The folder of artifacts, or one archive or file. Nothing in it is changed. With a cluster, it may be the empty path.
    pub folder: PathBuf,
    /// Where further records lie. Only [`run`] and [`Case::open_for`] search it.
    pub cluster: Option<Cluster>,
    /// The zone of times that have none: an IANA name or an offset.
    pub timezone: Option<String>,
    /// That in which the oldest syslog file that gives none begins. By default the case's, if it has only one.
    pub year: Option<i16>,
    /// The same for a file or a folder of the case, by its path.
    pub years: BTreeMap<String, i16>,
    /// `NAME=ADDRESS` or `NAME=PATH`, for records that name no host; `NAME` alone for all local ones.
    pub hosts: Vec<String>,
    /// A file that names unusual CSV columns.
    pub mapping: Option<PathBuf>,
    /// Files that extend the evidence rules.
    pub rules: Vec<PathBuf>,
    /// Where the index is kept. By default, `evlock` in the user's cache folder. It may not lie in `folder`.
    pub cache: Option<PathBuf>,

    /// With none, the built-in builder proposes claims.
    pub claims: Option<PathBuf>,
    pub ground_truth: Option<PathBuf>,
    /// A Sigma rule, or a folder of them.
    pub sigma: Option<PathBuf>,
    pub run: RunOptions,
}

impl CaseOptions {
    /// The defaults: the built-in rules, and claims that evlock proposes.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            cluster: None,
            timezone: None,
            year: None,
            years: BTreeMap::new(),
            hosts: Vec::new(),
            mapping: None,
            rules: Vec::new(),
            cache: None,
            claims: None,
            ground_truth: None,
            sigma: None,
            run: RunOptions::default(),
        }
    }
}
