//! The rows that collectors and parsers write about a host. Each passes the code that its artifact would.

pub(crate) mod autoruns;
pub(crate) mod shipped;
pub(crate) mod velociraptor;
pub(crate) mod zimmerman;

use evlock_core::Result;

use crate::{Record, flat::Flat, output::Output, time::Clock};

/// Prefetch keeps no more runs than this.
const MOST_RUNS: u64 = 8;

/// One record for each time of running, the last first, as the Prefetch file itself gives.
fn emit_runs(
    program: &Record,
    times: &[Option<&str>],
    row: &Flat,
    item: u64,
    out: &mut Output,
) -> Result<()> {
    for slot in 0..MOST_RUNS {
        let text = times.get(slot as usize).copied().flatten();
        let time = out.time(Clock::utc(), text, if slot == 0 { "last run" } else { "earlier run" });
        if slot == 0 || time.is_some() {
            let record = Record { time, locator: Some(format!("run {}", slot + 1)), ..program.clone() };
            out.emit_with(record, item * MOST_RUNS + slot, row)?;
        }
    }
    Ok(())
}
