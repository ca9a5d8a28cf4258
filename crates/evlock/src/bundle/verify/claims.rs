//! Links 3 to 6, claim by claim: span, support, check and status.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
};

use evlock_core::{ClaimVerdict, Docket, Error, EvidenceRecord, Finding, Result, Role, decide};
use evlock_store::{
    Replay,
    bundle::{CLAIM, TRACE, VERDICT},
};
use rayon::prelude::*;
use serde_json::Value;

use super::{Contents, Listing, Notes, docket::disagree};
use crate::{bundle::Link, judging::Files};

/// Why a claim's walk ended early.
enum Stop {
    Broken(Link, String),
    /// This version comes to another result; that breaks the link only if this version wrote the bundle.
    Differs(Link, String),
    /// Something is not at hand, which the `file` link has already said.
    NotAtHand(Link),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::NotAtHand(_) => Self::NotAtHand(Link::Check),
            Error::NotRecorded(_) => Self::Differs(Link::Check, error.to_string()),
            other => Self::Failed(other),
        }
    }
}

/// Gives, for each claim, the lowest link that could not be checked.
pub(super) fn check(
    listing: &Listing,
    contents: &Contents,
    files: &Files,
    docket: Option<&dyn Docket>,
    notes: &mut Notes,
) -> Result<Vec<Option<Link>>> {
    tie_to_manifest(listing, contents, notes);
    let record = &contents.record;
    let materials = Replay::new(&record.lookups, files, record.plan.repository.is_some());
    let findings = docket.map(|docket| docket.findings()).unwrap_or_default();
    let walker = Walker {
        contents,
        files,
        recorded: record.evidence(),
        originals: record.originals().map(|(path, ..)| path).collect(),
        findings: findings
            .iter()
            .enumerate()
            .map(|(index, &found)| (found.id.as_str(), (index, found)))
            .collect(),
        materials,
        docket,
    };
    let claims = &contents.verdict.claims;
    let stops: Vec<_> = claims
        .par_iter()
        .enumerate()
        .map(|(index, claim)| walker.walk(claim, contents.understood.get(index)).err())
        .collect();
    let mut unchecked = Vec::new();
    for (claim, stop) in claims.iter().zip(stops) {
        unchecked.push(match stop {
            None => None,
            Some(Stop::Failed(error)) => return Err(error),
            Some(Stop::NotAtHand(link)) => Some(link),
            Some(Stop::Differs(link, why)) if !contents.same_version => {
                notes.leave_unchecked(link, format!("claim {}, from another version: {why}", claim.id));
                Some(link)
            }
            Some(Stop::Broken(link, why) | Stop::Differs(link, why)) => {
                notes.fail_claim(link, &claim.id, &why);
                None
            }
        });
    }
    let at_hand = claims.iter().filter(|claim| files.contains_key(&claim.original)).map(|claim| &claim.id);
    if docket.is_some() && !at_hand.eq(findings.iter().map(|finding| &finding.id))
        || claims.len() != contents.understood.len()
    {
        disagree(contents, notes, VERDICT, "does not hold the claims of original/, each once and in order");
    }
    Ok(unchecked)
}

/// Each file that the run read must be the one that the manifest lists.
fn tie_to_manifest(listing: &Listing, contents: &Contents, notes: &mut Notes) {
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

struct Walker<'a> {
    contents: &'a Contents,
    files: &'a Files,
    recorded: BTreeMap<&'a str, &'a EvidenceRecord>,
    originals: HashSet<&'a str>,
    findings: HashMap<&'a str, (usize, &'a Finding)>,
    materials: Replay<'a>,
    docket: Option<&'a dyn Docket>,
}

