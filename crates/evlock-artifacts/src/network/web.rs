//! What a server logs of those who come to it: Apache's and nginx's access logs, and the W3C logs of IIS and the
//! Windows Firewall.

use std::sync::LazyLock;

use evlock_core::Result;
use regex::Regex;

use crate::{
    Field, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
    text::{Head, Lines, Storage, pattern},
    time::Clock,
};

const FIELDS: &str = "#Fields: ";

/// The common and the combined format, with or without the virtual host before it. The names are nginx's.
static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)^(?:(?<server_name>[!-~]+)\x20)??(?<remote_addr>[!-~]+)\x20[!-~]+\x20(?<remote_user>[^\x20]+)
        \x20\[(?<time_local>[0-9]{2}/[A-Za-z]{3}/[0-9:]{13}\x20[-+][0-9]{4})\]
        \x20"(?<request>(?:[^"\\]|\\.)*)"\x20(?<status>[0-9]{3})\x20(?<body_bytes_sent>[-0-9]+)
        (?:\x20"(?<http_referer>(?:[^"\\]|\\.)*)"\x20"(?<http_user_agent>(?:[^"\\]|\\.)*)")?(?:\x20(?<rest>.+))?$"#,
    )
});

/// The client chooses the link, so it is the target, and never a place that anyone reached.
fn request(client: Option<&str>, target: Option<&str>, status: Option<u64>, channel: &str) -> Record {
    let mut record = Record::new(Kind::Request);
    record.set(Field::SourceIp, client);
    record.set(Field::Target, target);
    record.set(Field::Outcome, status.map(|code| if code < 400 { "served" } else { "failed" }));
    record.set(Field::Direction, "inbound");
    record.set(Field::Channel, channel);
    record
}

pub(crate) struct AccessLog(Storage);

impl AccessLog {
    pub fn recognise(head: &Head) -> Option<Self> {
        head.lines()
            .take(3)
            .any(|line| line.contains("] \"") && !line.starts_with(['{', '[']) && ACCESS.is_match(line))
            .then_some(Self(head.storage))
    }
}

impl Format for AccessLog {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        "access log".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        Lines::new(&source.evidence, self.0, part.bytes.clone())?.each(out, |line, out| {
            let Some(found) = ACCESS.captures(line.text.trim()) else {
                out.lose(1, "a line is not in the common or the combined format");
                return Ok(());
            };
            let mut flat = Flat::default();
            for name in ACCESS.capture_names().flatten() {
                found.name(name).into_iter().for_each(|value| flat.push(name, value.as_str()));
            }
            let words = found.name("request").map_or("", |request| request.as_str()).split(' ');
            ["request_method", "request_uri"]
                .into_iter()
                .zip(words)
                .for_each(|(name, word)| flat.push(name, word));
            let mut record = request(
                flat.get("remote_addr"),
                flat.get("request_uri"),
                flat.number("status"),
                "access log",
            );
            record.time = out.time(out.clock(), flat.get("time_local"), "received");
            out.emit_with(record, 0, &flat)
        })
    }
}

pub(crate) struct W3c {
    storage: Storage,
    /// What follows the first `#Fields:`.
    names: String,
    is_local: bool,
}

impl W3c {
    pub fn recognise(head: &Head) -> Option<Self> {
        let directives = || head.lines().take_while(|line| line.starts_with('#'));
        let names = directives().find_map(|line| line.strip_prefix(FIELDS))?.trim().into();
        let is_local = directives().any(|line| line.trim() == "#Time Format: Local");
        Some(Self { storage: head.storage, names, is_local })
    }
}

/// The firewall lets a packet through, and sees no answer.
fn filtered(flat: &Flat) -> Record {
    let outcome = match flat.get("action") {
        Some("ALLOW") => "attempted",
        // Any packet but the first may follow a handshake.
        Some("DROP") if flat.get("tcpflags").is_none_or(|flags| matches!(flags, "S" | "-")) => "blocked",
        Some("DROP") => "",
        _ => return flat.summarised(Kind::LogGap),
    };
    let mut record = Record::new(Kind::Connection);
    let ends = [
        (Field::SourceIp, "src-ip"),
        (Field::SourcePort, "src-port"),
        (Field::Ip, "dst-ip"),
        (Field::Port, "dst-port"),
    ];
    flat.fill(&mut record, &ends);
    record.set(Field::Protocol, flat.get("protocol"));
    record.set(Field::Outcome, outcome);
    record.set(Field::Direction, (flat.get("path") == Some("RECEIVE")).then_some("inbound"));
    record
}

impl Format for W3c {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        "W3C log".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let mut has_other_fields = false;
        Lines::new(&source.evidence, self.storage, part.bytes.clone())?.each(out, |line, out| {
            // The firewall makes room for its log with zeroes.
            let text = line.text.trim_matches(['\0', ' ']);
            if text.is_empty() || text.starts_with('#') {
                has_other_fields = text.strip_prefix(FIELDS).map_or(has_other_fields, |names| names != self.names);
                return Ok(());
            }
            if has_other_fields || text.split(' ').count() != self.names.split(' ').count() {
                out.lose(1, "a line does not have the fields of the first `#Fields:`; split the file where they change");
                return Ok(());
            }
            let mut flat = Flat::default();
            self.names.split(' ').zip(text.split(' ')).for_each(|(name, value)| flat.push(name, value));
            let mut record = match () {
                () if flat.has("action") && flat.has("src-ip") => filtered(&flat),
                // A proxy writes such logs too, and names no server of its own.
                () if flat.has("s-ip") && flat.has("cs-uri-stem") => {
                    request(flat.get("c-ip"), flat.get("cs-uri-stem"), flat.number("sc-status"), "IIS")
                }
                () => flat.summarised(Kind::Other),
            };
            record.set(Field::Host, flat.get("s-computername"));
            let time = flat.get("date").zip(flat.get("time")).map(|(date, time)| format!("{date} {time}"));
            record.time = out.time(if self.is_local { out.clock() } else { Clock::utc() }, time.as_deref(), "logged");
            out.emit_with(record, 0, &flat)
        })
    }
}
