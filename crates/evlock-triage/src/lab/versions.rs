//! What the two versions' sources say of a result that is gone: whether an error came from a line that the
//! fix added, and whether the plan relies on a name or a message that is no longer there.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use evlock_sandbox::Owner;
use evlock_store::{Root, input::read_at_most};

use regex::Regex;

use super::cache::walk;
use crate::{
    RecordedRuns, TriagePlan,
    oracles::Scene,
    patterns::patterns,
    places::is_source_file,
    plan::has_word,
    recording::{At, Rejection},
    report::Oracle,
    watch::SourceLine,
};

const LARGEST_SOURCE: u64 = 4 << 20;
/// A fix often changes only the condition above a `raise`.
const CONDITION_LINES: usize = 2;

const MOST_NAMES: usize = 2000;

patterns! {
    ACCIDENT = r"^(?:Error|(?:Range|ZeroDivision|OS|FileNotFound|Permission|Recursion|Connection[A-Za-z]*)Error)$";
    STARTS_A_PROGRAM = r"(?-u)execFile|spawn|subprocess|Popen|check_(?:call|output)";
    NOT_ABOUT_INPUT = r"(?i-u)renamed|removed|deprecat|no longer|not (?:installed|implemented|configured)|is not set|\bset [A-Z_]{4}|usage|(?:unknown|unrecogni[sz]ed) (?:option|flag|argument|command)";
    USED_NAME = r#"(?x-u) \.(\w{3,})\( | ['"](\w{3,})['"] | [{(,]\s*(\w{3,})\s*[:=,}] | \s--([a-z][\w-]+) | :\d+(/[\w-]{3,})"#;
    GIVEN_NAME = r#"(?x-u) \b(?:def|function|class|fn)\ (\w+) | \b(?:exports|prototype)\.(\w+) | \.(\w+)\ *[?)&|;,]
        | ['"](?:--([\w-]+)|(/[\w-]+))"#;
    // The words of a message, between its quotes and its placeholders.
    MESSAGE = r#"["'`][^"'`%{\\\n]*?([A-Za-z][A-Za-z,:-]*(?: [A-Za-z,:-]+)+)"#;
    // The same, even if they are one word.
    WORDS = r#"["'`}][^"'`%{\\\nA-Za-z]*([A-Za-z][A-Za-z ,-]{2,}[A-Za-z])"#;
}

/// The folders of the ref and of the compared version.
pub(super) struct Versions([Root; 2]);

fn text(root: &Root, file: &str) -> String {
    let bytes = root.open(file).ok().and_then(|file| read_at_most(file, LARGEST_SOURCE).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
}

fn has_name(text: &str, name: &str) -> bool {
    match name.starts_with('/') {
        true => ["'", "\""].iter().any(|quote| text.contains(&format!("{quote}{name}"))),
        false => has_word(text, name),
    }
}

/// Without its tests.
fn source_files(root: &Root) -> Vec<String> {
    let mut files = Vec::new();
    // What cannot be listed shows neither a fix nor a new name.
    let _ = walk(root.path(), |path, _| {
        files.extend(
            path.to_str().filter(|path| is_source_file(path) && !path.contains("test")).map(str::to_owned),
        );
        Ok(())
    });
    files.sort();
    files
}

fn is_other_trouble(line: &str) -> bool {
    // A bundle of one line says everything.
    line.len() < 400 && NOT_ABOUT_INPUT.is_match(line)
}

impl Versions {
    pub fn open(folders: [&Path; 2]) -> Option<Self> {
        let [old, new] = folders.map(|folder| Root::new(folder, "source").ok());
        Some(Self([old?, new?]))
    }

    /// The lines of `file` at the compared version, each with whether the ref lacks it.
    fn lines(&self, file: &str) -> Vec<(String, bool)> {
        let [old, new] = self.0.each_ref().map(|root| text(root, file));
        let old: HashSet<&str> = old.lines().map(str::trim).collect();
        new.lines().map(|line| (line.into(), !old.contains(line.trim()))).collect()
    }

    /// The text of a line, if it or the condition above it is new.
    fn added(&self, SourceLine { file, line }: &SourceLine, with_condition: bool) -> Option<String> {
        let (lines, end) = (self.lines(file), *line as usize);
        let lines =
            lines.get(end.saturating_sub(1 + if with_condition { CONDITION_LINES } else { 0 })..end)?;
        lines.iter().any(|&(_, is_added)| is_added).then_some(lines.last()?.0.clone())
    }

    /// An error refuses the input if new code raised it on purpose, or had a parser or a program raise it.
    fn refusal(&self, error: &str, places: &[SourceLine], is_deliberate: bool) -> Option<Rejection> {
        let mut places = places.iter().take(16).enumerate();
        let (place, line) = places
            .find_map(|(depth, place)| Some((place, self.added(place, is_deliberate && depth == 0)?)))?;
        let is_meant = is_deliberate || !ACCIDENT.is_match(error) || STARTS_A_PROGRAM.is_match(&line);
        (is_meant && !is_other_trouble(&line))
            .then(|| Rejection { error: error.into(), place: place.clone() })
    }

    /// The place at which the compared version raises an error that is not about the input, as a stub does.
    pub fn withdrawn(&self, recording: &RecordedRuns) -> Option<String> {
        let errors = &recording.watch(At::WatchedCompare)?.errors;
        let raised = errors.iter().filter(|raised| raised.owner == Owner::Target && raised.is_deliberate);
        let place = raised
            .filter_map(|raised| raised.places.first())
            .find(|place| self.added(place, false).is_some_and(|line| is_other_trouble(&line)))?;
        Some(format!("working code at {}:{}", place.file, place.line))
    }

    pub fn rejection(&self, plan: &TriagePlan, recording: &RecordedRuns) -> Option<Rejection> {
        let (run, errors) = (recording.at(At::Compare).next()?, &recording.watch(At::WatchedCompare)?.errors);
        if let Some(raised) = errors.iter().rfind(|raised| raised.owner == Owner::Target) {
            return self
                .refusal(&raised.name, &raised.places, raised.is_deliberate)
                .filter(|_| !raised.is_mistake());
        }
        if let Some(seen) = (Scene { plan, named: &[], recording, run }).exception() {
            let frames = seen.frames.iter().filter(|frame| frame.owner.is_target());
            let places =
                frames.filter_map(|frame| Some(SourceLine { file: frame.file.clone()?, line: frame.line? }));
            if seen.is_deliberate || seen.kind == "panic" {
                return self.refusal(&seen.kind, &Vec::from_iter(places), true);
            }
        }
        if run.is_clean() || !run.faults.is_empty() {
            return None;
        }
        // A program that only prints why it stops, and exits.
        let [before, now] =
            [recording.at(At::Ref).next()?, run].map(|run| String::from_utf8_lossy(recording.output(run)));
        let is_printed = |(text, is_added): &(String, bool)| {
            *is_added
                && MESSAGE
                    .captures_iter(text)
                    .any(|words| now.contains(&words[1]) && !before.contains(&words[1]))
        };
        source_files(&self.0[1]).into_iter().find_map(|file| {
            let line = 1 + self.lines(&file).iter().position(is_printed)? as u32;
            self.refusal("an error message", &[SourceLine { file, line }], true)
        })
    }

    /// A function, option, flag or route that the plan uses, that the ref has, and that the other lacks.
    pub fn renamed(&self, plan: &TriagePlan) -> Option<String> {
        let names_in = |pattern: &Regex, text: &str| {
            let names = pattern
                .captures_iter(text)
                .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()));
            BTreeSet::from_iter(names)
        };
        let used =
            BTreeSet::from_iter(plan.texts().flat_map(|text| names_in(&USED_NAME, &text)).take(MOST_NAMES));
        self.first_gone(|before| names_in(&GIVEN_NAME, before).intersection(&used).cloned().collect())
    }

    /// Words of the expected output that the ref has in a string, and that the other lacks.
    pub fn reworded(&self, plan: &TriagePlan) -> Option<String> {
        let expected =
            plan.expect.signature.as_ref().filter(|_| plan.expect.oracles.contains(&Oracle::Output))?;
        let is_targets =
            |words: &&str| has_word(expected, words) && !plan.texts().any(|text| has_word(&text, words));
        self.first_gone(|before| {
            let strings = WORDS.captures_iter(before).filter_map(|found| Some(found.get(1)?.as_str()));
            strings.filter(is_targets).map(String::from).collect()
        })
    }

    /// Of what `relied_on` finds in the files of the ref that changed, the first that no file of the other has.
    fn first_gone(&self, relied_on: impl Fn(&str) -> BTreeSet<String>) -> Option<String> {
        let [old, new] = &self.0;
        let mut gone = BTreeSet::new();
        for file in source_files(old) {
            let [before, now] = [old, new].map(|root| text(root, &file));
            if before != now {
                gone.extend(relied_on(&before).into_iter().filter(|name| !has_name(&now, name)));
            }
        }
        gone.first()?;
        for file in source_files(new) {
            let now = text(new, &file);
            gone.retain(|name| !has_name(&now, name));
        }
        gone.pop_first()
    }
}
