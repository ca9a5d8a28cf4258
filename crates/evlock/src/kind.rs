//! The kinds of run, and what tells one from another when it is sealed or replayed.

use evlock_case::{CaseDocket, Casefile, approval};
use evlock_core::{Docket, Materials, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    judging::registry,
    record::{PlannedCheck, RunPlan},
};

/// The command that decided, with the settings that only it has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum RunKind {
    Check,
    Triage(Box<evlock_triage::TriageSettings>),
    Case(Box<evlock_case::CaseSettings>),
    /// A decision on one of a case's actions.
    Approval,
    Ask(Box<evlock_corpus::AskSettings>),
}

impl RunKind {
    pub const NAMES: [&str; 5] = ["check", "triage", "case", "approval", "ask"];

    pub fn name(&self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Triage(_) => "triage",
            Self::Case(_) => "case",
            Self::Approval => "approval",
            Self::Ask(_) => "ask",
        }
    }

    /// The files that its bundles have beside those of every bundle, and that follow from the run.
    pub fn outputs(&self) -> &'static [&'static str] {
        match self {
            Self::Check | Self::Approval => &[],
            Self::Ask(_) => &evlock_corpus::OUTPUTS,
            Self::Case(settings) => &evlock_case::OUTPUTS[..6 + usize::from(settings.ground_truth.is_some())],
            Self::Triage(_) => &evlock_triage::OUTPUTS,
        }
    }

    pub fn checks(&self) -> Vec<PlannedCheck> {
        let on_findings = || PlannedCheck::all(&registry(Default::default(), Default::default()));
        match self {
            Self::Check => on_findings(),
            Self::Triage(_) => [PlannedCheck::all(&evlock_triage::checks()), on_findings()].concat(),
            Self::Case(_) => PlannedCheck::all(&evlock_case::checks()),
            Self::Approval => PlannedCheck::all(&approval::checks()),
            Self::Ask(_) => PlannedCheck::all(&evlock_corpus::checks()),
        }
    }
}

/// Reads the claims of a run from its materials. Findings have none: they are read input by input,
/// so that one that is withheld does not hide the rest.
pub(crate) fn open_docket(plan: &RunPlan, materials: &dyn Materials) -> Result<Option<Box<dyn Docket>>> {
    Ok(match &plan.settings {
        RunKind::Check => None,
        RunKind::Ask(settings) => Some(Box::new(evlock_corpus::CorpusDocket::open(settings, materials)?)),
        RunKind::Case(settings) => {
            let case = Casefile::open(settings, materials)?;
            Some(Box::new(CaseDocket::open(settings, case.into(), materials)?))
        }
        RunKind::Approval => Some(Box::new(approval::Decided::open(materials)?)),
        RunKind::Triage(settings) => {
            let on_code = registry(Default::default(), plan.scope());
            Some(Box::new(evlock_triage::TriageDocket::open(settings, materials, on_code)?))
        }
    })
}
