//! Follows every process, to learn how each one that dies came to.

use std::{collections::HashMap, io};

use super::{
    entry::Entry,
    owners::Namer,
    process::{self, process_of},
    stack,
    watchdog::Watchdog,
    workspace::Workspace,
};
use crate::{
    Failure, Fault, FaultCause,
    sys::{self, Stopped},
};

const FATAL: [i32; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT, libc::SIGTRAP];
/// Some runtimes fault on purpose, and often.
const MOST_UNWOUND: usize = 64;
const MOST_FAILURES: usize = 64;
const SANITIZER_WORDS: [&str; 2] = ["Sanitizer", "runtime error:"];

pub(super) struct Tracer<'a> {
    pub faults: Vec<Fault>,
    pub failures: Vec<Failure>,
    /// Only in a watched run.
    pub entry: Option<Entry>,
    /// By process. A fault counts only once its process has died of it.
    pending: HashMap<i32, Fault>,
    unwound: usize,
    namer: Namer<'a>,
    watchdog: &'a Watchdog,
}

impl<'a> Tracer<'a> {
    pub fn new(workspace: &'a Workspace, watchdog: &'a Watchdog, is_watching: bool) -> Self {
        Self {
            faults: Vec::new(),
            failures: Vec::new(),
            entry: is_watching.then(Entry::default),
            pending: HashMap::new(),
            unwound: 0,
            namer: Namer::new(workspace),
            watchdog,
        }
    }

    /// Serves every tracee until `process` ends, and gives its status.
    pub fn follow(&mut self, process: i32, mut awaits_start: bool) -> io::Result<i32> {
        loop {
            let (thread, status) = match sys::wait_for_any() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                waited => waited?,
            };
            if !libc::WIFSTOPPED(status) {
                self.ended(thread, status);
                if thread == process {
                    return Ok(status);
                }
                continue;
            }
            let stopped = Stopped(thread);
            let signal = match (libc::WSTOPSIG(status), status >> 16) {
                _ if thread == process && std::mem::take(&mut awaits_start) => {
                    stopped.follow_descendants().map_or(0, |()| 0)
                }
                (_, libc::PTRACE_EVENT_EXIT) => self.exiting(stopped),
                (_, libc::PTRACE_EVENT_EXEC) => {
                    self.entry.iter_mut().for_each(|entry| entry.started(stopped, &self.namer));
                    0
                }
                // A new tracee begins with a stop, and a sandbox has no job control.
                (_, 1..) | (libc::SIGSTOP | libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU, _) => 0,
                (signal, _) => self.signalled(stopped, signal),
            };
            // It fails if the thread was killed meanwhile.
            let _ = stopped.resume(signal);
        }
    }

    /// Kills what the steps left running, and waits until it is gone.
    pub fn end_all(&mut self) {
        sys::kill_the_rest();
        while let Ok((thread, _)) = sys::wait_for_any() {
            let _ = Stopped(thread).resume(0);
        }
    }

    fn unwind(&mut self, thread: Stopped, signal: Option<i32>, cause: FaultCause) -> Fault {
        self.unwound += 1;
        let stack =
            if self.unwound <= MOST_UNWOUND { stack::unwind(thread) } else { stack::Stack::default() };
        let (frames, sanitizer) = self.namer.name(&stack);
        Fault { signal, cause, sanitizer, frames, recursive: stack.is_cut }
    }

    /// Gives the signal to deliver.
    fn signalled(&mut self, thread: Stopped, signal: i32) -> i32 {
        if signal == libc::SIGTRAP
            && self.entry.as_mut().is_some_and(|entry| entry.trapped(thread, &self.namer))
        {
            return 0;
        }
        if !FATAL.contains(&signal) {
            return signal;
        }
        let cause = match thread.signal_code() {
            Ok(1..) => FaultCause::Hardware,
            Ok(libc::SI_TKILL) if signal == libc::SIGABRT => FaultCause::Aborted,
            _ => FaultCause::Sent,
        };
        let fault = self.unwind(thread, Some(signal), cause);
        match self.pending.get_mut(&process_of(thread.0)) {
            // A handler reports the fault, and then aborts or raises it again.
            Some(first) if first.cause == FaultCause::Hardware && cause != FaultCause::Hardware => {
                first.sanitizer |= fault.sanitizer
            }
            _ => drop(self.pending.insert(process_of(thread.0), fault)),
        }
        signal
    }

    /// A sanitizer ends its process by an ordinary exit, from inside its runtime.
    fn exiting(&mut self, thread: Stopped) -> i32 {
        let status = thread.exit_status().ok().filter(|&status| libc::WIFEXITED(status) && status != 0);
        let Some(status) = status else { return 0 };
        if self.failures.len() < MOST_FAILURES && process_of(thread.0) == thread.0 {
            self.failures.extend(process::failure(thread.0, libc::WEXITSTATUS(status)));
        }
        if self.watchdog.has_lately_said(&SANITIZER_WORDS) {
            let fault = self.unwind(thread, None, FaultCause::Aborted);
            if fault.sanitizer {
                self.pending.entry(process_of(thread.0)).or_insert(fault).sanitizer = true;
            }
        }
        0
    }

    fn ended(&mut self, process: i32, status: i32) {
        let Some(fault) = self.pending.remove(&process) else { return };
        let by_signal = libc::WIFSIGNALED(status) && FATAL.contains(&libc::WTERMSIG(status));
        // Go reports a fault and exits with 2.
        let reported = status != 0 && fault.frames.iter().any(|frame| frame.owner.is_target());
        if (by_signal || reported || fault.sanitizer) && self.faults.len() < MOST_UNWOUND {
            self.faults.push(fault);
        }
    }
}
