//! An absence holds only where logging covered the period, and no record can be the thing denied.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;
use jiff::Timestamp;

use super::{Holds, Lock, Ruling, described, enough_for, unread};
use crate::{
    Subject,
    casefile::Exhibit,
    compare::windows_path,
    query::{Loosely, Selection},
    rules::{Method, Pattern, Rule},
};

const MOST_COVERAGES: usize = 1000;
/// The first records that fit may fit only with a caveat, and those refute nothing.
const MOST_CONTRARY: usize = 20;
/// A record with one of these outcomes is known not to be the thing itself.
const CAME_TO_NOTHING: [&str; 5] = ["blocked", "rejected", "interrupted", "listening", "other_stream"];
/// Of these kinds a failure may still have reached the other side, as a 404 or an NXDOMAIN has.
const NETWORKED: [Kind; 3] = [Kind::Connection, Kind::Request, Kind::Dns];

impl Lock<'_> {
    pub(super) fn absence(&self) -> Result<Ruling> {
        let subject = &self.claim.subject;
        let denied = self.claim.of.as_deref().and_then(|name| self.case.rules.get(name));
        let denied = denied.filter(|rule| matches!(rule.method, Method::Record | Method::Lineage));
        let period = subject.after.zip(subject.before).filter(|(after, before)| after < before);
        let (Some(denied), Some((after, before))) = (denied, period) else {
            let next_step = Some(
                "give `of`, the type of claim that it denies, and an `after` that is earlier than `before`"
                    .into(),
            );
            let detail = "it does not say what is absent, and in which period".into();
            return Ok(Ruling { next_step, ..Ruling::short("no_subject", detail, Vec::new()) });
        };
        if let Some(detail) = too_narrow(subject) {
            let next_step =
                Some("make one claim for each value, or leave the field out to deny them all".into());
            return Ok(Ruling { next_step, ..Ruling::short("no_subject", detail, Vec::new()) });
        }
        let mut contrary = self.search(Selection::new(&denied.enough, subject.clone(), MOST_CONTRARY))?;
        contrary.retain(|found| {
            denied.method == Method::Record
                && !found.entry.record.is_inbound()
                && self.compare(subject, found).caveats.is_empty()
        });
        contrary.dedup_by_key(|found| found.entry.record.kind);
        if let Some(found) = contrary.first() {
            return Ok(Ruling::new(Holds::No, described(&found.entry) + " is just such a record", contrary));
        }
        let host = Subject::of(subject.get(Field::Host).map(|host| (Field::Host, host)));
        let coverages = self.offered(enough_for(self.rule, &host, MOST_COVERAGES))?;
        let Some(coverage) = coverages.iter().find(|coverage| covers(coverage, denied, after, before)) else {
            let detail = format!(
                "no events is not enough: no record shows that logging for {} covered that host and period",
                denied.name
            );
            return Ok(Ruling::short("no_coverage", detail, coverages.into_iter().take(3).collect()));
        };

        if let Some(doubt) = self.doubting_record(denied, Subject { after: Some(after), ..host })? {
            return Ok(doubt);
        }
        if let Some(doubt) = self.doubting_source()? {
            return Ok(doubt);
        }
        let detail =
            described(&coverage.entry) + " covers the period, and no record in the case can be such a one";
        let mut ruling = self.met(detail, vec![coverage.clone()]);
        ruling.caveats.retain(|caveat| !caveat.starts_with("which file"));
        Ok(ruling)
    }

    /// `since` is the host from the period's start on, since clearing a log later erases the period too.
    fn doubting_record(&self, denied: &Rule, since: Subject) -> Result<Option<Ruling>> {
        let subject = &self.claim.subject;
        let undecided: Vec<_> =
            denied.enough.iter().flat_map(|pattern| &pattern.kinds).map(|&kind| undecided(kind)).collect();
        let doubts = [
            (
                Selection::of(&[Kind::LogGap], since, 1),
                Loosely::Possibly,
                "log_gap",
                "shows that logs were cleared or interrupted",
            ),
            (
                Selection::new(&undecided, subject.clone(), 1),
                Loosely::Possibly,
                "not_excluded",
                "says too little to be ruled out",
            ),
            (
                Selection::of(&[Kind::Other], subject.clone(), 1),
                Loosely::Mentioning,
                "not_excluded",
                "is not understood, and may tell of it",
            ),
        ];
        for (selection, loosely, code, why) in doubts {
            let found = self.search(Selection { loosely: Some(loosely), ..selection })?;
            if let Some(first) = found.first() {
                return Ok(Some(Ruling::short(code, format!("{} {why}", described(&first.entry)), found)));
            }
        }
        Ok(None)
    }

    fn doubting_source(&self) -> Result<Option<Ruling>> {
        let inventory = self.case.inventory(self.materials)?;
        if let Some(damaged) = inventory.iter().find(|held| held.reading.lost > 0) {
            let detail = format!("records of {} were lost, and it may have been one of them", damaged.name());
            return Ok(Some(Ruling::short("records_lost", detail, Vec::new())));
        }
        Ok(unread::first(&inventory, self.inputs).map(|skipped| {
            let detail = format!("{} was not read, and may hold such a record", skipped.name());
            let next_step = Some(
                "convert that file to a format that evlock reads, or move it out of the case if it is no log"
                    .into(),
            );
            Ruling { next_step, ..Ruling::short("source_unread", detail, Vec::new()) }
        }))
    }
}

/// Values are compared as they stand, so no record would be a pattern or a list, whatever took place.
fn too_narrow(subject: &Subject) -> Option<String> {
    let is_pattern = |field: Field, value: &str| match field {
        Field::Url | Field::CommandLine | Field::Subject => value.contains('*'),
        _ => {
            value.contains(['*', '|', ',', ';'])
                || windows_path(value).contains('?')
                || value.contains(" or ")
        }
    };
    let (field, value) = subject.fields.iter().find(|&(&field, value)| is_pattern(field, value))?;
    Some(format!(
        "the {} {value} looks like a pattern or a list, and is only compared as it stands",
        field.as_str()
    ))
}

/// The records of a kind that are not known to have come to nothing.
fn undecided(kind: Kind) -> Pattern {
    let failed = (!NETWORKED.contains(&kind)).then_some("failed");
    Pattern {
        unless: CAME_TO_NOTHING.into_iter().chain(failed).map(Into::into).collect(),
        ..Pattern::of(&[kind])
    }
}

fn covers(coverage: &Exhibit, denied: &Rule, after: Timestamp, before: Timestamp) -> bool {
    let record = &coverage.entry.record;
    let logged = record.get(Field::Target).unwrap_or_default().to_lowercase().replace([' ', '-'], "_");
    let is_of_that_kind = logged == denied.name
        || Kind::named(&logged)
            .is_some_and(|kind| denied.enough.iter().any(|pattern| pattern.kinds.contains(&kind)));
    is_of_that_kind
        && record.time.is_some_and(|from| from.has_zone && from.at <= after)
        && record
            .get(Field::Until)
            .and_then(|until| until.parse().ok())
            .is_some_and(|until: Timestamp| until >= before)
}
