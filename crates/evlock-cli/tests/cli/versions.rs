//! Bundles, baselines and dismissals of another version, which no old code reads.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each, project_file};

/// `tests/backlog`, the frozen bundles, and as `b` what 0.2.0 made of that backlog. Its fourth and fifth
/// verdicts are wrong.
fn backlog() -> Workspace {
    let (workspace, tests) = (Workspace::empty(), project_file("crates/evlock-cli/tests"));
    let copy = format!("cp -r '{0}'/backlog/* '{0}'/frozen/* .", tests.display());
    workspace.shell(&format!("{copy}; /usr/bin/python3 -m zipfile -e 0.2.0-backlog/wrong.zip b")).exits(0);
    workspace
}

/// A fresh bundle `b` of the same backlog that names another version, as a forger would leave it.
fn posing_as_old(edit: impl FnOnce(&Workspace)) -> Workspace {
    let workspace = backlog();
    workspace.shell("rm -r b; $EVLOCK check scan.sarif --repo repo --out b").exits(0);
    workspace.edit("b/manifest.json", |manifest| manifest["tool_version"] = "0.1.9".into());
    edit(&workspace);
    workspace.rehash();
    workspace
}

/// Gives one claim the other decided status, consistently in the verdict and the trace.
fn turn_round(workspace: &Workspace, index: usize, status: &str, outcome: &str) {
    let mut verdict = workspace.json("b/verdict.json");
    let claim = &mut verdict["claims"][index];
    let (id, before) = (claim["id"].clone(), claim["status"].as_str().unwrap().to_owned());
    (claim["status"], claim["checks"][1]["outcome"]) = (status.into(), outcome.into());
    for (name, by) in [(before.as_str(), -1), (status, 1)] {
        verdict["summary"][name] = json!(verdict["summary"][name].as_i64().unwrap() + by);
    }
    let forged = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        match (event["event"].as_str().unwrap(), event["claim"] == id) {
            ("check", true) if event["check"] == "execution_trace" => event["outcome"] = outcome.into(),
            ("status", true) => event["status"] = status.into(),
            ("finished", _) => event["summary"] = verdict["summary"].clone(),
            _ => {}
        }
        format!("{event}\n")
    };
    workspace.write("b/trace.jsonl", String::from_iter(workspace.read("b/trace.jsonl").lines().map(forged)));
    workspace.write("b/verdict.json", verdict.to_string());
}

#[test]
fn every_frozen_bundle_explains_diffs_and_exports_whole() {
    let workspace = backlog();
    for kind in ["check", "triage", "case", "built-case", "approval", "ask"] {
        let (bundle, trusted) = (format!("0.2.0/{kind}.zip"), "--allowed-signers allowed_signers");
        let claims = workspace
            .run(&format!("bundle verify {bundle} {trusted} --format json"))
            .exits(0)
            .json()["claims"]
            .take();
        assert_eq!(each(&claims, "status"), each(&claims, "sealed_status"), "{kind}");
        assert!(!each(&claims, "replay").contains(&"differs"), "{kind}: {claims:#}");
        assert_ne!(workspace.run(&format!("bundle verify {bundle}")).code, 1, "{kind}");
        let first = each(&claims, "id")[0];
        workspace.run(&format!("bundle explain {bundle} {first} {trusted}")).exits(0).never_says("unchecked");
        workspace.run(&format!("bundle diff {bundle} {bundle}")).exits(0).says("0 appeared, 0 went");
        for format in ["html", "markdown", "sarif", "csv"] {
            let export =
                workspace.run(&format!("bundle report {bundle} {trusted} --format {format}")).exits(0);
            assert!(each(&claims, "id").iter().all(|id| export.stdout.contains(id)), "{kind} as {format}");
        }
    }
    workspace.run("bundle report 0.2.0/triage.zip").says("<h2>Runs</h2>");
    workspace.run("bundle report 0.2.0/case.zip").says("<h2>Timeline</h2>");
}

#[test]
fn a_wrong_verdict_of_the_last_release_is_shown_beside_the_right_one() {
    let workspace = backlog();
    let verify = |flags: &str| workspace.run(&format!("bundle verify b {flags}"));
    let trusted = verify("--allowed-signers allowed_signers --repo repo --format json").exits(0).json();
    let sealed = ["supported", "refuted", "cited", "supported", "refuted", "supported"];
    assert_eq!(each(&trusted["claims"], "status"), sealed);
    assert_eq!(
        each(&trusted["claims"], "replay"),
        ["agrees", "agrees", "agrees", "differs", "differs", "agrees"]
    );
    assert_eq!(each(&trusted["claims"], "status_now")[3..5], ["refuted", "unverifiable"]);
    verify("--allowed-signers allowed_signers")
        .exits(0)
        .says("sealed as supported, and evlock 0.3.0 finds it refuted");

    // The file that the fifth is really about was never read.
    let alone = verify("--format json").exits(3).json();
    assert_eq!(each(&alone["claims"], "replay")[3..5], ["differs", "needs_source"]);
    assert_eq!(
        each(&alone["claims"], "status"),
        ["supported", "refuted", "cited", "null", "null", "supported"]
    );
    let id = each(&alone["claims"], "id")[3];
    workspace.run(&format!("bundle explain b {id}")).exits(3).says("finds it refuted");
}

