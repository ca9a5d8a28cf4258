//! `replace` and `split`, of which home-made filters are built, and the patterns that they look for.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Call, Machine,
    value::{Change, Id, Kind},
};
use crate::{
    ir::{Literal, Name},
    language::Language,
    models::{Effect, Propagator, Words},
    project::Site,
    strings::{Anchored, Dialect, Edit, Pattern, Piece},
};

const MOST_TRIED_CHARACTERS: usize = 24;
/// How a replacement names a part of the text, in any of the languages.
static GROUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$[&'`]|[$\\][0-9]+|\$\{\w+\}|(\$|\\g)<\w+>").expect("a valid pattern"));

impl<'a> Machine<'a, '_> {
    /// Notes that a result rests on what `value` holds as the source stands.
    pub(super) fn rely_on(&mut self, value: Id) {
        for kept in self.run.graph.kept(value) {
            self.run.conventions.insert((&kept.unit.path, kept.name.clone()), kept.clone());
        }
    }

    /// The letters of a pattern's flags. One that is not known is `?`.
    pub(super) fn flags_of(&self, call: &Call<'a>, argument: &Words) -> String {
        call.select(None, argument.iter()).into_iter().map(|flags| self.flag_letters(flags)).collect()
    }

    fn flag_letters(&self, flags: Id) -> String {
        let value = &self.run.graph[self.run.graph.core(flags)];
        match (&value.constant, &value.kind, value.path.as_ref().map(|path| &*path.segment)) {
            (Some(Literal::Text(letters)), ..) => letters.to_string(),
            (Some(Literal::Integer(0)), ..) => String::new(),
            (_, Kind::Derived(inputs, _), _) => inputs.iter().map(|&each| self.flag_letters(each)).collect(),
            (.., Some("I" | "IGNORECASE" | "CASE_INSENSITIVE")) => "i".into(),
            (.., Some("M" | "MULTILINE")) => "m".into(),
            (.., Some("S" | "DOTALL")) => "s".into(),
            (.., Some("A" | "ASCII" | "U" | "UNICODE")) => String::new(),
            _ => "?".into(),
        }
    }

    /// The text of a constant, and its flags if it is a compiled pattern.
    pub(super) fn pattern_text(&mut self, value: Id) -> Option<(Name, Option<Name>)> {
        let graph = &self.run.graph;
        let [core] = graph.alternatives(value)[..] else { return None };
        let found = match graph[core].constant.clone()? {
            Literal::Pattern(text, flags) => (text, Some(flags)),
            Literal::Text(text) => (text, None),
            _ => return None,
        };
        self.rely_on(value);
        Some(found)
    }

    /// The pattern and the text that Java's matcher holds.
    pub(super) fn matcher_parts(&self, matcher: Id) -> Option<(Id, Id)> {
        let made = &self.run.graph[self.run.graph.core(matcher)];
        let is_matcher = made.path.as_ref().is_some_and(|path| &*path.segment == "matcher");
        if let (&[pattern, text], true) = (made.kind.inputs(), is_matcher) {
            Some((pattern, text))
        } else {
            None
        }
    }

    pub(super) fn filtered(
        &mut self,
        rule: &'a Propagator,
        name: &str,
        receiver: Option<Id>,
        given: &[Id],
        call: &Call<'a>,
    ) -> Id {
        let site = call.site;
        let (sought, subject, replacement) =
            match (receiver.and_then(|receiver| self.matcher_parts(receiver)), given) {
                (Some((pattern, text)), _) => (Some(pattern), text, call.at(0)),
                (None, [subject, rest @ ..]) => (
                    call.select(receiver, rule.against.iter()).first().copied(),
                    *subject,
                    rest.first().copied(),
                ),
                (None, []) => {
                    return self.run.graph.unknown(format!("the result of `{name}`"), Vec::new(), site);
                }
            };
        let subject = self.contents(subject, site);
        let Some(sought) = sought else {
            let separator = Pattern::new(r"\s", "", self.language.dialect(), Anchored::Nowhere);
            let everywhere = self.language != Language::JavaScript
                && call.keywords.is_empty()
                && rule.effect == Effect::Split;
            return self.run.graph.edited(subject, Edit::Split { separator, everywhere }, name, site);
        };
        let Some((text, own_flags)) = self.pattern_text(sought) else {
            return self.unknown_filter(subject, None, replacement, site);
        };
        let flags = own_flags.as_deref().unwrap_or_default().to_owned() + &self.flags_of(call, &rule.flags);
        let is_pattern = rule.takes_pattern || own_flags.is_some();
        let pattern = if is_pattern {
            Pattern::new(&text, &flags, self.language.dialect(), Anchored::Nowhere)
        } else {
            Pattern::literal(&text)
        };
        let count =
            call.select(receiver, rule.count.iter()).first().map(|&count| self.run.graph.integer(count));
        let everywhere = match count {
            None => !rule.first_only || flags.contains('g'),
            Some(Some(count))
                if count < 0 || count == 0 && is_pattern && self.language == Language::Python =>
            {
                true
            }
            Some(Some(1)) => false,
            Some(_) if rule.effect == Effect::Split => false,
            Some(_) => return self.unknown_filter(subject, Some(pattern), replacement, site),
        };
        let edit = match replacement.filter(|_| rule.effect == Effect::Replace) {
            None => Edit::Split { separator: pattern, everywhere },
            Some(function) if self.is_callable(function) => {
                match self.tabled(&pattern, function, site).filter(|_| everywhere) {
                    Some(edit) => edit,
                    None => return self.unknown_filter(subject, Some(pattern), replacement, site),
                }
            }
            Some(value) => {
                let expands = is_pattern || self.language == Language::JavaScript;
                let with = self.pattern_text(value).and_then(|(with, _)| match expands {
                    true => pieces(&with, self.language.dialect(), &pattern),
                    false => Some(vec![Piece::Text(with.to_string())]),
                });
                match (with, self.run.graph.text(subject).filter(|_| !is_pattern && !text.is_empty())) {
                    (_, Some(template)) => {
                        // In JavaScript a `$'` in the value brings in the rest of the template.
                        let value = match self.language == Language::JavaScript
                            && self.run.graph[value].constant.is_none()
                        {
                            true => self.run.graph.edited(value, Edit::Expand, name, site),
                            false => value,
                        };
                        return self.filled(
                            subject,
                            template.splitn(if everywhere { usize::MAX } else { 2 }, &*text),
                            value,
                            site,
                        );
                    }
                    (Some(with), _) => Edit::Replace { sought: pattern, with, everywhere },
                    (None, _) => return self.unknown_filter(subject, Some(pattern), replacement, site),
                }
            }
        };
        self.run.graph.edited(subject, edit, name, site)
    }

    /// Go's `Replacer`, if each text that it looks for is one character.
    pub(super) fn replaced_in_pairs(&mut self, replacer: Id, subject: Id, site: Site<'a>) -> Id {
        self.rely_on(replacer);
        let (graph, mut table) = (&self.run.graph, std::collections::BTreeMap::new());
        let pairs = graph[graph.core(replacer)].kind.inputs();
        let is_simple = pairs.chunks(2).all(|pair| match *pair {
            [sought, with] => {
                graph.text(sought).and_then(|sought| sought.parse().ok()).zip(graph.text(with)).is_some_and(
                    |(sought, with)| {
                        table.entry(sought).or_insert(with.to_string());
                        true
                    },
                )
            }
            _ => false,
        });
        match is_simple && !table.is_empty() {
            true => self.run.graph.edited(subject, Edit::Map(table), "Replace", site),
            false => self.unknown_filter(subject, None, Some(replacer), site),
        }
    }

    /// A constant that is used as a template.
    fn filled<'t>(
        &mut self,
        template: Id,
        pieces: impl Iterator<Item = &'t str>,
        value: Id,
        site: Site<'a>,
    ) -> Id {
        let (written, mut parts) =
            (self.run.graph[self.run.graph.core(template)].site.unwrap_or(site), Vec::new());
        for piece in pieces {
            parts.extend((!parts.is_empty()).then_some(value));
            let piece = self.run.graph.literal(Literal::Text(piece.into()), written);
            parts.push(self.shared_like(template, piece));
        }
        self.joined(parts, site)
    }

    /// What a function gives for each character that a pattern can match, if each is a constant.
    fn tabled(&mut self, pattern: &Pattern, function: Id, site: Site<'a>) -> Option<Edit> {
        let characters = Vec::from_iter(pattern.alphabet().chars());
        (self.language == Language::JavaScript
            && pattern.matches_one_character()
            && characters.len() <= MOST_TRIED_CHARACTERS)
            .then_some(())?;
        let mut spelling = |c: char| {
            let found = self.run.graph.literal(Literal::Text(c.to_string().into()), site);
            let result = self.call(function, None, &Call::with(site, vec![found, found]));
            Some((c, self.pattern_text(result)?.0.to_string()))
        };
        characters.into_iter().map(&mut spelling).collect::<Option<_>>().map(Edit::Map)
    }

    fn unknown_filter(
        &mut self,
        subject: Id,
        sought: Option<Pattern>,
        replacement: Option<Id>,
        site: Site<'a>,
    ) -> Id {
        let kept = self.run.graph.derived(vec![subject], Change::Copied, site);
        // Text that has no match goes through as it is.
        let unmatched = sought.map(|separator| {
            self.run.graph.edited(kept, Edit::Split { separator, everywhere: false }, "replace", site)
        });
        let kept = self.doubted(kept, "characters that an attack needs may be removed from it", site);
        // A function that gives the replacement gets the match.
        let added = replacement.map(|value| match self.is_callable(value) {
            true => self.call(value, None, &Call { rest: Some(kept), ..Call::with(site, Vec::new()) }),
            false => match self.run.graph.text(value) {
                Some(text) => self.filled(value, GROUP.split(&text), kept, site),
                None => value,
            },
        });
        let is_constant = replacement.is_some_and(|value| self.run.graph.text(value).is_some());
        let added = self.contents_of(Vec::from_iter(added), site);
        let added = self.run.graph.derived(
            added,
            if is_constant { Change::Converted } else { Change::Unplaced },
            site,
        );
        let mixed = self.run.graph.derived(vec![kept, added], Change::Repeated, site);
        let mixed = self.run.graph.choice(unmatched.into_iter().chain([mixed]).collect());
        self.run.graph.derived(vec![mixed], Change::Joined, site)
    }
}

