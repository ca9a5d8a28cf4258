//! Which statements of coverage show that a type of event would have been logged.

use evlock_artifacts::{Field, Kind};
use jiff::Timestamp;

use crate::{
    casefile::RereadRecord,
    claim::word,
    rules::{ANY_RECORD, Rule},
};

pub(super) struct Covered {
    pub by: Vec<RereadRecord>,
    /// The kinds that log such events too, and are not covered.
    pub unwatched: Vec<Kind>,
}

/// The error is the kinds of which one must yet be covered.
pub(super) fn of(
    denied: &Rule,
    coverages: &[RereadRecord],
    (after, before): (Timestamp, Timestamp),
) -> Result<Covered, Vec<Kind>> {
    let spans_it = |coverage: &&RereadRecord| {
        let record = &coverage.entry.record;
        let until = record.get(Field::Until).and_then(|until| until.parse::<Timestamp>().ok());
        record.time.is_some_and(|from| from.has_zone && from.at <= after) && until >= Some(before)
    };
    let named = |name: &str| {
        let is_of_it = |coverage: &&RereadRecord| {
            coverage.entry.record.get(Field::Target).map(word).as_deref() == Some(name)
        };
        coverages.iter().filter(spans_it).find(is_of_it).cloned()
    };
    // Which log would hold any record at all is for the logs to show.
    let any = || coverages.iter().find(spans_it).filter(|_| denied.name == ANY_RECORD).cloned();
    if let Some(whole) = named(&denied.name).or_else(any) {
        return Ok(Covered { by: vec![whole], unwatched: Vec::new() });
    }
    let any_proof = [denied.proving_kinds().collect()];
    let lists = if denied.logged_as.is_empty() { &any_proof[..] } else { &denied.logged_as };
    let mut covered = Covered { by: Vec::new(), unwatched: Vec::new() };
    for any in lists {
        let (watched, unwatched): (Vec<Kind>, _) =
            any.iter().partition(|kind| named(kind.as_str()).is_some());
        if watched.is_empty() {
            return Err(unwatched);
        }
        covered.by.extend(watched.iter().filter_map(|kind| named(kind.as_str())));
        covered.unwatched.extend(unwatched);
    }
    Ok(covered)
}
