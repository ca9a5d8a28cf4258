//! Linux audit logs. The lines of one event share a stamp, and those of several may be mixed.

use std::{collections::VecDeque, ops::Range};

use evlock_core::Result;

use crate::{
    Field, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part},
    output::Output,
    text::{Head, Lines, Storage, among},
};

/// An event is over once this many bytes pass without a line of it.
const WIDEST_GAP: u64 = 16 << 10;
const LARGEST_EVENT: u64 = 8 << 20;
/// The numbers of `execve` and `execveat` on x86-64, x86, AArch64 and ARM.
const EXECVE: [(&str, &str); 4] =
    [("c000003e", "59 322"), ("40000003", "11 358"), ("c00000b7", "221 281"), ("40000028", "11 387")];
/// The kernel writes these in hexadecimal, and unquoted, if they hold a space or a quote.
const ENCODED: &str = "exe comm cwd name proctitle acct cmd key";

pub(crate) struct Auditd(Storage);

struct Event {
    /// The node and the stamp.
    key: (String, String),
    bytes: Range<u64>,
    line: u64,
    lines: Vec<String>,
}

fn stamp(line: &str) -> Option<&str> {
    let (lead, rest) = line.split_once("msg=audit(")?;
    rest.split_once(')').map(|(stamp, _)| stamp).filter(|stamp| lead.contains("type=") && stamp.contains(':'))
}

fn from_hex(text: &str) -> Option<String> {
    let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..text.len()).step_by(2).map(byte).collect();
    Some(String::from_utf8_lossy(&bytes?).replace('\0', " "))
}

fn is_argument(name: &str) -> bool {
    name.strip_prefix('a')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.ends_with("_len"))
}

fn add_pairs<'a>(flat: &mut Flat<'a>, text: &'a str, is_execve: bool, is_interpreted: bool) {
    // A program's own message lies in single quotes, and is pairs again.
    if let Some((outer, inner)) = text.split_once(" msg='") {
        add_pairs(flat, outer, false, is_interpreted);
        return add_pairs(
            flat,
            inner.rsplit_once('\'').map_or(inner, |(inner, _)| inner),
            false,
            is_interpreted,
        );
    }
    for entry in Flat::from_pairs(text).0.into_iter().filter(|entry| entry.name != "msg") {
        let may_be_encoded =
            !is_interpreted && (among(&entry.name, ENCODED) || is_execve && is_argument(&entry.name));
        let is_encoded = may_be_encoded && text.contains(&format!("{}={}", entry.name, entry.value));
        let plain = is_encoded.then(|| from_hex(&entry.value)).flatten();
        flat.push(entry.name, plain.map_or(entry.value, Into::into));
    }
}

impl Event {
    fn pairs(&self) -> Flat<'_> {
        let (mut flat, is_interpreted) = (Flat::default(), self.key.1.contains(' '));
        for line in &self.lines {
            let is_execve =
                Flat::from_pairs(line.split("msg=").next().unwrap_or_default()).get("type") == Some("EXECVE");
            // `a0` of a system call is a register, and would hide the argument of the same name.
            if is_execve && !flat.all("type").any(|kind| kind == "EXECVE") {
                flat.0.retain(|entry| !is_argument(&entry.name));
            }
            add_pairs(&mut flat, line, is_execve, is_interpreted);
        }
        flat
    }

    fn emit(&self, out: &mut Output) -> Result<()> {
        out.at_line(self.line);
        let flat = self.pairs();
        let has_type = |types| flat.all("type").any(|kind| among(kind, types));
        let call = flat.get("syscall").unwrap_or_default();
        let is_execve = among(call, "execve execveat")
            || EXECVE.iter().any(|(arch, calls)| flat.get("arch") == Some(arch) && among(call, calls));
        let mut record = match () {
            () if has_type("EXECVE") || has_type("SYSCALL") && is_execve => {
                execution(&flat, has_type("EXECVE"))
            }
            () if has_type("USER_LOGIN USER_AUTH") => logon(&flat),
            () => {
                let is_gap = has_type("DAEMON_START DAEMON_END DAEMON_ABORT CONFIG_CHANGE");
                flat.summarised(if is_gap { Kind::LogGap } else { Kind::Other })
            }
        };
        let (time, serial) = self.key.1.rsplit_once(':').unwrap_or_default();
        record.time = out.time(out.clock(), Some(time), "logged");
        record.locator = Some(format!("audit event {serial}"));
        record.set(Field::Host, &*self.key.0);
        out.bytes = self.bytes.clone();
        out.emit_with(record, 0, &flat)
    }
}

