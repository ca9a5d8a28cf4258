//! An absence holds only where logging covered the period, and no record can be the thing denied.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;

use super::{
    Holds, Lock, MOST_TRIED, Ruling, coverage, described, enough_for, shortfall::PARENTAL, unread, vague,
};
use crate::{
    Subject,
    casefile::Exhibit,
    period::occurred_outside,
    query::{Loosely, Selection},
    rules::{Method, Pattern, Rule},
};

const MOST_COVERAGES: usize = 1000;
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
        let contrary = self.contrary(denied)?;
        if let Some(found) = contrary.first() {
            return Ok(Ruling::new(Holds::No, described(&found.entry) + " is just such a record", contrary));
        }
        if let Some(detail) = vague::first(subject) {
            let next_step =
                Some("make one claim for each exact value, or leave the field out to deny them all".into());
            return Ok(Ruling { next_step, ..Ruling::short("no_subject", detail, Vec::new()) });
        }
        let host = Subject::of(subject.get(Field::Host).map(|host| (Field::Host, host)));
        let coverages = self.offered(enough_for(self.rule, &host, MOST_COVERAGES))?;
        let covered = match coverage::of(denied, &coverages, (after, before)) {
            Ok(covered) => covered,
            Err(lacking) => {
                let detail = format!(
                    "no events is not enough: no record shows that logging for {} covered that host and period, \
                     as a whole or for {} records",
                    denied.name,
                    either(&lacking)
                );
                return Ok(Ruling::short("no_coverage", detail, coverages.into_iter().take(3).collect()));
            }
        };
        if let Some(doubt) = self.doubting_record(denied, Subject { after: Some(after), ..host.clone() })? {
            return Ok(doubt);
        }
        if let Some(doubt) = self.doubting_source()? {
            return Ok(doubt);
        }
        let detail = described(&covered.by[0].entry)
            + " covers the period, and no record in the case can be such a one";
        let mut ruling = self.met(detail, covered.by);
        ruling.caveats.retain(|caveat| !caveat.starts_with("which file"));
        if !covered.unwatched.is_empty() {
            ruling.caveats.push(format!(
                "what only {} records would show: those are not covered",
                either(&covered.unwatched)
            ));
        }
        ruling.caveats.extend(denied.lasts.then(|| "that it was not there before logging began".into()));
        if !self.has_records_from(host)? {
            ruling.warnings.push(
                "the case holds no record that is known to be from that host, so this rests on the coverage record alone".into(),
            );
        }
        Ok(ruling)
    }

    /// The records that prove the thing denied beyond any caveat, one of each kind.
    fn contrary(&self, denied: &Rule) -> Result<Vec<Exhibit>> {
        let subject = &self.claim.subject;
        let mut found = self.search(Selection::new(&denied.enough, subject.clone(), MOST_TRIED))?;
        found.retain(|found| {
            let record = &found.entry.record;
            denied.method == Method::Record
                && !record.is_inbound()
                && !occurred_outside(subject, record)
                && denied.left_open_by(record).is_none()
                && self.compare(subject, found).caveats.is_empty()
        });
        let mut contrary = self.standing(denied, &found)?;
        contrary.dedup_by_key(|found| found.entry.record.kind);
        Ok(contrary)
    }

    fn has_records_from(&self, host: Subject) -> Result<bool> {
        let is_a_log = |kind: &Kind| !matches!(kind, Kind::Coverage | Kind::Reputation);
        let kinds = Vec::from_iter(Kind::ALL.iter().copied().filter(is_a_log));
        Ok(!self.search(Selection::of(&kinds, host, 1))?.is_empty())
    }

    /// `since` is the host from the period's start on, since clearing a log later erases the period too.
    fn doubting_record(&self, denied: &Rule, since: Subject) -> Result<Option<Ruling>> {
        let mut subject = self.claim.subject.clone();
        // What was there earlier may be there still.
        subject.after = subject.after.filter(|_| !denied.lasts);
        // The other fields only narrow it: a program that ran is no sign of its connections.
        let is_the_thing =
            |field| denied.needs.iter().any(|any| any.contains(&field)) && !PARENTAL.contains(&field);
        let thing = subject.keeping(|field| field == Field::Host || is_the_thing(field));
        let traced = Subject { before: thing.before.filter(|_| !denied.lasts), ..thing.clone() };
        let proving = Vec::from_iter(denied.proving_kinds().map(undecided));
        let traces = Vec::from_iter(denied.traces.iter().copied().map(undecided));
        let (gaps, others) = ([Pattern::of(&[Kind::LogGap])], [Pattern::of(&[Kind::Other])]);
        let names_a_thing = thing.fields.keys().any(|&field| field != Field::Host);
        let doubts = [
            (&gaps[..], since, Loosely::Possibly, "log_gap", "shows that logs were cleared or interrupted"),
            (&proving, subject.clone(), Loosely::Possibly, "not_excluded", "says too little to be ruled out"),
            (&proving, thing, Loosely::Elsewhere, "not_excluded", "mentions it"),
            (&traces, traced, Loosely::Anywhere, "not_excluded", "may be a trace of it"),
            (&others, subject, Loosely::Mentioning, "not_excluded", "is not understood, and may tell of it"),
        ];
        for (patterns, about, loosely, code, why) in doubts {
            if patterns.is_empty()
                || !names_a_thing && matches!(loosely, Loosely::Elsewhere | Loosely::Anywhere)
            {
                continue;
            }
            let found =
                self.search(Selection { loosely: Some(loosely), ..Selection::new(patterns, about, 1) })?;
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

fn either(kinds: &[Kind]) -> String {
    Vec::from_iter(kinds.iter().map(|kind| kind.as_str())).join(" or ")
}

/// The records of a kind that are not known to have come to nothing.
fn undecided(kind: Kind) -> Pattern {
    let failed = (!NETWORKED.contains(&kind)).then_some("failed");
    Pattern {
        unless: CAME_TO_NOTHING.into_iter().chain(failed).map(Into::into).collect(),
        ..Pattern::of(&[kind])
    }
}
