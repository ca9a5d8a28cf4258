//! The `location` check: do the file, line and snippet exist in the repository?

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use evlock_core::{
    AMBIGUOUS_COLUMNS, Check, CheckResult, CodeLocation, ColumnUnit, Columns, Context, Evidence, Finding,
    LineRange, Outcome, Result, Role, ScannedItem, data, public_path,
    quote::{Found, find, nearest},
    text::{Spacing, counted, shortened},
};
use regex::Regex;

use super::resolve::{Located, Match, resolve};

/// Longer lines are pinned whole; they are generated code, and would have to be held in memory.
const LONGEST_TRIMMED: u64 = 1 << 20;

static LINE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t>]*L?[0-9]+[:|]?(?:[ \t|]|$)").expect("a valid pattern"));

pub struct LocationCheck;

impl Check<Finding> for LocationCheck {
    fn id(&self) -> &'static str {
        "location"
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let results = finding.locations.iter().map(|location| check_location(location, context));
        match finding.subject.as_deref() {
            Some(ScannedItem::Package { .. }) => Ok(Vec::new()),
            Some(ScannedItem::Indirect(why)) => results.map(|result| Ok(excused(result?, why))).collect(),
            _ => results.collect(),
        }
    }
}

/// Text that the file need not hold is not misquoted.
fn excused(result: CheckResult, why: &str) -> CheckResult {
    if !matches!(result.code.as_str(), "snippet_absent" | "missing_file") {
        return result;
    }
    CheckResult::new(Outcome::Unavailable, "not_as_reported", format!("{}; {why}", result.detail))
        .next("pass the commit that was scanned with --ref, or look at the file")
}

fn unavailable(code: &str, detail: String, next: &str) -> CheckResult {
    CheckResult::new(Outcome::Unavailable, code, detail).next(next)
}

/// A file of the repository, or the result that says why it cannot be had.
type FoundFile = std::result::Result<(Arc<Evidence>, Match), Box<CheckResult>>;

pub(super) fn find_file(location: &CodeLocation, context: &Context<'_>) -> Result<FoundFile> {
    const RENAMED: &str = "check --repo and --ref; the file may have been renamed or removed";
    let written = public_path(&location.path);
    let written = shortened(&written, 300);
    if !context.materials.has_repository() {
        let detail = format!("there is no repository to find {written} in");
        return Ok(Err(unavailable("no_repository", detail, "pass the checkout with --repo").into()));
    }
    Ok(match resolve(location, context.materials)? {
        Located::Found(file, how) => Ok((file, how)),
        Located::Refused(reason) => {
            Err(unavailable("missing_file", format!("{written} {reason}"), RENAMED).into())
        }
        Located::Ambiguous(paths) => {
            let detail = format!("{written} could be any of {}", shortened(&paths.join(", "), 300));
            Err(unavailable("ambiguous_file", detail, "give the path from the top of the repository").into())
        }
    })
}

pub(super) fn check_location(location: &CodeLocation, context: &Context<'_>) -> Result<CheckResult> {
    let (file, how) = match find_file(location, context)? {
        Ok(found) => found,
        Err(result) => return Ok(*result),
    };
    let mut result = match &location.snippet {
        Some(snippet) => check_snippet(&file, location, &snippet.0)?,
        None => check_lines(&file, location)?,
    };
    let resolved = format!(
        "the path {} was resolved to {}",
        shortened(&public_path(&location.path), 300),
        file.source()
    );
    match how {
        Match::AsWritten => {}
        Match::Absolute => result.detail += &format!("; {resolved}"),
        Match::OtherPrefix => result.warnings.push(resolved),
    }
    Ok(result)
}

