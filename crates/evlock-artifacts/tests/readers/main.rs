//! Each reader on small inputs. Every input also shows that the rereader gives what `read` gave.
#![allow(clippy::unwrap_used)]

mod binary;
mod collections;
mod damage;
mod explorer;
mod exports;
mod limits;
mod linux;
mod logs;
mod mail;
mod ntfs;
mod registry;
mod tables;
mod tools;
mod windows;

use std::sync::Arc;

use evlock_artifacts::{Field, Options, ReadSummary, Record, Rereader, Source, read};
use evlock_core::Evidence;

struct Found {
    records: Vec<Record>,
    readings: Vec<ReadSummary>,
}

impl Found {
    /// Each record as its kind and the values of `fields`.
    fn show(&self, fields: &[Field]) -> Vec<String> {
        let line = |record: &Record| {
            let values = fields.iter().map(|field| record.all(*field).collect::<Vec<_>>().join(","));
            std::iter::once(record.kind.as_str().to_owned()).chain(values).collect::<Vec<_>>().join("|")
        };
        self.records.iter().map(line).collect()
    }

    fn time(&self, index: usize) -> String {
        self.records[index].time.map(|time| time.at.to_string()).unwrap_or_default()
    }

    fn lost(&self) -> u64 {
        self.readings.iter().map(|reading| reading.lost).sum()
    }

    fn notes(&self) -> String {
        self.readings.iter().flat_map(|reading| reading.notes.clone()).collect::<Vec<_>>().join("\n")
    }
}

fn source(bytes: impl AsRef<[u8]>) -> Source {
    Source::alone(Arc::new(Evidence::loose("file", bytes.as_ref())))
}

fn found_in(source: &Source, options: Options) -> Found {
    let mut records = Vec::new();
    let mut keep = |record| {
        records.push(record);
        Ok(())
    };
    let readings = read(source, &options, &mut keep).unwrap();
    let rereader = Rereader::new(options);
    for record in &records {
        assert_eq!(rereader.record(source, &record.position).unwrap().as_ref(), Some(record));
        assert!(record.fields.iter().all(|(_, value)| !value.is_empty()), "{record:?}");
    }
    assert_eq!(readings.iter().map(|reading| reading.records).sum::<u64>(), records.len() as u64);
    for reading in readings.iter().filter(|reading| reading.format.is_none() || reading.lost > 0) {
        assert!(!reading.notes.is_empty(), "{reading:?}");
    }
    Found { records, readings }
}

fn found(bytes: impl AsRef<[u8]>) -> Found {
    found_in(&source(bytes), Options::default())
}

/// As read with the mapping that evlock offers for a table that has no kind, if it offers one.
fn confirmed(bytes: impl AsRef<[u8]>) -> Found {
    let plain = found(&bytes);
    let notes = plain.notes();
    let offered = notes
        .lines()
        .filter_map(|note| note.split_once("for --mapping: {tables: ["))
        .filter(|(_, rest)| !rest.contains("KIND"));
    let tables = Vec::from_iter(offered.map(|(_, rest)| rest.strip_suffix("]}").unwrap()));
    let mapping = format!("tables: [{}]", tables.join(", "));
    found_in(&source(bytes), Options::new(Some(mapping.as_bytes()), None).unwrap())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// 2026-03-02T09:00:00Z, and so many seconds.
fn filetime(seconds: u64) -> [u8; 8] {
    ((11_644_473_600 + 1_772_442_000 + seconds) * 10_000_000).to_le_bytes()
}

/// Zeroes, but for these bytes at these offsets.
fn laid_out(size: usize, parts: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    parts.iter().for_each(|(at, part)| bytes[*at..at + part.len()].copy_from_slice(part));
    bytes
}

fn found_at(path: &str, bytes: impl AsRef<[u8]>) -> Found {
    let mut source = source(bytes);
    source.origin.path = path.into();
    found_in(&source, Options::default())
}

fn tarred(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        if let Some(target) = bytes.strip_prefix(b"-> ") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            archive.append_link(&mut header, path, str::from_utf8(target).unwrap()).unwrap();
        } else {
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, path, *bytes).unwrap();
        }
    }
    archive.into_inner().unwrap()
}

/// Cuts the file at many places and changes many of its bytes, one at a time. [`found_in`] checks what is read.
fn survives_damage(path: &str, bytes: &[u8]) {
    for at in (0..bytes.len()).filter(|at| bytes[*at] != 0).step_by(1 + bytes.len() / 1500) {
        let mut changed = bytes.to_vec();
        changed[at] = [0, 0xff, 0x7f][at % 3];
        found_at(path, changed);
        found_at(path, &bytes[..at]);
    }
}
