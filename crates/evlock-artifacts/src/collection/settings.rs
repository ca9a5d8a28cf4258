//! The small files that give a machine's name or zone. Each is a record, so that a bundle holds it.

use evlock_core::{Evidence, Result};
use jiff::tz::TimeZone;

use super::{Machine, machine::setting_at};
use crate::{
    Field, Record, Source,
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
};

const LARGEST: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Name,
    /// As zone data, a name, the link to it, or what `timedatectl` prints.
    Zone,
    /// Velociraptor's `client_info.json`.
    Client,
}

impl Setting {
    pub fn recognise(source: &Source) -> Result<Option<Self>> {
        let Some(setting) = setting_at(&source.origin.path) else { return Ok(None) };
        let Machine { name, zone, .. } = setting.machine(&source.evidence)?;
        Ok((name.is_some() || zone.is_some()).then_some(setting))
    }

    pub(super) fn machine(self, evidence: &Evidence) -> Result<Machine> {
        let (bytes, text) = (evidence.read(0..LARGEST)?, evidence.text(0..LARGEST.min(evidence.size()))?);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let zone_in = |line: &str| {
            let name = line.strip_prefix("Time zone: ").or(Some(line).filter(|line| !line.contains(' ')))?;
            TimeZone::get(name.split(' ').next()?.rsplit("zoneinfo/").next()?).ok()
        };
        Ok(match self {
            Self::Name => {
                Machine { name: lines.next().filter(is_name).map(Into::into), ..Machine::default() }
            }
            Self::Zone if bytes.starts_with(b"TZif") => {
                Machine { zone: TimeZone::tzif("localtime", &bytes).ok(), ..Machine::default() }
            }
            Self::Zone => Machine { zone: lines.find_map(zone_in), ..Machine::default() },
            Self::Client => {
                let client = Flat::from_json(&text).unwrap_or_default();
                Machine {
                    name: client.first(&["Fqdn", "Hostname"]).filter(is_name).map(Into::into),
                    ..Machine::default()
                }
            }
        })
    }
}

impl Format for Setting {
    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn name(&self) -> String {
        "host setting".into()
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let (machine, mut record) = (self.machine(&source.evidence)?, Record::routine());
        record.set(Field::Host, machine.name.as_deref());
        let zone = machine.zone.as_ref().and_then(TimeZone::iana_name);
        for (name, value) in [("hostname", machine.name.as_deref()), ("zone", zone)] {
            value.into_iter().for_each(|value| record.whole.add(name, value, false));
        }
        record.set(Field::Detail, zone);
        out.bytes = part.bytes.clone();
        out.emit(record, 0)
    }
}