fn check_lines(file: &Evidence, location: &CodeLocation) -> Result<CheckResult> {
    let source = file.source();
    let Some(lines) = location.lines else {
        let result = CheckResult::new(
            Outcome::Passed,
            "whole_file",
            format!("{source} exists; the finding gives no line"),
        );
        return Ok(result.supported_by([file.pin(file.whole(), Role::Location)?]));
    };
    let Some(range) = file.lines(lines)? else {
        let detail = format!(
            "{source} has {}, and no line {}",
            counted(file.line_count()? as usize, "line"),
            lines.first
        );
        return Ok(unavailable(
            "missing_line",
            detail,
            "check --ref: the finding may be about another version",
        ));
    };
    let mut result = CheckResult::new(
        Outcome::Passed,
        "pinned",
        format!("{source}:{} exists, and is pinned", lines.first),
    );
    // A scanner may end its region at the start of the line after the last.
    if range.end == file.size() && lines.last > file.line_count()? + 1 {
        result = result.warning(format!("{source} ends before line {}", lines.last));
    }
    let (range, is_certain) = narrowed(file, range, location.columns)?;
    Ok(doubted_unless(is_certain, result).supported_by([file.pin(range, Role::Location)?]))
}

/// No check on code runs on a place that was not established.
fn doubted_unless(is_certain: bool, mut result: CheckResult) -> CheckResult {
    if is_certain {
        return result;
    }
    result.code = AMBIGUOUS_COLUMNS.into();
    result.detail += ", but its columns select other code as bytes than as characters";
    result.next("give the snippet, or SARIF's `columnKind`")
}

/// Whether `code` could be an expression or a statement: it cuts no word, string or pair of brackets.
fn is_whole(code: &[(usize, char)], range: &Range<usize>) -> bool {
    let is_word = |index: usize| code.get(index).is_some_and(|&(_, c)| c.is_alphanumeric() || c == '_');
    let cuts_a_word = |at: usize| at > 0 && is_word(at - 1) && is_word(at);
    let count = |wanted| code[range.clone()].iter().filter(|&&(_, c)| c == wanted).count();
    let (first, last) = (code[range.start].1, code[range.end - 1].1);
    let starts_badly = cuts_a_word(range.start) || first.is_whitespace() || ".,;)]}".contains(first);
    let ends_badly = cuts_a_word(range.end) || last.is_whitespace() || ".,([=+".contains(last);
    !starts_badly
        && !ends_badly
        && [('(', ')'), ('[', ']'), ('{', '}')].into_iter().all(|(open, close)| count(open) == count(close))
        && count('"') % 2 == 0
}

/// The part of whole lines that the columns select, or else the lines without white space around; and whether
/// the columns can mean nothing else.
fn narrowed(file: &Evidence, lines: Range<u64>, columns: Option<Columns>) -> Result<(Range<u64>, bool)> {
    if lines.end - lines.start > LONGEST_TRIMMED {
        return Ok((lines, true));
    }
    let bytes = file.read(lines.clone())?;
    let mut chars: Vec<(usize, char)> =
        file.encoding()?.chars(&bytes).filter(|&(_, c)| c != '\u{feff}').collect();
    let visible = |&(_, c): &(usize, char)| !c.is_whitespace();
    let (Some(first), Some(last)) = (chars.iter().position(visible), chars.iter().rposition(visible)) else {
        return Ok((lines, true));
    };
    let last_line =
        chars[..chars.len() - 1].iter().rposition(|&(_, c)| c == '\n').map_or(0, |index| index + 1);
    chars.push((bytes.len(), '\n'));
    let index_of = |line: usize, column: u64, unit| {
        let mut reached = 1;
        for (index, &(_, c)) in chars.iter().enumerate().skip(line) {
            if reached >= column || c == '\n' {
                return (reached == column).then_some(index);
            }
            reached += match unit {
                ColumnUnit::Bytes => c.len_utf8() as u64,
                ColumnUnit::Utf16 => c.len_utf16() as u64,
                ColumnUnit::CodePoints => 1,
            };
        }
        None
    };
    let readings = |columns: Columns| {
        let select = |unit| {
            let end = columns.end.map_or(Some(last + 1), |end| index_of(last_line, end, unit))?;
            Some(index_of(0, columns.start, unit)?..end).filter(|range| !range.is_empty())
        };
        let any = vec![ColumnUnit::Bytes, ColumnUnit::CodePoints, ColumnUnit::Utf16];
        let mut readings =
            Vec::from_iter(columns.unit.map_or(any, |unit| vec![unit]).into_iter().filter_map(select));
        readings.dedup();
        readings
    };
    let mut readings = columns.map(readings).unwrap_or_default();
    let units_differ = readings.len() > 1;
    // With no unit given, a scanner's region is still a whole piece of code.
    readings.retain(|range| !units_differ || is_whole(&chars, range));
    let (range, is_certain) = match readings.as_slice() {
        [only] => (only.clone(), true),
        _ => (first..last + 1, !units_differ),
    };
    Ok((lines.start + chars[range.start].0 as u64..lines.start + chars[range.end].0 as u64, is_certain))
}

