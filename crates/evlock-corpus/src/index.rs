//! Every term of a corpus, counted once, for a server that is asked one question after another.

use std::ops::Range;

use evlock_core::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    Corpus, Passage,
    rank::Counts,
    terms::{each_word, term},
};

/// How many passages one thread counts at a time.
const BATCH: usize = 2048;

pub struct TermIndex {
    passages: Vec<(usize, Range<usize>)>,
    /// Each term's place in the postings. Place 0 is empty, for a term that occurs nowhere.
    places: FxHashMap<String, usize>,
    counts: Counts,
}

/// The terms of some passages, and which of them each passage has, with repeats.
fn terms_of(corpus: &Corpus, batch: &[(usize, Range<usize>)]) -> (Vec<String>, Vec<Vec<usize>>) {
    let (mut terms, mut known) = (Vec::new(), FxHashMap::<Box<str>, Option<usize>>::default());
    let of_one = |(document, range): &(usize, Range<usize>)| {
        let mut found = Vec::new();
        each_word(&corpus.documents[*document].text[range.clone()], |word| {
            found.extend(known.get(word).copied().unwrap_or_else(|| {
                let number = term(word).map(|term| {
                    terms.push(term.into_owned());
                    terms.len() - 1
                });
                *known.entry(word.into()).or_insert(number)
            }));
        });
        found
    };
    let found = batch.iter().map(of_one).collect();
    (terms, found)
}

impl TermIndex {
    pub fn new(corpus: &Corpus, chunk_bytes: usize, keep_going: impl Fn() -> Result<()>) -> Result<Self> {
        let (passages, mut places) = (corpus.passages(chunk_bytes), FxHashMap::default());
        let mut counts = Counts::of_terms(1);
        for round in passages.chunks(BATCH * rayon::current_num_threads()) {
            keep_going()?;
            let batches: Vec<_> = round.par_chunks(BATCH).map(|batch| terms_of(corpus, batch)).collect();
            for (terms, found) in batches {
                let place = |term| {
                    let next = places.len() + 1;
                    *places.entry(term).or_insert(next)
                };
                let placed: Vec<usize> = terms.into_iter().map(place).collect();
                counts.postings.resize(places.len() + 1, Vec::new());
                for mut found in found {
                    found.iter_mut().for_each(|term| *term = placed[*term]);
                    found.sort_unstable();
                    counts.add(found.len() as u32, &found);
                }
            }
        }
        Ok(Self { passages, places, counts })
    }

    /// Just what [`retrieve`](crate::retrieve) gives for this question.
    pub fn best(&self, corpus: &Corpus, question: &str, top_k: usize) -> Vec<Passage> {
        let (mut seen, mut wanted) = (rustc_hash::FxHashSet::default(), Vec::new());
        each_word(question, |word| {
            let new = term(word).filter(|term| seen.insert(term.to_string()));
            wanted.extend(new.map(|term| self.places.get(&*term).copied().unwrap_or(0)));
        });
        let best = self.counts.best(&wanted, top_k).into_iter();
        best.map(|(number, score)| corpus.passage(&self.passages[number as usize], score)).collect()
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        let postings: usize = self.counts.postings.iter().map(Vec::capacity).sum();
        8 * postings + 96 * self.places.len() + 32 * self.passages.len()
    }
}
