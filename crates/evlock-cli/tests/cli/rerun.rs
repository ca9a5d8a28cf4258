//! A triage's bundle, once it has left home.

use serde_json::json;

use crate::{
    reports::{assert_outcome, block},
    workspace::{EVLOCK, Workspace, project_file},
};

fn sealed() -> Workspace {
    let workspace = Workspace::python_target();
    workspace.write("poc.py", "import calc, os\nprint(os.urandom(8).hex(), 'private')\ncalc.ratio(1, 0)\n");
    workspace.triage(
        &block("python3 poc.py", json!({ "oracle": "exception" }), "calc.py:ratio"),
        "--compare v2.0 --include-source",
    );
    workspace
}

#[test]
fn a_moved_bundle_runs_anew_on_every_call() {
    let (home, away) = (sealed(), Workspace::empty());
    away.link("bin/evlock", EVLOCK);
    let digests = "find 'far away/b' -type f | sort | xargs -d '\\n' sha256sum";
    let before = away
        .shell(&format!("mkdir 'far away'; mv {} 'far away'; {digests}", home.path("b").display()))
        .exits(0)
        .stdout;
    let rerun = |variables: &str| {
        away.shell(&format!("PATH=$PWD/bin:$PATH; cd 'far away/b'; {variables} ./rerun.sh --format json"))
    };
    for _ in 0..2 {
        assert_outcome(&rerun("").exits(0).json(), "REPRODUCED 1 supported");
    }
    assert_eq!(away.shell("ls 'far away'").stdout, "b\nb-rerun-1\nb-rerun-2\n");
    assert_ne!(
        away.read("far away/b-rerun-1/run.log").lines().nth(1),
        away.read("far away/b-rerun-2/run.log").lines().nth(1)
    );
    assert_eq!(away.shell(digests).stdout, before);
    away.shell("for b in 'far away'/*; do $EVLOCK bundle verify \"$b\"; done").exits(0);

    rerun("EVLOCK_REF=v2.0").exits(2).says("EVLOCK_REPO");
    let checkout = format!("EVLOCK_REPO={}", home.path("t").display());
    assert_outcome(&rerun(&checkout).exits(0).json(), "REPRODUCED 1 supported");
    assert_outcome(
        &rerun(&format!("{checkout} EVLOCK_REF=v2.0")).exits(0).json(),
        "NOT_REPRODUCED unsupported",
    );
    rerun("EVLOCK_SANDBOX=host").exits(2).says("no sandbox");
}

#[test]
fn verification_replays_the_oracles_and_runs_nothing() {
    for (file, from, to, link) in [
        ("rerun.sh", "exec evlock", "id; exec evlock", "report"),
        ("verdict.json", "\"REPRODUCED\"", "\"DUPLICATE\"", "report"),
        ("verdict.json", "\"tier\": 1", "\"tier\": 2", "report"),
        ("draft_reply.md", "We reproduced", "We rejected", "report"),
        ("oracles.json", "true", "false", "report"),
        ("run.log", "ZeroDivisionError", "ZeroDivisionErrur", "span"),
        ("run.json", "\"exit_code\": 0", "\"exit_code\": 1", "support"),
    ] {
        let workspace = sealed();
        workspace.shell("PATH=/absent $EVLOCK bundle verify b").exits(0);
        workspace.replace(&format!("b/{file}"), from, to);
        workspace.rehash();
        assert_eq!(
            workspace.run("bundle verify b --format json").exits(1).json()["failures"][0]["link"],
            link,
            "{file}"
        );
        workspace.run("bundle rerun b").exits(1);
    }
}

#[test]
fn withholding_the_proof_of_concept_takes_its_logs_with_it() {
    let workspace = sealed();
    workspace.run("bundle pack b --withhold poc.py").exits(0);
    workspace.run("bundle verify b.zip").exits(3);
    workspace.shell("/usr/bin/python3 -m zipfile -e b.zip open; ! grep -r private open").exits(0);
}

#[test]
fn a_bundle_of_the_first_release_runs_again() {
    let workspace = Workspace::empty();
    let bundle = project_file("crates/evlock-cli/tests/frozen/0.2.0/triage.zip");
    let ran = workspace.run(&format!("bundle rerun {} --out again --format json", bundle.display()));
    assert_outcome(&ran.exits(0).json(), "REPRODUCED 1 supported");
}
