use std::path::PathBuf;

use evlock::{
    ErrorCode, Result,
    bundle::{self, Integrity, PackOptions, ReportFormat, VerifyOptions},
};
use evlock_core::text::printable;
use evlock_report::export::CodeScanning;
use evlock_store::bundle::{check_unused, enclosing_bundle, write_new};

use crate::{
    arguments::bundle::{BundleArguments, BundleCommand, Export, ReportArguments},
    output::{self, Exit, print, show},
};

pub fn run(command: BundleCommand) -> Result<Exit> {
    match command {
        BundleCommand::Verify { verify, files_only } => {
            let ((path, mut options), format) = (split(verify.bundle), verify.format);
            options.files_only = files_only;
            let verification = waiting(|| bundle::verify(path, &options))?;
            show(format, &verification, || verification.text())?;
            Ok(exit_for(verification.result))
        }
        BundleCommand::Explain { verify, claim } => {
            let ((path, options), format) = (split(verify.bundle), verify.format);
            let explanation = waiting(|| bundle::explain(path, &claim, &options))?;
            show(format, &explanation, || explanation.text())?;
            Ok(exit_for(explanation.result))
        }
        BundleCommand::Report(arguments) => report(arguments),
        BundleCommand::Sign { path, key } => {
            let (fingerprint, cautions) = waiting(|| bundle::sign_with_cautions(&path, &key))?;
            output::warnings(&cautions, true);
            print(&format!("signed {} with {fingerprint}\n", printable(&path.to_string_lossy())))?;
            Ok(Exit::Done)
        }
        BundleCommand::Pack { path, withhold, out } => {
            let mut options = PackOptions::default();
            (options.withhold, options.out) = (withhold, out);
            let packed = waiting(|| bundle::pack(path, &options))?;
            output::warnings(&packed.cautions, true);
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

fn report(arguments: ReportArguments) -> Result<Exit> {
    let format = match (arguments.format, arguments.public) {
        (Export::Html, true) => ReportFormat::PublicHtml,
        (_, true) => return Err(ErrorCode::Usage.error("--public is for --format html")),
        (Export::Html, _) => ReportFormat::Html,
        (Export::Markdown, _) => ReportFormat::Markdown,
        (Export::Sarif | Export::CodeScanning, _) => ReportFormat::Sarif,
        (Export::Csv, _) => ReportFormat::Csv,
        (Export::Defectdojo, _) => ReportFormat::DefectDojo,
    };
    let code_scanning = match (arguments.format, arguments.repo_prefix, arguments.root_prefix) {
        (Export::CodeScanning, repo, root) => {
            Some(CodeScanning { repo: repo.unwrap_or_default(), root: root.unwrap_or_default() })
        }
        (_, None, None) => None,
        _ => {
            return Err(
                ErrorCode::Usage.error("--repo-prefix and --root-prefix are for --format code-scanning")
            );
        }
    };
    let (path, options) = split(arguments.bundle);
    if let Some(out) = &arguments.out {
        if enclosing_bundle(out).is_some() {
            return Err(ErrorCode::NotAllowed
                .error(format!("{} lies inside a bundle, where nothing may be written", out.display())));
        }
        check_unused(out)?;
    }
    let report =
        waiting(|| bundle::unwritten_report(&path, &arguments.decision, format, code_scanning, &options))?;
    match arguments.out {
        Some(out) => write_new(&out, |file| output::buffered(file, report.write))?,
        None => output::print_with(report.write)?,
    }
    output::warnings(&report.cautions, true);
    Ok(if report.partial { Exit::Unfinished } else { Exit::Done })
}

fn split(arguments: BundleArguments) -> (PathBuf, VerifyOptions) {
    let mut options = VerifyOptions::default();
    (options.root, options.repo, options.allowed_signers) =
        (arguments.root, arguments.repo, arguments.allowed_signers);
    options.built_in_only = arguments.built_in_only;
    (arguments.path, options)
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
