//! Finds the file that a scanner's path means. Another file of the same name is never taken for it.

use std::sync::Arc;

use evlock_core::{Cause, CodeLocation, ErrorCode, Evidence, Materials, Place, Result, Search, is_absolute};
use percent_encoding::percent_decode_str;

/// What lies below these is another project's, whatever its name.
const DEPENDENCY_FOLDERS: [&str; 6] =
    ["node_modules", "site-packages", "dist-packages", "bower_components", "vendor", "third_party"];

/// How a written path was tied to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    AsWritten,
    /// It is a path on the scanner's machine that ends in the file's path.
    Absolute,
    /// It is relative to a folder above or below the top of the repository.
    OtherPrefix,
}

pub(super) enum Located {
    Found(Arc<Evidence>, Match),
    Ambiguous(Vec<String>),
    Refused(Cause),
}

/// The segments of a path or `file:` URI.
fn segments(path: &str) -> Vec<&str> {
    let is_uri = path.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"));
    let path = if is_uri { &path[5..] } else { path };
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}

fn decoded(path: &str) -> std::borrow::Cow<'_, str> {
    percent_decode_str(path).decode_utf8().unwrap_or(path.into())
}

pub(super) fn resolve(location: &CodeLocation, materials: &dyn Materials) -> Result<Located> {
    // Some scanners encode their paths and some do not, so a raw `%20` may be a real name.
    let written = location.whole_path();
    let decoded = decoded(&written);
    let spellings = [&written, &decoded].map(|path| segments(path));
    let spellings = &spellings[..if decoded == written { 1 } else { 2 }];
    if segments(&self::decoded(&location.path)).contains(&"..") {
        return Ok(Located::Refused("leaves the repository by `..`, and is not read".into()));
    }
    if written.starts_with("http://") || written.starts_with("https://") {
        return Ok(Located::Refused("is a URL, and not a file of the repository".into()));
    }
    let is_absolute = is_absolute(&decoded);
    for parts in spellings.iter().filter(|_| !is_absolute) {
        match materials.file(Place::Repository, &parts.join("/"))? {
            Ok(evidence) => return Ok(Located::Found(evidence, Match::AsWritten)),
            Err(reason) if reason.code() != ErrorCode::NotFound => return Ok(Located::Refused(reason)),
            Err(_) => {}
        }
    }
    for parts in spellings {
        let (fitting, how) = Written { parts, is_absolute, location, materials }.files()?;
        return Ok(match fitting.as_slice() {
            [] => continue,
            [only] => (materials.file(Place::Repository, only)?)
                .map_or_else(Located::Refused, |found| Located::Found(found, how)),
            _ => Located::Ambiguous(fitting),
        });
    }
    Ok(Located::Refused("does not exist in the repository".into()))
}

/// A path that is not in the repository as it stands.
struct Written<'a> {
    parts: &'a [&'a str],
    is_absolute: bool,
    location: &'a CodeLocation,
    materials: &'a dyn Materials,
}

/// How many leading segments of `parts` lie above the repository, if `file` is the rest of them.
fn depth_of_top(parts: &[&str], file: &str) -> Option<usize> {
    let depth = parts.len().checked_sub(file.split('/').count())?;
    file.split('/').zip(&parts[depth..]).all(|(a, b)| a.eq_ignore_ascii_case(b)).then_some(depth)
}

impl Written<'_> {
    fn namesakes(&self, parts: &[&str]) -> Result<Arc<[String]>> {
        let search = |name: &&str| self.materials.search(&Search::FileName { name: (*name).into() });
        parts.last().map_or(Ok(Arc::default()), search)
    }

    /// The files that it can mean.
    fn files(&self) -> Result<(Vec<String>, Match)> {
        let namesakes = self.namesakes(self.parts)?;
        let tails =
            Vec::from_iter(namesakes.iter().filter_map(|file| Some((depth_of_top(self.parts, file)?, file))));
        let mut fitting = if tails.is_empty() { Vec::new() } else { self.below_one_top(&tails)? };
        if self.is_absolute && !tails.is_empty() && fitting.len() != 1 {
            // The scanner may have read this very checkout.
            let path = format!("/{}", self.parts.join("/"));
            let here = self.materials.search(&Search::InCheckout { path })?;
            if let Some(&(_, file)) = tails.iter().find(|(_, file)| here.contains(file)) {
                fitting = vec![file.clone()];
            }
        }
        let how = if self.is_absolute && !fitting.is_empty() { Match::Absolute } else { Match::OtherPrefix };
        if tails.is_empty() {
            // The scanner was run in a folder of the repository, or saw that as the top of its disk.
            let path = self.parts.join("/");
            let lies_below = |file: &&String| depth_of_top(&segments(file), &path).is_some();
            fitting.extend(namesakes.iter().filter(lies_below).cloned());
            fitting.retain(|_| !self.is_absolute || self.parts.len() > 1);
        }
        Ok((fitting, how))
    }

    /// One scan has one top. Its other paths show which of this one's leading folders that is.
    fn below_one_top(&self, tails: &[(usize, &String)]) -> Result<Vec<String>> {
        let mut votes = vec![0; self.parts.len()];
        for neighbour in self.location.neighbours.iter().map(|path| decoded(path)) {
            let other = segments(&neighbour);
            if other != self.parts && is_absolute(&neighbour) == self.is_absolute {
                let namesakes = self.namesakes(&other)?;
                let tops = namesakes.iter().filter_map(|file| depth_of_top(&other, file));
                tops.filter(|&depth| depth < self.parts.len() && other[..depth] == self.parts[..depth])
                    .for_each(|depth| votes[depth] += 1);
            }
        }
        let most = votes.iter().copied().max().unwrap_or_default();
        let mut fitting = Vec::new();
        for &(depth, file) in tails.iter().filter(|(depth, _)| votes[*depth] == most) {
            let is_foreign = self.parts[..depth].iter().any(|part| DEPENDENCY_FOLDERS.contains(part));
            if most > 0 || !is_foreign && self.fits_alone(depth)? {
                fitting.push(file.clone());
            }
        }
        Ok(fitting)
    }

    /// With no other path to go by: whether the folders that are cut off are not the repository's own.
    fn fits_alone(&self, depth: usize) -> Result<bool> {
        let (namesakes, last) = (self.namesakes(self.parts)?, self.parts.len() - 1);
        if !self.is_absolute && depth == last && depth > 0 && self.location.snippet.is_none() {
            return Ok(false);
        }
        // A longer reading that finds its file stands beside this one. One that finds only its folder says
        // that the file is missing.
        let longer = (0..depth).filter(|&top| !namesakes.contains(&self.parts[top..].join("/")));
        let paths = Vec::from_iter(longer.map(|top| self.parts[top..last].join("/")));
        Ok(paths.is_empty() || self.materials.search(&Search::Folders { paths })?.is_empty())
    }
}
