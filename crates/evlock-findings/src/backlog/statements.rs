//! Cuts source code of any language into statements, in a way that no formatter changes. It is not a
//! parser: a wrong cut only makes a fingerprint less stable.

use std::{iter::Peekable, mem::take};

use evlock_core::{Digest, Evidence, Result};

/// A longer statement is hashed once, however many findings point into it.
const LONGEST_HASHED_AGAIN: usize = 512;

/// It is kept small, since a run holds every statement of every file that it cites.
#[derive(Debug)]
pub(super) struct Statement {
    /// In stored bytes.
    pub start: u64,
    pub end: u64,
    /// Its words, and then its operators.
    text: Box<str>,
    words_end: usize,
    digests: Option<Box<[Digest; 2]>>,
}

/// A statement that is still being read.
#[derive(Default)]
struct Draft {
    start: u64,
    end: u64,
    /// Its names, numbers and the words of its strings.
    words: String,
    /// Its operators.
    signs: String,
}

/// What formatters add, drop or swap.
fn is_layout(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '`' | ',' | ';' | '(' | ')' | '{' | '}' | '\\')
}

pub(super) fn unformatted(text: &str) -> String {
    text.replace(is_layout, "")
}

/// The one that holds `offset`, or else the next.
pub(super) fn statement_at(statements: &[Statement], offset: u64) -> Option<&Statement> {
    statements.get(statements.partition_point(|statement| statement.end <= offset))
}

pub(super) fn of(code: &Evidence) -> Result<Vec<Statement>> {
    let extension = code.source().rsplit('.').next().unwrap_or_default();
    let has_hash_comments = ["py", "rb", "sh", "yml", "yaml", "toml", "tf", "pl"].contains(&extension);
    let needs_semicolons = ["java", "c", "h", "cc", "cpp", "hpp", "cs", "rs", "php"].contains(&extension);
    let text = code.text(code.whole())?;
    let mut stored = StoredOffsets::of(code, &text)?;
    let (mut found, mut current) = (Vec::new(), Draft::default());
    // How many brackets are open within each brace.
    let (mut depths, mut last, mut has_line_ended) = (vec![0usize], ';', false);
    for (at, token) in tokens(&text, has_hash_comments) {
        let (first, depth) =
            (token.chars().next().unwrap_or(' '), depths.last().copied().unwrap_or_default());
        if first.is_whitespace() {
            has_line_ended |= first == '\n';
            continue;
        }
        let goes_on =
            needs_semicolons || depth > 0 || "+-*/%=&|,.?<\\".contains(last) || ".+?&|:".contains(first);
        if take(&mut has_line_ended) && !goes_on {
            found.push(take(&mut current));
        }
        current.add(token, stored.at(at), stored.at(at + token.len()));
        last = token.chars().next_back().unwrap_or(' ');
        match (first, depths.last_mut()) {
            ('{', _) => depths.push(0),
            ('}', _) => depths.truncate((depths.len() - 1).max(1)),
            ('(' | '[', Some(depth)) => *depth += 1,
            (')' | ']', Some(depth)) => *depth = depth.saturating_sub(1),
            _ => {}
        }
        if matches!((first, depth), ('{' | '}', _) | (';', 0)) {
            found.push(take(&mut current));
        }
    }
    found.push(current);
    found.retain(|statement| !statement.words.is_empty());
    Ok(found.iter().map(Statement::of).collect())
}

/// Turns a rising series of offsets in a text into offsets of its bytes as stored.
struct StoredOffsets(Option<Peekable<std::vec::IntoIter<(usize, u64)>>>, u64);

impl StoredOffsets {
    fn of(code: &Evidence, text: &str) -> Result<Self> {
        let bytes = code.bytes()?;
        let stored = code.encoding()?.chars(&bytes).map(|(at, _)| at as u64);
        let pairs =
            || Vec::from_iter(text.char_indices().map(|(at, _)| at).zip(stored)).into_iter().peekable();
        Ok(Self((text.as_bytes() != &*bytes).then(pairs), code.size()))
    }

    fn at(&mut self, offset: usize) -> u64 {
        let Some(pairs) = &mut self.0 else { return offset as u64 };
        while pairs.next_if(|&(at, _)| at < offset).is_some() {}
        pairs.peek().map_or(self.1, |&(_, stored)| stored)
    }
}

