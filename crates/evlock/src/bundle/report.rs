//! `evlock bundle report`: a verified bundle in another form.

use std::{path::Path, sync::Arc};

use evlock_core::{Annex, Docket, Packed, PackedVerdict, Result, data::written};
use evlock_report::{Excerpts, card, export, page, public_page};

use super::{VerifyOptions, Walked, require_intact, verify::reopen};
use crate::{
    Run,
    judging::{Files, excerpts},
    redaction::Redaction,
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
    /// The verdicts that replay does not bear out. The report has these too.
    pub cautions: Vec<String>,
}

/// Verifies a bundle, and renders it.
pub fn report(path: impl AsRef<Path>, format: ReportFormat, options: &VerifyOptions) -> Result<Report> {
    let mut walked = require_intact(path.as_ref(), options)?;
    let (cautions, mut verdict) = (walked.cautions(), walked.contents.verdict.clone());
    let annex = walked.annex.take().map_or_else(|| annex_of_another_version(&walked), Ok)?;
    verdict.claims.edit(|index, claim| {
        walked.annotate(index, claim);
        Ok(true)
    })?;
    walked.redaction.clean_head(&mut verdict);
    verdict.warnings.splice(0..0, cautions.iter().cloned());
    let Walked { docket, files, redaction, .. } = &walked;
    let text = match format {
        ReportFormat::Sarif => sarif(&verdict, docket.as_deref(), files, redaction)?,
        ReportFormat::Html => {
            render(format, &verdict, &excerpts(&verdict.claims, files, &redaction.redactor)?, &annex)
        }
        _ => render(format, &verdict, &Packed::default(), &annex),
    };
    Ok(Report { text, partial: !walked.is_whole(), cautions })
}

/// This version shows the records and runs behind the sealed claims. It sums them up only where it agrees.
fn annex_of_another_version(walked: &Walked) -> Result<Annex> {
    let claims = walked.contents.verdict.claims.briefs();
    let has_the_claims = |docket: &&dyn Docket| {
        docket.findings().iter().map(|finding| finding.id.as_str()).eq(claims.iter().map(|claim| &*claim.id))
    };
    let docket = walked
        .docket
        .as_deref()
        .filter(|_| !walked.contents.same_version && walked.contents.verdict.kind != "check");
    let Some(docket) = docket.filter(has_the_claims) else { return Ok(Annex::default()) };
    let mut annex = docket.conclude(&mut walked.contents.verdict.unpacked())?;
    if (0..claims.len()).any(|index| walked.differs(index)) {
        annex = Annex { runs: annex.runs, timeline: annex.timeline, ..Annex::default() };
    }
    walked.redaction.clean_annex(&mut annex);
    Ok(annex)
}

pub(crate) fn report_on(run: &Run, format: ReportFormat) -> Result<Report> {
    let text = match format {
        ReportFormat::Sarif => {
            let (docket, files, redaction) = reopen(run)?;
            sarif(&run.verdict, docket.as_deref(), &files, &redaction)?
        }
        _ => render(format, &run.verdict, &run.excerpts, &run.annex),
    };
    Ok(Report { text, partial: false, cautions: Vec::new() })
}

/// Only SARIF needs the bundle, for what the inputs said and for columns.
fn sarif(
    verdict: &PackedVerdict,
    docket: Option<&dyn Docket>,
    files: &Files,
    redaction: &Redaction,
) -> Result<String> {
    let findings = docket.map(|docket| docket.findings()).unwrap_or_default();
    export::sarif(verdict, &findings, &redaction.redactor, |path| files.get(path).map(Arc::as_ref))
}

fn render(
    format: ReportFormat,
    verdict: &PackedVerdict,
    excerpts: &Packed<Excerpts>,
    annex: &Annex,
) -> String {
    match format {
        ReportFormat::Html => written(|to| page(to, verdict, excerpts, annex)),
        ReportFormat::PublicHtml => written(|to| public_page(to, verdict, annex.clone())),
        ReportFormat::Csv => export::csv(verdict),
        ReportFormat::DefectDojo => export::defectdojo(verdict),
        _ => written(|to| card(to, verdict, annex)),
    }
}
