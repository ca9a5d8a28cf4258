//! Link 7: the trace, the verdict, the card and the page say what the links below have shown.

use std::collections::BTreeSet;

use evlock_core::{Annex, Digest, Docket, Result, data};
use evlock_report::{card, page};
use evlock_store::bundle::{CARD, CORE_FILES, ENVIRONMENT, MANIFEST, PAGE, RERUN, TRACE, VERDICT};
use evlock_triage::RERUN_SCRIPT;
use serde_json::Value;

use super::{Contents, Listing, Notes};
use crate::{
    VERSION,
    bundle::Link,
    judging::{Conclusion, Files, excerpts},
    kind::Kind,
};

pub(super) fn check(
    listing: &Listing,
    contents: &Contents,
    files: &Files,
    docket: Option<&dyn Docket>,
    notes: &mut Notes,
) -> Result<Option<Conclusion>> {
    // Above a broken link nothing counts, and every report would only repeat the same fault.
    if !notes.failures.is_empty() {
        return Ok(None);
    }
    let Contents { record, verdict, .. } = contents;
    let docket = docket.filter(|_| notes.is_complete());
    let conclusion = match docket {
        Some(docket) => {
            Some(Conclusion::draw(record, &verdict.run_id, docket, verdict.claims.clone(), files)?)
        }
        None => None,
    };
    let follows = match &conclusion {
        Some(conclusion) => conclusion.verdict == *verdict,
        None => {
            let mut derived =
                record.verdict(&verdict.run_id, verdict.claims.clone(), verdict.warnings.clone());
            derived.triage.clone_from(&verdict.triage);
            derived.baseline.clone_from(&verdict.baseline);
            derived.questions.clone_from(&verdict.questions);
            derived.approval.clone_from(&verdict.approval);
            derived == *verdict
        }
    };
    if !follows {
        let why = "has a summary, inputs or warnings that do not follow from the run";
        match contents.same_version {
            true => notes.fail(Link::Report, VERDICT, why),
            false => notes.leave_unchecked(Link::Report, format!("{VERDICT}, from another version, {why}")),
        }
    }
    if !record.events(verdict).eq(contents.events.iter().cloned()) {
        notes.fail(Link::Report, TRACE, "does not give the outcomes, statuses and evidence of the verdict");
    }
    if !notes.failures.is_empty() {
        return Ok(None);
    }

    let for_people = || {
        differing(
            conclusion.as_ref().map_or_else(|| rendered_from_part(contents, files), Conclusion::rendered)?,
            files,
        )
    };
    // Comparing bytes leaves no room for a field that this reader would pass over and another show.
    let for_programs = || {
        let core = docket.map(|docket| record.files(&docket.findings(), verdict, &contents.environment));
        differing([(VERDICT, data::pretty(verdict))].into_iter().chain(core.into_iter().flatten()), files)
    };
    let (shown, core) = rayon::join(for_people, || contents.same_version.then(for_programs).transpose());
    for name in shown?.into_iter().chain(core?.unwrap_or_default()) {
        match contents.same_version {
            true => notes.fail(Link::Report, name, "is not what the verdict and its evidence give"),
            false => notes.leave_unchecked(
                Link::Report,
                format!("{name} is from another version, and differs from what this one renders"),
            ),
        }
    }
    if notes.failures.is_empty() {
        check_identity(listing, contents, notes);
    }
    Ok(conclusion)
}

/// The names of the files that are at hand, and are not as they were rendered.
fn differing(
    rendered: impl IntoIterator<Item = (&'static str, String)>,
    files: &Files,
) -> Result<Vec<&'static str>> {
    let mut names = Vec::new();
    for (name, text) in rendered {
        if let Some(file) = files.get(name)
            && file.record().sha256 != Digest::of(&text)
            && !same_json(file, &text)?
        {
            names.push(name);
        }
    }
    Ok(names)
}

