//! What a hive sets to start: run keys, services and tasks.

use super::{Visit, cells::Value};
use crate::{
    Field, Kind, Record,
    bytes::{filetime_at, slice, u16_at, u32_at, wide},
    windows::steps::{is_run_key, start_outcome},
};

const TASKS: &str = r"hklm\software\microsoft\windows nt\currentversion\schedule\taskcache\tasks";

pub(super) fn find(visit: &mut Visit) {
    let parent = visit.folded.rsplit_once('\\').map_or("", |(parent, _)| parent);
    let set = parent.strip_prefix(r"hklm\system\").and_then(|rest| rest.strip_suffix(r"\services"));
    if set == Some(&visit.hive.control_set) {
        service(visit);
    } else if parent == TASKS {
        task(visit);
    } else if visit.folded.contains(r"\currentversion\") {
        run_values(visit);
    }
}

/// Task Manager turns an entry off by an odd first byte under another key, and leaves the entry.
fn is_turned_off(visit: &Visit, value: &Value) -> Option<bool> {
    let software = if visit.hive.mount == "HKCU" { r"Software\" } else { "" };
    let list = if visit.folded.contains("wow6432node") { "Run32" } else { "Run" };
    let path = format!(r"{software}Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\{list}");
    let approved = visit
        .folded
        .ends_with(r"\currentversion\run")
        .then(|| visit.cells.below(&visit.cells.root()?, &path))??;
    Some(visit.cells.named(&approved, &value.name)?.data.first()? & 1 == 1)
}

fn run_values(visit: &mut Visit) {
    let (path, time) = (visit.path, visit.present_by());
    let is_list = visit.folded.ends_with(r"\winlogon");
    let starts = |value: &&Value| is_run_key(&format!("{path}\\{}", value.name));
    let starting =
        visit.values.iter().filter(starts).map(|value| (value.offset, is_turned_off(visit, value)));
    let starting = std::collections::BTreeMap::from_iter(starting);
    visit.take_values(|value| {
        let Some((is_off, data)) = starting.get(&value.offset).zip(value.text()) else { return Vec::new() };
        let record = |command: &str| {
            let mut record = Record { time, ..Record::new(Kind::RegistrySet) };
            record.set(Field::Outcome, if *is_off == Some(true) { "disabled" } else { "run_key" });
            record.set(Field::Target, &*format!("{path}\\{}", value.name));
            record.set_command(Some(command));
            record.whole.add(&value.name, command, false);
            record
        };
        data.split(|c| is_list && c == ',').filter(|command| !command.trim().is_empty()).map(record).collect()
    });
}

fn service(visit: &mut Visit) {
    let Some(start) = visit.value("Start").and_then(Value::number) else { return };
    let mut record = Record { time: visit.present_by(), ..Record::new(Kind::ServiceInstalled) };
    record.set(Field::Target, &*visit.key.name);
    record.set(Field::Outcome, start_outcome(&start.to_string()));
    // A service that svchost runs is in truth its library.
    let parameters = visit.cells.below(visit.key, "Parameters");
    let holder = parameters
        .iter()
        .chain([visit.key])
        .find_map(|key| Some((key, visit.cells.named(key, "ServiceDll")?)));
    let library = holder.map(|(key, value)| {
        let (mut library, path) = (record.clone(), value.text().unwrap_or_default());
        library.time = key.last_written(crate::Time::PRESENT_BY);
        library.set(Field::Path, &*path);
        library.whole.add("ServiceDll", &path, false);
        (value.offset, library)
    });
    record.set_command(visit.text("ImagePath").as_deref());
    visit.add_whole_key(record);
    library.into_iter().for_each(|(cell, library)| visit.add(cell, library));
}

/// The program and the arguments of each action that runs one, up to the first of another sort.
fn commands(actions: &[u8]) -> Option<Vec<(String, String)>> {
    const RUNS_A_PROGRAM: usize = 0x6666;
    let (version, mut at, mut commands) = (u16_at(actions, 0)?, 2, Vec::new());
    let text = |at: &mut usize| {
        let bytes = slice(actions, *at + 4, u32_at(actions, *at)?)?;
        *at += 4 + bytes.len();
        Some(wide(bytes))
    };
    if version > 1 {
        text(&mut at)?;
    }
    while u16_at(actions, at) == Some(RUNS_A_PROGRAM) {
        at += 2;
        let [_id, program, arguments, _folder] = [(); 4].map(|()| text(&mut at));
        commands.push((program?, arguments?));
        at += if version > 2 { 2 } else { 0 };
    }
    Some(commands)
}

/// Whether and when it starts is in its XML file, and here only in a form that Microsoft has not published.
fn task(visit: &mut Visit) {
    let mut record = Record::new(Kind::TaskCreated);
    record.set(Field::Target, visit.text("Path").as_deref());
    record.set(Field::Outcome, "unknown");
    let created = visit.value("DynamicInfo").and_then(|value| filetime_at(&value.data, 4, "registered"));
    record.time = created.or(visit.present_by());
    let commands = visit.value("Actions").and_then(|value| commands(&value.data)).unwrap_or_default();
    let mut records = commands.iter().map(|(program, arguments)| {
        let mut record = record.clone();
        record.set(Field::Path, &**program);
        record.set(Field::CommandLine, &*format!("{program} {arguments}"));
        record
    });
    visit.add_whole_key(records.next().unwrap_or(record.clone()));
    records.for_each(|record| visit.add(visit.key.offset, record));
}
