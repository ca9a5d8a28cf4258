//! A report with all that comes with it, and the maintainer's own files.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use evlock_core::{Error, ErrorCode, Result};
use evlock_store::{
    Refusal, Root, Unignored,
    bundle::parent_of,
    describe,
    input::{read_at_most, read_settings},
    is_plain_relative,
};
use evlock_triage::{
    LARGEST_ATTACHMENT, LARGEST_REPORT, Report, Supplied, TriagePlan,
    lab::{HostPaths, Recipe, Source},
};

use super::TriageOptions;

pub(super) const RECIPE: &str = ".evlock/recipe.yml";
pub(super) const POLICY: &str = ".evlock/policy.yml";
const HINTS: [&str; 3] = ["SECURITY.md", ".github/SECURITY.md", "docs/SECURITY.md"];
const LARGEST_OWN_FILE: u64 = 4 << 20;
const MOST_ATTACHED: u64 = 256 << 20;

/// A file's name as the user knows it, and its bytes.
#[derive(Debug, Clone)]
pub(super) struct NamedFile(pub String, pub Vec<u8>);

/// The maintainer's files.
#[derive(Clone, Default)]
pub(super) struct MaintainerFiles {
    pub recipe: Option<NamedFile>,
    pub policy: Option<NamedFile>,
    pub hints: Option<NamedFile>,
    pub property: Option<NamedFile>,
    /// Folders that the recipe names.
    pub dependencies: Vec<PathBuf>,
    /// For a recipe that names none.
    pub image: Option<String>,
}

pub(super) struct Submission {
    pub report: NamedFile,
    pub attachments: Vec<NamedFile>,
    pub refused: Vec<String>,
    /// A plan that was drafted earlier, under its model's name.
    pub draft: Option<NamedFile>,
    pub supplied: Supplied,
    pub maintainer: MaintainerFiles,
    pub target: Option<Source>,
    pub compare: Option<Source>,
    pub target_from_report: bool,
    pub host_paths: HostPaths,
}

/// The folders that the target and its comparison come from, with what git does not ignore in each.
pub(super) struct Checkouts(Vec<(PathBuf, OnceCell<Result<Option<Unignored>>>)>);

