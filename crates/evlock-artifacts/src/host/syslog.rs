//! Syslog files and the journal, whose messages `mappings/syslog.yml` gives their kinds.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, OnceLock},
};

use evlock_core::{Result, text::among};
use jiff::tz::TimeZone;
use regex::Regex;
use serde::Deserialize;

use super::new_years::NewYears;
use crate::{
    Field, Kind, Options, Record, Source, Time, Whole,
    flat::Flat,
    format::{Format, Part, Scope},
    mapping::{begun, built_in},
    output::Output,
    text::{Head, Lines, Storage, pattern},
    time::Clock,
    windows,
};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const LINES_TRIED: usize = 20;

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| built_in(include_str!("../mappings/syslog.yml")));
static PRIORITY: LazyLock<Regex> = LazyLock::new(|| pattern("^<[0-9]{1,3}>"));
static RFC_5424: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^1 ([!-~]+) ([!-~]+) ([!-~]+) ([!-~]+) [!-~]+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(.*)$"#)
});
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^(?:[A-Z][a-z]{2} +[0-9]{1,2} [0-9:.]{8,}|[0-9]{4}-[0-9-]{5}T[0-9:.+Z-]+) [\w.:-]+ ")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    programs: Option<String>,
    #[serde(rename = "source")]
    _source: String,
    #[serde(default)]
    set: BTreeMap<Field, String>,
    lines: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    kind: Kind,
    outcome: Option<String>,
    #[serde(default)]
    inbound: bool,
    is: String,
    /// Made when first needed, since most logs have few of the programs.
    #[serde(skip)]
    pattern: OnceLock<Regex>,
}

/// The parts of a line.
struct Logged<'a> {
    time: &'a str,
    host: &'a str,
    program: &'a str,
    pid: Option<&'a str>,
    message: &'a str,
}

impl<'a> Logged<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let line = &line[PRIORITY.find(line).map_or(0, |priority| priority.end())..];
        if let Some((_, [time, host, program, pid, message])) =
            line.starts_with("1 ").then(|| RFC_5424.captures(line)).flatten().map(|found| found.extract())
        {
            return Some(Self {
                time,
                host,
                program,
                pid: Some(pid).filter(|pid| *pid != "-"),
                message: message.trim_matches([' ', '\u{feff}']),
            });
        }
        let (lead, rest) = line.split_at(LINE.find(line)?.end());
        let (time, host) = lead.trim_end().rsplit_once(' ')?;
        let tagged = rest.split_once(':').filter(|(tag, _)| !tag.contains(' '));
        let (tag, message) = tagged.unwrap_or(("", rest));
        let (program, pid) =
            tag.split_once('[').map_or((tag, None), |(name, pid)| (name, pid.strip_suffix(']')));
        Some(Self { time, host, program, pid, message: message.trim() })
    }

    fn month(&self) -> Option<usize> {
        MONTHS.iter().position(|month| self.time.starts_with(month))
    }

    fn in_year(&self, year: i16) -> String {
        let (day, clock) = self.time.rsplit_once(' ').unwrap_or_default();
        format!("{day} {year} {clock}")
    }

    /// `turns` is the number of New Years between the file's first line and this one.
    fn time(&self, turns: i16, out: &mut Output) -> Option<Time> {
        let text = match self.month() {
            None => self.time.into(),
            Some(_) => self.in_year(out.year()?.saturating_add(turns)),
        };
        out.time(out.clock_of(self.host), Some(&text), "logged")
    }

    /// Whether a shipper's time is this line's in some zone. It is not if the line was read long after it was written.
    fn was_shipped_at(&self, shipped: Time) -> bool {
        const QUARTER_HOUR: i64 = 900;
        let written = Clock::utc().read(&self.in_year(shipped.at.to_zoned(TimeZone::UTC).year()), "");
        let lead = written.map(|written| shipped.at.duration_since(written.at).as_secs());
        lead.is_ok_and(|lead| lead.abs() <= 14 * 3600 && (lead + 5).rem_euclid(QUARTER_HOUR) <= 30)
    }

    fn record(&self, out: &mut Output, time: impl FnOnce(&mut Output) -> Option<Time>) -> Record {
        let Self { host, program, pid, message, .. } = *self;
        if let Some(event) = Some(message).filter(|_| program == "sysmon").and_then(windows::xml::flattened) {
            return windows::record(&event, out);
        }
        let mut record = Record {
            time: time(out),
            whole: Whole::with_room(message.len() + 96),
            ..record(program, message)
        };
        record.set(Field::Host, host);
        // One process of sshd or login logs both ends of a session.
        record.set(Field::Session, pid.filter(|_| matches!(record.kind, Kind::Logon | Kind::Logoff)));
        let parts = [
            ("timestamp", Some(self.time)),
            ("hostname", Some(host)),
            ("program", Some(program)),
            ("pid", pid),
            ("message", Some(message)),
        ];
        for (name, value) in parts {
            value.into_iter().for_each(|value| record.whole.add(name, value, false));
        }
        record
    }
}

pub(crate) fn is_line(text: &str) -> bool {
    Logged::of(text).is_some_and(|line| !line.program.is_empty())
}

