//! The packets of a pcap or pcapng file.

use std::{borrow::Cow, ops::Range};

use evlock_core::{Evidence, Result};

use crate::output::Output;

const LARGEST_PACKET: u64 = 1 << 20;
const LARGEST_BLOCK: u64 = 16 << 20;
const WINDOW: u64 = 256 << 10;
const SECTION: &[u8] = b"\x0a\x0d\x0d\x0a";
/// After damage, a header is believed only if its time is this near to the last one.
const NEAR_SECONDS: u64 = 86_400;

pub(super) struct Packet<'a> {
    pub data: &'a [u8],
    pub link: u16,
    pub nanoseconds: Option<i128>,
    pub bytes: Range<u64>,
}

pub(super) type Visit<'v> = &'v mut dyn FnMut(Packet, &mut Output);

/// Whether it is big-endian, and the nanoseconds in its unit of time.
fn classic_magic(magic: &[u8]) -> Option<(bool, i128)> {
    match magic.get(..4)? {
        b"\xd4\xc3\xb2\xa1" => Some((false, 1000)),
        b"\xa1\xb2\xc3\xd4" => Some((true, 1000)),
        b"\x4d\x3c\xb2\xa1" => Some((false, 1)),
        b"\xa1\xb2\x3c\x4d" => Some((true, 1)),
        _ => None,
    }
}

pub(super) fn is_capture(magic: &[u8]) -> bool {
    classic_magic(magic).is_some() || magic.starts_with(SECTION)
}

struct File<'a> {
    evidence: &'a Evidence,
    window: Cow<'a, [u8]>,
    base: u64,
    is_big_endian: bool,
}

impl File<'_> {
    /// Fewer bytes at the end of the file.
    fn bytes(&mut self, range: Range<u64>) -> Result<&[u8]> {
        let end = range.end.min(self.evidence.size());
        let start = range.start.min(end);
        if start < self.base || end > self.base + self.window.len() as u64 {
            (self.window, self.base) = (self.evidence.read(start..end.max(start + WINDOW))?, start);
        }
        Ok(&self.window[(start - self.base) as usize..(end - self.base) as usize])
    }

    fn number(&mut self, at: u64, width: u64) -> Result<u64> {
        let is_big_endian = self.is_big_endian;
        let bytes = self.bytes(at..at + width)?.iter();
        let shift_in = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        Ok(if is_big_endian { bytes.fold(0, shift_in) } else { bytes.rev().fold(0, shift_in) })
    }

    fn classic(&mut self, unit: i128, visit: Visit, out: &mut Output) -> Result<()> {
        let link = self.number(20, 4)? as u16;
        let (mut at, mut last_second, mut is_lost) = (24, None, false);
        while at < self.evidence.size() {
            let (second, fraction) = (self.number(at, 4)?, self.number(at + 4, 4)?);
            let (kept, sent) = (self.number(at + 8, 4)?, self.number(at + 12, 4)?);
            let end = at + 16 + kept;
            let is_likely = || {
                (14..=sent).contains(&kept)
                    && sent <= LARGEST_PACKET
                    && i128::from(fraction) * unit < 1_000_000_000
                    && last_second.is_none_or(|last: u64| last.abs_diff(second) < NEAR_SECONDS)
            };
            if kept == 0 || kept > LARGEST_PACKET || end > self.evidence.size() || is_lost && !is_likely() {
                lose_once(&mut is_lost, at, out);
                at += 1;
                continue;
            }
            let nanoseconds = Some(i128::from(second) * 1_000_000_000 + i128::from(fraction) * unit);
            visit(Packet { data: self.bytes(at + 16..end)?, link, nanoseconds, bytes: at..end }, out);
            (at, last_second, is_lost) = (end, Some(second), false);
        }
        Ok(())
    }

    fn blocks(&mut self, visit: Visit, out: &mut Output) -> Result<()> {
        let (mut at, mut interfaces, mut is_lost) = (0, Vec::new(), false);
        while at < self.evidence.size() {
            if self.bytes(at..at + 4)? == SECTION {
                self.is_big_endian = self.bytes(at + 8..at + 9)? == b"\x1a";
                interfaces.clear();
            }
            let (kind, length) = (self.number(at, 4)?, self.number(at + 4, 4)?);
            let end = at + length;
            let is_sized =
                (12..=LARGEST_BLOCK).contains(&length) && length % 4 == 0 && end <= self.evidence.size();
            if !is_sized || is_lost && kind != 6 || self.number(end - 4, 4)? != length {
                lose_once(&mut is_lost, at, out);
                at += 1;
                continue;
            }
            match kind {
                1 => interfaces
                    .push((self.number(at + 8, 2)? as u16, self.ticks_per_second(at + 16..end - 4)?)),
                2 | 6 => {
                    let interface =
                        interfaces.get(self.number(at + 8, if kind == 2 { 2 } else { 4 })? as usize).copied();
                    let ticks = i128::from(self.number(at + 12, 4)? << 32 | self.number(at + 16, 4)?);
                    let data = at + 28..at + 28 + self.number(at + 20, 4)?;
                    match interface.filter(|_| data.end <= end && data.end - data.start <= LARGEST_PACKET) {
                        Some((link, rate)) => {
                            let nanoseconds = rate.map(|rate| ticks * 1_000_000_000 / rate);
                            visit(Packet { data: self.bytes(data)?, link, nanoseconds, bytes: at..end }, out);
                        }
                        None => lose_once(&mut false, at, out),
                    }
                }
                3 if length > LARGEST_PACKET => lose_once(&mut false, at, out),
                3 => {
                    let link = interfaces.first().map_or(1, |(link, _)| *link);
                    visit(
                        Packet {
                            data: self.bytes(at + 12..end - 4)?,
                            link,
                            nanoseconds: None,
                            bytes: at..end,
                        },
                        out,
                    );
                }
                _ => {}
            }
            (at, is_lost) = (end, false);
        }
        Ok(())
    }

    fn ticks_per_second(&mut self, options: Range<u64>) -> Result<Option<i128>> {
        let mut at = options.start;
        while at + 4 < options.end {
            if self.number(at, 2)? == 9 {
                let resolution = self.number(at + 4, 1)? as u32;
                return Ok(if resolution < 128 { 10i128 } else { 2 }.checked_pow(resolution % 128));
            }
            at += 4 + self.number(at + 2, 2)?.next_multiple_of(4);
        }
        Ok(Some(1_000_000))
    }
}

fn lose_once(is_lost: &mut bool, at: u64, out: &mut Output) {
    if !std::mem::replace(is_lost, true) {
        out.at_byte(at);
        out.lose(1, format!("a packet is cut, damaged or larger than {} MiB", LARGEST_PACKET >> 20));
    }
}

pub(super) fn each_packet(evidence: &Evidence, visit: Visit, out: &mut Output) -> Result<()> {
    let classic = classic_magic(&evidence.read(0..4)?);
    let is_big_endian = classic.is_some_and(|(is_big_endian, _)| is_big_endian);
    let mut file = File { evidence, window: Cow::default(), base: 0, is_big_endian };
    match classic {
        Some(_) if evidence.size() < 24 => out.lose(1, "the file is cut within its header"),
        Some((_, unit)) => file.classic(unit, visit, out)?,
        None => file.blocks(visit, out)?,
    }
    Ok(())
}
