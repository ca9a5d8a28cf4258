use std::path::{Path, PathBuf};

use evlock::{ErrorCode, Result, SandboxOptions, TriageOptions, Triaged};
use evlock_core::text::{counted, printable, shortened, shown};
use evlock_store::input::read_settings;
use evlock_triage::ScopePolicy;

use crate::{
    arguments::{
        Format,
        bundle::RerunArguments,
        sealing::RunFormat,
        triage::{LabArguments, SandboxArguments, TriageArguments},
    },
    output::{self, Exit, print, show},
    sealing::Sealing,
};

fn sandbox_options(arguments: SandboxArguments) -> SandboxOptions {
    let mut options = SandboxOptions::default();
    (options.backend, options.image) = (arguments.sandbox, arguments.image);
    options.supervisor = std::env::current_exe().ok();
    options
}

fn options(report: PathBuf, lab: LabArguments) -> TriageOptions {
    let mut options = TriageOptions::new(report);
    (options.repo, options.revision, options.known) = (lab.repo, lab.revision, lab.known);
    (options.dependencies, options.allow_fetch) = (lab.deps, lab.allow_fetch);
    (options.timeout, options.cache, options.sandbox) =
        (lab.timeout, lab.cache, sandbox_options(lab.sandbox));
    options.package = lab.package;
    (options.compare, options.include_source) = (lab.compare, lab.include_source);
    options
}

pub fn run(mut arguments: TriageArguments) -> Result<Exit> {
    // Both kinds of policy go by that name, and a file's keys tell which it is.
    let scope = arguments
        .seal
        .policy
        .take_if(|file| read_settings(Path::new(file)).is_ok_and(|bytes| ScopePolicy::is_one(&bytes)));
    let sealing = Sealing::new(arguments.seal, Path::new("."))?;
    let mut options = options(arguments.report, arguments.lab);
    (options.fail_on, options.attachments) = (sealing.fail_on.clone(), arguments.attach);
    (options.commands, options.expect) = (arguments.run, arguments.expect);
    (options.recipe, options.property, options.scope) =
        (arguments.recipe, arguments.property, scope.map(Into::into));
    if options.report.is_dir() && !matches!(sealing.format, RunFormat::Text | RunFormat::Json) {
        return Err(ErrorCode::Usage
            .error("a folder of reports is shown as text or json; `bundle report` exports each bundle"));
    }
    let triaged = sealing.start(Some(arguments.proposer), |run| {
        options.run = run;
        evlock::triage(&options)
    })?;
    let exit = match &triaged[..] {
        [Triaged { run: Ok(run), .. }] if !options.report.is_dir() => sealing.finish(run),
        all => finish_folder(all, &sealing),
    }?;
    let hidden: Vec<_> = triaged.iter().filter_map(|triaged| triaged.hidden_failure.as_ref()).collect();
    hidden.iter().for_each(|why| output::error(why));
    Ok(if hidden.is_empty() || exit == Exit::BadInput { exit } else { Exit::Failed })
}

/// A line for each report; as JSON, a list of their verdicts.
fn finish_folder(all: &[Triaged], sealing: &Sealing) -> Result<Exit> {
    let (mut exits, mut lines, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
    for Triaged { report, run, .. } in all {
        let Ok(run) = run.as_ref().inspect_err(|error| output::error(&error.to_string())) else {
            exits.push(Exit::BadInput);
            continue;
        };
        exits.push(sealing.warn(run));
        verdicts.push(run.json().trim_end());
        if let (Some(triage), Some(claim)) = (&run.verdict().triage, run.verdict().claims.first()) {
            let tier = triage.tier.map(|tier| format!(", tier {tier}")).unwrap_or_default();
            let (report, bundle) = (report.to_string_lossy(), run.bundle().to_string_lossy());
            let reason = shortened(&shown(&claim.reason), 200).into_owned();
            let text = format!(
                "{}{tier}: {}\n  {reason}\n  bundle: {}\n",
                triage.verdict,
                printable(&report),
                printable(&bundle)
            );
            lines.push((claim.status, text));
        }
    }
    lines.sort_by_key(|&(status, _)| status);
    print(&match sealing.format {
        RunFormat::Text => {
            lines.into_iter().map(|(_, text)| text).collect::<String>()
                + &counted(verdicts.len(), "report")
                + "\n"
        }
        _ => format!("[{}]\n", verdicts.join(",\n")),
    })?;
    Ok([Exit::BadInput, Exit::Failed, Exit::Unfinished]
        .into_iter()
        .find(|exit| exits.contains(exit))
        .unwrap_or(Exit::Done))
}

pub fn rerun(arguments: RerunArguments) -> Result<Exit> {
    let sealing = Sealing::new(arguments.seal, Path::new("."))?;
    let mut options = options(arguments.path, arguments.lab);
    sealing.finish(&sealing.start(None, |run| {
        options.run = run;
        evlock::bundle::rerun(&options)
    })?)
}

pub fn doctor(sandbox: SandboxArguments, format: Format) -> Result<Exit> {
    let doctor = evlock::doctor(&sandbox_options(sandbox))?;
    show(format, &doctor, || doctor.text())?;
    Ok(if doctor.can_triage { Exit::Done } else { Exit::Unfinished })
}
