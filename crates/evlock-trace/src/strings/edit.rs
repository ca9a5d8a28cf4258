//! What a step does to the text that passes through it.

use std::collections::BTreeMap;

use super::{Charset, Pattern};

/// How a character is spelled so that it loses its meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Escape {
    /// `&#60;`
    Entity,
    /// `%3C`
    Percent,
    /// `\<`, and `\n` for a newline.
    Backslash,
    /// `\x3c`
    Hex,
    /// `\3c`
    Ldap,
    /// `''`
    Double,
    /// `'"'"'`, between a shell's single quotes.
    Requote,
    Drop,
}

impl Escape {
    fn of(self, c: char) -> String {
        let code = c as u32;
        match self {
            Self::Entity => format!("&#{code};"),
            Self::Percent => format!("%{code:02X}"),
            Self::Backslash if c == '\n' => r"\n".into(),
            Self::Backslash if !c.is_control() => format!(r"\{c}"),
            Self::Backslash | Self::Hex => format!(r"\x{code:02x}"),
            Self::Ldap => format!(r"\{code:02x}"),
            Self::Double => format!("{c}{c}"),
            Self::Requote => format!("'\"{c}\"'"),
            Self::Drop => String::new(),
        }
    }
}

/// A piece of the text that replaces a match.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(String),
    Match,
}

pub(crate) enum Edit {
    /// These characters are each spelled another way.
    Map(BTreeMap<char, String>),
    Replace {
        sought: Pattern,
        with: Vec<Piece>,
        everywhere: bool,
    },
    /// Text with one of these characters does not get through.
    Refuse(Charset),
    /// One of the parts between the matches.
    Split {
        separator: Pattern,
        everywhere: bool,
    },
    /// The end of a path, from its last separator.
    LastSegment,
    Trim,
    Recase,
    /// A path with its `..` resolved.
    Normalise,
    PercentDecode,
    /// A `$` may bring in other text.
    Expand,
}

impl Edit {
    pub fn escaping(characters: Charset, escape: Escape) -> Self {
        Self::Map(characters.chars().map(|c| (c, escape.of(c))).collect())
    }

    /// The edit of one text, unless that cannot be worked out or the text does not get through.
    pub fn apply(&self, text: &str) -> Option<String> {
        Some(match self {
            Self::Map(table) => text.chars().map(|c| table.get(&c).cloned().unwrap_or(c.into())).collect(),
            Self::Replace { sought, with, everywhere } => {
                let replacement = |found: &regex::Captures<'_>| spelled(with, &found[0]);
                sought.regex()?.replacen(text, usize::from(!everywhere), replacement).into()
            }
            Self::Refuse(refused) if refused.meets(Charset::of_text(text)) => return None,
            Self::Split { separator, .. } if separator.is_match(text)? => return None,
            Self::LastSegment if text.contains(['/', '\\']) => return None,
            Self::Trim => text.trim().into(),
            Self::Normalise => normalised(text),
            Self::PercentDecode => percent_encoding::percent_decode_str(text).decode_utf8_lossy().into(),
            Self::Refuse(_) | Self::Split { .. } | Self::LastSegment | Self::Recase | Self::Expand => {
                text.into()
            }
        })
    }

    /// Whether its result never has two dots in a row.
    pub fn removes_dot_pairs(&self) -> bool {
        let is_dotless = |piece: &Piece| matches!(piece, Piece::Text(text) if !text.contains('.'));
        matches!(self, Self::Replace { sought, with, everywhere: true } if with.iter().all(is_dotless)
            && sought.alphabet() == Charset::of_text(".") && sought.consumes() && sought.finds_any(".."))
    }
}

pub(super) fn spelled(pieces: &[Piece], found: &str) -> String {
    pieces.iter().map(|piece| if let Piece::Text(text) = piece { text } else { found }).collect()
}

pub(crate) fn normalised(path: &str) -> String {
    let (root, mut kept) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        match (segment, kept.last()) {
            ("..", Some(&last)) if last != ".." => drop(kept.pop()),
            ("..", None) if !root.is_empty() => {}
            _ => kept.push(segment),
        }
    }
    format!("{root}{}", kept.join("/"))
}
