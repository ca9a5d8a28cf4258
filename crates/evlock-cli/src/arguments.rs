use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum, builder::PossibleValuesParser};
use evlock::Status;
use serde::Deserialize;

use crate::units::{parse_duration, parse_size};

const EXIT_CODES: &str =
    "Exit codes: 0 done; 1 checked and failed; 2 bad usage or unreadable input; 3 could not finish.";

/// Holds security findings to the exact bytes of their evidence, and seals the result in a bundle
/// that anyone can verify offline.
#[derive(Parser)]
#[command(name = "evlock", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check that the evidence a finding document declares is well formed and present
    Validate {
        /// The workspace that paths are relative to
        #[arg(long, value_name = "DIR", env = "EVLOCK_ROOT", default_value = ".")]
        root: PathBuf,
        /// A .md file under findings/ or report/
        document: PathBuf,
    },
    /// Check findings against their evidence, and seal a bundle
    #[command(after_help = EXIT_CODES)]
    Check(Box<CheckArguments>),
    /// Verify, explain, sign, pack or compare bundles
    #[command(subcommand)]
    Bundle(BundleCommand),
    /// Print the JSON Schema of one of evlock's files or outputs
    Schema {
        #[arg(default_value = "verdict", value_parser = PossibleValuesParser::new(evlock::schema_names()))]
        name: String,
    },
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckFormat {
    /// Diagnostics for a person
    #[default]
    Text,
    /// Exactly the bundle's verdict.json
    Json,
    /// Markdown and one JSON block, for a pipeline of reviewing agents
    Review,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Evidence {
    /// Keep it in the bundle
    Copy,
    /// Leave it where it is, and pin its digest
    Reference,
}

#[derive(Args)]
pub struct CheckArguments {
    /// Finding documents, SARIF, Semgrep or Strix JSON, or plain findings: files, folders, or -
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
    /// standard, strict, audit, or a policy file [default: standard]
    #[arg(long, value_name = "NAME|FILE", env = "EVLOCK_POLICY")]
    pub policy: Option<String>,
    /// Exit 1 if any claim has one of these statuses
    #[arg(long, value_name = "STATUS,...", env = "EVLOCK_FAIL_ON", value_delimiter = ',')]
    pub fail_on: Option<Vec<Status>>,
    /// An absent or empty folder for the bundle [default: .evlock/bundles/<run id>]
    #[arg(long, value_name = "DIR", env = "EVLOCK_OUT")]
    pub out: Option<PathBuf>,
    /// What to do with the evidence under the root
    #[arg(long, value_name = "MODE", env = "EVLOCK_EVIDENCE", default_value = "copy")]
    pub evidence: Evidence,
    /// What to print [default: text]
    #[arg(long, env = "EVLOCK_FORMAT")]
    pub format: Option<CheckFormat>,
    /// Show every claim and warning, and not only the first twenty
    #[arg(long)]
    pub all: bool,
    #[command(flatten, next_help_heading = "Tracing")]
    pub tracing: TraceArguments,
    #[command(flatten, next_help_heading = "Budgets, which stop the run with exit 3")]
    pub budgets: BudgetArguments,
}

#[derive(Args)]
pub struct TraceArguments {
    /// How many files the trace of one finding may read [default: 5]
    #[arg(long, value_name = "N", env = "EVLOCK_MAX_FILES")]
    pub max_files: Option<NonZeroUsize>,
    /// Your own sources, sinks, sanitisers and guards
    #[arg(long, value_name = "FILE", env = "EVLOCK_MODELS")]
    pub models: Vec<PathBuf>,
    /// A reviewer's opinions in the review format; they guide the trace, and decide nothing
    #[arg(long, value_name = "FILE", env = "EVLOCK_REVIEW")]
    pub review: Option<PathBuf>,
    /// A shell command to ask for such a review of the findings left cited
    #[arg(long, value_name = "CMD", env = "EVLOCK_PROPOSER", hide_env_values = true, requires = "model")]
    pub proposer: Option<String>,
    /// The name under which the bundle credits the proposer
    #[arg(long, value_name = "NAME", env = "EVLOCK_MODEL")]
    pub model: Option<String>,
    /// How long each attempt of the proposer may take [default: 120s]
    #[arg(long, value_name = "TIME", env = "EVLOCK_PROPOSER_TIMEOUT", value_parser = parse_duration)]
    pub proposer_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct BudgetArguments {
    /// Bytes written to the bundle [default: 64GiB]
    #[arg(long, value_name = "SIZE", env = "EVLOCK_MAX_DISK", value_parser = parse_size)]
    pub max_disk: Option<u64>,
    /// Bytes of findings read; evidence does not count [default: 256MiB]
    #[arg(long, value_name = "SIZE", env = "EVLOCK_MAX_INPUT", value_parser = parse_size)]
    pub max_input: Option<u64>,
    /// Elapsed time, such as 90s or 5m
    #[arg(long, value_name = "TIME", env = "EVLOCK_MAX_ELAPSED", value_parser = parse_duration)]
    pub max_elapsed: Option<Duration>,
    /// Processor time over all threads
    #[arg(long, value_name = "TIME", env = "EVLOCK_MAX_CPU", value_parser = parse_duration)]
    pub max_cpu: Option<Duration>,
}

#[derive(Subcommand)]
pub enum BundleCommand {
    /// Walk the chain of custody and replay the checks; exit 0 verified, 1 broken, 3 partial
    Verify(VerifyArguments),
    /// Show the seven links for one claim, with the cited bytes in context
    Explain {
        #[command(flatten)]
        verify: VerifyArguments,
        /// The claim's id
        claim: String,
    },
    /// Sign the manifest with an Ed25519 SSH key
    Sign {
        /// The bundle's folder
        path: PathBuf,
        /// An OpenSSH private key
        #[arg(long, value_name = "FILE", env = "EVLOCK_KEY")]
        key: PathBuf,
    },
    /// Write the bundle as one zip file
    Pack {
        /// The bundle's folder
        path: PathBuf,
        /// Leave out the files that match, and those that show their text
        #[arg(long, value_name = "GLOB")]
        withhold: Vec<String>,
        /// The zip file to write [default: PATH.zip]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// List the claims that appeared, went or changed status, and the evidence that changed
    Diff {
        /// The earlier bundle
        a: PathBuf,
        /// The later bundle
        b: PathBuf,
        #[arg(long, default_value = "text")]
        format: Format,
    },
}

#[derive(Args)]
pub struct VerifyArguments {
    /// A bundle's folder or zip file
    pub path: PathBuf,
    /// Where evidence that was kept by reference lies
    #[arg(long, value_name = "DIR", env = "EVLOCK_ROOT")]
    pub root: Option<PathBuf>,
    /// The checkout, to confirm the retained source files and the recorded searches
    #[arg(long, value_name = "DIR")]
    pub repo: Option<PathBuf>,
    /// Require a signature by a key in this OpenSSH allowed_signers file
    #[arg(long, value_name = "FILE", env = "EVLOCK_ALLOWED_SIGNERS")]
    pub allowed_signers: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
}
