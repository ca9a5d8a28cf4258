//! Brings what the claims need from a cluster into one file.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufWriter, Seek, Write},
    sync::Arc,
    time::Duration,
};

use evlock_artifacts::{Field, Record, Source};
use evlock_core::{Error, Evidence, Result};
use evlock_store::Meter;
use jiff::SignedDuration;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::{
    Cluster, Need, Scope, Search, Searches,
    client::Client,
    filters::{IndexMapping, all, having},
    snapshot::{Failure, Snapshot},
};
use crate::{Casefile, Entry, lock::may_be_taken_back, query::Selection};

/// A host with no more records than this is fetched whole, since its other times show its names and the span of its logs.
const FEW: u64 = 50_000;
const MOST_OF_HOST: u64 = 1_000_000;
const MOST_OF_FLEET: u64 = 100_000;
const MOST_CANDIDATES: u64 = 20_000;
/// More than any zone's offset, and enough to show that a log went on past the period.
const MARGIN: SignedDuration = SignedDuration::from_hours(24);
/// How many points in time are tried while shards fail. What the last one lacks is recorded.
const MOST_ATTEMPTS: u32 = 3;
const MOST_NAMES: usize = 8;

pub struct Fetched {
    /// It has no name, and is gone when dropped.
    pub hits: File,
    pub searches: Searches,
}

struct Attempt<'a> {
    snapshot: Snapshot<'a>,
    mapping: &'a IndexMapping,
    case: &'a Casefile,
    hits: BufWriter<File>,
    kept: FxHashSet<u128>,
    searches: Searches,
    /// Each old name of a host with its new one.
    renamings: BTreeSet<(String, String)>,
    /// Whether another point in time may have more.
    is_shaken: bool,
}

fn unwritten(error: std::io::Error) -> Error {
    Error::Unfinished(format!("cannot keep the cluster's hits in a temporary file: {error}"))
}

pub fn fetch(cluster: &Cluster, needs: &[Need], case: &Casefile, meter: &Meter) -> Result<Fetched> {
    let client = Client::new(cluster, meter)?;
    let mut attempts = 0;
    loop {
        std::thread::sleep(Duration::from_secs(2) * attempts);
        attempts += 1;
        let (is_last, mapping) = (attempts == MOST_ATTEMPTS, IndexMapping::of(&client, &cluster.index)?);
        let snapshot = match Snapshot::take(&client, &cluster.index)? {
            Ok(snapshot) => snapshot,
            Err(reason) if is_last => return Err(client.failed(reason)),
            Err(_) => continue,
        };
        let mut attempt = Attempt {
            is_shaken: snapshot.flaw.is_some(),
            snapshot,
            mapping: &mapping,
            case,
            hits: BufWriter::new(tempfile::tempfile().map_err(unwritten)?),
            kept: FxHashSet::default(),
            searches: Searches {
                nodes: cluster.nodes.clone(),
                index: cluster.index.clone(),
                searches: Vec::new(),
            },
            renamings: BTreeSet::new(),
        };
        for need in needs {
            if is_last || !attempt.is_shaken {
                attempt.meet(need)?;
            }
        }
        if is_last || !attempt.is_shaken {
            let mut hits = attempt.hits.into_inner().map_err(|error| unwritten(error.into_error()))?;
            hits.rewind().map_err(unwritten)?;
            return Ok(Fetched { hits, searches: attempt.searches });
        }
    }
}

fn records_of(line: &str, case: &Casefile) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    evlock_artifacts::read(
        &Source::alone(Arc::new(Evidence::loose("", line))),
        &case.options,
        &mut |record| {
            records.push(record);
            Ok(())
        },
    )?;
    Ok(records)
}

fn with_margin(scope: &Scope) -> Scope {
    Scope {
        host: scope.host.clone(),
        after: scope.after.and_then(|at| at.checked_sub(MARGIN).ok()),
        before: scope.before.and_then(|at| at.checked_add(MARGIN).ok()),
    }
}

