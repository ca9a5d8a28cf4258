//! Answers that are worked out once for a run. Each depends on the repository and its own key alone,
//! so that it makes no difference which finding or thread asks first.

use std::{
    any::{Any, TypeId},
    hash::Hash,
    sync::{Arc, Mutex, OnceLock},
};

use evlock_core::{Error, Search, locked};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;

/// What an answer rests on.
pub(super) struct Lookups {
    files: Vec<String>,
    searches: Vec<Search>,
    borrowed: Vec<Arc<Lookups>>,
    ran_out: bool,
    failure: Option<Error>,
}

type Cell<V> = Arc<OnceLock<(Arc<V>, Arc<Lookups>)>>;

#[derive(Default)]
pub(super) struct Memo(Mutex<FxHashMap<TypeId, Box<dyn Any + Send>>>);

impl Memo {
    fn cell<K: Hash + Eq + Send + 'static, V: Send + Sync + 'static>(&self, key: K) -> Cell<V> {
        let mut tables = locked(&self.0);
        let table = tables
            .entry(TypeId::of::<(K, V)>())
            .or_insert_with(|| Box::new(FxHashMap::<K, Cell<V>>::default()));
        let table: &mut FxHashMap<K, Cell<V>> =
            table.downcast_mut().expect("a table is kept under its own type");
        table.entry(key).or_default().clone()
    }
}

impl<'a> Program<'a> {
    /// `work` gets a view with limits of its own, and must not ask for the same key again.
    pub fn remembered<K: Hash + Eq + Send + 'static, V: Send + Sync + 'static>(
        &self,
        key: K,
        work: impl FnOnce(&Program<'a>) -> V,
    ) -> Arc<V> {
        let cell = self.project.memo.cell(key);
        let (answer, lookups) = cell.get_or_init(|| {
            let own = Program::new(self.materials, self.project, self.arena);
            let answer = work(&own);
            let lookups = Lookups {
                files: own.units.take().into_keys().chain(own.texts.take()).collect(),
                searches: own.searches.take().into_keys().collect(),
                borrowed: own.borrowed.take().into_values().collect(),
                ran_out: own.ran_out.get(),
                failure: own.failure.take(),
            };
            (Arc::new(answer), Arc::new(lookups))
        });
        self.ran_out.set(self.ran_out.get() || lookups.ran_out);
        if let Some(failure) = &lookups.failure {
            self.noting::<()>(Err(failure.clone()));
        }
        self.borrowed.borrow_mut().entry(Arc::as_ptr(lookups)).or_insert_with(|| lookups.clone());
        answer.clone()
    }

    /// Asks the materials for all that the remembered answers rest on, since a verifier notes for each claim
    /// what could not be answered.
    pub(super) fn look_up_borrowed(&self) {
        let (borrowed, mut seen) = (self.borrowed.take(), FxHashSet::default());
        let mut pending = Vec::from_iter(borrowed.values());
        while let Some(lookups) = pending.pop() {
            if seen.insert(Arc::as_ptr(lookups)) {
                lookups.files.iter().for_each(|path| _ = self.file(path));
                lookups.searches.iter().for_each(|search| _ = self.noting(self.materials.search(search)));
                pending.extend(&lookups.borrowed);
            }
        }
    }
}
