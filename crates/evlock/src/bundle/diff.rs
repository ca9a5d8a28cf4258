//! `evlock bundle diff`: what changed between two runs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use evlock_core::{
    Digest, Result, Status,
    text::{shortened, shown},
};
use evlock_store::{Answer, Question};
use schemars::JsonSchema;
use serde::Serialize;

use super::{VerifyOptions, Walked, require_intact, verify::Contents};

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
    /// The sealed statuses that replay does not bear out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
}

/// Verifies both bundles, and compares them.
pub fn diff(before: impl AsRef<Path>, after: impl AsRef<Path>) -> Result<Difference> {
    let options = VerifyOptions::default();
    let (old, new) = (require_intact(before.as_ref(), &options)?, require_intact(after.as_ref(), &options)?);
    let mut difference = Difference { partial: !old.is_whole() || !new.is_whole(), ..Difference::default() };
    for (name, walked) in [("the first", &old), ("the second", &new)] {
        let differing = (0..walked.verification.claims.len()).filter(|&index| walked.differs(index));
        let caution = |index: usize| {
            Some(format!(
                "in {name}, claim {} was {}",
                walked.verification.claims[index].id,
                walked.caution(index)?.text
            ))
        };
        difference.cautions.extend(differing.filter_map(caution));
    }
    let [before, after] = [&old, &new].map(|walked| {
        HashMap::<&str, Status>::from_iter(
            walked.contents.verdict.claims.briefs().iter().map(|claim| (&*claim.id, claim.status)),
        )
    });
    let changes = |walked: &Walked| {
        let claims = &walked.contents.verdict.claims;
        let differing = claims
            .briefs()
            .iter()
            .enumerate()
            .filter(|(_, claim)| before.get(&*claim.id) != after.get(&*claim.id));
        Vec::from_iter(differing.map(|(index, claim)| ClaimChange {
            id: claim.id.to_string(),
            statement: walked.redaction.redactor.text(&claims.get(index).statement).into_owned(),
            before: before.get(&*claim.id).copied(),
            after: after.get(&*claim.id).copied(),
        }))
    };
    (difference.appeared, difference.changed) =
        changes(&new).into_iter().partition(|change| change.before.is_none());
    difference.went = changes(&old).into_iter().filter(|change| change.after.is_none()).collect();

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
        text.extend(self.cautions.iter().map(|caution| format!("caution: {}\n", shown(caution))));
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
