//! The checks on a statement and its citations. None bears on the claim itself, so `cited` is the best.

use std::{ops::Range, sync::Arc};

use evlock_core::{
    Bearing, Check, CheckResult, Context, Evidence, Finding, FnCheck, Outcome, Place, Result, Role,
    checks::{check_quote, check_sentence},
    quote::{Found, find},
    text::{Spacing, counted},
};

use crate::answer::{Citation, Statement, Unit};

pub struct Cited {
    pub(crate) finding: Finding,
    pub(crate) statement: Statement,
    /// Where each citation's document is, if the corpus has it.
    pub(crate) places: Vec<Option<(Place, String)>>,
    /// Whether the statement is an author's, whose names and numbers need checking.
    pub(crate) is_authored: bool,
}

impl AsRef<Finding> for Cited {
    fn as_ref(&self) -> &Finding {
        &self.finding
    }
}

pub fn checks() -> Vec<Box<dyn Check<Cited>>> {
    [("quote", quotes as fn(&Cited, &Context<'_>) -> _), ("literals", literals)]
        .map(|(id, run)| Box::new(FnCheck { id, bearing: Bearing::Evidence, run }) as Box<dyn Check<Cited>>)
        .into()
}

fn document(place: &Option<(Place, String)>, context: &Context<'_>) -> Result<Option<Arc<Evidence>>> {
    place.as_ref().map_or(Ok(None), |(place, path)| Ok(context.materials.file(*place, path)?.ok()))
}

fn quotes(claim: &Cited, context: &Context<'_>) -> Result<Vec<CheckResult>> {
    let failed = |code, detail: String| CheckResult::new(Outcome::Failed, code, detail);
    if let Some(fault) = &claim.statement.fault {
        return Ok(vec![
            CheckResult::new(Outcome::Error, "unreadable", fault).next("mend that item of the answer"),
        ]);
    }
    let mut results = Vec::new();
    for (citation, place) in claim.statement.citations.iter().zip(&claim.places) {
        let result = match (document(place, context)?, citation.start.zip(citation.end), &citation.quote) {
            (None, ..) => failed("no_document", format!("the corpus has no document {}", citation.doc_id))
                .next("cite a doc_id of the corpus"),
            (Some(document), Some((start, end)), _) => by_offsets(&document, start..end, citation)?,
            (Some(document), None, Some(quote)) => check_quote(&document, quote, None)?,
            (Some(_), None, None) => {
                failed("no_quote", format!("the citation of {} has no quote and no offsets", citation.doc_id))
                    .next("give `quote`, or `start`, `end` and `unit`")
            }
        };
        results.push(result.leaving_open("what the passage implies: evlock finds it, and does not read it"));
    }
    results.extend(
        results.is_empty().then(|| failed("no_evidence", "it cites nothing".into()).next("add a citation")),
    );
    Ok(results)
}

fn by_offsets(document: &Evidence, given: Range<u64>, citation: &Citation) -> Result<CheckResult> {
    let source = document.source();
    let failed = |code, why: &str| {
        Ok(CheckResult::new(
            Outcome::Failed,
            code,
            format!("{}..{} of {source} {why}", given.start, given.end),
        ))
    };
    let range = match citation.unit {
        Some(unit) => stored_range(document, &given, unit)?,
        // With no unit they can be used only where all units agree.
        None if document.read(0..given.end)?.is_ascii() => stored_range(document, &given, Unit::Bytes)?,
        None => return failed("no_unit", "could be bytes, code_points or utf16; give its `unit`"),
    };
    let Some(range) = range else {
        return failed("bad_offsets", "is empty, out of bounds, or splits a character");
    };
    let span = document.pin(range.clone(), Role::Quote)?;
    if let Some(quote) = &citation.quote
        && !matches!(find(document, range, quote, Spacing::Prose)?, Found::Exact(_) | Found::Normalised(_))
    {
        return Ok(failed("absent", "does not hold the quote")?
            .showing([document.pin(span.range(), Role::Nearest)?]));
    }
    Ok(CheckResult::new(Outcome::Passed, "offsets", format!("the passage is at {source}:{}", span.line))
        .supported_by([span]))
}

/// Bytes count from the start of the file; the other units from after any byte-order mark.
fn stored_range(document: &Evidence, given: &Range<u64>, unit: Unit) -> Result<Option<Range<u64>>> {
    let encoding = document.encoding()?;
    if given.is_empty() || given.end > document.size() {
        return Ok(None);
    }
    if unit == Unit::Bytes {
        let is_boundary = |at: u64| {
            let next = document.read(at..at + 2)?;
            Ok::<_, evlock_core::Error>(match encoding.is_utf16() {
                true => {
                    at.is_multiple_of(2)
                        && encoding
                            .first_char(&document.read(at..at + 4)?)
                            .is_none_or(|(c, _)| c != char::REPLACEMENT_CHARACTER)
                }
                false => next.first().is_none_or(|byte| byte & 0xc0 != 0x80),
            })
        };
        return Ok((is_boundary(given.start)? && is_boundary(given.end)?).then(|| given.clone()));
    }
    let bytes = document.read(0..given.end.saturating_mul(4).saturating_add(8))?;
    let characters = encoding.chars(&bytes).skip_while(|&(_, c)| c == '\u{feff}').chain([(bytes.len(), ' ')]);
    let (mut counted, mut start) = (0, None);
    for (at, c) in characters {
        start = start.or((counted == given.start).then_some(at as u64));
        if counted == given.end {
            return Ok(start.map(|start| start..at as u64));
        }
        counted += if unit == Unit::Utf16 { c.len_utf16() as u64 } else { 1 };
    }
    Ok(None)
}

/// The statement's hard tokens belong in the quoted passages; elsewhere in their documents is a warning.
fn literals(claim: &Cited, context: &Context<'_>) -> Result<Vec<CheckResult>> {
    if !claim.is_authored || context.earlier.iter().any(|result| result.outcome != Outcome::Passed) {
        return Ok(Vec::new());
    }
    let (mut passages, mut documents, mut seen) = (String::new(), String::new(), Vec::new());
    for (result, place) in context.earlier.iter().zip(&claim.places) {
        let Some(document) = document(place, context)? else { continue };
        for span in &result.supports {
            passages += &(document.text(span.range())? + "\n");
        }
        seen.extend(seen.iter().all(|earlier| !Arc::ptr_eq(earlier, &document)).then_some(document));
    }
    let check = |name: &str, text: String| {
        let mut result = check_sentence(&Evidence::loose(name, text), &claim.statement.statement)?;
        // Those spans lie in text that was only put together here.
        result.iter_mut().for_each(|result| {
            result.context.clear();
            result.detail = result.detail.replace("supports sentence", "statement");
        });
        Ok::<_, evlock_core::Error>(result)
    };
    let other_numbers = crate::numbers::compare(&claim.statement.statement, &passages);
    let in_passages = match check("the quoted text", passages)? {
        Some(result) if result.outcome == Outcome::Failed => result,
        result => return Ok(result.into_iter().chain(other_numbers).collect()),
    };
    for document in seen {
        documents += &(document.text(document.whole())? + "\n");
    }
    let in_documents = check("what it cites", documents)?;
    Ok(in_documents
        .into_iter()
        .map(
            |result| {
                if result.outcome == Outcome::Passed { result.warning(&in_passages.detail) } else { result }
            },
        )
        .chain(other_numbers)
        .collect())
}

/// The `supports` check, which a policy asks for. Citations that overlap count as one.
pub(crate) struct Enough(pub usize);

impl Check<Cited> for Enough {
    fn id(&self) -> &'static str {
        "supports"
    }

    fn run(&self, _: &Cited, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let mut spans: Vec<_> = context.earlier.iter().filter_map(|result| result.supports.first()).collect();
        spans.sort_by_key(|span| (&span.evidence, span.end));
        spans.dedup_by(|later, kept| later.evidence == kept.evidence && later.start < kept.end);
        let detail = format!(
            "it has {}, and the policy asks for {}",
            counted(spans.len(), "separate support"),
            self.0
        );
        let too_few = CheckResult::new(Outcome::Failed, "too_few", detail).next("cite more passages");
        Ok((spans.len() < self.0).then_some(too_few).into_iter().collect())
    }
}