fn execution(flat: &Flat, has_arguments: bool) -> Record {
    let mut record = Record::new(Kind::ProcessStart);
    flat.fill(
        &mut record,
        &[(Field::Pid, "pid"), (Field::ParentPid, "ppid"), (Field::User, "UID"), (Field::User, "uid")],
    );
    match flat.get("success") {
        Some("yes") => _ = record.set(Field::Path, flat.get("exe")),
        // After a failed call, `exe` is still the caller.
        Some(_) => flat.fill(&mut record, &[(Field::Path, "name")]),
        None => record.kind = Kind::Other,
    }
    record.set(Field::Outcome, flat.get("success").filter(|success| *success != "yes").map(|_| "failed"));
    let mut command = String::new();
    for entry in flat.0.iter().filter(|entry| has_arguments && is_argument(&entry.name)) {
        let continues = entry.name.ends_with(']') && !entry.name.ends_with("[0]");
        command.extend([if continues { "" } else { " " }, &entry.value]);
    }
    record.set(Field::CommandLine, &*command);
    record
}

fn logon(flat: &Flat) -> Record {
    let mut record = Record::new(Kind::Logon);
    let is_login = flat.get("type") == Some("USER_LOGIN");
    flat.fill(
        &mut record,
        &[
            (Field::User, "acct"),
            (Field::User, "ID"),
            (Field::User, "id"),
            (Field::Ip, "addr"),
            (Field::Detail, "exe"),
        ],
    );
    // `sudo` and screen locks authenticate too, and sshd logs each step of checking a key.
    let program = flat.get("exe").map(crate::fields::file_name).unwrap_or_default();
    let admits = among(program, "sshd sshd-session login")
        && matches!(flat.get("op"), Some("PAM:authentication" | "success"));
    match flat.get("res") {
        Some("success" | "yes" | "1") => {
            record.set(Field::Outcome, (is_login || admits).then_some("accepted"))
        }
        result => record.set(Field::Outcome, result.map(|_| "failed")),
    };
    record
}

impl Auditd {
    pub fn recognise(head: &Head) -> Option<Self> {
        let is_audit =
            |line: &str| (line.starts_with("type=") || line.starts_with("node=")) && stamp(line).is_some();
        head.lines().take(5).any(is_audit).then_some(Self(head.storage))
    }
}

impl Format for Auditd {
    fn name(&self) -> String {
        "auditd".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let mut open: VecDeque<Event> = VecDeque::new();
        let mut lines = Lines::new(&source.evidence, self.0, part.bytes.clone())?;
        loop {
            let number = lines.mark().number;
            let Some(line) = lines.next(out)? else { break };
            let Some(stamp) = stamp(&line.text) else {
                let is_filler = line.text.trim().is_empty()
                    || line.text.starts_with("----")
                    || line.text.starts_with("time->");
                if !is_filler {
                    out.lose(1, "a line has no audit stamp");
                }
                continue;
            };
            let is_over = |event: &Event| {
                line.bytes.start - event.bytes.end > WIDEST_GAP
                    || line.bytes.end - event.bytes.start > LARGEST_EVENT
            };
            while let Some(event) = open.pop_front_if(|event| is_over(event)) {
                event.emit(out)?;
            }
            let node =
                line.text.strip_prefix("node=").and_then(|rest| rest.split(' ').next()).unwrap_or_default();
            match open.iter_mut().rev().find(|event| event.key.1 == stamp && event.key.0 == node) {
                Some(event) if !is_over(event) => {
                    event.bytes.end = line.bytes.end;
                    event.lines.push(line.text.to_string());
                }
                _ => {
                    let (key, lines) = ((node.into(), stamp.into()), vec![line.text.to_string()]);
                    open.push_back(Event { key, bytes: line.bytes.clone(), line: number, lines });
                }
            }
        }
        open.iter().try_for_each(|event| event.emit(out))
    }
}
