//! Shortcuts, as MS-SHLLINK specifies them. The `lnk` crate opens only paths, and reads no shell items.

use evlock_core::Result;

use super::items;
use crate::{
    Field, Kind, Record, Source,
    bytes::{filetime_at, narrow, slice, u16_at, u32_at, wide},
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
};

pub(crate) const MAGIC: &[u8] = b"L\0\0\0\x01\x14\x02\0\0\0\0\0\xc0\0\0\0\0\0\0\x46";
const HEADER: usize = 76;
/// In the order of their flags, from the third bit on.
const STRINGS: [&str; 5] = ["Name", "RelativePath", "WorkingDirectory", "Arguments", "IconLocation"];
const IS_UNICODE: usize = 0x80;
const ENVIRONMENT: usize = 0xa000_0001;
const TRACKER: usize = 0xa000_0003;

pub(crate) struct Shortcut;

/// What a shortcut says, under LECmd's names.
pub(super) struct Link {
    pub said: Flat<'static>,
    created: Option<crate::Time>,
    is_folder: bool,
    /// How many bytes it takes.
    pub size: usize,
}

/// The target's path on a local volume, and that on a share.
fn locations(info: &[u8]) -> Option<[Option<String>; 2]> {
    let (has_unicode, flags) = (u32_at(info, 4)? >= 0x24, u32_at(info, 8)?);
    let pointed = |at| info.get(u32_at(info, at).filter(|offset| *offset > 0)?..);
    let text =
        |at, wide_at| pointed(wide_at).filter(|_| has_unicode).map(wide).or_else(|| pointed(at).map(narrow));
    let rest = text(24, 32).unwrap_or_default();
    let share = pointed(20).and_then(|share| match u32_at(share, 8)? {
        0x15.. => share.get(u32_at(share, 20)?..).map(wide),
        name_at => share.get(name_at..).map(narrow),
    });
    let joined = |start: String| match rest.is_empty() || start.ends_with('\\') {
        true => start + &rest,
        false => format!("{start}\\{rest}"),
    };
    Some([text(16, 28).filter(|_| flags & 1 != 0).map(joined), share.filter(|_| flags & 2 != 0).map(joined)])
}

impl Link {
    /// Nothing if it is cut or damaged.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let (flags, mut at, mut said) =
            (u32_at(bytes, 20).filter(|_| bytes.starts_with(MAGIC))?, HEADER, Flat::default());
        let mut add = |name: &'static str, value: Option<String>| {
            value.into_iter().filter(|value| !value.is_empty()).for_each(|value| said.push(name, value));
        };
        for (name, at) in [("TargetCreated", 28), ("TargetAccessed", 36), ("TargetModified", 44)] {
            add(name, filetime_at(bytes, at, "").map(|time| time.at.to_string()));
        }
        add("FileSize", Some(u32_at(bytes, 52)?.to_string()));
        if flags & 1 != 0 {
            let list = slice(bytes, at + 2, u16_at(bytes, at)?)?;
            add("TargetIDAbsolutePath", items::path(list));
            at += 2 + list.len();
        }
        if flags & 2 != 0 {
            let info = slice(bytes, at, u32_at(bytes, at)?)?;
            let [local, remote] = locations(info).unwrap_or_default();
            add("LocalPath", local);
            add("NetworkPath", remote);
            at += info.len();
        }
        for (_, name) in (2..).zip(STRINGS).filter(|(bit, _)| flags >> bit & 1 != 0) {
            let is_wide = flags & IS_UNICODE != 0;
            // Windows reads no more of these than a path may have, whatever length they give.
            let most = if matches!(name, "Arguments" | "IconLocation") { usize::MAX } else { 260 };
            let text = slice(bytes, at + 2, u16_at(bytes, at)?.min(most) << usize::from(is_wide))?;
            add(name, Some(if is_wide { wide(text) } else { narrow(text) }));
            at += 2 + text.len();
        }
        while let Some(block) =
            u32_at(bytes, at).filter(|size| *size >= 8).and_then(|size| slice(bytes, at, size))
        {
            match u32_at(block, 4) {
                Some(ENVIRONMENT) => add("EnvironmentPath", block.get(268..).map(wide)),
                Some(TRACKER) => add("MachineID", slice(block, 16, 16).map(narrow)),
                _ => {}
            }
            at += block.len();
        }
        let (created, is_folder) = (filetime_at(bytes, 28, "created"), u32_at(bytes, 24)? & 0x10 != 0);
        Some(Self { said, created, is_folder, size: bytes.len().min(at + 4) })
    }

    /// The code page of a path in single bytes is not known, so one in Unicode is better where letters may have changed.
    pub fn target(&self) -> Option<&str> {
        let listed = self.said.get("TargetIDAbsolutePath");
        let is_whole = |path: &&str| path.get(1..2) == Some(":") || path.starts_with(r"\\");
        let is_sure = |path: &&str| path.is_ascii() && !path.contains('?');
        let located = self.said.first(&["LocalPath", "NetworkPath"]);
        (located.filter(is_sure).or(listed.filter(is_whole)).or(located))
            .or(self.said.get("EnvironmentPath"))
            .or(listed)
    }

    /// Anyone can make a shortcut to anything and send it anywhere. So it shows a file only if Windows filled in
    /// that file's times and volume, and only on the machine that it names.
    pub fn record(&self) -> Record {
        let machine =
            self.said.get("MachineID").filter(|_| self.said.has("LocalPath") && self.created.is_some());
        let mut record = Record::routine();
        match machine.filter(|_| !self.is_folder) {
            Some(machine) => {
                record = Record { time: self.created, ..Record::new(Kind::FileEntry) };
                record.set(Field::Host, machine);
                record.set(Field::Outcome, "linked");
                record.set(Field::Path, self.target());
            }
            None => _ = record.set(Field::Detail, self.target()),
        }
        Record { whole: self.said.whole(), ..record }
    }

    /// A record of this kind about its target, by the account that it was found with.
    pub fn used(&self, kind: Kind, source: &Source) -> Option<Record> {
        let mut record = Record { whole: self.said.whole(), ..Record::new(kind) };
        record.set(Field::Path, self.target()?);
        record.set(Field::User, source.origin.user().as_deref());
        Some(record)
    }
}

impl Format for Shortcut {
    fn name(&self) -> String {
        "LNK".into()
    }

    fn scope(&self) -> Scope {
        Scope::Traces
    }

    fn is_seekable(&self) -> bool {
        false
    }

    fn read(&self, source: &Source, _: &Part, out: &mut Output) -> Result<()> {
        let Some(bytes) = super::whole(source, out)? else { return Ok(()) };
        let Some(link) = Link::of(&bytes) else {
            out.lose(1, "the shortcut is cut or damaged");
            return Ok(());
        };
        out.emit(link.record(), 0)?;
        // When it was opened or put there is told only by the times of the shortcut's own file.
        let used = match () {
            () if source.origin.lies_in("Recent") => link.used(Kind::FileOpened, source),
            () if source.origin.lies_in("Programs/Startup") && !source.origin.is_astray() => {
                link.used(Kind::StartupEntry, source).map(|mut entry| {
                    let command =
                        [link.target(), link.said.get("Arguments")].map(Option::unwrap_or_default).join(" ");
                    entry.set(Field::CommandLine, &*command);
                    entry.set(Field::Target, &*source.origin.name());
                    entry
                })
            }
            () => None,
        };
        used.map_or(Ok(()), |record| out.emit(record, 1))
    }
}
