//! Link 1, first half: the manifest is well formed and signed, and lists just what is there.

use std::collections::{BTreeMap, BTreeSet};

use evlock_core::{SCHEMA_VERSION, data};
use evlock_store::{
    EntryKind,
    bundle::{
        Bundle, CARD, CORE_FILES, FOLDERS, FileEntry, MANIFEST, Manifest, PAGE, SIGNATURE, TOOL, WITHHELD,
        Withheld, is_litter,
        signature::{self, AllowedSigners},
    },
    is_plain_relative,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::Notes;
use crate::{
    bundle::{Link, Signature},
    kind::Kind,
};

const LARGEST_MANIFEST: u64 = 256 << 20;
const LARGEST_SIGNATURE: u64 = 1 << 20;

pub(crate) struct Listing {
    pub bytes: Vec<u8>,
    /// Its list of files is in `files`. Absent for another tool's bundle, or a format that this version does not know.
    pub manifest: Option<Manifest>,
    pub files: BTreeMap<String, FileEntry>,
    pub withheld: BTreeSet<String>,
}

fn read_json(bytes: &[u8]) -> Result<Value, String> {
    data::json(str::from_utf8(bytes).map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

impl Listing {
    pub fn read(bundle: &Bundle, signers: Option<&AllowedSigners>, notes: &mut Notes) -> Option<Self> {
        let malformed = |notes: &mut Notes, why: String| {
            notes.stop(Link::Manifest, MANIFEST, format!("{MANIFEST} {why}"))
        };
        let bytes = match bundle.read(MANIFEST, LARGEST_MANIFEST) {
            Ok(bytes) => bytes,
            Err(why) => return malformed(notes, why),
        };
        check_signature(bundle, &bytes, signers, notes);
        let (manifest, entries) = match parse(&bytes, notes) {
            Ok(parsed) => parsed,
            Err(cause) => return malformed(notes, format!("is not well formed: {cause}")),
        };
        let mut files = Vec::with_capacity(entries.len());
        for entry in entries {
            if !is_plain_relative(&entry.path) || entry.path.contains('\\') {
                notes.fail(
                    Link::Manifest,
                    &entry.path,
                    "is a path that may leave the bundle, and is not read",
                );
            } else if [MANIFEST, SIGNATURE, WITHHELD].contains(&entry.path.as_str()) {
                notes.fail(Link::Manifest, &entry.path, "cannot be listed in the manifest");
            } else {
                files.push((entry.path.clone(), entry));
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        for twins in files.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
            notes.fail(Link::Manifest, &twins[0].0, "is listed twice");
        }
        let files = files.into_iter().collect();
        let mut listing = Self { bytes, manifest, files, withheld: BTreeSet::new() };
        listing.read_withheld(bundle, notes);
        listing.compare_with(bundle, notes);
        Some(listing)
    }

    fn read_withheld(&mut self, bundle: &Bundle, notes: &mut Notes) {
        if !bundle.has(WITHHELD) {
            return;
        }
        let declared = (bundle.read(WITHHELD, LARGEST_MANIFEST).and_then(|bytes| read_json(&bytes)))
            .and_then(|value| Withheld::deserialize(value).map_err(|error| error.to_string()));
        let declared = match declared {
            Ok(declared)
                if Some(&declared.run_id) == notes.run_id.as_ref() && !declared.withheld.is_empty() =>
            {
                declared
            }
            Ok(_) => return notes.fail(Link::Manifest, WITHHELD, "is empty, or is from another run"),
            Err(cause) => {
                return notes.fail(Link::Manifest, WITHHELD, format!("is not well formed: {cause}"));
            }
        };
        for entry in declared.withheld {
            if CORE_FILES.contains(&entry.path.as_str()) {
                notes.fail(Link::Manifest, &entry.path, "is a core file, and cannot be withheld");
            } else if self.files.get(&entry.path) != Some(&entry) || bundle.has(&entry.path) {
                notes.fail(
                    Link::Manifest,
                    &entry.path,
                    "is declared as withheld, but is present or not listed so in the manifest",
                );
            } else {
                self.withheld.insert(entry.path);
            }
        }
    }

    fn compare_with(&self, bundle: &Bundle, notes: &mut Notes) {
        let is_parent = |folder: &str| {
            let inside = format!("{folder}/");
            self.files.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
        };
        // Both lists are sorted, so one pass compares them.
        let mut listed = self.files.keys().peekable();
        for (path, kind) in bundle.entries() {
            while listed.next_if(|&earlier| earlier < path).is_some() {}
            let expected = match kind {
                EntryKind::File => {
                    listed.peek() == Some(&path) || [MANIFEST, SIGNATURE, WITHHELD].contains(&path.as_str())
                }
                EntryKind::Folder => is_parent(path) || FOLDERS.contains(&path.as_str()),
                EntryKind::Other => {
                    notes.fail(
                        Link::Manifest,
                        path,
                        "is a link, a special file or a path that leaves the bundle, and is not read",
                    );
                    continue;
                }
            };
            if !expected && is_litter(path) {
                notes.warnings.push(format!("{path} was left by a file manager, and is ignored"));
            } else if !expected {
                notes.fail(Link::Manifest, path, "is in the bundle, and the manifest does not list it");
            }
        }
        for required in CORE_FILES.into_iter().chain([CARD, PAGE]).filter(|_| self.manifest.is_some()) {
            if !self.files.contains_key(required) {
                notes.fail(
                    Link::Manifest,
                    required,
                    "belongs in every bundle, and the manifest does not list it",
                );
            }
        }
    }
}

fn parse(bytes: &[u8], notes: &mut Notes) -> Result<(Option<Manifest>, Vec<FileEntry>), String> {
    #[derive(Deserialize)]
    struct Listed<'a> {
        #[serde(borrow)]
        files: &'a RawValue,
    }
    // The list may be long, so it is read straight into entries, which refuse a repeated field too.
    let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
    let list = serde_json::from_str::<Listed<'_>>(text).map_err(|error| error.to_string())?.files.get();
    let start = list.as_ptr().addr() - text.as_ptr().addr();
    let value = read_json([&text[..start], "[]", &text[start + list.len()..]].concat().as_bytes())?;
    let entries: Vec<FileEntry> = serde_json::from_str(list).map_err(|error| format!("`files`: {error}"))?;
    if entries.is_empty() || !value.is_object() {
        return Err("it lists no files".into());
    }
    notes.run_id = value["run_id"].as_str().map(str::to_owned);
    if value["tool"] != TOOL {
        notes
            .leave_unchecked(Link::Span, "this is another tool's bundle: only its files were checked".into());
    } else if value["schema_version"] != SCHEMA_VERSION
        || Kind::NAMES.iter().all(|&name| value["kind"] != name)
    {
        notes.leave_unchecked(
            Link::Span,
            "this version does not know the bundle's format or kind: only its files were checked".into(),
        );
    } else if !entries.is_sorted_by_key(|entry| &entry.path) {
        return Err("its files are not sorted by path".into());
    } else {
        return Ok((Some(Manifest::deserialize(value).map_err(|error| error.to_string())?), entries));
    }
    Ok((None, entries))
}

fn check_signature(bundle: &Bundle, manifest: &[u8], signers: Option<&AllowedSigners>, notes: &mut Notes) {
    if !bundle.has(SIGNATURE) {
        return;
    }
    match bundle
        .read(SIGNATURE, LARGEST_SIGNATURE)
        .and_then(|armoured| signature::verify(manifest, &armoured))
    {
        Ok(signer) => {
            let principal = signers.and_then(|signers| signers.principal_of(&signer));
            notes.signature = if principal.is_some() { Signature::Trusted } else { Signature::Untrusted };
            notes.signer = Some(principal.map_or_else(|| signer.fingerprint(), str::to_owned));
        }
        Err(why) => {
            notes.signature = Signature::Bad;
            notes.fail(Link::Manifest, SIGNATURE, why);
        }
    }
}
