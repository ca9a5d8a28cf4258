//! From claims to a sealed bundle, for every kind of run.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use evlock_core::{Claims, Docket, Error, InputRecord, PackedVerdict, Result, SCHEMA_VERSION};
use evlock_store::{
    Gatherer, Meter, Repository, Root,
    bundle::{Destination, Environment, Manifest, Sealed, Staging, TOOL},
};
use rayon::prelude::*;

use crate::{
    EvidenceMode, Run, RunOptions, VERSION,
    bundle::{VerifyOptions, require_intact},
    judging::Conclusion,
    record::{RunPlan, RunRecord},
    redaction::Redaction,
    side_inputs::{drafted, proposer_failure},
};

/// A run whose bundle is being built. If it is dropped unsealed, it leaves nothing.
pub(crate) struct OpenRun<'a> {
    options: &'a RunOptions,
    /// Where its evidence lies.
    root: Option<&'a Root>,
    pub staging: Staging,
}

impl<'a> OpenRun<'a> {
    pub fn begin(options: &'a RunOptions, root: Option<&'a Root>, meter: &Arc<Meter>) -> Result<Self> {
        let folder = |out: &PathBuf| Destination::Folder(out.components().collect());
        let destination = options.out.as_ref().map_or(Destination::Store(options.store.clone()), folder);
        Ok(Self { options, root, staging: Staging::begin(destination, meter.clone())? })
    }

    pub fn gatherer<'b>(&'b self, repository: Option<&'b Repository>) -> Gatherer<'b> {
        Gatherer::new(self.root, repository, &self.staging, self.options.evidence == EvidenceMode::Reference)
    }

    pub fn judge(&self, docket: &dyn Docket, gatherer: &Gatherer<'_>) -> Result<Claims> {
        let (done, total) = (AtomicUsize::new(0), docket.findings().len());
        self.options.tell("checking", 0, total);
        Claims::made(total, |index| {
            let claim = docket.judge(index, gatherer, &self.options.policy);
            self.options.tell("checking", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            claim
        })
    }

    /// Nothing may be looked up after this.
    pub fn record(&self, inputs: Vec<InputRecord>, plan: RunPlan, gatherer: &Gatherer<'_>) -> RunRecord {
        RunRecord {
            tool_version: VERSION.into(),
            inputs,
            passed_over: Vec::new(),
            plan: RunPlan { evidence: self.options.evidence, ..plan },
            policy: self.options.policy.clone(),
            lookups: gatherer.record(),
        }
    }

    /// Writes what follows from the claims, and seals the bundle.
    pub fn seal(
        &self,
        record: &RunRecord,
        docket: &dyn Docket,
        mut claims: Claims,
        gatherer: &Gatherer<'_>,
    ) -> Result<Run> {
        let (findings, files, mut record) = (docket.findings(), gatherer.evidence(), record.clone());
        let redaction = Redaction::learn(&record, &findings, &claims, &files)?;
        claims.edit(|_, claim| Ok(redaction.redactor.clean_claim(claim)))?;
        redaction.conceal(&mut record.lookups);
        let conclusion = Conclusion::draw(&record, &record.run_id(), docket, claims, &files, &redaction)?;
        let environment = Environment::here();
        let core = record.core_files(&findings, &conclusion.verdict, &environment, &redaction.redactor);
        let derived = Vec::from_iter(core.into_iter().chain(conclusion.rendered()));
        derived
            .into_par_iter()
            .with_max_len(1)
            .try_for_each(|(name, write)| self.staging.write_with(name, write))?;
        let Conclusion { verdict, excerpts, extras } = conclusion;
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
        let root = self.root.map(Root::path);
        let bundle = match self.staging.seal(manifest)? {
            Sealed::New(path) => path,
            Sealed::Existing(path) => reused(path, &verdict, root)?,
        };
        Ok(Run {
            verdict,
            unpacked: OnceLock::new(),
            json: OnceLock::new(),
            excerpts,
            extras,
            never_fails: record.policy.never_fail,
            proposer_failure: proposer_failure(&record.plan.side_inputs),
            bundle,
            root: root.map(Into::into),
        })
    }
}

fn reused(path: PathBuf, verdict: &PackedVerdict, root: Option<&Path>) -> Result<PathBuf> {
    match require_intact(&path, &VerifyOptions { root: root.map(Into::into), ..VerifyOptions::default() }) {
        Ok(existing) if existing.is_whole() && existing.contents.verdict == *verdict => Ok(path),
        Ok(_) => Err(Error::Broken(format!(
            "{} is not the whole bundle of this run; move it away, or use --out",
            path.display()
        ))),
        Err(error) => Err(Error::Broken(format!("{error}; move it away, or use --out"))),
    }
}
