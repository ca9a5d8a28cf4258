//! Fills an index. One thread reads the sources and another writes, with little held between them.

use std::{
    collections::BTreeMap,
    mem::take,
    sync::mpsc::{Receiver, SyncSender, sync_channel},
};

use evlock_artifacts::{Field, ReadSummary, Record};
use evlock_core::{Digest, Materials, Result, data};
use rusqlite::{Connection, params};

use super::{
    IndexSummary, Progress, copies, failed,
    keys::{self, Key},
    rows::{INDEXES, INSERT, Layout, SEGMENT_BITS, TABLES, Unit},
    sieve::{BLOCK, Filter},
};
use crate::{
    Casefile,
    entry::unit_name,
    logs::{Log, Survey},
    query::SourceSummary,
};

const BATCH: usize = 256;

enum Piece {
    Unit(Unit),
    Records(Vec<(Record, Vec<Key>)>),
}

pub(super) fn fill(
    connection: &Connection,
    fingerprint: Option<Digest>,
    case: &Casefile,
    materials: &dyn Materials,
    progress: Progress<'_>,
) -> Result<IndexSummary> {
    let quick = "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536";
    connection.execute_batch(&format!("{quick}; BEGIN; {TABLES}")).map_err(failed)?;
    let (sender, receiver) = sync_channel(16);
    let (layout, inventory) = std::thread::scope(|scope| {
        let reader = scope.spawn(move || read_all(case, materials, &sender, progress));
        (write_all(connection, receiver), reader.join())
    });
    let layout = layout.map_err(failed)?;
    let (inventory, logs) = inventory.map_err(|_| failed("a reader panicked"))??;
    let about =
        IndexSummary { fingerprint, layout, inventory, overlapping: copies::overlapping(&logs), logs };
    connection.execute("INSERT INTO about VALUES (?)", [data::line(&about)]).map_err(failed)?;
    connection.execute_batch(&format!("{INDEXES} COMMIT")).map_err(failed)?;
    materials.keep_going()?;
    Ok(about)
}

fn skipped(source: &str, why: String) -> SourceSummary {
    let reading = ReadSummary { notes: vec![why], ..ReadSummary::default() };
    SourceSummary { source: source.into(), reading, ..SourceSummary::default() }
}

