//! The machines of a collection, known by the files in which a system keeps its own name and zone.

use std::{collections::BTreeMap, sync::Arc};

use evlock_core::Result;
use jiff::tz::TimeZone;

use super::{
    Collection,
    origin::{drive_of, steps},
    settings::Setting,
};
use crate::{
    Field, Options, Source,
    format::{Format, Part},
    output::Output,
    registry,
    windows::evtx::Evtx,
};

#[derive(Debug, Clone, Default)]
pub struct Machine {
    pub name: Option<String>,
    pub(crate) zone: Option<TimeZone>,
    /// How many steps of a path lead to the folder that holds all of it.
    pub(crate) depth: usize,
}

/// A machine, and the files that told of it.
#[derive(Debug, Default)]
struct Known {
    machine: Arc<Machine>,
    witnesses: Vec<String>,
}

#[derive(Clone, Copy)]
enum Witness {
    Hive,
    Setting(Setting),
    EventLog,
}

/// By the end of their paths, the most trusted first. Debian leaves `/etc/timezone` as it was when the zone changes.
const WITNESSES: [(&str, Witness); 10] = [
    ("windows/system32/config/system", Witness::Hive),
    ("client_info.json", Witness::Setting(Setting::Client)),
    ("live_response/network/hostname.txt", Witness::Setting(Setting::Name)),
    ("etc/hostname", Witness::Setting(Setting::Name)),
    ("etc/localtime", Witness::Setting(Setting::Zone)),
    ("live_response/system/timedatectl_status.txt", Witness::Setting(Setting::Zone)),
    ("live_response/system/timedatectl.txt", Witness::Setting(Setting::Zone)),
    ("etc/timezone", Witness::Setting(Setting::Zone)),
    ("windows/system32/winevt/logs/system.evtx", Witness::EventLog),
    ("windows/system32/winevt/logs/security.evtx", Witness::EventLog),
];

/// The place in [`WITNESSES`] of a file, and the steps to the folder that holds all of its machine.
fn witness(path: &str) -> Option<(usize, Vec<String>)> {
    let lower = path.to_lowercase().replace('\\', "/");
    let is_it =
        |end: &str| lower.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let rank = WITNESSES.iter().position(|(end, _)| is_it(end))?;
    let mut root = steps(path);
    root.truncate(root.len().saturating_sub(WITNESSES[rank].0.split('/').count()));
    // UAC and Velociraptor put a system's files below their own output.
    let collectors = match &root[..] {
        [.., last] if last == "[root]" => 1,
        [.., uploads, _] if uploads == "uploads" => 2,
        [.., uploads, _, drive] if uploads == "uploads" && drive_of(drive).is_some() => 3,
        _ => 0,
    };
    root.truncate(root.len() - collectors);
    Some((rank, root))
}

pub(super) fn setting_at(path: &str) -> Option<Setting> {
    match WITNESSES[witness(path)?.0].1 {
        Witness::Setting(setting) => Some(setting),
        _ => None,
    }
}

/// The name under which the log's last event was written.
fn last_name(source: &Source) -> Result<Option<String>> {
    let (mut last, options) = (None, Options::default());
    let mut sink = |record: crate::Record| {
        if record.number >= last.as_ref().and_then(|(number, _)| *number) {
            last = Some((record.number, record.get(Field::Host).map(String::from)));
        }
        Ok(())
    };
    Evtx.read(source, &Part::all(source), &mut Output::new(None, &options, &mut sink))?;
    Ok(last.and_then(|(_, name)| name))
}

/// By the steps to their folders.
#[derive(Debug, Default)]
pub struct Machines(BTreeMap<Vec<String>, Known>);

impl Machines {
    pub fn find(
        collection: &Collection,
        mut open: impl FnMut(&str) -> Result<Option<Source>>,
    ) -> Result<Self> {
        let mut witnesses =
            Vec::from_iter(collection.names.iter().filter_map(|name| Some((witness(name)?, name))));
        witnesses.sort();
        let mut machines = BTreeMap::<_, Known>::new();
        for ((rank, root), name) in witnesses {
            let (depth, known, witness) = (root.len(), machines.entry(root).or_default(), WITNESSES[rank].1);
            let machine = Arc::make_mut(&mut known.machine);
            machine.depth = depth;
            if machine.name.is_some() && matches!(witness, Witness::EventLog) {
                continue;
            }
            let Some(source) = open(name)? else { continue };
            let told = match witness {
                Witness::Hive => registry::machine(&source)?,
                Witness::Setting(setting) => setting.machine(&source.evidence)?,
                Witness::EventLog => Machine { name: last_name(&source)?, ..Machine::default() },
            };
            known.witnesses.push(name.clone());
            let told_name = told.name.filter(|name| !name.starts_with("localhost"));
            (machine.name, machine.zone) =
                (machine.name.take().or(told_name), machine.zone.take().or(told.zone));
        }
        Ok(Self(machines))
    }

    /// That of the nearest folder above the file, and the files by which it is known.
    pub fn of(&self, path: &str) -> Option<(Arc<Machine>, &[String])> {
        self.0.first_key_value()?;
        let steps = steps(path);
        // KAPE puts a machine's other drives beside its first.
        let on_other_drive = |length: usize| {
            let (last, above) = steps[..length].split_last()?;
            drive_of(last).filter(|letter| ('D'..='Z').contains(letter))?;
            self.0.get(&[above, &["C".into()]].concat())
        };
        let known = (0..steps.len())
            .rev()
            .find_map(|length| self.0.get(&steps[..length]).or_else(|| on_other_drive(length)))?;
        Some((known.machine.clone(), &known.witnesses))
    }
}
