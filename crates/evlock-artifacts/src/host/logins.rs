//! Linux's wtmp, btmp and utmp, by glibc's `struct utmp`.

use std::net::IpAddr;

use evlock_core::Result;

use crate::{
    Field, Kind, Record, Source,
    bytes::narrow,
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
    time::from_unix,
};

const RUN_LEVEL: u64 = 1;
const BOOT: u64 = 2;
const LOGIN_PROMPT: u64 = 6;
const USER: u64 = 7;
const ENDED: u64 = 8;
/// From 1990 to 2106.
const LIKELY_SECONDS: std::ops::Range<u64> = 631_152_000..1 << 32;

#[derive(Clone, Copy)]
pub(crate) struct Logins {
    /// How many bytes a session's id, and each half of a time, take.
    width: usize,
    is_big_endian: bool,
    /// Whether it begins with a start-up or the end of a session, which btmp never holds.
    has_sessions: bool,
}

struct Entry {
    kind: u64,
    pid: u64,
    line: String,
    user: String,
    host: String,
    microseconds: u64,
    address: Option<IpAddr>,
}

impl Logins {
    pub fn recognise(magic: &[u8]) -> Option<Self> {
        let layouts = [(4, false), (8, false), (8, true), (4, true)];
        let scored = layouts.into_iter().rev().map(|(width, is_big_endian)| {
            let layout = Self { width, is_big_endian, has_sessions: false };
            let entries = Vec::from_iter(magic.chunks_exact(layout.size()).map(|bytes| layout.entry(bytes)));
            let is_likely =
                |entry: &&Entry| entry.kind > 0 && LIKELY_SECONDS.contains(&(entry.microseconds / 1_000_000));
            let has_sessions = entries.iter().flatten().any(|entry| matches!(entry.kind, BOOT | ENDED));
            let likely = entries
                .first()
                .and_then(Option::as_ref)
                .map_or(0, |_| entries.iter().flatten().filter(is_likely).count());
            (likely, Self { has_sessions, ..layout })
        });
        scored.max_by_key(|(likely, _)| *likely).filter(|(likely, _)| *likely > 0).map(|(_, layout)| layout)
    }

    fn size(self) -> usize {
        if self.width == 4 { 384 } else { 400 }
    }

    fn entry(self, bytes: &[u8]) -> Option<Entry> {
        let number = |at: usize, width: usize| {
            let (digits, fold) =
                (bytes[at..at + width].iter(), |number: u64, byte: &u8| number << 8 | u64::from(*byte));
            if self.is_big_endian { digits.fold(0, fold) } else { digits.rev().fold(0, fold) }
        };
        let kind = (bytes.len() == self.size())
            .then(|| number(0, 2))
            .filter(|kind| *kind <= 9 && number(2, 2) == 0)?;
        let (line, time_at) = (narrow(&bytes[8..40]), 336 + self.width);
        let (seconds, fraction) = (number(time_at, self.width), number(time_at + self.width, self.width));
        let address = match *bytes[time_at + 2 * self.width..].first_chunk::<16>()? {
            all if all == [0; 16] => None,
            [a, b, c, d, rest @ ..] if rest == [0; 12] => Some(IpAddr::from([a, b, c, d])),
            all => Some(IpAddr::from(all)),
        };
        let is_sound = seconds < LIKELY_SECONDS.end
            && fraction < 1_000_000
            && line.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        is_sound.then(|| Entry {
            kind,
            pid: number(4, 4),
            line,
            user: narrow(&bytes[44..76]),
            host: narrow(&bytes[76..332]),
            microseconds: seconds * 1_000_000 + fraction,
            address,
        })
    }
}

impl Entry {
    /// `outcome` is that of this file's logons. The two files have one form, so with no sign of which it is there is none.
    fn record(&self, outcome: Option<&str>) -> Record {
        let is_attempt = self.kind == USER
            || self.kind == LOGIN_PROMPT && (outcome == Some("failed") || self.line.starts_with("ssh:"));
        // A terminal within a desktop, tmux or screen is written down as if it were a login.
        let is_window = self.line.starts_with("pts/")
            && (self.host.is_empty() || self.host.starts_with(':') || self.host.contains('('));
        let (kind, outcome) = match self.kind {
            USER if is_window && outcome != Some("failed") => (Kind::Session, None),
            LOGIN_PROMPT if is_attempt => (Kind::Logon, Some("failed")),
            USER => (Kind::Logon, outcome),
            ENDED => (Kind::Logoff, None),
            BOOT => (Kind::Other, Some("boot")),
            RUN_LEVEL if self.user == "shutdown" => (Kind::Other, Some("shutdown")),
            _ => (Kind::Other, Some("routine")),
        };
        let mut record = Record::new(kind);
        record.set(Field::Outcome, outcome);
        record.set(Field::Channel, "wtmp");
        if kind != Kind::Other {
            record.set(Field::User, &*self.user);
            record.set(Field::Session, Some(&*self.line).filter(|line| !line.starts_with("ssh:")));
            if !record.set(Field::Ip, &*self.host) && !is_window && !self.host.starts_with(':') {
                record.set(Field::Workstation, &*self.host);
            }
            record.set(
                Field::Ip,
                self.address.filter(|_| !record.has(Field::Ip)).map(|ip| ip.to_string()).as_deref(),
            );
            let ways = [("ssh:", "ssh"), ("tty", "console")];
            let way = ways.iter().find(|(start, _)| {
                self.line.starts_with(start) && (*start != "tty" || !record.has(Field::Ip))
            });
            record.set(Field::LogonType, way.map(|(_, way)| *way));
        }
        let mut said = Flat::default();
        [("ut_type", self.kind), ("ut_pid", self.pid)]
            .iter()
            .for_each(|(name, number)| said.push(*name, number.to_string()));
        [("ut_line", &self.line), ("ut_user", &self.user), ("ut_host", &self.host)]
            .iter()
            .for_each(|(name, text)| said.push(*name, *text));
        Record {
            time: from_unix(i128::from(self.microseconds) * 1000, "logged").filter(|_| self.microseconds > 0),
            whole: said.whole(),
            ..record
        }
    }
}

impl Format for Logins {
    fn name(&self) -> String {
        "login records".into()
    }

    /// A command that is run with no terminal leaves nothing here.
    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        const AT_ONCE: u64 = 512;
        let (name, size) = (source.origin.name().to_lowercase(), self.size() as u64);
        let outcome = match () {
            () if name.contains("btmp") => Some("failed"),
            () => (name.contains("wtmp") || name.contains("utmp") || self.has_sessions).then_some("accepted"),
        };
        for start in
            (part.bytes.start.next_multiple_of(size)..part.bytes.end).step_by((size * AT_ONCE) as usize)
        {
            let block = source.evidence.read(start..part.bytes.end.min(start + size * AT_ONCE))?;
            for (at, bytes) in (start..).step_by(self.size()).zip(block.chunks(self.size())) {
                out.at_byte(at);
                out.bytes = at..at + size;
                match self.entry(bytes) {
                    // Tools that hide a login overwrite it with zeroes. In utmp a free slot looks the same.
                    _ if bytes.iter().all(|byte| *byte == 0) => {
                        out.lose(u64::from(!name.contains("utmp")), "an entry is all zeroes")
                    }
                    Some(entry) => out.emit(entry.record(outcome), 0)?,
                    None => out.lose(1, "an entry is cut or damaged"),
                }
            }
        }
        Ok(())
    }
}
