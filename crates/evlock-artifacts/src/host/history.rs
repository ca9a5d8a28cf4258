//! The histories of bash, zsh, fish and PowerShell. A line shows what was typed, and not that it ran.

use evlock_core::Result;

use crate::{
    Field, FilePlace, Kind, Record, Source, Time, Whole,
    format::{Format, Part, Scope},
    output::Output,
    text::{Head, LONGEST_LINE, Lines, Storage},
    time::from_unix,
};

const NAMES: [&str; 9] = [
    "bash_history",
    "zsh_history",
    "zhistory",
    "zsh_extended_history",
    "sh_history",
    "ash_history",
    "ksh_history",
    "fish_history",
    "consolehost_history",
];

pub(crate) struct History {
    storage: Storage,
    /// The end of a line that the next goes on from.
    continuation: Option<char>,
    is_fish: bool,
}

/// Bash takes any comment that begins with a digit for a time, so only a likely one is trusted.
fn stamp(text: &str) -> Option<Time> {
    let seconds = text.trim().parse::<u32>().ok().filter(|_| matches!(text.trim().len(), 9 | 10))?;
    from_unix(i128::from(seconds) * 1_000_000_000, "typed")
}

impl History {
    pub fn recognise(origin: &FilePlace, head: &Head) -> Option<Self> {
        let name = origin.name().to_lowercase();
        let shell = NAMES.iter().find(|known| {
            name.trim_start_matches('.').starts_with(**known) || name.contains(&format!(".{known}"))
        })?;
        let continuation = match () {
            () if shell.starts_with('z') => Some('\\'),
            () => shell.starts_with("console").then_some('`'),
        };
        Some(Self { storage: head.storage, continuation, is_fish: shell.starts_with("fish") })
    }

    /// A line's time, and its command if it has one.
    fn parts<'a>(&self, line: &'a str) -> (Option<Time>, Option<&'a str>) {
        if self.is_fish {
            return (line.strip_prefix("  when: ").and_then(stamp), line.strip_prefix("- cmd: "));
        }
        let extended = line.strip_prefix(": ").and_then(|rest| {
            let (times, command) = rest.split_once(';')?;
            Some((stamp(times.split_once(':')?.0)?, command))
        });
        match (line.strip_prefix('#').and_then(stamp), extended) {
            (Some(time), _) => (Some(time), None),
            (_, Some((time, command))) => (Some(time), Some(command)),
            _ => (None, Some(line)),
        }
    }
}

/// A command, while its lines are gathered.
#[derive(Default)]
struct Typed {
    command: String,
    time: Option<Time>,
    bytes: Option<std::ops::Range<u64>>,
}

impl Typed {
    fn emit(self, user: Option<&str>, out: &mut Output) -> Result<()> {
        let Some(bytes) = self.bytes.filter(|_| !self.command.trim().is_empty()) else { return Ok(()) };
        let mut record =
            Record { time: self.time, whole: Whole::of_line(&self.command), ..Record::new(Kind::Script) };
        record.set(Field::CommandLine, &*self.command);
        record.set(Field::User, user);
        out.bytes = bytes;
        out.emit(record, 0)
    }
}

impl Format for History {
    fn name(&self) -> String {
        "shell history".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let (user, mut typed) = (source.origin.user(), Typed::default());
        Lines::new(&source.evidence, self.storage, part.bytes.clone())?.each(out, |line, out| {
            let goes_on = self.continuation.is_some_and(|mark| typed.command.ends_with(mark))
                && typed.command.len() < LONGEST_LINE;
            let (time, command) = if goes_on { (None, Some(&*line.text)) } else { self.parts(&line.text) };
            // Fish writes a command's time below it, and bash above.
            let is_next = if self.is_fish {
                command.is_some()
            } else {
                !goes_on && (time.is_some() || !typed.command.is_empty())
            };
            if is_next {
                std::mem::take(&mut typed).emit(user.as_deref(), out)?;
            } else if goes_on {
                typed.command.pop();
                typed.command.push('\n');
            }
            typed.time = typed.time.or(time);
            typed.command.extend(command);
            typed.bytes.get_or_insert(line.bytes.clone()).end = line.bytes.end;
            Ok(())
        })?;
        typed.emit(user.as_deref(), out)
    }
}
