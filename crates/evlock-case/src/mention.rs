//! Whether a record names a subject anywhere. A mention proves nothing, and keeps an absence in doubt.

use evlock_artifacts::{Field, Record};

use crate::{
    Entry, Subject,
    compare::Hosts,
    likeness::{is_within, may_be, site_of},
    spelling::{ascii_domain, folded},
    subject::{HASHES, file_name, user_parts},
};

/// These say where a record is from, and not what it tells of.
const OF_THE_LOG: [Field; 7] = {
    use Field::*;
    [Host, Provider, Channel, EventId, Outcome, Alias, Redacted]
};
/// A shell or a loader finds these by their name alone.
const IMPLIED_EXTENSIONS: [&str; 4] = [".bat", ".cmd", ".ps1", ".dll"];

fn may_be_there_and_then(subject: &Subject, entry: &Entry, hosts: &Hosts) -> bool {
    may_be(&subject.keeping(|field| field == Field::Host), entry, hosts)
}

/// Whether a record of no known kind may tell of the subject.
pub(crate) fn may_mention(subject: &Subject, entry: &Entry, hosts: &Hosts) -> bool {
    let record = &entry.record;
    let clues = clues(subject);
    let mentions = |text: &str| {
        let text = folded(text);
        clues
            .iter()
            .any(|(_, clue)| text.match_indices(clue).any(|(at, _)| ends_word(&text, at + clue.len())))
    };
    // An event whose provider is known is of some other sort. Any other record may be the thing itself.
    let may_hide_it = record.get(Field::Provider).is_none() && {
        let is_cut = record.get(Field::Detail).is_some_and(|detail| detail.contains('…'));
        let names_a_file = record.get(Field::Name).is_some() && HASHES.iter().any(|&hash| subject.has(hash));
        clues.is_empty() || is_cut || names_a_file && may_be(subject, entry, hosts)
    };
    (may_hide_it || record.fields.iter().any(|(_, value)| mentions(value)))
        && may_be_there_and_then(subject, entry, hosts)
}

/// Whether a value of the subject stands in the record, outside the fields that it is compared with.
pub(crate) fn names_elsewhere(subject: &Subject, entry: &Entry, hosts: &Hosts) -> bool {
    may_be_there_and_then(subject, entry, hosts) && has_clue_elsewhere(subject, &entry.record)
}

/// Whether it stands there, or the record is about that very thing.
pub(crate) fn names_anywhere(subject: &Subject, entry: &Entry, hosts: &Hosts) -> bool {
    let is_about = |(field, clue): &(Field, String)| match field {
        Field::Url | Field::Domain => {
            entry.record.all(Field::Domain).any(|name| is_within(&ascii_domain(name), clue))
        }
        _ => {
            compared_with(*field).iter().any(|&own| entry.record.get(own).is_some())
                && may_be(&subject.keeping(|kept| kept == *field), entry, hosts)
        }
    };
    may_be_there_and_then(subject, entry, hosts)
        && (has_clue_elsewhere(subject, &entry.record) || clues(subject).iter().any(is_about))
}

fn compared_with(claimed: Field) -> [Field; 2] {
    match claimed {
        Field::Path | Field::Name => [Field::Path, Field::Name],
        Field::Url | Field::Domain => [Field::Url, Field::Domain],
        other => [other; 2],
    }
}

fn has_clue_elsewhere(subject: &Subject, record: &Record) -> bool {
    let clues = clues(subject);
    record.fields.iter().filter(|(field, _)| !OF_THE_LOG.contains(field)).any(|(field, value)| {
        let is_command = *field == Field::CommandLine;
        let text = if is_command { without_program(value, record) } else { folded(value) };
        clues.iter().filter(|(claimed, _)| !compared_with(*claimed).contains(field)).any(|(_, clue)| {
            let stem = IMPLIED_EXTENSIONS.iter().find_map(|extension| clue.strip_suffix(extension));
            has_word(&text, clue) || is_command && stem.is_some_and(|stem| has_word(&text, stem))
        })
    })
}

/// A command line begins with the record's own program, which was compared already.
fn without_program(command: &str, record: &Record) -> String {
    let command = folded(command.trim_start_matches('"'));
    let mut own = [Field::Path, Field::Name].into_iter().filter_map(|field| record.get(field));
    let rest = own.find_map(|program| command.strip_prefix(&folded(program)));
    rest.filter(|rest| rest.is_empty() || rest.starts_with([' ', '"'])).unwrap_or(&command).into()
}

fn ends_word(text: &str, end: usize) -> bool {
    !text[end..].starts_with(char::is_alphanumeric)
}

fn has_word(text: &str, word: &str) -> bool {
    // An extension alone, or a name after `%2F` in a link, begins within a word.
    let begins = |before: &str| {
        !word.starts_with(char::is_alphanumeric)
            || !before.ends_with(char::is_alphanumeric)
            || before.chars().nth_back(2) == Some('%')
    };
    text.match_indices(word).any(|(at, _)| begins(&text[..at]) && ends_word(text, at + word.len()))
}

/// The words by which a text would name the subject, folded, each with the field that it comes from.
pub(crate) fn clues(subject: &Subject) -> Vec<(Field, String)> {
    let clue = |(&field, value): (&Field, &String)| {
        let word = match field {
            Field::Host | Field::User | Field::Port | Field::Protocol => return None,
            Field::Path | Field::ParentPath | Field::Target => {
                folded(file_name(value.trim_end_matches(['/', '\\'])))
            }
            Field::Url | Field::Domain => site_of(value),
            _ => folded(value),
        };
        Some((field, word))
    };
    let mut clues: Vec<_> = subject.fields.iter().filter_map(clue).collect();
    if clues.is_empty() {
        clues.extend(subject.get(Field::User).map(|user| (Field::User, folded(user_parts(user).0))));
    }
    clues
}
