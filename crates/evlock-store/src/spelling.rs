//! File names as text. A name that is not UTF-8 is spelled with `%E9` for each such byte, and `%25` for `%`.

use percent_encoding::{percent_decode_str, percent_encode_byte};
use unicode_normalization::UnicodeNormalization;

pub(crate) fn spelled(name: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(name) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += &chunk.valid().replace('%', "%25");
        text.extend(chunk.invalid().iter().map(|&byte| percent_encode_byte(byte)));
    }
    text
}

/// The name that is not UTF-8 and is spelled so. It can hold no slash that `text` does not.
pub(crate) fn unspelled(text: &str) -> Option<Vec<u8>> {
    let name = Vec::from_iter(percent_decode_str(text));
    (name != text.as_bytes() && spelled(&name) == text).then_some(name)
}

/// Whether a file may be meant by `path` and be stored under other bytes.
pub(crate) fn may_be_respelled(path: &str) -> bool {
    !path.is_ascii() || path.contains('%')
}

/// Whether they differ at most in how their accents are composed.
pub(crate) fn is_equivalent(a: &str, b: &str) -> bool {
    a.nfd().eq(b.nfd())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_spelling_of_a_name_leads_back_to_it() {
        for (name, text) in [(&b"ex\xe9c"[..], "ex%E9c"), (b"%E9\xe9\xc3\xa9", "%25E9%E9é")] {
            assert_eq!((spelled(name).as_str(), unspelled(text).as_deref()), (text, Some(name)));
        }
        for text in ["a", "%2E%2E", "%E9%2Fa", "%E9%00", "%C3%A9", "%e9"] {
            assert_eq!(unspelled(text), None, "{text}");
        }
    }
}
