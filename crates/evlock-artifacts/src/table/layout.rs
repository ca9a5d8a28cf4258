//! What the columns of a table mean, and its kind if a mapping gives one.

use evlock_core::text::among;

use super::{
    columns::{self, Column, Column::*},
    denial::DenialKind,
    headers,
};
use crate::{Field, Kind, host::LONGEST_COMM, options::Mapping, text::squashed, time::DateOrder};

const MOST_OFFERED: usize = 200;
const OF_INDICATORS: &str = "indicator indicatortype ioc ioctype iocvalue tlp threatactor";

#[derive(Clone)]
pub(super) struct Known {
    pub index: usize,
    pub column: Column,
    /// Squashed, and as the mapping file renames it.
    pub name: String,
    pub is_utc: bool,
}

#[derive(Clone)]
pub(crate) struct Layout {
    /// The preferred of like columns comes first.
    pub(super) known: Vec<Known>,
    /// As the table spells them.
    pub(super) names: Vec<String>,
    /// The columns that can gainsay a row: each with its index and squashed name.
    pub(super) voices: Vec<(usize, String, DenialKind)>,
    /// Of a row that names no kind itself.
    pub kind: Kind,
    /// For a table that has no kind, one that the user may confirm.
    pub likely: Option<Kind>,
    pub format: &'static str,
    pub tool: Option<&'static str>,
    pub order: Option<DateOrder>,
    /// The length at which the tool cuts names.
    pub(super) longest_name: Option<usize>,
    pub(super) is_known_file_list: bool,
    pub(super) is_procmon: bool,
    /// In a table that needs the mapping file, the columns that it leaves unknown. One may hold a denial.
    pub(super) unmapped: Vec<String>,
}

