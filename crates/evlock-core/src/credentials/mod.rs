//! Spots credentials, by where they stand and by how they look. Evidence is never altered: it gets a
//! warning, and whatever is written from it is masked.

mod known;
mod names;
mod redactor;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use std::{borrow::Cow, ops::Range};

pub use known::{Held, held_in, reported_in};
pub use names::reports_a_secret;
pub use redactor::Redactor;

/// Shown in place of a credential.
pub const MASK: &str = "[masked]";

/// What an unquoted value is in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// A value, as in a log, a request, a command or a settings file.
    Data,
    /// An expression, unless it stands inside a string.
    Code,
}

impl Syntax {
    pub fn of_file(path: &str) -> Self {
        const CODE: [&str; 25] = [
            "c", "cc", "cjs", "cpp", "cs", "cts", "cxx", "go", "h", "hpp", "java", "js", "jsx", "kt", "mjs",
            "mts", "php", "py", "pyi", "rb", "rs", "scala", "swift", "ts", "tsx",
        ];
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        if CODE.iter().any(|code| code.eq_ignore_ascii_case(extension)) { Self::Code } else { Self::Data }
    }
}

/// The ranges of `text` that hold a credential, in order and apart.
pub fn find(text: &str, syntax: Syntax) -> Vec<Range<usize>> {
    joined(rules::find(text, syntax))
}

/// `text` with each credential visibly masked.
pub fn masked(text: &str) -> Cow<'_, str> {
    replaced(text, &find(text, Syntax::Data), MASK)
}

/// `part` of a file's text as it may be shown. The rest of the text may be what gives a credential away.
pub fn redacted_part(text: &str, part: Range<usize>, path: &str) -> String {
    let inside = |at: usize| at.clamp(part.start, part.end) - part.start;
    let secrets =
        find(text, Syntax::of_file(path)).into_iter().map(|secret| inside(secret.start)..inside(secret.end));
    let secrets = Vec::from_iter(secrets.filter(|secret| !secret.is_empty()));
    crate::text::revealed(&replaced(&text[part], &secrets, MASK)).into_owned()
}

/// All of such a text.
pub fn redacted(text: &str, path: &str) -> String {
    redacted_part(text, 0..text.len(), path)
}

/// In order, with those that touch made one.
pub fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

fn replaced<'a>(text: &'a str, ranges: &[Range<usize>], by: &str) -> Cow<'a, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut from) = (String::new(), 0);
    for range in ranges {
        shown.extend([&text[from..range.start], by]);
        from = range.end;
    }
    Cow::Owned(shown + &text[from..])
}
