//! The files and functions that a report names, looked up at the ref.

use std::sync::Arc;

use evlock_core::{Evidence, LineRange, Materials, Place, Result, Role, Search, Support};

use crate::{Report, TriagePlan, patterns::patterns, plan::has_word, report::Quoted};

pub(crate) const SOURCE_EXTENSIONS: [&str; 14] =
    ["c", "h", "cc", "cpp", "hpp", "py", "js", "mjs", "cjs", "ts", "rs", "go", "java", "rb"];
const MOST_NAMES: usize = 16;
const MOST_FILES_SEARCHED: usize = 4;

patterns! {
    // A report may well name the function that the code fails to call.
    WANTED = r"(?i-u)\b(?:without|instead of|should|never|not|lacks?|missing|than)\b(?: \w+){0,2} (?:`[\w.]+(?:\(\))?`|[\w.]+\(\))";
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Name {
    File { path: String, line: Option<u64> },
    Function(String),
}

#[derive(Debug, Clone)]
pub(crate) struct NamedCode {
    pub name: Name,
    /// Whether the report gives it as the place of the fault, and does not merely mention it.
    pub is_blamed: bool,
    pub found: Option<Support>,
    /// Whether it is a function whose name stands nowhere in the target's source, nor in the proof of concept.
    pub is_nowhere: bool,
}

impl NamedCode {
    pub fn function(&self) -> Option<&str> {
        match &self.name {
            Name::Function(name) => Some(name),
            Name::File { .. } => None,
        }
    }

    pub fn label(&self) -> String {
        match &self.name {
            Name::File { path, line: Some(line) } => format!("{path}:{line}"),
            Name::File { path, .. } => path.clone(),
            Name::Function(name) => format!("{name}()"),
        }
    }
}

/// With or without a line after it.
pub(crate) fn is_source_file(name: &str) -> bool {
    let path = name.split(':').next().unwrap_or_default();
    path.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}

/// The names in `text`, and whether each is surely one: a plain word may be a package or just a word.
fn names_in(text: &str) -> Vec<(Name, bool)> {
    let words = text
        .split(|c: char| c.is_whitespace() || "`,;#".contains(c))
        .map(|word| word.trim_matches(['(', '.', '"']));
    let mut names = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        let (head, tail) = word.split_once(':').unwrap_or((word, ""));
        let is_file = is_source_file(head);
        let line = tail.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
        names
            .extend(is_file.then(|| (Name::File { path: head.trim_start_matches("./").into(), line }, true)));
        let rest = if is_file { tail } else { word };
        let function = rest
            .split('(')
            .next()
            .unwrap_or_default()
            .trim_end_matches(')')
            .rsplit(['.', ':'])
            .next()
            .unwrap_or_default();
        if function.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && function.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            names.push((
                Name::Function(function.into()),
                is_file || rest.contains('(') || function.trim_matches('_').contains('_'),
            ));
        }
    }
    names
}

pub(crate) fn look_up(plan: &TriagePlan, materials: &dyn Materials) -> Result<Vec<NamedCode>> {
    let report = &plan.report;
    let of = |quoted: &Quoted| names_in(&quoted.text);
    let is_one_word = report.component.as_ref().is_some_and(|component| !component.text.trim().contains(' '));
    let labelled = report
        .component
        .iter()
        .flat_map(of)
        .filter(|(_, is_sure)| *is_sure || is_one_word)
        .map(|name| (name, true));
    let mut named: Vec<NamedCode> = Vec::new();
    for ((name, is_sure), is_labelled) in
        labelled.chain(report.mentions.iter().flat_map(of).map(|name| (name, false)))
    {
        let is_own = match &name {
            Name::File { path, .. } => {
                // A package may be called `name.js`.
                let imports = ["'", "\""].map(|quote| format!("require({quote}{path}{quote})"));
                plan.files.iter().any(|file| file.path == *path)
                    || plan.texts().any(|text| imports.iter().any(|import| text.contains(import)))
            }
            Name::Function(function) => function == "main" && !is_labelled,
        };
        if is_own
            || named.len() >= MOST_NAMES
            || named.iter().any(|known| known.name == name)
            || !materials.has_repository()
        {
            continue;
        }
        let found = match &name {
            Name::File { path, line } => match (find_file(path, materials)?, line) {
                (Some(file), Some(line)) => pin_line(&file, *line)?,
                (Some(file), None) => Some(file.pin(0..0, Role::Location)?),
                (None, _) => None,
            },
            Name::Function(function) => find_function(function, &named, materials)?,
        };
        // Prose also names the library's functions and the reporter's own, so only what exists counts.
        let is_blamed = is_labelled || report.component.is_none() && !report.structured && found.is_some();
        let is_nowhere = match &name {
            Name::Function(function) if is_sure && found.is_none() => {
                materials.search(&mentions(function))?.is_empty()
                    && !plan.texts().any(|text| has_word(&text, function))
            }
            _ => false,
        };
        // A function that the source only calls is a library's.
        let is_sure = is_sure && (is_nowhere || is_blamed || matches!(name, Name::File { .. }));
        named.extend((is_sure || found.is_some()).then_some(NamedCode {
            name,
            is_blamed,
            found,
            is_nowhere,
        }));
    }
    Ok(named)
}

