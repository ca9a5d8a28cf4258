//! JSON objects: one on each line, or set out over many, alone or in a list.

mod rows;
mod splitter;

use evlock_core::{Evidence, Result};

use self::splitter::each_object;
use crate::{
    Kind, Options, Source,
    dialect::Dialect,
    flat::Flat,
    format::{Format, Part},
    output::Output,
    table::{Layout, Shapes},
    text::{Head, Lines, Storage},
};

const LARGEST_OBJECT: u64 = 32 << 20;
const OBJECTS_TRIED: usize = 50;

pub(crate) struct Json {
    storage: Storage,
    is_lines: bool,
    name: &'static str,
}

fn name_of(flat: &Flat, options: &Options) -> Option<&'static str> {
    if let Some(dialect) = Dialect::of(flat) {
        return Some(dialect.name);
    }
    let layout = Layout::new(flat.0.iter().map(|entry| &*entry.name), &options.mapping);
    let is_table = layout.kind != Kind::Other
        || layout.likely.is_some()
        || layout.known_columns() >= 3 && layout.date_columns().next().is_some();
    is_table.then_some(layout.format)
}

/// Visits the rows of one object; false if it cannot be parsed.
fn each_row(text: &str, options: &Options, mut visit: impl FnMut(&Flat, u64) -> Result<()>) -> Result<bool> {
    let Some(flat) = Flat::from_json(text) else { return Ok(false) };
    match rows::within(text, &flat, options) {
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
            each_row(&head.storage.encoding.text(&evidence.read(bytes)?), options, |flat, _| {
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
        let record = shapes.record(flat, out).unwrap_or_else(|| flat.summarised(Kind::Other));
        out.emit_with(record, item, flat)
    })?;
    if let Some(count) = rows::hits_left_out(text) {
        out.lose(count.min(u32::MAX.into()), "the search had more hits than this page holds");
    }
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
                read_object(&self.storage.encoding.text(&evidence.read(bytes)?), &mut shapes, out)?;
            }
            Ok(true)
        })
    }
}
