//! The text of a report, and the way back from it to the stored bytes.

use std::{cell::Cell, ops::Range};

use evlock_core::{Cause, text::Decoded};
use mail_parser::{MessageParser, MimeHeaders, PartType};

use super::{Quoted, advisory, html};

/// Each piece of a report is searched for, which is quadratic. Past this many bytes, a piece is cited as
/// all of what holds it.
const MOST_SEARCHED: usize = 256 << 20;

pub(super) struct Source<'a> {
    /// With LF for every line end.
    pub text: String,
    pub subject: Option<String>,
    pub enclosed: Vec<(String, Vec<u8>)>,
    /// What an advisory is about.
    pub package: Option<String>,
    stored: Stored<'a>,
    /// Where in `text` a CR was dropped.
    dropped: Vec<usize>,
    searched: Cell<usize>,
}

enum Stored<'a> {
    Text(Decoded<'a>),
    /// A message, page or advisory, and the bytes that hold its text in some encoding.
    Encoded(&'a [u8], Range<usize>),
}

fn is_mail(name: &str, bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(8192)]).to_lowercase();
    let headers = || head.lines().take_while(|line| !line.is_empty());
    name.to_lowercase().ends_with(".eml")
        || ["from:", "mime-version:"].iter().all(|header| headers().any(|line| line.starts_with(header)))
}

impl<'a> Source<'a> {
    pub fn new(name: &str, bytes: &'a [u8]) -> Result<Self, Cause> {
        let (mut subject, mut enclosed, mut package) = (None, Vec::new(), None);
        let (raw, stored) =
            if is_mail(name, bytes) && !bytes.starts_with(b"\xff\xfe") && !bytes.starts_with(b"\xfe\xff") {
                let mark = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
                let message =
                    MessageParser::default().parse(&bytes[mark..]).ok_or("it is not a mail message")?;
                subject = message.subject().map(str::to_owned);
                for (number, part) in (1..).zip(message.attachments()) {
                    let name = part.attachment_name().map_or(format!("attachment-{number}"), str::to_owned);
                    enclosed.push((name, part.contents().to_vec()));
                }
                let body = message
                    .text_part(0)
                    .map_or(0..0, |part| mark + part.offset_body as usize..mark + part.offset_end as usize);
                let text = match message.text_part(0).map(|part| &part.body) {
                    Some(PartType::Html(page)) => html::to_markdown(page),
                    _ => message.body_text(0).unwrap_or_default().into_owned(),
                };
                (text, Stored::Encoded(bytes, body))
            } else {
                let (decoded, whole) = (Decoded::new(bytes)?, Stored::Encoded(bytes, 0..bytes.len()));
                match name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
                    "html" | "htm" => (html::to_markdown(&decoded.text), whole),
                    // A structured block may be a JSON file too.
                    "json" if !decoded.text.contains("\"rrs\"") => {
                        let advisory = advisory::read(&decoded.text)?;
                        (subject, package) = (advisory.summary, advisory.package);
                        (advisory.text, whole)
                    }
                    _ => (decoded.text.to_string(), Stored::Text(decoded)),
                }
            };
        let dropped = raw.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
        let mut text = raw.replace("\r\n", "\n");
        // A lone CR is a line end only in a file that has no other.
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        Ok(Self { text, subject, enclosed, package, stored, dropped, searched: Cell::new(0) })
    }

    fn find(&self, within: &[u8], text: &str) -> Option<usize> {
        if self.searched.get() > MOST_SEARCHED {
            return None;
        }
        let found = memchr::memmem::find(within, text.as_bytes());
        self.searched.set(self.searched.get() + found.unwrap_or(within.len()) + text.len());
        found
    }

    pub fn span(&self, range: Range<usize>) -> Range<u64> {
        match &self.stored {
            Stored::Text(decoded) => {
                let stored =
                    |at: usize| decoded.stored_offset(at + self.dropped.partition_point(|&cr| cr < at));
                stored(range.start)..stored(range.end)
            }
            // Text that the encoding has changed is cited as the whole body.
            Stored::Encoded(bytes, body) => {
                let (text, body) =
                    (&self.text[range], body.start.min(bytes.len())..body.end.min(bytes.len()));
                if self.searched.get() > MOST_SEARCHED {
                    return body.start as u64..body.end.max(body.start) as u64;
                }
                let find = |text: &str| {
                    let at = body.start + self.find(bytes.get(body.clone())?, text)?;
                    Some(at..at + text.len())
                };
                let in_json = |text: &str| {
                    let escaped = serde_json::Value::from(text).to_string();
                    find(&escaped[1..escaped.len() - 1])
                };
                let with_returns = || text.replace('\n', "\r\n");
                let found = (find(text).or_else(|| find(&with_returns())))
                    .or_else(|| in_json(text).or_else(|| in_json(&with_returns())))
                    .unwrap_or(body.clone());
                found.start as u64..found.end.max(found.start) as u64
            }
        }
    }

    pub fn quote(&self, range: Range<usize>) -> Quoted {
        Quoted { text: self.text[range.clone()].into(), span: self.span(range) }
    }

    /// `text`, cited where it first stands `within`, or else as all of that.
    pub fn locate(&self, text: &str, within: &Range<usize>) -> Quoted {
        let found = self
            .find(self.text[within.clone()].as_bytes(), text)
            .map(|at| within.start + at..within.start + at + text.len());
        Quoted { text: text.into(), span: self.span(found.unwrap_or(within.clone())) }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.text[..offset].matches('\n').count()
    }
}
