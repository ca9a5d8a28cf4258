//! The `crash` and `sanitizer` oracles. They believe the supervisor, and hold the log against it.

use std::{ops::Range, sync::LazyLock};

use evlock_sandbox::{Fault, FaultCause, Owner, signal_name};
use regex::bytes::Regex;

use super::{Scene, Sighting, exception, line_at};
use crate::report::Oracle;

/// A report has its kind here. A runtime that fails to start prints `ERROR: AddressSanitizer failed`.
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:Address|Leak|Memory|Thread)Sanitizer: (?:attempting |detected )?(memory leaks|data race|[A-Za-z][\w-]*)|runtime error: ([a-z][a-z -]*[a-z])")
        .expect("a valid pattern")
});
/// The kinds under which AddressSanitizer reports a signal.
const SIGNAL_KINDS: [&str; 6] = ["SEGV", "FPE", "BUS", "ILL", "ABRT", "stack-overflow"];
const CRASH_WORDS: [&str; 6] =
    ["Segmentation fault", "SIGSEGV", "SIGABRT", "core dumped", "Floating point exception", "Bus error"];

struct Banner {
    kind: String,
    is_undefined_behaviour: bool,
    line: Range<usize>,
}

fn banners(output: &[u8]) -> Vec<Banner> {
    if !["Sanitizer", "runtime error"]
        .iter()
        .any(|word| memchr::memmem::find(output, word.as_bytes()).is_some())
    {
        return Vec::new();
    }
    let found = BANNER.captures_iter(output).take(200).filter_map(|found| {
        let kind = found.get(1).or(found.get(2))?;
        let line = line_at(output, kind.start());
        let is_report = !output[line.clone()].starts_with(b"SUMMARY")
            && !["CHECK", "DEADLYSIGNAL", "failed", "nested"]
                .contains(&str::from_utf8(kind.as_bytes()).ok()?);
        is_report.then(|| Banner {
            kind: String::from_utf8_lossy(kind.as_bytes()).into(),
            is_undefined_behaviour: found.get(2).is_some(),
            line,
        })
    });
    found.collect()
}

fn words_for(fault: &Fault) -> String {
    let usual = match fault.signal {
        Some(11) => "segv segfault segmentation fault signal 11",
        Some(6) => "abort aborted signal 6",
        Some(8) => "floating point exception signal 8",
        Some(7) => "bus error signal 7",
        Some(4) => "illegal instruction signal 4",
        _ => "",
    };
    format!(
        "{} {usual}{}",
        fault.signal.map(signal_name).unwrap_or_default(),
        if fault.recursive { " stack overflow" } else { "" }
    )
}

fn of_fault(scene: Scene<'_>, oracle: Oracle, fault: &Fault, banner: Option<&Banner>) -> Sighting {
    let kind = match banner {
        Some(banner) => banner.kind.clone(),
        None if fault.recursive => "stack-overflow".into(),
        None => fault.signal.map_or("a sanitizer's report".into(), signal_name),
    };
    let mut seen = scene.sighting(oracle, &kind, banner.map(|banner| banner.line.clone()));
    if fault.cause == FaultCause::Sent {
        seen.self_made = Some(format!(
            "the {} was sent by kill or raise, and no fault caused it",
            fault.signal.map(signal_name).unwrap_or_default()
        ));
    }
    let innermost = fault.frames.iter().map(|frame| frame.owner).find(|&owner| owner != Owner::System);
    seen.witnessed_in = innermost.filter(|owner| owner.is_target() && seen.self_made.is_none());
    // In an interpreter, only the interpreter can say which script it was in.
    let printed = innermost.is_none().then(|| exception::printed_frames(scene));
    let text = match (oracle, banner) {
        (Oracle::Sanitizer, Some(banner)) => &scene.output()[banner.line.start..],
        _ => scene.output(),
    };
    scene.place(
        &mut seen,
        printed.as_deref().unwrap_or(&fault.frames),
        &format!("{kind} {}", words_for(fault)),
        text,
        fault.recursive,
    );
    if seen.site.is_none()
        && innermost.is_none()
        && fault.cause == FaultCause::Hardware
        && !scene.output().is_empty()
    {
        seen.saw += ", outside the target's own code";
    }
    seen
}

