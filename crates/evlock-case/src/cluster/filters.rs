//! Queries for a host and a period. They leave out only what is surely another host's or another time's, so a field
//! that the cluster analysed, cut or never indexed brings more records, and never fewer.

use std::collections::BTreeMap;

use evlock_artifacts::Field;
use evlock_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::{
    Scope,
    client::{Answer, Client},
    snapshot::path_of,
};
use crate::subject::{NETBIOS_LENGTH, address, key_spelling};

/// Where the readers find the host that an event names.
const OWN_HOSTS: &str = "winlog.computer_name Computer computer computer_name ComputerName MachineName Hostname hostname \
    _HOSTNAME System.Computer Event.System.Computer data.win.system.computer predecoder.hostname";
/// These may name the machine that only passed a line on.
const SHIPPERS: &str = "host host.name host.hostname";
const WAZUH_AGENT: &str = "agent.name";
const LINES: [&str; 4] = ["message", "full_log", "event.original", "xml_string"];
const TIMES: &str = "@timestamp timestamp datetime TimeCreated EventTime eventTime CreationTime createdDateTime published \
    System.TimeCreated.SystemTime Event.System.TimeCreated.#attributes.SystemTime data.win.system.systemTime";
const EVENT_IDS: &str = "winlog.event_id event.code EventID EventId event_id event_identifier System.EventID \
    Event.System.EventID data.win.system.eventID";
/// The events that bear on any later or earlier time: logs that were cleared, stopped or cut back, and new names.
const OF_ALL_TIMES: [&str; 7] = ["4", "104", "1100", "1102", "4719", "4781", "6011"];

#[derive(Deserialize)]
struct Capability {
    searchable: bool,
    /// Given if the field has another type elsewhere.
    indices: Option<Vec<String>>,
}

/// How the indices map the fields above: by name, and then by type.
#[derive(Deserialize)]
pub(super) struct IndexMapping {
    #[serde(default)]
    indices: Vec<String>,
    fields: BTreeMap<String, BTreeMap<String, Capability>>,
}

fn any(clauses: impl IntoIterator<Item = Value>) -> Value {
    match Vec::from_iter(clauses) {
        none if none.is_empty() => json!({ "match_none": {} }),
        clauses => json!({ "bool": { "should": clauses, "minimum_should_match": 1 } }),
    }
}

pub(super) fn all(clauses: impl IntoIterator<Item = Value>) -> Value {
    json!({ "bool": { "filter": Vec::from_iter(clauses) } })
}

fn not(clause: Value) -> Value {
    json!({ "bool": { "must_not": clause } })
}

fn exists(field: &str, capability: &Capability) -> Value {
    let exists = json!({ "exists": { "field": field } });
    capability
        .indices
        .as_ref()
        .map_or(exists.clone(), |indices| all([exists, json!({ "terms": { "_index": indices } })]))
}

/// Finds documents by one of a value's spellings, as far as the cluster's mapping lets it.
pub(super) fn having(spellings: &[String]) -> Value {
    any(spellings
        .iter()
        .map(|text| json!({ "multi_match": { "query": text, "type": "phrase", "lenient": true } })))
}

impl IndexMapping {
    pub fn of(client: &Client, index: &str) -> Result<Self> {
        let names = [OWN_HOSTS, SHIPPERS, WAZUH_AGENT, "manager.name", TIMES, EVENT_IDS]
            .into_iter()
            .flat_map(str::split_whitespace);
        let names = Vec::from_iter(names.map(|name| path_of(&format!("{name},{name}.keyword"))));
        let path = format!("{}/_field_caps?fields={}", path_of(index), names.join(","));
        let mapping = match client.ask(Method::GET, &path, None)? {
            Answer::Body(body) => serde_json::from_slice::<Self>(&body)
                .map_err(|_| "it does not answer as OpenSearch does".into()),
            Answer::Refused(status, reason) => {
                Err(format!("{index} cannot be searched ({status}: {reason})"))
            }
            Answer::TooLarge => Err(format!("{index} has too many indices")),
        };
        match mapping {
            Ok(mapping) if mapping.indices.is_empty() => {
                Err(client.failed(format!("no index matches {index}")))
            }
            mapping => mapping.map_err(|cause| client.failed(cause)),
        }
    }

