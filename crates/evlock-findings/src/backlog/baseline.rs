//! Pairs each claim with one of an earlier run.

use std::collections::{HashMap, VecDeque};

use evlock_core::{Baseline, BaselineClaim, Change, Claims, Status};
use serde::{Deserialize, Serialize};

use super::{fingerprint_of, parts};

/// What a bundle keeps of its baseline.
#[derive(Serialize, Deserialize)]
pub struct Earlier {
    pub run_id: String,
    pub claims: Vec<BaselineClaim>,
    /// What verifying it left in doubt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
}

impl Earlier {
    pub fn compare(self, claims: &mut Claims) -> Baseline {
        let mut left: Vec<_> = self.claims.into_iter().map(Some).collect();
        // Twins are paired by status first, so that a new copy above an old one blames neither wrongly.
        pair(claims, &mut left, |fingerprint, status| (parts(fingerprint).1, Some(status)), |_| true);
        pair(claims, &mut left, |fingerprint, _| (parts(fingerprint).1, None), |_| true);
        // An edit of the statement itself, such as taking its sanitiser out. It can only make a claim count.
        pair(
            claims,
            &mut left,
            |fingerprint, _| (parts(fingerprint).0, None),
            |change| change == Change::Worsened,
        );
        for index in 0..claims.len() {
            claims.standing_mut(index).baseline.get_or_insert(Change::New);
        }
        let mut baseline = Baseline::default();
        (baseline.run_id, baseline.gone) = (self.run_id, left.into_iter().flatten().collect());
        baseline
    }
}

fn pair(
    claims: &mut Claims,
    left: &mut [Option<BaselineClaim>],
    key: impl Fn(&str, Status) -> (&str, Option<Status>),
    is_allowed: impl Fn(Change) -> bool,
) {
    let mut waiting = HashMap::<_, VecDeque<_>>::new();
    for (index, earlier) in
        left.iter().enumerate().filter_map(|(index, earlier)| Some((index, earlier.as_ref()?)))
    {
        let unwarned = earlier.unwarned_status.unwrap_or(earlier.status);
        waiting.entry(key(&earlier.fingerprint, unwarned)).or_default().push_back((
            index,
            earlier.status,
            unwarned,
        ));
    }
    let mut pairs = Vec::new();
    for (number, claim) in
        claims.briefs().iter().enumerate().filter(|(_, claim)| claim.standing.baseline.is_none())
    {
        let Some(queue) = waiting.get_mut(&key(fingerprint_of(claim), claim.unwarned)) else { continue };
        let Some(&(index, status, unwarned)) = queue.front() else { continue };
        let change = if claim.status < status || claim.unwarned < unwarned {
            Change::Worsened
        } else if claim.status == status {
            Change::Unchanged
        } else {
            Change::Improved
        };
        if is_allowed(change) {
            queue.pop_front();
            pairs.push((number, index, change));
        }
    }
    for (number, index, change) in pairs {
        (left[index], claims.standing_mut(number).baseline) = (None, Some(change));
    }
}
