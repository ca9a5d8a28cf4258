//! The checks on a claim in a case, in the order in which they run.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use evlock_core::{
    Bearing, Check, CheckResult, Context, Digest, Finding, FnCheck, Outcome, Place, Result, Support,
    text::counted,
};

use crate::{
    Casefile,
    casefile::RereadRecord,
    claim::Claim,
    lock::{Holds, Lock, Ruling},
    rules::Method,
    sigma,
};

/// One claim while it is judged. Later checks use what earlier ones read.
pub struct ClaimInProgress {
    pub(crate) case: Arc<Casefile>,
    pub(crate) inputs: Arc<BTreeSet<Digest>>,
    pub(crate) claim: Claim,
    pub(crate) finding: Finding,
    pub(crate) cited: OnceLock<Vec<RereadRecord>>,
    pub(crate) ruling: OnceLock<Ruling>,
}

impl AsRef<Finding> for ClaimInProgress {
    fn as_ref(&self) -> &Finding {
        &self.finding
    }
}

pub fn checks() -> Vec<Box<dyn Check<ClaimInProgress>>> {
    vec![
        Box::new(FnCheck { id: "claim", bearing: Bearing::Control, run: well_formed }),
        Box::new(FnCheck { id: "records", bearing: Bearing::Evidence, run: records }),
        Box::new(FnCheck { id: "sigma", bearing: Bearing::Evidence, run: sigma_match }),
        Box::new(FnCheck { id: "sufficiency", bearing: Bearing::Evidence, run: sufficiency }),
        Box::new(FnCheck { id: "evidence_rule", bearing: Bearing::Claim, run: evidence_rule }),
        Box::new(FnCheck { id: "approval", bearing: Bearing::Approval, run: approval }),
    ]
}

fn pinned(rereads: &[RereadRecord]) -> Result<Vec<Support>> {
    rereads.iter().map(RereadRecord::pin).collect()
}

fn has_failed(context: &Context<'_>) -> bool {
    context.earlier.iter().any(|result| result.outcome != Outcome::Passed)
}

fn well_formed(in_progress: &ClaimInProgress, _: &Context<'_>) -> Result<Vec<CheckResult>> {
    let claim = &in_progress.claim;
    let result = match claim.errors.is_empty() {
        true => CheckResult::new(Outcome::Passed, "well_formed", "the claim is well formed"),
        false => {
            CheckResult::new(Outcome::Failed, "malformed", claim.errors.join("; ")).next("correct the claim")
        }
    };
    Ok(vec![claim.warnings.iter().fold(result, |result, warning| result.warning(warning))])
}

/// Reads each cited record again from its source.
fn records(in_progress: &ClaimInProgress, context: &Context<'_>) -> Result<Vec<CheckResult>> {
    let claim = &in_progress.claim;
    let (mut cited, mut missing) = (Vec::<RereadRecord>::new(), Vec::new());
    for id in &claim.evidence {
        let found = in_progress.case.cited(id, context.materials)?;
        missing.extend(found.is_empty().then_some(id.as_str()));
        let new: Vec<_> =
            found.into_iter().filter(|new| cited.iter().all(|old| old.entry.id != new.entry.id)).collect();
        cited.extend(new);
    }
    let cited = in_progress.cited.get_or_init(|| cited);
    let method = claim.rule(&in_progress.case.rules).map(|rule| rule.method);
    let result = match (&missing[..], &cited[..], method) {
        ([_, ..], ..) => CheckResult::new(
            Outcome::Failed,
            "unknown_id",
            format!("the case has no record {}", missing.join(", ")),
        )
        .next("find the record with `evlock case query`, or cite none and let evlock search"),
        (_, [], Some(_)) => return Ok(Vec::new()),
        (_, [], None) => {
            CheckResult::new(Outcome::Failed, "no_evidence", "it has no type to check, and cites no record")
                .next("give it a type from `evlock case rules`, and say what it is about")
        }
        (_, _, Some(method)) => {
            let result = CheckResult::new(
                Outcome::Passed,
                "read_again",
                format!("{} read again from the source bytes", counted(cited.len(), "record")),
            );
            if method == Method::Approval { result.supported_by(pinned(cited)?) } else { result }
        }
        (_, _, None) => CheckResult::new(
            Outcome::Passed,
            "untyped",
            "the cited records exist; with no type, nothing more can be checked",
        )
        .supported_by(pinned(cited)?),
    };
    Ok(vec![result])
}

