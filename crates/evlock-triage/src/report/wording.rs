//! What the prose of a report says: its class, place and version, and what is to happen.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{Expectation, Oracle, Report, class_of, prose::Document, shell, source::Source};

const MOST_MENTIONS: usize = 60;

macro_rules! patterns {
    ($($name:ident = $text:expr;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("a valid pattern"));)*
    };
}

patterns! {
    LABEL = r"(?im)^[ \t>|*_-]*(?:affected |vulnerable |tested )?(class|type|weakness|cwe|component|function|location|file|version|impact)s?[*_ ]*[:|][*_ ]*([^|\n]*[^|\s*])";
    VERSION = r"(?-u)(?:\b[Vv]ersions? `?v?|\bv|[A-Za-z][@ ]|==)([0-9]+\.[0-9]+(?:\.[0-9]+)?(?:-[a-z]+[0-9.]*[0-9])?)\b";
    MENTION = r"(?x-u) \b[\w][\w./-]*\.(?:c|h|cc|cpp|hpp|py|js|mjs|cjs|ts|rs|go|java|rb|php|sh|pl|json|bin|zip|txt|xml|ya?ml|tar|t?gz)\b(?::[0-9]+)?
        | \b[A-Za-z_]\w*\(\) | `[A-Za-z_][\w.:]*`";
    CLAUSE_END = r"(?-u)[.!?;](?:\s|$)|,\s+(?:while|whereas|but)\s|\s\(|\)\s|\n\n";
    OTHERWISE = r"(?i-u)\b(?:fixed|patched|should|instead of|rather than|correctly|unaffected|after the (?:fix|patch)|otherwise|does not|doesn't|no longer|without)\b";
    SANITIZER_KIND = r"(?i-u)\b(?:(?:heap|stack|global|dynamic-stack)-buffer-(?:over|under)flow|(?:heap|stack)-use-after-[a-z]+|double-free|container-overflow|negative-size-param|signed integer overflow|detected memory leaks)\b";
    SANITIZER = r"(?i-u)\b(?:(?:address|leak|undefined ?behaviou?r|thread|memory) ?sanitizer|asan|ubsan)\b";
    EXCEPTION = r"(?-u)\b[A-Z][A-Za-z]*(?:Error|Exception)\b";
    PRINTS = r#"(?i)(?-u:\b)(?:prints?|printed|printing|outputs?|shows|logs|displays|says|reports|see|contains)(?-u:\b)[^`"“]{0,40}[`"“]([^`"”\n]+)[`"”]"#;
    PRINTS_WORD = r"(?-u)\b(?:[Pp]rints|[Oo]utputs) ([A-Z][A-Z0-9_-]{3,})\b";
    SHOWS_OUTPUT = r"(?i-u)\b(?:outputs?|prints?|results?|observed|actual|gives|get|see|shows|trace(?:back)?|log)\b";
    CREATES = r"(?i)(?-u:\b)(?:creates|writes|drops|leaves|plants)(?-u:\b)[^`]{0,50}`([^` ]+)`|`([^` ]+)`[^`]{0,40}(?-u:\b)(?:(?:is|gets|be|been) (?:created|written)|appears|lands|exists)(?-u:\b)";
    HANG = r"(?i-u)\b(?:hangs?|(?:infinite|endless) loop|(?:loops|spins|runs) forever|never (?:returns|finishes|terminates|ends|exits)|times out|redos)\b";
    CRASH = r"(?i-u)\b(?:seg(?:mentation )?fault(?:s|ed)?|SIG(?:SEGV|ABRT|FPE|BUS|ILL)|crash(?:es|ed)?|aborts?|panics?|panicked|stack overflow|overflow(?:s|ed) (?:the|its) stack|core dump(?:ed)?)\b";
    EXIT = r"(?i-u)\bexits? with (?:(?:exit )?(?:code|status) )?`?([1-9][0-9]{0,2})\b";
}

