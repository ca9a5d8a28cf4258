//! JSON that is parsed one item at a time, so that each keeps its place and a large file costs little.

use std::{collections::BTreeMap, fmt, ops::Range};

use evlock_core::{Cause, ErrorCode, data};
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};

use super::items::{MOST_FINDINGS, ReadError, too_many};

/// Parsed, a JSON value takes up to sixteen times its text.
const LARGEST_VALUE: usize = 16 << 20;

pub(super) type RawObject<'a> = BTreeMap<String, &'a RawValue>;

/// Where `part`, which was parsed out of `text`, lies in it.
pub(super) fn range_in(text: &str, part: &RawValue) -> Range<usize> {
    evlock_core::text::range_in(text.as_bytes(), part.get().as_bytes())
}

/// The items of a list, each still unparsed; null is an empty list. Too many are refused before any is read.
pub(super) fn raw_list<'a>(list: &'a RawValue, at: &str) -> Result<Vec<&'a RawValue>, ReadError> {
    struct Bounded;
    impl<'de> Visitor<'de> for Bounded {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let first = std::iter::from_fn(|| items.next_element().transpose()).take(MOST_FINDINGS + 1);
            let first: Vec<_> = first.collect::<Result<_, _>>()?;
            while first.len() > MOST_FINDINGS && items.next_element::<IgnoredAny>()?.is_some() {}
            Ok(first)
        }
    }
    match serde_json::Deserializer::from_str(list.get()).deserialize_any(Bounded) {
        Ok(items) if items.len() > MOST_FINDINGS => Err(too_many()),
        read => read.map_err(|_| ReadError::Refused(format!("{at}: must be a list").into())),
    }
}

/// The text of one value, if it is small enough to parse.
pub(super) fn bounded(value: &str) -> Result<&str, Cause> {
    match value.len() {
        ..=LARGEST_VALUE => Ok(value),
        _ => Err(ErrorCode::OverLimit
            .because(format!("it is larger than the limit of {} MiB for one value", LARGEST_VALUE >> 20))),
    }
}

pub(super) fn item(text: &str) -> Result<Value, Cause> {
    data::json(bounded(text)?).map_err(|error| error.to_string().into())
}

/// The value under `key`, or null.
pub(super) fn parsed(object: &RawObject<'_>, key: &str) -> Result<Value, ReadError> {
    let text = bounded(object.get(key).map_or("null", |raw| raw.get()));
    Ok(serde_json::from_str(text.map_err(|cause| ReadError::Refused(cause.at(key)))?).unwrap_or_default())
}