    /// Each type that one of these fields has, but for objects.
    fn typed<'a>(&'a self, names: &'a str) -> impl Iterator<Item = (&'a str, &'a str, &'a Capability)> {
        let fields = names.split_whitespace().filter_map(|name| self.fields.get_key_value(name));
        let all =
            fields.flat_map(|(name, types)| types.iter().map(move |(kind, how)| (&**name, &**kind, how)));
        all.filter(|(_, kind, _)| *kind != "object")
    }

    /// The fields that hold the values of this one whole.
    fn exact(&self, name: &str) -> impl Iterator<Item = (String, &Capability)> {
        let whole = |field: String| {
            Some((field.clone(), self.fields.get(&field)?.get("keyword").filter(|how| how.searchable)?))
        };
        [name.into(), format!("{name}.keyword")].into_iter().filter_map(whole)
    }

    /// Nothing if the cluster cannot tell hosts apart. `addresses` are those declared for it.
    pub fn of_host(&self, host: &str, addresses: &[&str]) -> Option<Value> {
        let agent = if self.fields.contains_key("manager.name") { WAZUH_AGENT } else { "" };
        let (names, short) = (format!("{OWN_HOSTS} {SHIPPERS} {agent}"), key_spelling(Field::Host, host));
        let exact = Vec::from_iter(names.split_whitespace().flat_map(|name| self.exact(name)));
        // The cluster folds the case of ASCII alone.
        if exact.is_empty()
            || !host.is_ascii()
            || address(host).is_some()
            || self.typed(&names).any(|(.., how)| !how.searchable)
        {
            return None;
        }
        let start = if short.len() == NETBIOS_LENGTH { short.clone() } else { format!("{short}.") };
        let unnamed = [&["", "-", "N/A"], addresses].concat();
        let may_be_it = exact.iter().flat_map(|(field, _)| {
            [
                json!({ "term": { field: { "value": short, "case_insensitive": true } } }),
                json!({ "prefix": { field: { "value": start, "case_insensitive": true } } }),
                json!({ "terms": { field: unnamed } }),
                json!({ "regexp": { field: "[0-9.]+|.*:.*" } }),
            ]
        });
        let has_exact = |name: &str| any(self.exact(name).map(|(field, how)| exists(&field, how)));
        let is_only_analysed =
            self.typed(&names).map(|(name, _, how)| all([exists(name, how), not(has_exact(name))]));
        let names_none = |names: &str| not(any(names.split_whitespace().map(has_exact)));
        let in_line =
            json!({ "multi_match": { "query": short, "type": "phrase", "fields": LINES, "lenient": true } });
        Some(any(may_be_it
            .chain(is_only_analysed)
            .chain([names_none(&names), all([names_none(OWN_HOSTS), in_line])])))
    }

    /// Nothing if the scope has no bounds, or the cluster knows no times.
    pub fn of_period(&self, scope: &Scope) -> Option<Value> {
        let is_date = |(name, kind, how): &(&str, &str, &Capability)| {
            kind.starts_with("date") && how.searchable && self.fields[*name].len() == 1
        };
        let dates = Vec::from_iter(self.typed(TIMES).filter(is_date));
        scope.after.or(scope.before).filter(|_| !dates.is_empty())?;
        let [from, until] = [scope.after, scope.before].map(|bound| bound.map(|at| at.as_millisecond()));
        let within = dates.iter().map(|(name, ..)| json!({ "range": { *name: { "gte": from, "lte": until, "format": "epoch_millis" } } }));
        let undated = not(any(dates.iter().map(|(name, _, how)| exists(name, how))));
        let lasting = self
            .typed(EVENT_IDS)
            .filter(|(.., how)| how.searchable)
            .map(|(name, ..)| json!({ "terms": { name: OF_ALL_TIMES } }));
        Some(any(within.chain([undated]).chain(lasting)))
    }
}
