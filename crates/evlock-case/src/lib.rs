//! Incident cases: an index of records, typed claims, and the evidence lock that holds one to the other.

pub mod approval;
mod builder;
mod casefile;
mod checks;
mod claim;
mod compare;
mod entry;
mod index;
mod inquest;
mod likeness;
mod lock;
mod mention;
mod outputs;
mod period;
mod premises;
mod query;
mod rules;
mod sigma;
mod skipped;
mod spelling;
mod subject;

pub use builder::build_claims;
pub use casefile::{Casefile, ClaimsFile, Settings};
pub use checks::checks;
pub use claim::{claims_file, read_claims};
pub use compare::lies_at;
pub use entry::Entry;
pub use index::{Filter, Index, IndexCache};
pub use inquest::Inquest;
pub use outputs::{EXECUTION_LOG, OUTPUTS, read_ground_truth};
pub use rules::{Rules, RulesFile};
pub use sigma::SigmaRules;
pub use skipped::{Skipped, find_skipped};
pub use subject::Subject;
