//! Records that lie in OpenSearch or Elasticsearch. The cluster only finds candidates: they are kept as a file of the
//! case, and pass the same lock as any other.

mod client;
mod fetch;
mod filters;
mod need;
mod snapshot;

pub use client::{Cluster, Credentials};
use evlock_artifacts::Field;
pub use fetch::{Fetched, fetch};
use jiff::Timestamp;
pub use need::Need;
pub(crate) use need::host_in_cluster;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::subject::key_spelling;

/// The bundle paths of what came from a cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterFiles {
    /// One hit on each line, each document once.
    pub hits: String,
    /// The [`Searches`] that found them.
    pub searches: String,
}

/// What was asked of a cluster, all at one point in time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Searches {
    pub nodes: Vec<String>,
    pub index: String,
    pub searches: Vec<Search>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Search {
    query: Value,
    /// Set if it asks for every record there, and not only for those that the cluster finds by their words.
    scope: Option<Scope>,
    /// How many the cluster counted, and how many it sent.
    total: u64,
    received: u64,
    /// Why some may be missing.
    flaw: Option<String>,
}

/// With no host, all; and with no bound, all time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub host: Option<String>,
    pub after: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

impl Scope {
    fn holds(&self, other: &Self) -> bool {
        let short = |host: &Option<String>| host.as_deref().map(|host| key_spelling(Field::Host, host));
        (self.host.is_none() || short(&self.host) == short(&other.host))
            && self.after <= other.after
            && self.before.is_none_or(|own| other.before.is_some_and(|before| before <= own))
    }
}

impl Searches {
    fn of<'a>(&'a self, wanted: &'a Scope) -> impl Iterator<Item = &'a Search> {
        self.searches.iter().filter(|search| search.scope.as_ref().is_some_and(|scope| scope.holds(wanted)))
    }

    /// Why the case may not hold every record that the cluster has in this scope.
    pub(crate) fn shortfall(&self, wanted: &Scope) -> Option<String> {
        let is_whole = |search: &Search| search.flaw.is_none() && search.received == search.total;
        let flaw = || {
            self.of(wanted)
                .find_map(|search| search.flaw.clone())
                .unwrap_or("they were not all asked for".into())
        };
        (!self.of(wanted).any(is_whole)).then(flaw)
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |search: &Search| {
            let host =
                search.scope.as_ref().and_then(|scope| scope.host.as_ref()).map(|host| format!(" of {host}"));
            Some(format!(
                "{}: not all records{} were fetched: {}",
                self.index,
                host.unwrap_or_default(),
                search.flaw.as_ref()?
            ))
        };
        Vec::from_iter(std::collections::BTreeSet::from_iter(self.searches.iter().filter_map(warning)))
    }
}
