//! The files that a case adds to its bundle. Each follows from the run, and verification draws it again.

mod accuracy;
mod findings;
mod log;
mod sources;

pub(crate) use accuracy::GroundTruth;
pub use accuracy::read_ground_truth;
use evlock_core::{
    Extras, TimelineRow, Verdict, data,
    text::{counted, shown},
};
use serde_json::json;
pub(crate) use sources::{partly_read_archives, warnings_of};

use crate::CaseDocket;

const TRANSCRIPT: &str = "transcript.txt";
const CLAIMS: &str = "claims.json";
const SOURCES: &str = "source-manifest.json";
const DATASET: &str = "dataset.md";
const INTEGRITY: &str = "integrity.md";
pub const EXECUTION_LOG: &str = "execution-log.jsonl";
const ACCURACY: &str = "accuracy.md";

/// The last is there only with ground truth.
pub const OUTPUTS: [&str; 7] = [TRANSCRIPT, CLAIMS, SOURCES, DATASET, INTEGRITY, EXECUTION_LOG, ACCURACY];

pub(crate) fn extras(docket: &CaseDocket, verdict: &Verdict, timeline: Vec<TimelineRow>) -> Extras {
    let mut facts = sources::facts(docket);
    let score = docket.truth.as_ref().map(|truth| truth.score(verdict));
    facts.extend(score.as_ref().map(|score| ("ground truth", score.headline())));
    let mut files = vec![
        (TRANSCRIPT, transcript(docket, verdict, &facts)),
        (CLAIMS, claims(docket, verdict)),
        (SOURCES, sources::manifest(docket, verdict)),
        (DATASET, sources::dataset(docket)),
        (INTEGRITY, sources::integrity(docket)),
        (EXECUTION_LOG, log::execution_log(docket, verdict)),
    ];
    files.extend(score.map(|score| (ACCURACY, score.page())));
    let (documents, tables) = (vec![("Transcript", TRANSCRIPT)], vec![sources::table(docket)]);
    let opening = findings::tables(docket, verdict, &timeline);
    let card =
        opening.iter().fold("# evlock case\n".to_owned(), |card, table| card + &findings::markdown(table));
    Extras {
        card: Some(card + if opening.is_empty() { "" } else { "\n## Claims\n" }),
        opening,
        files,
        facts,
        timeline,
        tables,
        documents,
        ..Extras::default()
    }
}

fn claims(docket: &CaseDocket, verdict: &Verdict) -> String {
    let each = docket.claims.iter().zip(&verdict.claims).map(|((claim, _), judged)| {
        let mut written = json!(judged.case);
        let bound: Vec<_> = judged.supports.iter().filter_map(|span| span.evidence_id.as_ref()).collect();
        let rest = json!({
            "id": judged.id, "claim_id": judged.id, "statement": judged.statement, "subject": claim.subject,
            "status": judged.status, "reason": judged.reason, "cited": claim.evidence, "evidence": bound,
            "not_established": judged.not_established, "proposed_by": judged.tool,
        });
        rest.as_object().into_iter().flatten().for_each(|(key, value)| written[key] = value.clone());
        if !judged.decided_by.is_empty() {
            written["decided_by"] = json!(judged.decided_by);
        }
        written
    });
    data::pretty(&json!({ "run_id": verdict.run_id, "claims": each.collect::<Vec<_>>() }))
}

fn transcript(docket: &CaseDocket, verdict: &Verdict, facts: &[(&str, String)]) -> String {
    let mut lines = vec![format!("evlock case, run {}", verdict.run_id), String::new()];
    lines.extend(docket.inventory.iter().map(|held| match &held.reading.format {
        Some(_) => format!(
            "read {} as {}: {}",
            held.name(),
            sources::format_of(held),
            counted(held.reading.records as usize, "record")
        ),
        None => format!("skipped {}", held.name()),
    }));
    lines.extend(verdict.warnings.iter().map(|warning| format!("warning: {warning}")));
    for claim in &verdict.claims {
        lines.extend([String::new(), format!("claim {}: {}", claim.id, claim.statement)]);
        let mut say = |name: &str, text: &str| lines.push(format!("  {name}: {text}"));
        say("proposed by", claim.tool.as_deref().unwrap_or("the analyst"));
        claim.case.iter().flat_map(|case| case.remarks()).for_each(|(name, text)| say(name, text));
        claim
            .checks
            .iter()
            .for_each(|result| say(&format!("{} {}", result.check, result.outcome), &result.detail));
        claim.not_established.iter().for_each(|question| say("not established", question));
        claim.decided_by.iter().for_each(|premise| say("decided by", &premise.to_string()));
        claim.next_step.iter().for_each(|step| say("next", step));
        say("status", &format!("{} ({})", claim.status, evlock_core::CaseStatus::from(claim.status)));
    }
    lines.push(String::new());
    lines.extend(facts.iter().map(|(name, value)| format!("{name}: {value}")));
    lines.iter().map(|line| shown(line) + "\n").collect()
}
