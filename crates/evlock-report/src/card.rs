//! `verdict.md`: the verdict as a table.

use evlock_core::{
    Annex, Support, Verdict,
    text::{escaped, shortened},
};

use crate::{by_attention, shown, tally};

const MOST_SPANS: usize = 12;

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

pub fn card(verdict: &Verdict, annex: &Annex) -> String {
    let mut card = format!(
        "{}\nRun `{}` under the {} policy; {}.\n",
        annex.card.as_deref().unwrap_or("# evlock verdict\n"),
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
            escaped(
                &claim
                    .case
                    .iter()
                    .flat_map(|case| case.remarks())
                    .fold(claim.reason.clone(), |all, (name, text)| format!("{all}; {name}: {text}"))
            ),
            spans.join("; "),
            escaped(&claim.not_established.join("; ")),
        );
    }
    card + "\nThis file cannot vouch for itself. Check it with `evlock bundle verify`.\n"
}
