//! A URL, as the WHATWG standard reads it: a backslash is a slash, and tabs and newlines are nothing.

use super::{Harm, INPUT, Lex, OPAQUE, Tail};

const LONGEST_SCHEME: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    /// Harm is another host.
    Redirect,
    /// Harm is another host, or another resource of the same.
    Request,
    /// Harm is a scheme that runs a script.
    Link,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum State {
    /// What may turn out to be a scheme, or the first segment of a path.
    Scheme(String),
    /// After a first slash.
    Slash,
    /// Before the first character of the host.
    Slashes,
    Host,
    /// After text that is not known, which may end anywhere. True after one more slash.
    Unknown(bool),
    Path,
    Query,
    /// After a scheme that runs the rest.
    Script,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Url {
    purpose: Purpose,
    state: State,
    pub has_host: bool,
    /// Whether its `..` are resolved before it is sent, so that a later segment can become the first.
    pub climbs: bool,
}

impl Url {
    pub(super) fn new(purpose: Purpose) -> Self {
        Self { purpose, state: State::Scheme(String::new()), has_host: false, climbs: false }
    }

    pub fn restarted(&self) -> Self {
        Self::new(self.purpose)
    }

    /// Text that is joined to the host leads elsewhere for certain only if it ends the host.
    pub fn harm_before(&self, text: &str, tail: Tail) -> Harm {
        let mut end = self.clone();
        text.chars().for_each(|c| _ = end.feed(c));
        let stays_in_host = end.state == State::Host && !matches!(tail, Tail::End | Tail::Separator);
        self.harm(text).min(if stays_in_host { Harm::Maybe } else { Harm::Yes })
    }

    fn next(&self, c: char) -> State {
        let is_slash = c == '/' || c == '\\';
        match (&self.state, c) {
            (State::Query | State::Script, _) | (_, '\t' | '\n' | '\r') => self.state.clone(),
            (_, '?' | '#') => State::Query,
            (State::Path, _) => State::Path,
            (State::Scheme(scheme), ':') => match scheme.as_str() {
                "javascript" | "data" | "vbscript" => State::Script,
                _ if scheme.contains(INPUT) && self.purpose == Purpose::Link => State::Script,
                _ => State::Slashes,
            },
            (State::Scheme(scheme), _) if is_slash => {
                if scheme.is_empty() {
                    State::Slash
                } else {
                    State::Path
                }
            }
            (State::Scheme(scheme), ' ' | '\0'..='\u{1f}') if scheme.is_empty() => self.state.clone(),
            (State::Scheme(_), OPAQUE) => State::Unknown(false),
            (State::Scheme(scheme), _) if scheme.len() < LONGEST_SCHEME => {
                State::Scheme(format!("{scheme}{}", c.to_ascii_lowercase()))
            }
            (State::Scheme(_), _) => self.state.clone(),
            (State::Slash | State::Slashes | State::Unknown(true), _) if is_slash => State::Slashes,
            (State::Slash | State::Unknown(true), _) => State::Path,
            (State::Unknown(_), _) => State::Unknown(is_slash),
            (State::Host, _) if is_slash => State::Path,
            (State::Slashes | State::Host, _) => State::Host,
        }
    }
}

impl Lex for Url {
    fn feed(&mut self, c: char) -> Harm {
        let (next, is_link) = (self.next(c), self.purpose == Purpose::Link);
        let harm = match (&self.state, &next) {
            (State::Script, _) => Harm::in_code(c, "("),
            (_, State::Script) if is_link => Harm::Yes,
            (State::Scheme(_), _) if is_link => Harm::maybe_if(c == ':'),
            (State::Unknown(false), _) if is_link => Harm::maybe_if(c == ':'),
            _ if is_link => Harm::No,
            (State::Slashes | State::Host, State::Host) => Harm::yes_if(".@".contains(c)).max(Harm::Maybe),
            (State::Slashes | State::Host | State::Unknown(false), _) => Harm::Maybe,
            (State::Query, _) => Harm::No,
            (State::Scheme(_), _) if self.purpose == Purpose::Request => Harm::Maybe,
            (State::Scheme(_), _) => Harm::maybe_if(":/\\".contains(c)),
            (State::Slash | State::Unknown(true), _) => Harm::maybe_if("/\\".contains(c)),
            (State::Path, _) if self.purpose == Purpose::Request => Harm::maybe_if("/\\".contains(c)),
            (State::Path, _) => Harm::maybe_if(self.climbs && !self.has_host && c == '\\'),
        };
        self.has_host |= self.state == State::Host;
        self.state = next;
        harm
    }

    fn place(&self) -> &'static str {
        match self.state {
            State::Scheme(_) | State::Slash => "the start of a URL",
            State::Slashes | State::Host => "the host of a URL",
            State::Unknown(_) => "a URL whose start is not known",
            State::Path => "the path of a URL, after the part that fixes its host",
            State::Query => "the query of a URL, after the part that fixes its host",
            State::Script => "a URL that is a script",
        }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        match (&self.state, self.purpose) {
            (State::Script, _) => &[("x(x)", "`(`")],
            (State::Scheme(_), Purpose::Link) => &[("javascript:x", "`:`")],
            (State::Scheme(_), Purpose::Request) => &[("http://x.test/", "a host")],
            (State::Scheme(_), _) => {
                &[("//x.test/", "`//`"), ("https://x.test/", "a host"), ("/\\x.test/", "`/\\`")]
            }
            (State::Slash, Purpose::Redirect) => &[("/x.test/", "`/`"), ("\\x.test/", "`\\`")],
            (State::Slashes, _) => &[("x.test/", "a host"), ("x.test", "a host")],
            (State::Host, _) => &[(".x.test/", "`.`"), ("@x.test/", "`@`"), (".x.test", "`.`")],
            _ => &[],
        }
    }
}
