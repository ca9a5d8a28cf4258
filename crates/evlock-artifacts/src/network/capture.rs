//! The packets of a pcap or pcapng file.

use std::{borrow::Cow, ops::Range};

use evlock_core::{Evidence, Result};
use pcap_parser::{
    Block, EPB_MAGIC, LegacyPcapBlock, PcapHeader, SHB_MAGIC, nom, parse_block_be, parse_block_le,
    parse_pcap_frame, parse_pcap_frame_be, parse_pcap_frame_modified, parse_pcap_header,
    parse_unknownblock_be, parse_unknownblock_le, traits::PcapNGPacketBlock,
};

use crate::output::Output;

const LARGEST_PACKET: usize = 1 << 20;
/// With room for its header.
const LARGEST_FRAME: usize = LARGEST_PACKET + 24;
const LARGEST_BLOCK: usize = 16 << 20;
/// The kind of block that held packets before the enhanced one. The parser does not read it.
const OBSOLETE_PACKET: u32 = 2;
/// After damage, a header is believed only if its time is this near to the last one.
const NEAR_SECONDS: u32 = 86_400;
const NANOSECONDS: i128 = 1_000_000_000;

pub(super) struct Packet<'a> {
    pub data: &'a [u8],
    pub link: u16,
    pub nanoseconds: Option<i128>,
    pub bytes: Range<u64>,
}

pub(super) type Visit<'v> = &'v mut dyn FnMut(Packet, &mut Output);

fn begins_section(bytes: &[u8]) -> bool {
    bytes.starts_with(&SHB_MAGIC.to_le_bytes())
}

pub(super) fn is_capture(magic: &[u8]) -> bool {
    begins_section(magic) || magic.len() >= 4 && !matches!(parse_pcap_header(magic), Err(nom::Err::Error(_)))
}

/// A place in the file. It goes on past damage, which the library's own readers do not.
struct Cursor<'a> {
    evidence: &'a Evidence,
    window: Cow<'a, [u8]>,
    base: u64,
    at: u64,
    is_lost: bool,
}