#[test]
fn baselines_and_dismissals_of_the_last_release_keep_matching() {
    let workspace = backlog();
    let verdict = workspace.check("scan.sarif --repo repo --baseline b --dismissals dismissals.yml");
    assert_eq!(
        each(&verdict["claims"], "baseline"),
        ["unchanged", "unchanged", "unchanged", "unchanged", "new", "unchanged"]
    );
    for claim in &verdict["claims"].as_array().unwrap()[..3] {
        assert_eq!(
            claim["dismissal"],
            json!({ "reason": "Reviewed", "who": "appsec", "expires": null, "lapsed": null })
        );
    }
}

#[test]
fn a_dismissal_of_the_last_release_outlives_a_longer_proof_but_not_an_edit() {
    let code = "import sqlite3\ndb = sqlite3.connect('shop')\nlimit = int(input())\n\
                query = f'select ? limit {limit}'\ndb.execute(query, (input(),))\n";
    let printed_by_0_2_0 = "1173afb78783d5f682b5:1:68ffae85";
    let workspace = Workspace::with(&[
        ("a.py", code),
        ("list.json", r#"[{"location":"a.py:5","cwe":89}]"#),
        (
            "dismissals.yml",
            &format!("- {{fingerprint: '{printed_by_0_2_0}', reason: Reviewed, who: appsec}}"),
        ),
    ]);
    let claim = || workspace.check("list.json --repo . --dismissals dismissals.yml")["claims"][0].take();
    let unchanged = claim();
    assert_ne!(unchanged["fingerprint"], printed_by_0_2_0);
    assert_eq!(
        unchanged["dismissal"],
        json!({ "reason": "Reviewed", "who": "appsec", "expires": null, "lapsed": null })
    );
    workspace.replace("a.py", "int(input())", "float(input())");
    assert!(claim()["dismissal"]["lapsed"].is_string());
}

#[test]
fn another_versions_pages_scripts_and_wording_are_held_to_their_digests_alone() {
    let workspace = posing_as_old(|workspace| {
        workspace.replace("b/report.html", "<h1>", "<h1>Otherwise ");
        workspace.replace("b/verdict.json", "untrusted input from", "input from");
        workspace.edit("b/plan.json", |plan| plan["checks"] = json!([]));
    });
    let result = workspace.run("bundle verify b --format json").exits(0).says("digests alone").json();
    assert_eq!(each(&result["claims"], "replay"), ["agrees"; 6]);
    workspace.run("bundle report b").exits(0).never_says("Otherwise");
    workspace.replace("b/report.html", "<h1>", "<h2>");
    workspace.run("bundle verify b").exits(1);

    workspace
        .shell("rm -r b; /usr/bin/python3 -m zipfile -e 0.2.0/triage.zip b; rm b/*.sig; echo >>b/rerun.sh")
        .exits(0);
    workspace.rehash();
    workspace.run("bundle verify b").says("do not run it").never_says("broken");
}

#[test]
fn what_needs_no_engine_is_checked_in_every_version() {
    for (file, from, to) in [
        ("verdict.json", r#""status": "cited""#, r#""status": "refuted""#),
        ("verdict.json", r#""line": 17"#, r#""line": 18"#),
        ("verdict.json", r#""total": 6"#, r#""total": 5"#),
        ("trace.jsonl", r#""status":"cited""#, r#""status":"refuted""#),
    ] {
        posing_as_old(|workspace| workspace.replace(&format!("b/{file}"), from, to))
            .run("bundle verify b")
            .exits(1);
    }
    let restated =
        posing_as_old(|workspace| workspace.replace("b/verdict.json", "An open redirect", "A root shell"));
    restated.run("bundle verify b").exits(3).says("is not a claim that original/scan.sarif makes");
    let dismissal = json!({ "reason": "Fine", "who": "nobody" });
    let dismissed = posing_as_old(|workspace| {
        workspace.edit("b/verdict.json", |verdict| verdict["claims"][0]["dismissal"] = dismissal);
    });
    dismissed.run("bundle verify b").exits(3).says("no dismissal in the bundle");
}

#[test]
fn a_contradicted_verdict_is_never_passed_on_in_silence() {
    let workspace = posing_as_old(|workspace| turn_round(workspace, 0, "refuted", "failed"));
    let said = "sealed as refuted, and evlock 0.3.0 finds it supported";
    let result = workspace.run("bundle verify b --format json").exits(3).json();
    assert_eq!(each(&result["claims"], "status")[..2], ["null", "refuted"]);
    workspace
        .shell("ssh-keygen -q -t ed25519 -N '' -f key; $EVLOCK bundle sign b --key key")
        .exits(1)
        .says(said);
    assert!(!workspace.path("b/manifest.json.sig").exists());
    workspace.run("bundle pack b").exits(0).says(said);
    workspace.run("bundle diff b b.zip").exits(0).says(said);
    let export = |format| workspace.run(&format!("bundle report b --format {format}")).exits(3);
    for format in ["html", "markdown", "sarif", "csv", "defectdojo"] {
        assert!(export(format).stdout.contains(said), "{format}");
    }
    assert_eq!(export("defectdojo").json()["findings"][0]["false_p"], false);
    assert_eq!(export("sarif").json()["runs"][0]["results"][0]["suppressions"], json!([]));
}

#[test]
fn an_edited_baseline_hides_no_regression() {
    let workspace = posing_as_old(|workspace| turn_round(workspace, 1, "supported", "passed"));
    let gate = || workspace.run("check scan.sarif --repo repo --baseline b --fail-on supported");
    gate().exits(0).says("the baseline: claim");
    workspace.replace("repo/src/app.py", "shlex.quote(", "str(");
    gate().exits(1).says("1 worsened");
}
