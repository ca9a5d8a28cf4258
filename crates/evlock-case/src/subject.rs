//! What a claim is about, and the one spelling of each kind of value.

use std::{collections::BTreeMap, net::IpAddr};

use evlock_artifacts::{Field, Options, Record, parse_time, parse_url};
use evlock_core::Cause;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    claim::word,
    condition::Condition,
    identity::well_known,
    spelling::{ascii_domain, unwrapped},
};

/// NetBIOS cuts the name of a host to this many characters.
pub(crate) const NETBIOS_LENGTH: usize = 15;
pub(crate) const HASHES: [Field; 3] = [Field::Sha256, Field::Sha1, Field::Md5];

/// The fields that a claim can have.
pub(crate) const CLAIMABLE: [Field; 32] = {
    use Field::*;
    [
        Host,
        User,
        Path,
        Name,
        Sha256,
        Sha1,
        Md5,
        Pid,
        Guid,
        ParentPath,
        ParentName,
        ParentPid,
        ParentGuid,
        CommandLine,
        SourceIp,
        Ip,
        Port,
        Protocol,
        Domain,
        Url,
        Sender,
        Recipient,
        Subject,
        MessageId,
        Target,
        Actor,
        LogonType,
        Method,
        Workstation,
        Session,
        Group,
        Action,
    ]
};

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    #[serde(flatten)]
    pub(crate) fields: BTreeMap<Field, String>,
    /// Typed fields that hold this text somewhere.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) contains: BTreeMap<Field, String>,
    /// By the source's own names. Where a rule or a filter speaks of fields, these count as `detail`.
    #[serde(default, rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) conditions: BTreeMap<String, Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Timestamp>,
}

impl Subject {
    pub(crate) fn of<'a>(fields: impl IntoIterator<Item = (Field, &'a str)>) -> Self {
        Self {
            fields: fields.into_iter().map(|(field, value)| (field, value.into())).collect(),
            ..Self::default()
        }
    }

    /// Those of `fields` that the record has.
    pub(crate) fn from_record(record: &Record, fields: &[Field]) -> Self {
        Self::of(fields.iter().filter_map(|&field| Some((field, record.get(field)?))))
    }

    pub(crate) fn get(&self, field: Field) -> Option<&str> {
        self.fields.get(&field).map(String::as_str)
    }

    pub(crate) fn has(&self, field: Field) -> bool {
        self.fields.contains_key(&field)
            || self.contains.contains_key(&field)
            || field == Field::Detail && !self.conditions.is_empty()
    }

    #[must_use]
    pub(crate) fn keeping(&self, wanted: impl Fn(Field) -> bool) -> Self {
        let mut kept = self.clone();
        kept.fields.retain(|&field, _| wanted(field));
        kept.contains.retain(|&field, _| wanted(field));
        kept.conditions.retain(|_, _| wanted(Field::Detail));
        kept
    }

    #[must_use]
    pub(crate) fn at_any_time(&self) -> Self {
        Self { after: None, before: None, ..self.clone() }
    }

    /// Asks that a field, by the source's own name, has one of these values.
    pub fn require_own(&mut self, name: &str, values: Vec<String>) {
        self.conditions.insert(name.into(), Condition::AnyOf(values));
    }

    /// Adds a field that can be searched for, though not claimed.
    pub fn require(&mut self, field: Field, value: &str) {
        self.fields.insert(field, value.into());
    }

    /// Sets a field or a bound of time from a person's spelling. Gives a warning if something was assumed.
    pub fn set(&mut self, name: &str, value: &str, options: &Options) -> Result<Option<String>, Cause> {
        let value = value.trim();
        if let "after" | "before" = name {
            let time = parse_time(value, options).ok_or_else(|| {
                format!("`{name}`: {value} is not a time, or is ambiguous; write it as 2024-03-01T09:30:00Z")
            })?;
            let is_day = name == "before"
                && !value.contains([':', 'T'])
                && value.contains(['-', '/', '.', ' '])
                && value.parse::<f64>().is_err();
            // From a day to the same day can only mean all of it.
            let is_whole_day = is_day && self.after == Some(time.at);
            let last_moment =
                time.at.checked_add(SignedDuration::from_hours(24) - SignedDuration::from_nanos(1));
            *(if name == "after" { &mut self.after } else { &mut self.before }) =
                last_moment.ok().filter(|_| is_whole_day).or(Some(time.at));
            if self.after.zip(self.before).is_some_and(|(after, before)| after > before) {
                return Err("`after` is later than `before`".into());
            }
            let assumed = [
                (is_day && !is_whole_day)
                    .then_some("has no time of day, and is taken as the start of that day"),
                (!time.has_zone).then_some("has no zone, and is taken as UTC"),
            ];
            let assumed = Vec::from_iter(assumed.into_iter().flatten());
            return Ok((!assumed.is_empty()).then(|| format!("`{name}` {}", assumed.join("; it "))));
        }
        let is_path = value.contains(['/', '\\']);
        let field = match name {
            "hostname" | "computer" => Field::Host,
            "username" | "account" => Field::User,
            "path" | "name" | "file" | "filename" | "file_name" | "image" | "process" | "child" => {
                if is_path { Field::Path } else { Field::Name }
            }
            "parent" | "parent_path" | "parent_name" | "parent_image" => {
                if is_path {
                    Field::ParentPath
                } else {
                    Field::ParentName
                }
            }
            "ppid" => Field::ParentPid,
            "from" => Field::Sender,
            "to" => Field::Recipient,
            "service" | "task" | "key" | "threat" | "share" | "log" => Field::Target,
            "hash" => *HASHES.iter().find(|&&hash| digits_of(hash) == value.len()).unwrap_or(&Field::Sha256),
            _ => claimable(name).ok_or_else(|| {
                let known = CLAIMABLE.map(Field::as_str).join(", ");
                format!("`{name}` is not a field that can be checked; those are {known}, after and before")
            })?,
        };
        let value = validated(field, &unwrapped(field, value))
            .map_err(|wanted| format!("`{name}`: `{value}` is not {wanted}"))?;
        match self.fields.insert(field, value.clone()) {
            Some(earlier) if earlier != value => {
                Err(format!("`{}` is given twice, and differs", field.as_str()).into())
            }
            _ => Ok(None),
        }
    }
}

