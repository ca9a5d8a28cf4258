//! Which records a Sigma rule is meant for, and the field names that it expects of them.

use evlock_artifacts::{Field, Kind, Record};
use serde_json::Value;

const SYSMON: &str = "microsoft-windows-sysmon/operational";

#[rustfmt::skip]
const SYSMON_CATEGORIES: [(&str, &[u32]); 26] = [
    ("file_change", &[2]), ("network_connection", &[3]), ("sysmon_status", &[4, 16]), ("process_termination", &[5]),
    ("driver_load", &[6]), ("image_load", &[7]), ("create_remote_thread", &[8]), ("raw_access_thread", &[9]),
    ("process_access", &[10]), ("file_event", &[11]), ("registry_event", &[12, 13, 14]), ("registry_add", &[12]),
    ("registry_delete", &[12]), ("registry_set", &[13]), ("registry_rename", &[14]), ("create_stream_hash", &[15]),
    ("pipe_created", &[17, 18]), ("wmi_event", &[19, 20, 21]), ("dns_query", &[22]), ("file_delete", &[23, 26]),
    ("clipboard_capture", &[24]), ("process_tampering", &[25]), ("file_block_executable", &[27]),
    ("file_block_shredding", &[28]), ("file_executable_detected", &[29]), ("sysmon_error", &[255]),
];

/// The services whose channel is not found by their own words.
const CHANNELS: [(&str, &str); 9] = [
    ("security", "security"),
    ("system", "system"),
    ("application", "application"),
    ("sysmon", SYSMON),
    ("powershell-classic", "windows powershell"),
    ("windefend", "microsoft-windows-windows defender/operational"),
    ("firewall-as", "microsoft-windows-windows firewall with advanced security/firewall"),
    ("wmi", "microsoft-windows-wmi-activity/operational"),
    ("lsa-server", "microsoft-windows-lsa/operational"),
];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// Process starts, on Windows or not.
    Starts {
        windows: bool,
    },
    /// A Windows channel, and some of its events or all.
    Channel(&'static str, &'static [u32]),
    /// A Windows channel whose name has all these words.
    ChannelWith(Vec<String>),
    Kind(Kind),
    /// The records of other logs that have this key.
    Keyed(&'static str),
}

impl Scope {
    pub fn of(source: &rsigma_parser::LogSource) -> Result<Self, String> {
        let [product, category, service] = [&source.product, &source.category, &source.service]
            .map(|part| part.as_deref().unwrap_or_default().to_lowercase());
        let powershell = "microsoft-windows-powershell/operational";
        let scope = match (product.as_str(), category.as_str(), service.as_str()) {
            ("windows" | "linux", "process_creation", _) => {
                Some(Self::Starts { windows: product == "windows" })
            }
            ("windows", "ps_script", _) => Some(Self::Channel(powershell, &[4104])),
            ("windows", "ps_module", _) => Some(Self::Channel(powershell, &[4103])),
            ("windows", "ps_classic_start", _) => Some(Self::Channel("windows powershell", &[400])),
            ("windows", "ps_classic_provider_start", _) => Some(Self::Channel("windows powershell", &[600])),
            ("windows", "", service) => Some(match CHANNELS.iter().find(|(name, _)| *name == service) {
                Some((_, channel)) => Self::Channel(channel, &[]),
                None => Self::ChannelWith(service.split('-').map(Into::into).collect()),
            }),
            ("windows", category, _) => SYSMON_CATEGORIES
                .iter()
                .find(|(name, _)| *name == category)
                .map(|(_, events)| Self::Channel(SYSMON, events)),
            ("linux", _, "auditd") => Some(Self::Keyed("type")),
            ("zeek", _, "dns") | ("", "dns", _) => Some(Self::Kind(Kind::Dns)),
            ("zeek", _, "http") | ("", "proxy", _) => Some(Self::Kind(Kind::Request)),
            _ => None,
        };
        let named =
            [product, category, service].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
        scope
            .ok_or_else(|| format!("no artifact that evlock reads is of its log source, {}", named.join(" ")))
    }

    pub fn holds(&self, record: &Record) -> bool {
        let channel = record.get(Field::Channel);
        let event = record.get(Field::EventId).and_then(|id| id.parse().ok());
        match self {
            Self::Starts { windows } => {
                record.kind == Kind::ProcessStart
                    && *windows != record.get(Field::Path).is_some_and(|path| path.starts_with('/'))
            }
            Self::Channel(name, events) => {
                channel.is_some_and(|channel| channel.eq_ignore_ascii_case(name))
                    && (events.is_empty() || event.is_some_and(|event| events.contains(&event)))
            }
            Self::ChannelWith(words) => {
                channel.is_some_and(|channel| words.iter().all(|word| channel.to_lowercase().contains(word)))
            }
            Self::Kind(kind) => record.kind == *kind,
            Self::Keyed(key) => {
                channel.is_none() && record.raw.as_ref().is_some_and(|raw| raw.contains_key(*key))
            }
        }
    }
}

/// The source's own names, and Sigma's general ones where the source has others.
pub(super) fn event(record: &Record) -> Value {
    let general: &[(&str, Field)] = match record.kind {
        Kind::ProcessStart => &[
            ("Image", Field::Path),
            ("ParentImage", Field::ParentPath),
            ("CommandLine", Field::CommandLine),
            ("User", Field::User),
        ],
        Kind::Dns => &[("query", Field::Domain)],
        Kind::Request => &[("c-uri", Field::Url), ("cs-host", Field::Domain)],
        _ => &[],
    };
    let mut event = record.raw.clone().unwrap_or_default();
    for (name, value) in general.iter().filter_map(|&(name, field)| Some((name, record.get(field)?))) {
        event.entry(name).or_insert(value.into());
    }
    event.into()
}
