//! Recorded look-ups are replayed as recorded. With their source at hand, they can be asked again.

use evlock_case::{Casefile, Index};
use evlock_core::{Error, Place, Result, Search};
use evlock_store::{Answer, Intake, Meter, Question, Replay, Repository, bundle::TRACE};

use super::{Contents, Notes};
use crate::{bundle::Link, judging::Files, kind::Kind};

pub(super) fn compare_with_source(
    contents: &Contents,
    repository: &Repository,
    intake: &Intake,
    meter: &Meter,
    notes: &mut Notes,
) -> Result<()> {
    let dependants = contents.dependants();
    for lookup in &contents.record.lookups {
        match (&lookup.question, &lookup.answer) {
            (Question::File { place: Place::Repository, path }, Answer::Found(record)) => {
                let same = repository.digest_of(intake, path)? == Ok(record.sha256);
                if !same {
                    let claims = dependants.get(record.path.as_str()).cloned().unwrap_or_default();
                    notes.fail_file(
                        Link::File,
                        &record.path,
                        claims,
                        format!("{path} is not the same in --repo"),
                    );
                }
            }
            (Question::File { place: Place::Repository, path }, _)
                if repository.digest_of(intake, path)?.is_ok() =>
            {
                notes.fail(
                    Link::Check,
                    TRACE,
                    format!("says that {path} could not be read, and it is in --repo"),
                );
            }
            (Question::Search(search), answer)
                if Answer::Paths(repository.search(search, meter)?) != *answer =>
            {
                notes.fail(
                    Link::Check,
                    TRACE,
                    format!("records another result than --repo gives for {}", lookup.question),
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Indexes a case anew, so that a record of searches that leaves something out is caught.
pub(super) fn search_again(contents: &Contents, files: &Files, notes: &mut Notes) -> Result<()> {
    let (Kind::Case(settings), lookups) = (&contents.record.plan.settings, &contents.record.lookups) else {
        return Ok(());
    };
    let materials = Replay::new(lookups, files, false);
    let index =
        match Casefile::open(settings, &materials).and_then(|case| Index::temporary(&case, &materials)) {
            Ok(index) => index,
            // The file link, or replay, has said so.
            Err(Error::NotAtHand(_) | Error::Input(_)) => return Ok(()),
            Err(Error::NotRecorded(what)) => {
                notes.fail(Link::Check, TRACE, format!("does not record {what}"));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
    let differs = lookups.iter().find(|lookup| match &lookup.question {
        Question::Search(Search::Index { query }) => {
            index.answer(query).map(Answer::Paths).as_ref() != Ok(&lookup.answer)
        }
        _ => false,
    });
    match differs
        .map(|lookup| format!("records another result than the sources give for {}", lookup.question))
    {
        Some(why) if contents.same_version => notes.fail(Link::Check, TRACE, why),
        Some(why) => notes.leave_unchecked(Link::Check, format!("{TRACE}, from another version, {why}")),
        None => {}
    }
    Ok(())
}

pub(super) fn note_unproven_searches(contents: &Contents, notes: &mut Notes) {
    if matches!(contents.record.plan.settings, Kind::Ask(_)) {
        let limit = "not established: that the recorded passages are the best in the corpus; replay never searches again";
        notes.limitations.push(limit.into());
    }
    let is_of_repository = |question: &Question| matches!(question, Question::Search(search) if !matches!(search, Search::Index { .. }));
    if contents.record.lookups.iter().any(|lookup| is_of_repository(&lookup.question)) {
        notes.limitations.push(
            "not established: that the recorded searches of the repository were complete; --repo checks that"
                .into(),
        );
    }
}
