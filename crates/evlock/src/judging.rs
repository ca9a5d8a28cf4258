//! The steps that a run and its replay share. None of them touches the disk by itself.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use evlock_core::{
    Check, ClaimVerdict, Error, Evidence, Finding, InputRecord, Result,
    checks::{LiteralsCheck, QuoteCheck},
    credentials,
};
use evlock_findings::{
    ReadError, Reading, UniqueIds,
    checks::{LocationCheck, ReferenceCheck, ReviewCheck},
};
use evlock_report::Excerpts;
use evlock_trace::Models;
use rayon::prelude::*;

use crate::{
    aids::{Advice, Aid, proposer_failure},
    record::PlannedCheck,
};

/// Evidence by its path in the bundle.
pub(crate) type Files = BTreeMap<String, Arc<Evidence>>;
pub(crate) type Checks = Vec<Box<dyn Check<Finding>>>;

/// Every check on findings, in the order in which they run.
pub(crate) fn registry(models: Models, max_files: NonZeroUsize) -> Checks {
    let mut checks: Checks = vec![
        Box::new(ReferenceCheck),
        Box::new(QuoteCheck),
        Box::new(LiteralsCheck),
        Box::new(LocationCheck),
        Box::new(ReviewCheck),
    ];
    checks.extend(evlock_trace::checks(models, max_files.get()));
    checks
}

pub(crate) fn planned(checks: &Checks) -> Vec<PlannedCheck> {
    checks.iter().map(|check| PlannedCheck { check: check.id().into(), version: check.version() }).collect()
}

/// Runs `work` with a thread for each core. The stacks are deep enough for any input within the limits.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(256 << 20).build();
    pool.map_err(|error| Error::Unfinished(format!("threads cannot be started: {error}")))?.install(work)
}

/// The findings of a run's inputs, as they are read one by one.
#[derive(Default)]
pub(crate) struct Understood {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub ids: UniqueIds,
}

impl Understood {
    /// Takes in one input, and notes in its record how that went.
    pub fn add(&mut self, input: &mut InputRecord, reading: Result<Reading, ReadError>) {
        (input.format, input.error) = match reading {
            Ok(reading) => {
                self.warnings
                    .extend(reading.warnings.iter().map(|warning| format!("{}: {warning}", input.source)));
                for mut finding in reading.findings {
                    self.ids.assign(&mut finding);
                    self.findings.push(finding);
                }
                (Some(reading.format.name().into()), None)
            }
            Err(error) => (None, Some(error.to_string())),
        };
    }

    /// Attaches the reviewers' opinions, once all of them are in.
    pub fn advise(&mut self, advice: &Advice, aids: &[Aid]) {
        self.warnings.extend(advice.attach(&mut self.findings));
        self.warnings.extend(proposer_failure(aids));
    }

    /// The warnings about the run as a whole.
    pub fn run_warnings<'a>(
        &self,
        passed_over: &[String],
        evidence: impl IntoParallelIterator<Item = &'a Evidence>,
    ) -> Result<Vec<String>> {
        let skipped =
            passed_over.iter().map(|name| format!("{name}: passed over, since it does not hold findings"));
        let credential = |evidence: &Evidence| {
            let warning = |line| {
                format!(
                    "{}:{line}: looks like it holds a credential; it is kept as it is, and masked in reports",
                    evidence.source()
                )
            };
            Ok(credentials::first_line(evidence)?.map(warning))
        };
        let mut credentials: Vec<String> =
            evidence.into_par_iter().map(credential).filter_map(Result::transpose).collect::<Result<_>>()?;
        credentials.sort();
        Ok(self.warnings.iter().cloned().chain(skipped).chain(credentials).collect())
    }
}

pub(crate) fn excerpts(claims: &[ClaimVerdict], files: &Files) -> Result<Excerpts> {
    let of_claim = |claim| Excerpts::of(claim, 0, |path| files.get(path).map(Arc::as_ref));
    Ok(claims.par_iter().map(of_claim).collect::<Result<Vec<_>>>()?.into_iter().collect())
}
