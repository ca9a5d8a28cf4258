//! The `quote` check: is the quoted text in the evidence, and at which bytes?

use std::ops::Range;

use super::{cuts_a_word, unread};
use crate::{
    CheckResult, Evidence, LineRange, Outcome, Result, Role, Support,
    quote::{Found, MOST_MATCHES, find, gaps, nearest},
    text::{Encoding, Spacing},
};

pub fn check_quote(evidence: &Evidence, quote: &str, lines: Option<LineRange>) -> Result<CheckResult> {
    let source = evidence.source();
    let within = match lines {
        Some(lines) => evidence.lines(lines)?.unwrap_or_default(),
        None => evidence.whole(),
    };
    let (is_exact, matches) = match find(evidence, within, quote, Spacing::Prose)? {
        Found::Exact(matches) => (true, matches),
        Found::Normalised(matches) => (false, matches),
        Found::Elided(fragments) => {
            let gaps = pin_all(evidence, gaps(&fragments), Role::LeftOut)?;
            return Ok(elided(evidence, pin_all(evidence, fragments.into_iter(), Role::Quote)?, gaps));
        }
        Found::Absent if evidence.encoding()? == Encoding::Binary => {
            let whole = evidence.pin(evidence.whole(), Role::File)?;
            let warning = format!("the quote was not checked: {source} is binary");
            return Ok(unread(evidence).supported_by([whole]).warning(warning));
        }
        Found::Absent => return absent(evidence, quote, lines),
    };
    let supports = pin_all(evidence, matches.iter().cloned(), Role::Quote)?;
    let cuts: Result<Vec<_>> = matches.iter().map(|found| cuts_a_word(evidence, found)).collect();
    let place = format!("at {source}:{}", supports[0].line);
    Ok(matched(evidence, supports, is_exact, !cuts?.contains(&false), &place))
}

/// The result for a quote that was found whole. `place` says where the first match is.
pub fn matched(
    evidence: &Evidence,
    supports: Vec<Support>,
    is_exact: bool,
    cuts_a_word: bool,
    place: &str,
) -> CheckResult {
    let source = evidence.source();
    let (code, how) = match is_exact {
        true => ("exact", "an exact match"),
        false => ("normalised", "a match once spacing and typography are normalised"),
    };
    let mut result = match supports.as_slice() {
        [_] => CheckResult::new(Outcome::Passed, code, format!("the quote has {how} {place}")),
        several => {
            let at_least = if several.len() == MOST_MATCHES { "at least " } else { "" };
            let detail =
                format!("the quote is ambiguous: it occurs {at_least}{} times in {source}", several.len());
            CheckResult::new(Outcome::Passed, "ambiguous", &detail)
                .warning(detail)
                .next("add `lines`, or quote more, to say which occurrence is meant")
        }
    };
    if cuts_a_word {
        result =
            result.warning(format!("the quote begins or ends in the middle of a word or number in {source}"));
    }
    result.supported_by(supports)
}

fn pin_all(
    evidence: &Evidence,
    ranges: impl Iterator<Item = Range<u64>>,
    role: Role,
) -> Result<Vec<Support>> {
    ranges.map(|range| evidence.pin(range, role)).collect()
}

pub fn elided(evidence: &Evidence, fragments: Vec<Support>, gaps: Vec<Support>) -> CheckResult {
    let detail = format!("the quote is elided: its fragments are in order in {}", evidence.source());
    CheckResult::new(Outcome::Passed, "elided", detail)
        .warning("the quote is elided, and the text left out may change its meaning")
        .supported_by(fragments)
        .showing(gaps)
        .next("read the text left out, or quote the passage whole")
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
