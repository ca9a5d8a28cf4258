//! The flags of every command that seals a bundle.

use std::{path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};
use evlock::Status;
use evlock_core::units::{parse_duration, parse_size};
use serde::Deserialize;

#[derive(Clone, Copy, Default, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunFormat {
    /// Diagnostics for a person
    #[default]
    Text,
    /// Exactly the bundle's verdict.json
    Json,
    /// Markdown and one JSON block, for a pipeline of reviewing agents
    Review,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Evidence {
    /// Keep it in the bundle
    Copy,
    /// Leave it where it is, and pin its digest
    Reference,
}

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct SealArguments {
    /// standard, strict, audit, or a policy file; for triage, also a file of scope [default: standard]
    #[arg(long, value_name = "NAME|FILE", env = "EVLOCK_POLICY")]
    pub policy: Option<String>,
    /// Exit 1 if any claim has one of these statuses
    #[arg(long, value_name = "STATUS,...", env = "EVLOCK_FAIL_ON", value_delimiter = ',')]
    pub fail_on: Option<Vec<Status>>,
    /// An absent or empty folder for the bundle [default: .evlock/bundles/<run id>]
    #[arg(long, value_name = "DIR", env = "EVLOCK_OUT")]
    pub out: Option<PathBuf>,
    /// Whether the bundle holds large evidence, or only its digest
    #[arg(long, value_name = "MODE", env = "EVLOCK_EVIDENCE", default_value = "copy")]
    pub evidence: Evidence,
    /// What to print [default: text]
    #[arg(long, env = "EVLOCK_FORMAT")]
    pub format: Option<RunFormat>,
    /// Show every claim and warning, and not only the first twenty
    #[arg(long)]
    pub all: bool,
    #[command(flatten, next_help_heading = "Budgets, which stop the run with exit 3")]
    pub budgets: BudgetArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Proposer")]
pub struct ProposerArguments {
    /// A shell command that drafts what a person would otherwise type; it decides nothing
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
