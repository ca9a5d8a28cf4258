//! The CSV of Sysinternals' autorunsc. Its `Time` is that of the program's build or file, and dates no entry.

use crate::{Field, Kind, Record, flat::Flat, output::Output, windows::steps::is_run_key};

pub(crate) fn record(row: &Flat, _: &mut Output) -> Record {
    // A row with no entry only names a place that was looked at.
    let Some(entry) = row.get("Entry") else { return Record::routine() };
    let place = format!("{}\\{entry}", row.get("Entry Location").unwrap_or_default());
    // It lists services and tasks however they start.
    let (kind, outcome, target) = match row.get("Category").unwrap_or_default() {
        "Services" | "Drivers" => (Kind::ServiceInstalled, Some("unknown"), entry),
        "Tasks" => (Kind::TaskCreated, Some("unknown"), entry),
        _ if is_run_key(&place) => (Kind::RegistrySet, Some("run_key"), &*place),
        "Logon" | "Boot Execute" | "WMI" | "Winlogon" | "AppInit" | "LSA Providers" => {
            (Kind::StartupEntry, None, entry)
        }
        // Extensions, codecs and the like load only when something asks for them.
        _ => (Kind::StartupEntry, Some("on_demand"), entry),
    };
    let mut record = Record::new(kind);
    let is_off = row.get("Enabled").is_some_and(|word| !word.eq_ignore_ascii_case("enabled"));
    record.set(Field::Outcome, if is_off { Some("disabled") } else { outcome });
    record.set(Field::Target, target);
    record.set(Field::Path, row.get("Image Path").map(|path| path.trim_start_matches("File not found: ")));
    record.set(Field::User, row.get("Profile").filter(|profile| *profile != "System-wide"));
    row.fill(
        &mut record,
        &[
            (Field::CommandLine, "Launch String"),
            (Field::Md5, "MD5"),
            (Field::Sha1, "SHA-1"),
            (Field::Sha256, "SHA-256"),
        ],
    );
    record
}
