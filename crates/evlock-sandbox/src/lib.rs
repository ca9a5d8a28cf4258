//! Runs untrusted commands with no network, no home and no privileges, and observes what they do.
//!
//! The evlock binary itself is the first process inside. It starts the commands, traces them, and
//! reports over a pipe that they cannot reach.

mod job;
mod observation;
mod wire;

#[cfg(target_os = "linux")]
mod bubblewrap;
mod container;
mod host;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod sys;

pub use host::{Backend, Mount, Sandbox, SandboxFacts};
pub use job::{Job, Limits, Placed, Purpose};
pub use observation::{
    Change, ChangeKind, Connection, Failure, Fault, FaultCause, Frame, Limit, Observation, Owner, StepEnd,
    signal_name,
};

/// The one argument with which the sandbox starts the evlock binary.
pub const SUPERVISE: &str = "__supervise";

/// The working folder: the target's tree.
pub const WORK: &str = "/sandbox/work";
/// Below the working folder, what a fetch step brought.
pub const FETCHED: &str = ".evlock-deps";
/// Where the probes of a watched run write.
pub const NOTES: &str = "/sandbox/notes";
const SCRATCH: [&str; 3] = ["/sandbox", "/tmp", "/dev/shm"];
/// The target's tree, read-only, as it was before the run.
const TREE: &str = "/evlock/tree";
const SUPERVISOR: &str = "/evlock/supervisor";

/// Does the supervisor's work. A program that embeds evlock, and names itself as the supervisor,
/// calls this when its only argument is [`SUPERVISE`].
pub fn supervise() -> evlock_core::Result<()> {
    #[cfg(target_os = "linux")]
    let done = supervisor::serve();
    #[cfg(not(target_os = "linux"))]
    let done = Err::<(), _>(std::io::Error::other("it needs Linux"));
    done.map_err(|error| evlock_core::Error::Unfinished(format!("the supervisor failed: {error}")))
}
