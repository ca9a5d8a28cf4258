//! `evlock bundle verify`: walks the seven links of the chain of custody.

mod claims;
mod contents;
mod docket;
mod files;
mod listing;
mod notes;
mod reports;
mod sources;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use contents::Contents;
use evlock_core::{Docket, Error, Result};
use evlock_store::{
    Budgets, Intake, Meter, Repository, Root,
    bundle::{Bundle, MANIFEST, signature::AllowedSigners},
    input::read_settings,
};
use listing::Listing;
use notes::Notes;

use super::{Integrity, Link, Verification};
use crate::{
    Run,
    judging::Conclusion,
    judging::{Files, in_parallel},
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
}

/// Verifies a bundle's folder or zip file. A broken bundle is a result; an error means that the
/// path or an option could not be read.
pub fn verify(path: impl AsRef<Path>, options: &VerifyOptions) -> Result<Verification> {
    Ok(walk(path.as_ref(), options)?.0)
}

/// A bundle whose core files could be read.
pub(crate) struct Walked {
    pub bundle: Bundle,
    pub listing: Listing,
    pub contents: Contents,
    /// The files whose digests hold.
    pub files: Files,
    /// For each claim that could not be checked to the end, the lowest link that was not.
    pub unchecked: Vec<Option<Link>>,
    /// The claims as read again, if their inputs are at hand.
    pub docket: Option<Box<dyn Docket>>,
    /// What the last link drew from them, if all below it held.
    pub conclusion: Option<Conclusion>,
}

impl Walked {
    pub fn is_whole(&self) -> bool {
        self.listing.withheld.is_empty()
            && self.unchecked.iter().all(Option::is_none)
            && self.conclusion.is_some()
    }
}

/// Verifies a bundle that another command is about to rely on.
pub(crate) fn require_intact(path: &Path, options: &VerifyOptions) -> Result<Walked> {
    match walk(path, options)? {
        (verification, _) if verification.result == Integrity::Broken => {
            let failure = &verification.failures[0];
            Err(Error::Broken(format!(
                "{} is broken at {}: {}",
                path.display(),
                failure.link,
                failure.message
            )))
        }
        (_, Some(walked)) => Ok(walked),
        (_, None) => Err(Error::Input(format!(
            "{} is not a bundle that this version of evlock can read",
            path.display()
        ))),
    }
}

pub(super) fn walk(path: &Path, options: &VerifyOptions) -> Result<(Verification, Option<Walked>)> {
    let parse_signers = |path: &PathBuf| {
        AllowedSigners::parse(&read_settings(path)?).map_err(|cause| Error::at(path.display(), cause))
    };
    let signers = options.allowed_signers.as_ref().map(parse_signers).transpose()?;
    if options.allowed_signers.as_ref().is_some_and(|signers| lies_inside(signers, path)) {
        return Err(Error::Input("the list of trusted signers must come from outside the bundle".into()));
    }
    let root = options.root.as_ref().map(|root| Root::new(root, "root")).transpose()?;
    let mut notes = Notes::new(signers.is_some());
    if let Some(kind) = contents::lone_file(path) {
        notes.leave_unchecked(
            Link::Manifest,
            format!("this is a lone {kind}: the manifest and the evidence are not at hand"),
        );
        return Ok((notes.conclude(None), None));
    }
    let walked = in_parallel(|| {
        let meter = Arc::new(Meter::start(Budgets::default()));
        let beside =
            Beside { root: root.as_ref(), signers: signers.as_ref(), intake: Intake::new(meter.clone()) };
        let Some(mut walked) = check_files(path, &beside, options.files_only, &mut notes)? else {
            return Ok(None);
        };
        let Walked { listing, contents, files, docket, .. } = &walked;
        let unchecked = claims::check(listing, contents, files, docket.as_deref(), &mut notes)?;
        match (options.repo.as_deref(), &contents.record.plan.repository) {
            (Some(repo), Some(state)) => {
                let revision = state.commit.as_deref().filter(|_| state.dirty == Some(false));
                let repository = Repository::open_at(repo, revision)?;
                sources::compare_with_source(contents, &repository, &beside.intake, &meter, &mut notes)?;
            }
            _ => sources::note_unproven_searches(contents, &mut notes),
        }
        sources::search_again(contents, files, &mut notes)?;
        walked.conclusion = reports::check(listing, contents, files, docket.as_deref(), &mut notes)?;
        Ok(Some(Walked { unchecked, ..walked }))
    })?;
    Ok((notes.conclude(walked.as_ref()), walked))
}

fn lies_inside(inner: &Path, outer: &Path) -> bool {
    matches!((inner.canonicalize(), outer.canonicalize()), (Ok(inner), Ok(outer)) if inner.starts_with(&outer))
}

/// What the first two links need beside the bundle.
struct Beside<'a> {
    root: Option<&'a Root>,
    signers: Option<&'a AllowedSigners>,
    intake: Intake,
}

/// Links 1 and 2, and the claims as read again. None has been checked yet.
fn check_files(
    path: &Path,
    beside: &Beside<'_>,
    files_only: bool,
    notes: &mut Notes,
) -> Result<Option<Walked>> {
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
    reports::check_rerun_script(&files, notes);
    let Some(contents) = contents else { return Ok(None) };
    let docket = docket::read(&contents, &files, notes)?;
    let unchecked = vec![Some(Link::Span); contents.verdict.claims.len()];
    Ok(Some(Walked { bundle, listing, contents, files, unchecked, docket, conclusion: None }))
}

/// Opens the bundle that this process has just sealed, which need not be judged again.
pub(super) fn reopen(run: &Run) -> Result<Walked> {
    let root = run.root.as_deref().map(|root| Root::new(root, "root")).transpose()?;
    let intake = Intake::new(Arc::new(Meter::start(Budgets::default())));
    let (beside, mut notes) = (Beside { root: root.as_ref(), signers: None, intake }, Notes::new(false));
    let walked = in_parallel(|| check_files(&run.bundle, &beside, false, &mut notes))?;
    walked
        .filter(|walked| notes.failures.is_empty() && walked.contents.verdict == run.verdict)
        .ok_or_else(|| Error::Broken(format!("{} changed after it was sealed", run.bundle.display())))
}
