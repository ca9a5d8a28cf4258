//! Process listings that `ps` and `tasklist` set out in columns.

use std::ops::Range;

use evlock_core::{Result, text::among};

use super::LONGEST_COMM;
use crate::{
    Field, Kind, Record, Source, Whole,
    format::{Format, Part, Scope},
    output::Output,
    text::{Head, Lines, Storage},
};

const COMMAND_HEADINGS: &str = "CMD COMMAND ARGS COMM";
const NAME_LABEL: &str = "Image Name:";
const PID_LABEL: &str = "PID:";

enum Columns {
    /// The headings, of which the last is the command's.
    Ps(Vec<String>),
    /// The characters that the name and the process id take.
    Tasklist(Range<usize>, Range<usize>),
    /// `tasklist /fo list`: a line for each value.
    Labelled,
}

pub(crate) struct Listing {
    storage: Storage,
    columns: Columns,
}

impl Listing {
    pub fn recognise(head: &Head) -> Option<Self> {
        let lines: Vec<&str> = head.lines().take(10).collect();
        if lines.windows(2).any(|pair| pair[0].starts_with(NAME_LABEL) && pair[1].starts_with(PID_LABEL)) {
            return Some(Self { storage: head.storage, columns: Columns::Labelled });
        }
        let columns = lines.iter().enumerate().find_map(|(index, line)| {
            let words: Vec<&str> = line.split_whitespace().collect();
            if !words.contains(&"PID") {
                return None;
            }
            // The rule below the headings gives the widths, in any language.
            if let Some(rule) = lines.get(index + 1).filter(|rule| rule.starts_with("=====")) {
                let mut widths = rule.split(' ').map(str::len);
                let (name, pid) = (widths.next()?, widths.next()?);
                return Some(Columns::Tasklist(0..name, name + 1..name + 1 + pid));
            }
            let is_ps = among(COMMAND_HEADINGS, words.last()?) && !line.contains('\t');
            is_ps.then(|| Columns::Ps(words.into_iter().map(Into::into).collect()))
        })?;
        Some(Self { storage: head.storage, columns })
    }
}

fn task(line: &str, name: &Range<usize>, pid: &Range<usize>) -> Option<Record> {
    let cut = |range: &Range<usize>| line.chars().skip(range.start).take(range.len()).collect::<String>();
    let mut record = Record::new(Kind::Process);
    record.set(Field::Name, &*cut(name));
    record.set(Field::Pid, &*cut(pid));
    record.mark_cut(name.len());
    (record.has(Field::Pid) && line.chars().count() >= pid.end).then_some(record)
}

fn process(line: &str, headings: &[String], out: &mut Output) -> Option<Record> {
    let (mut record, mut rest) = (Record::new(Kind::Process), line.trim());
    for heading in &headings[..headings.len() - 1] {
        let mut words = 1;
        // `lstart` is five words, and an older `start` is a month and a day.
        if heading == "STARTED" && rest.split(' ').next()?.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            words = if rest.split_whitespace().nth(1)?.starts_with(char::is_alphabetic) { 5 } else { 2 };
        }
        let whole = rest;
        for _ in 0..words {
            rest = rest.split_once(' ')?.1.trim_start();
        }
        let value = whole[..whole.len() - rest.len()].trim_end();
        match heading.as_str() {
            "PID" => record.set(Field::Pid, value),
            "PPID" => record.set(Field::ParentPid, value),
            "USER" | "UID" => record.set(Field::User, Some(value).filter(|user| !user.ends_with('+'))),
            "STARTED" if words == 5 => {
                record.time = out.time(out.clock(), Some(value), "started");
                true
            }
            _ => true,
        };
    }
    let command = rest.trim_start_matches(['\\', '_', '|', ' ']);
    record.set(Field::CommandLine, command);
    // Brackets mark a kernel thread, a dash a login shell, and a colon a title that the program chose.
    if !command.starts_with('[') {
        record.set(
            Field::Path,
            command.split(' ').next()?.trim_start_matches(['-', '(']).trim_end_matches([':', ')']),
        );
    }
    if command.len() == LONGEST_COMM {
        record.mark_cut(LONGEST_COMM);
    }
    record.has(Field::Pid).then_some(record)
}

/// A record is a name's line and the PID's below it.
fn read_labelled(mut lines: Lines, out: &mut Output) -> Result<()> {
    const UNPAIRED: &str = "a process lacks its name or its PID";
    let mut named: Option<(u64, String)> = None;
    while let Some(line) = lines.next(out)? {
        match (named.take(), line.text.strip_prefix(PID_LABEL)) {
            (Some((start, name)), Some(pid)) => {
                let mut record = Record::new(Kind::Process);
                record.set(Field::Name, &*name);
                record.set(Field::Pid, pid);
                out.bytes = start..line.bytes.end;
                out.emit(record, 0)?;
            }
            (None, None) => {}
            _ => out.lose(1, UNPAIRED),
        }
        named = line.text.strip_prefix(NAME_LABEL).map(|name| (line.bytes.start, name.into()));
    }
    if named.is_some() {
        out.lose(1, UNPAIRED);
    }
    Ok(())
}

impl Format for Listing {
    fn scope(&self) -> Scope {
        Scope::Local
    }

    fn name(&self) -> String {
        if matches!(self.columns, Columns::Ps(_)) { "ps" } else { "tasklist" }.into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let lines = Lines::new(&source.evidence, self.storage, part.bytes.clone())?;
        if matches!(self.columns, Columns::Labelled) {
            return read_labelled(lines, out);
        }
        let mut is_in_body = part.item.is_some();
        lines.each(out, |line, out| {
            let record = match &self.columns {
                Columns::Ps(headings) if is_in_body => process(&line.text, headings, out),
                Columns::Tasklist(name, pid) if is_in_body => task(&line.text, name, pid),
                _ => None,
            };
            let is_heading = || line.text.split_whitespace().any(|word| word == "PID");
            let continues =
                matches!(self.columns, Columns::Tasklist(..)) && line.text.starts_with([' ', '=']);
            match record {
                Some(record) => return out.emit(Record { whole: Whole::of_line(&line.text), ..record }, 0),
                None if is_heading() => is_in_body = true,
                None if is_in_body && !continues => out.lose(1, "a line does not fit the columns"),
                None => {}
            }
            Ok(())
        })
    }
}
