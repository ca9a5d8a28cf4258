//! `evlock check`: reads findings, judges each against its evidence, and seals a bundle.

use std::{collections::HashSet, num::NonZeroUsize, path::PathBuf};

use evlock_core::{Cause, Digest, Docket, ErrorCode, InputRecord, Place, Result, ScannedItem};
use evlock_findings::{FindingsFile, Format, ReadError, may_hold_findings};
use evlock_store::{
    Answer, Gatherer, Meter, Question, Repository, Root,
    bundle::{OriginalNames, Staging},
    input,
};

use evlock_trace::{Scope, Untrusted};

use crate::{
    Run, RunOptions,
    backlog::Backlog,
    judging::{CheckDocket, in_parallel},
    kind::RunKind,
    record::{RunPlan, RunRecord},
    sealing::OpenRun,
    side_inputs::{Collector, SideInputKind},
};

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
    /// How many files the trace of one finding may read.
    pub max_files: NonZeroUsize,
    /// The origins of data that count as input, beyond requests and arguments.
    pub untrusted: Vec<Untrusted>,
    /// Files of added sources, sinks, sanitisers and guards.
    pub models: Vec<PathBuf>,
    /// A reviewer's opinions, in the review format.
    pub review: Option<PathBuf>,
    /// An earlier bundle. [`Run::fails_on`] then counts only what is new or worsened.
    pub baseline: Option<PathBuf>,
    /// A file of a team's decisions, by fingerprint.
    pub dismissals: Option<PathBuf>,
    /// The scanner whose clean scan an empty input is: `nuclei`, `trufflehog` or `gitleaks`.
    pub empty_as: Option<String>,
    pub run: RunOptions,
}

impl CheckOptions {
    /// The defaults: the current folder as the root, no repository, and the standard policy.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            root: ".".into(),
            repo: None,
            revision: None,
            max_files: evlock_trace::DEFAULT_MAX_FILES,
            untrusted: Vec::new(),
            models: Vec::new(),
            review: None,
            baseline: None,
            dismissals: None,
            empty_as: None,
            run: RunOptions::default(),
        }
    }
}

/// Checks findings and seals a bundle. An input that cannot be read is reported in the verdict's
/// `inputs`, and the others go on; it is an error only if none can be read.
pub fn check(options: &CheckOptions) -> Result<Run> {
    in_parallel(|| {
        let meter = options.run.start_meter();
        let root = Root::new(&options.root, "root")?;
        let repository = match (&options.repo, options.revision.as_deref()) {
            (None, Some(_)) => return Err(ErrorCode::Usage.error("--ref needs --repo")),
            (path, revision) => path.as_ref().map(|path| Repository::open_at(path, revision)).transpose()?,
        };
        let run = OpenRun::begin(&options.run, Some(&root), &meter)?;
        let baseline = options.baseline.as_deref().map(Backlog::read_baseline).transpose()?;
        let (mut names, gatherer) = (OriginalNames::default(), run.gatherer(repository.as_ref()));
        let Inputs { mut understood, records, passed_over, .. } =
            Inputs::read(options, &root, &run.staging, &gatherer, &mut names, &meter)?;
        let mut collector = Collector {
            staging: &run.staging,
            names: &mut names,
            side_inputs: Vec::new(),
            advice: Default::default(),
        };
        let files = options
            .models
            .iter()
            .map(|path| (SideInputKind::Models, path))
            .chain(options.review.iter().map(|path| (SideInputKind::Review, path)));
        files.into_iter().try_for_each(|(part, path)| collector.add_file(part, path))?;
        collector.advice.attach(&mut understood.findings);

        let scope =
            Scope { max_files: options.max_files, untrusted: options.untrusted.iter().copied().collect() };
        understood.check_sets = collector.advice.check_sets(&scope);

        let backlog = Backlog::keep(baseline, options.dismissals.as_deref(), &gatherer, collector.names)?;
        let declared = understood.findings.iter().flat_map(|finding| &finding.references);
        gatherer.gather(&Vec::from_iter(declared.map(|reference| reference.path.as_str())), || ())?;
        let mut claims = run.judge(&understood, &gatherer)?;

        if let Some(proposer) = &options.run.proposer {
            collector.consult(proposer, &understood.findings, &claims, &meter)?;
        }
        let Collector { side_inputs, advice, .. } = collector;
        let unmatched = advice.attach(&mut understood.findings);
        understood.warnings.extend(unmatched);
        if options.run.proposer.is_some() {
            claims.edit(|index, claim| {
                let is_new = understood.findings[index].opinion != claim.opinion;
                if is_new {
                    *claim = understood.judge(index, &gatherer, &options.run.policy)?;
                }
                Ok(is_new)
            })?;
        }
        // They hold every parsed source file.
        (understood.check_sets, understood.ids) = Default::default();
        let plan = RunPlan {
            max_files: scope.max_files,
            untrusted: scope.untrusted,
            side_inputs,
            backlog: Some(backlog),
            ..RunPlan::new(RunKind::Check)
        };
        let mut record = RunRecord { passed_over, ..run.record(records, plan, &gatherer) };
        let sources_read =
            record.lookups.iter().filter_map(|lookup| match (&lookup.question, &lookup.answer) {
                (Question::File { place: Place::Repository, path }, Answer::Found(_)) => Some(path.as_str()),
                _ => None,
            });
        record.plan.repository = repository.as_ref().map(|repository| repository.state(sources_read));
        run.seal(&record, &understood, claims, &gatherer)
    })
}

