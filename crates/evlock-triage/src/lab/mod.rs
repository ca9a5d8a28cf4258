//! Builds the target and runs the plan. Nothing here judges; it only records.

mod cache;
mod control;
mod detect;
mod host_paths;
mod recipe;
mod upkeep;

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use cache::{Cache, Source};
pub(crate) use control::CALLED;
pub use detect::Dependency;
use detect::Setup;
use evlock_core::{Digest, Result, data};
use evlock_sandbox::{Job, Observation, Purpose, Sandbox};
use evlock_store::Meter;
pub use host_paths::HostPaths;
pub use recipe::Recipe;
pub use upkeep::Cached;

use crate::{
    Plan, Recording,
    recording::{At, Build},
    report::Oracle,
};

const RUNS: usize = 3;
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
    pub fn record(&self, plan: &Plan, target: &Source, compare: Option<&Source>) -> Result<Recording> {
        let mut limits = self.recipe.run_limits();
        let is_hang = plan.expect.oracles == [Oracle::Timeout] && !self.recipe.sets_time();
        limits.time_ms = self
            .timeout
            .map_or(if is_hang { HANG_MS } else { limits.time_ms }, |time| time.as_millis() as u64);
        let mut recording = Recording {
            sandbox: Some(self.sandbox.facts.clone()),
            limits: Some(limits),
            ..Recording::default()
        };
        let Some(built) = self.build(At::Ref, target, &mut recording)? else { return Ok(recording) };
        recording.collisions = collisions(plan, &built);
        if !recording.collisions.is_empty() {
            return Ok(recording);
        }
        let other =
            compare.map(|source| self.build(At::Compare, source, &mut recording)).transpose()?.flatten();
        let other = other.filter(|other| collisions(plan, other).is_empty());
        let control = self.cache.control_tree(&built.folder)?;
        let mut series = vec![(At::Ref, &built, built.folder.join(cache::TREE)); RUNS];
        series.push((At::Control, &built, control));
        series.extend(
            other.iter().flat_map(|other| vec![(At::Compare, other, other.folder.join(cache::TREE)); RUNS]),
        );
        // One at a time: runs that share the processors would not be timed alike.
        for (done, (at, built, tree)) in series.iter().enumerate() {
            (self.progress)("running", done, series.len());
            let mut job = built.setup.job(
                Purpose::Run,
                plan.steps.iter().map(|step| step.script.clone()).collect(),
                limits,
            );
            instrument(plan, &mut job);
            let mut seen = self.sandbox.run(&job, tree, &built.setup.mounts, self.meter)?;
            for change in
                seen.changes.iter_mut().filter(|change| *at != At::Control && !change.path.starts_with('/'))
            {
                let is_input = plan.files.iter().any(|file| file.path == change.path);
                change.of_target =
                    !is_input && built.source.folder.join(&change.path).symlink_metadata().is_ok();
            }
            self.host_paths.mask_observation(&mut seen);
            let is_hopeless =
                *at == At::Ref && seen.limit.is_some() && plan.expect.oracles != [Oracle::Timeout];
            recording.add_run(*at, seen);
            if is_hopeless {
                break;
            }
        }
        Ok(recording)
    }

    fn build<'a>(&self, at: At, source: &'a Source, recording: &mut Recording) -> Result<Option<Built<'a>>> {
        (self.progress)("building", 0, 1);
        let setup = Setup::new(&source.folder, self.recipe, self.dependencies, self.sandbox.facts.backend)?;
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
fn collisions(plan: &Plan, built: &Built<'_>) -> Vec<String> {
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

/// Adds the report's files, and sets the sanitizers for what it claims.
fn instrument(plan: &Plan, job: &mut Job) {
    let claimed =
        plan.expect.signature.as_deref().or(plan.expect.regex.as_deref()).unwrap_or_default().to_lowercase();
    let is_sanitizer = plan.expect.oracles.contains(&Oracle::Sanitizer);
    let is_leak = is_sanitizer && (claimed.contains("leak") || plan.report.cwe() == Some(401));
    // Undefined behaviour on the way must not hide the memory error that is claimed.
    let is_memory_error =
        ["buffer", "use-after", "free", "segv", "stack", "heap", "address", "param", "fpe", "leak"]
            .iter()
            .any(|word| claimed.contains(word));
    let halts = is_sanitizer && !is_memory_error;
    job.purpose = if is_leak { Purpose::UntracedRun } else { Purpose::Run };
    job.environment.push(("ASAN_OPTIONS".into(), format!("detect_leaks={}:color=never", u8::from(is_leak))));
    job.environment.push((
        "UBSAN_OPTIONS".into(),
        format!("halt_on_error={0}:print_stacktrace={0}:color=never", u8::from(halts)),
    ));
    job.files.extend(plan.files.iter().cloned());
    job.last_word.clone_from(&plan.property);
}
