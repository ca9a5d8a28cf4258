//! Finds a quote in evidence, in linear time and bounded memory. Nothing here is fuzzy: the
//! [`nearest`] text is only ever a hint.

mod nearest;
#[cfg(test)]
mod tests;

use std::{
    ops::{ControlFlow, Range},
    sync::LazyLock,
};

use memchr::memmem::Finder;
pub use nearest::nearest;
use regex::Regex;

use crate::{
    Evidence, Result,
    text::{Derived, Spacing, normalise, scan_normalised, searchable, unmarked},
};

/// The search stops at this many matches.
pub const MOST_MATCHES: usize = 1000;

/// A longer Markdown text is searched only as it is written.
const LONGEST_RENDERED: u64 = 16 << 20;

static ELLIPSIS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(\.{3,}|…)\]|\.{3,}|…").expect("a valid pattern"));

/// How a quote stands in the evidence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    /// Byte for byte, at each of these places.
    Exact(Vec<Range<u64>>),
    /// Apart from white space, Unicode form, quote marks, dashes, ligatures, soft hyphens, colour codes, encoding or
    /// Markdown's marks.
    Normalised(Vec<Range<u64>>),
    /// In these fragments, in order, with text left out where the quote has an ellipsis.
    Elided(Vec<Range<u64>>),
    Absent,
}

/// Looks for `quote` in the bytes `within`.
pub fn find(evidence: &Evidence, within: Range<u64>, quote: &str, spacing: Spacing) -> Result<Found> {
    let extension = evidence.source().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let is_markdown =
        spacing == Spacing::Prose && matches!(extension.as_deref(), Some("md" | "markdown" | "mdx"));
    match find_as_written(evidence, within.clone(), quote, spacing)? {
        Found::Absent if is_markdown && within.end - within.start <= LONGEST_RENDERED => {
            find_as_seen(evidence, within, quote)
        }
        found => Ok(found),
    }
}

fn find_as_seen(evidence: &Evidence, within: Range<u64>, quote: &str) -> Result<Found> {
    let Some(seen) = unmarked(&Derived::read(evidence, within)?) else { return Ok(Found::Absent) };
    let text = searchable(seen.bytes().into());
    let stored = |places: Vec<Range<u64>>| {
        places
            .into_iter()
            .map(|place| seen.stored(place.start as usize..place.end as usize))
            .collect::<Option<_>>()
    };
    let found = match find_as_written(&text, text.whole(), quote, Spacing::Prose)? {
        Found::Exact(places) | Found::Normalised(places) => stored(places).map(Found::Normalised),
        Found::Elided(places) => stored(places).map(Found::Elided),
        Found::Absent => None,
    };
    Ok(found.unwrap_or(Found::Absent))
}

fn find_as_written(evidence: &Evidence, within: Range<u64>, quote: &str, spacing: Spacing) -> Result<Found> {
    let needle = normalise(quote, spacing);
    if needle.is_empty() {
        return Ok(Found::Absent);
    }
    let mut matches = Vec::new();
    let collect = |matches: &mut Vec<_>, found| {
        matches.push(found);
        if matches.len() < MOST_MATCHES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    if !evidence.encoding()?.is_utf16() {
        each_exact(evidence, within.clone(), quote.as_bytes(), |found| collect(&mut matches, found))?;
        if !matches.is_empty() {
            return Ok(Found::Exact(matches));
        }
    }
    each_normalised(evidence, within.clone(), &needle, spacing, |found| collect(&mut matches, found))?;
    if !matches.is_empty() {
        return Ok(Found::Normalised(matches));
    }
    Ok(find_fragments(evidence, within, quote, spacing)?.map_or(Found::Absent, Found::Elided))
}

/// The text that an elided quote leaves out between its fragments.
pub fn gaps(fragments: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
    fragments.windows(2).map(|pair| pair[0].end..pair[1].start).filter(|gap| !gap.is_empty())
}

/// Every start of the needle at or after `from`, overlapping ones too.
fn starts<'a>(finder: &'a Finder<'_>, haystack: &'a [u8], mut from: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.get(from..)?)?;
        from = start + 1;
        Some(start)
    })
}

fn each_exact(
    evidence: &Evidence,
    within: Range<u64>,
    needle: &[u8],
    mut visit: impl FnMut(Range<u64>) -> ControlFlow<()>,
) -> Result<()> {
    let finder = Finder::new(needle);
    evidence.scan(within, needle.len() - 1, |offset, bytes, own| {
        starts(&finder, bytes, 0)
            .take_while(|&start| start < own)
            .try_for_each(|start| visit(offset + start as u64..offset + (start + needle.len()) as u64))
    })
}

fn each_normalised(
    evidence: &Evidence,
    within: Range<u64>,
    needle: &[u8],
    spacing: Spacing,
    mut visit: impl FnMut(Range<u64>) -> ControlFlow<()>,
) -> Result<()> {
    let finder = Finder::new(needle);
    scan_normalised(evidence, within, spacing, needle.len(), |window, seen| {
        starts(&finder, window.bytes(), (seen + 1).saturating_sub(needle.len()))
            .map(|start| start..start + needle.len())
            .filter(|found| window.is_boundary(found.start) && window.is_boundary(found.end))
            .try_for_each(|found| visit(window.stored(found)))
    })
}

/// The fragments between the ellipses of `quote`, in order and as close together as they come.
fn find_fragments(
    evidence: &Evidence,
    within: Range<u64>,
    quote: &str,
    spacing: Spacing,
) -> Result<Option<Vec<Range<u64>>>> {
    if !ELLIPSIS.is_match(quote) {
        return Ok(None);
    }
    let needles: Vec<Vec<u8>> = ELLIPSIS
        .split(quote)
        .map(|part| normalise(part, spacing))
        .filter(|needle| !needle.is_empty())
        .collect();
    let mut fragments: Vec<Range<u64>> = Vec::new();
    for needle in &needles {
        let from = fragments.last().map_or(within.start, |before| before.end);
        let count = fragments.len();
        each_normalised(evidence, from..within.end, needle, spacing, |found| {
            fragments.push(found);
            ControlFlow::Break(())
        })?;
        if fragments.len() == count {
            return Ok(None);
        }
    }
    for index in (1..fragments.len()).rev() {
        let between = fragments[index - 1].start..fragments[index].start;
        let mut tried = 0;
        each_normalised(evidence, between, &needles[index - 1], spacing, |later| {
            fragments[index - 1] = later;
            tried += 1;
            if tried < MOST_MATCHES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    Ok((!fragments.is_empty()).then_some(fragments))
}
