use std::{
    borrow::Cow,
    io::{self, Read, Seek, SeekFrom},
    ops::{ControlFlow, Range},
    sync::OnceLock,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Digest, Error, Hasher, LineRange, Result, text::Encoding};

/// How much is read at a time. Even, so that UTF-16 units are never split.
const CHUNK: u64 = 256 << 10;
/// The line index keeps one count for this many bytes.
const LINE_BLOCK: u64 = 4 << 10;

/// Bytes that are too large to hold in memory.
pub trait ReadAt: Send + Sync {
    /// Fills all of `buffer` from `offset`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()>;
}

/// What a bundle remembers about one piece of evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceRecord {
    /// Its path in the bundle.
    pub path: String,
    /// The name it came under.
    pub source: String,
    pub sha256: Digest,
    pub size: u64,
}

/// The part that a span plays in a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Evidence that is cited without a quote.
    File,
    Quote,
    /// A hard token of a `supports` sentence.
    Literal,
    /// The code that a finding points at.
    Location,
    /// Text that an elided quote skips.
    LeftOut,
    /// The text most like a quote that is absent.
    Nearest,
    /// Where a traced path begins.
    Source,
    /// A hop of a traced path.
    Step,
    /// Where a traced path ends.
    Sink,
    /// What makes a finding false: a constant, a sanitiser, a guard or a dead branch.
    Safe,
    /// Another place with the same code, or another call site.
    Elsewhere,
    /// A place that a reviewer referred to.
    Hint,
    /// What a report says.
    Stated,
    /// What a run in the sandbox gave.
    Observed,
    /// A clause of the maintainer's policy.
    Clause,
    /// A record of a case.
    Record,
    /// What decides a fact about a recorded exchange or scan.
    Fact,
}

/// A half-open byte range of one piece of evidence, tied to a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Support {
    /// The evidence's path in the bundle.
    pub evidence: String,
    /// The evidence's path as the user knows it.
    pub source: String,
    pub start: u64,
    pub end: u64,
    /// The digest of the bytes from `start` to `end`.
    pub sha256: Digest,
    /// The line of `start`, counted from 1.
    pub line: u64,
    pub role: Role,
    /// What the span shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The id of the record of a case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence_id: Option<String>,
    /// Names the record where the bytes alone do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locator: Option<String>,
}

impl Support {
    /// From `start` to `end`.
    pub fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    /// The note of a hop of a long path, before which some are left out.
    #[doc(hidden)]
    pub fn note_after_gap(left_out: usize, note: &str) -> String {
        format!("({} left out) {note}", crate::text::counted(left_out, "step"))
    }

    /// How many steps of its path are left out just before it.
    pub fn steps_left_out(&self) -> usize {
        let gap = self.note.as_deref().and_then(|note| note.strip_prefix('(')?.split_once(" step"));
        gap.and_then(|(count, _)| count.parse().ok()).unwrap_or_default()
    }

    #[doc(hidden)]
    #[must_use]
    pub fn noted(mut self, note: impl Into<String>) -> Self {
        self.note = Some(note.into());
        self
    }
}

enum Content {
    Memory(Vec<u8>),
    Reader(Box<dyn ReadAt>),
}

/// Hashed bytes that checks can read by range.
pub struct Evidence {
    record: EvidenceRecord,
    content: Content,
    encoding: OnceLock<Encoding>,
    /// Line ends before each block, and in all as the last entry.
    line_ends: OnceLock<Vec<u64>>,
}

impl Evidence {
    pub fn in_memory(record: EvidenceRecord, bytes: Vec<u8>) -> Self {
        Self::new(record, Content::Memory(bytes))
    }

    pub fn streamed(record: EvidenceRecord, reader: Box<dyn ReadAt>) -> Self {
        Self::new(record, Content::Reader(reader))
    }

    /// Evidence that belongs to no bundle.
    pub fn loose(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let (sha256, size) = (Digest::of(&bytes), bytes.len() as u64);
        Self::in_memory(EvidenceRecord { path: name.into(), source: name.into(), sha256, size }, bytes)
    }

    fn new(record: EvidenceRecord, content: Content) -> Self {
        Self { record, content, encoding: OnceLock::new(), line_ends: OnceLock::new() }
    }

    pub fn record(&self) -> &EvidenceRecord {
        &self.record
    }

    pub fn source(&self) -> &str {
        &self.record.source
    }

    pub fn size(&self) -> u64 {
        self.record.size
    }

    pub fn whole(&self) -> Range<u64> {
        0..self.size()
    }

