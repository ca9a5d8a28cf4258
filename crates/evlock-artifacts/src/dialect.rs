//! Tools whose records have names of their own, in JSON or in CSV.

use evlock_core::Result;

use crate::{
    Field, Record, cloud,
    exports::{autoruns, shipped, velociraptor, zimmerman},
    flat::Flat,
    host::{plaso, syslog},
    network::{suricata, zeek},
    output::Output,
    text::squashed,
    virustotal,
    windows::{self, exports},
};

#[derive(Clone, Copy)]
enum Reader {
    One(fn(&Flat, &mut Output) -> Record),
    /// It is given the row's item, and emits its own records.
    Many(fn(&Flat, u64, &mut Output) -> Result<()>),
}

use Reader::{Many, One};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub name: &'static str,
    reader: Reader,
    exporter: Option<&'static Exporter>,
}

/// A tool that writes down what it read in an artifact.
struct Exporter {
    name: &'static str,
    /// The columns that it is known by, and the others that are read. Commas part them.
    marks: &'static str,
    columns: &'static str,
    /// Whether its rows are all the events of a log.
    is_log: bool,
    reader: Reader,
}

const fn traces(name: &'static str, marks: &'static str, columns: &'static str, reader: Reader) -> Exporter {
    Exporter { name, marks, columns, is_log: false, reader }
}

const fn log(name: &'static str, marks: &'static str, columns: &'static str, reader: Reader) -> Exporter {
    Exporter { name, marks, columns, is_log: true, reader }
}

#[rustfmt::skip]
static EXPORTERS: [Exporter; 20] = [
    log("EvtxECmd", "Payload,ChunkNumber", "Provider,EventId,Channel,Computer,TimeCreated,EventRecordId,Keywords", One(exports::evtxecmd)),
    log("Event Viewer", "Date and Time,Event ID,Source,Task Category", "Level,Keywords", One(exports::event_viewer)),
    log("Get-WinEvent", "ProviderName,MachineName,Id,Message", "LogName,TimeCreated,RecordId,Keywords", One(exports::get_winevent)),
    traces("Hayabusa", "RuleTitle,EventID,Timestamp", "Computer,Channel,RecordID,Provider,Details,ExtraFieldInfo,AllFieldInfo", One(exports::hayabusa)),
    log("PECmd", "ExecutableName,RunCount,LastRun", "FilesLoaded,PreviousRun0,PreviousRun1,PreviousRun2,PreviousRun3,PreviousRun4,PreviousRun5,PreviousRun6", Many(zimmerman::runs)),
    traces("MFTECmd", "EntryNumber,InUse,ParentPath", "FileName,IsDirectory,IsAds,Created0x10,Created0x30,ZoneIdContents", Many(zimmerman::file_entry)),
    traces("MFTECmd", "UpdateReasons,UpdateTimestamp,Name", "ParentPath,FileAttributes", One(zimmerman::change)),
    traces("Autoruns", "Entry Location,Entry,Category", "Enabled,Profile,Image Path,Launch String,MD5,SHA-1,SHA-256", One(autoruns::record)),
    log("Velociraptor", "Executable,RunCount,PrefetchFileName", "", Many(velociraptor::runs)),
    traces("Velociraptor", "EntryNumber,InUse,IsDir", "", Many(velociraptor::file_entry)),
    traces("Velociraptor", "Usn,Reason,Filename", "", One(velociraptor::change)),
    log("Velociraptor", "Pid,Ppid,Exe,Username,Name,CommandLine", "", One(velociraptor::process)),
    log("Velociraptor", "Laddr.IP,Laddr.Port,Status", "", One(velociraptor::socket)),
    traces("Velociraptor", "StartMode,PathName,Name", "", One(velociraptor::service)),
    traces("Velociraptor", "TaskName,Command,OSPath", "", One(velociraptor::task)),
    traces("Velociraptor", "Bam_time,Binary", "", One(velociraptor::moderated)),
    traces("Velociraptor", "NumberOfExecutions,LastExecution", "", One(velociraptor::assisted)),
    traces("Velociraptor", "SHA1,FullPath,BinaryType,Timestamp", "", One(velociraptor::inventoried)),
    traces("Velociraptor", "Position,ModificationTime,Path", "", One(velociraptor::shimmed)),
    traces("Velociraptor", "DeletedTimestamp,OriginalFilePath", "", One(velociraptor::deleted)),
];

/// Gives an exporter's header its own spelling back.
pub(crate) fn respell(names: &mut Vec<String>) {
    let given = Vec::from_iter(names.iter().map(|name| squashed(name)));
    let has = |own: &str| given.contains(&squashed(own));
    // With no columns listed, it writes JSON, and another tool's table may have the same names.
    let exporter = EXPORTERS.iter().find(|one| !one.columns.is_empty() && one.marks.split(',').all(has));
    let columns = exporter.map_or([cloud::AUDIT_DATA; 2], |one| [one.marks, one.columns]);
    for name in &mut *names {
        if let Some(own) =
            columns.iter().flat_map(|list| list.split(',')).find(|own| squashed(own) == squashed(name))
        {
            *name = own.into();
        }
    }
    // Event Viewer gives its last column no name.
    if exporter.is_some_and(|one| one.name == "Event Viewer")
        && names.last().is_some_and(|last| last == "Task Category")
    {
        names.push("Message".into());
    }
}

impl Dialect {
    pub fn of(flat: &Flat) -> Option<Self> {
        let exporter = || EXPORTERS.iter().find(|one| one.marks.split(',').all(|mark| flat.has(mark)));
        let (name, read): (_, fn(&Flat, &mut Output) -> Record) = match () {
            () if zeek::is_entry(flat) => ("Zeek", |flat, out| zeek::record(flat, flat.get("_path"), out)),
            () if suricata::is_event(flat) => ("Suricata EVE", suricata::record),
            () if plaso::is_event(flat) => ("Plaso", plaso::record),
            () if virustotal::is_report(flat) => ("VirusTotal", virustotal::record),
            () if syslog::is_journal_entry(flat) => ("journal", syslog::journal_entry),
            () if let Some(one) = exporter() => {
                return Some(Self { name: one.name, reader: one.reader, exporter: Some(one) });
            }
            () if shipped::is_wazuhs(flat) => ("Wazuh", shipped::wazuh),
            () if windows::is_event(flat) => ("Windows events", windows::record),
            () if let Some(provider) = cloud::name_of(flat) => (provider, cloud::record),
            () if shipped::is_line(flat) => ("shipped syslog", shipped::line),
            () => return None,
        };
        Some(Self { name, reader: One(read), exporter: None })
    }

    pub fn read(self, flat: &Flat, item: u64, out: &mut Output) -> Result<()> {
        if let Some(exporter) = self.exporter {
            out.imported_from(exporter.name);
            out.is_from(exporter.is_log);
        }
        let mut record = match self.reader {
            One(read) => read(flat, out),
            Many(read) => return read(flat, item, out),
        };
        record.set(Field::Alias, flat.get("evidence_id"));
        // A Windows event has its own names, whoever wrote it down.
        if record.whole.packed().is_empty() {
            out.emit_with(record, item, flat)
        } else {
            out.emit(record, item)
        }
    }
}
