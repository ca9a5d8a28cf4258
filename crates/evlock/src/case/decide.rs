//! `evlock case approve` and `reject`. No server offers this.

use std::path::PathBuf;

use evlock_case::approval::{DECISION, Decided, SIGNATURE};
use evlock_core::{Approval, Digest, Error, ErrorCode, Resolution, Result, Status, data};
use evlock_store::{bundle::signature, input::read_settings};

use crate::{
    Run, RunOptions,
    bundle::{self, VerifyOptions, require_intact},
    kind::RunKind,
    originals::Originals,
    record::RunPlan,
    sealing::OpenRun,
};

/// A decision on one action of a case.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DecisionOptions {
    /// The case's bundle, which stays as it is.
    pub bundle: PathBuf,
    pub claim: String,
    pub decision: Resolution,
    /// An Ed25519 OpenSSH private key.
    pub key: PathBuf,
    pub note: Option<String>,
    /// As in [`RunOptions`], and so is `store`.
    pub out: Option<PathBuf>,
    pub store: PathBuf,
}

impl DecisionOptions {
    /// With no note.
    pub fn new(
        bundle: impl Into<PathBuf>,
        claim: impl Into<String>,
        decision: Resolution,
        key: impl Into<PathBuf>,
    ) -> Self {
        Self {
            bundle: bundle.into(),
            claim: claim.into(),
            decision,
            key: key.into(),
            note: None,
            out: None,
            store: RunOptions::default().store,
        }
    }
}

/// Seals and signs a new bundle that names the case's. The action is not carried out.
pub fn decide(options: &DecisionOptions) -> Result<Run> {
    let key = read_settings(&options.key)?;
    let walked = require_intact(&options.bundle, &VerifyOptions::default())?;
    let verdict = &walked.contents.verdict.unpacked();
    let actions: Vec<_> = verdict
        .claims
        .iter()
        .filter(|claim| claim.status == Status::NeedsApproval && verdict.approval.is_none())
        .collect();
    let Some(action) = actions.iter().find(|action| action.id == options.claim) else {
        let waiting = actions.iter().map(|action| action.id.as_str()).collect::<Vec<_>>().join(", ");
        let waiting = if waiting.is_empty() { "none".into() } else { waiting };
        return Err(ErrorCode::Usage.error(format!(
            "{} is not an action that waits for a person; the bundle has {waiting}",
            options.claim
        )));
    };
    let mut approval =
        Approval::new(options.decision, verdict.run_id.clone(), Digest::of(&walked.listing.bytes));
    (approval.claim, approval.statement) = (action.id.clone(), action.statement.clone());
    (approval.note, approval.decided_at) = (options.note.clone(), format!("{:.0}", jiff::Timestamp::now()));
    let decision = data::pretty(&approval);
    let signed = signature::sign(decision.as_bytes(), &key);
    let (signed, _) = signed.map_err(|cause| Error::at(format!("key {}", options.key.display()), cause))?;

    let placed =
        RunOptions { out: options.out.clone(), store: options.store.clone(), ..RunOptions::default() };
    let run = OpenRun::begin(&placed, None, &placed.start_meter())?;
    let gatherer = run.gatherer(None);
    let mut originals = Originals::new(&gatherer);
    for (path, format, text) in [(DECISION, "decision", decision), (SIGNATURE, "signature", signed)] {
        originals.keep(path.trim_start_matches("original/"), format, text.as_bytes())?;
    }
    let decided = Decided::open(&gatherer)?;
    let claims = run.judge(&decided, &gatherer)?;
    let record = run.record(originals.records, RunPlan::new(RunKind::Approval), &gatherer);
    let run = run.seal(&record, &decided, claims, &gatherer)?;
    bundle::sign(run.bundle(), &options.key)?;
    Ok(run)
}
