//! Times as logs, spreadsheets and people write them.

use std::sync::LazyLock;

use jiff::{
    SignedDuration, Timestamp,
    civil::{self, Date, DateTime},
    tz::{Offset, TimeZone},
};
use regex::Regex;
use serde::Deserialize;

use crate::{Time, text::pattern};

/// Seconds from 1601, where Windows and Chrome count from, to 1970.
const WINDOWS_EPOCH: i128 = 11_644_473_600;
const NANOSECONDS: i128 = 1_000_000_000;
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// CST, IST and BST are missing because each names several zones.
const ABBREVIATIONS: [(&str, i8); 7] = [
    ("Z UT UTC GMT", 0),
    ("CET", 1),
    ("CEST EET", 2),
    ("EDT", -4),
    ("EST CDT", -5),
    ("PDT MST", -7),
    ("PST", -8),
];

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:^|[\sT_,]|(?-u:\b)(?<year>[0-9]{4}):)(?<h>[0-9]{1,2}):(?<m>[0-9]{2})(?::(?<s>[0-9]{2})(?:[.,](?<f>[0-9]+))?)?\s*(?<half>[ap]\.?m(?-u:\b)\.?)?",
    )
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unread {
    Ambiguous,
    Unknown,
}

/// What fills the gaps in a written time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock<'a> {
    pub zone: Option<&'a TimeZone>,
    pub order: Option<DateOrder>,
}

static UTC: TimeZone = TimeZone::UTC;

impl Clock<'_> {
    pub fn utc() -> Clock<'static> {
        Clock { zone: Some(&UTC), order: None }
    }

    pub fn read(self, text: &str, meaning: &'static str) -> Result<Time, Unread> {
        let text = text.trim();
        if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
            && let Some(time) = self.number(text, meaning)
        {
            return Ok(time);
        }
        if text.as_bytes().get(4) == Some(&b'-') || text.as_bytes().get(8) == Some(&b'T') {
            if let Ok(at) = text.parse() {
                return Ok(exact(at, meaning));
            }
            if let Ok(local) = text.parse() {
                let time = self.place(local, meaning).ok_or(Unread::Unknown)?;
                return Ok(Time { is_day: text.len() == "2024-03-01".len(), ..time });
            }
        }
        if let Some(count) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) {
            return self.number(count, meaning).ok_or(Unread::Unknown);
        }
        let (date, time, zone) = split(text).ok_or(Unread::Unknown)?;
        let local = read_date(&date, self.order)?.to_datetime(time);
        let clock = Clock { zone: zone.as_ref().or(self.zone), ..self };
        let is_day = time == civil::Time::MIN && !CLOCK.is_match(text);
        Ok(Time { is_day, ..clock.place(local, meaning).ok_or(Unread::Unknown)? })
    }

    /// An hour that a change of clocks repeats or skips stays without a zone.
    fn place(self, local: DateTime, meaning: &'static str) -> Option<Time> {
        match self.zone.and_then(|zone| zone.to_ambiguous_timestamp(local).unambiguous().ok()) {
            Some(at) => Some(exact(at, meaning)),
            None => Some(Time { has_zone: false, ..exact(Offset::UTC.to_timestamp(local).ok()?, meaning) }),
        }
    }

    /// The count of digits tells the unit, since the ranges do not overlap in any year that has logs.
    fn number(self, text: &str, meaning: &'static str) -> Option<Time> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let (count, fraction) = (i128::from(whole.parse::<u64>().ok()?), i128::from(billionths(fraction)?));
        let since_1970 = match whole.len() {
            5 if (30_000..70_000).contains(&count) => {
                let seconds = count * 86_400 + (fraction * 86_400 + NANOSECONDS / 2) / NANOSECONDS;
                let since = SignedDuration::from_secs(seconds as i64);
                let local = civil::datetime(1899, 12, 30, 0, 0, 0, 0).checked_add(since).ok()?;
                return Some(Time { is_day: fraction == 0, ..self.place(local, meaning)? });
            }
            8 => return Some(Time { is_day: true, ..self.place(whole.parse().ok()?, meaning)? }),
            14 => return self.place(DateTime::strptime("%Y%m%d%H%M%S", whole).ok()?, meaning),
            9 | 10 => count * NANOSECONDS + fraction,
            12 | 13 => count * 1_000_000,
            15 | 16 => count * 1000,
            17 => count * 1000 - WINDOWS_EPOCH * NANOSECONDS,
            18 => count * 100 - WINDOWS_EPOCH * NANOSECONDS,
            19 => count,
            _ => return None,
        };
        from_unix(since_1970, meaning)
    }
}

impl Time {
    /// Windows and .NET print a time that was never set as the start of their calendars.
    pub(crate) fn means_never(self) -> bool {
        i128::from(self.at.as_second()) < 86_400 - WINDOWS_EPOCH
    }
}

fn exact(at: Timestamp, meaning: &'static str) -> Time {
    Time { at, has_zone: true, is_day: false, meaning }
}

pub(crate) fn from_unix(nanoseconds: i128, meaning: &'static str) -> Option<Time> {
    let seconds = i64::try_from(nanoseconds / NANOSECONDS).ok()?;
    Timestamp::new(seconds, (nanoseconds % NANOSECONDS) as i32).ok().map(|at| exact(at, meaning))
}

