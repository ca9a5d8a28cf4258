//! An absence holds only where logging covered the period, and no record can be the thing denied.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;
use jiff::Timestamp;

use super::{Holds, Lock, Ruling, described, enough_for};
use crate::{
    Subject,
    casefile::Exhibit,
    query::Selection,
    rules::{Method, Pattern, Rule},
};

const MOST_COVERAGES: usize = 1000;
/// A record with one of these outcomes is known not to be the thing itself.
const CAME_TO_NOTHING: [&str; 6] = ["failed", "blocked", "rejected", "attempted", "interrupted", "listening"];

impl Lock<'_> {
    pub(super) fn absence(&self) -> Result<Ruling> {
        let subject = &self.claim.subject;
        let denied = self.claim.of.as_deref().and_then(|name| self.case.rules.get(name));
        let denied = denied.filter(|rule| matches!(rule.method, Method::Record | Method::Lineage));
        let (Some(denied), Some(after), Some(before)) = (denied, subject.after, subject.before) else {
            let next_step =
                Some("give `of`, the type of claim that it denies, and both `after` and `before`".into());
            let detail = "it does not say what is absent, and in which period".into();
            return Ok(Ruling { next_step, ..Ruling::short("no_subject", detail, Vec::new()) });
        };
        let mut contrary = self.search(Selection::new(&denied.enough, subject.clone(), 1))?;
        contrary.retain(|found| {
            denied.method == Method::Record && self.compare(subject, found).caveats.is_empty()
        });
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

        let kinds: Vec<_> = denied.enough.iter().flat_map(|pattern| pattern.kinds.clone()).collect();
        let undecided = Pattern { unless: CAME_TO_NOTHING.map(Into::into).into(), ..Pattern::of(&kinds) };
        // Clearing a log after the period erases it as well.
        let since = Subject { after: Some(after), ..host };
        let doubts = [
            (
                Selection::of(&[Kind::LogGap], since, 1),
                "log_gap",
                "shows that logs were cleared or interrupted",
            ),
            (
                Selection::new(&[undecided], subject.clone(), 1),
                "not_excluded",
                "says too little to be ruled out",
            ),
        ];
        for (selection, code, why) in doubts {
            let found = self.search(Selection { possibly: true, ..selection })?;
            if let Some(first) = found.first() {
                return Ok(Ruling::short(code, format!("{} {why}", described(&first.entry)), found));
            }
        }
        if let Some(damaged) = self.case.inventory(self.materials)?.iter().find(|held| held.reading.lost > 0)
        {
            let detail = format!("records of {} were lost, and it may have been one of them", damaged.name());
            return Ok(Ruling::short("records_lost", detail, Vec::new()));
        }
        let detail =
            described(&coverage.entry) + " covers the period, and no record in the case can be such a one";
        let mut ruling = self.met(detail, vec![coverage.clone()]);
        ruling.caveats.retain(|caveat| !caveat.starts_with("which file"));
        Ok(ruling)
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
