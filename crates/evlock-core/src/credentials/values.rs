//! Where a value ends, and whether it is a credential itself or only stands for one.

use std::ops::Range;

use super::{
    MASK, Syntax,
    names::{Holds, holds},
};

const SHORTEST: usize = 3;
/// How far back the start of a line is looked for.
const LONGEST_LEAD: usize = 512;
/// How much of an unquoted value decides whether it is a secret. One that is none may hold further names, and
/// reading it whole for each would take quadratic time.
const TELLING_PART: usize = 128;
const KEYWORDS: [&str; 19] = [
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "yes",
    "off",
    "str",
    "string",
    "bytes",
    "int",
    "number",
    "boolean",
    "any",
    "required",
    "optional",
    "empty",
    "redacted",
];

/// Whether it is a mask, a template's hole or a keyword.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let enclosed = [("${", "}"), ("$(", ")"), ("{", "}"), ("<", ">"), ("%(", ")s"), ("%", "%"), ("#{", "}")];
    value.len() < SHORTEST
        || value.starts_with(&MASK[..MASK.len() - 1])
        || ["${", "$(", "{{", "<%", "<?"].iter().any(|opening| value.starts_with(opening))
        || enclosed.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.chars().all(|c| "*.…•xX ".contains(c))
        || KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(value))
}

pub(super) fn looks_random(value: &str) -> bool {
    let longest_run = value.split(['-', '.', '_', '/', ' ', '\\', ':']).max_by_key(|run| run.len());
    let run = longest_run.unwrap_or_default();
    run.len() >= 12
        && run.contains(|c: char| c.is_ascii_digit())
        && run.contains(|c: char| c.is_ascii_alphabetic())
        && !value.contains([' ', '\\'])
}

/// Whether it is no word, number, path or identifier of a standard, as `Wint3r2026` and `hunter22` are none.
pub(super) fn looks_chosen(value: &str) -> bool {
    let has = |wanted: fn(&char) -> bool| value.chars().any(|c| wanted(&c));
    let is_unusual = has(char::is_ascii_uppercase) || value.ends_with(|c: char| !c.is_ascii_alphabetic());
    value.len() >= 8
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "!@#$%^&*+?".contains(c))
        && has(char::is_ascii_digit)
        && has(char::is_ascii_lowercase)
        && is_unusual
        && !value.starts_with("0x")
}

/// Whether a value under such a name is a secret.
pub(super) fn fits(holds: Holds, value: &str) -> bool {
    holds == Holds::Secret || looks_random(value) || holds == Holds::Likely && looks_chosen(value)
}

/// The inside of the string that opens at `at`. Within JSON text its quotes are escaped.
pub(super) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let quote = ["\"\"\"", "'''", "\\\"", "&quot;", "\"", "'", "`"]
        .into_iter()
        .find(|quote| text[at..].starts_with(quote))?;
    let (start, bytes) = (at + quote.len(), text.as_bytes());
    let mut end = start;
    while end < bytes.len() && !bytes[end..].starts_with(quote.as_bytes()) {
        if matches!(bytes[end], b'\n' | b'\r') && quote.len() != 3 {
            break;
        }
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    Some(start..text.ceil_char_boundary(end))
}

/// A quoted argument of a command, or else the word at `at`.
pub(super) fn argument(text: &str, at: usize) -> Range<usize> {
    quoted(text, at).unwrap_or_else(|| unquoted(text, at, ""))
}

/// Up to white space, a quote, an escaped line end or one of `stops`.
fn unquoted(text: &str, at: usize, stops: &str) -> Range<usize> {
    let rest = &text[at..];
    let ends = |&(offset, c): &(usize, char)| {
        c.is_whitespace()
            || c.is_control()
            || "\"'`".contains(c)
            || stops.contains(c)
            || c == '\\' && rest[offset + 1..].starts_with(['"', 'r', 'n'])
    };
    at..at + rest.char_indices().find(ends).map_or(rest.len(), |(offset, _)| offset)
}

/// `name`, a separator, and whatever follows.
pub(super) struct Assignment<'a> {
    pub text: &'a str,
    pub name: Range<usize>,
    pub separator: &'a str,
    /// Where the value begins.
    pub at: usize,
}

