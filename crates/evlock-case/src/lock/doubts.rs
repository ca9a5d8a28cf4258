//! What stands in the way of an absence or an exact count: only what could hold or erase such an event, there and then.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Lock, Ruling, described, shortfall::PARENTAL, unread};
use crate::{
    Subject,
    casefile::RereadRecord,
    cluster::{Scope, host_in_cluster},
    logs::Log,
    mention::{clues, has_word},
    query::{Loosely, Selection, SourceSummary},
    rules::{ANY_RECORD, Pattern, Rule},
    spelling::folded,
    subject::{CLAIMABLE, user_parts},
};

/// A record with one of these outcomes is known not to be the thing itself.
const CAME_TO_NOTHING: [&str; 5] = ["blocked", "rejected", "interrupted", "listening", "other_stream"];
/// Of these kinds a failure may still have reached the other side, as a 404 or an NXDOMAIN has.
const NETWORKED: [Kind; 3] = [Kind::Connection, Kind::Request, Kind::Dns];
/// Of these kinds each outcome is an event of its own.
const SORTED_BY_OUTCOME: [Kind; 6] = [
    Kind::AccountChange,
    Kind::GroupChange,
    Kind::PrivilegeUse,
    Kind::DefenceChange,
    Kind::LogGap,
    Kind::Other,
];
/// These tell of nothing that took place on a host.
const OFF_THE_HOST: [Kind; 4] = [Kind::Mail, Kind::Attachment, Kind::Reputation, Kind::Coverage];
/// How soon after its log stops a system that shuts down cleanly is down, or up again.
const LONGEST_SHUTDOWN: SignedDuration = SignedDuration::from_mins(5);
/// Providers log these as actions of their own.
const STEPS_OF_SIGNING_IN: [&str; 3] = ["authentication", "login_", "signin"];
const MOST_GAPS: usize = 500;

/// The records of a kind that are not known to have come to nothing, unless that is just what is denied.
fn undecided(kind: Kind, denied: &Rule) -> Pattern {
    let is_denied =
        |outcome: &&str| denied.enough.iter().any(|pattern| pattern.outcome.iter().any(|own| own == outcome));
    let mut unless = Vec::from(CAME_TO_NOTHING);
    // A failed attempt shows that its address did connect.
    let is_of_arrivals = denied.needs == [[Field::SourceIp]];
    unless.extend((!NETWORKED.contains(&kind) && !is_of_arrivals).then_some("failed"));
    unless.extend(
        ["accepted", "succeeded"].into_iter().filter(|_| is_denied(&"failed") && kind.is_of_access()),
    );
    unless.extend((kind == Kind::Other && denied.is_of_accounts()).then_some("routine"));
    Pattern {
        unless: unless.into_iter().filter(|outcome| !is_denied(outcome)).map(Into::into).collect(),
        ..Pattern::of(&[kind])
    }
}

/// The records that may be the thing itself.
fn candidates(denied: &Rule) -> Vec<Pattern> {
    let widened = |(pattern, kind): (&Pattern, Kind)| match SORTED_BY_OUTCOME.contains(&kind)
        || !pattern.exactly.is_empty()
    {
        // One with no outcome, or a setting that was changed, may be any.
        true if matches!(kind, Kind::AccountChange | Kind::GroupChange | Kind::DefenceChange)
            && !pattern.outcome.is_empty() =>
        {
            let outcomes = [
                "created",
                "deleted",
                "enabled",
                "disabled",
                "locked",
                "password_set",
                "added",
                "removed",
                "failed",
            ];
            let others = outcomes
                .into_iter()
                .chain((kind != Kind::DefenceChange).then_some("changed"))
                .map(String::from);
            Pattern {
                unless: others.filter(|other| !pattern.outcome.contains(other)).collect(),
                ..Pattern::of(&[kind])
            }
        }
        true => Pattern { kinds: vec![kind], ..pattern.clone() },
        false => undecided(kind, denied),
    };
    denied
        .enough
        .iter()
        .flat_map(|pattern| pattern.kinds.iter().map(move |&kind| (pattern, kind)))
        .map(widened)
        .collect()
}

