//! Removes the differences that copying text brings, and keeps the way back to the stored bytes.

use std::{
    iter::once,
    ops::{ControlFlow, Range},
};

use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::canonical_combining_class, is_nfc_quick,
};

use super::Encoding;
use crate::{Evidence, Result};

/// No escape sequence or letter with its marks is longer, so one never straddles two pieces.
const LOOKAHEAD: usize = 256;
const LONGEST_CLUSTER: usize = 30;
const LONGEST_ESCAPE: usize = 48;
const SOFT_HYPHEN: char = '\u{ad}';
/// From ff to st. Other compatibility forms, such as a raised 2, would change what a text says.
const LIGATURES: std::ops::RangeInclusive<char> = '\u{fb00}'..='\u{fb06}';

/// What becomes of a run of white space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    /// One space.
    Prose,
    /// One space between words, and none next to punctuation, as formatters move it there.
    Code,
}

/// A stretch of normal text and the stored bytes that it came from.
struct Piece {
    at: usize,
    stored: Range<u64>,
    /// Whether each byte of it is one stored byte. Otherwise it cannot be split.
    verbatim: bool,
}

/// A window of normal text.
pub struct Normalised {
    text: Vec<u8>,
    pieces: Vec<Piece>,
    spacing: Spacing,
    pending_space: Option<Range<u64>>,
}

impl Normalised {
    fn new(spacing: Spacing) -> Self {
        Self { text: Vec::new(), pieces: Vec::new(), spacing, pending_space: None }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.text
    }

    fn piece_index(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.at <= offset) - 1
    }

    /// The stored bytes behind a non-empty `range`, widened to whole characters.
    pub fn stored(&self, range: Range<usize>) -> Range<u64> {
        let (first, last) =
            (&self.pieces[self.piece_index(range.start)], &self.pieces[self.piece_index(range.end - 1)]);
        let start = first.stored.start + if first.verbatim { (range.start - first.at) as u64 } else { 0 };
        start..if last.verbatim { last.stored.start + (range.end - last.at) as u64 } else { last.stored.end }
    }

    /// Whether cutting at `offset` leaves every letter with its accents.
    pub fn is_boundary(&self, offset: usize) -> bool {
        offset == self.text.len() || {
            let piece = &self.pieces[self.piece_index(offset)];
            piece.verbatim || piece.at == offset
        }
    }

    fn append(&mut self, bytes: &[u8], stored: Range<u64>) {
        let verbatim = bytes.len() as u64 == stored.end - stored.start && bytes.is_ascii();
        match self.pieces.last_mut() {
            Some(last) if verbatim && last.verbatim && last.stored.end == stored.start => {
                last.stored.end = stored.end
            }
            _ => self.pieces.push(Piece { at: self.text.len(), stored, verbatim }),
        }
        self.text.extend_from_slice(bytes);
    }

    fn push_visible(&mut self, bytes: &[u8], stored: Range<u64>) {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        if let Some(space) = self.pending_space.take()
            && let Some(&before) = self.text.last()
            && (self.spacing == Spacing::Prose || is_word(before) && is_word(bytes[0]))
        {
            self.append(b" ", space);
        }
        self.append(bytes, stored);
    }

    /// Takes what begins in the first `own` bytes, and returns how many bytes that was.
    fn consume(&mut self, bytes: &[u8], own: usize, offset: u64, encoding: Encoding) -> usize {
        let mut at = 0;
        while at < own {
            let rest = &bytes[at..];
            let stored = |length: usize| offset + at as u64..offset + (at + length) as u64;
            let run = if encoding.is_utf16() { 0 } else { self.plain_run(rest).min(own - at) };
            let plain = rest[..run].trim_ascii_end().len();
            if plain > 0 {
                self.push_visible(&rest[..plain], stored(plain));
                at += plain;
                continue;
            }
            let Some((c, mut length)) = encoding.first_char(rest) else { break };
            if c.is_whitespace() {
                let space = stored(length);
                self.pending_space.get_or_insert(space.clone()).end = space.end;
            } else if let Some(escape) = escape_length(c, rest, encoding) {
                length = escape;
            } else if c == SOFT_HYPHEN {
                // It may have been where a line broke.
                let is_break = |&(_, c): &(usize, char)| matches!(c, '\r' | '\n');
                let breaks = encoding.chars(rest).skip(1).take(2).take_while(is_break).count();
                length = encoding.chars(rest).nth(1 + breaks).map_or(rest.len(), |(next, _)| next);
            } else if LIGATURES.contains(&c) {
                self.push_visible(String::from_iter(once(c).nfkc()).as_bytes(), stored(length));
            } else if c != '\u{feff}' {
                let marks =
                    encoding.chars(rest).skip(1).take(LONGEST_CLUSTER).take_while(|&(_, c)| attaches(c));
                let marks: Vec<char> = marks.map(|(_, c)| c).collect();
                length = encoding.chars(rest).nth(1 + marks.len()).map_or(rest.len(), |(next, _)| next);
                if marks.is_empty() && c.is_ascii() {
                    self.push_visible(&[c as u8], stored(length));
                } else {
                    let normal: String = once(c).chain(marks).nfc().map(plain_punctuation).collect();
                    self.push_visible(normal.as_bytes(), stored(length));
                }
            }
            at += length;
        }
        at
    }

    /// The length of the leading ASCII that is already normal. Its last letter is left out when an
    /// accent may follow.
    fn plain_run(&self, bytes: &[u8]) -> usize {
        let mut length = 0;
        while let Some(byte) = bytes.get(length) {
            let lone_space = *byte == b' '
                && length > 0
                && self.spacing == Spacing::Prose
                && bytes.get(length + 1).is_some_and(u8::is_ascii_graphic);
            if !byte.is_ascii_graphic() && !lone_space {
                break;
            }
            length += 1;
        }
        if bytes.get(length).is_some_and(|byte| !byte.is_ascii()) {
            length = length.saturating_sub(1);
        }
        bytes[..length].trim_ascii_end().len()
    }

    /// Forgets all but about the last `keep` bytes, and returns how many remain.
    fn retain_tail(&mut self, keep: usize) -> usize {
        let mut cut = self.text.len().saturating_sub(keep);
        if cut > 0 {
            self.pieces.drain(..self.piece_index(cut));
            let first = &mut self.pieces[0];
            if first.verbatim {
                first.stored.start += (cut - first.at) as u64;
                first.at = cut;
            }
            cut = first.at;
            self.pieces.iter_mut().for_each(|piece| piece.at -= cut);
            self.text.drain(..cut);
        }
        self.text.len()
    }
}

