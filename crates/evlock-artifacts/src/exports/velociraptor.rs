//! The results of Velociraptor's artifacts, by the columns that their definitions select. Times are UTC.

use evlock_core::Result;

use crate::{
    Field::*,
    Kind, Record, Time,
    fields::file_name,
    flat::Flat,
    host::{amcache_hashes_whole, prefetch},
    ntfs::{journal, table},
    output::Output,
    registry::launched,
    time::Clock,
    windows::steps::start_outcome,
};

fn dated(kind: Kind, row: &Flat, column: &str, meaning: &'static str, out: &mut Output) -> Record {
    Record { time: out.time(Clock::utc(), row.get(column), meaning), ..Record::new(kind) }
}

/// Only a path from a drive's root is known to be whole.
fn path_of<'a>(row: &'a Flat) -> &'a str {
    let path = row.first(&["OSPath", "FullPath"]).unwrap_or_default().trim_start_matches(r"\\.\");
    if path.get(1..3) == Some(":\\") && !path.contains('<') { path } else { file_name(path) }
}

/// Windows.Forensics.Prefetch.
pub(crate) fn runs(row: &Flat, item: u64, out: &mut Output) -> Result<()> {
    let files = row.all("ExecutablePath").chain(row.all("Binary")).take(1);
    let program = prefetch::program(row.get("Executable").unwrap_or_default(), files);
    super::emit_runs(&program, &Vec::from_iter(row.all("LastRunTimes").map(Some)), row, item, out)
}

/// Windows.NTFS.MFT.
pub(crate) fn file_entry(row: &Flat, item: u64, out: &mut Output) -> Result<()> {
    table::read_file(row, path_of(row), item, out)
}

/// Windows.Forensics.Usn.
pub(crate) fn change(row: &Flat, out: &mut Output) -> Record {
    let is_folder = row.all("FileAttributes").any(|attribute| attribute == "DIRECTORY");
    let record = journal::record(journal::reasons_named(row.all("Reason")), is_folder, path_of(row));
    Record { time: out.time(Clock::utc(), row.get("Timestamp"), "logged"), ..record }
}

/// Windows.System.Pslist and Linux.Sys.Pslist.
pub(crate) fn process(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::Process, row, "CreateTime", "started", out);
    let file =
        [(Path, "Exe"), (Name, "Name"), (Sha256, "Hash.SHA256"), (Sha1, "Hash.SHA1"), (Md5, "Hash.MD5")];
    row.fill(&mut record, &file);
    row.fill(
        &mut record,
        &[(Pid, "Pid"), (ParentPid, "Ppid"), (CommandLine, "CommandLine"), (User, "Username")],
    );
    record
}

/// Windows.Network.Netstat. It does not say which side began, so a low local port is taken for a server's.
pub(crate) fn socket(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::Connection, row, "Timestamp", "opened", out);
    row.fill(&mut record, &[(Pid, "Pid"), (Name, "Name"), (Protocol, "Type"), (SourceIp, "Laddr.IP")]);
    if matches!(row.get("Status"), None | Some("LISTEN")) {
        record.set(Outcome, "listening");
        record.set(Port, row.get("Laddr.Port"));
        return record;
    }
    row.fill(&mut record, &[(SourcePort, "Laddr.Port"), (Ip, "Raddr.IP"), (Port, "Raddr.Port")]);
    record.set(
        Outcome,
        if row.get("Status").is_some_and(|state| state.starts_with("ESTAB")) {
            "established"
        } else {
            "attempted"
        },
    );
    if row.number("Laddr.Port") < row.number("Raddr.Port") {
        record.turn_inbound();
    }
    record
}

/// Windows.System.Services. `Created` is the last change to the service's key.
pub(crate) fn service(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::ServiceInstalled, row, "Created", Time::PRESENT_BY, out);
    record.set(Outcome, start_outcome(row.get("StartMode").unwrap_or_default()));
    record.set_command(row.get("PathName"));
    row.fill(&mut record, &[(Target, "Name"), (Mention, "ServiceDll")]);
    record
}

/// Windows.System.TaskScheduler, which leaves out whether a task is enabled.
pub(crate) fn task(row: &Flat, _: &mut Output) -> Record {
    let mut record = Record::new(Kind::TaskCreated);
    record.set(Outcome, "unknown");
    row.fill(&mut record, &[(Target, "TaskName"), (Path, "Command")]);
    record
}

/// Windows.Forensics.Bam.
pub(crate) fn moderated(row: &Flat, out: &mut Output) -> Record {
    let time = out.time(Clock::utc(), row.get("Bam_time"), "last started or ended");
    let mut record = launched(row.get("Binary").unwrap_or_default(), time);
    row.fill(&mut record, &[(User, "UserName"), (UserId, "SID")]);
    record
}

/// Windows.Registry.UserAssist.
pub(crate) fn assisted(row: &Flat, out: &mut Output) -> Record {
    let time = out.time(Clock::utc(), row.get("LastExecution"), "last run");
    let mut record = launched(
        row.get("Name").unwrap_or_default(),
        time.filter(|_| row.number("NumberOfExecutions") > Some(0)),
    );
    record.set(User, row.get("User"));
    record
}

/// Windows.Forensics.Amcache.
pub(crate) fn inventoried(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::Amcache, row, "Timestamp", "inventoried", out);
    record.set(Path, row.get("FullPath"));
    record.set(Sha1, row.get("SHA1").filter(|_| amcache_hashes_whole(row.get("Size"))));
    record
}

/// Windows.Registry.AppCompatCache.
pub(crate) fn shimmed(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::Shimcache, row, "ModificationTime", "file modified", out);
    record.set(Path, row.get("Path"));
    record
}

/// Windows.Forensics.RecycleBin.
pub(crate) fn deleted(row: &Flat, out: &mut Output) -> Record {
    let mut record = dated(Kind::FileDeleted, row, "DeletedTimestamp", "moved to the Recycle Bin", out);
    record.set(Path, row.get("OriginalFilePath"));
    record
}