pub(super) fn read_facts(source: &Source<'_>, document: &Document, report: &mut Report) {
    let prose = || document.passages.iter().filter(|passage| !document.is_remedy(&passage.heading));
    for passage in prose() {
        let (text, start) = (&source.text[passage.range.clone()], passage.range.start);
        let quote = |range: Range<usize>| source.quote(start + range.start..start + range.end);
        for (label, value) in LABEL.captures_iter(text).filter_map(|found| found.get(1).zip(found.get(2))) {
            let field = match label.as_str().to_lowercase().as_str() {
                "version" => &mut report.version,
                "impact" => &mut report.impact,
                "component" | "function" | "location" => &mut report.component,
                "file" if !super::prose::looks_like_poc(value.as_str()) => &mut report.component,
                "file" => continue,
                _ => &mut report.class,
            };
            field.get_or_insert_with(|| quote(value.range()));
        }
        for found in MENTION.find_iter(text) {
            let trimmed = usize::from(found.as_str().starts_with('`'));
            let name = &found.as_str()[trimmed..found.len() - trimmed];
            if report.mentions.len() < MOST_MENTIONS && report.mentions.iter().all(|known| known.text != name)
            {
                report.mentions.push(quote(found.start() + trimmed..found.end() - trimmed));
            }
        }
    }
    let first = |find: &dyn Fn(&str) -> Option<Range<usize>>| {
        let in_subject = source.subject.as_deref().and_then(|subject| Some(&subject[find(subject)?]));
        let in_prose = prose().take(200).find_map(|passage| {
            let found = find(&source.text[passage.range.clone()])?;
            Some(source.quote(passage.range.start + found.start..passage.range.start + found.end))
        });
        in_prose.or_else(|| Some(source.locate(in_subject?, &(0..source.text.len()))))
    };
    if report.version.is_none() {
        report.version = first(&|text| Some(VERSION.captures(text)?.get(1)?.range()));
    }
    if report.class.is_none() {
        let names = |text: &str| {
            class_of(text).map(|(_, range)| range).filter(|_| !text.starts_with(|c: char| c.is_ascii_digit()))
        };
        report.class = first(&|text| names(text).filter(|_| text.contains("CWE"))).or_else(|| first(&names));
    }
}

/// The clauses that say what does happen, and not what should, or what a fixed version does.
fn statements(source: &Source<'_>, document: &Document) -> Vec<Range<usize>> {
    // Beside an "actual" result, the "expected" one is the correct behaviour.
    let has_actual =
        source.text.lines().any(|line| ["actual", "observed"].iter().any(|word| begins_with(line, word)));
    let is_wish = |text: &str| has_actual && begins_with(text, "expected");
    let mut found = Vec::new();
    for passage in document
        .passages
        .iter()
        .filter(|passage| !document.is_remedy(&passage.heading) && !is_wish(&passage.heading))
    {
        let (text, mut from) = (&source.text[passage.range.clone()], 0);
        let (mut counted_to, mut ticks) = (0, 0);
        let outside_code = |end: &usize| {
            ticks += text[std::mem::replace(&mut counted_to, *end)..*end].matches('`').count();
            ticks % 2 == 0
        };
        let ends: Vec<usize> = CLAUSE_END.find_iter(text).map(|end| end.end()).filter(outside_code).collect();
        for end in ends.into_iter().chain([text.len()]) {
            let clause = &text[from..end];
            let before_contrast = OTHERWISE.find(clause).map_or(Some(clause.len()), |word| {
                ["instead of", "rather than", "without", "otherwise"]
                    .contains(&word.as_str().to_lowercase().as_str())
                    .then_some(word.start())
            });
            found.extend(
                before_contrast
                    .filter(|_| !is_wish(clause))
                    .map(|length| passage.range.start + from..passage.range.start + from + length),
            );
            from = end;
        }
    }
    found
}

