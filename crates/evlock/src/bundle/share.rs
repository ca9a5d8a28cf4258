//! `evlock bundle sign` and `pack`: getting a bundle ready to pass on. Both verify it first.

use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

use evlock_core::{Error, Result};
use evlock_store::{
    bundle::{
        CARD, CORE_FILES, MANIFEST, PAGE, RERUN, SIGNATURE, Withheld, matching, signature, write_new,
        write_zip,
    },
    input::read_settings,
};

use super::{VerifyOptions, require_intact, verify::Walked};
use crate::kind::Kind;

/// Signs a bundle's manifest with an Ed25519 OpenSSH private key, and gives the key's fingerprint.
pub fn sign(path: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<String> {
    let (path, key) = (path.as_ref(), key.as_ref());
    if path.is_file() {
        return Err(Error::Input(format!(
            "{} is not a folder; sign a bundle before packing it",
            path.display()
        )));
    }
    let private = read_settings(key)?;
    let walked = require_intact(path, &VerifyOptions::default())?;
    let (armoured, fingerprint) = signature::sign(&walked.listing.bytes, &private)
        .map_err(|cause| Error::Input(format!("key {}: {cause}", key.display())))?;
    write_new(&path.join(SIGNATURE), |file| file.write_all(armoured.as_bytes()))?;
    Ok(fingerprint)
}

/// How to pack a bundle.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PackOptions {
    /// The zip file to write. By default, the bundle's path with `.zip` added.
    pub out: Option<PathBuf>,
    /// Globs of files to leave out, matched against stored paths, original names and file names.
    pub withhold: Vec<String>,
}

/// A packed bundle.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packed {
    pub path: PathBuf,
    /// The paths in the bundle that were left out.
    pub withheld: Vec<String>,
}

/// Writes the bundle as one zip file, which [`super::verify`] reads in place.
pub fn pack(path: impl AsRef<Path>, options: &PackOptions) -> Result<Packed> {
    let path = path.as_ref();
    let walked = require_intact(path, &VerifyOptions::default())?;
    let unresolved = |path: &Path| Error::Input(format!("{} cannot be resolved", path.display()));
    let whole = path.canonicalize().map_err(|_| unresolved(path))?;
    let out = options.out.clone().unwrap_or_else(|| {
        path.file_name().map_or(whole.clone(), |name| path.with_file_name(name)).with_added_extension("zip")
    });
    let folder = std::path::absolute(&out).ok().and_then(|out| out.parent()?.canonicalize().ok());
    if folder.ok_or_else(|| unresolved(&out))?.starts_with(&whole) {
        return Err(Error::Input(format!(
            "{} lies inside the bundle, where nothing may be written",
            out.display()
        )));
    }
    let withheld = to_withhold(&walked, &options.withhold)?;
    let listed = walked.listing.files.keys().map(String::as_str).filter(|&path| !withheld.contains(path));
    let kept: Vec<&str> = [MANIFEST, SIGNATURE]
        .into_iter()
        .filter(|name| walked.listing.entries.has_file(name))
        .chain(listed)
        .collect();
    let declared = Withheld {
        run_id: walked.contents.verdict.run_id.clone(),
        withheld: withheld.iter().filter_map(|&path| walked.listing.files.get(path).cloned()).collect(),
    };
    write_zip(&walked.bundle, &kept, &declared, &out)?;
    Ok(Packed { path: out, withheld: declared.withheld.into_iter().map(|entry| entry.path).collect() })
}

/// What the globs match, and with it every file that can show its text.
fn to_withhold<'a>(walked: &'a Walked, globs: &[String]) -> Result<BTreeSet<&'a str>> {
    let contents = &walked.contents;
    let originals = contents.record.originals().map(|(path, source, _)| (path, source));
    let evidence =
        contents.record.evidence().into_iter().map(|(path, record)| (path, record.source.as_str()));
    let derived = contents.record.plan.settings.outputs().iter().copied().filter(|&name| name != RERUN);
    let derived: Vec<&str> = derived.chain([CARD, PAGE]).collect();
    let names: Vec<(&str, &str)> =
        originals.chain(evidence).chain(derived.iter().map(|&name| (name, name))).collect();
    let mut withheld: BTreeSet<&str> = walked.listing.withheld.iter().map(String::as_str).collect();
    for glob in globs {
        let matches = matching(glob)?;
        let matched: Vec<&str> = names
            .iter()
            .filter(|(path, source)| matches(path) || matches(source))
            .map(|&(path, _)| path)
            .collect();
        // A mistyped glob must not send a secret on its way.
        if matched.is_empty() {
            let why = if CORE_FILES.into_iter().any(&matches) {
                "only core files, which cannot be withheld"
            } else {
                "no file"
            };
            return Err(Error::Input(format!("--withhold {glob} matches {why}")));
        }
        withheld.extend(matched);
    }
    // The same bytes may have been kept under a second name.
    let digest_of = |path: &str| walked.listing.files.get(path).map(|entry| entry.sha256);
    let digests: BTreeSet<_> = withheld.iter().filter_map(|path| digest_of(path)).collect();
    withheld.extend(
        names
            .iter()
            .map(|&(path, _)| path)
            .filter(|path| digest_of(path).is_some_and(|digest| digests.contains(&digest))),
    );
    if withheld.iter().any(|path| path.starts_with("evidence/")) {
        // The archive of a triage's target holds each of its files again.
        withheld.extend(
            names.iter().map(|&(path, _)| path).filter(|path| evlock_triage::is_source_archive(path)),
        );
    }
    let is_input = |path: &&str| !derived.contains(path) && !evlock_triage::is_source_archive(path);
    if contents.record.plan.settings != Kind::Check && withheld.iter().any(is_input) {
        // Logs and transcripts can repeat any input.
        let recorded =
            evlock_triage::RECORDINGS.into_iter().filter(|&path| walked.listing.files.contains_key(path));
        withheld.extend(derived.iter().copied().chain(recorded));
    }
    for claim in &contents.verdict.claims {
        if claim.evidence.iter().chain([&claim.original]).any(|path| withheld.contains(path.as_str())) {
            withheld.extend([claim.original.as_str(), CARD, PAGE]);
            // A review may quote what it is about.
            let reviews =
                contents.record.plan.aids.iter().filter(|aid| aid.part != crate::aids::Part::Models);
            withheld.extend(reviews.map(|aid| aid.original.as_str()));
        }
    }
    Ok(withheld)
}
