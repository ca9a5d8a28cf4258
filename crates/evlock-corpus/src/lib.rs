//! Corpus runs: passages found by BM25, and answers held to the documents that they cite.

mod answer;
mod checks;
mod chunks;
mod corpus;
mod docket;
mod index;
mod numbers;
mod rank;
mod terms;

pub use answer::read_answer;
pub use checks::checks;
pub use corpus::{Corpus, Document};
pub use docket::{AskSettings, CorpusDocket, OUTPUTS, PinnedFile, Spec, retrieval_query};
pub use index::TermIndex;
pub use rank::{Passage, retrieve};
