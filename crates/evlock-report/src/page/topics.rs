//! What many findings share: the step that would settle them, or an assumption of their refutations.

use std::collections::HashMap;

use evlock_core::{ClaimVerdict, Claims, Digest, Status};

const MOST_TOPICS: usize = 25;

#[derive(Clone, Copy)]
pub(super) enum Shared {
    NextStep,
    Assumption,
}

pub(super) struct Topic {
    pub text: String,
    pub tag: String,
    pub findings: usize,
}

pub(super) struct Topics {
    pub title: &'static str,
    /// The commonest first.
    pub listed: Vec<Topic>,
    pub unlisted: usize,
}

/// By which a row and the page's address name a topic.
pub(super) fn tag_of(text: &str) -> String {
    Digest::of(text).short(8)
}

impl Shared {
    pub const ALL: [Self; 2] = [Self::NextStep, Self::Assumption];

    pub fn of(self, claim: &ClaimVerdict) -> &[String] {
        match (self, claim.status) {
            _ if claim.standing.is_dismissed() => &[],
            (Self::NextStep, Status::Cited | Status::Unverifiable) => claim.next_step.as_slice(),
            (Self::Assumption, Status::Refuted) => &claim.not_established,
            _ => &[],
        }
    }
}

pub(super) fn topics(claims: &Claims) -> Vec<Topics> {
    let mut counts: [HashMap<String, usize>; 2] = Default::default();
    for claim in claims.iter() {
        for (shared, counts) in Shared::ALL.into_iter().zip(&mut counts) {
            shared.of(&claim).iter().for_each(|text| *counts.entry(text.clone()).or_default() += 1);
        }
    }
    let titles = ["What would settle the open findings", "What the refutations assume, or leave open"];
    let sorted = |(title, counts): (&'static str, HashMap<String, usize>)| {
        let mut listed = Vec::from_iter(counts.into_iter().map(|(text, findings)| Topic {
            tag: tag_of(&text),
            text,
            findings,
        }));
        listed.sort_by(|one, other| (other.findings, &one.text).cmp(&(one.findings, &other.text)));
        let unlisted = listed.drain(listed.len().min(MOST_TOPICS)..).count();
        Topics { title, listed, unlisted }
    };
    titles.into_iter().zip(counts).map(sorted).filter(|topics| !topics.listed.is_empty()).collect()
}
