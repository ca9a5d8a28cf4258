//! What the builds and runs gave, and the six files of the bundle that hold it.

use std::{net::IpAddr, ops::Range, sync::Arc};

use evlock_core::{ErrorCode, Evidence, Materials, Result, data, text::printable};
use evlock_sandbox::{
    Change, ChangeKind, Connection, Failure, Fault, FaultCause, Frame, Limit, Limits, Observation, Owner,
    SandboxFacts, StepEnd, WORK, signal_name,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::watch::{SourceLine, Watch};

pub const RECORDINGS: [&str; 6] = [BUILDS, BUILD_LOG, RUNS, RUN_LOG, CHANGES, CONNECTIONS];
const BUILDS: &str = "build.json";
pub(crate) const BUILD_LOG: &str = "build.log";
const RUNS: &str = "run.json";
pub(crate) const RUN_LOG: &str = "run.log";
const CHANGES: &str = "fs_changes.json";
const CONNECTIONS: &str = "blocked_network.json";

/// Which tree something ran on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum At {
    Ref,
    /// The ref, with the target's code taken away.
    Control,
    Compare,
    /// The ref once more, with probes that see what the plan calls.
    WatchedRef,
    WatchedCompare,
}

/// An error at the compared version that came from a line which the ref does not have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rejection {
    pub error: String,
    pub place: SourceLine,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Build {
    pub at: At,
    /// `recipe`, or what the default recipe detected.
    pub recipe: String,
    pub commands: Vec<String>,
    /// Whether evlock added them; null for a target with no C or C++.
    pub sanitizers: Option<bool>,
    pub succeeded: bool,
    pub cached: bool,
    pub limit: Option<Limit>,
    pub duration_ms: u64,
    /// Its bytes of `build.log`.
    pub log: Range<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    pub at: At,
    pub run: usize,
    /// Of its last step.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub duration_ms: u64,
    pub limit: Option<Limit>,
    pub steps: Vec<StepEnd>,
    pub property: Option<StepEnd>,
    pub faults: Vec<Fault>,
    #[serde(default)]
    pub failures: Vec<Failure>,
    /// Whether it was ended as a server that nobody talked to any more.
    #[serde(default)]
    pub idled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watch: Option<Watch>,
    /// Its output in `run.log`, and the line after it in which evlock says how it ended.
    pub log: Range<u64>,
    pub ending: Range<u64>,
    #[serde(skip)]
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub connections: Vec<Connection>,
}

#[derive(Serialize, Deserialize)]
struct OfRun<T> {
    at: At,
    run: usize,
    #[serde(flatten)]
    item: T,
}

#[derive(Default, Serialize, Deserialize)]
struct Builds {
    builds: Vec<Build>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RecordedRuns {
    pub(crate) sandbox: Option<SandboxFacts>,
    pub(crate) limits: Option<Limits>,
    /// What could not be enforced or observed.
    pub(crate) not_enforced: Vec<String>,
    /// Inputs that would have replaced a file of the target, so that nothing was run.
    pub(crate) collisions: Vec<String>,
    /// Where the steps began. Without one, nothing was watched either.
    #[serde(default)]
    pub(crate) folder: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rejection: Option<Rejection>,
    /// A name of the target's that the plan uses, and that the compared version no longer has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) renamed: Option<String>,
    /// The words of the result that are the target's own, if the compared version no longer has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reworded: Option<String>,
    pub(crate) runs: Vec<Run>,
    #[serde(skip)]
    pub(crate) builds: Vec<Build>,
    #[serde(skip)]
    pub(crate) build_log: Vec<u8>,
    #[serde(skip)]
    pub(crate) run_log: Vec<u8>,
}

fn append(log: &mut Vec<u8>, bytes: &[u8]) -> Range<u64> {
    let start = log.len() as u64;
    log.extend_from_slice(bytes);
    let range = start..log.len() as u64;
    log.extend(log.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
    range
}

pub(crate) fn place_of(frame: &Frame) -> String {
    let line = frame.line.map(|line| format!(":{line}")).unwrap_or_default();
    match (&frame.function, &frame.file) {
        (Some(function), Some(file)) => format!("{function} ({file}{line})"),
        (None, Some(file)) => format!("{file}{line}"),
        (function, None) => function.clone().unwrap_or("unnamed code".into()),
    }
}

impl Run {
    pub fn title(&self) -> String {
        match self.at {
            At::Ref => format!("run {}", self.run),
            At::Control => "control".into(),
            At::Compare => format!("compare {}", self.run),
            At::WatchedRef => "watched run".into(),
            At::WatchedCompare => "watched compare".into(),
        }
    }

    /// The files that it made, whether or not it left them.
    pub fn made(&self) -> impl Iterator<Item = &Change> {
        self.changes
            .iter()
            .filter(|change| matches!(change.change, ChangeKind::Created | ChangeKind::Transient))
    }

    pub fn is_clean(&self) -> bool {
        self.limit.is_none()
            && self.faults.is_empty()
            && self.steps.iter().all(|step| step.exit_code == Some(0))
    }

    /// How it ended, by what the supervisor saw.
    pub fn describe_end(&self) -> String {
        let end = match (self.limit, self.signal) {
            (Some(limit), _) => format!("stopped at the {limit} limit"),
            _ if self.idled => "stopped as an idle server".into(),
            (None, Some(signal)) => format!("killed by {}", signal_name(signal)),
            (None, None) => format!("exit {}", self.exit_code.unwrap_or_default()),
        };
        let fault = self.faults.first().map(|fault| {
            let what = fault.signal.map_or("a sanitizer's report".into(), signal_name);
            let place = fault
                .frames
                .iter()
                .find(|frame| frame.owner != Owner::System)
                .map(|frame| format!(" in {}", place_of(frame)));
            format!(
                "; {what}{}{}",
                if fault.cause == FaultCause::Sent { " sent" } else { "" },
                place.unwrap_or_default()
            )
        });
        format!("{end} after {} ms{}", self.duration_ms, fault.unwrap_or_default())
    }
}

impl RecordedRuns {
    pub(crate) fn add_build(&mut self, mut build: Build, name: &str, output: &[u8]) {
        append(&mut self.build_log, format!("==== build of {} ====", printable(name)).as_bytes());
        build.log = append(&mut self.build_log, output);
        self.builds.push(build);
    }

    pub(crate) fn add_run(&mut self, at: At, seen: Observation) {
        let last = seen.steps.last().cloned().unwrap_or_default();
        let mut run = Run {
            at,
            run: 1 + self.at(at).count(),
            exit_code: last.exit_code,
            signal: last.signal,
            duration_ms: seen.steps.iter().map(|step| step.duration_ms).sum(),
            limit: seen.limit,
            steps: seen.steps,
            property: seen.last_word,
            faults: seen.faults,
            failures: seen.failures,
            idled: seen.idled,
            watch: matches!(at, At::WatchedRef | At::WatchedCompare)
                .then(|| Watch::read(seen.entered, seen.missing, &seen.notes)),
            log: 0..0,
            ending: 0..0,
            changes: seen.changes,
            connections: seen.connections,
        };
        append(&mut self.run_log, format!("==== {} ====", run.title()).as_bytes());
        run.log = append(&mut self.run_log, &seen.output);
        run.ending = append(
            &mut self.run_log,
            format!("==== {}: {} ====", run.title(), printable(&run.describe_end())).as_bytes(),
        );
        self.runs.push(run);
        for shortfall in seen.shortfalls {
            if !self.not_enforced.contains(&shortfall) {
                self.not_enforced.push(shortfall);
            }
        }
    }

    pub(crate) fn at(&self, at: At) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.at == at)
    }

