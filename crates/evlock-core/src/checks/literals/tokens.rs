use std::{
    fmt,
    net::{Ipv4Addr, Ipv6Addr},
    ops::Range,
    sync::LazyLock,
};

use regex::Regex;

use super::negation::is_denied;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?xi)
          `(?<code>[^`]*[^`\s][^`]*)`
        | (?<url>(?-u:\b)https?://[^\s<>"'`]+)
        | (?-u:\b)(?:
              (?<cve>CVE-[0-9]{4}-[0-9]{4,})
            | (?<hash>[0-9a-f]{128}|[0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})
            | (?<v4>[0-9]{1,3}(?:\.[0-9]+){3,})
            | (?:HTTP(?:/[0-9.]+)?|(?:status(?:\ code)?|response\ code)(?:\ of|\ was|\ is)?):?\ ?(?<status>[1-5][0-9]{2})
            | (?:answer(?:s|ed)?|return(?:s|ed)?|respond(?:s|ed)?|repl(?:ies|ied))\ (?:with\ )?(?:an?\ )?
              (?<reply>[1-5][0-9]{2})(?:$|[.,;)](?:\ |$)|\ (?:to|for|on|with|without|when|and|but|instead|rather)(?-u:\b))
            | (?<phrase>[1-5][0-9]{2})\ (?:OK|Created|Accepted|No\ Content|Moved|Bad\ (?:Request|Gateway)
              |Unauthorized|Forbidden|Not\ Found|Internal\ Server|error|response|status)
          )(?:(?-u:\b)|$)
        | (?<v6>[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7})"#,
    )
    .expect("a valid pattern")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Status,
    Address,
    Hash,
    Cve,
    Url,
    Code,
}

impl fmt::Display for TokenKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Status => "an HTTP status",
            Self::Address => "an IP address",
            Self::Hash => "a hash",
            Self::Cve => "a CVE id",
            Self::Url => "a URL",
            Self::Code => "back-ticked text",
        })
    }
}

impl TokenKind {
    /// Whether the match is the whole token: 10.0.0.1 is not in 10.0.0.15, nor 200 in 1.200.
    pub(super) fn stands_alone(self, text: &[u8], found: &Range<usize>) -> bool {
        let token = &text[found.clone()];
        let is_path = token.iter().filter(|&&byte| byte == b'/').count() > 2;
        // The path of a request follows its method.
        if self == Self::Url && token.starts_with(b"/") {
            return text[..found.start].ends_with(b" ");
        }
        let runs_on = |edge: u8, mut outside: &mut dyn Iterator<Item = &u8>| {
            let (next, after) = ((&mut outside).next(), outside.next());
            let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
            let in_word = self != Self::Code
                && edge.is_ascii_alphanumeric()
                && next.is_some_and(u8::is_ascii_alphanumeric);
            // A host or a path goes on through these.
            let is_joined = |joint: &u8| b"-_.".contains(joint) || *joint == b'/' && is_path;
            let in_url = self == Self::Url
                && next.is_some_and(is_joined)
                && after.is_some_and(u8::is_ascii_alphanumeric);

            in_word
                || in_url
                || edge.is_ascii_digit()
                    && (is_digit(next) || self == Self::Status && next == Some(&b'.') && is_digit(after))
        };
        !runs_on(text[found.start], &mut text[..found.start].iter().rev())
            && !runs_on(text[found.end - 1], &mut text[found.end..].iter())
    }
}

/// Something in a sentence that is either in the evidence or not.
#[derive(Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// In the sentence.
    pub range: Range<usize>,
    /// Whether the sentence says that it is absent.
    pub denied: bool,
}

pub fn tokens(sentence: &str) -> Vec<Token<'_>> {
    const GROUPS: [(&str, TokenKind); 9] = [
        ("code", TokenKind::Code),
        ("url", TokenKind::Url),
        ("cve", TokenKind::Cve),
        ("hash", TokenKind::Hash),
        ("v4", TokenKind::Address),
        ("v6", TokenKind::Address),
        ("status", TokenKind::Status),
        ("reply", TokenKind::Status),
        ("phrase", TokenKind::Status),
    ];
    let mut found: Vec<(TokenKind, Range<usize>)> = Vec::new();
    for captures in TOKEN.captures_iter(sentence) {
        let Some((token, kind)) = GROUPS.iter().find_map(|&(name, kind)| Some((captures.name(name)?, kind)))
        else {
            continue;
        };
        let text = match kind {
            TokenKind::Url => token.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']),
            _ => token.as_str(),
        };
        // `std::fs` and 12:30:45 are not addresses.
        let word_beside = sentence[..token.start()].ends_with(char::is_alphanumeric)
            || sentence[token.end()..].starts_with(char::is_alphanumeric);
        let is_address = text.parse::<Ipv4Addr>().is_ok()
            || text.parse::<Ipv6Addr>().is_ok()
                && text.contains(|c: char| c.is_ascii_digit())
                && !word_beside;
        if kind != TokenKind::Address || is_address {
            found.push((kind, token.start()..token.start() + text.len()));
        }
    }
    let ranges: Vec<_> = found.iter().map(|(_, range)| range.clone()).collect();
    let denied = is_denied(sentence, &ranges);
    found
        .into_iter()
        .zip(denied)
        .map(|((kind, range), denied)| Token { kind, text: &sentence[range.clone()], range, denied })
        .collect()
}

impl Token<'_> {
    /// Such as `X-Frame-Options`, with or without a value.
    pub(super) fn is_header(&self) -> bool {
        let name = self.text.split([':', '=']).next().unwrap_or_default();
        self.kind == TokenKind::Code
            && (name.contains('-') || name.starts_with(char::is_uppercase))
            && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
    }
}
