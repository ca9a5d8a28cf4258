use evlock::{CheckOptions, Result};

use crate::{
    arguments::check::CheckArguments,
    output::Exit,
    sealing::{Sealing, with_progress},
};

pub fn run(arguments: CheckArguments) -> Result<Exit> {
    let sealing = Sealing::new(arguments.seal, &arguments.root)?;
    let mut options = CheckOptions::new(arguments.inputs);
    (options.root, options.repo, options.revision) = (arguments.root, arguments.repo, arguments.revision);
    (options.out, options.policy) = (sealing.out.clone(), sealing.policy.clone());
    (options.evidence, options.budgets) = (sealing.evidence, sealing.budgets.clone());
    (options.baseline, options.dismissals) = (arguments.baseline, arguments.dismissals);
    let tracing = arguments.tracing;
    (options.models, options.review) = (tracing.models, tracing.review);
    options.max_files = tracing.max_files.unwrap_or(options.max_files);
    options.proposer = arguments.proposer.into_proposer();
    sealing.finish(&with_progress(|progress| {
        options.progress = progress;
        evlock::check(&options)
    })?)
}
