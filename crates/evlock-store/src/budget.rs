use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use evlock_core::{Error, Result};
use rustix::time::{ClockId, clock_gettime};

const DEFAULT_DISK: u64 = 64 << 30;
const DEFAULT_INPUT: u64 = 256 << 20;

/// Limits that stop a run while it works. A stopped run leaves no bundle.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budgets {
    /// Bytes written to the bundle.
    pub disk: u64,
    /// Bytes of findings read, over all inputs. Evidence does not count.
    pub input: u64,
    pub elapsed: Option<Duration>,
    /// Processor time of the whole process since the run began.
    pub cpu: Option<Duration>,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { disk: DEFAULT_DISK, input: DEFAULT_INPUT, elapsed: None, cpu: None }
    }
}

/// Counts what a run has spent.
pub struct Meter {
    budgets: Budgets,
    started: Instant,
    cpu_at_start: Duration,
    written: AtomicU64,
    read: AtomicU64,
}

impl Meter {
    pub fn start(budgets: Budgets) -> Self {
        let (written, read) = Default::default();
        Self { budgets, started: Instant::now(), cpu_at_start: cpu_time(), written, read }
    }

    pub fn keep_going(&self) -> Result<()> {
        if let Some(limit) = self.budgets.elapsed.filter(|&limit| self.started.elapsed() > limit) {
            return Err(spent("elapsed time", &format!("{limit:?}"), "--max-elapsed"));
        }
        if let Some(limit) = self.budgets.cpu.filter(|&limit| cpu_time() - self.cpu_at_start > limit) {
            return Err(spent("CPU time", &format!("{limit:?}"), "--max-cpu"));
        }
        Ok(())
    }

    pub(crate) fn spend_disk(&self, bytes: u64) -> Result<()> {
        self.spend(&self.written, bytes, self.budgets.disk, "disk", "--max-disk")
    }

    pub(crate) fn spend_input(&self, bytes: u64) -> Result<()> {
        self.spend(&self.read, bytes, self.budgets.input, "input size", "--max-input")
    }

    fn spend(&self, counter: &AtomicU64, bytes: u64, limit: u64, name: &str, flag: &str) -> Result<()> {
        if counter.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes) > limit {
            return Err(spent(name, &format!("{limit} bytes"), flag));
        }
        self.keep_going()
    }
}

fn spent(name: &str, limit: &str, flag: &str) -> Error {
    Error::Unfinished(format!(
        "the {name} budget of {limit} was hit, and no bundle was written; {flag} raises it"
    ))
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
