//! What verification says of each thing that can happen to a bundle.

use evlock::Digest;
use serde_json::{Value, json};

use crate::workspace::{EXPORT, Workspace, each};

const CORE_FILES: [&str; 7] = [
    "manifest.json",
    "claim.json",
    "environment.json",
    "plan.json",
    "policy.json",
    "trace.jsonl",
    "verdict.json",
];

#[track_caller]
fn broken_at(workspace: &Workspace, link: &str) -> Value {
    let result = workspace.run("bundle verify b --format json").exits(1).json();
    assert_eq!([&result["result"], &result["failures"][0]["link"]], ["broken", link], "{result:#}");
    result
}

#[track_caller]
fn partial(workspace: &Workspace, path: &str) -> Value {
    let result = workspace
        .run(&format!("bundle verify {path} --format json"))
        .exits(3)
        .says("proves nothing about the verdict")
        .json();
    assert!(result["result"] == "partial" && result["unchecked_links"] != json!([]), "{result:#}");
    assert!(each(&result["claims"], "status").iter().all(|&status| status == "null"));
    result
}

fn list(workspace: &Workspace, path: &str) {
    workspace.edit("b/manifest.json", |manifest| {
        let files = manifest["files"].as_array_mut().unwrap();
        files.push(json!({ "path": path, "sha256": Digest::of("marker"), "size": 6 }));
        files.sort_by_key(|file| file["path"].to_string());
    });
}

fn unlist(workspace: &Workspace, path: &str) {
    workspace.edit("b/manifest.json", |manifest| {
        manifest["files"].as_array_mut().unwrap().retain(|file| file["path"] != path)
    });
}

