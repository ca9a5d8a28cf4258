//! The `pattern_search` check: is the shape of code there, and where else? Alone it is only `cited`.

use evlock_core::{
    CheckResult, Evidence, Outcome, Place, Result, Role, Support,
    quote::{Found, find},
    text::{Spacing, counted},
};

use super::{Subject, wording::spaced};
use crate::{language::Language, project::mentions};

/// Shorter code is everywhere, and longer is nowhere else.
/// The other places only illustrate the finding, and each file that is searched is kept.
const MOST_FILES: usize = 5;
const PATTERN_LENGTHS: std::ops::RangeInclusive<u64> = 8..=400;
const MOST_SHOWN: usize = 5;
const MOST_WORDS: usize = 6;

pub(super) fn run(subject: &Subject<'_>) -> Result<CheckResult> {
    let location = subject.location;
    let Ok(file) = subject.materials.file(Place::Repository, &location.source)? else {
        return Ok(subject.unparsed("cannot be read"));
    };
    let text_of = |range| -> Result<String> {
        Ok(file.encoding()?.chars(&file.read(range)?).map(|(_, c)| c).collect())
    };
    if !subject.choice.has_category
        && !is_concrete(subject, &text_of(location.start.saturating_sub(300)..location.start + 600)?)
    {
        let vague = CheckResult::new(
            Outcome::Unavailable,
            "no_category",
            "the finding names no kind of bug, and nothing in the code to look for",
        );
        return Ok(vague.next("say what the input is, and what goes wrong"));
    }
    let pattern = if PATTERN_LENGTHS.contains(&(location.end - location.start)) {
        text_of(location.range())?
    } else {
        String::new()
    };
    let mut elsewhere = occurrences(&file, &pattern)?;
    elsewhere.retain(|other| other.start >= location.end || other.end <= location.start);
    let mut words: Vec<&str> = pattern
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.len() > 2)
        .collect();
    // The first and the last word may be cut by the columns.
    words.retain(|word| word.starts_with(char::is_alphabetic));
    words.sort_unstable_by_key(|word| (std::cmp::Reverse(word.len()), *word));
    words.dedup();
    words.truncate(MOST_WORDS);
    let mut unread = 0;
    if let Some(language) = Language::of(&location.source).filter(|_| !words.is_empty()) {
        let paths = subject.materials.search(&mentions(language, &words, None))?;
        let others: Vec<_> = paths.iter().filter(|path| **path != location.source).collect();
        let (read, rest) =
            others.split_at(others.len().min(subject.settings.scope.max_files.get().min(MOST_FILES) - 1));
        for path in read {
            if let Ok(other) = subject.materials.file(Place::Repository, path)? {
                elsewhere.extend(occurrences(&other, &pattern)?);
            }
        }
        unread = rest.len();
    }
    let mut detail = format!("the code is at {}:{}", location.source, location.line);
    if !elsewhere.is_empty() {
        detail += &format!(", and at {}", counted(elsewhere.len(), "other place"));
    }
    if unread > 0 {
        detail += &format!(", and may be in {}", counted(unread, "more file"));
    }
    detail += "; this is not a data-flow finding, so no path can show whether it is a bug";
    let shown = elsewhere.into_iter().take(MOST_SHOWN).map(|span| span.noted("the same code"));
    Ok(CheckResult::new(Outcome::Passed, "present", detail)
        .showing(shown)
        .next("judge it by reading the code"))
}

fn occurrences(file: &Evidence, pattern: &str) -> Result<Vec<Support>> {
    match find(file, file.whole(), pattern, Spacing::Code)? {
        Found::Exact(places) | Found::Normalised(places) => {
            places.into_iter().map(|place| file.pin(place, Role::Elsewhere)).collect()
        }
        _ => Ok(Vec::new()),
    }
}

/// Whether the finding gives something to look for: evidence, a snippet, a hint, code in its prose,
/// or a name from the code around its place.
fn is_concrete(subject: &Subject<'_>, code: &str) -> bool {
    let finding = subject.finding;
    let prose = format!("{} {}", finding.statement, finding.prose.as_ref().map_or("", |prose| &prose.0));
    let code = spaced(code);
    let is_named = |word: &str| {
        word.len() > 3
            && !["this", "that", "with", "from", "code", "function", "return"].contains(&word)
            && code.contains(&format!(" {word} "))
    };
    !finding.references.is_empty()
        || finding.verification_hint.is_some()
        || finding.locations.iter().any(|location| location.snippet.is_some())
        || prose.contains(['`', '(', '_', '='])
        || subject.choice.wording.split(' ').any(is_named)
}
