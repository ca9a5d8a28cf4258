//! Applies the baseline and the dismissals that a `check` keeps among its inputs.

use std::{path::Path, sync::Arc};

use evlock_core::{Error, Finding, Result, Verdict, data};
use evlock_findings::backlog::{Dismissals, Earlier, mark};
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
    pub fn keep(
        baseline: Option<&Path>,
        dismissals: Option<&Path>,
        gatherer: &Gatherer<'_>,
        names: &mut OriginalNames,
    ) -> Result<Self> {
        let mut keep = |name: &str, bytes: &[u8]| {
            let path = names.path_for(name);
            gatherer.keep(&path, name, bytes).map(|_| Some(path))
        };
        let mut backlog = Self::default();
        if let Some(path) = baseline {
            let verdict = require_intact(path, &VerifyOptions::default())?.contents.verdict;
            if verdict.kind != "check" {
                return Err(Error::Input(format!(
                    "--baseline {}: it is of `{}`, and not of `check`",
                    path.display(),
                    verdict.kind
                )));
            }
            backlog.baseline = keep("baseline.json", data::pretty(&Earlier::of(&verdict)).as_bytes())?;
        }
        if let Some(path) = dismissals {
            let bytes = read_settings(path)?;
            let read = Dismissals::read(&bytes).map_err(|cause| Error::at(path.display(), cause))?;
            backlog.expired = read.expired_by(Timestamp::now().to_zoned(TimeZone::UTC).date());
            backlog.dismissals = keep(&path.file_name().unwrap_or_default().to_string_lossy(), &bytes)?;
        }
        Ok(backlog)
    }

    pub fn apply(&self, verdict: &mut Verdict, findings: &[&Finding], files: &Files) -> Result<()> {
        let read = |path: &String| {
            let file = files
                .get(path)
                .ok_or_else(|| Error::Broken(format!("{path} is in the plan, and not in the bundle")))?;
            Ok::<_, Error>(file.bytes()?.into_owned())
        };
        let broken =
            |cause| Error::Broken(format!("the baseline or the dismissals cannot be read again: {cause}"));
        mark(&mut verdict.claims, findings, |path| files.get(path).map(Arc::as_ref))?;
        if let Some(path) = &self.baseline {
            let earlier: Earlier = data::settings(&read(path)?).map_err(broken)?;
            verdict.baseline = Some(earlier.compare(&mut verdict.claims));
        }
        if let Some(path) = &self.dismissals {
            let warnings =
                Dismissals::read(&read(path)?).map_err(broken)?.apply(&self.expired, &mut verdict.claims);
            verdict.warnings.extend(warnings);
        }
        Ok(())
    }
}
