//! Keeps a file of the checkout from opening `--fail-on`. Its recipe and policy apply unasked, and may
//! have come with the code under test, so a report that passes with them must also pass without.

use evlock_core::{Docket, Result};
use evlock_store::{Gatherer, Repository};

use super::{
    session::Session,
    submission::{MaintainerFiles, POLICY, RECIPE, Submission},
};
use crate::{PremiseKind, Run, Status, originals::Originals};

impl Session<'_> {
    /// Why `run` must fail although it has none of the statuses of `fail_on`, if it must.
    pub fn hidden_failure(&self, run: &Run, mut submission: Submission) -> Result<Option<String>> {
        let (options, maintainer) = (self.options, submission.maintainer.clone());
        if options.fail_on.is_empty() || run.never_fails || run.fails_on(&options.fail_on) {
            return Ok(None);
        }
        // A policy changes a status only by keeping the report from being run.
        let was_stopped = run.verdict().claims.iter().any(|claim| {
            claim.status == Status::Unverifiable
                && claim.decided_by.iter().any(|premise| premise.kind == PremiseKind::Scope)
        });
        let (mut trials, mut rest, mut left_out) = (Vec::new(), maintainer.clone(), Vec::new());
        if was_stopped && options.scope.is_none() {
            rest.policy = None;
            left_out.push((POLICY, "--policy"));
            trials.push((rest.clone(), left_out.clone()));
        }
        if maintainer.recipe.is_some() && options.recipe.is_none() {
            // Without an image, a container could not be tried at all.
            let image = maintainer.recipe()?.image;
            let property = rest.property.filter(|_| options.property.is_some());
            left_out.push((RECIPE, "--recipe"));
            trials.push((
                MaintainerFiles { policy: rest.policy, property, image, ..MaintainerFiles::default() },
                left_out,
            ));
        }
        for (maintainer, left_out) in trials {
            submission.maintainer = maintainer;
            let status = self.status_of(&submission)?;
            if options.fail_on.contains(&status) {
                let files = Vec::from_iter(left_out.iter().map(|(file, _)| *file)).join(" and ");
                let flags = Vec::from_iter(left_out.iter().map(|(_, flag)| *flag)).join(" and ");
                return Ok(Some(format!(
                    "{} is {status} without the checkout's {files}, so --fail-on fails; if you trust that, name it with {flags}",
                    submission.report.0
                )));
            }
        }
        Ok(None)
    }

    /// Tries a report, and seals nothing.
    fn status_of(&self, submission: &Submission) -> Result<Status> {
        let (options, meter) = (self.options, self.options.run.start_meter());
        let repository =
            submission.target.as_ref().map(|target| Repository::folder(&target.folder)).transpose()?;
        let gatherer = Gatherer::unsealed(None, repository.as_ref(), meter.clone());
        let (settings, _) = submission.keep(&mut Originals::new(&gatherer), false)?;
        let docket = self.hear(submission, &settings, &gatherer, &meter)?;
        Ok(docket.judge(0, &gatherer, &options.run.policy)?.status)
    }
}
