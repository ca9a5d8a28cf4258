use std::{num::NonZeroUsize, path::PathBuf};

use clap::Args;

use super::sealing::{ProposerArguments, SealArguments};

#[derive(Args)]
pub struct CheckArguments {
    /// Files of findings, folders of them, or -
    ///
    /// Finding documents, Markdown reviews, SARIF, plain findings, and the reports of Semgrep, Strix, Bandit, gosec,
    /// gitleaks, TruffleHog, Trivy, Grype, osv-scanner, Burp, ZAP and nuclei.
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The workspace that evidence paths are relative to
    #[arg(long, value_name = "DIR", env = "EVLOCK_ROOT", default_value = ".")]
    pub root: PathBuf,
    /// The checkout that code locations are relative to
    #[arg(long, value_name = "DIR", env = "EVLOCK_REPO")]
    pub repo: Option<PathBuf>,
    /// Read this commit, and not the working tree
    #[arg(long = "ref", value_name = "REV", env = "EVLOCK_REF")]
    pub revision: Option<String>,
    /// An earlier bundle; --fail-on then counts only what is new or worsened
    #[arg(long, value_name = "BUNDLE", env = "EVLOCK_BASELINE")]
    pub baseline: Option<PathBuf>,
    /// Your team's decisions: a list of fingerprint, reason, who, and optionally expires
    #[arg(long, value_name = "FILE", env = "EVLOCK_DISMISSALS")]
    pub dismissals: Option<PathBuf>,
    /// Take an empty input for a clean scan by this tool, and not for a failed one
    #[arg(long, value_name = "FORMAT", value_parser = ["nuclei", "trufflehog", "gitleaks"])]
    pub empty_as: Option<String>,
    #[command(flatten, next_help_heading = "Tracing")]
    pub tracing: TraceArguments,
    #[command(flatten)]
    pub proposer: ProposerArguments,
    #[command(flatten)]
    pub seal: SealArguments,
}

#[derive(Args)]
pub struct TraceArguments {
    /// How many files the trace of one finding may read [default: 40]
    #[arg(long, value_name = "N", env = "EVLOCK_MAX_FILES")]
    pub max_files: Option<NonZeroUsize>,
    /// Origins of data to take for input, beyond requests and arguments
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', env = "EVLOCK_UNTRUSTED")]
    pub untrusted: Vec<UntrustedOrigin>,
    /// Your own sources, sinks, sanitisers and guards
    #[arg(long, value_name = "FILE", env = "EVLOCK_MODELS")]
    pub models: Vec<PathBuf>,
    /// A reviewer's opinions in the review format; they guide the trace, and decide nothing
    #[arg(long, value_name = "FILE", env = "EVLOCK_REVIEW")]
    pub review: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum UntrustedOrigin {
    /// Variables of the environment, and settings
    Environment,
    /// Text that is read from a database
    Stored,
}

impl From<UntrustedOrigin> for evlock::Untrusted {
    fn from(origin: UntrustedOrigin) -> Self {
        match origin {
            UntrustedOrigin::Environment => Self::Environment,
            UntrustedOrigin::Stored => Self::Stored,
        }
    }
}
