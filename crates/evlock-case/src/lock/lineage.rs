//! Ties a process to its parent: by its own start record, by GUID, or by host, PID and lifetime.

use evlock_artifacts::{Field, Kind, Time};
use evlock_core::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Lock, MOST_BOUND, Ruling, described, enough_for};
use crate::{
    Subject,
    casefile::RereadRecord,
    query::{Loosely, Selection},
    rules::Pattern,
};

const OF_PARENT: [(Field, Field); 4] = [
    (Field::ParentPath, Field::Path),
    (Field::ParentName, Field::Name),
    (Field::ParentPid, Field::Pid),
    (Field::ParentGuid, Field::Guid),
];
const MOST_CHILDREN: usize = 50;
/// With more records of one PID than this, some may be unseen, and none is trusted.
const MOST_OF_ONE_PID: usize = 200;
/// How long a start with no recorded end vouches for a PID. A restart frees PIDs and logs no ends.
const LONGEST_UNENDED: SignedDuration = SignedDuration::from_hours(24);
/// auditd logs neither ends nor forks, so there a PID may pass to another process unseen at any time.
const LONGEST_UNENDED_ON_UNIX: SignedDuration = SignedDuration::from_mins(5);

/// The time of a listing says nothing of when a process began, and a day puts nothing in order.
pub(super) fn event_time(reread: &RereadRecord) -> Option<Time> {
    reread.entry.record.time.filter(|time| !time.is_bound() && !time.is_day)
}

impl Lock<'_> {
    pub(super) fn lineage(&self) -> Result<Ruling> {
        let subject = &self.claim.subject;
        // A listing's tool finds the parent's name by PID, and so may name the wrong one.
        let mut at_start = enough_for(self.rule, subject, MOST_BOUND);
        at_start.patterns.retain(|pattern| !pattern.kinds.contains(&Kind::Process));
        let named = if at_start.patterns.is_empty() { Vec::new() } else { self.offered(at_start)? };
        if let Some(first) = named.first() {
            return Ok(self.met(described(&first.entry) + " names that parent as it was at the start", named));
        }
        let parent =
            Subject::of(OF_PARENT.iter().filter_map(|&(claimed, own)| Some((own, subject.get(claimed)?))));
        let child = subject.keeping(|field| OF_PARENT.iter().all(|&(parental, _)| parental != field));
        for child in self.proofs(self.rule, &child, MOST_CHILDREN)? {
            if !self.compare(subject, &child).differences.is_empty() {
                continue;
            }
            let (tie, found) = match child.entry.record.get(Field::ParentGuid) {
                Some(guid) => (
                    "process GUID",
                    self.search(enough_for(self.rule, &Subject::of([(Field::Guid, guid)]), 1))?.pop(),
                ),
                None => ("host, PID and lifetime", self.holder_of_parent_pid(&child)?),
            };
            if let Some(found) = found.filter(|found| self.compare(&parent, found).confirms(&[])) {
                let detail =
                    format!("{} is tied to {} by {tie}", described(&child.entry), described(&found.entry));
                return Ok(self.met(detail, vec![child, found]));
            }
        }
        self.shortfall()
    }

    /// The process that is shown to have had the parent's PID when the child started.
    fn holder_of_parent_pid(&self, child: &RereadRecord) -> Result<Option<RereadRecord>> {
        let record = &child.entry.record;
        let (Some(pid), Some(born)) = (record.get(Field::ParentPid), event_time(child)) else {
            return Ok(None);
        };
        // Init adopts orphans.
        if record.kind == Kind::Process && pid == "1" {
            return Ok(None);
        }
        let mut about = Subject::from_record(record, &[Field::Host]);
        about.fields.insert(Field::Pid, pid.into());
        let kinds = [Kind::ProcessStart, Kind::Process, Kind::ProcessEnd];
        let mut same_pid = self.search(Selection::of(&kinds, about, MOST_OF_ONE_PID))?;
        if same_pid.len() >= MOST_OF_ONE_PID {
            return Ok(None);
        }
        let is_beside = |other: &RereadRecord| {
            (&other.entry.source, &other.entry.record.position.member)
                == (&child.entry.source, &record.position.member)
        };
        same_pid.retain(|other| {
            other.entry.id != child.entry.id && (record.get(Field::Host).is_some() || is_beside(other))
        });
        let when = |other: &RereadRecord| {
            event_time(other).filter(|time| time.has_zone == born.has_zone).map(|Time { at, .. }| at)
        };
        let Some(timed) =
            same_pid.iter().map(|other| Some((when(other)?, other))).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let starts = || timed.iter().filter(|(_, other)| self.rule.accepts(&other.entry.record));
        let ends = || {
            timed.iter().filter(|(_, other)| other.entry.record.kind == Kind::ProcessEnd).map(|&(at, _)| at)
        };
        let Some(&(started, holder)) = starts().filter(|(at, _)| *at <= born.at).max_by_key(|(at, _)| *at)
        else {
            return Ok(None);
        };
        let name = |other: &RereadRecord| other.entry.record.get(Field::Name).map(str::to_lowercase);
        let has_rival = starts().any(|&(at, other)| at == started && name(other) != name(holder));
        let until = holder.entry.record.get(Field::Until).and_then(|until| until.parse::<Timestamp>().ok());
        let is_unix = holder.entry.record.get(Field::Path).is_some_and(|path| path.starts_with('/'));
        let is_alive = match ends().filter(|&end| end >= started).chain(until).min() {
            Some(end) if end < born.at => false,
            _ if holder.entry.record.kind == Kind::Process && (is_beside(holder) || until.is_some()) => true,
            end => {
                let longest =
                    if is_unix && end.is_none() { LONGEST_UNENDED_ON_UNIX } else { LONGEST_UNENDED };
                is_beside(holder)
                    && born.at.duration_since(started) <= longest
                    && !self.is_interrupted(child, started, born.at)?
            }
        };
        Ok((is_alive && !has_rival).then(|| holder.clone()))
    }

    /// Whether the record's host restarted or its log has a gap, so that an end may have gone unlogged.
    pub(super) fn is_interrupted(
        &self,
        on: &RereadRecord,
        after: Timestamp,
        before: Timestamp,
    ) -> Result<bool> {
        let host = Subject::from_record(&on.entry.record, &[Field::Host]);
        let breaks = [
            Pattern::of(&[Kind::LogGap]),
            Pattern { outcome: vec!["boot".into()], ..Pattern::of(&[Kind::Other]) },
        ];
        let between =
            Selection::new(&breaks, Subject { after: Some(after), before: Some(before), ..host }, 1);
        Ok(!self.search(Selection { loosely: Some(Loosely::Possibly), ..between })?.is_empty())
    }
}
