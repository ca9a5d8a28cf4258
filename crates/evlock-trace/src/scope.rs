//! How far a trace looks, and whom it trusts.

use std::{collections::BTreeSet, num::NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many files a trace may read unless the user says otherwise.
pub const DEFAULT_MAX_FILES: NonZeroUsize = NonZeroUsize::new(40).expect("not zero");

/// An origin of data that is trusted, or is not followed, unless the user names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Untrusted {
    /// Variables of the environment, and settings.
    Environment,
    /// Text that is read from a database, whoever wrote it.
    Stored,
}

#[derive(Debug, Clone)]
pub struct Scope {
    pub max_files: NonZeroUsize,
    pub untrusted: BTreeSet<Untrusted>,
}

impl Default for Scope {
    fn default() -> Self {
        Self { max_files: DEFAULT_MAX_FILES, untrusted: BTreeSet::new() }
    }
}

impl Scope {
    pub(crate) fn distrusts(&self, origin: Untrusted) -> bool {
        self.untrusted.contains(&origin)
    }
}
