//! The oracles: each says what it saw in one recorded run, and whether that is what was claimed.

mod exception;
mod fault;
mod files;
mod marker;

use std::{borrow::Cow, ops::Range};

use evlock_sandbox::{Frame, Limit, Owner};
pub(crate) use marker::{NOISE, is_respelled};
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;

use crate::{
    RecordedRuns, TriagePlan,
    patterns::patterns,
    places::{Name, NamedCode, is_same_file},
    recording::{At, Run, place_of},
    report::Oracle,
};

patterns! {
    REGION = r"(?i-u)(?:heap|dynamic-stack|stack|global)[ -](?:based )?buffer[ -](?:over|under)flow";
}

/// Where the input of an overflow lies is the caller's choice, and no part of the fault.
pub(crate) fn without_region(text: &str) -> Cow<'_, str> {
    REGION.replace_all(text, "buffer-overflow")
}

/// A report's pattern. Matching takes linear time, whatever it is.
pub(crate) fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).size_limit(1 << 20).build()
}

/// An oracle that fired.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Sighting {
    pub oracle: Oracle,
    /// In evlock's words, and never the log's.
    pub saw: String,
    /// Its bytes of `run.log`.
    pub span: Range<u64>,
    /// How it differs from what was claimed.
    pub mismatch: Option<String>,
    /// Why it is the proof of concept's own doing.
    pub self_made: Option<String>,
    /// Whose code the supervisor saw the fault in.
    pub witnessed_in: Option<Owner>,
    /// The innermost frame in the target.
    pub site: Option<Frame>,
    /// Of a fault: a signal, a sanitizer's kind or an exception's name.
    #[serde(skip)]
    pub kind: String,
    /// Those of the target and the proof of concept, innermost first.
    #[serde(skip)]
    pub frames: Vec<Frame>,
    #[serde(skip)]
    pub is_recursive: bool,
    /// Whether it is an exception that the target raised with a statement of its own.
    #[serde(skip)]
    pub is_deliberate: bool,
}

/// One run, and what the oracles need beside it.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub plan: &'a TriagePlan,
    pub named: &'a [NamedCode],
    pub recording: &'a RecordedRuns,
    pub run: &'a Run,
}

