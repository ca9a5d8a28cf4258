//! JSON objects: one on each line, or set out over many, alone or in a list.

mod splitter;

use evlock_core::{Evidence, Result};
use serde_json::{Map, Value};

use self::splitter::each_object;
use crate::{
    Field, Kind, Options, Record, Source,
    dialect::Dialect,
    flat::Flat,
    format::{Format, Part},
    output::Output,
    table::{
        Layout, Shapes,
        columns::{self, Column},
        denial::is_denial,
    },
    text::{Head, Lines, Storage, decoded, squashed},
};

const LARGEST_OBJECT: u64 = 32 << 20;
/// Where Volatility, osquery and VirusTotal put lists of rows.
const LISTS: [&str; 3] = ["__children", "snapshot", "data"];
const OBJECTS_TRIED: usize = 50;

pub(crate) struct Json {
    storage: Storage,
    is_lines: bool,
    name: &'static str,
}

/// What a wrapper says is copied into each of its rows, so a long text could exhaust the memory.
fn if_brief(shared: Map<String, Value>) -> Option<Map<String, Value>> {
    serde_json::to_vec(&shared).is_ok_and(|text| text.len() <= 1024).then_some(shared)
}

/// The rows within an object that holds lists of them; nothing if it is a row itself.
fn rows_within(text: &str, flat: &Flat) -> Option<Vec<Value>> {
    let is_listed = |name: &str| {
        name.split_once('.')
            .is_some_and(|(list, rest)| LISTS.contains(&list) && (list != "data" || rest == "type"))
    };
    if !flat.0.iter().any(|entry| is_listed(&entry.name)) {
        return None;
    }
    let (mut rows, mut waiting) = (Vec::new(), vec![serde_json::from_str::<Value>(text).ok()?]);
    while let Some(Value::Object(mut object)) = waiting.pop() {
        let list = LISTS.into_iter().find(|list| object.get(*list).is_some_and(Value::is_array));
        let Some((list, Value::Array(items))) = list.and_then(|list| Some((list, object.remove(list)?)))
        else {
            rows.push(object.into());
            continue;
        };
        for item in items.into_iter().rev().filter(Value::is_object) {
            let mut row = Map::new();
            if list == "snapshot" {
                let shared = ["hostIdentifier", "unixTime"].into_iter();
                row.extend(shared.filter_map(|name| Some((name.to_owned(), object.get(name)?.clone()))));
                row = if_brief(row)?;
                row.insert("columns".into(), item);
            } else if let Value::Object(item) = item {
                row = item;
            }
            waiting.push(row.into());
        }
        if list == "__children" {
            rows.push(object.into());
        }
    }
    Some(rows)
}

/// The rows of an object that is no row itself, and wraps one list of them.
fn wrapped_rows(text: &str, flat: &Flat, options: &Options) -> Option<Vec<Value>> {
    let has_list = text.split('[').skip(1).any(|rest| rest.trim_start().starts_with('{'));
    if !has_list || name_of(flat, options).is_some() {
        return None;
    }
    let object: Map<String, Value> = serde_json::from_str(text).ok()?;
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
    let is_shared =
        |(name, value): &(&String, &Value)| match columns::named(&squashed(name)).map(|known| known.column) {
            Some(Column::Plain(Field::Host)) => value.is_string(),
            Some(Column::Word) => value.as_str().is_some_and(is_denial),
            _ => false,
        };
    let shared: Map<_, _> =
        object.iter().filter(is_shared).map(|(name, value)| (name.clone(), value.clone())).collect();
    let shared = if_brief(shared)?;
    let row = |item: &Value| Some(shared.clone().into_iter().chain(item.as_object()?.clone()).collect());
    Some(items.iter().filter_map(row).collect())
}

/// A row of an osquery result log, without the query's own name and counters.
fn osquery_row<'a>(flat: &'a Flat) -> Option<Flat<'a>> {
    flat.get("hostIdentifier")?;
    let mut row = Flat::default();
    for entry in &flat.0 {
        let is_shared = matches!(&*entry.name, "hostIdentifier" | "unixTime");
        if let Some(name) = entry.name.strip_prefix("columns.").or(is_shared.then_some(&entry.name)) {
            row.push(name, &*entry.value);
        }
    }
    Some(row)
}

