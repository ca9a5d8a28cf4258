//! Undoes a body's codings. A tool may have done so already and left the header, so the bytes decide.

use std::{io::Read, ops::Range};

use base64ct::{Base64, Encoding};
use evlock_core::text::{Derived, Scale};

use crate::exchange::Message;

const LARGEST_BODY: u64 = 64 << 20;

pub(super) fn from_base64(text: &Derived<'_>) -> Option<Derived<'static>> {
    let digits = String::from_iter(str::from_utf8(text.bytes()).ok()?.split_ascii_whitespace());
    let scale = if digits.len() == text.bytes().len() { Scale::Base64 } else { Scale::Whole };
    Some(text.decoded_to(&Base64::decode_vec(&digits).ok()?, scale))
}

/// The data of each chunk, and where the last ends, if `bytes` begin with a whole chunked body.
pub(super) fn chunks(bytes: &[u8]) -> Option<(Vec<Range<usize>>, usize)> {
    let (mut chunks, mut at) = (Vec::new(), 0);
    loop {
        let line = bytes[at..].split_inclusive(|&byte| byte == b'\n').next()?;
        let digits = line.split(|&byte| byte == b';').next()?.trim_ascii();
        let size = usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        at += line.len();
        if size == 0 {
            return Some((chunks, at));
        }
        let end = at.checked_add(size)?;
        let after = bytes.get(end..)?;
        chunks.push(at..end);
        at = end + [&b"\r\n"[..], b"\n"].iter().find(|line_end| after.starts_with(line_end))?.len();
    }
}

/// With whether that is all of it.
fn inflated(coding: &str, bytes: &[u8]) -> Option<(Vec<u8>, bool)> {
    let reader: Box<dyn Read> = match coding {
        "gzip" | "x-gzip" => Box::new(flate2::read::GzDecoder::new(bytes)),
        "deflate" if bytes.first().is_some_and(|byte| byte & 0x0f == 8) => {
            Box::new(flate2::read::ZlibDecoder::new(bytes))
        }
        "deflate" => Box::new(flate2::read::DeflateDecoder::new(bytes)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
        "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).ok()?),
        _ => return None,
    };
    let mut plain = Vec::new();
    let length = reader.take(LARGEST_BODY).read_to_end(&mut plain).ok()?;
    (length > 0).then_some((plain, (length as u64) < LARGEST_BODY))
}

impl Message {
    pub(super) fn is_chunked(&self) -> bool {
        self.headers_named("transfer-encoding")
            .any(|header| header.value.to_ascii_lowercase().contains("chunked"))
    }

    pub(super) fn content_length(&self) -> Option<usize> {
        self.header("content-length")?.value.parse().ok()
    }

    #[must_use]
    pub(super) fn with_body(mut self, mut body: Derived<'static>) -> Self {
        let bytes = body.bytes();
        // Saving a message as text may have cost each line its carriage return.
        let most_sent = bytes.len() + memchr::memchr_iter(b'\n', bytes).count();
        let mut is_whole = match self.content_length() {
            Some(length) => length <= most_sent,
            None if self.status().is_none() && !self.is_chunked() => true,
            None => !bytes.trim_ascii().is_empty() && !is_excerpt(bytes),
        };
        if let Some((chunks, _)) = self.is_chunked().then(|| chunks(bytes)).flatten() {
            let mut joined = body.derive();
            chunks.into_iter().for_each(|chunk| joined.copy(chunk));
            (body, is_whole) = (joined.finish(), true);
        } else if self.is_chunked() {
            // What begins with a chunk's size, and is not whole, was cut.
            let first = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
            is_whole &= !first.iter().all(u8::is_ascii_hexdigit);
        }
        let codings = self.headers_named("content-encoding").flat_map(|header| header.value.split(','));
        for coding in Vec::from_iter(
            codings.map(|coding| coding.trim().to_ascii_lowercase()).filter(|coding| coding != "identity"),
        )
        .iter()
        .rev()
        {
            match inflated(coding, body.bytes()) {
                Some((plain, is_all)) => (body, is_whole) = (body.decoded_to(&plain, Scale::Whole), is_all),
                // The stated length is then that of bytes which are gone.
                None => {
                    let is_text = |text: &str| !text.trim().is_empty() && !text.contains(['\0', '\u{fffd}']);
                    is_whole = str::from_utf8(body.bytes()).is_ok_and(is_text) && !is_excerpt(body.bytes());
                }
            }
        }
        (self.body, self.has_whole_body) = (body, is_whole);
        self
    }
}

/// Whether its author marked a cut.
fn is_excerpt(body: &[u8]) -> bool {
    let has = |mark: &&str| memchr::memmem::find(body, mark.as_bytes()).is_some();
    let trails_off = |line: &[u8]| {
        ["...", "…"].iter().any(|mark| line.starts_with(mark.as_bytes()) || line.ends_with(mark.as_bytes()))
    };
    ["[...]", "[…]", "[snip", "[truncated", "<snip"].iter().any(has)
        || body.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).any(trails_off)
}
