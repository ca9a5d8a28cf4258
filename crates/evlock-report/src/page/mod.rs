//! `report.html`: one self-contained page. The template escapes every value, and the policy allows
//! only its own script and style.

mod graph;
mod row;
mod topics;

use std::io::{self, Write};

use askama::{
    Template,
    filters::{Html, escape},
};
use base64ct::{Base64, Encoding};
use evlock_core::{Brief, Digest, Extras, Packed, PackedVerdict, Status, text::capitalised, text::counted};
use graph::Graph;
use row::Row;
use topics::{Topics, topics};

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
    verdict: &'a PackedVerdict,
    extras: &'a Extras,
    groups: Vec<Vec<usize>>,
    /// Absent from a public page.
    excerpts: Option<&'a Packed<Excerpts>>,
    tiles: Vec<Tile>,
    warnings: Vec<String>,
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
    /// Each is made as it is written, since there may be very many.
    fn rows(&self) -> impl ExactSizeIterator<Item = Row> {
        (0..self.groups.len()).map(|index| self.row(index))
    }

    fn row(&self, index: usize) -> Row {
        let group = &self.groups[index];
        let excerpts = self.excerpts.map(|all| all.get(group[0])).unwrap_or_default();
        Row::new(index + 1, group, &self.verdict.claims, excerpts)
    }

    fn leaders(&self) -> impl Iterator<Item = (usize, &Brief)> {
        self.groups.iter().map(|group| &self.verdict.claims.briefs()[group[0]]).enumerate()
    }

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
            (.., 0) if verdict.inputs.iter().any(|input| input.scan_failure.is_some()) => {
                "The scan failed".into()
            }
            (.., "check", 0) => "No findings".into(),
            (.., 0) => "No claims".into(),
            (.., "ask", _) => of_all(Status::Cited, "claim"),
            (.., "check", _) => of_all(Status::Supported, "finding"),
            _ => of_all(Status::Supported, "claim"),
        }
    }

    fn lead(&self) -> String {
        shown(&match (&self.verdict.questions[..], self.verdict.claims.iter().next()) {
            ([only], _) => only.question.clone(),
            (_, Some(first)) if self.verdict.triage.is_some() => first.statement,
            _ => against_baseline(self.verdict).unwrap_or_default(),
        })
    }

    fn facts(&self) -> Vec<(&str, String)> {
        let verdict = self.verdict;
        let mut facts: Vec<_> = self
            .extras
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

    fn topics(&self) -> Vec<Topics> {
        if self.verdict.kind == "check" && self.groups.len() > 1 {
            topics(&self.verdict.claims)
        } else {
            Vec::new()
        }
    }

    fn documents(&self) -> Vec<(&str, &str)> {
        let text =
            |name| self.extras.files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.as_str());
        self.extras.documents.iter().filter_map(|&(title, name)| Some((title, text(name)?))).collect()
    }

    fn pending(&self) -> Vec<Row> {
        let waits = |claim: &Brief| claim.status == Status::NeedsApproval && self.verdict.approval.is_none();
        self.leaders()
            .filter(|(_, claim)| waits(claim))
            .take(MOST_LISTED)
            .map(|(index, _)| self.row(index))
            .collect()
    }

    fn anchor_of(&self, id: &str) -> String {
        let found = self.leaders().find(|(_, claim)| *claim.id == *id);
        found.map(|(index, _)| format!("#claim-{}", index + 1)).unwrap_or_default()
    }
}

fn render(
    to: &mut dyn Write,
    verdict: &PackedVerdict,
    excerpts: Option<&Packed<Excerpts>>,
    extras: &Extras,
) -> io::Result<()> {
    let (mut tiles, mut from) = (Vec::new(), 0.0);
    for (&status, &count) in &verdict.summary.by_status {
        let width = 100.0 * count as f64 / verdict.summary.total as f64;
        tiles.push(Tile { status, count, from, width });
        from += width;
    }
    let (groups, warnings) = (groups(&verdict.claims), crate::warnings(verdict).collect());
    Page { verdict, extras, groups, excerpts, tiles, warnings }.write_into(to)
}

pub fn page(
    to: &mut dyn Write,
    verdict: &PackedVerdict,
    excerpts: &Packed<Excerpts>,
    extras: &Extras,
) -> io::Result<()> {
    render(to, verdict, Some(excerpts), extras)
}

/// The page with no text of the evidence: no excerpts, output, records or documents.
pub fn public_page(to: &mut dyn Write, verdict: &PackedVerdict, mut extras: Extras) -> io::Result<()> {
    extras.documents.clear();
    extras.opening.clear();
    extras.facts.retain(|(name, _)| PUBLIC_FACTS.contains(name));
    extras.runs.iter_mut().for_each(|run| (run.command, run.seen, run.output) = Default::default());
    extras.timeline.iter_mut().for_each(|row| row.summary.clear());
    render(to, verdict, None, &extras)
}
