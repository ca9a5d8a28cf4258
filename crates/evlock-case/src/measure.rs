//! What a claim says of several records: how many, which came first, and how long one lasted.

use std::fmt;

use evlock_artifacts::Field;
use evlock_core::Cause;
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::Value;

use crate::{
    claim::{scalar, word},
    subject::claimable,
};

/// Both ends count.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Bounds<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_least: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<T>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Count {
    #[serde(flatten)]
    pub bounds: Bounds<u64>,
    /// Counts the values of this field, in place of the records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distinct: Option<Field>,
}

impl<T: Copy + PartialOrd> Bounds<T> {
    fn read(name: &str, value: &Value, parse: fn(&str, &Value) -> Result<T, Cause>) -> Result<Self, Cause> {
        let Value::Object(given) = value else {
            return parse(name, value).map(|one| Self { at_least: Some(one), at_most: Some(one) });
        };
        let (mut bounds, wanted) =
            (Self { at_least: None, at_most: None }, "`exactly`, or `at_least` and `at_most`");
        for (key, value) in given.iter().filter(|(key, _)| (name, key.as_str()) != ("count", "distinct")) {
            let ends = match word(key).as_str() {
                "exactly" => vec![&mut bounds.at_least, &mut bounds.at_most],
                "at_least" => vec![&mut bounds.at_least],
                "at_most" => vec![&mut bounds.at_most],
                _ => return Err(format!("`{name}` has `{key}`, and takes {wanted}").into()),
            };
            let bound = parse(name, value)?;
            if ends.into_iter().any(|end| end.replace(bound).is_some()) {
                return Err(format!("`{name}` takes {wanted}, and not both").into());
            }
        }
        match (bounds.at_least, bounds.at_most) {
            (None, None) => Err(format!("`{name}` needs {wanted}").into()),
            (Some(least), Some(most)) if least > most => {
                Err(format!("`{name}`: `at_least` is above `at_most`").into())
            }
            _ => Ok(bounds),
        }
    }

    pub fn hold(&self, value: T) -> bool {
        self.at_least.is_none_or(|least| least <= value) && self.at_most.is_none_or(|most| value <= most)
    }
}

impl<T: fmt::Display + PartialEq> fmt::Display for Bounds<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.at_least, &self.at_most) {
            (Some(least), Some(most)) if least == most => write!(f, "exactly {least:#}"),
            (Some(least), Some(most)) => write!(f, "{least:#} to {most:#}"),
            (Some(least), None) => write!(f, "at least {least:#}"),
            (None, most) => most.iter().try_for_each(|most| write!(f, "at most {most:#}")),
        }
    }
}

fn field(name: &str, value: &Value) -> Result<Field, Cause> {
    let text = word(&scalar(name, value)?);
    claimable(&text).ok_or(format!("`{name}`: `{text}` is not a field of a claim").into())
}

pub(crate) fn count(value: &Value) -> Result<Count, Cause> {
    let whole = |name: &str, value: &Value| {
        scalar(name, value)?.parse().or(Err(format!("`{name}` must be a whole number").into()))
    };
    let bounds = Bounds::read("count", value, whole)?;
    if (bounds.at_least, bounds.at_most) == (Some(0), None) {
        return Err("`count`: at least 0 says nothing".into());
    }
    Ok(Count { bounds, distinct: value.get("distinct").map(|name| field("distinct", name)).transpose()? })
}

pub(crate) fn length(name: &str, value: &Value) -> Result<SignedDuration, Cause> {
    let length = scalar(name, value)?.parse().ok().filter(|length: &SignedDuration| !length.is_negative());
    length.ok_or(format!("`{name}` must be a length of time, such as 90s, 30m or 2h").into())
}

pub(crate) fn duration(value: &Value) -> Result<Bounds<SignedDuration>, Cause> {
    Bounds::read("duration", value, length)
}

/// The fields that the records have in common among which one is first or last. With none, all the claim's.
pub(crate) fn among(name: &str, value: &Value) -> Result<Option<Vec<Field>>, Cause> {
    match value {
        Value::Bool(is_so) => Ok(is_so.then(Vec::new)),
        Value::Array(names) => names.iter().map(|one| field(name, one)).collect::<Result<_, _>>().map(Some),
        one => Ok(Some(vec![field(name, one)?])),
    }
}
