//! The five checks on code findings. One of them is chosen for each finding.

mod call_site;
mod choose;
mod error_propagation;
mod execution_trace;
mod hotpath;
mod pattern_search;
mod wording;

use std::sync::Arc;

use choose::{Choice, Method, choose};
use evlock_core::{
    AMBIGUOUS_COLUMNS, Bearing, Check, CheckResult, Context, Effort, Finding, Materials, Outcome, Result,
    Role, Support, Trace,
};

use crate::{
    ir::Span,
    language::Language,
    models::Models,
    project::Project,
    scope::Scope,
    syntax::{Parsed, RecentTrees},
};

/// What all five checks share for a run.
struct Settings {
    models: Models,
    scope: Scope,
    project: Project,
    trees: RecentTrees,
}

/// One finding, with its place as the location check pinned it.
struct Subject<'a> {
    finding: &'a Finding,
    choice: Choice,
    location: &'a Support,
    /// The result that pinned it.
    pinned: &'a CheckResult,
    /// The finding's other places, and those that a reviewer named.
    others: Vec<&'a Support>,
    materials: &'a dyn Materials,
    settings: &'a Settings,
}

struct CodeCheck(Method, Arc<Settings>);

/// The checks, which must run after the location check.
pub fn checks(models: Models, scope: Scope) -> Vec<Box<dyn Check<Finding>>> {
    let settings =
        Arc::new(Settings { models, scope, project: Project::default(), trees: RecentTrees::default() });
    Method::ALL.map(|method| Box::new(CodeCheck(method, settings.clone())) as Box<dyn Check<Finding>>).into()
}

impl Check<Finding> for CodeCheck {
    fn id(&self) -> &'static str {
        self.0.id()
    }

    fn bearing(&self) -> Bearing {
        // That a shape of code is there says nothing of whether it is a bug.
        if self.0 == Method::PatternSearch { Bearing::Evidence } else { Bearing::Claim }
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let earlier = context.earlier;
        let is_done = earlier.iter().any(|result| {
            result.trace.is_some() || result.outcome == Outcome::Failed || result.code == AMBIGUOUS_COLUMNS
        });
        let mut locations = earlier.iter().flat_map(|result| {
            result.supports.iter().filter(|span| span.role == Role::Location).map(move |span| (result, span))
        });
        let Some((pinned, location)) = locations.next().filter(|_| !is_done) else { return Ok(Vec::new()) };
        let choice = choose(finding);
        if choice.method != self.0 {
            return Ok(Vec::new());
        }
        let hints = earlier.iter().flat_map(|result| &result.context).filter(|span| span.role == Role::Hint);
        let others = locations.map(|(_, span)| span).chain(hints).collect();
        let subject = Subject {
            finding,
            choice,
            location,
            pinned,
            others,
            materials: context.materials,
            settings: &self.1,
        };
        let mut result = match self.0 {
            Method::ExecutionTrace => execution_trace::run(&subject),
            Method::PatternSearch => pattern_search::run(&subject),
            Method::CallSite => subject.parse_for(call_site::run),
            Method::ErrorPropagation => subject.parse_for(error_propagation::run),
            Method::Hotpath => subject.parse_for(hotpath::run),
        }?;
        if result.trace.is_none() {
            let mut files = vec![location.source.clone()];
            for span in result.supports.iter().chain(&result.context) {
                files.extend((!files.contains(&span.source)).then(|| span.source.clone()));
            }
            let is_decided = matches!(result.outcome, Outcome::Passed | Outcome::Failed)
                && self.bearing() == Bearing::Claim;
            result.trace = Some(Trace::new(
                if is_decided { reading_effort(files.len()) } else { Effort::Manual },
                files,
            ));
        }
        Ok(vec![result])
    }
}

fn reading_effort(files: usize) -> Effort {
    if files > 1 { Effort::FifteenMinutes } else { Effort::FiveMinutes }
}

fn open_question(code: &str, detail: impl Into<String>) -> CheckResult {
    CheckResult::new(Outcome::Inconclusive, code, detail)
}

impl Subject<'_> {
    fn parse_for(&self, check: fn(&Self, &Parsed) -> Result<CheckResult>) -> Result<CheckResult> {
        match self.settings.trees.open(self.materials, &self.location.source)? {
            Ok(parsed) => check(self, &parsed),
            Err(why) => Ok(self.unparsed(&why)),
        }
    }

    fn says(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.choice.wording.contains(word))
    }

    /// Like [`Self::says`], for the starts of words, and not where they are denied.
    fn asserts(&self, words: &[&str]) -> bool {
        wording::first_assertion(words, &self.choice.wording).is_some()
    }

    fn has_cwe(&self, listed: &[u32]) -> bool {
        self.finding.cwe.iter().any(|cwe| listed.contains(cwe))
    }

    fn span_in(&self, parsed: &Parsed) -> Span {
        parsed.source.span_of(self.location.range())
    }

    /// Whether the finding gives only a file, or a path or snippet that could mean another place.
    fn is_uncertain(&self) -> bool {
        match self.pinned.code.as_str() {
            "pinned" => !self.pinned.warnings.is_empty(),
            // One warning only says that it moved.
            "moved" => self.pinned.warnings.len() > 1,
            _ => true,
        }
    }

    /// A language with no grammar cannot be checked; a file that defeats its grammar proves nothing.
    fn unparsed(&self, why: &str) -> CheckResult {
        let detail = format!("{} {why}, so the finding was not traced", self.location.source);
        match Language::of(&self.location.source) {
            None => CheckResult::new(Outcome::Unavailable, "no_grammar", detail)
                .next("check this finding by hand"),
            _ => open_question("unparsed", detail)
                .next("point the finding at the source that this file was made from, or check it by hand"),
        }
    }
}
