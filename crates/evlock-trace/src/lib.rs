//! Decides whether a code finding has a concrete path in the source. It reads code, and never builds
//! or runs it.
//!
//! A file is lowered to one small `ir`. The `machine` evaluates a function into a graph of values,
//! and `flow` walks that graph backward from the sink, asking for callers and other files only as
//! the walk needs them. The checks that are not data flow read the `syntax` tree directly.

mod cache;
mod charset;
mod checks;
mod flow;
mod ir;
mod language;
mod lower;
mod machine;
mod models;
mod program;
mod syntax;

pub use checks::{DEFAULT_MAX_FILES, checks};
pub use models::{Models, ModelsFile};
