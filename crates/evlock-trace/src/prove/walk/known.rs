//! The facts that hold on the way that is being walked.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};

use crate::machine::value::{Fact, Limit};

#[derive(Default)]
pub(super) struct Known<'a> {
    facts: Vec<Fact<'a>>,
    keys: FxHashSet<u64>,
    /// The same for the same facts, in any order.
    pub digest: u64,
    /// How many of the first facts hold on every way.
    pub common: usize,
}

fn key(fact: &Fact<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    (fact.subject, fact.by, std::mem::discriminant(&fact.limit)).hash(&mut hasher);
    match &fact.limit {
        Limit::Holds(atom, _) => atom.hash(&mut hasher),
        Limit::Passes { predicate, .. } => predicate.holds.hash(&mut hasher),
        Limit::Either(both) => std::rc::Rc::as_ptr(both).hash(&mut hasher),
        _ => {}
    }
    // Sums of such a plain hash would often be equal.
    let hash = hasher.finish();
    (hash ^ hash >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(hash | 1)
}

impl<'a> Known<'a> {
    pub fn has(&self, fact: &Fact<'a>) -> bool {
        self.keys.contains(&key(fact))
    }

    pub fn push(&mut self, fact: Fact<'a>) {
        let key = key(&fact);
        if self.keys.insert(key) {
            self.digest = self.digest.wrapping_add(key);
            self.facts.push(fact);
        }
    }

    pub fn truncate(&mut self, length: usize) {
        for key in self.facts.drain(length..).map(|fact| key(&fact)) {
            self.keys.remove(&key);
            self.digest = self.digest.wrapping_sub(key);
        }
    }
}

impl<'a> FromIterator<Fact<'a>> for Known<'a> {
    fn from_iter<T: IntoIterator<Item = Fact<'a>>>(facts: T) -> Self {
        let mut known = Self::default();
        facts.into_iter().for_each(|fact| known.push(fact));
        Self { common: known.facts.len(), ..known }
    }
}

impl<'a> std::ops::Deref for Known<'a> {
    type Target = [Fact<'a>];

    fn deref(&self) -> &[Fact<'a>] {
        &self.facts
    }
}
