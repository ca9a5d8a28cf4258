//! HTTP messages one after another, as a proxy saves them, `curl -i` prints them or a tester pastes them.

use std::{ops::Range, sync::LazyLock};

use evlock_core::text::Derived;
use regex::bytes::Regex;

use super::{body::chunks, range_in};
use crate::exchange::{Exchange, Message};

pub(super) const REQUEST_LINE: &str = r"[A-Z]{3,20} [^ \r\n]+ HTTP/[0-9](?:\.[0-9])?";
pub(super) const STATUS_LINE: &str = r"HTTP/[0-9](?:\.[0-9])? [1-5][0-9]{2}(?: [^\r\n]*)?";

const LONGEST_START_LINE: usize = 16 << 10;

static START_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?m-u)^(?:\xEF\xBB\xBF)?({REQUEST_LINE}|{STATUS_LINE})[ \t]*\r?$"))
        .expect("a valid pattern")
});
static BLANK_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\n[ \t]*\r?\n").expect("a valid pattern"));
static HEADER_NEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\A\n[A-Za-z0-9-]+:").expect("a valid pattern"));

/// A message's head and body, as they are stored.
struct Frame {
    head: Range<usize>,
    body: Range<usize>,
    /// Nothing for a request.
    status: Option<u16>,
}

pub(super) fn recognises(start: &[u8]) -> bool {
    START_LINE.find_iter(start).any(|line| HEADER_NEXT.is_match(&start[line.end()..]))
}

/// A body need not end its last line, so a message may begin right at `from`.
fn next_start(bytes: &[u8], from: usize) -> Option<Range<usize>> {
    let line = START_LINE.captures(&bytes[from..])?.get(1)?;
    Some(from + line.start()..from + line.end())
}

fn frame(bytes: &[u8], from: usize) -> Option<Frame> {
    let line = next_start(bytes, from)?;
    let limit = next_start(bytes, line.end).map_or(bytes.len(), |next| next.start);
    let start = BLANK_LINE.find(&bytes[line.end..limit]).map_or(limit, |blank| line.end + blank.end());
    let head = Message::new(
        Derived::default().decoded_to(&bytes[line.start..start], evlock_core::text::Scale::Whole),
    );
    // A stated length is believed if a line ends or a message begins there; then no line of the body is a message.
    let stated = match head.is_chunked() {
        true => chunks(&bytes[start..]).map(|(_, end)| start + end),
        false => head.content_length().and_then(|length| start.checked_add(length)).filter(|&end| {
            let is_next = || {
                let rest = bytes[end..].trim_ascii_start();
                next_start(&rest[..rest.len().min(LONGEST_START_LINE)], 0).is_some_and(|next| next.start == 0)
            };
            // The body of a redirect that curl followed, or of a request that was pasted without it, is not there.
            let is_left_out = matches!(head.status(), None | Some(300..400))
                && limit < bytes.len()
                && bytes[start..limit].trim_ascii().is_empty();
            end <= bytes.len() && !is_left_out && (bytes[end..].trim_ascii().is_empty() || is_next())
        }),
    };
    Some(Frame { head: line.start..start, body: start..stated.unwrap_or(limit), status: head.status() })
}

/// Less the answers that only say to go on, or that a tunnel is open.
fn frames(bytes: &[u8]) -> impl Iterator<Item = Frame> {
    std::iter::successors(frame(bytes, 0), |last| frame(bytes, last.body.end))
        .filter(|frame| !is_interim(&bytes[frame.head.clone()]))
}

pub(super) fn is_interim(head: &[u8]) -> bool {
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii().to_ascii_lowercase();
    let status = line.split(|&byte| byte == b' ').nth(1);
    line.starts_with(b"connect ")
        || line.ends_with(b" connection established")
        || matches!(status, Some(b"100" | b"102" | b"103"))
}

pub(super) fn exchanges(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut ranges, mut unanswered) = (Vec::<Range<usize>>::new(), 0);
    for frame in frames(bytes) {
        match ranges.last_mut() {
            // After several requests in a row, nothing says which of them is answered.
            Some(last) if frame.status.is_some() && unanswered == 1 => last.end = frame.body.end,
            _ => ranges.push(frame.head.start..frame.body.end),
        }
        unanswered = if frame.status.is_some() { 0 } else { unanswered + 1 };
    }
    ranges
}

pub(super) fn exchange(source: &Derived<'_>) -> Exchange {
    let mut exchange = Exchange::default();
    for frame in frames(source.bytes()) {
        let side = if frame.status.is_some() { &mut exchange.response } else { &mut exchange.request };
        side.get_or_insert_with(|| Message::new(source.part(frame.head)).with_body(source.part(frame.body)));
    }
    exchange
}

/// A message that a tool keeps by itself: all that follows its head is its body.
pub(super) fn message(source: &Derived<'_>) -> Option<Message> {
    let frame = frames(source.bytes()).next()?;
    Some(Message::new(source.part(frame.head)).with_body(source.part(frame.body.start..source.bytes().len())))
}

/// The only response of a field in which a tool may have put those of a whole chain of redirects.
pub(super) fn only_response(source: &Derived<'_>) -> Option<Message> {
    let is_redirect = |frame: &Frame| matches!(frame.status, Some(300..400));
    let all = Vec::from_iter(frames(source.bytes()));
    match all.iter().find(|frame| !is_redirect(frame)).filter(|_| all.iter().any(is_redirect)) {
        Some(last) => message(&source.part(last.head.start..last.body.end)),
        None => message(source),
    }
}

/// A message whose head a tool keeps apart from its body, and so has whole.
pub(super) fn from_parts(head: &Derived<'_>, body: Derived<'static>) -> Option<Message> {
    let mut ended = head.derive();
    // A report that was laid out again has each line indented.
    for line in head.bytes().trim_ascii().split(|&byte| byte == b'\n') {
        ended.copy(range_in(head.bytes(), line.trim_ascii()));
        ended.insert("\r\n");
    }
    ended.insert("\r\n");
    let ended = ended.finish();
    next_start(ended.bytes(), 0).filter(|line| line.start == 0)?;
    Some(Message::new(ended).with_body(body))
}
