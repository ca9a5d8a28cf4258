//! Source lines with their spans underlined. Diagnostic libraries sort marks by line, and a path
//! must be read in its own order, up and down a file.

use anstyle::{AnsiColor, Style};
use evlock_core::{Role, Support};
use unicode_width::UnicodeWidthStr;

use evlock_http::Passage;

use crate::{Excerpt, caption, shown, terminal::BOLD};

const FRAME: Style = AnsiColor::Blue.on_default().bold();
/// An excerpt may run this many lines past the one that its span starts on.
const SPARE_LINES: u64 = 12;

pub(crate) struct Listing<'a> {
    pub lines: Vec<String>,
    gutter: usize,
    marks: Style,
    /// With the exchange and the side, in a recording.
    last_source: Option<(&'a str, String)>,
    last_excerpt: Option<&'a Excerpt>,
}

impl<'a> Listing<'a> {
    pub fn new(highest_line: u64, marks: Style) -> Self {
        let gutter = highest_line.saturating_add(SPARE_LINES).to_string().len();
        Self { lines: Vec::new(), gutter, marks, last_source: None, last_excerpt: None }
    }

    fn framed(&mut self, left: impl std::fmt::Display, sign: &str, text: &str) {
        let line = format!("{FRAME}{left:>width$}{sign}{FRAME:#} {text}", width = self.gutter);
        self.lines.push(line.trim_end().into());
    }

    pub fn note(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.framed("", " =", &format!("{BOLD}{name}{BOLD:#}: {}", shown(text)));
        }
    }

    pub fn span(&mut self, span: &'a Support, excerpt: Option<&'a Excerpt>) {
        let part = Passage::of(span)
            .map_or(String::new(), |passage| format!(", exchange {}, {}", passage.index + 1, passage.side));
        let source = (span.source.as_str(), part.clone());
        if self.last_source.replace(source.clone()) != Some(source) {
            let line = excerpt.map(|_| format!(":{}{part}", span.line)).unwrap_or_default();
            self.framed("", "-->", &(shown(&span.source) + &line));
            self.last_excerpt = None;
        }
        let Some(excerpt) = excerpt else {
            let locator =
                span.locator.as_ref().map(|locator| format!(", {}", shown(locator))).unwrap_or_default();
            return span.evidence_id.iter().for_each(|_| self.framed("", " |", &(caption(span) + &locator)));
        };
        // A second span in the same line only adds its mark.
        let repeated = self.last_excerpt.replace(excerpt).is_some_and(|last| {
            (last.first_line, &last.text) == (excerpt.first_line, &excerpt.text) && !last.text.contains('\n')
        });
        // Under a record or a long passage, marks would add nothing.
        let is_passage = matches!(span.role, Role::Quote | Role::Fact)
            && excerpt.marked.start == 0
            && excerpt.text.lines().count() > 3;
        if span.evidence_id.is_some() || is_passage {
            (excerpt.first_line..)
                .zip(excerpt.text.split('\n'))
                .for_each(|(number, line)| self.framed(number, " |", line));
            return self.framed("", " |", &format!("{}^ {}{:#}", self.marks, caption(span), self.marks));
        }
        let mut start = 0;
        for (number, line) in (excerpt.first_line..).zip(excerpt.text.split('\n')) {
            if !repeated {
                self.framed(number, " |", line);
            }
            let end = start + line.len();
            let (from, to) = (
                excerpt.marked.start.clamp(start, end) - start,
                excerpt.marked.end.clamp(start, end) - start,
            );
            let marked = line[from..to].trim_start();
            let is_last = (start..=end).contains(&excerpt.marked.end);
            if is_last || !marked.is_empty() {
                let (marks, indent) = (self.marks, line[..to - marked.len()].width());
                let label = if is_last { format!(" {}", caption(span)) } else { String::new() };
                self.framed(
                    "",
                    " |",
                    &format!("{:indent$}{marks}{}{label}{marks:#}", "", "^".repeat(marked.width().max(1))),
                );
            }
            start = end + 1;
        }
    }
}
