//! `evlock check`: reads findings, judges each against its evidence, and seals a bundle.

use std::{
    collections::HashSet,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use evlock_core::{
    Digest, Error, InputRecord, Place, Policy, Result, SCHEMA_VERSION, Status, Verdict, data, judge,
};
use evlock_findings::{ReadError, may_hold_findings};
use evlock_report::{Excerpts, card, page, terminal};
use evlock_store::{
    Answer, Budgets, Gatherer, Meter, Proposer, Question, Repository, Root,
    bundle::{
        CARD, Destination, DraftedPart, Environment, Manifest, OriginalNames, PAGE, Sealed, Staging, TOOL,
        VERDICT,
    },
    input,
};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    VERSION,
    aids::{Collector, Part, drafted, proposer_failure},
    bundle::{VerifyOptions, require_intact},
    judging::{Understood, excerpts, in_parallel, planned, registry},
    record::{KIND, Plan, Record},
};

/// Whether a bundle holds the evidence under the root. Source files are always held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceMode {
    #[default]
    Copy,
    /// Only its digest is pinned. Verifying then needs the root.
    Reference,
}

/// How far a run has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Claims judged.
    pub done: usize,
    pub total: usize,
}

/// What to check, and how.
#[derive(Clone)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Files, folders of them, or `-`; found as given, else under the root.
    pub inputs: Vec<PathBuf>,
    /// The workspace that evidence paths are relative to.
    pub root: PathBuf,
    /// The checkout that code locations are relative to.
    pub repo: Option<PathBuf>,
    /// The commit to read, in place of the working tree.
    pub revision: Option<String>,
    pub policy: Policy,
    /// An absent or empty folder. By default, `.evlock/bundles/<run id>` in the current folder.
    pub out: Option<PathBuf>,
    pub evidence: EvidenceMode,
    pub budgets: Budgets,
    /// How many files the trace of one finding may read.
    pub max_files: NonZeroUsize,
    /// Files of added sources, sinks, sanitisers and guards.
    pub models: Vec<PathBuf>,
    /// A reviewer's opinions, in the review format.
    pub review: Option<PathBuf>,
    /// Asked for a review of the code findings that are left `cited`.
    pub proposer: Option<Proposer>,
    /// Called from any thread.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl CheckOptions {
    /// The defaults: the current folder as the root, no repository, and the standard policy.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            root: ".".into(),
            repo: None,
            revision: None,
            policy: Policy::default(),
            out: None,
            evidence: EvidenceMode::default(),
            budgets: Budgets::default(),
            max_files: evlock_trace::DEFAULT_MAX_FILES,
            models: Vec::new(),
            review: None,
            proposer: None,
            progress: None,
        }
    }
}

/// A finished run, whose bundle is sealed.
#[derive(Debug)]
pub struct Run {
    verdict: Verdict,
    json: String,
    excerpts: Excerpts,
    never_fails: bool,
    proposer_failure: Option<String>,
    bundle: PathBuf,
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
        terminal::verdict(&self.verdict, &self.excerpts, all)
    }

    /// The result in the review format.
    pub fn review(&self) -> String {
        evlock_report::review(&self.verdict)
    }

    /// Why the proposer gave no review, if it was asked and failed. The statuses stand without it.
    pub fn proposer_failure(&self) -> Option<&str> {
        self.proposer_failure.as_deref()
    }

    /// Whether a claim has one of these statuses, under a policy that lets a status fail a command.
    pub fn fails_on(&self, statuses: &[Status]) -> bool {
        !self.never_fails && statuses.iter().any(|status| self.verdict.summary.by_status.contains_key(status))
    }
}

