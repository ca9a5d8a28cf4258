//! `evlock validate`: is the declared evidence well formed and present?

use std::path::Path;

use evlock_core::{Cause, text::shortened};
use evlock_findings::document::{
    Declaration, LARGEST_DOCUMENT, check_document_path, read_document, read_metadata,
};
use evlock_store::{
    Root,
    input::{below_root, read_at_most},
};
use schemars::JsonSchema;
use serde::Serialize;

/// Whether a document keeps the evidence contract. It says nothing of whether the finding is true.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Validation {
    pub valid: bool,
    /// Every breach, as `where: why`.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// In the order manifest, pointer, steps; once for each path, whether or not its file exists.
    pub references: Vec<ValidatedReference>,
}

/// An evidence file that a document declares.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ValidatedReference {
    pub path: String,
    pub label: String,
    pub role: String,
    pub supports: Option<String>,
}

/// Validates a `.md` file under `findings/` or `report/`, named by its path below `root`.
pub fn validate_finding_document(root: impl AsRef<Path>, document: impl AsRef<Path>) -> Validation {
    validate(root.as_ref(), |root| match read(root, document.as_ref()) {
        Ok(bytes) => read_document(&bytes),
        Err(why) => {
            let name = document.as_ref().to_string_lossy();
            Declaration::broken(format!("document: {:?} {why}", shortened(&name, 120)))
        }
    })
}

/// Validates front matter that is already parsed.
pub fn validate_evidence_metadata(root: impl AsRef<Path>, metadata: &serde_json::Value) -> Validation {
    validate(root.as_ref(), |_| read_metadata(metadata))
}

fn read(root: &Root, document: &Path) -> Result<Vec<u8>, Cause> {
    let written = document.to_str().ok_or("is not UTF-8")?;
    // A shell completes the path from the current folder, with the root before it.
    let from_shell = || {
        below_root(root, document).filter(|path| !written.contains("..") && check_document_path(path).is_ok())
    };
    let path =
        check_document_path(written).map(|()| written.to_owned()).or_else(|why| from_shell().ok_or(why))?;
    let file = root.open(&path).map_err(|refusal| refusal.to_string())?;
    read_at_most(file, LARGEST_DOCUMENT).map_err(|cause| cause.at("cannot be read"))
}

fn validate(root: &Path, declare: impl FnOnce(&Root) -> Declaration) -> Validation {
    let root = match Root::new(root, "root:") {
        Ok(root) => root,
        Err(error) => {
            return Validation {
                valid: false,
                errors: vec![error.to_string()],
                warnings: vec![],
                references: vec![],
            };
        }
    };
    let Declaration { finding, named_at, .. } = declare(&root);
    let (mut errors, mut warnings) = (finding.errors, finding.warnings);
    for (reference, at) in finding.references.iter().zip(named_at) {
        match root.open(&reference.path).map(|file| file.metadata().map(|metadata| metadata.len())) {
            Ok(Ok(0)) => warnings.push(format!("{at}: {} is empty", reference.path)),
            Ok(_) => {}
            Err(refusal) => errors.push(format!("{at}: {} {refusal}", reference.path)),
        }
    }
    let references = finding.references.into_iter().map(|reference| ValidatedReference {
        path: reference.path,
        label: reference.label,
        role: reference.role,
        supports: reference.supports.map(|sentence| sentence.0),
    });
    Validation { valid: errors.is_empty(), errors, warnings, references: references.collect() }
}