    /// The bytes of `range`, cut to the end of the evidence.
    pub fn read(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>> {
        let end = range.end.min(self.size());
        let start = range.start.min(end);
        match &self.content {
            Content::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..end as usize])),
            Content::Reader(_) if start == end => Ok(Cow::default()),
            Content::Reader(reader) => {
                let mut buffer = vec![0; (end - start) as usize];
                reader.read_at(&mut buffer, start)?;
                Ok(Cow::Owned(buffer))
            }
        }
    }

    /// All of it, for what is known to be small.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        self.read(self.whole())
    }

    /// What `parse` makes of all of it. An error names the file.
    pub fn parsed<T>(&self, parse: impl FnOnce(&[u8]) -> Result<T, Cause>) -> Result<T> {
        parse(&self.bytes()?).map_err(|cause| Error::at(self.source(), cause))
    }

    /// Visits `range` piece by piece. Each piece runs `overlap` bytes into the next, so that nothing
    /// of that length is missed at a seam; `visit` gets its offset and the length that is its own.
    pub fn scan(
        &self,
        range: Range<u64>,
        overlap: usize,
        mut visit: impl FnMut(u64, &[u8], usize) -> ControlFlow<()>,
    ) -> Result<()> {
        let end = range.end.min(self.size());
        let step = CHUNK.max((overlap as u64).next_multiple_of(CHUNK));
        for offset in (range.start..end).step_by(step as usize) {
            let bytes = self.read(offset..(offset + step + overlap as u64).min(end))?;
            if visit(offset, &bytes, bytes.len().min(step as usize)).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Its bytes as an unbuffered stream.
    pub fn reader(&self) -> impl Read + Seek + Send + '_ {
        Stream { evidence: self, offset: 0 }
    }

    pub fn encoding(&self) -> Result<Encoding> {
        cached(&self.encoding, || Ok(Encoding::detect(&self.read(0..8 << 10)?))).copied()
    }

    /// The bytes of `range` as text.
    pub fn text(&self, range: Range<u64>) -> Result<String> {
        Ok(self.encoding()?.text(&self.read(range)?).into_owned())
    }

    pub fn digest_of(&self, range: Range<u64>) -> Result<Digest> {
        if range == self.whole() {
            return Ok(self.record.sha256);
        }
        let mut hasher = Hasher::default();
        self.scan(range, 0, |_, bytes, _| {
            hasher.update(bytes);
            ControlFlow::Continue(())
        })?;
        Ok(hasher.finish())
    }

    /// Pins `range` by its digest.
    pub fn pin(&self, range: Range<u64>, role: Role) -> Result<Support> {
        Ok(Support {
            evidence: self.record.path.clone(),
            source: self.record.source.clone(),
            start: range.start,
            end: range.end,
            line: self.line_of(range.start)?,
            sha256: self.digest_of(range)?,
            role,
            note: None,
            evidence_id: None,
            locator: None,
        })
    }

    fn line_ends(&self) -> Result<&Vec<u64>> {
        cached(&self.line_ends, || {
            let encoding = self.encoding()?;
            let (mut counts, mut total) = (vec![0], 0);
            self.scan(self.whole(), 0, |_, bytes, _| {
                for block in bytes.chunks(LINE_BLOCK as usize) {
                    total += encoding.count_line_ends(block);
                    counts.push(total);
                }
                ControlFlow::Continue(())
            })?;
            Ok(counts)
        })
    }

    /// The line that holds the byte at `offset`, counted from 1.
    pub fn line_of(&self, offset: u64) -> Result<u64> {
        let offset = offset.min(self.size());
        let block = offset / LINE_BLOCK;
        let before = if block == 0 { 0 } else { self.line_ends()?[block as usize] };
        Ok(1 + before + self.encoding()?.count_line_ends(&self.read(block * LINE_BLOCK..offset)?))
    }

    /// Where `line` begins, or the size if there is no such line.
    pub fn line_start(&self, line: u64) -> Result<u64> {
        if line <= 1 {
            return Ok(0);
        }
        let counts = self.line_ends()?;
        let block = counts.partition_point(|&count| count < line - 1) - 1;
        let offset = block as u64 * LINE_BLOCK;
        let bytes = self.read(offset..offset + LINE_BLOCK)?;
        let after = self.encoding()?.after_line_end(&bytes, (line - 2 - counts[block]) as usize);
        Ok(after.map_or(self.size(), |after| offset + after as u64))
    }

    pub fn line_count(&self) -> Result<u64> {
        let last = self.line_of(self.size())?;
        Ok(if self.line_start(last)? == self.size() { last - 1 } else { last })
    }

    /// The bytes of `lines` with their line ends, or nothing if the first of them does not exist.
    pub fn lines(&self, lines: LineRange) -> Result<Option<Range<u64>>> {
        let range = self.line_start(lines.first)?..self.line_start(lines.last.saturating_add(1))?;
        Ok((!range.is_empty()).then_some(range))
    }
}

struct Stream<'a> {
    evidence: &'a Evidence,
    offset: u64,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.offset..self.offset.saturating_add(buffer.len() as u64);
        let bytes = self.evidence.read(wanted).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for Stream<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.evidence.size().checked_add_signed(by),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::text::seeded(48))]

        #[test]
        fn lines_agree_with_a_plain_count(lengths in prop::collection::vec(0usize..3000, 1..12), utf16: bool) {
            let lines: Vec<String> = lengths.iter().map(|&length| "ਊ".repeat(length) + "\r\n").collect();
            let encode = |text: &str| -> Vec<u8> {
                if utf16 { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into() }
            };
            let evidence = Evidence::loose("log", encode(&format!("\u{feff}{}", lines.concat())));
            prop_assert_eq!(evidence.line_count()?, lines.len() as u64);
            let mut offset = encode("\u{feff}").len() as u64;
            for (number, line) in (1..).zip(&lines) {
                prop_assert_eq!(evidence.line_of(offset)?, number);
                offset += encode(line).len() as u64;
                prop_assert_eq!(evidence.line_start(number + 1)?, offset);
            }
            prop_assert_eq!(evidence.lines(LineRange::single(lines.len() as u64 + 1))?, None);
        }
    }
}
