//! The record of a run's look-ups, and the [`Materials`] that answer from it alone.

use std::{collections::BTreeMap, fmt, sync::Arc};

use evlock_core::{Error, Evidence, EvidenceRecord, Lookup, Materials, Place, Result, Search};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that a check asked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    File { place: Place, path: String },
    Search(Search),
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, .. } => write!(f, "the look-up of {path}"),
            Self::Search(Search::FileName { name }) => write!(f, "the search for files named {name}"),
            Self::Search(Search::Module { name }) => write!(f, "the search for the module {name}"),
            Self::Search(Search::Index { query }) => write!(f, "the search {query}"),
            Self::Search(Search::Mentions { words, .. }) => {
                write!(f, "the search for {}", words.join(" and "))
            }
        }
    }
}

/// What it was told.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Found(EvidenceRecord),
    Refused(String),
    Paths(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Recorded {
    pub question: Question,
    pub answer: Answer,
}

/// Answers only what the run recorded.
pub struct Replay<'a> {
    answers: BTreeMap<&'a Question, &'a Answer>,
    /// The files at hand, by their path in the bundle.
    files: &'a BTreeMap<String, Arc<Evidence>>,
    has_repository: bool,
}

impl<'a> Replay<'a> {
    pub fn new(
        record: &'a [Recorded],
        files: &'a BTreeMap<String, Arc<Evidence>>,
        has_repository: bool,
    ) -> Self {
        Self {
            answers: record.iter().map(|entry| (&entry.question, &entry.answer)).collect(),
            files,
            has_repository,
        }
    }
}

impl Materials for Replay<'_> {
    fn has_repository(&self) -> bool {
        self.has_repository
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        let question = Question::File { place, path: path.into() };
        match self.answers.get(&question) {
            Some(Answer::Found(record)) => self
                .files
                .get(&record.path)
                .cloned()
                .map(Ok)
                .ok_or_else(|| Error::NotAtHand(record.source.clone())),
            Some(Answer::Refused(reason)) => Ok(Err(reason.clone())),
            _ => Err(Error::NotRecorded(question.to_string())),
        }
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        let question = Question::Search(search.clone());
        match self.answers.get(&question) {
            Some(Answer::Paths(paths)) => Ok(paths.as_slice().into()),
            _ => Err(Error::NotRecorded(question.to_string())),
        }
    }

    fn keep_going(&self) -> Result<()> {
        Ok(())
    }
}
