//! Socket listings of `netstat` and `ss`. They do not say which side began, so the local one is the source,
//! unless it listens on that port, or the two ports show it to be the server.

use std::{collections::BTreeSet, sync::LazyLock};

use evlock_core::{Result, text::among};
use regex::Regex;

use crate::{
    Field, Kind, Record, Source, Whole,
    fields::address,
    format::{Format, Part, Scope},
    host::LONGEST_COMM,
    output::Output,
    table::words::outcome_word,
    text::{Head, Lines, Storage, pattern, squashed},
};

/// Linux's `netstat` cuts an address and its port to this, and BSD's an address alone to 16.
const LINUX_WIDTH: usize = 23;
const BSD_WIDTH: usize = 16;
const FIRST_EPHEMERAL: u16 = 32768;
/// Its clients take a port below 1024.
const NFS: u16 = 2049;
const SERVICES: [(&str, &str); 6] = [
    ("ssh", "22"),
    ("smtp", "25"),
    ("domain", "53"),
    ("http", "80"),
    ("https", "443"),
    ("microsoft-ds", "445"),
];

static OWNER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\(\("([^"]+)",(?:pid=)?([0-9]+)"#));

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Ss,
    Windows,
    Unix,
}

pub(crate) struct Sockets {
    storage: Storage,
    tool: Tool,
    /// `ss -ua` names no protocol, but only its listing has sockets that are `UNCONN`.
    is_udp: bool,
    /// Each TCP port that listens, with its address unless it listens on all.
    listening: BTreeSet<(String, Option<String>)>,
}

fn local_tcp_end(record: &Record) -> Option<(String, Option<String>)> {
    let port = record.get(Field::SourcePort).filter(|_| record.get(Field::Protocol) != Some("udp"))?;
    Some((port.into(), record.get(Field::SourceIp).map(Into::into)))
}

impl Sockets {
    pub fn recognise(head: &Head) -> Option<Self> {
        let is_header = |line: &&str| {
            line.contains("Local Address")
                && !line.contains([',', ';', '|'])
                && (line.contains("Proto") || line.contains("Recv-Q"))
        };
        let header = head.lines().take(10).find(is_header)?;
        let tool = match () {
            () if header.contains("Peer Address") => Tool::Ss,
            () if header.contains("Recv-Q") || !header.contains("State") => Tool::Unix,
            () => Tool::Windows,
        };
        let is_udp = head.lines().any(|line| line.starts_with("UNCONN"));
        let mut sockets = Self { storage: head.storage, tool, is_udp, listening: BTreeSet::new() };
        let rows = head.lines().filter_map(|line| sockets.record(line)?.ok());
        sockets.listening = rows
            .filter(|row| row.get(Field::Outcome) == Some("listening"))
            .filter_map(|row| local_tcp_end(&row))
            .collect();
        Some(sockets)
    }

    fn came_in(&self, record: &Record) -> bool {
        let listens = |(port, ip): (String, _)| {
            self.listening.contains(&(port.clone(), None)) || self.listening.contains(&(port, ip))
        };
        // A listing may leave the listeners out. A client takes a high port for itself.
        let port = |field| record.get(field).and_then(|port| port.parse::<u16>().ok());
        let is_served = port(Field::SourcePort).zip(port(Field::Port)).is_some_and(|(own, other)| {
            own < FIRST_EPHEMERAL && other >= FIRST_EPHEMERAL || own < 1024 && other >= 1024 && other != NFS
        });
        record.get(Field::Outcome) != Some("listening")
            && local_tcp_end(record).is_some_and(|end| is_served || listens(end))
    }

