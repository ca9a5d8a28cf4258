//! Link 1, first half: the manifest is well formed and signed, and lists just what is there.

use std::collections::{BTreeMap, BTreeSet};

use evlock_core::{Cause, SCHEMA_VERSION, data};
use evlock_store::{
    EntryKind,
    bundle::Entries,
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
    kind::RunKind,
};

const LARGEST_MANIFEST: u64 = 256 << 20;
const LARGEST_SIGNATURE: u64 = 1 << 20;

pub(crate) struct Listing {
    pub bytes: Vec<u8>,
    /// Its list of files is in `files`. Absent for another tool's bundle, or a format that this version does not know.
    pub manifest: Option<Manifest>,
    pub files: BTreeMap<String, FileEntry>,
    pub withheld: BTreeSet<String>,
    /// What is really there.
    pub entries: Entries,
}

fn read_json(bytes: &[u8]) -> Result<Value, Cause> {
    data::json(str::from_utf8(bytes).map_err(|error| error.to_string())?)
        .map_err(|error| error.to_string().into())
}

impl Listing {
    /// The outer error is for a folder that is no bundle at all.
    pub fn read(
        bundle: &Bundle,
        signers: Option<&AllowedSigners>,
        notes: &mut Notes,
    ) -> Result<Option<Self>, Cause> {
        let read = || bundle.read(MANIFEST, LARGEST_MANIFEST).map(|bytes| (parse(&bytes, notes), bytes));
        let (read, entries) = rayon::join(read, || bundle.list());
        let entries = match entries {
            Ok(entries) => entries,
            Err(damage) => return Ok(notes.stop(Link::Manifest, MANIFEST, damage)),
        };
        refuse_another_folder(&entries)?;
        let parsed = read.and_then(|(parsed, bytes)| {
            if entries.has_file(SIGNATURE) {
                check_signature(bundle, &bytes, signers, notes);
            }
            Ok((parsed.map_err(|cause| format!("is not well formed: {cause}"))?, bytes))
        });
        let ((manifest, files), bytes) = match parsed {
            Ok(parsed) => parsed,
            Err(why) => return Ok(notes.stop(Link::Manifest, MANIFEST, format!("{MANIFEST} {why}"))),
        };
        let mut listing = Self { bytes, manifest, files, withheld: BTreeSet::new(), entries };
        listing.read_withheld(bundle, notes);
        listing.compare(notes);
        Ok(Some(listing))
    }

    fn read_withheld(&mut self, bundle: &Bundle, notes: &mut Notes) {
        if !self.entries.has_file(WITHHELD) {
            return;
        }
        let declared = (bundle.read(WITHHELD, LARGEST_MANIFEST).and_then(|bytes| read_json(&bytes)))
            .and_then(|value| Withheld::deserialize(value).map_err(|error| error.to_string().into()));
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
            } else if self.files.get(&entry.path) != Some(&entry) || self.entries.has_file(&entry.path) {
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

    fn compare(&self, notes: &mut Notes) {
        let is_parent = |folder: &str| {
            let inside = format!("{folder}/");
            self.files.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
        };
        // Both lists are sorted, so one pass compares them.
        let mut listed = self.files.keys().peekable();
        for (path, kind) in &self.entries.0 {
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

fn parse(bytes: &[u8], notes: &mut Notes) -> Result<(Option<Manifest>, BTreeMap<String, FileEntry>), Cause> {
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
    notes.tool_version = value["tool_version"].as_str().map(str::to_owned);
    if value["tool"] != TOOL {
        notes
            .leave_unchecked(Link::Span, "this is another tool's bundle: only its files were checked".into());
    } else if value["schema_version"] != SCHEMA_VERSION
        || RunKind::NAMES.iter().all(|&name| value["kind"] != name)
    {
        notes.leave_unchecked(
            Link::Span,
            "this version does not know the bundle's format or kind: only its files were checked".into(),
        );
    } else if !entries.is_sorted_by_key(|entry| &entry.path) {
        return Err("its files are not sorted by path".into());
    } else {
        return Ok((
            Some(Manifest::deserialize(value).map_err(|error| error.to_string())?),
            by_path(entries, notes),
        ));
    }
    Ok((None, by_path(entries, notes)))
}

fn by_path(entries: Vec<FileEntry>, notes: &mut Notes) -> BTreeMap<String, FileEntry> {
    let mut files = Vec::with_capacity(entries.len());
    for entry in entries {
        if !is_plain_relative(&entry.path) || entry.path.contains('\\') {
            notes.fail(Link::Manifest, &entry.path, "is a path that may leave the bundle, and is not read");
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
    files.into_iter().collect()
}

/// A folder with no core file is a slip of the user's, and not a broken bundle.
fn refuse_another_folder(entries: &Entries) -> Result<(), Cause> {
    if CORE_FILES.into_iter().chain([MANIFEST]).any(|name| entries.0.iter().any(|(path, _)| path == name)) {
        return Ok(());
    }
    let mut inside = entries.0.iter().filter_map(|(path, _)| path.strip_suffix(MANIFEST)?.strip_suffix('/'));
    let hint = inside.next().map(|folder| format!("; {folder} inside it may be one")).unwrap_or_default();
    Err(format!("it is not a bundle, since it has no {MANIFEST}{hint}").into())
}

fn check_signature(bundle: &Bundle, manifest: &[u8], signers: Option<&AllowedSigners>, notes: &mut Notes) {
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
            notes.fail(Link::Manifest, SIGNATURE, &*why);
        }
    }
}
