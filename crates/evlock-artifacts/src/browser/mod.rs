//! Browser databases. SQLite works on a copy, since opening a database applies its write-ahead log.

pub(crate) mod chrome;
pub(crate) mod firefox;

use std::{collections::BTreeMap, fs::File, io::Write, ops::ControlFlow, path::Path, rc::Rc};

use evlock_core::{Evidence, Result};
use rusqlite::{
    Connection,
    types::{Value, ValueRef},
};

use crate::{
    Record, Source,
    archive::disk_error,
    format::{Format, Part, Scope},
    output::Output,
};

pub(crate) struct Database;

/// Browsers add and drop columns with each version, so a missing one is just no value.
struct Row {
    names: Rc<Vec<String>>,
    values: Vec<Value>,
}

/// By row id.
type Table = BTreeMap<i64, Row>;

impl Row {
    fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(self.names.iter().position(|held| held == name)?)
    }

    fn text(&self, name: &str) -> Option<&str> {
        if let Value::Text(text) = self.value(name)? {
            Some(text.as_str()).filter(|text| !text.is_empty())
        } else {
            None
        }
    }

    fn number(&self, name: &str) -> Option<i64> {
        if let Value::Integer(number) = self.value(name)? { Some(*number) } else { None }
    }

    fn blob(&self, name: &str) -> Option<&[u8]> {
        if let Value::Blob(bytes) = self.value(name)? { Some(bytes) } else { None }
    }

    /// The row of `table` that the column `name` points to.
    fn follow<'a>(&self, name: &str, table: &'a Table) -> Option<&'a Row> {
        table.get(&self.number(name)?)
    }
}

struct Reader<'a, 'o> {
    connection: Connection,
    /// Only stored tables: a view could compute for ever.
    tables: Vec<String>,
    out: &'a mut Output<'o>,
    items: u64,
}

impl Reader<'_, '_> {
    fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    /// All the rows that can be reached from either end.
    fn table(&mut self, name: &str) -> Table {
        let mut table = Table::new();
        if self.has(name)
            && let Err(error) = self.scan(name, "ASC", &mut table)
        {
            let before = table.keys().next_back().copied().unwrap_or_default();
            self.scan(name, "DESC", &mut table).ok();
            let after = table.keys().find(|id| **id > before).map_or(1, |id| id.abs_diff(before) - 1);
            self.out.lose(
                after.clamp(1, u32::MAX.into()),
                format!("table {name} is damaged after row {before}: {error}"),
            );
        }
        table
    }

    fn scan(&self, name: &str, direction: &str, table: &mut Table) -> rusqlite::Result<()> {
        let mut statement =
            self.connection.prepare(&format!("SELECT rowid, * FROM {name} ORDER BY rowid {direction}"))?;
        let names: Rc<Vec<String>> = Rc::new(statement.column_names().map(Into::into).collect());
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let value = |index| match row.get_ref(index) {
                Ok(ValueRef::Text(text)) => Value::Text(String::from_utf8_lossy(text).into()),
                Ok(ValueRef::Integer(number)) => Value::Integer(number),
                Ok(ValueRef::Blob(bytes)) => Value::Blob(bytes.into()),
                _ => Value::Null,
            };
            let values = (0..names.len()).map(value).collect();
            if table.insert(row.get(0)?, Row { names: names.clone(), values }).is_some() {
                break;
            }
        }
        Ok(())
    }

    /// `rows` are the record's own, and those that it points to.
    fn emit(&mut self, mut record: Record, table: &str, id: i64, rows: &[Option<&Row>]) -> Result<()> {
        for (name, value) in rows.iter().flatten().flat_map(|row| row.names.iter().zip(&row.values)) {
            match value {
                Value::Text(text) => record.whole.add(name, text, false),
                Value::Integer(number) => record.whole.add(name, &number.to_string(), true),
                Value::Blob(bytes) => record.whole.add(name, &crate::text::hex(bytes), false),
                _ => {}
            }
        }
        record.locator = Some(format!("{table} row {id}"));
        self.items += 1;
        self.out.emit(record, self.items - 1)
    }
}

fn copy(evidence: &Evidence, to: &Path) -> Result<()> {
    let (mut file, mut written) = (File::create(to).map_err(disk_error)?, Ok(()));
    evidence.scan(evidence.whole(), 0, |_, bytes, _| {
        written = file.write_all(bytes);
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written.map_err(disk_error)
}

fn open(path: &Path) -> rusqlite::Result<(Connection, Vec<String>)> {
    let connection = Connection::open(path)?;
    // A writable schema makes SQLite open a file that is shorter than its header says.
    connection.execute_batch(
        "PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON",
    )?;
    let tables = connection
        .prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND sql LIKE 'CREATE TABLE%'")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    Ok((connection, tables))
}

impl Format for Database {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        "browser database".into()
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn may_skip(&self) -> bool {
        true
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let folder =
            evlock_store::Scratch::new_in(&std::env::temp_dir(), "evlock-browser-").map_err(disk_error)?;
        copy(&source.evidence, &folder.path().join("copy"))?;
        if let Some(journal) = source.companions.first() {
            copy(journal, &folder.path().join("copy-wal"))?;
            out.note("read with its write-ahead log");
        }
        let (connection, tables) = match open(&folder.path().join("copy")) {
            Ok(opened) => opened,
            Err(error) => {
                out.lose(1, format!("the database's list of tables is damaged: {error}"));
                return Ok(());
            }
        };
        out.bytes = part.bytes.clone();
        let mut reader = Reader { connection, tables, out, items: 0 };
        if reader.has("urls") && reader.has("visits") {
            chrome::read(&mut reader)
        } else if reader.has("moz_historyvisits") || reader.has("moz_downloads") {
            firefox::read(&mut reader)
        } else {
            reader.out.skip("it is a SQLite database, but no history of Chrome, Edge or Firefox");
            Ok(())
        }
    }
}