/// The banner that goes with a fault: the last one that the supervisor's facts allow.
fn banner_of<'a>(fault: &Fault, banners: &'a [Banner]) -> Option<&'a Banner> {
    let fits = |banner: &&Banner| {
        (fault.cause == FaultCause::Hardware) == SIGNAL_KINDS.contains(&banner.kind.as_str())
    };
    banners.iter().rfind(fits).filter(|_| fault.sanitizer)
}

pub(super) fn crash(scene: Scene<'_>) -> Vec<Sighting> {
    let (run, banners) = (scene.run, banners(scene.output()));
    if !run.faults.is_empty() {
        return run
            .faults
            .iter()
            .map(|fault| of_fault(scene, Oracle::Crash, fault, banner_of(fault, &banners)))
            .collect();
    }
    let signal = run.steps.iter().find_map(|step| step.signal).filter(|_| run.limit.is_none());
    let said = CRASH_WORDS
        .iter()
        .find_map(|word| memchr::memmem::find(scene.output(), word.as_bytes()))
        .map(|at| line_at(scene.output(), at));
    let said = said
        .or(banners.iter().find(|banner| !banner.is_undefined_behaviour).map(|banner| banner.line.clone()));
    let has_crash_code = run.steps.iter().any(|step| matches!(step.exit_code, Some(132 | 134..=136 | 139)));
    if signal.is_none() && said.is_none() && !has_crash_code {
        return Vec::new();
    }
    let mut seen =
        scene.sighting(Oracle::Crash, signal.map_or("the look of a crash".into(), signal_name), said);
    seen.self_made = match signal {
        Some(_) if is_untraced(scene) => None,
        Some(signal) => Some(format!("the {} was sent by kill, and no fault caused it", signal_name(signal))),
        None => Some("the supervisor saw no crash".into()),
    };
    vec![seen]
}

fn is_untraced(scene: Scene<'_>) -> bool {
    scene.recording.not_enforced.iter().any(|shortfall| shortfall.contains("not traced"))
}

pub(super) fn sanitizer(scene: Scene<'_>) -> Vec<Sighting> {
    let banners = banners(scene.output());
    let witnessed = scene.run.faults.iter().filter_map(|fault| {
        Some(of_fault(scene, Oracle::Sanitizer, fault, Some(banner_of(fault, &banners)?)))
    });
    let mut sightings: Vec<Sighting> = witnessed.collect();
    let mut kinds = banners.iter().filter(|banner| !banner.is_undefined_behaviour).map(|banner| &banner.kind);
    if kinds.next().is_some_and(|first| kinds.any(|other| other != first)) && scene.run.faults.len() == 1 {
        // One process dies once, so one of these reports is not the sanitizer's.
        sightings.iter_mut().for_each(|seen| {
            seen.self_made = Some("the log has more sanitizer reports than the supervisor saw".into())
        });
    }
    if let (true, Some(banner)) = (sightings.is_empty(), banners.last()) {
        let mut seen = scene.sighting(Oracle::Sanitizer, &banner.kind, Some(banner.line.clone()));
        scene.place(&mut seen, &[], &banner.kind, &scene.output()[banner.line.start..], false);
        // Undefined behaviour is reported without ending the process, unless it is what is claimed.
        let may_be_unseen = is_untraced(scene) || banner.is_undefined_behaviour && seen.mismatch.is_some();
        seen.self_made = (!may_be_unseen).then(|| {
            "the log has a sanitizer's report, and the supervisor saw no sanitizer end a process".into()
        });
        sightings.push(seen);
    }
    sightings
}
