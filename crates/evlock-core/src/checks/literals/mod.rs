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
pub use tokens::{Token, TokenKind, tokens};

use super::{cuts_a_word, unread};
use crate::{
    CheckResult, Evidence, Outcome, Result, Role, Support,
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

/// Nothing if the sentence has no hard token.
pub fn check_sentence(evidence: &Evidence, sentence: &str) -> Result<Option<CheckResult>> {
    if evidence.encoding()? == Encoding::Binary {
        return Ok(Some(unread(evidence)));
    }
    check_tokens(evidence, sentence, &tokens(sentence), |token| sighting(evidence, token))
}

/// The same, with another way of looking for each token.
pub fn check_tokens(
    evidence: &Evidence,
    sentence: &str,
    tokens: &[Token<'_>],
    look_for: impl Fn(&Token<'_>) -> Result<Sighting>,
) -> Result<Option<CheckResult>> {
    if tokens.is_empty() {
        return Ok(None);
    }
    let (source, mut result) = (evidence.source(), CheckResult::new(Outcome::Passed, "present", ""));
    let (mut missing, mut instead, mut unread, mut is_any_present) = (Vec::new(), None, None, false);
    for token in tokens {
        let named = match token.kind {
            TokenKind::Status => format!("HTTP {}", token.text),
            _ => format!("`{}`", shortened(&masked(token.text), 80)),
        };
        match look_for(token)? {
            Sighting::At(span) => {
                if token.denied {
                    result = result.warning(format!(
                        "{} said to be absent occurs at {source}:{}",
                        token.kind, span.line
                    ));
                } else if token.kind == TokenKind::Code
                    && evidence.text(span.range())? == token.text
                    && cuts_a_word(evidence, &span.range())?
                    && whole_word(evidence, token.text)?.is_none()
                {
                    result = result
                        .warning(format!("back-ticked text is only part of a word or number in {source}"));
                }
                is_any_present |= !token.denied;
                result = result.showing([span]);
            }
            _ if token.denied => {
                result = result.leaving_open(format!("that what {source} lacks is absent anywhere else"))
            }
            _ if token.is_header() && !negation::is_readable(sentence) => unread = Some(named),
            Sighting::Instead(span, why) => {
                missing.push(named);
                instead = instead.or(Some(why));
                result = result.showing([Support { role: Role::Nearest, ..span }]);
            }
            Sighting::Nowhere => missing.push(named),
        }
    }
    (result.outcome, result.code, result.detail) = match (missing.join(" and "), unread) {
        (missing, _) if !missing.is_empty() => {
            result = result.next("correct the sentence, or cite the evidence that shows it");
            let why = instead.map_or(String::new(), |why| format!(" as said: {why}"));
            (
                Outcome::Failed,
                "missing".into(),
                format!("the supports sentence names {missing}, which {source} does not hold{why}"),
            )
        }
        (_, Some(header)) => {
            result = result.next("state it as a typed fact");
            let detail = format!(
                "{source} lacks {header}; the supports sentence is not English, and may be saying so"
            );
            (Outcome::Inconclusive, "other_language".into(), detail)
        }
        _ if is_any_present => (
            Outcome::Passed,
            "present".into(),
            format!("{source} holds every literal that the supports sentence names"),
        ),
        _ => (
            Outcome::Passed,
            "present".into(),
            format!("the supports sentence only says what {source} lacks"),
        ),
    };
    Ok(Some(result))
}

pub enum Sighting {
    At(Support),
    /// It is not where it is said to be. This is what stands there, or where it is, and that in words.
    Instead(Support, String),
    Nowhere,
}

pub fn sighting(evidence: &Evidence, token: &Token<'_>) -> Result<Sighting> {
    let at = |range| Ok(Sighting::At(evidence.pin(range, Role::Literal)?));
    if token.kind == TokenKind::Hash && token.text.parse() == Ok(evidence.record().sha256) {
        return at(evidence.whole());
    }
    // Where the evidence has statuses, the 200 of `Content-Length: 200` is not one.
    if token.kind == TokenKind::Status {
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
            return at(range);
        }
        if let Some(range) = status(None)? {
            let why = format!("it has {}", evidence.text(range.clone())?);
            return Ok(Sighting::Instead(evidence.pin(range, Role::Nearest)?, why));
        }
    }
    find_token(evidence, token)?.map_or(Ok(Sighting::Nowhere), at)
}

/// The first place where a token's text stands whole.
pub fn find_token(evidence: &Evidence, token: &Token<'_>) -> Result<Option<Range<u64>>> {
    let mut found = standing_alone(evidence, token.text, token.kind)?;
    if found.is_none() && token.kind == TokenKind::Url {
        // JSON may escape each slash.
        found = standing_alone(evidence, &token.text.replace('/', "\\/"), TokenKind::Url)?;
    }
    // A captured request has the path on its first line and the host in a header.
    if found.is_none()
        && token.kind == TokenKind::Url
        && let Some((_, rest)) = token.text.split_once("://")
    {
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        found = standing_alone(evidence, &format!("Host: {host}"), TokenKind::Address)?;
        if found.is_some() && !path.is_empty() {
            found = standing_alone(evidence, &format!("{path} HTTP/"), TokenKind::Url)?;
        }
    }
    Ok(found)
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
fn standing_alone(evidence: &Evidence, token: &str, kind: TokenKind) -> Result<Option<Range<u64>>> {
    // HTTP/2 writes the names of headers in lower case.
    let name = token.split(':').next().unwrap_or_default();
    let is_header = name.starts_with(char::is_uppercase)
        && name.contains('-')
        && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let any_case = matches!(kind, TokenKind::Hash | TokenKind::Cve | TokenKind::Address) || is_header;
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
