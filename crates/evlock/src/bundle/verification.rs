//! The result of walking a bundle's chain of custody.

use std::{collections::BTreeMap, fmt};

use evlock_core::{
    Premise, Status,
    text::{counted, shortened, shown},
};
use evlock_report::terminal::{BAD, BOLD, DOUBTFUL, GOOD};
use schemars::JsonSchema;
use serde::Serialize;

use crate::VERSION;

const MOST_LINES: usize = 20;

/// A link of the chain of custody, lowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Link {
    Manifest,
    File,
    Span,
    Support,
    Check,
    Status,
    Report,
}

impl Link {
    pub(crate) const ALL: [Self; 7] =
        [Self::Manifest, Self::File, Self::Span, Self::Support, Self::Check, Self::Status, Self::Report];

    fn meaning(self) -> &'static str {
        match self {
            Self::Manifest => "lists every file, all from one run",
            Self::File => "sizes and digests",
            Self::Span => "bounds and digests of the cited bytes",
            Self::Support => "claims and evidence are those of the original input",
            Self::Check => "replayed from the retained evidence",
            Self::Status => "derived again from outcomes and policy",
            Self::Report => "the trace, verdict, card and page agree",
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What became of one link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LinkState {
    Holds,
    Broken,
    /// Not checked, or not for everything; or above a broken link, where it counts for nothing.
    Unchecked,
}

impl LinkState {
    pub(super) fn styled(self) -> String {
        let (style, word) = match self {
            Self::Holds => (GOOD, "ok"),
            Self::Broken => (BAD, "broken"),
            Self::Unchecked => (DOUBTFUL, "unchecked"),
        };
        format!("{style}{word:<9}{style:#}")
    }
}

/// The overall result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Integrity {
    /// Traceable and unchanged. It does not mean that the source was honest or a conclusion true.
    Verified,
    Broken,
    /// Nothing was found broken, and something could not be checked.
    Partial,
}

/// What the signature shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signature {
    /// Good, and by one of the allowed signers.
    Trusted,
    /// Good, by a key that nobody has vouched for.
    Untrusted,
    Bad,
    None,
}

/// One broken link.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Failure {
    pub link: Link,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// The claims that rest on the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<String>,
    pub message: String,
}

impl Failure {
    /// Whether it takes the status from the claim `id`. One that names no claim takes it from all.
    pub(super) fn concerns(&self, id: &str) -> bool {
        self.claim.iter().chain(&self.claims).any(|claim| claim == id) || self.is_general()
    }

    pub(super) fn is_general(&self) -> bool {
        self.claim.is_none() && self.claims.is_empty()
    }
}

/// What verification shows of one claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VerifiedClaim {
    pub id: String,
    /// Given only if every link of this claim holds.
    pub status: Option<Status>,
    /// The lowest link that fails.
    pub broken_at: Option<Link>,
    /// Absent if a link below the checks is broken.
    #[serde(flatten)]
    pub replayed: Option<Replayed>,
    /// The sender's own files and declarations that its status rests on; where it could not be judged again, all
    /// that it may rest on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decided_by: Vec<Premise>,
}

/// How judging a claim again ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Agreement {
    Agrees,
    Differs,
    /// It takes a file or a search that the bundle does not hold.
    NeedsSource,
}

/// A claim's sealed status beside the one that this version finds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Replayed {
    pub replay: Agreement,
    /// The bundle's own word.
    pub sealed_status: Status,
    /// Null if it needs the source, or if this version does not find the claim in its input.
    pub status_now: Option<Status>,
    /// What this version finds, unless it agrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason_now: Option<String>,
}

impl Replayed {
    pub(super) fn agreeing(status: Status) -> Self {
        Self { replay: Agreement::Agrees, sealed_status: status, status_now: Some(status), reason_now: None }
    }

    pub(super) fn differing(
        sealed_status: Status,
        status_now: Option<Status>,
        reason: impl Into<String>,
    ) -> Self {
        Self { replay: Agreement::Differs, sealed_status, status_now, reason_now: Some(reason.into()) }
    }

    pub(super) fn needing_source(sealed_status: Status) -> Self {
        Self { replay: Agreement::NeedsSource, sealed_status, status_now: None, reason_now: None }
    }

    /// In a sentence, unless it agrees.
    pub(crate) fn doubt(&self) -> Option<String> {
        let (sealed, reason) = (self.sealed_status, self.reason_now.as_deref().unwrap_or_default());
        Some(match (self.replay, self.status_now.filter(|&now| now != sealed)) {
            (Agreement::Agrees, _) => return None,
            (Agreement::Differs, Some(now)) => {
                format!("sealed as {sealed}, and evlock {VERSION} finds it {now}: {reason}")
            }
            (Agreement::Differs, None) => {
                format!("sealed as {sealed}, and evlock {VERSION} does not agree: {reason}")
            }
            _ => format!(
                "sealed as {sealed}, and not judged again: that needs source or evidence that the bundle lacks"
            ),
        })
    }
}

