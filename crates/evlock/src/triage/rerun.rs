//! `evlock bundle rerun`: runs a bundle's plan again, and seals the result beside it.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use evlock_core::{Error, ErrorCode, Result};
use evlock_triage::{
    Revision, TriageSettings,
    lab::{HostPaths, Package, Source},
};

use super::{
    TriageOptions,
    session::Session,
    submission::{MaintainerFiles, NamedFile, Submission},
};
use crate::{
    Run,
    bundle::{VerifyOptions, Walked, require_intact},
    judging::in_parallel,
    kind::RunKind,
};

/// Runs the plan of the bundle at `options.report` again, under the bundle's own recipe and policy.
/// The bundle may be a stranger's, so only `options` can fetch or show a folder to the sandbox.
pub fn rerun(options: &TriageOptions) -> Result<Run> {
    let (path, walked) = (&options.report, require_intact(&options.report, &VerifyOptions::default())?);
    let RunKind::Triage(settings) = &walked.contents.record.plan.settings else {
        return Err(ErrorCode::Usage
            .error(format!("{} is not a triage's bundle, so it has nothing to run", path.display())));
    };
    let named = |path: &String| -> Result<NamedFile> {
        let file = walked.files.get(path).ok_or_else(|| Error::NotAtHand(path.clone()))?;
        Ok(NamedFile(file.source().into(), file.bytes()?.into()))
    };
    let optional = |path: &Option<String>| path.as_ref().map(named).transpose();
    let mut options = options.clone();
    options.run.policy = walked.contents.record.policy.clone();
    let out = options.run.out.clone().map_or_else(|| sibling(path), Ok)?;
    in_parallel(|| {
        let mut session = Session::start(&options)?;
        let maintainer = MaintainerFiles {
            recipe: optional(&settings.recipe)?,
            policy: optional(&settings.policy)?,
            hints: optional(&settings.hints)?,
            property: optional(&settings.property)?,
            ..MaintainerFiles::default()
        };
        let mut submission = Submission {
            report: named(&settings.report)?,
            attachments: settings
                .attachments
                .iter()
                .map(|attached| named(&attached.original))
                .collect::<Result<_>>()?,
            refused: settings.refused.clone(),
            draft: optional(&settings.draft)?,
            supplied: settings.supplied.clone(),
            target: settings
                .target
                .as_ref()
                .map(|recorded| target(&session, &walked, recorded, &maintainer))
                .transpose()?,
            compare: compared(&session, &walked, settings, &maintainer)?,
            maintainer,
            host_paths: HostPaths::default(),
            target_from_report: settings.target_from_report && session.checkout.is_none(),
        };
        session.run(&mut submission, Some(&out))
    })
}

/// `NAME-rerun-1` beside the bundle, or the first such name that is free.
fn sibling(bundle: &Path) -> Result<PathBuf> {
    let whole = bundle
        .canonicalize()
        .map_err(|_| ErrorCode::Unreadable.error(format!("{} cannot be resolved", bundle.display())))?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let stem = name.split("-rerun-").next().unwrap_or_default().trim_end_matches(".zip");
    let mut names = (1..).map(|number| whole.with_file_name(format!("{stem}-rerun-{number}")));
    Ok(names.find(|path| path.symlink_metadata().is_err()).unwrap_or_default())
}

/// What `--ref` names, or else the recorded version: from the checkout if one is named.
fn target(
    session: &Session<'_>,
    walked: &Walked,
    recorded: &Revision,
    maintainer: &MaintainerFiles,
) -> Result<Source> {
    if let Some(package) = &session.package {
        return session.fetch(package, maintainer);
    }
    if let Some(package) = package_of(recorded).filter(|_| session.checkout.is_none()) {
        return refetched(session, &package, recorded, maintainer);
    }
    let advice = "name a checkout with EVLOCK_REPO or --repo";
    match (&session.checkout, session.options.revision.as_deref()) {
        (checkout, Some(other)) => {
            let checkout = checkout.clone().or_else(|| session.cache.checkout_of(recorded.sha256));
            let lacking =
                || ErrorCode::NotFound.error(format!("the source of {other} is not in the bundle; {advice}"));
            session.export(&checkout.ok_or_else(lacking)?, Some(other))
        }
        (Some(checkout), None) => from_checkout(session, checkout, recorded),
        (None, None) => kept(session, walked, recorded)?.ok_or_else(|| absent(recorded, advice)),
    }
}

