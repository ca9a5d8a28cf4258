//! The outside of the sandbox: finds a back end, starts the supervisor in it, and takes its report.

use std::{
    io::{BufReader, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    str::FromStr,
    sync::mpsc,
    time::{Duration, Instant},
};

use evlock_core::{Cause, Error, ErrorCode, Result, text::shortened};
use evlock_store::{Meter, Scratch, describe};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Job, Observation, container, wire};

/// The supervisor keeps the time limit. This much more is for starting, copying and a stuck engine.
const GRACE: Duration = Duration::from_secs(120);
/// `nobody`. Started by root, a sandbox's user would still be the host's root.
const NOBODY: u32 = 65534;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    #[default]
    Bubblewrap,
    Podman,
    Docker,
}

impl Backend {
    pub const ALL: [Self; 3] = [Self::Bubblewrap, Self::Podman, Self::Docker];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Podman => "podman",
            Self::Docker => "docker",
        }
    }

    fn program(self) -> &'static str {
        if self == Self::Bubblewrap { "bwrap" } else { self.name() }
    }
}

impl FromStr for Backend {
    type Err = Cause;

    fn from_str(text: &str) -> Result<Self, Cause> {
        (Self::ALL.into_iter())
            .find(|backend| [backend.name(), backend.program()].contains(&text.to_lowercase().as_str()))
            .ok_or_else(|| {
                ErrorCode::Usage
                    .because(format!("{text} is no sandbox; expected bubblewrap, podman or docker"))
            })
    }
}

/// Which sandbox ran, for the bundle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxFacts {
    pub backend: Backend,
    pub version: String,
    pub image: Option<String>,
    pub image_digest: Option<String>,
}

/// A folder or file of the host that is visible inside.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: String,
}

pub struct Sandbox {
    pub(crate) program: PathBuf,
    pub(crate) supervisor: PathBuf,
    pub facts: SandboxFacts,
}

/// What a back end needs to start one job.
pub(crate) struct Launch<'a> {
    pub job: &'a Job,
    pub read_only: Vec<Mount>,
    pub writable: Option<Mount>,
}

/// A command that starts the supervisor, and what must last or be done until it has ended.
pub(crate) struct Prepared {
    pub command: Command,
    pub _mount_points: Option<Scratch>,
    /// Killing an engine's client does not stop its container.
    pub stop: Option<Command>,
}

fn on_path(program: &str) -> Option<PathBuf> {
    // A relative entry could be the folder under examination.
    let folders = std::env::split_paths(&std::env::var_os("PATH")?).collect::<Vec<_>>();
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

pub(crate) fn first_line(command: &mut Command) -> Result<String, Cause> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| describe(&error))?;
    let line = |bytes| String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().to_owned();
    if output.status.success() { Ok(line(&output.stdout)) } else { Err(line(&output.stderr).into()) }
}

impl Sandbox {
    /// `supervisor` is an evlock binary; by default the one on the `PATH`.
    pub fn find(backend: Backend, image: Option<&str>, supervisor: Option<&Path>) -> Result<Self> {
        let name = backend.name();
        let program = on_path(backend.program()).ok_or_else(|| {
            Error::Unfinished(format!(
                "there is no sandbox, and nothing is ever run without one: {name} is not installed; \
                 install it (`sudo apt install {name}`), then check with `evlock doctor`"
            ))
        })?;
        let supervisor = (supervisor.map(Into::into).or_else(|| on_path("evlock")))
            .and_then(|path: PathBuf| path.canonicalize().ok())
            .ok_or_else(|| {
                Error::Unfinished("the sandbox needs the evlock binary as its supervisor".into())
            })?;
        let version = first_line(Command::new(&program).arg("--version")).map_err(|cause| {
            Error::Unfinished(format!("{name} cannot be run: {cause}; see `evlock doctor`"))
        })?;
        let facts = SandboxFacts { backend, version, image: None, image_digest: None };
        let mut sandbox = Self { program, supervisor, facts };
        if backend != Backend::Bubblewrap {
            sandbox.facts.image_digest = Some(container::image_digest(&sandbox, image)?);
            sandbox.facts.image = image.map(Into::into);
        }
        Ok(sandbox)
    }

    /// The user who must own a tree that is to be built, if that is not the caller.
    pub fn other_user() -> Option<u32> {
        rustix::process::geteuid().is_root().then_some(NOBODY)
    }

    /// Runs `job` on `tree`, with `mounts` read-only.
    pub fn run(&self, job: &Job, tree: &Path, mounts: &[Mount], meter: &Meter) -> Result<Observation> {
        let mount = |host: &Path, inside: &str| Mount { host: host.into(), inside: inside.into() };
        let mut read_only = vec![mount(&self.supervisor, crate::SUPERVISOR)];
        read_only.extend((!job.purpose.writes_tree()).then(|| mount(tree, crate::TREE)));
        read_only.extend_from_slice(mounts);
        let launch =
            Launch { job, read_only, writable: job.purpose.writes_tree().then(|| mount(tree, crate::WORK)) };
        let prepared = match self.facts.backend {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap => crate::bubblewrap::prepare(self, launch),
            _ => container::prepare(self, launch),
        };
        self.attend(prepared.map_err(|error| self.failure(&describe(&error)))?, job, meter)
    }

    fn attend(&self, mut prepared: Prepared, job: &Job, meter: &Meter) -> Result<Observation> {
        let command = prepared.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| self.failure(&describe(&error)))?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(self.failure("its pipes were not made"));
        };
        let deadline = Instant::now() + Duration::from_millis(job.limits.time_ms) + GRACE;
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || {
                // If it died before it read the job, its standard error says why.
                let _ = wire::write_job(input, job);
                let _ = sender.send(wire::read_observation(BufReader::new(output)));
            });
            let complaint = scope.spawn(move || {
                let mut bytes = Vec::new();
                let _ = errors.take(64 << 10).read_to_end(&mut bytes);
                String::from_utf8_lossy(&bytes).into_owned()
            });
            let received = loop {
                match (receiver.recv_timeout(Duration::from_millis(50)), meter.keep_going()) {
                    (Ok(observation), _) => break Ok(observation),
                    (_, Err(spent)) => break Err(spent),
                    _ if Instant::now() > deadline => break Err(self.failure("it did not answer in time")),
                    _ => {}
                }
            };
            if received.is_err() {
                let _ = prepared.stop.as_mut().map(first_line);
                let _ = child.kill();
            }
            let _ = child.wait();
            received?.map_err(|_| self.failure(complaint.join().unwrap_or_default().trim()))
        })
    }

    fn failure(&self, cause: &str) -> Error {
        let name = self.facts.backend.name();
        Error::Unfinished(format!(
            "the {name} sandbox does not work here: {}; `evlock doctor` says how to mend it",
            shortened(if cause.is_empty() { "it ended without a word" } else { cause }, 400)
        ))
    }
}
