//! Renders a verdict for people. Each renderer is a pure function of the verdict and its excerpts,
//! which lets verification render again and compare byte for byte.

mod card;
mod excerpt;
mod listing;
mod page;
mod review;
pub mod terminal;

pub use card::card;
use evlock_core::{ClaimVerdict, Role, Summary, Support, text::shown};
pub use excerpt::{Excerpt, Excerpts};
pub use page::page;
pub use review::review;

/// By status, then by the source's own severity; otherwise in input order.
pub(crate) fn by_attention(claims: &[ClaimVerdict]) -> Vec<&ClaimVerdict> {
    let mut sorted: Vec<_> = claims.iter().collect();
    sorted.sort_by_cached_key(|claim| {
        let severity = match claim.severity.as_deref().unwrap_or_default().to_lowercase().as_str() {
            "critical" | "blocker" => 0,
            "high" | "error" => 1,
            "medium" | "moderate" | "warning" => 2,
            "low" | "note" => 3,
            _ => 4,
        };
        (claim.status, severity)
    });
    sorted
}

/// `3 claims: 1 unsupported, 2 cited`.
pub(crate) fn tally(summary: &Summary) -> String {
    if summary.total == 0 {
        return "no claims: the input has no findings".into();
    }
    let counts: Vec<_> =
        summary.by_status.iter().map(|(status, count)| format!("{count} {status}")).collect();
    format!("{}: {}", evlock_core::text::counted(summary.total, "claim"), counts.join(", "))
}

/// The severity, weaknesses and rule that the claim's source gave.
pub(crate) fn provenance(claim: &ClaimVerdict) -> String {
    let severity = claim.severity.as_ref().map(|severity| format!("severity {severity}"));
    let parts = severity.iter().chain(&claim.cwe).chain(&claim.tool).chain(&claim.rule);
    shown(&parts.map(String::as_str).collect::<Vec<_>>().join(", "))
}

/// What to write beside a span.
pub(crate) fn caption(span: &Support) -> String {
    shown(span.note.as_deref().unwrap_or(match span.role {
        Role::Quote => "quoted",
        Role::Literal => "named in the supports sentence",
        Role::Location => "reported here",
        Role::LeftOut => "left out of the quote",
        Role::Nearest => "what the evidence says",
        Role::Hint => "the reviewer refers to this",
        _ => "cited",
    }))
}