impl Attempt<'_> {
    fn meet(&mut self, need: &Need) -> Result<()> {
        if !need.cited.is_empty() {
            self.search(json!({ "ids": { "values": need.cited } }), None, MOST_CANDIDATES, None)?;
        }
        let is_at_hand = self.searches.shortfall(&need.scope).is_none();
        match &need.proof {
            _ if need.is_only_cited => return Ok(()),
            Some(proof) if !is_at_hand && self.candidates(need, MOST_CANDIDATES, Some(proof))? => {
                return Ok(());
            }
            _ => {}
        }
        let mut names = vec![need.scope.host.clone()];
        let mut done = 0;
        while let Some(host) = names.get(done).filter(|_| done < MOST_NAMES).cloned() {
            self.whole(&Scope { host: host.clone(), ..need.scope.clone() })?;
            let is_it =
                |name: &str| host.as_deref().is_some_and(|host| crate::compare::same_host(host, name));
            let others = self
                .renamings
                .iter()
                .flat_map(|(old, new)| [(old, new), (new, old)])
                .filter(|(one, _)| is_it(one));
            names.extend(Vec::from_iter(
                others.map(|(_, other)| Some(other.clone())).filter(|other| !names.contains(other)),
            ));
            done += 1;
        }
        if need.proof.is_none() && self.searches.shortfall(&need.scope).is_some() {
            self.candidates(need, MOST_OF_FLEET, None)?;
        }
        Ok(())
    }

    fn filters(&self, scope: &Scope) -> impl Iterator<Item = Value> + use<> {
        let of_host = scope
            .host
            .as_deref()
            .and_then(|host| self.mapping.of_host(host, &Vec::from_iter(self.case.hosts.declared_for(host))));
        of_host.into_iter().chain(self.mapping.of_period(scope))
    }

    /// Fetches what the cluster finds by the words. Gives whether a proof is among it.
    fn candidates(&mut self, need: &Need, most: u64, proof: Option<&Selection>) -> Result<bool> {
        let query =
            all(self.filters(&with_margin(&need.scope)).chain(need.words.iter().map(|any| having(any))));
        Ok(!need.words.is_empty() && self.search(query, None, most, proof)?)
    }

    fn whole(&mut self, wanted: &Scope) -> Result<()> {
        let is_tried = |search: &Search| {
            search.received > 0 || search.flaw.is_none() || search.scope == Some(with_margin(wanted))
        };
        if self.searches.of(wanted).any(is_tried) {
            return Ok(());
        }
        let always = Scope { host: wanted.host.clone(), ..Scope::default() };
        let (of_all_time, _) = self.snapshot.count(&all(self.filters(&always)))?;
        let scope = if of_all_time <= FEW { always } else { with_margin(wanted) };
        let most = if scope.host.is_some() { MOST_OF_HOST } else { MOST_OF_FLEET };
        self.search(all(self.filters(&scope)), Some(scope), most, None).map(drop)
    }

    /// Gives whether it found the proof, and stops there.
    fn search(
        &mut self,
        query: Value,
        scope: Option<Scope>,
        most: u64,
        proof: Option<&Selection>,
    ) -> Result<bool> {
        let (total, mut failure) = self.snapshot.count(&query)?;
        let (mut received, mut is_proved, mut is_hollow) = (0, false, false);
        let mut left = most;
        if total > 0 && (total <= most || scope.is_none()) {
            let fetched = self.snapshot.each(&query, |hit| {
                left = left.saturating_sub(1);
                let Some(line) = hit.line() else {
                    is_hollow = true;
                    return Ok(false);
                };
                if self.kept.insert(hit.key()) {
                    self.hits.write_all(line.as_bytes()).map_err(unwritten)?;
                }
                let is_telling = proof.is_some() && !is_proved || line.contains("6011");
                for record in if is_telling { records_of(&line, self.case)? } else { Vec::new() } {
                    let names = record.get(Field::Target).zip(record.get(Field::Mention));
                    let names = names.filter(|_| record.get(Field::Outcome) == Some("renamed"));
                    self.renamings.extend(names.map(|(old, new)| (old.into(), new.into())));
                    let entry = Entry { id: String::new(), source: String::new(), record };
                    is_proved |= proof.is_some_and(|proof| proof.selects(&entry, &self.case.hosts))
                        && !may_be_taken_back(&entry.record);
                }
                Ok(!is_proved && left > 0)
            })?;
            (received, failure) = (fetched.0, failure.or(fetched.1));
        }
        let flaw = match failure {
            Some(Failure::Passing(reason)) => {
                self.is_shaken = true;
                Some(reason)
            }
            Some(Failure::Lasting(reason)) => Some(reason),
            None if is_hollow => Some("the index does not keep its documents' _source".into()),
            None if total > most => {
                Some(format!("there are {total}, and the limit is {most}; give a host, or a shorter period"))
            }
            None => (received != total).then(|| format!("the cluster counted {total}, and sent {received}")),
        };
        // Where a search by words for one proof falls short, all of the scope is asked for.
        let flaw = self.snapshot.flaw.clone().or(flaw).filter(|_| proof.is_none());
        self.searches.searches.push(Search { query, scope, total, received, flaw });
        Ok(is_proved)
    }
}
