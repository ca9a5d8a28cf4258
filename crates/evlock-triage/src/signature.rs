//! The signature of a fault: the same for every report of one bug, and another for each other bug.

use std::collections::BTreeSet;

use evlock_core::{
    LineRange, Materials, Place, Result,
    text::{shortened, shown},
};
use evlock_sandbox::{Frame, Owner};

use crate::{
    KnownCrash,
    oracles::{Sighting, without_region},
    patterns::patterns,
    places::is_source_file,
    plan::has_word,
    recording::place_of,
};

const FRAMES: usize = 3;
/// How far out from an abort its message is looked for.
const MOST_WRAPPERS: usize = 5;
/// How far above a line the start of its function is looked for.
const LONGEST_FUNCTION: u64 = 400;
const AT: &str = " at `";

patterns! {
    COMPARISON = r"[=!<>]=| [<>] ";
    WRAPPER = r"(?i-u)(?:^|[_:.])x?(?:abort|fatal|die|panic|fail(?:ed|ure)?|err(?:or|x)?|assert(?:ion)?|require|ensure|report|bug|unreachable|raise|throw|bail|oops)(?:f|_?(?:error|msg|message|impl|if|exit|handler|internal))?_*$";
}

/// What two reports of a fault are compared by.
pub(crate) struct Signature {
    pub text: String,
    kind: String,
    /// Of every function on the stack, innermost first.
    names: Vec<String>,
    /// The function that is at fault, if the fault is no recursion, and the innermost line of all.
    site: Option<(String, Option<String>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likeness {
    Same,
    /// The same fault in the same function, by another way or at another line.
    Near,
}

/// Without the object that Node says it was called on, and without the line of one that has no name.
fn plain(name: &str) -> &str {
    match name.split_once(':').filter(|(file, _)| is_source_file(file)) {
        Some((file, _)) => file,
        None if name.contains("::") || is_source_file(name) => name,
        None => name.rsplit('.').next().unwrap_or_default(),
    }
}

fn name_of(frame: &Frame) -> String {
    plain(&frame.function.clone().unwrap_or_else(|| place_of(frame))).into()
}

fn distinct<'a>(frames: impl IntoIterator<Item = &'a &'a Frame>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    frames.into_iter().map(|frame| name_of(frame)).filter(|name| seen.insert(name.clone())).collect()
}

/// Whether a stored signature lacks its line, which must then come from its bundle.
pub fn lacks_line(signature: &str) -> bool {
    !signature.contains(AT)
}

/// A line of source as a signature has it.
pub fn tidied_line(line: &str) -> String {
    shortened(&shown(&Vec::from_iter(line.split_whitespace()).join(" ")), 100).into()
}

/// The text of a frame's line, which stays the same when lines are added above it, and how many lines
/// before it in its function have that text too.
fn line_of(frame: &Frame, materials: &dyn Materials) -> Result<Option<(String, usize)>> {
    let (Some(path), Some(line)) = (&frame.file, frame.line.map(u64::from)) else { return Ok(None) };
    let Ok(file) = materials.file(Place::Repository, path)? else { return Ok(None) };
    let Some(range) = file.lines(LineRange::single(line))? else { return Ok(None) };
    let text = file.text(file.line_start(line.saturating_sub(LONGEST_FUNCTION).max(1))?..range.end)?;
    let (mut lines, name) = (text.lines().rev(), name_of(frame));
    let own = lines.next().unwrap_or_default().trim();
    let body = lines.take_while(|line| !has_word(line, name.rsplit([':', '.']).next().unwrap_or_default()));
    Ok(Some((tidied_line(own), body.filter(|line| line.trim() == own).count())))
}

impl Signature {
    pub fn of(seen: &Sighting, materials: &dyn Materials) -> Result<Option<Self>> {
        let frames = Vec::from_iter(
            seen.frames
                .iter()
                .filter(|frame| frame.owner != Owner::Report && frame.function.as_deref() != Some("_start")),
        );
        let Some(innermost) = frames.first() else { return Ok(None) };
        let (kind, names) = (seen.kind.clone(), distinct(&frames));
        if seen.is_recursive {
            // Where in its cycle a recursion runs out of stack is chance, and so is the leaf that it is in.
            let repeats = |frame: &&&Frame| {
                frame.repeats
                    || frames.iter().filter(|other| other.function == frame.function).nth(1).is_some()
            };
            let cycle = BTreeSet::from_iter(distinct(frames.iter().filter(repeats)));
            let cycle = if cycle.is_empty() { BTreeSet::from_iter(names.clone()) } else { cycle };
            let text = format!("{kind} in the recursion of {}", Vec::from_iter(cycle).join(", "));
            return Ok(Some(Self { text, kind, names, site: None }));
        }
        let is_called_for = seen.is_deliberate || ["SIGABRT", "ABRT", "panic"].contains(&kind.as_str());
        let is_wrapper = |frame: &&&Frame| {
            is_called_for && frame.function.as_ref().is_some_and(|name| WRAPPER.is_match(name))
        };
        let own = &frames[frames.iter().take_while(is_wrapper).count().min(frames.len() - 1)..];
        // A wrapper with another name shows by being handed its condition, or by having none.
        let mut lines = vec![line_of(own[0], materials)?.unwrap_or_default()];
        for pair in own.windows(2).take(if is_called_for { MOST_WRAPPERS } else { 0 }) {
            let outer = line_of(pair[1], materials)?.unwrap_or_default();
            let arguments =
                outer.0.split_once(&format!("{}(", name_of(pair[0]))).map_or("", |(_, rest)| rest);
            let has_own =
                lines.last().is_some_and(|(text, _)| text.contains(['"', '\'']) || COMPARISON.is_match(text));
            if has_own && !COMPARISON.is_match(arguments) {
                break;
            }
            lines.push(outer);
        }
        let mut text = format!(
            "{kind} in {}",
            distinct(own)[..].iter().take(FRAMES + lines.len() - 1).cloned().collect::<Vec<_>>().join(" < ")
        );
        if let Some((line, earlier)) = lines.last().filter(|(line, _)| !line.is_empty()) {
            text += &format!(
                "{AT}{line}`{}",
                if *earlier > 0 { format!(" ({})", earlier + 1) } else { String::new() }
            );
        }
        let line = line_of(innermost, materials)?.map(|(line, _)| line);
        Ok(Some(Self { text, kind, names, site: Some((name_of(own[lines.len() - 1]), line)) }))
    }

    pub fn likeness(&self, known: &KnownCrash) -> Option<Likeness> {
        let other = known.crash_signature.as_deref()?;
        if without_region(other) == without_region(&self.text) {
            return Some(Likeness::Same);
        }
        let (kind, names) = other.split(AT).next()?.split_once(" in ")?;
        let names = Vec::from_iter(names.split(" < ").map(plain).filter(|&name| name != "_start"));
        if without_region(kind) != without_region(&self.kind) {
            return None;
        }
        // A bundle of 0.2.0 has the innermost three functions, or some of those of a recursion.
        let Some((function, line)) = &self.site else {
            return (lacks_line(other) && names.iter().all(|name| self.names.iter().any(|own| own == name)))
                .then_some(Likeness::Same);
        };
        let is_same_line = known.line.is_none() || known.line == *line;
        let is_same_stack = self.names.iter().take(FRAMES).eq(&names) && names.contains(&function.as_str());
        match lacks_line(other) && is_same_stack && is_same_line {
            true => Some(Likeness::Same),
            false => (names[0] == function).then_some(Likeness::Near),
        }
    }
}
