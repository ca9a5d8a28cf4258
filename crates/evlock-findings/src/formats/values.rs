//! Lenient readings of the values that tools write.

use std::sync::LazyLock;

use evlock_core::{Excerpted, data::items};
use regex::Regex;
use serde_json::Value;

static CWE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\bcwe[-_: /]{0,2}([0-9]{1,5})\b").expect("a valid pattern"));

/// Text that is not blank, or a number's digits.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A whole number, also when it is written as `12.0` or `"12"`.
pub(crate) fn number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number.min(f64::from(u32::MAX)) as u64)
}

/// Text, or a list of lines. Semgrep writes a placeholder for the code when it is not logged in.
pub(crate) fn snippet(value: &Value) -> Option<Excerpted> {
    let lines = || value.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    let code = text(value).or_else(|| text(&lines()?.join("\n").into()));
    code.filter(|code| code != "requires login").map(Excerpted)
}

/// Every CWE that `value` names, once each. A `bare` number counts only where the field says CWE.
pub(crate) fn cwe_numbers(value: &Value, bare: bool) -> Vec<u32> {
    let mut numbers = Vec::new();
    for item in items(value) {
        let item = item.get("id").unwrap_or(item);
        match number(item).filter(|_| bare) {
            Some(number) => numbers.push(number as u32),
            None => numbers.extend(
                CWE.captures_iter(item.as_str().unwrap_or_default())
                    .filter_map(|found| found[1].parse::<u32>().ok()),
            ),
        }
    }
    without_repeats(numbers)
}

pub(crate) fn without_repeats(mut numbers: Vec<u32>) -> Vec<u32> {
    let mut seen = std::collections::HashSet::new();
    numbers.retain(|&number| number > 0 && seen.insert(number));
    numbers
}
