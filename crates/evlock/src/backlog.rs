//! Applies the baseline and the dismissals that a `check` keeps among its inputs.

use std::{collections::HashMap, path::Path};

use evlock_core::{
    BaselineClaim, Cause, Claims, Error, ErrorCode, Finding, PackedVerdict, Result, data, text::counted,
};
use evlock_findings::backlog::{Dismissals, Earlier, Marker};
use evlock_store::{Gatherer, bundle::OriginalNames, input::read_settings};
use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bundle::{VerifyOptions, require_intact},
    judging::Files,
};

/// Its part of `plan.json`. Files are named by their paths in the bundle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Backlog {
    baseline: Option<String>,
    dismissals: Option<String>,
    /// Which dismissals had expired on the day of the run.
    expired: Vec<usize>,
}

impl Backlog {
    /// What is kept of the bundle at `path`. Verifying that takes as much memory as a run, so it comes first.
    pub fn read_baseline(path: &Path) -> Result<String> {
        Ok(data::line(&earlier(path)?))
    }

    pub fn keep(
        baseline: Option<String>,
        dismissals: Option<&Path>,
        gatherer: &Gatherer<'_>,
        names: &mut OriginalNames,
    ) -> Result<Self> {
        let mut keep = |name: &str, bytes: &[u8]| {
            let path = names.path_for(name);
            gatherer.keep(&path, name, bytes).map(|_| Some(path))
        };
        let mut backlog = Self::default();
        if let Some(earlier) = baseline {
            backlog.baseline = keep("baseline.json", earlier.as_bytes())?;
        }
        if let Some(path) = dismissals {
            let bytes = read_settings(path)?;
            let read = Dismissals::read(&bytes).map_err(|cause| Error::at(path.display(), cause))?;
            backlog.expired = read.expired_by(Timestamp::now().to_zoned(TimeZone::UTC).date());
            backlog.dismissals = keep(&path.file_name().unwrap_or_default().to_string_lossy(), &bytes)?;
        }
        Ok(backlog)
    }

    pub fn apply(&self, verdict: &mut PackedVerdict, findings: &[&Finding], files: &Files) -> Result<()> {
        Marker::new(files).mark(&mut verdict.claims, findings)?;
        if let Some(path) = &self.baseline {
            let mut earlier: Earlier = kept(path, files, |bytes| {
                serde_json::from_slice(bytes).map_err(|error| error.to_string().into())
            })?;
            verdict
                .warnings
                .extend(earlier.cautions.drain(..).map(|caution| format!("the baseline: {caution}")));
            let mut baseline = earlier.compare(&mut verdict.claims);
            if verdict.is_incomplete() && !baseline.gone.is_empty() {
                let missing = counted(std::mem::take(&mut baseline.gone).len(), "finding");
                verdict
                    .warnings
                    .push(format!("a scan failed, so nothing is known of {missing} of the baseline"));
            }
            verdict.baseline = Some(baseline);
        }
        let warnings = self.dismiss(&mut verdict.claims, files)?;
        verdict.warnings.extend(warnings);
        Ok(())
    }

    pub fn dismiss(&self, claims: &mut Claims, files: &Files) -> Result<Vec<String>> {
        let read = self.dismissals.as_ref().map(|path| kept(path, files, Dismissals::read)).transpose()?;
        read.map_or(Ok(Vec::new()), |dismissals| dismissals.apply(&self.expired, claims, &Marker::new(files)))
    }
}

fn kept<T>(path: &str, files: &Files, read: impl FnOnce(&[u8]) -> Result<T, Cause>) -> Result<T> {
    let file = files
        .get(path)
        .ok_or_else(|| Error::Broken(format!("{path} is in the plan, and not in the bundle")))?;
    read(&file.bytes()?).map_err(|cause| Error::Broken(format!("{path} cannot be read again: {cause}")))
}

/// The claims of the bundle at `path`. Where it and this version disagree, whichever hides less is taken.
fn earlier(path: &Path) -> Result<Earlier> {
    let walked = require_intact(path, &VerifyOptions::default())?;
    let verdict = &walked.contents.verdict;
    if verdict.kind != "check" {
        return Err(ErrorCode::Usage.error(format!(
            "--baseline {}: it is of `{}`, and not of `check`",
            path.display(),
            verdict.kind
        )));
    }
    let (marker, redactor) = (Marker::new(&walked.files), &walked.redaction.redactor);
    let findings = walked.docket.iter().flat_map(|docket| docket.findings());
    let findings: HashMap<_, _> = findings.map(|finding| (finding.id.as_str(), finding)).collect();
    let mut claims = Vec::new();
    for (index, sealed) in verdict.claims.iter().enumerate() {
        let Some(mut claim) = BaselineClaim::of(&sealed) else { continue };
        redactor.clean(&mut claim.statement);
        match (walked.rejudged(index), findings.get(sealed.id.as_str())) {
            (Some(now), Some(finding)) => {
                claim.fingerprint = marker.renewed(&claim.fingerprint, &now, finding)?;
                let unwarned = sealed.unwarned_status().max(now.unwarned_status());
                claim.status = claim.status.max(now.status);
                claim.unwarned_status = Some(unwarned).filter(|&status| status != claim.status);
            }
            // Its input makes no such claim.
            _ if walked.differs(index) => continue,
            _ => {}
        }
        claims.push(claim);
    }
    Ok(Earlier { run_id: verdict.run_id.clone(), claims, cautions: walked.cautions() })
}
