//! What a run writes down, and how its core files follow from that. Sealing and verifying both
//! derive the files here, so they cannot drift apart.

use std::{
    collections::BTreeMap,
    collections::BTreeSet,
    io::{self, Write},
    num::NonZeroUsize,
};

use evlock_core::{
    Check, CheckResult, ClaimVerdict, Claims, Digest, EvidenceRecord, Finding, InputRecord, Outcome,
    PackedVerdict, Policy, Premise, PremiseKind, RepositoryState, SCHEMA_VERSION, Status, Summary,
    credentials::Redactor, data,
};
use evlock_store::{
    Answer, Recorded,
    bundle::{CLAIM, ENVIRONMENT, Environment, PLAN, POLICY, TRACE, VERDICT},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{
    EvidenceMode,
    backlog::Backlog,
    kind::RunKind,
    side_inputs::{SideInput, SideInputKind},
};

/// A core file, or a line of the trace, with the run that it belongs to.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct OfRun<T> {
    pub run_id: String,
    #[serde(flatten)]
    pub body: T,
}

/// `claim.json`: what was understood.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ClaimFile<List> {
    pub inputs: Vec<InputRecord>,
    /// Files met in a folder that hold no findings.
    pub passed_over: Vec<String>,
    pub claims: List,
}

/// Findings as `claim.json` has them, each redacted as it is written.
struct Redacted<'a>(&'a [&'a Finding], &'a Redactor);

impl Serialize for Redacted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|finding| understood(finding, self.1)))
    }
}

/// A finding's entry in `claim.json`.
pub(crate) fn understood(finding: &Finding, redactor: &Redactor) -> Value {
    let mut entry = serde_json::json!(finding);
    redactor.clean_value(&mut entry);
    entry
}

/// A file of a bundle, and how it is written. It may be too large to hold.
pub(crate) type Derived<'a> =
    (&'static str, Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'a>);

/// `plan.json`: which checks were to run, and with what settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Plan")]
pub(crate) struct RunPlan {
    pub settings: RunKind,
    pub checks: Vec<PlannedCheck>,
    pub evidence: EvidenceMode,
    pub repository: Option<RepositoryState>,
    /// How many files one trace may read.
    pub max_files: NonZeroUsize,
    /// The origins of data that traces took for input, beyond the usual ones.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub untrusted: BTreeSet<evlock_trace::Untrusted>,
    #[serde(rename = "aids")]
    pub side_inputs: Vec<SideInput>,
    /// Present for a `check`.
    pub backlog: Option<Backlog>,
}

impl RunPlan {
    pub fn scope(&self) -> evlock_trace::Scope {
        evlock_trace::Scope { max_files: self.max_files, untrusted: self.untrusted.clone() }
    }

    pub fn new(settings: RunKind) -> Self {
        let (checks, max_files) = (settings.checks(), evlock_trace::DEFAULT_MAX_FILES);
        Self {
            settings,
            checks,
            evidence: EvidenceMode::default(),
            repository: None,
            max_files,
            untrusted: BTreeSet::new(),
            side_inputs: Vec::new(),
            backlog: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PlannedCheck {
    pub check: String,
    pub version: u32,
}

impl PlannedCheck {
    pub fn all<Claim>(checks: &[Box<dyn Check<Claim>>]) -> Vec<Self> {
        checks.iter().map(|check| Self { check: check.id().into(), version: check.version() }).collect()
    }
}

/// A line of `trace.jsonl`. It has no clock time, so the same run always gives the same bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Started {
        kind: String,
    },
    Input(InputRecord),
    /// Added models, a review, or what a proposer answered.
    #[serde(rename = "aid")]
    SideInput(SideInput),
    Lookup(Recorded),
    Check {
        claim: String,
        check: String,
        outcome: Outcome,
    },
    Status {
        claim: String,
        status: Status,
        evidence: Vec<String>,
    },
    Finished {
        summary: Summary,
    },
}

/// All that a run's result depends on, apart from the bytes that it names by digest.
#[derive(Clone)]
pub(crate) struct RunRecord {
    pub tool_version: String,
    pub inputs: Vec<InputRecord>,
    pub passed_over: Vec<String>,
    pub plan: RunPlan,
    pub policy: Policy,
    pub lookups: Vec<Recorded>,
}

impl RunRecord {
    /// The evidence that the run recorded, by its path in the bundle.
    pub fn evidence(&self) -> BTreeMap<&str, &EvidenceRecord> {
        let found = self.lookups.iter().filter_map(|lookup| match &lookup.answer {
            Answer::Found(record) => Some((record.path.as_str(), record)),
            _ => None,
        });
        found.collect()
    }

    /// Each file of `original/`: its path, its name and its digest.
    pub fn originals(&self) -> impl Iterator<Item = (&str, &str, Option<Digest>)> {
        let inputs = self
            .inputs
            .iter()
            .filter_map(|input| Some((input.original.as_deref()?, input.source.as_str(), input.sha256)));
        inputs.chain(self.plan.side_inputs.iter().map(|side_input| {
            (side_input.original.as_str(), side_input.source.as_str(), Some(side_input.sha256))
        }))
    }

