//! The rows within an object that holds lists of them.

use serde_json::{Map, Value};

use crate::{
    Field, Options,
    flat::Flat,
    table::{columns::Column, denial::is_denial},
};

type Object = Map<String, Value>;

/// What a wrapper says is copied into each of its rows, so a long text could exhaust the memory.
const LONGEST_SHARED: usize = 1024;

/// Nothing if the object is a row itself.
pub(super) fn within(text: &str, flat: &Flat, options: &Options) -> Option<Vec<Object>> {
    delivered(text, flat)
        .or_else(|| osquery(text, flat))
        .or_else(|| volatility(text))
        .or_else(|| virustotal(text, flat))
        .or_else(|| wrapped(text, flat, options))
}

/// How many more hits a search had than its answer holds.
pub(super) fn hits_left_out(text: &str) -> Option<u64> {
    let answer = (text.contains("\"hits\"") && text.contains("\"total\"")).then(|| parsed(text))??;
    let hits = answer.get("hits")?;
    let total = hits["total"].as_u64().or(hits["total"]["value"].as_u64())?;
    total.checked_sub(hits["hits"].as_array()?.len() as u64).filter(|left_out| *left_out > 0)
}

fn parsed(text: &str) -> Option<Object> {
    serde_json::from_str(text).ok()
}

/// The objects of a list, or the one object.
fn objects(value: Option<Value>) -> impl DoubleEndedIterator<Item = Object> {
    let items = match value {
        Some(Value::Array(items)) => items,
        other => other.into_iter().collect(),
    };
    items.into_iter().filter_map(|item| if let Value::Object(object) = item { Some(object) } else { None })
}

fn each_with(shared: Object, rows: impl Iterator<Item = Object>) -> Option<Vec<Object>> {
    let is_brief = serde_json::to_vec(&shared).is_ok_and(|text| text.len() <= LONGEST_SHARED);
    is_brief.then(|| rows.map(|row| shared.clone().into_iter().chain(row).collect()).collect())
}

/// The events in a provider's delivery or page of results, or the documents of Elasticsearch's hits.
fn delivered(text: &str, flat: &Flat) -> Option<Vec<Object>> {
    const LISTS: [&str; 6] = [
        "Events.CloudTrailEvent",
        "Records.eventName",
        "records.properties",
        "value.createdDateTime",
        "value.activityDateTime",
        "items.id.applicationName",
    ];
    let has = |start: &str| flat.0.iter().any(|entry| entry.name.starts_with(start));
    let document = |mut hit: Object| {
        let Some(mut document) = objects(hit.remove("_source")).next() else { return hit };
        hit.remove("_id").into_iter().for_each(|id| _ = document.entry("evidence_id").or_insert(id));
        document
    };
    if has("hits.hits._source.") {
        let hits = objects(parsed(text)?.remove("hits")).next()?.remove("hits");
        return Some(objects(hits).map(document).collect());
    }
    if has("_source.") {
        return Some(vec![document(parsed(text)?)]);
    }
    let (list, _) = LISTS.iter().find(|start| has(start))?.split_once('.')?;
    Some(objects(parsed(text)?.remove(list)).collect())
}

/// A result log's events, snapshots and batches, without the query's own name and counters.
fn osquery(text: &str, flat: &Flat) -> Option<Vec<Object>> {
    let mut log = flat.get("hostIdentifier").and_then(|_| parsed(text))?;
    let (added, removed) = match log.remove("diffResults") {
        Some(Value::Object(mut batch)) => (batch.remove("added"), batch.remove("removed")),
        _ if flat.get("action") == Some("removed") => (None, Some(log.remove("columns")?)),
        _ => (Some(log.remove("columns").or_else(|| log.remove("snapshot"))?), None),
    };
    let shared = |names: &[&str]| {
        names.iter().filter_map(|name| Some(((*name).into(), log.get(*name)?.clone()))).collect()
    };
    let mut rows = each_with(shared(&["hostIdentifier", "unixTime"]), objects(added))?;
    // A row that was removed was no longer true at the time of the query.
    rows.extend(each_with(shared(&["hostIdentifier"]), objects(removed))?);
    Some(rows)
}

/// Each row gets the column that Volatility's CSV has in place of the nesting.
fn volatility(text: &str) -> Option<Vec<Object>> {
    let root = text
        .contains("\"__children\"")
        .then(|| parsed(text))?
        .filter(|root| root.contains_key("__children"))?;
    let (mut rows, mut waiting) = (Vec::new(), vec![(root, 0)]);
    while let Some((mut row, depth)) = waiting.pop() {
        waiting.extend(objects(row.remove("__children")).rev().map(|child| (child, depth + 1)));
        row.insert("TreeDepth".into(), depth.into());
        rows.push(row);
    }
    Some(rows)
}

/// A search gives a list where a look-up gives one report.
fn virustotal(text: &str, flat: &Flat) -> Option<Vec<Object>> {
    flat.0.iter().find(|entry| entry.name == "data.type" || entry.name.starts_with("data.attributes."))?;
    let reports = parsed(text)?.remove("data").filter(Value::is_array)?;
    Some(objects(Some(reports)).collect())
}

/// The rows of an object that is no row itself, and wraps one list of them.
fn wrapped(text: &str, flat: &Flat, options: &Options) -> Option<Vec<Object>> {
    let has_list = text.split('[').skip(1).any(|rest| rest.trim_start().starts_with('{'));
    if !has_list || super::name_of(flat, options).is_some() {
        return None;
    }
    let object = parsed(text)?;
    let mut lists = object.iter().filter_map(|(key, value)| {
        Some((key, value.as_array().filter(|items| items.iter().any(Value::is_object))?))
    });
    let (key, items) = lists.next().filter(|_| lists.next().is_none())?;
    // Claims look like rows, and so does a list of what did not happen.
    if is_denial(key)
        || ["claim", "expected", "finding", "rule"].iter().any(|word| key.to_lowercase().contains(word))
    {
        return None;
    }
    // The wrapper's `status: ok` is about the export. Only its host and a denial bear on the rows.
    let is_shared = |(name, value): &(&String, &Value)| match options.mapping.column(name) {
        Some(Column::Plain(Field::Host)) => value.is_string(),
        Some(Column::Word) => value.as_str().is_some_and(is_denial),
        _ => false,
    };
    let shared = object.iter().filter(is_shared).map(|(name, value)| (name.clone(), value.clone())).collect();
    each_with(shared, items.iter().filter_map(Value::as_object).cloned())
}
