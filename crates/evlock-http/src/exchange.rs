//! One request and its response, whatever tool recorded them.

use std::ops::Range;

use evlock_core::{
    Evidence, Side,
    text::{Derived, searchable, shortened},
};
use url::Url;

/// The headers that Chrome leaves out of a HAR file, unless it is told to keep them.
pub(crate) const SENSITIVE_HEADERS: [&str; 3] = ["authorization", "cookie", "set-cookie"];

#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub name: String,
    pub value: String,
    /// Its line, in the head.
    pub range: Range<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Message {
    /// The start line and the headers, with the blank line after them.
    pub(crate) head: Derived<'static>,
    /// Without its transfer and content codings.
    pub(crate) body: Derived<'static>,
    pub(crate) start_line: String,
    pub(crate) headers: Vec<Header>,
    /// Whether a header that is not here was not sent.
    pub(crate) has_all_headers: bool,
    pub(crate) has_whole_body: bool,
}

impl Message {
    /// `head` ends in its blank line, if the recording has that.
    pub(crate) fn new(head: Derived<'static>) -> Self {
        let (mut message, mut at, mut is_excerpt) = (Self::default(), 0, false);
        for line in head.bytes().split_inclusive(|&byte| byte == b'\n') {
            let (range, text) = (at..at + line.trim_ascii_end().len(), String::from_utf8_lossy(line));
            at += line.len();
            // HTTP/2's own headers begin with a colon.
            let colon = text.match_indices(':').map(|(colon, _)| colon).find(|&colon| colon > 0);
            match (colon, message.headers.last_mut()) {
                _ if range.start == 0 => message.start_line = text.trim().into(),
                _ if range.is_empty() => message.has_all_headers = true,
                (_, Some(last)) if text.starts_with([' ', '\t']) => {
                    last.value = format!("{} {}", last.value, text.trim());
                    last.range.end = range.end;
                }
                (Some(colon), _) if !text[..colon].trim_end().contains([' ', '[', '<', '…']) => {
                    let (name, value) = (text[..colon].trim().into(), text[colon + 1..].trim().into());
                    message.headers.push(Header { name, value, range });
                }
                _ => is_excerpt = true,
            }
        }
        message.has_all_headers &= !is_excerpt;
        Self { head, ..message }
    }

    pub(crate) fn headers_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Header> {
        self.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name.trim()))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&Header> {
        self.headers_named(name).next()
    }

    pub(crate) fn status(&self) -> Option<u16> {
        self.start_line.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()
    }

    pub(crate) fn start_range(&self) -> Range<usize> {
        0..self.start_line.len().min(self.head_length())
    }

    pub fn head_length(&self) -> usize {
        self.head.bytes().len()
    }

    pub(crate) fn head_range(&self) -> Range<usize> {
        0..self.head.bytes().trim_ascii_end().len()
    }

    pub(crate) fn body_range(&self) -> Range<usize> {
        self.head_length()..self.head_length() + self.body.bytes().len()
    }

    /// The head and then the body. Every range of a message counts in this.
    pub fn text(&self) -> Vec<u8> {
        [self.head.bytes(), self.body.bytes()].concat()
    }

    pub(crate) fn searchable(&self) -> Evidence {
        // A body of other bytes must not make the head binary.
        searchable(self.text().into_iter().map(|byte| if byte == 0 { b'.' } else { byte }).collect())
    }

    pub(crate) fn stored(&self, range: Range<usize>) -> Option<Range<u64>> {
        let length = self.head_length();
        let in_head = (range.start < length).then(|| self.head.stored(range.start..range.end.min(length)));
        let in_body = (range.end > length)
            .then(|| self.body.stored(range.start.saturating_sub(length)..range.end - length));
        let parts = [in_head, in_body].into_iter().flatten().flatten();
        parts.reduce(|head, body| head.start.min(body.start)..head.end.max(body.end))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Exchange {
    pub(crate) request: Option<Message>,
    pub(crate) response: Option<Message>,
}

impl Exchange {
    pub fn side(&self, side: Side) -> Option<&Message> {
        if side == Side::Request { self.request.as_ref() } else { self.response.as_ref() }
    }

    pub(crate) fn outline(&self) -> Outline {
        let mut words = self.request.iter().flat_map(|request| request.start_line.split_whitespace());
        let (method, target) = (words.next().unwrap_or_default().into(), words.next().unwrap_or_default());
        let host =
            self.request.as_ref().and_then(|request| request.header("host").or(request.header(":authority")));
        let address = match host {
            Some(host) if target.starts_with('/') => format!("//{}{target}", host.value),
            _ => target.into(),
        };
        let response = self.response.as_ref();
        let status = response.and_then(Message::status);
        let redirects = matches!(status, Some(301..=303 | 307 | 308));
        let location = response.filter(|_| redirects).and_then(|response| response.header("location"));
        Outline { method, address, status, location: location.map(|header| header.value.clone()) }
    }
}

/// What is kept of each exchange of a recording, to choose among them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outline {
    /// Empty, as `address` is, if the request was not recorded.
    pub method: String,
    /// As much of its URL as is known: `https://host/path`, `//host/path` or `/path`.
    pub address: String,
    pub status: Option<u16>,
    /// Where it redirects to.
    pub location: Option<String>,
}

/// Stands for a host that was not recorded.
pub(crate) const NO_HOST: &str = "unrecorded.invalid";

pub(crate) fn url_of(address: &str) -> Option<Url> {
    Url::parse(&format!("http://{NO_HOST}/")).ok()?.join(address).ok()
}

/// Nothing for the usual port of either scheme, since a recording may not say which was used.
pub(crate) fn port(url: &Url) -> Option<u16> {
    url.port().filter(|&port| port != 443)
}

/// Whether `recorded` is what `wanted` names. What one of them leaves out, such as the host, does not count.
pub(crate) fn is_addressed(recorded: &str, wanted: &str) -> bool {
    let (Some(one), Some(other)) = (url_of(recorded), url_of(wanted)) else { return false };
    let decoded = |text: &str| Vec::from_iter(percent_encoding::percent_decode_str(text));
    let query = |url: &Url| decoded(&url.query().unwrap_or_default().replace('+', " "));
    let has_host = |url: &Url| url.host_str() != Some(NO_HOST);

    let has_scheme = |address: &str| address.starts_with("http");
    decoded(one.path()) == decoded(other.path())
        && (other.query().is_none() || query(&one) == query(&other))
        && (!has_host(&one)
            || !has_host(&other)
            || (one.host_str(), port(&one)) == (other.host_str(), port(&other)))
        && (!has_scheme(recorded) || !has_scheme(wanted) || one.scheme() == other.scheme())
}

impl Outline {
    /// `wanted` is a path or a URL, with or without a method before it.
    pub fn is(&self, wanted: &str) -> bool {
        let mut words = wanted.split_whitespace().filter(|word| !word.starts_with("HTTP/"));
        let (method, address) = match (words.next().unwrap_or_default(), words.next()) {
            (method, Some(address)) => (Some(method), address),
            (address, None) => (None, address),
        };
        !self.method.is_empty()
            && method.is_none_or(|method| method.eq_ignore_ascii_case(&self.method))
            && is_addressed(&self.address, address)
    }

    pub fn asks_as(&self, other: &Self) -> bool {
        (&self.method, &self.address) == (&other.method, &other.address)
    }

    /// Nothing if the request was not recorded.
    pub fn request(&self) -> Option<String> {
        let address = shortened(self.address.trim_start_matches("//"), 160);
        (!self.method.is_empty()).then(|| format!("{} {address}", shortened(&self.method, 20)))
    }
}
