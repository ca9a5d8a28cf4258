//! What every reader of findings gives.

use std::{fmt, ops::Range};

use evlock_core::{Cause, ErrorCode, Finding};

/// Of one run.
pub const MOST_FINDINGS: usize = 500_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Document,
    Sarif,
    Semgrep,
    Plain,
    Strix,
    /// Markdown that holds many findings.
    Review,
    Bandit,
    Gosec,
    Gitleaks,
    Trufflehog,
    Trivy,
    Grype,
    OsvScanner,
    Burp,
    Zap,
    Nuclei,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Sarif => "sarif",
            Self::Semgrep => "semgrep",
            Self::Plain => "plain",
            Self::Strix => "strix",
            Self::Review => "review",
            Self::Bandit => "bandit",
            Self::Gosec => "gosec",
            Self::Gitleaks => "gitleaks",
            Self::Trufflehog => "trufflehog",
            Self::Trivy => "trivy",
            Self::Grype => "grype",
            Self::OsvScanner => "osv-scanner",
            Self::Burp => "burp",
            Self::Zap => "zap",
            Self::Nuclei => "nuclei",
        }
    }

    /// Those whose tools write nothing when they find nothing.
    const SILENT_WHEN_CLEAN: [Self; 3] = [Self::Nuclei, Self::Trufflehog, Self::Gitleaks];

    pub fn silent_when_clean(name: &str) -> Option<Self> {
        Self::SILENT_WHEN_CLEAN.into_iter().find(|format| format.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ReadError {
    /// It is well formed, and is something else.
    NotFindings(String),
    /// It is damaged, too large, or findings in a format that is not read.
    Refused(Cause),
}

impl ReadError {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::NotFindings(_) => ErrorCode::Unsupported,
            Self::Refused(cause) => cause.code(),
        }
    }
}

impl From<ReadError> for Cause {
    fn from(error: ReadError) -> Self {
        error.code().because(error)
    }
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotFindings(what) => write!(
                f,
                "{what}; expected a finding document, a review, SARIF 2.1.0, a list of plain findings, or the report of a scanner that `evlock check --help` lists"
            ),
            Self::Refused(cause) => f.write_str(cause),
        }
    }
}

/// Findings whose origins are still places in the decoded text.
pub(super) struct Items {
    pub format: Format,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub failure: Option<String>,
}

impl Items {
    pub fn new(format: Format) -> Self {
        Self { format, findings: Vec::new(), warnings: Vec::new(), failure: None }
    }

    pub fn push(&mut self, mut finding: Finding, place: Range<usize>) -> Result<(), ReadError> {
        if self.findings.len() == MOST_FINDINGS {
            return Err(too_many());
        }
        (finding.origin.start, finding.origin.end) = (place.start as u64, place.end as u64);
        finding.locations.shrink_to_fit();
        self.findings.push(finding);
        Ok(())
    }

    pub fn fail(&mut self, why: impl fmt::Display) {
        self.failure.get_or_insert(format!("the scan failed, so findings may be missing: {why}"));
    }
}

pub(super) fn too_many() -> ReadError {
    ReadError::Refused(
        ErrorCode::OverLimit
            .because(format!("it has more than the limit of {MOST_FINDINGS} findings; check it in parts")),
    )
}

/// The finding for an item of a list that cannot be read.
pub(super) fn unreadable(at: &str, cause: impl std::fmt::Display) -> Finding {
    Finding {
        statement: format!("{at} of the input"),
        unreadable: Some(format!("{at} cannot be read: {cause}")),
        ..Finding::default()
    }
}
