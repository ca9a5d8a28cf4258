//! What a command that decides gives back.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use evlock_core::{Brief, Extras, Packed, PackedVerdict, Result, Status, Verdict, data};
use evlock_report::{Excerpts, terminal};

use crate::bundle::{self, Report, ReportFormat, UnwrittenReport};

/// A finished run, whose bundle is sealed.
#[derive(Debug)]
pub struct Run {
    pub(crate) verdict: PackedVerdict,
    /// These two are many times as large, and are made when they are first asked for.
    pub(crate) unpacked: OnceLock<Verdict>,
    pub(crate) json: OnceLock<String>,
    pub(crate) excerpts: Packed<Excerpts>,
    pub(crate) extras: Extras,
    pub(crate) never_fails: bool,
    pub(crate) proposer_failure: Option<String>,
    pub(crate) bundle: PathBuf,
    /// Holds the evidence that was kept by reference.
    pub(crate) root: Option<PathBuf>,
}

impl Run {
    /// The content of `verdict.json`.
    pub fn verdict(&self) -> &Verdict {
        self.unpacked.get_or_init(|| self.verdict.unpacked())
    }

    #[doc(hidden)]
    pub fn packed_verdict(&self) -> &PackedVerdict {
        &self.verdict
    }

    /// The bundle's folder.
    pub fn bundle(&self) -> &Path {
        &self.bundle
    }

    /// Exactly the bundle's `verdict.json`.
    pub fn json(&self) -> &str {
        self.json.get_or_init(|| data::pretty(&self.verdict))
    }

    /// Diagnostics with ANSI styles: for `all` claims, or for those that most need attention.
    pub fn text(&self, all: bool) -> String {
        terminal::verdict(&self.verdict, &self.excerpts, &self.extras, all)
    }

    /// The result in the review format.
    pub fn review(&self) -> String {
        evlock_report::review(&self.verdict)
    }

    /// The result in another form, just as [`bundle::report`] gives it.
    pub fn report(&self, format: ReportFormat) -> Result<Report> {
        self.unwritten_report(format)?.written()
    }

    #[doc(hidden)]
    pub fn unwritten_report(&self, format: ReportFormat) -> Result<UnwrittenReport<'_>> {
        bundle::report_on(self, format)
    }

    /// Why the proposer gave nothing, if it was asked and failed. The statuses stand without it.
    pub fn proposer_failure(&self) -> Option<&str> {
        self.proposer_failure.as_deref()
    }

    /// Whether a gate on these statuses stays shut: a claim has one of them, or [a scan failed](Self::is_incomplete).
    /// A claim that is in the baseline, or dismissed, does not count, and an `audit` policy opens every gate.
    pub fn fails_on(&self, statuses: &[Status]) -> bool {
        !self.failing(statuses).is_empty()
            || !self.never_fails && !statuses.is_empty() && self.is_incomplete()
    }

    /// Whether findings may be missing, because an input could not be read or its scan failed.
    pub fn is_incomplete(&self) -> bool {
        self.verdict.is_incomplete()
    }

    /// The ids of the claims that fail a gate.
    #[doc(hidden)]
    pub fn failing(&self, statuses: &[Status]) -> Vec<&str> {
        // A strict policy adds a status to fail on, and takes none away.
        let has_one = |claim: &Brief| statuses.contains(&claim.status) || statuses.contains(&claim.unwarned);
        let fails = |claim: &&Brief| !self.never_fails && has_one(claim) && claim.standing.counts();
        self.verdict.claims.briefs().iter().filter(fails).map(|claim| &*claim.id).collect()
    }
}
