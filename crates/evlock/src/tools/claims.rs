//! The tools that test claims, and those that show the bundles that hold them.

use evlock_case::{CaseDocket, ClaimsFile, RulesFile, claims_file};
use evlock_core::{
    ClaimVerdict, Docket, Error, ErrorCode, InputRecord, Materials, Policy, Result, Status,
    credentials::Redactor,
};
use evlock_store::{Gatherer, Repository, input};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Paging, ToolContext};
use crate::{
    Validation,
    bundle::{self, Explanation, Verification, VerifyOptions},
    case,
    judging::CheckDocket,
};

#[derive(Serialize, JsonSchema)]
pub struct Judged {
    status: Status,
    reason: String,
    /// What would mend a claim that fell short.
    fix: Option<String>,
    /// A claim that the evidence does support, which can be checked as it is.
    weaker_claim: Option<Value>,
    claim: ClaimVerdict,
}

fn judged(docket: &dyn Docket, materials: &dyn Materials) -> Result<Judged> {
    if docket.findings().len() != 1 {
        return Err(
            ErrorCode::Usage.error(format!("expected one claim, and there are {}", docket.findings().len()))
        );
    }
    let mut claim = docket.judge(0, materials, &Policy::default())?;
    Redactor::default().clean_claim(&mut claim);
    let weaker_claim = claim.case.as_ref().and_then(|case| case.weaker_claim.clone());
    Ok(Judged {
        status: claim.status,
        reason: claim.reason.clone(),
        fix: claim.next_step.clone(),
        weaker_claim,
        claim,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckCaseClaim {
    /// The case's folder below the root; by default the root.
    case: Option<String>,
    /// Such as {"type": "executed", "host": "WS-17", "name": "a.exe", "evidence": ["ev-..."]}. Other fields:
    /// path, sha256, parent, ip, port, domain, url, user, after, before. With no evidence, evlock searches.
    claim: Map<String, Value>,
}

pub(super) fn check_case_claim(tool_context: &ToolContext, request: CheckCaseClaim) -> Result<Judged> {
    tool_context.in_case(request.case.as_deref(), |open, materials, originals| {
        let (opened, mut settings) = (&open.case.0, open.case.0.settings.clone());
        let original =
            originals.keep("claim.json", "claims", claims_file(vec![request.claim.into()]).as_bytes())?;
        settings.claims.push(ClaimsFile { original, proposed_by: None, is_model: false });
        judged(&CaseDocket::open(&settings, opened.case.clone(), materials)?, materials)
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckFinding {
    /// Such as {"title": "SQL injection", "location": "app/store.py:12", "cwe": 89}, or a document's front matter:
    /// {"evidence_manifest": [{"path": "evidence/a.har", "exchange": "GET /admin", "facts": [{"type": "status",
    /// "status": 200}]}]}. Other facts: no_credentials, header, no_header, directive, no_directive, cookie_flag,
    /// no_cookie_flag, reflected, origin_reflected, redirect_leaves_host, same_body, port_open.
    finding: Option<Map<String, Value>>,
    /// In its place, the path of a finding document below the root.
    document: Option<String>,
    /// The folder that code locations are relative to; by default the root.
    repo: Option<String>,
}

pub(super) fn check_finding(tool_context: &ToolContext, request: CheckFinding) -> Result<Judged> {
    let meter = tool_context.meter();
    let (name, bytes) = match (request.finding, request.document) {
        (Some(fields), None) if fields.contains_key("evidence_manifest") => {
            ("finding.md".into(), format!("---\n{}\n---\n", json!(fields)).into_bytes())
        }
        (Some(finding), None) => ("finding.json".into(), json!([finding]).to_string().into_bytes()),
        (None, Some(path)) => {
            let file = tool_context
                .root
                .open(&path)
                .map_err(|refusal| refusal.code().because(format!("it {refusal}")));
            let bytes = file
                .and_then(|file| input::read_at_most(file, 4 << 20))
                .map_err(|cause| Error::at(&path, cause))?;
            (path, bytes)
        }
        _ => return Err(ErrorCode::Usage.error("give either `finding` or `document`")),
    };
    let reading =
        evlock_findings::read(&name, &name, &bytes, None).map_err(|error| Error::at(&name, error))?;
    let mut understood = CheckDocket {
        check_sets: crate::side_inputs::Advice::default().check_sets(&Default::default()),
        ..CheckDocket::default()
    };
    understood.add(&mut InputRecord::named(name.clone()), Ok(reading));
    // Git is not asked, since its folder may lie outside the root.
    let repository = Repository::folder(&tool_context.path(request.repo.as_deref())?)?;
    let gatherer = Gatherer::unsealed(Some(&tool_context.root), Some(&repository), meter);
    gatherer.keep(&name, &name, &bytes)?;
    judged(&understood, &gatherer)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValidateDocument {
    /// A .md file under findings/ or report/.
    document: String,
}

pub(super) fn validate_document(tool_context: &ToolContext, request: ValidateDocument) -> Result<Validation> {
    Ok(crate::validate_finding_document(tool_context.root.path(), request.document))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub(super) fn evidence_rules(tool_context: &ToolContext, _: Nothing) -> Result<RulesFile> {
    Ok(case::Rules::load(&tool_context.case.rules)?.0.merged())
}

#[derive(Deserialize, JsonSchema)]
pub struct VerifyBundle {
    /// A bundle's folder or zip file below the root.
    bundle: String,
    /// These page the claims.
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
pub struct Verified {
    #[serde(flatten)]
    verification: Verification,
    next_cursor: Option<String>,
}

pub(super) fn verify_bundle(tool_context: &ToolContext, request: VerifyBundle) -> Result<Verified> {
    let mut verification =
        bundle::verify(tool_context.path(Some(&request.bundle))?, &VerifyOptions::default())?;
    let page = request.paging.of_all(verification.claims)?;
    verification.claims = page.items;
    verification.failures.truncate(100);
    Ok(Verified { verification, next_cursor: page.next_cursor })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainBundle {
    /// A bundle's folder or zip file below the root.
    bundle: String,
    /// The claim's id.
    claim: String,
}

pub(super) fn explain_bundle(tool_context: &ToolContext, request: ExplainBundle) -> Result<Explanation> {
    bundle::explain(tool_context.path(Some(&request.bundle))?, &request.claim, &VerifyOptions::default())
}
