//! What a maintainer should know, and that changes no status.

use evlock_core::{CheckResult, Context, Role};

use super::{Found, has_failed, inconclusive, passed};
use crate::{KnownCrash, assessment::Assessment, signature::Likeness};

pub(super) fn scope(assessment: &Assessment, _: &Context<'_>) -> Found {
    let clauses = assessment.clauses.iter().filter(|found| found.clause != "required_evidence");
    let result = |found: &crate::policy::ClauseMatch| match (found.excludes, found.clause) {
        (true, _) => inconclusive("out_of_scope", &found.detail).showing([found.span.clone()]),
        (false, "hint") => inconclusive("policy_hint", &found.detail).showing([found.span.clone()]),
        (false, _) => passed("in_scope", &found.detail),
    };
    Ok(clauses.map(result).collect())
}

/// Whether an earlier bundle has the same crash, or else blames the same place for the same class.
pub(crate) fn resemblance(assessment: &Assessment, known: &KnownCrash) -> Option<CheckResult> {
    let name = format!("{} (run {})", known.report, known.run_id);
    match assessment.signature.as_ref().and_then(|signature| signature.likeness(known)) {
        Some(Likeness::Same) => {
            return Some(inconclusive(
                "duplicate",
                format!("it has the same crash signature as {name}; that is a suggestion only"),
            ));
        }
        Some(Likeness::Near) => {
            return Some(inconclusive(
                "similar",
                format!("{name} has the same kind of fault in the same function"),
            ));
        }
        None => {}
    }
    let same_class = assessment.finding.cwe.iter().any(|number| known.cwe.contains(&format!("CWE-{number}")));
    let file_of = |place: &str| place.split(':').next().unwrap_or_default().to_owned();
    let place = assessment
        .places()
        .into_iter()
        .find(|place| known.places.iter().any(|other| file_of(other) == file_of(place)))?;
    (same_class && assessment.plan.steps.is_empty())
        .then(|| inconclusive("similar", format!("{name} also blames {place} for the same class")))
}

pub(super) fn duplicate(assessment: &Assessment, context: &Context<'_>) -> Found {
    let results = assessment.settings.known.iter().filter_map(|known| resemblance(assessment, known));
    Ok(results.filter(|result| result.code == "similar" || !has_failed(context)).collect())
}

pub(super) fn named_code(assessment: &Assessment, _: &Context<'_>) -> Found {
    let result = |named: &crate::places::NamedCode| match &named.found {
        Some(found) => {
            let mut span = found.clone().noted("named in the report");
            span.role = Role::Elsewhere;
            passed("exists", format!("{} is at the ref, in {}", named.label(), found.source))
                .showing((span.end > 0).then_some(span))
        }
        None if named.is_nowhere => inconclusive(
            "names_missing_code",
            format!("{} stands nowhere in the source at the ref", named.label()),
        ),
        None => inconclusive(
            "names_missing_code",
            format!(
                "{} was not found at the ref; it may be the reporter's own, or a proposed fix",
                named.label()
            ),
        ),
    };
    Ok(assessment.named.iter().map(result).collect())
}
