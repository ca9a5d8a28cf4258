//! A review in Markdown that holds any number of findings, as people and AI reviewers write it.

use std::{ops::Range, sync::LazyLock};

use evlock_core::{CodeLocation, Excerpted, Finding, LineRange, text::code_blocks};
use regex::Regex;

use super::{Format, Items, ReadError, values::cwe_numbers};
use crate::place::{names_code, parse_location};

/// Of a title that is a line in bold, an item of a list or a row of a table.
const BELOW_HEADINGS: usize = 7;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?:^[\s*_>|#-]*|\s[|·•] *\**|, *\*\*)(?:affected |vulnerable |suggested |recommended |how to )?",
        r"(?<label>severity|risk|category|type|cwe|files?|path|locations?|code location|lines?|description|details?|impact|evidence|confidence|code|",
        r"exploit scenario|attack scenario|proof of concept|recommendations?|remediation|mitigation|fix|references?)(?:\(s\))?[*_ ]*(?:[:|][*_ ]*|$)"
    ))
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)[\w@./\\-]*\w\.[a-z]\w{0,9}`?(?:#L|:L?|,? \(?(?:at |on )?lines? ?| ?\| ?)[0-9]+(?::[0-9]+)?(?: ?[-–] ?L?[0-9]+)?",
    )
});
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)[\w@./\\-]*\w\.[a-z]\w{0,9}\b"));
static LINES: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+(?: ?[-–] ?[0-9]+)?"));
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:(?:vuln(?:erability)?|finding|issue|bug) ?[#-]? ?[0-9]+|[a-z]{1,5}-[0-9]+)\b[\s:.)\]–—-]*",
    )
});
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[0-9]+[.)] +|[-*+] +|\| *)?"));
static SEVERITY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:critical|high|medium|moderate|low|info(?:rmational)?)\b"));
static SEVERITY_IN_TITLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^\W*|[\[(|] *)(critical|high|medium|low|info)\b *[\])|:–—-]"));
/// The title of a part that lists no findings, or repeats them.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:[0-9.]+ )?(?:executive summary|summary|overview|scope|conclusion|next steps|false positives?|positive|not (?:an issue|vulnerable)|dismissed|excluded|(?:files?|areas?) (?:reviewed|checked|changed)|reviewed)",
    )
});
static CLEAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^\W*(?:I found )?no (?:[a-z-]+ ){0,3}(?:vulnerabilit(?:y|ies)|issues|findings)(?: (?:were|was|have been))?(?: (?:found|identified|detected)\b[^,;\n]*)?\W*$",
    )
});

/// A title, with the lines up to the next.
struct Part<'a> {
    level: usize,
    title: &'a str,
    range: Range<usize>,
    /// Outside code blocks, and less the advice on a fix, which may name other places and other bugs.
    lines: Vec<&'a str>,
}

/// Each label of a line, in lower case, with what follows it.
fn labelled(line: &str) -> Vec<(String, &str)> {
    let found = Vec::from_iter(LABELLED.captures_iter(line));
    let ends = found.iter().skip(1).map(|next| next.get_match().start()).chain([line.len()]);
    found
        .iter()
        .zip(ends)
        .map(|(one, end)| (one["label"].to_lowercase(), &line[one.get_match().end()..end]))
        .collect()
}

fn place_in(text: &str) -> Option<CodeLocation> {
    let is_own = |found: &regex::Match<'_>| !found.as_str().starts_with("//");
    let written = PLACE
        .find_iter(text)
        .filter(is_own)
        .map(|found| found.as_str().replace(" | ", ":").replace('|', ":"));
    written.filter(|text| names_code(text)).map(|text| parse_location(&text)).next()
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let (blocks, mut parts, mut at, mut is_advice) = (code_blocks(text), Vec::<Part<'_>>::new(), 0, false);
    for whole in text.split_inclusive('\n') {
        let (line, range) = (whole.trim_end(), at..at + whole.len());
        at = range.end;
        let block = blocks.get(blocks.partition_point(|block| block.whole.end <= range.start));
        let is_code = block.is_some_and(|block| block.whole.start < range.end);
        let (hashes, item) = (line.len() - line.trim_start_matches('#').len(), ITEM.replace(line, ""));
        let label = labelled(line)
            .into_iter()
            .next()
            .filter(|_| LABELLED.find(line).is_some_and(|found| found.start() == 0));
        let is_under_finding =
            parts.last().is_some_and(|part| part.level < BELOW_HEADINGS && part.is_finding());
        let is_item = item.len() < line.len() && place_in(line).is_some()
            || item.starts_with("**") && (item.len() < line.len() || item.ends_with("**"));
        let is_continuation = is_advice && !line.starts_with(|c: char| c.is_ascii_digit() || c == '*');
        let level = match hashes {
            _ if is_code || label.is_some() => None,
            1..=6 => Some(hashes),
            _ => (is_item && !is_under_finding && !is_continuation).then_some(BELOW_HEADINGS),
        };
        if let Some(level) = level {
            parts.push(Part {
                level,
                title: &line[hashes.max(line.len() - item.len())..],
                range,
                lines: Vec::new(),
            });
            is_advice = false;
        } else if let Some(part) = parts.last_mut() {
            part.range.end = range.end;
            is_advice = label.filter(|_| !is_code).map_or(is_advice, |(label, _)| {
                ["re", "mi", "fix"].iter().any(|start| label.starts_with(start))
            });
            part.lines.extend((!is_code && !is_advice && !line.is_empty()).then_some(line));
        }
    }
    parts
}

impl<'a> Part<'a> {
    /// What follows the first label that begins with one of `names`, on its line or else on the next.
    fn field(&self, names: &[&str]) -> Option<&'a str> {
        self.lines.iter().enumerate().find_map(|(index, line)| {
            let (_, value) = labelled(line)
                .into_iter()
                .find(|(label, _)| names.iter().any(|name| label.starts_with(name)))?;
            Some(if value.trim().is_empty() { *self.lines.get(index + 1)? } else { value })
        })
    }

    fn stated_place(&self) -> Option<CodeLocation> {
        let in_field = || {
            let field = self.field(&["file", "location", "path", "code location"])?;
            let lines =
                self.field(&["line"]).and_then(|lines| LINES.find(lines)?.as_str().parse::<LineRange>().ok());
            let file = FILE.find(field).filter(|_| !field.contains("://"));
            place_in(field).or(file.map(|file| CodeLocation {
                path: file.as_str().into(),
                lines,
                ..CodeLocation::default()
            }))
        };
        place_in(self.title).or_else(in_field)
    }

    fn is_finding(&self) -> bool {
        self.stated_place().is_some()
            || NUMBERED.is_match(self.title)
            || self.field(&["severity"]).is_some_and(|severity| SEVERITY.is_match(severity))
    }

    fn finding(&self) -> Finding {
        let title = PLACE
            .replace(&NUMBERED.replace(self.title.trim_start_matches(['*', ' ']), ""), "")
            .replace("**", "")
            .replace("``", "")
            .replace("()", "");
        let words = Vec::from_iter(title.split_whitespace().filter(|word| !matches!(*word, "|" | "`")));
        let prose = self.lines.join("\n");
        let in_title = SEVERITY_IN_TITLE.captures(self.title).and_then(|found| found.get(1));
        let severity = self.field(&["severity", "risk"]).and_then(|field| SEVERITY.find(field)).or(in_title);
        let cwe = self
            .field(&["cwe"])
            .map(|field| cwe_numbers(&format!("CWE-{}", field.trim()).into(), false))
            .filter(|cwe| !cwe.is_empty());
        Finding {
            statement: words
                .join(" ")
                .trim_matches([' ', ':', '-', '–', '—', ','])
                .trim_end_matches(" in")
                .trim_end_matches(" at")
                .into(),
            cwe: cwe.unwrap_or_else(|| {
                cwe_numbers(
                    &format!("{} {}", self.title, self.field(&["category", "type"]).unwrap_or_default())
                        .into(),
                    false,
                )
            }),
            severity: severity.map(|severity| severity.as_str().into()),
            locations: Vec::from_iter(
                self.stated_place().or_else(|| self.lines.iter().find_map(|line| place_in(line))),
            ),
            prose: (!prose.is_empty()).then_some(Excerpted(prose)),
            ..Finding::default()
        }
    }
}

