//! Joins the packets of a capture into connections, and reads the DNS among them.

use std::{net::SocketAddr, ops::Range};

use etherparse::{EtherType, LaxNetSlice, LaxSlicedPacket, TcpSlice, TransportSlice};
use evlock_core::Result;
use rustc_hash::FxHashMap;

use super::{
    capture::{self, Packet},
    describe_answer, dns,
};
use crate::{
    Field, Kind, Record, Source, Time,
    format::{Format, Part},
    output::Output,
    time::from_unix,
};

const MOST_RECORDS: usize = 1_000_000;
const DNS_PORT: u16 = 53;

pub(crate) struct Capture;

impl Capture {
    pub fn recognise(magic: &[u8]) -> bool {
        capture::is_capture(magic)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The capture began after the handshake, so it is not known who the client is.
    Unseen,
    Asked,
    /// With the server's first sequence number.
    Accepted(u32),
    Established,
    Refused,
}

struct Flow {
    client: SocketAddr,
    server: SocketAddr,
    is_tcp: bool,
    stage: Stage,
    first_sequence: u32,
    /// For TCP, how far the client has sent and how far the server has acknowledged.
    sent: u64,
    acknowledged: u64,
    time: Option<Time>,
    last_seen: Option<Time>,
    bytes: Range<u64>,
    first_packet: u64,
}

impl Flow {
    /// The count of payload bytes before `sequence`, which wraps every 4 GiB.
    fn offset(&self, sequence: u32) -> u64 {
        let expected = self.first_sequence.wrapping_add(1).wrapping_add(self.sent as u32);
        self.sent.saturating_add_signed(i64::from(sequence.wrapping_sub(expected) as i32))
    }

    fn take_segment(&mut self, tcp: &TcpSlice, from_client: bool) {
        let acknowledges = |first: u32| {
            tcp.ack() && (1..=1 << 20).contains(&tcp.acknowledgment_number().wrapping_sub(first))
        };
        self.stage = match self.stage {
            Stage::Asked if !from_client && tcp.rst() => Stage::Refused,
            Stage::Asked | Stage::Refused
                if !from_client && tcp.syn() && acknowledges(self.first_sequence) =>
            {
                Stage::Accepted(tcp.sequence_number())
            }
            Stage::Accepted(first) if from_client && !tcp.rst() && acknowledges(first) => Stage::Established,
            stage => stage,
        };
        if self.stage != Stage::Established {
            return;
        }
        if from_client && !tcp.payload().is_empty() {
            self.sent = self.sent.max(self.offset(tcp.sequence_number()) + tcp.payload().len() as u64);
        } else if !from_client && tcp.ack() {
            self.acknowledged = self.acknowledged.max(self.offset(tcp.acknowledgment_number()));
        }
    }

    fn record(&self) -> Record {
        let mut record = between(Kind::Connection, self.client, self.is_tcp, self.time, self.first_packet);
        record.set(Field::Ip, &*self.server.ip().to_string());
        record.set(Field::Port, &*self.server.port().to_string());
        record.set_time(Field::Until, self.last_seen.map(|time| time.at));
        match self.stage {
            Stage::Unseen => record.set(Field::Detail, "no handshake in the capture"),
            Stage::Asked | Stage::Accepted(_) => record.set(Field::Outcome, "attempted"),
            Stage::Refused => record.set(Field::Outcome, "rejected"),
            Stage::Established => record.set(Field::Outcome, "established"),
        };
        if !self.is_tcp || self.stage == Stage::Established {
            let count = if self.is_tcp { self.sent.min(self.acknowledged) } else { self.sent };
            record.set(Field::BytesOut, &*count.to_string());
        }
        record
    }
}

fn between(kind: Kind, client: SocketAddr, is_tcp: bool, time: Option<Time>, packet: u64) -> Record {
    let mut record = Record { time, locator: Some(format!("packet {packet}")), ..Record::new(kind) };
    record.set(Field::SourceIp, &*client.ip().to_string());
    record.set(Field::SourcePort, &*client.port().to_string());
    record.set(Field::Protocol, if is_tcp { "tcp" } else { "udp" });
    record
}

/// The packet above its link layer; an error names a layer that is not read.
fn sliced<'a>(packet: &Packet<'a>) -> Result<Option<LaxSlicedPacket<'a>>, u16> {
    let after_type = |at: usize, length: usize| {
        let kind = u16::from_be_bytes(*packet.data.get(at..)?.first_chunk()?);
        Some(LaxSlicedPacket::from_ether_type(EtherType(kind), packet.data.get(length..)?))
    };
    let after = |length: usize| LaxSlicedPacket::from_ip(packet.data.get(length..)?).ok();
    Ok(match packet.link {
        1 => LaxSlicedPacket::from_ethernet(packet.data).ok(),
        0 | 108 => after(4),
        12 | 14 | 101 | 228 | 229 => after(0),
        113 => after_type(14, 16),
        276 => after_type(0, 20),
        link => return Err(link),
    })
}

#[derive(Default)]
struct Table {
    /// How many records it may hold.
    room: usize,
    packets: u64,
    flows: Vec<Flow>,
    latest: FxHashMap<(SocketAddr, SocketAddr, bool), usize>,
    lookups: Vec<(Range<u64>, Record)>,
}

