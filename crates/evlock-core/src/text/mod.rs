//! Text as it is really stored, and as it is safe to show.

mod decode;
mod derived;
mod encoding;
mod markdown;
mod normalise;
mod references;

use std::borrow::Cow;

pub use decode::Decoded;
pub use derived::{Derived, Deriving, Scale, searchable};
pub use encoding::Encoding;
pub(crate) use markdown::unmarked;
pub use markdown::{CodeBlock, code_blocks};
pub use normalise::{Normalised, Spacing, normalise, scan_normalised};
pub use references::{xml_reference, xml_unescaped};

/// Whether `c` can move a cursor, or reorder what a reader sees.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Unicode's default ignorable code points and annotation marks: a model reads them, and a person sees nothing.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffb
            | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

#[inline]
pub fn is_deceptive(c: char) -> bool {
    !matches!(c, ' '..='~') && (steers(c) || is_invisible(c))
}

/// `text` with each invisible character as an escape. One that only shapes an emoji or joins the letters of a
/// script is dropped.
pub fn revealed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || !text.contains(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}'
                if shown.ends_with(|last: char| !last.is_ascii()) => {}
            c if is_invisible(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// One line that is safe to show: line breaks become spaces, other deceptive characters escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_deceptive) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in revealed(text).chars() {
        match c {
            '\n' | '\r' | '\t' => shown.push(' '),
            c if steers(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// Input text as it may be shown: credentials masked, and nothing that steers a terminal or a reader.
pub fn shown(text: &str) -> String {
    printable(&crate::credentials::masked(text)).into_owned()
}

/// Input text that Markdown, and GitHub's links and mentions, leave as text.
pub fn escaped(text: &str) -> String {
    let (text, mut safe) = (shown(text), String::with_capacity(text.len()));
    for (at, c) in text.char_indices() {
        // Inside a word, an underscore marks nothing.
        let is_in_word = || {
            text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        if "\\`*[]<>|&~!#@$".contains(c) || c == '_' && !is_in_word() {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe.replace("://", "\\://").replace("www.", "www\\.")
}

/// Input text of several lines as it may be shown.
pub fn shown_lines(text: &str) -> String {
    let masked = crate::credentials::masked(text);
    masked.lines().map(|line| printable(&line.replace('\t', "    ")).into_owned() + "\n").collect()
}

/// Input text as a Markdown code block that it cannot close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}{fence}\n", shown_lines(text))
}

/// A line of CSV in which no cell is a formula to a spreadsheet, or steers a terminal.
pub fn csv_row<'a>(cells: impl IntoIterator<Item = &'a str>) -> String {
    let cell = |text| {
        let text = printable(text);
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        match text.contains([',', '"', ';']) {
            true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
            false => format!("{guard}{text}"),
        }
    };
    cells.into_iter().map(cell).collect::<Vec<_>>().join(",") + "\r\n"
}

/// At most `limit` characters of `text`, with a mark where it was cut.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((cut, _)) => Cow::Owned(format!("{}…", &text[..cut])),
        None => Cow::Borrowed(text),
    }
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub fn range_in(whole: &[u8], part: &[u8]) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Whether `word` is one of those that spaces part in `list`.
pub fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// For a pattern that is a constant, and so is tested.
pub fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("a valid pattern")
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
