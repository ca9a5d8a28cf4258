//! `curl -v`: heads line by line after `>` and `<`, with curl's notes and perhaps the body among them.

use std::{ops::Range, sync::LazyLock};

use evlock_core::text::Derived;
use regex::bytes::Regex;

use super::{
    range_in,
    raw::{self, REQUEST_LINE, STATUS_LINE},
};
use crate::exchange::{Exchange, Message};

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?m-u){text}")).expect("a valid pattern")
}

/// The progress meter, or the body before, may stand at the start of its line.
static REQUEST: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"> {REQUEST_LINE}\r?\n> [A-Za-z-]+:")));
static RESPONSE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"< {STATUS_LINE}\r?$")));
static NOTE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"[{}] \[[0-9]+ bytes data\]\r?\n",
        r"|\* (?:Connection #[0-9]+ |Closing connection|shutting down connection|Leftovers after|TLSv1)[^\n]*\n",
        r"|\* (?:Ignoring the response|Issue another|Clear auth|Found bundle|Re-?using|Can not multiplex|  Trying|Connected to|Switch )[^\n]*\n",
        r"|\r *[0-9]+ +[0-9.]+[kMG]? +[0-9]+ [ 0-9.:kMG-]{40,}\n?",
    ))
});

pub(super) fn recognises(start: &[u8]) -> bool {
    let is_own = |found: regex::bytes::Match<'_>| !raw::recognises(&start[..found.start()]);
    REQUEST.find(start).or_else(|| RESPONSE.find(start)).is_some_and(is_own)
}

pub(super) fn exchanges(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut starts = Vec::from_iter(REQUEST.find_iter(bytes).map(|found| found.start()));
    if starts.is_empty() {
        starts.extend(RESPONSE.find_iter(bytes).map(|found| found.start()));
    }
    let ends = starts.iter().skip(1).copied().chain([bytes.len()]);
    starts.iter().zip(ends).map(|(&start, end)| start..end).collect()
}

/// The head whose first line is at `from`, and where it ends.
fn head(source: &Derived<'_>, from: usize) -> (Message, usize) {
    let (bytes, mut head) = (source.bytes(), source.derive());
    let (mark, mut end) = (bytes[from], from);
    for line in bytes[from..].split_inclusive(|&byte| byte == b'\n') {
        let range = range_in(bytes, line);
        match line.strip_prefix(&[mark]) {
            Some(rest) if rest.trim_ascii().is_empty() => {
                head.insert("\r\n");
                return (Message::new(head.finish()), range.end);
            }
            Some([b' ', ..]) => head.copy(range.start + 2..range.end),
            _ if line.starts_with(b"* ") || NOTE.is_match(line) => {}
            // With `-i`, each line is printed again.
            _ if bytes[..range.start].ends_with(line) => {}
            _ => break,
        }
        end = range.end;
    }
    (Message::new(head.finish()), end)
}

pub(super) fn exchange(source: &Derived<'_>) -> Exchange {
    let bytes = source.bytes();
    let request = bytes.starts_with(b">").then(|| head(source, 0).0.with_body(Derived::default()));
    if request.as_ref().is_some_and(|request| raw::is_interim(request.head.bytes())) {
        return Exchange::default();
    }
    let start = RESPONSE.find_iter(bytes).find(|line| !raw::is_interim(&line.as_bytes()[2..]));
    let response = start.map(|line| {
        let (message, mut at) = head(source, line.start());
        let mut body = source.derive();
        for note in NOTE.find_iter(&bytes[at..]).map(|note| range_in(bytes, note.as_bytes())) {
            body.copy(at..note.start);
            at = note.end;
        }
        body.copy(at..bytes.len());
        let body = body.finish();
        let is_printed_again = body.bytes().starts_with(message.head.bytes());
        let start = if is_printed_again { message.head_length() } else { 0 };
        let end = message.content_length().filter(|_| message.header("content-encoding").is_none());
        let end = end.map_or(usize::MAX, |length| start.saturating_add(length)).min(body.bytes().len());
        message.with_body(body.part(start..end))
    });
    Exchange { request, response }
}
