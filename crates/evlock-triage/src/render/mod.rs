//! The verdict card, and the files that show a triage to people.

mod reply;

use evlock_core::{
    ClaimVerdict, Digest, Extras, RunShown, Triage, data,
    text::{escaped, printable, shown_lines},
};
use serde_json::json;

use crate::{Base, OUTPUTS, RERUN_SCRIPT, Revision, assessment::Assessment, recording::Run, report::Oracle};
use evlock_sandbox::WORK;

/// How much of the end of a run's output is shown beside the others.
const OUTPUT_SHOWN: usize = 6000;

pub(crate) fn extras(assessment: &Assessment, claim: &ClaimVerdict, triage: &Triage) -> Extras {
    let facts = facts(assessment, claim, triage);
    // The terminal and the page show these with the claim itself.
    let premises = claim.decided_by.iter().map(|premise| ("decided by", format!("the sender's {premise}")));
    let rows: String = facts
        .iter()
        .cloned()
        .chain(premises)
        .map(|(name, value)| format!("| {name} | {} |\n", escaped(&value)))
        .collect();
    let runs = || assessment.recording.runs.iter().zip(&assessment.sightings);
    let oracles: Vec<_> = runs()
        .map(|(run, seen)| {
            let matches = seen.as_ref().is_some_and(|seen| seen.mismatch.is_none());
            json!({ "at": run.at, "run": run.run, "oracles": assessment.plan.expect.oracles, "fired": seen.is_some(), "matches": matches, "sighting": seen })
        })
        .collect();
    let contents = [
        plan_text(assessment),
        data::pretty(&assessment.clauses),
        data::pretty(&oracles),
        reply::draft(assessment, claim, triage),
        RERUN_SCRIPT.into(),
    ];
    let shown = runs().map(|(run, seen)| RunShown {
        title: run.title(),
        command: String::from_iter(assessment.plan.steps.iter().map(|step| shown_lines(&step.script))),
        ending: match assessment.called_missing_target(run) {
            true => "ended at its first call into the target, whose code was taken away".into(),
            false => run.describe_end(),
        },
        fired: seen.as_ref().is_some_and(|seen| seen.mismatch.is_none()),
        seen: seen.as_ref().map_or("nothing".into(), |seen| seen.saw.clone()),
        output: tail(assessment, run, OUTPUT_SHOWN),
    });
    Extras {
        files: OUTPUTS.into_iter().zip(contents).collect(),
        card: Some(format!(
            "# {}: {}\n\n| | |\n|---|---|\n{rows}",
            triage.verdict,
            escaped(&claim.statement)
        )),
        runs: shown.collect(),
        documents: vec![("Draft reply", "draft_reply.md"), ("TriagePlan", "plan.txt")],
        facts,
        ..Extras::default()
    }
}

/// About the last `length` bytes of a run's output. It is masked whole, and then cut.
fn tail(assessment: &Assessment, run: &Run, length: usize) -> String {
    let output = assessment.recording.output(run);
    let text = shown_lines(&String::from_utf8_lossy(&output[output.len().saturating_sub(length + 4096)..]));
    let from = text.ceil_char_boundary(text.len().saturating_sub(length));
    if from == 0 {
        text
    } else {
        format!("…\n{}", text[from..].split_once('\n').map_or("", |(_, rest)| rest))
    }
}

fn version(revision: &Revision) -> String {
    match revision.commit.as_ref().filter(|commit| !commit.starts_with(&revision.name)) {
        Some(commit) => format!("{} (commit {})", revision.name, commit.get(..12).unwrap_or(commit)),
        None => revision.name.clone(),
    }
}

/// What identifies a source that the bundle does not hold.
fn source(revision: &Revision) -> String {
    let base = revision.based_on.as_ref().map(|Base { commit, dirty }| {
        let changed = if *dirty == Some(false) { "" } else { " with changes" };
        format!("commit {}{changed}, ", commit.get(..12).unwrap_or(commit))
    });
    format!(
        "{}digest {}; the bundle holds only the files that were read",
        base.unwrap_or_default(),
        revision.sha256.short(16)
    )
}

