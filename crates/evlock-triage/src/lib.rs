//! Reproduces a vulnerability report. [`lab`] builds the target and runs the plan; a [`TriageDocket`]
//! judges what was recorded, and executes nothing.

mod absence;
mod assessment;
mod attachments;
mod checks;
mod docket;
mod happenings;
pub mod lab;
mod misuse;
mod obstacle;
mod oracles;
mod patterns;
mod places;
mod plan;
mod policy;
mod recording;
mod render;
mod report;
mod settings;
mod signature;
mod watch;

pub use attachments::LARGEST_ATTACHMENT;
pub use checks::checks;
pub use docket::TriageDocket;
pub use plan::TriagePlan;
pub use policy::ScopePolicy;
pub use recording::{RECORDINGS, RecordedRuns};
pub use report::{LARGEST_REPORT, Report, Supplied};
pub use settings::{Attachment, Base, KnownCrash, Revision, TriageSettings};
pub use signature::{lacks_line, tidied_line};

/// The files of a triage bundle that follow from the others.
pub const OUTPUTS: [&str; 5] =
    ["plan.txt", "policy_matches.json", "oracles.json", "draft_reply.md", evlock_store::bundle::RERUN];

/// All of `rerun.sh`. Verification fails any other content, so this can never change.
pub const RERUN_SCRIPT: &str = r#"#!/bin/sh
# Runs this bundle's plan again, and seals the result in a new folder beside it.
# EVLOCK_REPO, EVLOCK_REF and EVLOCK_SANDBOX choose another checkout, revision or sandbox.
exec evlock bundle rerun "$@" -- "$(dirname -- "$0")"
"#;

/// Whether a file of the bundle is the target's source, which only a rerun reads.
pub fn is_source_archive(path: &str) -> bool {
    path.starts_with("evidence/source-") && path.ends_with(".tar")
}
