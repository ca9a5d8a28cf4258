use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How a piece of evidence stores its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8. A byte that is not valid in it is read as Windows-1252.
    Utf8,
    Utf16Le,
    Utf16Be,
    /// A code page that extends ASCII, such as Shift JIS or Windows-1251.
    Legacy(&'static encoding_rs::Encoding),
    Binary,
}

const BINARY_SIGNATURES: [&[u8]; 7] =
    [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"PK\x03\x04", b"\x1f\x8b"];
/// A few stray bytes, or a character that the end of the sample cuts, say nothing of a code page.
const FEWEST_TO_GUESS_FROM: usize = 4;
/// Told that the text is from a western domain, the detector leaves `naïve` and `£5` in Windows-1252.
const WESTERN: &[u8] = b"fr";
const LONGEST_CHARACTER: usize = 4;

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
        let marked = encoding_rs::Encoding::for_bom(head).map(|(encoding, _)| encoding);
        if marked == Some(UTF_16LE) || mostly_latin(1) {
            Self::Utf16Le
        } else if marked == Some(UTF_16BE) || mostly_latin(0) {
            Self::Utf16Be
        } else if BINARY_SIGNATURES.iter().any(|signature| head.starts_with(signature))
            // A stray NUL in a log must not excuse its quotes from being checked.
            || count_binary_bytes(head) > (head.len() / 20).max(1)
        {
            Self::Binary
        } else if marked.is_none() && is_in_a_code_page(head) {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(head, false);
            let guess = detector.guess(Some(WESTERN), Utf8Detection::Deny);
            if guess == WINDOWS_1252 { Self::Utf8 } else { Self::Legacy(guess) }
        } else {
            Self::Utf8
        }
    }

    pub(super) fn codec(self) -> &'static encoding_rs::Encoding {
        match self {
            Self::Utf8 | Self::Binary => UTF_8,
            Self::Utf16Le => UTF_16LE,
            Self::Utf16Be => UTF_16BE,
            Self::Legacy(codec) => codec,
        }
    }

    pub fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Le | Self::Utf16Be)
    }

    fn unit(self, pair: &[u8]) -> u16 {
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
        if first.is_ascii() && !self.is_utf16() {
            return Some((char::from(first), 1));
        }
        let (codec, unit) = (self.codec(), if self.is_utf16() { 2 } else { 1 });
        if codec == UTF_8 {
            let valid = bytes[..bytes.len().min(LONGEST_CHARACTER)].utf8_chunks().next()?.valid();
            let c = valid.chars().next().map(|c| (c, c.len_utf8()));
            return c.or_else(|| Self::Legacy(WINDOWS_1252).first_char(bytes));
        }
        let decoded = |length: usize| {
            let (mut decoder, mut utf8) = (codec.new_decoder_without_bom_handling(), [0; 16]);
            let (result, _, written) =
                decoder.decode_to_utf8_without_replacement(bytes.get(..length)?, &mut utf8, true);
            let c = str::from_utf8(&utf8[..written]).ok()?.chars().next()?;
            (result == DecoderResult::InputEmpty).then_some((c, length))
        };
        (unit..=LONGEST_CHARACTER)
            .step_by(unit)
            .find_map(decoded)
            .or(Some((char::REPLACEMENT_CHARACTER, bytes.len().min(unit))))
    }

    pub fn text(self, bytes: &[u8]) -> Cow<'_, str> {
        let whole = self.codec().decode_without_bom_handling_and_without_replacement(bytes);
        whole.unwrap_or_else(|| self.chars(bytes).map(|(_, c)| c).collect())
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

/// Whether it is all text, and most of what lies beyond ASCII is not UTF-8.
fn is_in_a_code_page(bytes: &[u8]) -> bool {
    let (valid, invalid) = bytes.utf8_chunks().fold((0, 0), |(valid, invalid), chunk| {
        (valid + chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count(), invalid + chunk.invalid().len())
    });
    invalid >= FEWEST_TO_GUESS_FROM && invalid > valid && count_binary_bytes(bytes) == 0
}

fn is_binary_byte(byte: u8) -> bool {
    (byte < 0x20) & (byte.wrapping_sub(0x07) > 0x0d - 0x07) & (byte != 0x1b)
}

/// With no branch, and in sums of one byte, it is done in vectors.
fn count_binary_bytes(bytes: &[u8]) -> usize {
    let count = |chunk: &[u8]| chunk.iter().fold(0, |count, &byte| count + u8::from(is_binary_byte(byte)));
    bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{EUC_KR, GBK, SHIFT_JIS, WINDOWS_1251};

    use super::*;

    #[test]
    fn a_code_page_is_read_with_the_way_back_to_its_bytes() {
        for (codec, text) in [
            (WINDOWS_1252, "naïve, così, Loïc: £5 “each”"),
            (WINDOWS_1251, "Доступ запрещён"),
            (SHIFT_JIS, "アクセスが拒否されました a"),
            (GBK, "访问被拒绝"),
            (EUC_KR, "액세스가 거부되었습니다"),
        ] {
            let bytes = codec.encode(text).0;
            let encoding = Encoding::detect(&bytes);
            assert_eq!(encoding.text(&bytes), text);
            let stored = text.char_indices().map(|(at, c)| (codec.encode(&text[..at]).0.len(), c));
            assert!(encoding.chars(&bytes).eq(stored), "{text}");
        }
    }

    #[test]
    fn stray_bytes_leave_utf8_as_it_is() {
        for head in [&b"cut \xf0\x9f\x98"[..], b"body \x01\x81\x8d\xf3\xe8\x90\xfa"] {
            assert_eq!(Encoding::detect(head), Encoding::Utf8);
        }
        assert_eq!(Encoding::Utf8.text(b"caf\xc3\xa9 caf\xe9 \x80"), "café café €");
    }
}
