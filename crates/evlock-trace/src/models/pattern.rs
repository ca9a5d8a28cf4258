//! The dotted names of library values, and the patterns that models match them with.

use std::{borrow::Cow, rc::Rc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use crate::ir::Name;

const MOST_LINKS: usize = 24;

/// How a value was reached: `child_process.exec`, `HttpServletResponse.getWriter.println`.
pub(crate) struct Path {
    pub segment: Name,
    pub parent: Option<Rc<Path>>,
    /// Another name for the same value, such as the one it had before it got a declared type.
    pub also: Option<Rc<Path>>,
    /// Whether it begins with an import, a global or a type, and not with some variable's name.
    pub rooted: bool,
    /// Whether this segment is a variable's name, which only the user's patterns may match.
    pub is_variable: bool,
}

impl Path {
    pub fn variable(name: &str) -> Rc<Self> {
        Rc::new(Self { segment: name.into(), parent: None, also: None, rooted: false, is_variable: true })
    }

    pub fn global(dotted: &str, also: Option<Rc<Self>>) -> Rc<Self> {
        let (above, last) = dotted.rsplit_once('.').unwrap_or(("", dotted));
        let link = |parent, segment: &str| {
            Some(Rc::new(Self {
                segment: segment.into(),
                parent,
                also: None,
                rooted: true,
                is_variable: false,
            }))
        };
        let parent = above.split('.').filter(|segment| !segment.is_empty()).take(16).fold(None, link);
        Rc::new(Self { segment: last.into(), parent, also, rooted: true, is_variable: false })
    }

    pub fn below(parent: Option<Rc<Self>>, segment: &Name) -> Rc<Self> {
        let parent = parent.unwrap_or_else(|| Self::variable(""));
        Rc::new(Self {
            segment: segment.clone(),
            rooted: parent.rooted,
            parent: Some(parent),
            also: None,
            is_variable: false,
        })
    }

    /// Whether it, or any value that it was reached through, goes by one of these names.
    pub fn passes_through(&self, names: &Words) -> bool {
        let mut pending = vec![self];
        for _ in 0..MOST_LINKS {
            let Some(path) = pending.pop() else { break };
            if !path.is_variable && names.fit(&path.segment) {
                return true;
            }
            pending.extend(path.parent.as_deref().into_iter().chain(path.also.as_deref()));
        }
        false
    }

    /// The import, global or type that it begins with.
    pub fn root(&self) -> &Self {
        std::iter::successors(Some(self), |path| path.parent.as_deref()).last().unwrap_or(self)
    }
}

/// Words, written as one string with spaces or as a list.
#[derive(Debug, Clone, Default)]
pub(crate) struct Words(pub Vec<String>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "words, as one string or as a list")]
enum Written {
    Spaced(String),
    Number(u32),
    Listed(Vec<Written>),
}

impl Written {
    fn words(self) -> Vec<String> {
        match self {
            Self::Spaced(text) => text.split_whitespace().map(str::to_owned).collect(),
            Self::Number(number) => vec![number.to_string()],
            Self::Listed(items) => items.into_iter().flat_map(Self::words).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Written::deserialize(deserializer).map(|written| Self(written.words()))
    }
}

impl JsonSchema for Words {
    fn schema_name() -> Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Written::json_schema(generator)
    }
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether any of the words, taken as a segment of a pattern, matches `name`.
    pub fn fit(&self, name: &str) -> bool {
        self.iter().any(|word| segment_fits(word, name))
    }

    pub fn fit_any(&self, names: &[Name]) -> bool {
        names.iter().any(|name| self.fit(name))
    }

    /// Whether any of the words, taken as a pattern, matches `path`.
    pub fn match_path(&self, path: &Path, fit: Fit) -> bool {
        self.iter().any(|pattern| fits(pattern, path, fit))
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.iter().any(|word| text.contains(word))
    }
}

/// `a|b` is either name, and a `*` at an end is any text.
pub(crate) fn segment_fits(pattern: &str, name: &str) -> bool {
    // As bytes: these names are so short that setting up a search of text costs more than the search.
    let name = name.as_bytes();
    pattern.as_bytes().split(|&byte| byte == b'|').any(|choice| match choice {
        [b'*'] | [b'*', b'*'] => true,
        [b'*', part @ .., b'*'] => name.windows(part.len()).any(|window| window == part),
        [b'*', end @ ..] => name.ends_with(end),
        [start @ .., b'*'] => name.starts_with(start),
        _ => name == choice,
    })
}

/// How much of a path a pattern must match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    /// Its end, as it is written, with the names of variables.
    Written,
    /// Its end, with no variable's name.
    End,
    /// All of it, from an import, a global or a type; unless the pattern begins with `*`.
    Resolved,
}

/// A bare name matches only a global.
pub(crate) fn fits(pattern: &str, path: &Path, fit: Fit) -> bool {
    fn tail_fits(pattern: &str, path: &Path, fit: Fit, depth: usize) -> bool {
        let is_named = |name| {
            if path.is_variable && fit != Fit::Written {
                name == "*"
            } else {
                segment_fits(name, &path.segment)
            }
        };
        let here = match pattern.bytes().rposition(|byte| byte == b'.') {
            Some(dot) => {
                is_named(&pattern[dot + 1..])
                    && path.parent.as_ref().is_some_and(|parent| tail_fits(&pattern[..dot], parent, fit, 0))
            }
            None => {
                is_named(pattern)
                    && (fit != Fit::Resolved || pattern == "*" || path.rooted && path.parent.is_none())
            }
        };
        here || depth < 4 && path.also.as_ref().is_some_and(|also| tail_fits(pattern, also, fit, depth + 1))
    }
    if pattern.contains('.') {
        tail_fits(pattern, path, fit, 0)
    } else {
        path.rooted && path.parent.is_none() && segment_fits(pattern, &path.segment)
    }
}
