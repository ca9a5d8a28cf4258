//! The `facts` check holds typed facts to their recordings, and `facts_are_claim` says whether that was all.

use std::ops::Range;

use evlock_core::{
    Bearing, Check, CheckResult, Context, Evidence, Fact, Facts, Finding, Outcome, Place, Result, Role,
    ScannedItem, Side,
    text::{counted, shortened},
};

use super::{no_recording, not_recorded};
use crate::{
    Recording,
    facts::{Answer, FactStatus, Opened, ports},
};

const ID: &str = "facts";
const ESTABLISHED: &str = "established";
/// Of the exchanges that a finding holds and says nothing typed of, and of those that two facts may pair.
const MOST_PINNED: usize = 3;
const MOST_COMPARED: usize = 50;

pub struct Exchanges;

impl Check<Finding> for Exchanges {
    fn id(&self) -> &'static str {
        ID
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let mut results = Vec::new();
        if let Some(ScannedItem::Exchanges(groups)) = finding.subject.as_deref() {
            let report = context.materials.kept(&finding.origin.original)?;
            results.extend(of_report(&report, finding, groups, context)?);
        }
        for reference in finding.references.iter().filter(|reference| !reference.about.facts.is_empty()) {
            let Ok(evidence) = context.materials.file(Place::Root, &reference.path)? else { continue };
            for facts in &reference.about.facts {
                if facts.all.iter().any(|fact| matches!(fact, Fact::PortOpen { .. })) {
                    for fact in &facts.all {
                        results.push(result(fact, ports::answer(&evidence, fact)?, evidence.source()));
                    }
                    continue;
                }
                match Recording::of(&evidence)? {
                    Ok(recording) => {
                        results.extend(held_to(&evidence, &recording, recording.all(), facts, context)?)
                    }
                    Err(cause) => results.push(no_recording(&evidence, &cause)),
                }
            }
        }
        Ok(results)
    }
}

fn of_report(
    report: &Evidence,
    finding: &Finding,
    groups: &[Facts],
    context: &Context<'_>,
) -> Result<Vec<CheckResult>> {
    let recording = match Recording::of(report)? {
        Ok(recording) => recording,
        Err(cause) => return Ok(vec![no_recording(report, &cause)]),
    };
    let own = recording.within(finding.origin.start..finding.origin.end);
    if own.is_empty() {
        let detail = format!("{} holds no HTTP exchange for this finding", report.source());
        return Ok(vec![
            CheckResult::new(Outcome::Unavailable, "no_exchange", detail)
                .next("export the report with its requests and responses"),
        ]);
    }
    let mut results = Vec::new();
    for facts in groups {
        results.extend(held_to(report, &recording, own.clone(), facts, context)?);
    }
    if results.iter().all(|result| result.supports.is_empty()) {
        let detail = format!(
            "{} records {} for it, and its rule is no fact that they can decide",
            report.source(),
            counted(own.len(), "exchange")
        );
        let mut recorded = CheckResult::new(Outcome::Passed, "recorded", detail);
        for index in own.take(MOST_PINNED) {
            let opened = Opened::new(report, &recording, index)?;
            let last = [Side::Response, Side::Request]
                .into_iter()
                .find_map(|side| Some((side, opened.exchange.side(side)?)));
            let span = last
                .map(|(side, message)| opened.pin(side, message.start_range(), Role::Fact))
                .transpose()?;
            recorded.supports.extend(span.map(|span| span.noted(format!("recorded for {}", opened.name()))));
        }
        results.insert(0, recorded);
    }
    Ok(results)
}

/// One result for each fact, from the exchange that suits them all best.
fn held_to(
    evidence: &Evidence,
    recording: &Recording,
    among: Range<usize>,
    facts: &Facts,
    context: &Context<'_>,
) -> Result<Vec<CheckResult>> {
    let chosen = recording.chosen(among, facts.exchange.as_ref());
    let is_one_request = |&index: &usize| {
        let (one, first) = (recording.outline(index), recording.outline(chosen[0]));
        index == chosen[0] || !one.method.is_empty() && one.asks_as(first)
    };
    // The rest of a chain of redirects is no other request.
    let chain = chosen.first().map(|&first| recording.chain(first)).unwrap_or_default();
    let is_about_chain = chosen == chain
        && facts
            .all
            .iter()
            .all(|fact| matches!(fact, Fact::RedirectLeavesHost { .. } | Fact::Reflected { .. }));
    let is_vague = facts.exchange.is_none() && !is_about_chain && !chosen.iter().all(is_one_request);
    let mut best: Option<(Vec<FactStatus>, String, Vec<Answer>)> = None;
    for &index in &chosen {
        context.materials.keep_going()?;
        let opened = Opened::new(evidence, recording, index)?;
        let answers =
            facts.all.iter().map(|fact| answer(&opened, fact, context)).collect::<Result<Vec<_>>>()?;
        let mut rank = Vec::from_iter(answers.iter().map(|answer| answer.status));
        rank.sort_by(|one, other| other.cmp(one));
        let is_all = rank.first() == Some(&FactStatus::Established);
        if best.as_ref().is_none_or(|(best, ..)| rank < *best) {
            best = Some((rank, format!("{} in {}", opened.name(), evidence.source()), answers));
        }
        if is_all {
            break;
        }
    }
    Ok(match (best, &facts.exchange) {
        (None, Some(which)) => vec![not_recorded(evidence, recording, which)],
        (None, None) => vec![no_recording(evidence, "it has none")],
        (Some((rank, ..)), _) if is_vague && !rank.contains(&FactStatus::Contradicted) => {
            let detail = format!(
                "{} records {}, and the facts do not say which they are about",
                evidence.source(),
                counted(chosen.len(), "exchange")
            );
            vec![
                CheckResult::new(Outcome::Inconclusive, "which_exchange", detail)
                    .next("give `exchange`, as a request or a number"),
            ]
        }
        (Some((_, name, answers)), _) => {
            facts.all.iter().zip(answers).map(|(fact, answer)| result(fact, answer, &name)).collect()
        }
    })
}

