//! The sources of a case, and the way from a search to a record that was read again from their bytes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use evlock_artifacts::{Collection, Field, FilePlace, Machines, Options, Position, Rereader, Source};
use evlock_core::{
    Cause, Digest, Error, Evidence, Lookup, Materials, Place, Result, Role, Search, Support, data,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Entry, Index, IndexCache, Rules, Skipped,
    cluster::{ClusterFiles, Searches},
    compare::Hosts,
    entry::{Address, record_id, unit_name},
    index::Progress,
    logs::Log,
    query::{Query, Selection, SourceSummary, Tally},
};

/// A case's part of `plan.json`. Files are named by their paths in the bundle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseSettings {
    /// Every file in the case's folder, sorted.
    pub sources: Vec<String>,
    /// Those that no reader took, and that the bundle does not hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterFiles>,
    pub timezone: Option<String>,
    /// That of the logs that give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub year: Option<i16>,
    /// The files and folders that have another, or none that is certain.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub years: BTreeMap<String, Option<i16>>,
    /// Each declared host, with its address or the path of its files.
    pub hosts: Vec<(String, String)>,
    pub mapping: Option<String>,
    pub rules: Vec<String>,
    pub claims: Vec<ClaimsFile>,
    pub ground_truth: Option<String>,
    /// What the builder left out, and why Sigma rules did not load.
    pub notes: Vec<String>,
    /// The sources whose digest was another after the run; null if one could not be read.
    pub changed: BTreeMap<String, Option<Digest>>,
}

