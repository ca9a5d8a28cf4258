//! Renders a verdict for people. Each renderer is a pure function of the verdict and its excerpts,
//! which lets verification render again and compare byte for byte.

mod card;
mod excerpt;
mod exchange;
pub mod export;
mod listing;
mod page;
mod review;
pub mod terminal;

use std::collections::{BTreeMap, HashMap};

pub use card::card;
use evlock_core::{ClaimVerdict, Claims, PackedVerdict, Role, Status, Summary, Support, text::shown};
pub use excerpt::{Excerpt, Excerpts};
pub use page::{page, public_page};
pub use review::review;

/// The indices of the claims about each sink together, in the order of the attention that they need: what
/// counts against the baseline, then by status, then by severity, and otherwise as the input has them.
pub(crate) fn groups(claims: &Claims) -> Vec<Vec<usize>> {
    let mut sorted = Vec::from_iter(claims.briefs().iter().enumerate());
    sorted
        .sort_by_key(|(_, claim)| (!claim.standing.counts(), claim.status, claim.severity_rank.unwrap_or(4)));
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for (index, claim) in sorted {
        let place = claim
            .standing
            .group
            .as_ref()
            .map_or(groups.len(), |group| *places.entry(group).or_insert(groups.len()));
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(index);
    }
    groups
}

/// Where a claim is said to be, in one place.
pub(crate) fn main_span(claim: &ClaimVerdict) -> Option<&Support> {
    claim.location.as_ref().or_else(|| claim.spans().next())
}

pub(crate) fn confidence(claim: &ClaimVerdict) -> Option<&String> {
    claim.case.as_ref()?.confidence.as_ref()
}

/// What a reader must know before relying on a claim's status, by name.
pub(crate) fn provisos(claim: &ClaimVerdict) -> impl Iterator<Item = (&'static str, String)> {
    let caution = claim.caution.iter().map(|caution| ("caution", caution.text.clone()));
    caution.chain(claim.decided_by.iter().map(|premise| ("decided by", format!("the sender's {premise}"))))
}

/// What is said of a claim after its reason, by name.
pub(crate) fn remarks(claim: &ClaimVerdict) -> Vec<(&'static str, String)> {
    let warnings = claim.warnings.iter().filter(|&warning| !claim.reason.ends_with(warning));
    let mut remarks = Vec::from_iter(provisos(claim));
    remarks.extend(warnings.map(|warning| ("warning", warning.clone())));
    if let Some(trace) = claim.trace.as_ref().filter(|_| claim.status == Status::Supported) {
        remarks.extend(trace.trigger_conditions.iter().map(|condition| ("given that", condition.clone())));
        remarks.push(("effort to reproduce", trace.effort_to_reproduce.to_string()));
    }
    remarks.extend(claim.case.iter().flat_map(|case| case.remarks()).map(|(name, text)| (name, text.into())));
    remarks.extend(claim.opinion.iter().map(|opinion| ("opinion", opinion.to_string())));
    remarks.extend(claim.standing.dismissal.iter().map(|dismissal| ("dismissed", dismissal.to_string())));
    remarks.extend(claim.not_established.iter().map(|question| ("not established", question.clone())));
    remarks.extend(claim.next_step.iter().map(|step| ("next", step.clone())));
    remarks
}

/// The inputs that were not read, and then the run's own warnings.
pub(crate) fn warnings(verdict: &PackedVerdict) -> impl Iterator<Item = String> {
    let unread = verdict
        .inputs
        .iter()
        .filter_map(|input| Some(format!("{} was not read: {}", input.source, input.error.as_ref()?)));
    unread.chain(verdict.warnings.iter().cloned())
}

/// `Against the baseline: 1 new, 2 unchanged, 0 gone`.
pub(crate) fn against_baseline(verdict: &PackedVerdict) -> Option<String> {
    let (gone, mut counts) =
        (verdict.baseline.as_ref()?.gone.len(), BTreeMap::from([(evlock_core::Change::New, 0)]));
    verdict
        .claims
        .briefs()
        .iter()
        .filter_map(|claim| claim.standing.baseline)
        .for_each(|change| *counts.entry(change).or_default() += 1);
    let counts: String = counts.iter().map(|(change, count)| format!("{count} {change}, ")).collect();
    Some(format!("Against the baseline: {counts}{gone} gone"))
}

/// `3 claims: 1 unsupported, 2 cited`.
pub(crate) fn tally(verdict: &PackedVerdict) -> String {
    let summary: &Summary = &verdict.summary;
    if summary.total == 0 {
        if verdict.inputs.iter().any(|input| input.scan_failure.is_some()) {
            return "the scan failed, and nothing was checked".into();
        }
        return if verdict.kind == "check" { "the input has no findings" } else { "no claims" }.into();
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
