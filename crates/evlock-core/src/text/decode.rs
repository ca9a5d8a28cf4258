use std::{borrow::Cow, cell::Cell};

use super::Encoding;

/// An input file as text, which remembers where its characters lie in the stored bytes.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    utf16: bool,
    mark_length: usize,
    /// The last offset converted, in the text and as stored, so that a rising series takes linear time.
    cursor: Cell<(usize, usize)>,
}

impl<'a> Decoded<'a> {
    /// Reads UTF-8, or UTF-16 with a byte-order mark. Anything else is refused with its place, since
    /// a guess could change a quote.
    pub fn new(bytes: &'a [u8]) -> Result<Self, String> {
        if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
            return Err("it is UTF-32; save it as UTF-8".into());
        }
        let utf16 = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
        let whole = if utf16 { Cow::Owned(utf16_text(bytes)?) } else { Cow::Borrowed(utf8_text(bytes)?) };
        if let Some(nul) = memchr::memchr(0, whole.as_bytes()) {
            let line = line_at(whole.as_bytes(), nul);
            return Err(format!("line {line}: a NUL byte; it is binary, or UTF-16 with no byte-order mark"));
        }
        let skipped = whole.len() - whole.trim_start_matches('\u{feff}').len();
        let text = match whole {
            Cow::Borrowed(text) => Cow::Borrowed(&text[skipped..]),
            Cow::Owned(text) => Cow::Owned(text[skipped..].to_owned()),
        };
        let mark_length = if utf16 { skipped / 3 * 2 } else { skipped };
        Ok(Self { text, utf16, mark_length, cursor: Cell::default() })
    }

    /// The stored offset of `offset` in the text.
    pub fn stored_offset(&self, offset: usize) -> u64 {
        if !self.utf16 {
            return (self.mark_length + offset) as u64;
        }
        let (from, stored) = Some(self.cursor.get()).filter(|&(from, _)| from <= offset).unwrap_or_default();
        let stored = stored + self.text[from..offset].encode_utf16().count() * 2;
        self.cursor.set((offset, stored));
        (self.mark_length + stored) as u64
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count()
}

fn utf8_text(bytes: &[u8]) -> Result<&str, String> {
    str::from_utf8(bytes).map_err(|error| {
        let offset = error.valid_up_to();
        format!(
            "line {}: byte 0x{:02x} is not UTF-8; save it as UTF-8",
            line_at(bytes, offset),
            bytes[offset]
        )
    })
}

fn utf16_text(bytes: &[u8]) -> Result<String, String> {
    if !bytes.len().is_multiple_of(2) {
        return Err("it is UTF-16 that stops in the middle of a character".into());
    }
    let encoding = Encoding::detect(&bytes[..2]);
    let mut text = String::with_capacity(bytes.len() / 2);
    for decoded in char::decode_utf16(bytes.chunks_exact(2).map(|pair| encoding.unit(pair))) {
        let c =
            decoded.map_err(|_| format!("line {}: broken UTF-16", line_at(text.as_bytes(), text.len())))?;
        text.push(c);
    }
    Ok(text)
}
