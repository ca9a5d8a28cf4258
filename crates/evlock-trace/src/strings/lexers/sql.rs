//! SQL and XPath, which quote their strings alike.

use super::{Harm, Lex, Syntax};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Code,
    /// After the sign that may begin a comment, or a string of another kind.
    After(char),
    Quoted(char),
    Escaped(char),
    /// After a quote that ends the string, unless it is doubled.
    Closed(char),
    /// After a comment or a kind of string that is not followed.
    Lost,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Sql {
    state: State,
    /// Whether a backslash escapes, if the database is known.
    backslash: Option<bool>,
    /// In SQL, double quotes hold a name.
    is_xpath: bool,
    in_comment: Option<char>,
}

impl Sql {
    pub fn new(syntax: Syntax) -> Self {
        let backslash = (syntax != Syntax::Sql).then_some(syntax == Syntax::Mysql);
        Self { state: State::Code, backslash, is_xpath: syntax == Syntax::Xpath, in_comment: None }
    }

    fn string(&self) -> Option<char> {
        if let State::Quoted(quote) = self.state { Some(quote) } else { None }
    }

    pub fn is_between_tokens(&self) -> bool {
        matches!(self.state, State::Code | State::After(_) | State::Closed(_)) && self.in_comment.is_none()
    }

    fn feed_comment(&mut self, end: char, c: char) {
        if c == end && (end == '\n' || self.state == State::After('*')) {
            self.in_comment = None;
        }
        self.state = if c == '*' { State::After(c) } else { State::Code };
    }
}

impl Lex for Sql {
    fn feed(&mut self, c: char) -> Harm {
        if let Some(end) = self.in_comment {
            self.feed_comment(end, c);
            return Harm::in_code(c, "");
        }
        let in_code = Harm::in_code(c, " (;");
        let within = |quote| if quote == '\'' || self.is_xpath { Harm::No } else { Harm::in_code(c, "") };
        let (state, harm) = match (self.state, c) {
            (State::Lost, _) => (State::Lost, in_code),
            (State::Escaped(quote), _) if self.backslash.is_none() && (c == quote || c == '\\') => {
                (State::Lost, Harm::Maybe)
            }
            (State::Escaped(quote), _) => (State::Quoted(quote), within(quote)),
            (State::Quoted(quote), '\\') if self.backslash != Some(false) => {
                (State::Escaped(quote), within(quote))
            }
            (State::Quoted(quote), _) if c == quote => (State::Closed(quote), Harm::No),
            (State::Quoted(quote), _) => (self.state, within(quote)),
            (State::Closed(quote), _) if c == quote => (State::Quoted(quote), within(quote)),
            (State::After('$'), '$') | (State::After('E' | 'e'), '\'')
                if !self.is_xpath && self.backslash == Some(false) =>
            {
                (State::Lost, in_code)
            }
            (State::After('-'), '-') | (State::After('/'), '*') if !self.is_xpath => {
                self.in_comment = Some(if c == '-' { '\n' } else { '/' });
                (State::Code, Harm::yes_if(c == '*').max(Harm::Maybe))
            }
            (_, '\'' | '"' | '`') => (State::Quoted(c), in_code),
            // An `E` that ends a word, as in `LIKE'`, starts no string of its own.
            (State::After('x' | 'E' | 'e'), _) if c.is_alphabetic() => (State::After('x'), in_code),
            (_, '-' | '/' | '$' | 'E' | 'e') => (State::After(c), in_code),
            _ if c.is_alphabetic() => (State::After('x'), in_code),
            _ => (State::Code, in_code),
        };
        self.state = state;
        harm
    }

    fn since(&self, start: &Self) -> Harm {
        match self.state {
            _ if start.string().is_none() || self.state == start.state => Harm::No,
            State::Escaped(_) | State::Lost => Harm::Maybe,
            _ => Harm::Yes,
        }
    }

    fn harm(&self, text: &str) -> Harm {
        let under = |backslash| {
            let mut lexer = Self { backslash: self.backslash.or(Some(backslash)), ..self.clone() };
            let worst = text.chars().map(|c| lexer.feed(c)).max();
            worst.unwrap_or(Harm::No).max(lexer.since(self))
        };
        if under(false) == under(true) { under(true) } else { Harm::Maybe }
    }

    fn place(&self) -> &'static str {
        match self.string() {
            Some(quote) if quote == '\'' || self.is_xpath => "a quoted string",
            Some(_) => "a quoted name",
            None => "the query's own code",
        }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        match self.string() {
            Some('\'') => &[("'", "`'`"), ("x'x'", "`'`"), ("\\'", "`\\`")],
            Some('"') => &[("\"", "`\"`"), ("\\\"", "`\\`")],
            Some(_) => &[("`", "a backtick")],
            None => &[("1 x", "a space"), ("x(1)", "`(`"), ("1/**/x", "`/*`")],
        }
    }
}

/// Whether a statement has a placeholder outside its strings, and whether it has one that the driver's quotes do not protect.
pub(crate) fn placeholders(statement: &str, fills_every_mark: bool) -> (bool, bool) {
    let (mut lexer, mut outside, mut inside) = (Sql::new(Syntax::StandardSql), false, false);
    for (at, c) in statement.char_indices() {
        let (before, rest) = (&statement[..at], &statement[at + c.len_utf8()..]);
        let is_percent = c == '%' && !before.ends_with('%') && rest.starts_with(['s', '(']);
        match lexer.string() {
            Some('\'') => {
                inside |= is_percent
                    && (rest.starts_with('(') || !rest[1..].starts_with(char::is_alphabetic))
                    || c == '?' && (fills_every_mark || before.ends_with('\'') && rest.starts_with('\''));
            }
            _ => {
                outside |= is_percent
                    || c == '?'
                    || ":$@".contains(c) && rest.starts_with(|c: char| c.is_alphanumeric() || c == '{')
            }
        }
        // pg-promise puts a value in with no quotes after these signs.
        let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "{(_.".contains(c));
        inside |= c == '$' && [":raw", ":value", "^", "#"].iter().any(|sign| after_name.starts_with(sign));
        lexer.feed(c);
    }
    (outside, inside)
}