/// What `--compare` names, or else the recorded version if there is one.
fn compared(
    session: &Session<'_>,
    walked: &Walked,
    settings: &TriageSettings,
    maintainer: &MaintainerFiles,
) -> Result<Option<Source>> {
    let (recorded, given) = (settings.compare.as_ref(), session.options.compare.as_deref());
    let fetched = settings.target.as_ref().and_then(package_of).filter(|_| session.options.allow_fetch);
    if let (Some(package), Some(name), None) = (session.package.clone().or(fetched), given, &session.checkout)
    {
        return session.compared_with(&package, name, maintainer).map(Some);
    }
    if let (None, Some((recorded, package))) = (given, recorded.zip(recorded.and_then(package_of))) {
        return refetched(session, &package, recorded, maintainer).map(Some);
    }
    match (session.options.compare.as_deref(), recorded, &session.checkout) {
        (Some(name), _, Some(checkout)) => session.export_compared(checkout, name).map(Some),
        (Some(folder), _, None) if Path::new(folder).is_dir() => {
            session.cache.export(Path::new(folder), None).map(Some)
        }
        (Some(name), _, None) => {
            Err(ErrorCode::Usage.error(format!("--compare {name} is no folder, and a revision needs --repo")))
        }
        (None, None, _) => Ok(None),
        (None, Some(recorded), Some(checkout)) if recorded.commit.is_some() => {
            from_checkout(session, checkout, recorded).map(Some)
        }
        (None, Some(recorded), _) => {
            let advice = "name the version to compare with --compare";
            kept(session, walked, recorded)?.ok_or_else(|| absent(recorded, advice)).map(Some)
        }
    }
}

fn package_of(recorded: &Revision) -> Option<Package> {
    recorded.name.parse().ok().filter(|_| recorded.is_package)
}

/// A bundle may name any package, so only a flag fetches it.
fn refetched(
    session: &Session<'_>,
    package: &Package,
    recorded: &Revision,
    maintainer: &MaintainerFiles,
) -> Result<Source> {
    if !session.options.allow_fetch && session.package.is_none() {
        return Err(
            ErrorCode::Usage.error(format!("the bundle's target is {package}; --allow-fetch installs it"))
        );
    }
    let mut source = session.fetch(package, maintainer)?;
    source.in_place_of = Some(recorded.sha256).filter(|recorded| *recorded != source.sha256);
    Ok(source)
}

/// The recorded commit, or else the folder as it stands.
fn from_checkout(session: &Session<'_>, checkout: &Path, recorded: &Revision) -> Result<Source> {
    let mut source = session.export(checkout, recorded.commit.as_deref())?;
    if recorded.commit.is_some() {
        source.name.clone_from(&recorded.name);
    }
    source.in_place_of = Some(recorded.sha256).filter(|recorded| *recorded != source.sha256);
    Ok(source)
}

/// From the bundle's archive, or else from the cache.
fn kept(session: &Session<'_>, walked: &Walked, recorded: &Revision) -> Result<Option<Source>> {
    let (name, commit, cache) = (&recorded.name, recorded.commit.clone(), &session.cache);
    let mut source = match recorded.archive.as_ref().and_then(|path| walked.files.get(path)) {
        Some(archive) => Some(cache.add(name, commit, |to| {
            let mut written = Ok(());
            let scanned = archive.scan(archive.whole(), 0, |_, bytes, _| {
                written = to.write_all(bytes);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            scanned.map_err(std::io::Error::other).and(written)
        })?),
        None => cache.source(name, commit, recorded.sha256),
    };
    source.iter_mut().for_each(|source| source.based_on.clone_from(&recorded.based_on));
    Ok(source)
}

fn absent(recorded: &Revision, advice: &str) -> Error {
    let commit = recorded.commit.as_ref().or(recorded.based_on.as_ref().map(|base| &base.commit));
    ErrorCode::NotFound.error(format!(
        "the source of {}{} is not in the bundle; {advice}, or ask for a bundle made with --include-source",
        recorded.name,
        commit.map(|commit| format!(" (commit {commit})")).unwrap_or_default()
    ))
}
