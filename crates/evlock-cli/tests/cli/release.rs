//! What a release ships and promises.

use std::{collections::BTreeSet, fs};

use crate::workspace::{Workspace, project_file};

/// A bundle that a release wrote must verify, whole, in every later one. Never write these again.
#[test]
fn every_frozen_bundle_verifies_whole() {
    let (workspace, frozen) = (Workspace::empty(), project_file("crates/evlock-cli/tests/frozen"));
    let mut kinds = Vec::new();
    for version in
        fs::read_dir(&frozen).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        for bundle in fs::read_dir(version).unwrap().map(|entry| entry.unwrap().path()) {
            let words = format!(
                "bundle verify {} --allowed-signers {}",
                bundle.display(),
                frozen.join("allowed_signers").display()
            );
            workspace.run(&words).exits(0);
            kinds.push(bundle.file_stem().unwrap().to_owned());
        }
    }
    assert!(["check", "triage", "case", "approval", "ask"].iter().all(|kind| kinds.contains(&kind.into())));
}

#[test]
fn the_demo_writes_every_example_and_runs_each_job() {
    let workspace = Workspace::empty();
    workspace.run("demo").exits(0).says("REPRODUCED").says("presence is not execution").says("verified");
    workspace
        .shell(&format!(
            "diff -r -x results -x .evlock -x __pycache__ evlock-demo '{}'",
            project_file("examples").display()
        ))
        .exits(0);
    workspace.run("demo").exits(2).says("name a new folder");
    workspace.shell("PATH=/nowhere $EVLOCK demo bare").exits(0).says("not run").says("verified");
}

/// `scripts/try-wheel` does the same with a real wheel, which takes a build of its own.
#[test]
fn the_python_module_runs_each_job() {
    let workspace = Workspace::with(&[
        ("site/evlock-0.dist-info/METADATA", "Name: evlock\nVersion: 0\n"),
        ("site/evlock-0.dist-info/RECORD", "bin/evlock,,\n"),
    ]);
    let (package, client) =
        (project_file("python/evlock"), project_file("crates/evlock-cli/tests/clients/module.py"));
    let install =
        format!("cp -r '{}' site; mkdir site/bin; ln -s \"$EVLOCK\" site/bin/evlock", package.display());
    let run =
        format!("PATH=/nowhere $EVLOCK demo && PYTHONPATH=$PWD/site /usr/bin/python3 '{}'", client.display());
    workspace.shell(&format!("{install}; {run}")).exits(0).says("the module works");
}

#[test]
fn the_shipped_man_pages_are_current() {
    let compared = Workspace::empty()
        .shell(&format!("$EVLOCK man pages; diff -r pages '{}'", project_file("man").display()));
    assert_eq!(compared.code, 0, "write them again with `cargo run -- man man`\n{}", compared.stdout);
}

/// A program written against a release must keep working, so names are only ever added.
#[test]
fn every_released_flag_field_route_and_tool_is_still_there() {
    let script = project_file("scripts/surface.py");
    let now = Workspace::empty()
        .shell(&format!("/usr/bin/python3 '{}' \"$EVLOCK\"", script.display()))
        .exits(0)
        .stdout;
    let now = BTreeSet::from_iter(now.lines());
    let frozen = fs::read_dir(project_file("crates/evlock-cli/tests/frozen"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let lists = frozen.filter(|path| path.extension().is_some_and(|end| end == "txt"));
    let released = String::from_iter(lists.map(|path| fs::read_to_string(path).unwrap()));
    assert!(released.lines().any(|name| name == "evlock check --fail-on"));
    assert_eq!(Vec::from_iter(released.lines().filter(|name| !now.contains(name))), [""; 0]);
}
