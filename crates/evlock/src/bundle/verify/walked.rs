//! A bundle whose core files could be read, with what verifying it showed.

use evlock_core::{Caution, ClaimVerdict, Docket, Extras, Premise, text::counted};
use evlock_store::bundle::Bundle;

use super::{Contents, Listing, Notes, recorded::Stop, rejudge::Rejudged};
use crate::{
    bundle::{Agreement, Integrity, Link, Replayed, Verification},
    judging::Files,
    redaction::Redaction,
};

const MOST_CAUTIONS: usize = 20;

/// What the links showed of one claim.
pub(super) struct Checked {
    /// The lowest link that could not be checked.
    pub unchecked: Option<Link>,
    pub replayed: Option<Replayed>,
    pub decided_by: Vec<Premise>,
}

impl Checked {
    pub fn stopped_by(mut self, stop: Option<Stop>, id: &str, notes: &mut Notes) -> Self {
        match stop {
            Some(Stop::Broken(link, why)) => notes.fail_claim(link, id, &why),
            Some(Stop::NotAtHand(link)) => self.unchecked = Some(link),
            None => {}
        }
        self
    }

    pub fn ended(&self, agreement: Agreement) -> bool {
        self.replayed.as_ref().is_some_and(|replayed| replayed.replay == agreement)
    }
}

pub(crate) struct Walked {
    pub bundle: Bundle,
    pub listing: Listing,
    pub contents: Contents,
    /// The files whose digests hold.
    pub files: Files,
    /// The claims as read again, if their inputs are at hand.
    pub docket: Option<Box<dyn Docket>>,
    pub redaction: Redaction,
    /// Present for a bundle of this version that is whole.
    pub extras: Option<Extras>,
    /// For each claim that could not be checked to the end, the lowest link that was not.
    pub unchecked: Vec<Option<Link>>,
    pub(super) rejudged: Option<Rejudged>,
    pub verification: Verification,
}

impl Walked {
    pub fn is_whole(&self) -> bool {
        self.verification.result == Integrity::Verified
    }

    /// Another version's claim, as this one judges it.
    pub fn rejudged(&self, index: usize) -> Option<ClaimVerdict> {
        self.rejudged.as_ref()?.get(index)
    }

    pub fn differs(&self, index: usize) -> bool {
        self.verification.claims[index]
            .replayed
            .as_ref()
            .is_some_and(|replayed| replayed.replay == Agreement::Differs)
    }

    pub fn caution(&self, index: usize) -> Option<Caution> {
        let replayed = self.verification.claims[index].replayed.as_ref()?;
        // What was undecided, and still may be, needs no word.
        let is_news = self.differs(index) || replayed.sealed_status.is_decided();
        Some(Caution { text: replayed.doubt().filter(|_| is_news)?, contradicted: self.differs(index) })
    }

    /// What whoever relies on the bundle must be told.
    pub fn cautions(&self) -> Vec<String> {
        let claims = &self.verification.claims;
        let (differing, unknown): (Vec<_>, Vec<_>) = (0..claims.len())
            .filter_map(|index| Some((&claims[index].id, self.caution(index)?)))
            .partition(|(_, caution)| caution.contradicted);
        let listed = differing.iter().take(MOST_CAUTIONS);
        let mut cautions =
            Vec::from_iter(listed.map(|(id, caution)| format!("claim {id} was {}", caution.text)));
        let more = differing.len() - cautions.len();
        cautions.extend((more > 0).then(|| format!("replay differs for {}", counted(more, "more claim"))));
        if !self.is_whole() {
            cautions
                .push("the bundle could be verified only in part, so its statuses are its own word".into());
        } else if !unknown.is_empty() {
            cautions.push(format!(
                "{} could not be judged again without the source",
                counted(unknown.len(), "decided claim")
            ));
        }
        cautions
    }

    /// The sealed claim as it may be passed on: redacted, and with what replay found.
    pub fn annotate(&self, index: usize, claim: &mut ClaimVerdict) {
        if !self.contents.same_version {
            self.redaction.redactor.clean_claim(claim);
            claim.decided_by.clone_from(&self.verification.claims[index].decided_by);
        }
        claim.caution = self.caution(index);
    }
}
