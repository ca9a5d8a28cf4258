//! Reads single records again.

use std::sync::{Arc, Mutex};

use evlock_core::{Digest, Result, locked};

use crate::{
    Options, Position, Record, Source,
    archive::{self, Listed},
    format::{Format, Part},
    output::Output,
    recognise::recognise,
};

/// Each unpacked member or archive holds a file open.
const MOST_OPEN: usize = 128;

/// A source's path, and the digests of its file and its companions.
type Key = (String, Vec<Digest>);

enum Opened {
    Nothing,
    Seekable(Source, Box<dyn Format>),
    /// Sorted by position.
    Whole(Vec<Record>),
}

/// The one used last is at the end.
struct Recent<Key, Value>(Mutex<Vec<(Key, Arc<Value>)>>);

impl<Key: PartialEq, Value: Default> Recent<Key, Value> {
    fn get(&self, key: Key) -> Arc<Value> {
        let mut all = locked(&self.0);
        let value = all.iter().rposition(|(held, _)| *held == key).map(|index| all.remove(index).1);
        if all.len() == MOST_OPEN {
            all.remove(0);
        }
        let value = value.unwrap_or_default();
        all.push((key, value.clone()));
        value
    }
}

type Slot = Mutex<Option<Arc<Opened>>>;

/// Reads single records again from their sources' bytes, from any thread.
pub struct Rereader {
    options: Options,
    files: Recent<(Key, Option<String>), Slot>,
    archives: Recent<Key, Listed>,
}

impl Rereader {
    pub fn new(options: Options) -> Self {
        Self { options, files: Recent(Mutex::default()), archives: Recent(Mutex::default()) }
    }

    /// Exactly the record that [`read`](crate::read) gave for this position, if there is one.
    pub fn record(&self, source: &Source, position: &Position) -> Result<Option<Record>> {
        Ok(match &*self.opened(source, position)? {
            Opened::Nothing => None,
            Opened::Whole(records) => {
                let index = records.binary_search_by(|record| record.position.cmp(position));
                index.ok().map(|index| records[index].clone())
            }
            Opened::Seekable(content, _) if position.bytes.end > content.evidence.size() => None,
            Opened::Seekable(content, format) => {
                let part = Part { bytes: position.bytes.clone(), item: Some(position.item) };
                self.records(content, &**format, &part, position, |record| record.position == *position)?
                    .pop()
            }
        })
    }

    fn records(
        &self,
        content: &Source,
        format: &dyn Format,
        part: &Part,
        position: &Position,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        let mut sink = |record| {
            records.extend(Some(record).filter(&is_wanted));
            Ok(())
        };
        let mut out = Output::new(position.member.clone(), &self.options, &mut sink);
        out.begin(format, &content.origin);
        format.read(content, part, &mut out)?;
        Ok(records)
    }

    fn opened(&self, source: &Source, position: &Position) -> Result<Arc<Opened>> {
        let key = (source.origin.path.clone(), source.digests().collect());
        let slot = self.files.get((Key::clone(&key), position.member.clone()));
        // Threads that want the same file wait for one to open it; the others go on.
        let mut held = locked(&slot);
        if let Some(opened) = &*held {
            return Ok(opened.clone());
        }
        Ok(held.insert(Arc::new(self.load(source, &self.archives.get(key), position)?)).clone())
    }

    fn load(&self, source: &Source, listed: &Listed, position: &Position) -> Result<Opened> {
        let mut found = None;
        archive::walk(source, Some((position.member.as_deref().unwrap_or_default(), listed)), &mut |unit| {
            if unit.member == position.member && unit.content.is_some() {
                found = unit.content;
            }
            Ok(())
        })?;
        let Some(content) = found else { return Ok(Opened::Nothing) };
        let Ok(format) = recognise(&content, &self.options)? else { return Ok(Opened::Nothing) };
        if format.is_seekable() {
            return Ok(Opened::Seekable(content, format));
        }
        let mut records = self.records(&content, &*format, &Part::all(&content), position, |_| true)?;
        records.sort_by(|a, b| a.position.cmp(&b.position));
        Ok(Opened::Whole(records))
    }
}
