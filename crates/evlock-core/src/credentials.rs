//! Spots text that looks like a credential. Evidence is never altered: it gets a warning, and what
//! is rendered from it is masked.

use std::{
    borrow::Cow,
    ops::{ControlFlow, Range},
    sync::LazyLock,
};

use regex::bytes::Regex;

use crate::{
    Evidence, Result,
    text::{Encoding, Spacing, scan_normalised},
};

/// Shown in place of a credential.
pub const MASK: &str = "[masked]";

/// The one group that takes part in a match is the secret.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u)
          \b((?:AKIA|ASIA)[0-9A-Z]{16} | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
            | xox[abeprs]-[\w-]{10,} | [sr]k_(?:live|test)_\w{12,} | sk-[\w-]{20,} | AIza[\w-]{30,}
            | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)
        | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----((?:[\w\s+/=:,\\]|-[^-])*)
        | ://[^\s/:@]+:([^\s/@$\{<]{3,})@
        | (?i:authorization)["']?\ ?[:=]\ ?["']?[A-Za-z]+\ ([\w.~+/=-]{8,})
        | (?i:bearer)\ ([\w.~+/=-]{16,})
        | (?i:cookie):\ ?([\w.-]+=[^\r\n"']{8,})
        | (?i:passw(?:or)?d|secret|api[_-]?key|access[_-]?key|token)(?i:_?key)?["']?
          (?: \ ?[:=]\ ?["']([^\s"'$\{<%?][^\s"']{5,})["']
            | (?:=|:\ ?|\ =\ )([A-Za-z+/_!@\#-]*[0-9][\w+/=!@\#$%-]*)(?:[\s&;,"']|$) )"#,
    )
    .expect("a valid pattern")
});

/// The body of a key, whose header may be far above what is shown.
static KEY_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^([A-Za-z0-9+/]{60,76}={0,2})\r?$").expect("a valid pattern"));

const SHORTEST_SECRET: usize = 6;
const LONGEST_LEAD: usize = 256;

fn secrets<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
    (pattern.captures_iter(text))
        .filter_map(|found| found.iter().skip(1).flatten().next().map(|secret| secret.range()))
        .filter(|secret| secret.len() >= SHORTEST_SECRET)
}

/// The ranges of `text` to mask, in order of their starts.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let key_lines =
        secrets(&KEY_LINE, bytes).filter(|line| !bytes[line.clone()].iter().all(u8::is_ascii_hexdigit));
    let mut ranges: Vec<_> = secrets(&CREDENTIAL, bytes).chain(key_lines).collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// `text` with each credential visibly masked.
pub fn masked(text: &str) -> Cow<'_, str> {
    let ranges = find(text);
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut from) = (String::new(), 0);
    for range in ranges {
        if range.start >= from {
            shown += &text[from..text.floor_char_boundary(range.start)];
            shown += MASK;
        }
        from = from.max(text.ceil_char_boundary(range.end));
    }
    Cow::Owned(shown + &text[from..])
}

/// The line of the first credential in `evidence`.
pub fn first_line(evidence: &Evidence) -> Result<Option<u64>> {
    let mut offset = None;
    let mut note = |found: Option<u64>| {
        offset = found;
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    match evidence.encoding()? {
        Encoding::Binary => {}
        Encoding::Utf8 => evidence.scan(evidence.whole(), LONGEST_LEAD, |at, bytes, _| {
            note(secrets(&CREDENTIAL, bytes).next().map(|secret| at + secret.start as u64))
        })?,
        _ => scan_normalised(evidence, evidence.whole(), Spacing::Prose, LONGEST_LEAD, |window, _| {
            note(secrets(&CREDENTIAL, window.bytes()).next().map(|secret| window.stored(secret).start))
        })?,
    }
    offset.map(|offset| evidence.line_of(offset)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_the_value_and_keeps_its_name() {
        for (text, shown) in [
            ("Authorization: Bearer abcdef123456\r\n", "Authorization: Bearer [masked]\r\n"),
            ("Set-Cookie: sid=0123456789", "Set-Cookie: [masked]"),
            ("user=a&password=hunter22&x=1", "user=a&password=[masked]&x=1"),
            (r#"{"api_key": "correct-horse"}"#, r#"{"api_key": "[masked]"}"#),
            ("postgres://app:s3cr3tpw@db/x", "postgres://app:[masked]@db/x"),
            ("id AKIAIOSFODNN7EXAMPLE.", "id [masked]."),
        ] {
            assert_eq!(masked(text), shown);
        }
    }

    #[test]
    fn leaves_code_that_only_names_a_credential() {
        for text in
            ["password = request.form['password']", "token = md5(name)", "\"password='\" + password + \"'\""]
        {
            assert_eq!(masked(text), text);
        }
    }
}
