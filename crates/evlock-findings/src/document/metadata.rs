//! Holds front matter to the evidence contract, and reports every breach.

use std::collections::HashSet;

use evlock_core::{Excerpted, Reference, data, public_path, text::shortened};
use serde_json::{Map, Value};

use super::{Declaration, facts::read_about, paths::check_evidence_path};
use crate::{
    formats::values::cwe_numbers,
    place::{names_code, parse_location},
};

const MOST_MANIFEST_ENTRIES: usize = 100;
const MOST_STEPS: usize = 30;
const MOST_STEP_REFERENCES: usize = 100;
const LONGEST_TEXT: usize = 2000;

const DOCUMENT_KEYS: [&str; 8] =
    ["evidence_pointer", "evidence_manifest", "attack_steps", "location", "id", "title", "cwe", "severity"];
const ENTRY_KEYS: [&str; 10] =
    ["path", "label", "role", "supports", "quote", "lines", "sha256", "exchange", "side", "facts"];
const STEP_KEYS: [&str; 3] = ["label", "status", "evidence_refs"];

type Fields = Map<String, Value>;

/// Reads the mapping of a document's front matter.
pub fn read_metadata(metadata: &Value) -> Declaration {
    let mut reader = Reader::default();
    match metadata {
        Value::Object(fields) => reader.document(fields),
        Value::Null => {}
        other => reader.error("front matter", format!("must be a mapping, and is {}", kind_of(other))),
    }
    reader.declaration
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

fn present<'a>(fields: &'a Fields, key: &str) -> Option<&'a Value> {
    fields.get(key).filter(|value| !value.is_null())
}

fn below(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.into() } else { format!("{parent}.{key}") }
}

#[derive(Default)]
struct Reader {
    declaration: Declaration,
    paths: HashSet<String>,
}

impl Reader {
    fn error(&mut self, at: &str, why: impl AsRef<str>) {
        self.declaration.finding.errors.push(format!("{at}: {}", why.as_ref()));
    }

    fn warning(&mut self, at: &str, why: impl AsRef<str>) {
        self.declaration.finding.warnings.push(format!("{at}: {}", why.as_ref()));
    }

    fn document(&mut self, fields: &Fields) {
        self.declaration.declares_finding = DOCUMENT_KEYS[..4].iter().any(|&key| fields.contains_key(key));
        self.near_misses("", fields, &DOCUMENT_KEYS);
        let (id, title) = (self.name(fields, "id"), self.name(fields, "title"));
        for (index, entry) in
            self.list("", fields, "evidence_manifest", MOST_MANIFEST_ENTRIES).iter().enumerate()
        {
            self.manifest_entry(&format!("evidence_manifest[{index}]"), entry);
        }
        if let Some(pointer) = present(fields, "evidence_pointer") {
            self.bare_reference("evidence_pointer", pointer);
        }
        for (index, step) in self.list("", fields, "attack_steps", MOST_STEPS).iter().enumerate() {
            self.step(&format!("attack_steps[{index}]"), step);
            self.declaration.has_steps = true;
        }
        let finding = &mut self.declaration.finding;
        (finding.id, finding.statement) = (id.unwrap_or_default(), title.unwrap_or_default());
        finding.cwe = fields.get("cwe").map(|cwe| cwe_numbers(cwe, true)).unwrap_or_default();
        finding.severity = fields.get("severity").and_then(Value::as_str).map(str::to_owned);
        let written = fields.get("location").into_iter().flat_map(data::items).filter_map(Value::as_str);
        finding.locations = written.filter(|text| names_code(text)).map(parse_location).collect();
    }

    fn manifest_entry(&mut self, at: &str, entry: &Value) {
        let Value::Object(fields) = entry else {
            return self.error(at, format!("must be a mapping with a `path`, and is {}", kind_of(entry)));
        };
        self.near_misses(at, fields, &ENTRY_KEYS);
        let path = self.required(at, fields, "path").and_then(|path| self.path(&below(at, "path"), path));
        let mut reference = default_reference(path.unwrap_or_default());
        reference.label = self.text(at, fields, "label").unwrap_or(reference.label);
        reference.role = self.text(at, fields, "role").unwrap_or(reference.role);
        reference.supports = self.text(at, fields, "supports").map(Excerpted);
        reference.quote = self.text(at, fields, "quote").map(Excerpted);
        if reference.quote.take_if(|quote| quote.0.trim().is_empty()).is_some() {
            self.error(&below(at, "quote"), "is empty");
        }
        reference.lines = self.parsed(at, fields, "lines");
        reference.sha256 = self.parsed(at, fields, "sha256");
        reference.about = read_about(fields)
            .map_err(|(key, cause)| self.error(&below(at, &key), cause))
            .unwrap_or_default();
        if let Some(path) = path
            && !self.add(at, reference)
        {
            self.error(at, format!("duplicate path {path}"));
        }
    }

