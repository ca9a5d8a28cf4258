//! `verdict.json`, and the function that judges one claim.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
    sync::{Arc, Mutex, PoisonError},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Approval, Baseline, Bearing, CaseClaim, Check, CheckResult, Digest, Finding, Lookup, Materials, Opinion,
    Outcome, Place, Policy, Premise, Result, Role, Search, Standing, Status, Support, Trace, Triage,
    check::run_checks, decide, locked,
};

/// The version of the bundle format.
pub const SCHEMA_VERSION: &str = "1";

/// The result of a run: the content of `verdict.json`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Verdict {
    pub schema_version: String,
    pub run_id: String,
    /// The command that decided, such as `check`.
    pub kind: String,
    /// Present for a triage.
    #[serde(flatten)]
    pub triage: Option<Triage>,
    /// Present for a decision on an action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// What a corpus was asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Asked>,
    /// The name of the policy in force.
    pub policy: String,
    pub inputs: Vec<InputRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<RepositoryState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// In input order.
    pub claims: Vec<ClaimVerdict>,
    /// About the run as a whole: a partial scan, a credential in the evidence.
    pub warnings: Vec<String>,
    pub summary: Summary,
}

/// A question put to a corpus.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Asked {
    pub question: String,
    /// How many passages were found, or `insufficient evidence`.
    pub result: String,
}

impl Asked {
    #[doc(hidden)]
    pub fn new(question: String, result: String) -> Self {
        Self { question, result }
    }
}

/// One input file, and what came of reading it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InputRecord {
    /// Its name as the user knows it.
    pub source: String,
    /// Its path in the bundle; absent if it could not be opened.
    pub original: Option<String>,
    pub sha256: Option<Digest>,
    /// The format that it was read as.
    pub format: Option<String>,
    /// Why it could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl InputRecord {
    #[doc(hidden)]
    pub fn named(source: String) -> Self {
        Self { source, original: None, sha256: None, format: None, error: None }
    }
}

/// Which state of the repository was read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RepositoryState {
    /// Absent for a folder that is not under git.
    pub commit: Option<String>,
    /// Whether a tracked file differs from the commit, or a file was read that is not in it.
    pub dirty: Option<bool>,
    /// Whether files came from the working tree, and not from the commit itself.
    pub working_tree: bool,
}

/// One claim, and how far its evidence goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClaimVerdict {
    pub id: String,
    pub statement: String,
    pub status: Status,
    pub reason: String,
    /// The sender's own files and declarations that the status rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decided_by: Vec<Premise>,
    /// The bundle path of the input that made the claim.
    pub original: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Weaknesses as the source gave them, such as `CWE-89`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cwe: Vec<String>,
    /// As the source gave it; evlock does not rescore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    /// The code that the finding points at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Support>,
    pub supports: Vec<Support>,
    pub checks: Vec<CheckResult>,
    /// The bundle path of every file that the checks read.
    pub evidence: Vec<String>,
    pub warnings: Vec<String>,
    pub not_established: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// Present for a code finding whose place was found.
    #[serde(flatten)]
    pub trace: Option<Trace>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opinion: Option<Opinion>,
    /// Present for a claim in a case.
    #[serde(flatten)]
    pub case: Option<CaseClaim>,
    #[serde(flatten)]
    pub standing: Standing,
}

impl ClaimVerdict {
    /// Every span: the supports, the spans that explain them, and the location.
    pub fn spans(&self) -> impl Iterator<Item = &Support> {
        self.supports.iter().chain(self.checks.iter().flat_map(|check| &check.context)).chain(&self.location)
    }

    /// Whether this says of the claim just what `finding` does.
    #[doc(hidden)]
    pub fn restates(&self, finding: &Finding) -> bool {
        (&self.id, &self.statement, &self.original)
            == (&finding.id, &finding.statement, &finding.origin.original)
            && (&self.tool, &self.rule, &self.severity) == (&finding.tool, &finding.rule, &finding.severity)
            && (&self.cwe, &self.opinion) == (&cwe_names(finding), &finding.opinion)
    }
}

/// How many claims there are, and how many have each status that occurs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    pub total: usize,
    #[serde(flatten)]
    pub by_status: BTreeMap<Status, usize>,
}

impl Summary {
    #[doc(hidden)]
    pub fn of(claims: &[ClaimVerdict]) -> Self {
        let mut by_status = BTreeMap::new();
        for claim in claims {
            *by_status.entry(claim.status).or_default() += 1;
        }
        Self { total: claims.len(), by_status }
    }
}

