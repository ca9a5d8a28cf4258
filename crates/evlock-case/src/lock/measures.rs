//! Counts, order and duration. They are about the records held, so they need no coverage.

use evlock_artifacts::{Field, Kind};
use evlock_core::{Result, text::counted};
use jiff::{SignedDuration, Timestamp};

use super::{Holds, Lock, MOST_BOUND, Ruling, described, enough_for, lineage::event_time};
use crate::{
    Subject,
    casefile::RereadRecord,
    claim::Claim,
    measure::{Bounds, Count},
    query::{Loosely, Selection},
    rules::{ANY_RECORD, Method, Pattern},
};

/// How many records are read again, to find a pair or one that is taken back.
const MOST_READ: usize = 200;

/// How many sorts of record were written within moments of another sort, as Windows' 4647 and 4634 are of one logoff.
fn sorts_told_together(records: &[RereadRecord]) -> u64 {
    const MOMENTS: SignedDuration = SignedDuration::from_secs(60);
    let sort =
        |one: &RereadRecord| (one.entry.record.kind, one.entry.record.get(Field::EventId).map(String::from));
    let may_be_one = |one: &RereadRecord, other: &RereadRecord| {
        let times = event_time(one).zip(event_time(other));
        sort(one) != sort(other)
            && times.is_none_or(|(one, other)| one.at.duration_since(other.at).abs() <= MOMENTS)
    };
    let mut sorts = Vec::new();
    for one in records.iter().filter(|one| records.iter().any(|other| may_be_one(one, other))) {
        sorts.extend((!sorts.contains(&sort(one))).then(|| sort(one)));
    }
    sorts.len().max(1) as u64
}

