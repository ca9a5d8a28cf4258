//! Whether a record is about a subject. For each field it agrees, differs, or does not say.

use std::net::IpAddr;

use evlock_artifacts::{Field, Kind, Record};
use evlock_core::text::shortened;

use crate::{
    Entry, Subject,
    condition::{Condition, values_named},
    identity::{self, user_fit},
    period::time_fit,
    spelling::registry_parts,
    subject::{address, file_name, host_parts, key_spelling, url_port},
};

/// What the analyst declared with `--source-host`: a host's name, and its address or the path of its files.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hosts(pub Vec<(String, String)>);

impl Hosts {
    pub fn declared_for<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| same_host(name, host)).map(|(_, place)| place.as_str())
    }

    pub fn named_at(&self, ip: IpAddr) -> Option<&str> {
        self.0.iter().find(|(_, place)| address(place) == Some(ip)).map(|(name, _)| name.as_str())
    }

    /// The host of the longest path that holds the file, or else the one that is declared for all.
    pub fn of_file(&self, source: &str) -> Option<&str> {
        let summary = self.0.iter().filter(|(_, place)| place.is_empty() || lies_at(source, place));
        summary.max_by_key(|(_, place)| place.len()).map(|(name, _)| name.as_str())
    }

    /// The host of a record that names none: by its address, or else by the longest path that holds its file.
    pub fn of(&self, entry: &Entry) -> Option<&str> {
        let (source_ip, kind) = (own_address(&entry.record), entry.record.kind);
        let by_address = self.0.iter().find(|(_, place)| source_ip.is_some() && address(place) == source_ip);
        // A sensor's file tells of many machines.
        let is_local = source_ip.is_none() && !matches!(kind, Kind::Reputation | Kind::Transfer);
        let holds = |place: &str| place.is_empty() && is_local || lies_at(&entry.source, place);
        let by_path = || self.0.iter().filter(|(_, place)| holds(place)).max_by_key(|(_, place)| place.len());
        // A log kept on a host may hold the traffic of others.
        let has_other_address =
            |name| source_ip.is_some() && self.declared_for(name).any(|place| address(place).is_some());
        by_address
            .or_else(|| by_path().filter(|(name, _)| !has_other_address(name)))
            .map(|(name, _)| name.as_str())
    }
}

