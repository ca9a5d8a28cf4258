//! Reads findings in the formats that people and tools write, and checks what they point at.

pub mod backlog;
pub mod checks;
pub mod document;
mod formats;
mod place;
mod review;

pub use formats::{FindingsFile, Format, MOST_FINDINGS, ReadError, may_hold_findings, read};
pub use review::{Reviewed, read_review};
