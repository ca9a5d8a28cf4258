//! The checks of a triage. Their order is that of the verdicts: the first that fails decides.

mod fix;
mod information;
mod proof;
mod readiness;
mod runs;

use evlock_core::{Bearing, Check, CheckResult, Context, FnCheck, Outcome, Result};
pub(crate) use information::resemblance;

use crate::{assessment::Assessment, obstacle::Obstacle};

type Found = Result<Vec<CheckResult>>;

pub fn checks() -> Vec<Box<dyn Check<Assessment>>> {
    let rule = |id, bearing, run| Box::new(FnCheck { id, bearing, run }) as Box<dyn Check<Assessment>>;
    vec![
        rule("attachments", Bearing::Control, readiness::attachments),
        rule("intake", Bearing::Control, readiness::intake),
        rule("build", Bearing::Control, readiness::build),
        rule("runs", Bearing::Control, runs::steady),
        rule("provenance", Bearing::Control, runs::provenance),
        rule("control", Bearing::Control, runs::control),
        rule("oracle", Bearing::Evidence, runs::oracle),
        rule("compare", Bearing::Information, fix::compare),
        rule("reproduction", Bearing::Claim, proof::reproduction),
        rule("scope", Bearing::Information, information::scope),
        rule("duplicate", Bearing::Information, information::duplicate),
        rule("named-code", Bearing::Information, information::named_code),
    ]
}

fn has_failed(context: &Context<'_>) -> bool {
    context.earlier.iter().any(|result| result.outcome == Outcome::Failed)
}

fn result_of<'a>(context: &Context<'a>, check: &str) -> Option<&'a CheckResult> {
    context.earlier.iter().find(|result| result.check == check)
}

fn passed(code: &str, detail: impl Into<String>) -> CheckResult {
    CheckResult::new(Outcome::Passed, code, detail)
}

fn failed(code: &str, detail: impl Into<String>) -> CheckResult {
    CheckResult::new(Outcome::Failed, code, detail)
}

fn stopped_by(obstacle: &Obstacle) -> CheckResult {
    failed(obstacle.code, &obstacle.detail).showing(obstacle.sign.clone()).next(&obstacle.next)
}

fn inconclusive(code: &str, detail: impl Into<String>) -> CheckResult {
    CheckResult::new(Outcome::Inconclusive, code, detail)
}
