use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bearing, Cause, CheckResult, Outcome, Policy};

/// How far the evidence goes. The order is the one in which results need attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// A check established the claim.
    Supported,
    /// It is an action, and waits for a person.
    NeedsApproval,
    /// The evidence is missing, misquoted, or does not show what is claimed.
    Unsupported,
    /// A required check could not run, failed to finish, or contradicted another.
    Unverifiable,
    /// The evidence exists and holds what is quoted from it. No check could establish the claim.
    Cited,
    /// A check established the contrary.
    Refuted,
}

impl Status {
    const ALL: [Self; 6] = [
        Self::Supported,
        Self::NeedsApproval,
        Self::Unsupported,
        Self::Unverifiable,
        Self::Cited,
        Self::Refuted,
    ];

    /// Whether it says that the claim is true, or that it is false.
    #[doc(hidden)]
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Supported | Self::Refuted)
    }

    /// The spelling used in every file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Supported => "supported",
            Self::NeedsApproval => "needs_approval",
            Self::Unsupported => "unsupported",
            Self::Unverifiable => "unverifiable",
            Self::Cited => "cited",
            Self::Refuted => "refuted",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Status {
    type Err = Cause;

    fn from_str(text: &str) -> Result<Self, Cause> {
        Self::ALL
            .into_iter()
            .find(|status| status.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::as_str).join(", ")).into())
    }
}

/// A status with its reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub status: Status,
    pub reason: String,
    pub next_step: Option<String>,
}

/// The one place where a status is made. The first rule that applies decides.
pub fn decide(results: &[CheckResult], policy: &Policy) -> Decision {
    let with =
        |bearing, outcome| results.iter().filter(move |r| r.bearing == bearing && r.outcome == outcome);
    let because = |status, result: &CheckResult| Decision {
        status,
        reason: result.detail.clone(),
        next_step: result.next_step.clone(),
    };
    let plainly = |status, reason| Decision { status, reason, next_step: None };
    let established = with(Bearing::Claim, Outcome::Passed).next();
    let contrary = with(Bearing::Claim, Outcome::Failed).next();
    let decides = |result: &&CheckResult| matches!(result.bearing, Bearing::Evidence | Bearing::Claim);
    // Some targets allow no control, so only a policy that names one makes it mandatory.
    let is_missed = |result: &&CheckResult| match result.outcome {
        Outcome::Unavailable if !decides(result) => policy.named_checks().any(|name| name == result.check),
        Outcome::Unavailable | Outcome::Error => policy.requires(&result.check),
        _ => false,
    };

    if let Some(action) = results.iter().find(|result| result.bearing == Bearing::Approval) {
        return because(Status::NeedsApproval, action);
    }
    if let Some(unsound) = with(Bearing::Control, Outcome::Failed).next() {
        return because(Status::Unverifiable, unsound);
    }
    if let Some(failed) = with(Bearing::Evidence, Outcome::Failed).next() {
        return because(Status::Unsupported, failed);
    }
    if let (Some(yes), Some(no)) = (established, contrary) {
        let reason = format!("checks contradict each other: {} passed and {} failed", yes.check, no.check);
        return plainly(Status::Unverifiable, reason);
    }
    if let Some(missing) = results.iter().find(is_missed) {
        return because(Status::Unverifiable, missing);
    }
    if policy.warnings_fail
        && let Some(warning) = results.iter().flat_map(|result| &result.warnings).next()
    {
        return plainly(
            Status::Unsupported,
            format!("the {} policy fails a warning: {warning}", policy.name),
        );
    }
    if let Some(result) = established {
        return because(Status::Supported, result);
    }
    if let Some(result) = contrary {
        return because(Status::Refuted, result);
    }
    // Later checks are the more specific, and one that fell short says the most.
    let fell_short = results.iter().filter(decides).rfind(|result| result.outcome == Outcome::Inconclusive);
    match (with(Bearing::Evidence, Outcome::Passed).next_back(), results.last()) {
        (Some(passed), _) => because(Status::Cited, fell_short.unwrap_or(passed)),
        (None, Some(last)) => because(Status::Unverifiable, last),
        (None, None) => plainly(Status::Unverifiable, "no check applies".into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Outcome::*;

    fn result(bearing: Bearing, outcome: Outcome) -> CheckResult {
        CheckResult { check: "some".into(), bearing, ..CheckResult::new(outcome, "code", "detail") }
    }

    #[test]
    fn each_rule_gives_its_status() {
        let status = |outcomes: &[(Bearing, Outcome)]| {
            let results: Vec<_> =
                outcomes.iter().map(|&(bearing, outcome)| result(bearing, outcome)).collect();
            decide(&results, &Policy::default()).status
        };
        let (evidence, claim) = (Bearing::Evidence, Bearing::Claim);
        assert_eq!(status(&[]), Status::Unverifiable);
        assert_eq!(status(&[(evidence, Passed), (claim, Inconclusive)]), Status::Cited);
        assert_eq!(status(&[(evidence, Passed), (claim, Passed)]), Status::Supported);
        assert_eq!(status(&[(evidence, Passed), (claim, Failed)]), Status::Refuted);
        assert_eq!(status(&[(evidence, Failed), (claim, Passed)]), Status::Unsupported);
        assert_eq!(status(&[(claim, Failed), (claim, Passed)]), Status::Unverifiable);
    }

    #[test]
    fn only_strict_fails_a_warning() {
        let results = [result(Bearing::Evidence, Passed).warning("elided")];
        let status = |name| decide(&results, &Policy::named(name).unwrap()).status;
        assert_eq!(
            ["standard", "audit", "strict"].map(status),
            [Status::Cited, Status::Cited, Status::Unsupported]
        );
    }

    proptest! {
        #![proptest_config(crate::text::seeded(512))]

        #[test]
        fn doubt_is_never_a_pass(
            outcomes in prop::collection::vec((any::<bool>(), 0..5usize), 0..6),
            policy in prop::sample::select(vec!["standard", "strict", "audit"]),
        ) {
            let results: Vec<_> = outcomes.iter().map(|&(claim, outcome)| {
                let bearing = if claim { Bearing::Claim } else { Bearing::Evidence };
                result(bearing, [Passed, Failed, Inconclusive, Unavailable, Error][outcome])
            }).collect();
            let status = decide(&results, &Policy::named(policy).unwrap()).status;
            if results.iter().any(|result| matches!(result.outcome, Unavailable | Error)) {
                prop_assert!(matches!(status, Status::Unverifiable | Status::Unsupported));
            }
            if results.iter().all(|result| result.bearing == Bearing::Evidence) {
                prop_assert!(!matches!(status, Status::Supported | Status::Refuted));
            }
        }
    }
}