/// Words, strings and single characters, each with its offset. Comments are left out.
fn tokens(text: &str, has_hash_comments: bool) -> impl Iterator<Item = (usize, &str)> {
    // A quote that does not close on its line is an apostrophe or part of a pattern, and so are the rest there.
    let (mut at, mut no_strings_before) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let first = rest.chars().next()?;
            let line = || rest.find('\n').unwrap_or(rest.len());
            let (length, is_comment) = match first {
                '#' if has_hash_comments => (line(), true),
                '/' if !has_hash_comments && rest.starts_with("//") => (line(), true),
                '/' if !has_hash_comments && rest.starts_with("/*") => {
                    (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), true)
                }
                '"' | '\'' | '`' if at >= no_strings_before => {
                    let length = string_length(rest.as_bytes());
                    no_strings_before = if length.is_none() { at + line() } else { 0 };
                    (length.unwrap_or(1), false)
                }
                _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), false),
                _ => (first.len_utf8(), false),
            };
            at += length;
            if !is_comment {
                return Some((at - length, &rest[..length]));
            }
        }
    })
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn string_length(text: &[u8]) -> Option<usize> {
    let quotes = &text[..if text.starts_with(&[text[0]; 3]) { 3 } else { 1 }];
    let mut index = quotes.len();
    while let Some(&byte) = text.get(index) {
        if text[index..].starts_with(quotes) {
            return Some(index + quotes.len());
        } else if byte == b'\n' && quotes != b"`" && quotes.len() == 1 {
            return None;
        }
        index += if byte == b'\\' && text.get(index + 1) != Some(&b'\n') { 2 } else { 1 };
    }
    Some(text.len())
}

impl Statement {
    fn of(Draft { start, end, words, signs }: &Draft) -> Self {
        let text = [words.as_str(), signs].concat().into();
        let statement = Self { start: *start, end: *end, text, words_end: words.len(), digests: None };
        let digests = (statement.text.len() > LONGEST_HASHED_AGAIN).then(|| Box::new(statement.digests()));
        Self { digests, ..statement }
    }

    fn words(&self) -> &str {
        &self.text[..self.words_end]
    }

    /// Its first two words.
    pub fn head(&self) -> &str {
        let head = &self.words()[..self.words().floor_char_boundary(100)];
        &head[..head.match_indices(' ').nth(1).map_or(head.len(), |(at, _)| at)]
    }

    /// Of its words, and of those with its operators.
    pub fn digests(&self) -> [Digest; 2] {
        self.digests.as_deref().copied().unwrap_or_else(|| [self.words(), &self.text].map(Digest::of))
    }
}

impl Draft {
    fn add(&mut self, token: &str, start: u64, end: u64) {
        (self.start, self.end) = (if self.end == 0 { start } else { self.start }, end);
        for c in token.chars().chain([' ']) {
            if is_word(c) {
                self.words.push(c);
                continue;
            }
            self.signs.extend((!is_layout(c)).then_some(c));
            self.words.extend((!self.words.is_empty() && !self.words.ends_with(' ')).then_some(' '));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn cut(name: &str, code: &str) -> Vec<(String, String)> {
        of(&Evidence::loose(name, code))
            .unwrap()
            .into_iter()
            .map(|found| (found.words().into(), found.text.into()))
            .collect()
    }

    #[test]
    fn formatters_change_no_statement() {
        let python =
            ("a = run('x' + b, c)  # it's\nd = 1\n", "\na = run(\n    \"x\"\n    + b,\n    c,\n)\nd = 1");
        let script = (
            "get(a => { db.q('x' + a).go() })\nb()",
            "get((a) => {\n  // note\n  db\n    .q(\"x\" +\n a)\n    .go();\n});\nb();\n",
        );
        let java = ("if (a) { String s = b + c; }", "if (a)\r\n{\r\n\tString s\r\n= b /* ; */ + c;\r\n}");
        for (name, (before, after), count) in [("a.py", python, 2), ("a.js", script, 3), ("A.java", java, 2)]
        {
            assert_eq!((cut(name, before).len(), cut(name, before)), (count, cut(name, after)));
        }
    }

    #[test]
    fn offsets_are_of_the_stored_bytes() {
        let wide: Vec<_> = "\u{feff}é = 1\nb = 2".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let found = of(&Evidence::loose("a.py", wide)).unwrap();
        assert_eq!((found[1].start, found[1].end), (14, 24));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn statements_are_in_order_and_in_bounds(code in "[a é\n\"'`/*#{}();\\\\]{0,60}", name in "a\\.(py|js|c)") {
            let found = of(&Evidence::loose(&name, code.clone())).unwrap();
            let offsets: Vec<_> = found.iter().flat_map(|found| [found.start, found.end]).chain([code.len() as u64]).collect();
            prop_assert!(offsets.is_sorted());
        }
    }
}
