use std::borrow::Cow;

use encoding_rs::DecoderResult;

use super::Encoding;
use crate::{Cause, ErrorCode};

const STRIDE: usize = 64;

/// An input file as text, which remembers where its characters lie in the stored bytes.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    utf16: bool,
    mark_length: usize,
    /// For UTF-16, the stored length of each multiple of `STRIDE` bytes of text, since offsets are asked
    /// for in any order.
    strides: Vec<usize>,
}

impl<'a> Decoded<'a> {
    /// Reads UTF-8, or UTF-16 with a byte-order mark. Anything else is refused with its place, since
    /// a guess could change a quote.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Cause> {
        if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
            return Err(ErrorCode::Unsupported.because("it is UTF-32; save it as UTF-8"));
        }
        let utf16 = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
        let whole = if utf16 { Cow::Owned(utf16_text(bytes)?) } else { Cow::Borrowed(utf8_text(bytes)?) };
        if let Some(nul) = memchr::memchr(0, whole.as_bytes()) {
            let line = line_at(whole.as_bytes(), nul);
            return Err(
                format!("line {line}: a NUL byte; it is binary, or UTF-16 with no byte-order mark").into()
            );
        }
        let skipped = whole.len() - whole.trim_start_matches('\u{feff}').len();
        let text = match whole {
            Cow::Borrowed(text) => Cow::Borrowed(&text[skipped..]),
            Cow::Owned(text) => Cow::Owned(text[skipped..].to_owned()),
        };
        let mark_length = if utf16 { skipped / 3 * 2 } else { skipped };
        let mut strides = vec![0];
        if utf16 {
            for chunk in text.as_bytes().chunks_exact(STRIDE) {
                strides.push(strides[strides.len() - 1] + utf16_length(chunk));
            }
        }
        Ok(Self { text, utf16, mark_length, strides })
    }

    /// The stored offset of `offset` in the text.
    pub fn stored_offset(&self, offset: usize) -> u64 {
        if !self.utf16 {
            return (self.mark_length + offset) as u64;
        }
        let rest = &self.text.as_bytes()[offset - offset % STRIDE..offset];
        (self.mark_length + self.strides[offset / STRIDE] + utf16_length(rest)) as u64
    }
}

/// The bytes that the characters which begin in `utf8` take in UTF-16.
fn utf16_length(utf8: &[u8]) -> usize {
    let length = |byte: &u8| match byte {
        0x80..0xc0 => 0,
        0xf0.. => 4,
        _ => 2,
    };
    utf8.iter().map(length).sum()
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count()
}

fn utf8_text(bytes: &[u8]) -> Result<&str, Cause> {
    str::from_utf8(bytes).map_err(|error| {
        let offset = error.valid_up_to();
        format!(
            "line {}: byte 0x{:02x} is not UTF-8; save it as UTF-8",
            line_at(bytes, offset),
            bytes[offset]
        )
        .into()
    })
}

fn utf16_text(bytes: &[u8]) -> Result<String, Cause> {
    if !bytes.len().is_multiple_of(2) {
        return Err("it is UTF-16 that stops in the middle of a character".into());
    }
    let mut decoder = Encoding::detect(&bytes[..2]).codec().new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true).0 {
        DecoderResult::InputEmpty => Ok(text),
        _ => Err(format!("line {}: broken UTF-16", line_at(text.as_bytes(), text.len())).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_offsets_cost_the_same_in_any_order() {
        let stored = format!("\u{feff}{}", "aé€😀".repeat(100_000));
        let bytes: Vec<u8> = stored.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let decoded = Decoded::new(&bytes).unwrap();
        for group in (0..100_000).rev() {
            let offsets = [10, 6, 3, 1, 0].map(|within| decoded.stored_offset(10 * group + within));
            assert_eq!(offsets, [10, 6, 4, 2, 0].map(|within| 2 + 10 * group as u64 + within));
        }
    }
}
