//! The command line, with one file for each family of commands.

pub mod bundle;
pub mod cache;
pub mod case;
pub mod check;
pub mod sealing;
pub mod serve;
pub mod triage;

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum, builder::PossibleValuesParser};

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
    Check(Box<check::CheckArguments>),
    /// Reproduce a vulnerability report, or a folder of them, in a sandbox
    #[command(after_help = EXIT_CODES)]
    Triage(Box<triage::TriageArguments>),
    /// Investigate an incident: hold claims to a folder of forensic artifacts
    #[command(subcommand)]
    Case(case::CaseCommand),
    /// Find passages in a corpus, or check an answer that cites it
    #[command(after_help = EXIT_CODES)]
    Ask(Box<serve::AskArguments>),
    /// Serve read-only tools to an agent, by MCP on standard input and output
    Mcp(Box<serve::McpArguments>),
    /// Serve runs to a pipeline, by HTTP
    Serve(Box<serve::ServeArguments>),
    /// Verify, explain, export, sign, pack, compare or rerun bundles
    #[command(subcommand)]
    Bundle(bundle::BundleCommand),
    /// List or prune the cached sources, builds and case indexes
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Say what works on this machine, and how to mend what does not; exit 3 without a sandbox
    Doctor {
        #[command(flatten)]
        sandbox: triage::SandboxArguments,
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Print the JSON Schema of one of evlock's files or outputs
    Schema {
        #[arg(default_value = "verdict", value_parser = PossibleValuesParser::new(evlock::schema_names().chain(["mcp", "openapi"])))]
        name: String,
    },
    /// Write the built-in examples to a folder, and run them
    Demo {
        /// An absent or empty folder
        #[arg(value_name = "DIR", default_value = "evlock-demo")]
        folder: PathBuf,
    },
    /// Write the man pages to a folder
    Man {
        /// Such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}
