//! Which records a Sigma rule is meant for, and the field names that it expects of them.

use evlock_artifacts::{Field, Kind, Record, parse_url};
use evlock_core::{Cause, ErrorCode};
use serde_json::{Map, Value};

use crate::subject::file_name;

const SYSMON: &str = "microsoft-windows-sysmon/operational";

const LINUX_SYSMON: &str = "linux-sysmon/operational";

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
    /// The requests in a web server's own log.
    Served,
    /// The syslog lines of these programs, or of any.
    Programs(&'static [&'static str]),
    /// The records that have this field.
    Keyed(&'static str),
}

impl Scope {
    pub fn of(source: &rsigma_parser::LogSource) -> Result<Self, Cause> {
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
            ("windows", "ps_classic_script", _) => Some(Self::Channel("windows powershell", &[800])),
            ("windows", "", service) => Some(match CHANNELS.iter().find(|(name, _)| *name == service) {
                Some((_, channel)) => Self::Channel(channel, &[]),
                None => Self::ChannelWith(service.split('-').map(Into::into).collect()),
            }),
            ("windows", category, _) => SYSMON_CATEGORIES
                .iter()
                .find(|(name, _)| *name == category)
                .map(|(_, events)| Self::Channel(SYSMON, events)),
            ("linux", "network_connection", _) => Some(Self::Channel(LINUX_SYSMON, &[3])),
            ("linux", "file_event", _) => Some(Self::Channel(LINUX_SYSMON, &[11])),
            ("linux", _, "auditd") => Some(Self::Channel("auditd", &[])),
            ("linux", "", "" | "syslog" | "auth") => Some(Self::Programs(&[])),
            ("linux", "", "sshd") => Some(Self::Programs(&["sshd", "sshd-session"])),
            ("linux", "", "sudo") => Some(Self::Programs(&["sudo"])),
            ("linux", "", "cron") => Some(Self::Programs(&["CRON", "CROND", "cron", "crond", "crontab"])),
            ("linux", "", "vsftpd") => Some(Self::Programs(&["vsftpd"])),
            ("linux", "", "clamav") => Some(Self::Programs(&["clamd", "clamscan", "clamonacc"])),
            ("linux", "", "guacamole") => Some(Self::Programs(&["guacd"])),
            ("", "firewall", _) | ("zeek", _, "conn") => Some(Self::Kind(Kind::Connection)),
            ("", "webserver", _) => Some(Self::Served),
            ("aws", _, "cloudtrail") => Some(Self::Channel("CloudTrail", &[])),
            ("okta", ..) => Some(Self::Channel("Okta", &[])),
            ("m365", _, "audit" | "exchange") => Some(Self::Channel("Microsoft 365", &[])),
            ("azure", _, "signinlogs") => Some(Self::Channel("Entra sign-ins", &[])),
            ("azure", _, "auditlogs") => Some(Self::Channel("Entra audit", &[])),
            ("gcp", _, service) if let Some(log) = service.strip_prefix("google_workspace.") => {
                Some(Self::ChannelWith(vec![format!("google workspace {log}")]))
            }
            ("", "antivirus", _) => Some(Self::Kind(Kind::Detection)),
            ("zeek", _, "dns") | ("", "dns", _) => Some(Self::Kind(Kind::Dns)),
            ("zeek", _, "http") | ("", "proxy", _) => Some(Self::Kind(Kind::Request)),
            ("zeek", _, "ssl") => Some(Self::Keyed("established")),
            ("zeek", _, "files") => Some(Self::Keyed("fuid")),
            ("zeek", _, log) => Some(Self::ChannelWith(vec![format!("zeek/{log}")])),
            _ => None,
        };
        let named =
            [product, category, service].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
        scope.ok_or_else(|| {
            ErrorCode::Unsupported
                .because(format!("no artifact that evlock reads is of its log source, {}", named.join(" ")))
        })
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
            Self::Served => record.kind == Kind::Request && record.is_inbound(),
            Self::Kind(kind) => record.kind == *kind && !Self::Served.holds(record),
            Self::Programs(names) => {
                channel == Some("syslog")
                    && (names.is_empty()
                        || record.get(Field::Provider).is_some_and(|name| names.contains(&name)))
            }
            Self::Keyed(name) => record.whole.get(name).is_some(),
        }
    }
}

