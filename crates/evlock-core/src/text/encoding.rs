use std::borrow::Cow;

/// How a piece of evidence stores its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8. A byte that is not valid in it is read as Windows-1252.
    Utf8,
    Utf16Le,
    Utf16Be,
    Binary,
}

const BINARY_SIGNATURES: [&[u8]; 7] =
    [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"PK\x03\x04", b"\x1f\x8b"];

impl Encoding {
    /// Judges from the first few kilobytes.
    pub fn detect(head: &[u8]) -> Self {
        let pairs = head.len() / 2;
        let may_be_utf16 = pairs >= 4 && memchr::memchr_iter(0, head).count() * 10 >= pairs * 9;
        let mostly_latin = |zero: usize| {
            let latin =
                head.chunks_exact(2).filter(|pair| pair[zero] == 0 && !is_binary_byte(pair[1 - zero]));
            may_be_utf16 && latin.count() * 10 >= pairs * 9
        };
        if head.starts_with(b"\xff\xfe") || mostly_latin(1) {
            Self::Utf16Le
        } else if head.starts_with(b"\xfe\xff") || mostly_latin(0) {
            Self::Utf16Be
        } else if BINARY_SIGNATURES.iter().any(|signature| head.starts_with(signature))
            // A stray NUL in a log must not excuse its quotes from being checked.
            || count_binary_bytes(head) > (head.len() / 20).max(1)
        {
            Self::Binary
        } else {
            Self::Utf8
        }
    }

    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Le | Self::Utf16Be)
    }

    pub(super) fn unit(self, pair: &[u8]) -> u16 {
        let pair = [pair[0], pair[1]];
        if self == Self::Utf16Be { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) }
    }

    pub(crate) fn count_line_ends(self, bytes: &[u8]) -> u64 {
        if self.is_utf16() {
            bytes.chunks_exact(2).filter(|pair| self.unit(pair) == 10).count() as u64
        } else {
            memchr::memchr_iter(b'\n', bytes).count() as u64
        }
    }

    /// The offset just past the line end at `index`, counted from 0.
    pub(crate) fn after_line_end(self, bytes: &[u8], index: usize) -> Option<usize> {
        if self.is_utf16() {
            let mut ends = bytes.chunks_exact(2).enumerate().filter(|(_, pair)| self.unit(pair) == 10);
            ends.nth(index).map(|(unit, _)| unit * 2 + 2)
        } else {
            memchr::memchr_iter(b'\n', bytes).nth(index).map(|offset| offset + 1)
        }
    }

    /// The character at the start of `bytes`, and how many bytes it takes.
    pub fn first_char(self, bytes: &[u8]) -> Option<(char, usize)> {
        let &first = bytes.first()?;
        if self.is_utf16() {
            let units = bytes.chunks_exact(2).map(|pair| self.unit(pair));
            return Some(match char::decode_utf16(units).next() {
                Some(Ok(c)) => (c, c.len_utf16() * 2),
                _ => (char::REPLACEMENT_CHARACTER, bytes.len().min(2)),
            });
        }
        if first.is_ascii() {
            return Some((char::from(first), 1));
        }
        let valid = bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid();
        Some(valid.chars().next().map_or((windows_1252(first), 1), |c| (c, c.len_utf8())))
    }

    pub fn text(self, bytes: &[u8]) -> Cow<'_, str> {
        match str::from_utf8(bytes) {
            Ok(text) if !self.is_utf16() => text.into(),
            _ => self.chars(bytes).map(|(_, c)| c).collect(),
        }
    }

    /// Each character of `bytes` with its offset.
    pub fn chars(self, bytes: &[u8]) -> impl Iterator<Item = (usize, char)> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let (c, length) = self.first_char(&bytes[offset..])?;
            offset += length;
            Some((offset - length, c))
        })
    }
}

fn is_binary_byte(byte: u8) -> bool {
    (byte < 0x20) & (byte.wrapping_sub(0x07) > 0x0d - 0x07) & (byte != 0x1b)
}

/// With no branch, and in sums of one byte, it is done in vectors.
fn count_binary_bytes(bytes: &[u8]) -> usize {
    let count = |chunk: &[u8]| chunk.iter().fold(0, |count, &byte| count + u8::from(is_binary_byte(byte)));
    bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

fn windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    FROM_0X80.chars().nth(usize::from(byte - 0x80)).unwrap_or(char::from(byte))
}
