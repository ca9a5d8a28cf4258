//! The key under which JavaScript reads an object. Harm is reaching a prototype.

use super::{Bound, Charset, Harm, INPUT, Lex, OPAQUE};

const KEYS: [&str; 2] = ["__proto__", "constructor"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// Whether the text before the hole keeps it from being either key.
    is_prefixed: bool,
    /// Whether the code goes on into a function, as it must to get from `constructor` to its prototype.
    enters_functions: bool,
}

impl Key {
    pub fn new(enters_functions: bool) -> Self {
        Self { is_prefixed: false, enters_functions }
    }

    pub fn excludes(&self, characters: Charset, bound: &Bound) -> bool {
        self.is_prefixed
            || KEYS
                .iter()
                .zip(bound.not_keys)
                .all(|(key, is_excluded)| is_excluded || !key.chars().all(|c| characters.has(c)))
    }
}

impl Lex for Key {
    fn feed(&mut self, c: char) -> Harm {
        self.is_prefixed |= c != INPUT && c != OPAQUE && !KEYS.concat().contains(c);
        Harm::No
    }

    fn harm(&self, text: &str) -> Harm {
        Harm::yes_if(!self.is_prefixed && KEYS.contains(&text))
    }

    fn place(&self) -> &'static str {
        "the key of an object"
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        &[("__proto__", "`__proto__`"), ("constructor", "`constructor`")]
            [..1 + usize::from(self.enters_functions)]
    }
}
