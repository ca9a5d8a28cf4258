//! What each Windows event is. An id means something only with its provider.

use std::borrow::Cow;

use crate::{
    Field::{self, *},
    Kind, Record,
    fields::{is_blank, program_of},
    flat::Flat,
};

type Names = &'static [(Field, &'static str)];

const SYSMON_ACTOR: Names = &[
    (Pid, "ProcessId"),
    (Guid, "ProcessGuid"),
    (User, "User"),
    (Pid, "process.pid"),
    (Guid, "process.entity_id"),
];
/// Where Elastic's shippers move the process that an event is about.
const ELASTIC_PROCESS: Names = &[
    (Path, "process.executable"),
    (Pid, "process.pid"),
    (Guid, "process.entity_id"),
    (CommandLine, "process.command_line"),
    (ParentPath, "process.parent.executable"),
    (ParentPid, "process.parent.pid"),
    (ParentGuid, "process.parent.entity_id"),
    (Sha256, "process.hash.sha256"),
    (Sha1, "process.hash.sha1"),
    (Md5, "process.hash.md5"),
];
const ELASTIC_FILE: Names = &[(Sha256, "file.hash.sha256"), (Sha1, "file.hash.sha1"), (Md5, "file.hash.md5")];
/// Keys whose every value starts a program.
const RUN_KEYS: [&str; 6] =
    ["run", "runonce", "runonceex", "runservices", "runservicesonce", r"policies\explorer\run"];

fn filled(kind: Kind, data: &Flat, lists: &[Names]) -> Record {
    let mut record = Record::new(kind);
    lists.iter().for_each(|names| data.fill(&mut record, names));
    record
}

pub(super) fn unescaped(xml: &str) -> Cow<'_, str> {
    if !xml.contains('&') {
        return xml.into();
    }
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(xml.to_owned(), |text, (entity, plain)| text.replace(entity, plain)).into()
}

pub(super) fn record(provider: &str, id: u32, data: &Flat) -> Record {
    let known = match (provider.to_ascii_lowercase().as_str(), id) {
        ("microsoft-windows-sysmon" | "linux-sysmon", _) => sysmon(id, data).map(|mut record| {
            set_account(&mut record, data.get("user.domain"), data.get("user.name"));
            record
        }),
        ("microsoft-windows-security-auditing", 4608)
        | ("eventlog", 6005)
        | ("microsoft-windows-kernel-general", 12) => {
            let mut record = data.summarised(Kind::Other);
            record.set(Outcome, "boot");
            Some(record)
        }
        ("microsoft-windows-security-auditing", _) => security(id, data),
        ("service control manager", 7045) => Some(service(data, "ImagePath")),
        ("microsoft-windows-eventlog", 104 | 1100 | 1101 | 1102 | 1104) => {
            let mut record = data.summarised(Kind::LogGap);
            set_user(&mut record, data, "Subject");
            Some(record)
        }
        _ => None,
    };
    known.unwrap_or_else(|| data.summarised(Kind::Other))
}