/// `ticks` of 100 ns since 1601; zero means never.
pub(crate) fn from_filetime(ticks: i128, meaning: &'static str) -> Option<Time> {
    from_unix(ticks * 100 - WINDOWS_EPOCH * NANOSECONDS, meaning).filter(|_| ticks > 0)
}

fn billionths(fraction: &str) -> Option<i32> {
    let digits = fraction.get(..fraction.len().min(9))?;
    let value = if digits.is_empty() { 0 } else { digits.parse::<i32>().ok()? };
    Some(value * 10i32.pow(9 - digits.len() as u32))
}

/// A zone by its IANA name, its abbreviation or its offset.
pub(crate) fn zone(name: &str) -> Option<TimeZone> {
    let name = name.trim();
    let upper = name.to_ascii_uppercase();
    if let Some((_, hours)) = ABBREVIATIONS.iter().find(|(names, _)| evlock_core::text::among(names, &upper))
    {
        return Some(TimeZone::fixed(Offset::from_hours(*hours).ok()?));
    }
    let offset = upper.trim_start_matches("UTC").trim_start_matches("GMT");
    let Some(digits) = offset.strip_prefix(['+', '-']).filter(|digits| digits.is_ascii()) else {
        return TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at(digits.len() - 2),
        None => (digits, "0"),
    };
    let hours = hours.parse::<u8>().ok().filter(|hours| *hours <= 14)?;
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds =
        (i32::from(hours) * 60 + i32::from(minutes)) * if offset.starts_with('-') { -60 } else { 60 };
    Some(TimeZone::fixed(Offset::from_seconds(seconds).ok()?))
}

/// The words of the date, the time of day, and the zone that follows it.
fn split(text: &str) -> Option<(String, civil::Time, Option<TimeZone>)> {
    let Some(clock) = CLOCK.captures(text) else { return Some((text.into(), civil::Time::MIN, None)) };
    let part = |name| clock.name(name).map_or("", |found| found.as_str());
    let mut hour: i8 = part("h").parse().ok()?;
    if !part("half").is_empty() {
        hour = Some(hour).filter(|hour| *hour <= 12)? % 12;
        hour += if part("half").starts_with(['p', 'P']) { 12 } else { 0 };
    }
    let second = part("s").parse::<i8>().unwrap_or(0);
    let second = if second == 60 { 59 } else { second };
    let time = civil::Time::new(hour, part("m").parse().ok()?, second, billionths(part("f"))?).ok()?;
    let whole = clock.get(0)?;
    let (mut date, mut found) = (format!("{}{}", &text[..whole.start()], part("year")), None);
    let is_date_first = !date.trim().is_empty();
    for word in text[whole.end()..].split_whitespace() {
        if word.starts_with('(') && found.is_some() {
            break;
        }
        match zone(word.trim_matches(['(', ')'])) {
            // In `GMT +0100`, the name only says what the offset is from.
            Some(offset) if word.starts_with(['+', '-']) => found = Some(offset),
            Some(named) => found = found.or(Some(named)),
            None if found.is_some() && is_date_first && word.starts_with(char::is_alphabetic) => {}
            None => date.extend([" ", word]),
        }
    }
    Some((date, time, found))
}

fn read_date(text: &str, order: Option<DateOrder>) -> Result<Date, Unread> {
    let text = text.to_lowercase();
    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let begins = |name: &str| word.len() >= 3 && name.starts_with(word);
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
        if let Ok(number) = digits.parse::<i16>() {
            numbers.push((number, digits.len() == 4));
        } else if let Some(index) = MONTHS.split(' ').position(begins) {
            named_month = Some(index as i16 + 1);
        } else if !WEEKDAYS.split(' ').any(begins) && word != "at" && word != "of" {
            return Err(Unread::Unknown);
        }
    }
    let (year, month, day) = match (named_month, &numbers[..]) {
        (Some(month), &[(year, true), (day, false)] | &[(day, false), (year, _)]) => (year, month, day),
        (None, &[(year, true), (month, false), (day, false)]) => (year, month, day),
        (None, &[(first, false), (second, false), (year, _)]) => match order {
            Some(DateOrder::DayFirst) => (year, second, first),
            Some(DateOrder::MonthFirst) => (year, first, second),
            // No locale puts the month first between dots.
            None if first > 12 || first == second || text.contains('.') => (year, second, first),
            None if second > 12 => (year, first, second),
            None => return Err(Unread::Ambiguous),
        },
        _ => return Err(Unread::Unknown),
    };
    let year = match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    let narrow = |number: i16| i8::try_from(number).map_err(|_| Unread::Unknown);
    Date::new(year, narrow(month)?, narrow(day)?).map_err(|_| Unread::Unknown)
}

/// The one order in which this time can be read, if the other makes no date.
pub(crate) fn order_shown(text: &str) -> Option<DateOrder> {
    let fits = |order| Clock { zone: None, order: Some(order) }.read(text, "").is_ok();
    match (fits(DateOrder::DayFirst), fits(DateOrder::MonthFirst)) {
        (true, false) => Some(DateOrder::DayFirst),
        (false, true) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}
