//! `evlock bundle report`: a verified bundle in another form.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use evlock_core::{Digest, Docket, Error, Extras, Packed, PackedVerdict, Result, Status, Table};
use evlock_report::{Excerpts, card, export, export::CodeScanning, page, public_page};

use super::{
    VerifyOptions, Walked, require_intact,
    verify::{Reopened, reopen},
};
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

type Writing<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// A report that is still to be written, and so need not be held.
#[doc(hidden)]
pub struct UnwrittenReport<'a> {
    pub write: Writing<'a>,
    pub partial: bool,
    pub cautions: Vec<String>,
}

impl UnwrittenReport<'_> {
    pub(crate) fn written(self) -> Result<Report> {
        let mut bytes = Vec::new();
        (self.write)(&mut bytes).map_err(|error| Error::Unfinished(error.to_string()))?;
        let text = String::from_utf8(bytes).expect("only text is written");
        Ok(Report { text, partial: self.partial, cautions: self.cautions })
    }
}

/// Verifies a bundle, and renders it.
pub fn report(path: impl AsRef<Path>, format: ReportFormat, options: &VerifyOptions) -> Result<Report> {
    report_with_decisions(path, &[], format, options)
}

/// The same, with what people decided in these bundles of [`case::decide`](crate::case::decide) beside each action.
pub fn report_with_decisions(
    path: impl AsRef<Path>,
    decisions: &[PathBuf],
    format: ReportFormat,
    options: &VerifyOptions,
) -> Result<Report> {
    unwritten_report(path.as_ref(), decisions, format, None, options)?.written()
}

/// The action's id, and what was decided by whose key.
fn decision_on(case: &Walked, path: &Path, options: &VerifyOptions) -> Result<(String, String)> {
    let mut signers_only = VerifyOptions::default();
    signers_only.allowed_signers.clone_from(&options.allowed_signers);
    let verdict = require_intact(path, &signers_only)?.contents.verdict.unpacked();
    let approval = verdict
        .approval
        .as_ref()
        .filter(|approval| approval.case_manifest_sha256 == Digest::of(&case.listing.bytes));
    let decided = approval.zip(verdict.claims.first().filter(|claim| claim.status != Status::Unverifiable));
    let (approval, claim) = decided
        .ok_or_else(|| Error::at(path.display(), "it is no signed decision on an action of this bundle"))?;
    Ok((approval.claim.clone(), format!("{}: {}", claim.statement, claim.reason)))
}

#[doc(hidden)]
pub fn unwritten_report(
    path: &Path,
    decisions: &[PathBuf],
    format: ReportFormat,
    code_scanning: Option<CodeScanning>,
    options: &VerifyOptions,
) -> Result<UnwrittenReport<'static>> {
    let mut walked = require_intact(path, options)?;
    let (cautions, partial) = (walked.cautions(), !walked.is_whole());
    let decisions =
        decisions.iter().map(|path| decision_on(&walked, path, options)).collect::<Result<Vec<_>>>()?;
    let mut extras = walked.extras.take().map_or_else(|| extras_of_another_version(&walked), Ok)?;
    let mut claims = std::mem::take(&mut walked.contents.verdict.claims);
    claims.edit(|index, claim| {
        walked.annotate(index, claim);
        for (_, decided) in decisions.iter().filter(|(id, _)| *id == claim.id) {
            claim.reason += &format!("; decided since: {decided}");
        }
        Ok(true)
    })?;
    let rows = Vec::from_iter(decisions.into_iter().map(|(id, decided)| vec![id, decided]));
    extras.opening.extend((!rows.is_empty()).then_some(Table {
        title: "Decisions",
        columns: &["Action", "Decision"],
        rows,
    }));
    let Walked { contents, docket, files, redaction, .. } = walked;
    let mut verdict = contents.verdict.with_claims(claims);
    redaction.clean_head(&mut verdict);
    verdict.warnings.splice(0..0, cautions.iter().cloned());
    let excerpts = match format {
        ReportFormat::Html => excerpts(&verdict.claims, &files, &redaction.redactor)?,
        _ => Packed::default(),
    };
    let write: Writing<'_> = match format {
        ReportFormat::Sarif => Box::new(move |to| {
            sarif(to, &verdict, docket.as_deref(), &files, &redaction, code_scanning.as_ref())
        }),
        _ => Box::new(move |to| render(to, format, &verdict, &excerpts, &extras)),
    };
    Ok(UnwrittenReport { write, partial, cautions })
}

/// This version shows the records and runs behind the sealed claims. It sums them up only where it agrees.
fn extras_of_another_version(walked: &Walked) -> Result<Extras> {
    let claims = walked.contents.verdict.claims.briefs();
    let has_the_claims = |docket: &&dyn Docket| {
        docket.findings().iter().map(|finding| finding.id.as_str()).eq(claims.iter().map(|claim| &*claim.id))
    };
    let docket = walked
        .docket
        .as_deref()
        .filter(|_| !walked.contents.same_version && walked.contents.verdict.kind != "check");
    let Some(docket) = docket.filter(has_the_claims) else { return Ok(Extras::default()) };
    let mut extras = docket.conclude(&mut walked.contents.verdict.unpacked())?;
    if (0..claims.len()).any(|index| walked.differs(index)) {
        extras = Extras { runs: extras.runs, timeline: extras.timeline, ..Extras::default() };
    }
    walked.redaction.clean_extras(&mut extras);
    Ok(extras)
}

pub(crate) fn report_on(run: &Run, format: ReportFormat) -> Result<UnwrittenReport<'_>> {
    let write: Writing<'_> = match format {
        ReportFormat::Sarif => {
            let Reopened { docket, files, redaction } = reopen(run)?;
            Box::new(move |to| sarif(to, &run.verdict, docket.as_deref(), &files, &redaction, None))
        }
        _ => Box::new(move |to| render(to, format, &run.verdict, &run.excerpts, &run.extras)),
    };
    Ok(UnwrittenReport { write, partial: false, cautions: Vec::new() })
}

/// Only SARIF needs the bundle, for what the inputs said and for columns.
fn sarif(
    to: &mut dyn Write,
    verdict: &PackedVerdict,
    docket: Option<&dyn Docket>,
    files: &Files,
    redaction: &Redaction,
    code_scanning: Option<&CodeScanning>,
) -> io::Result<()> {
    let findings = docket.map(|docket| docket.findings()).unwrap_or_default();
    export::sarif(to, verdict, &findings, &redaction.redactor, code_scanning, |path| {
        files.get(path).map(Arc::as_ref)
    })
}

fn render(
    to: &mut dyn Write,
    format: ReportFormat,
    verdict: &PackedVerdict,
    excerpts: &Packed<Excerpts>,
    extras: &Extras,
) -> io::Result<()> {
    match format {
        ReportFormat::Html => page(to, verdict, excerpts, extras),
        ReportFormat::PublicHtml => public_page(to, verdict, extras.clone()),
        ReportFormat::Csv => export::csv(to, verdict),
        ReportFormat::DefectDojo => export::defectdojo(to, verdict),
        _ => card(to, verdict, extras),
    }
}