fn sysmon(id: u32, data: &Flat) -> Option<Record> {
    let of_process =
        |kind, names| filled(kind, data, &[&[(Path, "Image")], SYSMON_ACTOR, names, &ELASTIC_PROCESS[..1]]);
    let mut record;
    match id {
        1 => {
            record = of_process(
                Kind::ProcessStart,
                &[
                    (CommandLine, "CommandLine"),
                    (ParentPath, "ParentImage"),
                    (ParentPid, "ParentProcessId"),
                    (ParentGuid, "ParentProcessGuid"),
                ],
            );
            record.set_hashes(data.get("Hashes"));
            data.fill(&mut record, ELASTIC_PROCESS);
            let original = data.first(&["OriginalFileName", "process.pe.original_file_name"]);
            let is_renamed =
                |original: &&str| record.get(Name).is_none_or(|name| !name.eq_ignore_ascii_case(original));
            record.set(Mention, original.filter(is_renamed));
        }
        3 => {
            record = of_process(
                Kind::Connection,
                &[
                    (SourceIp, "SourceIp"),
                    (SourcePort, "SourcePort"),
                    (Ip, "DestinationIp"),
                    (Port, "DestinationPort"),
                    (Protocol, "Protocol"),
                    (Domain, "DestinationHostname"),
                    (Domain, "destination.domain"),
                    (SourceIp, "source.ip"),
                    (SourcePort, "source.port"),
                    (Ip, "destination.ip"),
                    (Port, "destination.port"),
                    (Protocol, "network.transport"),
                ],
            );
            // Sysmon logs a datagram whether or not anything answers it.
            record
                .set(Outcome, if record.get(Protocol) == Some("udp") { "attempted" } else { "established" });
            let is_inbound =
                data.get("Initiated").is_some_and(|word| word.eq_ignore_ascii_case("false") || word == "0")
                    || matches!(data.get("network.direction"), Some("ingress" | "inbound"));
            record.set(Direction, is_inbound.then_some("inbound"));
        }
        5 => record = of_process(Kind::ProcessEnd, &[]),
        7 => {
            record = filled(
                Kind::FileOpened,
                data,
                &[&[(Path, "ImageLoaded"), (Path, "file.path")], ELASTIC_FILE, SYSMON_ACTOR],
            );
            record.set_hashes(data.get("Hashes"));
        }
        11 => {
            record = filled(
                Kind::FileCreated,
                data,
                &[&[(Path, "TargetFilename"), (Path, "file.path")], SYSMON_ACTOR],
            )
        }
        13 => {
            let key = data.first(&["TargetObject", "registry.path"]);
            let value = data.first(&["Details", "registry.data.strings"]);
            record = filled(Kind::RegistrySet, data, &[SYSMON_ACTOR]);
            record.set(Target, key);
            record.set(Detail, value);
            let is_text = data.get("registry.data.type").is_none_or(|kind| kind.ends_with("SZ"));
            let command = value.filter(|_| is_text).filter(|value| {
                !is_blank(value)
                    && !["DWORD (", "QWORD (", "Binary Data", "(Empty)"]
                        .iter()
                        .any(|kind| value.starts_with(kind))
            });
            if command.is_some() && key.is_some_and(is_run_key) {
                record.set(Outcome, "run_key");
                set_command(&mut record, command);
            }
        }
        15 => record = stream(data),
        21 => {
            record = filled(
                Kind::WmiBinding,
                data,
                &[&[(User, "User"), (Target, "Consumer"), (Detail, "Filter")]],
            );
            let operation = data.get("Operation").map(|word| word.trim().to_lowercase());
            record.set(
                Outcome,
                operation.as_deref().filter(|word| matches!(*word, "created" | "modified" | "deleted")),
            );
        }
        22 => {
            record = of_process(Kind::Dns, &[(Domain, "QueryName"), (Domain, "dns.question.name")]);
            for answer in
                data.get("QueryResults").unwrap_or_default().split(';').chain(data.all("dns.resolved_ip"))
            {
                record.set_answer(answer);
            }
            record.set(
                Outcome,
                data.first(&["QueryStatus", "sysmon.dns.status"])
                    .map(|status| if matches!(status, "0" | "SUCCESS") { "answered" } else { "failed" }),
            );
        }
        4 | 16 | 255 => record = data.summarised(Kind::LogGap),
        _ => return None,
    }
    Some(record)
}

fn stream(data: &Flat) -> Record {
    let mut record = filled(Kind::FileStream, data, &[SYSMON_ACTOR]);
    let whole = data.first(&["TargetFilename", "file.path"]).unwrap_or_default();
    let whole = whole.trim_end_matches(":$DATA").trim_end_matches(':');
    match whole.rsplit_once(':').filter(|(file, stream)| file.len() > 1 && !stream.contains('\\')) {
        // The hash of an event for a named stream may be that of the stream, not the file.
        Some((file, stream)) => {
            record.set(Path, file);
            record.set(Target, stream);
            record.set(Outcome, (!stream.eq_ignore_ascii_case("Zone.Identifier")).then_some("other_stream"));
        }
        None => {
            record.set(Path, whole);
            let hashes = data.first(&["Hash", "Hashes"]);
            record.set_hashes(hashes);
            // Sysmon logs this for a folder too, when a stream is hidden on it.
            record.set(Outcome, (hashes == Some("Unknown")).then_some("unhashed"));
            data.fill(&mut record, ELASTIC_FILE);
        }
    }
    for word in data.get("Contents").unwrap_or_default().split_whitespace() {
        record.set(Url, word.strip_prefix("HostUrl="));
        record.set(Referrer, word.strip_prefix("ReferrerUrl="));
    }
    record
}

