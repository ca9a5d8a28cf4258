//! `evlock bundle report`: a verified bundle in another form.

use std::{path::Path, sync::Arc};

use evlock_core::{Annex, Finding, Result};
use evlock_report::{card, export, page, public_page};

use super::{VerifyOptions, require_intact};
use crate::judging::{Conclusion, excerpts};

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
    let walked = require_intact(path.as_ref(), options)?;
    let (contents, files, partial) = (&walked.contents, &walked.files, !walked.is_whole());
    let mut verdict = contents.verdict.clone();
    let Conclusion { excerpts, annex, .. } = match walked.docket.as_deref().filter(|_| !partial) {
        Some(docket) => {
            Conclusion::draw(&contents.record, &verdict.run_id, docket, verdict.claims.clone(), files)?
        }
        None => Conclusion {
            excerpts: excerpts(&verdict.claims, files)?,
            verdict: verdict.clone(),
            annex: Annex::default(),
        },
    };
    let caution = "some evidence was not at hand, so the bundle was verified only in part and its statuses are its own word";
    verdict.warnings.splice(0..0, partial.then(|| caution.into()));
    let findings: Vec<&Finding> = walked.docket.iter().flat_map(|docket| docket.findings()).collect();
    let text = match format {
        ReportFormat::Html => page(&verdict, &excerpts, &annex)?,
        ReportFormat::PublicHtml => public_page(&verdict, annex)?,
        ReportFormat::Markdown => card(&verdict, &annex),
        ReportFormat::Sarif => export::sarif(&verdict, &findings, |path| files.get(path).map(Arc::as_ref))?,
        ReportFormat::Csv => export::csv(&verdict),
        ReportFormat::DefectDojo => export::defectdojo(&verdict),
    };
    Ok(Report { text, partial })
}
