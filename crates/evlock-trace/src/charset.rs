//! Which characters a regular expression lets through.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// A set of ASCII characters. Only these can have a meaning for a sink.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Charset(u128);

/// How much of the subject a matching function requires to match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Anchored {
    #[default]
    Nowhere,
    Start,
    Whole,
}

impl Charset {
    pub const ALL: Self = Self(u128::MAX);

    pub fn of_text(text: &str) -> Self {
        Self(text.bytes().filter(u8::is_ascii).fold(0, |set, byte| set | 1 << byte))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// All that a match of `pattern` can hold.
    pub fn matched_by(pattern: &str) -> Self {
        parse(pattern).map_or(Self::ALL, |tree| Self::within(&tree))
    }

    /// All that a subject can hold once it has matched.
    pub fn of_matching_subject(pattern: &str, anchored: Anchored) -> Self {
        let covers_all = |tree: &Hir| {
            let properties = tree.properties();
            anchored == Anchored::Whole
                || (anchored == Anchored::Start || properties.look_set_prefix().contains(Look::Start))
                    && properties.look_set_suffix().contains(Look::End)
        };
        parse(pattern).filter(covers_all).map_or(Self::ALL, |tree| Self::within(&tree))
    }

    /// All that a subject can hold when it has no match anywhere, as with `[^a-z]`.
    pub fn of_unmatched_subject(pattern: &str) -> Self {
        let Some(tree) = parse(pattern) else { return Self::ALL };
        let single = match tree.kind() {
            HirKind::Repetition(repeated) if repeated.min == 1 => &repeated.sub,
            _ => &tree,
        };
        if matches!(single.kind(), HirKind::Class(_)) { Self(!Self::within(single).0) } else { Self::ALL }
    }

    fn within(tree: &Hir) -> Self {
        let range = |first: u32, last: u32| (first..=last.min(127)).fold(0, |set, code| set | 1u128 << code);
        Self(match tree.kind() {
            HirKind::Literal(literal) => {
                literal.0.iter().fold(0, |set, &byte| set | range(byte.into(), byte.into()))
            }
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().fold(0, |set, part| set | range(part.start().into(), part.end().into()))
            }
            HirKind::Class(Class::Bytes(class)) => {
                class.iter().fold(0, |set, part| set | range(part.start().into(), part.end().into()))
            }
            other => other.subs().iter().fold(0, |set, sub| set | Self::within(sub).0),
        })
    }
}

fn parse(pattern: &str) -> Option<Hir> {
    // Brackets inside a class nest in some dialects and not in others.
    let dialects_differ = pattern.contains("&&") || pattern.contains("--") || pattern.contains("[:");
    let pattern = (pattern.len() <= 500 && !dialects_differ)
        .then(|| pattern.replace("\\Z", "\\z").replace("\\/", "/"))?;
    regex_syntax::Parser::new().parse(&pattern).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pattern_that_covers_the_whole_subject_limits_it() {
        let admits_quote =
            |pattern, anchored| Charset::of_matching_subject(pattern, anchored).meets(Charset::of_text("'"));
        assert!(
            !admits_quote(r"^[\w-]+$", Anchored::Nowhere)
                && !admits_quote(r"\d+", Anchored::Whole)
                && !admits_quote(r"a+\Z", Anchored::Start)
        );
        for pattern in [r"^\w+", r"\w+$", r"^a|b$", r"(?m)^\w+$", r"^.+$", r"^[ -z]+$", r"^(?=a)a$"] {
            assert!(admits_quote(pattern, Anchored::Nowhere), "{pattern}");
        }
        assert!(!Charset::of_unmatched_subject("[^a-z]+").meets(Charset::of_text("'")));
        assert_eq!(Charset::of_unmatched_subject("[^a-z]x"), Charset::ALL);
    }
}