/// Runs every check on `claim` and derives its status.
pub fn judge<Claim: AsRef<Finding>>(
    claim: &Claim,
    checks: &[Box<dyn Check<Claim>>],
    materials: &dyn Materials,
    policy: &Policy,
) -> Result<ClaimVerdict> {
    let noting = NotingReads { materials, read: Mutex::default() };
    let (finding, mut results) = (claim.as_ref(), run_checks(checks, claim, &noting)?);
    let mut evidence = noting.read.into_inner().unwrap_or_else(PoisonError::into_inner);
    let spans = results.iter().flat_map(|result| result.supports.iter().chain(&result.context));
    evidence.extend(spans.map(|span| span.evidence.clone()));
    for name in policy.named_checks().filter(|&name| checks.iter().all(|check| check.id() != name)) {
        let detail = format!("the policy makes `{name}` mandatory, and this version has no such check");
        results.push(CheckResult {
            check: name.into(),
            ..CheckResult::new(Outcome::Unavailable, "unknown", detail)
        });
    }
    let decision = decide(&results, policy);
    let location = results.iter().flat_map(|r| &r.supports).find(|span| span.role == Role::Location).cloned();
    let mut not_established =
        distinct(results.iter_mut().flat_map(|result| take(&mut result.not_established)));
    match decision.status {
        Status::Supported | Status::Refuted => {}
        Status::NeedsApproval => not_established.insert(0, "that the action is right, or was taken".into()),
        Status::Cited => {
            not_established.insert(0, "that the claim is true: its evidence is only cited".into())
        }
        _ => not_established.insert(0, "whether the claim is true or false".into()),
    }
    Ok(ClaimVerdict {
        id: finding.id.clone(),
        statement: finding.statement.clone(),
        status: decision.status,
        reason: decision.reason,
        decided_by: Vec::new(),
        original: finding.origin.original.clone(),
        tool: finding.tool.clone(),
        rule: finding.rule.clone(),
        cwe: cwe_names(finding),
        severity: finding.severity.clone(),
        location,
        supports: take_supports(&mut results),
        evidence: evidence.into_iter().collect(),
        warnings: distinct(results.iter().flat_map(|result| result.warnings.iter().cloned())),
        trace: results.iter_mut().find_map(|result| result.trace.take()),
        opinion: finding.opinion.clone(),
        case: None,
        standing: Standing::default(),
        checks: results,
        not_established,
        next_step: decision.next_step,
    })
}

fn cwe_names(finding: &Finding) -> Vec<String> {
    finding.cwe.iter().map(|number| format!("CWE-{number}")).collect()
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

/// What decided the claim comes first, and then stands in for the bare location.
fn take_supports(results: &mut [CheckResult]) -> Vec<Support> {
    let mut take_from = |bearing| -> Vec<Support> {
        results.iter_mut().filter(|r| r.bearing == bearing).flat_map(|r| take(&mut r.supports)).collect()
    };
    let mut supports = take_from(Bearing::Claim);
    let decided = !supports.is_empty();
    supports.extend(
        take_from(Bearing::Evidence).into_iter().filter(|span| !decided || span.role != Role::Location),
    );
    supports.extend(results.iter_mut().flat_map(|result| take(&mut result.supports)));
    supports
}

/// Remembers which files one claim's checks were given.
struct NotingReads<'a> {
    materials: &'a dyn Materials,
    read: Mutex<BTreeSet<String>>,
}

impl Materials for NotingReads<'_> {
    fn has_repository(&self) -> bool {
        self.materials.has_repository()
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        let found = self.materials.file(place, path)?;
        if let Ok(evidence) = &found {
            locked(&self.read).insert(evidence.record().path.clone());
        }
        Ok(found)
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        self.materials.search(search)
    }

    fn keep_going(&self) -> Result<()> {
        self.materials.keep_going()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;

    struct Nothing;

    impl Materials for Nothing {
        fn has_repository(&self) -> bool {
            false
        }
        fn file(&self, _: Place, _: &str) -> Result<Lookup> {
            Ok(Err("no such file".into()))
        }
        fn search(&self, _: &Search) -> Result<Arc<[String]>> {
            Ok(Arc::default())
        }
        fn keep_going(&self) -> Result<()> {
            Ok(())
        }
    }

    struct Deciding(Option<Outcome>);

    impl Check<Finding> for Deciding {
        fn id(&self) -> &'static str {
            "deciding"
        }
        fn bearing(&self) -> Bearing {
            Bearing::Claim
        }
        fn run(&self, _: &Finding, _: &Context<'_>) -> Result<Vec<CheckResult>> {
            Ok(vec![CheckResult::new(self.0.expect("a check with a bug"), "code", "detail")])
        }
    }

    #[test]
    fn a_panic_or_a_contradiction_is_shown_and_is_no_pass_under_any_policy() {
        for policy in ["standard", "strict", "audit"].map(|name| Policy::named(name).unwrap()) {
            for (second, reason) in [(None, "panicked"), (Some(Outcome::Failed), "contradict")] {
                let checks: [Box<dyn Check<Finding>>; 2] =
                    [Box::new(Deciding(Some(Outcome::Passed))), Box::new(Deciding(second))];
                let claim = judge(&Finding::default(), &checks, &Nothing, &policy).unwrap();
                assert_eq!(claim.status, Status::Unverifiable);
                assert!(claim.reason.contains(reason), "{}", claim.reason);
            }
        }
    }
}
