//! The evidence rules: which kind of record proves which type of claim.

use evlock_artifacts::{Field, Kind, Record};
use evlock_core::{Cause, data, text::Decoded, text::capitalised};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Subject, subject::HASHES};

pub(crate) const ANY_RECORD: &str = "record";
const BUILT_IN: &str = include_str!("rules.yml");

/// The built-in rules, or a file that extends them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RulesFile {
    rules: Vec<Rule>,
}

/// What settles a type of claim. One that repeats a type adds its patterns to the earlier rule.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(rename = "type")]
    pub name: String,
    /// The claim's sentence, with `{file}`, `{parent}`, `{place}`, `{source}`, `{user}`, `{actor}`, `{action}`, `{group}` or `{target}`.
    pub says: String,
    pub method: Method,
    /// The claim must give a field from each list.
    #[schemars(with = "Vec<Vec<String>>")]
    pub needs: Vec<Vec<Field>>,
    /// Whether citing records will do in place of that, since the claim is about the records themselves.
    pub or_evidence: bool,
    /// Fields that a record need not give, though it must not differ.
    #[schemars(with = "Vec<String>")]
    pub optional: Vec<Field>,
    /// Fields that have no bearing. They are left out of the sentence.
    #[schemars(with = "Vec<String>")]
    pub ignores: Vec<Field>,
    pub enough: Vec<Pattern>,
    pub not_enough: Vec<Pattern>,
    /// For a claim that names an entry and no program, the types whose records will do however the entry starts.
    pub of_entry: Vec<String>,
    /// Other kinds of record that keep an absence in doubt if they mention its subject.
    #[schemars(with = "Vec<String>")]
    pub traces: Vec<Kind>,
    /// For an absence, logging must cover the type, or a kind from each list. With none, any kind that is enough.
    #[schemars(with = "Vec<Vec<String>>")]
    pub logged_as: Vec<Vec<Kind>>,
    /// For each of those lists, the channels that keep such records, should the case hold none yet.
    pub kept_in: Vec<Vec<String>>,
    /// Channels that hold only a few sorts of such events, and so show no absence.
    pub partly_in: Vec<String>,
    /// Whether it is a state, so that a record from outside the period keeps an absence in doubt.
    pub lasts: bool,
    /// The types to offer in its place, the strongest first.
    pub weaker: Vec<String>,
    pub settle: String,
    pub leaves_open: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Method {
    /// One record confirms every field.
    #[default]
    Record,
    /// A process and its parent are tied together.
    Lineage,
    /// Logging covered the period, and nothing in it can be the thing denied.
    Absence,
    /// A person decides.
    Approval,
}

/// A sort of record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pattern {
    #[schemars(with = "Vec<String>")]
    pub kinds: Vec<Kind>,
    /// Its outcome is one of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcome: Vec<String>,
    /// Its outcome is none of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<String>,
    /// It gives a field from each list, and not as zero.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Vec<String>>")]
    pub has: Vec<Vec<Field>>,
    /// Fields with exactly these values, such as a provider and an event id.
    #[serde(rename = "where", skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub exactly: std::collections::BTreeMap<Field, String>,
    /// Why it is not enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    /// What stays unestablished though it is enough. Such a record refutes no absence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaves_open: Option<String>,
}

impl Pattern {
    pub fn of(kinds: &[Kind]) -> Self {
        Self { kinds: kinds.into(), ..Self::default() }
    }

    pub fn fits(&self, record: &Record) -> bool {
        let outcome_in = |words: &[String]| words.iter().any(|word| record.get(Field::Outcome) == Some(word));
        self.kinds.contains(&record.kind)
            && (self.outcome.is_empty() || outcome_in(&self.outcome))
            && !outcome_in(&self.unless)
            && self
                .has
                .iter()
                .all(|any| any.iter().any(|&field| record.get(field).is_some_and(|value| value != "0")))
            && self.exactly.iter().all(|(&field, value)| record.get(field) == Some(value))
    }
}

impl Rule {
    pub fn accepts(&self, record: &Record) -> bool {
        self.enough.iter().any(|pattern| pattern.fits(record))
    }

    /// Whether it is about what an account did or underwent, and not about a file or a place.
    pub fn is_of_accounts(&self) -> bool {
        self.needs.iter().flatten().any(|&field| field == Field::User)
    }

    pub fn is_about_entry(&self, subject: &Subject) -> bool {
        let names_a_program =
            [Field::Path, Field::Name, Field::CommandLine].iter().any(|&field| subject.has(field));
        !self.of_entry.is_empty() && subject.has(Field::Target) && !names_a_program
    }

    pub fn proving_kinds(&self) -> impl Iterator<Item = Kind> {
        self.enough.iter().flat_map(|pattern| pattern.kinds.iter().copied())
    }

    pub fn left_open_by(&self, record: &Record) -> Option<String> {
        self.enough.iter().find(|pattern| pattern.fits(record))?.leaves_open.clone()
    }

