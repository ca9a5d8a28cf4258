//! Recorded look-ups are replayed as recorded. With their source at hand, they can be asked again.

use evlock_core::{Place, Result};
use evlock_store::{Answer, Intake, Meter, Question, Repository, bundle::TRACE};

use super::{Contents, Notes};
use crate::bundle::Link;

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

pub(super) fn note_unproven_searches(contents: &Contents, notes: &mut Notes) {
    if contents.record.lookups.iter().any(|lookup| matches!(lookup.question, Question::Search(_))) {
        notes.limitations.push(
            "not established: that the recorded searches of the repository were complete; --repo checks that"
                .into(),
        );
    }
}
