//! `evlock bundle rerun`: runs a bundle's plan again, and seals the result beside it.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use evlock_core::{Error, Result};
use evlock_triage::Revision;

use super::{
    TriageOptions,
    session::Session,
    submission::{House, Named, Submission},
};
use crate::{
    Run,
    bundle::{VerifyOptions, Walked, require_intact},
    judging::in_parallel,
    kind::Kind,
};

/// Runs the plan of the bundle at `options.report` again, under the bundle's own recipe and policy.
/// The bundle may be a stranger's, so only `options` can fetch or show a folder to the sandbox.
pub fn rerun(options: &TriageOptions) -> Result<Run> {
    let (path, walked) = (&options.report, require_intact(&options.report, &VerifyOptions::default())?);
    let Kind::Triage(settings) = &walked.contents.record.plan.settings else {
        return Err(Error::Input(format!(
            "{} is not a triage's bundle, so it has nothing to run",
            path.display()
        )));
    };
    let named = |path: &String| -> Result<Named> {
        let file = walked.files.get(path).ok_or_else(|| Error::NotAtHand(path.clone()))?;
        Ok(Named(file.source().into(), file.bytes()?.into()))
    };
    let optional = |path: &Option<String>| path.as_ref().map(named).transpose();
    let mut options = options.clone();
    options.run.policy = walked.contents.record.policy.clone();
    let out = options.run.out.clone().map_or_else(|| sibling(path), Ok)?;
    in_parallel(|| {
        let mut session = Session::start(&options)?;
        let find = |recorded: &Revision, other: Option<&str>| source(&session, &walked, recorded, other);
        let submission = Submission {
            report: named(&settings.report)?,
            attachments: settings
                .attachments
                .iter()
                .map(|attached| named(&attached.original))
                .collect::<Result<_>>()?,
            refused: settings.refused.clone(),
            draft: optional(&settings.draft)?,
            house: House {
                recipe: optional(&settings.recipe)?,
                policy: optional(&settings.policy)?,
                hints: optional(&settings.hints)?,
                property: optional(&settings.property)?,
                dependencies: Vec::new(),
            },
            target: settings
                .target
                .as_ref()
                .map(|target| find(target, options.revision.as_deref()))
                .transpose()?,
            compare: settings.compare.as_ref().map(|compare| find(compare, None)).transpose()?,
            target_from_report: settings.target_from_report && session.checkout.is_none(),
        };
        session.run(&submission, Some(&out))
    })
}

/// `NAME-rerun-1` beside the bundle, or the first such name that is free.
fn sibling(bundle: &Path) -> Result<PathBuf> {
    let whole = bundle
        .canonicalize()
        .map_err(|_| Error::Input(format!("{} cannot be resolved", bundle.display())))?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let stem = name.split("-rerun-").next().unwrap_or_default().trim_end_matches(".zip");
    let mut names = (1..).map(|number| whole.with_file_name(format!("{stem}-rerun-{number}")));
    Ok(names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default())
}

/// The recorded version, or the `other` revision: from the checkout if one is named, else from the
/// cache or the bundle.
fn source(
    session: &Session<'_>,
    walked: &Walked,
    recorded: &Revision,
    other: Option<&str>,
) -> Result<evlock_triage::lab::Source> {
    let (name, commit, cache) = (&recorded.name, &recorded.commit, &session.cache);
    let needs_checkout = || {
        Error::Input(format!(
            "the source of {} is not in the bundle; name a checkout with EVLOCK_REPO or --repo",
            other.unwrap_or(name)
        ))
    };
    let is_target = matches!(&walked.contents.record.plan.settings, Kind::Triage(settings) if settings.target.as_ref() == Some(recorded));
    match (&session.checkout, other) {
        (checkout, Some(other)) => {
            let checkout =
                checkout.clone().or_else(|| cache.checkout_of(recorded.sha256)).ok_or_else(needs_checkout)?;
            return session.export(&checkout, Some(other));
        }
        (Some(checkout), None) if commit.is_some() => {
            return Ok(evlock_triage::lab::Source {
                name: name.clone(),
                ..session.export(checkout, commit.as_deref())?
            });
        }
        (Some(checkout), None) if is_target => return session.export(checkout, None),
        _ => {}
    }
    match recorded.archive.as_ref().and_then(|path| walked.files.get(path)) {
        Some(archive) => cache.add(name, commit.clone(), |to| {
            let mut written = Ok(());
            let scanned = archive.scan(archive.whole(), 0, |_, bytes, _| {
                written = to.write_all(bytes);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            scanned.map_err(std::io::Error::other).and(written)
        }),
        None => cache.source(name, commit.clone(), recorded.sha256).ok_or_else(needs_checkout),
    }
}
