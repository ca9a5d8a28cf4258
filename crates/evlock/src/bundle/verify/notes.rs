//! Collects what the links find, and draws the conclusion.

use std::collections::{BTreeSet, HashMap};

use evlock_core::Brief;
use evlock_store::bundle::SIGNATURE;

use super::Checked;
use crate::{
    VERSION,
    bundle::{Failure, Integrity, Link, Signature, Verification, VerifiedClaim},
};

pub(crate) struct Notes {
    pub failures: Vec<Failure>,
    pub limitations: Vec<String>,
    pub warnings: Vec<String>,
    pub signature: Signature,
    pub signer: Option<String>,
    pub run_id: Option<String>,
    pub tool_version: Option<String>,
    unchecked: BTreeSet<Link>,
    /// Whether a verdict of another version was not reproduced. That takes no other claim's status.
    is_doubted: bool,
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
            tool_version: None,
            is_doubted: false,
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

    /// Something that another version sealed is not reproduced. An honest old verdict and a forgery that names an
    /// old version look alike, and only a trusted signature tells them apart.
    pub fn doubt(&mut self) -> bool {
        self.is_doubted |= self.signature != Signature::Trusted;
        self.is_doubted
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty() && self.unchecked.is_empty()
    }

    pub(super) fn conclude(mut self, claims: &[Brief], checked: Vec<Checked>) -> Verification {
        let show_statuses = self.signature == Signature::Trusted || self.unchecked.is_empty();
        if self.is_doubted {
            self.unchecked.extend([Link::Check, Link::Status, Link::Report]);
        }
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
        let claims = self.claims(claims, checked, show_statuses);
        let other_version =
            self.tool_version.as_deref().filter(|&version| version != VERSION && !claims.is_empty());
        if let Some(version) = other_version.filter(|_| result != Integrity::Broken) {
            self.limitations.push(format!(
                "written by evlock {version} and judged again by {VERSION}: statuses were compared, and its wording, pages and scripts were held to their digests alone"
            ));
        }
        self.limitations.extend(meaning(result, self.signature, &claims, show_statuses));
        Verification {
            result,
            signature: self.signature,
            signer: self.signer,
            run_id: self.run_id,
            tool_version: self.tool_version,
            failures: self.failures,
            unchecked_links: self.unchecked.into_iter().collect(),
            limitations: self.limitations,
            warnings: self.warnings,
            claims,
        }
    }

    fn claims(&self, claims: &[Brief], checked: Vec<Checked>, show_statuses: bool) -> Vec<VerifiedClaim> {
        let general = self.failures.iter().find(|failure| failure.is_general()).map(|failure| failure.link);
        let mut lowest = HashMap::new();
        for failure in &self.failures {
            for id in failure.claim.iter().chain(&failure.claims) {
                lowest.entry(id.as_str()).or_insert(failure.link);
            }
        }
        let verified = |(claim, Checked { unchecked, replayed, decided_by }): (&Brief, Checked)| {
            let broken_at = lowest.get(&*claim.id).copied().into_iter().chain(general).min();
            let stands = show_statuses && broken_at.is_none() && unchecked.is_none();
            let replayed = replayed.filter(|_| broken_at.is_none_or(|link| link >= Link::Check));
            VerifiedClaim {
                id: claim.id.to_string(),
                status: stands.then_some(claim.status),
                broken_at,
                replayed,
                decided_by,
            }
        };
        claims.iter().zip(checked).map(verified).collect()
    }
}

/// Says which of the two forgeries has been ruled out, and on whose word the rest stands.
fn meaning(
    result: Integrity,
    signature: Signature,
    claims: &[VerifiedClaim],
    shows_statuses: bool,
) -> Vec<String> {
    const NOT_TRUTH: &str =
        "verified means traceable and unchanged, not that the source was honest or a conclusion true";
    const NOT_SHOWN: &str = "not shown: that the evidence was not forged along with it; that takes a signature and --allowed-signers";
    let follows = if claims
        .iter()
        .any(|claim| claim.replayed.as_ref().is_some_and(|replayed| replayed.doubt().is_some()))
    {
        "shown: each status on which replay agrees follows from the evidence"
    } else {
        "shown: the verdict follows from the evidence"
    };
    let given = if claims.iter().any(|claim| !claim.decided_by.is_empty()) {
        " and the sender's own rules"
    } else {
        ""
    };
    match (result, signature) {
        (Integrity::Verified, Signature::Trusted) => {
            vec![format!("{follows}{given}, and both are as the signer sealed them"), NOT_TRUTH.into()]
        }
        (Integrity::Verified, _) => vec![format!("{follows}{given} in the bundle"), NOT_SHOWN.into(), NOT_TRUTH.into()],
        (Integrity::Partial, Signature::Trusted) => vec!["what could not be checked rests on the signer's word".into()],
        (Integrity::Partial, _) if shows_statuses => vec![
            "without a trusted signature, an honest verdict of another version and a forgery that names that version look alike".into(),
        ],
        (Integrity::Partial, _) => vec![
            "without a trusted signature a partial result proves nothing about the verdict: a forger can arrange one".into(),
        ],
        (Integrity::Broken, _) => Vec::new(),
    }
}
