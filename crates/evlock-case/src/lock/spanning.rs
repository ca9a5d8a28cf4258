//! Which of the case's logs would hold such an event on that host, and whether they span the period.

use std::collections::BTreeMap;

use evlock_artifacts::{Field, Kind, channels_of_event};
use evlock_core::Cause;
use jiff::Timestamp;

use super::Lock;
use crate::{
    compare::{lies_at, same_host},
    condition::number,
    logs::{Log, unbroken},
    rules::{ANY_RECORD, Rule},
    subject::address,
};

/// A sensor's records of these are about every host that it sees.
const OF_SENSORS: [Kind; 4] = [Kind::Connection, Kind::Dns, Kind::Request, Kind::Transfer];

/// The ids of the Security log's audits.
const AUDITS: std::ops::RangeInclusive<u32> = 4608..=6424;

pub(super) struct Spanning<'a> {
    /// Those that would hold such an event, whatever time they span.
    pub bearing: Vec<&'a Log>,
    /// The names of those that span the period.
    pub names: Vec<String>,
}

impl Lock<'_> {
    /// Whether the analyst declared a file to be from a host with none of these names.
    pub(super) fn is_of_another_host(&self, source: &str, names: &[String]) -> bool {
        let declared = self
            .case
            .hosts
            .0
            .iter()
            .filter(|(_, place)| lies_at(source, place))
            .max_by_key(|(_, place)| place.len());
        declared.is_some_and(|(host, _)| !names.iter().any(|name| same_host(name, host)))
    }

    /// Whether a log may hold records of the host, and with `surely` whether it is known to.
    pub(super) fn is_log_of(&self, log: &Log, names: &[String], surely: bool) -> bool {
        let places = || names.iter().flat_map(|name| self.case.hosts.declared_for(name));
        let is_named = |host: &String| {
            names.iter().any(|name| same_host(name, host))
                || places().any(|place| address(place).is_some() && address(place) == address(host))
        };
        let is_declared = places().any(|place| place.is_empty() || lies_at(&log.source, place));
        let is_sensor = log.channel.is_none() && OF_SENSORS.iter().any(|kind| log.kinds.contains(kind));
        let may_be_its = log.has_unnamed || is_sensor && !surely;
        log.hosts.iter().any(is_named)
            || may_be_its
                && !self.is_of_another_host(&log.source, names)
                && (is_declared || is_sensor || !surely)
    }

    /// The error says which log is missing, or what it does span.
    pub(super) fn spanning<'a>(
        &self,
        denied: &Rule,
        own: &[&'a Log],
        (after, before): (Timestamp, Timestamp),
    ) -> Result<Spanning<'a>, Cause> {
        let mut found = Spanning { bearing: Vec::new(), names: Vec::new() };
        let own =
            Vec::from_iter(own.iter().copied().filter(|log| {
                !log.is_partial && !denied.partly_in.iter().any(|channel| log.is_named(channel))
            }));
        for (kinds, channels) in self.wanted_logs(denied) {
            let is_usual = |log: &&&Log| channels.iter().any(|channel| log.is_named(channel));
            let holds_some = |log: &&&Log| kinds.iter().any(|kind| log.kinds.contains(kind));
            // A log that holds such records is known to take them. These two kinds are too broad to show that.
            let is_broad =
                !channels.is_empty() && kinds.iter().any(|kind| matches!(kind, Kind::Other | Kind::LogGap));
            let mut bearing = Vec::from_iter(
                own.iter().filter(holds_some).filter(|log| !is_broad || is_usual(log)).copied(),
            );
            let held = Vec::from_iter(bearing.iter().filter_map(|log| log.channel.clone()));
            // Rotated files of one channel are one log. A Linux host's files each hold other things.
            let is_more = |log: &&&Log| match bearing.is_empty() {
                true => is_usual(log) && (!log.is_named("syslog") || log.kinds.contains(&Kind::Logon)),
                false => {
                    !holds_some(log) && !log.is_named("syslog") && held.iter().any(|name| log.is_named(name))
                }
            };
            let more = Vec::from_iter(own.iter().filter(is_more).copied());
            bearing.extend(more);
            let mut by_channel = BTreeMap::<_, Vec<&Log>>::new();
            bearing.iter().for_each(|log| by_channel.entry(log.channel.as_deref()).or_default().push(log));
            let (mut spanning, mut short) = (Vec::new(), Vec::new());
            for (channel, parts) in by_channel {
                let (name, stretches) = (name_of(channel, &parts), unbroken(parts.iter().copied()));
                let periods = Vec::from_iter(stretches.iter().take(3).map(|one| {
                    format!(
                        "{:.0} to {:.0}{}",
                        one.first,
                        one.last,
                        if one.has_zone { "" } else { " in no known zone" }
                    )
                }));
                match stretches.iter().any(|stretch| stretch.spans(after, before)) {
                    true => spanning.push(name),
                    false if periods.is_empty() => {
                        short.push(format!("{name} has no record with a whole time"))
                    }
                    false if stretches.len() > 1 && stretches[0].numbers.is_some() => short.push(format!(
                        "{name} spans only {}, as its record numbers have holes",
                        periods.join(", and ")
                    )),
                    false => short.push(format!("{name} spans only {}", periods.join(", and "))),
                }
            }
            if spanning.is_empty() {
                let usual = if channels.is_empty() {
                    String::new()
                } else {
                    format!(", such as {}", channels.join(" or "))
                };
                let missing =
                    || format!("the case has no log from that host that is known to take such events{usual}");
                return Err(Some(short.join("; "))
                    .filter(|short| !short.is_empty())
                    .unwrap_or_else(missing)
                    .into());
            }
            found.names.extend(spanning);
            found.bearing.extend(bearing);
        }
        found.names.sort();
        found.names.dedup();
        Ok(found)
    }

    /// For each log that is needed, the kinds of record that it takes and its usual channels.
    fn wanted_logs(&self, denied: &Rule) -> Vec<(Vec<Kind>, Vec<String>)> {
        if denied.name == ANY_RECORD {
            let subject = &self.claim.subject;
            let values = |name: &str| {
                let named = subject.conditions.iter().filter(|(own, _)| own.rsplit('.').next() == Some(name));
                Vec::from_iter(named.flat_map(|(_, condition)| condition.values().iter().cloned()))
            };
            let usual = |id: &String| {
                let id = number(id).and_then(|id| id.try_into().ok()).unwrap_or(u32::MAX);
                let mut known = Vec::from_iter(
                    channels_of_event(id).chain(AUDITS.contains(&id).then_some("Security")).map(String::from),
                );
                known.dedup();
                if known.is_empty() {
                    vec!["the one that `where` names as its Channel".into()]
                } else {
                    known
                }
            };
            let mut channels = Vec::from_iter(values("Channel").into_iter().map(|channel| vec![channel]));
            if channels.is_empty() {
                channels.extend(values("EventID").iter().map(usual));
            }
            if channels.is_empty() {
                channels.push(Vec::new());
            }
            return channels.into_iter().map(|channels| (Kind::ALL.into(), channels)).collect();
        }
        // Only a claim about every log needs both that tell of clearing.
        let is_of_security =
            self.claim.subject.get(Field::Target).map(|log| log.eq_ignore_ascii_case("Security"));
        let lists = if denied.logged_as.is_empty() {
            vec![denied.proving_kinds().collect()]
        } else {
            denied.logged_as.clone()
        };
        let channels = denied.kept_in.iter().cloned().chain(std::iter::repeat(Vec::new()));
        let is_needed = |(kinds, channels): &(Vec<Kind>, Vec<String>)| {
            kinds != &[Kind::LogGap]
                || is_of_security.is_none_or(|is_so| is_so == (channels == &["Security"]))
        };
        lists.into_iter().zip(channels).filter(is_needed).collect()
    }
}

fn name_of(channel: Option<&str>, parts: &[&Log]) -> String {
    const MOST_NAMED: usize = 3;
    let mut files = Vec::from_iter(parts.iter().map(|log| log.file()));
    files.dedup();
    let more = files.len().saturating_sub(MOST_NAMED);
    files.truncate(MOST_NAMED);
    let files = files.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() };
    channel.map_or(files.clone(), |channel| format!("{channel} ({files})"))
}
