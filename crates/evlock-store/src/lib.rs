//! All contact with the outside: confined files, repositories and bundles.

use evlock_core::{Cause, ErrorCode};

mod budget;
pub mod bundle;
mod cache;
mod gather;
mod glob;
pub mod input;
mod intake;
mod memory;
mod proposer;
mod replay;
mod repository;
mod root;
mod scratch;
mod spelling;

pub use budget::{Budgets, Meter};
pub use cache::{cache_folder, usual_cache};
pub use gather::Gatherer;
pub use glob::glob;
pub use intake::{Intake, Placed};
pub use memory::{Memory, Stamp};
pub use proposer::Proposer;
pub use replay::{Answer, Question, Recorded, Replay};
pub use repository::{Repository, Unignored};
pub use root::{EntryKind, Refusal, Root, is_plain_relative};
pub use scratch::Scratch;

/// An I/O error without the `(os error 2)` that helps nobody.
pub fn describe(error: &std::io::Error) -> Cause {
    let code = match error.kind() {
        std::io::ErrorKind::NotFound => ErrorCode::NotFound,
        std::io::ErrorKind::AlreadyExists => ErrorCode::NotAllowed,
        _ => ErrorCode::Unreadable,
    };
    code.because(error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase())
}
