//! `evlock case approve` and `reject`. No server offers this.

use std::{path::PathBuf, sync::Arc};

use evlock_case::approval::{DECISION, Decided, SIGNATURE};
use evlock_core::{Approval, Digest, Error, Policy, Resolution, Result, Status, data};
use evlock_store::{Budgets, Gatherer, Meter, bundle::signature, input::read_settings};

use crate::{
    EvidenceMode, Run,
    bundle::{self, VerifyOptions, require_intact},
    kind::Kind,
    options::default_store,
    originals::Originals,
    record::{Plan, Record},
    sealing::{Placement, judge_all, seal},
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
    pub out: Option<PathBuf>,
    pub store: PathBuf,
}

impl DecisionOptions {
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
            store: default_store(),
        }
    }
}

/// Seals and signs a new bundle that names the case's. The action is not carried out.
pub fn decide(options: &DecisionOptions) -> Result<Run> {
    let key = read_settings(&options.key)?;
    let walked = require_intact(&options.bundle, &VerifyOptions::default())?;
    let verdict = &walked.contents.verdict;
    let actions: Vec<_> = verdict
        .claims
        .iter()
        .filter(|claim| claim.status == Status::NeedsApproval && verdict.approval.is_none())
        .collect();
    let Some(action) = actions.iter().find(|action| action.id == options.claim) else {
        let waiting = actions.iter().map(|action| action.id.as_str()).collect::<Vec<_>>().join(", ");
        let waiting = if waiting.is_empty() { "none".into() } else { waiting };
        return Err(Error::Input(format!(
            "{} is not an action that waits for a person; the bundle has {waiting}",
            options.claim
        )));
    };
    let mut approval =
        Approval::new(options.decision, verdict.run_id.clone(), Digest::of(&walked.listing.bytes));
    (approval.claim, approval.statement) = (action.id.clone(), action.statement.clone());
    (approval.note, approval.decided_at) = (options.note.clone(), jiff::Timestamp::now().to_string());
    let decision = data::pretty(&approval);
    let signed = signature::sign(decision.as_bytes(), &key);
    let (signed, _) =
        signed.map_err(|cause| Error::Input(format!("key {}: {cause}", options.key.display())))?;

    let meter = Arc::new(Meter::start(Budgets::default()));
    let staging = Placement { out: options.out.as_deref(), store: &options.store }.begin(&meter)?;
    let gatherer = Gatherer::new(None, None, &staging, false);
    let mut originals = Originals::new(&gatherer);
    for (path, format, text) in [(DECISION, "decision", decision), (SIGNATURE, "signature", signed)] {
        originals.keep(path.trim_start_matches("original/"), format, text.as_bytes())?;
    }
    let (decided, policy) = (Decided::open(&gatherer)?, Policy::default());
    let claims = judge_all(&decided, &gatherer, &policy, None)?;
    let record = Record::new(
        originals.records,
        Plan::new(Kind::Approval, EvidenceMode::Copy),
        &policy,
        gatherer.record(),
    );
    let files = gatherer.evidence();
    drop(gatherer);
    let run = seal(staging, &record, &decided, claims, &files, None)?;
    bundle::sign(run.bundle(), &options.key)?;
    Ok(run)
}
