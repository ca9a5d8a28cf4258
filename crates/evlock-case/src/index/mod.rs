//! The SQLite index of a case. It finds records, and is never evidence.

mod build;
mod keys;
mod rows;
mod select;

use std::{
    fs,
    ops::ControlFlow,
    path::Path,
    sync::{Mutex, MutexGuard},
};

use evlock_artifacts::Kind;
use evlock_core::{Digest, Error, Materials, Place, Result, data, locked};
use rows::Layout;
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};

use crate::{
    Casefile, Entry, Subject,
    compare::Hosts,
    query::{Holding, Query, Selection},
};

/// Told how many of the sources' bytes have been read.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What the index holds beside its rows.
#[derive(Default, Serialize, Deserialize)]
struct About {
    /// Of all that the index was made from.
    fingerprint: Option<Digest>,
    inventory: Vec<Holding>,
    layout: Layout,
}

pub struct Index {
    connection: Mutex<Connection>,
    about: About,
    hosts: Hosts,
}

/// A person's search.
#[derive(Debug, Default)]
pub struct Filter {
    pub kinds: Vec<Kind>,
    pub subject: Subject,
    /// Each must stand in some field, in any letter case.
    pub words: Vec<String>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Unfinished(format!("the index of the case cannot be used: {error}; --cache names another folder"))
}

impl Index {
    /// Reuses the index at `path` while the sources' digests hold, and else makes it anew.
    pub fn open(
        path: &Path,
        case: &Casefile,
        materials: &dyn Materials,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let mut digests = Vec::new();
        for name in &case.sources {
            digests.push((name, materials.file(Place::Root, name)?.map(|evidence| evidence.record().sha256)));
        }
        let made_by = (env!("CARGO_PKG_VERSION"), keys::scheme(), rows::program_stamp());
        let fingerprint = Some(Digest::of(data::line(&(made_by, &case.reading_settings, digests))));
        if let Some(index) =
            Self::load(path, case).ok().filter(|index| index.about.fingerprint == fingerprint)
        {
            return Ok(index);
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        let unfinished = tempfile::Builder::new().suffix(".part").tempfile_in(folder).map_err(failed)?;
        let connection = Connection::open(unfinished.path()).map_err(failed)?;
        let about = build::fill(&connection, fingerprint, case, materials, progress)?;
        drop(connection);
        // Opened before the rename, since another run may then put its own there.
        let connection = read_only(unfinished.path()).map_err(failed)?;
        unfinished.as_file().sync_all().map_err(failed)?;
        unfinished.persist(path).map_err(failed)?;
        Ok(Self { connection: connection.into(), about, hosts: case.hosts.clone() })
    }

    /// An index that owes nothing to a cache, and is gone when dropped.
    pub fn temporary(case: &Casefile, materials: &dyn Materials) -> Result<Self> {
        let connection = Connection::open("").map_err(failed)?;
        let about = build::fill(&connection, None, case, materials, &|_, _| {})?;
        Ok(Self { connection: connection.into(), about, hosts: case.hosts.clone() })
    }

    fn load(path: &Path, case: &Casefile) -> Result<Self> {
        let connection = read_only(path).map_err(failed)?;
        let about: String =
            connection.query_row("SELECT json FROM about", [], |row| row.get(0)).map_err(failed)?;
        let about = serde_json::from_str(&about).map_err(failed)?;
        Ok(Self { connection: connection.into(), about, hosts: case.hosts.clone() })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        locked(&self.connection)
    }

    /// Answers a recorded search.
    pub fn answer(&self, query: &str) -> Result<Vec<String>> {
        fn lines<T: Serialize>(items: impl Iterator<Item = T>) -> Vec<String> {
            items.map(|item| data::line(&item).trim_end().into()).collect()
        }
        let entries = match serde_json::from_str(query).map_err(|_| Error::NotRecorded(query.into()))? {
            Query::Inventory => return Ok(lines(self.about.inventory.iter())),
            Query::Cited(id) => self.cited(&id)?,
            Query::Records(selection) => self.select(&selection)?,
        };
        Ok(lines(entries.iter().map(Entry::address)))
    }

    pub(crate) fn select(&self, selection: &Selection) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        for kind in selection.kinds().filter(|kind| self.about.layout.kinds.contains(kind)) {
            let enough = all.len().saturating_add(selection.most);
            self.each_candidate(kind, selection, &mut |entry| {
                all.extend(selection.selects(&entry, &self.hosts).then_some(entry));
                if all.len() < enough { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok(all)
    }

    /// The host that a record names, or that was declared for it.
    pub fn host_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a str> {
        entry.record.get(evlock_artifacts::Field::Host).or_else(|| self.hosts.of(entry))
    }

    /// What was skipped, lost or assumed in reading the sources.
    pub fn warnings(&self) -> Vec<String> {
        self.about.inventory.iter().flat_map(crate::outputs::warnings_of).collect()
    }

    pub fn record_count(&self) -> u64 {
        self.about.inventory.iter().map(|holding| holding.reading.records).sum()
    }
}

fn read_only(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // The file never changes once it is whole, so one lock for all the searches is enough.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM about")?;
    Ok(connection)
}