    /// The fields of which the subject should give one, and gives none.
    pub fn lacking(&self, subject: &Subject) -> Option<&[Field]> {
        self.needs.iter().find(|any| !any.iter().any(|&field| subject.has(field))).map(Vec::as_slice)
    }

    /// The claim in words. Every field of the subject stands in it, and nothing else does.
    pub fn sentence(&self, subject: &Subject) -> String {
        let mut rest = subject.fields.clone();
        let mut sentence = String::new();
        let says = if self.is_about_entry(subject) { "The entry {target} was set up" } else { &self.says };
        for (index, part) in says.split(['{', '}']).enumerate() {
            let (fields, otherwise): (&[Field], _) = match part {
                _ if index % 2 == 0 => (&[], part),
                "file" => (&[Field::Path, Field::Name, Field::Sha256, Field::Sha1, Field::Md5], "something"),
                "parent" => (&[Field::ParentPath, Field::ParentName], "a process"),
                "place" => (&[Field::Url, Field::Domain, Field::Ip], "some place"),
                "user" => (&[Field::User], "someone"),
                "actor" => (&[Field::Actor, Field::User], "someone"),
                "action" => (&[Field::Action], "a call"),
                "group" => (&[Field::Group], "a group"),
                "target" => (&[Field::Target], "something"),
                "source" => (&[Field::SourceIp], "some address"),
                _ => (&[], part),
            };
            let opens = sentence.is_empty();
            sentence += &match fields.iter().find_map(|field| rest.remove_entry(field)) {
                Some((field, hash)) if HASHES.contains(&field) => {
                    format!("{} file with {} {hash}", if opens { "The" } else { "the" }, field.as_str())
                }
                Some((_, value)) => value,
                None if opens => capitalised(otherwise),
                None => otherwise.into(),
            };
        }
        sentence.extend(rest.remove(&Field::Host).map(|host| format!(" on {host}")));
        sentence += &match (subject.after, subject.before) {
            (Some(after), Some(before)) => format!(" between {after} and {before}"),
            (Some(after), None) => format!(" at or after {after}"),
            (None, Some(before)) => format!(" at or before {before}"),
            (None, None) => String::new(),
        };
        let mut rest: Vec<_> =
            rest.iter().map(|(field, value)| format!("{} {value}", field.as_str())).collect();
        rest.extend(
            subject.contains.iter().map(|(field, text)| format!("{} containing {text}", field.as_str())),
        );
        rest.extend(subject.conditions.iter().map(|(name, condition)| format!("{name} {condition}")));
        if rest.is_empty() { sentence } else { format!("{sentence} ({})", rest.join(", ")) }
    }
}

#[derive(Debug, Clone)]
pub struct Rules {
    all: Vec<Rule>,
    text: String,
}

impl Default for Rules {
    fn default() -> Self {
        let mut rules = Self { all: Vec::new(), text: String::new() };
        rules.extend(BUILT_IN.as_bytes()).expect("the built-in rules are tested");
        let any_record =
            rules.all.iter_mut().filter(|rule| rule.name == ANY_RECORD).flat_map(|rule| &mut rule.enough);
        any_record.for_each(|pattern| pattern.kinds = Kind::ALL.into());
        rules
    }
}

impl Rules {
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        let RulesFile { rules } = data::settings(bytes)?;
        for added in rules {
            let name = added.name.clone();
            if added.enough.iter().chain(&added.not_enough).any(|pattern| pattern.kinds.is_empty()) {
                return Err(format!("`{name}` has a pattern with no `kinds`").into());
            }
            match self.all.iter_mut().find(|rule| rule.name == name) {
                Some(rule) if rule.method == Method::Approval => {
                    return Err(format!("`{name}` always waits for a person, and cannot be extended").into());
                }
                Some(rule) => {
                    rule.enough.extend(added.enough);
                    rule.traces.extend(added.traces);
                    rule.not_enough.splice(0..0, added.not_enough);
                }
                None if added.method != Method::Approval
                    && (added.needs.is_empty() || added.enough.is_empty())
                    || name.is_empty()
                    || added.says.is_empty() =>
                {
                    return Err(format!(
                        "the new type `{name}` must have `type`, `says`, `needs` and `enough`"
                    )
                    .into());
                }
                None => self.all.push(added),
            }
        }
        let separator = if self.text.is_empty() { "" } else { "---\n" };
        let text = Decoded::new(bytes)?.text;
        self.text += &format!("{separator}{}", &text[data::unfenced(&text)]);
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Rule> {
        self.all.iter().find(|rule| rule.name == name)
    }

    pub(crate) fn names(&self) -> String {
        self.all.iter().map(|rule| rule.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// As they were written, each file a YAML document.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// As they apply.
    pub fn merged(&self) -> RulesFile {
        RulesFile { rules: self.all.clone() }
    }
}
