//! Commands on a sealed bundle. None changes a file in it, runs anything from it or uses the network.

mod diff;
mod explain;
mod share;
mod verification;
mod verify;

pub use diff::{ClaimChange, Difference, EvidenceChange, diff};
pub use explain::{ExplainedLink, Explanation, explain};
pub use share::{PackOptions, Packed, pack, sign};
pub use verification::{Failure, Integrity, Link, LinkState, Signature, Verification, VerifiedClaim};
pub(crate) use verify::require_intact;
pub use verify::{VerifyOptions, verify};
