//! LDAP's filters (RFC 4515) and names (RFC 4514).

use super::{Harm, Lex};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Ldap {
    is_name: bool,
    in_value: bool,
    escaped: bool,
}

impl Ldap {
    pub fn new(is_name: bool) -> Self {
        Self { is_name, in_value: false, escaped: false }
    }
}

impl Lex for Ldap {
    fn feed(&mut self, c: char) -> Harm {
        let (ends, certain, possible) =
            if self.is_name { (",+;", ",", "+;\"<>\0") } else { ("()", "()*", "\0") };
        if !self.in_value {
            self.in_value = c == '=';
            return Harm::in_code(c, "(*=");
        }
        // A filter's backslash takes only digits, and a library may read any other sign as it is.
        if std::mem::take(&mut self.escaped) {
            return Harm::maybe_if(!self.is_name && !c.is_ascii_hexdigit());
        }
        (self.escaped, self.in_value) = (c == '\\', !ends.contains(c));
        Harm::yes_if(certain.contains(c)).max(Harm::maybe_if(possible.contains(c)))
    }

    fn since(&self, _: &Self) -> Harm {
        Harm::maybe_if(self.escaped)
    }

    fn place(&self) -> &'static str {
        match (self.is_name, self.in_value) {
            (true, true) => "a value in a distinguished name",
            (false, true) => "a value in a filter",
            (_, false) => "the structure of the query",
        }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        if self.is_name { &[("x,x=x", "`,`")] } else { &[("*", "`*`"), (")(", "`)`")] }
    }
}
