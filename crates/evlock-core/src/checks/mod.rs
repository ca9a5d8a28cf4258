//! The checks that apply to any text evidence.

mod literals;
mod quote;

use std::sync::Arc;

pub use literals::{LiteralsCheck, check_sentence};
pub use quote::{QuoteCheck, check_quote};

use crate::{CheckResult, Context, Evidence, Excerpted, Finding, Outcome, Place, Reference, Result};

/// Applies `check` to each reference that has the text which `text_of` picks, and whose file exists.
/// A missing file is the reference check's to report.
fn each_cited_text(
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
