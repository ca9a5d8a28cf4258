//! The `quote` check: is the quoted text in the evidence, and at which bytes?

use std::ops::Range;

use super::{cuts_a_word, each_cited_text, unread};
use crate::{
    Check, CheckResult, Context, Evidence, Finding, LineRange, Outcome, Result, Role, Support,
    quote::{Found, MOST_MATCHES, find, nearest},
    text::{Encoding, Spacing},
};

pub struct QuoteCheck;

impl Check<Finding> for QuoteCheck {
    fn id(&self) -> &'static str {
        "quote"
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        each_cited_text(
            finding,
            context,
            |reference| &reference.quote,
            |evidence, reference, quote| check_quote(evidence, quote, reference.lines).map(Some),
        )
    }
}

pub fn check_quote(evidence: &Evidence, quote: &str, lines: Option<LineRange>) -> Result<CheckResult> {
    let source = evidence.source();
    let within = match lines {
        Some(lines) => evidence.lines(lines)?.unwrap_or_default(),
        None => evidence.whole(),
    };
    let (code, how, matches) = match find(evidence, within, quote, Spacing::Prose)? {
        Found::Exact(matches) => ("exact", "an exact match", matches),
        Found::Normalised(matches) => {
            ("normalised", "a match once spacing and typography are normalised", matches)
        }
        Found::Elided(fragments) => return elided(evidence, &fragments),
        Found::Absent if evidence.encoding()? == Encoding::Binary => {
            let whole = evidence.pin(evidence.whole(), Role::File)?;
            let warning = format!("the quote was not checked: {source} is binary");
            return Ok(unread(evidence).supported_by([whole]).warning(warning));
        }
        Found::Absent => return absent(evidence, quote, lines),
    };
    let supports = pin_all(evidence, matches.iter().cloned(), Role::Quote)?;
    let mut result = match supports.as_slice() {
        [only] => {
            CheckResult::new(Outcome::Passed, code, format!("the quote has {how} at {source}:{}", only.line))
        }
        several => {
            let at_least = if several.len() == MOST_MATCHES { "at least " } else { "" };
            let detail =
                format!("the quote is ambiguous: it occurs {at_least}{} times in {source}", several.len());
            CheckResult::new(Outcome::Passed, "ambiguous", &detail)
                .warning(detail)
                .next("add `lines`, or quote more, to say which occurrence is meant")
        }
    };
    let cuts: Result<Vec<_>> = matches.iter().map(|found| cuts_a_word(evidence, found)).collect();
    if !cuts?.contains(&false) {
        result =
            result.warning(format!("the quote begins or ends in the middle of a word or number in {source}"));
    }
    Ok(result.supported_by(supports))
}

fn pin_all(
    evidence: &Evidence,
    ranges: impl Iterator<Item = Range<u64>>,
    role: Role,
) -> Result<Vec<Support>> {
    ranges.map(|range| evidence.pin(range, role)).collect()
}

fn elided(evidence: &Evidence, fragments: &[Range<u64>]) -> Result<CheckResult> {
    let gaps = fragments.windows(2).map(|pair| pair[0].end..pair[1].start).filter(|gap| !gap.is_empty());
    let detail = format!("the quote is elided: its fragments are in order in {}", evidence.source());
    Ok(CheckResult::new(Outcome::Passed, "elided", detail)
        .warning("the quote is elided, and the text left out may change its meaning")
        .supported_by(pin_all(evidence, fragments.iter().cloned(), Role::Quote)?)
        .showing(pin_all(evidence, gaps, Role::LeftOut)?)
        .next("read the text left out, or quote the passage whole"))
}

fn absent(evidence: &Evidence, quote: &str, lines: Option<LineRange>) -> Result<CheckResult> {
    let source = evidence.source();
    let mut result =
        CheckResult::new(Outcome::Failed, "absent", format!("the quote is absent from {source}"))
            .next("copy the quote from the evidence, or withdraw the finding");
    if let Some(lines) = lines {
        result.detail = format!("the quote is absent from {lines} of {source}");
        if let Found::Exact(matches) | Found::Normalised(matches) =
            find(evidence, evidence.whole(), quote, Spacing::Prose)?
        {
            let elsewhere = evidence.pin(matches[0].clone(), Role::Nearest)?;
            result.detail += &format!("; it is on line {}", elsewhere.line);
            return Ok(result.showing([elsewhere]).next("correct `lines`"));
        }
    }
    let hint = pin_all(evidence, nearest(evidence, quote, Spacing::Prose)?.into_iter(), Role::Nearest)?;
    if let Some(hint) = hint.first() {
        result.detail += &format!("; the nearest text is on line {}", hint.line);
    }
    Ok(result.showing(hint))
}
