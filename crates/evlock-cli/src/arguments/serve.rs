use std::{
    net::SocketAddr,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    time::Duration,
};

use clap::Args;
use evlock_core::units::{parse_duration, parse_size};

use super::{
    case::ReadingArguments,
    sealing::{BudgetArguments, ProposerArguments, SealArguments},
};

#[derive(Args)]
pub struct AskArguments {
    /// What to look for
    #[arg(required_unless_present_any = ["spec", "answer"])]
    pub question: Option<String>,
    /// A folder of text and Markdown, or JSON Lines with doc_id and text
    #[arg(long, value_name = "PATH", env = "EVLOCK_CORPUS")]
    pub corpus: PathBuf,
    /// A file with question or questions, top_k and chunk_bytes
    #[arg(long, value_name = "FILE", conflicts_with = "question")]
    pub spec: Option<PathBuf>,
    /// Check this answer: a JSON list of {id, statement, citations}
    #[arg(long, value_name = "FILE")]
    pub answer: Option<PathBuf>,
    /// How many passages a question gets [default: 5]
    #[arg(long, value_name = "N")]
    pub top_k: Option<usize>,
    /// How many separate passages each claim must cite
    #[arg(long, value_name = "N", env = "EVLOCK_MIN_SUPPORTS")]
    pub min_supports: Option<usize>,
    /// A larger corpus is refused [default: 256MiB]
    #[arg(long, value_name = "SIZE", env = "EVLOCK_CORPUS_MAX_BYTES", value_parser = parse_size)]
    pub max_corpus_bytes: Option<u64>,
    #[command(flatten)]
    pub proposer: ProposerArguments,
    #[command(flatten)]
    pub seal: SealArguments,
}

#[derive(Args)]
pub struct McpArguments {
    /// The only folder that the tools can read
    #[arg(long, value_name = "DIR", env = "EVLOCK_ROOT")]
    pub root: PathBuf,
    /// Append each call to this record
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Do not serve; make the calls of this record again, and exit 1 if a result differs
    #[arg(long, value_name = "FILE", conflicts_with = "log")]
    pub replay: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Cases")]
    pub reading: ReadingArguments,
    /// A file that extends the evidence rules
    #[arg(long, value_name = "FILE", env = "EVLOCK_RULES")]
    pub rules: Vec<PathBuf>,
}

#[derive(Args)]
#[command(
    after_help = "With EVLOCK_API_TOKEN set, every /v1 request needs that token. Without it, only loopback is served."
)]
pub struct ServeArguments {
    /// The folder that requests name their inputs in
    #[arg(long, value_name = "DIR", env = "EVLOCK_ROOT")]
    pub root: PathBuf,
    #[arg(long, value_name = "ADDRESS:PORT", env = "EVLOCK_LISTEN", default_value = "127.0.0.1:8750")]
    pub listen: SocketAddr,
    /// Where the bundles go [default: ROOT/.evlock]
    #[arg(long, value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Where the indexes of cases are kept [default: ~/.cache/evlock]
    #[arg(long, value_name = "DIR", env = "EVLOCK_CACHE")]
    pub cache: Option<PathBuf>,
    /// Requests a minute; 0 is no limit
    #[arg(long, value_name = "N", env = "EVLOCK_API_RATE_LIMIT", default_value = "0")]
    rate_limit: u32,
    /// Allow uploads of up to this size, into ROOT/inputs
    #[arg(long, value_name = "SIZE", env = "EVLOCK_MAX_UPLOAD", value_parser = parse_size)]
    pub max_upload: Option<u64>,
    /// How many runs go on at once
    #[arg(long, value_name = "N", env = "EVLOCK_MAX_RUNS", default_value = "2")]
    pub max_runs: NonZeroUsize,
    /// A larger corpus is refused [default: 256MiB]
    #[arg(long, value_name = "SIZE", env = "EVLOCK_CORPUS_MAX_BYTES", value_parser = parse_size)]
    pub max_corpus_bytes: Option<u64>,
    /// How long a client may stall
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub client_timeout: Duration,
    #[command(flatten, next_help_heading = "Budgets of each run; elapsed time is 10m unless set")]
    pub budgets: BudgetArguments,
}

impl ServeArguments {
    pub fn rate_limit(&self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.rate_limit)
    }
}