fn sigma_match(in_progress: &ClaimInProgress, context: &Context<'_>) -> Result<Vec<CheckResult>> {
    let (Some(path), Some(cited), false) =
        (&in_progress.claim.sigma, in_progress.cited.get(), has_failed(context))
    else {
        return Ok(Vec::new());
    };
    let matches = match context.materials.file(Place::Bundle, path)? {
        Ok(file) => sigma::matches_all(&file.bytes()?, cited.iter().map(|reread| &reread.entry.record)),
        Err(_) => false,
    };
    Ok(vec![match matches {
        true => CheckResult::new(
            Outcome::Passed,
            "matches",
            "the rule matches each cited record, as read again from its source",
        )
        .leaving_open("that what the rule matches is harmful: a match is a lead"),
        false => CheckResult::new(
            Outcome::Failed,
            "no_match",
            "that Sigma rule is not in the run, or does not match every cited record",
        ),
    }])
}

/// Fails where the records do not show what is claimed, which is not to say that it is false.
fn sufficiency(in_progress: &ClaimInProgress, context: &Context<'_>) -> Result<Vec<CheckResult>> {
    let rule = in_progress.claim.rule(&in_progress.case.rules).filter(|rule| rule.method != Method::Approval);
    let (Some(rule), Some(cited), false) = (rule, in_progress.cited.get(), has_failed(context)) else {
        return Ok(Vec::new());
    };
    let ClaimInProgress { case, claim, inputs, .. } = in_progress;
    let ruling = Lock { case, materials: context.materials, claim, rule, cited, inputs }.try_it()?;
    let ruling = in_progress.ruling.get_or_init(|| ruling);
    let Holds::NotShown(code) = ruling.holds else { return Ok(Vec::new()) };
    let next_step =
        ruling.next_step.clone().unwrap_or_else(|| format!("it would be settled by {}", rule.settle));
    Ok(vec![
        CheckResult::new(Outcome::Failed, code, &ruling.detail)
            .showing(pinned(&ruling.rereads)?)
            .next(next_step),
    ])
}

fn evidence_rule(in_progress: &ClaimInProgress, _: &Context<'_>) -> Result<Vec<CheckResult>> {
    let (ruling, outcome, code) = match in_progress.ruling.get() {
        Some(ruling) if ruling.holds == Holds::Yes => (ruling, Outcome::Passed, "rule_met"),
        Some(ruling) if ruling.holds == Holds::No => (ruling, Outcome::Failed, "contrary_record"),
        _ => return Ok(Vec::new()),
    };
    let result = CheckResult::new(outcome, code, &ruling.detail).supported_by(pinned(&ruling.rereads)?);
    let mut result = ruling.warnings.iter().fold(result, |result, warning| result.warning(warning));
    result.not_established.clone_from(&ruling.caveats);
    let is_used = |cited: &RereadRecord| ruling.rereads.iter().any(|used| used.entry.id == cited.entry.id);
    let cited = in_progress.cited.get().map(Vec::as_slice).unwrap_or_default();
    // One alias can stand for several records, of which one is enough.
    let names_used = |id: &&String| {
        cited.iter().any(|one| {
            is_used(one)
                && (one.entry.id == **id || one.entry.record.get(evlock_artifacts::Field::Alias) == Some(id))
        })
    };
    let idle: Vec<_> =
        in_progress.claim.evidence.iter().filter(|id| !names_used(id)).map(String::as_str).collect();
    if !idle.is_empty() && ruling.holds == Holds::Yes {
        result = result.warning(format!("cited, and no proof of this claim: {}", idle.join(", ")));
    }
    Ok(vec![result])
}

fn approval(in_progress: &ClaimInProgress, _: &Context<'_>) -> Result<Vec<CheckResult>> {
    let is_action =
        in_progress.claim.rule(&in_progress.case.rules).is_some_and(|rule| rule.method == Method::Approval);
    let waits = || {
        CheckResult::new(
            Outcome::Inconclusive,
            "waits",
            "it is an action: evlock carries out none, and it waits for a person",
        )
        .next(format!("evlock case approve BUNDLE {} --key FILE, or `case reject`", in_progress.finding.id))
    };
    Ok(is_action.then(waits).into_iter().collect())
}
