//! A record that would be proof alone, and that another record of the same event takes back.

use evlock_artifacts::{Field, Kind, Record};
use evlock_core::Result;
use jiff::SignedDuration;

use super::{Lock, described};
use crate::{
    Subject,
    casefile::RereadRecord,
    query::Selection,
    rules::{ANY_RECORD, Pattern, Rule},
};

/// How long sshd lets a login take.
const LONGEST_LOGIN: SignedDuration = SignedDuration::from_secs(120);

pub(super) struct Undercut {
    pub by: RereadRecord,
    pub detail: String,
}

/// Whether [`Lock::undercut`] looks at other records for this one.
pub(crate) fn may_be_taken_back(record: &Record) -> bool {
    let has = |field| record.get(field).is_some();
    match record.kind {
        Kind::Transfer => has(Field::Flow),
        Kind::FileStream => !has(Field::Target) && has(Field::Path),
        Kind::Logon => {
            record.get(Field::Outcome) == Some("accepted") && has(Field::Pid) && record.time.is_some()
        }
        _ => false,
    }
}

impl Lock<'_> {
    /// It searches the whole case, since a claim cannot cite its way past such a record.
    pub(super) fn undercut(&self, rule: &Rule, proof: &RereadRecord) -> Result<Option<Undercut>> {
        let record = &proof.entry.record;
        let sharing = |fields: &[Field]| Subject::from_record(record, fields);
        let (found, why) = match record.kind {
            _ if rule.name == ANY_RECORD || !may_be_taken_back(record) => return Ok(None),
            Kind::Transfer => {
                let flow = sharing(&[Field::Flow, Field::SourceIp, Field::Ip]);
                (
                    self.one(Kind::Request, &["failed", "blocked"], flow)?,
                    "the server refused a request on that connection",
                )
            }
            // Sysmon logs the file itself whichever stream is written.
            Kind::FileStream => {
                let mut file = sharing(&[Field::Host, Field::Path]);
                let stream = self.one(Kind::FileStream, &["other_stream", "unpacked"], file.clone())?;
                let stream = stream.filter(|stream| !rule.accepts(&stream.entry.record));
                file.require(Field::Target, "Zone.Identifier");
                let is_marked = stream.is_some()
                    && self
                        .one(Kind::FileStream, &[], file)?
                        .is_some_and(|mark| rule.accepts(&mark.entry.record));
                (
                    stream.filter(|_| !is_marked),
                    "the stream that was written is not the one that marks a download",
                )
            }
            Kind::Logon => {
                let mut attempt = sharing(&[Field::Host, Field::User, Field::Pid]);
                attempt.after = record.time.map(|time| time.at);
                attempt.before = attempt.after.and_then(|at| at.checked_add(LONGEST_LOGIN).ok());
                (self.one(Kind::Logon, &["failed"], attempt)?, "the same process then turned the user away")
            }
            _ => return Ok(None),
        };
        Ok(found.map(|by| {
            let detail = format!(
                "{} is not enough: {} shows that {why}",
                described(&proof.entry),
                described(&by.entry)
            );
            Undercut { by, detail }
        }))
    }

    /// Those of the records that nothing takes back.
    pub(super) fn standing(&self, rule: &Rule, proofs: &[RereadRecord]) -> Result<Vec<RereadRecord>> {
        let mut standing = Vec::new();
        for proof in proofs {
            standing.extend(self.undercut(rule, proof)?.is_none().then(|| proof.clone()));
        }
        Ok(standing)
    }

    fn one(&self, kind: Kind, outcomes: &[&str], about: Subject) -> Result<Option<RereadRecord>> {
        let outcome = outcomes.iter().map(|&word| word.into()).collect();
        Ok(self.search(Selection::new(&[Pattern { outcome, ..Pattern::of(&[kind]) }], about, 1))?.pop())
    }
}
