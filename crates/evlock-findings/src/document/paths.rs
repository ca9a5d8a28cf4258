//! A path is canonical or it is refused. It is never decoded or tidied into a good one.

use evlock_core::{Cause, ErrorCode, text::steers};

const LONGEST_PATH: usize = 1024;
const EVIDENCE_FOLDERS: [&str; 4] =
    ["findings/evidence/", "recon/evidence/", "exploit/evidence/", "evidence/"];
const DOCUMENT_FOLDERS: [&str; 2] = ["findings/", "report/"];

fn check_canonical(path: &str) -> Result<(), Cause> {
    if path.chars().count() > LONGEST_PATH {
        return Err(ErrorCode::OverLimit.because(format!("is longer than {LONGEST_PATH} characters")));
    }
    if path.starts_with('/') {
        return Err("is absolute; paths are relative to the root".into());
    }
    match path.chars().find(|&c| c.is_whitespace() || steers(c) || "\\%#?:".contains(c)) {
        Some('\\') => return Err("has a backslash; folders are separated by `/`".into()),
        Some(c) if c.is_ascii_graphic() => return Err(format!("has the forbidden character `{c}`").into()),
        Some(c) => {
            return Err(format!("has the white space or control character U+{:04X}", u32::from(c)).into());
        }
        None => {}
    }
    match path.split('/').find(|segment| matches!(*segment, "" | "." | "..")) {
        Some("") => Err("has an empty segment".into()),
        Some(dots) => Err(format!("has a `{dots}` segment").into()),
        None => Ok(()),
    }
}

pub fn is_evidence_path(path: &str) -> bool {
    EVIDENCE_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(super) fn check_evidence_path(path: &str) -> Result<(), Cause> {
    check_canonical(path)?;
    if is_evidence_path(path) {
        Ok(())
    } else {
        Err(format!("is not under one of {}", EVIDENCE_FOLDERS.join(", ")).into())
    }
}

pub fn check_document_path(path: &str) -> Result<(), Cause> {
    check_canonical(path)?;
    if DOCUMENT_FOLDERS.iter().any(|folder| path.starts_with(folder)) && path.to_lowercase().ends_with(".md")
    {
        Ok(())
    } else {
        Err("is not a .md file under findings/ or report/".into())
    }
}
