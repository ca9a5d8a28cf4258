//! The steps that a run and its replay share. None of them touches the disk by itself.

use std::{collections::BTreeMap, sync::Arc};

use evlock_core::{
    Check, ClaimVerdict, Claims, Docket, Error, Evidence, Extras, Finding, InputRecord, Materials, Packed,
    PackedVerdict, Policy, Premise, Result, UniqueIds, credentials::Redactor, judge, public_path,
};
use evlock_findings::{
    FindingsFile, MOST_FINDINGS, ReadError,
    checks::{LocationCheck, PackageCheck, ReferenceCheck, ReviewCheck},
};
use evlock_http::{Exchanges, FactsAreClaim, quotes_and_literals};
use evlock_report::{Excerpts, card, page};
use evlock_store::bundle::{CARD, PAGE};
use evlock_trace::{Models, Scope};

use crate::{
    record::{Derived, RunRecord},
    redaction::Redaction,
    side_inputs::proposer_failure,
};

/// Evidence by its path in the bundle.
pub(crate) type Files = BTreeMap<String, Arc<Evidence>>;
pub(crate) type Checks = Vec<Box<dyn Check<Finding>>>;

/// Every check on findings, in the order in which they run.
pub(crate) fn registry(models: Models, scope: Scope) -> Checks {
    let mut checks: Checks = vec![Box::new(ReferenceCheck)];
    checks.extend(quotes_and_literals());
    checks.extend::<Checks>(vec![
        Box::new(Exchanges),
        Box::new(FactsAreClaim),
        Box::new(LocationCheck),
        Box::new(ReviewCheck),
    ]);
    checks.extend(evlock_trace::checks(models, scope));
    // It pins a place too, which is no code to trace.
    checks.push(Box::new(PackageCheck::default()));
    checks
}

/// Runs `work` with a thread for each core. The stacks are deep enough for any input within the limits.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(256 << 20).build();
    pool.map_err(|error| Error::Unfinished(format!("threads cannot be started: {error}")))?.install(work)
}

/// The checks on findings, and the same with fewer models, which show whether the sender's models decided.
#[derive(Default)]
pub(crate) struct CheckSets {
    pub checks: Checks,
    /// For each added file, the checks with all models but its own.
    pub without: Vec<(Premise, Checks)>,
    /// The checks with no added file, if there are several.
    pub built_in: Option<Checks>,
}

impl CheckSets {
    fn judge(&self, finding: &Finding, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        let mut claim = judge(finding, &self.checks, materials, policy)?;
        let status = claim.unwarned_status();
        let differs =
            |checks: &Checks| Ok(judge(finding, checks, materials, policy)?.unwarned_status() != status);
        let mut needed = Vec::new();
        for (premise, checks) in &self.without {
            needed.extend(differs(checks)?.then(|| premise.clone()));
        }
        // Two files may each be enough.
        if needed.is_empty() && self.built_in.as_ref().map_or(Ok::<_, Error>(false), differs)? {
            needed.extend(self.without.iter().map(|(premise, _)| premise.clone()));
        }
        claim.decided_by.append(&mut needed);
        Ok(claim)
    }
}

/// The findings of a run's inputs, as they are read one by one.
#[derive(Default)]
pub(crate) struct CheckDocket {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub ids: UniqueIds,
    pub check_sets: CheckSets,
}

impl CheckDocket {
    /// Takes in one input, and notes in its record how that went.
    pub fn add(&mut self, input: &mut InputRecord, reading: Result<FindingsFile, ReadError>) {
        let reading = reading.and_then(|reading| match self.findings.len() + reading.findings.len() {
            ..=MOST_FINDINGS => Ok(reading),
            _ => Err(ReadError::Refused(
                format!("with it the run passes the limit of {MOST_FINDINGS} findings").into(),
            )),
        });
        (input.format, input.error, input.scan_failure) = match reading {
            Ok(FindingsFile { format, mut findings, warnings, failure, .. }) => {
                let all = failure.iter().chain(&warnings);
                self.warnings.extend(all.map(|warning| format!("{}: {}", input.source, passable(warning))));
                findings.iter_mut().for_each(|finding| self.ids.assign(finding));
                match self.findings.is_empty() {
                    true => self.findings = findings,
                    false => self.findings.append(&mut findings),
                }
                (Some(format.name().into()), None, failure.map(|why| passable(&why)))
            }
            Err(error) => (None, Some(passable(&error.to_string())), None),
        };
    }
}

/// What a scanner said of its own trouble, less its secrets and the folders of its machine.
fn passable(text: &str) -> String {
    let word = |word: &str| {
        let path = word.trim_start_matches(['(', '"', '\'', '`']);
        [&word[..word.len() - path.len()], &public_path(path)].concat()
    };
    Redactor::default().text(&Vec::from_iter(text.split(' ').map(word)).join(" ")).into_owned()
}

impl Docket for CheckDocket {
    fn findings(&self) -> Vec<&Finding> {
        self.findings.iter().collect()
    }

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        self.check_sets.judge(&self.findings[index], materials, policy)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

/// All that follows from a run's judged claims.
pub(crate) struct Conclusion {
    pub verdict: PackedVerdict,
    /// Of each claim.
    pub excerpts: Packed<Excerpts>,
    pub extras: Extras,
}

impl Conclusion {
    /// `claims` are redacted already.
    pub fn draw(
        record: &RunRecord,
        run_id: &str,
        docket: &dyn Docket,
        claims: Claims,
        files: &Files,
        redaction: &Redaction,
    ) -> Result<Self> {
        let mut warnings = docket.warnings();
        warnings.extend(proposer_failure(&record.plan.side_inputs));
        let skipped = |name| format!("{name}: passed over, since it does not hold findings");
        warnings.extend(record.passed_over.iter().map(skipped));
        warnings.extend(redaction.warnings.iter().cloned());
        let (mut verdict, mut extras) = (record.verdict(run_id, claims, warnings), Extras::default());
        if let Some(backlog) = &record.plan.backlog {
            backlog.apply(&mut verdict, &docket.findings(), files)?;
        } else {
            let mut whole = verdict.unpacked();
            extras = docket.conclude(&mut whole)?;
            verdict = whole.with_claims(verdict.claims);
        }
        redaction.clean_head(&mut verdict);
        redaction.clean_extras(&mut extras);
        Ok(Self { excerpts: excerpts(&verdict.claims, files, &redaction.redactor)?, verdict, extras })
    }

    /// The files for people.
    pub fn rendered(&self) -> Vec<Derived<'_>> {
        let Self { verdict, excerpts, extras } = self;
        let mut files: Vec<Derived<'_>> = vec![
            (PAGE, Box::new(|to| page(to, verdict, excerpts, extras))),
            (CARD, Box::new(|to| card(to, verdict, extras))),
        ];
        for (name, text) in &extras.files {
            files.push((name, Box::new(|to| to.write_all(text.as_bytes()))));
        }
        files
    }
}

pub(crate) fn excerpts(claims: &Claims, files: &Files, redactor: &Redactor) -> Result<Packed<Excerpts>> {
    Packed::made(claims.len(), |index| {
        Excerpts::of(&claims.get(index), 0, redactor, |path| files.get(path).map(Arc::as_ref))
    })
}
