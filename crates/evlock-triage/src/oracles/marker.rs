//! The `output` and `differential` oracles.

use std::{ops::Range, sync::LazyLock};

use evlock_core::text::shortened;
use regex::bytes::Regex;

use super::{Scene, Sighting, compile, exception, line_at};
use crate::{
    patterns::patterns,
    plan::has_word,
    recording::{At, Run},
    report::Oracle,
};

/// What differs between two runs of the same program.
pub(crate) static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)0x[0-9a-f]{6,}|==\d+==|\d+(?:\.\d+)? ?m?s\b|line \d+|:\d+").expect("a valid pattern")
});

patterns! {
    // The end of a command that would print, or make, what follows it.
    COMMAND = r#"(?-u)\b(?:echo(?: -[en]+)?|printf?|touch|log|write|puts|println)(?:\$\{?IFS\}?|[ ("'`\\])+[\w./ -]{0,40}$"#;
    NO_VALUE = r"(?-u)^['\x22]? ?(?:[:=?]|is) ?(?:undefined|null|None|[Ff]alse|no)\b";
}

/// Whether `before`, which stands before a marker, is a piece of the payload: then the target has
/// only repeated its input, and not acted on it.
pub(super) fn is_echoed(scene: Scene<'_>, before: &str, marker: &str) -> bool {
    let plain = |text: &str| text.replace(['\\', '"', '\''], "");
    COMMAND.find(before).is_some_and(|command| {
        let payload = plain(&[command.as_str(), marker].concat());
        scene.plan.texts().any(|text| plain(&text).contains(&payload))
    })
}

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
    let marker = String::from_utf8_lossy(&output[found.clone()]);
    let after = String::from_utf8_lossy(&output[found.end..output.len().min(found.end + 20)]);
    // A version that refuses the input may quote it.
    let is_complaint =
        exception::is_headline(line) && exception::is_headline(before) && !scene.plan.report.structured;
    let is_repeated = is_echoed(scene, &String::from_utf8_lossy(before), &marker);
    !is_complaint
        && !is_repeated
        && !NO_VALUE.is_match(&after)
        && !is_denied
        && !is_inside_a_word
        && !cuts_a_number
        && !is_echo
}

const COLOUR: &str = r"\x1b\[[0-9;]*m";
const MOST_TRIED: usize = 200;

/// Where the output has `text`. People do not keep the spaces of what they copy into prose.
fn find(scene: Scene<'_>, text: &str) -> Option<Range<usize>> {
    let (output, is_meant) = (scene.output(), |place: &Range<usize>| is_meant(scene, place));
    let exact =
        memchr::memmem::find_iter(output, text).map(|at| at..at + text.len()).take(MOST_TRIED).find(is_meant);
    exact.or_else(|| {
        let words = text.split_whitespace().flat_map(|word| word.split_inclusive([':', ',', '=']));
        let pieces = words.flat_map(|word| {
            [word.trim_end_matches([':', ',', '=']), &word[word.trim_end_matches([':', ',', '=']).len()..]]
        });
        let pattern = Vec::from_iter(pieces.filter(|piece| !piece.is_empty()).map(regex::escape))
            .join(&format!("(?:[ \t]|{COLOUR})*"));
        let pattern = compile(&pattern).ok().filter(|_| !scene.plan.report.structured)?;
        pattern.find_iter(output).map(|place| place.range()).take(MOST_TRIED).find(is_meant)
    })
}

/// Where the output has what the report gives; empty if it gives no text.
pub(super) fn find_text(scene: Scene<'_>) -> Option<Option<Range<usize>>> {
    let (expect, mut found) = (&scene.plan.expect, None);
    if let Some(signature) = &expect.signature {
        found = Some(find(scene, signature)?);
    }
    if let Some(pattern) = expect.regex.as_deref().and_then(|pattern| compile(pattern).ok()) {
        let places = pattern.find_iter(scene.output()).map(|place| place.range());
        found = Some(places.take(MOST_TRIED).find(|place| is_meant(scene, place))?);
    }
    Some(found)
}

/// The same words with other marks between them, as when an object is retyped from memory.
fn nearly(scene: Scene<'_>) -> Option<Sighting> {
    let text = scene.plan.expect.signature.as_ref().filter(|_| !scene.plan.report.structured)?;
    let words = Vec::from_iter(text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    let pattern = compile(&words.join(&format!(r"(?:{COLOUR}|[ -/:-@\[-`{{-~\t])+")))
        .ok()
        .filter(|_| words.len() > 1)?;
    let mut places = pattern.find_iter(scene.output()).map(|place| place.range()).take(MOST_TRIED);
    let seen = scene.sighting(
        Oracle::Output,
        "the words of the report's output",
        Some(places.find(|place| is_meant(scene, place))?),
    );
    Some(Sighting { mismatch: Some("with other marks between them".into()), ..seen })
}

/// Whether the output has the report's text but for capitals, spaces and the quotes within it. Other marks count, since
/// a fix may escape them.
pub(crate) fn is_respelled(scene: Scene<'_>) -> bool {
    let Some(text) = &scene.plan.expect.signature else { return false };
    let kept = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '"' | '\''));
    let pattern = Vec::from_iter(kept.map(|c| regex::escape(&c.to_string())))
        .join(&format!(r#"(?:[ \t"']|{COLOUR})*"#));
    // A quote that opens the text may be the very thing that gets through.
    let opening = if text.starts_with(['"', '\'']) { r#"["'] *"# } else { "" };
    compile(&format!("(?i){opening}{pattern}")).is_ok_and(|pattern| {
        pattern.find_iter(scene.output()).take(MOST_TRIED).any(|place| is_meant(scene, &place.range()))
    })
}

pub(super) fn output(scene: Scene<'_>) -> Option<Sighting> {
    let Some(found) = find_text(scene) else { return nearly(scene) };
    let saw = match (&scene.plan.expect.signature, &found) {
        _ if !scene.has_exit_code() => return None,
        (Some(text), _) => format!("the output \"{}\"", shortened(text, 120)),
        (None, Some(_)) => "output that matches the pattern".into(),
        (None, None) => format!("the exit code {}", scene.plan.expect.exit_code.unwrap_or_default()),
    };
    let mut seen = scene.sighting(Oracle::Output, saw, found);
    // A transcript's last line may be one that every version prints. The rest of what the script prints must be there too.
    let is_scripts = |line: &&String| {
        let first =
            line.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or_default();
        !NOISE.is_match(line.as_bytes())
            && !line.contains('/')
            && scene.plan.texts().any(|text| has_word(&text, first))
    };
    let is_printed = |line: &String| {
        let bare = |text: &str| text.replace([' ', '\t'], "");
        bare(&String::from_utf8_lossy(scene.output())).contains(&bare(line))
    };
    if !scene.plan.expect.also.iter().filter(is_scripts).all(is_printed) {
        seen.saw = "the last line of the report's transcript".into();
        seen.mismatch = Some("not the lines before it".into());
    }
    Some(seen)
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
