//! The steps that a run and its replay share. None of them touches the disk by itself.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use evlock_core::{
    Annex, Check, ClaimVerdict, Docket, Error, Evidence, Finding, InputRecord, Materials, Policy, Result,
    UniqueIds, Verdict,
    checks::{LiteralsCheck, QuoteCheck},
    credentials, judge,
};
use evlock_findings::{
    ReadError, Reading,
    checks::{LocationCheck, ReferenceCheck, ReviewCheck},
};
use evlock_report::{Excerpts, card, page};
use evlock_store::bundle::{CARD, PAGE};
use evlock_trace::Models;
use rayon::prelude::*;

use crate::{aids::proposer_failure, record::Record};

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
    pub checks: Checks,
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
}

impl Docket for Understood {
    fn findings(&self) -> Vec<&Finding> {
        self.findings.iter().collect()
    }

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        judge(&self.findings[index], &self.checks, materials, policy)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

/// All that follows from a run's judged claims.
pub(crate) struct Conclusion {
    pub verdict: Verdict,
    pub excerpts: Excerpts,
    pub annex: Annex,
}

impl Conclusion {
    pub fn draw(
        record: &Record,
        run_id: &str,
        docket: &dyn Docket,
        claims: Vec<ClaimVerdict>,
        files: &Files,
    ) -> Result<Self> {
        let mut warnings = docket.warnings();
        warnings.extend(proposer_failure(&record.plan.aids));
        let skipped = |name| format!("{name}: passed over, since it does not hold findings");
        warnings.extend(record.passed_over.iter().map(skipped));
        warnings.extend(credential_warnings(record, files)?);
        let mut verdict = record.verdict(run_id, claims, warnings);
        if let Some(backlog) = &record.plan.backlog {
            backlog.apply(&mut verdict, &docket.findings(), files)?;
        }
        let annex = docket.conclude(&mut verdict)?;
        Ok(Self { excerpts: excerpts(&verdict.claims, files)?, verdict, annex })
    }

    /// The files for people, by name.
    pub fn rendered(&self) -> Result<Vec<(&'static str, String)>> {
        let Self { verdict, excerpts, annex } = self;
        let shown = [(CARD, card(verdict, annex)), (PAGE, page(verdict, excerpts, annex)?)];
        Ok(shown.into_iter().chain(annex.files.iter().cloned()).collect())
    }
}

fn credential_warnings(record: &Record, files: &Files) -> Result<Vec<String>> {
    let warn = |evidence: &Arc<Evidence>| {
        Ok(credentials::first_line(evidence)?.map(|line| {
            let source = evidence.source();
            format!("{source}:{line}: looks like it holds a credential; it is kept as it is, and masked in reports")
        }))
    };
    let mut warnings: Vec<String> = (record.evidence().into_par_iter())
        .filter_map(|(path, _)| warn(files.get(path)?).transpose())
        .collect::<Result<_>>()?;
    warnings.sort();
    Ok(warnings)
}

pub(crate) fn excerpts(claims: &[ClaimVerdict], files: &Files) -> Result<Excerpts> {
    let of_claim = |claim| Excerpts::of(claim, 0, |path| files.get(path).map(Arc::as_ref));
    Ok(claims.par_iter().map(of_claim).collect::<Result<Vec<_>>>()?.into_iter().collect())
}
