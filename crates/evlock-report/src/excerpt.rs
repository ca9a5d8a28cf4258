//! The text around a span, made safe to show.

use std::ops::Range;

use evlock_core::{
    ClaimVerdict, Evidence, Result, Role, Support,
    credentials::{MASK, Redactor, Syntax},
    text::{Encoding, is_deceptive, searchable},
};
use evlock_http::{Passage, Recording};
use serde::{Deserialize, Serialize};

use crate::exchange::{ExchangeShown, OpenedExchange};

/// How far from the span a credential's name is looked for, in bytes.
const MARGIN: u64 = 1024;
/// How much of a long line is shown on either side of the span, in characters.
const SIDE: usize = 120;
const LONGEST_MARKED: u64 = 1200;
const MOST_MARKED_LINES: usize = 10;
/// An ambiguous quote may have a thousand matches.
const MOST_SPANS_SHOWN: usize = 40;
const MOST_EXCHANGES_SHOWN: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub(crate) first_line: u64,
    pub(crate) text: String,
    /// The span, within `text`.
    pub(crate) marked: Range<usize>,
}

impl Excerpt {
    /// The lines of `span` and `context` more on either side; nothing for binary or empty evidence.
    pub fn of(
        evidence: &Evidence,
        span: &Support,
        context: usize,
        redactor: &Redactor,
    ) -> Result<Option<Self>> {
        let Some(passage) = Passage::of(span) else {
            // Its first lines say nothing, and may hold a credential in Base64.
            let is_encoded = span.role == Role::File
                && Recording::of(evidence)?.is_ok_and(|recording| recording.is_encoded());
            return if is_encoded { Ok(None) } else { Self::of_text(evidence, span, context, &[redactor]) };
        };
        let Some(decoded) = OpenedExchange::open(evidence, passage.index)? else { return Ok(None) };
        let text =
            searchable(decoded.exchange.side(passage.side).map(|message| message.text()).unwrap_or_default());
        let range = passage.range.start as u64..passage.range.end as u64;
        if range.end > text.size() {
            return Ok(None);
        }
        Self::of_text(&text, &text.pin(range, span.role)?, context, &[redactor, &decoded.redactor])
    }

    fn of_text(
        evidence: &Evidence,
        span: &Support,
        context: usize,
        redactors: &[&Redactor],
    ) -> Result<Option<Self>> {
        let encoding = evidence.encoding()?;
        if encoding == Encoding::Binary || span.start >= span.end {
            return Ok(None);
        }
        let (from, end) = (span.start.saturating_sub(MARGIN), span.end.min(span.start + LONGEST_MARKED));
        let bytes = evidence.read(from..end + MARGIN)?;
        let text_of = |range: Range<u64>| {
            let part = bytes
                .get((range.start - from) as usize..bytes.len().min((range.end - from) as usize))
                .unwrap_or_default();
            encoding.text(part).into_owned()
        };
        let (before, inside, after) =
            (text_of(from..span.start), text_of(span.start..end), text_of(end..end + MARGIN));
        let (around, syntax) = ([&*before, &inside, &after].concat(), Syntax::of_file(evidence.source()));
        let secrets = Vec::from_iter(redactors.iter().flat_map(|redactor| redactor.find(&around, syntax)));
        let skipped = before.rmatch_indices('\n').nth(context).map_or(0, |(at, _)| at + 1);
        let before = &before[skipped..];
        let marked_length =
            inside.match_indices('\n').nth(MOST_MARKED_LINES - 1).map_or(inside.len(), |(at, _)| at);
        let marked =
            before.len()..before.len() + inside[..marked_length].trim_end_matches(['\r', '\n']).len();
        let goes_on = end < span.end || !inside[marked_length..].trim().is_empty();
        let mut text = [before, &inside, &after].concat();
        text.truncate(
            text[marked.end..].match_indices('\n').nth(context).map_or(text.len(), |(at, _)| marked.end + at),
        );

        let first_line = span.line.saturating_sub(before.matches('\n').count() as u64).max(1);
        let [before, marked, after] =
            masked_parts(&text, marked, |at| secrets.iter().any(|secret| secret.contains(&(skipped + at))));
        let before = cropped_start(&before);
        let (after, _) =
            after.split_at(after.char_indices().nth(SIDE * (context + 1)).map_or(after.len(), |(at, _)| at));
        let text = [before.as_str(), &marked, after.trim_end(), if goes_on { " …" } else { "" }].concat();
        Ok(Some(Self { first_line, text, marked: before.len()..before.len() + marked.len() }))
    }

    /// Less the indentation that they share.
    pub(crate) fn lines(&self) -> Vec<Line<'_>> {
        let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let indent =
            self.text.lines().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or_default();
        let mut next = 0;
        let line = |(number, text): (u64, &str)| {
            let (start, end) = (next + indent.min(indent_of(text)), next + text.len());
            let (from, to) = (self.marked.start.clamp(start, end), self.marked.end.clamp(start, end));
            next = end + 1;
            Line {
                number,
                before: &self.text[start..from],
                marked: &self.text[from..to],
                after: &self.text[to..end],
            }
        };
        (self.first_line..).zip(self.text.split('\n')).map(line).collect()
    }
}

pub(crate) struct Line<'a> {
    pub number: u64,
    pub before: &'a str,
    pub marked: &'a str,
    pub after: &'a str,
}

