//! The checks that apply to any text evidence.

mod literals;
mod quote;

use std::{ops::Range, sync::Arc};

pub use literals::{Sighting, Token, TokenKind, check_sentence, check_tokens, find_token, sighting, tokens};
pub use quote::{check_quote, elided, matched};

use crate::{CheckResult, Context, Evidence, Excerpted, Finding, Outcome, Place, Reference, Result};

/// Applies `check` to each reference that has the text which `text_of` picks, and whose file exists.
/// A missing file is the reference check's to report.
pub fn each_cited_text(
    finding: &Finding,
    context: &Context<'_>,
    text_of: impl Fn(&Reference) -> &Option<Excerpted>,
    check: impl Fn(&Arc<Evidence>, &Reference, &str) -> Result<Option<CheckResult>>,
) -> Result<Vec<CheckResult>> {
    let mut results = Vec::new();
    for reference in &finding.references {
        if let Some(Excerpted(text)) = text_of(reference)
            && let Ok(evidence) = context.materials.file(Place::Root, &reference.path)?
        {
            results.extend(check(&evidence, reference, text)?);
        }
    }
    Ok(results)
}

fn unread(evidence: &Evidence) -> CheckResult {
    let source = evidence.source();
    CheckResult::new(Outcome::Inconclusive, "unread", format!("{source} is binary evidence, and is unread"))
        .leaving_open(format!("what {source} shows: it is binary, and is unread"))
}

/// "authorised" is a part of "unauthorised", "admin" of "is_admin", and "10" of "10.50".
pub fn cuts_a_word(evidence: &Evidence, found: &Range<u64>) -> Result<bool> {
    let is_inside = |offset: u64| -> Result<bool> {
        let (before, after) =
            (evidence.text(offset.saturating_sub(16)..offset)?, evidence.text(offset..offset + 4)?);
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_digit = |c: char| c.is_ascii_digit();
        // A colour code ends in a letter, which is no part of the word after it.
        let is_coloured = before.contains('\x1b') && before.ends_with('m');
        Ok(!is_coloured && before.ends_with(is_word) && after.starts_with(is_word)
            || before.ends_with(is_digit)
                && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit))
            || after.starts_with(is_digit)
                && before.strip_suffix('.').is_some_and(|rest| rest.ends_with(is_digit)))
    };
    Ok(is_inside(found.start)? || is_inside(found.end)?)
}
