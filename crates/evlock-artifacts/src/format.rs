//! What every reader offers.

use std::ops::Range;

use evlock_core::Result;

use crate::{Source, output::Output};

/// What to read of a file.
pub(crate) struct Part {
    pub bytes: Range<u64>,
    /// Set when one record is read again.
    pub item: Option<u64>,
}

impl Part {
    pub fn all(source: &Source) -> Self {
        Self { bytes: source.evidence.whole(), item: None }
    }
}

/// What a format's files tell of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Any machine, wherever they lie.
    Any,
    /// The machine that they lay on.
    Local,
    /// The same, but only some of its events, or the last of each.
    Traces,
}

pub(crate) trait Format: Send + Sync {
    fn name(&self) -> String;

    fn scope(&self) -> Scope {
        Scope::Any
    }

    /// Whether reading only a record's own bytes gives that record.
    fn is_seekable(&self) -> bool {
        true
    }

    /// Whether only reading it shows if it is an artifact at all.
    fn may_skip(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()>;
}
