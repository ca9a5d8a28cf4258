//! From judged claims to a sealed bundle, for every kind of run.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use evlock_core::{
    Annex, ClaimVerdict, Docket, Error, Materials, Policy, Result, SCHEMA_VERSION, Status, Verdict, data,
};
use evlock_report::{Excerpts, terminal};
use evlock_store::{
    Meter,
    bundle::{Destination, Environment, Manifest, Sealed, Staging, TOOL, VERDICT},
};
use rayon::prelude::*;

use crate::{
    VERSION,
    aids::{drafted, proposer_failure},
    bundle::{self, Report, ReportFormat, VerifyOptions, require_intact},
    judging::{Conclusion, Files},
    record::Record,
};

/// How far a run has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `checking` or `building`.
    pub stage: &'static str,
    pub done: usize,
    pub total: usize,
}

/// Told how far a run has come, from any thread.
pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

pub(crate) fn tell(listener: Option<&OnProgress>, stage: &'static str, done: usize, total: usize) {
    listener.iter().for_each(|listener| listener(Progress { stage, done, total }));
}

/// A finished run, whose bundle is sealed.
#[derive(Debug)]
pub struct Run {
    verdict: Verdict,
    json: String,
    excerpts: Excerpts,
    annex: Annex,
    never_fails: bool,
    proposer_failure: Option<String>,
    bundle: PathBuf,
    root: Option<PathBuf>,
}

impl Run {
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// The bundle's folder.
    pub fn bundle(&self) -> &Path {
        &self.bundle
    }

    /// Exactly the bundle's `verdict.json`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Diagnostics with ANSI styles: for `all` claims, or for those that most need attention.
    pub fn text(&self, all: bool) -> String {
        terminal::verdict(&self.verdict, &self.excerpts, &self.annex, all)
    }

    /// The result in the review format.
    pub fn review(&self) -> String {
        evlock_report::review(&self.verdict)
    }

    /// The result in another form, just as [`bundle::report`] gives it.
    pub fn report(&self, format: ReportFormat) -> Result<Report> {
        bundle::report(
            &self.bundle,
            format,
            &VerifyOptions { root: self.root.clone(), ..VerifyOptions::default() },
        )
    }

    /// Why the proposer gave nothing, if it was asked and failed. The statuses stand without it.
    pub fn proposer_failure(&self) -> Option<&str> {
        self.proposer_failure.as_deref()
    }

    /// Whether a claim has one of these statuses, under a policy that lets a status fail a command.
    /// One that is in the baseline, or dismissed, does not count.
    pub fn fails_on(&self, statuses: &[Status]) -> bool {
        !self.never_fails
            && self
                .verdict
                .claims
                .iter()
                .any(|claim| statuses.contains(&claim.status) && claim.standing.counts())
    }
}

/// Where a run's bundle goes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement<'a> {
    pub out: Option<&'a Path>,
    pub store: &'a Path,
}

impl Placement<'_> {
    pub fn begin(self, meter: &Arc<Meter>) -> Result<Staging> {
        let destination =
            self.out.map_or(Destination::Store(self.store.into()), |out| Destination::Folder(out.into()));
        Staging::begin(destination, meter.clone())
    }
}

pub(crate) fn judge_all(
    docket: &dyn Docket,
    materials: &dyn Materials,
    policy: &Policy,
    listener: Option<&OnProgress>,
) -> Result<Vec<ClaimVerdict>> {
    let (done, total) = (AtomicUsize::new(0), docket.findings().len());
    tell(listener, "checking", 0, total);
    (0..total)
        .into_par_iter()
        .map(|index| docket.judge(index, materials, policy))
        .inspect(|_| tell(listener, "checking", done.fetch_add(1, Ordering::Relaxed) + 1, total))
        .collect()
}

/// Writes what follows from the claims, and seals the bundle. `root` holds evidence kept by reference.
pub(crate) fn seal(
    staging: Staging,
    record: &Record,
    docket: &dyn Docket,
    claims: Vec<ClaimVerdict>,
    files: &Files,
    root: Option<&Path>,
) -> Result<Run> {
    let conclusion = Conclusion::draw(record, &record.run_id(), docket, claims, files)?;
    let environment = Environment::here();
    let core = record.files(&docket.findings(), &conclusion.verdict, &environment);
    for (name, text) in core.into_iter().chain(conclusion.rendered()?) {
        staging.write(name, text.as_bytes())?;
    }
    let Conclusion { verdict, excerpts, annex } = conclusion;
    let json = data::pretty(&verdict);
    staging.write(VERDICT, json.as_bytes())?;
    let manifest = Manifest {
        schema_version: SCHEMA_VERSION.into(),
        tool: TOOL.into(),
        tool_version: VERSION.into(),
        run_id: verdict.run_id.clone(),
        kind: verdict.kind.clone(),
        environment,
        drafted: drafted(&record.plan),
        ..Manifest::default()
    };
    let bundle = match staging.seal(manifest)? {
        Sealed::New(path) => path,
        Sealed::Existing(path) => reused(path, &verdict, root)?,
    };
    Ok(Run {
        verdict,
        json,
        excerpts,
        annex,
        never_fails: record.policy.never_fail,
        proposer_failure: proposer_failure(&record.plan.aids),
        bundle,
        root: root.map(Into::into),
    })
}

fn reused(path: PathBuf, verdict: &Verdict, root: Option<&Path>) -> Result<PathBuf> {
    match require_intact(&path, &VerifyOptions { root: root.map(Into::into), ..VerifyOptions::default() }) {
        Ok(existing) if existing.is_whole() && existing.contents.verdict == *verdict => Ok(path),
        Ok(_) => Err(Error::Broken(format!(
            "{} is not the whole bundle of this run; move it away, or use --out",
            path.display()
        ))),
        Err(error) => Err(Error::Broken(format!("{error}; move it away, or use --out"))),
    }
}
