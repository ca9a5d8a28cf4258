//! The source of a template, in any of the usual engines.

use super::{Harm, Lex};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    last: char,
    in_code: bool,
}

impl Lex for Template {
    fn feed(&mut self, c: char) -> Harm {
        let (last, was_in_code) = (std::mem::replace(&mut self.last, c), self.in_code);
        match (last, c) {
            ('{', '{' | '%') | ('$' | '#', '{') | ('<', '%') => self.in_code = true,
            ('}' | '%', '}') | ('%', '>') => self.in_code = false,
            _ => {}
        }
        if !"{$#<%}".contains(c) {
            self.last = ' ';
        }
        match was_in_code {
            true => Harm::in_code(c, "("),
            false => Harm::yes_if(self.in_code).max(Harm::maybe_if("{}$%<#\n".contains(c))),
        }
    }

    fn place(&self) -> &'static str {
        if self.in_code { "a template's code" } else { "a template's text" }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        if self.in_code { &[("x(x)", "`(`")] } else { &[("{{x}}", "`{{`")] }
    }
}
