//! Link 1, second half: the core files are there, well formed, and from one run.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use evlock_core::{Digest, Policy, Verdict};
use evlock_store::bundle::{Bundle, CLAIM, ENVIRONMENT, Environment, Manifest, PLAN, POLICY, TRACE, VERDICT};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Listing, Notes};
use crate::{
    VERSION,
    bundle::Link,
    record::{Claims, Event, OfRun, Plan, Record},
};

const LARGEST_CORE_FILE: u64 = 2 << 30;

/// The core files as the bundle gives them. Nothing in them is believed yet.
pub(crate) struct Contents {
    pub record: Record,
    pub verdict: Verdict,
    /// The entries of `claim.json`.
    pub understood: Vec<Value>,
    pub events: Vec<Event>,
    pub environment: Environment,
    /// Whether this version, with these checks, wrote it; every byte must then be reproduced.
    pub same_version: bool,
}

impl Contents {
    pub fn read(bundle: &Bundle, listing: &Listing, manifest: &Manifest, notes: &mut Notes) -> Option<Self> {
        let mut reader = Reader { bundle, listing, run_id: &manifest.run_id, notes };
        let claims = reader.one::<Claims<Value>>(CLAIM);
        let environment = reader.one::<Environment>(ENVIRONMENT);
        let plan = reader.one::<Plan>(PLAN);
        let policy = reader.one::<Policy>(POLICY);
        let events = reader.parse(TRACE, |bytes| {
            let lines: Vec<OfRun<Event>> =
                serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>()?;
            Ok(lines.into_iter().map(|line| (line.run_id, line.body)).unzip::<_, _, _, Vec<_>>())
        });
        let verdict = reader.parse(VERDICT, |bytes| {
            serde_json::from_slice(bytes).map(|verdict: Verdict| (vec![verdict.run_id.clone()], verdict))
        });
        let (claims, plan, events) = (claims?, plan?, events?);
        let lookups = events
            .iter()
            .filter_map(|event| if let Event::Lookup(lookup) = event { Some(lookup.clone()) } else { None });
        Some(Self {
            same_version: manifest.tool_version == VERSION && plan.checks == plan.settings.checks(),
            record: Record {
                tool_version: manifest.tool_version.clone(),
                inputs: claims.inputs,
                passed_over: claims.passed_over,
                plan,
                policy: policy?,
                lookups: lookups.collect(),
            },
            verdict: verdict?,
            understood: claims.claims,
            events,
            environment: environment?,
        })
    }

    /// For each file, the claims that were read from it or rest on it.
    pub fn dependants(&self) -> BTreeMap<&str, Vec<String>> {
        let mut dependants = BTreeMap::<_, Vec<String>>::new();
        for claim in &self.verdict.claims {
            for path in
                claim.evidence.iter().chain(claim.spans().map(|span| &span.evidence)).chain([&claim.original])
            {
                let ids = dependants.entry(path.as_str()).or_default();
                if ids.last() != Some(&claim.id) {
                    ids.push(claim.id.clone());
                }
            }
        }
        dependants
    }
}

struct Reader<'a> {
    bundle: &'a Bundle,
    listing: &'a Listing,
    run_id: &'a str,
    notes: &'a mut Notes,
}

impl Reader<'_> {
    fn one<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        self.parse(name, |bytes| {
            serde_json::from_slice(bytes).map(|file: OfRun<T>| (vec![file.run_id], file.body))
        })
    }

    /// `parse` gives the runs that the file names, and its content. A file that is missing or was
    /// changed is left for the `file` link to report.
    fn parse<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&[u8]) -> serde_json::Result<(Vec<String>, T)>,
    ) -> Option<T> {
        let listed = self.listing.files.get(name)?;
        if listed.size > LARGEST_CORE_FILE {
            return self.notes.stop(
                Link::Manifest,
                name,
                format!("{name} is larger than the limit of 2 GiB"),
            );
        }
        // Another run's file may well be longer than the one listed.
        let bytes = self.bundle.read(name, LARGEST_CORE_FILE).ok()?;
        let as_listed = Digest::of(&bytes) == listed.sha256;
        let why = match parse(&bytes) {
            Ok((runs, _)) if runs.is_empty() || runs.iter().any(|run| run != self.run_id) => {
                "is not from this run".into()
            }
            Ok((_, content)) => return as_listed.then_some(content),
            Err(error) if as_listed => format!("is not well formed: {error}"),
            Err(_) => return None,
        };
        self.notes.stop(Link::Manifest, name, format!("{name} {why}"))
    }
}

/// What `path` is, if it is a verdict or a trace without its bundle.
pub(super) fn lone_file(path: &Path) -> Option<&'static str> {
    #[derive(Deserialize)]
    struct Head {
        #[serde(rename = "run_id")]
        _run_id: String,
        claims: Option<serde::de::IgnoredAny>,
        event: Option<String>,
    }
    let file =
        std::io::BufReader::new(path.is_file().then(|| File::open(path))?.ok()?.take(LARGEST_CORE_FILE));
    match serde_json::Deserializer::from_reader(file).into_iter::<Head>().next()?.ok()? {
        Head { claims: Some(_), .. } => Some("verdict"),
        Head { event: Some(_), .. } => Some("trace"),
        _ => None,
    }
}
