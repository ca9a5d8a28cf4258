//! `evlock bundle report`: a verified bundle in another form.

use std::{path::Path, sync::Arc};

use evlock_core::{Annex, Finding, Result, Verdict};
use evlock_report::{Excerpts, card, export, page, public_page};

use super::{VerifyOptions, Walked, require_intact, verify::reopen};
use crate::{
    Run,
    judging::{Conclusion, excerpts},
};

/// What a report is written as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    Html,
    /// With no evidence text.
    PublicHtml,
    Markdown,
    Sarif,
    Csv,
    /// DefectDojo's generic JSON import.
    DefectDojo,
}

/// A report on a bundle that is not broken.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    pub text: String,
    /// Whether the bundle could be verified only in part. The report then says so among its warnings.
    pub partial: bool,
}

/// Verifies a bundle, and renders it.
pub fn report(path: impl AsRef<Path>, format: ReportFormat, options: &VerifyOptions) -> Result<Report> {
    let mut walked = require_intact(path.as_ref(), options)?;
    let partial = !walked.is_whole();
    let Conclusion { mut verdict, excerpts, annex } = match walked.conclusion.take() {
        Some(conclusion) => conclusion,
        None => Conclusion {
            excerpts: excerpts(&walked.contents.verdict.claims, &walked.files)?,
            verdict: walked.contents.verdict.clone(),
            annex: Annex::default(),
        },
    };
    let caution = "the bundle could be verified only in part, so its statuses are its own word";
    verdict.warnings.splice(0..0, partial.then(|| caution.into()));
    Ok(Report { text: render(format, &verdict, &excerpts, &annex, || Ok(walked))?, partial })
}

pub(crate) fn report_on(run: &Run, format: ReportFormat) -> Result<Report> {
    Ok(Report {
        text: render(format, &run.verdict, &run.excerpts, &run.annex, || reopen(run))?,
        partial: false,
    })
}

/// Only SARIF needs the `bundle`, for what the inputs said and for columns.
fn render(
    format: ReportFormat,
    verdict: &Verdict,
    excerpts: &Excerpts,
    annex: &Annex,
    bundle: impl FnOnce() -> Result<Walked>,
) -> Result<String> {
    match format {
        ReportFormat::Html => page(verdict, excerpts, annex),
        ReportFormat::PublicHtml => public_page(verdict, annex.clone()),
        ReportFormat::Markdown => Ok(card(verdict, annex)),
        ReportFormat::Sarif => {
            let Walked { docket, files, .. } = bundle()?;
            let findings: Vec<&Finding> = docket.iter().flat_map(|docket| docket.findings()).collect();
            export::sarif(verdict, &findings, |path| files.get(path).map(Arc::as_ref))
        }
        ReportFormat::Csv => Ok(export::csv(verdict)),
        ReportFormat::DefectDojo => Ok(export::defectdojo(verdict)),
    }
}
