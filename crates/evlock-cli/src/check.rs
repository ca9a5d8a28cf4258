use evlock::{CheckOptions, Result};

use crate::{arguments::check::CheckArguments, output::Exit, sealing::Sealing};

pub fn run(arguments: CheckArguments) -> Result<Exit> {
    let sealing = Sealing::new(arguments.seal, &arguments.root)?;
    let mut options = CheckOptions::new(arguments.inputs);
    (options.root, options.repo, options.revision) = (arguments.root, arguments.repo, arguments.revision);

    (options.baseline, options.dismissals) = (arguments.baseline, arguments.dismissals);
    options.empty_as = arguments.empty_as;
    let tracing = arguments.tracing;
    (options.models, options.review) = (tracing.models, tracing.review);
    options.untrusted = tracing.untrusted.into_iter().map(Into::into).collect();
    options.max_files = tracing.max_files.unwrap_or(options.max_files);

    sealing.finish(&sealing.start(Some(arguments.proposer), |run| {
        options.run = run;
        evlock::check(&options)
    })?)
}
