//! One point in time of a cluster's indices, and its hits page by page.

use evlock_core::{Cause, Digest, Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use ureq::http::Method;

use super::client::{Answer, Client};

const KEEP_ALIVE: &str = "10m";
const PAGE: u64 = 1000;
const IN_A_PATTERN: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'*').remove(b',').remove(b'-').remove(b'_').remove(b':');
/// OpenSearch's and Elasticsearch's paths for a point in time, and their names for its id.
const DIALECTS: [(&str, &str); 2] = [("_search/point_in_time", "pit_id"), ("_pit", "id")];

pub(super) struct Snapshot<'a> {
    client: &'a Client<'a>,
    dialect: (&'static str, &'static str),
    id: String,
    /// Why it lacks some of the indices' records.
    pub flaw: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts {
    total: u64,
    successful: u64,
    failed: u64,
}

#[derive(Deserialize)]
struct Page<'a> {
    pit_id: Option<String>,
    #[serde(default)]
    timed_out: bool,
    #[serde(default)]
    terminated_early: bool,
    #[serde(rename = "_shards")]
    shards: Parts,
    #[serde(rename = "_clusters", default)]
    clusters: Parts,
    #[serde(borrow)]
    hits: Hits<'a>,
}

#[derive(Deserialize)]
struct Hits<'a> {
    #[serde(default)]
    total: Value,
    #[serde(borrow)]
    hits: Vec<Hit<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Hit<'a> {
    #[serde(rename = "_index")]
    index: String,
    #[serde(rename = "_id")]
    id: String,
    #[serde(rename = "_source", borrow)]
    source: Option<&'a RawValue>,
    #[serde(default)]
    sort: Vec<i64>,
}

impl Hit<'_> {
    pub fn key(&self) -> u128 {
        u128::from_str_radix(&Digest::of(format!("{}/{}", self.index, self.id)).short(32), 16)
            .unwrap_or_default()
    }

    /// The document as it was sent, but on one line.
    pub fn line(&self) -> Option<String> {
        let source = self.source?.get().replace(['\n', '\r'], " ");
        Some(format!(
            "{{\"_index\":{},\"_id\":{},\"_source\":{source}}}\n",
            json!(self.index),
            json!(self.id)
        ))
    }
}

impl Parts {
    fn flaw(&self, name: &str) -> Option<String> {
        let missing = self.failed.max(self.total.saturating_sub(self.successful));
        (missing > 0).then(|| format!("{missing} of {} {name} did not answer", self.total))
    }
}

/// Why a search ended short.
pub(super) enum Failure {
    /// A new point in time may do better.
    Passing(String),
    Lasting(String),
}

pub(super) fn path_of(index: &str) -> String {
    utf8_percent_encode(index, IN_A_PATTERN).to_string()
}

impl<'a> Snapshot<'a> {
    /// The inner error says why the cluster cannot give one just now.
    pub fn take(client: &'a Client<'a>, index: &str) -> Result<Result<Self, Cause>> {
        // A closed index would be passed over in silence, unless it is asked for and refused.
        let mut refusals = Vec::new();
        for dialect @ (path, id) in DIALECTS {
            match client.ask(
                Method::POST,
                &format!("{}/{path}?keep_alive={KEEP_ALIVE}&expand_wildcards=open,closed", path_of(index)),
                None,
            )? {
                Answer::Body(body) => {
                    let answer = serde_json::from_slice::<Value>(&body).unwrap_or_default();
                    let flaw =
                        Parts::deserialize(&answer["_shards"]).ok().and_then(|shards| shards.flaw("shards"));
                    if let Some(id) = answer[id].as_str() {
                        return Ok(Ok(Self { client, dialect, id: id.into(), flaw }));
                    }
                }
                Answer::Refused(500.., reason) => return Ok(Err(reason.into())),
                Answer::Refused(status, reason) => refusals.push(format!("{status}: {reason}")),
                Answer::TooLarge => {}
            }
        }
        Err(client.failed(format!(
            "it gives no point in time for {index} ({}); that needs OpenSearch 2.4 or Elasticsearch 7.10, and the right to make one",
            refusals.join("; ")
        )))
    }

