//! The logs that a case holds, and the stretches of time that each spans without a break.

use std::collections::BTreeSet;

use evlock_artifacts::{Field, Kind, ReadSummary, Record};
use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{entry::member_name, period::WIDEST_OFFSET};

const MOST_LOGS_IN_FILE: usize = 10_000;
const MOST_HOSTS_IN_LOG: usize = 10_000;
/// A log with more holes than this is taken to end at the last of them.
const MOST_STRETCHES: usize = 1000;
/// While a file is read, since its records may come in any order.
const MOST_PIECES: usize = 1 << 17;

/// A provider delivers many small files, and none while nothing happens. In seconds.
const BETWEEN_DELIVERIES: u64 = 3600;

/// One host's channel in one file; or all of a file that has no channels.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    pub source: String,
    pub member: Option<String>,
    pub channel: Option<String>,
    pub hosts: BTreeSet<String>,
    /// Whether any record names no host.
    pub has_unnamed: bool,
    pub kinds: BTreeSet<Kind>,
    pub records: u64,
    /// Whether it keeps only some events of its kinds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    pub stretches: Vec<Stretch>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub first: Timestamp,
    pub last: Timestamp,
    pub has_zone: bool,
    /// Those of its first and last record. It has all between them.
    pub numbers: Option<(u64, u64)>,
    /// The longest time between two of its records, in seconds.
    quiet: u64,
}

/// The logs of the file that is being read.
#[derive(Default)]
pub(crate) struct Survey {
    logs: Vec<Log>,
    by_name: FxHashMap<(String, String), usize>,
    /// The log of the last record, and that record's time.
    previous: Option<(usize, Option<Timestamp>)>,
}

impl Survey {
    pub fn add(&mut self, record: &Record) {
        if matches!(record.kind, Kind::Coverage | Kind::Reputation) {
            return;
        }
        let (channel, host) = (record.get(Field::Channel), record.get(Field::Host));
        let Some(at) = self.log_of(channel, host) else { return };
        let (log, time) = (&mut self.logs[at], record.time.filter(|time| !time.is_day));
        let before = self.previous.replace((at, time.map(|time| time.at))).and_then(|(_, time)| time);
        log.records += 1;
        log.kinds.insert(record.kind);
        log.has_unnamed |= host.is_none();
        if let Some(host) =
            host.filter(|host| !log.hosts.contains(*host) && log.hosts.len() < MOST_HOSTS_IN_LOG)
        {
            log.hosts.insert(host.into());
        }
        let Some(time) = time else { return };
        let numbers = record.number.map(|number| (number, number));
        let new = Stretch {
            first: time.at,
            last: time.at,
            has_zone: time.has_zone,
            numbers,
            quiet: if record.kind.is_of_cloud() { BETWEEN_DELIVERIES } else { 0 },
        };
        let is_full = log.stretches.len() >= MOST_PIECES;
        match log.stretches.last_mut() {
            Some(last) if numbers.is_none() || is_full => {
                last.quiet = last
                    .quiet
                    .max(before.map_or(0, |before| before.as_second().abs_diff(time.at.as_second())));
                *last = Stretch { numbers: last.numbers.filter(|_| numbers.is_none()), ..last.joined(&new) };
            }
            // By number and not by time, since a clock that was wrong once must not stretch the log.
            Some(Stretch { numbers: Some((_, to)), last, .. }) if record.number == to.checked_add(1) => {
                (*to, *last) = (*to + 1, time.at);
            }
            Some(Stretch { numbers: Some((from, _)), first, .. }) if record.number == from.checked_sub(1) => {
                (*from, *first) = (*from - 1, time.at);
            }
            _ => log.stretches.push(new),
        }
    }

    fn log_of(&mut self, channel: Option<&str>, host: Option<&str>) -> Option<usize> {
        let host = host.filter(|_| channel.is_some());
        let is_it = |log: &Log| {
            log.channel.as_deref() == channel
                && (channel.is_none() || log.hosts.first().map(String::as_str) == host)
        };
        if let Some((at, _)) = self.previous.filter(|(at, _)| is_it(&self.logs[*at])) {
            return Some(at);
        }
        let name = (channel.unwrap_or_default().to_owned(), host.unwrap_or_default().to_owned());
        if !self.by_name.contains_key(&name) && self.logs.len() < MOST_LOGS_IN_FILE {
            self.by_name.insert(name.clone(), self.logs.len());
            self.logs.push(Log { channel: channel.map(Into::into), ..Log::default() });
        }
        self.by_name.get(&name).copied()
    }

    /// A hole in a log's numbers breaks it, since anything may have stood there. Only a cluster's log that is mostly
    /// holes is taken whole: its shipper sends just some kinds of event, and all that it sent was fetched.
    pub fn finish(self, source: &str, reading: &ReadSummary, is_fetched: bool) -> impl Iterator<Item = Log> {
        self.logs.into_iter().map(move |mut log| {
            let whole = log.stretches.iter().copied().reduce(|a, b| a.joined(&b));
            log.stretches.truncate(MOST_PIECES - 1);
            log.stretches = unbroken([&log].into_iter());
            if is_fetched && 2 * log.stretches.len() as u64 > log.records {
                log.stretches = Vec::from_iter(whole.map(|whole| Stretch { numbers: None, ..whole }));
            }
            log.stretches.truncate(MOST_STRETCHES);
            Log {
                source: source.into(),
                member: reading.member.clone(),
                is_partial: reading.is_partial,
                ..log
            }
        })
    }
}

impl Stretch {
    fn joined(&self, other: &Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            has_zone: self.has_zone && other.has_zone,
            numbers: self.numbers.zip(other.numbers).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            quiet: self.quiet.max(other.quiet),
        }
    }

    /// A rotated file goes on in the next if their numbers meet, or no longer a time parts them than parts their records.
    fn goes_on_in(&self, next: &Self) -> bool {
        match self.numbers.zip(next.numbers) {
            Some((own, next)) => next.0 <= own.1.saturating_add(1) && own.0 <= next.1,
            None => {
                next.first.as_second() - self.last.as_second() <= self.quiet.max(next.quiet).cast_signed()
            }
        }
    }

    pub fn spans(&self, after: Timestamp, before: Timestamp) -> bool {
        let doubt = if self.has_zone { SignedDuration::ZERO } else { WIDEST_OFFSET };
        after.duration_since(self.first) >= doubt && self.last.duration_since(before) >= doubt
    }
}

/// The stretches of one log that lies in several files, or under several names of its host.
pub(crate) fn unbroken<'a>(parts: impl Iterator<Item = &'a Log>) -> Vec<Stretch> {
    let mut all = Vec::from_iter(parts.flat_map(|log| log.stretches.iter().copied()));
    let is_numbered = all.iter().all(|stretch| stretch.numbers.is_some());
    all.sort_by_key(|stretch| (stretch.numbers.filter(|_| is_numbered), stretch.first));
    all.dedup_by(|next, kept| kept.goes_on_in(next).then(|| *kept = kept.joined(next)).is_some());
    all
}

impl Log {
    pub fn file(&self) -> String {
        member_name(&self.source, self.member.as_deref())
    }

    pub fn is_named(&self, channel: &str) -> bool {
        self.channel.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(channel))
    }
}
