//! What a report says, each part with its bytes in the original.

mod advisory;
mod block;
mod classes;
mod commands;
mod document;
mod draft;
mod facts;
mod files;
mod html;
mod language;
mod result;
pub(crate) mod shell;
mod source;
mod supplied;
#[cfg(test)]
mod tests;
mod transcript;

use std::{collections::HashSet, ops::Range};

pub(crate) use classes::class_of;
pub(crate) use document::looks_like_poc;
use document::{Block, Content, Document, MOST_BLOCKS};
use evlock_core::{Cause, Digest, text::shortened};
pub(crate) use files::MOST_SCRIPTS;
pub(crate) use language::runner_for;
use serde::{Deserialize, Serialize};
use source::Source;
pub use supplied::Supplied;

use crate::{patterns::patterns, places::is_source_file};

patterns! {
    // A heading that every report has is not its title.
    SECTION = r"(?i)^(?::[a-z_]+:|[^a-z])*(?:description|overview|summary|details|introduction)[^a-z]*$";
}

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
    /// For a report that names no result: a file that the target makes at the ref, and not at the fix.
    #[serde(skip_deserializing)]
    Effect,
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
    /// The other lines of a transcript.
    #[serde(skip)]
    pub also: Vec<String>,
    /// Whether the report only hints at it. Then its absence shows nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
    pub exit_code: Option<i32>,
    pub span: Option<Range<u64>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Step {
    #[serde(skip)]
    pub script: String,
    /// Empty for the maintainer's own command, and for the usual way to run a script that came with none.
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
    /// A block of its proof of concept that is neither a command, a file nor output.
    #[serde(skip)]
    pub(crate) unused: Option<Range<u64>>,
    pub(crate) expect: Option<Expectation>,
    /// All that it says or shows, without its code.
    #[serde(skip)]
    pub(crate) prose: String,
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
    pub package: Option<String>,
    #[serde(skip)]
    pub revision: Option<String>,
    #[serde(skip)]
    pub text: String,
}

impl Report {
    /// Reads Markdown, plain text, a mail message or an advisory. `draft` is a proposer's plan for it.
    pub fn read(name: &str, bytes: &[u8], draft: Option<&[u8]>, supplied: &Supplied) -> Result<Self, Cause> {
        let mut source = Source::new(name, bytes)?;
        if source.text.len() > LARGEST_TEXT {
            return Err(format!("its text is larger than the limit of {} MiB", LARGEST_TEXT >> 20).into());
        }
        let document = Document::parse(&source.text);
        let mut report = Self { enclosed: std::mem::take(&mut source.enclosed), ..Self::default() };
        let first_line =
            || source.text.lines().map(str::trim).find(|line| line.contains(char::is_alphanumeric));
        let first_sentence = || {
            let passage = document.passages.get(1)?;
            source.text[passage.range.clone()].lines().next()?.split_inclusive(". ").next().map(str::trim)
        };
        let heading = document.title.as_deref().and_then(|title| match SECTION.is_match(title) {
            true => first_sentence(),
            false => Some(title),
        });
        let title = source.subject.as_deref().or(heading).or_else(first_line);
        report.title = shortened(title.unwrap_or(name), 200).into();
        facts::read(&source, &document, &mut report);
        let block = block::find(&source, &document);
        block.iter().for_each(|range| block::read(&source, range.clone(), &mut report));
        let steps = Vec::from_iter(
            supplied.run.iter().map(|command| Step { script: command.clone(), ..Step::default() }),
        );
        if block.is_none() {
            report.read_prose(&source, &document, &steps);
        }
        if let Some(draft) = draft {
            draft::apply(&source, draft, &mut report)?;
        }
        if !steps.is_empty() {
            (report.steps, report.unused) = (steps, None);
        }
        report.expect = supplied.expectation()?.or(report.expect.take());
        (report.text, report.package) = (source.text, source.package);
        Ok(report)
    }

    /// `steps`, if there are any, stand in for its own commands, and so choose its files.
    fn read_prose(&mut self, source: &Source<'_>, document: &Document, steps: &[Step]) {
        // A plan without the later blocks would not be the reporter's.
        if document.blocks.len() > MOST_BLOCKS {
            return self.problems.push(format!("a report within the limit of {MOST_BLOCKS} code blocks"));
        }
        let text = &source.text;
        let is_commands = |block: &&Block| {
            block.content == Content::Commands
                && !files::is_shell_script(block, text)
                && !transcript::is_output(block, text)
        };
        let (commands, others): (Vec<_>, Vec<_>) = document.usable_blocks().partition(is_commands);
        match steps {
            [] => commands::read(source, document, &commands, self),
            _ => self.steps = steps.into(),
        }
        files::read(source, document, &others, self);
        self.expect = result::expectation(source, document, self);
        let (passages, shown) = (document.usable_passages(), transcript::shown(source, document));
        let said = passages.map(|passage| &text[passage.range.clone()]);
        self.prose = Vec::from_iter(said.chain(shown.iter().flatten().map(|line| &*line.text))).join("\n\n");
    }

    /// The CWE number of its class.
    pub(crate) fn cwe(&self) -> Option<u32> {
        class_of(&self.class.as_ref()?.text).map(|(number, _)| number)
    }

    /// Whether its class is an error of memory.
    pub(crate) fn is_of_memory(&self) -> bool {
        self.cwe().is_some_and(|cwe| classes::is_memory_error(cwe) && cwe != 476)
    }

    /// Whether it gives the affected file or function, under a label or in its prose.
    pub(crate) fn names_a_place(&self) -> bool {
        let is_place = |name: &str| name.ends_with("()") || is_source_file(name) && !looks_like_poc(name);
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
        let in_prose =
            self.mentions.iter().map(|mention| mention.text.as_str()).filter(|name| looks_like_poc(name));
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
