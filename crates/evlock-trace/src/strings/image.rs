//! What each character of a text has become by the time that it reaches a sink.

use std::collections::BTreeMap;

use super::{Charset, Edit, Piece, edit::spelled};

/// Stands between parts of a spelling that may be cut apart.
const CUT: char = '\u{80}';
/// A longer spelling, as a loop makes, counts as any text.
const LONGEST_SPELLING: usize = 40;

/// The edits between a value and a sink, as one. The default changes nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Image {
    spellings: BTreeMap<char, String>,
    /// Text with one of these does not get through.
    refused: Charset,
    /// These may become anything.
    wild: Charset,
    /// Whether only some part of the text may get through.
    pub cut: bool,
    /// Whether characters may meet that were apart, or the text may get another start or end.
    pub reshaped: bool,
}

impl Image {
    pub fn is_decoded(&self) -> bool {
        self.wild != Charset::NONE
    }

    /// Whether nothing is changed or put in.
    pub fn is_verbatim(&self) -> bool {
        !self.is_decoded() && self.spellings.is_empty()
    }

    /// The texts that `c` can give, each of which may stand alone; or nothing, if it can give any.
    pub fn of(&self, c: char) -> Option<Vec<String>> {
        match self.spellings.get(&c) {
            _ if self.refused.has(c) => Some(Vec::new()),
            _ if self.wild.has(c) => None,
            Some(spelling) => Some(spelling.split(CUT).map(String::from).collect()),
            None => Some(vec![c.into()]),
        }
    }

    /// The likeliest image of a constant, and whether it is certain.
    pub fn of_constant(&self, text: &str) -> (String, bool) {
        let spelling = |c| {
            self.spellings
                .get(&c)
                .filter(|spelling| !(spelling.contains(CUT) || self.cut && spelling.is_empty()))
        };
        let is_certain = |c| !self.wild.has(c) && self.spellings.contains_key(&c) == spelling(c).is_some();
        (
            text.chars().map(|c| spelling(c).cloned().unwrap_or(c.into())).collect(),
            text.chars().all(is_certain),
        )
    }

    /// All that text of these characters can give.
    pub fn reach(&self, characters: Charset) -> Charset {
        let of = |c| self.of(c).map_or(Charset::ALL, |texts| Charset::of_text(&texts.concat()));
        characters.chars().map(of).fold(Charset::NONE, Charset::union)
    }

    pub fn refusing(&self, characters: Charset) -> Self {
        Self { refused: self.refused.union(characters), ..self.clone() }
    }

    pub fn after_cut(&self) -> Self {
        Self { cut: true, reshaped: true, ..self.clone() }
    }

    /// For a step that may spell any character with others.
    pub fn after_decoding() -> Self {
        Self { wild: Charset::ALL, cut: true, reshaped: true, ..Self::default() }
    }

    /// The image of a text that goes through `edit` first.
    pub fn after(&self, edit: &Edit) -> Self {
        match edit {
            Edit::Map(table) => self.respelled(|c| table.get(&c).cloned()),
            Edit::Replace { sought, with, everywhere: true } if sought.matches_one_character() => {
                let found = sought.alphabet();
                self.respelled(|c| found.has(c).then(|| spelled(with, &c.to_string())))
            }
            // Any character of a match may stand for the whole replacement, or be left as it is.
            Edit::Replace { sought, with, everywhere } => {
                let (found, apart) = (
                    sought.alphabet(),
                    with.iter().flat_map(|piece| [piece.clone(), Piece::Text(CUT.into())]),
                );
                let (apart, goes) = (Vec::from_iter(apart), *everywhere && sought.consumes());
                let found = if sought.consumes() { found } else { Charset::ALL };
                self.after_cut().respelled(|c| {
                    let own = c.to_string();
                    found.has(c).then(|| {
                        spelled(&apart, &own) + if goes && sought.finds_any(&own) { "" } else { &own }
                    })
                })
            }
            Edit::Refuse(refused) => self.refusing(*refused),
            Edit::Split { separator, everywhere } => {
                let is_gone =
                    |c: char| *everywhere && separator.consumes() && separator.finds_any(&c.to_string());
                self.after_cut().respelled(|c| is_gone(c).then(String::new))
            }
            Edit::LastSegment => self.after_cut().respelled(|c| (c == '/').then(String::new)),
            Edit::Trim => Self { reshaped: true, ..self.clone() },
            Edit::Normalise => self.clone(),
            Edit::Recase => {
                let is_special =
                    |c: char| self.spellings.contains_key(&c) || self.wild.has(c) || self.refused.has(c);
                let both = |c: char| [c.to_ascii_lowercase(), c.to_ascii_uppercase()];
                let image = self.respelled(|c| {
                    (c.is_ascii_alphabetic() && both(c).into_iter().any(is_special))
                        .then(|| format!("{}{CUT}{}", both(c)[0], both(c)[1]))
                });
                Self { reshaped: self.reshaped, ..image }
            }
            Edit::Expand => Self { wild: self.wild.union(Charset::of_text("$")), ..self.clone() },
            Edit::PercentDecode => {
                Self { wild: self.wild.union(Charset::of_text("%+")), ..self.after_cut() }.decoding_again()
            }
        }
    }

    /// A check on decoded text says nothing of the signs that spelled it.
    fn decoding_again(mut self) -> Self {
        self.refused = self.refused.without(Charset::of_text("%+"));
        self
    }

    fn respelled(&self, spelling: impl Fn(char) -> Option<String>) -> Self {
        let mut image = Self { reshaped: true, ..self.clone() };
        for (c, first) in Charset::ALL.chars().filter_map(|c| Some((c, spelling(c)?))) {
            let (own, parts) =
                (Charset::from_iter([c]), first.chars().filter(|&part| !self.refused.has(part)));
            // A spelling that is refused in part is taken as cut there, which can only add to its harm.
            let is_cut = self.cut || first.chars().any(|part| self.refused.has(part));
            let parts = parts.map(|part| self.spellings.get(&part).cloned().unwrap_or(part.into()));
            let whole = Vec::from_iter(parts).join(&if is_cut { CUT.into() } else { String::new() });
            let is_wild = self.wild.without(self.refused).meets(Charset::of_text(&first))
                || whole.len() > LONGEST_SPELLING;
            image.refused = image.refused.without(own);
            image.wild = if is_wild { image.wild.union(own) } else { image.wild.without(own) };
            image.spellings.insert(c, if is_wild { c.into() } else { whole });
        }
        image
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strings::Escape;

    #[test]
    fn edits_are_composed_in_the_order_in_which_they_run() {
        let escape = |characters| Edit::escaping(Charset::of_text(characters), Escape::Backslash);
        let (quote, backslash) = (escape("'"), escape("\\"));
        assert_eq!(Image::default().after(&quote).after(&backslash).of('\''), Some(vec![r"\'".into()]));
        assert_eq!(Image::default().after(&backslash).after(&quote).of('\''), Some(vec![r"\\'".into()]));
        assert_eq!(Image::default().after_cut().after(&quote).of('\''), Some(vec!["\\".into(), "'".into()]));
        let encode = Edit::escaping(Charset::of_text("<"), Escape::Percent);
        assert_eq!(Image::default().after(&Edit::PercentDecode).after(&encode).of('<'), None);
    }
}