impl Layout {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, mapping: &Mapping) -> Self {
        let spelled: Vec<String> = names.map(Into::into).collect();
        let names: Vec<String> = spelled.iter().map(|name| squashed(name)).collect();
        let has = |list: &str| names.iter().any(|name| among(list, name));
        let is_amcache = has("filekeylastwritetimestamp fileidlastwritetimestamp") && has("sha1");
        let is_mandiant = has("lastmodified") && has("lastupdate") && has("execflag");
        let is_shimcache = (has("cacheentryposition") || is_mandiant) && has("path");
        // In any other spelling, `id` is likelier to be the row's number.
        let spells = |list: &str| spelled.iter().any(|name| among(list, name));
        let is_get_process =
            spells("Id") && spells("Name ProcessName") && spells("StartTime CPU Handles WS") && !has("pid");
        let is_volatility = has("treedepth offsetv offsetp")
            || has("imagefilename") && has("ppid") && has("threads")
            || spells("PID") && (spells("Process") && spells("Args") || spells("Offset") && spells("Owner"));
        // Defender's initiating process is the parent of a new process, and the maker of a connection.
        let is_of_new_process = has("processcommandline processid");
        let is_of_traffic = has("remoteip") && !has("filename logontype");
        let own = |name: &str| match name {
            _ if is_amcache => Some(match name {
                "filekeylastwritetimestamp" | "fileidlastwritetimestamp" => "timeutc",
                "fullpath" | "name" | "sha1" | "evidenceid" | "host" | "hostname" | "computername" => {
                    return None;
                }
                _ => "ignore",
            }),
            "lastmodifiedtimeutc" if is_shimcache => Some("timeutc"),
            "lastmodified" if is_mandiant => Some("timeutc"),
            "executed" | "execflag" if is_shimcache => Some("ignore"),
            "id" if is_get_process => Some("pid"),
            "malicious" if has("undetected harmless") => Some("detections"),
            "artifact" | "artefact" | "sample"
                if has("hash sha256 sha1 md5") && !has("file filename filepath name path") =>
            {
                Some("file")
            }
            "owner" if is_volatility => Some("process"),
            "createtime" | "created" if is_volatility => Some("startutc"),
            "exittime" if is_volatility => Some("endutc"),
            // These are addresses in memory.
            "start" | "end" | "parent" if is_volatility => Some("ignore"),
            // In osquery's tables, `host` and `device` are of other things.
            "hostidentifier" if spells("hostIdentifier") => Some("hostname"),
            "initiatingprocessfolderpath" if is_of_new_process => Some("parentpath"),
            "initiatingprocessfilename" if is_of_new_process => Some("parentname"),
            "initiatingprocessid" if is_of_new_process => Some("ppid"),
            "initiatingprocessfolderpath" if is_of_traffic => Some("imagepath"),
            "initiatingprocessfilename" if is_of_traffic => Some("processname"),
            "initiatingprocessid" if is_of_traffic => Some("pid"),
            "initiatingprocessaccountname" if is_of_traffic => Some("accountname"),
            "remoteurl" if has("actiontype") => Some("remotehost"),
            // FortiGate names the server so, and Sophos the firewall itself.
            "hostname" if has("devid") && has("logid") => Some("domain"),
            "device" | "devicename" if has("logcomponent") => Some("ignore"),
            "source" if has("destination") => Some("src"),
            "source" if has("transition visittype") => Some("visitsource"),
            "indicator" | "ioc" if has("verdict reputation") && !has("hash sha256 sha1 md5") => Some("hash"),
            _ => None,
        };
        let tool = match () {
            () if is_amcache => Some("AmcacheParser"),
            () if is_mandiant => Some("ShimCacheParser"),
            () if is_shimcache => Some("AppCompatCacheParser"),
            () if is_volatility => Some("Volatility 3"),
            () => spells("hostIdentifier on_disk").then_some("osquery"),
        };
        let mut ranked: Vec<(usize, Known)> = Vec::new();
        let (mut voices, mut unmapped) = (Vec::new(), Vec::new());
        let is_mapped = names.iter().any(|name| mapping.columns.get(name).is_some_and(|to| to != "ignore"));
        for (index, name) in names.iter().enumerate() {
            let name = mapping.columns.get(name).map(String::as_str).or(own(name)).unwrap_or(name);
            let meaning = columns::named(name);
            let voice = DenialKind::of(name, meaning.map(|meaning| meaning.column));
            unmapped
                .extend((is_mapped && meaning.is_none() && name != "ignore").then(|| spelled[index].clone()));
            voices.extend(voice.map(|voice| (index, name.to_owned(), voice)));
            if let Some(columns::Meaning { column, rank, is_utc }) = meaning {
                ranked.push((
                    rank * 2 + usize::from(!is_utc),
                    Known { index, column, name: name.into(), is_utc },
                ));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut layout = Self {
            known: ranked.into_iter().map(|(_, known)| known).collect(),
            names: spelled.clone(),
            voices,
            unmapped,
            kind: Kind::Other,
            likely: None,
            format: "table",
            tool,
            order: mapping.date_order,
            longest_name: is_volatility.then_some(if has("comm") { LONGEST_COMM } else { 14 }),
            is_known_file_list: has("productcode packageid") && has("crc32"),
            is_procmon: ["processname", "operation", "path"].into_iter().all(has)
                && has("timeofday detail result"),
        };
        let renamed =
            Vec::from_iter(names.iter().map(|name| mapping.columns.get(name).unwrap_or(name).clone()));
        layout.kind = mapping.kind(&names).or_else(|| headers::recognised(&renamed)).unwrap_or(Kind::Other);
        layout.likely = headers::likely(&layout.known).filter(|_| layout.kind == Kind::Other);
        // In a list of indicators, `type` says what to look for, and not what took place.
        let is_of_events = layout.has(&[Time, Date, Start, Plain(Field::Host), Plain(Field::Pid)]);
        if layout.kind == Kind::Other && (!is_of_events || has(OF_INDICATORS)) {
            layout.known.retain(|known| known.column != LooseWord);
        }
        layout.format = match layout.kind {
            Kind::Amcache => "Amcache",
            Kind::Shimcache => "Shimcache",
            Kind::Coverage => "coverage",
            Kind::Reputation => "hash look-up",
            Kind::Visit | Kind::Download => "browser timeline",
            Kind::Process => "process list",
            Kind::Dns | Kind::Connection | Kind::Request => "network",
            _ => "event",
        };
        layout
    }

    pub fn known_columns(&self) -> usize {
        self.known.len()
    }

    /// The columns that hold dates.
    pub fn date_columns(&self) -> impl Iterator<Item = usize> {
        self.known
            .iter()
            .filter(|known| matches!(known.column, Time | Date | Start | End))
            .map(|known| known.index)
    }

    pub(super) fn has(&self, columns: &[Column]) -> bool {
        self.known.iter().any(|known| columns.contains(&known.column))
    }

    pub(super) fn has_name(&self, names: &str) -> bool {
        self.known.iter().any(|known| among(names, &known.name))
    }

    /// Tells the user how to give the table a kind.
    pub(super) fn offer(&self) -> String {
        let header =
            Vec::from_iter(self.names.iter().map(|name| squashed(name)).take(MOST_OFFERED)).join(", ");
        let (kind, condition) = self.likely.map_or(("KIND", "to give them one,".into()), |kind| {
            (kind.as_str(), format!("if they are of the kind {},", kind.as_str()))
        });
        format!(
            "rows that name no event have no kind; {condition} put this in a file for --mapping: {{tables: [{{kind: {kind}, header: [{header}]}}]}}"
        )
    }
}
