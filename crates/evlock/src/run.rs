//! What a command that decides gives back.

use std::path::{Path, PathBuf};

use evlock_core::{Annex, Result, Status, Verdict};
use evlock_report::{Excerpts, terminal};

use crate::bundle::{self, Report, ReportFormat};

/// A finished run, whose bundle is sealed.
#[derive(Debug)]
pub struct Run {
    pub(crate) verdict: Verdict,
    pub(crate) json: String,
    pub(crate) excerpts: Excerpts,
    pub(crate) annex: Annex,
    pub(crate) never_fails: bool,
    pub(crate) proposer_failure: Option<String>,
    pub(crate) bundle: PathBuf,
    /// Holds the evidence that was kept by reference.
    pub(crate) root: Option<PathBuf>,
}

impl Run {
    /// The content of `verdict.json`.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// The bundle's folder.
    pub fn bundle(&self) -> &Path {
        &self.bundle
    }

    /// Exactly the bundle's `verdict.json`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Diagnostics with ANSI styles: for `all` claims, or for those that most need attention.
    pub fn text(&self, all: bool) -> String {
        terminal::verdict(&self.verdict, &self.excerpts, &self.annex, all)
    }

    /// The result in the review format.
    pub fn review(&self) -> String {
        evlock_report::review(&self.verdict)
    }

    /// The result in another form, just as [`bundle::report`] gives it.
    pub fn report(&self, format: ReportFormat) -> Result<Report> {
        bundle::report_on(self, format)
    }

    /// Why the proposer gave nothing, if it was asked and failed. The statuses stand without it.
    pub fn proposer_failure(&self) -> Option<&str> {
        self.proposer_failure.as_deref()
    }

    /// Whether a claim has one of these statuses, under a policy that lets a status fail a command.
    /// One that is in the baseline, or dismissed, does not count.
    pub fn fails_on(&self, statuses: &[Status]) -> bool {
        !self.never_fails
            && self
                .verdict
                .claims
                .iter()
                .any(|claim| statuses.contains(&claim.status) && claim.standing.counts())
    }
}
