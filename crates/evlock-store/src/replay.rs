//! The record of a run's look-ups, and the [`Materials`] that answer from it alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{Arc, Mutex},
};

use evlock_core::{
    Digest, Error, ErrorCode, Evidence, EvidenceRecord, Lookup, Materials, Place, Result, Search, data,
    locked,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that a check asked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    File {
        place: Place,
        path: String,
    },
    Search(Search),
    /// A search, by its digest. The record cannot be withheld, and the words sought may be a secret.
    Concealed(Digest),
}

impl Question {
    pub fn concealing(search: &Search) -> Self {
        Self::Concealed(data::digest(search))
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, .. } => write!(f, "the look-up of {path}"),
            Self::Concealed(digest) => write!(f, "the search {}", digest.short(12)),
            Self::Search(Search::FileName { name }) => write!(f, "the search for files named {name}"),
            Self::Search(Search::Folders { .. }) => f.write_str("the search for the folders of a path"),
            Self::Search(Search::InCheckout { .. }) => f.write_str("the search for a path in the checkout"),
            Self::Search(Search::Module { name }) => write!(f, "the search for the module {name}"),
            Self::Search(Search::Index { query }) => write!(f, "the search {query}"),
            Self::Search(Search::Mentions { words, .. } | Search::Matching { words, .. }) => {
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
    /// The concealed searches that have been asked for, and so are known again.
    revealed: Mutex<BTreeSet<Search>>,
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
            revealed: Mutex::default(),
        }
    }

    /// Each recorded search that is known so far, with its answer.
    pub fn searches(&self) -> Vec<(Search, Arc<[String]>)> {
        let plain = self.answers.keys().filter_map(|question| match question {
            Question::Search(search) => Some(search.clone()),
            _ => None,
        });
        let known = Vec::from_iter(plain.chain(locked(&self.revealed).clone()));
        known
            .into_iter()
            .filter_map(|search| self.search(&search).ok().map(|paths| (search, paths)))
            .collect()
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
            // A record keeps only the words.
            Some(Answer::Refused(reason)) if reason == evlock_core::MISSING => {
                Ok(Err(ErrorCode::NotFound.because(reason)))
            }
            Some(Answer::Refused(reason)) => Ok(Err(ErrorCode::Unreadable.because(reason))),
            _ => Err(Error::NotRecorded(question.to_string())),
        }
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        let question = Question::Search(search.clone());
        if let Some(Answer::Paths(paths)) = self.answers.get(&question) {
            return Ok(paths.as_slice().into());
        }
        let Some(Answer::Paths(paths)) = self.answers.get(&Question::concealing(search)).copied() else {
            return Err(Error::NotRecorded(question.to_string()));
        };
        locked(&self.revealed).insert(search.clone());
        Ok(paths.as_slice().into())
    }

    fn keep_going(&self) -> Result<()> {
        Ok(())
    }
}
