//! Reads commits with git's plumbing, and never with the repository's own configuration: that can
//! name filters, monitors and fetch commands. Only `rev-parse` runs there. Everything else runs in
//! an empty git folder of ours that borrows the objects and the index.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::{Mutex, PoisonError},
};

use evlock_core::{Cause, ErrorCode, locked};

use crate::{Refusal, Scratch, describe, is_plain_relative};

/// A file of a commit passes through memory.
const LARGEST_FILE: u64 = 64 << 20;

struct TreeEntry {
    mode: String,
    object: String,
}

pub(super) struct Git {
    scratch: Scratch,
    objects: PathBuf,
    index: PathBuf,
    /// The top of the working tree, and the path of the opened folder below it.
    top: PathBuf,
    prefix: String,
    commit: String,
    /// The commit's files below the opened folder.
    tree: BTreeMap<String, TreeEntry>,
    batch: Mutex<Option<(Child, BufReader<ChildStdout>)>>,
}

pub(super) fn git() -> Command {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.envs([
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_NO_LAZY_FETCH", "1"),
        // Older versions lack the switch above; with no protocol allowed they cannot fetch either.
        ("GIT_ALLOW_PROTOCOL", "none"),
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_LITERAL_PATHSPECS", "1"),
        ("LC_ALL", "C"),
    ]);
    // git distrusts another user's repository for its configuration, of which nothing is run here.
    command.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]).stdin(Stdio::null());
    command
}

pub(super) fn output_of(command: &mut Command) -> Result<String, Cause> {
    let output = command
        .output()
        .map_err(|error| ErrorCode::ToolFailed.because(format!("git cannot be run: {}", describe(&error))))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(complaint.lines().next().unwrap_or("there is no such commit").trim_start_matches("fatal: ").into())
}

impl Git {
    pub fn open(folder: &Path, revision: &str) -> Result<Self, Cause> {
        let facts = output_of(git().current_dir(folder).args([
            "rev-parse",
            "--git-path",
            "objects",
            "--git-path",
            "index",
            "--show-prefix",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]))?;
        let [objects, index, prefix, commit] = facts.lines().collect::<Vec<_>>()[..] else {
            return Err(ErrorCode::ToolFailed.because("git gave an answer that is not understood"));
        };
        let failed = |error: io::Error| describe(&error);
        let folder = folder.canonicalize().map_err(failed)?;
        let mut git = Self {
            scratch: scratch_repository(commit).map_err(failed)?,
            objects: folder.join(objects),
            index: folder.join(index),
            top: folder.ancestors().nth(prefix.matches('/').count()).unwrap_or(&folder).into(),
            prefix: prefix.into(),
            commit: commit.into(),
            tree: BTreeMap::new(),
            batch: Mutex::default(),
        };
        git.tree = (output_of(git.command().args(["ls-tree", "-rz", "--full-tree", commit]))?.split('\0'))
            .filter_map(|entry| {
                let (about, path) = entry.split_once('\t')?;
                let (mode, object) = (about.split(' ').next()?.into(), about.rsplit(' ').next()?.into());
                Some((path.strip_prefix(prefix)?.into(), TreeEntry { mode, object }))
            })
            .collect();
        Ok(git)
    }

    fn command(&self) -> Command {
        let mut command = git();
        command.current_dir(&self.top).env("GIT_DIR", self.scratch.path()).env("GIT_WORK_TREE", &self.top);
        command.env("GIT_OBJECT_DIRECTORY", &self.objects).env("GIT_INDEX_FILE", &self.index);
        command
    }

    pub fn commit(&self) -> &str {
        &self.commit
    }

