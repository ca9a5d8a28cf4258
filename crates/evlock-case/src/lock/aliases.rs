//! The other names of a claim's host and account, as the case's own records give them.

use std::collections::BTreeSet;

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;

use super::Lock;
use crate::{
    Subject,
    casefile::RereadRecord,
    compare::{lies_at, same_host},
    identity::{is_id, well_known},
    logs::Log,
    query::{Loosely, Selection},
    rules::Pattern,
};

const MOST_RENAMINGS: usize = 100;
/// A log under more names than this is of several machines.
const MOST_NAMES: usize = 8;
const MOST_TRIED_FOR_ID: usize = 50;

impl Lock<'_> {
    /// The names that the host had before or after, each with the record of the renaming.
    pub(super) fn former_names(&self) -> Result<Vec<(String, RereadRecord)>> {
        let Some(host) = self.claim.subject.get(Field::Host) else { return Ok(Vec::new()) };
        let renamed = Pattern { outcome: vec!["renamed".into()], ..Pattern::of(&[Kind::Other]) };
        let renamings = self.search(Selection::new(&[renamed], Subject::default(), MOST_RENAMINGS))?;
        let mut names = Vec::<(String, RereadRecord)>::new();
        for _ in 0..MOST_NAMES {
            for renaming in &renamings {
                let is_known = |name: &str| {
                    same_host(name, host) || names.iter().any(|(known, _)| same_host(known, name))
                };
                let [old, new] =
                    [Field::Target, Field::Mention].map(|field| renaming.entry.record.get(field));
                // Machines made from one image all had its name, so no name is followed forward from another's past.
                let other = match old.zip(new) {
                    Some((old, new)) if is_known(new) && !is_known(old) => old,
                    Some((old, new)) if same_host(old, host) && !is_known(new) => new,
                    _ => continue,
                };
                names.push((other.into(), renaming.clone()));
            }
        }
        Ok(names)
    }

    /// The host's name, and every other under which its records may stand.
    pub(super) fn host_names(&self, logs: &[Log]) -> Result<Vec<String>> {
        let host = self.claim.subject.get(Field::Host).unwrap_or_default();
        let is_declared = |log: &&Log| {
            log.channel.is_some()
                && self.case.hosts.declared_for(host).any(|place| lies_at(&log.source, place))
        };
        let declared = BTreeSet::from_iter(logs.iter().filter(is_declared).flat_map(|log| &log.hosts));
        let mut names = vec![host.to_owned()];
        let former = self.former_names()?.into_iter().map(|(name, _)| name);
        for name in
            former.chain(declared.iter().filter(|_| declared.len() <= MOST_NAMES).map(|&name| name.clone()))
        {
            if !names.iter().any(|known| same_host(known, &name)) {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// The SIDs or uids that the records give the claim's user. An account keeps its id when it is renamed.
    pub(super) fn user_ids(&self) -> Result<BTreeSet<String>> {
        let subject = &self.claim.subject;
        let Some(user) = subject.get(Field::User).filter(|user| !is_id(user) && well_known(user).is_none())
        else {
            return Ok(BTreeSet::new());
        };
        let with_id = Pattern {
            has: vec![vec![Field::UserId]],
            ..Pattern::of(&[Kind::Logon, Kind::AccountChange, Kind::PrivilegeUse])
        };
        let about = subject.at_any_time().keeping(|field| matches!(field, Field::User | Field::Host));
        let found = self.search(Selection::new(&[with_id], about, MOST_TRIED_FOR_ID))?;
        let ids = found.iter().filter_map(|found| found.entry.record.get(Field::UserId));
        Ok(ids.filter(|id| *id != user && well_known(id).is_none()).map(Into::into).collect())
    }

    /// Those ids, and the names that the account had before or after a renaming.
    pub(super) fn user_aliases(&self) -> Result<BTreeSet<String>> {
        let (mut aliases, subject) =
            (self.user_ids()?, self.claim.subject.at_any_time().keeping(|field| field == Field::User));
        let Some(user) = subject.get(Field::User) else { return Ok(aliases) };
        let renaming = Pattern { has: vec![vec![Field::Mention]], ..Pattern::of(&[Kind::AccountChange]) };
        for found in self.search(Selection {
            loosely: Some(Loosely::Possibly),
            ..Selection::new(&[renaming], subject.clone(), MOST_NAMES)
        })? {
            let names =
                [Field::User, Field::Mention].into_iter().filter_map(|field| found.entry.record.get(field));
            aliases.extend(names.filter(|name| *name != user).map(Into::into));
        }
        Ok(aliases)
    }
}
