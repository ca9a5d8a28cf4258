//! Recorded look-ups are replayed as recorded. With their source at hand, they can be asked again.

use std::cell::LazyCell;

use evlock_case::{Casefile, Index};
use evlock_core::{Error, Materials, Place, Result, Search};
use evlock_store::{Answer, Intake, Meter, Question, Replay, Repository, bundle::TRACE};

use super::{Contents, Notes};
use crate::{bundle::Link, kind::RunKind};

/// The retained files are the repository's own.
pub(super) fn compare_files(
    contents: &Contents,
    repository: &Repository,
    intake: &Intake,
    notes: &mut Notes,
) -> Result<()> {
    let dependants = LazyCell::new(|| contents.dependants());
    for lookup in &contents.record.lookups {
        let Question::File { place: Place::Repository, path } = &lookup.question else { continue };
        match (&lookup.answer, repository.digest_of(intake, path)?) {
            (Answer::Found(record), found) if found != Ok(record.sha256) => {
                let claims = dependants.get(record.path.as_str()).cloned().unwrap_or_default();
                notes.fail_file(
                    Link::File,
                    &record.path,
                    claims,
                    format!("{path} is not the same in --repo"),
                );
            }
            (Answer::Refused(_), Ok(_)) if contents.same_version => {
                notes.fail(
                    Link::Check,
                    TRACE,
                    format!("says that {path} could not be read, and it is in --repo"),
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Indexes a case anew, from the bundle alone.
pub(super) fn case_index(
    contents: &Contents,
    materials: &dyn Materials,
    notes: &mut Notes,
) -> Result<Option<Index>> {
    let RunKind::Case(settings) = &contents.record.plan.settings else { return Ok(None) };
    match Casefile::open(settings, materials).and_then(|case| Index::temporary(&case, materials)) {
        Err(Error::NotRecorded(what)) if contents.same_version => {
            Ok(notes.stop(Link::Check, TRACE, format!("{TRACE} does not record {what}")))
        }
        // The file link, or replay, says so.
        Err(Error::NotAtHand(_) | Error::Input(_) | Error::NotRecorded(_)) => Ok(None),
        built => built.map(Some),
    }
}

/// Catches a record of searches that leaves something out.
pub(super) fn search_again(
    replay: &Replay<'_>,
    index: Option<&Index>,
    repository: Option<&Repository>,
    meter: &Meter,
    notes: &mut Notes,
) -> Result<()> {
    for (search, recorded) in replay.searches() {
        let (found, source) = match (&search, index, repository) {
            (Search::Index { query }, Some(index), _) => (index.answer(query).ok(), "the sources give"),
            // The verifier's checkout lies elsewhere.
            (Search::Index { .. }, None, _) | (Search::InCheckout { .. }, ..) | (.., None) => continue,
            (.., Some(repository)) => (Some(repository.search(&search, meter)?), "--repo gives"),
        };
        if found.as_deref() != Some(&*recorded) {
            notes.fail(
                Link::Check,
                TRACE,
                format!("records another result than {source} for {}", Question::Search(search)),
            );
            break;
        }
    }
    Ok(())
}

pub(super) fn note_unproven_searches(contents: &Contents, notes: &mut Notes) {
    if matches!(contents.record.plan.settings, RunKind::Ask(_)) {
        let limit = "not established: that the recorded passages are the best in the corpus; replay never searches again";
        notes.limitations.push(limit.into());
    }
    let is_of_repository = |question: &Question| match question {
        Question::Search(search) => !matches!(search, Search::Index { .. }),
        Question::Concealed(_) => contents.record.plan.repository.is_some(),
        Question::File { .. } => false,
    };
    if contents.record.lookups.iter().any(|lookup| is_of_repository(&lookup.question)) {
        notes.limitations.push(
            "not established: that the recorded searches of the repository were complete; --repo checks that"
                .into(),
        );
    }
}
