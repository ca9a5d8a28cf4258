//! The files of a case that no reader takes. A bundle describes them, and holds none of their bytes.

use std::sync::Arc;

use evlock_artifacts::{Reading, Source};
use evlock_core::{Digest, Materials, Result};
use evlock_store::{Gatherer, Intake, Meter, Root};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Casefile, casefile::JOURNAL};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub source: String,
    pub sha256: Digest,
    pub size: u64,
    /// One for the file, or for each member of an archive.
    reasons: Vec<SkipReason>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct SkipReason {
    member: Option<String>,
    lost: u64,
    notes: Vec<String>,
}

impl Skipped {
    pub(crate) fn readings(&self) -> impl Iterator<Item = Reading> {
        let reading =
            |SkipReason { member, lost, notes }| Reading { member, lost, notes, ..Reading::default() };
        self.reasons.iter().cloned().map(reading)
    }
}

/// Finds them where they lie, before anything is copied. They are sorted by name.
pub fn find_skipped(case: &Casefile, root: &Root, meter: &Arc<Meter>) -> Result<Vec<Skipped>> {
    let intake = Intake::new(meter.clone());
    let glance = |name: &str| intake.glance(root, name).map(Arc::new);
    // Only the bytes that were hashed have the last word, and most files need not be hashed for this.
    let may_be_skipped = |name: &&str| {
        let journal = case.journal_of(name).and_then(glance);
        glance(name).is_some_and(|evidence| {
            evlock_artifacts::skipped(&Source { evidence, journal }, &case.options) != Ok(None)
        })
    };
    let likely: Vec<_> = case.sources.par_iter().map(String::as_str).filter(may_be_skipped).collect();
    let in_place = Gatherer::unsealed(Some(root), None, meter.clone());
    in_place.gather(&likely, || ())?;
    let mut all = Vec::<Skipped>::new();
    for name in likely {
        // A database comes before its journal.
        let is_read = |database: &str| {
            case.listed(database).is_some()
                && all.binary_search_by(|skipped| skipped.source.as_str().cmp(database)).is_err()
        };
        if !name.strip_suffix(JOURNAL).is_some_and(is_read) {
            all.extend(described(name, case, &in_place)?);
        }
    }
    Ok(all)
}

fn described(name: &str, case: &Casefile, materials: &dyn Materials) -> Result<Option<Skipped>> {
    let Ok(source) = case.source(name, materials)? else { return Ok(None) };
    let reason = |Reading { member, lost, notes, .. }| SkipReason { member, lost, notes };
    Ok(evlock_artifacts::skipped(&source, &case.options)?.map(|readings| Skipped {
        source: name.into(),
        sha256: source.evidence.record().sha256,
        size: source.evidence.size(),
        reasons: readings.into_iter().map(reason).collect(),
    }))
}
