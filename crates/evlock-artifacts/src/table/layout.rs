//! What a table is, judged by the names of its columns.

use super::{
    columns::{self, Column, Column::*},
    denial::Voice,
};
use crate::{
    Field, Kind,
    host::LONGEST_COMM,
    options::Mapping,
    text::{among, squashed},
    time::DateOrder,
};

/// Columns of lists that give a PID beside a service, an open file, a library or a socket.
const NOT_OF_PROCESSES: &str = "fd handlevalue grantedaccess inode loadtime starttype startmode startuptype \
    servicetype servicename taskname socket fstype";
const OF_INDICATORS: &str = "indicator indicatortype ioc ioctype iocvalue tlp threatactor";
const OF_PROCESSES: &str = "threads numthreads threadcount handles cpu cputime rss residentsize memusage memory \
    workingset workingsetsize ws sessionid sessionname ondisk uid pslist";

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
    pub(super) voices: Vec<(usize, String, Voice)>,
    /// Of a row that names no kind itself.
    pub kind: Kind,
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
        let has = |list: &str| names.iter().any(|name| among(name, list));
        let is_amcache = has("filekeylastwritetimestamp fileidlastwritetimestamp") && has("sha1");
        let is_mandiant = has("lastmodified") && has("lastupdate") && has("execflag");
        let is_shimcache = (has("cacheentryposition") || is_mandiant) && has("path");
        // In any other spelling, `id` is likelier to be the row's number.
        let spells = |list: &str| spelled.iter().any(|name| among(name, list));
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
            let voice = Voice::of(name, meaning.map(|meaning| meaning.column));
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
            format: "table",
            tool,
            order: mapping.date_order,
            longest_name: is_volatility.then_some(if has("comm") { LONGEST_COMM } else { 14 }),
            is_known_file_list: has("productcode packageid") && has("crc32"),
            is_procmon: ["processname", "operation", "path"].into_iter().all(has)
                && has("timeofday detail result"),
        };
        layout.kind = match names.iter().find_map(|name| mapping.kinds.get(name)) {
            Some(kind) => *kind,
            None if is_amcache => Kind::Amcache,
            None if is_shimcache => Kind::Shimcache,
            None => layout.guess_kind(&names),
        };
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
        self.known.iter().any(|known| among(&known.name, names))
    }

    /// Whether each row is about a process, and not about something that a process has.
    fn lists_processes(&self, names: &[String]) -> bool {
        let has = |list: &str| names.iter().any(|name| among(name, list));
        let (has_pid, has_program) = (self.has(&[Plain(Field::Pid)]), self.has(&[Program]));
        let has_lineage = self.has(&[Plain(Field::CommandLine), Plain(Field::ParentPid), Parent]);
        // A plain `name` may be of anything, unless the other columns leave no doubt.
        let is_plain_list = self.has_name("name") && (has(OF_PROCESSES) || self.known.len() == names.len());
        !has(NOT_OF_PROCESSES)
            && (has_pid && (has_program || has_lineage || is_plain_list) || has_program && has_lineage)
    }

    /// Whether it gives running programs by their start, with no PID.
    fn lists_starts(&self, names: &[String]) -> bool {
        self.has_name("process processname")
            && self.has_name("starttime started startedat processstarttime")
            && self.known.len() == names.len()
            && !self.has(&[File, Plain(Field::Target), Plain(Field::Url), Plain(Field::Domain)])
    }

    fn guess_kind(&self, names: &[String]) -> Kind {
        let has_hash = self.has(&[Hash, Plain(Field::Sha256), Plain(Field::Sha1), Plain(Field::Md5)]);
        let has_url = self.has(&[Plain(Field::Url)]);
        let has_peer = self.has(&[Destination, Plain(Field::Domain), Query]);
        let has_file = self.has(&[File, Item]);
        let is_process = self.lists_processes(names);
        let is_judged = self.has(&[Verdict, Detections]) || self.has_name("malicious found known knowngood");
        let is_about_host = self.has(&[Program, Plain(Field::Pid), Plain(Field::Host)]);
        let is_browsing = self.has(&[Transition, VisitSign, VisitSource]) || self.has_name("visittime");
        let is_saving =
            self.has(&[DownloadSign]) && has_file || self.has(&[File]) && !self.has(&[RequestSign, Source]);
        let is_http = self.has(&[RequestSign, HttpStatus]);
        let has_port = self.has(&[Plain(Field::Port)]);
        // A plain `ip` in a process list is the host's own.
        let has_destination =
            self.has(&[Destination]) && (!is_process || has_port || !self.has_name("ip ipaddress"));
        let has_traffic = has_port || self.has(&[Source, Plain(Field::BytesOut)]);
        let is_period = self.has(&[Start]) && self.has(&[End]) && self.has_name("kind logtype");
        if has_hash && !is_process && (is_judged && !is_browsing || self.is_known_file_list) {
            Kind::Reputation
        } else if has_url && is_browsing {
            Kind::Visit
        } else if has_url && is_saving {
            Kind::Download
        } else if has_peer && is_http || has_url && (is_http || self.has(&[Source, Destination])) {
            Kind::Request
        } else if self.has(&[Query, Answer]) && !has_port || self.has_name("qname rcode") {
            Kind::Dns
        } else if has_destination || has_peer && has_traffic && !is_process {
            Kind::Connection
        } else if is_process || self.lists_starts(names) {
            Kind::Process
        } else if has_hash && self.has(&[Word]) && !is_about_host {
            Kind::Reputation
        } else if is_period && !has_file && !has_url && !has_peer {
            Kind::Coverage
        } else {
            Kind::Other
        }
    }
}
