//! Links 3 to 6 for a bundle of this version: each claim must come out of its inputs again, to the letter.

use std::collections::HashMap;

use evlock_core::{
    ClaimVerdict, Docket, Error, Finding, Materials, Result, Role,
    credentials::{MASK, Redactor},
    data, decide, in_batches,
};
use evlock_store::bundle::{CLAIM, PLAN, VERDICT};

use super::{
    Checked, Contents, Notes,
    contents::Entry,
    recorded::{Recorded, Stop, worst},
};
use crate::{
    bundle::{Link, Replayed},
    judging::Files,
    record::understood,
};

pub(super) struct Replayer<'a> {
    pub contents: &'a Contents,
    pub files: &'a Files,
    pub docket: Option<&'a dyn Docket>,
    pub materials: &'a dyn Materials,
    pub redactor: &'a Redactor,
}

impl Replayer<'_> {
    pub fn check(&self, notes: &mut Notes) -> Result<Vec<Checked>> {
        let (Contents { record, verdict, understood, .. }, claims) =
            (self.contents, &self.contents.verdict.claims);
        let findings = self.docket.map(|docket| docket.findings()).unwrap_or_default();
        let by_id: HashMap<_, _> = (findings.iter().enumerate())
            .map(|(index, &found)| (found.id.as_str(), (index, found)))
            .collect();
        let (recorded, all_premises) = (Recorded::new(self.contents, self.files), record.premises());
        let is_all_at_hand = notes.is_complete();
        let walk = |index: usize| {
            let claim = claims.get(index);
            let has_input = self.docket.is_some() && self.files.contains_key(&claim.original);
            let (stop, replayed) = match has_input {
                true => self.walk(&claim, by_id.get(claim.id.as_str()), understood.get(index))?,
                false => (Some(Stop::NotAtHand(Link::Support)), Replayed::needing_source(claim.status)),
            };
            // A file that is not at hand may hold the secret that was masked here.
            let (stop, replayed) = match stop {
                Some(Stop::Broken(link, _))
                    if !is_all_at_hand
                        && is_redacted(&claim)
                        && replayed.status_now.is_none_or(|now| now == claim.status) =>
                {
                    (Some(Stop::NotAtHand(link)), Replayed::needing_source(claim.status))
                }
                stop => (stop, replayed),
            };
            let decided_by =
                if replayed.status_now.is_some() { claim.decided_by.clone() } else { all_premises.clone() };
            Ok((
                worst([recorded.check(&claim)?, stop]),
                has_input,
                Checked { unchecked: None, replayed: Some(replayed), decided_by },
            ))
        };
        let (mut all, mut at_hand) = (Vec::with_capacity(claims.len()), Vec::new());
        in_batches(claims.len(), walk, |batch| {
            for (stop, has_input, checked) in batch {
                let id = &*claims.briefs()[all.len()].id;
                at_hand.extend(has_input.then_some(id));
                all.push(checked.stopped_by(stop, id, notes));
            }
            Ok(())
        })?;
        let is_each_once = self.docket.is_none()
            || at_hand.into_iter().eq(findings.iter().map(|finding| finding.id.as_str()));
        if !is_each_once || verdict.claims.len() != understood.len() {
            notes.fail(
                Link::Support,
                VERDICT,
                "does not hold the claims of original/, each once and in order",
            );
        }
        if record.plan.checks != record.plan.settings.checks() {
            notes.fail(Link::Check, PLAN, "names this version, and other checks than it has");
        }
        Ok(all)
    }

    fn walk(
        &self,
        claim: &ClaimVerdict,
        found: Option<&(usize, &Finding)>,
        entry: Option<&Entry>,
    ) -> Result<(Option<Stop>, Replayed)> {
        let broken = |link, why: String| {
            Ok((Some(Stop::Broken(link, why.clone())), Replayed::differing(claim.status, None, why)))
        };
        let (Some(&(index, finding)), Some(docket)) =
            (found.filter(|(_, found)| claim.restates(found, self.redactor)), self.docket)
        else {
            return broken(Link::Support, format!("it is not the claim that {} makes", claim.original));
        };
        if entry != Some(&understood(finding, self.redactor).into()) {
            return broken(Link::Support, format!("{CLAIM} does not say what {} does", claim.original));
        }
        let is_declared = |source: &String| finding.references.iter().any(|named| named.path == *source);
        if let Some(span) = claim
            .spans()
            .find(|span| matches!(span.role, Role::File | Role::Quote) && !is_declared(&span.source))
        {
            return broken(Link::Support, format!("{} is not evidence of this claim", span.source));
        }
        let mut again = match docket.judge(index, self.materials, &self.contents.record.policy) {
            Err(Error::NotAtHand(_)) => {
                return Ok((Some(Stop::NotAtHand(Link::Check)), Replayed::needing_source(claim.status)));
            }
            Err(error @ Error::NotRecorded(_)) => return broken(Link::Check, error.to_string()),
            judged => judged?,
        };
        self.redactor.clean_claim(&mut again);
        let replayed = match again.status == claim.status {
            true => Replayed::agreeing(claim.status),
            false => Replayed::differing(claim.status, Some(again.status), &again.reason),
        };
        let is_worded_alike = (&again.reason, &again.next_step) == (&claim.reason, &claim.next_step);
        let stop = difference(claim, again).map(|why| Stop::Broken(Link::Check, why)).or_else(|| {
            let follows =
                is_worded_alike || decide(&claim.checks, &self.contents.record.policy).status != claim.status;
            (!follows)
                .then(|| Stop::Broken(Link::Status, "its reason does not follow from its outcomes".into()))
        });
        Ok((stop, replayed))
    }
}

fn is_redacted(claim: &ClaimVerdict) -> bool {
    let text = data::line(claim);
    text.contains(MASK) || text.contains('…')
}

/// How the checks' results on replay are not those that were sealed.
fn difference(claim: &ClaimVerdict, mut expected: ClaimVerdict) -> Option<String> {
    // The status and its wording belong to the next link, and its standing to the last.
    (expected.status, expected.reason, expected.next_step) =
        (claim.status, claim.reason.clone(), claim.next_step.clone());
    expected.standing.clone_from(&claim.standing);
    if *claim == expected {
        return None;
    }
    let outcomes = |claim: &ClaimVerdict| {
        Vec::from_iter(claim.checks.iter().map(|result| format!("{} {}", result.check, result.outcome)))
            .join(", ")
    };
    let essence = |claim: &ClaimVerdict| {
        let checks =
            Vec::from_iter(claim.checks.iter().map(|result| (result.bearing, result.warnings.is_empty())));
        (checks, Vec::from_iter(claim.supports.iter().map(|span| (span.evidence.clone(), span.range()))))
    };
    Some(if outcomes(claim) != outcomes(&expected) {
        format!("recorded: {}; replayed: {}", outcomes(claim), outcomes(&expected))
    } else if essence(claim) != essence(&expected) {
        "the checks pin other spans, or give other warnings, on replay".into()
    } else {
        "the checks give other details on replay".into()
    })
}