impl Walker<'_> {
    /// A link that cannot be checked does not hide a broken one above it.
    fn walk(&self, claim: &ClaimVerdict, understood: Option<&Value>) -> Result<(), Stop> {
        let spans = self.spans(claim);
        let replay = match spans {
            Ok(()) | Err(Stop::NotAtHand(_)) => {
                self.support(claim, understood).and_then(|index| self.replay(claim, index))
            }
            Err(stop) => return Err(stop),
        };
        let mut stops: Vec<Stop> =
            [spans, replay, self.status(claim)].into_iter().filter_map(Result::err).collect();
        stops.sort_by_key(|stop| match stop {
            Stop::NotAtHand(_) => 2,
            Stop::Differs(..) if !self.contents.same_version => 1,
            _ => 0,
        });
        stops.into_iter().next().map_or(Ok(()), Err)
    }

    fn spans(&self, claim: &ClaimVerdict) -> Result<(), Stop> {
        let mut outcome = Ok(());
        for span in claim.spans() {
            let broken = |why| {
                Err(Stop::Broken(
                    Link::Span,
                    format!("bytes {}..{} of {} {why}", span.start, span.end, span.source),
                ))
            };
            match (self.recorded.get(span.evidence.as_str()), self.files.get(&span.evidence)) {
                (None, _) => {}
                (Some(record), _) if span.start > span.end || span.end > record.size => {
                    return broken("are out of bounds");
                }
                (Some(_), None) => outcome = Err(Stop::NotAtHand(Link::File)),
                (Some(_), Some(file)) if file.digest_of(span.range())? != span.sha256 => {
                    return broken("are not the bytes that were cited");
                }
                (Some(_), Some(file)) if file.line_of(span.start)? != span.line => {
                    return broken("are not on the line given");
                }
                (Some(_), Some(_)) => {}
            }
        }
        outcome
    }

    fn support(&self, claim: &ClaimVerdict, understood: Option<&Value>) -> Result<usize, Stop> {
        let differs = |why: &str| Err(Stop::Differs(Link::Support, why.into()));
        let (index, finding) = match self.findings.get(claim.id.as_str()) {
            _ if !self.originals.contains(claim.original.as_str()) => {
                return Err(Stop::Broken(Link::Support, "it names no input of the run".into()));
            }
            _ if self.docket.is_none() || !self.files.contains_key(&claim.original) => {
                return Err(Stop::NotAtHand(Link::Support));
            }
            Some(&found) if claim.restates(found.1) => found,
            _ => return differs(&format!("it is not the claim that {} makes", claim.original)),
        };
        if serde_json::to_value(finding).ok().as_ref() != understood {
            return differs(&format!("{CLAIM} does not say what {} does", claim.original));
        }
        for span in claim.spans() {
            let recorded =
                self.recorded.get(span.evidence.as_str()).is_some_and(|record| record.source == span.source);
            let declared = !matches!(span.role, Role::File | Role::Quote)
                || finding.references.iter().any(|named| named.path == span.source);
            if !recorded {
                let why = format!(
                    "the look-up of {} was not recorded in {TRACE}, so replay is refused; a fresh run is a new bundle",
                    span.source
                );
                return Err(Stop::Broken(Link::Support, why));
            }
            if !declared || !claim.evidence.contains(&span.evidence) {
                return Err(Stop::Broken(
                    Link::Support,
                    format!("{} is not evidence of this claim", span.source),
                ));
            }
        }
        Ok(index)
    }

    fn replay(&self, claim: &ClaimVerdict, index: usize) -> Result<(), Stop> {
        let docket = self.docket.ok_or(Stop::NotAtHand(Link::Support))?;
        let again = docket.judge(index, &self.materials, &self.contents.record.policy)?;
        let outcomes = |claim: &ClaimVerdict| {
            claim
                .checks
                .iter()
                .map(|result| format!("{} {}", result.check, result.outcome))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let essence = |claim: &ClaimVerdict| {
            let checks: Vec<_> =
                claim.checks.iter().map(|result| (result.bearing, result.warnings.is_empty())).collect();
            (
                checks,
                claim.supports.iter().map(|span| (span.evidence.clone(), span.range())).collect::<Vec<_>>(),
            )
        };
        // The status and its wording belong to the next link.
        let mut expected = again;
        (expected.status, expected.reason, expected.next_step) =
            (claim.status, claim.reason.clone(), claim.next_step.clone());
        // And its standing to the last.
        expected.standing.clone_from(&claim.standing);
        let why = if outcomes(claim) != outcomes(&expected) {
            format!("recorded: {}; replayed: {}", outcomes(claim), outcomes(&expected))
        } else if essence(claim) != essence(&expected) {
            "the checks pin other spans, or give other warnings, on replay".into()
        } else if *claim != expected {
            "the checks give other details on replay".into()
        } else {
            return Ok(());
        };
        Err(Stop::Differs(Link::Check, why))
    }

    fn status(&self, claim: &ClaimVerdict) -> Result<(), Stop> {
        let decision = decide(&claim.checks, &self.contents.record.policy);
        if decision.status != claim.status {
            let why = format!(
                "it is given as {}, and its outcomes make it {}: {}",
                claim.status, decision.status, decision.reason
            );
            return Err(Stop::Broken(Link::Status, why));
        }
        if (&decision.reason, &decision.next_step) != (&claim.reason, &claim.next_step) {
            return Err(Stop::Differs(Link::Status, "its reason does not follow from its outcomes".into()));
        }
        Ok(())
    }
}
