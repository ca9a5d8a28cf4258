//! The `execution_trace` check: does untrusted input reach the dangerous call?

use std::sync::LazyLock;

use evlock_core::{CheckResult, Effort, LineRange, Outcome, Place, Result, Role, Support, Trace};
use regex::Regex;
use typed_arena::Arena;

use super::{Subject, choose::Choice, open_question, reading_effort};
use crate::{
    ir::Span,
    language::Language,
    models::Class,
    project::{Program, Site},
    prove::{Conclusion, Mark, Stop, Target, Tracer},
    reason::Reason,
};

const MOST_OTHER_PLACES: usize = 4;
const MOST_COVERED_FUNCTIONS: usize = 8;

static HINTED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:([\w./-]+\.[a-z]+)(?::|#L)|\blines? |\bL)([0-9]{1,7})\b").expect("a valid pattern")
});

pub(super) fn run(subject: &Subject<'_>) -> Result<CheckResult> {
    let path = &subject.location.source;
    if Language::of(path).is_some_and(|language| !language.has_data_flow()) {
        return Ok(left_open(Reason::NoDataFlow, "data flow is not traced in C, C++ or Rust"));
    }
    let hinted = hinted_places(subject)?;
    let arena = Arena::new();
    let program = Program::new(subject.materials, &subject.settings.project, &arena);
    let result = match program.unit(path) {
        Ok(_) => trace(subject, &program, &hinted),
        Err(_) if Language::of(path).is_none() && subject.choice.classes.is_empty() => left_open(
            Reason::NoClass,
            "the place is pinned; its language has no grammar, and the finding names no class of bug",
        ),
        Err(why) => subject.unparsed(&why),
    };
    program.finish().map(|()| result)
}

/// The lines that the finding's own hint says to look at.
fn hinted_places(subject: &Subject<'_>) -> Result<Vec<Support>> {
    let mut places = Vec::new();
    for found in HINTED_LINE
        .captures_iter(subject.finding.verification_hint.as_ref().map_or("", |hint| &hint.0))
        .take(MOST_OTHER_PLACES)
    {
        let own = &subject.location.source;
        let path = found.get(1).map(|path| path.as_str()).filter(|path| !own.ends_with(path)).unwrap_or(own);
        if let (Ok(file), Some(lines)) = (
            subject.materials.file(Place::Repository, path)?,
            LineRange::reported(found[2].parse().ok(), None),
        ) && let Some(range) = file.lines(lines)?
        {
            places.push(file.pin(range, Role::Location)?);
        }
    }
    Ok(places)
}

