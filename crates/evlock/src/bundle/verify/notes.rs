//! Collects what the links find, and draws the conclusion.

use std::collections::{BTreeSet, HashMap};

use evlock_store::bundle::SIGNATURE;

use super::Walked;
use crate::bundle::{Failure, Integrity, Link, Signature, Verification, VerifiedClaim};

pub(crate) struct Notes {
    pub failures: Vec<Failure>,
    pub limitations: Vec<String>,
    pub warnings: Vec<String>,
    pub signature: Signature,
    pub signer: Option<String>,
    pub run_id: Option<String>,
    unchecked: BTreeSet<Link>,
    needs_trust: bool,
}

impl Notes {
    pub fn new(needs_trust: bool) -> Self {
        let (failures, limitations, warnings, unchecked) = Default::default();
        Self {
            failures,
            limitations,
            warnings,
            signature: Signature::None,
            signer: None,
            run_id: None,
            unchecked,
            needs_trust,
        }
    }

    /// A fault of one file, which takes the status from `claims`, or from all if none is named.
    pub fn fail_file(&mut self, link: Link, file: &str, claims: Vec<String>, message: impl Into<String>) {
        self.failures.push(Failure {
            link,
            file: Some(file.into()),
            claim: None,
            claims,
            message: message.into(),
        });
    }

    /// A fault of the bundle as a whole. `why` continues the file's name.
    pub fn fail(&mut self, link: Link, file: &str, why: impl AsRef<str>) {
        self.fail_file(link, file, Vec::new(), format!("{file} {}", why.as_ref()));
    }

    /// A fault that ends the walk.
    pub fn stop<T>(&mut self, link: Link, file: &str, message: impl Into<String>) -> Option<T> {
        self.fail_file(link, file, Vec::new(), message);
        None
    }

    pub fn fail_claim(&mut self, link: Link, claim: &str, why: &str) {
        let message = format!("claim {claim}: {why}");
        self.failures.push(Failure {
            link,
            file: None,
            claim: Some(claim.into()),
            claims: Vec::new(),
            message,
        });
    }

    /// `lowest` and the links above it could not be checked for everything.
    pub fn leave_unchecked(&mut self, lowest: Link, why: String) {
        self.unchecked.extend(Link::ALL.into_iter().filter(|&link| link >= lowest));
        self.limitations.push(why);
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty() && self.unchecked.is_empty()
    }

    pub fn conclude(mut self, walked: Option<&Walked>) -> Verification {
        match self.signature {
            Signature::None if self.needs_trust => {
                self.fail(Link::Manifest, SIGNATURE, "is missing, and a trusted signature is required")
            }
            Signature::Untrusted if self.needs_trust => {
                self.fail(Link::Manifest, SIGNATURE, "is by a key that is not an allowed signer")
            }
            _ => {}
        }
        self.failures.sort_by_key(|failure| failure.link);
        let result = match (self.failures.is_empty(), self.unchecked.is_empty()) {
            (false, _) => Integrity::Broken,
            (true, false) => Integrity::Partial,
            (true, true) => Integrity::Verified,
        };
        let trusted = self.signature == Signature::Trusted;
        self.limitations.extend(meaning(result, self.signature).iter().map(|&text| text.into()));
        let claims = walked
            .map(|walked| self.claims(walked, trusted || self.unchecked.is_empty()))
            .unwrap_or_default();
        Verification {
            result,
            signature: self.signature,
            signer: self.signer,
            run_id: self.run_id,
            failures: self.failures,
            unchecked_links: self.unchecked.into_iter().collect(),
            limitations: self.limitations,
            warnings: self.warnings,
            claims,
        }
    }

    fn claims(&self, walked: &Walked, show_statuses: bool) -> Vec<VerifiedClaim> {
        let general = self.failures.iter().find(|failure| failure.is_general()).map(|failure| failure.link);
        let mut lowest = HashMap::new();
        for failure in &self.failures {
            for id in failure.claim.iter().chain(&failure.claims) {
                lowest.entry(id).or_insert(failure.link);
            }
        }
        let claims = walked.contents.verdict.claims.iter().zip(&walked.unchecked);
        claims
            .map(|(claim, unchecked)| {
                let broken_at = lowest.get(&claim.id).copied().into_iter().chain(general).min();
                let stands = show_statuses && broken_at.is_none() && unchecked.is_none();
                VerifiedClaim { id: claim.id.clone(), status: stands.then_some(claim.status), broken_at }
            })
            .collect()
    }
}

/// Says which of the two forgeries has been ruled out.
fn meaning(result: Integrity, signature: Signature) -> &'static [&'static str] {
    const NOT_TRUTH: &str =
        "verified means traceable and unchanged, not that the source was honest or a conclusion true";
    match (result, signature) {
        (Integrity::Verified, Signature::Trusted) => &[
            "shown: the verdict follows from the evidence, and both are as the signer sealed them",
            NOT_TRUTH,
        ],
        (Integrity::Verified, _) => &[
            "shown: the verdict follows from the evidence in the bundle",
            "not shown: that the evidence was not forged along with it; that takes a signature and --allowed-signers",
            NOT_TRUTH,
        ],
        (Integrity::Partial, Signature::Trusted) => &["what could not be checked rests on the signer's word"],
        (Integrity::Partial, _) => &[
            "without a trusted signature a partial result proves nothing about the verdict: a forger can arrange one",
        ],
        (Integrity::Broken, _) => &[],
    }
}
