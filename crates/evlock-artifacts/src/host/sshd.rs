//! Syslog files that hold sshd's lines.

use std::sync::LazyLock;

use evlock_core::Result;
use regex::Regex;

use crate::{
    Field, Kind, Record, Source,
    format::{Format, Part},
    output::Output,
    text::{Head, Lines, Storage, among, pattern},
};

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^([A-Z][a-z]{2} +[0-9]{1,2} [0-9:.]{8,}|[0-9]{4}-[0-9-]{5}T\S+) (\S+) ([^\s\[:]+)(?:\[[0-9]+\])?: +(.*)$",
    )
});
/// A client chooses the name of a user who fails, so there the address is the last one.
static ACCEPTED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Accepted \S+ for (\S+) from (\S+) port [0-9]+"));
static FAILED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Failed \S+ for (?:invalid user )?(.*) from (\S+) port [0-9]+"));

pub(crate) struct Sshd(Storage);

impl Sshd {
    pub fn recognise(head: &Head) -> Option<Self> {
        head.lines().any(|line| line.contains(" sshd") && LINE.is_match(line)).then_some(Self(head.storage))
    }
}

impl Format for Sshd {
    fn name(&self) -> String {
        "syslog".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        Lines::new(&source.evidence, self.0, part.bytes.clone())?.each(out, |line, out| {
            let Some((_, [time, host, program, message])) =
                LINE.captures(&line.text).map(|found| found.extract())
            else {
                out.lose(1, "a line has no time, host and program");
                return Ok(());
            };
            let mut record = Record::new(Kind::Other);
            for (pattern, outcome) in [(&ACCEPTED, "accepted"), (&FAILED, "failed")] {
                if among(program, "sshd sshd-session")
                    && let Some((_, [user, ip])) = pattern.captures(message).map(|found| found.extract())
                {
                    record.kind = Kind::Logon;
                    record.set(Field::User, user);
                    record.set(Field::Ip, ip);
                    record.set(Field::Outcome, outcome);
                }
            }
            record.set(Field::Host, host);
            record.set(Field::Provider, program);
            record.set(Field::Detail, message);
            if time.starts_with(char::is_alphabetic) {
                out.note("a time has no year, and is left out");
            } else {
                record.time = out.time(out.clock(), Some(time), "logged");
            }
            out.emit(record, 0)
        })
    }
}
