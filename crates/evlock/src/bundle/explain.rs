//! `evlock bundle explain`: the seven links for one claim, with the cited bytes in context.

use std::{path::Path, sync::Arc};

use evlock_core::{
    ClaimVerdict, Error, Result,
    text::{shortened, shown},
};
use evlock_report::{Excerpts, terminal};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Integrity, Link, LinkState, Verification, VerifyOptions,
    verify::{Walked, walk},
};

const CONTEXT_LINES: usize = 2;
const MOST_DETAILS: usize = 20;

/// One link, for one claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ExplainedLink {
    pub link: Link,
    pub state: LinkState,
    /// What was compared, or what is broken.
    pub details: Vec<String>,
}

/// What `bundle explain` found.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// Of the bundle as a whole.
    pub result: Integrity,
    pub links: Vec<ExplainedLink>,
    /// As the bundle gives it; absent if a link of it is broken.
    pub claim: Option<ClaimVerdict>,
    /// Whether the claim's status was shown to follow from its evidence.
    pub status_checked: bool,
    #[serde(skip)]
    excerpts: Excerpts,
    #[serde(skip)]
    closing: Vec<String>,
}

/// Verifies the bundle, and explains the claim `id`.
pub fn explain(path: impl AsRef<Path>, id: &str, options: &VerifyOptions) -> Result<Explanation> {
    let (verification, walked) = walk(path.as_ref(), options)?;
    let Some(walked) = walked else {
        let cause = verification
            .failures
            .first()
            .map(|failure| Error::Broken(format!("broken at {}: {}", failure.link, failure.message)));
        return Err(cause.unwrap_or_else(|| Error::Unfinished(verification.limitations.join("; "))));
    };
    let claims = &walked.contents.verdict.claims;
    let Some(index) = claims.iter().position(|claim| claim.id == id) else {
        let ids: Vec<_> = claims.iter().take(MOST_DETAILS).map(|claim| claim.id.as_str()).collect();
        return Err(Error::Input(format!(
            "the bundle has no claim {id}; it has {}",
            shortened(&ids.join(", "), 400)
        )));
    };
    let (claim, verified) = (&claims[index], &verification.claims[index]);
    let sound = verified.broken_at.is_none().then_some(claim);
    let excerpts =
        sound.map(|claim| Excerpts::of(claim, CONTEXT_LINES, |path| walked.files.get(path).map(Arc::as_ref)));
    Ok(Explanation {
        result: verification.result,
        links: Link::ALL.map(|link| explain_link(link, index, &verification, &walked)).into(),
        claim: sound.cloned(),
        status_checked: verified.status.is_some(),
        excerpts: excerpts.transpose()?.unwrap_or_default(),
        closing: verification
            .limitations
            .iter()
            .map(|limit| format!("note: {}", shown(limit)))
            .chain([verification.conclusion()])
            .collect(),
    })
}

fn explain_link(link: Link, index: usize, verification: &Verification, walked: &Walked) -> ExplainedLink {
    let (contents, claim) = (&walked.contents, &walked.contents.verdict.claims[index]);
    let broken_at = verification.claims[index].broken_at;
    if broken_at == Some(link) {
        let failures = verification
            .failures
            .iter()
            .filter(|failure| failure.link == link && failure.concerns(&claim.id));
        return ExplainedLink {
            link,
            state: LinkState::Broken,
            details: failures.map(|failure| failure.message.clone()).collect(),
        };
    }
    // The reports are compared whole, so any other claim's fault leaves them unchecked too.
    let reports_open = link == Link::Report && verification.result != Integrity::Verified;
    if reports_open || broken_at.into_iter().chain(walked.unchecked[index]).any(|lowest| lowest <= link) {
        return ExplainedLink { link, state: LinkState::Unchecked, details: Vec::new() };
    }
    let details = match link {
        Link::Manifest => vec![format!("run {}", contents.verdict.run_id)],
        Link::File => ([&claim.original]
            .into_iter()
            .chain(&claim.evidence)
            .filter_map(|path| walked.files.get(path)))
        .map(|file| format!("{}, {} bytes, sha256 {}", file.record().path, file.size(), file.record().sha256))
        .collect(),
        Link::Span => (claim.supports.iter())
            .map(|span| format!("{} bytes {}..{}, sha256 {}", span.source, span.start, span.end, span.sha256))
            .collect(),
        Link::Support => vec![format!("{} is the claim that {} makes", claim.id, claim.original)],
        Link::Check => claim
            .checks
            .iter()
            .map(|result| format!("{} {}: {}", result.check, result.outcome, result.detail))
            .collect(),
        Link::Status => vec![format!("{} under the {} policy", claim.status, contents.record.policy.name)],
        Link::Report => vec!["the trace, verdict.json, verdict.md and report.html agree".into()],
    };
    ExplainedLink { link, state: LinkState::Holds, details }
}

impl Explanation {
    /// For a terminal, with ANSI styles.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        if let Some(claim) = &self.claim {
            lines.extend(
                (!self.status_checked).then(|| "As the bundle gives it, and not checked:".to_owned()),
            );
            lines.push(terminal::claim(claim, &self.excerpts) + "\n");
        }
        for (number, ExplainedLink { link, state, details }) in (1..).zip(&self.links) {
            let details: Vec<_> = details.iter().take(MOST_DETAILS).map(|detail| shown(detail)).collect();
            lines.push(format!(
                "{number} {link:<8} {} {}",
                state.styled(),
                details.join(&format!("\n{:21}", ""))
            ));
        }
        format!("{}\n\n{}\n", lines.join("\n"), self.closing.join("\n"))
    }
}
