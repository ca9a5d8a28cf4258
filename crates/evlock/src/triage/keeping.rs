//! Puts a submission's files in the bundle.

use std::fs;

use evlock_core::{Error, Result};
use evlock_store::{Gatherer, describe};
use evlock_triage::{Attachment, Revision, TriageSettings, lab::Source};

use super::submission::{NamedFile, Submission};
use crate::{
    originals::Originals,
    side_inputs::{self, SideInput, SideInputKind},
};

/// A larger source is left out of the bundle, and a rerun needs the checkout.
const LARGEST_KEPT_SOURCE: u64 = 16 << 20;

impl Submission {
    /// Gives the part that each file plays, and the earlier draft if there is one.
    pub fn keep(
        &self,
        originals: &mut Originals<'_>,
        include_source: bool,
    ) -> Result<(TriageSettings, Vec<SideInput>)> {
        let NamedFile(name, bytes) = &self.report;
        let extension = name.rsplit_once('.').map_or("md", |(_, extension)| extension).to_lowercase();
        let mut settings = TriageSettings {
            report: originals.keep_as(&format!("report.{extension}"), name, "report", bytes)?,
            refused: self.refused.clone(),
            target_from_report: self.target_from_report,
            include_source,
            supplied: self.supplied.clone(),
            ..TriageSettings::default()
        };
        for NamedFile(name, bytes) in &self.attachments {
            let original = originals.keep(name, "attachment", bytes)?;
            settings.attachments.push(Attachment { name: name.clone(), original });
        }
        let mut own = |file: &Option<NamedFile>, format| {
            file.as_ref().map(|NamedFile(name, bytes)| originals.keep(name, format, bytes)).transpose()
        };
        let mut recipe = self.maintainer.recipe.clone();
        recipe.iter_mut().for_each(|NamedFile(_, bytes)| self.host_paths.mask(bytes));
        settings.recipe = own(&recipe, "recipe")?;
        settings.policy = own(&self.maintainer.policy, "policy")?;
        settings.hints = own(&self.maintainer.hints, "policy")?;
        settings.property = own(&self.maintainer.property, "property")?;
        let source = |source: &Option<Source>| {
            source.as_ref().map(|source| keep_source(source, originals.gatherer, include_source)).transpose()
        };
        (settings.target, settings.compare) = (source(&self.target)?, source(&self.compare)?);
        let mut drafts = Vec::new();
        if let Some(NamedFile(model, bytes)) = &self.draft {
            let original = originals.names.path_for("proposer-1.json");
            let sha256 = originals.gatherer.keep(&original, model, bytes)?.record().sha256;
            drafts.push(SideInput {
                part: SideInputKind::Draft,
                source: model.clone(),
                original,
                sha256,
                error: None,
            });
        }
        settings.draft = side_inputs::accepted(&drafts);
        Ok((settings, drafts))
    }
}

fn keep_source(source: &Source, gatherer: &Gatherer<'_>, is_wanted: bool) -> Result<Revision> {
    let is_small = source.archive.metadata().is_ok_and(|archive| archive.len() <= LARGEST_KEPT_SOURCE);
    let archive = (is_small && is_wanted).then(|| format!("evidence/source-{}.tar", source.sha256.short(16)));
    if let Some(path) = &archive {
        let bytes = fs::read(&source.archive)
            .map_err(|error| Error::Unfinished(format!("the build cache: {}", describe(&error))))?;
        gatherer.keep(path, "source.tar", &bytes)?;
    }
    Ok(Revision {
        name: source.name.clone(),
        commit: source.commit.clone(),
        is_package: source.package.is_some(),
        based_on: source.based_on.clone(),
        in_place_of: source.in_place_of,
        sha256: source.sha256,
        archive,
    })
}
