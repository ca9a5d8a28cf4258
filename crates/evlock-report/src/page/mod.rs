//! `report.html`: one self-contained page. The template escapes every value, and the policy allows
//! only its own script and style.

mod graph;
mod row;

use askama::{
    Template,
    filters::{Html, escape},
};
use base64ct::{Base64, Encoding};
use evlock_core::{Annex, Digest, Error, Result, Status, Verdict, text::capitalised, text::counted};
use graph::Graph;
use row::Row;

use crate::{Excerpts, against_baseline, groups, shown};

const STYLE: &str = include_str!("../../templates/report.css");
const SCRIPT: &str = include_str!("../../templates/report.js");
/// The rows that are laid out at once. The rest wait for a search, or to be asked for.
const FIRST_ROWS: usize = 100;
const MOST_LISTED: usize = 500;
/// The facts of a run that hold no text of its evidence.
const PUBLIC_FACTS: [&str; 11] = [
    "verdict",
    "flags",
    "sources",
    "records",
    "period",
    "integrity",
    "ground truth",
    "found",
    "corpus",
    "key",
    "case",
];

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    verdict: &'a Verdict,
    annex: &'a Annex,
    rows: Vec<Row<'a>>,
    tiles: Vec<Tile>,
    warnings: Vec<String>,
    graph: Option<Graph>,
    is_public: bool,
}

struct Tile {
    status: Status,
    count: usize,
    /// Its part of the bar, in percent.
    from: f64,
    width: f64,
}

fn meaning(status: &Status) -> &'static str {
    match status {
        Status::Supported => "A check established it",
        Status::NeedsApproval => "Waits for a person",
        Status::Unsupported => "The evidence does not show it",
        Status::Cited => "Pinned, and not proved",
        Status::Refuted => "A check showed it false",
        _ => "A check could not run",
    }
}

fn label(status: &Status) -> String {
    status.as_str().replace('_', " ")
}

/// Escaped text in which what stands between backticks is set as code, and long hashes are cropped.
fn prose(text: &str) -> String {
    let escaped =
        |text: &str| escape(text, Html).map_or_else(|never| match never {}, |safe| safe.to_string());
    let (text, mut html) = (shown(text), String::new());
    let parts: Vec<_> = text.split('`').collect();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 && index + 1 < parts.len() {
            html += &format!("<code>{}</code>", escaped(part));
            continue;
        }
        html.extend((index % 2 == 1).then_some('`'));
        for word in part.split_inclusive([' ', ')', ',']) {
            let (hash, rest) =
                word.split_at(word.len() - word.trim_start_matches(|c: char| c.is_ascii_hexdigit()).len());
            html += &match hash.len() {
                32.. => format!(r#"<code class="hash" title="{hash}">{hash}</code>{}"#, escaped(rest)),
                _ => escaped(word),
            };
        }
    }
    html
}

/// How a content security policy names an inline script or style.
fn allowed(text: &str) -> String {
    format!("'sha256-{}'", Base64::encode_string(Digest::of(text).as_bytes()))
}

