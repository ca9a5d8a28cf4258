//! What the supervisor saw. Only `output` and `notes` are the word of the code that ran.

use std::{fmt, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub steps: Vec<StepEnd>,
    /// How the job's `last_word` ended.
    pub last_word: Option<StepEnd>,
    pub limit: Option<Limit>,
    pub faults: Vec<Fault>,
    pub failures: Vec<Failure>,
    /// Whether it was ended because it had become a server with nothing to do.
    pub idled: bool,
    /// In a watched run, the programs and native functions of the target that ran, in their order.
    pub entered: Vec<String>,
    /// In a watched run, the files that it tried to open and that were not there.
    pub missing: Vec<String>,
    /// In a watched run, what the probes wrote.
    pub notes: String,
    pub changes: Vec<Change>,
    pub connections: Vec<Connection>,
    /// What could not be enforced or observed here.
    pub shortfalls: Vec<String>,
    /// Standard output and standard error, as they came.
    #[serde(skip)]
    pub output: Vec<u8>,
}

impl Observation {
    /// Whether every step ran, and exited with 0.
    pub fn is_clean(&self) -> bool {
        self.limit.is_none() && self.steps.iter().all(|step| step.exit_code == Some(0))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StepEnd {
    pub exit_code: Option<i32>,
    /// The signal that ended the step's own process. `exit 139` is no signal.
    pub signal: Option<i32>,
    pub duration_ms: u64,
    /// Its part of the run's output.
    pub output: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Output,
    Disk,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A command of a shell that exited with an error, or any process that could not start its program.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// Its arguments, shortened.
    pub command: Vec<String>,
    pub exit_code: i32,
    /// Whether a program stands between it and the step.
    pub is_nested: bool,
}

/// The violent end of one process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub signal: Option<i32>,
    pub cause: FaultCause,
    /// Whether the process ended inside a sanitizer's runtime.
    pub sanitizer: bool,
    /// Innermost first, each once, as unwound by the supervisor.
    pub frames: Vec<Frame>,
    /// Whether the stack was too deep to unwind, as after endless recursion.
    pub recursive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultCause {
    /// The processor refused an instruction.
    Hardware,
    /// The process called `abort`, or a sanitizer ended it.
    Aborted,
    /// The signal came from `kill` or `raise`.
    Sent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    pub owner: Owner,
    pub function: Option<String>,
    /// Relative, if it is below the working folder.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Whether this call is on the stack more than once.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeats: bool,
}

/// Whose code a frame is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// The target, as the maintainer's recipe built it.
    Target,
    /// The target's source by its debug information, in a program that the run built.
    RebuiltTarget,
    /// The proof of concept.
    Report,
    /// A program that the run built without debug information.
    Unknown,
    /// A system library, a language's runtime or a dependency.
    System,
}

impl Owner {
    pub fn is_target(self) -> bool {
        matches!(self, Self::Target | Self::RebuiltTarget)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// Relative, if it is below the working folder.
    pub path: String,
    pub change: ChangeKind,
    /// Whether it is one of the target's own files, and not a product of the build. The host sets it.
    #[serde(default)]
    pub of_target: bool,
    /// How a small text file that the run wrote begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub begins: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    /// Created, and removed again.
    Transient,
    Modified,
    Deleted,
    /// Written or replaced, and left with the bytes that it had.
    Restored,
    /// Only its permissions differ.
    Permissions,
}

/// An attempt to reach something outside the sandbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Connection {
    pub call: String,
    pub address: String,
    pub port: Option<u16>,
    pub attempts: u64,
}

/// Linux's numbers, whichever system reads the bundle.
pub fn signal_name(signal: i32) -> String {
    const NAMES: [&str; 15] = [
        "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
        "ALRM", "TERM",
    ];
    let name = usize::try_from(signal).ok().and_then(|number| NAMES.get(number.checked_sub(1)?));
    name.map_or(format!("signal {signal}"), |name| format!("SIG{name}"))
}