/// Sigma's names for a request's fields, with those of sensors, servers and tables.
const OF_REQUESTS: [(&str, &[&str]); 8] = [
    (
        "c-useragent",
        &[
            "user_agent",
            "http.http_user_agent",
            "http_user_agent",
            "cs(User-Agent)",
            "useragent",
            "User-Agent",
            "UserAgent",
        ],
    ),
    ("cs-method", &["method", "http.http_method", "request_method", "Method"]),
    ("sc-status", &["status_code", "http.status", "status"]),
    ("cs-user-agent", &["http_user_agent", "cs(User-Agent)"]),
    ("cs-referer", &["http_referer", "cs(Referer)"]),
    ("cs-version", &["version", "http.protocol"]),
    ("sc-bytes", &["response_body_len", "http.length"]),
    ("cs-cookie", &["cookie", "http.cookie"]),
];

/// The source's own names, and Sigma's general ones where the source has others.
pub(super) fn event(record: &Record) -> Value {
    let general: &[(&str, Field)] = match record.kind {
        Kind::ProcessStart => &[
            ("Image", Field::Path),
            ("ParentImage", Field::ParentPath),
            ("CommandLine", Field::CommandLine),
            ("User", Field::User),
        ],
        Kind::Dns => &[("query", Field::Domain), ("answer", Field::Ip)],
        Kind::Request => &[
            ("c-uri", Field::Url),
            ("cs-uri", Field::Url),
            ("cs-host", Field::Domain),
            ("r-dns", Field::Domain),
            ("cs-referrer", Field::Referrer),
            ("cs-bytes", Field::BytesOut),
            ("src_ip", Field::SourceIp),
            ("c-ip", Field::SourceIp),
            ("dst_ip", Field::Ip),
        ],
        Kind::Connection => &[
            ("src_ip", Field::SourceIp),
            ("src_port", Field::SourcePort),
            ("dst_ip", Field::Ip),
            ("dst_port", Field::Port),
        ],
        Kind::ApiCall | Kind::SignIn => &[("eventName", Field::Action)],
        Kind::Detection => &[("Signature", Field::Target), ("Filename", Field::Path)],
        _ => &[],
    };
    let mut event = Map::new();
    // Rules are written for the event as it was logged.
    for said in
        record.whole.iter().filter(|said| !said.name.starts_with("System.") && said.name != "decoded_command")
    {
        let value = said
            .is_literal
            .then(|| said.value.parse().ok())
            .flatten()
            .unwrap_or_else(|| Value::from(said.value));
        // Rules write `Threat Name` as `ThreatName`.
        match event.entry(said.name.replace(' ', "")).or_insert(Value::Null) {
            Value::Array(items) => items.push(value),
            first @ Value::Null => *first = value,
            first => *first = Value::Array(vec![first.take(), value]),
        }
    }
    let mut add = |name: &str, value: Option<&str>| {
        value.into_iter().for_each(|value| _ = event.entry(name).or_insert(value.into()))
    };
    general.iter().for_each(|&(name, field)| add(name, record.get(field)));
    if record.kind == Kind::Request {
        OF_REQUESTS
            .iter()
            .for_each(|(name, own)| add(name, own.iter().find_map(|own| record.whole.get(own))));
        // Rules for servers look for a path under the query's name too.
        add("cs-uri-query", record.whole.get("request_uri"));
        add("cs-uri-stem", record.get(Field::Target).and_then(|target| target.split('?').next()));
        if let Some(url) = record.get(Field::Url).and_then(parse_url) {
            ["c-uri-query", "cs-uri-query"].into_iter().for_each(|name| add(name, url.query()));
            ["c-uri-stem", "cs-uri-stem"].into_iter().for_each(|name| add(name, Some(url.path())));
            add("c-uri-extension", file_name(url.path()).rsplit_once('.').map(|(_, extension)| extension));
        }
    }
    event.into()
}