impl CaseSettings {
    /// Each year that was given to a log, as in `2025, 2026`.
    pub fn years_said(&self) -> Option<String> {
        let years = BTreeSet::from_iter(self.years.values().flatten().chain(&self.year));
        (!years.is_empty()).then(|| Vec::from_iter(years.into_iter().map(i16::to_string)).join(", "))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimsFile {
    pub original: String,
    /// Who proposed them, unless it was the analyst.
    pub proposed_by: Option<String>,
    pub is_model: bool,
}

#[derive(Clone)]
pub struct Casefile {
    pub(crate) sources: Arc<[String]>,
    pub(crate) collection: Arc<Collection>,
    machines: Arc<OnceLock<Result<Machines>>>,
    /// The hosts as they were declared. They bear on the records too, since they overrule a collection's own names.
    declared: Hosts,
    pub skipped: Arc<[Skipped]>,
    /// The one of the sources that a cluster gave, and that lies among the run's own inputs.
    pub(crate) hits: Option<String>,
    pub searches: Option<Arc<Searches>>,
    pub options: Options,
    pub rules: Arc<Rules>,
    pub(crate) hosts: Hosts,
    /// All that the records depend on, beside the sources.
    pub(crate) reading_settings: String,
    /// With none, an index lasts only as long as the case is open.
    pub cache: Option<IndexCache>,
    index: Arc<OnceLock<Result<Index>>>,
    rereader: Arc<Rereader>,
}

/// A record that was read again from its source.
#[derive(Clone)]
pub struct RereadRecord {
    pub entry: Entry,
    evidence: Arc<Evidence>,
}

impl RereadRecord {
    /// Its first bytes, if they are text.
    pub fn text(&self, most: u64) -> Result<Option<String>> {
        let bytes = &self.entry.record.position.bytes;
        let is_text = self.evidence.encoding()? != evlock_core::text::Encoding::Binary;
        is_text.then(|| self.evidence.text(bytes.start..bytes.end.min(bytes.start + most))).transpose()
    }

    pub(crate) fn bundle_path(&self) -> &str {
        &self.evidence.record().path
    }

    pub fn pin(&self) -> Result<Support> {
        let (entry, evidence) = (&self.entry, &self.evidence);
        let position = &entry.record.position;
        let range = if position.member.is_some() { evidence.whole() } else { position.bytes.clone() };
        let mut support =
            evidence.pin(range, Role::Record)?.noted(format!("{} {}", entry.record.kind.as_str(), entry.id));
        (support.evidence_id, support.locator) = (Some(entry.id.clone()), entry.locator());
        Ok(support)
    }
}

impl Casefile {
    pub fn open(settings: &CaseSettings, materials: &dyn Materials) -> Result<Self> {
        let timezone = settings.timezone.as_deref();
        let mut options = Options::new(None, timezone).map_err(Error::Input)?;
        let mapping = settings.mapping.as_deref().map(|path| materials.kept(path)).transpose()?;
        if let Some(file) = &mapping {
            options = file.parsed(|bytes| Options::new(Some(bytes), timezone))?;
        }
        (options.year, options.years) = (settings.year, settings.years.clone());
        let mut rules = Rules::default();
        for path in &settings.rules {
            materials.kept(path)?.parsed(|bytes| rules.extend(bytes))?;
        }
        let searches = settings.cluster.as_ref().map(|files| {
            materials.kept(&files.searches)?.parsed(|bytes| {
                serde_json::from_slice(bytes).map(Arc::new).map_err(|cause| cause.to_string().into())
            })
        });
        let hits = settings.cluster.as_ref().map(|files| files.hits.clone());
        Ok(Self {
            sources: settings.sources.iter().chain(&hits).cloned().collect(),
            hits,
            searches: searches.transpose()?,
            collection: Collection::new(settings.sources.iter().map(String::as_str)).into(),
            machines: Arc::default(),
            declared: Hosts(settings.hosts.clone()),
            skipped: settings.skipped.as_slice().into(),
            reading_settings: data::line(&(
                timezone,
                settings.year,
                &settings.years,
                &settings.hosts,
                mapping.map(|file| file.record().sha256),
            )),
            cache: None,
            index: Arc::default(),
            rereader: Rereader::new(options.clone()).into(),
            hosts: Hosts(settings.hosts.clone()),
            options,
            rules: rules.into(),
        })
    }

    /// It is made once, when it is first wanted.
    pub fn index(&self, materials: &dyn Materials, progress: Progress<'_>) -> Result<Index> {
        let made = self.index.get_or_init(|| match &self.cache {
            Some(cache) => Index::cached(cache, self, materials, progress),
            None => Index::uncached(self, materials, progress),
        });
        made.clone().map(|index| index.with_hosts(self.hosts.clone()))
    }

    pub(crate) fn as_skipped(&self, name: &str) -> Option<&Skipped> {
        let found = self.skipped.binary_search_by(|skipped| skipped.source.as_str().cmp(name));
        found.ok().map(|at| &self.skipped[at])
    }

    fn file(&self, name: &str, materials: &dyn Materials) -> Result<Lookup> {
        materials.file(if self.hits.as_deref() == Some(name) { Place::Bundle } else { Place::Root }, name)
    }

    /// The folder's files whose bytes a bundle holds.
    pub fn retained(&self) -> impl Iterator<Item = &str> {
        self.sources
            .iter()
            .map(String::as_str)
            .filter(|name| self.as_skipped(name).is_none() && self.hits.as_deref() != Some(name))
    }

    /// A source's digest and size, or why it cannot be had.
    pub fn hashed(&self, name: &str, materials: &dyn Materials) -> Result<Result<(Digest, u64), Cause>> {
        Ok(match self.as_skipped(name) {
            Some(skipped) => Ok((skipped.sha256, skipped.size)),
            None => self.file(name, materials)?.map(|file| (file.record().sha256, file.size())),
        })
    }

    /// A file with its companions, or why it cannot be had. `file` gives each one's bytes.
    pub(crate) fn assembled(
        &self,
        name: &str,
        file: impl Fn(&str) -> Result<Lookup>,
    ) -> Result<Result<Source, Cause>> {
        let companions = self.collection.companions_of(name).into_iter().map(&file);
        let companions = companions.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let origin = FilePlace {
            path: name.into(),
            inner_path: name.into(),
            machine: None,
            declared_host: self.declared.of_file(name).map(Into::into),
            is_enabled: self.collection.is_enabled(name),
        };
        Ok(file(name)?.map(|evidence| Source { evidence, companions, origin }))
    }

    /// They are found once, so that must come before any claim is judged, or its evidence would list them all.
    pub(crate) fn machines(&self, materials: &dyn Materials) -> Result<&Machines> {
        let retained = |name: &str| match self.as_skipped(name) {
            Some(_) => Ok(None),
            None => Ok(self.assembled(name, |name| self.file(name, materials))?.ok()),
        };
        self.machines
            .get_or_init(|| Machines::find(&self.collection, retained))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// A file with its companions and the machine that it lay on, or why it cannot be had.
    pub(crate) fn source(&self, name: &str, materials: &dyn Materials) -> Result<Result<Source, Cause>> {
        let (machine, witnesses) = self.machines(materials)?.of(name).unzip();
        // A claim that rests on the file rests on these too.
        witnesses.into_iter().flatten().try_for_each(|name| self.file(name, materials).map(drop))?;
        let source = self.assembled(name, |name| self.file(name, materials))?;
        Ok(source.map(|source| Source { origin: FilePlace { machine, ..source.origin }, ..source }))
    }

    pub(crate) fn inventory(&self, materials: &dyn Materials) -> Result<Vec<SourceSummary>> {
        ask(&Query::Inventory, materials)
    }

    /// The records with this id or alias.
    pub fn cited(&self, id: &str, materials: &dyn Materials) -> Result<Vec<RereadRecord>> {
        let addresses = ask(&Query::Cited(id.into()), materials)?;
        addresses.into_iter().map(|address| self.read_again(address, materials)).collect()
    }

    pub(crate) fn logs(&self, materials: &dyn Materials) -> Result<Vec<Log>> {
        ask(&Query::Logs, materials)
    }

    pub(crate) fn tally(
        &self,
        of: Selection,
        distinct: Option<Field>,
        materials: &dyn Materials,
    ) -> Result<Tally> {
        Ok(ask(&Query::Tally { of, distinct }, materials)?.pop().unwrap_or_default())
    }

    /// The index only points. What it finds must fit once more, as read from the source.
    pub(crate) fn select(
        &self,
        selection: Selection,
        materials: &dyn Materials,
    ) -> Result<Vec<RereadRecord>> {
        let mut rereads = Vec::new();
        for address in ask(&Query::Records(selection.clone()), materials)? {
            let reread = self.read_again(address, materials)?;
            if !selection.selects(&reread.entry, &self.hosts) {
                return Err(stale(&reread.entry.source));
            }
            rereads.push(reread);
        }
        Ok(rereads)
    }

    pub(crate) fn read_again(&self, address: Address, materials: &dyn Materials) -> Result<RereadRecord> {
        let Address(name, member, start, end, item) = address;
        let source = self.source(&name, materials)?.map_err(|_| stale(&name))?;
        let position = Position { member, bytes: start..end, item };
        let record = self.rereader.record(&source, &position)?.ok_or_else(|| stale(&name))?;
        let id = record_id(&unit_name(&source, position.member.as_deref()), &position);
        Ok(RereadRecord { entry: Entry { id, source: name, record }, evidence: source.evidence })
    }
}

fn stale(source: &str) -> Error {
    Error::NotRecorded(format!("a record that the index gives for {source}, and that its bytes do not hold,"))
}

fn ask<T: DeserializeOwned>(query: &Query, materials: &dyn Materials) -> Result<Vec<T>> {
    let query = data::line(query).trim_end().to_owned();
    let answers = materials.search(&Search::Index { query: query.clone() })?;
    let parse = |answer: &String| {
        serde_json::from_str(answer).map_err(|_| Error::NotRecorded(format!("the search {query}")))
    };
    answers.iter().map(parse).collect()
}
