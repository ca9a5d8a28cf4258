//! The working folder: an overlay on the target's tree or, where none can be mounted, a copy.

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::mount::{MountFlags, UnmountFlags, mount, mount_remount, unmount};

use crate::{Job, SCRATCH, TREE, WORK, sys};

const UPPER: &str = "/evlock/upper";
const OWN: &str = "/evlock/own";
/// Longer than a tick of the clock that stamps files.
const CLOCK_TICK: Duration = Duration::from_millis(11);

/// The inode and change time of a file, neither of which a program can set back.
type Stamp = (u64, i64, i64);

pub(super) enum Workspace {
    /// The tree itself, for a build.
    Direct,
    /// The upper folder's file system, which no path leads to.
    Overlay(File),
    Copy(BTreeMap<PathBuf, Stamp>),
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

/// Visits all below `top` by its relative path, each folder before what is in it. It follows no
/// link, and stays out of the working folder unless it begins there.
pub(super) fn walk(top: &Path, visit: &mut dyn FnMut(&Path, &Metadata)) {
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(top.join(&folder)).into_iter().flatten().flatten() {
            if let Some(metadata) = entry.metadata().ok().filter(|_| entry.path() != Path::new(WORK)) {
                let path = folder.join(entry.file_name());
                visit(&path, &metadata);
                pending.extend(metadata.is_dir().then_some(path));
            }
        }
    }
}

impl Workspace {
    pub fn set_up(job: &Job) -> io::Result<Self> {
        // Only bubblewrap has this folder. An image brings its own files.
        if Path::new(OWN).is_dir() {
            fs::write(
                format!("{OWN}/passwd"),
                "root:x:0:0:root:/root:/bin/sh\nuser:x:1000:1000::/sandbox/home:/bin/sh\n",
            )?;
            fs::write(format!("{OWN}/hosts"), "127.0.0.1 localhost sandbox\n::1 localhost\n")?;
        }
        fs::create_dir_all(WORK)?;
        fs::create_dir_all("/sandbox/home")?;
        let overlay = sys::unshare_mounts().and_then(|()| {
            mount_remount(
                OWN,
                MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV,
                "",
            )?;
            if job.purpose.writes_tree() { Ok(Self::Direct) } else { mount_overlay(job.limits.disk) }
        });
        let workspace = match overlay {
            Ok(workspace) => workspace,
            Err(_) if job.purpose.writes_tree() => Self::Direct,
            Err(_) => copy_tree()?,
        };
        let with_folder = |path: &str| {
            let path = Path::new(WORK).join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
        };
        for file in &job.files {
            let path = with_folder(&file.path)?;
            fs::write(&path, &file.bytes)?;
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        job.links.iter().try_for_each(|(path, target)| symlink(target, with_folder(path)?))?;
        Ok(workspace)
    }

    fn upper(volume: &File) -> PathBuf {
        format!("/proc/self/fd/{}/upper", volume.as_raw_fd()).into()
    }

    /// The file systems that a run can fill.
    pub fn volumes(&self) -> Vec<PathBuf> {
        let mut volumes: Vec<PathBuf> = SCRATCH.map(Into::into).into();
        match self {
            Self::Overlay(volume) => volumes.push(Self::upper(volume)),
            _ => volumes.extend([OWN, UPPER].map(Into::into)),
        }
        volumes
    }

    /// Whether the file at this relative path is the tree's own, and has never been written to.
    pub fn is_pristine(&self, path: &Path) -> bool {
        match self {
            Self::Direct => false,
            Self::Overlay(volume) => {
                Path::new(TREE).join(path).is_file()
                    && Self::upper(volume).join(path).symlink_metadata().is_err()
            }
            Self::Copy(stamps) => Path::new(WORK)
                .join(path)
                .symlink_metadata()
                .is_ok_and(|now| stamps.get(path) == Some(&stamp(&now))),
        }
    }

    /// Each path that was made or written to, and each folder in which something may have been deleted.
    pub fn touched(&self) -> Vec<PathBuf> {
        let mut paths = vec![PathBuf::new()];
        match self {
            Self::Direct => paths.clear(),
            Self::Overlay(volume) => walk(&Self::upper(volume), &mut |path, _| paths.push(path.into())),
            Self::Copy(stamps) => walk(Path::new(WORK), &mut |path, now| {
                paths.extend((stamps.get(path) != Some(&stamp(now))).then(|| path.into()));
            }),
        }
        paths
    }
}

fn mount_overlay(disk: u64) -> io::Result<Workspace> {
    let options = |text: String| std::ffi::CString::new(text);
    let size = options(format!("size={}", disk.saturating_add(64 << 20)))?;
    mount("tmpfs", UPPER, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, size.as_c_str())?;
    let layers = options(format!("lowerdir={TREE},upperdir={UPPER}/upper,workdir={UPPER}/work,userxattr"))?;
    let mounted = ["upper", "work"]
        .iter()
        .try_for_each(|name| fs::create_dir(Path::new(UPPER).join(name)))
        .and_then(|()| {
            Ok(mount("overlay", WORK, "overlay", MountFlags::NOSUID | MountFlags::NODEV, layers.as_c_str())?)
        })
        .and_then(|()| File::open(UPPER));
    // Out of the commands' reach, so that they cannot take back what they wrote.
    unmount(UPPER, UnmountFlags::DETACH)?;
    mount_remount(UPPER, MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV, "")?;
    mounted.map(Workspace::Overlay)
}

fn copy_tree() -> io::Result<Workspace> {
    let (mut copied, mut stamps) = (Ok(()), BTreeMap::new());
    walk(Path::new(TREE), &mut |path, metadata| {
        let (from, to) = (Path::new(TREE).join(path), Path::new(WORK).join(path));
        let copy = || match metadata.file_type() {
            kind if kind.is_dir() => fs::create_dir(&to),
            kind if kind.is_symlink() => symlink(fs::read_link(&from)?, &to),
            // Make and Cargo go by the times.
            kind if kind.is_file() => {
                fs::copy(&from, &to).and_then(|_| File::open(&to)?.set_modified(metadata.modified()?))
            }
            _ => Ok(()),
        };
        if copied.is_ok() {
            copied = copy();
        }
    });
    copied?;
    walk(Path::new(WORK), &mut |path, metadata| {
        stamps.insert(path.into(), stamp(metadata));
    });
    std::thread::sleep(CLOCK_TICK);
    Ok(Workspace::Copy(stamps))
}