/// The text before, in and after `marked`. Masking comes before any cropping, which could part a
/// credential from the name that gives it away.
fn masked_parts(text: &str, marked: Range<usize>, is_secret: impl Fn(usize) -> bool) -> [String; 3] {
    [0..marked.start, marked.clone(), marked.end..text.len()]
        .map(|range| masked_stretch(text, range, &is_secret))
}

pub(crate) fn masked_stretch(text: &str, range: Range<usize>, is_secret: impl Fn(usize) -> bool) -> String {
    let mut shown = String::with_capacity(range.len());
    for (offset, c) in text[range.clone()].char_indices() {
        match c {
            '\n' => shown.push(c),
            '\r' | '\u{feff}' => {}
            _ if is_secret(range.start + offset) => {
                shown += if shown.ends_with(MASK) { "" } else { MASK };
            }
            '\t' => shown += "    ",
            c if is_deceptive(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}

fn cropped_start(before: &str) -> String {
    let (above, line) = before.split_at(before.rfind('\n').map_or(0, |at| at + 1));
    match line.char_indices().nth_back(SIDE) {
        Some((cut, _)) => format!("{above}…{}", &line[cut..]),
        None => before.into(),
    }
}

/// The excerpts of the spans that one claim shows, in their order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Excerpts {
    of_spans: Vec<Option<Excerpt>>,
    /// The first that those spans lie in.
    pub(crate) exchanges: Vec<ExchangeShown>,
}

impl Excerpts {
    /// A span whose evidence `find` does not give is left without.
    pub fn of<'a>(
        claim: &ClaimVerdict,
        context: usize,
        redactor: &Redactor,
        find: impl Fn(&str) -> Option<&'a Evidence>,
    ) -> Result<Self> {
        let of_span = |span: &Support| {
            find(&span.evidence).map_or(Ok(None), |evidence| Excerpt::of(evidence, span, context, redactor))
        };
        let passages =
            Vec::from_iter(spans_shown(claim).filter_map(|span| Some((&span.evidence, Passage::of(span)?))));
        let (mut exchanges, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for (path, first) in passages
            .iter()
            .filter(|(path, passage)| seen.insert((path, passage.index)))
            .take(MOST_EXCHANGES_SHOWN)
        {
            let Some(evidence) = find(path) else { continue };
            let own =
                passages.iter().filter(|(other, passage)| other == path && passage.index == first.index);
            let own = Vec::from_iter(own.map(|(_, passage)| passage.clone()));
            exchanges.extend(
                OpenedExchange::open(evidence, first.index)?
                    .map(|decoded| decoded.shown(evidence.source(), &own, redactor)),
            );
        }
        Ok(Self { of_spans: spans_shown(claim).map(of_span).collect::<Result<_>>()?, exchanges })
    }

    pub(crate) fn beside<'a>(
        &'a self,
        claim: &'a ClaimVerdict,
    ) -> impl Iterator<Item = (&'a Support, Option<&'a Excerpt>)> {
        spans_shown(claim)
            .enumerate()
            .map(|(index, span)| (span, self.of_spans.get(index).and_then(Option::as_ref)))
    }
}

/// The supports, and then the spans that explain them. A cited file adds nothing beside a part of it.
pub(crate) fn spans_shown(claim: &ClaimVerdict) -> impl Iterator<Item = &Support> {
    let context = claim.checks.iter().flat_map(|check| &check.context);
    let all = claim.supports.iter().take(MOST_SPANS_SHOWN).chain(context.take(MOST_SPANS_SHOWN));
    let has_part = {
        let parts = all.clone().filter(|span| span.role != Role::File);
        move |file: &Support| parts.clone().any(|part| part.evidence == file.evidence)
    };
    all.filter(move |span| span.role != Role::File || !has_part(span))
}

pub(crate) fn spans_left_out(claim: &ClaimVerdict) -> usize {
    let context = claim.checks.iter().map(|check| check.context.len()).sum();
    [claim.supports.len(), context].iter().map(|count| count.saturating_sub(MOST_SPANS_SHOWN)).sum()
}

#[cfg(test)]
mod tests {
    use evlock_core::Role;

    use super::*;

    impl Excerpt {
        fn parts(&self) -> [&str; 3] {
            [&self.text[..self.marked.start], &self.text[self.marked.clone()], &self.text[self.marked.end..]]
        }
    }

    fn excerpt(text: &str, marked: &str, context: usize) -> Excerpt {
        let evidence = Evidence::loose("log", text);
        let start = text.find(marked).unwrap() as u64;
        let span = evidence.pin(start..start + marked.len() as u64, Role::Quote).unwrap();
        Excerpt::of(&evidence, &span, context, &Redactor::default()).unwrap().unwrap()
    }

    #[test]
    fn shows_the_span_in_its_lines() {
        let found = excerpt("one\r\ntwo\r\nsay \x1b[1mhi\u{202e} now\r\nfour\r\nfive", "hi", 1);
        assert_eq!(
            (found.first_line, found.parts()),
            (2, ["two\nsay \\u{1b}[1m", "hi", "\\u{202e} now\nfour"])
        );
    }

    #[test]
    fn masks_a_credential_that_the_span_or_the_crop_cuts() {
        assert_eq!(
            excerpt("Authorization: Bearer abcdef123456", "def1", 0).parts(),
            ["Authorization: Bearer [masked]", MASK, MASK]
        );
        let long = format!("Cookie: sid={} END", "s3cret".repeat(60));
        assert!(!excerpt(&long, "END", 0).text.contains("s3cret"));
    }
}
