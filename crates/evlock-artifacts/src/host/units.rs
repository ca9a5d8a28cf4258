//! systemd's service units, as systemd.service(5) and systemd.syntax(7) describe them.

use evlock_core::Result;

use crate::{
    Field, FilePlace, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
    text::Head,
};

const LARGEST: u64 = 64 << 10;
const STARTING: [&str; 4] =
    ["Service.ExecStart", "Service.ExecStartPre", "Service.ExecStartPost", "Service.ExecCondition"];
const OTHER_UNITS: [&str; 8] =
    [".timer", ".socket", ".path", ".target", ".mount", ".automount", ".slice", ".swap"];

pub(crate) struct ServiceUnit;

/// That of the file, or of the unit that it amends.
fn unit_name(origin: &FilePlace) -> String {
    match &origin.steps()[..] {
        [.., folder, name] if name.ends_with(".conf") && folder.ends_with(".service.d") => {
            folder.trim_end_matches(".d").into()
        }
        _ => origin.name(),
    }
}

/// Each setting under its section's name and its own. An empty one takes back those before it.
fn settings(text: &str) -> Flat<'static> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let joined = Vec::from_iter(lines).join("\n").replace("\\\n", " ");
    let (mut all, mut section) = (Flat::default(), "");
    for line in joined.lines() {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.get(..64).unwrap_or(name);
        } else if let Some((name, value)) = line.split_once('=') {
            let name = format!("{section}.{}", name.trim());
            match value.trim() {
                "" => all.0.retain(|entry| entry.name != name),
                value => all.push(name, value.to_owned()),
            }
        }
    }
    all
}

impl ServiceUnit {
    pub fn recognise(origin: &FilePlace, head: &Head) -> Option<Self> {
        let name = unit_name(origin);
        let is_named_so = name.ends_with(".service") || OTHER_UNITS.iter().any(|end| name.ends_with(end));
        let has = |section| head.lines().any(|line| line.trim() == section);
        (is_named_so && (has("[Unit]") || has("[Service]") || has("[Timer]"))).then_some(Self)
    }
}

impl Format for ServiceUnit {
    fn name(&self) -> String {
        "systemd unit".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        const MOST_COMMANDS: usize = 100;
        let (origin, name) = (&source.origin, unit_name(&source.origin));
        let settings = settings(&source.evidence.text(0..part.bytes.end.min(LARGEST))?);
        let commands = Vec::from_iter(STARTING.iter().flat_map(|name| settings.all(name)));
        if part.bytes.end > LARGEST || commands.len() > MOST_COMMANDS {
            out.lose(
                1,
                format!("it is larger than {} KiB, or has more than {MOST_COMMANDS} commands", LARGEST >> 10),
            );
            return Ok(());
        }
        out.bytes = part.bytes.clone();
        if commands.is_empty() || !name.ends_with(".service") || origin.is_astray() {
            return out.emit_with(Record::routine(), 0, &settings);
        }
        for (item, command) in (0..).zip(commands) {
            let mut record = Record::new(Kind::ServiceInstalled);
            record.set(Field::Target, &*name);
            // `[Install]` only says what enabling would do. A collection may have left out the link that shows it done.
            record.set(Field::Outcome, (!origin.is_enabled).then_some("unknown"));
            record.set_command(Some(command.trim_start_matches(['@', '-', ':', '+', '!'])));
            out.emit_with(record, item, &settings)?;
        }
        Ok(())
    }
}
