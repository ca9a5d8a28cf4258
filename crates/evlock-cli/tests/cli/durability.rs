//! A bundle appears whole or not at all, and keeps verifying.

use std::{process::Stdio, thread::sleep, time::Duration};

use crate::workspace::{EVLOCK, Workspace};

/// Kills later and later, until a run has had the time to finish.
#[test]
fn a_killed_run_leaves_a_whole_bundle_or_none() {
    let workspace = Workspace::sample();
    workspace.write("evidence/export.http", "HTTP/1.1 200 OK\n".to_owned() + &"filler\n".repeat(100_000));
    let (mut delay, mut came_mid_run) = (Duration::from_micros(200), false);
    while !workspace.path("b").exists() {
        let mut child = workspace
            .command(EVLOCK)
            .args(["check", "findings", "--out", "b"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        sleep(delay);
        child.kill().unwrap();
        assert!(child.wait().unwrap().code().is_none_or(|code| code == 0));
        came_mid_run |= workspace.shell("ls -d .evlock-staging-*").code == 0;
        delay = delay.mul_f32(1.1);
    }
    workspace.run("bundle verify b").exits(0);
    assert!(came_mid_run);
    let later =
        "touch -c -d yesterday .evlock-staging-*; $EVLOCK check findings --out c; ! ls -d .evlock-staging-*";
    workspace.shell(later).exits(0);
}

/// On a real file system that is one page larger each time.
#[test]
fn a_full_disk_leaves_a_whole_bundle_or_none() {
    let workspace = Workspace::sample();
    workspace.write(
        "fill.sh",
        r#"for size in $(seq 4 4 200); do
             mount -t tmpfs -o size=${size}k none disk
             if $EVLOCK check findings --out disk/b >/dev/null; then exec $EVLOCK bundle verify disk/b; else [ $? = 3 ]; fi
             [ -z "$(ls -A disk)" ]
             umount disk
           done
           exit 1"#,
    );
    workspace
        .shell("mkdir disk; unshare --map-root-user --mount sh -e fill.sh")
        .exits(0)
        .says("no space left")
        .says("manifest.json")
        .says("verified");
}

#[test]
fn stored_names_are_plain_and_distinct_on_any_disk() {
    let names = ["Log.txt", "log.txt", "café", "cafe\u{301}", ".gitignore", "aux", "._x"];
    let workspace = Workspace::empty();
    for (index, name) in names.into_iter().enumerate() {
        workspace.write(&format!("evidence/{name}"), name);
        let document = ["A.md", "a.md", "aux.md"][index % 3];
        workspace.write(
            &format!("findings/{index}/{document}"),
            format!("---\nevidence_pointer: evidence/{name}\n---\n"),
        );
    }
    workspace.run("check findings --out b").exits(0).says("7 cited");
    let stored: std::collections::BTreeSet<_> =
        workspace.bundle_files().iter().map(|path| path.to_lowercase()).collect();
    assert_eq!(stored.len(), 9 + 2 * names.len());
    assert!(
        stored.iter().all(|path| path.is_ascii() && !path.contains("/.") && !path.contains("/aux")),
        "{stored:?}"
    );
}

#[test]
fn the_current_folder_and_a_mounted_volume_can_take_a_bundle() {
    let workspace = Workspace::sample();
    workspace.write("here/.evlock-staging-killed/original/a", "");
    workspace.shell("cd here; $EVLOCK check findings --root .. --out .; $EVLOCK bundle verify .").exits(0);
    let mounted =
        "mkdir volume b; unshare -rm sh -ec 'mount --bind b volume; $EVLOCK check findings --out volume'";
    workspace.shell(mounted).exits(0);
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn a_bad_destination_is_found_before_the_input_is_read() {
    let workspace = Workspace::sample();
    workspace.shell("mkfifo never").exits(0);
    for out in ["findings/one.md/b", "findings", "new/..", &"x".repeat(300)] {
        let ran = workspace.shell(&format!("exec 3<>never; timeout 60 $EVLOCK check - --out {out} <never"));
        assert_eq!(ran.code, 2, "{out}: {ran:?}");
    }
}
