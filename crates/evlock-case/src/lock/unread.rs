//! Tells the skipped files that could be logs from those that could not.

use std::collections::BTreeSet;

use evlock_artifacts::{Collection, Field};
use evlock_core::Digest;
use rustc_hash::FxHashMap;

use crate::{query::SourceSummary, rules::Rule, subject::file_name};

const NOTES: [&str; 8] =
    ["readme", "notes", "note", "license", "licence", "notice", "changelog", "sha256sums"];
const NO_LOGS: [&str; 11] =
    ["md", "blf", "regtrans-ms", "png", "jpg", "jpeg", "gif", "exe", "dll", "ds_store", "gitkeep"];

/// These tell of files, and of nothing else.
const OF_FILES: [&str; 6] = ["lnk", "automaticdestinations-ms", "customdestinations-ms", "pf", "hve", "ico"];
const OF_A_VOLUME: [&str; 7] = ["$mft", "$j", "$logfile", "$boot", "$max", "$secure_$sds", "$sds"];

/// The files that were skipped, and may hold such an event.
pub(super) fn all<'a>(
    inventory: &'a [SourceSummary],
    inputs: &BTreeSet<Digest>,
    denied: &Rule,
) -> impl Iterator<Item = &'a SourceSummary> {
    let is_of_files = denied.needs.iter().flatten().any(|field| matches!(field, Field::Name | Field::Detail));
    let (mut firsts, names) =
        (FxHashMap::default(), Vec::from_iter(inventory.iter().map(SourceSummary::name)));
    inventory.iter().for_each(|held| _ = firsts.entry(held.sha256).or_insert(&held.source));
    let is_copy = move |held: &SourceSummary| {
        held.sha256.is_some_and(|digest| inputs.contains(&digest) || *firsts[&held.sha256] != held.source)
    };
    let collection = Collection::new(names.iter().map(String::as_str));
    let read = inventory.iter().zip(&names).filter(|(held, _)| held.reading.format.is_some());
    let companions = |name: &String| {
        collection.companions_of(name).into_iter().map(String::from).chain([format!("{name}-shm")])
    };
    let beside = BTreeSet::from_iter(read.flat_map(|(_, name)| companions(name)));
    inventory.iter().filter(move |held| {
        held.reading.is_unread()
            && !is_no_log(&held.name(), is_of_files)
            && !beside.contains(&held.name())
            && !is_copy(held)
    })
}

fn is_no_log(path: &str, is_of_files: bool) -> bool {
    let name = file_name(path).rsplit('!').next().unwrap_or_default().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, "txt"));
    let tells_of_files =
        OF_FILES.contains(&extension) || OF_A_VOLUME.contains(&stem) || stem.starts_with("$i");
    tells_of_files && !is_of_files
        || NO_LOGS.contains(&extension)
        || NOTES.contains(&stem) && matches!(extension, "txt" | "rst")
}
