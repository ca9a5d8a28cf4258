//! Mail: one message, its headers alone, or an mbox.

mod attachments;
mod auth;
mod links;

use std::{ops::Range, sync::LazyLock};

use evlock_core::{Result, text::among};
use mail_parser::{Address, Message, MessageParser};
use regex::Regex;

use crate::{
    Field, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part},
    guard::guarded,
    output::Output,
    text::{Head, Lines, Storage, pattern},
};

const LARGEST_MESSAGE: u64 = 128 << 20;
const MOST_ATTACHMENTS: usize = 1000;
/// Bytes of a mail's fields, in all its attachments.
const MOST_REPEATED: usize = 16 << 20;
const COMMON_HEADERS: &str = "from to subject date received message-id return-path mime-version content-type authentication-results received-spf";

/// The line between the messages of an mbox has a sender and a time, which prose that begins `From ` lacks.
static POSTMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^From \S* .*[0-9]:[0-9]{2}"));

pub(crate) struct Mail {
    storage: Storage,
    is_mbox: bool,
}

pub(crate) fn is_common_header(name: &str) -> bool {
    among(COMMON_HEADERS, &name.to_lowercase())
}

fn is_preamble(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#')
}

fn header_name(line: &str) -> Option<&str> {
    let is_name =
        |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    line.split_once(':').map(|(name, _)| name.trim_end()).filter(is_name)
}

impl Mail {
    pub fn recognise(head: &Head) -> Option<Self> {
        let mut lines = head.text.lines().skip_while(|line| is_preamble(line)).peekable();
        let is_mbox =
            lines.next_if(|line| line.starts_with("From ") && header_name(line).is_none()).is_some();
        header_name(lines.peek()?)?;
        let names = lines.take_while(|line| !line.is_empty()).filter_map(header_name).map(str::to_lowercase);
        let mut common: Vec<String> = names.filter(|name| is_common_header(name)).collect();
        common.sort();
        common.dedup();
        (common.len() >= 2).then_some(Self { storage: head.storage, is_mbox })
    }

    fn message(&self, source: &Source, bytes: Range<u64>, line: u64, out: &mut Output) -> Result<()> {
        out.at_line(line);
        if bytes.end - bytes.start > LARGEST_MESSAGE {
            out.lose(1, format!("a message is larger than {} MiB", LARGEST_MESSAGE >> 20));
            return Ok(());
        }
        let mut stored = source.evidence.read(bytes.clone())?;
        if self.storage.encoding.is_utf16() || !stored.contains(&b'\n') {
            let text = self.storage.encoding.text(&stored);
            stored = if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
                .into_bytes()
                .into();
        }
        // The parser drops a last header that no line end follows.
        if !stored.ends_with(b"\n") {
            stored.to_mut().push(b'\n');
        }
        let skipped = if self.is_mbox { memchr::memchr(b'\n', &stored).map_or(0, |at| at + 1) } else { 0 };
        let parsed = guarded(|| Some(records(&MessageParser::default().parse(&stored[skipped..])?, out)));
        let Some(records) = parsed.flatten() else {
            out.lose(1, "a message cannot be parsed");
            return Ok(());
        };
        out.bytes = bytes;
        (0..).zip(records).try_for_each(|(item, record)| out.emit(record, item))
    }
}

impl Format for Mail {
    fn name(&self) -> String {
        if self.is_mbox { "mbox" } else { "mail" }.into()
    }

    fn is_seekable(&self) -> bool {
        self.is_mbox
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let mut lines = Lines::new(&source.evidence, self.storage, part.bytes.clone())?;
        let mut begun: Option<(u64, u64)> = None;
        loop {
            let number = lines.mark().number;
            let Some(line) = lines.next(out)? else { break };
            let start = line.bytes.start;
            let begins = match begun {
                None => !is_preamble(&line.text),
                Some(_) => line.text.starts_with("From ") && POSTMARK.is_match(&line.text),
            };
            if begins && let Some((first, number)) = begun.replace((start, number)) {
                self.message(source, first..start, number, out)?;
            }
            if begins && !self.is_mbox {
                break;
            }
        }
        begun.map_or(Ok(()), |(start, number)| self.message(source, start..part.bytes.end, number, out))
    }
}