impl Scene<'_> {
    /// The sighting that best bears the claim out.
    pub fn observe(self) -> Option<Sighting> {
        let sightings = self.plan.expect.oracles.iter().flat_map(|oracle| match oracle {
            Oracle::Crash => fault::crash(self),
            Oracle::Sanitizer => fault::sanitizer(self),
            Oracle::Exception => exception::observe(self).into_iter().chain(self.caught()).collect(),
            Oracle::Output => marker::output(self).into_iter().collect(),
            Oracle::Canary => files::canary(self).into_iter().collect(),
            Oracle::Effect => files::effect(self).into_iter().collect(),
            Oracle::Differential => marker::differential(self).into_iter().collect(),
            Oracle::Timeout => Vec::from_iter(
                (self.run.limit == Some(Limit::Time))
                    .then(|| self.sighting(*oracle, "no end within the time limit", None)),
            ),
            Oracle::Property => {
                let is_broken = self.run.property.as_ref().is_some_and(|end| end.exit_code == Some(1));
                Vec::from_iter(
                    is_broken.then(|| self.sighting(*oracle, "the maintainer's property broken", None)),
                )
            }
        });
        sightings.min_by_key(|seen| {
            (seen.self_made.is_some(), seen.mismatch.is_some(), seen.witnessed_in.is_none())
        })
    }

    /// The last exception that the run printed with its stack, whatever the report claims.
    pub fn exception(self) -> Option<Sighting> {
        exception::printed(self).filter(|seen| !seen.frames.is_empty())
    }

    /// The first fault that the supervisor saw, whatever the report claims.
    pub fn fault(self) -> Option<Sighting> {
        fault::crash(self).into_iter().next().filter(|_| !self.run.faults.is_empty())
    }

    /// Prose does not say whether its proof of concept catches the exception, and prints its name.
    fn caught(self) -> Option<Sighting> {
        (!self.plan.report.structured && self.plan.expect.signature.is_some() && self.exception().is_none())
            .then(|| marker::output(self))?
    }

    fn output(&self) -> &[u8] {
        self.recording.output(self.run)
    }

    /// `within` is a part of the run's output; without one, the line that says how the run ended is cited.
    fn sighting(&self, oracle: Oracle, saw: impl Into<String>, within: Option<Range<usize>>) -> Sighting {
        let start = self.run.log.start;
        let span =
            within.map_or(self.run.ending.clone(), |part| start + part.start as u64..start + part.end as u64);
        let (mismatch, self_made, witnessed_in, site) = Default::default();
        let (saw, (kind, frames, is_recursive, is_deliberate)) = (saw.into(), Default::default());
        Sighting {
            oracle,
            saw,
            span,
            mismatch,
            self_made,
            witnessed_in,
            site,
            kind,
            frames,
            is_recursive,
            is_deliberate,
        }
    }

    fn has_exit_code(&self) -> bool {
        let code_of =
            |step: &evlock_sandbox::StepEnd| step.exit_code.or(step.signal.map(|signal| 128 + signal));
        self.plan.expect.exit_code.is_none_or(|code| {
            self.run.steps.last().is_some_and(|last| {
                code_of(last) == Some(code) || last.signal.map(i32::wrapping_neg) == Some(code)
            })
        })
    }

    /// Holds a fault to the claim. `facts` describe it, and `text` is what it printed.
    fn place(&self, seen: &mut Sighting, frames: &[Frame], facts: &str, text: &[u8], recursive: bool) {
        let own: Vec<&Frame> = frames.iter().filter(|frame| frame.owner != Owner::System).collect();
        let kind = seen.saw.clone();
        if let Some(innermost) = own.first() {
            seen.saw += &format!(" in {}", place_of(innermost));
            if innermost.owner == Owner::Report {
                seen.self_made.get_or_insert(format!(
                    "the innermost frame, {}, is the proof of concept's own",
                    place_of(innermost)
                ));
            }
        }
        seen.site = own.iter().find(|frame| frame.owner.is_target()).map(|&frame| frame.clone());
        (seen.kind, seen.is_recursive) = (kind.clone(), recursive);
        seen.frames = own.iter().map(|&frame| frame.clone()).collect();

        let stack: Vec<String> =
            own.iter().filter(|frame| frame.owner != Owner::Report).map(|frame| place_of(frame)).collect();
        let facts = format!("{facts} {}", stack.join(" "));
        let expect = &self.plan.expect;
        let has_signature = expect.signature.as_deref().is_none_or(|signature| {
            // Anyone can print a function's name, so that is looked for only on the stack.
            let is_name = signature.contains('_')
                && signature.chars().all(|c| c.is_alphanumeric() || c == '_')
                && !stack.is_empty();
            loosely_contains(&facts, signature)
                || REGION.is_match(signature)
                    && loosely_contains(&without_region(&facts), &without_region(signature))
                || !is_name && loosely_contains(&String::from_utf8_lossy(text), signature)
        });
        let has_pattern = expect
            .regex
            .as_deref()
            .and_then(|pattern| compile(pattern).ok())
            .is_none_or(|pattern| pattern.is_match(self.output()) || pattern.is_match(facts.as_bytes()));
        seen.mismatch = match () {
            () if !has_signature || !has_pattern => {
                Some("it does not have the signature that the report gives".into())
            }
            () if expect.correct.as_ref() == Some(&kind) => {
                Some("the report gives that as the correct behaviour".into())
            }
            () if !self.has_exit_code() => Some("the exit code is not the one that the report gives".into()),
            () => self.elsewhere(&own),
        };
    }

    /// Says so if the stack does not pass through the place that the report blames.
    fn elsewhere(&self, frames: &[&Frame]) -> Option<String> {
        let frames: Vec<_> = frames.iter().filter(|frame| frame.owner != Owner::Report).collect();
        let blamed = |is_function: bool| {
            self.named.iter().filter(move |named| {
                named.is_blamed && matches!(named.name, Name::Function(_)) == is_function
            })
        };
        let by_function =
            blamed(true).next().is_some() && frames.iter().any(|frame| frame.function.is_some());
        let is_on_stack = |named: &NamedCode| {
            frames.iter().any(|frame| match (&named.name, &frame.function, &frame.file) {
                (Name::Function(name), Some(function), _) => {
                    function.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
                }
                (Name::File { path, .. }, _, Some(file)) => is_same_file(file, path),
                _ => false,
            })
        };
        let can_tell = by_function || frames.iter().any(|frame| frame.file.is_some());
        let first =
            blamed(by_function).next().filter(|_| can_tell && !blamed(by_function).any(is_on_stack))?;
        Some(format!("the report blames {}, which is not on the stack", first.label()))
    }

    /// Whether this is the control, and it stopped at the first call into the missing target.
    pub fn called_missing_target(&self) -> bool {
        self.run.at == At::Control && self.run.changes.iter().any(|change| change.path == crate::lab::CALLED)
    }
}

/// In any letter case, and with `-`, `_` and spaces alike.
fn loosely_contains(text: &str, part: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], " ");
    plain(text).contains(plain(part).trim())
}

/// The line of `output` that holds the byte `at`.
fn line_at(output: &[u8], at: usize) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &output[..at]).map_or(0, |end| end + 1);
    start..memchr::memchr(b'\n', &output[at..]).map_or(output.len(), |length| at + length)
}
