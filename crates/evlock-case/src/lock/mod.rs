//! The evidence lock: does this kind of record prove this type of claim about this subject?

mod absence;
mod aliases;
mod coverage;
mod doubts;
mod lineage;
mod measures;
mod named_by_dns;
mod shortfall;
mod spanning;
mod undercut;
mod unread;
mod vague;

use std::collections::BTreeSet;

use evlock_artifacts::Field;
use evlock_core::{Digest, Materials, Result};
pub(crate) use undercut::may_be_taken_back;

use crate::{
    Casefile, Entry, Subject,
    casefile::RereadRecord,
    claim::Claim,
    compare::Comparison,
    query::Selection,
    rules::{Method, Rule},
};

/// How many records of one kind are bound to a claim that cites none.
const MOST_BOUND: usize = 3;
/// How many are tried where the first fit only with a caveat, or are taken back by another record.
const MOST_TRIED: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    Yes,
    /// The code says what is missing.
    NotShown(&'static str),
    No,
}

pub(crate) struct Ruling {
    pub holds: Holds,
    pub detail: String,
    /// What proves the claim or its contrary, or else what comes nearest.
    pub rereads: Vec<RereadRecord>,
    pub caveats: Vec<String>,
    pub warnings: Vec<String>,
    pub weaker: Option<Claim>,
    /// What the records add to the claim's sentence.
    pub addition: Option<String>,
    /// A better next step than to find the artifact that the rule names.
    pub next_step: Option<String>,
}

impl Ruling {
    fn new(holds: Holds, detail: String, rereads: Vec<RereadRecord>) -> Self {
        Self {
            holds,
            detail,
            rereads,
            caveats: Vec::new(),
            warnings: Vec::new(),
            weaker: None,
            addition: None,

            next_step: None,
        }
    }

    fn short(code: &'static str, detail: String, near: Vec<RereadRecord>) -> Self {
        Self::new(Holds::NotShown(code), detail, near)
    }
}

pub(crate) struct Lock<'a> {
    pub case: &'a Casefile,
    pub materials: &'a dyn Materials,
    pub claim: &'a Claim,
    pub rule: &'a Rule,
    /// With none, the lock searches.
    pub cited: &'a [RereadRecord],
    /// The digests of the run's own inputs.
    pub inputs: &'a BTreeSet<Digest>,
}

