//! DNS messages on the wire.

use std::net::IpAddr;

const CODES: [&str; 6] = ["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"];
/// More labels and pointers than any name has; a loop of pointers ends here.
const MOST_STEPS: usize = 256;

pub(super) struct Message {
    pub name: String,
    /// Absent in a query.
    pub code: Option<&'static str>,
    /// An address, an alias, or `other` for an answer that is neither.
    pub answers: Vec<String>,
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(usize::from(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?)))
}

/// The name at `at`, and where it ends.
fn name(bytes: &[u8], mut at: usize) -> Option<(String, usize)> {
    let (mut labels, mut end) = (Vec::new(), None);
    for _ in 0..MOST_STEPS {
        match usize::from(*bytes.get(at)?) {
            0 => return Some((labels.join("."), end.unwrap_or(at + 1))),
            length @ 1..64 => {
                // A dot within a label must not pass for the border between two.
                labels.push(String::from_utf8_lossy(bytes.get(at + 1..at + 1 + length)?).replace('.', "%2e"));
                at += 1 + length;
            }
            0xc0.. => {
                end.get_or_insert(at + 2);
                at = number(bytes, at)? & 0x3fff;
            }
            _ => return None,
        }
    }
    None
}

/// Whether it is a standard query or its answer, with one question.
pub(super) fn is_lookup(bytes: &[u8]) -> bool {
    number(bytes, 2).is_some_and(|flags| flags & 0x7800 == 0) && number(bytes, 4) == Some(1)
}

/// Nothing if the question cannot be read.
pub(super) fn parse(bytes: &[u8]) -> Option<Message> {
    let flags = number(bytes, 2)?;
    let (asked, end) = name(bytes, 12)?;
    let code = (flags & 0x8000 != 0).then(|| *CODES.get(flags & 0xf).unwrap_or(&"ERROR"));
    let mut at = end + 4;
    let answer = |_| {
        let end = name(bytes, at)?.1;
        let data = bytes.get(end + 10..end + 10 + number(bytes, end + 8)?)?;
        at = end + 10 + data.len();
        Some(match number(bytes, end)? {
            1 => IpAddr::from(<[u8; 4]>::try_from(data).ok()?).to_string(),
            5 => name(bytes, end + 10).map_or("other".into(), |(alias, _)| alias),
            28 => IpAddr::from(<[u8; 16]>::try_from(data).ok()?).to_string(),
            _ => "other".into(),
        })
    };
    Some(Message { name: asked, code, answers: (0..number(bytes, 6)?).map_while(answer).collect() })
}
