use std::ops::{ControlFlow, Range};

use memchr::memmem::Finder;

use crate::{
    Evidence, Result,
    text::{Spacing, normalise, scan_normalised},
};

/// A hint is not worth a pass over gigabytes.
const MOST_SEARCHED: u64 = 32 << 20;
const MOST_PARTS: usize = 16;
const SHORTEST_PART: usize = 3;

/// The text most like `quote`: where the most of its parts stand about as far apart as in the quote.
pub fn nearest(evidence: &Evidence, quote: &str, spacing: Spacing) -> Result<Option<Range<u64>>> {
    let needle = normalise(quote, spacing);
    let part_length = needle.len().div_ceil(MOST_PARTS).max(SHORTEST_PART);
    let parts: Vec<Finder<'_>> = needle.chunks_exact(part_length).map(Finder::new).collect();
    let slack = (needle.len() / 4).max(4);
    let (mut best_score, mut best) = (parts.len().saturating_sub(1) / 3, None);
    let within = 0..evidence.size().min(MOST_SEARCHED);
    scan_normalised(evidence, within, spacing, needle.len() + slack, |window, _| {
        let text = window.bytes();
        // Each hit votes for the place where the quote would have to begin.
        let mut votes: Vec<(usize, usize)> = (parts.iter().enumerate())
            .flat_map(|(part, finder)| {
                finder.find_iter(text).map(move |at| (at.saturating_sub(part * part_length), part))
            })
            .collect();
        votes.sort_unstable();
        for (index, &(start, _)) in votes.iter().enumerate() {
            let close = votes[index..].iter().take(4 * MOST_PARTS).take_while(|vote| vote.0 <= start + slack);
            let (count, seen) = close.fold((0, 0u32), |(count, seen), vote| (count + 1, seen | 1 << vote.1));
            let score = seen.count_ones() as usize;
            if score > best_score {
                let start = votes[index + count / 2].0;
                (best_score, best) =
                    (score, Some(window.stored(start..(start + needle.len()).min(text.len()))));
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(best)
}
