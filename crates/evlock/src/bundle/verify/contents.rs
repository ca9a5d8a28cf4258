//! Link 1, second half: the core files are there, well formed, and from one run.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, BufWriter, Read},
    path::Path,
};

use evlock_core::{Digest, Hasher, InputRecord, PackedVerdict, Policy, data};
use evlock_store::{
    Recorded,
    bundle::{
        Bundle, CLAIM, ENVIRONMENT, Environment, LARGEST_CORE_FILE, Manifest, PLAN, POLICY, TRACE, VERDICT,
    },
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Listing, Notes};
use crate::{
    VERSION,
    bundle::Link,
    record::{Event, OfRun, RunPlan, RunRecord},
};

/// The core files as the bundle gives them. Nothing in them is believed yet.
pub(crate) struct Contents {
    pub record: RunRecord,
    pub verdict: PackedVerdict,
    /// The entries of `claim.json`.
    pub understood: Vec<Entry>,
    /// Of the events in the trace.
    pub events: Digest,
    pub environment: Environment,
    /// Whether this version wrote it; every byte must then be reproduced.
    pub same_version: bool,
}

/// A JSON value by its digest, whatever its layout and the order of its keys.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Entry(Digest);

impl From<Value> for Entry {
    fn from(mut value: Value) -> Self {
        value.sort_all_objects();
        Self(data::digest(&value))
    }
}

#[derive(Deserialize)]
struct ClaimFile {
    run_id: String,
    inputs: Vec<InputRecord>,
    passed_over: Vec<String>,
    claims: Vec<Entry>,
}

/// The digest of what `write` writes.
pub(super) fn digest_of(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<Digest> {
    let mut hasher = BufWriter::new(Hasher::default());
    write(&mut hasher)?;
    Ok(hasher.into_inner().map_err(|error| error.into_error())?.finish())
}

type Source<'a> = BufReader<Hashing<'a>>;

/// Gives the look-ups, the digest of all events, and whether each names the run.
fn read_trace(source: &mut Source<'_>, run_id: &str) -> io::Result<(bool, (Vec<Recorded>, Digest))> {
    let (mut lookups, mut is_of_run) = (Vec::new(), None);
    let events = digest_of(|to| {
        for line in serde_json::Deserializer::from_reader(source).into_iter::<OfRun<Event>>() {
            let line = line?;
            *is_of_run.get_or_insert(true) &= line.run_id == run_id;
            data::write_line(&mut *to, &line.body)?;
            if let Event::Lookup(lookup) = line.body {
                lookups.push(lookup);
            }
        }
        Ok(())
    })?;
    Ok((is_of_run == Some(true), (lookups, events)))
}

impl Contents {
    pub fn read(bundle: &Bundle, listing: &Listing, manifest: &Manifest, notes: &mut Notes) -> Option<Self> {
        let (reader, run_id) = (Reader { bundle, listing }, manifest.run_id.as_str());
        let (verdict, (claims, trace)) = rayon::join(
            || reader.json(VERDICT, |verdict: &PackedVerdict| verdict.run_id == run_id),
            || {
                let claims = reader.json(CLAIM, |file: &ClaimFile| file.run_id == run_id);
                (claims, reader.parse(TRACE, |source| read_trace(source, run_id)))
            },
        );
        let environment = reader.json(ENVIRONMENT, |file: &OfRun<Environment>| file.run_id == run_id);
        let plan = reader.json(PLAN, |file: &OfRun<RunPlan>| file.run_id == run_id);
        let policy = reader.json(POLICY, |file: &OfRun<Policy>| file.run_id == run_id);
        let (claims, environment) = (noted(claims, notes), noted(environment, notes));
        let (plan, policy) = (noted(plan, notes), noted(policy, notes));
        let (trace, verdict) = (noted(trace, notes), noted(verdict, notes));
        let (claims, (lookups, events)) = (claims?, trace?);
        Some(Self {
            same_version: manifest.tool_version == VERSION,
            record: RunRecord {
                tool_version: manifest.tool_version.clone(),
                inputs: claims.inputs,
                passed_over: claims.passed_over,
                plan: plan?.body,
                policy: policy?.body,
                lookups,
            },
            verdict: verdict?,
            understood: claims.claims,
            events,
            environment: environment?.body,
        })
    }

    /// For each file, the claims that were read from it or rest on it.
    pub fn dependants(&self) -> BTreeMap<String, Vec<String>> {
        let mut dependants = BTreeMap::<_, Vec<String>>::new();
        for claim in self.verdict.claims.iter() {
            for path in
                claim.evidence.iter().chain(claim.spans().map(|span| &span.evidence)).chain([&claim.original])
            {
                let ids = dependants.entry(path.clone()).or_default();
                if ids.last() != Some(&claim.id) {
                    ids.push(claim.id.clone());
                }
            }
        }
        dependants
    }
}

/// A core file's content, or its name and its fault. One that is missing or was changed has neither, and is
/// left for the `file` link to report.
type Parsed<T> = Result<Option<T>, (&'static str, String)>;

fn noted<T>(parsed: Parsed<T>, notes: &mut Notes) -> Option<T> {
    parsed.unwrap_or_else(|(name, why)| notes.stop(Link::Manifest, name, format!("{name} {why}")))
}

struct Hashing<'a>(io::Take<&'a mut dyn Read>, Hasher);

impl Read for Hashing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.update(&buffer[..length]))
    }
}

struct Reader<'a> {
    bundle: &'a Bundle,
    listing: &'a Listing,
}

impl Reader<'_> {
    fn json<T: DeserializeOwned>(&self, name: &'static str, is_of_run: impl FnOnce(&T) -> bool) -> Parsed<T> {
        self.parse(name, |source| {
            Ok(serde_json::from_reader(source).map(|content| (is_of_run(&content), content))?)
        })
    }

    /// `parse` gives whether the file names this run, and its content.
    fn parse<T>(
        &self,
        name: &'static str,
        parse: impl FnOnce(&mut Source<'_>) -> io::Result<(bool, T)>,
    ) -> Parsed<T> {
        let Some(listed) = self.listing.files.get(name) else { return Ok(None) };
        if listed.size > LARGEST_CORE_FILE {
            return Err((name, "is larger than the limit of 2 GiB".into()));
        }
        // Another run's file may well be longer than the one listed.
        let read = self.bundle.with_reader(name, |reader, _| {
            let mut source = BufReader::with_capacity(
                64 << 10,
                Hashing(reader.take(LARGEST_CORE_FILE), Hasher::default()),
            );
            let parsed = parse(&mut source);
            let is_read = io::copy(&mut source, &mut io::sink()).is_ok();
            (parsed, is_read && source.into_inner().1.finish() == listed.sha256)
        });
        match read {
            Ok((Ok((false, _)), _)) => Err((name, "is not from this run".into())),
            Ok((Ok((true, content)), as_listed)) => Ok(as_listed.then_some(content)),
            Ok((Err(error), true)) => Err((name, format!("is not well formed: {error}"))),
            _ => Ok(None),
        }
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
