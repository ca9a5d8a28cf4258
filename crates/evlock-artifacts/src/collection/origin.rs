//! Where a file lay.

use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::Machine;
use crate::fields::is_same_machine;

/// Where systems look for what to start. `*` is any one folder, and a last `**` any number.
const STARTING_PLACES: [&str; 18] = [
    "etc",
    "etc/cron.d",
    "etc/crontabs",
    "var/spool/cron/**",
    "var/cron/tabs",
    "etc/systemd/**",
    "run/systemd/**",
    "lib/systemd/**",
    "usr/lib/systemd/**",
    "usr/local/lib/systemd/**",
    "root/.config/systemd/**",
    "home/*/.config/systemd/**",
    "root/.local/share/systemd/**",
    "home/*/.local/share/systemd/**",
    "Windows/System32/Tasks/**",
    "Users/*/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
    "ProgramData/Microsoft/Windows/Start Menu/Programs/Startup",
    "Documents and Settings/*/Start Menu/Programs/Startup",
];

#[derive(Debug, Clone, Default)]
pub struct FilePlace {
    /// In the case, and on through any archives.
    pub path: String,
    /// In the folder or the archive that holds it directly.
    pub inner_path: String,
    pub machine: Option<Arc<Machine>>,
    /// The host that the analyst declared for it.
    pub declared_host: Option<String>,
    /// For a systemd service, whether another unit wants it.
    pub is_enabled: bool,
}

/// A file's machine and user, whether it is an enabled unit, and whether it lay where things are started from.
pub(crate) type Owner = (Option<String>, Option<String>, [bool; 2]);

/// Velociraptor escapes a path's steps as a link's are.
pub(super) fn steps(path: &str) -> Vec<String> {
    path.split(['/', '\\']).map(|step| percent_decode_str(step).decode_utf8_lossy().into_owned()).collect()
}

/// The letter of a step such as `C`, `C:` or `\\.\C:`.
pub(super) fn drive_of(step: &str) -> Option<char> {
    let mut letters = step.trim_start_matches(r"\\.\").trim_end_matches(':').chars();
    letters.next().filter(|letter| letter.is_ascii_alphabetic() && letters.next().is_none())
}

impl FilePlace {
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

    /// The folders from the top of its disk down to it, if its machine is known.
    fn folders_on_disk(&self) -> Option<Vec<String>> {
        let steps = steps(&self.inner_path);
        let folders = match steps.get(self.machine.as_ref()?.depth..steps.len() - 1)? {
            [first, rest @ ..] if first == "[root]" => rest,
            [first, _, rest @ ..] if first == "uploads" => rest,
            all => all,
        };
        let is_before_top = |step: &&String| matches!(step.as_str(), "" | ".") || drive_of(step).is_some();
        Some(folders.iter().skip_while(is_before_top).cloned().collect())
    }

    /// Whether its machine is known, and it lay where that starts nothing from.
    pub(crate) fn is_astray(&self) -> bool {
        let Some(folders) = self.folders_on_disk() else { return false };
        !STARTING_PLACES.iter().any(|place| {
            let wanted = Vec::from_iter(place.trim_end_matches("/**").split('/'));
            (folders.len() == wanted.len() || folders.len() > wanted.len() && place.ends_with("/**"))
                && wanted
                    .iter()
                    .zip(&folders)
                    .all(|(name, folder)| *name == "*" || name.eq_ignore_ascii_case(folder))
        })
    }

    /// The account in whose home it lay.
    pub(crate) fn user(&self) -> Option<String> {
        let mut steps =
            self.folders_on_disk().unwrap_or_else(|| self.steps().into_iter().rev().skip(1).rev().collect());
        let is_homes = |step: &String| {
            ["users", "home", "documents and settings"].iter().any(|homes| step.eq_ignore_ascii_case(homes))
        };
        match steps.iter().position(is_homes) {
            Some(homes) => steps.into_iter().nth(homes + 1),
            None if self.machine.is_some() => steps.into_iter().next().filter(|step| step == "root"),
            None => steps.pop().filter(|step| step == "root"),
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
    pub fn owner(&self) -> Owner {
        (
            self.host().map(Into::into),
            self.user(),
            [self.is_enabled, self.machine.is_some() && !self.is_astray()],
        )
    }

    /// The machine's name, unless the analyst gave its files another.
    pub(crate) fn host(&self) -> Option<&str> {
        let name = self.machine.as_ref()?.name.as_deref()?;
        self.declared_host.as_deref().is_none_or(|declared| is_same_machine(declared, name)).then_some(name)
    }
}
