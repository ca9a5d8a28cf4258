use std::sync::Arc;

use evlock::{CheckOptions, EvidenceMode, Proposer, Result};
use evlock_core::text::{counted, printable};

use crate::{
    arguments::{CheckArguments, CheckFormat, Evidence},
    config::Config,
    output::{self, Exit, print},
};

const MOST_WARNINGS: usize = 20;

pub fn run(arguments: CheckArguments) -> Result<Exit> {
    let config = Config::load(&arguments.root)?;
    let mut options = CheckOptions::new(arguments.inputs);
    (options.root, options.repo, options.revision) = (arguments.root, arguments.repo, arguments.revision);
    options.out = arguments.out;
    options.policy =
        evlock::load_policy(arguments.policy.or(config.policy).as_deref().unwrap_or("standard"))?;
    options.evidence = match arguments.evidence {
        Evidence::Copy => EvidenceMode::Copy,
        Evidence::Reference => EvidenceMode::Reference,
    };
    let tracing = arguments.tracing;
    (options.models, options.review) = (tracing.models, tracing.review);
    options.max_files = tracing.max_files.unwrap_or(options.max_files);
    options.proposer = tracing.proposer.zip(tracing.model).map(|(command, model)| {
        let mut proposer = Proposer::new(command, model);
        proposer.time_limit = tracing.proposer_timeout.unwrap_or(proposer.time_limit);
        proposer
    });
    let (given, budgets) = (arguments.budgets, &mut options.budgets);
    budgets.disk = given.max_disk.or(config.max_disk).unwrap_or(budgets.disk);
    budgets.input = given.max_input.or(config.max_input).unwrap_or(budgets.input);
    budgets.elapsed = given.max_elapsed.or(config.max_elapsed);
    budgets.cpu = given.max_cpu.or(config.max_cpu);

    let bar = output::progress_bar("{spinner} checking [{bar:30}] {pos}/{len} claims, {elapsed}");
    let drawn = bar.clone();
    options.progress = Some(Arc::new(move |progress| match progress.done {
        0 => drawn.set_length(progress.total as u64),
        _ => drawn.inc(1),
    }));
    let run = evlock::check(&options);
    bar.finish_and_clear();
    let run = run?;

    let verdict = run.verdict();
    let (shown, rest) = verdict.warnings.split_at(verdict.warnings.len().min(if arguments.all {
        usize::MAX
    } else {
        MOST_WARNINGS
    }));
    shown.iter().for_each(|warning| output::warning(warning));
    if !rest.is_empty() {
        output::warning(&format!("{} not shown; --all lists them", counted(rest.len(), "more warning")));
    }
    let unread: Vec<_> = verdict
        .inputs
        .iter()
        .filter_map(|input| Some(format!("{}: {}", input.source, input.error.as_ref()?)))
        .collect();
    unread.iter().for_each(|message| output::error(message));

    let bundle = run.bundle().to_string_lossy();
    match arguments.format.or(config.format).unwrap_or_default() {
        CheckFormat::Text => print(&format!("{}bundle: {}\n", run.text(arguments.all), printable(&bundle)))?,
        format => {
            print(&if matches!(format, CheckFormat::Json) { run.json().into() } else { run.review() })?;
            output::note("bundle", &bundle);
        }
    }
    Ok(if !unread.is_empty() {
        Exit::BadInput
    } else if run.fails_on(&arguments.fail_on.or(config.fail_on).unwrap_or_default()) {
        Exit::Failed
    } else if run.proposer_failure().is_some() {
        Exit::Unfinished
    } else {
        Exit::Done
    })
}