    /// Names are left out, since they come from reverse look-ups and are cut.
    fn set_end(&self, record: &mut Record, end: &str, ip: Field, port: Field) {
        let Some(at) = end.rfind([':', '.']) else { return };
        let (host, service) = (&end[..at], &end[at + 1..]);
        let is_bsd = end[at..].starts_with('.');
        let may_be_cut = self.tool == Tool::Unix
            && if is_bsd { host.len() == BSD_WIDTH } else { end.len() == LINUX_WIDTH }
            && host.contains(':');
        if !may_be_cut && address(host).is_some_and(|ip| !ip.is_unspecified()) {
            record.set(ip, host);
        }
        let number = SERVICES.iter().find(|(name, _)| *name == service).map_or(service, |(_, number)| number);
        record.set(port, Some(number).filter(|number| *number != "0"));
    }

    /// Nothing for a line about no TCP or UDP socket; an error for one that is cut.
    fn record(&self, line: &str) -> Option<Result<Record, ()>> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let protocol_of = |word: &&str| {
            let word = word.to_ascii_lowercase();
            ["tcp", "udp"].into_iter().find(|name| {
                word.strip_prefix(name).is_some_and(|rest| rest.bytes().all(|byte| b"46".contains(&byte)))
            })
        };
        let protocol = words.iter().take(3).find_map(protocol_of);
        let is_end = |word: &&str| word.contains([':', '.']) && !word.starts_with(['/', '@']);
        let begins_with_state = self.tool == Tool::Ss && words.len() > 4 && words[1].parse::<u64>().is_ok();
        if protocol.is_none() && !(begins_with_state && words[3..5].iter().all(is_end)) {
            return None;
        }
        let ends = words.iter().position(is_end).filter(|at| words.get(at + 1).is_some_and(is_end));
        let Some(at) = ends else { return Some(Err(())) };
        let protocol = protocol.or(self.is_udp.then_some("udp"));
        let mut record = Record::new(Kind::Connection);
        record.set(Field::Protocol, protocol);
        self.set_end(&mut record, words[at], Field::SourceIp, Field::SourcePort);
        self.set_end(&mut record, words[at + 1], Field::Ip, Field::Port);
        let rest = &words[at + 2..];
        let mut states = if self.tool == Tool::Ss { &words[..at] } else { &rest[..rest.len().min(1)] }.iter();
        let state = states.find(|word| word.len() > 3 && word.starts_with(|c: char| c.is_ascii_uppercase()));
        record.set(Field::Detail, state.copied());
        // A connected UDP socket has had no handshake.
        let outcome = state.and_then(|state| outcome_word(Kind::Connection, &squashed(state)));
        record.set(
            Field::Outcome,
            outcome.filter(|outcome| protocol != Some("udp") || among("listening", outcome)),
        );
        let owner = match self.tool {
            Tool::Ss => OWNER.captures(line).map(|found| found.extract().1).map(|[name, pid]| (pid, name)),
            Tool::Unix => rest.iter().find_map(|word| word.split_once('/')).map(|(pid, _)| (pid, "")),
            Tool::Windows => rest.last().map(|pid| (*pid, "")),
        };
        if let Some((pid, name)) = owner.filter(|(pid, _)| pid.parse::<u32>().is_ok_and(|pid| pid > 0)) {
            record.set(Field::Pid, pid);
            let titled = line.split_once(&format!(" {pid}/")).map(|(_, title)| title.trim_end());
            record.set(Field::Name, titled.and_then(|title| title.split([' ', ':']).next()).unwrap_or(name));
            record.mark_cut(if self.tool == Tool::Ss { LONGEST_COMM } else { 18 - pid.len().min(10) });
        }
        if self.came_in(&record) {
            record.turn_inbound();
        }
        Some(Ok(record))
    }
}

impl Format for Sockets {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        if self.tool == Tool::Ss { "ss" } else { "netstat" }.into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        Lines::new(&source.evidence, self.storage, part.bytes.clone())?.each(out, |line, out| {
            match self.record(&line.text) {
                Some(Ok(record)) => {
                    return out.emit(Record { whole: Whole::of_line(&line.text), ..record }, 0);
                }
                Some(Err(())) => out.lose(1, "a socket's line lacks its two addresses"),
                None => {}
            }
            Ok(())
        })
    }
}
