//! The SQLite index of a case. It finds records, and is never evidence.

mod build;
mod cache;
mod copies;
mod keys;
mod rows;
mod select;
mod sieve;
mod totals;
mod years;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

pub use cache::IndexCache;
use evlock_artifacts::Kind;
use evlock_core::{Digest, Error, Materials, Result, data, locked};
use rows::Layout;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
pub use totals::{LogSpan, Overview};

use crate::{
    Casefile, Entry, Subject,
    compare::Hosts,
    logs::Log,
    query::{Query, SourceSummary},
};

/// Told how many of the sources' bytes have been read.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What the index holds beside its rows.
#[derive(Default, Serialize, Deserialize)]
struct IndexSummary {
    /// Of all that the index was made from.
    fingerprint: Option<Digest>,
    inventory: Vec<SourceSummary>,
    layout: Layout,
    logs: Vec<Log>,
    /// The files that may hold the same events as another.
    overlapping: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Index {
    connection: Arc<Mutex<Connection>>,
    about: Arc<IndexSummary>,
    hosts: Hosts,
    /// The first blocks' filters, read when first wanted.
    filters: Arc<OnceLock<Vec<u8>>>,
}

/// A person's search.
#[derive(Debug, Default)]
pub struct Filter {
    pub kinds: Vec<Kind>,
    pub subject: Subject,
    /// Each must stand in some field, in any letter case.
    pub words: Vec<String>,
    /// One of these must, if there are any.
    pub any_words: Vec<String>,
    /// A record must confirm one subject of each list.
    pub alternatives: Vec<Vec<Subject>>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Unfinished(format!("the index of the case cannot be used: {error}; --cache names another folder"))
}

impl Index {
    fn new(connection: Connection, about: IndexSummary, case: &Casefile) -> Self {
        Self {
            connection: Arc::new(connection.into()),
            about: about.into(),
            hosts: case.hosts.clone(),
            filters: Arc::default(),
        }
    }

    /// Reuses the cached index while it is whole and the sources' digests hold, and else makes it anew.
    pub(crate) fn cached(
        cache: &IndexCache,
        case: &Casefile,
        materials: &dyn Materials,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let digests =
            case.sources.iter().map(|name| Ok((name, case.hashed(name, materials)?.map_err(String::from))));
        let digests = digests.collect::<Result<Vec<_>>>()?;
        let made_by = (env!("CARGO_PKG_VERSION"), keys::scheme(), rows::program_stamp());
        let fingerprint = Some(Digest::of(data::line(&(made_by, &case.reading_settings, digests))));
        cache.sweep();
        let kept = cache.open().and_then(|connection| Self::load(connection, case));
        if let Some(index) = kept.filter(|index| index.about.fingerprint == fingerprint) {
            return Ok(index);
        }
        let fill = |connection: &Connection| build::fill(connection, fingerprint, case, materials, progress);
        cache.replace(fill).map(|(connection, about)| Self::new(connection, about, case))
    }

    /// An index that owes nothing to a cache, and is gone when dropped.
    pub fn temporary(case: &Casefile, materials: &dyn Materials) -> Result<Self> {
        Self::uncached(case, materials, &|_, _| {})
    }

    pub(crate) fn uncached(
        case: &Casefile,
        materials: &dyn Materials,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let connection = Connection::open("").map_err(failed)?;
        let about = build::fill(&connection, None, case, materials, progress)?;
        Ok(Self::new(connection, about, case))
    }

    fn load(connection: Connection, case: &Casefile) -> Option<Self> {
        let about: String = connection.query_row("SELECT json FROM about", [], |row| row.get(0)).ok()?;
        Some(Self::new(connection, serde_json::from_str(&about).ok()?, case))
    }

    /// Declared hosts bear only on searches, so the same rows serve.
    pub(crate) fn with_hosts(self, hosts: Hosts) -> Self {
        Self { hosts, ..self }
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
            Query::Logs => return Ok(lines(self.about.logs.iter())),
            Query::Tally { of, distinct } => return Ok(lines([self.tally(&of, distinct)?].iter())),
            Query::Cited(id) => self.cited(&id)?,
            Query::Records(selection) => self.select(&selection)?,
        };
        Ok(lines(entries.iter().map(Entry::address)))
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
        self.about.inventory.iter().map(|summary| summary.reading.records).sum()
    }
}
