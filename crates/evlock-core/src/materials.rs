use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Error, Evidence, Result};

/// Where a file is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The workspace that holds finding documents and their evidence.
    Root,
    Repository,
    /// The run's own inputs and recorded outputs, by their path in the bundle.
    Bundle,
}

/// A question whose answer is a list of places. Those about the repository give sorted paths.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Search {
    /// Files with this name, in any folder and any letter case.
    FileName { name: String },
    /// Those of these paths that are folders.
    Folders { paths: Vec<String> },
    /// This absolute path from the repository's top, if the run found the checkout above it.
    InCheckout { path: String },
    /// Files that an import of this name can mean: `name.*`, `name/index.*` and `name/__init__.*`.
    Module { name: String },
    /// Files with one of these extensions that have all these words, in one folder or anywhere.
    Mentions { words: Vec<String>, extensions: Vec<String>, folder: Option<String> },
    /// Files with one of these extensions that have all these words, and a match of this regular expression.
    Matching { words: Vec<String>, extensions: Vec<String>, pattern: String },
    /// What the index of a case or a corpus finds, each in its own notation.
    Index { query: String },
}

/// The reason given for a file that is not there, as against one that may not be read.
pub const MISSING: &str = "does not exist";

/// A file, or the reason why it cannot be had.
pub type Lookup = Result<Arc<Evidence>, Cause>;

/// All that a check can learn about the world. A run answers from the disk and records each answer;
/// a replay answers from that record alone.
pub trait Materials: Sync {
    fn has_repository(&self) -> bool;

    fn file(&self, place: Place, path: &str) -> Result<Lookup>;

    fn search(&self, search: &Search) -> Result<Arc<[String]>>;

    /// Fails once a budget of the run is spent. Long computations call it as they go.
    fn keep_going(&self) -> Result<()>;

    /// A file that the run kept at `path` in its bundle.
    fn kept(&self, path: &str) -> Result<Arc<Evidence>> {
        self.file(Place::Bundle, path)?.map_err(|_| Error::NotRecorded(path.into()))
    }
}
