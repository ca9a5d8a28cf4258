//! Whether a record lies in a claim's period.

use evlock_artifacts::{Field, Kind, Record, Time};
use jiff::{SignedDuration, Timestamp};

use crate::{Subject, compare::Fit};

/// No zone is further from UTC than this.
pub(crate) const WIDEST_OFFSET: SignedDuration = SignedDuration::from_hours(14);
const REST_OF_DAY: SignedDuration = SignedDuration::new(86_399, 999_999_999);
const REST_OF_SECOND: SignedDuration = SignedDuration::new(0, 999_999_999);

/// The earliest and the latest that a time can be.
#[derive(Clone, Copy)]
struct Span(Timestamp, Timestamp);

fn moved(at: Timestamp, by: SignedDuration) -> Timestamp {
    at.checked_add(by).unwrap_or(at)
}

impl Span {
    fn of(time: Time) -> Self {
        let doubt = if time.has_zone { SignedDuration::ZERO } else { WIDEST_OFFSET };
        let rest = if time.is_day { REST_OF_DAY } else { SignedDuration::ZERO };
        Self(moved(time.at, -doubt), moved(time.at, doubt + rest))
    }

    fn as_written(subject: &Subject) -> Self {
        Self(subject.after.unwrap_or(Timestamp::MIN), subject.before.unwrap_or(Timestamp::MAX))
    }

    /// People copy a time without its fraction, and mean that second.
    fn as_meant(subject: &Subject) -> Self {
        let Self(after, before) = Self::as_written(subject);
        Self(after, if before.subsec_nanosecond() == 0 { moved(before, REST_OF_SECOND) } else { before })
    }

    fn holds(self, other: Self) -> bool {
        self.0 <= other.0 && other.1 <= self.1
    }

    fn meets(self, other: Self) -> bool {
        self.0 <= other.1 && other.0 <= self.1
    }
}

/// The time in a field, which has a zone if the record's own has.
fn time_in(field: Field, record: &Record) -> Option<Time> {
    Some(Time { at: record.get(field)?.parse().ok()?, ..record.time? })
}

pub(crate) fn time_fit(subject: &Subject, record: &Record) -> Fit {
    let Some(began) = record.time else {
        let lacks_year = record.get(Field::Channel) == Some("syslog");
        return Fit::Silent(
            if lacks_year { "has a time with no year (`--year` gives it one)" } else { "gives no time" }
                .into(),
        );
    };
    if record.kind == Kind::Shimcache {
        return Fit::Silent("dates the file's content, not its presence".into());
    }
    // A file is there once its download has ended.
    let ended = time_in(Field::Until, record).filter(|_| record.kind == Kind::Download);
    let time = ended.filter(|ended| ended.at > began.at).unwrap_or(began);
    let (span, period) = (Span::of(time), Span::as_meant(subject));
    // A listing shows only that the process started at or before its time.
    let is_listed = time.meaning == "listed";
    let is_undated = time.meaning == Time::PRESENT_BY && span.1 >= period.0;
    match () {
        () if is_undated && (subject.after.is_some() || span.1 > period.1) => Fit::Silent(format!(
            "was there by {}, when its key was last written, and does not say since when",
            time.at
        )),
        () if period.holds(span) && is_listed && subject.after.is_some() => {
            Fit::Nearly("that it started in the period: a listing shows only that it was running then".into())
        }
        () if Span::as_written(subject).holds(span) => Fit::Agrees,
        () if period.holds(span) => Fit::Nearly(format!("the fraction of a second: its time is {}", time.at)),
        () if period.meets(span) && time.is_day => Fit::Silent("gives a day, and no time of day".into()),
        () if period.meets(span) => Fit::Silent("has a time with no zone (`--timezone` gives it one)".into()),
        () if is_listed && span.0 > period.1 => {
            Fit::Silent(format!("was listed at {}, and does not say when the process started", time.at))
        }
        () if period.meets(Span::of(began)) => {
            Fit::Silent(format!("began then, and ended only at {}", time.at))
        }
        () => Fit::Differs(format!("is from another time, {}", time.at)),
    }
}

/// Whether a record of another time went on into the period, or says itself that it took place in it.
pub(crate) fn reaches_into(subject: &Subject, record: &Record) -> bool {
    let period = Span::as_meant(subject);
    let lifetime = record.time.zip(time_in(Field::Until, record));
    lifetime.is_some_and(|(began, ended)| period.meets(Span(Span::of(began).0, Span::of(ended).1)))
        || time_in(Field::Occurred, record).is_some_and(|time| period.meets(Span::of(time)))
}

/// Whether the record says itself that it took place outside the period, whenever it was logged.
pub(crate) fn occurred_outside(subject: &Subject, record: &Record) -> bool {
    time_in(Field::Occurred, record).is_some_and(|time| !Span::as_written(subject).holds(Span::of(time)))
}
