//! `evlock bundle sign` and `pack`: getting a bundle ready to pass on. Both verify it first.

use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

use evlock_core::{Error, ErrorCode, Result};
use evlock_store::{
    Recorded,
    bundle::{
        CARD, CORE_FILES, MANIFEST, PAGE, RERUN, SIGNATURE, Withheld, check_unused, matching, signature,
        write_new, write_zip,
    },
    describe,
    input::read_settings,
};

use super::{
    VerifyOptions, require_intact,
    verify::{Contents, Walked},
};
use crate::kind::RunKind;

/// Signs a bundle's manifest with an Ed25519 OpenSSH private key, and gives the key's fingerprint.
/// A verdict of another version that this one contradicts is not signed.
pub fn sign(path: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<String> {
    Ok(sign_with_cautions(path.as_ref(), key.as_ref())?.0)
}

/// [`sign`], with what could not be checked before signing.
#[doc(hidden)]
pub fn sign_with_cautions(path: &Path, key: &Path) -> Result<(String, Vec<String>)> {
    if path.is_file() {
        return Err(ErrorCode::Usage
            .error(format!("{} is not a folder; sign a bundle before packing it", path.display())));
    }
    let private = read_settings(key)?;
    let walked = require_intact(path, &VerifyOptions::default())?;
    // With a trusted signature it would verify.
    let is_disputed = |&index: &usize| walked.differs(index) && walked.unchecked[index].is_some();
    if let Some((index, caution)) = (0..walked.unchecked.len())
        .filter(is_disputed)
        .find_map(|index| Some((index, walked.caution(index)?)))
    {
        return Err(Error::Broken(format!(
            "{} is not signed, since replay contradicts it: claim {} was {}; check its inputs again, and sign that bundle",
            path.display(),
            walked.verification.claims[index].id,
            caution.text
        )));
    }
    let (armoured, fingerprint) = signature::sign(&walked.listing.bytes, &private)
        .map_err(|cause| Error::at(format!("key {}", key.display()), cause))?;
    write_new(&path.join(SIGNATURE), |file| file.write_all(armoured.as_bytes()))?;
    Ok((fingerprint, walked.cautions()))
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
    /// What could not be checked, and the verdicts that replay does not bear out.
    pub cautions: Vec<String>,
}

/// Writes the bundle as one zip file, which [`super::verify`] reads in place.
pub fn pack(path: impl AsRef<Path>, options: &PackOptions) -> Result<Packed> {
    let path = path.as_ref();
    let unresolved =
        |path: &Path| ErrorCode::Unreadable.error(format!("{} cannot be resolved", path.display()));
    let whole = path.canonicalize().map_err(|error| Error::at(path.display(), describe(&error)))?;
    let out = options.out.clone().unwrap_or_else(|| {
        path.file_name().map_or(whole.clone(), |name| path.with_file_name(name)).with_added_extension("zip")
    });
    let folder = std::path::absolute(&out).ok().and_then(|out| out.parent()?.canonicalize().ok());
    if folder.ok_or_else(|| unresolved(&out))?.starts_with(&whole) {
        return Err(ErrorCode::NotAllowed
            .error(format!("{} lies inside the bundle, where nothing may be written", out.display())));
    }
    check_unused(&out)?;
    let walked = require_intact(path, &VerifyOptions::default())?;
    let withheld = to_withhold(&walked, &options.withhold)?;
    if !options.withhold.is_empty() && core_files_hold_a_secret(&walked) {
        return Err(ErrorCode::NotAllowed.error(format!(
            "{}: evlock {} left a credential or a private path in its core files, which cannot be withheld; check its inputs again, and pack that bundle",
            path.display(),
            walked.contents.record.tool_version
        )));
    }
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
    Ok(Packed {
        path: out,
        withheld: declared.withheld.into_iter().map(|entry| entry.path).collect(),
        cautions: walked.cautions(),
    })
}

/// This version redacts them as it seals.
fn core_files_hold_a_secret(walked: &Walked) -> bool {
    let (Contents { record, verdict, .. }, redactor) = (&walked.contents, &walked.redaction.redactor);
    let is_secret = |lookup: &Recorded| redactor.clean_value(&mut serde_json::json!(lookup.question));
    !walked.contents.same_version
        && (verdict.claims.iter().any(|mut claim| redactor.clean_claim(&mut claim))
            || walked.redaction.clean_head(&mut verdict.clone())
            || record.lookups.iter().any(is_secret))
}

/// What the globs match, and with it every file that can show its text.
fn to_withhold<'a>(walked: &'a Walked, globs: &[String]) -> Result<BTreeSet<&'a str>> {
    let contents = &walked.contents;
    let originals = contents.record.originals().map(|(path, source, _)| (path, source));
    let evidence =
        contents.record.evidence().into_iter().map(|(path, record)| (path, record.source.as_str()));
    let is_read = |path: &str| ["original/", "evidence/"].iter().any(|folder| path.starts_with(folder));
    let recorded = contents.record.evidence();
    let is_derived = |path: &&str| {
        !is_read(path) && !CORE_FILES.contains(path) && *path != RERUN && !recorded.contains_key(path)
    };
    let derived = Vec::from_iter(walked.listing.files.keys().map(String::as_str).filter(is_derived));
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
            return Err(ErrorCode::NotFound.error(format!("--withhold {glob} matches {why}")));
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
    // A credential that is withheld must not go out in another file.
    let known_in = |path: &str| {
        walked.files.get(path).map_or(Ok(BTreeSet::new()), |file| walked.redaction.redactor.known_in(file))
    };
    let secrets = BTreeSet::from_iter(
        withheld.iter().map(|path| known_in(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
    );
    for &(path, _) in names.iter().filter(|_| !secrets.is_empty()) {
        withheld.extend((!known_in(path)?.is_disjoint(&secrets)).then_some(path));
    }
    if withheld.iter().any(|path| path.starts_with("evidence/")) {
        // The archive of a triage's target holds each of its files again.
        withheld.extend(
            names.iter().map(|&(path, _)| path).filter(|path| evlock_triage::is_source_archive(path)),
        );
    }
    let is_input = |path: &&str| !derived.contains(path) && !evlock_triage::is_source_archive(path);
    if contents.record.plan.settings != RunKind::Check && withheld.iter().any(is_input) {
        // Logs and transcripts can repeat any input.
        let recorded =
            evlock_triage::RECORDINGS.into_iter().filter(|&path| walked.listing.files.contains_key(path));
        withheld.extend(derived.iter().copied().chain(recorded));
    }
    for claim in contents.verdict.claims.iter() {
        if claim.evidence.iter().chain([&claim.original]).any(|path| withheld.contains(path.as_str())) {
            withheld
                .extend(walked.listing.files.get_key_value(&claim.original).map(|(path, _)| path.as_str()));
            withheld.extend([CARD, PAGE]);
            // A review may quote what it is about.
            let reviews = contents
                .record
                .plan
                .side_inputs
                .iter()
                .filter(|side_input| side_input.part != crate::side_inputs::SideInputKind::Models);
            withheld.extend(reviews.map(|side_input| side_input.original.as_str()));
        }
    }
    Ok(withheld)
}
