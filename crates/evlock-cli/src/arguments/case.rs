use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::{
    EXIT_CODES, Format,
    sealing::{ProposerArguments, SealArguments},
};

#[derive(Subcommand)]
pub enum CaseCommand {
    /// Hold claims to a folder of artifacts, and seal a bundle
    #[command(after_help = EXIT_CODES)]
    Run(Box<RunArguments>),
    /// Search the records
    Query {
        #[command(flatten)]
        search: Box<SearchArguments>,
        /// How many records to show; 0 for all
        #[arg(long, value_name = "N", default_value = "50")]
        limit: usize,
        /// In place of the records, their totals by a field: a claim's, the source's own, kind, source or day
        #[arg(long, value_name = "FIELD")]
        count_by: Option<String>,
        /// In place of the records, the case's hosts, users, logs, periods and gaps
        #[arg(long, conflicts_with_all = ["count_by", "words", "any", "kind", "host", "field", "source_field", "after", "before"])]
        overview: bool,
        #[arg(long, default_value = "text")]
        format: QueryFormat,
    },
    /// Export the records in order of time
    Timeline {
        #[command(flatten)]
        search: Box<SearchArguments>,
        #[arg(long, default_value = "csv")]
        format: TimelineFormat,
    },
    /// Print the evidence rules
    Rules {
        /// A file that extends them
        #[arg(long, value_name = "FILE", env = "EVLOCK_RULES")]
        rules: Vec<PathBuf>,
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Sign your approval of an action into a new bundle; nothing is carried out
    Approve(DecisionArguments),
    /// Sign your rejection of an action into a new bundle
    Reject(DecisionArguments),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum QueryFormat {
    Text,
    /// One list
    Json,
    /// A record on each line
    Jsonl,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TimelineFormat {
    Csv,
    /// For Timesketch, which takes only records that have a time
    #[value(alias = "timesketch")]
    Jsonl,
}

#[derive(Args)]
pub struct FolderArguments {
    /// The folder of artifacts, or a zip or tar of them; nothing in it is changed
    #[arg(value_name = "DIR", required_unless_present = "opensearch")]
    pub folder: Option<PathBuf>,
    /// Search an OpenSearch or Elasticsearch cluster too; repeat it for further nodes
    ///
    /// Credentials come from EVLOCK_OPENSEARCH_USER and EVLOCK_OPENSEARCH_PASSWORD, EVLOCK_OPENSEARCH_API_KEY or
    /// EVLOCK_OPENSEARCH_TOKEN. SSL_CERT_FILE names an authority to trust.
    #[arg(long, value_name = "URL", requires = "index")]
    pub opensearch: Vec<String>,
    /// The cluster's indices, such as 'winlogbeat-*'
    #[arg(long, value_name = "PATTERN", requires = "opensearch", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub index: Option<String>,
    #[command(flatten)]
    pub reading: ReadingArguments,
}

#[derive(Args)]
pub struct ReadingArguments {
    /// The zone of times that have none, such as Europe/Berlin or +01:00
    #[arg(long, value_name = "ZONE", env = "EVLOCK_TIMEZONE", allow_hyphen_values = true)]
    pub timezone: Option<String>,
    /// The year in which the oldest syslog file that gives none begins; with a path, those in that place [default: the case's, if it has only one]
    #[arg(long, value_name = "YEAR[=PATH]", value_parser = year)]
    pub year: Vec<(Option<String>, i16)>,
    /// Whose the records are that name no host: NAME=ADDRESS, NAME=PATH in the case, or NAME for all
    #[arg(long, value_name = "NAME[=PLACE]")]
    pub source_host: Vec<String>,
    /// A file that gives tables their kinds, and names unusual columns
    #[arg(long, value_name = "FILE", env = "EVLOCK_MAPPING")]
    pub mapping: Option<PathBuf>,
    /// Where the index is kept [default: ~/.cache/evlock]
    #[arg(long, value_name = "DIR", env = "EVLOCK_CACHE")]
    pub cache: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub folder: FolderArguments,
    /// Claims in YAML or JSON, or - [default: those that evlock proposes]
    #[arg(long, value_name = "FILE")]
    pub claims: Option<PathBuf>,
    /// Expected statuses, to score the run; they never affect one
    #[arg(long, value_name = "FILE")]
    pub ground_truth: Option<PathBuf>,
    /// Sigma rules; each that matches gives a cited claim
    #[arg(long, value_name = "DIR", env = "EVLOCK_SIGMA")]
    pub sigma: Option<PathBuf>,
    /// A file that extends the evidence rules
    #[arg(long, value_name = "FILE", env = "EVLOCK_RULES")]
    pub rules: Vec<PathBuf>,
    #[command(flatten)]
    pub proposer: ProposerArguments,
    #[command(flatten)]
    pub seal: SealArguments,
}

#[derive(Args)]
pub struct SearchArguments {
    #[command(flatten)]
    pub folder: FolderArguments,
    /// Text to find in any field, or a record's id
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Text of which one must be found; repeat it
    #[arg(long, value_name = "TEXT")]
    pub any: Vec<String>,
    /// A kind of record, such as process_start or download
    #[arg(long, value_delimiter = ',')]
    pub kind: Vec<String>,
    /// Only the records of this host
    #[arg(long, value_name = "NAME")]
    pub host: Option<String>,
    /// A field as a claim has it, such as sha256=..., or outcome or event_id; repeat a name for alternatives
    #[arg(long, value_name = "NAME=VALUE")]
    pub field: Vec<String>,
    /// The same under the source's own name, such as WorkstationName=kali
    #[arg(long = "where", value_name = "NAME=VALUE")]
    pub source_field: Vec<String>,
    /// Only those at or after this time, such as 2026-03-02T09:00:00Z
    #[arg(long, value_name = "TIME")]
    pub after: Option<String>,
    /// Only those at or before this time
    #[arg(long, value_name = "TIME")]
    pub before: Option<String>,
}

#[derive(Args)]
pub struct DecisionArguments {
    /// The case's bundle
    pub bundle: PathBuf,
    /// The action's id
    pub claim: String,
    /// Your Ed25519 OpenSSH private key
    #[arg(long, value_name = "FILE", env = "EVLOCK_KEY")]
    pub key: PathBuf,
    /// Why
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// An absent or empty folder for the new bundle [default: .evlock/bundles/<run id>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
}

fn year(text: &str) -> Result<(Option<String>, i16), &'static str> {
    let (year, path) = text.split_once('=').map_or((text, None), |(year, path)| (year, Some(path.into())));
    let year = year.parse().ok().filter(|year| (1970..9999).contains(year));
    Ok((path, year.ok_or("expected a year from 1970 on")?))
}
