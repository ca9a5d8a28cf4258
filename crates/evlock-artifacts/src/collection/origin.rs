//! Where a file lay.

use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::Machine;
use crate::fields::is_same_machine;

#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// In the case, and on through any archives.
    pub path: String,
    pub machine: Option<Arc<Machine>>,
    /// The host that the analyst declared for it.
    pub declared_host: Option<String>,
    /// For a systemd service, whether another unit wants it.
    pub is_enabled: bool,
}

/// Velociraptor escapes a path's steps as a link's are.
pub(super) fn steps(path: &str) -> Vec<String> {
    path.split(['/', '\\']).map(|step| percent_decode_str(step).decode_utf8_lossy().into_owned()).collect()
}

/// The letter of a step such as `C`, `C:` or `\\.\C:`.
pub(super) fn drive_of(step: &str) -> Option<char> {
    let mut letters = step.trim_start_matches(r"\\.\").trim_end_matches(':').chars();
    letters.next().filter(|letter| letter.is_ascii_alphabetic() && letters.next().is_none())
}

impl Origin {
    pub(crate) fn steps(&self) -> Vec<String> {
        steps(self.path.strip_suffix(".gz").unwrap_or(&self.path))
    }

    pub(crate) fn name(&self) -> String {
        self.steps().pop().unwrap_or_default()
    }

    /// Whether it lay directly in a folder whose path ends so, in any letter case.
    pub(crate) fn lies_in(&self, folder: &str) -> bool {
        let steps = self.steps();
        let mut above = steps.iter().rev().skip(1);
        folder.rsplit('/').all(|name| above.next().is_some_and(|step| step.eq_ignore_ascii_case(name)))
    }

    /// The account in whose home it lay.
    pub(crate) fn user(&self) -> Option<String> {
        let mut steps = self.steps();
        steps.pop();
        let is_homes = |step: &String| {
            ["users", "home", "documents and settings"].iter().any(|homes| step.eq_ignore_ascii_case(homes))
        };
        match steps.iter().position(is_homes) {
            Some(homes) => steps.into_iter().nth(homes + 1),
            None => steps.into_iter().find(|step| step == "root"),
        }
    }

    /// What stands for the volume of one of NTFS's own files, which do not know their letter.
    pub(crate) fn volume(&self) -> String {
        let steps = self.steps();
        let folder = steps.iter().rev().skip(1).find(|step| *step != "$Extend");
        // A folder called `a` or `b` is more likely the first or the second of something.
        let letter = folder.and_then(|step| drive_of(step)).filter(|letter| ('C'..='Z').contains(letter));
        letter.map_or(crate::ntfs::UNKNOWN_VOLUME.into(), |letter| format!("{letter}:"))
    }

    /// Whether a collector wrote it, about the machine that it ran on.
    pub(crate) fn is_collectors_output(&self) -> bool {
        self.steps().iter().any(|step| step == "results" || step == "live_response")
    }

    /// All that its place adds to a file's records, beside its name.
    pub fn owner(&self) -> (Option<String>, Option<String>, bool) {
        (self.host().map(Into::into), self.user(), self.is_enabled)
    }

    /// The machine's name, unless the analyst gave its files another.
    pub(crate) fn host(&self) -> Option<&str> {
        let name = self.machine.as_ref()?.name.as_deref()?;
        self.declared_host.as_deref().is_none_or(|declared| is_same_machine(declared, name)).then_some(name)
    }
}
