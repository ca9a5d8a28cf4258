//! Bundles on disk: how they are written, named, read, signed and packed.

mod confirm;
mod destination;
mod manifest;
mod names;
mod pack;
mod reader;
pub mod signature;
mod staging;

pub use destination::{Destination, enclosing_bundle, parent_of};
pub use manifest::{DraftedPart, Environment, FileEntry, Manifest, TOOL, Withheld};
pub use names::{OriginalNames, evidence_path, is_bundle_or_staging, is_litter};
pub use pack::{matching, write_zip};
pub use reader::{Bundle, Entries};
pub use staging::{Sealed, Staging, check_unused, write_new};

pub const MANIFEST: &str = "manifest.json";
pub const SIGNATURE: &str = "manifest.json.sig";
pub const WITHHELD: &str = "withheld.json";
pub const CLAIM: &str = "claim.json";
pub const ENVIRONMENT: &str = "environment.json";
pub const PLAN: &str = "plan.json";
pub const POLICY: &str = "policy.json";
pub const TRACE: &str = "trace.jsonl";
pub const VERDICT: &str = "verdict.json";
pub const CARD: &str = "verdict.md";
pub const PAGE: &str = "report.html";
/// The one file that is a program. Its content is fixed.
pub const RERUN: &str = "rerun.sh";

/// A larger core file is neither sealed nor read.
pub const LARGEST_CORE_FILE: u64 = 2 << 30;

/// The files that every bundle lists, and that can never be withheld.
pub const CORE_FILES: [&str; 6] = [CLAIM, ENVIRONMENT, PLAN, POLICY, TRACE, VERDICT];
/// A folder that has all of these is taken for a bundle.
const MARKS: [&str; 3] = [MANIFEST, VERDICT, TRACE];
/// The folders that every bundle has, even when they are empty.
pub const FOLDERS: [&str; 2] = ["original", "evidence"];