fn name_of(flat: &Flat, options: &Options) -> Option<&'static str> {
    if let Some(dialect) = Dialect::of(flat) {
        return Some(dialect.name());
    }
    let row = osquery_row(flat);
    let layout =
        Layout::new(row.as_ref().unwrap_or(flat).0.iter().map(|entry| &*entry.name), &options.mapping);
    let is_table =
        layout.kind != Kind::Other || layout.known_columns() >= 3 && layout.date_columns().next().is_some();
    is_table.then_some(layout.format)
}

/// Visits the rows of one object; false if it cannot be parsed.
fn each_row(text: &str, options: &Options, mut visit: impl FnMut(&Flat, u64) -> Result<()>) -> Result<bool> {
    let Some(flat) = Flat::from_json(text) else { return Ok(false) };
    match rows_within(text, &flat).or_else(|| wrapped_rows(text, &flat, options)) {
        None => visit(&flat, 0)?,
        Some(rows) => {
            for (item, row) in (0..).zip(rows.iter().filter_map(Flat::from_reader)) {
                visit(&row, item)?;
            }
        }
    }
    Ok(true)
}

impl Json {
    pub fn recognise(evidence: &Evidence, head: &Head, options: &Options) -> Result<Option<Self>> {
        let is_object = |line: &&str| line.starts_with('{') && Flat::from_json(line).is_some();
        let begins = |marks: &[char]| head.text.trim_start().starts_with(marks);
        let is_lines = head.lines().take(3).any(|line| is_object(&line)) && !begins(&['[']);
        if !is_lines && !begins(&['{', '[']) {
            return Ok(None);
        }
        let (mut name, mut tried) = (None, 0);
        each_object(evidence, head.storage, 0..evidence.size().min(LARGEST_OBJECT), |bytes| {
            each_row(&decoded(&evidence.read(bytes)?, head.storage.encoding), options, |flat, _| {
                name = name.or_else(|| name_of(flat, options));
                Ok(())
            })?;
            tried += 1;
            Ok(name.is_none() && tried < OBJECTS_TRIED)
        })?;
        Ok(name.map(|name| Self { storage: head.storage, is_lines, name }))
    }
}

fn read_object(text: &str, shapes: &mut Shapes, out: &mut Output) -> Result<()> {
    let is_parsed = each_row(text, out.options, |flat, item| {
        if let Some(dialect) = Dialect::of(flat) {
            return dialect.read(flat, item, out);
        }
        let row = osquery_row(flat);
        if row.is_some() || flat.has("on_disk") {
            out.imported_from("osquery");
        }
        let flat = row.as_ref().unwrap_or(flat);
        let mut record = shapes.record(flat, out).unwrap_or_else(|| Record::new(Kind::Other));
        if record.kind == Kind::Other {
            record.set(Field::Detail, &*flat.summary());
        }
        out.emit_with(record, item, flat)
    })?;
    if !is_parsed {
        out.lose(1, "a JSON object is cut or damaged");
    }
    Ok(())
}

impl Format for Json {
    fn name(&self) -> String {
        format!("{} {}", self.name, if self.is_lines { "JSON Lines" } else { "JSON" })
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let (evidence, mut shapes) = (&source.evidence, Shapes::default());
        if self.is_lines {
            return Lines::new(evidence, self.storage, part.bytes.clone())?.each(out, |line, out| {
                read_object(
                    line.text.trim_start_matches(['\0', '\u{feff}']).trim_end_matches(','),
                    &mut shapes,
                    out,
                )
            });
        }
        each_object(evidence, self.storage, part.bytes.clone(), |bytes| {
            out.at_byte(bytes.start);
            out.bytes = bytes.clone();
            if bytes.end - bytes.start > LARGEST_OBJECT {
                out.lose(1, format!("a JSON object is larger than {} MiB", LARGEST_OBJECT >> 20));
            } else {
                read_object(&decoded(&evidence.read(bytes)?, self.storage.encoding), &mut shapes, out)?;
            }
            Ok(true)
        })
    }
}
