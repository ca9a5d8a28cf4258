//! The dotted names of library values, and the patterns that models match them with.

use std::{borrow::Cow, rc::Rc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use crate::ir::Name;

/// How a value was reached: `child_process.exec`, `HttpServletResponse.getWriter.println`.
pub(crate) struct Path {
    pub segment: Name,
    pub parent: Option<Rc<Path>>,
    /// Another name for the same value, such as the one it had before it got a declared type.
    pub also: Option<Rc<Path>>,
    /// Whether it begins with an import, a global or a type, and not with some variable's name.
    pub rooted: bool,
}

impl Path {
    pub fn variable(name: &str) -> Rc<Self> {
        Rc::new(Self { segment: name.into(), parent: None, also: None, rooted: false })
    }

    pub fn global(dotted: &str, also: Option<Rc<Self>>) -> Rc<Self> {
        let (above, last) = dotted.rsplit_once('.').unwrap_or(("", dotted));
        let link = |parent, segment: &str| {
            Some(Rc::new(Self { segment: segment.into(), parent, also: None, rooted: true }))
        };
        let parent = above.split('.').filter(|segment| !segment.is_empty()).take(16).fold(None, link);
        Rc::new(Self { segment: last.into(), parent, also, rooted: true })
    }

    pub fn below(parent: Option<Rc<Self>>, segment: &Name) -> Rc<Self> {
        let parent = parent.unwrap_or_else(|| Self::variable(""));
        Rc::new(Self { segment: segment.clone(), rooted: parent.rooted, parent: Some(parent), also: None })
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

/// A dotted pattern matches the end of a path. A bare name matches only a global.
pub(crate) fn fits(pattern: &str, path: &Path) -> bool {
    fn tail_fits(pattern: &str, path: &Path, depth: usize) -> bool {
        let here = match pattern
            .bytes()
            .rposition(|byte| byte == b'.')
            .map(|dot| (&pattern[..dot], &pattern[dot + 1..]))
        {
            Some((above, last)) => {
                segment_fits(last, &path.segment)
                    && path.parent.as_ref().is_some_and(|parent| tail_fits(above, parent, 0))
            }
            None => segment_fits(pattern, &path.segment),
        };
        here || depth < 4 && path.also.as_ref().is_some_and(|also| tail_fits(pattern, also, depth + 1))
    }
    if pattern.contains('.') {
        tail_fits(pattern, path, 0)
    } else {
        path.rooted && path.parent.is_none() && segment_fits(pattern, &path.segment)
    }
}
