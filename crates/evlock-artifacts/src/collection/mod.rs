//! What a file's place in a collection tells: which files go with it, and whose machine it was on.

mod machine;
mod origin;
pub(crate) mod settings;

use std::collections::BTreeSet;

pub use machine::{Machine, Machines};
pub use origin::FilePlace;

use crate::fields::file_name;

const TRANSACTION_LOGS: [&str; 5] = [".LOG1", ".LOG2", ".LOG", ".log1", ".log2"];
/// A unit of one of these types starts the service of the same name.
const STARTERS: [&str; 4] = ["service", "timer", "socket", "path"];

/// The names of the files in a folder or an archive.
#[derive(Debug, Default)]
pub struct Collection {
    names: BTreeSet<String>,
    /// The root and the stem of each systemd unit that another wants, and whether it is a user's.
    wanted_units: BTreeSet<(String, String, bool)>,
}

fn folder_of(name: &str) -> &str {
    &name[..name.len() - file_name(name).len()]
}

/// Where systemd looks for units. Of two with one name it takes the first.
const UNIT_FOLDERS: [&str; 6] = [".config/", "etc/", "run/", "usr/local/lib/", "usr/lib/", "lib/"];

/// The part of a unit's path above those folders, the place of its own among them, and whether it is a user's.
fn unit_place(name: &str) -> Option<(&str, usize, bool)> {
    let (above, below) = name.rsplit_once("systemd/")?;
    let found =
        UNIT_FOLDERS.iter().enumerate().find_map(|(rank, folder)| Some((above.strip_suffix(folder)?, rank)));
    let (root, rank) = found.unwrap_or((above, 0));
    Some((root, rank, below.starts_with("user/")))
}

impl Collection {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = BTreeSet::from_iter(names.into_iter().map(String::from));
        let wanted = |name: &String| {
            let (stem, kind) = file_name(name).rsplit_once('.')?;
            let is_link = [".wants/", ".requires/"].iter().any(|end| folder_of(name).ends_with(end));
            // An instance is a link to its template.
            let stem = stem.split_inclusive('@').next()?;
            let (root, _, is_users) = unit_place(name)?;
            (is_link && STARTERS.contains(&kind)).then_some((root.to_owned(), stem.to_owned(), is_users))
        };
        Self { wanted_units: names.iter().filter_map(wanted).collect(), names }
    }

    /// The files without which this one cannot be read whole: a database's write-ahead log, a hive's transaction
    /// logs, or the file table that gives a change journal its paths.
    pub fn companions_of(&self, name: &str) -> Vec<&str> {
        let (folder, own) = (folder_of(name), file_name(name));
        let held = |name: String| self.names.get(&name).map(String::as_str);
        if own.ends_with("$J") {
            let above = folder_of(folder.trim_end_matches(['/', '\\']));
            let above = Some(above).filter(|_| folder[above.len()..].starts_with("$Extend"));
            return Vec::from_iter(held(format!("{}$MFT", above.unwrap_or(folder))));
        }
        let spellings = [own.to_owned(), own.to_lowercase(), own.to_uppercase()];
        let log = |end: &&str| spellings.iter().find_map(|own| held(format!("{folder}{own}{end}")));
        held(format!("{name}-wal")).into_iter().chain(TRANSACTION_LOGS.iter().filter_map(log)).collect()
    }

    /// Whether systemd is set to start the service as this file gives it: no other masks, replaces or amends it.
    pub fn is_enabled(&self, name: &str) -> bool {
        let Some(((root, rank, is_users), stem)) =
            unit_place(name).zip(file_name(name).strip_suffix(".service"))
        else {
            return false;
        };
        let path_in = |folder| {
            format!("{root}{folder}systemd/{}/{stem}.service", if is_users { "user" } else { "system" })
        };
        // `lib` is often a link to `usr/lib`.
        let is_replaced =
            UNIT_FOLDERS[..rank.min(4)].iter().any(|folder| self.names.contains(&path_in(folder)));
        let is_amended = UNIT_FOLDERS.iter().map(|folder| path_in(folder) + ".d/").any(|amendments| {
            self.names.range(amendments.clone()..).next().is_some_and(|name| name.starts_with(&amendments))
        });
        self.wanted_units.contains(&(root.into(), stem.into(), is_users)) && !is_replaced && !is_amended
    }
}
