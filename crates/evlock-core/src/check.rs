use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Materials, Result, Support, Trace};

/// How one check ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    Passed,
    Failed,
    /// It ran, and showed nothing either way.
    Inconclusive,
    /// It lacked something that it needs.
    Unavailable,
    /// It did not finish.
    Error,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Inconclusive => "inconclusive",
            Self::Unavailable => "unavailable",
            Self::Error => "error",
        })
    }
}

/// What a check can speak to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bearing {
    /// Whether the evidence is there and holds what is cited. A pass is never more than `cited`.
    Evidence,
    /// Whether the claim itself is true. A pass supports it and a failure refutes it.
    Claim,
    /// Whether the means of checking were sound. A failure makes the claim `unverifiable`.
    Control,
    /// Whether it is an action. Any result makes the claim `needs_approval`.
    Approval,
    /// Something worth knowing, which never changes a status.
    Information,
}

/// What one check found about one claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckResult {
    pub check: String,
    pub bearing: Bearing,
    pub outcome: Outcome,
    /// The reason for the outcome.
    pub detail: String,
    /// A stable word for the reason, such as `exact` or `ambiguous`.
    pub code: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Spans that explain the outcome but do not support the claim.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<Support>,
    /// What the user can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// Moved to the claim's `supports` by [`crate::judge`].
    #[doc(hidden)]
    #[serde(skip)]
    pub supports: Vec<Support>,
    /// Moved to the claim's `not_established` by [`crate::judge`].
    #[doc(hidden)]
    #[serde(skip)]
    pub not_established: Vec<String>,
    /// Moved to the claim by [`crate::judge`].
    #[doc(hidden)]
    #[serde(skip)]
    pub trace: Option<Trace>,
}

#[doc(hidden)]
impl CheckResult {
    /// A result that takes its `check` and `bearing` from the check that returns it.
    pub fn new(outcome: Outcome, code: &str, detail: impl Into<String>) -> Self {
        Self {
            check: String::new(),
            bearing: Bearing::Evidence,
            outcome,
            detail: detail.into(),
            code: code.into(),
            warnings: Vec::new(),
            context: Vec::new(),
            next_step: None,
            supports: Vec::new(),
            not_established: Vec::new(),
            trace: None,
        }
    }

    #[must_use]
    pub fn supported_by(mut self, supports: impl IntoIterator<Item = Support>) -> Self {
        self.supports.extend(supports);
        self
    }

    #[must_use]
    pub fn showing(mut self, spans: impl IntoIterator<Item = Support>) -> Self {
        self.context.extend(spans);
        self
    }

    #[must_use]
    pub fn warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    #[must_use]
    pub fn leaving_open(mut self, question: impl Into<String>) -> Self {
        self.not_established.push(question.into());
        self
    }

    #[must_use]
    pub fn next(mut self, step: impl Into<String>) -> Self {
        self.next_step = Some(step.into());
        self
    }
}

/// What a check is given beside the claim.
pub struct Context<'a> {
    pub materials: &'a dyn Materials,
    /// The results of the checks that ran before it on this claim.
    pub earlier: &'a [CheckResult],
}

/// A pure function of a claim and its materials.
pub trait Check<Claim>: Send + Sync {
    fn id(&self) -> &'static str;

    /// Raised whenever the same input can give another result.
    fn version(&self) -> u32 {
        1
    }

    fn bearing(&self) -> Bearing {
        Bearing::Evidence
    }

    /// One result for each thing checked; none if the check does not apply.
    fn run(&self, claim: &Claim, context: &Context<'_>) -> Result<Vec<CheckResult>>;
}

/// A check that keeps no state, and so is only a function.
pub struct FnCheck<Claim> {
    pub id: &'static str,
    pub bearing: Bearing,
    pub run: fn(&Claim, &Context<'_>) -> Result<Vec<CheckResult>>,
}

impl<Claim> Check<Claim> for FnCheck<Claim> {
    fn id(&self) -> &'static str {
        self.id
    }

    fn bearing(&self) -> Bearing {
        self.bearing
    }

    fn run(&self, claim: &Claim, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        (self.run)(claim, context)
    }
}

/// Runs the checks in order. A panic costs one check its result, and not the run.
pub(crate) fn run_checks<Claim>(
    checks: &[Box<dyn Check<Claim>>],
    claim: &Claim,
    materials: &dyn Materials,
) -> Result<Vec<CheckResult>> {
    let mut results = Vec::new();
    for check in checks {
        materials.keep_going()?;
        let context = Context { materials, earlier: &results };
        let found = catch_unwind(AssertUnwindSafe(|| check.run(claim, &context))).unwrap_or_else(|_| {
            let detail = format!("the {} check panicked", check.id());
            Ok(vec![
                CheckResult::new(Outcome::Error, "panicked", detail).next("report this as a bug in evlock"),
            ])
        })?;
        let stamp = |result| CheckResult { check: check.id().into(), bearing: check.bearing(), ..result };
        results.extend(found.into_iter().map(stamp));
    }
    Ok(results)
}
