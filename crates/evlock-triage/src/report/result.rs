//! What the prose of a report says will happen.

use std::ops::Range;

use regex::Regex;

use super::{Expectation, Oracle, patterns, prose::Document, shell, source::Source};
use crate::places::is_source_file;

patterns! {
    CLAUSE_END = r"(?-u)[.!?;](?:\s|$)|,\s+(?:while|whereas|but)\s|\s\(|\)\s|\n\n";
    SANITIZER_KIND = r"(?i-u)\b(?:(?:heap|stack|global|dynamic-stack)-buffer-(?:over|under)flow|(?:heap|stack)-use-after-[a-z]+|double-free|container-overflow|negative-size-param|signed integer overflow|detected memory leaks)\b";
    SANITIZER = r"(?i-u)\b(?:(?:address|leak|undefined ?behaviou?r|thread|memory) ?sanitizer|asan|ubsan)\b";
    EXCEPTION = r"(?-u)\b[A-Z][A-Za-z]*(?:Error|Exception)\b";
    PRINTS_WORD = r"(?-u)\b(?:[Pp]rints|[Oo]utputs) ([A-Z][A-Z0-9_-]{3,})\b";
    SHOWS_OUTPUT = r"(?i-u)\b(?:outputs?|prints?|results?|observed|actual|gives|get|see|shows|trace(?:back)?|log)\b";
    CREATES = r"(?i)(?-u:\b)(?:creates|writes|drops|leaves|plants)(?-u:\b)[^`]{0,50}`([^` ]+)`|`([^` ]+)`[^`]{0,40}(?-u:\b)(?:(?:is|gets|be|been) (?:created|written)|appears|lands|exists)(?-u:\b)";
    HANG = r"(?i-u)\b(?:hangs?|(?:infinite|endless) loop|(?:loops|spins|runs) forever|never (?:returns|finishes|terminates|ends|exits)|times out|redos)\b";
    CRASH = r"(?i-u)\b(?:seg(?:mentation )?fault(?:s|ed)?|SIG(?:SEGV|ABRT|FPE|BUS|ILL)|crash(?:es|ed)?|aborts?|panics?|panicked|stack overflow|overflow(?:s|ed) (?:the|its) stack|core dump(?:ed)?)\b";
    EXIT = r"(?i-u)\bexits? with (?:(?:exit )?(?:code|status) )?`?([1-9][0-9]{0,2})\b";
    OF_A_FIX = r"(?i-u)\b(?:fixed|patched|correctly|unaffected|not (?:affected|vulnerable)|for comparison|after the (?:fix|patch)|no longer)\b";
    WISH = r"(?i-u)\bshould\b";
    INSTRUCTION = r"(?i-u)\b(?:you|we) should (?:then |now )?(?:see|get|observe)\b";
    CONTRAST = r"(?i-u)\b(?:instead of|rather than|otherwise|does not|doesn't|without)\b";
    CONSEQUENCE = r"(?i-u),|\b(?:and|so|which|causing|leading|resulting)\b";
    PRINTS = r#"(?ix) (?-u:\b) (?: prints? | printed | printing | outputs | displays | logs | says
        | (?:output|stdout|stderr|result)(?:\ is|\ will\ be|:|\ contains|\ shows)
        | (?:it|this|script|poc|terminal|console)\ (?:then\ )?(?:shows|reports|will\ (?:show|output))
        | (?:you|we)(?:'ll|\ will|\ should|\ can)?\ (?:then\ |now\ )?(?:see|get|observe) )
        (?:\ [^`"“]{0,40})? [`"“] ([^`"”\n]+) [`"”]"#;
    RAISES = r"(?i-u)\b(?:rais|throw|(?:fail|crash|die|abort|exit|end)\w* with|result\w* in|lead\w* to|caus|trigger|uncaught|unhandled)(?u:[^.,;]){0,40}$";
    CATCHES = r"(?i-u)\b(?:catch(?:es|ing)?|handles?|except|expects?)\b(?u:[^.,;]){0,30}$";
    FILLER = r"(?i-u)^(?u:[^a-z0-9])*(?:done|ok|finished|complete[d]?|end|bye|exit(?:ing| code:? 0)?)?(?u:[^a-z0-9])*$";
    REMARK = r"(?-u)\s+(?:<-|\s#|\s//)";
}

/// The clauses of the prose, by whether they say what does happen or what is wanted.
#[derive(Default)]
struct Clauses {
    said: Vec<Range<usize>>,
    /// Under "expected", which some use for the correct behaviour and some for the fault.
    expected: Vec<Range<usize>>,
}

fn clauses(source: &Source<'_>, document: &Document) -> Clauses {
    let mut found = Clauses::default();
    for passage in document.passages.iter().filter(|passage| !document.is_remedy(&passage.heading)) {
        let (text, mut from) = (&source.text[passage.range.clone()], 0);
        let (mut counted_to, mut ticks) = (0, 0);
        let outside_code = |end: &usize| {
            ticks += text[std::mem::replace(&mut counted_to, *end)..*end].matches('`').count();
            ticks % 2 == 0
        };
        let mut is_expected = begins_with(&passage.heading, "expected");
        for end in CLAUSE_END.find_iter(text).map(|end| end.end()).filter(outside_code).chain([text.len()]) {
            let (clause, start) = (&text[from..end], passage.range.start + from);
            is_expected = (is_expected || begins_with(clause, "expected")) && !is_actual(clause);
            let list = if is_expected { &mut found.expected } else { &mut found.said };
            list.extend(asserted(clause).into_iter().map(|part| start + part.start..start + part.end));
            from = end;
        }
    }
    found
}