/// A replacement as its language reads it, unless it names a group that is not the whole match.
fn pieces(replacement: &str, dialect: Dialect, pattern: &Pattern) -> Option<Vec<Piece>> {
    let (whole, first): (&[&str], &[&str]) = match dialect {
        Dialect::JavaScript => (&["$&"], &["$1"]),
        Dialect::Python => (&[r"\g<0>"], &[r"\1", r"\g<1>"]),
        Dialect::Java | Dialect::Go => (&["$0", "${0}"], &["$1", "${1}"]),
    };
    let has_one_group =
        || pattern.matches_one_character() && pattern.regex().is_some_and(|regex| regex.captures_len() == 2);
    let (mut pieces, mut rest) = (Vec::new(), replacement);
    while let Some(c) = rest.chars().next() {
        let starts =
            |names: &[&str]| names.iter().find(|&name| rest.starts_with(name)).map(|name| name.len());
        let next = rest[c.len_utf8()..].chars().next();
        let (piece, length) = match (starts(whole).or(starts(first).filter(|_| has_one_group())), dialect, c)
        {
            (Some(length), ..) => (Piece::Match, length),
            (_, Dialect::Java, '\\') => (Piece::Text(next?.into()), 1 + next?.len_utf8()),
            (_, Dialect::Python, '\\') | (_, Dialect::JavaScript | Dialect::Go, '$') if next == Some(c) => {
                (Piece::Text(c.into()), 2)
            }
            (_, Dialect::Python, '\\') if next?.is_alphanumeric() => return None,
            (_, Dialect::JavaScript | Dialect::Java | Dialect::Go, '$') => return None,
            _ => (Piece::Text(c.into()), c.len_utf8()),
        };
        match (pieces.last_mut(), piece) {
            (Some(Piece::Text(text)), Piece::Text(more)) => *text += &more,
            (_, piece) => pieces.push(piece),
        }
        rest = &rest[length..];
    }
    Some(pieces)
}