impl Lock<'_> {
    pub(super) fn doubting_record(&self, denied: &Rule, names: &[String]) -> Result<Option<Ruling>> {
        let ids = self.user_aliases()?;
        for name in names {
            let mut subject = self.claim.subject.clone();
            subject.require(Field::Host, name);
            // What was there earlier may be there still.
            subject.after = subject.after.filter(|_| !denied.lasts);
            let mut doubts = doubts(denied, &subject);
            for id in &ids {
                subject.require(Field::User, id);
                let optional = CLAIMABLE
                    .into_iter()
                    .filter(|field| !matches!(field, Field::User | Field::Host))
                    .collect();
                doubts.push((
                    Selection { optional, ..Selection::new(&candidates(denied), subject.clone(), 1) },
                    "is of the same account under another name",
                ));
            }
            for (selection, why) in doubts {
                let found = self.search(selection)?;
                if let Some(first) = found.first() {
                    let detail = format!("{} {why}", described(&first.entry));
                    return Ok(Some(Ruling::short(
                        "not_excluded",
                        detail,
                        found.into_iter().take(3).collect(),
                    )));
                }
            }
        }
        Ok(None)
    }

    pub(super) fn doubting_gap(
        &self,
        denied: &Rule,
        bearing: &[&Log],
        names: &[String],
    ) -> Result<Option<Ruling>> {
        let Subject { after, before, .. } = self.claim.subject;
        let bears = |gap: &RereadRecord| {
            let record = &gap.entry.record;
            let is_cleared = record.get(Field::Outcome) == Some("cleared");
            let log = record.get(if is_cleared { Field::Target } else { Field::Channel });
            log.is_none_or(|channel| bearing.iter().any(|log| log.is_named(channel) || log.channel.is_none()))
        };
        let of = |outcome: &[&str], unless: &[&str]| {
            let [outcome, unless] =
                [outcome, unless].map(|words| words.iter().map(|&word| word.into()).collect());
            [Pattern { outcome, unless, ..Pattern::of(&[Kind::LogGap]) }]
        };
        for name in names {
            // Clearing a log later erases the period too, and a stop earlier may last into it.
            let sought = [
                (of(&["cleared"], &[]), after, None),
                (of(&[], &["cleared", "stopped"]), after, before),
                (of(&["stopped", "reduced"], &[]), None, before),
            ];
            for (patterns, after, before) in sought {
                let about = Subject { after, before, ..Subject::of([(Field::Host, name.as_str())]) };
                let gaps = self.search(Selection {
                    loosely: Some(Loosely::Possibly),
                    ..Selection::new(&patterns, about, MOST_GAPS)
                })?;
                let is_cut = gaps.len() == MOST_GAPS;
                for gap in gaps.into_iter().filter(|gap| is_cut || bears(gap)) {
                    if is_cut || !self.is_harmless_stop(&gap, denied, names)? {
                        let detail =
                            format!("{} shows that logs were cleared or interrupted", described(&gap.entry));
                        return Ok(Some(Ruling::short("log_gap", detail, vec![gap])));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Whether the system went down with its log, or the log was taking such events again before the period.
    fn is_harmless_stop(&self, gap: &RereadRecord, denied: &Rule, names: &[String]) -> Result<bool> {
        let record = &gap.entry.record;
        let is_reduced = record.get(Field::Outcome) == Some("reduced");
        let Some(stop) = record.time.filter(|_| is_reduced || record.get(Field::Outcome) == Some("stopped"))
        else {
            return Ok(false);
        };
        let just_after = stop.at.checked_add(SignedDuration::from_nanos(1)).unwrap_or(Timestamp::MAX);
        let turning =
            Pattern { outcome: vec!["shutdown".into(), "boot".into()], ..Pattern::of(&[Kind::Other]) };
        let shows_it_going = |kind: &Kind| {
            *kind != Kind::LogGap && (!is_reduced || denied.proving_kinds().any(|own| own == *kind))
        };
        let going = Vec::from_iter(Kind::ALL.iter().copied().filter(shows_it_going));
        for name in names {
            let mut about = Subject {
                after: Some(stop.at),
                before: stop.at.checked_add(LONGEST_SHUTDOWN).ok(),
                ..Subject::of([(Field::Host, name.as_str())])
            };
            if !is_reduced
                && !self.search(Selection::new(std::slice::from_ref(&turning), about.clone(), 1))?.is_empty()
            {
                return Ok(true);
            }
            (about.after, about.before) = (Some(just_after), self.claim.subject.after);
            about.fields.extend(record.get(Field::Channel).map(|channel| (Field::Channel, channel.into())));
            if about.after < about.before && !self.search(Selection::of(&going, about, 1))?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Why a cluster may hold more records of that host and period than were fetched.
    pub(super) fn doubting_cluster(
        &self,
        rule: &Rule,
        subject: &Subject,
        names: &[String],
    ) -> Option<Ruling> {
        let (searches, Subject { after, before, .. }) = (self.case.searches.as_ref()?, subject);
        let mut hosts = names.iter().map(|name| Some(&**name)).chain(names.is_empty().then_some(None));
        let scope = |host| Scope {
            host: host_in_cluster(rule, host).map(Into::into),
            after: *after,
            before: *before,
        };
        let why = hosts.find_map(|host| searches.shortfall(&scope(host)))?;
        let detail =
            format!("the cluster may hold more records of that host and period than were fetched: {why}");
        let next_step = Some(
            "run it again when every shard answers, or claim it of one host and a shorter period".into(),
        );
        Some(Ruling { next_step, ..Ruling::short("not_all_fetched", detail, Vec::new()) })
    }

    /// The first file that lost records, which may have been of this type and host.
    pub(super) fn doubting_loss(
        &self,
        rule: &Rule,
        logs: &[Log],
        names: &[String],
    ) -> Result<Option<Ruling>> {
        let bears = |log: &Log| {
            let is_usual = rule.kept_in.iter().flatten().any(|channel| log.is_named(channel));
            let may_take_it = log.channel.is_none() && log.kinds.contains(&Kind::Other)
                || log.is_named("syslog")
                || log.is_named("auditd");
            (is_usual
                || may_take_it
                || rule
                    .proving_kinds()
                    .chain(rule.traces.iter().copied())
                    .any(|kind| log.kinds.contains(&kind)))
                && (names.is_empty() || self.is_log_of(log, names, false))
        };
        let is_damaged = |held: &SourceSummary| {
            let mut own = logs
                .iter()
                .filter(|log| (&log.source, &log.member) == (&held.source, &held.reading.member))
                .peekable();
            held.reading.lost > 0
                && if own.peek().is_some() {
                    own.any(bears)
                } else {
                    names.is_empty() || !self.is_of_another_host(&held.source, names)
                }
        };
        Ok(self.case.inventory(self.materials)?.into_iter().find(is_damaged).map(|damaged| {
            let detail = format!("records of {} were lost, and it may have been one of them", damaged.name());
            Ruling::short("records_lost", detail, Vec::new())
        }))
    }

    pub(super) fn doubting_source(
        &self,
        denied: &Rule,
        logs: &[Log],
        names: &[String],
    ) -> Result<Option<Ruling>> {
        if let Some(loss) = self.doubting_loss(denied, logs, names)? {
            return Ok(Some(loss));
        }
        let (inventory, subject) = (self.case.inventory(self.materials)?, &self.claim.subject);
        let is_its = |held: &SourceSummary| !self.is_of_another_host(&held.source, names);
        let files = Vec::from_iter(
            clues(subject).into_iter().filter(|(field, _)| matches!(field, Field::Path | Field::Name)),
        );
        let is_the_file = |held: &&SourceSummary| {
            files.iter().any(|(_, name)| has_word(&folded(&held.name()), name))
                || held.sha256.is_some_and(|digest| subject.get(Field::Sha256) == Some(&digest.to_string()))
        };
        if let Some(held) = inventory.iter().filter(|held| is_its(held)).find(is_the_file) {
            let detail = format!("the collection itself holds {}", held.name());
            return Ok(Some(Ruling::short("not_excluded", detail, Vec::new())));
        }
        Ok(unread::all(&inventory, self.inputs, denied).find(|held| is_its(held)).map(|skipped| {
            let detail = format!("{} was not read, and may hold such a record", skipped.name());
            let next_step =
                "convert that file to a format that evlock reads, or move it out of the case if it is no log";
            Ruling { next_step: Some(next_step.into()), ..Ruling::short("source_unread", detail, Vec::new()) }
        }))
    }
}

/// The searches for a record that keeps the subject's absence in doubt, each with what such a record does.
fn doubts(denied: &Rule, subject: &Subject) -> Vec<(Selection, &'static str)> {
    let loosely = |patterns: &[Pattern], about: &Subject, how| Selection {
        loosely: Some(how),
        ..Selection::new(patterns, about.clone(), 1)
    };
    let too_little = "says too little to be ruled out";
    if denied.name == ANY_RECORD {
        let logged = Vec::from_iter(Kind::ALL.iter().copied().filter(|&kind| kind != Kind::Coverage));
        return vec![(
            loosely(&[Pattern::of(&logged)], subject, Loosely::Possibly),
            "has those values in another spelling, field or place",
        )];
    }
    // The other fields only narrow it: a program that ran is no sign of its connections.
    let is_the_thing =
        |field| denied.needs.iter().any(|any| any.contains(&field)) && !PARENTAL.contains(&field);
    let mut thing = subject.keeping(|field| field == Field::Host || is_the_thing(field));
    if clues(&thing.keeping(|field| field != Field::CommandLine))
        .iter()
        .any(|(field, _)| *field != Field::User)
    {
        thing = thing.keeping(|field| field != Field::CommandLine);
    }
    let traced = Subject { before: thing.before.filter(|_| !denied.lasts), ..thing.clone() };
    let patterns =
        |kinds: &mut dyn Iterator<Item = Kind>| Vec::from_iter(kinds.map(|kind| undecided(kind, denied)));
    let (proving, traces) = (candidates(denied), patterns(&mut denied.traces.iter().copied()));
    let is_left = |kind: &Kind| {
        *kind != Kind::Other
            && !OFF_THE_HOST.contains(kind)
            && !denied.proving_kinds().any(|own| own == *kind)
            && !denied.traces.contains(kind)
    };
    let mut all = vec![(loosely(&proving, subject, Loosely::Possibly), too_little)];
    if !clues(&thing).is_empty() {
        // What an account did is told by the typed fields, and its name stands in the paths of others' files too.
        if !denied.is_of_accounts() {
            all.push((loosely(&proving, &thing, Loosely::Elsewhere), "mentions it"));
            all.push((
                loosely(&patterns(&mut Kind::ALL.iter().copied().filter(is_left)), &traced, Loosely::Beside),
                "mentions it",
            ));
        }
        all.push((loosely(&traces, &traced, Loosely::Anywhere), "may be a trace of it"));
    } else if denied.is_of_accounts() {
        let begun = Vec::from_iter(traces.into_iter().filter(|pattern| pattern.kinds == [Kind::Session]));
        all.push((loosely(&begun, subject, Loosely::Possibly), "may be a trace of it"));
    }
    if denied.proving_kinds().any(|kind| matches!(kind, Kind::AccountChange | Kind::GroupChange))
        && let Some(name) = subject.get(Field::User).or(subject.get(Field::Group))
    {
        let mut command = subject.keeping(|field| field == Field::Host);
        command.contains.insert(Field::CommandLine, format!(" {}", user_parts(name).0));
        all.push((Selection::of(&[Kind::ProcessStart, Kind::Script], command, 1), "names it in a command"));
    }
    if denied.proving_kinds().eq([Kind::SignIn]) {
        for step in STEPS_OF_SIGNING_IN {
            let mut about = subject.clone();
            about.contains.insert(Field::Action, step.into());
            all.push((
                loosely(&[undecided(Kind::ApiCall, denied)], &about, Loosely::Possibly),
                "may be a step of signing in",
            ));
        }
    }
    all.push((
        loosely(&[undecided(Kind::Other, denied)], subject, Loosely::Mentioning),
        "is not understood, and may tell of it",
    ));
    all.retain(|(selection, _)| !selection.patterns.is_empty());
    all
}
