//! The runs of one plan: three at each version, and then those that its result makes necessary.

use std::path::Path;

use evlock_core::Result;
use evlock_sandbox::{Job, Limit, Limits, Placed, Purpose, WORK};

use super::{Built, Lab, cache::TREE, linking, probes, services, versions::Versions};
use crate::{RecordedRuns, TriagePlan, oracles::Scene, recording::At, report::Oracle, watch::Watch};

const RUNS: usize = 3;

pub(super) struct Series<'a> {
    pub lab: &'a Lab<'a>,
    pub plan: &'a TriagePlan,
    pub limits: Limits,
    pub recording: RecordedRuns,
}

impl Series<'_> {
    /// One at a time: runs that share the processors would not be timed alike.
    pub fn run(mut self, built: &Built<'_>, other: Option<&Built<'_>>) -> Result<RecordedRuns> {
        let tree = built.folder.join(TREE);
        let job = self.job(built, false);
        for _ in 0..RUNS {
            self.run_once(At::Ref, &job, built, &tree)?;
            let limit = self.recording.runs.last().and_then(|run| run.limit);
            if limit.is_some() && (limit != Some(Limit::Time) || !self.has_fired(At::Ref)) {
                return Ok(self.recording);
            }
        }
        if let Some(other) = other {
            let job = self.job(other, false);
            for _ in 0..RUNS {
                self.run_once(At::Compare, &job, other, &other.folder.join(TREE))?;
            }
        }
        if !self.has_fired(At::Ref) || self.plan.names_no_result() {
            self.run_once(At::WatchedRef, &self.job(built, true), built, &tree)?;
        }
        if !self.has_fired(At::Ref) {
            return Ok(self.recording);
        }
        self.run_once(At::Control, &job, built, &self.lab.cache.control_tree(&built.folder)?)?;
        if let Some(other) = other.filter(|_| !self.has_fired(At::Compare)) {
            self.run_once(At::WatchedCompare, &self.job(other, true), other, &other.folder.join(TREE))?;
            if let Some(versions) = Versions::open([built, other].map(|built| built.source.folder.as_path()))
            {
                self.recording.rejection = versions.rejection(self.plan, &self.recording);
                self.recording.renamed =
                    versions.renamed(self.plan).or_else(|| versions.withdrawn(&self.recording));
                self.recording.reworded = versions.reworded(self.plan);
            }
            let needs_contrast = |watch: &Watch| !watch.errors.is_empty() || watch.defers;
            if self.recording.watch(At::WatchedCompare).is_some_and(needs_contrast)
                && self.recording.rejection.is_none()
                && self.recording.watch(At::WatchedRef).is_none()
            {
                self.run_once(At::WatchedRef, &self.job(built, true), built, &tree)?;
            }
        }
        Ok(self.recording)
    }

    /// Without regard to the place that the report blames, so it may be true where the verdict is not.
    fn has_fired(&self, at: At) -> bool {
        let (plan, recording) = (self.plan, &self.recording);
        let mut sightings =
            recording.at(at).filter_map(|run| Scene { plan, named: &[], recording, run }.observe());
        sightings.any(|seen| seen.mismatch.is_none())
    }

    fn job(&self, built: &Built<'_>, is_watched: bool) -> Job {
        let mut job = built.setup.job(Purpose::Run, services::scripts(self.plan), self.limits);
        job.folder = self.recording.folder().into();
        built.setup.exports.install(&mut job);
        linking::prepare(self.plan, &built.folder.join(TREE), &mut job);
        instrument(self.plan, &mut job, is_watched);
        if is_watched {
            probes::add(&mut job);
        }
        job
    }

    fn run_once(&mut self, at: At, job: &Job, built: &Built<'_>, tree: &Path) -> Result<()> {
        let (lab, done) = (self.lab, self.recording.runs.len());
        (lab.progress)("running", done, (done + 1).max((RUNS + 1) * self.recording.builds.len()));
        let mut seen = lab.sandbox.run(job, tree, &built.setup.mounts, lab.meter)?;
        for change in
            seen.changes.iter_mut().filter(|change| at != At::Control && !change.path.starts_with('/'))
        {
            let is_input = job.files.iter().any(|file| file.path == change.path);
            change.of_target = !is_input && built.source.folder.join(&change.path).symlink_metadata().is_ok();
        }
        lab.host_paths.mask_observation(&mut seen);
        self.recording.add_run(at, seen);
        Ok(())
    }
}

/// Adds the report's files, and sets the sanitizers for what it claims.
fn instrument(plan: &TriagePlan, job: &mut Job, is_watched: bool) {
    let claimed =
        plan.expect.signature.as_deref().or(plan.expect.regex.as_deref()).unwrap_or_default().to_lowercase();
    let is_sanitizer = plan.expect.oracles.contains(&Oracle::Sanitizer);
    let is_leak = is_sanitizer && !is_watched && (claimed.contains("leak") || plan.report.cwe() == Some(401));
    // Undefined behaviour on the way must not hide the memory error that is claimed.
    let is_memory_error =
        ["buffer", "use-after", "free", "segv", "stack", "heap", "address", "param", "fpe", "leak"]
            .iter()
            .any(|word| claimed.contains(word));
    let halts = is_sanitizer && !is_memory_error && !plan.report.is_of_memory();
    job.purpose = if is_leak { Purpose::UntracedRun } else { Purpose::Run };
    job.environment.push(("ASAN_OPTIONS".into(), format!("detect_leaks={}:color=never", u8::from(is_leak))));
    job.environment.push((
        "UBSAN_OPTIONS".into(),
        format!("halt_on_error={0}:print_stacktrace={0}:color=never", u8::from(halts)),
    ));
    let in_folder =
        |path: &str| if job.folder == WORK { path.into() } else { format!("{}/{path}", job.folder) };
    let files =
        Vec::from_iter(plan.files.iter().map(|file| Placed { path: in_folder(&file.path), ..file.clone() }));
    job.files.extend(files);
    // Fuzzers' reports write `$POC` for the one input that comes with them.
    if let [input] = &plan.files[..] {
        job.environment.push(("POC".into(), input.path.clone()));
    }
    job.last_word.clone_from(&plan.property);
}
