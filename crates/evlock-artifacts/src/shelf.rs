//! Reads single records again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evlock_core::{Digest, Result};

use crate::{
    Options, Position, Record, Source, archive,
    format::{self, Format, Part},
    output::Output,
};

/// Each unpacked member holds a file open.
const MOST_OPEN: usize = 128;

type Key = (Digest, Option<Digest>, Option<String>);
type Slot = Arc<Mutex<Option<Arc<Opened>>>>;

enum Opened {
    Nothing,
    Seekable(Source, Box<dyn Format>),
    /// Sorted by position.
    Whole(Vec<Record>),
}

/// Reads single records again from their sources' bytes, from any thread.
pub struct Shelf {
    options: Options,
    /// The one used last is at the end.
    open: Mutex<Vec<(Key, Slot)>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shelf {
    pub fn new(options: Options) -> Self {
        Self { options, open: Mutex::default() }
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
        format.read(content, part, &mut Output::new(position.member.clone(), &self.options, &mut sink))?;
        Ok(records)
    }

    fn opened(&self, source: &Source, position: &Position) -> Result<Arc<Opened>> {
        let journal = source.journal.as_ref().map(|journal| journal.record().sha256);
        let slot = self.slot((source.evidence.record().sha256, journal, position.member.clone()));
        // Threads that want the same file wait for one to open it; the others go on.
        let mut held = locked(&slot);
        if let Some(opened) = &*held {
            return Ok(opened.clone());
        }
        Ok(held.insert(Arc::new(self.load(source, position)?)).clone())
    }

    fn slot(&self, key: Key) -> Slot {
        let mut open = locked(&self.open);
        let slot = open.iter().rposition(|(held, _)| *held == key).map(|index| open.remove(index).1);
        if open.len() == MOST_OPEN {
            open.remove(0);
        }
        let slot = slot.unwrap_or_default();
        open.push((key, slot.clone()));
        slot
    }

    fn load(&self, source: &Source, position: &Position) -> Result<Opened> {
        let mut found = None;
        archive::walk(source, Some(position.member.as_deref().unwrap_or_default()), &mut |unit| {
            if unit.member == position.member && unit.content.is_some() {
                found = unit.content;
            }
            Ok(())
        })?;
        let Some(content) = found else { return Ok(Opened::Nothing) };
        let Ok(format) = format::recognise(&content.evidence, &self.options)? else {
            return Ok(Opened::Nothing);
        };
        if format.is_seekable() {
            return Ok(Opened::Seekable(content, format));
        }
        let mut records = self.records(&content, &*format, &Part::all(&content), position, |_| true)?;
        records.sort_by(|a, b| a.position.cmp(&b.position));
        Ok(Opened::Whole(records))
    }
}