impl Cursor<'_> {
    /// Whether any bytes are left. The next `most` of them are then at hand.
    fn fill(&mut self, most: usize) -> Result<bool> {
        let wanted = (self.at + most as u64).min(self.evidence.size());
        if wanted > self.base + self.window.len() as u64 {
            (self.window, self.base) = (self.evidence.read(self.at..self.at + 2 * most as u64)?, self.at);
        }
        Ok(self.at < wanted)
    }

    fn ahead(&self, most: usize) -> &[u8] {
        let rest = &self.window[(self.at - self.base) as usize..];
        &rest[..rest.len().min(most)]
    }

    fn advance(&mut self, length: usize) {
        (self.at, self.is_lost) = (self.at + length as u64, false);
    }

    /// Tries the next byte. A stretch of damage counts once.
    fn stumble(&mut self, out: &mut Output) {
        if !self.is_lost {
            lose_packet(self.at, out);
        }
        (self.at, self.is_lost) = (self.at + 1, true);
    }

    fn frames(&mut self, header: &PcapHeader, visit: Visit, out: &mut Output) -> Result<()> {
        let unit = if header.is_nanosecond_precision() { 1 } else { 1000 };
        let parse = match header {
            _ if header.is_modified_format() => parse_pcap_frame_modified,
            _ if header.is_bigendian() => parse_pcap_frame_be,
            _ => parse_pcap_frame,
        };
        let mut last_second = None;
        while self.fill(LARGEST_FRAME)? {
            let is_likely = |frame: &LegacyPcapBlock| {
                (14..=frame.origlen).contains(&frame.caplen)
                    && frame.origlen as usize <= LARGEST_PACKET
                    && i128::from(frame.ts_usec) * unit < NANOSECONDS
                    && last_second.is_none_or(|last: u32| last.abs_diff(frame.ts_sec) < NEAR_SECONDS)
            };
            let bytes = self.ahead(LARGEST_FRAME);
            let parsed = parse(bytes).ok().filter(|(_, frame)| {
                (1..=LARGEST_PACKET).contains(&frame.data.len()) && (!self.is_lost || is_likely(frame))
            });
            let Some((rest, frame)) = parsed else {
                self.stumble(out);
                continue;
            };
            let length = bytes.len() - rest.len();
            let nanoseconds = Some(i128::from(frame.ts_sec) * NANOSECONDS + i128::from(frame.ts_usec) * unit);
            let (link, bytes) = (header.network.0 as u16, self.at..self.at + length as u64);
            visit(Packet { data: frame.data, link, nanoseconds, bytes }, out);
            last_second = Some(frame.ts_sec);
            self.advance(length);
        }
        Ok(())
    }

    fn blocks(&mut self, visit: Visit, out: &mut Output) -> Result<()> {
        let mut section = Section::default();
        while self.fill(LARGEST_BLOCK)? {
            let bytes = self.ahead(LARGEST_BLOCK);
            if begins_section(bytes) {
                section = Section { is_big_endian: bytes.get(8) == Some(&0x1a), ..Section::default() };
            }
            match section.frame(bytes).filter(|&(kind, _)| !self.is_lost || kind == EPB_MAGIC) {
                Some((kind, length)) => {
                    if kind == OBSOLETE_PACKET {
                        out.at_byte(self.at);
                        out.lose(
                            1,
                            "packet blocks of the obsolete kind are not read; save the capture again",
                        );
                    } else if section.take(&bytes[..length], self.at, visit, out).is_none() {
                        lose_packet(self.at, out);
                    }
                    self.advance(length);
                }
                None => self.stumble(out),
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Section {
    is_big_endian: bool,
    /// The link type of each, and its ticks in a second.
    interfaces: Vec<(u16, Option<i128>)>,
}

impl Section {
    /// The kind and the length of the block that `bytes` begin with, if its two lengths agree.
    fn frame(&self, bytes: &[u8]) -> Option<(u32, usize)> {
        let parse = if self.is_big_endian { parse_unknownblock_be } else { parse_unknownblock_le };
        let (_, block) = parse(bytes).ok()?;
        let kind = if self.is_big_endian { block.block_type.swap_bytes() } else { block.block_type };
        (block.block_len1 == block.block_len2 && block.block_len1.is_multiple_of(4))
            .then_some((kind, block.block_len1 as usize))
    }

    /// Nothing if the block is damaged.
    fn take(&mut self, block: &[u8], at: u64, visit: Visit, out: &mut Output) -> Option<()> {
        let parse = if self.is_big_endian { parse_block_be } else { parse_block_le };
        let parsed = parse(block).ok()?.1;
        let (data, link, nanoseconds) = match &parsed {
            Block::InterfaceDescription(interface) => {
                // The library's `ts_resolution` refuses every power of two.
                let base = if interface.if_tsresol < 128 { 10i128 } else { 2 };
                let rate = base.checked_pow(u32::from(interface.if_tsresol % 128));
                self.interfaces.push((interface.linktype.0 as u16, rate));
                return Some(());
            }
            Block::EnhancedPacket(packet) => {
                let &(link, rate) = self.interfaces.get(packet.if_id as usize)?;
                let ticks = i128::from(packet.ts_high) << 32 | i128::from(packet.ts_low);
                (packet.packet_data(), link, rate.map(|rate| ticks * NANOSECONDS / rate))
            }
            Block::SimplePacket(packet) => (packet.packet_data(), self.interfaces.first()?.0, None),
            _ => return Some(()),
        };
        (data.len() <= LARGEST_PACKET)
            .then(|| visit(Packet { data, link, nanoseconds, bytes: at..at + block.len() as u64 }, out))
    }
}

fn lose_packet(at: u64, out: &mut Output) {
    out.at_byte(at);
    out.lose(1, format!("a packet is cut, damaged or larger than {} MiB", LARGEST_PACKET >> 20));
}

pub(super) fn each_packet(evidence: &Evidence, visit: Visit, out: &mut Output) -> Result<()> {
    let start = evidence.read(0..24)?;
    let cursor = |at| Cursor { evidence, window: Cow::default(), base: 0, at, is_lost: false };
    match parse_pcap_header(&start) {
        Ok((_, header)) => cursor(header.size() as u64).frames(&header, visit, out)?,
        Err(_) if begins_section(&start) => cursor(0).blocks(visit, out)?,
        Err(_) => out.lose(1, "the file is cut within its header"),
    }
    Ok(())
}
