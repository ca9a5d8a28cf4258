//! What a claim asks of a field under the source's own name.

use std::fmt;

use evlock_artifacts::{Field, Record};
use evlock_core::{Cause, text::shortened};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{claim::scalar, compare::Fit, mention::has_word, spelling::folded, subject::user_parts};

/// The ways in which exports nest a Windows event's fields.
const NESTINGS: [&str; 6] =
    ["Event.", "EventData.", "System.", "UserData.", "winlog.event_data.", "event_data."];
const MOST_ALTERNATIVES: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Condition {
    Is(String),
    AnyOf(Vec<String>),
    Contains { contains: String },
}

fn unnested(name: &str) -> &str {
    NESTINGS.iter().fold(name, |name, nesting| name.strip_prefix(nesting).unwrap_or(name))
}

/// The values of a field, by the source's name for it.
pub(crate) fn values_named<'a>(record: &'a Record, name: &str) -> Vec<&'a str> {
    let named = |is_it: &dyn Fn(&str) -> bool| {
        Vec::from_iter(record.whole.iter().filter(|said| is_it(said.name)).map(|said| said.value))
    };
    match named(&|own| own == name) {
        none if none.is_empty() && record.get(Field::EventId).is_some() => {
            let name = name.replace(".#attributes", "");
            // The event's data and its `System` may each have a `Level`.
            let is_of_system = name.contains("System.");
            named(&|own| unnested(own) == unnested(&name) && (own.starts_with("System.") || !is_of_system))
        }
        values => values,
    }
}

pub(crate) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().filter(|number: &u64| number.to_string() == text),
    }
}

/// Whether at least half of `text` stands at an end of `part`.
fn straddles(part: &str, text: &str) -> bool {
    text.char_indices().any(|(at, _)| {
        if 2 * at >= text.len() { part.ends_with(&text[..at]) } else { part.starts_with(&text[at..]) }
    })
}

impl Condition {
    pub fn read(name: &str, value: &Value) -> Result<Self, Cause> {
        match value {
            Value::Array(items) if (1..=MOST_ALTERNATIVES).contains(&items.len()) => {
                Ok(Self::AnyOf(items.iter().map(|item| scalar(name, item)).collect::<Result<_, _>>()?))
            }
            Value::Object(test) if test.len() == 1 && test.contains_key("contains") => {
                let contains = test["contains"].as_str().map_or_else(|| scalar(name, &test["contains"]), |text| Ok(text.into()))?;
                if contains.trim().is_empty() { Err(format!("`{name}`: `contains` is empty").into()) } else { Ok(Self::Contains { contains }) }
            }
            _ => scalar(name, value).map(Self::Is).map_err(|_| {
                format!("`{name}` must be a value, a list of up to {MOST_ALTERNATIVES}, or `{{contains: TEXT}}`; write nested names with dots").into()
            }),
        }
    }

    pub fn values(&self) -> &[String] {
        match self {
            Self::Is(value) | Self::Contains { contains: value } => std::slice::from_ref(value),
            Self::AnyOf(values) => values,
        }
    }

    fn is_met(&self, value: &str, spell: fn(&str) -> String) -> bool {
        let value = spell(value);
        self.values().iter().map(|wanted| spell(wanted)).any(|wanted| match self {
            Self::Contains { .. } => value.contains(&wanted),
            // YAML reads `0x3e7` as a number.
            _ => value.trim() == wanted || number(&wanted).is_some() && number(&value) == number(&wanted),
        })
    }

    pub fn fit(&self, name: &str, values: &[&str], record: &Record) -> Fit {
        let any = |spell| values.iter().any(|value| self.is_met(value, spell));
        match values.first() {
            None => Fit::Differs(format!("has no {name}")),
            _ if any(str::to_owned) => Fit::Agrees,
            _ if record.get(Field::EventId).is_some() && any(folded) => {
                Fit::Nearly(format!("the letter case of {name}, which Windows ignores"))
            }
            Some(first) => Fit::Differs(format!("has the {name} {}", shortened(first, 200))),
        }
    }

    /// In any spelling; or anywhere in a record that has no such field, since the name may be misspelled.
    pub fn may_be_met(&self, values: &[&str], record: &Record) -> bool {
        let bare = |text: &str| {
            folded(text).replace(|c: char| c.is_whitespace() || "\"'{}`^".contains(c), "").replace(".exe", "")
        };
        match (values, self) {
            ([], Self::Contains { .. }) => record.texts().any(|text| self.is_met(text, bare)),
            ([], _) => record
                .texts()
                .map(folded)
                .any(|text| self.values().iter().any(|value| has_word(&text, &folded(value)))),
            (_, Self::Contains { contains }) => {
                // PowerShell logs a long script in several events.
                let is_in_parts = record.whole.get("MessageTotal").is_some_and(|total| total != "1");
                let mut texts = values.iter().copied().chain(record.whole.get("decoded_command"));
                texts.any(|text| {
                    self.is_met(text, bare) || is_in_parts && straddles(&bare(text), &bare(contains))
                })
            }
            _ => values.iter().any(|value| {
                self.is_met(value, bare)
                    || self.is_met(value, |text| folded(user_parts(text).0))
                    || self.values().iter().any(|part| has_word(&folded(value), &folded(part)))
            }),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if matches!(self, Self::Contains { .. }) { "containing " } else { "" };
        write!(f, "{verb}{}", self.values().join(" or "))
    }
}