/// The places where the snippet stands, and whether it is elided.
fn find_snippet(file: &Evidence, within: Range<u64>, snippet: &str) -> Result<(Vec<Range<u64>>, bool)> {
    let unnumbered = LINE_NUMBER.replace_all(snippet, "");
    let numbered = LINE_NUMBER.find_iter(snippet).count() == snippet.lines().count();
    let unfenced = Some(&snippet[data::unfenced(snippet)]).filter(|inside| inside.len() < snippet.len());
    for form in [Some(snippet), numbered.then_some(&unnumbered), unfenced].into_iter().flatten() {
        match find(file, within.clone(), form, Spacing::Code)? {
            Found::Exact(places) | Found::Normalised(places) => return Ok((places, false)),
            Found::Elided(parts) => {
                return Ok((Vec::from_iter(Some(parts[0].start..parts[parts.len() - 1].end)), true));
            }
            Found::Absent => {}
        }
    }
    Ok((Vec::new(), false))
}

fn check_snippet(file: &Evidence, location: &CodeLocation, snippet: &str) -> Result<CheckResult> {
    let (source, snippet) = (file.source(), snippet.trim());
    let reported = location.lines.map(|lines| file.lines(lines)).transpose()?.flatten();
    let mut found = (Vec::new(), false);
    if let (Some(lines), Some(reported)) = (location.lines, &reported) {
        // A snippet may bring lines of context with it.
        let reach = snippet.lines().count() as u64 - 1;
        let around = LineRange { first: lines.first.saturating_sub(reach).max(1), last: lines.last + reach };
        found = find_snippet(file, file.lines(around)?.unwrap_or_default(), snippet)?;
        found.0.retain(|place| place.start < reported.end && reported.start < place.end);
    }
    let in_place = !found.0.is_empty();
    let (places, elided) = if in_place { found } else { find_snippet(file, file.whole(), snippet)? };
    let wanted = location.lines.map_or(Ok(0), |lines| file.line_start(lines.first))?;
    let Some(place) = places.iter().min_by_key(|place| place.start.abs_diff(wanted)).cloned() else {
        let hint = nearest(file, snippet, Spacing::Code)?
            .or(reported)
            .map(|range| file.pin(range, Role::Nearest))
            .transpose()?;
        let result = CheckResult::new(
            Outcome::Failed,
            "snippet_absent",
            format!("the snippet is nowhere in {source}"),
        );
        return Ok(result
            .showing(hint)
            .next("check --ref; if that is right, the finding quotes code that is not there"));
    };
    // Where the snippet is in place, the columns or the lines may say more exactly what is meant.
    let narrow =
        reported.filter(|_| in_place).map(|lines| narrowed(file, lines, location.columns)).transpose()?;
    let is_inside = |narrow: &Range<u64>| place.start <= narrow.start && narrow.end <= place.end;
    let exact =
        narrow.filter(|(narrow, is_certain)| location.columns.is_some() && *is_certain || is_inside(narrow));
    let (range, is_certain) = exact.unwrap_or((place, true));
    let support = file.pin(range, Role::Location)?;
    let mut result =
        CheckResult::new(Outcome::Passed, "pinned", format!("the snippet is at {source}:{}", support.line));
    if let Some(lines) = location.lines.filter(|_| !in_place) {
        result.code = "moved".into();
        result = result.warning(format!(
            "the snippet moved from line {} to line {} of {source}",
            lines.first, support.line
        ));
    }
    if !in_place && places.len() > 1 {
        result.code = "ambiguous".into();
        result = result.warning(format!(
            "the snippet is ambiguous: it occurs {} times in {source}, and the nearest was taken",
            places.len()
        ));
    }
    if elided {
        result = result.warning("the snippet is elided, and the code left out may change its meaning");
    }
    Ok(doubted_unless(is_certain, result).supported_by([support]))
}