impl Lock<'_> {
    pub fn try_it(&self) -> Result<Ruling> {
        let subject = &self.claim.subject;
        if let Some(any) =
            self.rule.lacking(subject).filter(|_| !self.rule.or_evidence || self.cited.is_empty())
        {
            let wanted = any
                .iter()
                .map(|&field| format!("`{}`", if field == Field::Detail { "where" } else { field.as_str() }))
                .collect::<Vec<_>>()
                .join(" or ");
            let detail = format!(
                "it does not say what it is about: a claim of the type {} needs {wanted}",
                self.rule.name
            );
            let next_step = Some(format!("add {wanted} to the claim"));
            return Ok(Ruling { next_step, ..Ruling::short("no_subject", detail, self.cited.to_vec()) });
        }
        match self.rule.method {
            Method::Absence => self.absence(),
            _ => self.measured(),
        }
    }

    /// The claim of one event, under any name of its host.
    fn event(&self) -> Result<Ruling> {
        let try_it = |lock: &Lock| {
            if self.rule.method == Method::Lineage { lock.lineage() } else { lock.one_record() }
        };
        let ruling = try_it(self)?;
        if ruling.holds == Holds::Yes {
            return Ok(ruling);
        }
        let try_as = |field, name: &str, caveat| {
            let mut claim = self.claim.clone();
            claim.subject.require(field, name);
            let mut other = try_it(&Lock { claim: &claim, ..*self })?;
            other.caveats.push(caveat);
            Ok(Some(other).filter(|other| other.holds == Holds::Yes))
        };
        for (name, renaming) in self.former_names()? {
            let caveat = format!("that no other machine was called {name}, as this one was at another time");
            if let Some(mut other) = try_as(Field::Host, &name, caveat)? {
                other.rereads.push(renaming);
                return Ok(other);
            }
        }
        match &Vec::from_iter(self.user_ids()?)[..] {
            // A uid is given out again, and a SID never.
            [sid] if sid.starts_with("S-") => {
                let caveat = format!("what the account was called then: it is known by its SID, {sid}");
                Ok(try_as(Field::User, sid, caveat)?.unwrap_or(ruling))
            }
            _ => Ok(ruling),
        }
    }

    fn one_record(&self) -> Result<Ruling> {
        let (rule, subject) = (self.rule, &self.claim.subject);
        let fitting = self.proofs(rule, subject, MOST_BOUND)?;
        let Some(first) = fitting.first() else {
            return match self.named_by_dns()? {
                Some(ruling) => Ok(ruling),
                None => self.entry_alone()?.map_or_else(|| self.shortfall(), Ok),
            };
        };
        let mut proofs = self.standing(rule, &fitting)?;
        if proofs.is_empty() {
            proofs = self.standing(rule, &self.proofs(rule, subject, MOST_TRIED)?)?;
            proofs.truncate(MOST_BOUND);
        }
        if let Some(proof) = proofs.first() {
            return Ok(self.met(described(&proof.entry) + " confirms every field of the claim", proofs));
        }
        match self.undercut(rule, first)? {
            Some(undercut) => {
                Ok(Ruling::short("taken_back", undercut.detail, vec![first.clone(), undercut.by]))
            }
            None => self.shortfall(),
        }
    }

    /// An entry that starts on demand is a foothold still, and is supported in words that say no more.
    fn entry_alone(&self) -> Result<Option<Ruling>> {
        let subject = &self.claim.subject;
        for rule in self
            .rule
            .of_entry
            .iter()
            .filter(|_| self.rule.is_about_entry(subject))
            .filter_map(|name| self.case.rules.get(name))
        {
            let mut proofs = self.proofs(rule, subject, MOST_BOUND)?;
            proofs.retain(|proof| {
                matches!(proof.entry.record.get(Field::Outcome), Some("on_demand" | "unknown"))
            });
            if let Some(first) = proofs.first() {
                let how = if first.entry.record.get(Field::Outcome) == Some("on_demand") {
                    "to start on demand"
                } else {
                    "with no word of how it starts"
                };
                let mut ruling =
                    self.met(described(&first.entry) + " confirms every field of the claim", proofs);
                ruling.caveats.insert(0, format!("that it starts with the system: it was made {how}"));
                return Ok(Some(Ruling { addition: Some(format!(", {how}")), ..ruling }));
            }
        }
        Ok(None)
    }

    fn compare(&self, subject: &Subject, reread: &RereadRecord) -> Comparison {
        Comparison::of(subject, &reread.entry, &self.case.hosts)
    }

    fn search(&self, selection: Selection) -> Result<Vec<RereadRecord>> {
        self.case.select(selection, self.materials)
    }

    /// Among the cited records if there are any, and else in the whole case.
    fn offered(&self, selection: Selection) -> Result<Vec<RereadRecord>> {
        if self.cited.is_empty() {
            return self.search(selection);
        }
        Ok(self
            .cited
            .iter()
            .filter(|cited| selection.selects(&cited.entry, &self.case.hosts))
            .cloned()
            .collect())
    }

    fn proofs(&self, rule: &Rule, subject: &Subject, most: usize) -> Result<Vec<RereadRecord>> {
        self.offered(enough_for(rule, subject, most))
    }

    fn met(&self, detail: String, rereads: Vec<RereadRecord>) -> Ruling {
        let subject = &self.claim.subject;
        let mut caveats: Vec<_> =
            rereads.first().map(|first| self.compare(subject, first).caveats).unwrap_or_default();
        caveats.extend(rereads.first().and_then(|first| self.rule.left_open_by(&first.entry.record)));
        let unchecked =
            self.claim.ignored.iter().chain(self.rule.optional.iter().filter(|&&field| subject.has(field)));
        caveats.extend(
            unchecked.map(|field| format!("the claim's {}, which has no bearing on it", field.as_str())),
        );
        if subject.has(Field::Name)
            && !subject.has(Field::Path)
            && !crate::subject::HASHES.iter().any(|&hash| subject.has(hash))
        {
            caveats.push("which file of that name it was: the claim gives no path or hash".into());
        }
        caveats.extend(self.rule.leaves_open.clone());
        Ruling { caveats, ..Ruling::new(Holds::Yes, detail, rereads) }
    }
}

pub(crate) fn enough_for(rule: &Rule, subject: &Subject, most: usize) -> Selection {
    Selection { optional: rule.optional.clone(), ..Selection::new(&rule.enough, subject.clone(), most) }
}

/// `the download record ev-… (complete, on WS-17, 2024-03-01T09:30:00Z)`.
fn described(entry: &Entry) -> String {
    let get = |field| entry.record.get(field);
    let event = get(Field::EventId).map(|id| format!("event {id}"));
    let parts = [
        event,
        get(Field::Outcome).map(|word| word.replace('_', " ")),
        get(Field::Host).map(|host| format!("on {host}")),
        entry.time(),
    ];
    let parts = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let named = format!(
        "the {} record {}",
        entry.record.kind.as_str().replace('_', " "),
        get(Field::Alias).unwrap_or(&entry.id)
    );
    if parts.is_empty() { named } else { format!("{named} ({parts})") }
}
