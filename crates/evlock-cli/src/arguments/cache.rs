use std::{path::PathBuf, time::Duration};

use clap::{Args, Subcommand};
use evlock_core::units::parse_duration;

use super::Format;

#[derive(Subcommand)]
pub enum CacheCommand {
    /// List the sources, builds and case indexes, with their sizes and last use
    List(CacheArguments),
    /// Remove those that no run is using, and what killed runs left
    Prune {
        /// Keep what was used within this time, such as 12h or 30d
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        older_than: Option<Duration>,
        #[command(flatten)]
        arguments: CacheArguments,
    },
}

#[derive(Args)]
pub struct CacheArguments {
    /// The cache's folder [default: ~/.cache/evlock]
    #[arg(long, value_name = "DIR", env = "EVLOCK_CACHE")]
    pub cache: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
}
