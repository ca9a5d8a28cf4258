//! Earlier triages, among which a report may have a duplicate.

use std::path::{Path, PathBuf};

use evlock_core::{Error, Result, Verdict};
use evlock_store::{
    Root,
    bundle::{Bundle, VERDICT},
};
use evlock_triage::{KnownCrash, TriageDocket, lacks_line, tidied_line};

use crate::bundle::{VerifyOptions, require_intact};

const LARGEST_VERDICT: u64 = 16 << 20;
const MOST_LISTED: usize = 10;
/// `--known` may be a bundle, a folder of them, or the store that holds that folder.
const DEEPEST: usize = 3;

/// Each with its place on disk, unless this run made it.
#[derive(Default)]
pub(super) struct Archive(Vec<(KnownCrash, Option<PathBuf>)>);

fn summary(verdict: &Verdict) -> Option<KnownCrash> {
    let triage = verdict.triage.as_ref()?;
    Some(KnownCrash {
        run_id: verdict.run_id.clone(),
        report: verdict.inputs.first()?.source.clone(),
        crash_signature: triage.crash_signature.clone(),
        line: None,
        places: triage.places.clone(),
        cwe: verdict.claims.first()?.cwe.clone(),
    })
}

impl Archive {
    pub fn read(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self::default()) };
        let entries = Root::new(folder, "--known")?
            .walk("", |path, _| path.matches('/').count() >= DEEPEST || path.ends_with("/original"));
        let bundles = entries.map_err(Error::Input)?.into_iter().filter_map(|(path, _)| {
            path.strip_suffix(VERDICT)
                .or(path.ends_with(".zip").then_some(&path))
                .map(|path| folder.join(path))
        });
        let read = |path: PathBuf| {
            let bundle = Bundle::open(&path).ok()?.ok()?;
            let verdict: Verdict =
                serde_json::from_slice(&bundle.read(VERDICT, LARGEST_VERDICT).ok()?).ok()?;
            let known = summary(&verdict)?;
            let line = known.crash_signature.as_deref().filter(|text| lacks_line(text)).and_then(|_| {
                let site = verdict.claims.first()?.location.as_ref()?;
                let source = bundle.read(&site.evidence, LARGEST_VERDICT).ok()?;
                Some(tidied_line(&String::from_utf8_lossy(
                    source.get(site.start as usize..site.end as usize)?,
                )))
            });
            Some((KnownCrash { line, ..known }, Some(path)))
        };
        Ok(Self(bundles.filter_map(read).collect()))
    }

    pub fn add(&mut self, verdict: &Verdict) {
        self.0.extend(summary(verdict).map(|known| (known, None)));
    }

    /// Only those that resemble the report are verified, and a broken one is passed over.
    pub fn resembling(&self, docket: &TriageDocket) -> Vec<KnownCrash> {
        let is_intact = |path: &Option<PathBuf>| {
            path.as_ref().is_none_or(|path| require_intact(path, &VerifyOptions::default()).is_ok())
        };
        let alike = self.0.iter().filter(|(known, path)| docket.resembles(known) && is_intact(path));
        alike.take(MOST_LISTED).map(|(known, _)| known.clone()).collect()
    }
}
