//! `evlock bundle verify`: walks the seven links of the chain of custody.

mod contents;
mod docket;
mod files;
mod listing;
mod notes;
mod partial_record;
mod recorded;
mod rejudge;
mod replay;
mod reports;
mod sources;
mod walked;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use contents::Contents;
use evlock_core::{Docket, Error, ErrorCode, Place, Result};
use evlock_store::{
    Answer, Budgets, Gatherer, Intake, Meter, Question, Replay, Repository, Root,
    bundle::{Bundle, MANIFEST, signature::AllowedSigners},
    input::read_settings,
};
use listing::Listing;
use notes::Notes;
use partial_record::{PartialRecord, Sources};
use walked::Checked;
pub(crate) use walked::Walked;

use super::{Integrity, Link, Verification};
use crate::{
    Run, VERSION,
    judging::{Files, in_parallel},
    redaction::Redaction,
};

/// What is at hand beside the bundle.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Where evidence that was kept by reference lies.
    pub root: Option<PathBuf>,
    /// The checkout, to show that the retained files are its files and the recorded searches complete.
    pub repo: Option<PathBuf>,
    /// An OpenSSH `allowed_signers` file. With it, anything but a trusted signature is broken.
    pub allowed_signers: Option<PathBuf>,
    /// Whether to stop after the signature and the files' digests. The result is then partial at best.
    pub files_only: bool,
    /// Whether a claim that the sender's own models, rules, mapping, host, zone or policy decided is broken.
    pub built_in_only: bool,
}

/// Verifies a bundle's folder or zip file. A broken bundle is a result; an error means that the
/// path or an option could not be read.
pub fn verify(path: impl AsRef<Path>, options: &VerifyOptions) -> Result<Verification> {
    Ok(walk(path.as_ref(), options)?.map_or_else(|stopped| *stopped, |walked| walked.verification))
}

/// Verifies a bundle that another command is about to rely on.
pub(crate) fn require_intact(path: &Path, options: &VerifyOptions) -> Result<Walked> {
    let walked = walk(path, options)?;
    let verification = walked.as_ref().map_or_else(|stopped| &**stopped, |walked| &walked.verification);
    if let (Integrity::Broken, [failure, ..]) = (verification.result, &verification.failures[..]) {
        return Err(Error::Broken(format!(
            "{} is broken at {}: {}",
            path.display(),
            failure.link,
            failure.message
        )));
    }
    walked.map_err(|_| {
        ErrorCode::Unsupported
            .error(format!("{} is not a bundle that this version of evlock can read", path.display()))
    })
}

/// The inner error is the result for a bundle whose claims were not reached.
pub(super) fn walk(path: &Path, options: &VerifyOptions) -> Result<Result<Walked, Box<Verification>>> {
    let parse_signers = |path: &PathBuf| {
        AllowedSigners::parse(&read_settings(path)?).map_err(|cause| Error::at(path.display(), cause))
    };
    let signers = options.allowed_signers.as_ref().map(parse_signers).transpose()?;
    if options.allowed_signers.as_ref().is_some_and(|signers| lies_inside(signers, path)) {
        return Err(
            ErrorCode::NotAllowed.error("the list of trusted signers must come from outside the bundle")
        );
    }
    let root = options.root.as_ref().map(|root| Root::new(root, "root")).transpose()?;
    let mut notes = Notes::new(signers.is_some());
    if let Some(kind) = contents::lone_file(path) {
        notes.leave_unchecked(
            Link::Manifest,
            format!("this is a lone {kind}: the manifest and the evidence are not at hand"),
        );
        return Ok(Err(notes.conclude(&[], Vec::new()).into()));
    }
    in_parallel(|| {
        let beside = Expectations::new(root.as_ref(), signers.as_ref());
        match check_files(path, &beside, options.files_only, &mut notes)? {
            Some(opened) => opened.check_claims(options, &beside, notes).map(Ok),
            None => Ok(Err(notes.conclude(&[], Vec::new()).into())),
        }
    })
}

fn lies_inside(inner: &Path, outer: &Path) -> bool {
    matches!((inner.canonicalize(), outer.canonicalize()), (Ok(inner), Ok(outer)) if inner.starts_with(&outer))
}

/// What the first two links need beside the bundle.
struct Expectations<'a> {
    root: Option<&'a Root>,
    signers: Option<&'a AllowedSigners>,
    meter: Arc<Meter>,
    intake: Intake,
}

impl<'a> Expectations<'a> {
    fn new(root: Option<&'a Root>, signers: Option<&'a AllowedSigners>) -> Self {
        let meter = Arc::new(Meter::start(Budgets::default()));
        Self { root, signers, intake: Intake::new(meter.clone()), meter }
    }
}

/// A bundle that has been through links 1 and 2.
struct Opened {
    bundle: Bundle,
    listing: Listing,
    contents: Contents,
    files: Files,
}

fn check_files(
    path: &Path,
    beside: &Expectations<'_>,
    files_only: bool,
    notes: &mut Notes,
) -> Result<Option<Opened>> {
    let bundle = match Bundle::open(path)? {
        Ok(bundle) => bundle,
        Err(damage) => return Ok(notes.stop(Link::Manifest, MANIFEST, damage)),
    };
    let listing =
        Listing::read(&bundle, beside.signers, notes).map_err(|cause| Error::at(path.display(), cause))?;
    let Some(listing) = listing else { return Ok(None) };
    if files_only {
        notes.leave_unchecked(Link::Span, "only the files were checked, as was asked".into());
    }
    let manifest = listing.manifest.as_ref().filter(|_| !files_only);
    let contents = manifest.and_then(|manifest| Contents::read(&bundle, &listing, manifest, notes));
    let files = files::check(&bundle, &listing, contents.as_ref(), beside.root, &beside.intake, notes)?;
    reports::check_rerun_script(&files, notes.tool_version.as_deref() == Some(VERSION), notes);
    Ok(contents.map(|contents| Opened { bundle, listing, contents, files }))
}

