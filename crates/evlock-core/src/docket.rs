//! What each kind of run gives to sealing and to verifying, which treat all kinds alike.

use crate::{ClaimVerdict, Finding, Materials, Policy, Result, Verdict};

/// The claims of one run, as read from its retained inputs.
pub trait Docket: Send + Sync {
    /// In input order.
    fn findings(&self) -> Vec<&Finding>;

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict>;

    /// About the run as a whole.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Adds to the verdict what this kind says of the whole run. Every claim has been judged.
    fn conclude(&self, _verdict: &mut Verdict) -> Result<Extras> {
        Ok(Extras::default())
    }
}

/// What a kind of run shows beside its claims. Unlike the core files, it may hold cited text.
#[derive(Debug, Clone, Default)]
pub struct Extras {
    /// More files of the bundle, by name.
    pub files: Vec<(&'static str, String)>,
    /// The top of `verdict.md`.
    pub card: Option<String>,
    /// Names and values that head the page and the terminal's output.
    pub facts: Vec<(&'static str, String)>,
    /// What the page opens with.
    pub opening: Vec<Table>,
    pub runs: Vec<RunShown>,
    pub timeline: Vec<TimelineRow>,
    pub tables: Vec<Table>,
    /// Titles, and the names of the `files` to show under them.
    pub documents: Vec<(&'static str, &'static str)>,
}

/// One run in the sandbox, for a reader.
#[derive(Debug, Clone)]
pub struct RunShown {
    pub title: String,
    pub command: String,
    pub ending: String,
    pub fired: bool,
    pub seen: String,
    pub output: String,
}

/// One record of a case, for a reader.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimelineRow {
    pub time: Option<String>,
    pub id: String,
    pub host: String,
    pub kind: String,
    /// What it says.
    pub summary: String,
    pub source: String,
    /// The claims that rest on it.
    pub claims: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub title: &'static str,
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}
