//! The Podman and Docker back end: a local image, and nothing ever pulled.

use std::{
    fs, io,
    path::Path,
    process::Command,
    sync::atomic::{AtomicU64, Ordering},
};

use evlock_core::{Error, Result};
use rustix::process::{Resource, getrlimit};

use crate::{
    Backend, Mount, Purpose, SCRATCH, SUPERVISE, SUPERVISOR, Sandbox,
    host::{Launch, Prepared, first_line},
};

const LIBRARIES: &str = "/evlock/lib";

fn engine(sandbox: &Sandbox) -> Command {
    let mut command = Command::new(&sandbox.program);
    // crun and systemd both refuse a mix of cgroup versions.
    if sandbox.facts.backend == Backend::Podman && Path::new("/sys/fs/cgroup/unified").exists() {
        command.args(["--runtime", "runc", "--cgroup-manager", "cgroupfs"]);
    }
    command
}

pub(crate) fn image_digest(sandbox: &Sandbox, image: Option<&str>) -> Result<String> {
    let name = sandbox.facts.backend.name();
    let image = image.ok_or_else(|| {
        Error::Unfinished(format!(
            "{name} needs a local image that can build the target; name one with --image"
        ))
    })?;
    let id = first_line(engine(sandbox).args(["image", "inspect", "--format", "{{.Id}}", "--", image])).map_err(|cause| {
        Error::Unfinished(format!(
            "{name} cannot use the image {image}: {cause}; evlock never pulls one, so pull or import it first"
        ))
    })?;
    Ok(format!("sha256:{}", id.trim_start_matches("sha256:")))
}

/// The loader and libraries of this process, since the image may have another C library or none.
fn runtime() -> io::Result<Vec<Mount>> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mut paths: Vec<&str> =
        maps.lines().filter_map(|line| line.find(" /").map(|at| &line[at + 1..])).collect();
    paths.dedup();
    let mounts = paths.into_iter().filter_map(|path| {
        let name = path.rsplit('/').next().filter(|name| name.contains(".so"))?;
        // A library is asked for as `libm.so.6`, whatever more its file's name has.
        let asked =
            name.match_indices('.').map(|(at, _)| at).find(|&at| at > name.find(".so").unwrap_or(0) + 3);
        let inside = format!("{LIBRARIES}/{}", &name[..asked.unwrap_or(name.len())]);
        Some(Mount { host: path.into(), inside })
    });
    Ok(mounts.collect())
}

pub(crate) fn prepare(sandbox: &Sandbox, launch: Launch<'_>) -> io::Result<Prepared> {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let name = format!("evlock-{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
    let (limits, mut command) = (launch.job.limits, engine(sandbox));
    command.args(["run", "--rm", "--interactive", "--pull=never", "--name", &name, "--hostname", "sandbox"]);
    command.args(["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--log-driver=none"]);
    command.args(["--workdir=/", "--ulimit=core=0"]);
    // The engines' own defaults fail where they are above this process's hard limits.
    for (name, resource) in [("nofile", Resource::Nofile), ("nproc", Resource::Nproc)] {
        command.arg(format!(
            "--ulimit={name}={0}:{0}",
            getrlimit(resource).maximum.unwrap_or(u64::MAX).min(16_384)
        ));
    }
    command.args((launch.job.purpose != Purpose::Fetch).then_some("--network=none"));
    // The supervisor enforces the limits and names them. These are the kernel's backstop.
    command.arg(format!("--pids-limit={}", 2 * limits.processes + 64));
    command.arg(format!(
        "--memory={}",
        limits.memory.saturating_mul(2).saturating_add(limits.disk).saturating_add(1 << 30)
    ));
    let own = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    let (user, group) = Sandbox::other_user().map_or(own, |user| (user, user));
    command.arg(format!("--user={user}:{group}"));
    if sandbox.facts.backend == Backend::Podman {
        command.args(["--read-only-tmpfs=false", "--http-proxy=false", "--image-volume=ignore"]);
        command.args(Sandbox::other_user().is_none().then_some("--userns=keep-id"));
    }
    for folder in SCRATCH {
        command.arg(format!(
            "--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777,size={}",
            limits.disk.saturating_add(16 << 30)
        ));
    }
    let libraries = runtime()?;
    let read_only = launch.read_only.iter().chain(&libraries).map(|mount| (mount, ",readonly"));
    for (mount, mode) in read_only.chain(launch.writable.iter().map(|mount| (mount, ""))) {
        let host = mount.host.to_str().filter(|host| !host.contains([',', '"', '\n']));
        let host =
            host.ok_or_else(|| io::Error::other("a folder to mount has a comma or a quote in its path"))?;
        command.arg(format!("--mount=type=bind,source={host},target={}{mode}", mount.inside));
    }
    let image = sandbox.facts.image_digest.as_deref().unwrap_or_default();
    match libraries.iter().find(|library| library.inside.contains("/ld-")) {
        Some(loader) => {
            command.args(["--entrypoint", &loader.inside, image, "--library-path", LIBRARIES, SUPERVISOR])
        }
        None => command.args(["--entrypoint", SUPERVISOR, image]),
    };
    command.arg(SUPERVISE);
    let mut stop = engine(sandbox);
    stop.args(["kill", &name]);
    Ok(Prepared { command, _mount_points: None, stop: Some(stop) })
}