    pub fn run_id(&self) -> String {
        let Self { tool_version, inputs, passed_over, plan, policy, lookups } = self;
        data::digest(&(tool_version, inputs, passed_over, plan, policy, lookups)).short(32)
    }

    /// All that the sender gave which could decide a claim.
    pub fn premises(&self) -> Vec<Premise> {
        let name_of = |path: &String| {
            self.originals().find(|(kept, ..)| kept == path).map_or(path.clone(), |(_, name, _)| name.into())
        };
        let models =
            self.plan.side_inputs.iter().filter(|side_input| side_input.part == SideInputKind::Models);
        let mut given =
            Vec::from_iter(models.map(|side_input| (PremiseKind::Models, side_input.source.clone())));
        given.extend((!self.policy.is_built_in()).then(|| (PremiseKind::Policy, self.policy.name.clone())));
        match &self.plan.settings {
            RunKind::Case(case) => {
                given.extend(case.rules.iter().map(|path| (PremiseKind::Rules, name_of(path))));
                given.extend(case.mapping.iter().map(|path| (PremiseKind::Mapping, name_of(path))));
                given.extend(case.hosts.iter().map(|(name, _)| (PremiseKind::SourceHost, name.clone())));
                given.extend(case.years_said().map(|years| (PremiseKind::Year, years)));
                given.extend(case.timezone.iter().map(|zone| (PremiseKind::Timezone, zone.clone())));
            }
            RunKind::Triage(triage) => {
                given.extend(triage.policy.iter().map(|path| (PremiseKind::Scope, name_of(path))));
                given.extend(triage.property.iter().map(|path| (PremiseKind::Property, name_of(path))));
                given.extend(triage.supplied.premises().map(|premise| (premise.kind, premise.name)));
            }
            _ => {}
        }
        given.into_iter().map(|(kind, name)| Premise::new(kind, name)).collect()
    }

    pub fn verdict(&self, run_id: &str, claims: Claims, warnings: Vec<String>) -> PackedVerdict {
        let mut verdict = PackedVerdict::default();
        verdict.schema_version = SCHEMA_VERSION.into();
        verdict.run_id = run_id.into();
        verdict.kind = self.plan.settings.name().into();
        verdict.policy.clone_from(&self.policy.name);
        verdict.inputs.clone_from(&self.inputs);
        verdict.repository.clone_from(&self.plan.repository);
        verdict.summary = claims.summary();
        verdict.claims = claims;
        verdict.warnings = warnings;
        verdict
    }

    pub fn events(&self, verdict: &PackedVerdict) -> impl Iterator<Item = Event> {
        let judged =
            verdict.claims.iter().flat_map(|ClaimVerdict { id, checks, status, evidence, .. }| {
                let last = Event::Status { claim: id.clone(), status, evidence };
                let event = move |result: CheckResult| Event::Check {
                    claim: id.clone(),
                    check: result.check,
                    outcome: result.outcome,
                };
                checks.into_iter().map(event).chain([last])
            });
        [Event::Started { kind: self.plan.settings.name().into() }]
            .into_iter()
            .chain(self.inputs.iter().cloned().map(Event::Input))
            .chain(self.plan.side_inputs.iter().cloned().map(Event::SideInput))
            .chain(self.lookups.iter().cloned().map(Event::Lookup))
            .chain(judged)
            .chain([Event::Finished { summary: verdict.summary.clone() }])
    }

    pub fn core_files<'a>(
        &'a self,
        findings: &'a [&'a Finding],
        verdict: &'a PackedVerdict,
        environment: &'a Environment,
        redactor: &'a Redactor,
    ) -> [Derived<'a>; 6] {
        fn of_run<T>(verdict: &PackedVerdict, body: T) -> OfRun<T> {
            OfRun { run_id: verdict.run_id.clone(), body }
        }
        let (inputs, passed_over) = (self.inputs.clone(), self.passed_over.clone());
        let claims = of_run(verdict, ClaimFile { inputs, passed_over, claims: Redacted(findings, redactor) });
        [
            (VERDICT, Box::new(|to| data::write_pretty(to, verdict))),
            (CLAIM, Box::new(move |to| data::write_pretty(to, &claims))),
            (ENVIRONMENT, Box::new(move |to| data::write_pretty(to, &of_run(verdict, environment)))),
            (PLAN, Box::new(|to| data::write_pretty(to, &of_run(verdict, &self.plan)))),
            (POLICY, Box::new(|to| data::write_pretty(to, &of_run(verdict, &self.policy)))),
            (
                TRACE,
                Box::new(|to| {
                    self.events(verdict)
                        .try_for_each(|event| data::write_line(&mut *to, &of_run(verdict, event)))
                }),
            ),
        ]
    }
}
