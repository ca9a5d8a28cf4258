//! The claims of a triage, and the verdict that follows from their checks.

use evlock_core::{
    Bearing, Check, CheckResult, ClaimVerdict, CodeLocation, Context, Docket, Excerpted, Extras, Finding,
    LineRange, Materials, Outcome, Policy, Premise, PremiseKind, Result, Status, Triage, TriageVerdict,
    Verdict, judge,
};

use crate::{
    KnownCrash, Revision, TriageSettings,
    assessment::Assessment,
    checks,
    places::{self, Name},
    recording::At,
    render,
};

/// The codes of checks that are also flags of the verdict.
const FLAGS: [&str; 28] = [
    "build_failed",
    "replaces_target",
    "could_not_start",
    "broke_off",
    "not_reached",
    "no_server",
    "needs_network",
    "idle_server",
    "incomplete",
    "flaky",
    "no_result",
    "self_made",
    "time_limit",
    "memory_limit",
    "processes_limit",
    "output_limit",
    "disk_limit",
    "control_unavailable",
    "target_unused",
    "other_fault",
    "fix_confirmed",
    "not_fixed",
    "fix_unconfirmed",
    "out_of_scope",
    "policy_hint",
    "duplicate",
    "similar",
    "names_missing_code",
];

pub struct TriageDocket {
    assessment: Assessment,
    /// For a report with nothing to run: its code location, as a claim to trace.
    location: Option<Finding>,
    on_code: Vec<Box<dyn Check<Finding>>>,
}

/// Fails the location of a report that puts its fault in a function which does not exist.
struct NoSuchFunction(String);

impl Check<Finding> for NoSuchFunction {
    fn id(&self) -> &'static str {
        "named-code"
    }

    fn bearing(&self) -> Bearing {
        Bearing::Evidence
    }

    fn run(&self, _: &Finding, _: &Context<'_>) -> Result<Vec<CheckResult>> {
        let detail = format!("the report blames {}, which stands nowhere in the source at the ref", self.0);
        Ok(vec![
            CheckResult::new(Outcome::Failed, "names_missing_code", detail)
                .next("send draft_reply.md, which says so"),
        ])
    }
}

impl TriageDocket {
    pub fn open(
        settings: &TriageSettings,
        materials: &dyn Materials,
        on_code: Vec<Box<dyn Check<Finding>>>,
    ) -> Result<Self> {
        let assessment = Assessment::make(settings, materials)?;
        let location = assessment.plan.steps.is_empty().then(|| location_claim(&assessment)).flatten();
        Ok(Self { assessment, location, on_code })
    }

    pub fn resembles(&self, known: &KnownCrash) -> bool {
        checks::resemblance(&self.assessment, known).is_some()
    }

    /// The sender's own files that the verdict on the report rests on.
    fn premises(&self, claim: &ClaimVerdict, materials: &dyn Materials) -> Result<Vec<Premise>> {
        let Assessment { plan, clauses, settings, .. } = &self.assessment;
        let is_by_scope = match self.triage(claim).verdict {
            TriageVerdict::OutOfScope => true,
            TriageVerdict::NeedsInfo => {
                clauses.iter().filter(|found| found.clause == "required_evidence").count()
                    == plan.missing.len()
            }
            _ => false,
        };
        let scope = plan.policy.name().filter(|_| is_by_scope);
        let mut premises = Vec::from_iter(scope.map(|name| Premise::new(PremiseKind::Scope, name)));
        if let Some(script) = settings.property.as_ref().filter(|_| self.assessment.at(At::Ref).count() > 0) {
            premises.push(Premise::new(PremiseKind::Property, materials.kept(script)?.source()));
        }
        premises.extend(settings.supplied.premises().filter(|_| self.assessment.at(At::Ref).count() > 0));
        Ok(premises)
    }

