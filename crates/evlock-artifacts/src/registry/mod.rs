//! Registry hives. Each key is a record, and those that tell of programs have a kind.

mod cells;
mod programs;
mod replay;
mod shimcache;
mod startup;
mod system;

use std::sync::OnceLock;

use evlock_core::Result;
pub(crate) use programs::launched;
use rustc_hash::FxHashSet;

use self::{
    cells::{Cells, Key, Value},
    replay::State,
};
use crate::{
    Field, Machine, Record, Source, Time,
    format::{Format, Part, Scope},
    output::Output,
};

const LARGEST: u64 = 1 << 30;
/// Windows allows 512 levels, but no real path is near this long.
const LONGEST_PATH: usize = 4096;
/// A record's item is its key's cell, and in these lower bits its number among that key's records.
const ORDINAL_BITS: u32 = 20;

#[derive(Default)]
pub(crate) struct Hive(OnceLock<Result<Loaded>>);

struct Loaded {
    bytes: Vec<u8>,
    state: State,
    /// Where Windows puts it, such as `HKLM\SYSTEM`.
    mount: &'static str,
    /// The one that the system starts from, in lower case.
    control_set: String,
    machine: Machine,
}

/// A key, and what is known of its hive.
struct Visit<'a> {
    cells: &'a Cells<'a>,
    hive: &'a Loaded,
    key: &'a Key,
    path: &'a str,
    /// In lower case.
    folded: String,
    /// Those that no record has taken yet.
    values: Vec<Value<'a>>,
    /// Each with its cell.
    records: Vec<(u32, Record)>,
}

/// What a SYSTEM hive says of its machine.
pub(crate) fn machine(source: &Source) -> Result<Machine> {
    Ok(Loaded::of(source)?.machine)
}

impl Loaded {
    fn of(source: &Source) -> Result<Self> {
        let read = |file: &evlock_core::Evidence| Ok(file.read(0..LARGEST)?.into_owned());
        let mut bytes = read(&source.evidence)?;
        let logs = source.companions.iter().map(|log| read(log)).collect::<Result<Vec<_>>>()?;
        let state = replay::replay(&mut bytes, logs);
        let cells = Cells::new(&bytes);
        let root = cells.root();
        let has = |path| root.as_ref().is_some_and(|root| cells.below(root, path).is_some());
        let mount = match () {
            () if has("Select") => r"HKLM\SYSTEM",
            () if has(r"SAM\Domains") => r"HKLM\SAM",
            () if has("Policy") => r"HKLM\SECURITY",
            () if has("Software") => "HKCU",
            () if has("Local Settings") => r"HKCU\Software\Classes",
            () if has("Microsoft") => r"HKLM\SOFTWARE",
            () if has("Root") => "Amcache",
            () => "Hive",
        };
        let control_set = root.as_ref().and_then(|root| system::control_set(&cells, root));
        let machine = control_set.as_ref().map(|set| system::machine(&cells, set)).unwrap_or_default();
        let control_set = control_set.map(|set| set.name.to_lowercase()).unwrap_or_default();
        Ok(Self { bytes, state, mount, control_set, machine })
    }

    fn path_of(&self, cells: &Cells, key: &Key) -> Option<String> {
        let (root, mut key, mut path) = (cells.root()?.offset, key.clone(), String::new());
        while key.offset != root {
            path = Some(format!("\\{}{path}", key.name)).filter(|path| path.len() <= LONGEST_PATH)?;
            key = cells.key(key.parent())?;
        }
        Some(format!("{}{path}", self.mount))
    }

    fn emit(&self, cells: &Cells, key: &Key, path: &str, source: &Source, out: &mut Output) -> Result<()> {
        let (all, folded) = (cells.values(key), path.to_lowercase());
        let damaged = all.iter().filter(|value| value.is_none()).count();
        if damaged > 0 {
            out.lose(damaged as u64, "a value is damaged");
        }
        let values = all.into_iter().flatten().collect();
        let mut visit = Visit { cells, hive: self, key, path, folded, values, records: Vec::new() };
        startup::find(&mut visit);
        programs::find(&mut visit, out);
        if !visit.values.is_empty() || visit.records.is_empty() {
            visit.add_whole_key(Record::routine());
        }
        let user = self.mount.starts_with("HKCU").then(|| source.origin.user()).flatten();
        for (ordinal, (cell, mut record)) in (0..1 << ORDINAL_BITS).zip(visit.records) {
            let place = cells.place(cell).unwrap_or_default();
            let stored = place.start as u64..place.end as u64;
            let is_as_stored =
                self.state != State::Replayed || *source.evidence.read(stored.clone())? == self.bytes[place];
            out.bytes = if is_as_stored { stored } else { source.evidence.whole() };
            record.locator =
                Some(if is_as_stored { path.into() } else { format!("{path}, in the transaction log") });
            record.set(
                Field::Host,
                self.machine.name.as_deref().filter(|_| source.origin.declared_host.is_none()),
            );
            record.set(Field::User, user.as_deref());
            out.emit(record, u64::from(key.offset) << ORDINAL_BITS | ordinal)?;
        }
        Ok(())
    }
}