impl Checkouts {
    pub fn new<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(
            folders
                .into_iter()
                .filter_map(|folder| Some((folder.canonicalize().ok()?, OnceCell::new())))
                .collect(),
        )
    }

    /// Whether `name` in `folder` is ignored in one of them. That does not count in a folder that is
    /// itself no part of the target, such as an ignored inbox of reports.
    fn ignore(&self, folder: &Path, name: &str) -> Result<bool> {
        let folder = folder.canonicalize().map_err(|error| Error::at(folder.display(), describe(&error)))?;
        for (top, unignored) in &self.0 {
            let below = |path: &Path| Some(path.strip_prefix(top).ok()?.to_string_lossy().into_owned());
            let Some(file) = below(&folder.join(name)) else { continue };
            let list = || {
                Unignored::in_folder(&Root::new(top, "repository")?)
                    .map_err(|cause| Error::at(top.display(), cause))
            };
            if let Some(unignored) = unignored.get_or_init(list).as_ref().map_err(Clone::clone)?
                && !unignored.has(&file)
                && below(&folder).is_none_or(|folder| folder.is_empty() || unignored.has(&folder))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn read_named(path: &Path, limit: u64) -> Result<NamedFile> {
    let opened = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => Err(ErrorCode::Unreadable.because("it is not a regular file")),
        _ => std::fs::File::open(path).map_err(|error| describe(&error)),
    };
    let bytes = opened.and_then(|file| read_at_most(file, limit));
    Ok(NamedFile(name_of(path), bytes.map_err(|cause| Error::at(path.display(), cause))?))
}

impl Submission {
    pub fn read_report(path: &Path, supplied: &Supplied) -> Result<(NamedFile, Report)> {
        let file = read_named(path, LARGEST_REPORT)?;
        let report = Report::read(&file.0, &file.1, None, supplied)
            .map_err(|cause| Error::at(path.display(), cause))?;
        Ok((file, report))
    }

    /// Adds the files that were given, and those beside the report that it names.
    pub fn attach(
        &mut self,
        path: &Path,
        report: &Report,
        given: &[PathBuf],
        checkouts: &Checkouts,
    ) -> Result<()> {
        let wanted = report.files_beside();
        for path in given {
            let NamedFile(name, bytes) = read_named(path, LARGEST_ATTACHMENT)?;
            let declared = wanted
                .iter()
                .find(|(wanted, declared)| *declared && wanted.rsplit('/').next() == Some(&name));
            self.attachments.push(NamedFile(declared.map_or(name, |(wanted, _)| wanted.clone()), bytes));
            self.check_total(path)?;
        }
        let beside = Root::new(parent_of(path), "the report's folder")?;
        for (name, is_declared) in wanted {
            let in_target = || {
                self.target
                    .as_ref()
                    .is_some_and(|target| target.folder.join(&name).symlink_metadata().is_ok())
            };
            if self.attachments.iter().any(|attached| attached.0 == name)
                || !is_declared && (name == self.report.0 || in_target())
            {
                continue;
            }
            // A report that is saved in a home folder must not be able to name the keys there.
            let is_reachable = is_plain_relative(&name) && !name.split('/').any(|part| part.starts_with('.'));
            let opened = if is_reachable { beside.open(&name) } else { Err(Refusal::Leaves) };
            if opened.is_ok() && checkouts.ignore(parent_of(path), &name)? {
                let why = format!(
                    "the input {name} is a file of the checkout that git ignores; only --attach can give it"
                );
                self.refused.extend(is_declared.then_some(why));
                continue;
            }
            match opened.map(|file| read_at_most(file, LARGEST_ATTACHMENT)) {
                Ok(Ok(bytes)) => self.attachments.push(NamedFile(name, bytes)),
                Ok(Err(cause)) => self.refused.push(format!("the input {name} was not read: {cause}")),
                Err(Refusal::Missing) => {}
                Err(_) if !is_declared => {}
                Err(Refusal::Leaves) => self
                    .refused
                    .push(format!("the input {name} is hidden, or lies outside the report's folder")),
                Err(refusal) => self.refused.push(format!("the input {name} {refusal}")),
            }
            self.check_total(path)?;
        }
        Ok(())
    }

    fn check_total(&self, path: &Path) -> Result<()> {
        if self.attachments.iter().map(|attached| attached.1.len() as u64).sum::<u64>() > MOST_ATTACHED {
            return Err(Error::at(
                path.display(),
                ErrorCode::OverLimit.because("the attachments pass the limit of 256 MiB in all"),
            ));
        }
        Ok(())
    }
}

impl MaintainerFiles {
    /// From the flags, and else from the working tree of `checkout`; never from the ref under test.
    pub fn read(
        options: &TriageOptions,
        checkout: Option<&Path>,
        report: &Report,
        checkouts: &Checkouts,
    ) -> Result<Self> {
        let root = checkout.map(|checkout| Root::new(checkout, "repository")).transpose()?;
        let own = |path: &str| match root.as_ref().map(|root| root.open(path)) {
            None | Some(Err(Refusal::Missing)) => Ok(None),
            Some(opened) => (opened
                .map_err(|refusal| refusal.code().because(format!("it {refusal}")))
                .and_then(|file| read_at_most(file, LARGEST_OWN_FILE)))
            .map(|bytes| Some(NamedFile(path.into(), bytes)))
            .map_err(|cause| Error::at(path, cause)),
        };
        let given = |path: &Option<PathBuf>| {
            path.as_deref().map(|path| Ok(NamedFile(name_of(path), read_settings(path)?))).transpose()
        };
        let or_own = |flag, path| given(flag)?.map_or_else(|| own(path), |file| Ok(Some(file)));
        let mut maintainer = Self {
            recipe: or_own(&options.recipe, RECIPE)?,
            policy: or_own(&options.scope, POLICY)?,
            ..Self::default()
        };
        if maintainer.policy.is_none() {
            let is_shared = |NamedFile(name, _): &NamedFile| {
                checkout.is_some_and(|top| checkouts.ignore(top, name) == Ok(false))
            };
            maintainer.hints = HINTS.iter().find_map(|path| own(path).ok().flatten().filter(is_shared));
        }
        let recipe = maintainer.recipe()?;
        maintainer.property = given(&options.property)?;
        if let (None, Some(name)) = (&maintainer.property, TriagePlan::property_wanted(report)) {
            let only = || recipe.properties.iter().next().filter(|_| recipe.properties.len() == 1);
            if let Some((name, script)) = recipe.properties.get_key_value(name).or_else(only) {
                let file = is_plain_relative(script).then(|| own(script).ok().flatten()).flatten();
                maintainer.property =
                    Some(file.unwrap_or(NamedFile(format!("{name}.sh"), script.clone().into())));
            }
        }
        let base = options.recipe.as_deref().map(parent_of).or(checkout).unwrap_or(Path::new("."));
        for folder in &recipe.dependencies {
            let is_inside = base
                .join(folder)
                .canonicalize()
                .ok()
                .zip(base.canonicalize().ok())
                .is_none_or(|(folder, base)| folder.starts_with(base));
            if !is_inside && options.recipe.is_none() {
                return Err(ErrorCode::NotAllowed.error(format!(
                    "{RECIPE} names {folder}, outside the checkout; only --deps or --recipe can show that to the sandbox"
                )));
            }
            maintainer.dependencies.push(base.join(folder));
        }
        Ok(maintainer)
    }

    pub fn recipe(&self) -> Result<Recipe> {
        let parse =
            |NamedFile(name, bytes): &NamedFile| Recipe::parse(bytes).map_err(|cause| Error::at(name, cause));
        self.recipe.as_ref().map_or(Ok(Recipe::default()), parse)
    }
}
