//! Finds and reads the files that a user names.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{fd::AsFd, unix::fs::OpenOptionsExt},
    path::{Component, Path, PathBuf},
};

use evlock_core::{Cause, Error, ErrorCode, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::OFlags,
};

use crate::{EntryKind, Meter, Refusal, Root, bundle::is_bundle_or_staging, describe};

/// The name under which standard input is kept.
const STANDARD_INPUT: &str = "stdin";
const LARGEST_SETTINGS: u64 = 4 << 20;

/// One file to read findings from.
pub struct Input {
    /// Its path below the root, or else its name; never a path of the host.
    pub name: String,
    /// Whether it was only met in a folder, and so may be something else than findings.
    pub from_folder: bool,
    opener: Opener,
}

enum Opener {
    Confined(Root, String),
    /// Standard input, or a shell's `<(command)`.
    Stream(PathBuf),
}

/// The path of `given` below the root, if that is where it lies. No link below the root is resolved.
pub fn below_root(root: &Root, given: &Path) -> Option<String> {
    let mut absolute = PathBuf::new();
    for component in std::path::absolute(given).ok()?.components() {
        absolute.push(component);
        if component == Component::ParentDir {
            absolute = absolute.canonicalize().ok()?;
        }
    }
    let root = root.path().canonicalize().ok()?;
    // The outermost match, so that a link back to the root from inside it is still refused.
    let top =
        absolute.ancestors().filter(|above| above.canonicalize().is_ok_and(|above| above == root)).last()?;
    Some(absolute.strip_prefix(top).ok()?.to_str()?.to_owned())
}

/// The files that `given` stands for: as given, else under the root. In a folder, those that
/// `wanted` accepts, sorted by path.
pub fn resolve(root: &Root, given: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<Input>, Cause> {
    if is_stream(given) {
        return Ok(vec![Input {
            name: STANDARD_INPUT.into(),
            from_folder: false,
            opener: Opener::Stream(given.into()),
        }]);
    }
    let found =
        [given.to_owned(), root.path().join(given)].into_iter().find(|path| path.symlink_metadata().is_ok());
    let found = found.ok_or(ErrorCode::NotFound.because("does not exist, as given or under the root"))?;
    let (base, path) = match below_root(root, &found) {
        Some(path) => (root.clone(), path),
        None => outside_root(&found)
            .ok_or(ErrorCode::Unreadable.because("cannot be resolved to a file with a UTF-8 name"))?,
    };
    let input = |path: String, from_folder| Input {
        name: path.clone(),
        from_folder,
        opener: Opener::Confined(base.clone(), path),
    };
    if !path.is_empty() && !matches!(base.open(&path), Err(Refusal::NotRegular("a folder"))) {
        return Ok(vec![input(path, false)]);
    }
    Ok(visible_files(&base, &path)?.filter(|path| wanted(path)).map(|path| input(path, true)).collect())
}

fn visible_files(root: &Root, folder: &str) -> Result<impl Iterator<Item = String> + use<>, Cause> {
    let hidden = |path: &str| {
        path.rsplit('/').next().is_some_and(|name| name.starts_with('.') || name == "node_modules")
    };
    let entries = root.walk(folder, |folder, names| hidden(folder) || is_bundle_or_staging(folder, names))?;
    Ok(entries
        .into_iter()
        .filter(move |(path, kind)| *kind != EntryKind::Folder && !hidden(path))
        .map(|(path, _)| path))
}

/// A folder with the sorted paths of its files, or one file with the folder that holds it.
pub fn files_of(path: &Path) -> Result<(Root, Vec<String>), Cause> {
    if let Ok(root) = Root::new(path, "folder") {
        let files = visible_files(&root, "")?.collect();
        return Ok((root, files));
    }
    outside_root(path)
        .map(|(root, name)| (root, vec![name]))
        .ok_or_else(|| ErrorCode::NotFound.because("it does not exist, or cannot be read"))
}

/// The name and the bytes of the one file or stream that `path` names.
pub fn read_one(path: &Path, meter: &Meter) -> Result<(String, Vec<u8>)> {
    let refused = |cause| Error::at(path.display(), cause);
    let name = match path.file_name().filter(|_| !is_stream(path)) {
        Some(name) => name.to_string_lossy().into_owned(),
        None => STANDARD_INPUT.into(),
    };
    let input = Input { name, from_folder: false, opener: Opener::Stream(path.into()) };
    let bytes = input.read(meter)?.map_err(refused)?;
    Ok((input.name, bytes))
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || path.starts_with("/dev/fd") || path == Path::new("/dev/stdin")
}

fn outside_root(path: &Path) -> Option<(Root, String)> {
    let path = path.canonicalize().ok()?;
    Some((Root::new(path.parent()?, "folder").ok()?, path.file_name()?.to_str()?.to_owned()))
}

impl Input {
    /// Its bytes, or why it cannot be read. The outer error is a spent budget.
    pub fn read(&self, meter: &Meter) -> Result<Result<Vec<u8>, Cause>> {
        let opened = match &self.opener {
            Opener::Confined(root, path) => root.open(path).map_err(Cause::from),
            Opener::Stream(path) => open_stream(path).map_err(|error| describe(&error)),
        };
        let mut file = match opened {
            Ok(file) => file,
            Err(reason) => return Ok(Err(reason)),
        };
        // A file is refused by its size, before it is read; a stream as it arrives.
        let mut paid = file.metadata().map_or(0, |metadata| metadata.len());
        meter.spend_input(paid)?;
        let mut bytes = Vec::with_capacity(paid as usize);
        let mut buffer = vec![0; (paid as usize).clamp(4 << 10, 256 << 10)];
        loop {
            if matches!(self.opener, Opener::Stream(_)) {
                wait_until_readable(&file, meter)?;
            }
            match file.read(&mut buffer) {
                Ok(0) => return Ok(Ok(bytes)),
                Ok(length) => bytes.extend_from_slice(&buffer[..length]),
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => {}
                Err(error) => return Ok(Err(describe(&error))),
            }
            meter.spend_input((bytes.len() as u64).saturating_sub(paid))?;
            paid = paid.max(bytes.len() as u64);
        }
    }
}

fn open_stream(path: &Path) -> io::Result<File> {
    if path == Path::new("-") {
        return Ok(io::stdin().as_fd().try_clone_to_owned()?.into());
    }
    fs::OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
}

fn wait_until_readable(file: &File, meter: &Meter) -> Result<()> {
    let tick = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    while poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&tick)) == Ok(0) {
        meter.keep_going()?;
    }
    Ok(())
}

/// At most `limit` bytes of `reader`; more is an error that names the limit.
pub fn read_at_most(reader: impl Read, limit: u64) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes).map_err(|error| describe(&error))?;
    if bytes.len() as u64 > limit {
        return Err(
            ErrorCode::OverLimit.because(format!("it is larger than the limit of {} MiB", limit >> 20))
        );
    }
    Ok(bytes)
}

/// A small file that the user names by a flag: a policy, a key, a list of signers.
pub fn read_settings(path: &Path) -> Result<Vec<u8>> {
    (File::open(path).map_err(|error| describe(&error)))
        .and_then(|file| read_at_most(file, LARGEST_SETTINGS))
        .map_err(|cause| Error::at(path.display(), cause))
}