fn addresses<'a>(list: Option<&'a Address>) -> impl Iterator<Item = &'a str> {
    list.into_iter().flat_map(Address::iter).filter_map(|entry| entry.address())
}

/// The mail, then its attachments.
fn records(message: &Message, out: &mut Output) -> Vec<Record> {
    let unfolded = |header: &mail_parser::Header| {
        let value = message.raw_message().get(header.offset_start as usize..header.offset_end as usize);
        let value = String::from_utf8_lossy(value.unwrap_or_default());
        (header.name().to_ascii_lowercase(), value.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let headers: Vec<auth::Header> = message.headers().iter().map(unfolded).collect();
    let mut flat = Flat::default();
    headers.iter().for_each(|(name, value)| flat.push(name, value));

    let mut mail = Record::new(Kind::Mail);
    let redacted = |name| flat.get(name).filter(|value| crate::fields::is_redacted(value));
    mail.set(Field::Sender, addresses(message.from()).next().or(redacted("from")));
    let recipients = [message.to(), message.cc(), message.bcc()].into_iter().flat_map(addresses);
    for recipient in recipients.chain(flat.get("delivered-to")).chain(redacted("to")) {
        mail.set(Field::Recipient, recipient);
    }
    mail.set(Field::Subject, message.subject());
    mail.set(Field::MessageId, message.message_id());
    mail.time = match flat.get("received").and_then(|hop| hop.rsplit_once(';')) {
        Some((_, received)) => out.time(out.clock(), Some(received), "received"),
        None => out.time(out.clock(), flat.get("date"), "sent, by the sender's word"),
    };
    match auth::finding(&headers) {
        Ok(Some(finding)) => {
            mail.set(Field::Outcome, finding.outcome);
            mail.set(Field::Detail, &*finding.words);
            if let Some(assumed) = finding.assumed {
                out.note(assumed);
            }
        }
        Ok(None) => {}
        Err(doubt) => out.note(doubt),
    }

    let mut files = attachments::carried(message, out);
    // In a whole mail such headers are the sender's, and its body shows what it really carried.
    let is_multipart = message.parts.len() > 1;
    if files.is_empty() && !is_multipart {
        files = attachments::declared(&headers, out);
        if !files.is_empty() {
            out.note("attachments are taken from the headers that name them; their bytes are not here");
        }
    }
    // Each repeats the mail's fields.
    let repeated: usize = mail.fields.iter().map(|(_, value)| value.len()).sum();
    let room = MOST_ATTACHMENTS.min(MOST_REPEATED / repeated.max(1));
    if files.len() > room {
        files.truncate(room);
        out.lose(1, format!("a mail's attachments past the first {room} are left out"));
    }
    for (number, file) in (1..).zip(&mut files) {
        let is_own = |field| file.has(field) && field == Field::Redacted;
        let shared: Vec<_> = mail.fields.iter().filter(|(field, _)| !is_own(*field)).cloned().collect();
        file.fields.extend(shared);
        (file.time, file.locator) = (mail.time, Some(format!("attachment {number}")));
    }

    mail.set(Field::Alias, flat.first(&["evidence-id", "x-evidence-id", "evidence_id"]));
    links::add_from_body(&mut mail, message);
    let names_link = |name: &str| name.split('-').any(|word| among("url urls link links", word));
    for (_, value) in headers.iter().filter(|(name, _)| !is_multipart && names_link(name)) {
        links::add(&mut mail, value);
    }

    for (header, (_, value)) in message.headers().iter().zip(&headers) {
        mail.whole.add(header.name(), value, false);
    }
    for body in message.text_bodies().filter_map(|part| part.text_contents()) {
        mail.whole.add("body", body, false);
    }
    files.insert(0, mail);
    files
}