/// The built-in policy of that name, or else the one in that YAML or JSON file.
pub fn load_policy(name_or_file: &str) -> Result<Policy> {
    if let Some(policy) = Policy::named(name_or_file) {
        return Ok(policy);
    }
    let path = Path::new(name_or_file);
    let refused = |cause: &str| Error::Input(format!("policy {name_or_file}: {cause}"));
    if !path.exists() {
        return Err(refused("expected standard, strict, audit or a file"));
    }
    let mut fields: serde_json::Map<_, _> =
        data::settings(&input::read_settings(path)?).map_err(|cause| refused(&cause))?;
    // A bundle's own policy.json can be given again.
    fields.remove("run_id");
    fields.entry("name").or_insert("custom".into());
    let policy = Policy::deserialize(fields).map_err(|error| refused(&error.to_string()))?;
    match Policy::named(&policy.name) {
        Some(built_in) if built_in != policy => {
            Err(refused("it has the name of a built-in policy, and other settings"))
        }
        _ => Ok(policy),
    }
}

/// Checks findings and seals a bundle. An input that cannot be read is reported in the verdict's
/// `inputs`, and the others go on; it is an error only if none can be read.
pub fn check(options: &CheckOptions) -> Result<Run> {
    in_parallel(|| {
        let meter = Arc::new(Meter::start(options.budgets.clone()));
        let root = Root::new(&options.root, "root")?;
        let repository = match (&options.repo, options.revision.as_deref()) {
            (None, Some(_)) => return Err(Error::Input("--ref needs --repo".into())),
            (path, revision) => path.as_ref().map(|path| Repository::open_at(path, revision)).transpose()?,
        };
        let destination =
            options.out.clone().map_or(Destination::Store(".evlock".into()), Destination::Folder);
        let staging = Staging::begin(destination, meter.clone())?;
        let mut names = OriginalNames::default();
        let Inputs { mut understood, records, passed_over } =
            Inputs::read(&options.inputs, &root, &staging, &mut names, &meter)?;
        let mut collector =
            Collector { staging: &staging, names: &mut names, aids: Vec::new(), advice: Default::default() };
        let files = options
            .models
            .iter()
            .map(|path| (Part::Models, path))
            .chain(options.review.iter().map(|path| (Part::Review, path)));
        files.into_iter().try_for_each(|(part, path)| collector.add_file(part, path))?;
        collector.advice.attach(&mut understood.findings);

        let checks = registry(std::mem::take(&mut collector.advice.models), options.max_files);
        let gatherer =
            Gatherer::new(&root, repository.as_ref(), &staging, options.evidence == EvidenceMode::Reference);
        let (done, total) = (AtomicUsize::new(0), understood.findings.len());
        let report = |done| options.progress.iter().for_each(|report| report(Progress { done, total }));
        report(0);
        let judged =
            understood.findings.par_iter().map(|finding| judge(finding, &checks, &gatherer, &options.policy));
        let mut claims = judged
            .inspect(|_| report(done.fetch_add(1, Ordering::Relaxed) + 1))
            .collect::<Result<Vec<_>>>()?;

        if let Some(proposer) = &options.proposer {
            collector.consult(proposer, &understood.findings, &claims, &meter)?;
        }
        let Collector { aids, advice, .. } = collector;
        understood.advise(&advice, &aids);
        for (finding, claim) in understood
            .findings
            .iter()
            .zip(&mut claims)
            .filter(|(finding, claim)| finding.opinion != claim.opinion)
        {
            *claim = judge(finding, &checks, &gatherer, &options.policy)?;
        }

        let (lookups, files) = (gatherer.record(), gatherer.evidence());
        let sources_read = lookups.iter().filter_map(|lookup| match (&lookup.question, &lookup.answer) {
            (Question::File { place: Place::Repository, path }, Answer::Found(_)) => Some(path.as_str()),
            _ => None,
        });
        let state = repository.as_ref().map(|repository| repository.state(sources_read));
        let plan = Plan {
            checks: planned(&checks),
            evidence: options.evidence,
            repository: state,
            max_files: options.max_files,
            aids,
        };
        drop(checks);
        let warnings =
            understood.run_warnings(&passed_over, files.par_iter().map(|(_, evidence)| evidence.as_ref()))?;
        let record = Record {
            tool_version: VERSION.into(),
            inputs: records,
            passed_over,
            plan,
            policy: options.policy.clone(),
            lookups,
        };
        let verdict = record.verdict(&record.run_id(), claims, warnings);
        let excerpts = excerpts(&verdict.claims, &files)?;

        let (json, environment) = (data::pretty(&verdict), Environment::here());
        let shown = [(CARD, card(&verdict)), (PAGE, page(&verdict, &excerpts)?)];
        for (name, text) in
            record.files(&understood.findings, &verdict, &environment).into_iter().chain(shown)
        {
            staging.write(name, text.as_bytes())?;
        }
        staging.write(VERDICT, json.as_bytes())?;
        drop(gatherer);
        let bundle = seal(staging, &verdict, environment, drafted(&record.plan.aids), &options.root)?;
        Ok(Run {
            verdict,
            json,
            excerpts,
            never_fails: options.policy.never_fail,
            proposer_failure: proposer_failure(&record.plan.aids),
            bundle,
        })
    })
}

