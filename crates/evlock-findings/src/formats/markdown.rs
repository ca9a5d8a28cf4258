//! A review in Markdown that holds any number of findings, as people and AI reviewers write it.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use evlock_core::{
    CodeLocation, ErrorCode, Excerpted, Finding,
    text::{code_blocks, pattern},
};
use regex::Regex;

use super::{
    items::{Format, Items, ReadError},
    values::cwe_numbers,
};
use crate::place::{names_code, parse_location};

/// Of a title that is a line in bold, an item of a list or a row of a table.
const BELOW_HEADINGS: usize = 7;
const MOST_LISTED_PLACES: usize = 20;
const LONGEST_REVIEW: usize = 16 << 20;

const PLACE_LABELS: [&str; 5] = ["file", "location", "path", "code location", "where"];

/// A folder may have brackets, as a route's has.
const PATH: &str = r"(?:(?:[\w@.-]*|\[[\w.\[\]]+\]|\(\w+\))[/\\])*(?:(?:[\w@.-]*\w|\[[\w.]+\])\.[a-z]\w{0,9}|Dockerfile|Makefile)";

static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?:^[\s*_>|#-]*|\s[|·•] *\**|, *\*\*)(?:affected |vulnerable |suggested |recommended |how to )?",
        r"(?<label>severity|risk|category|type|cwe|files?|path|locations?|where|source|sink|code location|lines?|description|details?|impact|evidence|confidence|code|",
        r"exploit scenario|attack scenario|proof of concept|recommendations?|remediation|mitigation|fix|references?)(?:\(s\))?[*_ ]*(?:[:|(][*_ ]*|$)"
    ))
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i){PATH}`?(?:#L|:L?|,? \(?(?:at |on )?lines? ?)[0-9]+(?::[0-9]+)?(?: ?[-–] ?L?[0-9]+)?"
    ))
});
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i){PATH}\b")));
static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[`?([^\]`]+)`?\]\((?:[^)#]*)(#L[0-9]+)?[^)]*\)"));
/// A line's number at the start of an item, or as a later cell of a row.
static LONE_LINES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^\W*lines? |\| *L?)([0-9]+(?: ?[-–] ?[0-9]+)?)(?: *\||[*:]| [-–—])"));
static LINES: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+(?: ?[-–] ?[0-9]+)?"));
/// As in `a.py:10, 25 and 31`.
static FURTHER_LINES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^((?:`?(?:,| and|, and| &) ?`?[:L]?[0-9]+(?: ?[-–] ?[0-9]+)?)+)`? ?(?:[).;:*|—-]|$)")
});
static ELSEWHERE_TOO: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:also|same|similar(?:ly)?|likewise|too|as well|other (?:places|locations|instances))\b")
});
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
/// The title of a section that lists no findings, or repeats them.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:[0-9.]+ )?(?:(?:executive |findings )?summary(?: of findings| table)?|overview|scope|conclusions?|next steps|(?:files?|areas?) (?:reviewed|checked|changed))\W*$",
    )
});
/// The title of a section that lists what its author does not claim.
static UNCLAIMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:[0-9.]+ )?(?:false positives?|positive (?:observations|findings)|strengths|what looks good|not (?:an issue|vulnerable)|non-issues|dismissed|excluded|ruled out|resolved|(?:already )?fixed(?: since .*)?)(?: \(.*\)| findings| issues)?\W*$",
    )
});
static CLEAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^\W*(?:I found )?no (?:[a-z-]+ ){0,3}(?:vulnerabilit(?:y|ies)|issues|findings)(?: (?:were|was|have been))?(?: (?:found|identified|detected)\b[^,;\n]*)?\W*$",
    )
});

/// A title, with the lines up to the next.
struct Section<'a> {
    level: usize,
    title: &'a str,
    /// The heading above it, which may name its file.
    heading: &'a str,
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

fn places_in(text: &str) -> Vec<CodeLocation> {
    let text = LINK.replace_all(text, "$1$2");
    let is_own = |found: &regex::Match<'_>| !found.as_str().starts_with("//") && names_code(found.as_str());
    let with_further_lines = |found: regex::Match<'_>| {
        let first = parse_location(found.as_str());
        let further = FURTHER_LINES.captures(&text[found.end()..]).and_then(|found| found.get(1));
        let further = at_each_line(&first, further.map_or("", |lines| lines.as_str()));
        [first].into_iter().chain(further)
    };
    PLACE.find_iter(&text).filter(is_own).flat_map(with_further_lines).collect()
}

fn place_in(text: &str) -> Option<CodeLocation> {
    places_in(text).into_iter().next()
}

fn at_each_line(file: &CodeLocation, lines: &str) -> Vec<CodeLocation> {
    let at = |lines: regex::Match<'_>| CodeLocation { lines: lines.as_str().parse().ok(), ..file.clone() };
    LINES.find_iter(lines).map(at).collect()
}

/// From a text that names a file, and one that gives its lines.
fn place_from(file: &str, lines: Option<&str>) -> Option<CodeLocation> {
    let file = LINK.replace_all(file, "$1");
    let path = FILE.find(&file).filter(|_| !file.contains("://"))?.as_str().into();
    Some(CodeLocation {
        path,
        lines: lines.and_then(|lines| LINES.find(lines)?.as_str().parse().ok()),
        ..CodeLocation::default()
    })
}

/// With `by_paragraph`, any line that names a place is a title too.
fn sections(text: &str, by_paragraph: bool) -> Vec<Section<'_>> {
    let (blocks, mut sections, mut at, mut is_advice) =
        (code_blocks(text), Vec::<Section<'_>>::new(), 0, false);
    let (mut heading, mut is_under_finding) = ("", false);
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
        let is_listed = item.len() < line.len();
        let is_item = (is_listed || by_paragraph) && place_in(line).is_some()
            || is_listed && (line.starts_with(|c: char| c.is_ascii_digit()) || LONE_LINES.is_match(line))
            || item.starts_with("**") && (is_listed || item.ends_with("**"));
        let lists_places = |line: &&str| {
            labelled(line).iter().any(|(label, _)| label.starts_with("location") || label.starts_with("file"))
        };
        let is_one_of_its_places = is_listed
            && item.split_whitespace().count() == 1
            && sections
                .last()
                .is_some_and(|last| last.lines.iter().rev().take(MOST_LISTED_PLACES).any(lists_places));
        let is_continuation =
            is_one_of_its_places || is_advice && !line.starts_with(|c: char| c.is_ascii_digit() || c == '*');
        let level = match hashes {
            _ if is_code || label.is_some() => None,
            1..=6 => Some(hashes),
            _ if !is_item || is_continuation || is_under_finding => None,
            _ => {
                is_under_finding =
                    sections.last().is_some_and(|last| last.level < BELOW_HEADINGS && last.is_finding());
                (!is_under_finding).then_some(BELOW_HEADINGS)
            }
        };
        if let Some(level) = level {
            let title = &line[hashes.max(line.len() - item.len())..];
            sections.push(Section { level, title, heading, range, lines: Vec::new() });
            heading = if level < BELOW_HEADINGS { title } else { heading };
            (is_advice, is_under_finding) = (false, false);
        } else if let Some(section) = sections.last_mut() {
            section.range.end = range.end;
            is_advice = label.filter(|_| !is_code).map_or(is_advice, |(label, _)| {
                ["re", "mi", "fix"].iter().any(|start| label.starts_with(start))
            });
            section.lines.extend((!is_code && !is_advice && !line.is_empty()).then_some(line));
        }
    }
    sections
}

impl<'a> Section<'a> {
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
            let field = self.field(&PLACE_LABELS)?;
            place_in(field).or_else(|| place_from(field, self.field(&["line"])))
        };
        let in_parts = || {
            let lines = LONE_LINES.captures(self.title)?.get(1)?.as_str();
            place_from(self.title, Some(lines))
                .filter(|_| self.title.contains('|'))
                .or_else(|| place_from(self.heading, Some(lines)))
        };
        let on_its_own_line = || {
            self.lines
                .first()
                .filter(|line| line.split_whitespace().count() == 1)
                .and_then(|line| place_in(line))
        };
        place_in(self.title).or_else(in_field).or_else(in_parts).or_else(on_its_own_line)
    }

    fn place(&self) -> Option<CodeLocation> {
        self.stated_place().or_else(|| self.lines.iter().find_map(|line| place_in(line)))
    }

    /// Every place at which it says that the fault is, since it is refuted only if all are safe.
    fn places(&self) -> Vec<CodeLocation> {
        let Some(first) = self.place() else { return Vec::new() };
        // A line of a list may hold nothing but a place.
        let is_claimed = |line: &&str| {
            ELSEWHERE_TOO.is_match(line) || ITEM.replace(line, "").split_whitespace().count() == 1
        };
        let stating = [self.title]
            .into_iter()
            .chain(self.field(&PLACE_LABELS))
            .chain(self.lines.iter().copied().filter(is_claimed));
        let lines = self
            .field(&["line"])
            .filter(|lines| !lines.contains(char::is_alphabetic) || lines.contains(" and "));
        let further = at_each_line(&first, lines.unwrap_or_default());
        let mut places =
            Vec::from_iter([first].into_iter().chain(further).chain(stating.flat_map(places_in)));
        let mut seen = HashSet::new();
        places.retain(|place| seen.insert((place.path.clone(), place.lines.map(|lines| lines.first))));
        places
    }

    fn is_finding(&self) -> bool {
        self.stated_place().is_some()
            || NUMBERED.is_match(self.title)
            || self.field(&["severity"]).is_some_and(|severity| SEVERITY.is_match(severity))
    }

    fn finding(&self) -> Finding {
        let is_wordy = |cell: &&str| {
            !cell.trim().chars().all(|c| c.is_ascii_digit())
                && SEVERITY.find(cell).is_none_or(|found| found.len() < cell.trim().len())
        };
        let title = Vec::from_iter(self.title.split('|').filter(is_wordy)).join(" ");
        let title = PLACE
            .replace(&NUMBERED.replace(&ITEM.replace(title.trim_start_matches(['*', ' ']), ""), ""), "")
            .replace("**", "")
            .replace("``", "")
            .replace("()", "");
        let words = Vec::from_iter(title.split_whitespace().filter(|word| *word != "`"));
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
            locations: self.places(),
            prose: (!prose.is_empty()).then_some(Excerpted(prose)),
            ..Finding::default()
        }
    }
}