/// What can still be rendered when some evidence is not at hand.
fn rendered_from_part(contents: &Contents, files: &Files) -> Result<Vec<(&'static str, String)>> {
    let (verdict, annex) = (&contents.verdict, Annex::default());
    if contents.record.plan.settings != Kind::Check {
        return Ok(Vec::new());
    }
    let mut rendered = vec![(CARD, card(verdict, &annex))];
    if verdict.claims.iter().flat_map(|claim| claim.spans()).all(|span| files.contains_key(&span.evidence)) {
        rendered.push((PAGE, page(verdict, &excerpts(&verdict.claims, files)?, &annex)?));
    }
    Ok(rendered)
}

/// People run this file, so it is held to its content whatever else is withheld or from another version.
pub(super) fn check_rerun_script(files: &Files, notes: &mut Notes) {
    if files.get(RERUN).is_some_and(|script| script.record().sha256 != Digest::of(RERUN_SCRIPT)) {
        notes.fail(Link::Report, RERUN, "is not evlock's fixed script; do not run it");
    }
}

/// A JSON tool may have indented a core file anew. Repeated keys are refused, so no reader sees more.
fn same_json(file: &evlock_core::Evidence, expected: &str) -> Result<bool> {
    let values = |text: &str| match file.record().path.rsplit('.').next() {
        Some("json") => data::json(text).ok().map(|value| vec![value]),
        Some("jsonl") => {
            text.lines().map(|line| data::json(line).ok().map(|line| unclocked(file, line))).collect()
        }
        _ => None,
    };
    let stored = file.bytes()?;
    Ok(str::from_utf8(&stored).ok().and_then(values).is_some_and(|stored| Some(stored) == values(expected)))
}

/// A case's log says when each step was done, which no replay can give again.
fn unclocked(file: &evlock_core::Evidence, mut line: Value) -> Value {
    let is_time = line["timestamp"].as_str().is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok());
    if file.record().path == evlock_case::EXECUTION_LOG && is_time {
        line["timestamp"] = Value::Null;
    }
    line
}

/// The faults that only the manifest can have. They are looked for last, since nearly every other
/// fault would show as one of them too, and less clearly.
fn check_identity(listing: &Listing, contents: &Contents, notes: &mut Notes) {
    let Some(manifest) = &listing.manifest else { return };
    let Contents { record, verdict, .. } = contents;
    let originals = record.originals().map(|(path, ..)| path);
    let evidence = contents.record.evidence();
    let outputs = record.plan.settings.outputs().iter().copied();
    for path in outputs.clone().filter(|&path| !listing.files.contains_key(path)) {
        notes.fail(Link::Manifest, path, "belongs in this kind of bundle, and the manifest does not list it");
    }
    let of_the_run: BTreeSet<&str> = CORE_FILES
        .into_iter()
        .chain([CARD, PAGE])
        .chain(outputs)
        .chain(originals)
        .chain(evidence.keys().copied())
        .collect();
    for path in listing.files.keys().filter(|path| !of_the_run.contains(path.as_str())) {
        notes.fail(Link::Manifest, path, "is listed, and is no part of the run");
    }
    for referenced in &manifest.referenced {
        if evidence.get(referenced.path.as_str()) != Some(&referenced)
            || record.plan.evidence == crate::EvidenceMode::Copy
        {
            notes.fail(
                Link::Manifest,
                &referenced.path,
                "is listed as kept by reference, and the run did not keep it so",
            );
        }
    }
    if manifest.environment != contents.environment
        || manifest.drafted != crate::aids::drafted(&record.plan)
        || manifest.kind != verdict.kind
    {
        notes.fail(Link::Manifest, MANIFEST, format!("does not agree with {ENVIRONMENT} and {TRACE}"));
    }
    let id_holds = record.run_id() == verdict.run_id;
    if contents.same_version && !id_holds {
        notes.fail(
            Link::Manifest,
            MANIFEST,
            "has a run id that is not the digest of the inputs, evidence, plan and policy",
        );
    } else if !contents.same_version {
        let version = &manifest.tool_version;
        notes
            .limitations
            .push(format!("written by evlock {version} and replayed with the checks of {VERSION}"));
        if !id_holds {
            notes.leave_unchecked(
                Link::Manifest,
                format!("its run id is not the one that its contents give, {}", record.run_id()),
            );
        }
    }
}
