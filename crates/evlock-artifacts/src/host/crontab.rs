//! Crontabs, as crontab(5) describes them.

use std::sync::LazyLock;

use evlock_core::Result;
use regex::Regex;

use crate::{
    Field, FilePlace, Kind, Record, Source, Whole,
    fields::file_name,
    format::{Format, Part, Scope},
    output::Output,
    text::{Head, Lines, Storage, pattern},
};

static JOB: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*-?(@(?:reboot|yearly|annually|monthly|weekly|daily|midnight|hourly)|(?:[0-9*~][0-9*,/~-]*\s+){3}[0-9A-Za-z*,/~-]+\s+[0-9A-Za-z*,/~-]+)\s+(\S.*)$",
    )
});
static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:#|[A-Za-z_][A-Za-z0-9_]*\s*=)"));

pub(crate) struct Crontab(Storage);

fn is_a_users(origin: &FilePlace) -> bool {
    ["spool/cron", "crontabs", "cron/tabs"].iter().any(|folder| origin.lies_in(folder))
}

/// What a job starts whatever happens: its first program, and what that is only a means of starting.
fn programs(command: &str) -> Vec<&str> {
    const MEANS: &str =
        "nohup setsid nice env exec sh bash dash zsh perl php ruby node python python2 python3";
    if let Some(quoted) = command.trim().strip_prefix('"') {
        return Vec::from_iter(quoted.split('"').next());
    }
    let first = command.split([';', '&', '|', '>', '<']).next().unwrap_or_default();
    let mut words = first.split_whitespace().filter(|word| !SETTING.is_match(word));
    let start = words.next().unwrap_or(command.trim());
    let started = |program: &&str| {
        MEANS
            .split(' ')
            .any(|means| means == file_name(program))
            .then(|| words.next())?
            .filter(|next| !next.starts_with('-'))
    };
    std::iter::successors(Some(start), started).collect()
}

impl Crontab {
    pub fn recognise(origin: &FilePlace, head: &Head) -> Option<Self> {
        let is_in_place = is_a_users(origin) || origin.lies_in("cron.d") || origin.name() == "crontab";
        let jobs = || head.lines().filter(|line| !SETTING.is_match(line));
        let has_only_jobs = || jobs().all(|line| JOB.is_match(line));
        let is_it = match is_in_place {
            true => has_only_jobs() || jobs().any(|line| JOB.is_match(line)),
            false => {
                origin.name().to_lowercase().contains("cron") && jobs().next().is_some() && has_only_jobs()
            }
        };
        is_it.then_some(Self(head.storage))
    }
}

impl Format for Crontab {
    fn name(&self) -> String {
        "crontab".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let (origin, name) = (&source.origin, source.origin.name());
        let is_of_system = origin.lies_in("cron.d") || name == "crontab";
        // Debian's cron passes over such a file, and cronie does not.
        let may_be_ignored = origin.lies_in("cron.d") && name.contains(['.', '~']);
        let is_astray =
            origin.is_astray() || origin.machine.is_some() && !is_of_system && !is_a_users(origin);
        Lines::new(&source.evidence, self.0, part.bytes.clone())?.each(out, |line, out| {
            let (mut record, whole) = (Record::routine(), Whole::of_line(&line.text));
            if let Some((_, [_, job])) = JOB.captures(&line.text).map(|found| found.extract()) {
                // The system's tables name a user before the command.
                let (user, command) = match job.split_once(char::is_whitespace) {
                    Some((user, command)) if is_of_system && !user.contains('/') => (Some(user), command),
                    _ => (is_a_users(origin).then_some(&*name), job),
                };
                if !is_astray {
                    record = Record::new(Kind::TaskCreated);
                    record.set(Field::User, user);
                    record.set(Field::Target, &*name);
                    record.set(
                        Field::Outcome,
                        (may_be_ignored || is_of_system && user.is_none()).then_some("unknown"),
                    );
                    record.set(Field::CommandLine, command.replace('\t', " ").trim());
                    for (item, program) in (0..).zip(programs(command)) {
                        let mut record = Record { whole: whole.clone(), ..record.clone() };
                        record.set(Field::Path, program);
                        out.emit(record, item)?;
                    }
                    return Ok(());
                }
            } else if !SETTING.is_match(&line.text) {
                out.lose(1, "a line is neither a job nor a setting");
                return Ok(());
            } else if line.text.trim_start().starts_with('#') {
                return Ok(());
            }
            out.emit(Record { whole, ..record }, 0)
        })
    }
}
