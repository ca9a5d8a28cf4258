//! Lines of text, with the bytes that they take as stored.

use std::{borrow::Cow, ops::Range};

pub(crate) use evlock_core::text::pattern;
use evlock_core::{Evidence, Result, text::Encoding};

use crate::output::Output;

pub(crate) const LONGEST_LINE: usize = 4 << 20;
/// How much of a file decides its format.
const HEAD: u64 = 256 << 10;
const FIRST_BLOCK: u64 = 4 << 10;
const LARGEST_BLOCK: u64 = 256 << 10;

/// Only the letters and digits, in lower case.
pub(crate) fn squashed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// How a file stores its text.
#[derive(Clone, Copy)]
pub(crate) struct Storage {
    pub encoding: Encoding,
    /// Where the text begins, after any byte-order mark.
    pub start: u64,
    line_end: u8,
}

impl Storage {
    pub fn width(self) -> usize {
        if self.encoding.is_utf16() { 2 } else { 1 }
    }

    /// A code unit as a byte, or 0xff if it does not fit one.
    pub fn narrow(self, unit: &[u8]) -> u8 {
        match (self.encoding, unit) {
            (Encoding::Utf16Le, &[low, 0]) | (Encoding::Utf16Be, &[0, low]) | (_, &[low]) => low,
            _ => 0xff,
        }
    }

    fn find_line_end(self, bytes: &[u8]) -> Option<usize> {
        if !self.encoding.is_utf16() {
            return memchr::memchr(self.line_end, bytes);
        }
        bytes.chunks_exact(2).position(|unit| self.narrow(unit) == self.line_end).map(|index| index * 2)
    }
}

/// The beginning of a text file.
pub(crate) struct Head {
    pub storage: Storage,
    pub text: String,
}

impl Head {
    pub fn of(evidence: &Evidence) -> Result<Self> {
        let (bytes, encoding) = (evidence.read(0..HEAD)?, evidence.encoding()?);
        let start = encoding.chars(&bytes).find(|(_, c)| *c != '\u{feff}').map_or(bytes.len(), |(at, _)| at);
        let mut text = encoding.text(&bytes[start..]).into_owned();
        let is_cr = text.matches('\r').count() > 2 * text.matches('\n').count() && !text.contains("\r\n");
        if is_cr {
            text = text.replace('\r', "\n");
        }
        let line_end = if is_cr { b'\r' } else { b'\n' };
        Ok(Self { storage: Storage { encoding, start: start as u64, line_end }, text })
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.trim().is_empty())
    }
}

pub(crate) struct Line<'a> {
    pub text: Cow<'a, str>,
    /// Without the line end.
    pub bytes: Range<u64>,
}

/// A place to come back to.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub offset: u64,
    pub number: u64,
}

pub(crate) struct Lines<'a> {
    evidence: &'a Evidence,
    storage: Storage,
    buffer: Vec<u8>,
    /// Where the buffer begins.
    base: u64,
    next: Mark,
    stop: u64,
    block: u64,
}

impl<'a> Lines<'a> {
    /// The lines that begin within `span`; none if it begins inside a line.
    pub fn new(evidence: &'a Evidence, storage: Storage, span: Range<u64>) -> Result<Self> {
        let offset = span.start.max(storage.start);
        let begins_line = offset == storage.start
            || storage.narrow(&evidence.read(offset.saturating_sub(storage.width() as u64)..offset)?)
                == storage.line_end;
        let stop = if begins_line { span.end.min(evidence.size()) } else { 0 };
        let next = Mark { offset, number: 1 };
        Ok(Self { evidence, storage, buffer: Vec::new(), base: offset, next, stop, block: FIRST_BLOCK })
    }

    pub fn mark(&self) -> Mark {
        self.next
    }

    pub fn rewind(&mut self, mark: Mark) {
        if mark.offset < self.base {
            self.buffer.clear();
            self.base = mark.offset;
        }
        self.next = mark;
    }

    /// The next line, whose number `out` then names in its notes.
    pub fn next(&mut self, out: &mut Output) -> Result<Option<Line<'_>>> {
        let width = self.storage.width();
        let range = loop {
            if self.next.offset >= self.stop {
                return Ok(None);
            }
            out.at_line(self.next.number);
            let (range, is_too_long) = self.advance()?;
            if !is_too_long {
                break range;
            }
            out.lose(1, format!("a line is longer than {} MiB", LONGEST_LINE >> 20));
        };
        let mut bytes = &self.buffer[range.clone()];
        while bytes.len() >= width && self.storage.narrow(&bytes[bytes.len() - width..]) == b'\r' {
            bytes = &bytes[..bytes.len() - width];
        }
        let start = self.base + range.start as u64;
        let text = self.storage.encoding.text(bytes);
        Ok(Some(Line { text, bytes: start..start + bytes.len() as u64 }))
    }

    /// Moves past one line. Gives its place in the buffer, and whether it is too long.
    fn advance(&mut self) -> Result<(Range<usize>, bool)> {
        let mut from = (self.next.offset - self.base) as usize;
        let (mut searched, mut is_too_long) = (from, false);
        self.next.number += 1;
        loop {
            let found = self.storage.find_line_end(&self.buffer[searched..]).map(|at| searched + at);
            let filled = self.base + self.buffer.len() as u64;
            if found.is_some() || filled >= self.evidence.size() {
                let end = found.unwrap_or(self.buffer.len());
                self.next.offset = filled.min(self.base + (end + self.storage.width()) as u64);
                return Ok((from..end, is_too_long || end - from > LONGEST_LINE));
            }
            if self.buffer.len() - from > LONGEST_LINE {
                (from, is_too_long) = (self.buffer.len(), true);
            }
            self.buffer.drain(..from);
            self.base += from as u64;
            (from, searched) = (0, self.buffer.len());
            self.buffer.extend_from_slice(&self.evidence.read(filled..filled + self.block)?);
            self.block = LARGEST_BLOCK.min(self.block * 2);
        }
    }

    /// Visits each line that is not blank.
    pub fn each(
        mut self,
        out: &mut Output,
        mut visit: impl FnMut(&Line, &mut Output) -> Result<()>,
    ) -> Result<()> {
        while let Some(line) = self.next(out)? {
            if !line.text.trim_start().is_empty() {
                out.bytes = line.bytes.clone();
                visit(&line, out)?;
            }
        }
        Ok(())
    }
}