    pub fn holds(&self, path: &str) -> bool {
        self.tree.contains_key(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.tree.iter().filter(|(_, entry)| entry.mode.starts_with("100")).map(|(path, _)| path.as_str())
    }

    /// Every file and link of the commit with its mode and bytes. A link's bytes are its target.
    pub fn each_entry(&self, mut visit: impl FnMut(&str, &str, &[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut batch = locked(&self.batch);
        for (path, entry) in self.tree.iter().filter(|(_, entry)| entry.mode != "160000") {
            let bytes = self.read_object(&mut batch, &entry.object);
            visit(path, &entry.mode, &bytes.map_err(|error| io::Error::other(format!("{path}: {error}")))?)?;
        }
        Ok(())
    }

    /// Names the commit and the part of it that was opened.
    pub fn identity(&self) -> String {
        format!("{}:{}", self.commit, self.prefix)
    }

    /// Whether a tracked file differs from the commit; nothing if git cannot tell.
    pub fn has_changes(&self) -> Option<bool> {
        let mut status = self.command();
        status.args([
            "status",
            "--porcelain",
            "--untracked-files=no",
            "--ignore-submodules=all",
            "--no-renames",
            "--",
        ]);
        output_of(status.args((!self.prefix.is_empty()).then_some(&self.prefix)))
            .ok()
            .map(|lines| !lines.is_empty())
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, Refusal> {
        if !is_plain_relative(path) {
            return Err(Refusal::Leaves);
        }
        let entry = self.tree.get(path).ok_or(Refusal::Missing)?;
        match entry.mode.as_str() {
            "120000" => return Err(Refusal::Link),
            "160000" => return Err(Refusal::NotRegular("a submodule")),
            _ => {}
        }
        let mut batch = locked(&self.batch);
        self.read_object(&mut batch, &entry.object).map_err(|error| {
            // What is left of the answer would be taken for the next one.
            stop(&mut batch);
            Refusal::Unreadable(describe(&error))
        })
    }

    fn read_object(
        &self,
        batch: &mut Option<(Child, BufReader<ChildStdout>)>,
        object: &str,
    ) -> io::Result<Vec<u8>> {
        let (child, answers) = match batch {
            Some(running) => running,
            None => {
                let mut command = self.command();
                command
                    .args(["cat-file", "--batch"])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null());
                let mut child = command.spawn()?;
                let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
                batch.insert((child, answers))
            }
        };
        child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{object}\n").as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size: u64 = (header.split_whitespace().nth(2).and_then(|size| size.parse().ok()))
            .ok_or_else(|| io::Error::other("its object is not in this clone"))?;
        if size > LARGEST_FILE {
            return Err(io::Error::other("it is over the 64 megabyte limit for a file of a commit"));
        }
        let mut bytes = vec![0; size as usize + 1];
        answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

/// Clones with the user's own configuration and credentials, since the user named the URL.
pub(super) fn clone(url: &str, into: &Path) -> Result<(), Cause> {
    let mut clone = Command::new("git");
    clone.args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--no-recurse-submodules", "--", url]);
    output_of(clone.arg(into).stdin(Stdio::null())).map(drop)
}

pub(super) fn scratch_folder() -> io::Result<Scratch> {
    Scratch::new_in(&std::env::temp_dir(), "evlock-git-")
}

fn scratch_repository(commit: &str) -> io::Result<Scratch> {
    let scratch = scratch_folder()?;
    let format = if commit.len() == 64 { "sha256" } else { "sha1" };
    fs::create_dir(scratch.path().join("refs"))?;
    fs::write(scratch.path().join("HEAD"), format!("{commit}\n"))?;
    let config = format!(
        "[core]\nrepositoryformatversion = 1\nfilemode = false\n[extensions]\nobjectformat = {format}\n"
    );
    fs::write(scratch.path().join("config"), config)?;
    Ok(scratch)
}

fn stop(batch: &mut Option<(Child, BufReader<ChildStdout>)>) {
    if let Some((mut child, _)) = batch.take() {
        // It may have ended by itself, which is just as good.
        let _ = child.kill();
        let _ = child.wait();
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        stop(self.batch.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}
