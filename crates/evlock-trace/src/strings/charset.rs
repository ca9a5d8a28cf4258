//! Sets of characters.

/// A set of ASCII characters. Only these can have a meaning for a sink.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Charset(u128);

impl Charset {
    pub const ALL: Self = Self(u128::MAX);
    pub const NONE: Self = Self(0);

    pub fn of_text(text: &str) -> Self {
        text.chars().collect()
    }

    /// A set as a model writes it: `a-z0-9_-`.
    pub fn of_ranges(ranges: &str) -> Self {
        let (mut set, mut rest) = (Self::NONE, ranges.as_bytes());
        loop {
            let (first, last, length) = match *rest {
                [first, b'-', last, ..] => (first, last, 3),
                [only, ..] => (only, only, 1),
                [] => return set,
            };
            (set, rest) = (set.union(Self::between(first.into(), last.into())), &rest[length..]);
        }
    }

    pub fn between(first: u32, last: u32) -> Self {
        Self((first..=last.min(127)).fold(0, |set, code| set | 1 << code))
    }

    pub fn has(self, c: char) -> bool {
        c.is_ascii() && self.0 >> (c as u32) & 1 == 1
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn complement(self) -> Self {
        Self(!self.0)
    }

    pub fn in_either_case(self) -> Self {
        self.chars().flat_map(|c| [c.to_ascii_lowercase(), c.to_ascii_uppercase()]).collect()
    }

    pub fn chars(self) -> impl Iterator<Item = char> {
        (0..128).map(char::from).filter(move |&c| self.has(c))
    }
}

impl FromIterator<char> for Charset {
    fn from_iter<T: IntoIterator<Item = char>>(chars: T) -> Self {
        Self(chars.into_iter().filter(char::is_ascii).fold(0, |set, c| set | 1 << c as u32))
    }
}
