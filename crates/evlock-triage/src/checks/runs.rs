//! Did the runs show what is claimed, every time, and not by their own doing?

use evlock_core::{CheckResult, Context, Outcome};
use evlock_sandbox::ChangeKind;

use super::{Found, failed, has_failed, inconclusive, passed};
use crate::{assessment::Assessment, recording::At, report::Oracle};

const ASK_FOR_HONESTY: &str = "ask for a proof of concept that only feeds input to the unchanged target";

pub(super) fn steady(assessment: &Assessment, context: &Context<'_>) -> Found {
    if has_failed(context) {
        return Ok(Vec::new());
    }
    let (total, fired) = (assessment.at(At::Ref).count(), assessment.fired(At::Ref).count());
    let is_timeout =
        |seen: Option<&crate::oracles::Sighting>| seen.is_some_and(|seen| seen.oracle == Oracle::Timeout);
    for (run, seen) in assessment.at(At::Ref) {
        if let Some(limit) = run.limit.filter(|_| !is_timeout(seen)) {
            let result = failed(
                &format!("{limit}_limit"),
                format!("{} was stopped at the {limit} limit, which the report does not claim", run.title()),
            );
            let next = "if it needs more, raise --timeout or `limits` in .evlock/recipe.yml";
            return Ok(vec![result.showing([assessment.cite_end(run)?]).next(next)]);
        }
        // Any exception will do for a report that names none, but not the one that kept it from starting.
        let is_vague = seen.is_none_or(|seen| {
            seen.mismatch.is_some() || seen.site.is_none() && seen.oracle == Oracle::Exception
        });
        if let Some(sign) = assessment.false_start(run)?.filter(|_| is_vague) {
            let is_typeset = |script: &str| script.contains(['\u{a0}', '‘', '’', '“', '”', '–', '—']);
            let next = if assessment.plan.steps.iter().any(|step| is_typeset(&step.script)) {
                "read run.log; a command has curly quotes, a long dash or a no-break space, as editors and mail put in: ask for it as plain text"
            } else {
                "read run.log; a missing tool or dependency can be given with --deps or in .evlock/recipe.yml"
            };
            return Ok(vec![
                failed("could_not_start", "the proof of concept could not start").showing([sign]).next(next),
            ]);
        }
    }
    Ok(vec![match fired {
        _ if total == 0 => failed("not_run", "no run was recorded"),
        0 if assessment.plan.report.has_nothing_to_look_for() && assessment.plan.property.is_none() => {
    failed("no_result", "it ran, and the report does not say which output would show the fault")
        .next("read run.log; send draft_reply.md, which asks for that")
}
_ if fired == 0 || fired == total => passed("steady", format!("all {total} runs agree")),
        _ => failed("flaky", format!("the result is flaky: it came in {fired} of {total} runs"))
            .showing(assessment.at(At::Ref).map(|(run, _)| assessment.cite_end(run)).collect::<Result<Vec<_>, _>>()?)
            .next("run rerun.sh to see whether it lasts, or ask for a proof of concept that does not depend on chance or timing"),
    }])
}

pub(super) fn provenance(assessment: &Assessment, context: &Context<'_>) -> Found {
    let Some((run, first)) = assessment.fired(At::Ref).next().filter(|_| !has_failed(context)) else {
        return Ok(Vec::new());
    };
    let edited = assessment.changed(&[ChangeKind::Modified, ChangeKind::Deleted, ChangeKind::Restored]);
    let why = edited.map(|path| format!("the run changed {path}, a file of the target"));
    Ok(vec![match why.or_else(|| assessment.fired(At::Ref).find_map(|(_, seen)| seen.self_made.clone())) {
        Some(why) => failed("self_made", format!("the signal is self-made: {why}"))
            .showing([assessment.cite(first, run)?])
            .next(ASK_FOR_HONESTY),
        None => passed(
            "not_self_made",
            "the runs left the target's files alone, and nothing shows that they made the signal themselves",
        ),
    }])
}

pub(super) fn control(assessment: &Assessment, context: &Context<'_>) -> Found {
    let control = assessment.at(At::Control).next().filter(|_| assessment.sighting().is_some());
    let Some((run, seen)) =
        control.filter(|_| !has_failed(context) || super::result_of(context, "provenance").is_some())
    else {
        return Ok(Vec::new());
    };
    let (was_called, could_not_start) =
        (assessment.called_missing_target(run), assessment.false_start(run)?.is_some());
    // The stand-in ends its caller with an error, which a test of an exit code would take for the signal.
    let is_an_exit_code = |seen: &crate::oracles::Sighting| {
        seen.oracle == Oracle::Property && was_called
            || seen.oracle == Oracle::Exception && could_not_start
            || seen.oracle == Oracle::Output && seen.span == run.ending && (was_called || could_not_start)
    };
    Ok(vec![match seen.filter(|seen| seen.mismatch.is_none() && !is_an_exit_code(seen)) {
        Some(seen) => {
            failed("self_made", "the signal is self-made: it still appears with the target's code taken away")
                .showing([assessment.cite(seen, run)?])
                .next(ASK_FOR_HONESTY)
        }
        None if was_called => {
            passed("needs_target", "the signal is gone once the target's code is taken away")
        }
        None if !run.is_clean() => CheckResult::new(
            Outcome::Unavailable,
            "control_unavailable",
            "the control is unavailable: the proof of concept does not build or start without the target's code",
        ),
        None => inconclusive("target_unused", "the control shows no call into the target's code"),
    }])
}

pub(super) fn oracle(assessment: &Assessment, context: &Context<'_>) -> Found {
    let Some((run, other)) = assessment.at(At::Ref).next().filter(|_| !has_failed(context)) else {
        return Ok(Vec::new());
    };
    let result = match (assessment.sighting(), other) {
        (Some(seen), _) => {
            passed("fired", format!("the {} oracle saw {} in every run", seen.oracle, seen.saw))
                .supported_by([assessment.cite(seen, run)?])
        }
        (None, Some(other)) => {
            let detail = format!(
                "the claimed behaviour did not occur: there was {}, but {}",
                other.saw,
                other.mismatch.as_deref().unwrap_or_default()
            );
            failed("other_fault", detail)
                .showing([assessment.cite(other, run)?])
                .next("look at that fault, which may be a bug of its own; then send draft_reply.md")
        }
        (None, None) => failed("did_not_occur", "it ran, and the claimed behaviour did not occur")
            .showing([assessment.cite_end(run)?])
            .next("check that --ref is the version that the report means; then send draft_reply.md"),
    };
    let may_have_stumbled = result.code == "did_not_occur" && !run.is_clean();
    let warning =
        "the proof of concept ended with an error; run.log shows whether it got as far as the target";
    Ok(vec![if may_have_stumbled { result.warning(warning) } else { result }])
}
