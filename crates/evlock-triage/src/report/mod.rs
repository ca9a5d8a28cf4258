//! What a report says, each part with its bytes in the original.

mod block;
mod classes;
mod draft;
mod facts;
mod prose;
mod result;
mod shell;
mod source;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, ops::Range};

pub(crate) use classes::class_of;
pub(crate) use prose::{runner_for, scripts_run};

use crate::places::is_source_file;
use evlock_core::{Digest, text::shortened};
use serde::{Deserialize, Serialize};
use source::Source;

macro_rules! patterns {
    ($($name:ident = $text:expr;)*) => {$(
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
    )*};
}
use patterns;

pub const LARGEST_REPORT: u64 = 32 << 20;
/// Of its text; the rest of a message is attachments.
const LARGEST_TEXT: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Quoted {
    #[serde(skip)]
    pub text: String,
    #[serde(flatten)]
    pub span: Range<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Oracle {
    Crash,
    Sanitizer,
    Exception,
    Output,
    Canary,
    Timeout,
    Differential,
    Property,
}

impl std::fmt::Display for Oracle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What the report says will happen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Expectation {
    /// Any one of them will do.
    pub oracles: Vec<Oracle>,
    #[serde(skip)]
    pub signature: Option<String>,
    #[serde(skip)]
    pub regex: Option<String>,
    /// What the report gives as the correct behaviour, which is then no fault.
    #[serde(skip)]
    pub correct: Option<String>,
    pub exit_code: Option<i32>,
    pub span: Option<Range<u64>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Step {
    #[serde(skip)]
    pub script: String,
    /// Empty for the recipe's way to run a script that came with no command.
    pub spans: Vec<Range<u64>>,
}

/// A file whose text stands in the report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct InlineFile {
    pub name: String,
    pub content: Quoted,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    #[serde(skip)]
    pub(crate) title: String,
    /// Whether it has a Reproducible Report Spec block.
    pub(crate) structured: bool,
    pub(crate) class: Option<Quoted>,
    pub(crate) component: Option<Quoted>,
    pub(crate) version: Option<Quoted>,
    pub(crate) impact: Option<Quoted>,
    pub(crate) default_config: Option<bool>,
    pub(crate) steps: Vec<Step>,
    /// Commands that fetch or install the target, which the recipe has done.
    pub(crate) skipped: Vec<Quoted>,
    pub(crate) files: Vec<InlineFile>,
    pub(crate) expect: Option<Expectation>,
    /// Files and functions that its prose names.
    #[serde(skip)]
    pub(crate) mentions: Vec<Quoted>,
    /// Every version that its prose names, where none has a label.
    #[serde(skip)]
    pub(crate) other_versions: Vec<String>,
    /// Files that must lie beside it, with the digests that it gives.
    #[serde(skip)]
    pub(crate) inputs: Vec<(String, Option<Digest>)>,
    /// The attachments of a message.
    #[serde(skip)]
    pub(crate) enclosed: Vec<(String, Vec<u8>)>,
    /// What is wrong with its block.
    #[serde(skip)]
    pub(crate) problems: Vec<String>,
    #[serde(skip)]
    pub repo: Option<String>,
    #[serde(skip)]
    pub revision: Option<String>,
    #[serde(skip)]
    pub text: String,
}

impl Report {
    /// Reads Markdown, plain text or a mail message. `draft` is a proposer's plan for it.
    pub fn read(name: &str, bytes: &[u8], draft: Option<&[u8]>) -> Result<Self, String> {
        let mut source = Source::new(name, bytes)?;
        if source.text.len() > LARGEST_TEXT {
            return Err(format!("its text is larger than the limit of {} MiB", LARGEST_TEXT >> 20));
        }
        let document = prose::Document::parse(&source.text);
        let mut report = Self { enclosed: std::mem::take(&mut source.enclosed), ..Self::default() };
        let first_line =
            || source.text.lines().map(str::trim).find(|line| line.contains(char::is_alphanumeric));
        let title = source.subject.as_deref().or(document.title.as_deref()).or_else(first_line);
        report.title = shortened(title.unwrap_or(name), 200).into();
        facts::read(&source, &document, &mut report);
        match block::find(&source, &document) {
            Some(range) => block::read(&source, range, &mut report),
            None => {
                prose::read_plan(&source, &document, &mut report);
                report.expect = result::expectation(&source, &document);
            }
        }
        if let Some(draft) = draft {
            draft::apply(&source, draft, &mut report)?;
        }
        report.text = source.text;
        Ok(report)
    }

    /// The CWE number of its class.
    pub(crate) fn cwe(&self) -> Option<u32> {
        class_of(&self.class.as_ref()?.text).map(|(number, _)| number)
    }

    /// Whether it names no result, and is of a class that no crash would show.
    pub(crate) fn has_nothing_to_look_for(&self) -> bool {
        self.expect.is_none() && self.cwe().is_some_and(classes::is_silent)
    }

    /// Whether it gives the affected file or function, under a label or in its prose.
    pub(crate) fn names_a_place(&self) -> bool {
        let is_place =
            |name: &str| name.ends_with("()") || is_source_file(name) && !prose::looks_like_poc(name);
        self.component.is_some()
            || !self.structured && self.mentions.iter().any(|mention| is_place(&mention.text))
    }

    /// Whether a proposer could add anything.
    pub fn wants_a_draft(&self) -> bool {
        !self.structured && (self.steps.is_empty() || self.expect.is_none())
    }

    /// Files to look for beside it, and whether it declares each as an input.
    pub fn files_beside(&self) -> Vec<(String, bool)> {
        let mut named: Vec<_> = self.inputs.iter().map(|(path, _)| (path.clone(), true)).collect();
        let in_prose = self
            .mentions
            .iter()
            .map(|mention| mention.text.as_str())
            .filter(|name| prose::looks_like_poc(name));
        let mut known: HashSet<&str> = self.inputs.iter().map(|(path, _)| path.as_str()).collect();
        known.extend(self.files.iter().map(|file| file.name.as_str()));
        for name in self.steps.iter().flat_map(|step| shell::file_names(&step.script)).chain(in_prose) {
            if known.insert(name) {
                named.push((name.into(), false));
            }
        }
        named
    }
}
