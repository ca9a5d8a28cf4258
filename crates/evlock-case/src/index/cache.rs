//! The files of the indexes, in `<cache>/cases`. All of a case's begin with the same name and a dot.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::FileExt,
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use evlock_core::{Digest, Result};
use rusqlite::{Connection, OpenFlags};

use super::failed;

const NAME_LENGTH: usize = 32;
const WHOLE: &str = ".sqlite";
const UNFINISHED: &str = ".part";
/// Where SQLite's header has four bytes for the application's own use, its "user version".
const CHECKSUM_AT: usize = 60;
/// An unfinished file is locked just after it is made, so a young and empty one is left alone.
const UNLOCKED_FOR: Duration = Duration::from_secs(60);

/// Where one index of one case is kept.
#[derive(Debug, Clone)]
pub struct IndexCache {
    folder: PathBuf,
    case: PathBuf,
    name: String,
}

impl IndexCache {
    /// `case` is the canonical path of the case's folder.
    pub fn new(cache: &Path, case: PathBuf) -> Self {
        let name = Digest::of(case.as_os_str().as_bytes()).short(NAME_LENGTH);
        Self { folder: cache.join("cases"), case, name }
    }

    /// The place of a further index of the same case.
    #[must_use]
    pub fn beside(&self, label: &str) -> Self {
        Self { name: format!("{}.{label}", self.name), ..self.clone() }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}{WHOLE}", self.name))
    }

    /// The index, if every byte is as it was written. SQLite would find damage only in the middle of a
    /// search, and a changed value never.
    pub(super) fn open(&self) -> Option<Connection> {
        let path = Some(self.path()).filter(|path| path.is_file())?;
        let file = File::open(&path).ok()?;
        checksums(&file).ok().filter(|(stored, actual)| stored == actual)?;
        // Pruning goes by this time. A cache that is read-only can still be read.
        let _ = file.set_modified(SystemTime::now());
        read_only(&path).ok()
    }

    /// Has `fill` write a new index, and puts that in place of any other.
    pub(super) fn replace<T>(&self, fill: impl FnOnce(&Connection) -> Result<T>) -> Result<(Connection, T)> {
        fs::create_dir_all(&self.folder).map_err(failed)?;
        let unfinished = (tempfile::Builder::new().prefix(&format!("{}.", self.name)).suffix(UNFINISHED))
            .tempfile_in(&self.folder)
            .map_err(failed)?;
        let file = unfinished.as_file();
        // Where locks are not supported, nobody can take this one to remove the file either.
        let _ = file.lock();
        let connection = connect(unfinished.path(), OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failed)?;
        let filled = fill(&connection)?;
        let origin = [self.case.as_os_str().as_bytes()];
        connection.execute("CREATE TABLE origin AS SELECT ? AS folder", origin).map_err(failed)?;
        drop(connection);
        checksums(file)
            .and_then(|(_, actual)| file.write_all_at(&actual, CHECKSUM_AT as u64))
            .and_then(|()| file.sync_all())
            .map_err(failed)?;
        // Opened before the rename, since another run may then put its own there.
        let connection = read_only(unfinished.path()).map_err(failed)?;
        unfinished.persist(self.path()).map_err(failed)?;
        Ok((connection, filled))
    }

    /// Removes what killed runs left, and the indexes of cases that are gone. Both hold records.
    pub(super) fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            // `--cache` may name a folder that holds other things too.
            let stem = name.split('.').next().unwrap_or_default();
            let is_named_so = stem.len() == NAME_LENGTH && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
            let is_left_over = match () {
                () if !entry.file_type().is_ok_and(|kind| kind.is_file()) => false,
                () if name.ends_with(UNFINISHED) => {
                    (is_named_so || name.starts_with(".tmp")) && is_abandoned(&path)
                }
                () => is_named_so && name.ends_with(WHOLE) && !has_its_case(&path),
            };
            if is_left_over {
                // Tidying is a courtesy, and no reason to fail a run.
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn is_abandoned(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let was_locked = |metadata: fs::Metadata| {
        metadata.len() > 0
            || metadata.modified().ok().and_then(|time| time.elapsed().ok()) > Some(UNLOCKED_FOR)
    };
    file.metadata().is_ok_and(was_locked) && file.try_lock().is_ok()
}

/// An index that does not say whose it is cannot be used again either.
fn has_its_case(path: &Path) -> bool {
    let origin =
        |connection: Connection| connection.query_row("SELECT folder FROM origin", [], |row| row.get(0));
    read_only(path).and_then(origin).is_ok_and(|folder| Path::new(&OsString::from_vec(folder)).exists())
}

/// The checksum in the header, and that of all the other bytes.
fn checksums(file: &File) -> io::Result<([u8; 4], [u8; 4])> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(256 << 10, file), crc32fast::Hasher::new());
    let (mut before, mut stored) = ([0; CHECKSUM_AT], [0; 4]);
    reader.read_exact(&mut before)?;
    reader.read_exact(&mut stored)?;
    hasher.update(&before);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok((stored, hasher.finalize().to_be_bytes()))
}

/// With no locks of SQLite's: a file has one writer, and never changes once it is whole.
fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    Connection::open_with_flags_and_vfs(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX, "unix-none")
}

fn read_only(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Spares a look for changes before each search.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM about")?;
    Ok(connection)
}
