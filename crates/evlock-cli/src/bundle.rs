use std::path::PathBuf;

use evlock::{
    Result,
    bundle::{self, Integrity, PackOptions, VerifyOptions},
};
use evlock_core::text::printable;

use crate::{
    arguments::{
        Format,
        bundle::{BundleCommand, VerifyArguments},
    },
    output::{self, Exit, print, show},
};

pub fn run(command: BundleCommand) -> Result<Exit> {
    match command {
        BundleCommand::Verify(arguments) => {
            let (path, options, format) = split(arguments);
            let verification = waiting(|| bundle::verify(path, &options))?;
            show(format, &verification, || verification.text())?;
            Ok(exit_for(verification.result))
        }
        BundleCommand::Explain { verify, claim } => {
            let (path, options, format) = split(verify);
            let explanation = waiting(|| bundle::explain(path, &claim, &options))?;
            show(format, &explanation, || explanation.text())?;
            Ok(exit_for(explanation.result))
        }
        BundleCommand::Sign { path, key } => {
            let fingerprint = waiting(|| bundle::sign(&path, key))?;
            print(&format!("signed {} with {fingerprint}\n", printable(&path.to_string_lossy())))?;
            Ok(Exit::Done)
        }
        BundleCommand::Pack { path, withhold, out } => {
            let mut options = PackOptions::default();
            (options.withhold, options.out) = (withhold, out);
            let packed = waiting(|| bundle::pack(path, &options))?;
            packed.withheld.iter().for_each(|path| output::note("withheld", path));
            print(&format!("{}\n", printable(&packed.path.to_string_lossy())))?;
            Ok(Exit::Done)
        }
        BundleCommand::Rerun(arguments) => crate::triage::rerun(*arguments),
        BundleCommand::Diff { a, b, format } => {
            let difference = waiting(|| bundle::diff(a, b))?;
            show(format, &difference, || difference.text())?;
            Ok(Exit::Done)
        }
    }
}

fn split(arguments: VerifyArguments) -> (PathBuf, VerifyOptions, Format) {
    let mut options = VerifyOptions::default();
    (options.root, options.repo, options.allowed_signers) =
        (arguments.root, arguments.repo, arguments.allowed_signers);
    (arguments.path, options, arguments.format)
}

fn waiting<T>(work: impl FnOnce() -> T) -> T {
    let _spinner = output::progress_bar("{spinner} verifying, {elapsed}");
    work()
}

fn exit_for(result: Integrity) -> Exit {
    match result {
        Integrity::Verified => Exit::Done,
        Integrity::Partial => Exit::Unfinished,
        _ => Exit::Failed,
    }
}