fn answer(opened: &Opened<'_>, fact: &Fact, context: &Context<'_>) -> Result<Answer> {
    let Fact::SameBody { other, path } = fact else { return opened.answer(fact, &[]) };
    let second = match path.as_ref().map(|path| context.materials.file(Place::Root, path)).transpose()? {
        Some(Err(why)) => return Ok(Answer::open(format!("the other recording {why}"))),
        found => found.and_then(std::result::Result::ok),
    };
    let evidence = second.as_deref().unwrap_or(opened.evidence);
    let recording = match Recording::of(evidence)? {
        Ok(recording) => recording,
        Err(cause) => {
            return Ok(Answer::open(format!("no exchange can be read from {}: {cause}", evidence.source())));
        }
    };
    let own = opened.recording.outline(opened.index);
    let mut chosen = recording.chosen(recording.all(), other.as_ref());
    chosen.retain(|&index| other.is_some() || recording.outline(index).asks_as(own));
    let others = chosen
        .iter()
        .take(MOST_COMPARED)
        .map(|&index| Opened::new(evidence, &recording, index))
        .collect::<Result<Vec<_>>>()?;
    Ok(match opened.answer(fact, &others)? {
        answer if answer.status == FactStatus::Contradicted && chosen.len() > MOST_COMPARED => {
            Answer::open("too many requests may be the other; give `other`")
        }
        answer => answer,
    })
}

fn result(fact: &Fact, Answer { status, seen, spans }: Answer, place: &str) -> CheckResult {
    let fact = shortened(&fact.to_string(), 400).into_owned();
    match status {
        FactStatus::Established => {
            let said = if seen.is_empty() { fact } else { format!("{fact} ({seen})") };
            CheckResult::new(Outcome::Passed, ESTABLISHED, format!("{place} shows that {said}"))
                .supported_by(spans.into_iter().map(|span| span.noted(format!("established: {said}"))))
        }
        FactStatus::Open => CheckResult::new(
            Outcome::Inconclusive,
            "not_shown",
            format!("{place} does not show that {fact}: {seen}"),
        )
        .showing(spans.into_iter().map(|span| span.noted(&seen)))
        .leaving_open(format!("that {fact}"))
        .next("record the whole exchange, with all its headers and bodies"),
        FactStatus::Contradicted => CheckResult::new(
            Outcome::Failed,
            "contradicted",
            format!("{place} contradicts that {fact}: {seen}"),
        )
        .showing(spans.into_iter().map(|span| span.noted(&seen)))
        .next("correct the fact, or cite the exchange that shows it"),
    }
}

/// Must run after [`Exchanges`].
pub struct FactsAreClaim;

impl Check<Finding> for FactsAreClaim {
    fn id(&self) -> &'static str {
        "facts_are_claim"
    }

    fn bearing(&self) -> Bearing {
        Bearing::Claim
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let facts = Vec::from_iter(context.earlier.iter().filter(|result| result.check == ID));
        let Some(first) = facts.first().filter(|_| facts.iter().all(|fact| fact.code == ESTABLISHED)) else {
            return Ok(Vec::new());
        };
        let shown = match facts.len() {
            1 => first.detail.clone(),
            count => format!("{}, and {}", first.detail, counted(count - 1, "more fact")),
        };
        Ok(vec![match finding.says_only_facts {
            true => CheckResult::new(Outcome::Passed, ESTABLISHED, shown)
                .leaving_open("what harm follows from it"),
            false => CheckResult::new(
                Outcome::Inconclusive,
                "says_more",
                format!("{shown}; the finding says more than a recording can show"),
            )
            .next("judge what follows from the established facts"),
        }])
    }
}
