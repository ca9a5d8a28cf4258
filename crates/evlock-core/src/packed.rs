//! Lists that may be too long to hold as values. A judged claim takes kilobytes, and a tenth of that packed.

use std::{fmt, marker::PhantomData, sync::Arc};

use rayon::prelude::*;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, SeqAccess, Visitor},
};

use crate::{ClaimVerdict, Result, Standing, Status, Summary};

/// How many items are unpacked at once.
const BATCH: usize = 1024;
const LONGEST_DICTIONARY: usize = 4096;

/// Items as JSON, each compressed against the first, with which it shares its keys and most of its words.
#[derive(Debug, Clone)]
pub struct Packed<T> {
    dictionary: Vec<u8>,
    /// A copy shares them until it is edited.
    items: Arc<Vec<Box<[u8]>>>,
    of: PhantomData<fn() -> T>,
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self { dictionary: Vec::new(), items: Arc::default(), of: PhantomData }
    }
}

fn json(item: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(item).expect("every type that is packed has string keys")
}

/// Gives what `make` gives for each number below `count` to `take`, in order, a batch at a time.
pub fn in_batches<T: Send>(
    count: usize,
    make: impl Fn(usize) -> Result<T> + Sync,
    mut take: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    (0..count).step_by(BATCH).try_for_each(|first| {
        take((first..count.min(first + BATCH)).into_par_iter().map(&make).collect::<Result<_>>()?)
    })
}

impl<T: Serialize + DeserializeOwned + Send + Sync> Packed<T> {
    pub fn made(count: usize, make: impl Fn(usize) -> Result<T> + Sync) -> Result<Self> {
        let mut packed = Self::default();
        in_batches(count, make, |batch| {
            packed.append(&batch);
            Ok(())
        })?;
        Ok(packed)
    }

    pub fn append(&mut self, items: &[T]) {
        if let ([], [first, ..]) = (&self.items[..], items) {
            self.dictionary = json(first);
            self.dictionary.truncate(LONGEST_DICTIONARY);
        }
        let packed: Vec<_> = items.par_iter().map(|item| self.pack(item)).collect();
        Arc::make_mut(&mut self.items).extend(packed);
    }

    fn pack(&self, item: &T) -> Box<[u8]> {
        lz4_flex::block::compress_prepend_size_with_dict(&json(item), &self.dictionary)[..].into()
    }

    pub fn get(&self, index: usize) -> T {
        let json = lz4_flex::block::decompress_size_prepended_with_dict(&self.items[index], &self.dictionary);
        serde_json::from_slice(&json.expect("it was compressed here")).expect("it was written from this type")
    }
}

/// What is needed of every claim at once, to sort, count and compare them.
#[derive(Debug, Clone)]
pub struct Brief {
    pub id: Box<str>,
    pub status: Status,
    /// The status if no warning failed it.
    pub unwarned: Status,
    pub severity_rank: Option<u8>,
    /// It is given after judging, and replaces the packed claim's.
    pub standing: Standing,
}

impl Brief {
    fn of(claim: &ClaimVerdict) -> Self {
        Self {
            id: claim.id.as_str().into(),
            status: claim.status,
            unwarned: claim.unwarned_status(),
            severity_rank: claim.severity_rank(),
            standing: claim.standing.clone(),
        }
    }
}

/// The claims of a run, in input order.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    briefs: Vec<Brief>,
    whole: Packed<ClaimVerdict>,
}

impl Claims {
    pub fn made(count: usize, make: impl Fn(usize) -> Result<ClaimVerdict> + Sync) -> Result<Self> {
        let mut claims = Self { briefs: Vec::with_capacity(count), ..Self::default() };
        in_batches(count, make, |batch| {
            claims.append(&batch);
            Ok(())
        })?;
        Ok(claims)
    }

    pub fn append(&mut self, claims: &[ClaimVerdict]) {
        self.briefs.extend(claims.iter().map(Brief::of));
        self.whole.append(claims);
    }

    /// `edit` says whether it changed the claim with that index.
    pub fn edit(&mut self, edit: impl Fn(usize, &mut ClaimVerdict) -> Result<bool> + Sync) -> Result<()> {
        for first in (0..self.len()).step_by(BATCH) {
            let edited = (first..self.len().min(first + BATCH)).into_par_iter().map(|index| {
                let mut claim = self.get(index);
                Ok(edit(index, &mut claim)?.then(|| (index, Brief::of(&claim), self.whole.pack(&claim))))
            });
            for (index, brief, packed) in edited.filter_map(Result::transpose).collect::<Result<Vec<_>>>()? {
                (self.briefs[index], Arc::make_mut(&mut self.whole.items)[index]) = (brief, packed);
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.briefs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.briefs.is_empty()
    }

    pub fn briefs(&self) -> &[Brief] {
        &self.briefs
    }

    pub fn standing_mut(&mut self, index: usize) -> &mut Standing {
        &mut self.briefs[index].standing
    }

    pub fn get(&self, index: usize) -> ClaimVerdict {
        ClaimVerdict { standing: self.briefs[index].standing.clone(), ..self.whole.get(index) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = ClaimVerdict> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn par_iter(&self) -> impl IndexedParallelIterator<Item = ClaimVerdict> {
        (0..self.len()).into_par_iter().map(|index| self.get(index))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary { total: self.len(), ..Summary::default() };
        self.briefs.iter().for_each(|brief| *summary.by_status.entry(brief.status).or_default() += 1);
        summary
    }
}

impl PartialEq for Claims {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.par_iter().zip(other.par_iter()).all(|(one, other)| one == other)
    }
}

impl Serialize for Claims {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Claims {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct List;
        impl<'de> Visitor<'de> for List {
            type Value = Claims;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of claims")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Claims, A::Error> {
                let mut claims = Claims::default();
                loop {
                    let next = std::iter::from_fn(|| items.next_element().transpose());
                    let batch: Vec<_> = next.take(BATCH).collect::<Result<_, _>>()?;
                    claims.append(&batch);
                    if batch.len() < BATCH {
                        return Ok(claims);
                    }
                }
            }
        }
        deserializer.deserialize_seq(List)
    }
}
