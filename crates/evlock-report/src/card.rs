//! `verdict.md`: the verdict as a table.

use evlock_core::{Support, Verdict, text::shortened};

use crate::{by_attention, shown, tally};

const MOST_SPANS: usize = 12;

/// Input text that Markdown, and GitHub's links and mentions, leave as text.
pub(crate) fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in shown(text).chars() {
        if "\\`*_[]<>|&~!#@$".contains(c) {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe.replace("://", "\\://").replace("www.", "www\\.")
}

fn cited(span: &Support) -> String {
    format!(
        "{}:{} (bytes {}..{}, `{}`)",
        escaped(&span.source),
        span.line,
        span.start,
        span.end,
        span.sha256.short(12)
    )
}

pub fn card(verdict: &Verdict) -> String {
    let mut card = format!(
        "# evlock verdict\n\nRun `{}` under the {} policy; {}.\n",
        verdict.run_id,
        escaped(&verdict.policy),
        tally(&verdict.summary)
    );
    let unread = verdict
        .inputs
        .iter()
        .filter_map(|input| Some(format!("{} was not read: {}", input.source, input.error.as_ref()?)));
    for warning in unread.chain(verdict.warnings.iter().cloned()) {
        card += &format!("\n> Warning: {}\n", escaped(&warning));
    }
    if !verdict.claims.is_empty() {
        card += "\n| Claim | Status | Statement | Reason | Evidence | Not established |\n|---|---|---|---|---|---|\n";
    }
    for claim in by_attention(&verdict.claims) {
        let mut spans: Vec<_> = claim.supports.iter().take(MOST_SPANS).map(cited).collect();
        spans.extend(
            (claim.supports.len() > MOST_SPANS)
                .then(|| format!("{} more", claim.supports.len() - MOST_SPANS)),
        );
        card += &format!(
            "| {} | {} | {} | {} | {} | {} |\n",
            escaped(&claim.id),
            claim.status,
            escaped(&shortened(&shown(&claim.statement), 300)),
            escaped(&claim.reason),
            spans.join("; "),
            escaped(&claim.not_established.join("; ")),
        );
    }
    card + "\nThis file cannot vouch for itself. Check it with `evlock bundle verify`.\n"
}
