//! Results in the manner of a compiler's diagnostics. The text carries ANSI styles, which the caller
//! strips where they are not wanted.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use evlock_core::{
    ClaimVerdict, Role, Status, Support, Verdict,
    text::{counted, shortened},
};

use crate::{Excerpts, by_attention, caption, excerpt::spans_shown, provenance, shown, tally};

/// A large batch shows this many claims, those that most need attention.
const MOST_CLAIMS: usize = 20;
const MOST_MATCHES: usize = 5;
const WIDTH: usize = 140;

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
pub fn verdict(verdict: &Verdict, excerpts: &Excerpts, all: bool) -> String {
    let claims = by_attention(&verdict.claims);
    let (detailed, rest) = claims.split_at(if all { claims.len() } else { claims.len().min(MOST_CLAIMS) });
    let mut text: String = detailed.iter().map(|claim| self::claim(claim, excerpts) + "\n\n").collect();
    if !rest.is_empty() {
        text += &format!(
            "{} not shown; --all lists them, and so does report.html\n\n",
            counted(rest.len(), "more claim")
        );
    }
    text + &format!("{BOLD}{}{BOLD:#}\n", tally(&verdict.summary))
}

/// One claim: its status, its spans in their lines, the reason, and what is left to do.
pub fn claim(claim: &ClaimVerdict, excerpts: &Excerpts) -> String {
    let title = shortened(&shown(&claim.statement), 160).into_owned();
    let mut group = Group::with_title(
        Level::ERROR.with_name(claim.status.as_str()).primary_title(title).id(shown(&claim.id)),
    );
    let (mut quotes, mut last_source) = (0, None);
    for span in spans_shown(claim) {
        quotes += usize::from(span.role == Role::Quote);
        let repeats_a_quote =
            span.role == Role::Literal && claim.supports.iter().any(|support| covers(support, span));
        if repeats_a_quote || span.role == Role::Quote && quotes > MOST_MATCHES {
            continue;
        }
        let excerpt = excerpts.get(span).filter(|_| span.role != Role::File || span.start > 0);
        if last_source.replace(&span.source) != Some(&span.source) {
            let origin = Origin::path(shown(&span.source));
            group = group.element(if excerpt.is_some() { origin.line(span.line as usize) } else { origin });
        }
        if let Some(excerpt) = excerpt {
            let mark = AnnotationKind::Primary.span(excerpt.marked.clone()).label(caption(span));
            let snippet = Snippet::source(&excerpt.text).line_start(excerpt.first_line as usize).fold(false);
            group = group.element(snippet.annotation(mark));
        }
    }
    let notes = [("reason", claim.reason.clone())]
        .into_iter()
        .chain(
            claim
                .warnings
                .iter()
                .filter(|&warning| !claim.reason.ends_with(warning))
                .map(|warning| ("warning", warning.clone())),
        )
        .chain(Some(("reported as", provenance(claim))).filter(|(_, text)| !text.is_empty()))
        .chain(claim.not_established.iter().map(|question| ("not established", question.clone())))
        .chain(claim.next_step.iter().map(|step| ("next", step.clone())));
    let group = group.elements(notes.map(|(name, text)| Level::NOTE.with_name(name).message(shown(&text))));
    Renderer::styled().error(style_of(claim.status)).term_width(WIDTH).render(&[group])
}

fn covers(outer: &Support, inner: &Support) -> bool {
    outer.role == Role::Quote
        && outer.evidence == inner.evidence
        && outer.start <= inner.start
        && inner.end <= outer.end
}
