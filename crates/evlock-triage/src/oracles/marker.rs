//! The `output`, `canary` and `differential` oracles.

use std::{ops::Range, sync::LazyLock};

use evlock_sandbox::{Change, ChangeKind, WORK};
use regex::bytes::Regex;

use super::{Scene, Sighting, compile, line_at};
use crate::{
    recording::{At, Run},
    report::Oracle,
};

/// What differs between two runs of the same program.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)0x[0-9a-f]{6,}|==\d+==|\d+(?:\.\d+)? ?m?s\b|line \d+|:\d+").expect("a valid pattern")
});

/// "not vulnerable" and "unpolluted" do not say what "vulnerable" and "polluted" do. Nor does a line
/// of the proof of concept's source, which an interpreter shows with an error.
fn is_meant(scene: Scene<'_>, found: &Range<usize>) -> bool {
    let output = scene.output();
    let window = found.start.saturating_sub(400);
    let line = line_at(&output[window..output.len().min(found.end + 400)], found.start - window);
    let (before, line) =
        (&output[window + line.start..found.start], &output[window + line.start..window + line.end]);
    let lower = before.to_ascii_lowercase();
    let is_denied = [&b"not"[..], b"no", b"non", b"n't"].iter().any(|word| {
        let rest = lower
            .strip_suffix(b" ")
            .or(lower.strip_suffix(b"_"))
            .or(lower.strip_suffix(b"-"))
            .and_then(|rest| rest.strip_suffix(*word));
        rest.is_some_and(|rest| *word == b"n't" || rest.last().is_none_or(|last| !last.is_ascii_alphabetic()))
    });
    let is_inside_a_word = before.last().is_some_and(u8::is_ascii_alphabetic)
        && output.get(found.start).is_some_and(u8::is_ascii_alphabetic);
    let is_digit = |at: Option<usize>| at.and_then(|at| output.get(at)).is_some_and(u8::is_ascii_digit);
    let cuts_a_number =
        [found.start, found.end].iter().any(|&edge| is_digit(edge.checked_sub(1)) && is_digit(Some(edge)));
    let source = String::from_utf8_lossy(line.trim_ascii());
    let is_echo = source.len() > found.len() + 4
        && source.contains(['(', ';'])
        && scene.plan.texts().any(|text| text.lines().any(|own| own.trim() == source));
    !is_denied && !is_inside_a_word && !cuts_a_number && !is_echo
}

/// Where the output has what the report gives; empty if it gives no text.
fn find_text(scene: Scene<'_>) -> Option<Option<Range<usize>>> {
    const MOST_TRIED: usize = 200;
    let (expect, output, mut found) = (&scene.plan.expect, scene.output(), None);
    if let Some(signature) = &expect.signature {
        let places = memchr::memmem::find_iter(output, signature).map(|at| at..at + signature.len());
        found = Some(places.take(MOST_TRIED).find(|place| is_meant(scene, place))?);
    }
    if let Some(pattern) = expect.regex.as_deref().and_then(|pattern| compile(pattern).ok()) {
        found = Some(
            pattern
                .find_iter(output)
                .map(|place| place.range())
                .take(MOST_TRIED)
                .find(|place| is_meant(scene, place))?,
        );
    }
    Some(found)
}

pub(super) fn output(scene: Scene<'_>) -> Option<Sighting> {
    let found = find_text(scene).filter(|_| scene.has_exit_code())?;
    let saw = if found.is_some() {
        "the output that the report gives"
    } else {
        "the exit code that the report gives"
    };
    Some(scene.sighting(Oracle::Output, saw, found))
}

/// `path` as the supervisor lists it.
fn listed_as(path: &str) -> String {
    let mut parts: Vec<&str> = if path.starts_with('/') { vec![""] } else { WORK.split('/').collect() };
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { parts.truncate(parts.len().saturating_sub(1).max(1)) } else { parts.push(part) }
    }
    let whole = parts.join("/");
    whole.strip_prefix(&format!("{WORK}/")).unwrap_or(&whole).into()
}

pub(super) fn canary(scene: Scene<'_>) -> Option<Sighting> {
    let expect = &scene.plan.expect;
    let pattern = expect.regex.as_deref().and_then(|pattern| compile(pattern).ok());
    // A name with an extension or a folder is a place. A plain word may also be what is written or leaked.
    let is_place = expect.signature.as_ref().is_some_and(|signature| signature.contains(['/', '.']));
    let is_canary = |change: &&Change| {
        let name = change.path.rsplit('/').next().unwrap_or_default();
        match (&expect.signature, &pattern) {
            (Some(path), _) if is_place => change.path == listed_as(path),
            (Some(word), _) => {
                name.contains(word) || change.begins.as_ref().is_some_and(|text| text.contains(word))
            }
            (None, Some(pattern)) => pattern.is_match(change.path.as_bytes()),
            (None, None) => name.to_lowercase().contains("canary"),
        }
    };
    if scene
        .run
        .changes
        .iter()
        .filter(|change| change.change == ChangeKind::Created)
        .any(|change| is_canary(&change))
    {
        return Some(scene.sighting(Oracle::Canary, "the canary file written", None));
    }
    let leaked = find_text(scene).flatten().filter(|_| !is_place)?;
    Some(scene.sighting(Oracle::Canary, "the canary in the output", Some(leaked)))
}

pub(super) fn differential(scene: Scene<'_>) -> Option<Sighting> {
    let behaviour = |run: &Run| {
        (
            run.exit_code,
            run.signal,
            run.limit,
            NOISE.replace_all(scene.recording.output(run), &b""[..]).into_owned(),
        )
    };
    let first = |at| scene.recording.at(at).next();
    let found = find_text(scene).filter(|_| scene.has_exit_code())?;
    let (this, other) = (behaviour(scene.run), behaviour(first(At::Compare)?));
    // Output that differs from run to run differs from anything.
    let fired = match scene.run.at {
        At::Compare if found.is_some() => true,
        _ => this != other && this == behaviour(first(At::Ref)?),
    };
    fired
        .then(|| scene.sighting(Oracle::Differential, "other behaviour than the compared version has", found))
}
