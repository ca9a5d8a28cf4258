//! Fills a record's fields from the cells of a row.

use std::borrow::Cow;

use evlock_core::text::among;
use jiff::SignedDuration;

use super::{
    columns::{Column, Column::*},
    denial::DenialKind,
    layout::{Known, Layout},
};
use crate::{
    Field, Kind, Record,
    fields::{file_name, host_and_port, is_blank, is_redacted, program_of},
    host::amcache_hashes_whole,
    output::Output,
    text::squashed,
    time::{self, Clock},
};

pub(super) const HASHES: [Field; 3] = [Field::Sha256, Field::Sha1, Field::Md5];

pub(super) struct Row<'a> {
    pub layout: &'a Layout,
    pub cells: &'a [Cow<'a, str>],
}

impl Row<'_> {
    fn filled(&self) -> impl Iterator<Item = (&Known, &str)> {
        self.matching(|_| true)
    }

    pub fn matching(&self, is_wanted: impl Fn(Column) -> bool) -> impl Iterator<Item = (&Known, &str)> {
        let wanted = self.layout.known.iter().filter(move |known| is_wanted(known.column));
        wanted
            .filter_map(|known| Some((known, self.cells.get(known.index)?.trim())))
            .filter(|(_, text)| !is_blank(text))
    }

    pub fn words(&self) -> impl Iterator<Item = (&Known, &str)> {
        self.matching(|column| {
            matches!(column, Word | LooseWord | Verdict | Transition | VisitSource | HttpStatus | Flag)
        })
    }

    pub fn all(&self, wanted: Column) -> impl Iterator<Item = &str> {
        self.matching(move |column| column == wanted).map(|(_, text)| text)
    }

    pub fn first(&self, column: Column) -> Option<&str> {
        self.all(column).next()
    }

    /// A cell of a column that has no meaning of its own, by the table's spelling.
    fn named(&self, names: &str) -> Option<&str> {
        self.cells.get(self.layout.names.iter().position(|name| among(names, name))?).map(|cell| cell.trim())
    }

    /// The cells that can gainsay the row, each with its column's name.
    pub fn voices(&self) -> impl Iterator<Item = (DenialKind, &str, &str)> {
        let voices = self.layout.voices.iter();
        voices
            .filter_map(|(index, name, voice)| Some((*voice, name.as_str(), self.cells.get(*index)?.trim())))
    }

    /// Marks a connection that came in. Its source is then the remote end, whatever the columns call it.
    pub fn fill_direction(&self, record: &mut Record) {
        let says_inbound = |(voice, _, text): (DenialKind, &str, &str)| {
            voice == DenialKind::Direction && among("in inbound incoming ingress", &squashed(text))
        };
        if record.kind != Kind::Connection || !self.voices().any(says_inbound) {
            return;
        }
        let is_remote = |known: &Known| known.name.starts_with("remote") || known.name.starts_with("foreign");
        if self.layout.known.iter().any(is_remote) {
            record.turn_inbound();
        }
        record.set(Field::Direction, "inbound");
    }

    /// Whether a row among connections is of a DNS query.
    pub fn is_lookup(&self) -> bool {
        self.first(Query).is_some()
            || self.first(Plain(Field::Protocol)).is_some_and(|protocol| protocol.eq_ignore_ascii_case("dns"))
            || self.first(Plain(Field::Port)) == Some("53") && self.first(Plain(Field::Domain)).is_some()
    }

    /// The fields that mean the same in every kind of row, and the two ends of a connection.
    pub fn fill(&self, record: &mut Record, out: &mut Output) {
        let kind = record.kind;
        for (known, text) in self.filled() {
            match known.column {
                Plain(Field::Detail) => {}
                // In a logon or a process list, `domain` is the account's.
                Plain(Field::Domain) if matches!(kind, Kind::Logon | Kind::Process | Kind::ProcessStart) => {}
                Plain(Field::Domain) if kind == Kind::Dns && self.first(Query).is_some() => {}
                Plain(Field::Domain) if kind == Kind::Dns => _ = record.set(Field::Domain, text),
                // The name that a resolver was asked for is not the one connected to.
                Plain(Field::Domain) if kind == Kind::Connection && self.is_lookup() => {}
                Plain(Field::Domain) => record.set_peer(text),
                Plain(Field::User)
                    if !text.contains(['\\', '@'])
                        && !is_redacted(text)
                        && let Some(domain) =
                            self.first(AccountDomain).filter(|domain| !is_redacted(domain)) =>
                {
                    record.set(Field::User, &*format!("{domain}\\{text}"));
                }
                Plain(Field::Sha1) if text.len() == 44 => {
                    _ = record.set(Field::Sha1, text.strip_prefix("0000"))
                }
                // Volatility draws a tree with stars before the first column.
                Plain(Field::Pid) if text.starts_with('*') => {
                    _ = record.set(Field::Pid, text.trim_start_matches('*'))
                }
                Plain(field) if !record.set(field, text) => {
                    out.note(format!(
                        "a value in column `{}` is no {}, and is left out",
                        known.name,
                        field.as_str()
                    ));
                }
                Query if kind == Kind::Dns => _ = record.set(Field::Domain, text),
                Hash => record.set_hashes(text),
                Parent if text.parse::<i64>().is_ok() => _ = record.set(Field::ParentPid, text),
                Parent => _ = record.set(Field::ParentPath, text),
                Source if kind == Kind::Logon => _ = record.set(Field::Ip, host_and_port(text).0),
                Source => {
                    let (host, port) = host_and_port(text);
                    if !record.set(Field::SourceIp, host) && self.first(Plain(Field::Host)).is_none() {
                        record.set(Field::Host, host);
                    }
                    record.set(Field::SourcePort, port);
                }
                // A query's destination is the resolver, and a logon's is the host itself.
                Destination if kind == Kind::Dns => {}
                Destination
                    if kind == Kind::Logon
                        && !known.name.starts_with("ip")
                        && !known.name.starts_with("remote") => {}
                Destination => record.set_peer(text),
                Answer if kind == Kind::Dns => {
                    text.split([',', ';', ' ', '|']).for_each(|answer| record.set_answer(answer));
                }
                _ => {}
            }
        }
        // A request that gives only a path names its server in a `Host` header.
        if kind == Kind::Request
            && !record.has(Field::Domain)
            && record.get(Field::Url).is_some_and(|url| url.starts_with('/'))
            && let Some(server) = self.first(Plain(Field::Host)).filter(|host| host.contains('.'))
            && self.layout.has_name("host hostname")
        {
            record.set(Field::Domain, host_and_port(server).0);
            record.remove(&[Field::Host]);
        }
        // A proxy's `host` is the server that was asked.
        if record
            .get(Field::Host)
            .is_some_and(|host| record.all(Field::Domain).any(|name| name.eq_ignore_ascii_case(host)))
        {
            record.remove(&[Field::Host]);
        }
    }

    /// Chooses between the program that acts and the file that it acts on.
    pub fn fill_subject(&self, record: &mut Record, out: &mut Output) {
        if self.is_procmons_child() {
            return self.fill_child(record);
        }
        let is_process =
            matches!(record.kind, Kind::Process | Kind::ProcessStart | Kind::ProcessEnd | Kind::Prefetch);
        let is_network =
            matches!(record.kind, Kind::Connection | Kind::Dns | Kind::Request | Kind::Visit | Kind::Logon);
        let order: &[Column] = match record.kind {
            // A file beside an empty cell for the program is not the program.
            Kind::Process if self.layout.has(&[Program]) && self.first(Program).is_none() => &[Item],
            _ if is_process => &[Program, Item, File],
            _ if is_network => &[Program],
            Kind::Other | Kind::ServiceInstalled | Kind::TaskCreated => &[File, Item, Program],
            _ => &[File, Item],
        };
        let mut has_second_file = false;
        for text in order.iter().flat_map(|column| self.all(*column)) {
            // A cut name gives way to the whole one that it begins.
            let completes = |name: &str| {
                self.layout.longest_name.is_some_and(|longest| name.len() >= longest)
                    && file_name(text).to_lowercase().starts_with(&name.to_lowercase())
                    || file_name(text).eq_ignore_ascii_case(&format!("{name}.exe"))
            };
            if !record.has(Field::Path) && record.get(Field::Name).is_some_and(completes) {
                record.remove(&[Field::Name]);
            }
            let is_part = |name: &str| name.to_lowercase().starts_with(&text.to_lowercase());
            has_second_file |=
                !record.set(Field::Path, text) && !record.get(Field::Name).is_some_and(is_part);
        }
        self.fill_folder(record);
        if is_process && !record.has(Field::Name) && self.first(Program).is_none() {
            record.set(
                Field::Path,
                self.first(Plain(Field::CommandLine)).filter(|_| self.has_whole_command()).map(program_of),
            );
        }
        if let Some(longest) = self.layout.longest_name {
            record.mark_cut(longest);
        }
        if record.kind == Kind::Amcache && !amcache_hashes_whole(self.named("Size FileSize")) {
            out.note("Amcache hashes only the start of a large file, so that hash is left out");
            record.remove(&HASHES);
        } else if is_network {
            record.remove(&HASHES);
        } else if is_process && has_second_file && HASHES.iter().any(|field| record.has(*field)) {
            out.note("a row names a program and another file, so its hash may be of either and is left out");
            record.remove(&HASHES);
        }
    }

    /// Defender's `FolderPath` ends in the file's name in some tables, and not in others.
    fn fill_folder(&self, record: &mut Record) {
        let name = self.first(File).filter(|name| record.get(Field::Name) == Some(name));
        let Some((folder, name)) = self.first(Folder).zip(name) else { return };
        let separator = if folder.starts_with('/') { '/' } else { '\\' };
        match file_name(folder).eq_ignore_ascii_case(name) {
            true => record.set(Field::Path, folder),
            false => {
                record.set(Field::Path, &*format!("{}{separator}{name}", folder.trim_end_matches(separator)))
            }
        };
    }

    fn is_procmons_child(&self) -> bool {
        self.layout.is_procmon && self.all(Word).any(|word| squashed(word) == "processcreate")
    }

    /// Procmon logs a new process as an act of its parent: `PID: 77, Command line: …`.
    fn fill_child(&self, record: &mut Record) {
        record.remove(&[Field::Pid, Field::ParentPid, Field::CommandLine]);
        record.set(Field::Path, self.first(Item));
        self.all(Program).for_each(|parent| _ = record.set(Field::ParentPath, parent));
        record.set(Field::ParentPid, self.first(Plain(Field::Pid)));
        let detail = self.first(Plain(Field::Detail)).unwrap_or_default();
        record.set(Field::Pid, detail.strip_prefix("PID: ").and_then(|rest| rest.split(',').next()));
        record.set(Field::CommandLine, detail.split_once("Command line: ").map(|(_, line)| line));
    }

    /// Arguments alone do not begin with the program.
    fn has_whole_command(&self) -> bool {
        let mut commands = self.matching(|column| column == Plain(Field::CommandLine));
        commands.next().is_some_and(|(known, _)| !known.name.starts_with("arg"))
    }

    pub fn fill_times(&self, record: &mut Record, out: &mut Output) {
        let (columns, meaning) = match record.kind {
            Kind::Process if self.first(Start).is_some() => ([Start; 3], "started"),
            Kind::Process => ([Time, Date, Date], "listed"),
            Kind::Coverage => ([Start; 3], "logging began"),
            Kind::ProcessStart => ([Start, Time, Date], "started"),
            Kind::ProcessEnd => ([End, Time, Date], "ended"),
            Kind::Amcache => ([Time; 3], "entry written"),
            Kind::Shimcache => ([Time; 3], "file modified"),
            Kind::Reputation => ([Time, Date, Start], "looked up"),
            Kind::Visit => ([Time, Start, Date], "visited"),
            _ => ([Time, Start, Date], "recorded"),
        };
        record.time = columns.into_iter().find(|column| self.first(*column).is_some()).and_then(|column| {
            if self.first(column).is_some_and(is_redacted) {
                record.set(Field::Redacted, "time");
            }
            self.time(column, meaning, out)
        });
        let has_end = match record.kind {
            Kind::Process | Kind::ProcessStart | Kind::Coverage => true,
            // Here `to` is likelier to be a place.
            Kind::Connection | Kind::Download => !self.layout.has_name("to"),
            _ => false,
        };
        // The field cannot say that it has no zone.
        let fits = |until: &crate::Time| until.has_zone || record.time.is_none_or(|from| !from.has_zone);
        let until = has_end.then(|| self.time(End, "", out)).flatten().filter(fits);
        // Traffic may have gone on all through its last day. A coverage or a lifetime must be certain.
        let is_traffic = matches!(record.kind, Kind::Connection | Kind::Download);
        let rest = |until: crate::Time| if until.is_day && is_traffic { 86_399 } else { 0 };
        record.set_time(
            Field::Until,
            until.and_then(|until| until.at.checked_add(SignedDuration::from_secs(rest(until))).ok()),
        );
    }

    fn time(&self, wanted: Column, meaning: &'static str, out: &mut Output) -> Option<crate::Time> {
        let date = self.matching(|column| column == Date).next();
        let is_time_of_day = |text: &str| text.bytes().take(3).any(|byte| byte == b':');
        // With no date, a time of day gives way to any whole time.
        let like = self.matching(|column| column == wanted);
        let (known, text) = like.min_by_key(|(_, text)| date.is_none() && is_time_of_day(text))?;
        let date = date.filter(|_| is_time_of_day(text));
        let is_utc = known.is_utc || date.is_some_and(|(known, _)| known.is_utc);
        let zone = self.first(Zone).map(time::zone);
        let mut clock = if is_utc { Clock::utc() } else { out.clock() };
        if let Some(zone) = zone.as_ref().filter(|_| !is_utc) {
            clock.zone = zone.as_ref();
        }
        clock.order = self.layout.order;
        match date {
            Some((_, date)) => out.time(clock, Some(&format!("{date} {text}")), meaning),
            None => out.time(clock, Some(text), meaning),
        }
    }
}
