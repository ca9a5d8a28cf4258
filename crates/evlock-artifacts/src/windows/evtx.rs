//! EVTX files, chunk by chunk. The file's header is not trusted, since a log that was not closed holds
//! more chunks than it says.

use std::sync::Arc;

use evlock_core::Result;
use evtx::{EvtxChunkData, ParserSettings};

use crate::{
    Source,
    flat::Flat,
    format::{Format, Part},
    guard::guarded,
    output::Output,
};

const FILE_HEADER: u64 = 4096;
const CHUNK: u64 = 65536;
const RECORD_HEADER: u64 = 24;
/// A record ends with a copy of its size.
const RECORD_TRAILER: u64 = 4;
const CHUNK_MAGIC: &[u8] = b"ElfChnk\0";
const RECORD_MAGIC: &[u8] = b"**\0\0";

pub(crate) struct Evtx;

impl Format for Evtx {
    fn name(&self) -> String {
        "EVTX".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let settings = Arc::new(ParserSettings::new().indent(false));
        let first = FILE_HEADER + part.bytes.start.saturating_sub(FILE_HEADER) / CHUNK * CHUNK;
        if source.evidence.size() < FILE_HEADER {
            out.at_byte(source.evidence.size());
            out.lose(1, "the file is cut within its header");
        }
        for start in (first..part.bytes.end).step_by(CHUNK as usize) {
            let bytes = source.evidence.read(start..start + CHUNK)?;
            if bytes.iter().any(|byte| *byte != 0) {
                read_chunk(bytes.into_owned(), start, part, &settings, out)?;
            }
        }
        Ok(())
    }
}

fn read_chunk(
    mut bytes: Vec<u8>,
    start: u64,
    part: &Part,
    settings: &Arc<ParserSettings>,
    out: &mut Output,
) -> Result<()> {
    out.at_byte(start);
    let end = start + bytes.len() as u64;
    let marks = memchr::memmem::find_iter(&bytes, RECORD_MAGIC).count() as u64;
    bytes.resize(CHUNK as usize, 0);
    if !bytes.starts_with(CHUNK_MAGIC) {
        bytes[..CHUNK_MAGIC.len()].copy_from_slice(CHUNK_MAGIC);
        // With no checksum to vouch for them, the records may be left from an earlier log.
        let is_vouched = EvtxChunkData::new(bytes.clone(), false)
            .is_ok_and(|data| data.header.events_checksum != 0 && data.validate_data_checksum());
        if !is_vouched {
            out.lose(marks, "a chunk's header is damaged or missing");
            return Ok(());
        }
    }
    let (mut events, mut failures, mut promised, mut is_intact) = (Vec::new(), 0, 0, true);
    let finished = guarded(|| {
        let mut data = EvtxChunkData::new(bytes, false).ok()?;
        is_intact = part.item.is_some() || data.validate_checksum();
        let ids = data.header.last_event_record_id.checked_sub(data.header.first_event_record_id);
        promised = ids.filter(|ids| *ids < CHUNK / RECORD_HEADER && marks > 0).map_or(0, |ids| ids + 1);
        for record in data.parse(settings.clone()).ok()?.iter() {
            let Ok(record) = record else {
                failures += 1;
                continue;
            };
            let body = start + record.binxml_offset;
            let range = body - RECORD_HEADER..body + u64::from(record.binxml_size) + RECORD_TRAILER;
            if part.item.is_none() || range == part.bytes {
                match guarded(|| record.into_json().ok()).flatten().filter(|_| range.end <= end) {
                    Some(event) => events.push((range, event.data)),
                    None => failures += 1,
                }
            }
            if part.item.is_some() && !events.is_empty() {
                break;
            }
        }
        Some(())
    });
    let missing = promised.saturating_sub(events.len() as u64).max(failures);
    if finished.flatten().is_none() {
        out.lose(if promised > 0 { missing } else { marks }, "a chunk cannot be parsed");
    } else if missing > 0 {
        out.lose(
            missing,
            if end < start + CHUNK {
                "the file is cut within a chunk"
            } else {
                "a chunk has damaged records"
            },
        );
    } else if !is_intact {
        out.note("a chunk's checksum does not match; it was being written, or was changed later");
    }
    for (range, json) in events {
        out.at_byte(range.start);
        out.bytes = range;
        match Flat::from_json(&json) {
            Some(flat) => {
                let record = super::record(&flat, out);
                out.emit(record, 0)?;
            }
            None => out.lose(1, "a record is damaged"),
        }
    }
    Ok(())
}