/// The record of a line that a shipper sent on at that time.
pub(crate) fn line_record(line: &str, shipped: Option<Time>, out: &mut Output) -> Option<Record> {
    let logged = Logged::of(line)?;
    let shipped = shipped.filter(|shipped| logged.month().is_some() && logged.was_shipped_at(*shipped));
    Some(logged.record(out, |out| shipped.or_else(|| logged.time(0, out))))
}

/// rsyslog folds like lines into `message repeated 5 times: [ … ]`.
fn unfolded(message: &str) -> Option<(&str, &str)> {
    let (count, rest) = message.strip_prefix("message repeated ")?.split_once(" times: [")?;
    Some((count, rest.strip_suffix(']')?.trim())).filter(|_| count.parse::<u32>().is_ok())
}

pub(crate) fn record(program: &str, message: &str) -> Record {
    let (repeats, message) = unfolded(message).map_or((None, message), |(count, text)| (Some(count), text));
    let name = crate::fields::file_name(program);
    let mapped =
        || PROGRAMS.iter().filter(|one| one.programs.as_ref().is_none_or(|names| among(names, name)));
    let mut record = begun(Kind::Other, mapped().flat_map(|one| &one.set));
    for line in mapped().flat_map(|one| &one.lines) {
        let regex = line.pattern.get_or_init(|| pattern(&line.is));
        let Some(found) = regex.is_match(message).then(|| regex.captures(message)).flatten() else {
            continue;
        };
        record.kind = line.kind;
        record.set(Field::Outcome, line.outcome.as_deref());
        record.set(Field::Direction, line.inbound.then_some("inbound"));
        for name in regex.capture_names().flatten() {
            let value = found.name(name).map(|part| part.as_str());
            match Field::named(name) {
                Some(field) => _ = record.set(field, value),
                None => record.set_command(value),
            }
        }
        break;
    }
    record.set(Field::Provider, name);
    record.set(Field::Channel, "syslog");
    record.set(Field::Repeats, repeats);
    record.set(Field::Detail, Some(message).filter(|_| record.kind == Kind::Other));
    record
}

pub(crate) fn is_journal_entry(flat: &Flat) -> bool {
    flat.has("__REALTIME_TIMESTAMP")
}

pub(crate) fn journal_entry(flat: &Flat, out: &mut Output) -> Record {
    let program = flat.first(&["SYSLOG_IDENTIFIER", "_COMM"]).unwrap_or_default();
    let mut record = record(program, flat.get("MESSAGE").unwrap_or_default().trim());
    record.set(Field::Host, flat.get("_HOSTNAME"));
    record.time = flat
        .number("__REALTIME_TIMESTAMP")
        .and_then(|count| crate::time::from_unix(i128::from(count) * 1000, "logged"));
    out.imported_from("journalctl");
    record
}

pub(crate) struct Syslog {
    storage: Storage,
    /// Found when a line first needs its year.
    new_years: OnceLock<Result<NewYears>>,
}

impl Syslog {
    /// A firewall's `key=value` lines may come through syslog too, and are read as those.
    pub fn recognise(head: &Head) -> Option<Self> {
        let lines = || head.lines().filter_map(Logged::of);
        let is_mapped = |line: Logged| {
            PROGRAMS
                .iter()
                .flat_map(|one| &one.programs)
                .any(|names| line.program != "kernel" && among(names, line.program))
        };
        let sample = Vec::from_iter(head.lines().take(LINES_TRIED));
        let prose = sample
            .iter()
            .filter_map(|line| Logged::of(line))
            .filter(|line| !line.program.is_empty() && line.message.matches('=').count() < 3);
        let is_syslog = 2 * prose.count() > sample.len()
            || lines().any(|line| line.program == "sysmon" || is_mapped(line));
        is_syslog.then(|| Self { storage: head.storage, new_years: OnceLock::new() })
    }

    fn new_years(&self, source: &Source) -> Result<&NewYears> {
        let find = || {
            let (options, mut sink, mut found) = (Options::default(), |_| Ok(()), NewYears::default());
            let lines = Lines::new(&source.evidence, self.storage, source.evidence.whole())?;
            lines.each(&mut Output::new(None, &options, &mut sink), |line, _| {
                let month = Logged::of(line.text.trim_start_matches('\0')).and_then(|logged| logged.month());
                month.into_iter().for_each(|month| found.add(line.bytes.start, month));
                Ok(())
            })?;
            Ok(found)
        };
        self.new_years.get_or_init(find).as_ref().map_err(Clone::clone)
    }
}

impl Format for Syslog {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        "syslog".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        Lines::new(&source.evidence, self.storage, part.bytes.clone())?.each(
            out,
            |line, out| match Logged::of(line.text.trim_start_matches('\0')) {
                Some(logged) => {
                    let turns = match logged.month().is_some() && out.options.has_years() {
                        true => self.new_years(source)?.before(line.bytes.start),
                        false => 0,
                    };
                    let record = logged.record(out, |out| logged.time(turns, out));
                    out.emit(record, 0)
                }
                None => {
                    out.lose(1, "a line has no time and host");
                    Ok(())
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_of_a_pattern_is_a_field() {
        for line in PROGRAMS.iter().flat_map(|program| &program.lines) {
            let is_known = |name: &str| name == "command" || Field::named(name).is_some();
            assert!(pattern(&line.is).capture_names().flatten().all(is_known), "{}", line.is);
        }
    }
}
