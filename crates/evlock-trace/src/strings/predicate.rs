//! What a test has shown of a text.

use super::{Charset, Pattern};
use crate::ir::Name;

/// Something that a text has, or lacks.
pub(crate) enum Trait {
    Matches(Pattern),
    Equals(Name),
    Among(Vec<Name>),
    Contains(Name),
    StartsWith(Name),
    EndsWith(Name),
    /// It has no character but these.
    MadeOf(Charset),
}

#[derive(Clone)]
pub(crate) struct Predicate {
    pub of: std::rc::Rc<Trait>,
    pub holds: bool,
}

/// The most that a text can be.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Bound {
    pub characters: Charset,
    /// It may end in a newline, though that is not among its characters.
    pub final_newline: bool,
    pub never_first: Charset,
    /// It has no two dots in a row.
    pub no_dot_pair: bool,
    /// It is not `..`.
    pub not_only_dots: bool,
    pub prefix: Option<Name>,
    /// It is not `__proto__`; it is not `constructor`.
    pub not_keys: [bool; 2],
}

impl Bound {
    pub const ANY: Self = Self::made_of(Charset::ALL);

    pub const fn made_of(characters: Charset) -> Self {
        Self {
            characters,
            final_newline: false,
            never_first: Charset::NONE,
            no_dot_pair: false,
            not_only_dots: false,
            prefix: None,
            not_keys: [false; 2],
        }
    }

    /// What still holds once parts of the text are taken out or changed.
    pub fn loosened(&self) -> Self {
        Self::made_of(self.characters.union(Charset::of_text(if self.final_newline { "\n" } else { "" })))
    }

    fn keep(&mut self, characters: Charset, final_newline: bool) {
        let had_newline = self.final_newline || self.characters.has('\n');
        self.characters = self.characters.without(characters.complement());
        self.final_newline =
            had_newline && (final_newline || characters.has('\n')) && !self.characters.has('\n');
    }

    pub fn narrow(&mut self, predicate: &Predicate) {
        let single = |text: &str| if text.len() == 1 { Charset::of_text(text) } else { Charset::NONE };
        match (&*predicate.of, predicate.holds) {
            (Trait::Matches(pattern), true) if pattern.covers_subject() => {
                self.keep(pattern.alphabet().in_either_case(), pattern.allows_final_newline());
            }
            (Trait::Matches(pattern), false) => {
                let found: Charset =
                    Charset::ALL.chars().filter(|c| pattern.finds_any(c.encode_utf8(&mut [0; 4]))).collect();
                self.keep(found.complement().in_either_case(), false);
                self.no_dot_pair |= pattern.finds_any("..");
            }
            (Trait::MadeOf(characters), true) => self.keep(characters.in_either_case(), false),
            (Trait::Contains(part), false) => {
                self.keep(single(part).complement().in_either_case(), false);
                self.no_dot_pair |= &**part == "..";
            }
            (Trait::StartsWith(start), true) => self.prefix = Some(start.clone()),
            (Trait::StartsWith(start), false) => self.never_first = self.never_first.union(single(start)),
            _ => {}
        }
        let rejects = |text| predicate.accepts(text) == Some(false);
        self.not_only_dots |= rejects("..");
        self.not_keys =
            [self.not_keys[0] || rejects("__proto__"), self.not_keys[1] || rejects("constructor")];
    }
}

impl Predicate {
    pub fn accepts(&self, text: &str) -> Option<bool> {
        let has_it = match &*self.of {
            Trait::Matches(pattern) => pattern.is_match(text)?,
            Trait::Equals(other) => text == &**other,
            Trait::Among(all) => all.iter().any(|other| text == &**other),
            Trait::Contains(part) => text.contains(&**part),
            Trait::StartsWith(start) => text.starts_with(&**start),
            Trait::EndsWith(end) => text.ends_with(&**end),
            Trait::MadeOf(characters) => text.chars().all(|c| characters.has(c)),
        };
        Some(has_it == self.holds)
    }

    /// The characters that it looks for.
    pub fn alphabet(&self) -> Charset {
        match &*self.of {
            Trait::Matches(pattern) => pattern.alphabet(),
            Trait::MadeOf(characters) => *characters,
            Trait::Among(all) => Charset::of_text(&all.concat()),
            Trait::Equals(text) | Trait::Contains(text) | Trait::StartsWith(text) | Trait::EndsWith(text) => {
                Charset::of_text(text)
            }
        }
    }

    /// Whether it looks at every character of what it accepts.
    pub fn covers_subject(&self) -> bool {
        match &*self.of {
            Trait::Matches(pattern) => self.holds && (pattern.covers_subject() || pattern.regex().is_none()),
            Trait::MadeOf(_) | Trait::Equals(_) => self.holds,
            _ => false,
        }
    }

    /// What may have to stand before a probe, and after it, for the test to accept it.
    pub fn padding(&self) -> [Option<String>; 2] {
        match &*self.of {
            _ if !self.holds => [None, None],
            Trait::Matches(pattern) => [Some(pattern.example()), Some(pattern.example())],
            Trait::StartsWith(start) => [Some(start.to_string()), None],
            Trait::Contains(end) | Trait::EndsWith(end) => [None, Some(end.to_string())],
            Trait::MadeOf(_) | Trait::Equals(_) | Trait::Among(_) => [None, None],
        }
    }
}
