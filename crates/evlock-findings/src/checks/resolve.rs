//! Finds the file that a scanner's path means.

use std::sync::Arc;

use evlock_core::{Evidence, Materials, Place, Result, Search};
use percent_encoding::percent_decode_str;

/// How a written path was tied to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    AsWritten,
    /// It is a path on the scanner's machine that ends in the file's path.
    Absolute,
    /// Its leading folders are wrong, and one file fits best.
    OtherPrefix,
}

pub(super) enum Resolution {
    Found(Arc<Evidence>, Match),
    Ambiguous(Vec<String>),
    Refused(String),
}

/// The segments of a path or `file:` URI, and whether it is absolute.
fn segments(path: &str) -> (Vec<&str>, bool) {
    let is_uri = path.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"));
    let path = if is_uri { &path[5..] } else { path };
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let drive = parts.first().is_some_and(|first| first.ends_with(':'));
    (parts, drive || path.starts_with(['/', '\\']))
}

pub(super) fn resolve(written: &str, materials: &dyn Materials) -> Result<Resolution> {
    // Some scanners encode their paths and some do not, so a raw `%20` may be a real name.
    let decoded = percent_decode_str(written).decode_utf8().unwrap_or(written.into());
    let spellings = [written, &decoded];
    let spellings = &spellings[..if decoded == written { 1 } else { 2 }];
    if spellings.iter().any(|path| segments(path).0.contains(&"..")) {
        return Ok(Resolution::Refused("leaves the repository by `..`, and is not read".into()));
    }
    if written.starts_with("http://") || written.starts_with("https://") {
        return Ok(Resolution::Refused("is a URL, and not a file of the repository".into()));
    }
    for (parts, _) in spellings.iter().map(|path| segments(path)).filter(|(_, absolute)| !absolute) {
        match materials.file(Place::Repository, &parts.join("/"))? {
            Ok(evidence) => return Ok(Resolution::Found(evidence, Match::AsWritten)),
            Err(reason) if reason != evlock_core::MISSING => return Ok(Resolution::Refused(reason)),
            Err(_) => {}
        }
    }
    for (parts, absolute) in spellings.iter().map(|path| segments(path)) {
        let Some(&name) = parts.last() else { continue };
        let candidates = materials.search(&Search::FileName { name: name.into() })?;
        // Ranked by how many trailing segments agree, then by being wholly a tail of what is written.
        let fit = |candidate: &String| {
            let shared = candidate
                .rsplit('/')
                .zip(parts.iter().rev())
                .take_while(|(a, b)| a.eq_ignore_ascii_case(b))
                .count();
            (shared, shared == candidate.split('/').count() && parts.len() > shared)
        };
        let Some(best) = candidates.iter().map(fit).max() else { continue };
        // A name alone, which other files share, picks none of them.
        let fits = |candidate: &&String| fit(candidate) == best || best.0 == 1 && !absolute;
        let fitting: Vec<String> = candidates.iter().filter(fits).cloned().collect();
        let [only] = fitting.as_slice() else { return Ok(Resolution::Ambiguous(fitting)) };
        let how = if absolute && best.1 { Match::Absolute } else { Match::OtherPrefix };
        return Ok(materials
            .file(Place::Repository, only)?
            .map_or_else(Resolution::Refused, |found| Resolution::Found(found, how)));
    }
    Ok(Resolution::Refused("does not exist in the repository".into()))
}
