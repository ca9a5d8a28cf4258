//! `evlock bundle explain`: the seven links for one claim, with the cited bytes in context.

use std::{path::Path, sync::Arc};

use evlock_core::{
    ClaimVerdict, Error, ErrorCode, Result,
    text::{shortened, shown},
};
use evlock_report::{Excerpts, terminal};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Integrity, Link, LinkState, Replayed, VerifyOptions,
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
    #[serde(flatten)]
    pub replayed: Option<Replayed>,
    #[serde(skip)]
    excerpts: Excerpts,
    #[serde(skip)]
    closing: Vec<String>,
}

/// Verifies the bundle, and explains the claim `id`.
pub fn explain(path: impl AsRef<Path>, id: &str, options: &VerifyOptions) -> Result<Explanation> {
    let walked = walk(path.as_ref(), options)?.map_err(|stopped| match stopped.failures.first() {
        Some(failure) => Error::Broken(format!("broken at {}: {}", failure.link, failure.message)),
        None => Error::Unfinished(stopped.limitations.join("; ")),
    })?;
    let (claims, verification) = (&walked.contents.verdict.claims, &walked.verification);
    let Some(index) = claims.briefs().iter().position(|claim| *claim.id == *id) else {
        let ids: Vec<_> = claims.briefs().iter().take(MOST_DETAILS).map(|claim| &*claim.id).collect();
        return Err(ErrorCode::NotFound
            .error(format!("the bundle has no claim {id}; it has {}", shortened(&ids.join(", "), 400))));
    };
    let (mut claim, verified) = (claims.get(index), &verification.claims[index]);
    walked.annotate(index, &mut claim);
    let sound = verified.broken_at.is_none().then_some(&claim);
    let file = |path: &str| walked.files.get(path).map(Arc::as_ref);
    let excerpts = sound.map(|claim| Excerpts::of(claim, CONTEXT_LINES, &walked.redaction.redactor, file));
    Ok(Explanation {
        result: verification.result,
        links: Link::ALL.map(|link| explain_link(link, index, &claim, &walked)).into(),
        claim: sound.cloned(),
        status_checked: verified.status.is_some()
            && verified.replayed.as_ref().is_some_and(|replayed| replayed.doubt().is_none()),
        replayed: verified.replayed.clone(),
        excerpts: excerpts.transpose()?.unwrap_or_default(),
        closing: verification
            .limitations
            .iter()
            .map(|limit| format!("note: {}", shown(limit)))
            .chain([verification.conclusion()])
            .collect(),
    })
}

fn explain_link(link: Link, index: usize, claim: &ClaimVerdict, walked: &Walked) -> ExplainedLink {
    let Walked { contents, verification, .. } = walked;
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
    let reports_open = link == Link::Report && !walked.is_whole();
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
        Link::Report if !contents.same_version => vec!["the trace and verdict.json agree".into()],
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