/// Whether `c` can combine with the character before it.
fn attaches(c: char) -> bool {
    !c.is_ascii() && (canonical_combining_class(c) != 0 || is_nfc_quick(once(c)) == IsNormalized::Maybe)
}

fn plain_punctuation(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        c => c,
    }
}

/// The length of the terminal control sequence that `c` begins, such as a colour code.
fn escape_length(c: char, bytes: &[u8], encoding: Encoding) -> Option<usize> {
    if c != '\x1b' {
        return None;
    }
    let mut chars = encoding.chars(bytes).skip(1).take(LONGEST_ESCAPE);
    let (offset, last) = match chars.next()?.1 {
        '[' => chars.find(|(_, c)| !(' '..='?').contains(c))?,
        '(' => chars.next()?,
        _ => return None,
    };
    ('@'..='~').contains(&last).then_some(offset + if encoding.is_utf16() { 2 } else { 1 })
}

/// The normal form of `text`, with no white space at either end.
pub fn normalise(text: &str, spacing: Spacing) -> Vec<u8> {
    let mut normal = Normalised::new(spacing);
    normal.consume(text.as_bytes(), text.len(), 0, Encoding::Utf8);
    normal.text
}

/// Visits the normal form of `range` window by window, in bounded memory. Each window begins with
/// at least the last `overlap` bytes of the one before; `visit` is told how many it has seen.
pub fn scan_normalised(
    evidence: &Evidence,
    range: Range<u64>,
    spacing: Spacing,
    overlap: usize,
    mut visit: impl FnMut(&Normalised, usize) -> ControlFlow<()>,
) -> Result<()> {
    /// Small, so that a search that ends early has not paid for a whole piece.
    const STRIDE: usize = 16 << 10;
    let encoding = evidence.encoding()?;
    let mut window = Normalised::new(spacing);
    let mut next = range.start;
    evidence.scan(range, LOOKAHEAD, |offset, bytes, own| {
        while let Some(left) = (offset + own as u64).checked_sub(next).filter(|&left| left > 0) {
            let seen = window.retain_tail(overlap.max(1));
            let stride = (left as usize).min(STRIDE.max(overlap));
            let rest = &bytes[(next - offset) as usize..];
            next +=
                window.consume(&rest[..rest.len().min(stride + LOOKAHEAD)], stride, next, encoding) as u64;
            visit(&window, seen)?;
        }
        ControlFlow::Continue(())
    })
}
