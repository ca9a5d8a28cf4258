//! The checks that know a request from its response.

mod facts;
mod literals;
mod quote;
mod sentence;

use std::sync::Arc;

use evlock_core::{
    Bearing, Check, CheckResult, Evidence, ExchangeClaim, ExchangeName, Finding, FnCheck, Outcome, Result,
    checks::each_cited_text,
};
pub use facts::{Exchanges, FactsAreClaim};
pub use quote::check_quote;

use crate::Recording;

/// The `quote` and `literals` checks, for evidence of any kind.
pub fn quotes_and_literals() -> [Box<dyn Check<Finding>>; 2] {
    let quote: FnCheck<Finding> = FnCheck {
        id: "quote",
        bearing: Bearing::Evidence,
        run: |finding, context| {
            each_cited_text(
                finding,
                context,
                |reference| &reference.quote,
                |evidence, reference, quote| {
                    check_quote(evidence, quote, reference.lines, &reference.about).map(Some)
                },
            )
        },
    };
    let literals: FnCheck<Finding> = FnCheck {
        id: "literals",
        bearing: Bearing::Evidence,
        run: |finding, context| {
            each_cited_text(
                finding,
                context,
                |reference| &reference.supports,
                |evidence, reference, sentence| {
                    literals::check_sentence(evidence, sentence, &reference.about)
                },
            )
        },
    };
    [Box::new(quote), Box::new(literals)]
}

/// What comes of opening the evidence of a manifest entry.
enum Cited {
    /// With the exchanges that the entry is about.
    Recording(Arc<Recording>, Vec<usize>),
    PlainText,
    Unusable(Box<CheckResult>),
}

fn cited(evidence: &Evidence, about: &ExchangeClaim) -> Result<Cited> {
    Ok(match Recording::of(evidence)? {
        Ok(recording) => match recording.chosen(recording.all(), about.exchange.as_ref()) {
            chosen if !chosen.is_empty() => Cited::Recording(recording, chosen),
            _ => about.exchange.as_ref().map_or(Cited::PlainText, |which| {
                Cited::Unusable(not_recorded(evidence, &recording, which).into())
            }),
        },
        Err(_) if about.exchange.is_none() && about.side.is_none() => Cited::PlainText,
        Err(cause) => Cited::Unusable(no_recording(evidence, &cause).into()),
    })
}

fn no_recording(evidence: &Evidence, cause: &str) -> CheckResult {
    CheckResult::new(
        Outcome::Unavailable,
        "no_recording",
        format!("no exchange can be read from {}: {cause}", evidence.source()),
    )
    .next("cite the recording as the tool saved it")
}

fn not_recorded(evidence: &Evidence, recording: &Recording, which: &ExchangeName) -> CheckResult {
    let source = evidence.source();
    if matches!(which, ExchangeName::Request(_))
        && recording.outlines.iter().any(|(_, outline)| outline.method.is_empty())
    {
        let detail =
            format!("{source} has responses without their requests, so none is known to answer {which}");
        return CheckResult::new(Outcome::Inconclusive, "no_request", detail)
            .next("record the request too, as `curl -v` does");
    }
    CheckResult::new(Outcome::Failed, "no_exchange", format!("{source} does not record {which}"))
        .next("correct `exchange`")
}
