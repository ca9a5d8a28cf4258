//! Stored names are short ASCII that is unique in any letter case, so they survive zip, git and
//! case-insensitive or NFD disks. The name that a file came under is kept as data.

use std::collections::BTreeSet;

use evlock_core::{Digest, Place};

use super::MARKS;
use crate::EntryKind;

pub(super) const STAGING_PREFIX: &str = ".evlock-staging-";
const LONGEST_NAME: usize = 60;

/// The end of the file name of `source`, in letters that every system accepts.
fn portable(source: &str) -> String {
    let name = source.rsplit('/').next().unwrap_or_default();
    let plain: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' }).collect();
    plain[plain.len().saturating_sub(LONGEST_NAME)..].trim_matches(['.', '-']).into()
}

pub fn evidence_path(place: Place, source: &str) -> String {
    let place = match place {
        Place::Root => "root",
        Place::Repository => "repository",
        Place::Bundle => return source.into(),
    };
    format!("evidence/{}-{}", Digest::of(format!("{place}:{source}")).short(16), portable(source))
}

/// Gives each input its own name in `original/`.
#[derive(Default)]
pub struct OriginalNames(BTreeSet<String>);

impl OriginalNames {
    pub fn path_for(&mut self, source: &str) -> String {
        let mut name = portable(source);
        let stem = name.split('.').next().unwrap_or_default().to_lowercase();
        let reserved_on_windows = matches!(
            stem.trim_end_matches(|c: char| c.is_ascii_digit()),
            "con" | "prn" | "aux" | "nul" | "com" | "lpt"
        );
        let mut usable = !name.is_empty() && !reserved_on_windows && !is_litter(&name);
        while !usable || !self.0.insert(name.to_lowercase()) {
            name = format!("{}-{name}", self.0.len() + 1);
            usable = true;
        }
        format!("original/{name}")
    }
}

/// Whether a file manager left this behind.
pub fn is_litter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|litter| litter.eq_ignore_ascii_case(name))
        || name.starts_with("._")
        || path.split('/').next() == Some("__MACOSX")
}

/// Whether a folder with these entries is evlock's own output, and so no input and no source.
pub fn is_bundle_or_staging(folder: &str, entries: &[(String, EntryKind)]) -> bool {
    folder.contains(STAGING_PREFIX) || MARKS.iter().all(|core| entries.iter().any(|(name, _)| name == core))
}