/// The parts of a clause that are not about a fixed version, a wish, or what does not happen.
fn asserted(clause: &str) -> Vec<Range<usize>> {
    if OF_A_FIX.is_match(clause) || WISH.is_match(clause) && !INSTRUCTION.is_match(clause) {
        return Vec::new();
    }
    let Some(contrast) = CONTRAST.find(clause) else { return Vec::from_iter(Some(0..clause.len())) };
    let consequence = CONSEQUENCE.find_at(clause, contrast.end()).map(|word| word.end()..clause.len());
    let consequence = consequence.filter(|part| !CONTRAST.is_match(&clause[part.clone()]));
    Some(0..contrast.start()).into_iter().chain(consequence).collect()
}

fn is_actual(line: &str) -> bool {
    ["actual", "observed"].iter().any(|word| begins_with(line, word))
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
        if OF_A_FIX.is_match(last_sentence) {
            continue;
        } else if block.is_commands() {
            found.extend(shell::split(text).1.into_iter().map(within));
        } else if matches!(block.info.as_str(), "" | "text" | "txt" | "plain" | "output" | "log")
            && SHOWS_OUTPUT.is_match(last_sentence)
            && !asserted(last_sentence).is_empty()
        {
            let mut start = 0;
            for line in text.split_inclusive('\n') {
                let indented = start + line.len() - line.trim_start().len();
                found.push(within(indented..indented + line.trim().len()));
                start += line.len();
            }
        }
    }
    for line in &mut found {
        line.end =
            REMARK.find(&source.text[line.clone()]).map_or(line.end, |remark| line.start + remark.start());
    }
    found.retain(|line| !line.is_empty());
    found
}

pub(super) fn expectation(source: &Source<'_>, document: &Document) -> Option<Expectation> {
    let (Clauses { said, expected }, shown) = (clauses(source, document), shown_output(source, document));
    // Beside an "actual" result, or under the heading of a bug template, it is the correct behaviour.
    let is_wanted = source.text.lines().any(|line| is_actual(line) || begins_with(line, "expected behavio"));
    if !is_wanted {
        return most_specific(source, &[said, expected].concat(), &shown);
    }
    let wanted = most_specific(source, &expected, &[]);
    match most_specific(source, &said, &shown) {
        Some(expect) if expect.signature.is_none() => {
            Some(Expectation { correct: wanted.and_then(|wanted| wanted.signature), ..expect })
        }
        None if !source.text.lines().any(is_actual) => wanted,
        expect => expect,
    }
}

