//! Policies, `--fail-on`, configuration and budgets.

use crate::workspace::{Workspace, each};

#[test]
fn a_status_fails_the_command_only_when_asked_and_never_under_audit() {
    let workspace = Workspace::sample();
    workspace.run("check findings").exits(0);
    workspace.run("check findings --fail-on supported,unsupported").exits(1);
    workspace.run("check findings --fail-on refuted").exits(0);
    workspace.run("check findings --fail-on unsupported --policy audit").exits(0).says("1 unsupported");
    workspace.run("check findings --fail-on bad").exits(2).says("expected one of");
    workspace.run("check findings --policy lax").exits(2).says("expected standard, strict, audit or a file");
}

#[test]
fn a_mandatory_check_that_is_unavailable_is_never_a_pass() {
    let workspace = Workspace::sample();
    workspace.write("ours.yml", "name: ours\nmandatory: ['*', notary]\n");
    let claim = &workspace.check("findings --policy ours.yml")["claims"][0];
    assert_eq!(claim["status"], "unverifiable");
    assert_eq!(each(&claim["checks"], "outcome"), ["passed", "passed", "unavailable"]);
    workspace
        .write("findings/one.md", "---\nevidence_pointer: evidence/export.http\nlocation: a.py:1\n---\n");
    for policy in ["standard", "strict", "audit"] {
        assert_eq!(
            workspace.check(&format!("findings --policy {policy}"))["claims"][0]["status"],
            "unverifiable"
        );
    }
    workspace.write("ours.yml", "name: strict\n");
    workspace.run("check findings --policy ours.yml").exits(2).says("name of a built-in");
}

#[test]
fn flags_beat_variables_which_beat_a_file_that_can_only_tighten() {
    let workspace = Workspace::sample();
    workspace.write(".evlock/config.toml", "policy = 'strict'\nformat = 'json'\n");
    assert_eq!(workspace.run("check findings").json()["policy"], "strict");
    assert_eq!(workspace.shell("EVLOCK_POLICY=audit $EVLOCK check findings").json()["policy"], "audit");
    assert_eq!(
        workspace.shell("EVLOCK_POLICY=audit $EVLOCK check findings --policy standard").json()["policy"],
        "standard"
    );
    workspace.write(
        ".evlock/config.toml",
        "policy = 'audit'\nfail_on = ['unsupported']\nproposer = 'touch ran'\n",
    );
    workspace.run("check findings").exits(1).says("`policy` is ignored").says("`proposer` is ignored");
    workspace.write(".evlock/config.toml", "\nformat = \n");
    workspace.run("check findings").exits(2).says("config.toml: line 2");
}

#[test]
fn each_budget_stops_the_run_and_is_named() {
    let workspace = Workspace::sample();
    workspace.shell("truncate -s 8G evidence/export.http").exits(0);
    for (flags, name) in [
        ("--max-disk 1MiB", "disk"),
        ("--max-input 10", "input size"),
        ("--evidence reference --max-elapsed 50ms", "elapsed time"),
        ("--evidence reference --max-cpu 50ms", "CPU time"),
    ] {
        workspace
            .run(&format!("check findings --out out/b {flags}"))
            .exits(3)
            .says(&format!("the {name} budget"));
        assert_eq!(workspace.path("out").read_dir().unwrap().count(), 0);
    }
    workspace.shell("yes | $EVLOCK check - --max-input 1M").exits(3).says("input size");
    workspace
        .shell("mkfifo silent; $EVLOCK check - --max-elapsed 50ms <>silent")
        .exits(3)
        .says("elapsed time");
}

#[test]
fn the_configuration_takes_a_setting_as_its_flag_is_written() {
    let workspace = Workspace::sample();
    workspace.write(".evlock/config.toml", "fail-on = 'refuted, unsupported'\n");
    workspace.run("check findings").exits(1).never_says("ignored");
    workspace.write(".evlock/config.toml", "max-disk = '1KiB'\n");
    workspace.run("check findings --out b").exits(3).says("the disk budget");
}
