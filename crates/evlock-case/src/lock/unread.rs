//! Tells the skipped files that could be logs from those that could not.

use std::collections::BTreeSet;

use evlock_core::Digest;

use crate::{query::Holding, subject::file_name};

const NOTES: [&str; 8] =
    ["readme", "notes", "note", "license", "licence", "notice", "changelog", "sha256sums"];
const NO_LOGS: [&str; 9] = ["md", "png", "jpg", "jpeg", "gif", "exe", "dll", "ds_store", "gitkeep"];

/// The first file that was skipped and may hold events.
pub(super) fn first<'a>(inventory: &'a [Holding], inputs: &BTreeSet<Digest>) -> Option<&'a Holding> {
    let is_copy = |at: usize, held: &Holding| {
        let is_original = |other: &Holding| other.sha256 == held.sha256 && other.source != held.source;
        held.sha256.is_some_and(|digest| inputs.contains(&digest) || inventory[..at].iter().any(is_original))
    };
    let is_beside_its_database = |name: &str| {
        let database = ["-wal", "-shm"].iter().find_map(|end| name.strip_suffix(end));
        database.is_some_and(|database| inventory.iter().any(|other| other.name() == database))
    };
    let mut skipped = inventory.iter().enumerate().filter(|(_, held)| held.reading.is_unread());
    let found = skipped.find(|&(at, held)| {
        let name = held.name();
        !is_no_log(&name) && !is_beside_its_database(&name) && !is_copy(at, held)
    });
    found.map(|(_, held)| held)
}

fn is_no_log(path: &str) -> bool {
    let name = file_name(path).rsplit('!').next().unwrap_or_default().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, "txt"));
    NO_LOGS.contains(&extension) || NOTES.contains(&stem) && matches!(extension, "txt" | "rst")
}
