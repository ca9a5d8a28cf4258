//! The files of a folder that git does not ignore. Git itself lists them, by the user's and the
//! repository's rules. `ls-files` reads no file's content, so no filter or hook runs.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use evlock_core::Cause;

use super::git::{git, output_of, scratch_folder};
use crate::{Root, Scratch, describe, is_plain_relative};

/// By these git finds the user's own configuration and excludes file.
const USER_VARIABLES: [&str; 5] =
    ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/// Files, and the folders that hold them.
pub struct Unignored(BTreeSet<String>);

impl Unignored {
    /// Nothing for a folder that has no trace of git, where no file is ignored.
    pub fn in_folder(root: &Root) -> Result<Option<Self>, Cause> {
        let folder = root.path().canonicalize().map_err(|error| describe(&error))?;
        if !folder.ancestors().any(has_git) && !has_rules_below(root)? {
            return Ok(None);
        }
        let (mut paths, mut pending) = (BTreeSet::new(), vec![String::new()]);
        while let Some(above) = pending.pop() {
            let listing = list(&folder.join(&above))
                .map_err(|cause| cause.at(format!("it is not known which files git ignores in ./{above}")))?;
            let names = listing.split('\0').map(|name| name.trim_end_matches('/'));
            for path in names.filter(|name| is_plain_relative(name)).map(|name| format!("{above}{name}")) {
                // A submodule or a nested checkout is listed as one name, and has rules of its own.
                if has_git(&folder.join(&path)) && root.open_below(&path).is_ok() {
                    pending.push(format!("{path}/"));
                } else {
                    paths.extend(path.match_indices('/').map(|(end, _)| path[..end].to_owned()));
                    paths.insert(path);
                }
            }
        }
        Ok(Some(Self(paths)))
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains(path)
    }
}

fn has_git(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

fn has_rules_below(root: &Root) -> Result<bool, Cause> {
    if root.path().join(".gitignore").exists() {
        return Ok(true);
    }
    let found = std::cell::Cell::new(false);
    let look = |_: &str, names: &[(String, _)]| {
        found.set(found.get() || names.iter().any(|(name, _)| name == ".git" || name == ".gitignore"));
        found.get()
    };
    root.walk("", look).map(|_| found.get())
}

fn git_as_user(folder: &Path) -> Command {
    let mut command = git();
    for name in USER_VARIABLES {
        match std::env::var_os(name) {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.env_remove("GIT_LITERAL_PATHSPECS").current_dir(folder);
    command
}

/// The paths below `folder`, each ended by a NUL.
fn list(folder: &Path) -> Result<String, Cause> {
    const LIST: [&str; 5] = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let is_ignored_whole = || output_of(git_as_user(folder).args(["check-ignore", "--quiet", "."])).is_ok();
    match output_of(git_as_user(folder).args(LIST)) {
        Ok(listing) if listing.is_empty() && is_ignored_whole() => {}
        Err(cause) if cause.starts_with("not a git repository") => {}
        listed => return listed,
    }
    // It is part of no checkout, so it is listed as it would be after `git init`.
    let empty = empty_repository().map_err(|error| describe(&error))?;
    output_of(git_as_user(folder).env("GIT_DIR", empty.path()).env("GIT_WORK_TREE", folder).args(LIST))
}

fn empty_repository() -> std::io::Result<Scratch> {
    let scratch = scratch_folder()?;
    ["refs", "objects"].iter().try_for_each(|name| fs::create_dir(scratch.path().join(name)))?;
    fs::write(scratch.path().join("HEAD"), "ref: refs/heads/main\n")?;
    Ok(scratch)
}
