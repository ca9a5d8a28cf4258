//! The files of a zip or a tar archive.

use std::{
    io::BufReader,
    ops::Range,
    sync::{Arc, Mutex},
};

use evlock_core::{Cause, ErrorCode, Evidence, Result, locked};
use rustc_hash::FxHashMap;
use tar::EntryType;
use zip::ZipArchive;

use super::{
    NESTING,
    unpack::{Cursor, Room, Unpacked, cut_short, part_of},
};
use crate::{Collection, FilePlace, Machines, Source, guard::guarded};

const MOST_ENTRIES: usize = 200_000;
/// A name in a tar archive has no limit of its own.
const LONGEST_NAME: usize = 4096;

enum Place {
    Zip(usize),
    Tar(Range<u64>),
    /// With what it points to. It is never followed.
    Link(Vec<u8>),
    Sparse,
}

pub(super) struct Entry {
    pub path: String,
    /// Its path, spelled so that no other entry has the same.
    pub member: String,
    place: Place,
}

impl Entry {
    pub fn is_link(&self) -> bool {
        matches!(self.place, Place::Link(_))
    }
}

pub(super) struct Container {
    evidence: Arc<Evidence>,
    zip: Option<Mutex<ZipArchive<BufReader<Cursor>>>>,
    pub entries: Vec<Entry>,
    /// Why entries are missing.
    pub damage: Option<String>,
    by_path: FxHashMap<String, usize>,
    collection: Collection,
    machines: Machines,
}

impl Container {
    fn empty(evidence: &Arc<Evidence>) -> Self {
        let (entries, by_path, collection, machines) = Default::default();
        Self { evidence: evidence.clone(), zip: None, entries, damage: None, by_path, collection, machines }
    }

    /// Nothing if it is neither.
    pub fn open(evidence: &Arc<Evidence>, room: &mut Room) -> Result<Option<Self>> {
        let (magic, mut container) = (evidence.read(0..262)?, Self::empty(evidence));
        container.damage = match () {
            () if magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"PK\x05\x06") => {
                container.list_zip().err().map(String::from)
            }
            () if magic.get(257..) == Some(b"ustar") => container.list_tar().err().map(String::from),
            () => return Ok(None),
        };
        container.collection = Collection::new(container.entries.iter().map(|entry| entry.path.as_str()));
        container.machines = Machines::find(&container.collection, |path| {
            let entry = &container.entries[container.by_path[path]];
            Ok(container.source(entry, &FilePlace::default(), room)?.ok().map(|(source, _)| source))
        })?;
        Ok(Some(container))
    }

    fn add(&mut self, index: usize, path: Option<&str>, place: Place) -> Result<(), Cause> {
        if self.entries.len() == MOST_ENTRIES {
            return Err(ErrorCode::OverLimit
                .because(format!("the entries past the first {MOST_ENTRIES} are not read")));
        }
        let path = path.filter(|path| (1..=LONGEST_NAME).contains(&path.len())).unwrap_or_default();
        let mut member = path.replace('%', "%25").replace(NESTING, "%21");
        let first = *self.by_path.entry(path.into()).or_insert(self.entries.len());
        if path.is_empty() || first != self.entries.len() {
            member += &format!("%entry {index}");
        }
        self.entries.push(Entry { path: path.into(), member, place });
        Ok(())
    }

    fn list_zip(&mut self) -> Result<(), Cause> {
        let reader = BufReader::new(Cursor { evidence: self.evidence.clone(), at: 0 });
        let archive = guarded(|| ZipArchive::new(reader).ok()).flatten();
        let archive = archive.ok_or("the directory at the end of the zip file is missing or damaged")?;
        let listed = (0..archive.len()).try_for_each(|index| match archive.name_for_index(index) {
            Some(Ok(name)) if name.ends_with('/') => Ok(()),
            name => self.add(index, name.and_then(Result::ok).as_deref(), Place::Zip(index)),
        });
        let is_empty = archive.is_empty();
        self.zip = Some(archive.into());
        if is_empty { Err("the zip file is empty".into()) } else { listed }
    }

    fn list_tar(&mut self) -> Result<(), Cause> {
        let damaged = |error: std::io::Error| {
            let cause = crate::output::quoted(&error.to_string());
            format!("the tar archive is cut or damaged ({cause}); what follows is lost")
        };
        let mut archive = tar::Archive::new(Cursor { evidence: self.evidence.clone(), at: 0 });
        for (index, entry) in archive.entries_with_seek().map_err(damaged)?.enumerate() {
            let entry = entry.map_err(damaged)?;
            let start = entry.raw_file_position();
            let place = match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous => {
                    Place::Tar(start..start.saturating_add(entry.size()))
                }
                EntryType::Symlink | EntryType::Link => {
                    Place::Link(entry.link_name_bytes().unwrap_or_default().into())
                }
                EntryType::GNUSparse => Place::Sparse,
                _ => continue,
            };
            let path = entry.path_bytes();
            self.add(index, Some(String::from_utf8_lossy(&path).trim_start_matches("./")), place)?;
        }
        Ok(())
    }

    fn unpack(&self, entry: &Entry, room: &mut Room) -> Result<Result<Unpacked, Cause>> {
        let size = self.evidence.size();
        Ok(match (&entry.place, &self.zip) {
            (Place::Zip(index), Some(zip)) => {
                match guarded(|| locked(zip).by_index(*index).map(|packed| room.unpack(packed))) {
                    Some(Ok(unpacked)) => Ok(unpacked?),
                    Some(Err(error)) => Err(format!("the entry cannot be unpacked: {error}").into()),
                    None => Err("the entry is damaged".into()),
                }
            }
            (Place::Tar(bytes), _) if bytes.end <= size => Ok((part_of(&self.evidence, bytes.clone()), None)),
            (Place::Tar(bytes), _) => {
                let rest = part_of(&self.evidence, bytes.start.min(size)..size);
                Ok(cut_short(rest, "the archive ends within this file".into())?)
            }
            (Place::Link(target), _) => Ok((Evidence::loose("", &target[..]).into(), None)),
            _ => Err(ErrorCode::Unsupported
                .because("the entry is stored as a sparse file; unpack the archive first")),
        })
    }

    /// An entry with its companions, and why bytes of it are missing; or why all are. `outer` is the archive's origin.
    pub fn source(
        &self,
        entry: &Entry,
        outer: &FilePlace,
        room: &mut Room,
    ) -> Result<Result<(Source, Option<String>), Cause>> {
        let (evidence, damage) = match self.unpack(entry, room)? {
            Ok(unpacked) => unpacked,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut companions = Vec::new();
        for path in self.collection.companions_of(&entry.path) {
            companions
                .extend(self.unpack(&self.entries[self.by_path[path]], room)?.map(|(evidence, _)| evidence));
        }
        let origin = FilePlace {
            path: format!("{}/{}", outer.path, entry.path),
            inner_path: entry.path.clone(),
            // An archive that merely lay on a machine may hold another's files.
            machine: self.machines.of(&entry.path).map(|(machine, _)| machine),
            declared_host: outer.declared_host.clone(),
            is_enabled: self.collection.is_enabled(&entry.path),
        };
        Ok(Ok((Source { evidence, companions, origin }, damage)))
    }
}
