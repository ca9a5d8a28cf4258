//! The years of logs that give none.

use std::collections::{BTreeMap, BTreeSet};

use evlock_artifacts::Options;
use jiff::{Timestamp, tz::TimeZone};

use super::Index;
use crate::logs::Log;

const YEAR: i64 = 365;
/// Days by which a rotated file may seem to overlap the next.
const OVERLAP: i64 = 31;

fn day(at: Timestamp) -> i64 {
    at.as_second() / 86_400
}

/// A file's path without what logrotate added, and a key that puts the oldest first.
fn rotation(path: &str) -> (&str, i64) {
    let path = path.strip_suffix(".gz").unwrap_or(path);
    let name = path.trim_end_matches(|c: char| c.is_ascii_digit());
    match (name.strip_suffix(['.', '-']), path[name.len()..].parse::<i64>()) {
        (Some(log), Ok(date)) if path.len() - name.len() >= "20260101".len() => (log, date),
        (Some(log), Ok(age)) if name.ends_with('.') => (log, -age),
        _ => (path, i64::MAX),
    }
}

impl Index {
    /// The files whose year is another than `options` gave them, or is in doubt.
    pub fn other_years(&self, options: &Options) -> BTreeMap<String, Option<i16>> {
        let mut logs = BTreeMap::<_, BTreeSet<_>>::new();
        for held in &self.about.inventory {
            if let (Some(path), Some(first), Some(last)) = (&held.reading.yearless, held.first, held.last) {
                let (log, age) = rotation(path);
                logs.entry(log).or_default().insert((age, path, day(first), day(last)));
            }
        }
        let (mut years, mut periods) = (BTreeMap::new(), Vec::new());
        for files in logs.values() {
            let (mut start, mut end) = (None, i64::MIN);
            for &(_, path, first, last) in files {
                let is_early = |later: &i64| first + later * YEAR + OVERLAP < end;
                let later = (0..).take_while(is_early).count() as i16;
                let later = if options.years.contains_key(path) { 0 } else { later };
                if later > 0 {
                    let year = options.year_given_for(path).unwrap_or(options.year);
                    years.insert(path.clone(), year.map(|year| year.saturating_add(later)));
                }
                start.get_or_insert(first);
                end = last + i64::from(later) * YEAR;
            }
            let paths = Vec::from_iter(files.iter().map(|&(_, path, ..)| path));
            if paths.iter().all(|path| options.year_given_for(path).is_none()) {
                periods.extend(start.map(|start| (start, end, paths)));
            }
        }
        // A log of January beside one of December may be the older or the newer.
        let Some(&(latest, ..)) = periods.iter().max() else { return years };
        for (start, end, paths) in periods {
            if start + YEAR - latest < latest - end {
                years.extend(paths.into_iter().map(|path| (path.clone(), None)));
            }
        }
        years
    }

    /// The year of the case's other records, if some lack one and they all lie in the same.
    pub fn only_year(&self) -> Option<i16> {
        let lacks_year = |log: &Log| log.is_named("syslog") && log.stretches.is_empty();
        self.about.logs.iter().find(|log| lacks_year(log))?;
        // What keeps only traces reaches back to when the system was built.
        let times = self
            .about
            .inventory
            .iter()
            .filter(|held| !held.reading.is_partial)
            .flat_map(|held| [held.first, held.last])
            .flatten();
        let years = BTreeSet::from_iter(times.map(|at| at.to_zoned(TimeZone::UTC).year()));
        years.first().copied().filter(|_| years.len() == 1)
    }

    /// Whether every syslog file, as it was dated, shares some time with another source.
    pub fn agrees_on_year(&self) -> bool {
        let (dated, others): (Vec<_>, Vec<_>) = self
            .about
            .inventory
            .iter()
            .filter(|held| held.first.is_some() && !held.reading.is_partial)
            .partition(|held| held.reading.format.as_deref() == Some("syslog"));
        let (first, last) = (
            others.iter().map(|held| held.first).min().flatten(),
            others.iter().map(|held| held.last).max().flatten(),
        );
        let day = |at: Option<Timestamp>| at.map(day);
        dated.iter().all(|held| day(held.first) <= day(last) && day(first) <= day(held.last))
    }
}
