//! Decides whether a code finding has a concrete path in the source. It reads code, and never builds
//! or runs it.
//!
//! A file is lowered to one small `ir`. The `machine` evaluates a function into a graph of values,
//! and `prove` walks that graph backward from the sink, asking for callers and other files only as
//! the walk needs them. `project` answers what no one function can. `strings` says what text can do where it lands.
//! The checks that are not data flow read the `syntax` tree directly.

use evlock_core::Cause;

mod checks;
mod ir;
mod language;
mod lower;
mod machine;
mod models;
mod project;
mod prove;
mod reason;
mod scope;
mod strings;
mod syntax;

pub use checks::checks;
pub use models::{Models, ModelsFile};
pub use scope::{DEFAULT_MAX_FILES, Scope, Untrusted};
pub use strings::html_contexts;

/// For fuzzing: lowers `file`, and gives the stored bytes of all that its index names.
#[doc(hidden)]
pub fn lowered_ranges(file: &evlock_core::Evidence) -> Result<Vec<std::ops::Range<u64>>, Cause> {
    let source = language::SourceText::of(file).map_err(|error| error.to_string())??;
    let ir::Unit { source, body, index, .. } = lower::lower(file.source(), source)?;
    let spans = (index.functions.iter().map(|outline| outline.function.span))
        .chain(index.classes.iter().map(|class| class.span))
        .chain(index.references.iter().map(|&(_, span)| span))
        .chain(index.errors)
        .chain([body.span]);
    Ok(spans.map(|span| source.to_pin(span)).collect())
}
