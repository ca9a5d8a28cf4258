//! Link 7 for a bundle of this version: every derived file is what deriving it again gives.

use std::collections::BTreeSet;

use evlock_core::{Digest, Docket, Error, Evidence, Extras, Result, data};
use evlock_report::{card, page};
use evlock_store::bundle::{CARD, CORE_FILES, ENVIRONMENT, MANIFEST, PAGE, RERUN, TRACE, VERDICT};
use evlock_triage::RERUN_SCRIPT;
use rayon::prelude::*;
use serde_json::Value;

use super::{Contents, Listing, Notes, contents::digest_of};
use crate::{
    bundle::Link,
    judging::{Conclusion, Files, excerpts},
    kind::RunKind,
    record::Derived,
    redaction::Redaction,
};

/// A larger JSON file must keep its layout, since comparing it as values takes many times its size.
const LARGEST_REINDENTED: u64 = 16 << 20;

/// Gives what a case, a triage or a corpus run shows beside its claims, if all held.
pub(super) fn check(
    listing: &Listing,
    contents: &Contents,
    files: &Files,
    docket: Option<&dyn Docket>,
    redaction: &Redaction,
    notes: &mut Notes,
) -> Result<Option<Extras>> {
    let Contents { record, verdict, environment, .. } = contents;
    let (mut extras, mut differing) = (None, Vec::new());
    if let Some(docket) = docket.filter(|_| notes.is_complete()) {
        let conclusion =
            Conclusion::draw(record, &verdict.run_id, docket, verdict.claims.clone(), files, redaction)?;
        let findings = docket.findings();
        // Comparing bytes leaves no room for a field that this reader would pass over and another show.
        let core = record.core_files(&findings, &conclusion.verdict, environment, &redaction.redactor);
        differing = not_as_derived(core.into_iter().chain(conclusion.rendered()).collect(), files)?;
        extras = Some(conclusion.extras);
    } else {
        // A file that is not at hand may hold a secret that the page masks.
        let has_evidence = record.evidence().keys().all(|&path| files.contains_key(path));
        let (plain, is_check) = (Extras::default(), record.plan.settings == RunKind::Check);
        let has_all =
            is_check && has_evidence && record.originals().all(|(path, ..)| files.contains_key(path));
        let excerpts = has_all.then(|| excerpts(&verdict.claims, files, &redaction.redactor)).transpose()?;
        let mut derived: Vec<Derived<'_>> = vec![(VERDICT, Box::new(|to| data::write_pretty(to, verdict)))];
        if is_check {
            derived.push((CARD, Box::new(|to| card(to, verdict, &plain))));
        }
        if let Some(excerpts) = &excerpts {
            derived.push((PAGE, Box::new(|to| page(to, verdict, excerpts, &plain))));
        }
        differing.extend(not_as_derived(derived, files)?);
    }
    differing
        .into_iter()
        .for_each(|name| notes.fail(Link::Report, name, "is not what the verdict and its evidence give"));
    if notes.failures.is_empty() {
        check_identity(listing, contents, notes);
    }
    Ok(extras)
}

/// The names of the files that are at hand, and are not as they were derived.
fn not_as_derived(derived: Vec<Derived<'_>>, files: &Files) -> Result<Vec<&'static str>> {
    let compare = |(name, write): Derived<'_>| {
        let Some(file) = files.get(name) else { return Ok(None) };
        let digest = digest_of(&write)
            .map_err(|error| Error::Unfinished(format!("{name} cannot be derived: {error}")))?;
        let is_same = digest == file.record().sha256
            || file.size() <= LARGEST_REINDENTED
                && name.contains(".json")
                && same_json(file, &data::written(|to| write(to)))?;
        Ok((!is_same).then_some(name))
    };
    derived.into_par_iter().with_max_len(1).map(compare).filter_map(Result::transpose).collect()
}

/// People run this file, so it is held to its content whatever else is withheld.
pub(super) fn check_rerun_script(files: &Files, is_of_this_version: bool, notes: &mut Notes) {
    if files.get(RERUN).is_none_or(|script| script.record().sha256 == Digest::of(RERUN_SCRIPT)) {
        return;
    }
    if is_of_this_version {
        notes.fail(Link::Report, RERUN, "is not evlock's fixed script; do not run it");
    } else {
        notes.warnings.push(format!(
            "{RERUN} is not this version's script; do not run it, and use `evlock bundle rerun`"
        ));
    }
}

/// A JSON tool may have indented a core file anew. Repeated keys are refused, so no reader sees more.
fn same_json(file: &Evidence, expected: &str) -> Result<bool> {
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
fn unclocked(file: &Evidence, mut line: Value) -> Value {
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
        || manifest.drafted != crate::side_inputs::drafted(&record.plan)
        || manifest.kind != verdict.kind
    {
        notes.fail(Link::Manifest, MANIFEST, format!("does not agree with {ENVIRONMENT} and {TRACE}"));
    }
    if record.run_id() != verdict.run_id {
        notes.fail(
            Link::Manifest,
            MANIFEST,
            "has a run id that is not the digest of the inputs, evidence, plan and policy",
        );
    }
}
