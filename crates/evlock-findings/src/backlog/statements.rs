//! Cuts source code of any language into statements, in a way that no formatter changes. It is not a
//! parser: a wrong cut only makes a fingerprint less stable.

use evlock_core::{Evidence, Result};

#[derive(Debug, Default)]
pub(super) struct Statement {
    /// In stored bytes.
    pub start: u64,
    pub end: u64,
    /// Its names, numbers and the words of its strings.
    pub words: String,
    /// Its operators.
    pub signs: String,
}

/// What formatters add, drop or swap.
fn is_layout(c: char) -> bool {
    c.is_whitespace() || "\"'`,;(){}\\".contains(c)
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
    let bytes = code.read(code.whole())?;
    let chars: Vec<_> = code.encoding()?.chars(&bytes).collect();
    let at = |index: usize| chars.get(index).map_or('\n', |&(_, c)| c);
    let offset = |index: usize| chars.get(index).map_or(bytes.len(), |&(offset, _)| offset) as u64;
    let (mut found, mut current, mut index) = (Vec::new(), Statement::default(), 0);
    // How many brackets are open within each brace.
    let (mut depths, mut last) = (vec![0usize], ';');
    while index < chars.len() {
        let c = at(index);
        let until = |from: usize, is_end: &dyn Fn(usize) -> bool| {
            (from..chars.len()).find(|&index| is_end(index)).unwrap_or(chars.len())
        };
        let is_comment =
            if has_hash_comments { c == '#' } else { c == '/' && matches!(at(index + 1), '/' | '*') };
        if is_comment {
            let is_block = c == '/' && at(index + 1) == '*';
            index = if is_block {
                until(index + 2, &|end| at(end) == '*' && at(end + 1) == '/') + 2
            } else {
                until(index, &|end| at(end) == '\n')
            };
            continue;
        }
        let next = match c {
            '"' | '\'' | '`' => end_of_string(index, &at, chars.len()),
            _ if is_word(c) => until(index, &|end| !is_word(at(end))),
            _ => index + 1,
        };
        let depth = depths.last().copied().unwrap_or_default();
        let goes_on = || {
            "+-*/%=&|,.?<\\".contains(last)
                || ".+?&|:".contains(at(until(index, &|next| !at(next).is_whitespace())))
        };
        let ends = match c {
            '{' | '}' => true,
            ';' => depth == 0,
            '\n' => depth == 0 && !needs_semicolons && !current.words.is_empty() && !goes_on(),
            _ => false,
        };
        match (c, depths.last_mut()) {
            ('{', _) => depths.push(0),
            ('}', _) => depths.truncate((depths.len() - 1).max(1)),
            ('(' | '[', Some(depth)) => *depth += 1,
            (')' | ']', Some(depth)) => *depth = depth.saturating_sub(1),
            _ => {}
        }
        if !c.is_whitespace() {
            current.add((index..next).map(at), offset(index), offset(next));
            last = at(next - 1);
        }
        if ends {
            found.extend(Some(std::mem::take(&mut current)).filter(|statement| !statement.words.is_empty()));
        }
        index = next;
    }
    found.extend(Some(current).filter(|statement| !statement.words.is_empty()));
    Ok(found)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A quote that does not close on its line is an apostrophe, or part of a pattern.
fn end_of_string(start: usize, at: &impl Fn(usize) -> char, length: usize) -> usize {
    let quote = at(start);
    let width = if at(start + 1) == quote && at(start + 2) == quote { 3 } else { 1 };
    let mut index = start + width;
    while index < length && (width == 3 || quote == '`' || at(index) != '\n') {
        if (index..index + width).all(|index| at(index) == quote) {
            return index + width;
        }
        index += if at(index) == '\\' { 2 } else { 1 };
    }
    if index < length { start + 1 } else { length }
}

impl Statement {
    fn add(&mut self, token: impl Iterator<Item = char>, start: u64, end: u64) {
        (self.start, self.end) = (if self.end == 0 { start } else { self.start }, end);
        for c in token.chain([' ']) {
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
            .map(|found| (found.words, found.signs))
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