impl Assignment<'_> {
    pub fn secret(&self, syntax: Syntax) -> Option<Range<usize>> {
        let (text, name) = (self.text, &self.text[self.name.clone()]);
        let holds = holds(name)?;
        let lead =
            &text[text.floor_char_boundary(self.name.start.saturating_sub(LONGEST_LEAD))..self.name.start];
        let lead = lead.rsplit(['\n', '\r']).next().unwrap_or_default();
        if self.separator.starts_with(':') && self.labels_something_else(lead) {
            return None;
        }
        let is_parameter = self.separator == "=" && lead.ends_with(['?', '&', ';']);
        let told = &text[..text.ceil_char_boundary(self.at + TELLING_PART)];
        let quoted = quoted(text, self.at);
        let range = match quoted.clone() {
            // In `"password=" + given`, the quote closes a string.
            Some(inside) if text[inside.clone()].starts_with([' ', '+', ',', ')', ';', '"', '\'']) => {
                return None;
            }
            Some(inside) => inside,
            None => self.bare(unquoted(told, self.at, self.stops()), lead, is_parameter, syntax)?,
        };
        let value = &text[range.clone()];
        let is_secret = match holds {
            Holds::Secret => !(name.ends_with("PWD") && value.starts_with('/')),
            _ => fits(holds, value) || is_parameter && value.len() >= 8 && !value.starts_with("S-1-"),
        };
        let goes_on = quoted.is_none() && range.end + 2 >= told.len() && told.len() < text.len();
        (is_secret && !is_placeholder(value))
            .then(|| if goes_on { range.start..unquoted(text, range.end, self.stops()).end } else { range })
    }

    /// As in `/etc/passwd: root`, `passwd[812]: changed` and `Token::parse`.
    fn labels_something_else(&self, lead: &str) -> bool {
        let is_file = lead.strip_suffix('/').is_some_and(|folder| folder.ends_with(char::is_alphanumeric));
        let before_separator = self.text[..self.at - self.separator.len()].strip_suffix(']');
        let is_process = before_separator.is_some_and(|name| name.ends_with(|c: char| c.is_ascii_digit()));
        is_file || is_process || self.text[self.at..].starts_with(':')
    }

    fn stops(&self) -> &'static str {
        if self.separator == "=" { "&;<" } else { "" }
    }

    fn bare(
        &self,
        range: Range<usize>,
        lead: &str,
        is_parameter: bool,
        syntax: Syntax,
    ) -> Option<Range<usize>> {
        let text = self.text;
        let is_tight = self.separator == "=";
        let value = &text[range.clone()];
        let after_name = value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.$".contains(c));
        let is_name = !value.contains(|c: char| c.is_ascii_digit());
        let is_argument = lead.ends_with('(') || lead.ends_with(", ") && lead.contains('(');
        let is_expression = !is_parameter
            && (after_name.starts_with(['(', '[', '{']) && !after_name.contains(['!', '@', '#'])
                || is_argument && is_tight
                || is_name && matches!(after_name, ")" | ");" | ";" | ","));
        let before = &text[self.name.start - lead.len()..self.at];
        let is_in_string = ['"', '\'', '`'].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
        let is_in_comment = lead.trim_start().starts_with(['#', '/', '*']);
        if syntax == Syntax::Code && !(is_in_string || is_in_comment) || is_expression && !looks_random(value)
        {
            return None;
        }
        if is_tight {
            return Some(range);
        }
        // A header or a setting has its line to itself. In a sentence, a plain word is only the next word.
        let line = &text[self.at..text.ceil_char_boundary(self.at + LONGEST_LEAD)];
        let line = line.split(['\n', '\r']).next().unwrap_or_default().split(" #").next().unwrap_or_default();
        let has_own_line =
            lead.trim_matches([' ', '\t', '-', '>', '<', '"', '\'']).is_empty() || lead.ends_with("\\n");
        let word = value.trim_end_matches(['.', ',', ';', ':', ')', '}']);
        let is_plain_word = word.chars().skip(1).all(|c| c.is_lowercase() || "-_.".contains(c));
        let ends_line = line.trim_end().len() <= value.len();
        if has_own_line && syntax == Syntax::Data && self.separator.contains('=') {
            return Some(self.at..self.at + line.trim_end().len().max(word.len()));
        }
        (!is_plain_word || ends_line && (has_own_line || self.separator.starts_with(':')))
            .then(|| self.at..self.at + word.len())
    }
}
