//! Evidence, span, claim, check, status and policy. This crate does no I/O: it reads bytes only
//! through [`Materials`], which is why replaying a bundle is just judging again.

mod case;
mod check;
pub mod checks;
pub mod credentials;
pub mod data;
mod digest;
mod docket;
mod error;
mod evidence;
mod fact;
mod finding;
mod json;
mod materials;
mod packed;
mod policy;
mod premise;
pub mod quote;
mod standing;
mod status;
pub mod text;
mod trace;
mod triage;
pub mod units;
mod verdict;

pub use case::{Approval, CaseClaim, CaseStatus, Resolution};
pub use check::{Bearing, Check, CheckResult, Context, FnCheck, Outcome};
pub use digest::{Digest, Hasher};
pub use docket::{Docket, Extras, RunShown, Table, TimelineRow};
pub use error::{Cause, Error, ErrorCode, Result};
pub use evidence::{Evidence, EvidenceRecord, ReadAt, Role, Support};
pub use fact::{ExchangeClaim, ExchangeName, Fact, Facts, HtmlContext, ScannedItem, Side};
pub use finding::{
    AMBIGUOUS_COLUMNS, CodeLocation, ColumnUnit, Columns, Excerpted, Finding, InputSpan, LineRange,
    Reference, Reported, Suppression, UniqueIds, is_absolute, public_path,
};
pub use materials::{Lookup, MISSING, Materials, Place, Search};
pub use packed::{Brief, Claims, Packed, in_batches};
pub use policy::Policy;
pub use premise::{Premise, PremiseKind};
pub use standing::{Baseline, BaselineClaim, Change, Dismissal, Standing};
pub use status::{Decision, Status, decide};
pub use trace::{Effort, Opinion, ReviewVerdict, Trace};
pub use triage::{Triage, TriageVerdict};
pub use verdict::{
    Asked, Caution, ClaimVerdict, InputRecord, PackedVerdict, RepositoryState, SCHEMA_VERSION, Summary,
    Verdict, judge,
};

/// Takes a lock even after a panic: that costs one check its result, and the run goes on.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
