//! `evlock bundle diff`: what changed between two runs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use evlock_core::{
    ClaimVerdict, Digest, Result, Status,
    text::{shortened, shown},
};
use evlock_store::{Answer, Question};
use schemars::JsonSchema;
use serde::Serialize;

use super::{VerifyOptions, require_intact, verify::Contents};

/// A claim that is in only one of the bundles, or has another status in the second.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ClaimChange {
    pub id: String,
    pub statement: String,
    pub before: Option<Status>,
    pub after: Option<Status>,
}

/// Evidence that is in only one of the bundles, or has other bytes in the second.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct EvidenceChange {
    pub source: String,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

/// What `bundle diff` found. Claims are matched by id, and evidence by the name it came under.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Difference {
    pub appeared: Vec<ClaimChange>,
    pub went: Vec<ClaimChange>,
    pub changed: Vec<ClaimChange>,
    pub evidence: Vec<EvidenceChange>,
    /// Whether either bundle could be verified only in part, so that its statuses are only its own word.
    pub partial: bool,
}

/// Verifies both bundles, and compares them.
pub fn diff(before: impl AsRef<Path>, after: impl AsRef<Path>) -> Result<Difference> {
    let options = VerifyOptions::default();
    let (old, new) = (require_intact(before.as_ref(), &options)?, require_intact(after.as_ref(), &options)?);
    let mut difference = Difference { partial: !old.is_whole() || !new.is_whole(), ..Difference::default() };
    let statuses = |contents: &Contents| -> HashMap<String, Status> {
        contents.verdict.claims.iter().map(|claim| (claim.id.clone(), claim.status)).collect()
    };
    let (old_statuses, new_statuses) = (statuses(&old.contents), statuses(&new.contents));
    let change = |claim: &ClaimVerdict| ClaimChange {
        id: claim.id.clone(),
        statement: claim.statement.clone(),
        before: old_statuses.get(&claim.id).copied(),
        after: new_statuses.get(&claim.id).copied(),
    };
    let differing =
        new.contents.verdict.claims.iter().map(change).filter(|change| change.before != change.after);
    (difference.appeared, difference.changed) = differing.partition(|change| change.before.is_none());
    difference.went =
        old.contents.verdict.claims.iter().map(change).filter(|change| change.after.is_none()).collect();

    let (old, new) = (digests(&old.contents), digests(&new.contents));
    for question in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.get(question).copied(), new.get(question).copied());
        if let Question::File { path, .. } = question
            && before != after
        {
            difference.evidence.push(EvidenceChange { source: path.clone(), before, after });
        }
    }
    Ok(difference)
}

fn digests(contents: &Contents) -> BTreeMap<&Question, Digest> {
    let found = contents.record.lookups.iter().filter_map(|lookup| match &lookup.answer {
        Answer::Found(record) => Some((&lookup.question, record.sha256)),
        _ => None,
    });
    found.collect()
}

impl Difference {
    /// For a terminal.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (word, changes) in
            [("appeared", &self.appeared), ("went", &self.went), ("changed", &self.changed)]
        {
            for change in changes {
                let statuses: Vec<_> =
                    change.before.iter().chain(&change.after).map(|status| status.as_str()).collect();
                let statement = shown(&change.statement);
                text += &format!(
                    "{word:<8} {} ({}): {}\n",
                    shown(&change.id),
                    statuses.join(" -> "),
                    shortened(&statement, 100)
                );
            }
        }
        for EvidenceChange { source, before, after } in &self.evidence {
            let [before, after] =
                [before, after].map(|digest| digest.map_or("absent".into(), |digest| digest.short(12)));
            text += &format!("evidence {} ({before} -> {after})\n", shown(source));
        }
        if self.partial {
            text += "note: a bundle could be verified only in part, so its statuses are only its own word\n";
        }
        let [appeared, went, changed] = [&self.appeared, &self.went, &self.changed].map(Vec::len);
        text + &format!(
            "claims: {appeared} appeared, {went} went, {changed} changed status; evidence: {} changed\n",
            self.evidence.len()
        )
    }
}
