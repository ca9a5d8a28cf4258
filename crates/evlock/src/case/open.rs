//! From a folder to hashed sources and their index.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use evlock_case::{
    CaseSettings, Casefile, Index, IndexCache,
    cluster::{self, ClusterFiles, Fetched, Need},
    lies_at,
};
use evlock_core::{Cause, Error, ErrorCode, Result, data};
use evlock_store::{
    EntryKind, Gatherer, Meter, Root,
    bundle::{is_bundle_or_staging, is_litter},
};

use super::CaseOptions;
use crate::{RunOptions, originals::Originals};

pub(crate) struct Opened {
    pub settings: CaseSettings,
    pub case: Arc<Casefile>,
    pub index: Index,
}

impl CaseOptions {
    /// The folder below which the sources lie.
    pub(crate) fn root(&self) -> Result<Root> {
        let has_folder = !self.folder.is_file() && !self.is_only_cluster();
        let above =
            self.folder.parent().filter(|above| !above.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Root::new(if has_folder { &self.folder } else { above }, "case folder")
    }

    fn is_only_cluster(&self) -> bool {
        self.cluster.is_some() && self.folder.as_os_str().is_empty()
    }

    fn sources(&self, root: &Root) -> Result<Vec<String>> {
        match self.folder.file_name().filter(|_| self.folder.is_file()) {
            Some(name) => Ok(vec![name.to_string_lossy().into()]),
            None if self.is_only_cluster() => Ok(Vec::new()),
            None => files_below(root).map_err(|cause| Error::at(self.folder.display(), cause)),
        }
    }
}

/// Adds what the cluster has for `needs` to the case, if there is a cluster.
pub(super) fn fetch(
    options: &CaseOptions,
    needs: &[Need],
    (settings, case): &mut (CaseSettings, Casefile),
    originals: &mut Originals<'_>,
    meter: &Meter,
) -> Result<()> {
    let Some(cluster) = &options.cluster else { return Ok(()) };
    options.run.tell("searching the cluster", 0, 1);
    let Fetched { hits, searches } = cluster::fetch(cluster, needs, case, meter)?;
    let hits = originals.keep_private("cluster-hits.jsonl", "cluster hits", hits)?;
    if settings.sources.contains(&hits) {
        return Err(Error::at(
            options.folder.join(hits).display(),
            ErrorCode::NotAllowed.because("the cluster's hits take this name; rename it"),
        ));
    }
    let searches =
        originals.keep("cluster-searches.json", "cluster searches", data::pretty(&searches).as_bytes())?;
    settings.cluster = Some(ClusterFiles { hits, searches });
    // The hits are new each time, so an index of them would only push the folder's out of the cache.
    *case = Casefile::open(settings, originals.gatherer)?;
    Ok(())
}

/// All that can be known before a source is read, so that a bad setting is told at once.
pub(crate) fn prepare(
    options: &CaseOptions,
    root: &Root,
    originals: &mut Originals<'_>,
) -> Result<(CaseSettings, Casefile)> {
    let cache = options.cache_outside()?;
    let sources = options.sources(root)?;
    let settings = CaseSettings {
        timezone: options.timezone.clone(),
        year: options.year,
        years: declared_years(options, &sources)?,
        hosts: options
            .hosts
            .iter()
            .map(|declared| declared_host(declared, &sources))
            .collect::<Result<_>>()?,
        mapping: options.mapping.as_deref().map(|path| originals.keep_file(path, "mapping")).transpose()?,
        rules: options.rules.iter().map(|path| originals.keep_file(path, "rules")).collect::<Result<_>>()?,
        sources,
        ..CaseSettings::default()
    };
    let mut case = Casefile::open(&settings, originals.gatherer)?;
    let folder = options.folder.canonicalize().unwrap_or(options.folder.clone());
    case.cache = cache.map(|cache| IndexCache::new(&cache, folder));
    Ok((settings, case))
}

pub(crate) fn index(
    options: &CaseOptions,
    (mut settings, mut case): (CaseSettings, Casefile),
    gatherer: &Gatherer<'_>,
) -> Result<Opened> {
    gather(&Vec::from_iter(case.retained()), gatherer, &options.run)?;
    let progress = |done: u64, total: u64| {
        options.run.tell("indexing, in KiB", (done >> 10) as usize, (total >> 10) as usize)
    };
    let mut index = case.index(gatherer, &progress)?;
    let dated = |settings: CaseSettings| {
        let mut dated = Casefile::open(&settings, gatherer)?;
        dated.cache = case.cache.as_ref().map(|cache| cache.beside("dated"));
        dated.index(gatherer, &progress).map(|index| (settings, dated, index))
    };
    let mut years = index.other_years(&case.options);
    if !years.is_empty() {
        years.extend(settings.years.clone());
        (settings, case, index) = dated(CaseSettings { years, ..settings })?;
    } else if let Some(year) = index.only_year().filter(|_| !case.options.has_years()) {
        let inferred = dated(CaseSettings { year: Some(year), ..settings.clone() })?;
        if inferred.2.agrees_on_year() {
            (settings, case, index) = inferred;
        }
    }
    let finder = index.clone();
    gatherer.use_index(move |query| finder.answer(query));
    Ok(Opened { settings, case: Arc::new(case), index })
}

pub(super) fn gather(sources: &[&str], gatherer: &Gatherer<'_>, options: &RunOptions) -> Result<()> {
    let done = AtomicUsize::new(0);
    options.tell("hashing", 0, sources.len());
    let count = || options.tell("hashing", done.fetch_add(1, Ordering::Relaxed) + 1, sources.len());
    gatherer.gather(sources, count)
}

/// Hidden folders are read too, since browsers keep their profiles in them.
fn files_below(root: &Root) -> Result<Vec<String>, Cause> {
    let is_ours = |folder: &str| matches!(folder.rsplit('/').next(), Some(".evlock" | ".git"));
    let entries = root.walk("", |folder, names| is_ours(folder) || is_bundle_or_staging(folder, names))?;
    Ok(entries
        .into_iter()
        .filter(|(path, kind)| *kind != EntryKind::Folder && !is_litter(path))
        .map(|(path, _)| path)
        .collect())
}

fn declared_years(options: &CaseOptions, sources: &[String]) -> Result<BTreeMap<String, Option<i16>>> {
    let declared = |(path, &year): (&String, &i16)| {
        let place = path.trim_start_matches("./").trim_end_matches('/');
        // It may lead into an archive.
        if !sources.iter().any(|source| lies_at(source, place) || lies_at(place, source)) {
            return Err(ErrorCode::NotFound
                .error(format!("--year {year}={path}: the case has no such file or folder")));
        }
        Ok((place.into(), Some(year)))
    };
    options.years.iter().map(declared).collect()
}

fn declared_host(declared: &str, sources: &[String]) -> Result<(String, String)> {
    let (name, place) = declared.split_once('=').unwrap_or((declared, ""));
    let place = place.trim().trim_start_matches("./").trim_end_matches('/');
    let holds = |source: &String| lies_at(source, place);
    if name.trim().is_empty()
        || !(place.is_empty() || place.parse::<std::net::IpAddr>().is_ok() || sources.iter().any(holds))
    {
        return Err(ErrorCode::Usage.error(format!(
            "--source-host {declared}: expected NAME, NAME=ADDRESS, or NAME=PATH with a path in the case"
        )));
    }
    Ok((name.trim().into(), place.into()))
}