/// Calls the second claim's quote found, consistently in every file, without touching the evidence.
fn forge_outcome(workspace: &Workspace) {
    workspace.edit("b/verdict.json", |verdict| {
        (verdict["claims"][1]["checks"][1]["outcome"], verdict["claims"][1]["status"]) =
            ("passed".into(), "cited".into());
        verdict["summary"] = json!({ "total": 2, "cited": 2 });
    });
    workspace.replace("b/trace.jsonl", r#""failed""#, r#""passed""#);
    workspace.replace("b/trace.jsonl", r#""status":"unsupported""#, r#""status":"cited""#);
    workspace.replace("b/trace.jsonl", r#""unsupported":1,"cited":1"#, r#""cited":2"#);
    workspace.replace("b/verdict.md", "unsupported", "cited");
    workspace.replace("b/report.html", "unsupported", "cited");
    workspace.rehash();
}

#[test]
fn a_moved_bundle_verifies_alone_and_is_left_unchanged() {
    let (workspace, elsewhere) = (Workspace::sealed(), Workspace::empty());
    std::fs::rename(workspace.path("b"), elsewhere.path("b")).unwrap();
    drop(workspace);
    let state = || elsewhere.shell("find . -printf '%p %s %C@\n'").stdout;
    let before = state();
    let result = elsewhere
        .run("bundle verify b --format json")
        .exits(0)
        .says("not shown: that the evidence was not forged")
        .json();
    assert_eq!([&result["result"], &result["signature"]], ["verified", "none"]);
    assert_eq!(each(&result["claims"], "status"), ["cited", "unsupported"]);
    assert_eq!(state(), before);
}

#[test]
fn a_path_that_leaves_the_bundle_is_refused_before_it_is_read() {
    // Reading the FIFO would block, so finishing shows that it was not read.
    for path in ["../fifo", "/etc/hostname", "evidence/../../fifo", "link/fifo"] {
        let workspace = Workspace::sealed();
        workspace.shell("mkfifo fifo").exits(0);
        if path.starts_with("link") {
            workspace.link("b/link", "..");
        }
        list(&workspace, path);
        broken_at(&workspace, "manifest");
    }
}

#[test]
fn changed_evidence_names_the_file_and_the_claims_that_rest_on_it() {
    let workspace = Workspace::sealed();
    let stored = workspace.stored("export.http");
    workspace.replace(&stored, "kettle", "teapot");
    let result = broken_at(&workspace, "file");
    assert_eq!(
        (&result["failures"][0]["file"], &result["failures"][0]["claims"]),
        (&json!(stored[2..]), &json!(["F-1"]))
    );
    assert_eq!(each(&result["claims"], "status"), ["null", "unsupported"]);
    workspace.rehash();
    broken_at(&workspace, "support");
}

#[test]
fn other_bytes_at_the_same_offsets_cost_the_claim_its_status() {
    let workspace = Workspace::sealed();
    workspace.replace(&workspace.stored("export.http"), "200 OK", "403 NO");
    let forged = Digest::of(EXPORT.replace("200 OK", "403 NO"));
    workspace.replace("b/trace.jsonl", &Digest::of(EXPORT).to_string(), &forged.to_string());
    workspace.rehash();
    assert_eq!(
        broken_at(&workspace, "span")["claims"][0],
        json!({ "id": "F-1", "status": null, "broken_at": "span" })
    );
    workspace
        .run("bundle explain b F-1")
        .exits(1)
        .says("are not the bytes that were cited")
        .never_says("403 NO");
}

#[test]
fn a_core_file_removed_or_from_another_run_breaks_the_manifest() {
    let other = Workspace::sample();
    other.run("check findings/one.md --out b").exits(0);
    for name in CORE_FILES {
        let (workspace, path) = (Workspace::sealed(), format!("b/{name}"));
        workspace.write(&path, other.read(&path));
        broken_at(&workspace, "manifest");
        if name != "manifest.json" {
            workspace.rehash();
            broken_at(&workspace, "manifest");
        }
        workspace.remove(&path);
        broken_at(&workspace, "manifest");
        if name != "manifest.json" {
            unlist(&workspace, name);
            broken_at(&workspace, "manifest");
        }
    }
}

#[test]
fn additions_links_and_an_emptied_manifest_are_broken() {
    let changes: [fn(&Workspace); 8] = [
        |workspace| workspace.write("b/evidence/added", "marker"),
        |workspace| {
            workspace.write("b/added", "marker");
            list(workspace, "added");
        },
        |workspace| std::fs::create_dir(workspace.path("b/added")).unwrap(),
        |workspace| workspace.link("b/.DS_Store", "verdict.md"),
        |workspace| {
            let stored = workspace.stored("export.http");
            workspace.remove(&stored);
            workspace.link(&stored, workspace.path("evidence/export.http"));
        },
        |workspace| workspace.edit("b/manifest.json", |manifest| manifest["files"] = json!([])),
        |workspace| workspace.write("b/manifest.json", "{}"),
        |workspace| workspace.write("b/manifest.json", ""),
    ];
    for change in changes {
        let workspace = Workspace::sealed();
        change(&workspace);
        broken_at(&workspace, "manifest");
    }
}

#[test]
fn an_edit_is_caught_without_a_signature_though_the_manifest_is_hashed_again() {
    for (file, from, to, link) in [
        ("verdict.json", r#""status": "cited""#, r#""status": "supported""#, "status"),
        ("verdict.json", r#""reason": "the quote has"#, r#""reason": "proven, it has"#, "status"),
        ("verdict.json", "Export is open", "Root shell", "support"),
        (
            "verdict.json",
            r#""source": "evidence/export.http""#,
            r#""source": "evidence/prod.http""#,
            "support",
        ),
        ("verdict.json", r#""end": 15"#, r#""end": 9000"#, "span"),
        ("verdict.json", "only cited", "beyond doubt", "check"),
        ("verdict.json", r#""total": 2"#, r#""total": 1"#, "report"),
        ("verdict.json", r#""kind""#, r#""audited": true, "kind""#, "report"),
        ("claim.json", "Export is open", "Root shell", "support"),
        ("original/one.md", "HTTP/1.1 200 OK", "HTTP/1.1", "support"),
        ("trace.jsonl", r#""status":"cited""#, r#""status":"supported""#, "report"),
        ("verdict.md", "| cited |", "| supported |", "report"),
        ("report.html", "<mark>HTTP/1.1 200", "<mark>HTTP/1.1 201", "report"),
        ("policy.json", r#""never_fail": false"#, r#""never_fail": true"#, "manifest"),
        ("environment.json", "linux", "plan9", "manifest"),
    ] {
        let workspace = Workspace::sealed();
        workspace.replace(&format!("b/{file}"), from, to);
        workspace.rehash();
        broken_at(&workspace, link);
    }
    let workspace = Workspace::sealed();
    forge_outcome(&workspace);
    broken_at(&workspace, "check");
    let workspace = Workspace::sealed();
    workspace.edit("b/verdict.json", |verdict| drop(verdict["claims"].as_array_mut().unwrap().pop()));
    workspace.rehash();
    broken_at(&workspace, "support");
}

#[test]
fn evidence_that_is_not_at_hand_is_partial_and_any_other_gap_is_broken() {
    let workspace = Workspace::sample();
    workspace.run("check findings --out b --evidence reference").exits(0);
    assert_eq!(workspace.path("b/evidence").read_dir().unwrap().count(), 0);
    assert_eq!(
        partial(&workspace, "b")["unchecked_links"],
        json!(["file", "span", "support", "check", "status", "report"])
    );
    workspace.run("bundle verify b --root .").exits(0);
    partial(&workspace, "b/verdict.json");
    partial(&workspace, "b/trace.jsonl");
    workspace.replace("evidence/export.http", "kettle", "teapot");
    workspace.run("bundle verify b --root .").exits(1).says("was changed");
    workspace.replace("b/verdict.json", r#""status": "cited""#, r#""status": "supported""#);
    workspace.rehash();
    broken_at(&workspace, "status");

    let workspace = Workspace::sealed();
    workspace.remove(&workspace.stored("export.http"));
    broken_at(&workspace, "file");
}

#[test]
fn outcomes_that_panicked_or_contradict_cannot_be_passed_off_as_a_status() {
    let result = |outcome| json!({ "check": "quote", "bearing": "claim", "outcome": outcome, "detail": "it panicked", "code": "x" });
    for outcomes in [vec![result("passed"), result("error")], vec![result("passed"), result("failed")]] {
        // By reference and with no root, nothing is replayed: the status link alone must catch it.
        let workspace = Workspace::sample();
        workspace.run("check findings --out b --evidence reference").exits(0);
        workspace.edit("b/verdict.json", |verdict| {
            (verdict["claims"][0]["checks"], verdict["claims"][0]["status"]) =
                (outcomes.into(), "supported".into());
        });
        workspace.rehash();
        assert!(broken_at(&workspace, "status").to_string().contains("make it unverifiable"));
    }
}

#[test]
fn replay_refuses_a_search_that_was_not_recorded() {
    let workspace =
        Workspace::with(&[("repo/x/a.txt", "code\n"), ("list.json", r#"[{"location": "a.txt:1"}]"#)]);
    workspace.run("check list.json --repo repo --out b").exits(0);
    let trace: String = workspace
        .read("b/trace.jsonl")
        .split_inclusive('\n')
        .filter(|line| !line.contains("\"search\""))
        .collect();
    workspace.write("b/trace.jsonl", trace);
    workspace.rehash();
    assert!(
        broken_at(&workspace, "check").to_string().contains("was not recorded; a fresh run is a new bundle")
    );
    workspace.run("bundle verify b --repo repo").exits(1);
}

#[test]
fn forged_wording_does_not_verify_by_posing_as_other_checks() {
    let workspace = Workspace::sealed();
    workspace.edit("b/plan.json", |plan| plan["checks"] = json!([]));
    workspace.edit("b/verdict.json", |verdict| verdict["claims"][0]["reason"] = "confirmed".into());
    workspace.rehash();
    assert!(broken_at(&workspace, "check").to_string().contains("its reason does not follow"));
}

#[test]
fn a_run_does_not_write_inside_a_sealed_bundle() {
    let workspace = Workspace::sealed();
    workspace.run("check findings --out b/more/new").exits(2).says("is a sealed bundle");
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn another_tools_bundle_has_its_files_checked() {
    let manifest = json!({ "files": [{ "path": "out/a", "sha256": Digest::of("a"), "size": 1 }] });
    let workspace = Workspace::with(&[("b/out/a", "a"), ("b/manifest.json", &manifest.to_string())]);
    assert_eq!(partial(&workspace, "b")["unchecked_links"][0], "span");
    workspace.write("b/out/a", "b");
    broken_at(&workspace, "file");
}

#[test]
fn litter_and_changed_modes_are_no_fault() {
    let workspace = Workspace::sealed();
    for litter in
        [".DS_Store", "evidence/Thumbs.db", "desktop.ini", "._verdict.json", "__MACOSX/b/._claim.json"]
    {
        workspace.write(&format!("b/{litter}"), "x");
    }
    workspace.shell("chmod 644 b/*.json").exits(0);
    workspace.run("bundle verify b").exits(0).says("warning: .DS_Store");
}

#[test]
fn line_ends_converted_by_git_are_named_as_the_cause() {
    for (commit, clone) in [("false", "true"), ("input", "false"), ("true", "true")] {
        let workspace = Workspace::sealed();
        let through_git = format!(
            "mv b sent; cd sent; git init -q; git -c core.autocrlf={commit} add -A
             git -c user.name=t -c user.email=t@example.com commit -qm bundle
             cd ..; git -c core.autocrlf={clone} clone -q sent b; rm -rf b/.git"
        );
        workspace.shell(&through_git).exits(0);
        let result = broken_at(&workspace, "file");
        assert!(
            each(&result["failures"], "message")
                .iter()
                .all(|message| message.contains("line ends converted")),
            "{result:#}"
        );
    }
}

#[test]
fn a_folder_that_is_no_bundle_is_a_slip_and_not_a_broken_one() {
    let workspace = Workspace::sealed();
    workspace.run("bundle verify .").exits(2).says("b inside it may be one");
    workspace.remove("b/manifest.json");
    workspace.run("bundle verify b").exits(1).says("manifest.json is missing");
}

#[test]
fn checking_only_the_files_finds_each_kind_of_change_to_one() {
    let workspace = Workspace::sealed();
    let path = workspace.bundle_files().into_iter().find(|path| path.contains("export.http")).unwrap();
    let (path, verify) =
        (format!("b/{}", path.trim_start_matches("b/")), || workspace.run("bundle verify b --files-only"));
    verify().exits(3).never_says("0 of 0");
    let sealed = workspace.read(&path);
    for (text, cause) in [
        (sealed.replace("200", "403"), "its digest"),
        (sealed.clone() + "x", "were sealed"),
        (sealed.replace("\r\n", "\n"), "line ends"),
    ] {
        workspace.write(&path, text);
        verify().exits(1).says(cause);
    }
}
