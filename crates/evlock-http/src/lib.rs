//! Recorded HTTP exchanges and port scans, and the facts that they can decide. Nothing here sends a request.

mod checks;
mod exchange;
mod facts;
mod header;
mod passage;
mod read;
mod recording;

pub use checks::{Exchanges, FactsAreClaim, check_quote, quotes_and_literals};
pub use exchange::{Exchange, Message};
pub use passage::Passage;
pub use read::{child, child_text, parse_xml};
pub use recording::Recording;
