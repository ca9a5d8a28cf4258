//! The `execution_trace` check: does untrusted input reach the dangerous call?

use std::sync::LazyLock;

use evlock_core::{CheckResult, Effort, LineRange, Outcome, Place, Result, Role, Support, Trace};
use regex::Regex;
use typed_arena::Arena;

use super::{Subject, choose::Choice, open_question, reading_effort};
use crate::{
    flow::{Conclusion, Mark, Target, Tracer},
    ir::Span,
    language::Language,
    models::Class,
    program::{Program, Site},
};

const MOST_OTHER_PLACES: usize = 4;
const MOST_COVERED_FUNCTIONS: usize = 8;

static HINTED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:([\w./-]+\.[a-z]+)(?::|#L)|\blines? |\bL)([0-9]{1,7})\b").expect("a valid pattern")
});

pub(super) fn run(subject: &Subject<'_>) -> Result<CheckResult> {
    let path = &subject.location.source;
    match Language::of(path) {
        None if !subject.choice.classes.is_empty() => return Ok(subject.unparsed("has no grammar")),
        None => {
            return Ok(open_question(
                "no_class",
                "the place is pinned; its language has no grammar, and the finding names no class of bug",
            ));
        }
        Some(language) if !language.has_data_flow() => {
            return Ok(open_question("no_data_flow", "data flow is not traced in C, C++ or Rust"));
        }
        Some(_) => {}
    }
    let hinted = hinted_places(subject)?;
    let arena = Arena::new();
    let program = Program::new(subject.materials, &subject.settings.cache, &arena);
    let result = match program.unit(path) {
        Ok(_) => trace(subject, &program, &hinted),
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
        return open_question("no_line", "the finding gives no line to trace from");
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
    let uncertain = subject.is_uncertain() || later_functions.next().is_some();
    for site in [reported].into_iter().chain(covered).chain(own_places) {
        let target = Target {
            site,
            exact: exact && site == reported,
            uncertain,
            classes: subject.choice.classes.clone(),
            claims_options: claims_options(subject),
        };
        let mut tracer = Tracer::new(
            program,
            &rules,
            &target,
            subject.settings.max_files,
            &subject.finding.entry_points,
            &hints,
        );
        let conclusion = tracer.trace();
        let is_path = matches!(conclusion, Conclusion::Path { .. });
        attempts.push((conclusion, tracer.files, tracer.exhausted));
        if is_path {
            break;
        }
    }
    // A path at any of the places supports the finding. To refute it, all must be safe.
    attempts.sort_by_key(|(conclusion, ..)| match conclusion {
        Conclusion::Path { .. } => 0,
        Conclusion::Open(_) => 1,
        Conclusion::Safe { .. } => 2,
    });
    let (conclusion, files, exhausted) = attempts.swap_remove(0);
    let mut trace = Trace::new(Effort::Manual, files.iter().map(ToString::to_string).collect());
    let pin = |hops: Vec<Mark<'a>>| -> Vec<Support> {
        hops.into_iter().filter_map(|hop| Some(program.pin(hop.site, hop.role)?.noted(hop.note))).collect()
    };
    let mut result = match conclusion {
        Conclusion::Path { why, class, hops, conditions, effort } => {
            (trace.trigger_conditions, trace.effort_to_reproduce) = (conditions, effort);
            let path = (CheckResult::new(Outcome::Passed, "path", why).supported_by(pin(hops)))
                .leaving_open("that it can be exploited: nothing was run, and middleware, proxies and configuration were not read")
                .next("fix it, or reproduce it under the trigger conditions");
            label_warning(&subject.choice, class).into_iter().fold(path, CheckResult::warning)
        }
        Conclusion::Safe { why, hops } if subject.choice.reservation.is_some() => {
            let reservation = subject.choice.reservation.unwrap_or_default();
            open_question("not_traced", format!("{why}, but {reservation}"))
                .showing(pin(hops))
                .next("judge it by reading the code, or give the finding a CWE")
        }
        Conclusion::Safe { why, hops } => {
            trace.effort_to_reproduce = reading_effort(files.len());
            (CheckResult::new(Outcome::Failed, "safe", why).supported_by(pin(hops)))
                .leaving_open("that the code has no other fault, or that reflection and code outside the repository change nothing")
        }
        Conclusion::Open(stop) if exhausted && !stop.from_input => {
            trace.budget_exhausted = true;
            open_question("budget_exhausted", stop.why)
                .showing(pin(stop.hops))
                .next("raise --max-files, or follow the partial path by hand")
        }
        Conclusion::Open(stop) => open_question("not_traced", stop.why)
            .showing(pin(stop.hops))
            .next("read the code, or teach evlock the library with --models"),
    };
    result.trace = Some(trace);
    result
}

/// CodeQL tags every command injection with both weaknesses, so CWE-88 counts only alone.
fn claims_options(subject: &Subject<'_>) -> bool {
    subject.has_cwe(&[88]) && !subject.has_cwe(&[78])
        || subject.asserts(&["argument injection", "option injection"])
}

/// The call at the place outranks the label, so a path may show another bug than the one reported.
fn label_warning(choice: &Choice, traced: &str) -> Option<String> {
    match choice.classes.first() {
        _ if Class::named(traced).custom => None,
        Some(claimed) if choice.classes.iter().all(|class| class.name != traced) => Some(format!(
            "it was reported as class `{}` and traced as class `{traced}`: the path does not show the reported bug",
            claimed.name
        )),
        _ => choice
            .reservation
            .map(|why| format!("the path shows a bug of class `{traced}` and no more, and {why}")),
    }
}
