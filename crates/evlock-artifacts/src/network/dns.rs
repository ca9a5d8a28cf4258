//! DNS messages on the wire.

use std::net::{Ipv4Addr, Ipv6Addr};

use simple_dns::{Name, OPCODE, Packet, PacketFlag, header_buffer, rdata::RData};

use crate::guard::guarded;

const CODES: [&str; 6] = ["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"];
const HEADER: usize = 12;
const RESERVED_FLAG: u8 = 0x40;
/// Any type, of any class.
const ANY_QUESTION: [u8; 4] = [0, 255, 0, 255];

pub(super) struct Message {
    pub name: String,
    /// Absent in a query.
    pub code: Option<&'static str>,
    /// An address, an alias, or `other` for an answer that is neither.
    pub answers: Vec<String>,
}

/// A dot within a label must not pass for the border between two.
fn dotted(name: &Name<'_>) -> String {
    Vec::from_iter(name.as_bytes().map(|label| String::from_utf8_lossy(label).replace('.', "%2e"))).join(".")
}

/// Whether it is a standard query or its answer, with one question.
pub(super) fn is_lookup(bytes: &[u8]) -> bool {
    header_buffer::opcode(bytes) == Ok(OPCODE::StandardQuery) && header_buffer::questions(bytes) == Ok(1)
}

/// The parser refuses a whole message over parts that no record uses: a reserved flag, the sections after
/// the answers, or a type of question that it does not know, such as SSHFP.
fn without_unused_parts(bytes: &[u8]) -> Option<Vec<u8>> {
    let next_label =
        |&at: &usize| bytes.get(at).filter(|&&length| length > 0).map(|&length| at + 1 + usize::from(length));
    let name_end = std::iter::successors(Some(HEADER), next_label).last()? + 1;
    let mut plain = bytes.to_vec();
    plain.get_mut(name_end..name_end + ANY_QUESTION.len())?.copy_from_slice(&ANY_QUESTION);
    plain[3] &= !RESERVED_FLAG;
    plain[8..HEADER].fill(0);
    Some(plain)
}

/// Nothing if its question or an answer is cut or damaged.
pub(super) fn parse(bytes: &[u8]) -> Option<Message> {
    let plain = without_unused_parts(bytes)?;
    let packet = guarded(|| Packet::parse(&plain))?.ok()?;
    let code = CODES.get(packet.rcode() as usize).unwrap_or(&"ERROR");
    let answers = packet.answers.iter().map(|answer| match &answer.rdata {
        RData::A(v4) => Ipv4Addr::from(v4.address).to_string(),
        RData::AAAA(v6) => Ipv6Addr::from(v6.address).to_string(),
        RData::CNAME(alias) => dotted(alias),
        _ => "other".into(),
    });
    Some(Message {
        name: dotted(&packet.questions.first()?.qname),
        code: packet.has_flags(PacketFlag::RESPONSE).then_some(code),
        answers: answers.collect(),
    })
}
