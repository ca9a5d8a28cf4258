//! Leads from a host's own logs: the events that a responder looks at first.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    ops::ControlFlow,
};

use evlock_artifacts::{Field, Kind, Time};
use evlock_core::Result;

use super::{Builder, MOST_FOR_AN_INDICATOR};
use crate::{
    Entry, Filter, Subject,
    claim::Claim,
    measure::{Bounds, Count},
    subject::address,
};

/// This many failures from one source look like guessing.
const MANY_FAILURES: u64 = 10;
const MOST_SEEN: usize = 2000;

/// Each type, with the fields of a record that its claim gives.
const LEADS: [(&str, &[Field]); 8] = [
    ("log_cleared", &[Field::Target, Field::User]),
    ("defence_disabled", &[Field::Target]),
    ("detected", &[Field::Target, Field::Path]),
    ("persistence", &[Field::Path, Field::Name, Field::Target]),
    ("service_installed", &[Field::Path, Field::Name, Field::Target]),
    ("account_created", &[Field::User]),
    ("group_member_added", &[Field::User, Field::Group]),
    ("privilege_use", &[Field::User, Field::Target]),
];

fn is_outside(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => !(ip.is_private() || ip.is_loopback() || ip.is_link_local() || ip.is_unspecified()),
        IpAddr::V6(ip) => {
            !(ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local() || ip.is_unspecified())
        }
    }
}

/// A hive lists all that Windows came with, so of its entries only the run keys and the latest are leads.
fn likeliest(entries: Vec<Entry>) -> Vec<Entry> {
    let is_listed = |entry: &Entry| {
        entry.record.kind != Kind::RegistrySet && entry.record.time.is_some_and(Time::is_bound)
    };
    let (mut listed, mut events): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_listed);
    listed.sort_by_key(|entry| std::cmp::Reverse(entry.record.time.map(|time| time.at)));
    events.extend(listed.into_iter().take(MOST_FOR_AN_INDICATOR));
    events
}

impl Builder<'_> {
    pub(super) fn hosts(&mut self) -> Result<()> {
        self.logons()?;
        for (kind, fields) in LEADS {
            for entry in likeliest(self.proofs(kind, &Subject::default(), MOST_SEEN)?) {
                // Setting up a machine installs these by the dozen.
                let is_driver = entry
                    .record
                    .get(Field::Path)
                    .is_some_and(|path| path.to_lowercase().contains(r"\drivers\"));
                if !is_driver && (kind != "service_installed" || !self.proves("persistence", &entry)) {
                    let mut subject = self.subject(&entry, fields);
                    // Windows gives a group's new member only by SID.
                    if let Some(id) = entry
                        .record
                        .get(Field::UserId)
                        .filter(|_| fields.contains(&Field::User) && !subject.has(Field::User))
                    {
                        subject.require(Field::User, id);
                    }
                    self.propose(kind, subject, Vec::new());
                }
            }
        }
        let (mut encoded, filter) =
            (Vec::new(), Filter { kinds: vec![Kind::ProcessStart], ..Filter::default() });
        self.index.each(&filter, false, &mut |entry| {
            encoded.extend(entry.record.whole.get("decoded_command").is_some().then_some(entry));
            if encoded.len() < MOST_FOR_AN_INDICATOR {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        for entry in encoded {
            let subject = self.subject(&entry, &[Field::Path, Field::Name, Field::User, Field::Pid]);
            if let Some(claim) = self.propose("executed", subject, vec![entry.id]) {
                claim.note = Some("It was given an encoded PowerShell command".into());
            }
        }
        Ok(())
    }

    /// Where a logon came from: its address, or else the name that the client gave.
    fn source_of(&self, logon: &Entry) -> Option<Subject> {
        let (mut source, record) = (self.subject(logon, &[]), &logon.record);
        let (field, value) = record
            .get(Field::Ip)
            .map(|ip| (Field::SourceIp, ip))
            .or(record.get(Field::Workstation).map(|name| (Field::Workstation, name)))?;
        source.require(field, value);
        Some(source)
    }

    /// Sources that guessed, and whoever got in from one of them or from outside.
    fn logons(&mut self) -> Result<()> {
        let (mut failures, mut successes) = (BTreeMap::<Subject, u64>::new(), BTreeSet::new());
        self.index.each(&Filter { kinds: vec![Kind::Logon], ..Filter::default() }, false, &mut |entry| {
            match (self.source_of(&entry), entry.record.get(Field::Outcome)) {
                (Some(source), Some("failed")) => *failures.entry(source).or_default() += entry.events(),
                (Some(source), Some("accepted")) => {
                    let who = self.subject(&entry, &[Field::User, Field::LogonType]);
                    successes.insert((source, who));
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        failures.retain(|_, count| *count >= MANY_FAILURES);
        let mut guessers = Vec::from_iter(&failures);
        guessers.sort_by_key(|(source, count)| {
            (!successes.iter().any(|(other, _)| other == *source), std::cmp::Reverse(**count))
        });
        for (source, &count) in guessers.into_iter().take(MOST_FOR_AN_INDICATOR) {
            if let Some(Claim { count: claimed, .. }) =
                self.propose("logon_failure", source.clone(), Vec::new())
            {
                *claimed =
                    Some(Count { bounds: Bounds { at_least: Some(count), at_most: None }, distinct: None });
            }
        }
        for (source, mut who) in successes {
            if failures.contains_key(&source)
                || source.get(Field::SourceIp).and_then(address).is_some_and(is_outside)
            {
                who.fields.extend(source.fields);
                self.propose("logon", who, Vec::new());
            }
        }
        Ok(())
    }
}
