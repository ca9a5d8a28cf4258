//! A report beside what its runs showed: all that the checks of a triage look at.

use std::sync::{Arc, LazyLock};

use evlock_core::{Evidence, Finding, Materials, Origin, Result, Role, Support};
use evlock_sandbox::ChangeKind;
use regex::bytes::Regex;

use crate::{
    Plan, Recording, Settings,
    oracles::{Scene, Sighting},
    places::{self, Name, Named},
    policy::{ClauseMatch, Subject},
    recording::{At, Run},
};

/// What a shell, an interpreter, a compiler or a sanitizer says when nothing got as far as the target.
static CANNOT_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?mx-u) ^(?:ModuleNotFoundError|ImportError|IndentationError):\ .* | Cannot\ find\ (?:module|package)\ .* | can't\ open\ file\ .*
        | :\ (?:command\ )?not\ found$ | error\ while\ loading\ shared\ libraries.* | undefined\ reference\ to\ .*
        | ^[!-~]+:\d+(?::\d+)?:\ (?:fatal\ )?error:\ .* | ^(?:cc1\w*|gcc|g\+\+|clang|collect2|/usr/bin/ld):\ (?:(?:fatal\ )?error|cannot\ find).*
        | ^error:\ (?:could\ not\ (?:compile|find)|no\ (?:matching\ package|example|bin)|failed\ to\ (?:get|load|download|select)|aborting\ due).*
        | ^make:\ \*\*\*\ No\ (?:rule|targets).* | ^(?:/bin/)?(?:ba)?sh:\ .*(?:No\ such\ file|syntax\ error).*
        | Shadow\ memory\ range\ interleaves | ASan\ runtime\ does\ not\ come\ first | Sanitizer\ failed\ to\ allocate .*shadow | ReserveShadowMemoryRange",
    )
    .expect("a valid pattern")
});

pub struct Assessment {
    pub(crate) finding: Finding,
    pub(crate) settings: Settings,
    pub(crate) plan: Plan,
    pub(crate) named: Vec<Named>,
    pub(crate) recording: Recording,
    pub(crate) build_log: Arc<Evidence>,
    pub(crate) run_log: Arc<Evidence>,
    /// One for each run of the recording.
    pub(crate) sightings: Vec<Option<Sighting>>,
    pub(crate) clauses: Vec<ClauseMatch>,
}

impl AsRef<Finding> for Assessment {
    fn as_ref(&self) -> &Finding {
        &self.finding
    }
}

impl Assessment {
    pub(crate) fn make(settings: &Settings, materials: &dyn Materials) -> Result<Self> {
        let plan = Plan::make(settings, materials)?;
        let named = places::look_up(&plan, materials)?;
        let (recording, [build_log, run_log]) = Recording::read(materials)?;
        let observe = |run| Scene { plan: &plan, named: &named, recording: &recording, run }.observe();
        let sightings = recording.runs.iter().map(observe).collect();
        let finding = Finding {
            id: "report".into(),
            statement: plan.report.title.clone(),
            origin: Origin { original: settings.report.clone(), start: 0, end: plan.original.size() },
            cwe: plan.report.cwe().into_iter().collect(),
            details: serde_json::to_value(&plan.report).ok(),
            ..Finding::default()
        };
        let (settings, clauses) = (settings.clone(), Vec::new());
        let mut assessment =
            Self { finding, settings, plan, named, recording, build_log, run_log, sightings, clauses };
        assessment.clauses =
            assessment.plan.policy.matches(&assessment.subject(), !assessment.plan.files.is_empty())?;
        Ok(assessment)
    }

    /// Scope goes by where the fault was, and only failing that by where the report puts it.
    fn subject(&self) -> Subject<'_> {
        let site = self.sighting().and_then(|seen| seen.site.as_ref()?.file.as_deref());
        let blamed = self.named.iter().filter(|named| named.is_blamed).filter_map(|named| {
            match (&named.found, &named.name) {
                (Some(found), _) => Some(found.source.as_str()),
                (None, Name::File { path, .. }) => Some(path.as_str()),
                _ => None,
            }
        });
        Subject {
            report: &self.plan.report,
            revision: self.settings.target.as_ref().map(|target| target.name.as_str()),
            files: site.map_or_else(|| blamed.collect(), |file| vec![file]),
        }
    }

    pub(crate) fn at(&self, at: At) -> impl Iterator<Item = (&Run, Option<&Sighting>)> {
        self.recording
            .runs
            .iter()
            .zip(self.sightings.iter().map(Option::as_ref))
            .filter(move |(run, _)| run.at == at)
    }

    /// The runs in which the claimed thing was seen, whoever made it.
    pub(crate) fn fired(&self, at: At) -> impl Iterator<Item = (&Run, &Sighting)> {
        let is_claimed = |seen: &&Sighting| seen.mismatch.is_none();
        self.at(at).filter_map(move |(run, seen)| Some((run, seen.filter(is_claimed)?)))
    }

    pub(crate) fn sighting(&self) -> Option<&Sighting> {
        self.fired(At::Ref).next().map(|(_, seen)| seen)
    }

    pub(crate) fn cite(&self, seen: &Sighting, run: &Run) -> Result<Support> {
        Ok(self.run_log.pin(seen.span.clone(), Role::Observed)?.noted(format!(
            "{}: {}",
            run.title(),
            seen.saw
        )))
    }

    pub(crate) fn cite_end(&self, run: &Run) -> Result<Support> {
        Ok(self.run_log.pin(run.ending.clone(), Role::Observed)?.noted("as the supervisor saw it"))
    }

    /// The sign that a run failed before it could try anything.
    pub(crate) fn false_start(&self, run: &Run) -> Result<Option<Support>> {
        let broken_script = run.property.as_ref().is_some_and(|end| !matches!(end.exit_code, Some(0 | 1)));
        let not_runnable = run.steps.iter().any(|step| matches!(step.exit_code, Some(126 | 127)));
        if run.is_clean() && !broken_script {
            return Ok(None);
        }
        match CANNOT_START.find(self.recording.output(run)) {
            Some(found) => {
                let span = run.log.start + found.start() as u64..run.log.start + found.end() as u64;
                Ok(Some(self.run_log.pin(span, Role::Observed)?.noted("it could not start")))
            }
            None => (not_runnable || broken_script).then(|| self.cite_end(run)).transpose(),
        }
    }

    /// A file of the target that a run at the ref changed in one of these ways.
    pub(crate) fn changed(&self, kinds: &[ChangeKind]) -> Option<&str> {
        let mut changes = self.recording.at(At::Ref).flat_map(|run| &run.changes);
        changes
            .find(|change| change.of_target && kinds.contains(&change.change))
            .map(|change| change.path.as_str())
    }

    pub(crate) fn called_missing_target(&self, run: &Run) -> bool {
        Scene { plan: &self.plan, named: &self.named, recording: &self.recording, run }
            .called_missing_target()
    }

    /// The files and functions that the report blames.
    pub(crate) fn places(&self) -> Vec<String> {
        self.named.iter().filter(|named| named.is_blamed).map(Named::label).collect()
    }
}