    fn triage(&self, claim: &ClaimVerdict) -> Triage {
        let has = |code: &str| claim.checks.iter().any(|result| result.code == code);
        let tier =
            [(1, "tier_1"), (2, "tier_2")].into_iter().find(|(_, code)| has(code)).map(|(tier, _)| tier);
        let is_unsound = claim.checks.iter().any(|result| result.outcome == Outcome::Error)
            || claim
                .checks
                .iter()
                .any(|result| result.outcome == Outcome::Failed && result.check != "oracle");
        let mut triage = Triage::new(match tier {
            _ if has("unsafe_attachment") => TriageVerdict::UnsafeAttachment,
            _ if has("needs_info") => TriageVerdict::NeedsInfo,
            _ if is_unsound => TriageVerdict::Inconclusive,
            Some(_) if has("out_of_scope") => TriageVerdict::OutOfScope,
            Some(_) if has("duplicate") => TriageVerdict::Duplicate,
            Some(_) => TriageVerdict::Reproduced,
            None if has("did_not_occur") => TriageVerdict::NotReproduced,
            None => TriageVerdict::Inconclusive,
        });
        let (assessment, runs) = (&self.assessment, &self.assessment.recording.runs);
        let observed = [
            ("network_attempt", assessment.recording.blocked().next().is_some()),
            ("target_changed", runs.iter().flat_map(|run| &run.changes).any(|change| change.of_target)),
            ("other_region", assessment.has_other_region()),
            ("supplied_run", !assessment.settings.supplied.run.is_empty()),
            ("supplied_expect", assessment.settings.supplied.expect.is_some()),
            ("non_default_config", assessment.plan.report.default_config == Some(false)),
        ];
        let flags = FLAGS
            .into_iter()
            .filter(|code| has(code))
            .chain(observed.into_iter().filter(|flag| flag.1).map(|flag| flag.0));
        (triage.tier, triage.flags, triage.places) =
            (tier.filter(|_| !is_unsound), flags.map(Into::into).collect(), assessment.places());
        let signature = assessment.signature.as_ref().filter(|_| triage.tier.is_some());
        triage.crash_signature = signature.map(|signature| signature.text.clone());
        triage
    }
}

fn location_claim(assessment: &Assessment) -> Option<Finding> {
    let blamed = || assessment.named.iter().filter(|named| named.is_blamed);
    let with_line = blamed().find_map(|named| match &named.name {
        Name::File { path, line: Some(line) } => {
            Some((named.found.as_ref().map_or(path, |found| &found.source).clone(), Some(*line)))
        }
        _ => None,
    });
    let found = || blamed().filter_map(|named| named.found.as_ref()).max_by_key(|found| found.end > 0);
    let (path, line) = with_line
        .or_else(|| found().map(|found| (found.source.clone(), (found.end > 0).then_some(found.line))))?;
    Some(Finding {
        id: "location".into(),
        locations: vec![CodeLocation { path, lines: line.map(LineRange::single), ..CodeLocation::default() }],
        prose: Some(Excerpted(assessment.plan.report.text.clone())),
        details: None,
        ..assessment.finding.clone()
    })
}

impl Docket for TriageDocket {
    fn findings(&self) -> Vec<&Finding> {
        [&self.assessment.finding].into_iter().chain(&self.location).collect()
    }

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        match self.location.as_ref().filter(|_| index > 0) {
            Some(location) => {
                let traced = judge(location, &self.on_code, materials, policy)?;
                let Assessment { named, plan, .. } = &self.assessment;
                match places::invented(named, &plan.report, &location.locations[0].path) {
                    // A stray name takes nothing from a trace that decided.
                    Some((function, is_outright)) if is_outright || traced.status == Status::Cited => judge(
                        location,
                        &[Box::new(NoSuchFunction(function.label()))],
                        materials,
                        &Policy::default(),
                    ),
                    _ => Ok(traced),
                }
            }
            None => {
                let mut claim = judge(&self.assessment, &checks(), materials, policy)?;
                claim.decided_by = self.premises(&claim, materials)?;
                Ok(claim)
            }
        }
    }

    fn warnings(&self) -> Vec<String> {
        let (settings, mut warnings) = (&self.assessment.settings, Vec::new());
        for Revision { name, in_place_of, archive, .. } in settings.target.iter().chain(&settings.compare) {
            if in_place_of.is_some() {
                warnings.push(format!("{name} is not the source that the earlier bundle was made from"));
            }
            if settings.include_source && archive.is_none() {
                warnings.push(format!(
                    "the source of {name} is too large to include; a rerun needs the checkout"
                ));
            }
        }
        warnings
    }

    fn conclude(&self, verdict: &mut Verdict) -> Result<Extras> {
        let Some(claim) = verdict.claims.first() else { return Ok(Extras::default()) };
        let triage = self.triage(claim);
        let extras = render::extras(&self.assessment, claim, &triage);
        verdict.triage = Some(triage);
        Ok(extras)
    }
}
