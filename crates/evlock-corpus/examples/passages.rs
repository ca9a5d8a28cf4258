//! For `bench/retrieval.py`: prints the passages of some files, and how long retrieval alone takes.
//!
//! `passages SPEC FILE...`

use std::{error::Error, fs, io::stdout, time::Instant};

use evlock_corpus::{Corpus, Spec, retrieve};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args().skip(1);
    let spec: Spec = serde_json::from_slice(&fs::read(paths.next().ok_or("no specification")?)?)?;
    let (started, mut corpus) = (Instant::now(), Corpus::default());
    for path in paths {
        corpus.add(&path, &fs::read(&path)?)?;
    }
    retrieve(&corpus, &spec.all_questions(), (spec.top_k, spec.chunk_bytes), || Ok(()))?;
    let seconds = started.elapsed().as_secs_f64();
    let place = |(document, range): (usize, std::ops::Range<usize>)| {
        (&corpus.documents[document].id, range.start, range.end)
    };
    let passages: Vec<_> = corpus.passages(spec.chunk_bytes).into_iter().map(place).collect();
    Ok(serde_json::to_writer(stdout(), &json!({ "seconds": seconds, "passages": passages }))?)
}
