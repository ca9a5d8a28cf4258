//! What a run writes down, and how its core files follow from that. Sealing and verifying both
//! derive the files here, so they cannot drift apart.

use std::{collections::BTreeMap, num::NonZeroUsize};

use evlock_core::{
    Check, ClaimVerdict, Digest, EvidenceRecord, Finding, InputRecord, Outcome, Policy, RepositoryState,
    SCHEMA_VERSION, Status, Summary, Verdict, data,
};
use evlock_store::{
    Answer, Recorded,
    bundle::{CLAIM, ENVIRONMENT, Environment, PLAN, POLICY, TRACE},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{EvidenceMode, aids::Aid, backlog::Backlog, kind::Kind};

/// A core file, or a line of the trace, with the run that it belongs to.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct OfRun<T> {
    pub run_id: String,
    #[serde(flatten)]
    pub body: T,
}

/// `claim.json`: what was understood.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Claims<Claim> {
    pub inputs: Vec<InputRecord>,
    /// Files met in a folder that hold no findings.
    pub passed_over: Vec<String>,
    pub claims: Vec<Claim>,
}

/// `plan.json`: which checks were to run, and with what settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Plan {
    pub settings: Kind,
    pub checks: Vec<PlannedCheck>,
    pub evidence: EvidenceMode,
    pub repository: Option<RepositoryState>,
    /// How many files one trace may read.
    pub max_files: NonZeroUsize,
    pub aids: Vec<Aid>,
    /// Present for a `check`.
    pub backlog: Option<Backlog>,
}

impl Plan {
    pub fn new(settings: Kind) -> Self {
        let (checks, max_files) = (settings.checks(), evlock_trace::DEFAULT_MAX_FILES);
        Self {
            settings,
            checks,
            evidence: EvidenceMode::default(),
            repository: None,
            max_files,
            aids: Vec::new(),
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
    Aid(Aid),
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
pub(crate) struct Record {
    pub tool_version: String,
    pub inputs: Vec<InputRecord>,
    pub passed_over: Vec<String>,
    pub plan: Plan,
    pub policy: Policy,
    pub lookups: Vec<Recorded>,
}

impl Record {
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
        inputs.chain(
            self.plan.aids.iter().map(|aid| (aid.original.as_str(), aid.source.as_str(), Some(aid.sha256))),
        )
    }

    pub fn run_id(&self) -> String {
        let Self { tool_version, inputs, passed_over, plan, policy, lookups } = self;
        Digest::of(data::line(&(tool_version, inputs, passed_over, plan, policy, lookups))).short(32)
    }

    pub fn verdict(&self, run_id: &str, claims: Vec<ClaimVerdict>, warnings: Vec<String>) -> Verdict {
        let mut verdict = Verdict::default();
        verdict.schema_version = SCHEMA_VERSION.into();
        verdict.run_id = run_id.into();
        verdict.kind = self.plan.settings.name().into();
        verdict.policy.clone_from(&self.policy.name);
        verdict.inputs.clone_from(&self.inputs);
        verdict.repository.clone_from(&self.plan.repository);
        verdict.summary = Summary::of(&claims);
        verdict.claims = claims;
        verdict.warnings = warnings;
        verdict
    }

    pub fn events(&self, verdict: &Verdict) -> impl Iterator<Item = Event> {
        let judged = verdict.claims.iter().flat_map(|claim| {
            let checks = claim.checks.iter().map(|result| Event::Check {
                claim: claim.id.clone(),
                check: result.check.clone(),
                outcome: result.outcome,
            });
            checks.chain([Event::Status {
                claim: claim.id.clone(),
                status: claim.status,
                evidence: claim.evidence.clone(),
            }])
        });
        [Event::Started { kind: self.plan.settings.name().into() }]
            .into_iter()
            .chain(self.inputs.iter().cloned().map(Event::Input))
            .chain(self.plan.aids.iter().cloned().map(Event::Aid))
            .chain(self.lookups.iter().cloned().map(Event::Lookup))
            .chain(judged)
            .chain([Event::Finished { summary: verdict.summary.clone() }])
    }

    /// Every core file but `verdict.json`, by name.
    pub fn files(
        &self,
        findings: &[&Finding],
        verdict: &Verdict,
        environment: &Environment,
    ) -> [(&'static str, String); 5] {
        fn of_run<T>(verdict: &Verdict, body: T) -> OfRun<T> {
            OfRun { run_id: verdict.run_id.clone(), body }
        }
        let claims = Claims {
            inputs: self.inputs.clone(),
            passed_over: self.passed_over.clone(),
            claims: findings.to_vec(),
        };
        [
            (CLAIM, data::pretty(&of_run(verdict, claims))),
            (ENVIRONMENT, data::pretty(&of_run(verdict, environment))),
            (PLAN, data::pretty(&of_run(verdict, &self.plan))),
            (POLICY, data::pretty(&of_run(verdict, &self.policy))),
            (TRACE, self.events(verdict).map(|event| data::line(&of_run(verdict, event))).collect()),
        ]
    }
}