fn find_file(path: &str, materials: &dyn Materials) -> Result<Option<Arc<Evidence>>> {
    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
    let candidates = materials.search(&Search::FileName { name })?;
    let found = candidates
        .iter()
        .filter(|candidate| is_same_file(candidate, path))
        .min_by_key(|candidate| (*candidate != path, candidate.len()));
    Ok(found.map(|found| materials.file(Place::Repository, found)).transpose()?.and_then(Result::ok))
}

/// Whether one path is the other, or its end.
pub(crate) fn is_same_file(a: &str, b: &str) -> bool {
    format!("/{a}").ends_with(&format!("/{b}")) || format!("/{b}").ends_with(&format!("/{a}"))
}

fn pin_line(file: &Evidence, line: u64) -> Result<Option<Support>> {
    file.lines(LineRange::single(line))?.map(|range| file.pin(range, Role::Location)).transpose()
}

fn mentions(function: &str) -> Search {
    Search::Mentions {
        words: vec![function.into()],
        extensions: SOURCE_EXTENSIONS.map(Into::into).into(),
        folder: None,
    }
}

/// The function that exists nowhere, and that the report gives as the place of its fault. With it, whether
/// that is under a label or in the title, and not only in one sentence with `file`.
pub(crate) fn invented<'a>(
    named: &'a [NamedCode],
    report: &Report,
    file: &str,
) -> Option<(&'a NamedCode, bool)> {
    let file = file.rsplit('/').next().unwrap_or_default();
    let blamed = named.iter().filter(|named| named.is_nowhere).filter_map(|named| {
        let function = named.function()?;
        let mut sentences = report.prose.split("\n\n").flat_map(|passage| passage.split(". "));
        let is_outright = named.is_blamed || has_word(&report.title, function);
        let is_beside = |sentence: &str| {
            has_word(sentence, function) && sentence.contains(file) && !WANTED.is_match(sentence)
        };
        (is_outright || sentences.any(is_beside)).then_some((named, is_outright))
    });
    blamed.max_by_key(|&(_, is_outright)| is_outright)
}

/// A line that defines `function`: its name is followed by parameters, and it is no statement.
fn find_function(
    function: &str,
    earlier: &[NamedCode],
    materials: &dyn Materials,
) -> Result<Option<Support>> {
    let mut paths = materials.search(&mentions(function))?.to_vec();
    let is_named = |path: &str| {
        earlier.iter().filter_map(|named| named.found.as_ref()).any(|found| found.source == path)
    };
    paths.sort_by_key(|path| {
        (!is_named(path), path.contains("test"), path.ends_with(".h"), path.matches('/').count())
    });
    for path in paths.iter().take(MOST_FILES_SEARCHED) {
        let Ok(file) = materials.file(Place::Repository, path)? else { continue };
        let bytes = file.bytes()?;
        let definition = memchr::memmem::find_iter(&bytes, function).find(|&at| {
            let before = &bytes[memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1)..at];
            let after = bytes[at + function.len()..]
                .split(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default()
                .trim_ascii();
            defines(before, after)
        });
        if let Some(at) = definition {
            return file.pin(at as u64..(at + function.len()) as u64, Role::Location).map(Some);
        }
    }
    Ok(None)
}

fn defines(before: &[u8], after: &[u8]) -> bool {
    let is_whole_word = before.last().is_none_or(|last| !last.is_ascii_alphanumeric() && *last != b'_');
    let has_keyword = [&b"def "[..], b"fn ", b"func ", b"function ", b"class "]
        .iter()
        .any(|keyword| before.ends_with(keyword));
    let is_assigned =
        [&b"= function"[..], b": function", b"= (", b"= async"].iter().any(|start| after.starts_with(start));
    let is_declared = after.starts_with(b"(")
        && !after.ends_with(b";")
        && (before.first().is_none_or(u8::is_ascii_alphabetic)
            || after.ends_with(b"{") && !before.contains(&b'('));
    is_whole_word
        && (has_keyword && after.first().is_some_and(|next| b"(<:{".contains(next))
            || is_assigned
            || is_declared && !before.contains(&b'='))
}