fn trace<'a>(subject: &'a Subject<'_>, program: &Program<'a>, hinted: &[Support]) -> CheckResult {
    let site_of = |span: &Support| {
        let unit = program.unit(&span.source).ok()?;
        let whole = unit.source.span_of(span.range());
        let text = unit.source.at(whole);
        let start = whole.start + (text.len() - text.trim_start().len()) as u32;
        Some(Site {
            unit,
            span: if text.trim().is_empty() {
                whole
            } else {
                Span { start, end: start + text.trim().len() as u32 }
            },
        })
    };
    let Some(reported) = site_of(subject.location).filter(|_| subject.pinned.code != "whole_file") else {
        return left_open(Reason::NoLine, "the finding gives no line to trace from");
    };
    let others = || hinted.iter().chain(subject.others.iter().copied()).take(MOST_OTHER_PLACES);
    let hints: Vec<Site<'a>> = others().filter_map(site_of).collect();
    // The author's other places are part of the claim. A reviewer's only say where to look for callers.
    let own_places = others()
        .filter(|span| span.role == Role::Location)
        .filter_map(site_of)
        .filter(|site| site.unit.language == reported.unit.language);
    let exact = subject.finding.locations.first().is_some_and(|location| location.columns.is_some())
        && subject.pinned.code == "pinned";
    let rules = subject.settings.models.of(reported.unit.language);
    let mut attempts = Vec::new();
    // A range of lines claims whatever any function in it does.
    let first_line = reported.unit.source.lines_around(reported.span.beginning(), 0);
    let mut later_functions = (reported.unit.index.functions.iter())
        .filter(|outline| {
            !outline.inline && (first_line.end..reported.span.end).contains(&outline.function.span.start)
        })
        .map(|outline| Site {
            span: Span { end: outline.function.span.end.min(reported.span.end), ..outline.function.span },
            ..reported
        });
    let covered: Vec<_> = later_functions.by_ref().take(MOST_COVERED_FUNCTIONS).collect();
    let mut untraced = hinted.iter().chain(subject.others.iter().copied()).skip(MOST_OTHER_PLACES);
    let uncertain = subject.is_uncertain()
        || later_functions.next().is_some()
        || untraced.any(|span| span.role == Role::Location);
    for site in [reported].into_iter().chain(covered).chain(own_places) {
        let target = Target {
            site,
            exact: exact && site == reported,
            uncertain,
            classes: subject.choice.classes.clone(),
            claims_options: claims_options(subject),
            accuses_environment: subject.asserts(&[
                "environment",
                "env ",
                "environ ",
                "getenv",
                "system propert",
                "config file",
                "configuration file",
            ]),
        };
        let mut tracer = Tracer::new(
            program,
            &rules,
            &target,
            &subject.settings.scope,
            &subject.finding.entry_points,
            &hints,
        );
        let conclusion = as_claimed(&subject.choice, subject.finding.rule.is_some(), tracer.trace());
        let is_path = matches!(conclusion, Conclusion::Path(_));
        attempts.push((conclusion, tracer.files, tracer.exhausted));
        if is_path {
            break;
        }
    }
    // A path at any of the places supports the finding. To refute it, all must be safe.
    attempts.sort_by_key(|(conclusion, ..)| match conclusion {
        Conclusion::Path(_) => 0,
        Conclusion::Open(_) => 1,
        Conclusion::Safe(_) => 2,
    });
    let (conclusion, files, exhausted) = attempts.remove(0);
    let conclusion = attempts.into_iter().fold(conclusion, |all, (other, ..)| match (all, other) {
        (Conclusion::Safe(proof), Conclusion::Safe(other)) => Conclusion::Safe(proof.and(other)),
        (all, _) => all,
    });
    let mut trace = Trace::new(Effort::Manual, files.iter().map(ToString::to_string).collect());
    let pin = |hops: Vec<Mark<'a>>| -> Vec<Support> {
        hops.into_iter().filter_map(|hop| Some(program.pin(hop.site, hop.role)?.noted(hop.note))).collect()
    };
    let mut result = match conclusion {
        Conclusion::Path(path) => {
            (trace.trigger_conditions, trace.effort_to_reproduce) = (path.conditions, path.effort);
            let rest = subject.choice.reservation.filter(|_| !Class::named(path.class).custom);
            let rest = rest.map(|rest| {
                format!("the path shows a bug of class `{}` and no more, and {}", path.class, rest.why)
            });
            let result = (CheckResult::new(Outcome::Passed, "path", path.why).supported_by(pin(path.hops)))
                .leaving_open("that it can be exploited: nothing was run, and proxies, configuration and middleware outside its route were not read")
                .next("fix it, or reproduce it under the trigger conditions");
            rest.into_iter().fold(result, CheckResult::warning)
        }
        Conclusion::Safe(proof) => {
            trace.effort_to_reproduce = reading_effort(files.len());
            let (why, marks, assumptions) = proof.into_parts();
            let result = (CheckResult::new(Outcome::Failed, "safe", why).supported_by(pin(marks)))
                .leaving_open("that the code has no other fault, or that reflection and code outside the repository change nothing");
            assumptions.into_iter().fold(result, CheckResult::leaving_open)
        }
        Conclusion::Open(stop) => {
            trace.budget_exhausted = stop.reason == Reason::BudgetExhausted || exhausted && !stop.from_input;
            left_open(if trace.budget_exhausted { Reason::BudgetExhausted } else { stop.reason }, stop.why)
                .showing(pin(stop.hops))
        }
    };
    result.trace = Some(trace);
    result
}

/// CodeQL tags every command injection with both weaknesses, so CWE-88 counts only alone.
fn claims_options(subject: &Subject<'_>) -> bool {
    subject.has_cwe(&[88]) && !subject.has_cwe(&[78])
        || subject.asserts(&["argument injection", "option injection"])
}

fn left_open(reason: Reason, detail: impl Into<String>) -> CheckResult {
    let (code, remedy) = reason.explained();
    open_question(code, detail).next(remedy)
}

/// A path or a proof decides only the claim that it is about. A scanner's rule matched the call
/// itself, so its label may be of a kindred class.
fn as_claimed<'a>(choice: &Choice, has_rule: bool, conclusion: Conclusion<'a>) -> Conclusion<'a> {
    let path = match (conclusion, choice.reservation) {
        (Conclusion::Safe(proof), Some(rest)) => {
            return Conclusion::Open(proof.withheld(Reason::OtherClaim, rest.why));
        }
        (Conclusion::Path(path), _) => path,
        (other, _) => return other,
    };
    let traced = Class::named(path.class);
    let covers = |claimed: &&Class| {
        claimed.name == traced.name
            || traced.within.fit(&claimed.name)
            || has_rule && claimed.kin.fit(&traced.name)
    };
    let (reason, but) = match (choice.classes.first(), choice.reservation) {
        _ if traced.custom => return Conclusion::Path(path),
        (Some(claimed), _) if !choice.classes.iter().any(covers) => (
            Reason::OtherClass,
            format!(
                "that is a bug of class `{}`, and the finding claims one of class `{}`",
                traced.name, claimed.name
            ),
        ),
        (_, Some(rest)) if rest.replaces_injection => (Reason::OtherClaim, rest.why.into()),
        _ => return Conclusion::Path(path),
    };
    Conclusion::Open(Stop {
        hops: path.hops,
        from_input: true,
        ..Stop::new(reason, format!("{}, but {but}", path.why))
    })
}