    pub(crate) fn watch(&self, at: At) -> Option<&Watch> {
        self.at(at).next()?.watch.as_ref()
    }

    /// The attempts to connect that were blocked. In the control, a client is bound to miss its server.
    pub(crate) fn blocked(&self) -> impl Iterator<Item = &Connection> {
        self.runs.iter().flat_map(|run| {
            let is_expected = |to: &&Connection| {
                run.at == At::Control && to.address.parse().is_ok_and(|address: IpAddr| address.is_loopback())
            };
            run.connections.iter().filter(move |to| !is_expected(to))
        })
    }

    pub(crate) fn folder(&self) -> &str {
        self.folder.as_deref().unwrap_or(WORK)
    }

    pub(crate) fn output(&self, run: &Run) -> &[u8] {
        &self.run_log[run.log.start as usize..run.log.end as usize]
    }

    /// Each of [`RECORDINGS`] with its bytes.
    pub fn files(&self) -> [(&'static str, Vec<u8>); 6] {
        fn listed<T: Serialize>(runs: &[Run], items: impl Fn(&Run) -> &[T]) -> Vec<u8> {
            let all = runs
                .iter()
                .flat_map(|run| items(run).iter().map(|item| OfRun { at: run.at, run: run.run, item }));
            data::pretty(&all.collect::<Vec<_>>()).into()
        }
        [
            (BUILDS, data::pretty(&Builds { builds: self.builds.clone() }).into()),
            (BUILD_LOG, self.build_log.clone()),
            (RUNS, data::pretty(self).into()),
            (RUN_LOG, self.run_log.clone()),
            (CHANGES, listed(&self.runs, |run| &run.changes)),
            (CONNECTIONS, listed(&self.runs, |run| &run.connections)),
        ]
    }

    /// Gives the recording, with the build log and the run log as evidence.
    pub(crate) fn read(materials: &dyn Materials) -> Result<(Self, [Arc<Evidence>; 2])> {
        fn parsed<T: DeserializeOwned>(materials: &dyn Materials, name: &str) -> Result<T> {
            materials
                .kept(name)?
                .parsed(|bytes| serde_json::from_slice(bytes).map_err(|error| error.to_string().into()))
        }
        let mut recording: Self = parsed(materials, RUNS)?;
        let logs = [materials.kept(BUILD_LOG)?, materials.kept(RUN_LOG)?];
        recording.builds = parsed::<Builds>(materials, BUILDS)?.builds;
        recording.run_log = logs[1].bytes()?.into();
        let (changes, connections): (Vec<OfRun<Change>>, Vec<OfRun<Connection>>) =
            (parsed(materials, CHANGES)?, parsed(materials, CONNECTIONS)?);
        let fits = |range: &Range<u64>, log: &Evidence| range.start <= range.end && range.end <= log.size();
        for run in &mut recording.runs {
            let key = (run.at, run.run);
            run.changes =
                changes.iter().filter(|of| (of.at, of.run) == key).map(|of| of.item.clone()).collect();
            run.connections =
                connections.iter().filter(|of| (of.at, of.run) == key).map(|of| of.item.clone()).collect();
        }
        if recording.runs.iter().all(|run| fits(&run.log, &logs[1]) && fits(&run.ending, &logs[1]))
            && recording.builds.iter().all(|build| fits(&build.log, &logs[0]))
        {
            return Ok((recording, logs));
        }
        Err(ErrorCode::Invalid.error(format!("{RUNS} or {BUILDS} points outside its log")))
    }
}
