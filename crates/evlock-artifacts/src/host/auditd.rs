//! Linux audit logs. The lines of one event share a stamp, and those of several may be mixed.

use std::{borrow::Cow, collections::VecDeque, ops::Range};

use evlock_core::{Result, text::among};

use crate::{
    Field, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part, Scope},
    key_value::{Escapes, pairs},
    output::Output,
    text::{Head, Lines, Storage},
};

/// An event is over once this many bytes pass without a line of it.
const WIDEST_GAP: u64 = 16 << 10;
const LARGEST_EVENT: u64 = 8 << 20;
/// The numbers of `execve` and `execveat` on x86-64, x86, AArch64 and ARM.
const EXECVE: [(&str, &str); 4] =
    [("c000003e", "59 322"), ("40000003", "11 358"), ("c00000b7", "221 281"), ("40000028", "11 387")];
/// The kernel writes these in hexadecimal, and unquoted, if they hold a space or a quote.
const ENCODED: &str = "exe comm cwd name proctitle acct cmd key";
const LOGONS: &str = "USER_LOGIN USER_AUTH";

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

fn type_of(line: &str) -> &str {
    pairs(line, Escapes::None).find(|pair| pair.name == "type").map_or("", |pair| pair.value)
}

impl Event {
    fn has_type(&self, types: &str) -> bool {
        self.lines.iter().any(|line| among(types, type_of(line)))
    }

    /// The pairs of the lines of some types. `ausearch -i` prints a program's arguments unquoted, where
    /// they can pass for pairs, so a value is taken only from the line that it belongs to.
    fn values(&self, is_wanted: impl Fn(&str) -> bool) -> Flat<'_> {
        let (mut flat, is_interpreted) = (Flat::default(), self.key.1.contains(' '));
        let has_arguments = self.has_type("EXECVE");
        for line in self.lines.iter().filter(|line| is_wanted(type_of(line))) {
            let is_execve = type_of(line) == "EXECVE";
            // A program's own message lies in single quotes, and is pairs again.
            let (outer, message) = line.split_once(" msg='").unwrap_or((line, ""));
            let (message, looked_up) = message.rsplit_once('\'').unwrap_or((message, ""));
            for pair in [outer, message, looked_up].into_iter().flat_map(|part| pairs(part, Escapes::None)) {
                // `a0` of a system call is a register, and would hide the argument of the same name.
                if pair.name == "msg" || has_arguments && !is_execve && is_argument(pair.name) {
                    continue;
                }
                let is_text =
                    !pair.is_quoted && (among(ENCODED, pair.name) || is_execve && is_argument(pair.name));
                let plain = match (is_text, is_interpreted) {
                    (true, false) => from_hex(pair.value),
                    (true, true) => Some(format!("{} {}", pair.value, pair.loose).trim_end().into()),
                    (false, _) => None,
                };
                flat.push(pair.name, plain.map_or(pair.value.into(), Cow::Owned));
            }
        }
        flat
    }

    fn record(&self) -> Record {
        let call = self.values(|kind| kind == "SYSCALL");
        let number = call.get("syscall").unwrap_or_default();
        let is_execve = among("execve execveat", number)
            || EXECVE.iter().any(|(arch, numbers)| call.get("arch") == Some(arch) && among(numbers, number));
        if call.has("success") && (is_execve || self.has_type("EXECVE")) {
            self.execution(&call)
        } else if self.has_type(LOGONS) {
            logon(&self.values(|kind| among(LOGONS, kind)))
        } else if let account = self.values(|kind| kind == "USER_ACCT")
            && account.all("res").last() == Some("failed")
        {
            // An account that is locked or expired is turned away after it has authenticated.
            logon(&account)
        } else if self.has_type("ADD_USER DEL_USER USER_MGMT USER_CHAUTHTOK ADD_GROUP DEL_GROUP GRP_MGMT") {
            // One command logs several of these, so they have no outcome: they prove nothing, and keep an absence in doubt.
            self.values(|_| true).summarised(if self.has_type("ADD_GROUP DEL_GROUP GRP_MGMT") {
                Kind::GroupChange
            } else {
                Kind::AccountChange
            })
        } else {
            let is_gap = self.has_type("DAEMON_START DAEMON_END DAEMON_ABORT CONFIG_CHANGE");
            let mut record =
                self.values(|_| true).summarised(if is_gap { Kind::LogGap } else { Kind::Other });
            let removes_rule = self
                .values(|kind| kind == "CONFIG_CHANGE")
                .get("op")
                .is_some_and(|op| op.starts_with("remove"));
            record.set(Field::Outcome, removes_rule.then_some("reduced"));
            for (types, outcome) in [
                ("SYSTEM_BOOT", "boot"),
                ("SYSTEM_SHUTDOWN", "shutdown"),
                ("DAEMON_END DAEMON_ABORT", "stopped"),
            ] {
                record.set(Field::Outcome, self.has_type(types).then_some(outcome));
            }
            record
        }
    }

    fn execution(&self, call: &Flat) -> Record {
        let mut record = Record::new(Kind::ProcessStart);
        call.fill(
            &mut record,
            &[
                (Field::Pid, "pid"),
                (Field::ParentPid, "ppid"),
                (Field::User, "UID"),
                (Field::User, "uid"),
                (Field::UserId, "uid"),
                (Field::Actor, "AUID"),
                (Field::Actor, "auid"),
                (Field::Session, "ses"),
            ],
        );
        let paths = self.values(|kind| kind == "PATH");
        if call.get("success") == Some("yes") {
            // With two, one is part of a name that the program chose.
            record.set(Field::Path, call.get("exe").filter(|_| call.all("exe").count() == 1));
        } else {
            // After a failed call, `exe` is still the caller.
            record.set(Field::Path, paths.get("name"));
            record.set(Field::Outcome, "failed");
        }
        let mut command = String::new();
        for entry in self.values(|kind| kind == "EXECVE").0.iter().filter(|entry| is_argument(&entry.name)) {
            let continues = entry.name.ends_with(']') && !entry.name.ends_with("[0]");
            command.extend([if continues { "" } else { " " }, &entry.value]);
        }
        record.set(Field::CommandLine, &*command);
        // `exe` is the interpreter of a script, and the target of a link.
        let is_another = |name: &&str| record.get(Field::Name) != Some(crate::fields::file_name(name));
        record.set(Field::Mention, paths.get("name").or(call.get("comm")).filter(is_another));
        record
    }

    fn emit(&self, out: &mut Output) -> Result<()> {
        out.at_line(self.line);
        let mut record = self.record();
        let (time, serial) = self.key.1.rsplit_once(':').unwrap_or_default();
        record.time = out.time(out.clock(), Some(time), "logged");
        record.locator = Some(format!("audit event {serial}"));
        record.set(Field::Host, &*self.key.0);
        record.set(Field::Channel, "auditd");
        out.bytes = self.bytes.clone();
        out.emit_with(record, 0, &self.values(|_| true))
    }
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
            (Field::UserId, "id"),
            (Field::Ip, "addr"),
            (Field::Pid, "pid"),
            (Field::Detail, "exe"),
        ],
    );
    // `sudo` and screen locks authenticate too, and sshd logs each step of checking a key.
    let program = flat.get("exe").map(crate::fields::file_name).unwrap_or_default();
    let admits = among("sshd sshd-session login", program)
        && matches!(flat.get("op"), Some("PAM:authentication" | "success"));
    // A client chooses the name of a user who fails, so the result is the last one.
    match flat.all("res").last() {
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
    fn scope(&self) -> Scope {
        Scope::Local
    }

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