    /// Gives `visit` the page, and says if it lacks anything. Nothing if it is too large.
    fn page(
        &mut self,
        mut request: Value,
        visit: impl FnOnce(Hits) -> Result<()>,
    ) -> Result<Option<Option<Failure>>> {
        request["pit"] = json!({ "id": self.id, "keep_alive": KEEP_ALIVE });
        let body = match self.client.ask(Method::POST, "_search", Some(&request))? {
            Answer::Body(body) => body,
            Answer::TooLarge => return Ok(None),
            Answer::Refused(status @ (400 | 403), reason) => {
                return Ok(Some(Some(Failure::Lasting(format!("{status}: {reason}")))));
            }
            Answer::Refused(status, reason) => {
                return Ok(Some(Some(Failure::Passing(format!("{status}: {reason}")))));
            }
        };
        let page: Page = serde_json::from_slice(&body)
            .map_err(|cause| self.client.failed(format!("its answer is no page of hits: {cause}")))?;
        let is_cut = page.timed_out || page.terminated_early;
        let flaw = page
            .shards
            .flaw("shards")
            .or(page.clusters.flaw("clusters"))
            .or(is_cut.then(|| "the search was cut short".into()));
        self.id = page.pit_id.unwrap_or(std::mem::take(&mut self.id));
        visit(page.hits)?;
        Ok(Some(flaw.map(Failure::Passing)))
    }

    pub fn count(&mut self, query: &Value) -> Result<(u64, Option<Failure>)> {
        let mut total = None;
        let failure = self.page(json!({ "query": query, "size": 0, "track_total_hits": true }), |hits| {
            total = hits.total["value"].as_u64().filter(|_| hits.total["relation"] == "eq");
            Ok(())
        })?;
        let inexact = || total.is_none().then(|| Failure::Lasting("the cluster gave no exact total".into()));
        Ok((total.unwrap_or(0), failure.flatten().or_else(inexact)))
    }

    /// Visits each hit once, page by page until `visit` has given false. Gives their number.
    pub fn each(
        &mut self,
        query: &Value,
        mut visit: impl FnMut(&Hit) -> Result<bool>,
    ) -> Result<(u64, Option<Failure>)> {
        let mut request = json!({ "query": query, "sort": ["_doc"], "track_total_hits": false });
        let (mut seen, mut size, mut failure) = (FxHashSet::default(), PAGE, None);
        loop {
            request["size"] = size.into();
            let (known, mut last, mut goes_on) = (seen.len(), Vec::new(), true);
            let read = self.page(request.clone(), |Hits { hits, .. }| {
                for hit in hits.iter().filter(|hit| seen.insert(hit.key())) {
                    goes_on &= visit(hit)?;
                }
                last = hits
                    .last()
                    .filter(|_| hits.len() as u64 == size)
                    .map(|hit| hit.sort.clone())
                    .unwrap_or_default();
                Ok::<_, Error>(())
            })?;
            match read {
                None if size > 10 => size /= 10,
                None => {
                    return Ok((
                        seen.len() as u64,
                        Some(Failure::Lasting("its documents are too large".into())),
                    ));
                }
                Some(flaw) if last.is_empty() || !goes_on || seen.len() == known => {
                    return Ok((seen.len() as u64, failure.or(flaw)));
                }
                Some(flaw) => {
                    // Each shard numbers its own documents, and only Elasticsearch adds a second value to part them.
                    if let [number] = &mut last[..] {
                        *number -= 1;
                    }
                    (request["search_after"], failure) = (json!(last), failure.or(flaw));
                }
            }
        }
    }
}

impl Drop for Snapshot<'_> {
    /// It would lapse by itself, so a failure here does no harm.
    fn drop(&mut self) {
        let (path, name) = self.dialect;
        let id = if name == "id" { json!(self.id) } else { json!([self.id]) };
        let _ = self.client.once(&Method::DELETE, path, Some(&json!({ name: id })));
    }
}
