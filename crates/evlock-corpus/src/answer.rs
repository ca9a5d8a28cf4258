//! Someone else's answer: statements with citations.

use evlock_core::{Cause, ErrorCode, data, text::shortened};
use serde::Deserialize;
use serde_json::Value;

const MOST_CITATIONS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    #[serde(alias = "byte", alias = "utf8", alias = "utf-8")]
    Bytes,
    #[serde(
        alias = "codepoints",
        alias = "code_point",
        alias = "codepoint",
        alias = "code points",
        alias = "code-points",
        alias = "chars"
    )]
    CodePoints,
    #[serde(alias = "utf-16", alias = "utf_16")]
    Utf16,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Citation {
    #[serde(deserialize_with = "name")]
    pub doc_id: String,
    pub(crate) quote: Option<String>,
    #[serde(default, deserialize_with = "data::whole")]
    pub(crate) start: Option<u64>,
    #[serde(default, deserialize_with = "data::whole")]
    pub(crate) end: Option<u64>,
    #[serde(default, deserialize_with = "unit")]
    pub(crate) unit: Option<Unit>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Statement {
    #[serde(default, deserialize_with = "name")]
    pub(crate) id: String,
    pub(crate) statement: String,
    #[serde(default)]
    pub citations: Vec<Citation>,
    /// Why it cannot be checked.
    #[serde(skip)]
    pub(crate) fault: Option<String>,
}

fn name<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(shortened(&text, 1024).into()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(serde::de::Error::custom("an id must be text or a number")),
    }
}

fn unit<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Unit>, D::Error> {
    let read = |name: String| Unit::deserialize(Value::from(name.trim().to_lowercase()));
    Option::deserialize(deserializer)?.map(read).transpose().map_err(serde::de::Error::custom)
}

/// One bad item does not hide the rest.
pub fn read_answer(bytes: &[u8]) -> Result<Vec<Statement>, Cause> {
    let items = data::claim_list(bytes)?;
    let read = |(number, item): (usize, Value)| {
        let parsed =
            data::typed(item.clone()).and_then(|statement: Statement| match statement.citations.len() {
                _ if statement.statement.trim().is_empty() => Err("its `statement` is empty".into()),
                ..=MOST_CITATIONS => Ok(statement),
                _ => Err(ErrorCode::OverLimit
                    .because(format!("it has more than the limit of {MOST_CITATIONS} citations"))),
            });
        let text = |key: &str| item[key].as_str().unwrap_or_default().to_owned();
        let mut statement = parsed.unwrap_or_else(|cause| Statement {
            id: text("id"),
            statement: text("statement"),
            citations: Vec::new(),
            fault: Some(format!("item {number} cannot be read: {cause}")),
        });
        if statement.id.is_empty() {
            statement.id = format!("A{number}");
        }
        statement
    };
    Ok((1..).zip(items).map(read).collect())
}
