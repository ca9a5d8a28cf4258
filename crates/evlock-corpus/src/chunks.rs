//! Cuts a text into passages, at the strongest break that keeps them within a size.

use std::ops::Range;

/// The strongest first. A cut falls after the break.
const BREAKS: [&[&str]; 4] = [
    &["\n\n", "\n\r\n"],
    &["\n"],
    &[". ", "? ", "! ", "。", "？", "！", "। ", "؟ "],
    &[" ", "\t", "、", "，"],
];

/// Ranges of at most `size` bytes that hold all of the text but the space around them.
pub fn chunks(text: &str, size: usize) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    loop {
        start = text.len() - text[start..].trim_start().len();
        let rest = &text[start..];
        if rest.is_empty() {
            return found;
        }
        let length = if rest.len() <= size { rest.len() } else { cut(rest, size) };
        found.push(start..start + rest[..length].trim_end().len());
        start += length;
    }
}

/// Only the second half is searched, so that no passage is a scrap.
fn cut(text: &str, size: usize) -> usize {
    let (from, to) =
        (text.ceil_char_boundary(size / 2), text.floor_char_boundary(size).max(text.ceil_char_boundary(1)));
    let half = text.get(from..to).unwrap_or_default();
    let last = |marks: &&[&str]| {
        marks
            .iter()
            .filter_map(|mark| Some(memchr::memmem::rfind(half.as_bytes(), mark.as_bytes())? + mark.len()))
            .max()
    };
    BREAKS.iter().find_map(last).map_or(to, |at| from + at)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn passages_hold_every_character_once(text in "[a .\n\r\u{a0}é漢。😀]{0,200}", size in 4..40usize) {
            let found = chunks(&text, size);
            let solid = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(found.iter().map(|range| solid(&text[range.clone()])).collect::<String>(), solid(&text));
            prop_assert!(found.iter().all(|range| range.len() <= size && text[range.clone()].trim().len() == range.len()));
        }
    }
}
