//! Links 3 to 6 for a bundle of another version. No old engine is kept: its claims are judged by this one, and
//! only statuses are compared.

use std::collections::{HashMap, HashSet};

use evlock_core::{
    ClaimVerdict, Docket, Error, Finding, Packed, Result, Status, TriageVerdict,
    credentials::Redactor,
    in_batches,
    text::{counted, shortened},
};

use super::{
    Checked, Contents, Notes,
    partial_record::{PartialRecord, Sources},
    recorded::Recorded,
};
use crate::{
    bundle::{Agreement, Link, Replayed},
    judging::Files,
    kind::RunKind,
};

pub(super) struct Rejudger<'a> {
    pub contents: &'a Contents,
    pub files: &'a Files,
    pub docket: Option<&'a dyn Docket>,
    pub sources: Sources<'a>,
    pub redactor: &'a Redactor,
}

/// Each claim as this version judges it, where it can.
pub(super) type Rejudged = Packed<Option<ClaimVerdict>>;

impl Rejudger<'_> {
    pub fn check(&self, notes: &mut Notes) -> Result<(Vec<Checked>, Rejudged)> {
        let claims = &self.contents.verdict.claims;
        let findings = self.docket.map(|docket| docket.findings()).unwrap_or_default();
        let by_id: HashMap<_, _> = (findings.iter().enumerate())
            .map(|(index, &found)| (found.id.as_str(), (index, found)))
            .collect();
        let (recorded, all_premises) =
            (Recorded::new(self.contents, self.files), self.contents.record.premises());
        let walk = |index: usize| {
            let claim = claims.get(index);
            let (replayed, now) = self.judge(&claim, by_id.get(claim.id.as_str()))?;
            let agreeing = now.as_ref().filter(|_| replayed.replay == Agreement::Agrees);
            let decided_by = agreeing.map_or(&all_premises, |now| &now.decided_by).clone();
            let reworded = now.as_ref().filter(|now| self.redactor.text(&claim.statement) != now.statement);
            let warning =
                reworded.map(|now| format!("claim {}: this version words it: {}", claim.id, now.statement));
            Ok((
                recorded.check(&claim)?,
                Checked { unchecked: None, replayed: Some(replayed), decided_by },
                warning,
                now,
            ))
        };
        let (mut all, mut rejudged) = (Vec::with_capacity(claims.len()), Rejudged::default());
        in_batches(claims.len(), walk, |batch| {
            let mut judged = Vec::with_capacity(batch.len());
            for (stop, checked, warning, now) in batch {
                all.push(checked.stopped_by(stop, &claims.briefs()[all.len()].id, notes));
                notes.warnings.extend(warning);
                judged.push(now);
            }
            rejudged.append(&judged);
            Ok(())
        })?;
        let mut contradicted = self.beside_the_status(&rejudged)?;
        for (index, (claim, checked)) in claims.briefs().iter().zip(&mut all).enumerate() {
            let beside = contradicted.remove(&index);
            let is_contradicted = beside.is_some();
            if let Some(why) = beside.filter(|_| checked.ended(Agreement::Agrees)) {
                checked.replayed = Some(Replayed::differing(claim.status, Some(claim.status), why));
            }
            if (is_contradicted || claim.status.is_decided() && !checked.ended(Agreement::Agrees))
                && notes.doubt()
            {
                checked.unchecked.get_or_insert(Link::Check);
            }
        }
        self.note_gaps(&findings, &all, notes);
        Ok((all, rejudged))
    }

    fn judge(
        &self,
        claim: &ClaimVerdict,
        found: Option<&(usize, &Finding)>,
    ) -> Result<(Replayed, Option<ClaimVerdict>)> {
        let unknown = Ok((Replayed::needing_source(claim.status), None));
        let Some(docket) = self.docket.filter(|_| self.files.contains_key(&claim.original)) else {
            return unknown;
        };
        // A scanner's or a tester's statement is the claim. In the other kinds it is evlock's own wording.
        let is_wording = self.contents.record.plan.settings != RunKind::Check;
        let is_same = |found: &Finding| {
            let text = |text| self.redactor.text(text);
            found.origin.original == claim.original
                && (is_wording || text(&found.statement) == text(&claim.statement))
        };
        let Some(&(index, _)) = found.filter(|(_, found)| is_same(found)) else {
            let why = format!("it is not a claim that {} makes", claim.original);
            return Ok((Replayed::differing(claim.status, None, why), None));
        };
        let materials = PartialRecord::new(self.sources);
        let mut now = match docket.judge(index, &materials, &self.contents.record.policy) {
            Err(Error::NotAtHand(_) | Error::NotRecorded(_) | Error::Input(_)) => return unknown,
            judged => judged?,
        };
        self.redactor.clean_claim(&mut now);
        // A refutation rests on there being nothing more to find.
        if materials.missed_anything() && now.status != claim.status
            || materials.missed_a_search() && now.status == Status::Refuted
        {
            return unknown;
        }
        let replayed = match now.status == claim.status {
            true => Replayed::agreeing(claim.status),
            false => Replayed::differing(claim.status, Some(now.status), &now.reason),
        };
        Ok((replayed, Some(now)))
    }

    /// The decisions that stand beside a status and are not reproduced, by the index of their claim.
    fn beside_the_status(&self, rejudged: &Rejudged) -> Result<HashMap<usize, String>> {
        let Contents { record, verdict, .. } = self.contents;
        if let Some(backlog) = &record.plan.backlog {
            let dismissed = |claims: &evlock_core::Claims| {
                HashSet::<usize>::from_iter(
                    (0..claims.len()).filter(|&index| claims.briefs()[index].standing.is_dismissed()),
                )
            };
            let sealed = dismissed(&verdict.claims);
            if sealed.is_empty() {
                return Ok(HashMap::new());
            }
            let mut claims = verdict.claims.clone();
            sealed.iter().for_each(|&index| claims.standing_mut(index).dismissal = None);
            // If the file is withheld, the `file` link has said so.
            let again = if backlog.dismiss(&mut claims, self.files).is_ok() {
                dismissed(&claims)
            } else {
                sealed.clone()
            };
            return Ok(sealed
                .difference(&again)
                .map(|&index| (index, "no dismissal in the bundle is of it".into()))
                .collect());
        }
        let claims: Option<Vec<_>> = (0..verdict.claims.len()).map(|index| rejudged.get(index)).collect();
        let has_decision = verdict.triage.is_some() || verdict.approval.is_some();
        let (Some(docket), Some(claims), true) = (self.docket, claims, has_decision) else {
            return Ok(HashMap::new());
        };
        let mut now = verdict.with_claims(claims);
        (now.triage, now.approval) = (None, None);
        docket.conclude(&mut now)?;
        let answers =
            [&verdict.triage, &now.triage].map(|triage| triage.as_ref().map(|triage| triage.verdict));
        let why = match answers {
            [Some(sealed @ (TriageVerdict::Reproduced | TriageVerdict::NotReproduced)), now]
                if now != Some(sealed) =>
            {
                Some(format!(
                    "the report was {sealed}, and is now {}",
                    now.map_or("no triage".into(), |now| now.to_string())
                ))
            }
            _ => (verdict.approval != now.approval)
                .then(|| "its decision is not the one that was signed".into()),
        };
        Ok(why.map(|why| (0, why)).into_iter().collect())
    }

    fn note_gaps(&self, findings: &[&Finding], all: &[Checked], notes: &mut Notes) {
        let sealed =
            HashSet::<&str>::from_iter(self.contents.verdict.claims.briefs().iter().map(|claim| &*claim.id));
        let lacking = Vec::from_iter(
            findings.iter().map(|finding| finding.id.as_str()).filter(|id| !sealed.contains(id)),
        );
        if !lacking.is_empty() {
            notes.doubt();
            let (count, ids) = (counted(lacking.len(), "claim"), lacking.join(", "));
            notes
                .warnings
                .push(format!("its inputs make {count} that its verdict lacks: {}", shortened(&ids, 300)));
        }
        let unknown = all.iter().filter(|checked| checked.ended(Agreement::NeedsSource)).count();
        if unknown > 0 && notes.is_complete() {
            let count = counted(unknown, "claim");
            notes.limitations.push(format!(
                "to judge {count} again takes source that the bundle lacks; --repo supplies it"
            ));
        }
    }
}
