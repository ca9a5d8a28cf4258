//! The `literals` check: do the hard tokens of a `supports` sentence occur in the evidence?

mod negation;
#[cfg(test)]
mod tests;
mod tokens;

use std::{
    ops::{ControlFlow, Range},
    sync::LazyLock,
};

use regex::bytes::Regex;
use tokens::{Kind, Token};

use super::{cuts_a_word, each_cited_text, unread};
use crate::{
    Check, CheckResult, Context, Evidence, Finding, Outcome, Result, Role,
    credentials::masked,
    text::{Encoding, Spacing, normalise, scan_normalised, shortened},
};

/// A status as a response, an access log or a tool's JSON gives it.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)(?:HTTP(?:/[0-9.]+)?"? |(?:status|http|response)[_ -]?(?:code)?["']? ?[:= \[] ?["']?)([1-5][0-9]{2})\b"#)
        .expect("a valid pattern")
});

/// How much text on either side of a token decides whether it stands alone.
const SURROUNDINGS: usize = 64;

pub struct LiteralsCheck;

impl Check<Finding> for LiteralsCheck {
    fn id(&self) -> &'static str {
        "literals"
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        each_cited_text(
            finding,
            context,
            |reference| &reference.supports,
            |evidence, _, sentence| check_sentence(evidence, sentence),
        )
    }
}

/// Nothing if the sentence has no hard token.
pub fn check_sentence(evidence: &Evidence, sentence: &str) -> Result<Option<CheckResult>> {
    if evidence.encoding()? == Encoding::Binary {
        return Ok(Some(unread(evidence)));
    }
    let source = evidence.source();
    let tokens = tokens::extract(sentence);
    if tokens.is_empty() {
        return Ok(None);
    }
    let mut result = CheckResult::new(Outcome::Passed, "present", "");
    let mut missing = Vec::new();
    let mut is_any_present = false;
    for token in &tokens {
        match (locate(evidence, token)?, token.denied) {
            (Sighting::At(range), denied) => {
                if !denied
                    && token.kind == Kind::Code
                    && cuts_a_word(evidence, &range)?
                    && whole_word(evidence, token.text)?.is_none()
                {
                    result = result
                        .warning(format!("back-ticked text is only part of a word or number in {source}"));
                }
                let span = evidence.pin(range, Role::Literal)?;
                if denied {
                    result = result.warning(format!(
                        "{} said to be absent occurs at {source}:{}",
                        token.kind, span.line
                    ));
                }
                is_any_present |= !denied;
                result = result.showing([span]);
            }
            (_, true) => {
                result = result.leaving_open(format!("that what {source} lacks is absent anywhere else"))
            }
            (Sighting::Instead(other), false) => {
                missing.push(format!("HTTP {}", token.text));
                result = result.showing([evidence.pin(other, Role::Nearest)?]);
            }
            (Sighting::Nowhere, false) if token.kind == Kind::Status => {
                missing.push(format!("HTTP {}", token.text))
            }
            (Sighting::Nowhere, false) => missing.push(format!("`{}`", shortened(&masked(token.text), 80))),
        }
    }
    if missing.is_empty() {
        result.detail = match is_any_present {
            false => format!("the supports sentence only says what {source} lacks"),
            true => format!("{source} holds every literal that the supports sentence names"),
        };
        return Ok(Some(result));
    }
    (result.outcome, result.code) = (Outcome::Failed, "missing".into());
    result.detail =
        format!("the supports sentence names {}, which {source} does not hold", missing.join(" and "));
    Ok(Some(result.next("correct the sentence, or cite the evidence that shows it")))
}

enum Sighting {
    At(Range<u64>),
    /// The evidence gives another HTTP status here.
    Instead(Range<u64>),
    Nowhere,
}

fn locate(evidence: &Evidence, token: &Token<'_>) -> Result<Sighting> {
    if token.kind == Kind::Hash && token.text.parse() == Ok(evidence.record().sha256) {
        return Ok(Sighting::At(evidence.whole()));
    }
    // Where the evidence has statuses, the 200 of `Content-Length: 200` is not one.
    if token.kind == Kind::Status {
        let status = |wanted: Option<&str>| {
            first(evidence, 0, |text| {
                let codes = STATUS.captures_iter(text).filter_map(|found| found.get(1));
                codes
                    .filter(|code| wanted.is_none_or(|wanted| code.as_bytes() == wanted.as_bytes()))
                    .map(|code| code.range())
                    .collect()
            })
        };
        if let Some(range) = status(Some(token.text))? {
            return Ok(Sighting::At(range));
        }
        if let Some(range) = status(None)? {
            return Ok(Sighting::Instead(range));
        }
    }
    let mut found = standing_alone(evidence, token.text, token.kind)?;
    if found.is_none() && token.kind == Kind::Url {
        // JSON may escape each slash.
        found = standing_alone(evidence, &token.text.replace('/', "\\/"), Kind::Url)?;
    }
    // A captured request has the path on its first line and the host in a header.
    if found.is_none()
        && token.kind == Kind::Url
        && let Some((_, rest)) = token.text.split_once("://")
    {
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        found = standing_alone(evidence, &format!("Host: {host}"), Kind::Address)?;
        if found.is_some() && !path.is_empty() {
            found = standing_alone(evidence, &format!("{path} HTTP/"), Kind::Url)?;
        }
    }
    Ok(found.map_or(Sighting::Nowhere, Sighting::At))
}

fn whole_word(evidence: &Evidence, token: &str) -> Result<Option<Range<u64>>> {
    let needle = normalise(token, Spacing::Prose);
    first(evidence, needle.len(), |text| {
        let is_cut = |at: usize| {
            at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
        };
        let places = memchr::memmem::find_iter(text, &needle).map(|start| start..start + needle.len());
        places.filter(|found| !is_cut(found.start) && !is_cut(found.end)).collect()
    })
}

/// The first place where `token` is not just a part of something longer.
fn standing_alone(evidence: &Evidence, token: &str, kind: Kind) -> Result<Option<Range<u64>>> {
    // HTTP/2 writes the names of headers in lower case.
    let name = token.split(':').next().unwrap_or_default();
    let is_header = name.starts_with(char::is_uppercase)
        && name.contains('-')
        && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let any_case = matches!(kind, Kind::Hash | Kind::Cve | Kind::Address) || is_header;
    let needle = normalise(&if any_case { token.to_ascii_lowercase() } else { token.into() }, Spacing::Prose);
    first(evidence, needle.len(), |text| {
        let lowered = any_case.then(|| text.to_ascii_lowercase());
        memchr::memmem::find_iter(lowered.as_deref().unwrap_or(text), &needle)
            .map(|start| start..start + needle.len())
            .filter(|found| kind.stands_alone(text, found))
            .collect()
    })
}

/// The first range that `matches` gives with its true surroundings in view.
fn first(
    evidence: &Evidence,
    length: usize,
    matches: impl Fn(&[u8]) -> Vec<Range<usize>>,
) -> Result<Option<Range<u64>>> {
    let mut found = None;
    let overlap = length + 2 * SURROUNDINGS;
    scan_normalised(evidence, evidence.whole(), Spacing::Prose, overlap, |window, seen| {
        let earliest = if seen >= overlap { SURROUNDINGS } else { 0 };
        let range = matches(window.bytes()).into_iter().find(|range| range.start >= earliest);
        // A match at the very end may yet run on, so the next window looks at it again.
        let settled = range.as_ref().is_some_and(|range| range.end + SURROUNDINGS <= window.bytes().len());
        found = range.map(|range| window.stored(range));
        if settled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(found)
}
