//! Holds security findings to the exact bytes of their evidence, and seals the result in a bundle
//! that a stranger can verify and replay offline. There is one function for each command.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let root = folder.path();
//! # std::fs::create_dir_all(root.join("findings/evidence"))?;
//! # std::fs::write(root.join("findings/evidence/a.http"), "HTTP/1.1 200 OK\r\n")?;
//! # std::fs::write(root.join("findings/a.md"), "---\nevidence_pointer: findings/evidence/a.http\n---\n")?;
//! use evlock::{CheckOptions, Status, bundle};
//!
//! let mut options = CheckOptions::new(["findings/a.md"]);
//! options.root = root.into();
//! options.run.out = Some(root.join("bundle"));
//! let run = evlock::check(&options)?;
//! assert_eq!(run.verdict().claims[0].status, Status::Cited);
//!
//! let verification = bundle::verify(run.bundle(), &bundle::VerifyOptions::default())?;
//! assert_eq!(verification.result, bundle::Integrity::Verified);
//! # Ok(())
//! # }
//! ```

mod ask;
mod backlog;
pub mod bundle;
pub mod cache;
pub mod case;
mod check;
mod judging;
mod kind;
mod options;
mod originals;
mod record;
mod redaction;
mod run;
mod schema;
mod sealing;
mod side_inputs;
#[doc(hidden)]
pub mod tools;
mod triage;
mod validate;

pub use ask::{AskOptions, ask};
pub use check::{CheckOptions, check};
pub use evlock_core::{
    Approval, Asked, Baseline, BaselineClaim, Bearing, CaseClaim, CaseStatus, Cause, Change, CheckResult,
    ClaimVerdict, Digest, Dismissal, Effort, Error, ErrorCode, InputRecord, Opinion, Outcome, Policy,
    Premise, PremiseKind, RepositoryState, Resolution, Result, ReviewVerdict, Role, Standing, Status,
    Summary, Support, Trace, Triage, TriageVerdict, Verdict,
};
pub use evlock_sandbox::{SUPERVISE, supervise};
pub use evlock_store::{Budgets, Proposer};
pub use evlock_trace::Untrusted;
pub use options::{EvidenceMode, OnProgress, Progress, RunOptions, load_policy};
pub use run::Run;
pub use schema::{schema, schema_names};
pub use triage::{Diagnosis, Doctor, SandboxOptions, TriageOptions, Triaged, doctor, triage};
pub use validate::{ValidatedReference, Validation, validate_evidence_metadata, validate_finding_document};

/// The version of evlock, as bundles record it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
