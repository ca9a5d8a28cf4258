//! The documents of a corpus: text files, and the lines of JSON Lines files.

use std::{collections::BTreeMap, ops::Range};

use evlock_core::{
    Cause, data,
    text::{Decoded, Encoding},
};
use serde::de::IgnoredAny;
use serde_json::Value;

pub struct Document {
    pub id: String,
    pub text: String,
    /// Whether it is a file of its own. If not, its bytes are its text in UTF-8.
    pub is_file: bool,
    encoding: Encoding,
    /// The bytes of a byte-order mark.
    skipped: u64,
}

impl Document {
    /// Where a range of the text lies in the stored bytes.
    pub(crate) fn stored(&self, range: Range<usize>) -> Range<u64> {
        let length = |text: &str| if self.encoding.is_utf16() { text.encode_utf16().count() * 2 } else { text.len() } as u64;
        let start = self.skipped + length(&self.text[..range.start]);
        start..start + length(&self.text[range])
    }

    /// The text of a passage's stored bytes.
    pub fn text_at(&self, stored: Range<u64>) -> String {
        let (start, end) = ((stored.start - self.skipped) as usize, (stored.end - self.skipped) as usize);
        match self.encoding.is_utf16() {
            true => String::from_utf16_lossy(
                &self.text.encode_utf16().take(end / 2).skip(start / 2).collect::<Vec<_>>(),
            ),
            false => self.text[start..end].into(),
        }
    }
}

#[derive(Default)]
pub struct Corpus {
    pub documents: Vec<Document>,
    by_id: BTreeMap<String, usize>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Corpus {
    /// Adds what can be read of a file. Two documents with one id are an error, since a citation could mean either.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), Cause> {
        let decoded = match Decoded::new(bytes) {
            Ok(decoded) => decoded,
            Err(cause) => {
                self.notes.push(format!("{name}: left out: {cause}"));
                return Ok(());
            }
        };
        // A lone CR is a line end only in a file that has no other.
        let line_end = if decoded.text.contains('\n') { '\n' } else { '\r' };
        let lines = || (1..).zip(decoded.text.split(line_end)).filter(|(_, line)| !line.trim().is_empty());
        let is_named_so = [".jsonl", ".ndjson"].iter().any(|end| name.to_lowercase().ends_with(end));
        if !is_named_so && lines().next().is_none_or(|(_, line)| of_line(line).is_err()) {
            let (encoding, skipped) =
                (Encoding::detect(&bytes[..bytes.len().min(2)]), decoded.stored_offset(0));
            let document =
                Document { id: name.into(), text: decoded.text.into(), is_file: true, encoding, skipped };
            return self.push(document).map_err(|cause| cause.at(name));
        }
        if decoded.text.trim_start().starts_with('[')
            && serde_json::from_str::<IgnoredAny>(&decoded.text).is_ok()
        {
            self.notes
                .push(format!("{name}: left out: it is one JSON list; `jq -c '.[]'` makes JSON Lines of it"));
            return Ok(());
        }
        let (mut faults, mut first_fault) = (0, None);
        for (number, line) in lines() {
            match of_line(line) {
                Ok(document) => {
                    self.push(document).map_err(|cause| cause.at(format!("{name}: line {number}")))?
                }
                Err(cause) => {
                    faults += 1;
                    first_fault.get_or_insert_with(|| format!("line {number}: {cause}"));
                }
            }
        }
        self.notes
            .extend(first_fault.map(|first| format!("{name}: {faults} of its lines left out; {first}")));
        Ok(())
    }

    fn push(&mut self, document: Document) -> Result<(), Cause> {
        if self.by_id.insert(document.id.clone(), self.documents.len()).is_some() {
            return Err(format!("the doc_id `{}` is used twice", document.id).into());
        }
        self.documents.push(document);
        Ok(())
    }

    /// By its id; or a file by its path less the extension, if only one fits.
    pub fn get(&self, id: &str) -> Option<&Document> {
        let id = id.strip_prefix("./").filter(|_| !self.by_id.contains_key(id)).unwrap_or(id);
        let stem = format!("{id}.");
        let longer = self.by_id.range(stem.clone()..).take_while(|(other, _)| other.starts_with(&stem));
        let files: Vec<_> = longer
            .filter(|(other, number)| {
                self.documents[**number].is_file && !other[stem.len()..].contains(['.', '/'])
            })
            .collect();
        let only = if let [(_, only)] = files[..] { Some(only) } else { None };
        self.by_id.get(id).or(only).map(|&number| &self.documents[number])
    }
}

fn of_line(line: &str) -> Result<Document, Cause> {
    let mut fields =
        data::json(line).map_err(|error| format!("it is not JSON, at column {}", error.column()))?;
    let mut take = |key| fields.get_mut(key).map(Value::take);
    let id = match take("doc_id") {
        Some(Value::String(id)) if !id.is_empty() && id.len() <= 1024 => id,
        Some(Value::Number(id)) => id.to_string(),
        _ => return Err("expected a `doc_id` of 1 to 1,024 bytes".into()),
    };
    let Some(Value::String(text)) = take("text") else { return Err("expected `text`".into()) };
    Ok(Document { id, text, is_file: false, encoding: Encoding::Utf8, skipped: 0 })
}
