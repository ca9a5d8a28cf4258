//! Crontabs, as crontab(5) describes them.

use std::sync::LazyLock;

use evlock_core::Result;
use regex::Regex;

use crate::{
    Field, Kind, Origin, Record, Source, Whole,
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

fn is_a_users(origin: &Origin) -> bool {
    ["spool/cron", "crontabs", "cron/tabs"].iter().any(|folder| origin.lies_in(folder))
}

impl Crontab {
    pub fn recognise(origin: &Origin, head: &Head) -> Option<Self> {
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
        Lines::new(&source.evidence, self.0, part.bytes.clone())?.each(out, |line, out| {
            let mut record = Record::routine();
            if let Some((_, [_, job])) = JOB.captures(&line.text).map(|found| found.extract()) {
                // The system's tables name a user before the command.
                let named = job
                    .split_once(char::is_whitespace)
                    .filter(|(user, _)| is_of_system && !user.contains('/'));
                record = Record::new(Kind::TaskCreated);
                record.set(
                    Field::User,
                    named.map(|(user, _)| user).or(Some(&*name).filter(|_| is_a_users(origin))),
                );
                record.set(Field::Target, &*name);
                record.set(Field::Outcome, may_be_ignored.then_some("unknown"));
                record.set_command(Some(&named.map_or(job, |(_, command)| command).replace('\t', " ")));
            } else if !SETTING.is_match(&line.text) {
                out.lose(1, "a line is neither a job nor a setting");
                return Ok(());
            } else if line.text.trim_start().starts_with('#') {
                return Ok(());
            }
            out.emit(Record { whole: Whole::of_line(&line.text), ..record }, 0)
        })
    }
}
