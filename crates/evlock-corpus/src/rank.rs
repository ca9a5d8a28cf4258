//! BM25. One pass over the corpus counts only the questions' own terms, so no index is kept.

use std::ops::Range;

use evlock_core::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Corpus,
    chunks::chunks,
    terms::{each_word, term},
};

pub(crate) const K1: f64 = 1.2;
pub(crate) const B: f64 = 0.75;
/// Unless a passage found has this share of a question's weight, what it shares with it is chance.
pub(crate) const LEAST_SHARE: f64 = 0.2;

/// A passage, by the bytes of its document as stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub doc_id: String,
    pub start: u64,
    pub end: u64,
    /// In thousandths, so that it is written alike everywhere.
    pub score: u64,
}

/// For each term, the passages that have it and how often; and each passage's length in terms.
pub(crate) struct Counts {
    pub postings: Vec<Vec<(u32, u32)>>,
    lengths: Vec<u32>,
    total_length: u64,
}

/// The best `top_k` passages for each question, or none if nothing bears on it.
pub fn retrieve(
    corpus: &Corpus,
    questions: &[String],
    (top_k, chunk_bytes): (usize, usize),
    keep_going: impl Fn() -> Result<()> + Sync,
) -> Result<Vec<Vec<Passage>>> {
    let mut wanted = FxHashMap::<String, usize>::default();
    let mut terms_of = |question: &String| {
        let mut terms = Vec::new();
        each_word(question, |word| {
            let next = wanted.len();
            terms.extend(term(word).map(|term| *wanted.entry(term.into()).or_insert(next)));
        });
        terms.sort_unstable();
        terms.dedup();
        terms
    };
    let questions: Vec<_> = questions.iter().map(&mut terms_of).collect();
    let passages = corpus.passages(chunk_bytes);
    let counts = count(corpus, &passages, &wanted, keep_going)?;
    let place = |(number, score): (u32, f64)| corpus.passage(&passages[number as usize], score);
    Ok(questions.par_iter().map(|terms| counts.best(terms, top_k).into_iter().map(place).collect()).collect())
}

impl Corpus {
    pub(crate) fn passage(&self, (document, range): &(usize, Range<usize>), score: f64) -> Passage {
        let document = &self.documents[*document];
        let Range { start, end } = document.stored(range.clone());
        Passage { doc_id: document.id.clone(), start, end, score: (score * 1000.0) as u64 }
    }

    /// Each with the number of its document, and its range in that text.
    pub fn passages(&self, chunk_bytes: usize) -> Vec<(usize, Range<usize>)> {
        let of_each = self.documents.par_iter().enumerate();
        of_each
            .flat_map_iter(|(number, document)| {
                chunks(&document.text, chunk_bytes).into_iter().map(move |range| (number, range))
            })
            .collect()
    }
}

fn count(
    corpus: &Corpus,
    passages: &[(usize, Range<usize>)],
    wanted: &FxHashMap<String, usize>,
    keep_going: impl Fn() -> Result<()> + Sync,
) -> Result<Counts> {
    /// Stemming is the slow step, so each word is stemmed once in a batch.
    const BATCH: usize = 2048;
    let count_batch = |batch: &[(usize, Range<usize>)]| {
        keep_going()?;
        let mut known = FxHashMap::<Box<str>, Option<Option<usize>>>::default();
        let count_one = |(document, range): &(usize, Range<usize>)| {
            let (mut length, mut found) = (0, Vec::new());
            each_word(&corpus.documents[*document].text[range.clone()], |word| {
                let meaning = known.get(word).copied().unwrap_or_else(|| {
                    *known.entry(word.into()).or_insert(term(word).map(|term| wanted.get(&*term).copied()))
                });
                length += u32::from(meaning.is_some());
                found.extend(meaning.flatten());
            });
            found.sort_unstable();
            (length, found)
        };
        Ok(batch.iter().map(count_one).collect::<Vec<_>>())
    };
    let batch = passages.len().div_ceil(rayon::current_num_threads()).clamp(1, BATCH);
    let batches = passages.par_chunks(batch).map(count_batch).collect::<Result<Vec<_>>>()?;
    let mut counts = Counts::of_terms(wanted.len());
    batches.into_iter().flatten().for_each(|(length, found)| counts.add(length, &found));
    Ok(counts)
}

impl Counts {
    pub fn of_terms(count: usize) -> Self {
        Self { postings: vec![Vec::new(); count], lengths: Vec::new(), total_length: 0 }
    }

    /// Counts the next passage, whose terms are sorted.
    pub fn add(&mut self, length: u32, terms: &[usize]) {
        let number = self.lengths.len() as u32;
        self.lengths.push(length);
        self.total_length += u64::from(length);
        terms.chunk_by(usize::eq).for_each(|same| self.postings[same[0]].push((number, same.len() as u32)));
    }

    pub fn best(&self, terms: &[usize], top_k: usize) -> Vec<(u32, f64)> {
        let total = self.lengths.len() as f64;
        let usual = self.total_length as f64 / total;
        let (mut scores, mut whole_weight) = (FxHashMap::<u32, (f64, f64)>::default(), 0.0);
        for postings in terms.iter().map(|&term| &self.postings[term]) {
            // A term that occurs nowhere weighs as the rarest does.
            let having = postings.len().max(1) as f64;
            let weight = (1.0 + (total - having + 0.5) / (having + 0.5)).ln();
            whole_weight += weight;
            for &(passage, times) in postings {
                let (times, length) = (f64::from(times), f64::from(self.lengths[passage as usize]));
                let (score, shared) = scores.entry(passage).or_default();
                *score += weight * times * (K1 + 1.0) / (times + K1 * (1.0 - B + B * length / usual));
                *shared += weight;
            }
        }
        let mut best: Vec<_> = scores.into_iter().collect();
        let order =
            |a: &(u32, (f64, f64)), b: &(u32, (f64, f64))| b.1.0.total_cmp(&a.1.0).then(a.0.cmp(&b.0));
        let bears_on_it = best.iter().any(|(_, (_, shared))| *shared > LEAST_SHARE * whole_weight);
        if best.len() > top_k {
            best.select_nth_unstable_by(top_k, order);
        }
        best.truncate(if bears_on_it { top_k } else { 0 });
        best.sort_by(order);
        best.into_iter().map(|(passage, (score, _))| (passage, score)).collect()
    }
}
