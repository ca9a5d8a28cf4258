//! What the commands that seal a bundle share: their settings, their progress, and how they end.

use std::{path::Path, sync::Arc};

use evlock::{
    Budgets, EvidenceMode, OnProgress, Proposer, Result, Run, RunOptions, Status, bundle::ReportFormat,
};
use evlock_core::text::printable;

use crate::{
    arguments::sealing::{BudgetArguments, Evidence, ProposerArguments, RunFormat, SealArguments},
    config::Config,
    output::{self, Exit, print},
};

const MOST_NAMED: usize = 5;

/// The flags, with the configuration and the defaults below them.
pub struct Sealing {
    options: RunOptions,
    pub format: RunFormat,
    pub fail_on: Vec<Status>,
    all: bool,
}

impl BudgetArguments {
    pub fn over(&self, config: &Config) -> Budgets {
        let mut budgets = Budgets::default();
        budgets.disk = self.max_disk.or(config.max_disk).unwrap_or(budgets.disk);
        budgets.input = self.max_input.or(config.max_input).unwrap_or(budgets.input);
        budgets.elapsed = self.max_elapsed.or(config.max_elapsed);
        budgets.cpu = self.max_cpu.or(config.max_cpu);
        budgets
    }
}

impl ProposerArguments {
    fn into_proposer(self) -> Option<Proposer> {
        let mut proposer = Proposer::new(self.proposer?, self.model?);
        proposer.time_limit = self.proposer_timeout.unwrap_or(proposer.time_limit);
        Some(proposer)
    }
}

/// Does `work` under a bar that follows the progress that it reports.
pub fn with_progress<T>(work: impl FnOnce(Option<OnProgress>) -> T) -> T {
    let bar = output::progress_bar("{spinner} {msg} [{bar:30}] {human_pos}/{human_len}, {elapsed}");
    let drawn = bar.clone();
    let result = work(Some(Arc::new(move |progress| {
        if progress.done == 0 {
            drawn.set_message(progress.stage);
            drawn.set_length(progress.total as u64);
        }
        drawn.set_position(progress.done as u64);
    })));
    bar.finish_and_clear();
    result
}

impl Sealing {
    /// `root` is the folder whose configuration applies.
    pub fn new(arguments: SealArguments, root: &Path) -> Result<Self> {
        let config = Config::load(root)?;
        let mut options = RunOptions::default();
        (options.budgets, options.out) = (arguments.budgets.over(&config), arguments.out);
        options.policy =
            evlock::load_policy(arguments.policy.or(config.policy).as_deref().unwrap_or("standard"))?;
        options.evidence = match arguments.evidence {
            Evidence::Copy => EvidenceMode::Copy,
            Evidence::Reference => EvidenceMode::Reference,
        };
        Ok(Self {
            options,
            format: arguments.format.or(config.format).unwrap_or_default(),
            fail_on: arguments.fail_on.or(config.fail_on).unwrap_or_default(),
            all: arguments.all,
        })
    }

    /// Does `work` with these options, under a progress bar.
    pub fn start<T>(&self, proposer: Option<ProposerArguments>, work: impl FnOnce(RunOptions) -> T) -> T {
        let mut options = self.options.clone();
        options.proposer = proposer.and_then(ProposerArguments::into_proposer);
        with_progress(|progress| {
            options.progress = progress;
            work(options)
        })
    }

    /// Prints a run in the chosen format.
    pub fn finish(&self, run: &Run) -> Result<Exit> {
        let exit = self.warn(run);
        let bundle = run.bundle().to_string_lossy();
        match self.format {
            RunFormat::Text => {
                return print(&format!("{}bundle: {}\n", run.text(self.all), printable(&bundle)))
                    .map(|()| exit);
            }
            RunFormat::Json => output::print_json(run.packed_verdict()),
            RunFormat::Review => print(&run.review()),
            RunFormat::Sarif => output::print_with(run.unwritten_report(ReportFormat::Sarif)?.write),
        }?;
        output::note("bundle", &bundle);
        Ok(exit)
    }

    /// Says on standard error what went wrong in a run, and gives its exit code.
    pub fn warn(&self, run: &Run) -> Exit {
        let verdict = run.packed_verdict();
        output::warnings(&verdict.warnings, self.all);
        let unread: Vec<_> = verdict
            .inputs
            .iter()
            .filter_map(|input| Some(format!("{}: {}", input.source, input.error.as_ref()?)))
            .collect();
        unread.iter().for_each(|message| output::error(message));
        if !unread.is_empty() {
            Exit::BadInput
        } else if let failing @ [_, ..] = &run.failing(&self.fail_on)[..] {
            let (named, more) = failing.split_at(failing.len().min(MOST_NAMED));
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            output::error(&format!("--fail-on fails for {}{more}", named.join(", ")));
            Exit::Failed
        } else if run.fails_on(&self.fail_on) {
            output::error("a scan failed, so --fail-on cannot pass");
            Exit::Unfinished
        } else if run.proposer_failure().is_some() {
            Exit::Unfinished
        } else {
            Exit::Done
        }
    }
}
