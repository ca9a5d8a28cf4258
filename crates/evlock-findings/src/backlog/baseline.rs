//! Pairs each claim with one of an earlier run.

use std::collections::{HashMap, VecDeque};

use evlock_core::{Baseline, BaselineClaim, Change, ClaimVerdict, Status, Verdict};
use serde::{Deserialize, Serialize};

use super::{fingerprint_of, parts};

/// What a bundle keeps of its baseline.
#[derive(Serialize, Deserialize)]
pub struct Earlier {
    run_id: String,
    claims: Vec<BaselineClaim>,
}

impl Earlier {
    pub fn of(verdict: &Verdict) -> Self {
        Self {
            run_id: verdict.run_id.clone(),
            claims: verdict.claims.iter().filter_map(BaselineClaim::of).collect(),
        }
    }

    pub fn compare(self, claims: &mut [ClaimVerdict]) -> Baseline {
        let mut left: Vec<_> = self.claims.into_iter().map(Some).collect();
        // Twins are paired by status first, so that a new copy above an old one blames neither wrongly.
        pair(
            claims,
            &mut left,
            |fingerprint, status| (parts(fingerprint).1.to_owned(), Some(status)),
            |_| true,
        );
        pair(claims, &mut left, |fingerprint, _| (parts(fingerprint).1.to_owned(), None), |_| true);
        // An edit of the statement itself, such as taking its sanitiser out. It can only make a claim count.
        pair(
            claims,
            &mut left,
            |fingerprint, _| (parts(fingerprint).0.to_owned(), None),
            |change| change == Change::Worsened,
        );
        claims
            .iter_mut()
            .for_each(|claim| claim.standing.baseline = claim.standing.baseline.or(Some(Change::New)));
        let mut baseline = Baseline::default();
        (baseline.run_id, baseline.gone) = (self.run_id, left.into_iter().flatten().collect());
        baseline
    }
}

fn pair(
    claims: &mut [ClaimVerdict],
    left: &mut [Option<BaselineClaim>],
    key: impl Fn(&str, Status) -> (String, Option<Status>),
    is_allowed: impl Fn(Change) -> bool,
) {
    let mut waiting = HashMap::<_, VecDeque<_>>::new();
    for (index, earlier) in
        left.iter().enumerate().filter_map(|(index, earlier)| Some((index, earlier.as_ref()?)))
    {
        waiting
            .entry(key(&earlier.fingerprint, earlier.status))
            .or_default()
            .push_back((index, earlier.status));
    }
    for claim in claims.iter_mut().filter(|claim| claim.standing.baseline.is_none()) {
        let Some(queue) = waiting.get_mut(&key(fingerprint_of(claim), claim.status)) else { continue };
        let Some(&(index, before)) = queue.front() else { continue };
        let change = match claim.status.cmp(&before) {
            std::cmp::Ordering::Less => Change::Worsened,
            std::cmp::Ordering::Equal => Change::Unchanged,
            std::cmp::Ordering::Greater => Change::Improved,
        };
        if is_allowed(change) {
            queue.pop_front();
            (left[index], claim.standing.baseline) = (None, Some(change));
        }
    }
}
