//! Runs the command that the user names to draft something. Its output is untrusted like any input.

use std::{
    io::{Seek, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use evlock_core::{Cause, Error, ErrorCode, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Meter, describe, input::read_at_most};

const LARGEST_OUTPUT: u64 = 4 << 20;
const TICK: Duration = Duration::from_millis(10);

/// A command that drafts what a person would otherwise type, such as a wrapper around a model.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposer {
    /// A shell command. It gets a JSON request on standard input, and is not kept in the bundle.
    pub command: String,
    /// The name under which the bundle credits what it drafts.
    pub model: String,
    pub time_limit: Duration,
}

impl Proposer {
    pub fn new(command: impl Into<String>, model: impl Into<String>) -> Self {
        Self { command: command.into(), model: model.into(), time_limit: Duration::from_secs(120) }
    }

    /// What it printed, or why that cannot be used. The outer error is a spent budget of the run.
    #[doc(hidden)]
    pub fn ask(&self, request: &str, meter: &Meter) -> Result<Result<Vec<u8>, Cause>> {
        let failed =
            |error| Error::Unfinished(format!("the proposer cannot be started: {}", describe(&error)));
        // A file, so that a command that never reads its request cannot block the run.
        let mut input = tempfile::tempfile().map_err(failed)?;
        input.write_all(request.as_bytes()).and_then(|()| input.rewind()).map_err(failed)?;
        let mut command = Command::new("sh");
        command
            .args(["-c", &self.command])
            .env_remove("EVLOCK_API_TOKEN")
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.process_group(0).spawn().map_err(failed)?;
        let (sender, receiver) = mpsc::channel();
        if let Some(stdout) = child.stdout.take() {
            std::thread::spawn(move || sender.send(read_at_most(stdout, LARGEST_OUTPUT)));
        }
        let (started, mut output) = (Instant::now(), None);
        let outcome = loop {
            match output {
                None => output = receiver.recv_timeout(TICK).ok(),
                Some(_) => std::thread::sleep(TICK),
            }
            match (output.take(), child.try_wait().ok().flatten(), meter.keep_going()) {
                (.., Err(spent)) => break Err(spent),
                (Some(Err(cause)), ..) => {
                    break Ok(Err(ErrorCode::ToolFailed.because(format!("its output was refused: {cause}"))));
                }
                (_, Some(status), _) if !status.success() => {
                    break Ok(Err(ErrorCode::ToolFailed.because(format!("it failed ({status})"))));
                }
                (Some(bytes), Some(_), _) => break Ok(bytes),
                _ if started.elapsed() > self.time_limit => {
                    break Ok(Err(ErrorCode::ToolFailed
                        .because(format!("it ran past its time limit of {:?}", self.time_limit))));
                }
                (waiting, ..) => output = waiting,
            }
        };
        // It has usually ended, and this is for whatever it left running.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
        outcome
    }
}