/// Nothing if it neither places a finding in code nor says that there is none.
pub(super) fn read(text: &str) -> Result<Option<Items>, ReadError> {
    let (parts, mut read) = (parts(text), Items::new(Format::Review));
    let (mut aside, mut within, mut titled, mut listed) = (None, None, Vec::new(), Vec::new());
    for (index, part) in parts.iter().enumerate() {
        aside =
            aside.filter(|&level| part.level > level).or(ASIDE.is_match(part.title).then_some(part.level));
        within = within.filter(|&level| part.level > level);
        let below = parts[index + 1..].iter().take_while(|later| later.level > part.level);
        let is_group = || below.filter(|later| later.level < BELOW_HEADINGS).any(Part::is_finding);
        // A numbered heading among others needs no labels, if it names a place.
        let names_a_place =
            part.level < BELOW_HEADINGS && part.title.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let is_finding =
            part.is_finding() || names_a_place && part.lines.iter().any(|line| place_in(line).is_some());
        if is_finding && within.is_none() && aside != Some(part.level) && !is_group() {
            within = Some(part.level);
            // A summary's rows repeat the findings below it, or are all that there is.
            if aside.is_some() && part.level == BELOW_HEADINGS { &mut listed } else { &mut titled }
                .push(part);
        }
    }
    let has_headings = titled.iter().any(|part| part.level < BELOW_HEADINGS);
    let is_row = |part: &&Part<'_>| text[part.range.clone()].starts_with('|');
    titled.retain(|part| !has_headings || !is_row(part));
    listed.retain(is_row);
    for part in if titled.is_empty() { listed } else { titled } {
        read.push(part.finding(), part.range.clone())?;
    }
    let is_placed = read.findings.iter().any(|finding| !finding.locations.is_empty());
    Ok((is_placed || read.findings.len() > 1 || read.findings.is_empty() && CLEAN.is_match(text))
        .then_some(read))
}