#[derive(Default)]
struct Inputs {
    first_error: Option<ErrorCode>,
    understood: CheckDocket,
    records: Vec<InputRecord>,
    passed_over: Vec<String>,
}

impl Inputs {
    fn read(
        options: &CheckOptions,
        root: &Root,
        staging: &Staging,
        gatherer: &Gatherer<'_>,
        names: &mut OriginalNames,
        meter: &Meter,
    ) -> Result<Self> {
        let (mut inputs, mut seen) = (Self::default(), HashSet::new());
        let unknown = |name| {
            ErrorCode::Usage.error(format!(
                "--empty-as {name}: only nuclei, trufflehog and gitleaks write nothing for a clean scan"
            ))
        };
        let empty_as = options
            .empty_as
            .as_ref()
            .map(|name| Format::silent_when_clean(name).ok_or_else(|| unknown(name)))
            .transpose()?;
        for path in &options.inputs {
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
                        let reading = evlock_findings::read(&file.name, &original, &bytes, empty_as);
                        let something_else = reading.as_ref().map_or_else(
                            |error| matches!(error, ReadError::NotFindings(_)),
                            |read| read.doubtful,
                        );
                        // A clean scan is still a scan.
                        let is_clean =
                            |read: &FindingsFile| read.findings.is_empty() && read.format != Format::Review;
                        let something_else = something_else && !reading.as_ref().is_ok_and(is_clean);
                        if file.from_folder && something_else {
                            inputs.passed_over.push(file.name);
                            continue;
                        }
                        let mut subjects = reading
                            .iter()
                            .flat_map(|read| &read.findings)
                            .map(|finding| finding.subject.as_deref());
                        let sha256 = match subjects
                            .any(|subject| matches!(subject, Some(ScannedItem::Exchanges(_))))
                        {
                            // It is its own findings' evidence.
                            true => gatherer.keep(&original, &file.name, &bytes)?.record().sha256,
                            false => staging.write(&original, &bytes)?,
                        };
                        let mut record = InputRecord::named(file.name);
                        record.sha256 = Some(sha256);
                        record.original = Some(original);
                        inputs.first_error =
                            inputs.first_error.or(reading.as_ref().err().map(ReadError::code));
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
        if let Some(code) = inputs.first_error.filter(|_| errors.len() == inputs.records.len()) {
            return Err(code.error(errors.join("; ")));
        }
        if let ([], [first, ..]) = (&inputs.records[..], &inputs.passed_over[..])
            && !inputs.passed_over.iter().all(|name| name.to_lowercase().ends_with(".md"))
        {
            return Err(ErrorCode::Unsupported.error(format!(
                "no file holds findings that evlock reads; name one, such as {first}, to see why"
            )));
        }
        Ok(inputs)
    }

    fn unopened(&mut self, name: String, cause: Cause) {
        self.first_error.get_or_insert(cause.code());
        let mut record = InputRecord::named(name);
        record.error = Some(cause.into());
        self.records.push(record);
    }
}