fn is_run_key(key: &str) -> bool {
    let key = key.to_lowercase().replace(r"\wow6432node", "");
    if let Some((_, rest)) = key.split_once(r"\software\microsoft\windows\currentversion\") {
        let value_under = |run: &&str| {
            rest.strip_prefix(*run)?.strip_prefix('\\').map(|value| (*run == "runonceex", value))
        };
        return RUN_KEYS
            .iter()
            .filter_map(value_under)
            .any(|(has_subkeys, value)| has_subkeys || !value.contains('\\'));
    }
    let under_nt = key.split_once(r"\software\microsoft\windows nt\currentversion\").map(|(_, rest)| rest);
    matches!(under_nt, Some(r"winlogon\shell" | r"winlogon\userinit" | r"windows\run" | r"windows\load"))
}

fn set_command(record: &mut Record, command: Option<&str>) {
    record.set(Path, command.map(program_of));
    record.set(CommandLine, command);
}

/// `role` is `Subject` or `Target`.
fn set_user(record: &mut Record, data: &Flat, role: &str) {
    let part = |name| data.get(&format!("{role}{name}"));
    set_account(record, part("DomainName"), part("UserName"));
}

fn set_account(record: &mut Record, domain: Option<&str>, name: Option<&str>) {
    match (domain.filter(|domain| !is_blank(domain)), name.filter(|name| !is_blank(name))) {
        (Some(domain), Some(name)) => record.set(User, &*format!("{domain}\\{name}")),
        (_, name) => record.set(User, name),
    };
}

fn service(data: &Flat, command: &str) -> Record {
    let mut record = filled(Kind::ServiceInstalled, data, &[&[(Target, "ServiceName")]]);
    set_command(&mut record, data.get(command));
    let start = data.first(&["StartType", "ServiceStartType"]).map(str::to_lowercase);
    let outcome = match start.as_deref() {
        Some("disabled" | "4" | "0x4") => Some("disabled"),
        Some("demand start" | "3" | "0x3") => Some("on_demand"),
        _ => None,
    };
    record.set(Outcome, outcome);
    record
}

fn security(id: u32, data: &Flat) -> Option<Record> {
    let mut record;
    match id {
        4688 => {
            let names: Names = &[
                (Path, "NewProcessName"),
                (Pid, "NewProcessId"),
                (ParentPid, "ProcessId"),
                (ParentPath, "ParentProcessName"),
                (CommandLine, "CommandLine"),
            ];
            record = filled(Kind::ProcessStart, data, &[names, ELASTIC_PROCESS]);
            set_user(&mut record, data, "Target");
            if record.has(User) {
                record.set(Mention, data.get("SubjectUserName"));
            }
        }
        4689 => {
            record = filled(
                Kind::ProcessEnd,
                data,
                &[&[(Path, "ProcessName"), (Pid, "ProcessId")], &ELASTIC_PROCESS[..2]],
            )
        }
        4624 | 4625 => {
            record = filled(Kind::Logon, data, &[&[(Ip, "IpAddress"), (Ip, "source.ip")]]);
            set_user(&mut record, data, "Target");
            record.set(Outcome, if id == 4624 { "accepted" } else { "failed" });
            record.set(Detail, data.get("LogonType").map(|kind| format!("logon type {kind}")).as_deref());
            return Some(record);
        }
        4697 => record = service(data, "ServiceFileName"),
        4698 => {
            record = filled(Kind::TaskCreated, data, &[&[(Target, "TaskName")]]);
            let task = data.get("TaskContent").unwrap_or_default();
            let task = if task.contains('<') { task.into() } else { unescaped(task) };
            let actions = element(&task, "Actions").unwrap_or_default();
            let action = element(actions, "Exec").unwrap_or_default();
            for further in actions.split_inclusive("</Exec>").skip(1) {
                for name in ["Command", "Arguments"] {
                    record.set(Mention, element(further, name).map(unescaped).as_deref());
                }
            }
            if let Some(program) = element(action, "Command") {
                let arguments = element(action, "Arguments").unwrap_or_default();
                record.set(Path, &*unescaped(program));
                record.set(CommandLine, &*unescaped(&format!("{program} {arguments}")));
            }
        }
        // Versions of Windows differ on which end of an inbound connection is the source.
        5156 | 5157 if matches!(data.get("Direction"), Some("%%14593" | "Outbound")) => {
            let names: Names = &[
                (Path, "Application"),
                (Pid, "ProcessID"),
                (SourceIp, "SourceAddress"),
                (SourcePort, "SourcePort"),
                (Ip, "DestAddress"),
                (Port, "DestPort"),
                (Protocol, "Protocol"),
            ];
            record = filled(Kind::Connection, data, &[names]);
            // The firewall lets the first packet out; it does not see an answer.
            record.set(Outcome, if id == 5156 { "attempted" } else { "blocked" });
        }
        4612 | 4719 => record = data.summarised(Kind::LogGap),
        _ => return None,
    }
    set_user(&mut record, data, "Subject");
    Some(record)
}

/// The content of the first element of this name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let mut rests = xml.split_inclusive('<').scan(0, |end, piece| {
        *end += piece.len();
        Some(&xml[*end..])
    });
    let opened =
        rests.find_map(|rest| rest.strip_prefix(name).filter(|rest| rest.starts_with(['>', ' '])))?;
    Some(opened.split_once('>')?.1.split_once(&format!("</{name}>"))?.0)
}
