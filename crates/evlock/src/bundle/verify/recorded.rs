//! What holds of a bundle of any version, and takes no check to see: spans, statuses and the trace.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
};

use evlock_core::{ClaimVerdict, EvidenceRecord, Result, data, decide};
use evlock_store::bundle::{TRACE, VERDICT};

use super::{Contents, Listing, Notes, contents::digest_of};
use crate::{bundle::Link, judging::Files};

/// Why a claim's walk ended early.
pub(super) enum Stop {
    Broken(Link, String),
    /// Something is not at hand, which the `file` link has already said.
    NotAtHand(Link),
}

/// The lowest broken link of a claim, or else the lowest that could not be checked.
pub(super) fn worst(stops: impl IntoIterator<Item = Option<Stop>>) -> Option<Stop> {
    stops.into_iter().flatten().min_by_key(|stop| match stop {
        Stop::Broken(link, _) => (false, *link),
        Stop::NotAtHand(link) => (true, *link),
    })
}

pub(super) struct Recorded<'a> {
    contents: &'a Contents,
    files: &'a Files,
    evidence: BTreeMap<&'a str, &'a EvidenceRecord>,
    originals: HashSet<&'a str>,
}

impl<'a> Recorded<'a> {
    pub fn new(contents: &'a Contents, files: &'a Files) -> Self {
        let originals = contents.record.originals().map(|(path, ..)| path).collect();
        Self { contents, files, evidence: contents.record.evidence(), originals }
    }

    pub fn check(&self, claim: &ClaimVerdict) -> Result<Option<Stop>> {
        Ok(worst([self.spans(claim)?, self.support(claim), self.status(claim)]))
    }

    fn spans(&self, claim: &ClaimVerdict) -> Result<Option<Stop>> {
        let mut missing = None;
        for span in claim.spans() {
            let why = match (self.evidence.get(span.evidence.as_str()), self.files.get(&span.evidence)) {
                (None, _) => continue,
                (Some(record), _) if span.start > span.end || span.end > record.size => "are out of bounds",
                (Some(_), None) => {
                    missing = Some(Stop::NotAtHand(Link::File));
                    continue;
                }
                (_, Some(file)) if file.digest_of(span.range())? != span.sha256 => {
                    "are not the bytes that were cited"
                }
                (_, Some(file)) if file.line_of(span.start)? != span.line => "are not on the line given",
                _ => continue,
            };
            return Ok(Some(Stop::Broken(
                Link::Span,
                format!("bytes {}..{} of {} {why}", span.start, span.end, span.source),
            )));
        }
        Ok(missing)
    }

    fn support(&self, claim: &ClaimVerdict) -> Option<Stop> {
        let broken = |why| Some(Stop::Broken(Link::Support, why));
        if !self.originals.contains(claim.original.as_str()) {
            return broken("it names no input of the run".into());
        }
        for span in claim.spans() {
            if self.evidence.get(span.evidence.as_str()).is_none_or(|record| record.source != span.source) {
                return broken(format!(
                    "the look-up of {} was not recorded in {TRACE}, so replay is refused; a fresh run is a new bundle",
                    span.source
                ));
            }
            if !claim.evidence.contains(&span.evidence) {
                return broken(format!("{} is not evidence of this claim", span.source));
            }
        }
        (!self.files.contains_key(&claim.original)).then_some(Stop::NotAtHand(Link::Support))
    }

    fn status(&self, claim: &ClaimVerdict) -> Option<Stop> {
        let decision = decide(&claim.checks, &self.contents.record.policy);
        (decision.status != claim.status).then(|| {
            let why = format!(
                "it is given as {}, and its outcomes make it {}: {}",
                claim.status, decision.status, decision.reason
            );
            Stop::Broken(Link::Status, why)
        })
    }
}

/// The verdict's summary and inputs, and the trace, say what its claims and the other core files do.
pub(super) fn check_agreement(contents: &Contents, notes: &mut Notes) {
    let Contents { record, verdict, .. } = contents;
    let ids = HashSet::<&str>::from_iter(verdict.claims.briefs().iter().map(|claim| &*claim.id));
    let agrees = verdict.summary == verdict.claims.summary()
        && ids.len() == verdict.claims.len()
        && (&verdict.inputs, &verdict.repository) == (&record.inputs, &record.plan.repository)
        && (verdict.kind.as_str(), &verdict.policy) == (record.plan.settings.name(), &record.policy.name);
    if !agrees {
        notes.fail(
            Link::Report,
            VERDICT,
            "has a summary, inputs or warnings that do not follow from the run",
        );
    }
    let events =
        digest_of(|to| record.events(verdict).try_for_each(|event| data::write_line(&mut *to, &event)));
    if events.ok() != Some(contents.events) {
        notes.fail(Link::Report, TRACE, "does not give the outcomes, statuses and evidence of the verdict");
    }
}

/// Each file that the run read must be the one that the manifest lists.
pub(super) fn tie_to_manifest(listing: &Listing, contents: &Contents, notes: &mut Notes) {
    let referenced = listing
        .manifest
        .iter()
        .flat_map(|manifest| &manifest.referenced)
        .map(|record| (record.path.as_str(), record.sha256));
    let sealed: HashMap<_, _> =
        listing.files.iter().map(|(path, entry)| (path.as_str(), entry.sha256)).chain(referenced).collect();
    let originals = contents.record.originals().map(|(path, _, sha256)| (path, sha256));
    let dependants = LazyCell::new(|| contents.dependants());
    for (path, read) in originals
        .chain(contents.record.evidence().into_iter().map(|(path, record)| (path, Some(record.sha256))))
    {
        let (link, why) = match sealed.get(path) {
            None => (Link::Manifest, "was read by the run, and the manifest does not list it"),
            Some(&sealed) if Some(sealed) != read => (Link::Support, "is not the file that the run read"),
            Some(_) => continue,
        };
        notes.fail_file(
            link,
            path,
            dependants.get(path).cloned().unwrap_or_default(),
            format!("{path} {why}"),
        );
    }
}