impl Page<'_> {
    fn job(&self) -> &'static str {
        match self.verdict.kind.as_str() {
            "triage" => "Report triage",
            "case" => "Incident case",
            "ask" => "Corpus run",
            "approval" => "Signed decision",
            _ => "Findings check",
        }
    }

    fn headline(&self) -> String {
        let verdict = self.verdict;
        let count = |status| verdict.summary.by_status.get(&status).copied().unwrap_or_default();
        let of_all = |status: Status, noun| {
            format!("{} of {} {status}", count(status), counted(verdict.summary.total, noun))
        };
        match (&verdict.triage, &verdict.approval, verdict.kind.as_str(), verdict.summary.total) {
            (Some(triage), ..) => capitalised(&triage.verdict.to_string().to_lowercase().replace('_', " ")),
            (_, Some(approval), ..) => capitalised(&approval.decision.to_string()),
            (.., "ask", 0) => "Insufficient evidence".into(),
            (.., "check", 0) => "No findings".into(),
            (.., 0) => "No claims".into(),
            (.., "ask", _) => of_all(Status::Cited, "claim"),
            (.., "check", _) => of_all(Status::Supported, "finding"),
            _ => of_all(Status::Supported, "claim"),
        }
    }

    fn lead(&self) -> String {
        shown(&match (&self.verdict.questions[..], &self.verdict.claims[..]) {
            ([only], _) => only.question.clone(),
            (_, [first, ..]) if self.verdict.triage.is_some() => first.statement.clone(),
            _ => against_baseline(self.verdict).unwrap_or_default(),
        })
    }

    fn facts(&self) -> Vec<(&str, String)> {
        let verdict = self.verdict;
        let mut facts: Vec<_> = self
            .annex
            .facts
            .iter()
            .filter(|(name, _)| !matches!(*name, "question" | "decision"))
            .cloned()
            .collect();
        if verdict.kind == "check" {
            let names: Vec<_> = verdict.inputs.iter().take(4).map(|input| input.source.as_str()).collect();
            let more = verdict.inputs.len() - names.len();
            facts.push((
                "inputs",
                names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() },
            ));
            let repository = verdict
                .repository
                .as_ref()
                .and_then(|state| Some((state.commit.as_ref()?, state.dirty == Some(true))));
            facts.extend(repository.map(|(commit, is_dirty)| {
                ("commit", format!("{commit:.12}{}", if is_dirty { ", with changes" } else { "" }))
            }));
        }
        facts.push(("policy", verdict.policy.clone()));
        facts
    }

    fn documents(&self) -> Vec<(&str, &str)> {
        let text =
            |name| self.annex.files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.as_str());
        self.annex.documents.iter().filter_map(|&(title, name)| Some((title, text(name)?))).collect()
    }

    fn pending(&self) -> Vec<&Row<'_>> {
        self.rows
            .iter()
            .filter(|row| row.claim.status == Status::NeedsApproval && self.verdict.approval.is_none())
            .take(MOST_LISTED)
            .collect()
    }

    fn anchor_of(&self, id: &str) -> String {
        self.rows
            .iter()
            .find(|row| row.claim.id == id)
            .map(|row| format!("#claim-{}", row.number))
            .unwrap_or_default()
    }
}

fn render(verdict: &Verdict, excerpts: &Excerpts, annex: &Annex, is_public: bool) -> Result<String> {
    let rows: Vec<_> =
        (1..).zip(groups(&verdict.claims)).map(|(number, group)| Row::new(number, group, excerpts)).collect();
    let (mut tiles, mut from) = (Vec::new(), 0.0);
    for (&status, &count) in &verdict.summary.by_status {
        let width = 100.0 * count as f64 / verdict.summary.total as f64;
        tiles.push(Tile { status, count, from, width });
        from += width;
    }
    let page = Page {
        graph: Graph::of(&rows, &annex.timeline),
        warnings: crate::warnings(verdict).collect(),
        verdict,
        annex,
        rows,
        tiles,
        is_public,
    };
    page.render().map_err(|error| Error::Unfinished(format!("report.html cannot be rendered: {error}")))
}

pub fn page(verdict: &Verdict, excerpts: &Excerpts, annex: &Annex) -> Result<String> {
    render(verdict, excerpts, annex, false)
}

/// The page with no text of the evidence: no excerpts, output, records or documents.
pub fn public_page(verdict: &Verdict, mut annex: Annex) -> Result<String> {
    annex.documents.clear();
    annex.facts.retain(|(name, _)| PUBLIC_FACTS.contains(name));
    annex.runs.iter_mut().for_each(|run| (run.seen, run.output) = Default::default());
    annex.timeline.iter_mut().for_each(|moment| moment.summary.clear());
    render(verdict, &Excerpts::default(), &annex, true)
}