fn begins_with(line: &str, word: &str) -> bool {
    let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
    line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The lines that the report shows as the output of the affected version.
fn shown_output(source: &Source<'_>, document: &Document) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for block in document.blocks.iter().filter(|block| !document.is_remedy(&block.heading)) {
        let (lead, text) = (&source.text[block.lead.clone()], &source.text[block.range.clone()]);
        let last_sentence = lead.trim_end().rsplit(". ").next().unwrap_or_default();
        let within = |range: Range<usize>| block.range.start + range.start..block.range.start + range.end;
        if block.is_commands() {
            found.extend(shell::split(text).1.into_iter().map(within));
        } else if matches!(block.info.as_str(), "" | "text" | "txt" | "plain" | "output" | "log")
            && SHOWS_OUTPUT.is_match(last_sentence)
            && !OTHERWISE.is_match(last_sentence)
        {
            let mut start = 0;
            for line in text.split_inclusive('\n') {
                found.push(within(
                    start + line.len() - line.trim_start().len()..start + line.trim_end().len(),
                ));
                start += line.len();
            }
        }
    }
    found.retain(|line| !line.is_empty());
    found
}

/// The most specific result that the report names.
pub(super) fn expectation(source: &Source<'_>, document: &Document) -> Option<Expectation> {
    let (said, shown) = (statements(source, document), shown_output(source, document));
    let find = |pattern: &Regex, ranges: &[Range<usize>]| {
        ranges.iter().find_map(|range| {
            let found = pattern.captures(&source.text[range.clone()])?;
            let part = found.iter().skip(1).flatten().next().or(found.get(0))?;
            Some(range.start + part.start()..range.start + part.end())
        })
    };
    let anywhere = |pattern: &Regex| find(pattern, &shown).or_else(|| find(pattern, &said));
    let expect = |oracles: &[Oracle], range: Range<usize>, is_signature: bool| {
        let quoted = source.quote(range);
        let signature = is_signature.then(|| quoted.text.replace('\n', " "));
        Expectation { oracles: oracles.into(), signature, span: Some(quoted.span), ..Expectation::default() }
    };
    let is_marker = |range: &Range<usize>| {
        let text = &source.text[range.clone()];
        ![&CRASH, &EXCEPTION, &SANITIZER, &SANITIZER_KIND].iter().any(|pattern| pattern.is_match(text))
            && !text.ends_with("()")
    };
    let marker = find(&PRINTS, &said).or_else(|| find(&PRINTS_WORD, &said)).filter(is_marker);
    let faults = [Oracle::Crash, Oracle::Exception];
    (anywhere(&SANITIZER_KIND).map(|kind| expect(&[Oracle::Sanitizer], kind, true)))
        .or_else(|| anywhere(&SANITIZER).map(|name| expect(&[Oracle::Sanitizer, Oracle::Crash], name, false)))
        .or_else(|| marker.map(|marker| expect(&[Oracle::Output], marker, true)))
        .or_else(|| anywhere(&EXCEPTION).map(|name| expect(&[Oracle::Exception], name, true)))
        .or_else(|| find(&CRASH, &shown).map(|word| expect(&faults, word, false)))
        .or_else(|| find(&CREATES, &said).filter(is_marker).map(|path| expect(&[Oracle::Canary], path, true)))
        .or_else(|| find(&HANG, &said).map(|word| expect(&[Oracle::Timeout], word, false)))
        .or_else(|| shown.last().map(|line| expect(&[Oracle::Output], line.clone(), true)))
        .or_else(|| {
            find(&CRASH, said.get(1..).unwrap_or_default())
                .or_else(|| find(&CRASH, &said))
                .map(|word| expect(&faults, word, false))
        })
        .or_else(|| {
            let code = find(&EXIT, &said)?;
            Some(Expectation {
                exit_code: source.text[code.clone()].parse().ok(),
                ..expect(&[Oracle::Output], code, false)
            })
        })
}