fn read_all(
    case: &Casefile,
    materials: &dyn Materials,
    sender: &SyncSender<Piece>,
    progress: Progress<'_>,
) -> Result<(Vec<SourceSummary>, Vec<Log>)> {
    let mut logs = Vec::new();
    let sources = case.sources.iter().map(|name| Ok((name, case.hashed(name, materials)?)));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let total = sources
        .iter()
        .flat_map(|(_, hashed)| hashed)
        .map(|(_, size)| size)
        .fold(0u64, |total, size| total.saturating_add(*size));
    let send = |piece| sender.send(piece).map_err(failed);
    let (mut inventory, mut done, mut seen) = (Vec::new(), 0u64, BTreeMap::new());
    progress(0, total);
    for (name, hashed) in sources {
        let (sha256, size) = match hashed {
            Ok(hashed) => hashed,
            Err(refusal) => {
                inventory.push(skipped(name, format!("it {refusal}")));
                continue;
            }
        };
        let before = done;
        done = done.saturating_add(size);
        let held = |counted| SourceSummary {
            source: name.clone(),
            sha256: Some(sha256),
            size: Some(size),
            ..counted
        };
        let source = case
            .as_skipped(name)
            .is_none()
            .then(|| case.source(name, materials)?.map_err(failed))
            .transpose()?;
        // Two machines may each have the same file, and two users the same history.
        let whose = source.as_ref().map(|source| (Vec::from_iter(source.digests()), source.origin.owner()));
        let first = *seen.entry((sha256, whose)).or_insert(name);
        if first != name {
            inventory.push(held(skipped(name, format!("it has the same bytes as {first}"))));
            continue;
        }
        let Some(source) = source else {
            let readings = case.as_skipped(name).into_iter().flat_map(|skipped| skipped.readings());
            inventory
                .extend(readings.map(|reading| held(SourceSummary { reading, ..SourceSummary::default() })));
            continue;
        };
        let (mut batch, mut summaries) = (Vec::new(), Vec::<(SourceSummary, Survey)>::new());
        let readings = evlock_artifacts::read(&source, &case.options, &mut |record| {
            let member = &record.position.member;
            let is_new = summaries.last().is_none_or(|(last, _)| last.reading.member != *member);
            if is_new || batch.len() == BATCH {
                materials.keep_going()?;
                progress(
                    before.saturating_add(if member.is_none() { record.position.bytes.start } else { 0 }),
                    total,
                );
                send(Piece::Records(take(&mut batch)))?;
            }
            if is_new {
                let unit = unit_name(&source, member.as_deref());
                send(Piece::Unit(Unit { name: unit, source: name.clone(), member: member.clone() }))?;
                let reading = ReadSummary { member: member.clone(), ..ReadSummary::default() };
                summaries.push((SourceSummary { reading, ..SourceSummary::default() }, Survey::default()));
            }
            if let Some((summary, survey)) = summaries.last_mut() {
                count(summary, &record);
                survey.add(&record);
            }
            let keys = keys::of_record(&record).collect();
            batch.push((record, keys));
            Ok(())
        })?;
        send(Piece::Records(batch))?;
        let mut summaries: BTreeMap<_, _> =
            summaries.into_iter().map(|read| (read.0.reading.member.clone(), read)).collect();
        inventory.extend(readings.into_iter().map(|reading| {
            let (counted, survey) = summaries.remove(&reading.member).unwrap_or_default();
            logs.extend(survey.finish(name, &reading, case.hits.as_ref() == Some(name)));
            held(SourceSummary { reading, ..counted })
        }));
    }
    Ok((inventory, logs))
}

fn count(summary: &mut SourceSummary, record: &Record) {
    summary.redacted += u64::from(record.get(Field::Redacted).is_some());
    if let Some(time) = record.time {
        summary.without_zone += u64::from(!time.has_zone);
        summary.first = Some(summary.first.map_or(time.at, |first| first.min(time.at)));
        summary.last = summary.last.max(Some(time.at));
    }
}

fn write_all(connection: &Connection, pieces: Receiver<Piece>) -> rusqlite::Result<Layout> {
    let mut insert = connection.prepare(INSERT)?;
    let (mut layout, mut number, mut postings) = (Layout::default(), 0, Vec::new());
    let (mut filter, mut keep_filter) =
        (Filter::default(), connection.prepare("INSERT INTO filters VALUES (?, ?)")?);
    for piece in pieces {
        let records = match piece {
            Piece::Records(records) => records,
            Piece::Unit(unit) => {
                layout.units.push(unit);
                continue;
            }
        };
        for (record, keys) in records {
            layout.insert(&mut insert, number, &record)?;
            postings.extend(keys.into_iter().map(|key| (key, number as u16)));
            if number as u16 == u16::MAX {
                write_segment(connection, number >> SEGMENT_BITS, &mut postings)?;
            }
            filter.add(&record);
            if (number + 1) % BLOCK == 0 {
                keep_filter.execute(params![number / BLOCK, take(&mut filter).stored()])?;
            }
            number += 1;
        }
    }
    keep_filter.execute(params![number / BLOCK, filter.stored()])?;
    write_segment(connection, number >> SEGMENT_BITS, &mut postings)?;
    Ok(layout)
}

fn write_segment(
    connection: &Connection,
    segment: i64,
    postings: &mut Vec<(Key, u16)>,
) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO postings VALUES (?, ?, ?)")?;
    postings.sort_unstable();
    postings.dedup();
    for same_key in postings.chunk_by(|a, b| a.0 == b.0) {
        let places: Vec<u8> = same_key.iter().flat_map(|(_, place)| place.to_le_bytes()).collect();
        insert.execute(params![same_key[0].0, segment, places])?;
    }
    postings.clear();
    Ok(())
}