impl<'a> Visit<'a> {
    fn value(&self, name: &str) -> Option<&Value<'a>> {
        self.values.iter().find(|value| value.name.eq_ignore_ascii_case(name))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.value(name)?.text()
    }

    fn present_by(&self) -> Option<Time> {
        self.key.last_written(Time::PRESENT_BY)
    }

    /// Adds a record that lies in this cell, with its key's path and time.
    fn add(&mut self, cell: u32, mut record: Record) {
        record.whole.add("Key.Path", self.path, false);
        self.present_by().inspect(|time| record.whole.add("Key.LastWritten", &time.at.to_string(), false));
        self.records.push((cell, record));
    }

    /// Adds a record that takes all the values that are left.
    fn add_whole_key(&mut self, mut record: Record) {
        for value in std::mem::take(&mut self.values) {
            let name = if value.name.is_empty() { "(default)" } else { &value.name };
            let shown = value.shown();
            let (name, is_number) = (evlock_core::text::shortened(name, 255), value.number().is_some());
            shown.iter().for_each(|text| record.whole.add(&name, text, is_number));
            // Many keys hold paths as the names of their values.
            if value.name.contains(['\\', '.']) {
                record.whole.add("Key.ValueName", &value.name, false);
            }
        }
        record.set(Field::Detail, Some(self.path).filter(|_| record.kind == crate::Kind::Other));
        record.time = record.time.or(self.present_by());
        self.add(self.key.offset, record);
    }

    /// Lets `read` make records of single values, and takes the values of which it makes any.
    fn take_values(&mut self, mut read: impl FnMut(&Value) -> Vec<Record>) {
        for value in std::mem::take(&mut self.values) {
            let records = read(&value);
            let (cell, is_taken) = (value.offset, !records.is_empty());
            records.into_iter().for_each(|record| self.add(cell, record));
            self.values.extend((!is_taken).then_some(value));
        }
    }
}

impl Format for Hive {
    fn name(&self) -> String {
        "registry hive".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let hive = self.0.get_or_init(|| Loaded::of(source)).as_ref().map_err(Clone::clone)?;
        let cells = Cells::new(&hive.bytes);
        if let Some(item) = part.item {
            let key = u32::try_from(item >> ORDINAL_BITS).ok().and_then(|offset| cells.key(offset));
            let Some((path, key)) = key.and_then(|key| Some((hive.path_of(&cells, &key)?, key))) else {
                return Ok(());
            };
            return hive.emit(&cells, &key, &path, source, out);
        }
        match hive.state {
            State::Closed => {}
            State::Replayed => out.note("read with its transaction logs"),
            State::Stale => out.lose(1, "it was in use, and its latest changes are in .LOG1 and .LOG2 files that are missing or do not fit it"),
        }
        let (mut waiting, mut seen) =
            (vec![cells.root().map(|root| (root, hive.mount.to_owned()))], FxHashSet::default());
        while let Some(next) = waiting.pop() {
            let is_sound =
                |(key, path): &(Key, String)| seen.insert(key.offset) && path.len() <= LONGEST_PATH;
            let Some((key, path)) = next.filter(is_sound) else {
                out.lose(1, "a key is damaged, and all that lies below it is lost");
                continue;
            };
            out.at_byte(cells.place(key.offset).unwrap_or_default().start as u64);
            hive.emit(&cells, &key, &path, source, out)?;
            let named = |child: Key| (format!("{path}\\{}", child.name), child);
            waiting.extend(
                cells
                    .subkeys(&key)
                    .into_iter()
                    .rev()
                    .map(|child| child.map(named).map(|(path, key)| (key, path))),
            );
        }
        Ok(())
    }
}
