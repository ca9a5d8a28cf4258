//! The `name=value` pairs of a line.

/// auditd puts the last before the values that it has looked up.
const SPACES: [char; 3] = [' ', '\t', '\u{1d}'];

/// Whether a backslash keeps a quote from closing a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Escapes {
    Backslash,
    None,
}

pub(crate) struct Pair<'a> {
    pub name: &'a str,
    /// One word, unless it is quoted.
    pub value: &'a str,
    pub is_quoted: bool,
    /// The words before the next name. They may be the rest of the value, or say something of their own.
    pub loose: &'a str,
}

pub(crate) fn pairs(line: &str, escapes: Escapes) -> impl Iterator<Item = Pair<'_>> {
    let mut next = next_name(line, escapes).1;
    std::iter::from_fn(move || {
        let (name, after) = next?;
        let quote = after.chars().next().filter(|first| matches!(first, '"' | '\''));
        let (value, rest) = match quote {
            Some(quote) => until_quote(&after[1..], quote, escapes),
            None => {
                let (value, rest) = after.split_once(SPACES).unwrap_or((after, ""));
                (value.trim_end_matches([',', ';']), rest)
            }
        };
        let loose;
        (loose, next) = next_name(rest, escapes);
        Some(Pair { name, value, is_quoted: quote.is_some(), loose: loose.trim_matches(is_border) })
    })
}

fn is_border(c: char) -> bool {
    SPACES.contains(&c) || matches!(c, ',' | ';' | '|')
}

/// The text before the next name; then that name and what follows its sign. Quoted text holds no name.
fn next_name(text: &str, escapes: Escapes) -> (&str, Option<(&str, &str)>) {
    let mut rest = text;
    while let Some(at) = rest.find(['=', '"']) {
        let (before, after) = (&rest[..at], &rest[at + 1..]);
        if rest[at..].starts_with('=') {
            let name = before.rsplit(is_border).next().unwrap_or(before);
            return (&text[..text.len() - rest.len() + at - name.len()], Some((name, after)));
        }
        rest = until_quote(after, '"', escapes).1;
    }
    (text, None)
}

/// The text up to a closing quote, and the rest. The last quote closes in any case, as in `"C:\"`.
fn until_quote(text: &str, quote: char, escapes: Escapes) -> (&str, &str) {
    let closes = |at: &usize| {
        escapes == Escapes::None || !text[..*at].ends_with('\\') || !text[at + 1..].contains(quote)
    };
    let end = text.match_indices(quote).map(|(at, _)| at).find(closes);
    end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}
