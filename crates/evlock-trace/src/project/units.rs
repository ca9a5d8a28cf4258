//! Lowered files, shared by all the findings of a run. Most files matter to a few neighbouring
//! findings only, so a file is kept for long only once it has been needed a second time.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use evlock_core::{Cause, Evidence, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{ir::Unit, language::SourceText, lower::lower};

/// How much source stays lowered after its first use.
const RECENT_SOURCE: u64 = 3 << 20;
const MOST_RECENT: usize = 256;
/// Everything is dropped once the sources add up to this.
const CACHED_SOURCE: u64 = 24 << 20;

pub(crate) type Lowered = Result<Arc<Unit>, Cause>;
type Cell = Arc<OnceLock<Result<Lowered>>>;

#[derive(Default)]
pub(crate) struct UnitCache(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    cells: FxHashMap<String, Cell>,
    /// The files in `cells` that were lowered for the first time, oldest first, with their sizes.
    recent: VecDeque<(String, u64)>,
    seen: FxHashSet<String>,
    size: u64,
    recent_size: u64,
}

impl Shelves {
    /// The file's cell, and the one that it displaced.
    fn cell(&mut self, path: &str, size: u64) -> (Cell, Option<Cell>) {
        if let Some(cell) = self.cells.get(path) {
            return (cell.clone(), None);
        }
        if self.size + size > CACHED_SOURCE {
            *self = Self::default();
        }
        self.size += size;
        if self.seen.insert(path.into()) {
            self.recent.push_back((path.into(), size));
            self.recent_size += size;
        }
        let oldest = if self.recent.len() > MOST_RECENT || self.recent_size > RECENT_SOURCE + size {
            self.recent.pop_front()
        } else {
            None
        };
        let displaced = oldest.and_then(|(path, size)| {
            (self.size, self.recent_size) = (self.size - size, self.recent_size - size);
            self.cells.remove(&path)
        });
        (self.cells.entry(path.into()).or_default().clone(), displaced)
    }
}

impl UnitCache {
    pub fn get(&self, file: &Evidence) -> Result<Lowered> {
        let (cell, displaced) =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).cell(file.source(), file.size());
        // Freed outside the lock, and in time for its memory to be used again.
        drop(displaced);
        let lowered =
            || Ok(SourceText::of(file)?.and_then(|source| lower(file.source(), source)).map(Arc::new));
        cell.get_or_init(lowered).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_needed_again_stays() {
        let mut shelves = Shelves::default();
        let mut stays = |round: usize| {
            let (first, _) = shelves.cell("helper", 1);
            (0..MOST_RECENT).for_each(|other| drop(shelves.cell(&format!("{round}/{other}"), 1)));
            shelves.cells.get("helper").is_some_and(|cell| Arc::ptr_eq(cell, &first))
        };
        assert_eq!([0, 1, 2].map(&mut stays), [false, true, true]);
    }
}
