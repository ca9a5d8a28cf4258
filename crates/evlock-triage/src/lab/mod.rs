//! Builds the target and runs the plan. Nothing here gives a verdict; it only records.

mod cache;
mod consumer;
mod control;
mod detect;
mod host_paths;
mod linking;
mod package;
mod probes;
mod recipe;
mod series;
mod services;
mod upkeep;
mod versions;

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use cache::{Cache, Source};
pub(crate) use control::CALLED;
pub use detect::Dependency;
use detect::Setup;
use evlock_core::{Digest, ErrorCode, Result, data, text::shortened};
use evlock_sandbox::{Observation, Purpose, Sandbox, WORK};
use evlock_store::Meter;
pub use host_paths::HostPaths;
pub use package::Package;
pub use recipe::Recipe;
use series::Series;
pub use upkeep::Cached;

use crate::{
    RecordedRuns, TriagePlan,
    recording::{At, Build},
    report::Oracle,
};

/// A claim of a hang is waited out in every run, so it gets less time by default.
const HANG_MS: u64 = 10_000;

pub struct Lab<'a> {
    pub sandbox: &'a Sandbox,
    pub cache: &'a Cache,
    pub recipe: &'a Recipe,
    pub dependencies: &'a [Dependency],
    pub host_paths: &'a HostPaths,
    pub allow_fetch: bool,
    pub timeout: Option<Duration>,
    pub meter: &'a Meter,
    /// Told the stage, and how many of how many runs are done.
    pub progress: &'a dyn Fn(&'static str, usize, usize),
}

/// A tree that is ready to run in.
struct Built<'a> {
    source: &'a Source,
    folder: PathBuf,
    setup: Setup,
    _lease: cache::Lease,
}

impl Lab<'_> {
    pub fn record(
        &self,
        plan: &TriagePlan,
        target: &Source,
        compare: Option<&Source>,
    ) -> Result<RecordedRuns> {
        let mut limits = self.recipe.run_limits();
        let is_hang = plan.expect.oracles == [Oracle::Timeout] && !self.recipe.sets_time();
        limits.time_ms = self
            .timeout
            .map_or(if is_hang { HANG_MS } else { limits.time_ms }, |time| time.as_millis() as u64);
        let mut recording = RecordedRuns {
            sandbox: Some(self.sandbox.facts.clone()),
            limits: Some(limits),
            ..RecordedRuns::default()
        };
        let Some(built) = self.build(At::Ref, target, &mut recording)? else { return Ok(recording) };
        let (exports, collisions_at_root) = (&built.setup.exports, collisions(plan, &built));
        let is_consumer = (exports.is_package || !collisions_at_root.is_empty())
            && !exports.needs_root(plan, &built.folder.join(cache::TREE));
        recording.folder = Some(if is_consumer { consumer::FOLDER } else { WORK }.into());
        if !is_consumer && !collisions_at_root.is_empty() {
            return Ok(RecordedRuns { collisions: collisions_at_root, ..recording });
        }
        let other =
            compare.map(|source| self.build(At::Compare, source, &mut recording)).transpose()?.flatten();
        let other = other.filter(|other| is_consumer || collisions(plan, other).is_empty());
        Series { lab: self, plan, limits, recording }.run(&built, other.as_ref())
    }

    /// Downloads a package, unless the cache has it.
    pub fn fetch(&self, package: &Package) -> Result<Source> {
        let (name, route) =
            (package.to_string(), detect::FETCH_VARIABLES.map(|name| std::env::var(name).ok()));
        let source = self.cache.published(&data::line(&(&name, route)), &name, |tree| {
            (self.progress)("fetching", 0, 1);
            let setup = Setup::new(tree, Some(package), self.recipe, &[], self.sandbox.facts.backend)?;
            let job = setup.job(Purpose::Fetch, vec![package.download()], self.recipe.build_limits());
            let seen = self.sandbox.run(&job, tree, &setup.mounts, self.meter)?;
            let output = String::from_utf8_lossy(&seen.output);
            let said = Vec::from_iter(output.lines().map(str::trim).filter(|line| !line.is_empty()).take(3))
                .join("; ");
            let failed = || {
                ErrorCode::ToolFailed.error(format!("{name} could not be fetched: {}", shortened(&said, 400)))
            };
            seen.is_clean().then_some(()).ok_or_else(failed)
        })?;
        Ok(Source { package: Some(package.clone()), ..source })
    }

    fn build<'a>(
        &self,
        at: At,
        source: &'a Source,
        recording: &mut RecordedRuns,
    ) -> Result<Option<Built<'a>>> {
        (self.progress)("building", 0, 1);
        let setup = Setup::new(
            &source.folder,
            source.package.as_ref(),
            self.recipe,
            self.dependencies,
            self.sandbox.facts.backend,
        )?;
        let fetch = if self.allow_fetch { setup.fetch.clone() } else { Vec::new() };
        let key = (source.sha256, &fetch, &setup.build, setup.fingerprint(), &self.sandbox.facts);
        let (started, mut failure, mut cached) = (Instant::now(), None, true);
        let built = self.cache.build(Digest::of(data::line(&key)), source, |tree| {
            cached = false;
            setup.link_dependencies(tree)?;
            let mut log = Vec::new();
            for (purpose, steps) in [(Purpose::Fetch, &fetch), (Purpose::Build, &setup.build)]
                .into_iter()
                .filter(|stage| !stage.1.is_empty())
            {
                let job = setup.job(purpose, steps.clone(), self.recipe.build_limits());
                let seen = self.sandbox.run(&job, tree, &setup.mounts, self.meter)?;
                log.extend(&seen.output);
                if !seen.is_clean() {
                    failure = Some(Observation { output: log, ..seen });
                    return Ok(None);
                }
            }
            Ok(Some(log))
        })?;
        let mut log = match &built {
            Some((folder, _)) => fs::read(folder.join(cache::LOG)).unwrap_or_default(),
            None => failure.as_ref().map(|seen| seen.output.clone()).unwrap_or_default(),
        };
        self.host_paths.mask(&mut log);
        let build = Build {
            at,
            recipe: setup.name.into(),
            commands: [fetch, setup.build.clone()].concat(),
            sanitizers: setup.sanitizers,
            succeeded: failure.is_none(),
            cached,
            limit: failure.as_ref().and_then(|seen| seen.limit),
            duration_ms: started.elapsed().as_millis() as u64,
            log: 0..0,
        };
        recording.add_build(build, &source.name, &log);
        Ok(built.map(|(folder, _lease)| Built { source, folder, setup, _lease }))
    }
}

/// The inputs that would replace something in the built tree, or be written through a link of it.
fn collisions(plan: &TriagePlan, built: &Built<'_>) -> Vec<String> {
    let tree = built.folder.join(cache::TREE);
    let collides = |path: &Path, bytes: &[u8]| {
        let is_blocked = path
            .ancestors()
            .skip(1)
            .any(|above| tree.join(above).symlink_metadata().is_ok_and(|entry| !entry.is_dir()));
        is_blocked
            || tree.join(path).symlink_metadata().is_ok_and(|entry| {
                !entry.is_file() || fs::read(tree.join(path)).ok().as_deref() != Some(bytes)
            })
    };
    plan.files
        .iter()
        .filter(|file| collides(Path::new(&file.path), &file.bytes))
        .map(|file| file.path.clone())
        .collect()
}