impl Lock<'_> {
    pub(super) fn measured(&self) -> Result<Ruling> {
        let claim = self.claim;
        let mut ruling = match claim.count {
            Some(count) => self.counted(count)?,
            None => self.event()?,
        };
        // Each part narrows the records that the next may rest on.
        let mut witnesses = None;
        for (is_first, among) in [(true, &claim.first), (false, &claim.last)] {
            if let (Some(among), Holds::Yes) = (among, ruling.holds) {
                let end = self.at_the_end(is_first, among)?;
                witnesses = Some(end.rereads.clone());
                ruling = ruling.and(end);
            }
        }
        if ruling.holds != Holds::Yes || claim.duration.is_none() && claim.then.is_none() {
            return Ok(ruling);
        }
        let mut witnesses = witnesses.map_or_else(
            || self.standing(self.rule, &self.proofs(self.rule, &claim.subject, MOST_READ)?),
            Ok,
        )?;
        witnesses.sort_by_key(|witness| event_time(witness).map(|time| time.at));
        if let Some(count) = claim.count.filter(|_| claim.then.is_some()) {
            witnesses = self.completing(count, witnesses)?;
        }
        if let Some(bounds) = claim.duration {
            let lasted = self.lasted(bounds, &witnesses)?;
            witnesses = Vec::from_iter(lasted.rereads.first().cloned());
            ruling = ruling.and(lasted);
        }
        Ok(match &claim.then {
            Some(next) if ruling.holds == Holds::Yes => ruling.and(self.followed_by(next, &witnesses)?),
            _ => ruling,
        })
    }

    /// What follows a count must follow that many. `witnesses` are in order of time.
    fn completing(&self, count: Count, mut witnesses: Vec<RereadRecord>) -> Result<Vec<RereadRecord>> {
        let (wanted, mut seen) = (
            count.bounds.at_least.filter(|_| count.distinct.is_none() && count.bounds.at_most.is_none()),
            0u64,
        );
        witnesses.retain(|one| {
            seen = seen.saturating_add(if event_time(one).is_some() { one.entry.events() } else { 0 });
            wanted.is_some_and(|wanted| seen >= wanted)
        });
        let tally = self.case.tally(self.all_of(&self.claim.subject), None, self.materials)?;
        // With copies among them, those that were read make too high a count.
        witnesses.retain(|_| seen <= tally.events);
        for latest in tally.latest.into_iter().filter(|_| !tally.has_unordered) {
            witnesses.push(self.case.read_again(latest, self.materials)?);
        }
        Ok(witnesses)
    }

    fn all_of(&self, subject: &Subject) -> Selection {
        let mut selection = enough_for(self.rule, subject, usize::MAX);
        // A listing's tool finds the parent's name by PID.
        selection
            .patterns
            .retain(|pattern| self.rule.method != Method::Lineage || !pattern.kinds.contains(&Kind::Process));
        selection
    }

    /// Why the records that the subject selects may not be all that there are.
    fn unseen(&self, subject: &Subject) -> Result<Option<Ruling>> {
        let unplaced =
            self.search(Selection { loosely: Some(Loosely::Unplaced), most: 1, ..self.all_of(subject) })?;
        if let Some(first) = unplaced.first() {
            let why = Vec::from_iter(self.compare(subject, first).unconfirmed(&[]).cloned()).join(" and ");
            return Ok(Some(Ruling::short(
                "unconfirmed",
                format!("{} may be one more, and {why}", described(&first.entry)),
                unplaced,
            )));
        }
        for id in self.user_ids()?.into_iter().filter(|_| subject.has(Field::User)) {
            let mut by_id = subject.clone();
            by_id.require(Field::User, &id);
            let found = self.search(Selection { most: MOST_READ, ..self.all_of(&by_id) })?;
            if let Some(other) =
                found.into_iter().find(|one| !self.compare(subject, one).confirms(&self.rule.optional))
            {
                let detail = format!(
                    "{} is one more, under another name of the account; give its id, {id}",
                    described(&other.entry)
                );
                return Ok(Some(Ruling::short("unconfirmed", detail, vec![other])));
            }
        }
        if let Some(user) = subject.get(Field::User).filter(|_| self.rule.name == "executed") {
            // Under sudo, a record's user is who asked, and its target is as whom it ran.
            let mut as_whom = subject.keeping(|field| field != Field::User);
            as_whom.require(Field::Target, user);
            let found = self.search(Selection { most: MOST_READ, ..self.all_of(&as_whom) })?;
            if let Some(other) =
                found.into_iter().find(|one| !self.compare(subject, one).confirms(&self.rule.optional))
            {
                let detail = format!(
                    "{} ran as {user} for another account, and may be one more",
                    described(&other.entry)
                );
                return Ok(Some(Ruling::short("unconfirmed", detail, vec![other])));
            }
        }
        let mut names = Vec::from_iter(subject.get(Field::Host).map(String::from));
        for (name, _) in self.former_names()? {
            let mut former = subject.clone();
            former.require(Field::Host, &name);
            if let found @ [first, ..] = &self.search(Selection { most: 1, ..self.all_of(&former) })?[..] {
                let detail = format!(
                    "{} is one more, under another name of the host; give a period under one name",
                    described(&first.entry)
                );
                return Ok(Some(Ruling::short("unconfirmed", detail, found.into())));
            }
            names.push(name);
        }
        if let Some(doubt) = self.doubting_cluster(self.rule, subject, &names) {
            return Ok(Some(doubt));
        }
        self.doubting_loss(self.rule, &self.case.logs(self.materials)?, &names)
    }

    fn counted(&self, Count { bounds, distinct }: Count) -> Result<Ruling> {
        let (subject, is_of_records) = (&self.claim.subject, self.rule.name == ANY_RECORD);
        let tally = self.case.tally(self.all_of(subject), distinct, self.materials)?;
        let (number, held) = match distinct {
            Some(field) => (
                tally.distinct,
                format!("{} of {}", counted(tally.distinct as usize, "value"), field.as_str()),
            ),
            None if is_of_records || tally.events == tally.records => {
                (tally.records, counted(tally.records as usize, "such record"))
            }
            None => (
                tally.events,
                format!("{} such events in {}", tally.events, counted(tally.records as usize, "record")),
            ),
        };
        let read = self.search(Selection { most: MOST_READ, ..self.all_of(subject) })?;
        let ends = [tally.earliest, tally.latest]
            .into_iter()
            .flatten()
            .map(|end| self.case.read_again(end, self.materials));
        let mut shown = ends.collect::<Result<Vec<_>>>()?;
        shown.extend(read.iter().take(MOST_BOUND.saturating_sub(2 * shown.len())).cloned());
        shown.dedup_by(|a, b| a.entry.id == b.entry.id);
        let detail = format!("the case holds {held}");
        if tally.records == 0 && !bounds.hold(0) {
            return self.shortfall();
        }
        if !bounds.hold(number) {
            // Two logs may each tell of one event, so only a count of records themselves can be too high.
            let is_too_many =
                is_of_records && distinct.is_none() && bounds.at_most.is_some_and(|most| number > most);
            let is_certain = read.iter().all(|one| self.compare(subject, one).caveats.is_empty());
            let holds = if is_too_many && is_certain { Holds::No } else { Holds::NotShown("other_count") };
            let next_step = Some("correct the count, or add the logs that hold the rest".into());
            return Ok(Ruling { next_step, ..Ruling::new(holds, detail, shown) });
        }
        let sorts = if is_of_records || distinct.is_some() { 1 } else { sorts_told_together(&read) };
        if bounds.at_least.is_some_and(|least| number.div_ceil(sorts) < least) {
            let detail = format!("{detail}, of {sorts} sorts that may each tell of the same event");
            let next_step =
                Some("count one sort: name its `EventID`, or a part of its `message`, under `where`".into());
            return Ok(Ruling { next_step, ..Ruling::short("other_count", detail, shown) });
        }
        for one in &read {
            if let Some(undercut) = self.undercut(self.rule, one)? {
                return Ok(Ruling::short("taken_back", undercut.detail, vec![one.clone(), undercut.by]));
            }
        }
        if bounds.at_most.is_some() {
            if let Some(doubt) = self.unseen(subject)? {
                return Ok(doubt);
            }
            if let Some(run) = read
                .iter()
                .find(|one| matches!(one.entry.record.kind, Kind::Prefetch | Kind::LastRun) && !is_of_records)
            {
                return Ok(Ruling::short(
                    "other_count",
                    format!("{detail}, and Prefetch, BAM and UserAssist keep only the last few runs"),
                    vec![run.clone()],
                ));
            }
            if tally.has_silent {
                return Ok(Ruling::short(
                    "unconfirmed",
                    format!("{detail}, and a record that gives none"),
                    shown,
                ));
            }
        }
        if shown.is_empty() {
            let next_step = Some("claim an absence, which the logs must span".into());
            return Ok(Ruling {
                next_step,
                ..Ruling::short("no_record", format!("{detail}, and no events is not enough"), shown)
            });
        }
        let mut ruling = self.met(detail, shown);
        ruling.caveats.push("that each event left one record, and that the case holds them all".into());
        Ok(ruling)
    }

    fn at_the_end(&self, is_first: bool, among: &[Field]) -> Result<Ruling> {
        let (subject, end) = (&self.claim.subject, if is_first { "first" } else { "last" });
        let all = subject
            .at_any_time()
            .keeping(|field| among.is_empty() || field == Field::Host || among.contains(&field));
        let tally = self.case.tally(self.all_of(&all), None, self.materials)?;
        let Some(address) =
            (if is_first { tally.earliest } else { tally.latest }).filter(|_| !tally.has_unordered)
        else {
            return Ok(Ruling::short(
                "no_order",
                format!("not all such records have times that tell which is {end}"),
                Vec::new(),
            ));
        };
        let found = self.case.read_again(address, self.materials)?;
        let detail = format!("the {end} is {}", described(&found.entry));
        if !self.compare(subject, &found).confirms(&self.rule.optional)
            || self.undercut(self.rule, &found)?.is_some()
        {
            return Ok(Ruling::short("no_order", detail, vec![found]));
        }
        Ok(self.unseen(&all)?.unwrap_or_else(|| Ruling {
            caveats: vec![format!("that the logs reach to the {end} time that it took place")],
            ..Ruling::new(Holds::Yes, detail, vec![found])
        }))
    }

    /// When a record says that it ended, or else the next end of its session or process in the same log.
    fn end_of(
        &self,
        began: &RereadRecord,
        at: Timestamp,
    ) -> Result<Option<(Timestamp, Option<RereadRecord>)>> {
        let record = &began.entry.record;
        if let Some(until) = record.get(Field::Until).and_then(|until| until.parse().ok()) {
            return Ok(Some((until, None)));
        }
        let (kind, key) = match record.kind {
            Kind::Logon => (Kind::Logoff, Field::Session),
            Kind::ProcessStart if record.get(Field::Guid).is_some() => (Kind::ProcessEnd, Field::Guid),
            _ => return Ok(None),
        };
        let about =
            Subject { after: Some(at), ..Subject::from_record(record, &[Field::Host, Field::Channel, key]) };
        let ending = Pattern { unless: vec!["disconnected".into()], ..Pattern::of(&[kind]) };
        let ends = if about.has(key) {
            self.search(Selection::new(&[ending], about, MOST_READ))?
        } else {
            Vec::new()
        };
        let next = ends
            .into_iter()
            .filter_map(|end| Some((event_time(&end)?.at, Some(end))))
            .min_by_key(|(at, _)| *at);
        // A session's number is used again after a restart.
        Ok(match next {
            Some((end, _)) if self.is_interrupted(began, at, end)? => None,
            next => next,
        })
    }

    fn lasted(&self, bounds: Bounds<SignedDuration>, witnesses: &[RereadRecord]) -> Result<Ruling> {
        let mut nearest = None;
        for (began, time) in witnesses.iter().filter_map(|one| Some((one, event_time(one)?))) {
            let Some((until, end)) = self.end_of(began, time.at)? else { continue };
            let length = until.duration_since(time.at);
            let detail = format!(
                "{} ended {:#} later",
                described(&began.entry),
                SignedDuration::from_secs(length.as_secs())
            );
            let rereads = Vec::from_iter([began.clone()].into_iter().chain(end));
            // People leave out the fraction of a second.
            if bounds.hold(length) || bounds.hold(SignedDuration::from_secs(length.as_secs())) {
                return Ok(Ruling::new(Holds::Yes, detail, rereads));
            }
            nearest.get_or_insert(Ruling::short("other_duration", detail, rereads));
        }
        Ok(nearest.unwrap_or_else(|| {
            Ruling::short("other_duration", "no record shows when it ended".into(), Vec::new())
        }))
    }

    fn followed_by(&self, next: &Claim, witnesses: &[RereadRecord]) -> Result<Ruling> {
        let timed = witnesses.iter().filter_map(|one| {
            Some((
                one,
                event_time(one).filter(|time| time.has_zone && one.entry.record.kind != Kind::Shimcache)?.at,
            ))
        });
        let mut why = "the first event has no time with a zone".to_owned();
        // With no limit of time, the earliest has the most that follows it.
        for (earlier, at) in timed.take(if self.claim.within.is_some() { MOST_READ } else { 1 }) {
            let Some(rule) = next.rule(&self.case.rules) else { break };
            let latest = self.claim.within.and_then(|within| at.checked_add(within).ok());
            // Syslog gives whole seconds, and within one the order of its lines.
            let is_later = |later: &RereadRecord| {
                event_time(later).is_some_and(|time| {
                    let is_below = later.entry.record.get(Field::Channel) == Some("syslog")
                        && later.entry.source == earlier.entry.source
                        && later.entry.record.position > earlier.entry.record.position;
                    time.at > at || is_below
                })
            };
            for pause in [1, 0] {
                let mut claim = next.clone();
                claim.subject.after =
                    claim.subject.after.max(at.checked_add(SignedDuration::from_nanos(pause)).ok());
                claim.subject.before = [claim.subject.before, latest].into_iter().flatten().min();
                let mut later = Lock { claim: &claim, rule, cited: &[], ..*self }.try_it()?;
                if later.holds == Holds::Yes && later.rereads.first().is_some_and(is_later) {
                    later.detail = format!("after {}, {}", described(&earlier.entry), later.detail);
                    later.rereads.insert(0, earlier.clone());
                    later.caveats.push("that the one led to the other, or that two clocks agree".into());
                    return Ok(later);
                }
                if pause == 1 {
                    why = later.detail;
                }
            }
        }
        Ok(Ruling::short("no_order", format!("nothing shows what is said to follow: {why}"), Vec::new()))
    }
}

impl Ruling {
    /// Both must hold.
    fn and(mut self, other: Self) -> Self {
        if other.holds != Holds::Yes {
            return other;
        }
        self.detail += &format!("; {}", other.detail);
        self.caveats
            .extend(Vec::from_iter(other.caveats.into_iter().filter(|new| !self.caveats.contains(new))));
        let is_new = |new: &RereadRecord| self.rereads.iter().all(|old| old.entry.id != new.entry.id);
        let new = Vec::from_iter(other.rereads.into_iter().filter(is_new));
        self.rereads.extend(new);
        self
    }
}
