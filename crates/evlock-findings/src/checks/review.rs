//! The `review` check: pins what a reviewer referred to. An opinion decides nothing.

use evlock_core::{Bearing, Check, CheckResult, Context, Finding, Outcome, Result, Role};

use super::location::check_location;

pub struct ReviewCheck;

impl Check<Finding> for ReviewCheck {
    fn id(&self) -> &'static str {
        "review"
    }

    fn bearing(&self) -> Bearing {
        Bearing::Information
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let Some(opinion) = &finding.opinion else { return Ok(Vec::new()) };
        let mut pinned = Vec::new();
        for reference in &finding.reviewer_references {
            pinned.extend(check_location(reference, context)?.supports);
        }
        pinned.iter_mut().for_each(|span| span.role = Role::Hint);
        let detail = format!(
            "{opinion}; {} of its {} references exist",
            pinned.len(),
            finding.reviewer_references.len()
        );
        Ok(vec![CheckResult::new(Outcome::Inconclusive, "opinion", detail).showing(pinned)])
    }
}