/// Whether `source` is the file `place`, or lies in that folder.
pub fn lies_at(source: &str, place: &str) -> bool {
    source.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The address of the machine that the record is about.
pub(crate) fn own_address(record: &Record) -> Option<IpAddr> {
    let own_end = if record.is_inbound() { Field::Ip } else { Field::SourceIp };
    record.get(own_end).filter(|_| !record.kind.is_of_access()).and_then(address)
}

/// The client's address, in a record of traffic that a device between may have written. Only the client
/// itself knows the program.
pub(crate) fn relayed_from(record: &Record) -> Option<IpAddr> {
    let knows_program =
        [Field::Provider, Field::Pid, Field::Name].iter().any(|&field| record.get(field).is_some());
    let is_relayed = match record.kind {
        Kind::Connection | Kind::Dns | Kind::Request => !knows_program,
        kind => kind == Kind::Transfer,
    };
    let client = own_address(record).filter(|_| is_relayed && !record.is_inbound())?;
    (record.get(Field::Host).and_then(address) != Some(client)).then_some(client)
}

pub(crate) enum Fit {
    Agrees,
    /// It agrees, short of what this says.
    Nearly(String),
    Differs(String),
    Silent(String),
}

#[derive(Debug, Default)]
pub(crate) struct Comparison {
    /// The part of the subject that the record confirms.
    pub confirmed: Subject,
    /// Each finishes a sentence that begins with the record.
    pub differences: Vec<String>,
    /// The field of each difference; none for the time.
    pub differing: Vec<Option<Field>>,
    pub silences: Vec<(Option<Field>, String)>,
    /// What stays unestablished though the record agrees.
    pub caveats: Vec<String>,
}

impl Comparison {
    pub fn of(subject: &Subject, entry: &Entry, hosts: &Hosts) -> Self {
        let mut all = Self::default();
        let names_a_place = [Field::Ip, Field::Domain, Field::Url].iter().any(|&field| subject.has(field));
        let is_turned = names_a_place && entry.record.is_inbound();
        for (&field, claimed) in &subject.fields {
            let turned = is_turned.then(|| inbound_fit(field, claimed, &entry.record, hosts)).flatten();
            if all.note(Some(field), turned.unwrap_or_else(|| field_fit(field, claimed, entry, hosts))) {
                all.confirmed.fields.insert(field, claimed.clone());
            }
        }
        let record = &entry.record;
        for (&field, text) in &subject.contains {
            let (label, values) = (field.as_str().replace('_', " "), Vec::from_iter(record.all(field)));
            let fit = match values[..] {
                [] => Fit::Silent(format!("gives no {label}")),
                _ => Condition::Contains { contains: text.clone() }.fit(&label, &values, record),
            };
            if all.note(Some(field), fit) {
                all.confirmed.contains.insert(field, text.clone());
            }
        }
        for (name, condition) in &subject.conditions {
            if all.note(Some(Field::Detail), condition.fit(name, &values_named(record, name), record)) {
                all.confirmed.conditions.insert(name.clone(), condition.clone());
            }
        }
        if (subject.after.is_some() || subject.before.is_some())
            && all.note(None, time_fit(subject, &entry.record))
        {
            (all.confirmed.after, all.confirmed.before) = (subject.after, subject.before);
        }
        all
    }

    fn note(&mut self, field: Option<Field>, fit: Fit) -> bool {
        let agrees = matches!(fit, Fit::Agrees | Fit::Nearly(_));
        match fit {
            Fit::Agrees => {}
            Fit::Nearly(caveat) => self.caveats.push(caveat),
            Fit::Differs(how) => {
                self.differences.push(how);
                self.differing.push(field);
            }
            Fit::Silent(how) => self.silences.push((field, how)),
        }
        agrees
    }

    /// Whether the record agrees in everything. It need not speak of the `optional` fields.
    pub fn confirms(&self, optional: &[Field]) -> bool {
        self.differences.is_empty() && self.unconfirmed(optional).next().is_none()
    }

    pub fn unconfirmed<'a>(&'a self, optional: &'a [Field]) -> impl Iterator<Item = &'a String> {
        let required = |field: &Option<Field>| field.is_none_or(|field| !optional.contains(&field));
        self.silences.iter().filter(move |(field, _)| required(field)).map(|(_, how)| how)
    }
}

/// A claim's host and program are those that began the connection. Of one that came in, the record
/// knows them only by the source's address.
fn inbound_fit(field: Field, claimed: &str, record: &Record, hosts: &Hosts) -> Option<Fit> {
    let source = record.get(Field::SourceIp).and_then(address);
    let is_source = |place: &str| source.is_some() && address(place) == source;
    let from = record.get(Field::SourceIp).unwrap_or("elsewhere");
    Some(match field {
        Field::Host if is_source(claimed) => Fit::Agrees,
        Field::Host if hosts.declared_for(claimed).any(is_source) => declared(from, claimed),
        Field::Host => Fit::Differs(format!("is of a connection that came in from {from}")),
        Field::Path | Field::Name | Field::Pid | Field::Guid | Field::User => Fit::Silent(format!(
            "gives the {} that accepted the connection, and not the one that made it",
            field.as_str()
        )),
        _ => return None,
    })
}

fn declared(address: impl std::fmt::Display, host: &str) -> Fit {
    Fit::Nearly(format!("that {address} was {host}: the analyst declared it"))
}

fn field_fit(field: Field, claimed: &str, entry: &Entry, hosts: &Hosts) -> Fit {
    let record = &entry.record;
    let label = field.as_str().replace('_', " ");
    let Some(first) = record.get(field) else {
        return match field {
            Field::Host => undeclared_host_fit(claimed, entry, hosts),
            Field::SourceIp if record.kind.is_of_access() => field_fit(Field::Ip, claimed, entry, hosts),
            Field::Ip if record.kind.is_of_access() && is_local_logon(record) => {
                Fit::Differs("is of a logon that came over no network".into())
            }
            Field::User if let Some(fit) = user_fit(claimed, record) => fit,
            Field::Port if record.get(Field::Url).and_then(url_port).as_deref() == Some(claimed) => {
                Fit::Agrees
            }
            Field::Path => name_only_fit(Field::Name, claimed, record),
            Field::ParentPath => name_only_fit(Field::ParentName, claimed, record),
            Field::User if record.get(Field::Recipient).is_some() => record
                .all(Field::Recipient)
                .find_map(|recipient| identity::name_fit(claimed, recipient))
                .unwrap_or_else(|| Fit::Silent("is not addressed to that user".into())),
            _ => Fit::Silent(format!("gives no {label}")),
        };
    };
    let differs = || Fit::Differs(format!("has the {label} {}", shortened(first, 200)));
    let agrees = match field {
        Field::Host if same_host(first, claimed) => return named_host_fit(first, record, hosts),
        Field::Host => return host_by_address(claimed, record, hosts).unwrap_or_else(differs),
        Field::Path | Field::ParentPath => return path_fit(claimed, first).unwrap_or_else(differs),
        Field::Name => return name_fit(claimed, first, record).unwrap_or_else(differs),
        Field::User => return user_fit(claimed, record).unwrap_or_else(differs),
        Field::Actor | Field::Group => {
            return record
                .all(field)
                .find_map(|name| identity::name_fit(claimed, name))
                .unwrap_or_else(differs);
        }
        Field::Target if same_letters(first, claimed) || same_target(first, claimed, record) => true,
        Field::Target => return registry_fit(claimed, first).unwrap_or_else(differs),
        Field::CommandLine | Field::Subject => first.split_whitespace().eq(claimed.split_whitespace()),
        _ => record.all(field).any(|value| key_spelling(field, value) == key_spelling(field, claimed)),
    };
    if agrees { Fit::Agrees } else { differs() }
}

pub(crate) fn same_letters(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// A short name fits a qualified one; two qualified names must be the same.
pub(crate) fn same_host(a: &str, b: &str) -> bool {
    let ((a, a_domain), (b, b_domain)) = (host_parts(a), host_parts(b));
    same_letters(a, b) && a_domain.zip(b_domain).is_none_or(|(a, b)| same_letters(a, b))
}

fn is_local_logon(record: &Record) -> bool {
    matches!(record.get(Field::LogonType), Some("0" | "2" | "4" | "5" | "7" | "9" | "11" | "13" | "console"))
}

fn registry_fit(claimed: &str, recorded: &str) -> Option<Fit> {
    let ((hive, key), (recorded_hive, recorded_key)) = (registry_parts(claimed)?, registry_parts(recorded)?);
    if (&hive, &key) == (&recorded_hive, &recorded_key) {
        return Some(Fit::Agrees);
    }
    let (owner, below) = recorded_key.split_once('\\')?;
    (hive == "hkcu" && recorded_hive == "hku" && below == key).then(|| {
        Fit::Nearly(format!("whose HKCU it was: the record has the hive of {}", owner.to_uppercase()))
    })
}

/// The host that a record names may be the firewall or the server that wrote it.
fn named_host_fit(host: &str, record: &Record, hosts: &Hosts) -> Fit {
    let Some(client) = relayed_from(record) else { return Fit::Agrees };
    match hosts.named_at(client) {
        _ if hosts.declared_for(host).any(|place| address(place) == Some(client)) => Fit::Agrees,
        Some(other) => Fit::Silent(format!("came from {client}, which is declared to be {other}")),
        None => Fit::Nearly(format!("that {host} is {client}, and not a device that logged it")),
    }
}

/// Whether `claimed` is the name by which people know a task, a WMI consumer or a run value.
fn same_target(recorded: &str, claimed: &str, record: &Record) -> bool {
    match record.kind {
        Kind::TaskCreated => {
            same_letters(recorded.trim_start_matches('\\'), claimed.trim_start_matches('\\'))
        }
        Kind::ServiceInstalled => recorded.strip_suffix(".service") == Some(claimed),
        Kind::WmiBinding => recorded
            .split_once('=')
            .is_some_and(|(_, name)| same_letters(name.trim_matches(['"', '\\', ' ']), claimed)),
        Kind::RegistrySet => {
            record.get(Field::Outcome).is_some() && same_letters(file_name(recorded), claimed)
        }
        _ => false,
    }
}

fn host_by_address(claimed: &str, record: &Record, hosts: &Hosts) -> Option<Fit> {
    let own = own_address(record)?;
    if address(claimed) == Some(own) {
        return Some(Fit::Agrees);
    }
    // A record that names another machine is not overruled.
    let is_unnamed = record.get(Field::Host).is_none_or(|host| address(host) == Some(own));
    (is_unnamed && hosts.declared_for(claimed).any(|place| address(place) == Some(own)))
        .then(|| declared(own, claimed))
}

fn undeclared_host_fit(claimed: &str, entry: &Entry, hosts: &Hosts) -> Fit {
    let by_file = || match (hosts.of(entry), own_address(&entry.record)) {
        (Some(host), _) if same_host(host, claimed) => {
            Fit::Nearly(format!("that {} came from {claimed}: the analyst declared it", entry.source))
        }
        (Some(host), _) => Fit::Differs(format!("is declared to be from {host}")),
        (None, Some(own)) if address(claimed).is_some() => Fit::Differs(format!("is from {own}")),
        (None, Some(own)) => {
            Fit::Silent(format!("names no host, only {own} (`--source-host {claimed}={own}` declares it)"))
        }
        (None, None) => {
            Fit::Silent(format!("names no host (`--source-host {claimed}={}` declares it)", entry.source))
        }
    };
    host_by_address(claimed, &entry.record, hosts).unwrap_or_else(by_file)
}

fn name_only_fit(name: Field, path: &str, record: &Record) -> Fit {
    match record.get(name) {
        Some(recorded) if name_fit(file_name(path), recorded, record).is_some() => {
            Fit::Silent("has only the same file name, and no path".into())
        }
        Some(recorded) => {
            Fit::Differs(format!("has the {} {}", name.as_str().replace('_', " "), shortened(recorded, 200)))
        }
        None => Fit::Silent(format!("names no {}", if name == Field::Name { "file" } else { "parent" })),
    }
}

fn name_fit(claimed: &str, recorded: &str, record: &Record) -> Option<Fit> {
    let is_cut = record.get(Field::NameCut).is_some() && !recorded.to_lowercase().ends_with(".exe");
    if is_cut && claimed.to_lowercase().starts_with(&recorded.to_lowercase()) {
        return Some(Fit::Silent(format!("has a name that was cut to {recorded}")));
    }
    let is_unix = record.get(Field::Path).is_some_and(|path| path.starts_with('/'));
    (if is_unix { claimed == recorded } else { same_letters(claimed, recorded) }).then_some(Fit::Agrees)
}

fn path_fit(claimed: &str, recorded: &str) -> Option<Fit> {
    if recorded.starts_with('/') || claimed.starts_with('/') {
        return (claimed == recorded).then_some(Fit::Agrees);
    }
    let (claimed, recorded) = (windows_path(claimed), windows_path(recorded));
    if claimed == recorded {
        return Some(Fit::Agrees);
    }
    let numbered = recorded
        .strip_prefix("\\device\\harddiskvolume")
        .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let named = recorded.strip_prefix("\\volume{").and_then(|rest| Some(rest.split_once('}')?.1));
    // A shadow copy has a word before its number, and is not the drive.
    let below_volume =
        numbered.or(named).or(recorded.strip_prefix("sysvol")).filter(|rest| rest.starts_with('\\'));
    if below_volume.is_some() && below_volume == claimed.get(2..) {
        return Some(match claimed.starts_with("c:") {
            true => Fit::Nearly("that the volume was C: the record names a volume, and no letter".into()),
            false => Fit::Silent("names a volume, and no drive letter".into()),
        });
    }
    // Such a path may be the claimed one, so it must not count towards an absence.
    let is_partial = !recorded.contains(':') && !recorded.starts_with("\\\\") && below_volume.is_none();
    (is_partial && file_name(&claimed) == file_name(&recorded))
        .then(|| Fit::Silent(format!("has only the same file name, as {recorded}")))
}

pub(crate) fn windows_path(path: &str) -> String {
    let path = path.trim_matches('"').replace('/', "\\").to_lowercase();
    ["\\??\\", "\\\\?\\"].iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(&path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_fit_only_where_they_can_be_the_same() {
        assert!(same_host("WS-17", "ws-17.corp.example") && !same_host("ws-17.a.example", "ws-17.b.example"));
        assert!(
            !same_host("ws-1", "ws-17") && !same_host("10.0.0.5", "10.0.0.6") && !same_host("10", "10.0.0.5")
        );
    }

    #[test]
    fn only_windows_paths_are_blind_to_case() {
        assert!(matches!(path_fit("c:/Temp/A.exe", "\\??\\C:\\temp\\a.EXE"), Some(Fit::Agrees)));
        assert!(matches!(path_fit("C:\\temp\\a.exe", "\\VOLUME{01d1}\\TEMP\\A.EXE"), Some(Fit::Nearly(_))));
        assert!(matches!(path_fit("C:\\Windows\\a.exe", "%SystemRoot%\\a.exe"), Some(Fit::Silent(_))));
        for (claimed, recorded) in [
            ("C:\\a.exe", "\\Device\\HarddiskVolumeShadowCopy7\\a.exe"),
            ("D:\\a.exe", "\\VOLUME{01d1}\\a.exe"),
        ] {
            assert!(matches!(path_fit(claimed, recorded), Some(Fit::Silent(_))));
        }
        assert!(path_fit("/tmp/A", "/tmp/a").is_none() && path_fit("D:\\a.exe", "C:\\a.exe").is_none());
    }
}
