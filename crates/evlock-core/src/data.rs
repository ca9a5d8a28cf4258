//! JSON and YAML, read strictly and written safely.

use std::{borrow::Cow, fmt, ops::Range};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, MergeKeyPolicy, Spanned};

pub use crate::json::{digest, line, pretty, write_line, write_pretty, written};
use crate::{
    Cause, ErrorCode,
    text::{Decoded, code_blocks, shortened},
};

const DEEPEST_YAML: usize = 32;
/// It cannot be counted before it is parsed, and takes tens of times its size in memory.
const LARGEST_YAML: usize = 32 << 20;
/// The same holds for Markdown, and no model writes this much.
const LARGEST_FENCED: usize = 8 << 20;

/// A value with no repeated and no non-string keys. A plain `Value` keeps the last of two equal
/// keys and turns `1:` into `"1"`, both in silence.
struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Self)
    }
}

struct StrictVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {
        $(fn $method<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a mapping")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Strict(value)| value))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(Strict(key)) = entries.next_key()? {
            let Value::String(key) = key else {
                return Err(de::Error::custom(format!("the key {key} is not a string")));
            };
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("duplicate key `{key}`")));
            }
            map.insert(key, entries.next_value::<Strict>()?.0);
        }
        Ok(map.into())
    }
}

fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T, Cause> {
    if text.len() > LARGEST_YAML {
        return Err(ErrorCode::OverLimit.because(format!(
            "it is larger than the limit of {} MiB for YAML; write it as JSON",
            LARGEST_YAML >> 20
        )));
    }
    // No honest text has more nodes than bytes, and aliases may add only a little.
    let nodes = text.len() + 1000;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST_YAML,
            max_nodes: nodes,
            max_events: 2 * nodes,
            max_total_scalar_bytes: 2 * text.len() + (1 << 20),
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 20_000 },
        duplicate_keys: DuplicateKeyPolicy::Error,
        merge_keys: MergeKeyPolicy::Error,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        reject_unsupported_tags: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        // The parser says what it counted, and not what is allowed.
        let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        if cause.contains("Depth {") || cause.starts_with("recursion limit") {
            ErrorCode::OverLimit
                .because(format!("it is nested past the limit of {DEEPEST_YAML} levels: {cause}"))
        } else if cause.starts_with("YAML document too large") {
            ErrorCode::OverLimit.because(format!(
                "its aliases pass the limit of 20,000 events, or outgrow the text itself: {cause}"
            ))
        } else {
            cause.into()
        }
    })
}

/// Reads one YAML document. Repeated or non-string keys, merge keys, unknown tags and alias bombs
/// are refused.
pub fn yaml(text: &str) -> Result<Value, Cause> {
    from_yaml(text).map(|Strict(value)| value)
}

/// Reads a YAML list, giving each item the bytes from its start to the next one's.
pub fn yaml_list(text: &str) -> Result<Vec<(Value, Range<usize>)>, Cause> {
    let items: Vec<Spanned<Strict>> = from_yaml(text)?;
    let start_of = |item: &Spanned<Strict>| item.referenced.span().byte_offset().unwrap_or(0) as usize;
    let starts: Vec<usize> = items.iter().map(|item| text.floor_char_boundary(start_of(item))).collect();
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Ok((items.into_iter().zip(starts.iter().zip(ends)))
        .map(|(item, (&start, end))| (item.value.0, start..end.max(start)))
        .collect())
}

/// Reads JSON, refusing repeated keys.
pub fn json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(|Strict(value)| value)
}

/// Reads a settings file, in YAML or JSON.
pub fn settings<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Cause> {
    let text = Decoded::new(bytes)?.text;
    read_part(&text, unfenced(&text))
}

/// [`settings`] for what a model may have written: it often puts words around its code block.
pub fn drafted<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Cause> {
    let text = Decoded::new(bytes)?.text;
    read_part(&text, code_block(&text).map_or(0..text.len(), |(inside, _)| inside))
}

fn read_part<T: DeserializeOwned>(whole: &str, part: Range<usize>) -> Result<T, Cause> {
    // An error then gives the line of the whole.
    let text = &match whole[..part.start].matches('\n').count() {
        0 => Cow::Borrowed(&whole[part]),
        lines_above => Cow::Owned("\n".repeat(lines_above) + &whole[part]),
    };
    let value = match text.trim_start().starts_with(['{', '[']).then(|| json(text)) {
        Some(Ok(value)) => Ok(value),
        Some(Err(error)) if error.to_string().starts_with("recursion limit") => Err(ErrorCode::OverLimit
            .because(format!("it is nested past the limit of 128 levels, at line {}", error.line()))),
        _ => yaml(text),
    };
    value.and_then(typed).map_err(|cause| match misplaced_space(text) {
        Some(line) => format!("{cause}; line {line} has a no-break space where a plain one belongs").into(),
        None => cause,
    })
}

