//! A report beside what its runs showed: all that the checks of a triage look at.

use std::sync::Arc;

use evlock_core::{Evidence, Finding, InputSpan, Materials, Result, Role, Support};
use evlock_sandbox::ChangeKind;

use crate::{
    RecordedRuns, TriagePlan, TriageSettings,
    absence::Absence,
    obstacle::Obstacle,
    oracles::{Scene, Sighting, without_region},
    places::{self, Name, NamedCode},
    policy::{ClauseMatch, ReportFacts},
    recording::{At, Run},
    signature::Signature,
};

pub struct Assessment {
    pub(crate) finding: Finding,
    pub(crate) settings: TriageSettings,
    pub(crate) plan: TriagePlan,
    pub(crate) named: Vec<NamedCode>,
    pub(crate) recording: RecordedRuns,
    pub(crate) build_log: Arc<Evidence>,
    pub(crate) run_log: Arc<Evidence>,
    /// One for each run of the recording.
    pub(crate) sightings: Vec<Option<Sighting>>,
    pub(crate) clauses: Vec<ClauseMatch>,
    pub(crate) signature: Option<Signature>,
    /// Where the runs at the ref did not show the result: the proof of that, or what stands in its way.
    pub(crate) absence: Option<Result<Absence, Obstacle>>,
}

impl AsRef<Finding> for Assessment {
    fn as_ref(&self) -> &Finding {
        &self.finding
    }
}

impl Assessment {
    pub(crate) fn make(settings: &TriageSettings, materials: &dyn Materials) -> Result<Self> {
        let plan = TriagePlan::make(settings, materials)?;
        let named = places::look_up(&plan, materials)?;
        let (recording, [build_log, run_log]) = RecordedRuns::read(materials)?;
        let observe = |run| Scene { plan: &plan, named: &named, recording: &recording, run }.observe();
        let sightings = recording.runs.iter().map(observe).collect();
        let finding = Finding {
            id: "report".into(),
            statement: plan.report.title.clone(),
            origin: InputSpan { original: settings.report.clone(), start: 0, end: plan.original.size() },
            cwe: plan.report.cwe().into_iter().collect(),
            details: serde_json::to_value(&plan.report).ok(),
            ..Finding::default()
        };
        let (settings, (clauses, signature, absence)) = (settings.clone(), Default::default());
        let mut assessment = Self {
            finding,
            settings,
            plan,
            named,
            recording,
            build_log,
            run_log,
            sightings,
            clauses,
            signature,
            absence,
        };
        assessment.clauses =
            assessment.plan.policy.matches(&assessment.subject(), !assessment.plan.files.is_empty())?;
        match assessment.sighting() {
            Some(seen) => {
                let (statement, signature) =
                    (shown_by(&assessment.plan, seen), Signature::of(seen, materials)?);
                (assessment.finding.statement, assessment.signature) = (statement, signature);
            }
            None => assessment.absence = Some(Absence::prove(&assessment, materials)?),
        }
        Ok(assessment)
    }

    pub(crate) fn scene<'a>(&'a self, run: &'a Run) -> Scene<'a> {
        Scene { plan: &self.plan, named: &self.named, recording: &self.recording, run }
    }

    /// Whether a sanitizer was there to report an error of memory.
    pub(crate) fn has_sanitizer(&self) -> Result<bool> {
        let asks_for_one = |text: &str| text.contains("sanitize");
        Ok(self.recording.builds.first().is_some_and(|build| build.sanitizers == Some(true))
            || asks_for_one(&String::from_utf8_lossy(&self.build_log.bytes()?))
            || self.plan.texts().any(|text| asks_for_one(&text)))
    }

    /// Scope goes by where the fault was, and only failing that by where the report puts it.
    fn subject(&self) -> ReportFacts<'_> {
        let site = self.sighting().and_then(|seen| seen.site.as_ref()?.file.as_deref());
        let blamed = self.named.iter().filter(|named| named.is_blamed).filter_map(|named| {
            match (&named.found, &named.name) {
                (Some(found), _) => Some(found.source.as_str()),
                (None, Name::File { path, .. }) => Some(path.as_str()),
                _ => None,
            }
        });
        ReportFacts {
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

    /// A file of the target that a run at the ref changed in one of these ways.
    pub(crate) fn changed(&self, kinds: &[ChangeKind]) -> Option<&str> {
        let mut changes = self.recording.at(At::Ref).flat_map(|run| &run.changes);
        changes
            .find(|change| change.of_target && kinds.contains(&change.change))
            .map(|change| change.path.as_str())
    }

    pub(crate) fn called_missing_target(&self, run: &Run) -> bool {
        self.scene(run).called_missing_target()
    }

    /// Whether the overflow was in another region of memory than the report says.
    pub(crate) fn has_other_region(&self) -> bool {
        let claimed = self.plan.expect.signature.as_deref().filter(|kind| without_region(kind) != *kind);
        let is_other = |(claimed, seen): (&str, &Sighting)| {
            without_region(&seen.kind) != seen.kind
                && !claimed.to_lowercase().replace(' ', "-").contains(&seen.kind)
        };
        claimed.zip(self.sighting()).is_some_and(is_other)
    }

    /// The files and functions that the report blames.
    pub(crate) fn places(&self) -> Vec<String> {
        self.named.iter().filter(|named| named.is_blamed).map(NamedCode::label).collect()
    }
}

/// A title claims a cause and an impact too, and a run shows neither.
fn shown_by(plan: &TriagePlan, seen: &Sighting) -> String {
    format!("The proof of concept in {} gives {}", plan.original.source(), seen.saw)
}
