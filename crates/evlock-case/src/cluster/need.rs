//! Which of a cluster's records a claim or a search can depend on.

use evlock_artifacts::{Field, Kind};

use super::Scope;
use crate::{
    Casefile, Filter, Subject,
    claim::Claim,
    lock::enough_for,
    query::Selection,
    rules::{Method, Rule},
    subject::{file_name, user_parts},
};

#[derive(Default)]
pub struct Need {
    pub(super) scope: Scope,
    /// A candidate has one spelling from each list.
    pub(super) words: Vec<Vec<String>>,
    /// Set if one such record settles it.
    pub(super) proof: Option<Selection>,
    /// Whether it rests on nothing but what it cites.
    pub(super) is_only_cited: bool,
    /// The ids of documents that are cited.
    pub(super) cited: Vec<String>,
}

/// A tenant's name stands in none of its records.
pub(crate) fn host_in_cluster<'a>(rule: &Rule, host: Option<&'a str>) -> Option<&'a str> {
    host.filter(|_| !rule.proving_kinds().all(Kind::is_of_cloud))
}

fn words(subject: &Subject) -> Vec<Vec<String>> {
    let spellings = |(field, value): (&Field, &String)| match field {
        Field::Host
        | Field::Port
        | Field::Protocol
        | Field::LogonType
        | Field::Method
        | Field::Pid
        | Field::ParentPid => None,
        Field::User | Field::Actor | Field::Group => Some(vec![value.clone(), user_parts(value).0.into()]),
        _ => Some(vec![value.clone(), file_name(value).into()]),
    };
    let own = subject.conditions.values().map(|condition| condition.values().into());
    subject
        .fields
        .iter()
        .filter_map(spellings)
        .chain(subject.contains.values().map(|text| vec![text.clone()]))
        .chain(own)
        .collect()
}

impl Need {
    fn of_subject(subject: &Subject, host: Option<&str>) -> Self {
        let scope = Scope { host: host.map(Into::into), after: subject.after, before: subject.before };
        Self { scope, words: words(subject), ..Self::default() }
    }

    pub fn of_filter(filter: &Filter) -> Self {
        let mut need = Self::of_subject(&filter.subject, filter.subject.get(Field::Host));
        need.words.extend(filter.words.iter().map(|word| vec![word.clone()]));
        need.words.extend(Some(filter.any_words.clone()).filter(|any| !any.is_empty()));
        Self { cited: filter.words.clone(), ..need }
    }

    /// One for the claim, and one for each that is said to follow.
    pub fn of_claim(claim: &Claim, case: &Casefile) -> Vec<Self> {
        let chain = std::iter::successors(Some(claim), |claim| claim.then.as_deref())
            .filter(|claim| claim.errors.is_empty());
        let need = |link: &Claim| {
            let rule = link
                .denied(&case.rules)
                .or(link.rule(&case.rules))
                .filter(|rule| rule.method != Method::Approval);
            let mut need = match rule {
                Some(rule) => Self::of_event(link, rule, claim.then.is_none()),
                None => Self { is_only_cited: true, ..Self::default() },
            };
            need.cited.clone_from(&link.evidence);
            need
        };
        chain.map(need).collect()
    }

    fn of_event(claim: &Claim, rule: &Rule, is_alone: bool) -> Self {
        let mut need =
            Self::of_subject(&claim.subject, host_in_cluster(rule, claim.subject.get(Field::Host)));
        if claim.first.is_some() || claim.last.is_some() || claim.of.is_some() && rule.lasts {
            (need.scope.after, need.scope.before) = (None, None);
        }
        need.scope.before.take_if(|_| claim.duration.is_some());
        let is_of_one_record =
            is_alone && claim.of.is_none() && !claim.is_measured() && rule.method == Method::Record;
        Self { proof: is_of_one_record.then(|| enough_for(rule, &claim.subject, 1)), ..need }
    }
}
