//! Is the result gone at the compared version, although the proof of concept still got to the target there?

use evlock_core::{CheckResult, Context, Outcome, Result, text::shortened};
use evlock_sandbox::Owner;

use super::{Found, has_failed, inconclusive, passed, result_of};
use crate::{
    assessment::Assessment,
    obstacle::Obstacle,
    oracles::{NOISE, is_respelled},
    patterns::patterns,
    recording::{At, Rejection},
    report::Oracle,
    watch::{Raised, SourceLine},
};

patterns! {
    WAITS = r"(?-u)\bawait\b|\.then\(";
    // A test of which version it is, or of the target's text.
    TELLS_VERSIONS = r"(?ix-u) (?:\bif\b|\?|&&|\|\|)(?u:[^\n]){0,80}?(?:version|getsource|\.toString\(\)\.(?:includes|length)|__code__|\bhasattr\b)(?u:[^\n]){0,40}?(?:[=<>!]=|\ [<>]\ |\bin\b|startswith|includes|\))
        | (?:version|getsource)[\w'\x22)\]]*\ *(?:[=!]==?|[<>]=?|\.startswith)\ *[('\x22\[]+[0-9]";
}

pub(super) fn compare(assessment: &Assessment, context: &Context<'_>) -> Found {
    let Some(name) = assessment.settings.compare.as_ref().map(|other| &other.name) else {
        return Ok(Vec::new());
    };
    let first = assessment.recording.at(At::Compare).next();
    if has_failed(context) {
        let is_open = result_of(context, "runs")
            .is_some_and(|runs| ["no_result", "other_fault"].contains(&runs.code.as_str()));
        let Some((run, difference)) = first.zip(assessment.difference()).filter(|_| is_open) else {
            return Ok(Vec::new());
        };
        return Ok(vec![
            inconclusive("compared", format!("at {name} it {difference}"))
                .showing([assessment.cite_end(run)?]),
        ]);
    }
    let Some(first) = first else {
        let detail = format!("{name} could not be built, or has a file that an input would replace");
        let result = CheckResult::new(Outcome::Unavailable, "compare_not_built", detail);
        return Ok(vec![result.warning(format!("nothing was run at {name}; see build.log"))]);
    };
    if let Some((run, seen)) = assessment.fired(At::Compare).next() {
        let detail = format!("it also happens at {name}, so that is no fix");
        return Ok(vec![
            inconclusive("not_fixed", &detail).warning(detail).showing([assessment.cite(seen, run)?]),
        ]);
    }
    let result = match (obstacle(assessment)?, &assessment.recording.rejection) {
        (Some(obstacle), _) => {
            let detail = format!("it does not happen at {name}, but there {}", obstacle.detail);
            return Ok(vec![inconclusive("fix_unconfirmed", detail).showing(obstacle.sign)]);
        }
        (None, Some(Rejection { error, place: SourceLine { file, line } })) => passed(
            "fix_confirmed",
            format!("{name} refuses the input with {error}, from a line that it added ({file}:{line})"),
        ),
        (None, None) => passed(
            "fix_confirmed",
            format!("the same plan reaches the target at {name}, and it does not happen there"),
        ),
    };
    Ok(vec![result.showing([assessment.cite_end(first)?])])
}

/// Why a text that was printed at the ref may be missing at the compared version although the bug is not.
fn only_shows_otherwise(assessment: &Assessment) -> Option<String> {
    let (plan, recording) = (&assessment.plan, &assessment.recording);
    assessment.sighting().filter(|seen| seen.oracle == Oracle::Output && recording.rejection.is_none())?;
    if let Some(words) = &recording.reworded {
        return Some(format!(
            "the source no longer has the words \"{}\", so it may only print otherwise",
            shortened(words, 80)
        ));
    }
    let respelled = |run| is_respelled(assessment.scene(run));
    if recording.at(At::Compare).any(respelled) {
        return Some("it prints the same with other quotes, spaces or capitals".into());
    }
    let defers = |at| recording.watch(at).is_some_and(|watch| watch.defers);
    let waits = plan.texts().any(|text| WAITS.is_match(&text));
    (defers(At::WatchedCompare) && !defers(At::WatchedRef) && !waits)
        .then(|| "the target puts its work off, and the proof of concept does not wait for it".into())
}

/// Why the runs at the compared version were no fair try.
fn obstacle(assessment: &Assessment) -> Result<Option<Obstacle>> {
    let recording = &assessment.recording;
    let said = |detail: String| Obstacle::ours("fix_unconfirmed", detail, "");
    let is_witnessed = assessment.sighting().is_some_and(|seen| seen.witnessed_in.is_some());
    if !is_witnessed && assessment.plan.texts().any(|text| TELLS_VERSIONS.is_match(&text)) {
        return Ok(Some(said(
            "the proof of concept may act otherwise, since it asks which version it runs on".into(),
        )));
    }
    if let Some(name) = &recording.renamed {
        return Ok(Some(said(format!("is no {name}, which the proof of concept uses"))));
    }
    if let Some(doubt) = only_shows_otherwise(assessment) {
        return Ok(Some(said(doubt)));
    }
    let on_stack = assessment
        .sighting()
        .iter()
        .flat_map(|seen| seen.frames.iter().filter(|frame| frame.owner.is_target()))
        .take(3)
        .filter_map(|frame| frame.function.as_deref())
        .collect::<Vec<_>>();
    let at_ref = recording.at(At::Ref).next().map(|run| assessment.mishap(run)).transpose()?.flatten();
    // A fault that is claimed is a mishap too, and another like it is no fix.
    let is_fault = assessment.sighting().is_some_and(|seen| !seen.kind.is_empty());
    let at_ref = at_ref.filter(|_| !is_fault);
    let is_as_at_ref = |obstacle: &Obstacle| {
        let [one, other] = [at_ref.as_ref(), Some(obstacle)]
            .map(|obstacle| Some(NOISE.replace_all(obstacle?.detail.as_bytes(), b"")));
        one == other
    };
    for run in recording.at(At::Compare) {
        if let Some(limit) = run.limit {
            return Ok(Some(said(format!("it passes the {limit} limit")).at(assessment.cite_end(run)?)));
        }
        let is_rejection = |obstacle: &Obstacle| {
            obstacle.code == "broke_off" && run.faults.is_empty() && recording.rejection.is_some()
                || assessment.is_own_error_exit(obstacle, At::WatchedCompare, &on_stack)
        };
        if let Some(obstacle) =
            assessment.mishap(run)?.filter(|obstacle| !is_as_at_ref(obstacle) && !is_rejection(obstacle))
        {
            return Ok(Some(obstacle));
        }
    }
    let Some(mut watch) = recording.watch(At::WatchedCompare).cloned() else {
        return Ok(assessment.entered(At::WatchedCompare).err());
    };
    // An error that did not keep the result from the ref does not keep it from the fix.
    let harmless =
        recording.watch(At::WatchedRef).filter(|_| !is_fault).map_or(&[][..], |watch| &watch.errors);
    let is_explained =
        |raised: &Raised| recording.rejection.is_some() || harmless.iter().any(|other| other.is_like(raised));
    watch.errors.retain(|raised| raised.owner != Owner::Target || !is_explained(raised));
    Ok(assessment.unreached(&watch, false))
}