impl Table {
    fn take(&mut self, packet: &Packet, out: &mut Output) {
        self.packets += 1;
        out.at_byte(packet.bytes.start);
        let sliced = match sliced(packet) {
            Ok(sliced) => sliced,
            Err(link) => return out.lose(1, format!("packets of link type {link} are not read")),
        };
        let (from, to) = match sliced.as_ref().and_then(|sliced| sliced.net.as_ref()) {
            Some(LaxNetSlice::Ipv4(ip)) => {
                (ip.header().source_addr().into(), ip.header().destination_addr().into())
            }
            Some(LaxNetSlice::Ipv6(ip)) => {
                (ip.header().source_addr().into(), ip.header().destination_addr().into())
            }
            Some(_) => return,
            None => return out.note("a packet holds no IP that is read"),
        };
        let (ports, payload, tcp) = match sliced.as_ref().and_then(|sliced| sliced.transport.as_ref()) {
            Some(TransportSlice::Tcp(tcp)) => {
                ((tcp.source_port(), tcp.destination_port()), tcp.payload(), Some(tcp))
            }
            Some(TransportSlice::Udp(udp)) => {
                ((udp.source_port(), udp.destination_port()), udp.payload(), None)
            }
            _ => {
                return out.note(
                    "a packet is a fragment, a tunnel, or neither TCP nor UDP, and joins no connection",
                );
            }
        };
        if self.flows.len() + self.lookups.len() >= self.room {
            return out.lose(
                1,
                format!("packets after the first {MOST_RECORDS} connections and look-ups are not read"),
            );
        }
        let (from, to) = (SocketAddr::new(from, ports.0), SocketAddr::new(to, ports.1));
        let time = packet.nanoseconds.and_then(|nanoseconds| from_unix(nanoseconds, "began"));
        self.follow(packet, (from, to), tcp, payload.len() as u64, time);
        // Over TCP, a message follows its length.
        let message = payload
            .get(if tcp.is_some() { 2 } else { 0 }..)
            .filter(|_| ports.0 == DNS_PORT || ports.1 == DNS_PORT);
        let Some(bytes) = message.filter(|bytes| dns::is_lookup(bytes)) else { return };
        if let Some(message) = dns::parse(bytes) {
            let client = if message.code.is_some() { to } else { from };
            let mut record = between(Kind::Dns, client, tcp.is_some(), time, self.packets);
            record.set(Field::Domain, &*message.name);
            if message.code.is_some() {
                describe_answer(&mut record, message.code, message.answers.iter().map(String::as_str));
            }
            self.lookups.push((packet.bytes.clone(), record));
        } else {
            out.lose(1, "a DNS message is cut, damaged, or has a name that is too long");
        }
    }

    fn follow(
        &mut self,
        packet: &Packet,
        ends: (SocketAddr, SocketAddr),
        tcp: Option<&TcpSlice>,
        length: u64,
        time: Option<Time>,
    ) {
        let (from, to) = ends;
        let key = (from.min(to), from.max(to), tcp.is_some());
        let opening = tcp.filter(|tcp| tcp.syn() && !tcp.ack()).map(TcpSlice::sequence_number);
        let continues = |index: &usize| {
            let flow = &self.flows[*index];
            opening.is_none_or(|sequence| flow.stage != Stage::Unseen && flow.first_sequence == sequence)
        };
        let index = self.latest.get(&key).copied().filter(continues).unwrap_or(self.flows.len());
        if index == self.flows.len() {
            self.latest.insert(key, index);
            let stage = if tcp.is_none() || opening.is_some() { Stage::Asked } else { Stage::Unseen };
            let (client, server) =
                if stage == Stage::Unseen && from.port() < to.port() { (to, from) } else { ends };
            self.flows.push(Flow {
                client,
                server,
                is_tcp: tcp.is_some(),
                stage,
                first_sequence: opening.unwrap_or_default(),
                sent: 0,
                acknowledged: 0,
                time,
                last_seen: time,
                bytes: packet.bytes.clone(),
                first_packet: self.packets,
            });
        }
        let flow = &mut self.flows[index];
        flow.bytes.end = packet.bytes.end;
        flow.last_seen = time.or(flow.last_seen);
        match tcp {
            Some(tcp) => flow.take_segment(tcp, from == flow.client),
            None if from == flow.client => flow.sent += length,
            None => flow.stage = Stage::Established,
        }
    }
}

impl Format for Capture {
    fn name(&self) -> String {
        "packet capture".into()
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, _: &Part, out: &mut Output) -> Result<()> {
        let mut table = Table { room: MOST_RECORDS, ..Table::default() };
        capture::each_packet(&source.evidence, &mut |packet, out| table.take(&packet, out), out)?;
        for flow in &table.flows {
            out.bytes = flow.bytes.clone();
            out.emit(flow.record(), 0)?;
        }
        for (bytes, record) in table.lookups {
            out.bytes = bytes;
            out.emit(record, 1)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use etherparse::PacketBuilder;

    use super::*;
    use crate::Options;

    #[test]
    fn packets_past_the_room_for_records_are_lost() {
        let (options, mut sink) = (Options::default(), |_| Ok(()));
        let (mut table, mut out) =
            (Table { room: 3, ..Table::default() }, Output::new(None, &options, &mut sink));
        for port in 5000..5005 {
            let mut data = Vec::new();
            PacketBuilder::ipv4([10, 0, 0, 1], [192, 0, 2, 1], 64)
                .udp(port, 123)
                .write(&mut data, b"")
                .unwrap();
            table.take(&Packet { data: &data, link: 101, nanoseconds: None, bytes: 0..0 }, &mut out);
        }
        let reading = out.finish(None);
        assert_eq!((table.flows.len(), reading.lost), (3, 2));
        assert!(reading.notes[0].contains("after the first 1000000"));
    }
}