fn seal(
    staging: Staging,
    verdict: &Verdict,
    environment: Environment,
    drafted: Vec<DraftedPart>,
    root: &Path,
) -> Result<PathBuf> {
    let manifest = Manifest {
        schema_version: SCHEMA_VERSION.into(),
        tool: TOOL.into(),
        tool_version: VERSION.into(),
        run_id: verdict.run_id.clone(),
        kind: KIND.into(),
        environment,
        drafted,
        ..Manifest::default()
    };
    match staging.seal(manifest)? {
        Sealed::New(path) => Ok(path),
        Sealed::Existing(path) => {
            let existing =
                require_intact(&path, &VerifyOptions { root: Some(root.into()), ..VerifyOptions::default() });
            match existing {
                Ok(existing) if existing.is_whole() && existing.contents.verdict == *verdict => Ok(path),
                Ok(_) => Err(Error::Broken(format!(
                    "{} is not the whole bundle of this run; move it away, or use --out",
                    path.display()
                ))),
                Err(error) => Err(Error::Broken(format!("{error}; move it away, or use --out"))),
            }
        }
    }
}

#[derive(Default)]
struct Inputs {
    understood: Understood,
    records: Vec<InputRecord>,
    passed_over: Vec<String>,
}

impl Inputs {
    fn read(
        given: &[PathBuf],
        root: &Root,
        staging: &Staging,
        names: &mut OriginalNames,
        meter: &Meter,
    ) -> Result<Self> {
        let (mut inputs, mut seen) = (Self::default(), HashSet::new());
        for path in given {
            let files = input::resolve(root, path, may_hold_findings).unwrap_or_else(|cause| {
                // An absolute path would put a folder of this host in the bundle.
                let name = path.file_name().filter(|_| path.is_absolute()).unwrap_or(path.as_os_str());
                inputs.unopened(name.to_string_lossy().into(), cause);
                Vec::new()
            });
            for file in files {
                match file.read(meter)? {
                    Err(cause) => inputs.unopened(file.name, cause),
                    // The same file, named twice or met again in a folder.
                    Ok(bytes) if !seen.insert((file.name.clone(), Digest::of(&bytes))) => {}
                    Ok(bytes) => {
                        let original = names.path_for(&file.name);
                        let reading = evlock_findings::read(&file.name, &original, &bytes);
                        let something_else = reading.as_ref().map_or_else(
                            |error| matches!(error, ReadError::NotFindings(_)),
                            |read| read.doubtful,
                        );
                        if file.from_folder && something_else {
                            inputs.passed_over.push(file.name);
                            continue;
                        }
                        let mut record = InputRecord::named(file.name);
                        record.sha256 = Some(staging.write(&original, &bytes)?);
                        record.original = Some(original);
                        inputs.understood.add(&mut record, reading);
                        inputs.records.push(record);
                    }
                }
            }
        }
        let errors: Vec<_> = inputs
            .records
            .iter()
            .filter_map(|input| Some(format!("{}: {}", input.source, input.error.as_ref()?)))
            .collect();
        if !errors.is_empty() && errors.len() == inputs.records.len() {
            return Err(Error::Input(errors.join("; ")));
        }
        Ok(inputs)
    }

    fn unopened(&mut self, name: String, cause: String) {
        let mut record = InputRecord::named(name);
        record.error = Some(cause);
        self.records.push(record);
    }
}
