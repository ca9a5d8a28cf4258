//! Source code, as far as its strings go. JavaScript and Python quote them alike.

use super::{Harm, Lex};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Script {
    quote: Option<char>,
    escaped: bool,
    /// A comment, a pattern or a template may hold quotes of its own, so no later string is certain.
    unsure: bool,
}

impl Lex for Script {
    fn feed(&mut self, c: char) -> Harm {
        let Some(quote) = self.quote else {
            self.quote = Some(c).filter(|&c| "'\"`".contains(c));
            self.unsure |= "/#`".contains(c);
            return Harm::in_code(c, "(");
        };
        if c == quote && !self.escaped {
            self.quote = None;
            return Harm::Yes;
        }
        self.escaped = c == '\\' && !self.escaped;
        // What a script does with its string is not known, so only plain words are harmless.
        Harm::maybe_if(!(c.is_ascii_digit() || !self.unsure && (c.is_alphabetic() || " _-.,@".contains(c))))
    }

    fn place(&self) -> &'static str {
        if self.quote.is_some() { "a string in a script" } else { "a script" }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        match self.quote {
            Some('\'') => &[("'", "`'`"), ("x'x'", "`'`"), ("\\'", "`\\`")],
            Some('"') => &[("\"", "`\"`"), ("x\"x\"", "`\"`"), ("\\\"", "`\\`")],
            Some(_) => &[("`", "a backtick")],
            None => &[("x(x)", "`(`")],
        }
    }
}
