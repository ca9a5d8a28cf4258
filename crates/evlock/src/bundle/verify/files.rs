//! Link 2: every file has its size and digest.

use std::{cell::LazyCell, ops::ControlFlow, sync::Arc};

use evlock_core::{Digest, Evidence, EvidenceRecord, Hasher, Result, text::shortened};
use evlock_store::{
    EntryKind, Intake, Placed, Refusal, Root,
    bundle::{Bundle, CARD, CORE_FILES, PAGE, RERUN},
};

use super::{Contents, Listing, Notes};
use crate::{bundle::Link, judging::Files};

enum State {
    Holds(Arc<Evidence>),
    Broken(String),
    NotAtHand(String),
}

/// Gives the files that hold.
pub(super) fn check(
    bundle: &Bundle,
    listing: &Listing,
    contents: Option<&Contents>,
    root: Option<&Root>,
    intake: &Intake,
    notes: &mut Notes,
) -> Result<Files> {
    let recorded = contents.map(|contents| contents.record.evidence()).unwrap_or_default();
    let source_of = |path: &str| recorded.get(path).map(|record| record.source.as_str());
    let (mut present, absent): (Vec<_>, Vec<_>) = {
        let mut found = listing.entries.0.iter().peekable();
        listing.files.values().partition(|entry| {
            while found.next_if(|(earlier, _)| *earlier < entry.path).is_some() {}
            found.peek().is_some_and(|(path, kind)| (path, *kind) == (&entry.path, EntryKind::File))
        })
    };
    // With no claims to check, no file but the script will be read again.
    if contents.is_none() {
        let script = present.extract_if(.., |entry| entry.path == RERUN).next();
        present = bundle.not_confirmed(present);
        present.extend(script);
    }
    let placed = present.iter().map(|entry| {
        let path = entry.path.as_str();
        Placed { below_root: path, path, source: source_of(path).unwrap_or(path), size: entry.size }
    });
    let mut states = Vec::with_capacity(present.len());
    for (entry, loaded) in present.iter().zip(bundle.load(intake, &Vec::from_iter(placed))) {
        states.push((
            &entry.path,
            loaded.map_or_else(
                |why| Ok(State::Broken(why.into())),
                |evidence| compare(evidence, entry.sha256, entry.size),
            )?,
        ));
    }
    states.extend(absent.into_iter().map(|entry| match listing.withheld.contains(&entry.path) {
        true => (&entry.path, State::NotAtHand("is withheld".into())),
        false => (&entry.path, State::Broken("is missing".into())),
    }));
    let referenced =
        listing.manifest.as_ref().map(|manifest| manifest.referenced.as_slice()).unwrap_or_default();
    states.extend(referenced.iter().map(|record| &record.path).zip(by_reference(referenced, root, intake)?));

    let dependants = LazyCell::new(|| contents.map(Contents::dependants).unwrap_or_default());
    let mut files = Vec::with_capacity(states.len());
    for (path, state) in states {
        let name = || {
            source_of(path)
                .filter(|source| source != path)
                .map_or(path.clone(), |source| format!("{path} ({source})"))
        };
        match state {
            State::Holds(evidence) => files.push((path.clone(), evidence)),
            State::NotAtHand(why) => notes.leave_unchecked(Link::File, format!("{} {why}", name())),
            State::Broken(why) => {
                let required = listing.manifest.is_some()
                    && (CORE_FILES.contains(&path.as_str()) || path == CARD || path == PAGE);
                let link =
                    if required && !listing.entries.has_file(path) { Link::Manifest } else { Link::File };
                let claims = dependants.get(path).cloned().unwrap_or_default();
                let resting = if claims.is_empty() {
                    String::new()
                } else {
                    format!("; resting on it: {}", shortened(&claims.join(", "), 300))
                };
                notes.fail_file(link, path, claims, format!("{} {why}{resting}", name()));
            }
        }
    }
    Ok(files.into_iter().collect())
}

fn by_reference(records: &[EvidenceRecord], root: Option<&Root>, intake: &Intake) -> Result<Vec<State>> {
    let Some(root) = root else {
        return Ok(records
            .iter()
            .map(|_| State::NotAtHand("is kept by reference; --root supplies it".into()))
            .collect());
    };
    let placed = records.iter().map(|record| Placed {
        below_root: &record.source,
        path: &record.path,
        source: &record.source,
        size: record.size,
    });
    let state = |(record, found): (&EvidenceRecord, Result<_>)| match found? {
        Ok(evidence) => compare(evidence, record.sha256, record.size),
        Err(Refusal::Missing) => Ok(State::NotAtHand("is kept by reference, and is not under --root".into())),
        Err(refusal) => Ok(State::Broken(refusal.to_string())),
    };
    records.iter().zip(intake.in_place(root, &Vec::from_iter(placed))).map(state).collect()
}

fn compare(evidence: Evidence, sha256: Digest, size: u64) -> Result<State> {
    Ok(if (evidence.record().sha256, evidence.size()) == (sha256, size) {
        State::Holds(Arc::new(evidence))
    } else if evidence.size() != size && with_line_ends_restored(&evidence, size)? == sha256 {
        let cause = "has had its line ends converted (CRLF and LF), as git's autocrlf does";
        State::Broken(format!("{cause}; mark the bundle `-text` in .gitattributes, or send it packed"))
    } else if evidence.size() != size {
        State::Broken(format!("was changed: it has {} bytes, and {size} were sealed", evidence.size()))
    } else {
        State::Broken("was changed: its digest is not the one sealed".into())
    })
}

/// The digest that the file would have with its line ends converted back towards `size` bytes. A
/// captured HTTP message has CRLF in its head only, so CRs are put back from the top and taken
/// away from the bottom.
fn with_line_ends_restored(evidence: &Evidence, size: u64) -> Result<Digest> {
    let mut to_add = size.saturating_sub(evidence.size());
    let mut to_keep =
        evidence.line_of(evidence.size())?.saturating_sub(1 + evidence.size().saturating_sub(size));
    let mut hasher = Hasher::default();
    evidence.scan(evidence.whole(), 1, |_, bytes, own| {
        let mut restored = Vec::with_capacity(own);
        for (index, &byte) in bytes[..own].iter().enumerate() {
            match (byte, bytes.get(index + 1)) {
                (b'\n', _) if to_add > 0 => {
                    to_add -= 1;
                    restored.push(b'\r');
                }
                (b'\r', Some(b'\n')) if to_keep == 0 => continue,
                (b'\r', Some(b'\n')) => to_keep -= 1,
                _ => {}
            }
            restored.push(byte);
        }
        hasher.update(&restored);
        ControlFlow::Continue(())
    })?;
    Ok(hasher.finish())
}
