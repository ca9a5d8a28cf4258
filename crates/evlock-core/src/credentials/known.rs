//! Learns the values of credentials, from the places where they stand and from what scanners report.

use std::{
    collections::BTreeSet,
    ops::{ControlFlow, Range},
    sync::LazyLock,
};

use regex::bytes::Regex;

use super::{
    Syntax, find, joined,
    names::holds,
    values::{is_placeholder, quoted},
};
use crate::{Evidence, Result, text::Encoding};

/// A credential lies within this many bytes of what gives it away.
const REACH: usize = 512;
/// Past this, a file is read only until its first credential.
const READ_FOR_VALUES: u64 = 16 << 20;
const MOST_VALUES: usize = 1000;

/// Evidence may run to gigabytes, so the rules are tried only near these.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let names = "pass|pwd|secret|token|api.?key|access.?key|private.?key|sessi|authorization|cookie|bearer";
    let shapes =
        r"A[KS]IA|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|k_(?:live|test)_|\bsk-|AIza|eyJ|://[^\s/]*@";
    let commands = r"curl |net use|securestring|identified by";
    Regex::new(&format!("(?-u)(?i:{names}|{commands})|{shapes}| -[aPpUw]")).expect("a valid pattern")
});

/// The credentials of one file.
#[derive(Default)]
pub struct Held {
    pub first_line: Option<u64>,
    /// Those that would be known anywhere. A password that is a common word would mask that word.
    pub values: BTreeSet<String>,
}

pub fn held_in(evidence: &Evidence) -> Result<Held> {
    let (encoding, syntax) = (evidence.encoding()?, Syntax::of_file(evidence.source()));
    let (mut first, mut values) = (None, BTreeSet::new());
    if encoding != Encoding::Binary {
        evidence.scan(evidence.whole(), REACH, |offset, bytes, _| {
            let text = encoding.text(bytes);
            for secret in near_signs(&text, syntax) {
                first.get_or_insert_with(|| (offset, text[..secret.start].matches('\n').count() as u64));
                values.extend(
                    parts_of(&text[secret]).into_iter().filter(|part| is_distinctive(part)).map(String::from),
                );
            }
            match first.is_some() && offset >= READ_FOR_VALUES || values.len() >= MOST_VALUES {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
    }
    let first_line = first.map(|(offset, above)| evidence.line_of(offset).map(|line| line + above));
    Ok(Held { first_line: first_line.transpose()?, values })
}

/// The rules read each stretch once, however many signs it has.
fn near_signs(text: &str, syntax: Syntax) -> Vec<Range<usize>> {
    let (mut stretches, mut from, bytes) = (Vec::new(), 0, text.as_bytes());
    while let Some(sign) = SIGNS.find_at(bytes, from) {
        let earliest = text.floor_char_boundary(sign.start().saturating_sub(REACH));
        let start =
            memchr::memrchr(b'\n', &bytes[earliest..sign.start()]).map_or(earliest, |at| earliest + at + 1);
        // The value may stand a few lines below its name.
        let latest = text.ceil_char_boundary(sign.end() + 8 * REACH);
        let mut line_ends = memchr::memchr_iter(b'\n', &bytes[sign.end()..latest]).map(|at| sign.end() + at);
        from = line_ends
            .next()
            .unwrap_or(text.floor_char_boundary(latest.saturating_sub(REACH)).max(sign.end()));
        stretches.push(start..line_ends.nth(2).unwrap_or(latest));
    }
    let secrets_in = |stretch: Range<usize>| {
        let start = stretch.start;
        find(&text[stretch], syntax).into_iter().map(move |secret| start + secret.start..start + secret.end)
    };
    joined(stretches).into_iter().flat_map(secrets_in).collect()
}

/// The value of each cookie in a secret, or else all of it.
fn parts_of(secret: &str) -> Vec<&str> {
    let cookies = secret.split("; ").filter_map(|cookie| Some(cookie.split_once('=')?.1));
    let values = Vec::from_iter(cookies.filter(|value| value.len() >= 12));
    if values.is_empty() { vec![secret] } else { values }
}

fn is_distinctive(value: &str) -> bool {
    let is_name =
        value.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c)) && holds(value).is_some();
    !is_name && value.len() >= if value.chars().all(char::is_alphabetic) { 8 } else { 6 }
}

/// What to mask, given text that a scanner calls a secret: its strings, or what it assigns, or else all of it.
pub fn reported_in(span: &str, syntax: Syntax) -> Vec<String> {
    let mut values = Vec::new();
    for line in span.lines().map(str::trim) {
        let (mut at, before) = (0, values.len());
        while let Some(inside) = line[at..].find(['"', '\'', '`']).and_then(|found| quoted(line, at + found))
        {
            at = line.ceil_char_boundary(inside.end + 1);
            let is_key = line[at..].trim_start().starts_with([':', ']']);
            values.extend((!is_key).then(|| &line[inside]));
        }
        let is_expression =
            syntax == Syntax::Code && line.contains([' ', '(']) && !line.starts_with(['#', '/', '*']);
        if values.len() == before && !is_expression {
            let assigned = line.split_once(['=', ':']).map(|(_, value)| value.trim_start_matches('=').trim());
            let value = assigned.filter(|value| !value.is_empty() && !value.starts_with("//"));
            values.push(value.unwrap_or(line).trim_end_matches([';', ',']));
        }
    }
    values.retain(|value| !is_placeholder(value) && !value.starts_with("-----"));
    let forms = |value: &str| match is_distinctive(value) {
        true => vec![value.to_owned()],
        false => vec![format!("\"{value}\""), format!("'{value}'"), format!("={value}")],
    };
    values.into_iter().flat_map(forms).collect()
}