/// The sections that are findings, each once.
fn chosen<'a>(sections: &'a [Section<'a>]) -> Vec<&'a Section<'a>> {
    let (mut aside, mut skipped, mut chosen) = (None, None, Vec::new());
    for (index, section) in sections.iter().enumerate() {
        // The review's own title may be "Summary".
        let is_aside = ASIDE.is_match(section.title) && (index > 0 || section.level > 1);
        aside = aside.filter(|&level| section.level > level).or(is_aside.then_some(section.level));
        skipped = skipped
            .filter(|&level| section.level > level)
            .or(UNCLAIMED.is_match(section.title).then_some(section.level));
        let below = sections[index + 1..].iter().take_while(|later| later.level > section.level);
        let is_group = || {
            !NUMBERED.is_match(section.title)
                && below.filter(|later| later.level < BELOW_HEADINGS).any(Section::is_finding)
        };
        // A numbered title needs no labels, if its text names a place.
        let is_numbered = section.title.trim_start().starts_with(|c: char| c.is_ascii_digit())
            && section.level < BELOW_HEADINGS
            || section.level == BELOW_HEADINGS && section.title.starts_with("**");
        let is_finding =
            section.is_finding() || is_numbered && section.lines.iter().any(|line| place_in(line).is_some());
        let is_remark =
            is_aside || aside.is_some() && section.level == BELOW_HEADINGS && !section.title.contains('|');
        if is_finding && skipped.is_none() && !is_remark && !is_group() {
            skipped = Some(section.level);
            chosen.push(section);
        }
    }
    // A table or a list may repeat what has a heading of its own.
    let place = |section: &Section<'_>| {
        section.place().map(|place| (place.path, place.lines.map(|lines| lines.first)))
    };
    let headed = HashSet::<_>::from_iter(
        chosen.iter().filter(|section| section.level < BELOW_HEADINGS).map(|section| place(section)),
    );
    chosen.retain(|section| {
        section.level < BELOW_HEADINGS
            || headed.is_empty()
            || place(section).is_some() && !headed.contains(&place(section))
    });
    chosen
}

/// Nothing if it neither places a finding in code nor says that there is none.
pub(super) fn read(text: &str) -> Result<Option<Items>, ReadError> {
    if text.len() > LONGEST_REVIEW {
        return Err(ReadError::Refused(
            ErrorCode::OverLimit
                .because(format!("it is larger than the limit of {} MiB for a review", LONGEST_REVIEW >> 20)),
        ));
    }
    // Each line end keeps its length, and so each finding its place.
    let text = &text.replace("\r\n", " \n").replace('\r', "\n");
    for by_paragraph in [false, true] {
        let (sections, mut read) = (sections(text, by_paragraph), Items::new(Format::Review));
        chosen(&sections)
            .into_iter()
            .try_for_each(|section| read.push(section.finding(), section.range.clone()))?;
        let is_clean = by_paragraph && read.findings.is_empty() && CLEAN.is_match(text);
        if is_clean
            || read.findings.len() > 1
            || read.findings.iter().any(|finding| !finding.locations.is_empty())
        {
            return Ok(Some(read));
        }
    }
    Ok(None)
}