/// What `bundle verify` found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Verification {
    pub result: Integrity,
    pub signature: Signature,
    /// The principal of a trusted signature, or the fingerprint of an untrusted one.
    pub signer: Option<String>,
    pub run_id: Option<String>,
    /// The version of evlock that the bundle says sealed it.
    pub tool_version: Option<String>,
    /// Lowest link first.
    pub failures: Vec<Failure>,
    /// Links that could not be checked, or not for every claim.
    pub unchecked_links: Vec<Link>,
    /// What this result does not show.
    pub limitations: Vec<String>,
    pub warnings: Vec<String>,
    pub claims: Vec<VerifiedClaim>,
}

impl Verification {
    /// The result if the links above `highest` are left out.
    pub fn result_up_to(&self, highest: Link) -> Integrity {
        if self.failures.iter().any(|failure| failure.link <= highest) {
            Integrity::Broken
        } else if self.unchecked_links.iter().any(|&link| link <= highest) {
            Integrity::Partial
        } else {
            Integrity::Verified
        }
    }

    fn state_of(&self, link: Link) -> LinkState {
        if self.failures.iter().any(|failure| failure.link == link) {
            LinkState::Broken
        } else if self.unchecked_links.contains(&link)
            || self.failures.iter().any(|failure| failure.link < link)
        {
            LinkState::Unchecked
        } else {
            LinkState::Holds
        }
    }

    /// For a terminal, with ANSI styles.
    pub fn text(&self) -> String {
        let mut lines: Vec<String> = (1..)
            .zip(Link::ALL)
            .map(|(number, link)| {
                format!("{number} {link:<8} {} {}", self.state_of(link).styled(), link.meaning())
            })
            .collect();
        lines.push(String::new());
        for failure in self.failures.iter().take(MOST_LINES) {
            lines.push(format!("{BAD}broken at {}{BAD:#}: {}", failure.link, shown(&failure.message)));
        }
        if self.failures.len() > MOST_LINES {
            lines.push(format!(
                "{}; --format json lists them",
                counted(self.failures.len() - MOST_LINES, "more failure")
            ));
        }
        lines.extend(
            self.warnings
                .iter()
                .take(MOST_LINES)
                .map(|warning| format!("{DOUBTFUL}warning{DOUBTFUL:#}: {}", shown(warning))),
        );
        lines.extend(self.disagreements());
        lines.extend(self.premises());
        // The last limitations are the general ones, which must never be crowded out.
        let skipped = self.limitations.len().saturating_sub(MOST_LINES);
        lines.extend(
            self.limitations[skipped..].iter().map(|limit| format!("{BOLD}note{BOLD:#}: {}", shown(limit))),
        );
        lines.push(self.conclusion());
        lines.join("\n") + "\n"
    }

    fn disagreements(&self) -> Vec<String> {
        let sound = self.claims.iter().filter(|claim| claim.broken_at.is_none());
        let mut differing = Vec::from_iter(sound.filter_map(|claim| {
            Some((claim, claim.replayed.as_ref().filter(|replayed| replayed.replay == Agreement::Differs)?))
        }));
        differing.sort_by_key(|(_, replayed)| !replayed.sealed_status.is_decided());
        let line = |(claim, replayed): &(&VerifiedClaim, &Replayed)| {
            let text = shown(&format!("{}: {}", claim.id, replayed.doubt().unwrap_or_default()));
            format!("{DOUBTFUL}differs{DOUBTFUL:#}: {text}")
        };
        let more = differing.len().checked_sub(MOST_LINES).filter(|&more| more > 0);
        let more = more.map(|more| format!("{}; --format json lists them", counted(more, "more such claim")));
        differing.iter().take(MOST_LINES).map(line).chain(more).collect()
    }

    fn premises(&self) -> Vec<String> {
        let mut resting = BTreeMap::<_, Vec<&str>>::new();
        for claim in &self.claims {
            claim.decided_by.iter().for_each(|premise| resting.entry(premise).or_default().push(&claim.id));
        }
        let line = |(premise, ids): (&Premise, Vec<&str>)| {
            let text = format!("the sender's {premise}: {}", shortened(&ids.join(", "), 300));
            format!("{DOUBTFUL}decided by{DOUBTFUL:#} {}", shown(&text))
        };
        resting.into_iter().map(line).collect()
    }

    pub(super) fn conclusion(&self) -> String {
        let (style, word) = match self.result {
            Integrity::Verified => (GOOD, "verified"),
            Integrity::Broken => (BAD, "broken"),
            Integrity::Partial => (DOUBTFUL, "partial"),
        };
        let signer = shown(self.signer.as_deref().unwrap_or_default());
        let signature = match self.signature {
            Signature::Trusted => format!("trusted signature by {signer}"),
            Signature::Untrusted => {
                format!("good but untrusted signature by {signer}, which no --allowed-signers names")
            }
            Signature::Bad => "bad signature".into(),
            Signature::None => "no signature".into(),
        };
        let ended = |agreement| {
            self.claims.iter().filter(move |claim| {
                claim.replayed.as_ref().is_some_and(|replayed| replayed.replay == agreement)
            })
        };
        let standing = ended(Agreement::Agrees).filter(|claim| claim.status.is_some()).count();
        let differing = match ended(Agreement::Differs).count() {
            0 => String::new(),
            count => format!(", and this version finds otherwise for {count}"),
        };
        let claims = match self.claims.len() {
            0 => String::new(),
            count => format!("{standing} of {} checked to the end{differing}; ", counted(count, "claim")),
        };
        format!("{style}{word}{style:#}: {claims}{signature}")
    }
}