pub(crate) fn claimable(name: &str) -> Option<Field> {
    Field::named(name).filter(|field| CLAIMABLE.contains(field))
}

/// Windows' number for a way of logging on that people know by name.
fn logon_type(name: &str) -> String {
    match word(name).as_str() {
        "interactive" | "console" => "2",
        "network" => "3",
        "batch" => "4",
        "service" => "5",
        "unlock" => "7",
        "network_cleartext" | "networkcleartext" => "8",
        "new_credentials" | "newcredentials" => "9",
        "rdp" | "remote_interactive" | "remoteinteractive" => "10",
        "cached" | "cached_interactive" | "cachedinteractive" => "11",
        other => other,
    }
    .into()
}

fn digits_of(hash: Field) -> usize {
    match hash {
        Field::Md5 => 32,
        Field::Sha1 => 40,
        _ => 64,
    }
}

fn validated(field: Field, value: &str) -> Result<String, Cause> {
    match field {
        _ if value.is_empty() || value.len() > 8192 => Err("a value of 1 to 8,192 bytes".into()),
        _ if HASHES.contains(&field) => {
            let fits = value.len() == digits_of(field) && value.bytes().all(|byte| byte.is_ascii_hexdigit());
            fits.then(|| value.to_lowercase())
                .ok_or(format!("{} hexadecimal digits", digits_of(field)).into())
        }
        Field::Ip | Field::SourceIp => address(value).map(|ip| ip.to_string()).ok_or("an IP address".into()),
        Field::Port => value.parse::<u16>().map(|port| port.to_string()).or(Err("a port".into())),
        Field::Pid | Field::ParentPid => (value.strip_prefix("0x"))
            .map_or_else(|| value.parse(), |digits| u64::from_str_radix(digits, 16))
            .map(|pid| pid.to_string())
            .or(Err("a process id".into())),
        Field::Domain => Ok(value.trim_end_matches('.').to_lowercase()),
        Field::LogonType => {
            let is_known = logon_type(value).parse::<u8>().is_ok()
                || ["ssh", "su", "sudo", "cron"].contains(&word(value).as_str());
            is_known
                .then(|| word(value))
                .ok_or("a type of logon, such as 3, network, rdp, console or ssh".into())
        }
        Field::Protocol => Ok(evlock_artifacts::protocol(value)),
        _ => Ok(value.into()),
    }
}

pub(crate) fn address(text: &str) -> Option<IpAddr> {
    text.trim_matches(['[', ']']).parse::<IpAddr>().ok().map(|ip| ip.to_canonical())
}

pub(crate) fn file_name(path: &str) -> &str {
    path.trim_matches('"').rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A host's first label and its domain. An address has no domain.
pub(crate) fn host_parts(host: &str) -> (&str, Option<&str>) {
    let host = host.trim_end_matches('.');
    match host.split_once('.') {
        Some((short, domain)) if address(host).is_none() => (short, Some(domain)),
        _ => (host, None),
    }
}

/// The port that a link spells out.
pub(crate) fn url_port(url: &str) -> Option<String> {
    // The parser drops a port that is its scheme's usual one.
    let port = parse_url(url)?.port_or_known_default()?;
    url.contains(&format!(":{port}")).then(|| port.to_string())
}

/// The account and the domain of `DOMAIN\user` or `user@domain`.
pub(crate) fn user_parts(user: &str) -> (&str, Option<&str>) {
    // As in `AzureAD\ann@corp.example`.
    let user =
        user.split_once('\\').map(|(_, address)| address).filter(|rest| rest.contains('@')).unwrap_or(user);
    let swapped = user.split_once('\\').map(|(domain, account)| (account, domain));
    swapped.or(user.split_once('@')).map_or((user, None), |(account, domain)| (account, Some(domain)))
}

/// The spelling in which values are looked up. Values that can be the same have the same one.
pub(crate) fn key_spelling(field: Field, value: &str) -> String {
    match field {
        Field::Host => host_parts(value).0.to_lowercase().chars().take(NETBIOS_LENGTH).collect(),
        Field::LogonType => logon_type(value),
        // Microsoft 365 ends some of its names with a dot.
        Field::Action => value.trim_end_matches('.').to_lowercase(),
        Field::Session => {
            crate::condition::number(&value.to_lowercase()).map_or(value.to_lowercase(), |id| id.to_string())
        }
        Field::Domain => ascii_domain(value),
        Field::User => {
            well_known(user_parts(value).0).map_or_else(|| user_parts(value).0.to_lowercase(), Into::into)
        }
        Field::Ip | Field::SourceIp if value.contains(':') => {
            address(value).map_or(value.into(), |ip| ip.to_string())
        }
        Field::Guid | Field::ParentGuid | Field::MessageId => {
            value.trim_matches(['{', '}', '<', '>']).to_lowercase()
        }
        Field::Url => {
            // Only the scheme and the host are blind to case.
            let path_at = value.match_indices('/').nth(2).map_or(value.len(), |(at, _)| at);
            let (origin, path) = value.split_at(path_at);
            origin.to_lowercase() + if path == "/" { "" } else { path }
        }
        _ => value.to_lowercase(),
    }
}