/// The exception that is said to be raised, or else the first that is not said to be caught.
fn exception_in(source: &Source<'_>, said: &[Range<usize>]) -> Option<Range<usize>> {
    let named = said.iter().flat_map(|clause| {
        let text = &source.text[clause.clone()];
        EXCEPTION.find_iter(text).map(move |name| {
            let lead = &text[text.floor_char_boundary(name.start().saturating_sub(60))..name.start()];
            (clause.start + name.start()..clause.start + name.end(), lead)
        })
    });
    let uncaught = named.filter(|(_, lead)| RAISES.is_match(lead) || !CATCHES.is_match(lead));
    uncaught.min_by_key(|(_, lead)| !RAISES.is_match(lead)).map(|(name, _)| name)
}

fn most_specific(source: &Source<'_>, said: &[Range<usize>], shown: &[Range<usize>]) -> Option<Expectation> {
    let find = |pattern: &Regex, ranges: &[Range<usize>]| {
        ranges.iter().find_map(|range| {
            let found = pattern.captures(&source.text[range.clone()])?;
            let part = found.iter().skip(1).flatten().next().or(found.get(0))?;
            Some(range.start + part.start()..range.start + part.end())
        })
    };
    let anywhere = |pattern: &Regex| find(pattern, shown).or_else(|| find(pattern, said));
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
    let marker = find(&PRINTS, said)
        .or_else(|| find(&PRINTS_WORD, said))
        .filter(is_marker)
        .filter(|marker| !is_source_file(&source.text[marker.clone()]));
    // The first clause is often a title, which says less.
    let crash = find(&CRASH, said.get(1..).unwrap_or_default());
    let hang = find(&HANG, said).filter(|hang| crash.as_ref().is_none_or(|crash| hang.start < crash.start));
    let telling_line =
        shown.iter().rfind(|&line| !FILLER.is_match(&source.text[line.clone()])).or(shown.last());
    let faults = [Oracle::Crash, Oracle::Exception];
    let is_one_of_two = |kind: &Range<usize>| {
        source.text[kind.end..]
            .strip_prefix(" or ")
            .is_some_and(|rest| SANITIZER_KIND.find(rest).is_some_and(|other| other.start() < 4))
    };
    (anywhere(&SANITIZER_KIND).map(|kind| expect(&[Oracle::Sanitizer], kind.clone(), !is_one_of_two(&kind))))
        .or_else(|| anywhere(&SANITIZER).map(|name| expect(&[Oracle::Sanitizer, Oracle::Crash], name, false)))
        .or_else(|| marker.map(|marker| expect(&[Oracle::Output], marker, true)))
        .or_else(|| {
            find(&EXCEPTION, shown)
                .or_else(|| exception_in(source, said))
                .map(|name| expect(&[Oracle::Exception], name, true))
        })
        .or_else(|| find(&CRASH, shown).map(|word| expect(&faults, word, false)))
        .or_else(|| find(&CREATES, said).filter(is_marker).map(|path| expect(&[Oracle::Canary], path, true)))
        .or_else(|| hang.map(|word| expect(&[Oracle::Timeout], word, false)))
        .or_else(|| telling_line.map(|line| expect(&[Oracle::Output], line.clone(), true)))
        .or_else(|| crash.or_else(|| find(&CRASH, said)).map(|word| expect(&faults, word, false)))
        .or_else(|| {
            let code = find(&EXIT, said)?;
            Some(Expectation {
                exit_code: source.text[code.clone()].parse().ok(),
                ..expect(&[Oracle::Output], code, false)
            })
        })
}
