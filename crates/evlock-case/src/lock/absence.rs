//! An absence holds only where logging covered the period, and no record can be the thing denied.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;

use super::{Holds, Lock, MOST_BOUND, MOST_TRIED, Ruling, coverage, described, enough_for, vague};
use crate::{
    Subject,
    casefile::RereadRecord,
    period::occurred_outside,
    query::Selection,
    rules::{ANY_RECORD, Method, Rule},
};

const MOST_COVERAGES: usize = 1000;

impl Lock<'_> {
    pub(super) fn absence(&self) -> Result<Ruling> {
        let subject = &self.claim.subject;
        let denied = self.claim.denied(&self.case.rules);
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
                    either(&lacking[..lacking.len().min(4)])
                );
                return Ok(Ruling::short("no_coverage", detail, coverages.into_iter().take(3).collect()));
            }
        };
        let logs = self.case.logs(self.materials)?;
        let names = self.host_names(&logs)?;
        if let Some(doubt) = self.doubting_record(denied, &names)? {
            return Ok(doubt);
        }
        if let Some(doubt) = self.doubting_cluster(
            denied,
            &if denied.lasts { subject.at_any_time() } else { subject.clone() },
            &names,
        ) {
            return Ok(doubt);
        }
        let own = Vec::from_iter(logs.iter().filter(|log| self.is_log_of(log, &names, true)));
        let spanning = self.spanning(denied, &own, (after, before));
        let bearing = spanning.as_ref().map_or(&own, |spanning| &spanning.bearing);
        if let Some(doubt) = self.doubting_gap(denied, bearing, &names)? {
            return Ok(doubt);
        }
        if let Some(doubt) = self.doubting_source(denied, &logs, &names)? {
            return Ok(doubt);
        }
        let logs = match spanning {
            Ok(spanning) => spanning.names,
            Err(detail) => {
                let next_step = "add that host's log for the whole period, with --source-host if it names no host; or claim a period that it spans";
                let detail = format!("a coverage record is not enough: {detail}");
                return Ok(Ruling {
                    next_step: Some(next_step.into()),
                    ..Ruling::short("not_spanned", detail, covered.by)
                });
            }
        };
        let detail = format!(
            "{} covers the period, and no record in the case can be such a one; it is spanned by {}",
            described(&covered.by[0].entry),
            logs.join(" and ")
        );
        let mut ruling = Ruling {
            addition: Some(format!("; searched: {}", logs.join(", "))),
            ..self.met(detail, covered.by)
        };
        ruling.caveats.retain(|caveat| !caveat.starts_with("which file"));
        if !covered.unwatched.is_empty() {
            ruling.caveats.push(format!(
                "what only {} records would show: those are not covered",
                either(&covered.unwatched)
            ));
        }
        ruling.caveats.extend(denied.lasts.then(|| "that it was not there before logging began".into()));
        Ok(ruling)
    }

    /// The records that prove the thing denied beyond any caveat, one of each kind.
    fn contrary(&self, denied: &Rule) -> Result<Vec<RereadRecord>> {
        let subject = &self.claim.subject;
        // Nothing takes back that the case holds a record.
        let most = if denied.name == ANY_RECORD { MOST_BOUND } else { MOST_TRIED };
        let mut found = self.search(Selection::new(&denied.enough, subject.clone(), most))?;
        found.retain(|found| {
            let record = &found.entry.record;
            denied.method == Method::Record
                && (!record.is_inbound() || !denied.needs.iter().flatten().any(|&field| field == Field::Ip))
                && !occurred_outside(subject, record)
                && denied.left_open_by(record).is_none()
                && self.compare(subject, found).caveats.is_empty()
        });
        let mut contrary = self.standing(denied, &found)?;
        contrary.dedup_by_key(|found| found.entry.record.kind);
        Ok(contrary)
    }
}

fn either(kinds: &[Kind]) -> String {
    Vec::from_iter(kinds.iter().map(|kind| kind.as_str())).join(" or ")
}