/// Where the inside of a text's only Markdown code block lies, and whether there are words around it.
fn code_block(text: &str) -> Option<(Range<usize>, bool)> {
    if text.len() > LARGEST_FENCED {
        return None;
    }
    // One that is indented stands inside a YAML value.
    let is_outer = |start: usize| text[..start].ends_with('\n') || text[..start].trim().is_empty();
    let mut blocks = code_blocks(text).into_iter().filter(|block| is_outer(block.whole.start));
    let (Some(block), None) = (blocks.next(), blocks.next()) else { return None };
    let has_words =
        !text[..block.whole.start].trim().is_empty() || !text[block.whole.end..].trim().is_empty();
    block.is_closed().then_some((block.inside, has_words))
}

/// The part of a text that is inside the code block which a model may have made of it.
pub fn unfenced(text: &str) -> Range<usize> {
    let block = text.trim_start().starts_with(['`', '~']).then(|| code_block(text)).flatten();
    block.filter(|(_, has_words)| !has_words).map_or(0..text.len(), |(inside, _)| inside)
}

/// Text that is copied from a web page looks right, and YAML reads it otherwise.
fn misplaced_space(text: &str) -> Option<usize> {
    let has_one =
        |line: &str| line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}');
    text.lines().position(has_one).map(|index| index + 1)
}

/// `value` as a `T`, or an error that names the key at fault.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, Cause> {
    let is_empty = value.is_null();
    serde_path_to_error::deserialize(value).map_err(|error| match error.inner().to_string() {
        _ if is_empty => "it is empty".into(),
        cause if cause.starts_with("unknown field") => cause.into(),
        _ => error.to_string().into(),
    })
}

/// Text as it stands, and any other value as JSON writes it.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The items of a list; any other value but null is a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// Drops the keys that have no value, as when every item of a list is commented out.
pub fn without_blanks(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}

/// Reads `7`, `7.0` or `"7"`, for `deserialize_with`.
pub fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let given = Value::deserialize(deserializer)?;
    let text = plain(&given);
    let digits = text.trim();
    let number = digits.strip_suffix(".0").unwrap_or(digits).parse::<u64>().map(Value::from);
    T::deserialize(number.unwrap_or(given))
        .map_err(|_| de::Error::custom(format!("{} is not a whole number in range", shortened(digits, 40))))
}

/// The items of a list of claims, bare or under `claims`.
pub fn claim_list(bytes: &[u8]) -> Result<Vec<Value>, Cause> {
    const MOST_CLAIMS: usize = 100_000;
    #[derive(Deserialize)]
    struct Wrapped {
        claims: Vec<de::IgnoredAny>,
    }
    let within = |count| match count {
        ..=MOST_CLAIMS => Ok(()),
        _ => Err(ErrorCode::OverLimit.because(format!("it has more than the limit of {MOST_CLAIMS} claims"))),
    };
    // JSON is counted first, since a tree of values is many times the size of its text.
    let text = Decoded::new(bytes)?.text;
    let counted =
        serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text).map(|Wrapped { claims }| claims));
    within(counted.map_or(0, |claims| claims.len()))?;
    let mut whole: Value = drafted(bytes)?;
    match whole.get_mut("claims").map(Value::take).unwrap_or(whole) {
        Value::Array(items) => within(items.len()).map(|()| items),
        _ => Err("expected a list of claims, bare or under `claims`".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_block_is_read_with_the_lines_of_the_whole_text() {
        let list = Ok(serde_json::json!([1]));
        for text in ["```json\n[1]\n```", "\n  ```\r\n- 1\r\n```\r\n\n", "````\n[1]\n````"] {
            assert_eq!(
                (settings(text.as_bytes()), drafted(text.as_bytes())),
                (list.clone(), list.clone()),
                "{text}"
            );
        }
        let with_words = b"Here:\n```\n[1]\n```\nDone.";
        assert_eq!(drafted(with_words), list);
        assert_ne!(settings(with_words), list);
        assert_ne!(drafted(b"```\n[1]\n```\n```\n[2]\n```"), list);
        assert!(drafted::<Value>(b"Here:\n\n```\na: 1\na: 2\n```").is_err_and(|why| why.contains("line 5")));
    }
}