    fn step(&mut self, at: &str, step: &Value) {
        let fields = match step {
            Value::String(_) => return drop(self.text_value(at, step)),
            Value::Object(fields) => fields,
            other => return self.error(at, format!("must be text or a mapping, and is {}", kind_of(other))),
        };
        self.near_misses(at, fields, &STEP_KEYS);
        self.required(at, fields, "label");
        if self.text(at, fields, "label").is_some_and(|label| label.trim().is_empty()) {
            self.error(&below(at, "label"), "is empty");
        }
        let status = self.required(at, fields, "status").map(Value::as_str);
        if !matches!(status, None | Some(Some("observed" | "untested"))) {
            self.error(&below(at, "status"), "must be `observed` or `untested`");
        }
        let references = self.list(at, fields, "evidence_refs", MOST_STEP_REFERENCES);
        if status == Some(Some("observed")) && references.is_empty() {
            self.warning(at, "the step is observed, and names no evidence");
        }
        for (index, path) in references.iter().enumerate() {
            self.bare_reference(&format!("{at}.evidence_refs[{index}]"), path);
        }
    }

    fn bare_reference(&mut self, at: &str, path: &Value) {
        if let Some(path) = self.path(at, path) {
            self.add(at, default_reference(path));
        }
    }

    /// Adds the reference unless its path is there already.
    fn add(&mut self, at: &str, reference: Reference) -> bool {
        let new = self.paths.insert(reference.path.clone());
        if new {
            self.declaration.finding.references.push(reference);
            self.declaration.named_at.push(at.into());
        }
        new
    }

    fn path<'a>(&mut self, at: &str, value: &'a Value) -> Option<&'a str> {
        let Value::String(path) = value else {
            self.error(at, format!("must be one path, and is {}", kind_of(value)));
            return None;
        };
        check_evidence_path(path)
            .map_err(|why| self.error(at, format!("path {:?} {why}", shortened(&public_path(path), 120))))
            .ok()?;
        Some(path)
    }

    fn required<'a>(&mut self, at: &str, fields: &'a Fields, key: &str) -> Option<&'a Value> {
        let value = present(fields, key);
        if value.is_none() {
            self.error(at, format!("`{key}` is missing"));
        }
        value
    }

    fn list<'a>(&mut self, at: &str, fields: &'a Fields, key: &str, most: usize) -> &'a [Value] {
        match present(fields, key) {
            Some(Value::Array(items)) if items.len() <= most => return items,
            Some(Value::Array(items)) => {
                self.error(&below(at, key), format!("has {} entries, over the limit of {most}", items.len()));
                return &items[..most];
            }
            Some(other) => self.error(&below(at, key), format!("must be a list, and is {}", kind_of(other))),
            None => {}
        }
        &[]
    }

    /// Text, or a whole number, which loses nothing by being read as one.
    fn name(&mut self, fields: &Fields, key: &str) -> Option<String> {
        present(fields, key)?.as_u64().map(|number| number.to_string()).or_else(|| self.text("", fields, key))
    }

    fn text(&mut self, at: &str, fields: &Fields, key: &str) -> Option<String> {
        self.text_value(&below(at, key), present(fields, key)?)
    }

    fn text_value(&mut self, at: &str, value: &Value) -> Option<String> {
        match value {
            Value::String(text) if text.chars().count() <= LONGEST_TEXT => return Some(text.clone()),
            Value::String(_) => {
                self.error(at, format!("is longer than the limit of {LONGEST_TEXT} characters"))
            }
            other => self.error(at, format!("must be text, and is {}; put it in quotes", kind_of(other))),
        }
        None
    }

    fn parsed<T: std::str::FromStr<Err = &'static str>>(
        &mut self,
        at: &str,
        fields: &Fields,
        key: &str,
    ) -> Option<T> {
        let value = present(fields, key)?;
        data::plain(value).parse().map_err(|why| self.error(&below(at, key), why)).ok()
    }

    fn near_misses(&mut self, at: &str, fields: &Fields, known: &[&str]) {
        for key in fields.keys().filter(|key| !known.contains(&key.as_str()) && key.len() < 64) {
            let folded = key.trim().to_lowercase();
            let allowed_edits = |name: &str| match name.len() {
                ..=3 => 0,
                4..=9 => 1,
                _ => 2,
            };
            let plural = |name: &str| folded.strip_suffix('s') == Some(name) && name.len() > 3;
            let near =
                |name: &&&str| plural(name) || strsim::osa_distance(&folded, name) <= allowed_edits(name);
            if let Some(name) = known.iter().find(near) {
                self.warning(
                    &below(at, key),
                    format!("unknown key, which is not read; did you mean `{name}`?"),
                );
            }
        }
    }
}

fn default_reference(path: &str) -> Reference {
    let label = path.rsplit('/').next().unwrap_or_default().into();
    Reference { path: path.into(), label, role: "artifact".into(), ..Reference::default() }
}
