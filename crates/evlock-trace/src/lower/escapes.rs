//! The escapes of string literals.

use crate::language::Language;

/// The text that a string literal's content stands for.
pub(super) fn unescaped(content: &str, language: Language) -> String {
    let (mut text, mut rest) = (String::with_capacity(content.len()), content);
    while let Some((before, after)) = rest.split_once('\\') {
        text += before;
        let Some(sign) = after.chars().next() else { return text + "\\" };
        let (escaped, length) = numbered(after, language).unwrap_or((named(sign, language), sign.len_utf8()));
        match escaped {
            Some(c) => text.push(c),
            None if sign == '\n' => {}
            // JavaScript drops the backslash of an escape that it does not know, and Python keeps it.
            None if language == Language::JavaScript => text.push(sign),
            None => text.extend(['\\', sign]),
        }
        rest = &after[length..];
    }
    text + rest
}

fn named(sign: char, language: Language) -> Option<char> {
    Some(match (sign, language) {
        ('n', _) => '\n',
        ('r', _) => '\r',
        ('t', _) => '\t',
        ('b', _) => '\u{8}',
        ('f', _) => '\u{c}',
        ('v', _) => '\u{b}',
        ('a', Language::Python | Language::Go) => '\u{7}',
        ('s', Language::Java) => ' ',
        ('\\' | '"' | '\'', _) => sign,
        _ => return None,
    })
}

/// An escape that gives a character's number, and how long it is.
fn numbered(escape: &str, language: Language) -> Option<(Option<char>, usize)> {
    let (start, end, radix) = match escape.as_bytes() {
        [b'u', b'{', ..] if language == Language::JavaScript => {
            (2, escape.bytes().take(10).position(|byte| byte == b'}')?, 16)
        }
        [b'x', ..] => (1, 3, 16),
        [b'u', ..] => (1, 5, 16),
        [b'U', ..] if language != Language::JavaScript => (1, 9, 16),
        digits => (0, digits.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count(), 8),
    };
    let code = u32::from_str_radix(escape.get(start..end)?, radix).ok()?;
    Some((Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)), end + usize::from(start == 2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_escape_loses_its_backslash_only_in_javascript() {
        let content = r"\.\w\x41\u0027\47\\\n";
        assert_eq!(unescaped(content, Language::JavaScript), ".wA''\\\n");
        assert_eq!(unescaped(content, Language::Python), "\\.\\wA''\\\n");
        assert_eq!(unescaped(r"\u{3c}\xé", Language::JavaScript), "<xé");
    }
}
