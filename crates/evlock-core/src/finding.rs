//! What was understood from an input: the claim, and the evidence that it names.

use std::{borrow::Cow, fmt, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{Digest, ExchangeClaim, Opinion, ScannedItem};

/// An author's text that may repeat evidence. It is written as its digest, because the core files
/// of a bundle cannot be withheld and the evidence can; the text itself stays in `original/`.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "Digest")]
pub struct Excerpted(pub String);

impl Serialize for Excerpted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Digest::of(&self.0).serialize(serializer)
    }
}

/// Lines counted from 1, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LineRange {
    pub first: u64,
    pub last: u64,
}

impl LineRange {
    pub fn single(line: u64) -> Self {
        Self { first: line, last: line }
    }

    /// From a tool's numbers, where a first line of 0 means that there is none.
    pub fn reported(first: Option<u64>, last: Option<u64>) -> Option<Self> {
        let first = first.filter(|&line| line > 0)?;
        Some(Self { first, last: last.unwrap_or(first).max(first) })
    }
}

impl FromStr for LineRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |part: &str| part.trim().trim_start_matches(['L', 'l']).parse::<u64>().ok();
        let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
        match (number(first), number(last)) {
            (Some(first @ 1..), Some(last)) if first <= last => Ok(Self { first, last }),
            _ => Err("expected a line or a rising range counted from 1, such as \"3-5\""),
        }
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            write!(f, "line {}", self.first)
        } else {
            write!(f, "lines {}-{}", self.first, self.last)
        }
    }
}

/// The code of a location whose columns could mean two pieces of one line.
pub const AMBIGUOUS_COLUMNS: &str = "ambiguous_columns";

/// What a column counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnUnit {
    Bytes,
    Utf16,
    CodePoints,
}

/// Columns counted from 1: `start` on the first line, and `end` just past the end on the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Columns {
    pub start: u64,
    pub end: Option<u64>,
    /// Absent when the tool does not say.
    pub unit: Option<ColumnUnit>,
}

/// A place in the repository, as the finding gives it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CodeLocation {
    #[serde(serialize_with = "without_folders")]
    #[schemars(with = "String")]
    pub path: String,
    /// The folder on the scanner's machine that `path` is relative to.
    #[serde(skip)]
    pub base: Option<Arc<str>>,
    /// A sample of the paths that its input names, which together show where the checkout lay.
    #[serde(skip)]
    pub neighbours: Arc<[String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineRange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Columns>,
    #[serde(rename = "snippet_sha256", skip_serializing_if = "Option::is_none")]
    pub snippet: Option<Excerpted>,
}

impl CodeLocation {
    /// The path with its base.
    pub fn whole_path(&self) -> Cow<'_, str> {
        let below = |base: &Arc<str>| format!("{}/{}", base.trim_end_matches('/'), self.path).into();
        self.base.as_ref().map_or(Cow::Borrowed(&self.path), below)
    }
}

/// Whether a path or `file:` URI, of any system, starts at the top of a disk.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\'])
        || matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
        || path.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:/"))
}

/// A path that is fit to pass on: an absolute one names its owner's folders, and keeps only its last name.
pub fn public_path(path: &str) -> Cow<'_, str> {
    match is_absolute(path) {
        true => format!("…/{}", path.rsplit(['/', '\\']).next().unwrap_or_default()).into(),
        false => path.into(),
    }
}

fn without_folders<S: Serializer>(path: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&public_path(path))
}

/// An evidence file that a finding document declares.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Reference {
    pub path: String,
    pub label: String,
    pub role: String,
    #[serde(rename = "supports_sha256", skip_serializing_if = "Option::is_none")]
    pub supports: Option<Excerpted>,
    #[serde(rename = "quote_sha256", skip_serializing_if = "Option::is_none")]
    pub quote: Option<Excerpted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineRange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(skip)]
    pub about: ExchangeClaim,
}

/// The bytes of an input that a claim was read from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct InputSpan {
    /// The input's path in the bundle.
    pub original: String,
    pub start: u64,
    pub end: u64,
}

/// A claim made by a scanner, a reviewer or a tester.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    pub id: String,
    pub statement: String,
    pub origin: InputSpan,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cwe: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<CodeLocation>,
    /// The author's explanation. It helps to choose a check, and never decides one.
    #[serde(rename = "prose_sha256", skip_serializing_if = "Option::is_none")]
    pub prose: Option<Excerpted>,
    #[serde(rename = "verification_hint_sha256", skip_serializing_if = "Option::is_none")]
    pub verification_hint: Option<Excerpted>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entry_points: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opinion: Option<Opinion>,
    /// The places that the reviewer referred to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reviewer_references: Vec<CodeLocation>,
    /// Breaches of the evidence contract, as `where: why`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Why this item of a list cannot be checked at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<String>,
    /// What only this kind of claim has: a report's plan, or a case claim's typed fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<serde_json::Value>,
    #[serde(skip)]
    pub reported: Option<Box<Reported>>,
    /// The value that a secret scanner found.
    #[serde(skip)]
    pub reported_secret: Option<Box<str>>,
    #[serde(skip)]
    pub subject: Option<Box<ScannedItem>>,
    /// Whether its typed facts are all that it claims.
    #[serde(skip)]
    pub says_only_facts: bool,
}

/// What a SARIF input said that no check needs, and that an export passes on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reported {
    pub rule: Arc<serde_json::Value>,
    pub fingerprints: Box<[(String, String)]>,
    pub partial_fingerprints: Box<[(String, String)]>,
    pub suppressions: Box<[Suppression]>,
}

/// That a finding was suppressed before evlock saw it, as by a comment in the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Suppression {
    pub kind: &'static str,
    pub status: Option<&'static str>,
    pub justification: Option<String>,
}

impl AsRef<Self> for Finding {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Keeps ids apart across inputs: the second `F-1` becomes `F-1~2`.
#[derive(Default)]
pub struct UniqueIds(std::collections::HashMap<String, usize>);

impl UniqueIds {
    /// Takes an id that was assigned earlier, to a finding that is not at hand now.
    pub fn reserve(&mut self, id: &str) {
        let repeated = id.rsplit_once('~').filter(|(first, _)| self.0.contains_key(*first));
        for taken in repeated.map(|(first, _)| first).into_iter().chain([id]) {
            *self.0.entry(taken.into()).or_default() += 1;
        }
    }

    pub fn assign(&mut self, finding: &mut Finding) {
        loop {
            let uses = self.0.entry(finding.id.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                return;
            }
            finding.id = format!("{}~{uses}", finding.id);
        }
    }
}