fn facts(assessment: &Assessment, claim: &ClaimVerdict, triage: &Triage) -> Vec<(&'static str, String)> {
    let tier = match triage.tier {
        Some(1) => ", tier 1: observed",
        Some(_) => ", tier 2: on the proof of concept's own word",
        None => "",
    };
    let details = |checks: &[&str]| {
        let said = claim.checks.iter().filter(|result| checks.contains(&result.check.as_str()));
        said.map(|result| result.detail.as_str()).collect::<Vec<_>>().join("; ")
    };
    let (recording, ref_runs) = (&assessment.recording, || assessment.at(crate::recording::At::Ref));
    let mut destinations: Vec<String> = recording
        .blocked()
        .map(|to| {
            format!("{}{}", to.address, to.port.map(|port| format!(" port {port}")).unwrap_or_default())
        })
        .collect();
    destinations.sort();
    destinations.dedup();
    destinations.truncate(5);
    let missing_code: Vec<String> =
        assessment.named.iter().filter(|named| named.found.is_none()).map(|named| named.label()).collect();
    let fired = format!(
        "the signal came in {} of {}",
        assessment.fired(crate::recording::At::Ref).count(),
        ref_runs().count()
    );
    let facts = [
        ("verdict", format!("{}{tier}", triage.verdict)),
        (
            "report",
            Some(&assessment.plan.report.title)
                .filter(|title| **title != claim.statement)
                .cloned()
                .unwrap_or_default(),
        ),
        ("target", assessment.settings.target.as_ref().map(version).unwrap_or_default()),
        (
            "source",
            assessment
                .settings
                .target
                .as_ref()
                .filter(|target| target.archive.is_none())
                .map(source)
                .unwrap_or_default(),
        ),
        (
            "runs",
            recording
                .sandbox
                .as_ref()
                .filter(|_| ref_runs().count() > 0)
                .map(|sandbox| format!("{fired}, in {}", sandbox.version))
                .unwrap_or_default(),
        ),
        (
            "region",
            if assessment.has_other_region() {
                "the overflow is in another region of memory than the report says".into()
            } else {
                String::new()
            },
        ),
        ("control", details(&["control"])),
        ("compare", details(&["compare"])),
        ("policy", details(&["scope"])),
        ("known", details(&["duplicate"])),
        ("blocked", destinations.join(", ")),
        ("not at the ref", missing_code.join(", ")),
        ("flags", triage.flags.join(", ")),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

fn plan_text(assessment: &Assessment) -> String {
    let (plan, mut lines) = (&assessment.plan, Vec::new());
    let indented =
        |text: &str| shown_lines(text).lines().map(|line| format!("    {line}")).collect::<Vec<_>>();
    let stated = [
        ("class", &plan.report.class),
        ("component", &plan.report.component),
        ("version", &plan.report.version),
    ];
    for (name, quoted) in stated {
        let in_prose =
            Some(assessment.places().join(", ")).filter(|places| name == "component" && !places.is_empty());
        let text = quoted.as_ref().map(|quoted| quoted.text.clone()).or(in_prose);
        lines.push(format!("{name}: {}", printable(text.as_deref().unwrap_or("not stated"))));
    }
    for build in assessment.recording.builds.iter().take(1) {
        lines.push(format!(
            "build, by the maintainer's recipe ({}):{}",
            printable(&build.recipe),
            if build.commands.is_empty() { " nothing" } else { "" }
        ));
        lines.extend(build.commands.iter().flat_map(|command| indented(command)));
    }
    if !assessment.recording.runs.is_empty() {
        lines.push(match assessment.recording.folder() {
            WORK => "folder: the target's root".into(),
            _ => "folder: a user's own, with the target installed beside it".into(),
        });
    }
    lines.extend(plan.files.iter().map(|file| {
        format!(
            "place {}, {} bytes, sha256 {}",
            printable(&file.path),
            file.bytes.len(),
            Digest::of(&file.bytes)
        )
    }));
    lines.extend(
        plan.quoted_from_target
            .iter()
            .map(|name| format!("not placed, since it is a file of the target: {}", printable(name))),
    );
    lines.extend(plan.report.skipped.iter().map(|command| {
        format!("not run, since the recipe sets the target up: {}", printable(&command.text))
    }));
    for step in &plan.steps {
        let spans: Vec<_> = step.spans.iter().map(|span| format!("{}..{}", span.start, span.end)).collect();
        lines.push(match spans.is_empty() {
            true if !assessment.settings.supplied.run.is_empty() => {
                "run, as the maintainer gave it with --run:".into()
            }
            true => "run, as the default recipe runs such a script:".into(),
            false => format!("run, as quoted from bytes {} of the report:", spans.join(", ")),
        });
        lines.extend(indented(&step.script));
    }
    let expect = &plan.expect;
    let oracles: Vec<_> = expect.oracles.iter().map(ToString::to_string).collect();
    let basis = match () {
        () if plan.property.is_some() => "",
        () if assessment.settings.supplied.expect.is_some() => " (as the maintainer gave it with --expect)",
        () if expect.oracles == [Oracle::Effect] => " (the report names no result)",
        () if expect.is_guess => " (the report only hints at it)",
        () => "",
    };
    lines.push(format!("oracle: {}{basis}", oracles.join(" or ")));
    let given = [
        ("signature", expect.signature.clone()),
        ("regex", expect.regex.clone()),
        ("exit code", expect.exit_code.map(|code| code.to_string())),
    ];
    lines.extend(
        given.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", printable(&value?)))),
    );
    lines.extend(plan.hazards.iter().map(|hazard| format!("refused: {}", printable(hazard))));
    lines.extend(plan.missing.iter().map(|missing| format!("missing: {}", printable(missing))));
    lines.join("\n") + "\n"
}
