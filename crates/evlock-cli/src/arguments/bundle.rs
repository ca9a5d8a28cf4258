use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::{Format, sealing::SealArguments, triage::LabArguments};

#[derive(Subcommand)]
pub enum BundleCommand {
    /// Walk the chain of custody and replay the checks; exit 0 verified, 1 broken, 3 partial
    Verify {
        #[command(flatten)]
        verify: VerifyArguments,
        /// Check only the signature and the digests; the result is partial at best
        #[arg(long)]
        files_only: bool,
    },
    /// Show the seven links for one claim, with the cited bytes in context
    Explain {
        #[command(flatten)]
        verify: VerifyArguments,
        /// The claim's id
        claim: String,
    },
    /// Verify a bundle, and write it as a page, Markdown, SARIF, CSV or DefectDojo's JSON
    Report(ReportArguments),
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
    /// Run a triage's plan again, and seal the result in a new folder beside it
    Rerun(Box<RerunArguments>),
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
pub struct RerunArguments {
    /// A triage's bundle
    pub path: PathBuf,
    #[command(flatten)]
    pub lab: LabArguments,
    #[command(flatten)]
    pub seal: SealArguments,
}

#[derive(Args)]
pub struct BundleArguments {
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
    /// Reject each claim that the sender's own models, rules, mapping, host, zone or policy decided
    #[arg(long, env = "EVLOCK_BUILT_IN_ONLY", value_parser = clap::builder::BoolishValueParser::new())]
    pub built_in_only: bool,
}

#[derive(Args)]
pub struct VerifyArguments {
    #[command(flatten)]
    pub bundle: BundleArguments,
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct ReportArguments {
    #[command(flatten)]
    pub bundle: BundleArguments,
    #[arg(long, default_value = "html")]
    pub format: Export,
    /// A bundle of `case approve` or `reject`, to show beside its action; repeat it
    #[arg(long, value_name = "BUNDLE")]
    pub decision: Vec<PathBuf>,
    /// Leave evidence text out of the page
    #[arg(long)]
    pub public: bool,
    /// For code-scanning: where the run's --repo lies in the checkout
    #[arg(long, value_name = "DIR")]
    pub repo_prefix: Option<String>,
    /// For code-scanning: where the run's --root lies in the checkout
    #[arg(long, value_name = "DIR")]
    pub root_prefix: Option<String>,
    /// A new file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Export {
    Html,
    Markdown,
    Sarif,
    /// SARIF for GitHub, without what is refuted, dismissed or suppressed
    CodeScanning,
    Csv,
    Defectdojo,
}
