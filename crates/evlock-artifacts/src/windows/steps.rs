//! What a mapping cannot say by names alone: the values of an event that must be taken apart.

use serde::Deserialize;

use super::task;
use crate::{
    Field::*,
    Record,
    fields::{file_name, host_and_port, is_blank},
    flat::Flat,
};

/// Keys whose every value starts a program.
const RUN_KEYS: [&str; 6] =
    ["run", "runonce", "runonceex", "runservices", "runservicesonce", r"policies\explorer\run"];

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Answers,
    Binding,
    Client,
    Connection,
    Creator,
    Hashes,
    Program,
    Registry,
    Renaming,
    Server,
    Service,
    Share,
    Stream,
    Task,
    Threat,
}

impl Step {
    pub fn take(self, record: &mut Record, data: &Flat) {
        match self {
            Self::Answers => answers(record, data),
            Self::Binding => {
                let operation = data.get("Operation").map(|word| word.trim().to_lowercase());
                record.set(
                    Outcome,
                    operation.as_deref().filter(|word| matches!(*word, "created" | "modified" | "deleted")),
                );
            }
            Self::Client => {
                let (address, port) = host_and_port(data.get("ClientIP").unwrap_or_default());
                record.set(SourceIp, address);
                record.set(SourcePort, port);
            }
            Self::Connection => connection(record, data),
            Self::Creator => creator(record, data),
            Self::Hashes => record.set_hashes(data.get("Hashes")),
            Self::Program => {
                record.set_hashes(data.get("Hashes"));
                let original = data.first(&["OriginalFileName", "process.pe.original_file_name"]);
                let is_renamed = |original: &&str| {
                    record.get(Name).is_none_or(|name| !name.eq_ignore_ascii_case(original))
                };
                record.set(Mention, original.filter(is_renamed));
            }
            Self::Registry => registry(record, data),
            Self::Renaming => {
                let mut names = data.all("Data").chain(data.all("param1")).chain(data.all("param2"));
                record.set(Target, names.next());
                record.set(Mention, names.next());
            }
            Self::Server => record.set_peer(data.get("Value")),
            Self::Service => service(record, data),
            Self::Share => _ = record.set(Target, data.get("ShareName").map(file_name)),
            Self::Stream => stream(record, data),
            Self::Task => {
                task::describe(record, data.first(&["TaskContent", "TaskContentNew"]).unwrap_or_default())
            }
            // Such as `file:_C:\a.exe; process:_pid:7`.
            Self::Threat => {
                let resources = data.get("Path").unwrap_or_default().split(';').map(str::trim);
                let files = resources.filter_map(|resource| {
                    resource.strip_prefix("file:_").or(resource.strip_prefix("containerfile:_"))
                });
                // What follows an arrow lies within the file.
                for file in files.filter_map(|file| file.split("->").next()) {
                    record.set(
                        if record.get(Path).is_none_or(|path| path == file) { Path } else { Mention },
                        file,
                    );
                }
            }
        }
    }
}

fn answers(record: &mut Record, data: &Flat) {
    for answer in data.get("QueryResults").unwrap_or_default().split(';').chain(data.all("dns.resolved_ip")) {
        record.set_answer(answer);
    }
    let status = data.first(&["QueryStatus", "sysmon.dns.status"]);
    record.set(
        Outcome,
        status.map(|status| if matches!(status, "0" | "SUCCESS") { "answered" } else { "failed" }),
    );
}

fn connection(record: &mut Record, data: &Flat) {
    // Sysmon logs a datagram whether or not anything answers it.
    record.set(Outcome, if record.get(Protocol) == Some("udp") { "attempted" } else { "established" });
    let is_inbound =
        data.get("Initiated").is_some_and(|word| word.eq_ignore_ascii_case("false") || word == "0")
            || matches!(data.get("network.direction"), Some("ingress" | "inbound"));
    record.set(Direction, is_inbound.then_some("inbound"));
}

/// A process is its creator's, unless the event names another account as its target.
fn creator(record: &mut Record, data: &Flat) {
    let has_target = data.get("TargetUserName").is_some_and(|name| !is_blank(name));
    let role = if has_target { "Target" } else { "Subject" };
    let part = |name| data.get(&format!("{role}{name}"));
    record.set_account(User, part("DomainName"), part("UserName"));
    record.set(UserId, part("UserSid"));
    record.set(Session, part("LogonId"));
    record.set(Mention, data.get("SubjectUserName").filter(|_| has_target));
}

fn registry(record: &mut Record, data: &Flat) {
    let is_text = |value: &&str| {
        data.get("registry.data.type").is_none_or(|kind| kind.ends_with("SZ"))
            && !is_blank(value)
            && !["DWORD (", "QWORD (", "Binary Data", "(Empty)"].iter().any(|kind| value.starts_with(kind))
    };
    let command = data.first(&["Details", "registry.data.strings"]).filter(is_text);
    if command.is_some() && record.get(Target).is_some_and(is_run_key) {
        record.set(Outcome, "run_key");
        record.set_command(command);
    }
}

pub(crate) fn is_run_key(key: &str) -> bool {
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

fn service(record: &mut Record, data: &Flat) {
    record.set_command(data.first(&["ImagePath", "ServiceFileName"]));
    record.set(Outcome, data.first(&["StartType", "ServiceStartType"]).and_then(start_outcome));
}

/// Nothing if a service starts with the system. 7045 writes its way of starting in the language of Windows.
pub(crate) fn start_outcome(start: &str) -> Option<&'static str> {
    match start.to_lowercase().trim_start_matches("0x").trim_end_matches(" start") {
        "auto" | "boot" | "system" | "0" | "1" | "2" => None,
        "disabled" | "4" => Some("disabled"),
        "demand" | "manual" | "3" => Some("on_demand"),
        _ => Some("unknown"),
    }
}

/// Takes a file's origin from the text of its `Zone.Identifier` stream.
pub(crate) fn describe_mark(record: &mut Record, contents: &str) {
    for word in contents.split_whitespace() {
        record.set(Url, word.strip_prefix("HostUrl="));
        record.set(Referrer, word.strip_prefix("ReferrerUrl="));
    }
    // An unpacker copies the archive's mark to each file, and names the archive as the referrer.
    let is_local = |place: &str| !place.contains("://") && place.contains('\\') || place.starts_with("file:");
    let is_unpacked = !record.has(Domain) && record.get(Referrer).is_some_and(is_local);
    record.set(Outcome, is_unpacked.then_some("unpacked"));
}

fn stream(record: &mut Record, data: &Flat) {
    describe_mark(record, data.get("Contents").unwrap_or_default());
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
            data.fill(
                record,
                &[(Sha256, "file.hash.sha256"), (Sha1, "file.hash.sha1"), (Md5, "file.hash.md5")],
            );
        }
    }
}
