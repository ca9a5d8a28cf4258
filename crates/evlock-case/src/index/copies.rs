//! Tells an event that an earlier copy of its log held already.

use std::{collections::BTreeSet, hash::BuildHasher};

use evlock_artifacts::Field;
use rustc_hash::FxHashMap;

use super::Index;
use crate::{Entry, logs::Log, subject::key_spelling};

pub(super) struct Copies<'a> {
    index: &'a Index,
    /// How often each event was met in each file, and at most in any. Like lines of one file are several events.
    in_file: FxHashMap<u64, u32>,
    most: FxHashMap<u64, u32>,
}

/// The files whose logs overlap another's. Only their records need be remembered.
pub(super) fn overlapping(logs: &[Log]) -> BTreeSet<String> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for log in logs {
        let (first, last) =
            (log.stretches.iter().map(|one| one.first).min(), log.stretches.iter().map(|one| one.last).max());
        let host =
            log.hosts.first().filter(|_| log.channel.is_some()).map(|host| key_spelling(Field::Host, host));
        for kind in &log.kinds {
            by_name
                .entry((log.channel.as_ref().map(|name| name.to_lowercase()), host.clone(), kind))
                .or_default()
                .push((first, last, log));
        }
    }
    let mut found = BTreeSet::new();
    for mut like in by_name.into_values() {
        like.sort_by_key(|&(first, ..)| first);
        let mut furthest = like[0];
        for &(first, last, log) in &like[1..] {
            if first.map(|at| at.as_second()) <= furthest.1.map(|at| at.as_second()) {
                found.extend([&log.source, &furthest.2.source].map(String::clone));
            }
            furthest = if last > furthest.1 { (first, last, log) } else { furthest };
        }
    }
    found
}

impl<'a> Copies<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, in_file: FxHashMap::default(), most: FxHashMap::default() }
    }

    pub fn is_new(&mut self, entry: &Entry) -> bool {
        let record = &entry.record;
        let is_dated = record.time.is_some() || record.get(Field::Channel).is_some();
        // A provider may deliver one event twice, even in one file.
        let has_own_id = record.kind.is_of_cloud() && record.get(Field::Alias).is_some();
        if !is_dated
            || !has_own_id && record.number.is_none() && !self.index.about.overlapping.contains(&entry.source)
        {
            return true;
        }
        // The keys are fixed, so that verifying counts as the run did.
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
        let (host, second) =
            (self.index.host_of(entry).map(str::to_lowercase), record.time.map(|time| time.at.as_second()));
        if has_own_id {
            return self.most.insert(hasher.hash_one((host, second, &record.fields)), 1).is_none();
        }
        if let Some(number) = record.number {
            let [channel, id] = [Field::Channel, Field::EventId].map(|field| record.get(field));
            return self.most.insert(hasher.hash_one((host, second, number, channel, id)), 1).is_none();
        }
        // Syslog files and the journal each write the rest of a line in their own way.
        let message = ["message", "MESSAGE"]
            .iter()
            .find_map(|name| record.whole.get(name))
            .filter(|_| record.get(Field::Channel) == Some("syslog"));
        let event = match message {
            Some(message) => hasher.hash_one((
                host,
                second,
                // A time with no year still tells two lines apart.
                record.whole.get("timestamp").filter(|_| second.is_none()),
                message.trim(),
                record.whole.get("pid").or(record.whole.get("_PID")),
            )),
            None => hasher.hash_one((host, second, &record.fields, &record.whole)),
        };
        let met =
            self.in_file.entry(hasher.hash_one((event, &entry.source, &record.position.member))).or_default();
        let most = self.most.entry(event).or_default();
        *met += 1;
        let is_new = *met > *most;
        *most = (*most).max(*met);
        is_new
    }
}
