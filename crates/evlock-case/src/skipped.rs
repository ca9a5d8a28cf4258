//! The files of a case that no reader takes. A bundle describes them, and holds none of their bytes.

use std::{collections::BTreeSet, sync::Arc};

use evlock_artifacts::ReadSummary;
use evlock_core::{Digest, ErrorCode, Materials, Place, Result};
use evlock_store::{Gatherer, Intake, Meter, Root};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Casefile;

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
    pub(crate) fn readings(&self) -> impl Iterator<Item = ReadSummary> {
        let reading = |SkipReason { member, lost, notes }| ReadSummary {
            member,
            lost,
            notes,
            ..ReadSummary::default()
        };
        self.reasons.iter().cloned().map(reading)
    }
}

/// Finds them where they lie, before anything is copied. They are sorted by name.
pub fn find_skipped(case: &Casefile, root: &Root, meter: &Arc<Meter>) -> Result<Vec<Skipped>> {
    let intake = Intake::new(meter.clone());
    let glance = |name: &str| {
        Ok(intake
            .glance(root, name)
            .map(Arc::new)
            .ok_or_else(|| ErrorCode::Unreadable.because("cannot be read")))
    };
    // Only the bytes that were hashed have the last word, and most files need not be hashed for this.
    let may_be_skipped = |name: &&str| {
        let source = case.assembled(name, glance).ok().and_then(Result::ok);
        source.is_some_and(|source| evlock_artifacts::skipped(&source, &case.options) != Ok(None))
    };
    let likely: Vec<_> = case.sources.par_iter().map(String::as_str).filter(may_be_skipped).collect();
    let in_place = Gatherer::unsealed(Some(root), None, meter.clone());
    in_place.gather(&likely, || ())?;
    let mut all = Vec::<Skipped>::new();
    for name in likely {
        all.extend(described(name, case, &in_place)?);
    }
    let is_read = |name: &&String| all.binary_search_by(|skipped| skipped.source.cmp(name)).is_err();
    let needed = BTreeSet::from_iter(
        case.sources.iter().filter(is_read).flat_map(|name| case.collection.companions_of(name)),
    );
    all.retain(|skipped| !needed.contains(&*skipped.source));
    Ok(all)
}

fn described(name: &str, case: &Casefile, materials: &dyn Materials) -> Result<Option<Skipped>> {
    let Ok(source) = case.assembled(name, |name| materials.file(Place::Root, name))? else { return Ok(None) };
    let reason = |ReadSummary { member, lost, notes, .. }| SkipReason { member, lost, notes };
    Ok(evlock_artifacts::skipped(&source, &case.options)?.map(|readings| Skipped {
        source: name.into(),
        sha256: source.evidence.record().sha256,
        size: source.evidence.size(),
        reasons: readings.into_iter().map(reason).collect(),
    }))
}
