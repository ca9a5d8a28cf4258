//! Results in the manner of a compiler's diagnostics. The text carries ANSI styles, which the caller
//! strips where they are not wanted.

use anstyle::{AnsiColor, Style};
use evlock_core::{
    ClaimVerdict, Extras, Packed, PackedVerdict, Role, Status, Support,
    text::{counted, shortened},
};

use crate::{
    Excerpts, against_baseline, excerpt::spans_shown, groups, listing::Listing, provenance, provisos,
    remarks, shown, tally,
};

/// A large batch shows this many claims, those that most need attention.
const MOST_CLAIMS: usize = 20;
const MOST_MATCHES: usize = 5;

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

fn style_of(status: Status) -> Style {
    match status {
        Status::Supported => BAD,
        Status::Unsupported => AnsiColor::Magenta.on_default().bold(),
        Status::Cited => AnsiColor::Cyan.on_default().bold(),
        Status::Refuted => GOOD,
        _ => DOUBTFUL,
    }
}

/// The claims that most need attention, or `all`, and then the summary.
pub fn verdict(verdict: &PackedVerdict, excerpts: &Packed<Excerpts>, extras: &Extras, all: bool) -> String {
    let claims = groups(&verdict.claims);
    let (detailed, rest) = claims.split_at(if all { claims.len() } else { claims.len().min(MOST_CLAIMS) });
    let described = |group: &Vec<usize>| {
        let members =
            Vec::from_iter(group.iter().take(1 + MOST_MATCHES).map(|&index| verdict.claims.get(index)));
        of_group(&members, &excerpts.get(group[0])) + "\n\n"
    };
    let mut text: String = detailed.iter().map(described).collect();
    if !rest.is_empty() {
        text += &format!(
            "{} not shown; --all lists them, and so does report.html\n\n",
            counted(rest.iter().map(Vec::len).sum(), "more claim")
        );
    }
    let width = extras.facts.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    for (name, value) in &extras.facts {
        text += &format!("{BOLD}{name:>width$}{BOLD:#}  {}\n", shown(value));
    }
    text += if extras.facts.is_empty() { "" } else { "\n" };
    text.extend(against_baseline(verdict).map(|line| line + "\n"));
    let dismissed = verdict.claims.briefs().iter().filter(|claim| claim.standing.is_dismissed()).count();
    text.extend((dismissed > 0).then(|| format!("Dismissed: {}\n", counted(dismissed, "claim"))));
    text + &format!("{BOLD}{}{BOLD:#}\n", tally(verdict))
}

/// One claim: its status, its spans in their lines, the reason, and what is left to do.
pub fn claim(claim: &ClaimVerdict, excerpts: &Excerpts) -> String {
    of_group(std::slice::from_ref(claim), excerpts)
}

fn of_group(group: &[ClaimVerdict], excerpts: &Excerpts) -> String {
    let claim = &group[0];
    let style = style_of(claim.status);
    let title = shortened(&shown(&claim.statement), 160).into_owned();
    let mut listing = Listing::new(spans_shown(claim).map(|span| span.line).max().unwrap_or_default(), style);
    listing.lines.push(format!(
        "{style}{}[{}]{style:#}{BOLD}: {title}{BOLD:#}",
        claim.status,
        shown(&claim.id)
    ));
    let mut quotes = 0;
    for (span, excerpt) in excerpts.beside(claim) {
        quotes += usize::from(span.role == Role::Quote);
        let repeats_a_quote =
            span.role == Role::Literal && claim.supports.iter().any(|support| covers(support, span));
        if !repeats_a_quote
            && span.role != Role::Elsewhere
            && (span.role != Role::Quote || quotes <= MOST_MATCHES)
        {
            listing.span(span, excerpt.filter(|_| !is_whole_file(span)));
        }
    }
    listing.note("reason", &claim.reason);
    listing.note(if claim.case.is_some() { "proposed by" } else { "reported as" }, &provenance(claim));
    for other in &group[1..] {
        listing.note("also reported as", &format!("{}, {}: {}", other.id, other.status, provenance(other)));
        provisos(other).for_each(|(name, text)| listing.note(&format!("{} {name}", shown(&other.id)), &text));
    }
    claim.standing.baseline.iter().for_each(|change| listing.note("baseline", &change.to_string()));
    remarks(claim).iter().for_each(|(name, text)| listing.note(name, text));
    // Steps within one line of code can have the same marks and caption.
    listing.lines.dedup();
    listing.lines.join("\n")
}

fn covers(outer: &Support, inner: &Support) -> bool {
    outer.role == Role::Quote
        && outer.evidence == inner.evidence
        && outer.start <= inner.start
        && inner.end <= outer.end
}

fn is_whole_file(span: &Support) -> bool {
    span.role == Role::File && span.start == 0
}
