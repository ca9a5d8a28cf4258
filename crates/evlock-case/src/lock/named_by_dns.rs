//! Gives a connection the name that its host had just looked up.

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;
use jiff::SignedDuration;

use super::{Lock, MOST_TRIED, Ruling, described, lineage::event_time};
use crate::{Subject, casefile::RereadRecord, query::Selection, rules::Pattern, subject::key_spelling};

/// How long before a connection its look-up may lie.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);

impl Lock<'_> {
    pub(super) fn named_by_dns(&self) -> Result<Option<Ruling>> {
        let subject = &self.claim.subject;
        let connections = Vec::from_iter(
            self.rule.enough.iter().filter(|pattern| pattern.kinds == [Kind::Connection]).cloned(),
        );
        let Some(domain) = subject.get(Field::Domain).filter(|_| !connections.is_empty()) else {
            return Ok(None);
        };
        let answered = [Pattern { outcome: vec!["answered".into()], ..Pattern::of(&[Kind::Dns]) }];
        let mut asked =
            subject.keeping(|field| matches!(field, Field::Host | Field::Domain | Field::SourceIp));
        asked.after = asked.after.and_then(|after| after.checked_sub(LONGEST_WAIT).ok());
        for answer in self.search(Selection::new(&answered, asked, MOST_TRIED))? {
            let (record, Some(asked_at)) = (&answer.entry.record, event_time(&answer)) else { continue };
            let client = Subject::from_record(record, &[Field::Host, Field::SourceIp]);
            let is_other_name = |other: &RereadRecord| {
                other
                    .entry
                    .record
                    .all(Field::Domain)
                    .any(|name| key_spelling(Field::Domain, name) != key_spelling(Field::Domain, domain))
            };
            for ip in record
                .all(Field::Ip)
                .filter(|ip| subject.get(Field::Ip).is_none_or(|claimed| claimed == *ip))
                .take(MOST_TRIED)
            {
                let mut made = subject.keeping(|field| field != Field::Domain);
                client
                    .fields
                    .iter()
                    .for_each(|(&field, value)| _ = made.fields.entry(field).or_insert(value.clone()));
                made.require(Field::Ip, ip);
                made.after = made.after.max(Some(asked_at.at));
                made.before =
                    [made.before, asked_at.at.checked_add(LONGEST_WAIT).ok()].into_iter().flatten().min();
                for connection in self.offered(Selection::new(&connections, made, MOST_TRIED))? {
                    let is_same = |field| {
                        record.get(field).zip(connection.entry.record.get(field)).is_none_or(|(a, b)| a == b)
                    };
                    // One address serves many names.
                    let mut rivals = Subject {
                        after: asked_at.at.checked_sub(LONGEST_WAIT).ok(),
                        before: event_time(&connection).map(|time| time.at),
                        ..client.clone()
                    };
                    rivals.require(Field::Ip, ip);
                    if !client.fields.is_empty()
                        && is_same(Field::Pid)
                        && !is_other_name(&connection)
                        && !connection.entry.record.is_inbound()
                        && let rivals = self.search(Selection::new(&answered, rivals, MOST_TRIED))?
                        && rivals.len() < MOST_TRIED
                        && !rivals.iter().any(is_other_name)
                    {
                        let detail = format!(
                            "{} is to {ip}, which {} had just given for that name",
                            described(&connection.entry),
                            described(&answer.entry)
                        );
                        let mut ruling = self.met(detail, vec![connection, answer.clone()]);
                        ruling.caveats.push("that the connection asked for that name: it is joined to the look-up by address and time".into());
                        return Ok(Some(ruling));
                    }
                }
            }
        }
        Ok(None)
    }
}