impl Opened {
    fn replay(&self) -> Replay<'_> {
        let record = &self.contents.record;
        Replay::new(&record.lookups, &self.files, record.plan.repository.is_some())
    }

    fn redaction(&self, docket: Option<&dyn Docket>) -> Result<Redaction> {
        let findings = docket.map(|docket| docket.findings()).unwrap_or_default();
        Redaction::learn(&self.contents.record, &findings, &self.contents.verdict.claims, &self.files)
    }

    fn retained_source(&self) -> Vec<&str> {
        let lookups = self.contents.record.lookups.iter();
        Vec::from_iter(lookups.filter_map(|lookup| match (&lookup.question, &lookup.answer) {
            (Question::File { place: Place::Repository, path }, Answer::Found(_)) => Some(path.as_str()),
            _ => None,
        }))
    }

    /// Links 3 to 7. This is the one place that asks which version wrote the bundle.
    fn check_claims(
        self,
        options: &VerifyOptions,
        beside: &Expectations<'_>,
        mut notes: Notes,
    ) -> Result<Walked> {
        let (Self { listing, contents, files, .. }, replay) = (&self, self.replay());
        recorded::tie_to_manifest(listing, contents, &mut notes);
        let repository =
            options.repo.as_deref().zip(contents.record.plan.repository.as_ref()).map(|(repo, state)| {
                let repository = Repository::open_at(
                    repo,
                    state.commit.as_deref().filter(|_| state.dirty == Some(false)),
                )?;
                if contents.same_version && contents.verdict.triage.is_some() {
                    repository.without_ignored()
                } else {
                    Ok(repository)
                }
            });
        let repository = repository.transpose()?;
        let index = sources::case_index(contents, &replay, &mut notes)?;
        let (docket, redaction, checked, rejudged);
        if contents.same_version {
            docket = docket::read(contents, files, &replay, &mut notes)?;
            redaction = self.redaction(docket.as_deref())?;
            let (docket, redactor) = (docket.as_deref(), &redaction.redactor);
            checked = replay::Replayer { contents, files, docket, materials: &replay, redactor }
                .check(&mut notes)?;
            sources::search_again(&replay, index.as_ref(), repository.as_ref(), &beside.meter, &mut notes)?;
            rejudged = None;
        } else {
            let source =
                repository.as_ref().map(|found| Gatherer::unsealed(None, Some(found), beside.meter.clone()));
            let retained = &self.retained_source();
            let sources =
                Sources { record: &replay, retained, repository: source.as_ref(), index: index.as_ref() };
            docket = docket::read(contents, files, &PartialRecord::new(sources), &mut notes)?;
            redaction = self.redaction(docket.as_deref())?;
            let (docket, redactor) = (docket.as_deref(), &redaction.redactor);
            let judged =
                rejudge::Rejudger { contents, files, docket, sources, redactor }.check(&mut notes)?;
            (checked, rejudged) = (judged.0, Some(judged.1));
        }
        match &repository {
            Some(repository) => sources::compare_files(contents, repository, &beside.intake, &mut notes)?,
            None => sources::note_unproven_searches(contents, &mut notes),
        }
        // Above a broken link nothing counts, and every report would only repeat the same fault.
        if notes.failures.is_empty() {
            recorded::check_agreement(contents, &mut notes);
        }
        let extras = match contents.same_version && notes.failures.is_empty() {
            true => reports::check(listing, contents, files, docket.as_deref(), &redaction, &mut notes)?,
            false => None,
        };
        let claims = contents.verdict.claims.briefs();
        for (claim, checked) in claims.iter().zip(&checked).filter(|_| options.built_in_only) {
            for premise in &checked.decided_by {
                let why = format!("it rests on the sender's {premise}, and only built-in rules are accepted");
                notes.fail_claim(Link::Check, &claim.id, &why);
            }
        }
        let unchecked = checked.iter().map(|checked| checked.unchecked).collect();
        let verification = notes.conclude(claims, checked);
        drop(replay);
        let Self { bundle, listing, contents, files } = self;
        Ok(Walked {
            bundle,
            listing,
            contents,
            files,
            docket,
            redaction,
            extras,
            unchecked,
            rejudged,
            verification,
        })
    }
}

/// A bundle's inputs and evidence, and what must not be passed on from them.
pub(super) struct Reopened {
    pub docket: Option<Box<dyn Docket>>,
    pub files: Files,
    pub redaction: Redaction,
}

/// For the bundle that this process has just sealed, which need not be judged again.
pub(super) fn reopen(run: &Run) -> Result<Reopened> {
    let root = run.root.as_deref().map(|root| Root::new(root, "root")).transpose()?;
    let changed = || Error::Broken(format!("{} changed after it was sealed", run.bundle.display()));
    in_parallel(|| {
        let mut notes = Notes::new(false);
        let opened = check_files(&run.bundle, &Expectations::new(root.as_ref(), None), false, &mut notes)?
            .ok_or_else(changed)?;
        let docket = docket::read(&opened.contents, &opened.files, &opened.replay(), &mut notes)?;
        if !notes.failures.is_empty() || opened.contents.verdict.run_id != run.verdict.run_id {
            return Err(changed());
        }
        let redaction = opened.redaction(docket.as_deref())?;
        Ok(Reopened { docket, files: opened.files, redaction })
    })
}
