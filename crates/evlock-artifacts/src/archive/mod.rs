//! Walks through `.gz`, zip and tar files to the files in them.

mod container;
mod unpack;

use std::{
    io::BufReader,
    sync::{Arc, Mutex},
};

use evlock_core::{Result, locked};
use flate2::bufread::MultiGzDecoder;
use rustc_hash::FxHashMap;
pub(crate) use unpack::disk_error;

use self::{container::Container, unpack::Room};
use crate::Source;

const DEEPEST: usize = 4;
/// Parts the names of archives that lie within each other.
const NESTING: char = '!';

/// A file that is no archive, or the reason why there is none.
pub(crate) struct Unit {
    pub member: Option<String>,
    pub content: Option<Source>,
    /// Why bytes are missing.
    pub damage: Option<String>,
}

/// The archives of one source that were opened for a member, by their own names as members.
#[derive(Default)]
pub(crate) struct Listed(Mutex<FxHashMap<Option<String>, Arc<Container>>>);

/// Visits each file within `source`, or itself if it is no archive; with `wanted`, only that member.
pub(crate) fn walk(
    source: &Source,
    wanted: Option<(&str, &Listed)>,
    visit: &mut dyn FnMut(Unit) -> Result<()>,
) -> Result<()> {
    let unit = Unit { member: None, content: Some(source.clone()), damage: None };
    Walk { wanted, visit, room: Room::for_size(source.evidence.size()) }.enter(unit, 0)
}

struct Walk<'a> {
    wanted: Option<(&'a str, &'a Listed)>,
    visit: &'a mut dyn FnMut(Unit) -> Result<()>,
    room: Room,
}

impl Walk<'_> {
    fn enter(&mut self, mut unit: Unit, mut depth: usize) -> Result<()> {
        let Some(mut source) = unit.content.take() else { return (self.visit)(unit) };
        let name = unit.member.clone();
        let mut container = self.wanted.and_then(|(_, listed)| locked(&listed.0).get(&name).cloned());
        while container.is_none() {
            if depth > DEEPEST {
                return self.refuse(unit.member, format!("archives are nested more than {DEEPEST} deep"));
            }
            if !source.evidence.read(0..2)?.starts_with(b"\x1f\x8b") {
                container = Container::open(&source.evidence, &mut self.room)?.map(Arc::new);
                break;
            }
            let (evidence, damage) =
                self.room.unpack(MultiGzDecoder::new(BufReader::new(source.evidence.reader())))?;
            (source.evidence, unit.damage, depth) = (evidence, unit.damage.or(damage), depth + 1);
            source.companions.clear();
            unit.member.get_or_insert_default();
        }
        let Some(container) = container else { return (self.visit)(Unit { content: Some(source), ..unit }) };
        self.wanted.inspect(|(_, listed)| drop(locked(&listed.0).insert(name, container.clone())));
        for entry in container.entries.iter().filter(|entry| !entry.is_link()) {
            let member = match unit.member.as_deref() {
                None | Some("") => entry.member.clone(),
                Some(outer) => format!("{outer}{NESTING}{}", entry.member),
            };
            let leads_to = |(wanted, _): (&str, _)| {
                wanted.strip_prefix(&member).is_some_and(|rest| rest.is_empty() || rest.starts_with(NESTING))
            };
            if self.wanted.is_none_or(leads_to) {
                let (content, damage) = match container.source(entry, &source.origin, &mut self.room)? {
                    Ok((content, damage)) => (Some(content), damage),
                    Err(reason) => (None, Some(reason.into())),
                };
                self.enter(Unit { member: Some(member), content, damage }, depth + 1)?;
            }
        }
        unit.damage.or(container.damage.clone()).map_or(Ok(()), |damage| self.refuse(unit.member, damage))
    }

    fn refuse(&mut self, member: Option<String>, reason: String) -> Result<()> {
        (self.visit)(Unit { member, content: None, damage: Some(reason) })
    }
}
