//! The bubblewrap back end: the host's own programs, read-only, in new namespaces.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use evlock_store::Scratch;

use crate::{
    Mount, Purpose, SCRATCH, SUPERVISE, SUPERVISOR, Sandbox,
    host::{Launch, Prepared},
    sys,
};

const SYSTEM: [&str; 6] = ["/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr"];
/// The rest of `/etc` can hold secrets and the names of users.
const SETTINGS: [&str; 4] =
    ["/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"];
const NETWORK_SETTINGS: [&str; 4] = ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/pki"];
/// A folder that is no `nobody`'s home and that every user can enter, unlike `TMPDIR`.
const REACHABLE: &str = "/tmp";

/// The first version that can limit the size of a tmpfs.
fn has_sized_tmpfs(version: &str) -> bool {
    let mut numbers =
        version.rsplit(' ').next().unwrap_or_default().split('.').map(|part| part.parse().unwrap_or(0));
    (numbers.next(), numbers.next()) >= (Some(0), Some(7))
}

pub(crate) fn prepare(sandbox: &Sandbox, mut launch: Launch<'_>) -> io::Result<Prepared> {
    let mut command = Command::new(&sandbox.program);
    command.env_clear().current_dir("/");
    let mount_points = match Sandbox::other_user() {
        Some(user) => {
            Some(hand_over(&mut command, user, launch.read_only.iter_mut().chain(&mut launch.writable))?)
        }
        None => None,
    };
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--uid",
        "1000",
        "--gid",
        "1000",
        "--hostname",
        "sandbox",
    ]);
    command.args(["--die-with-parent", "--new-session", "--as-pid-1"]);
    // A setuid bubblewrap refuses both `--cap-add` and `--size`.
    let is_setuid = fs::metadata(&sandbox.program)?.permissions().mode() & 0o4000 != 0;
    // The supervisor's alone: it drops them for every command.
    if !is_setuid {
        for capability in ["CAP_SYS_ADMIN", "CAP_DAC_OVERRIDE", "CAP_SYS_PTRACE"] {
            command.args(["--cap-add", capability]);
        }
    }
    for path in SYSTEM {
        match fs::read_link(path) {
            Ok(target) => command.arg("--symlink").arg(target).arg(path),
            Err(_) => command.args(["--ro-bind-try", path, path]),
        };
    }
    let has_network = launch.job.purpose == Purpose::Fetch;
    command.args(has_network.then_some("--share-net"));
    for path in SETTINGS.iter().chain(NETWORK_SETTINGS.iter().filter(|_| has_network)) {
        command.args(["--ro-bind-try", path, path]);
    }
    command.args(["--proc", "/proc", "--dev", "/dev", "--symlink", "/evlock/own/passwd", "/etc/passwd"]);
    command.args(
        (!has_network).then_some(["--symlink", "/evlock/own/hosts", "/etc/hosts"]).into_iter().flatten(),
    );
    for folder in SCRATCH.into_iter().chain(["/evlock/own", "/evlock/upper"]) {
        if !is_setuid && has_sized_tmpfs(&sandbox.facts.version) {
            // Room for the tree too, should it have to be copied.
            let room = if folder == SCRATCH[0] { 16 << 30 } else { 1 << 20 };
            command.args(["--size", &launch.job.limits.disk.saturating_add(room).to_string()]);
        }
        command.args(["--tmpfs", folder]);
    }
    for (flag, mount) in
        launch.read_only.iter().map(|m| ("--ro-bind", m)).chain(launch.writable.iter().map(|m| ("--bind", m)))
    {
        command.arg(flag).arg(&mount.host).arg(&mount.inside);
    }
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", SUPERVISOR, SUPERVISE]);
    Ok(Prepared { command, _mount_points: mount_points, stop: None })
}

/// Makes `command` run as `user`, who may not be able to reach the mounts where they are: root's
/// home is private. They are bound, for this command alone, where anyone can.
fn hand_over<'a>(
    command: &mut Command,
    user: u32,
    mounts: impl Iterator<Item = &'a mut Mount>,
) -> io::Result<Scratch> {
    let points = Scratch::new_in(Path::new(REACHABLE), "evlock-mounts-")?;
    fs::set_permissions(points.path(), Permissions::from_mode(0o711))?;
    let mut binds = Vec::new();
    for (index, mount) in mounts.enumerate() {
        let point = points.path().join(index.to_string());
        if Path::is_dir(&mount.host) { fs::create_dir(&point) } else { File::create(&point).map(drop) }?;
        binds.push((std::mem::replace(&mut mount.host, point.clone()), point));
    }
    sys::bind_and_become(command, &binds, user)?;
    Ok(points)
}
