use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::workspace::{EVLOCK, Ran, Workspace, each, project_file, utf16};

/// The claim of a document with this one manifest entry, over this evidence.
#[track_caller]
fn claim(workspace: &Workspace, evidence: impl AsRef<[u8]>, mut entry: Value, flags: &str) -> Value {
    entry["path"] = "evidence/log".into();
    workspace.write("evidence/log", evidence);
    workspace.write(
        "findings/f.md",
        format!("---\n{}\n---\n", json!({ "id": "F", "evidence_manifest": [entry] })),
    );
    workspace.check(&format!("findings/f.md {flags}"))["claims"][0].take()
}

#[test]
fn the_example_reads_as_the_readme_shows_it() {
    let workspace = Workspace::empty();
    workspace.link("shop", project_file("examples/shop"));
    let ran = workspace.run("check findings scans --root shop --repo shop").exits(0);
    let readme = std::fs::read_to_string(project_file("README.md")).unwrap();
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    for diagnostic in shown.split("\n\n") {
        assert!(ran.stdout.contains(diagnostic.trim_end()), "{diagnostic}\nis not in\n{}", ran.stdout);
    }
    workspace.run(&format!("bundle verify {}", ran.stdout.rsplit("bundle: ").next().unwrap())).exits(0);
}

#[test]
fn each_kind_of_quote_gets_its_status_and_its_bytes() {
    let workspace = Workspace::empty();
    let log = "id 7\nuser is not admin\nid 7\n\x1b[32mport\x1b[0m  8080 open\n";
    for (entry, code, status, cited) in [
        (json!({ "quote": "not admin" }), "exact", "cited", vec!["not admin"]),
        (json!({ "quote": "port 8080 open" }), "normalised", "cited", vec!["port\x1b[0m  8080 open"]),
        (json!({ "quote": "id 7" }), "ambiguous", "cited", vec!["id 7", "id 7"]),
        (json!({ "quote": "id 7", "lines": "2-3" }), "exact", "cited", vec!["id 7"]),
        (json!({ "quote": "user is … admin" }), "elided", "cited", vec!["user is", "admin"]),
        (json!({ "quote": "port 8081 open" }), "absent", "unsupported", vec![]),
        (json!({ "quote": "not admin", "lines": 3 }), "absent", "unsupported", vec![]),
    ] {
        let claim = claim(&workspace, log, entry.clone(), "");
        assert_eq!(
            (&claim["checks"][1]["code"], &claim["status"]),
            (&json!(code), &json!(status)),
            "{entry}"
        );
        assert_eq!(
            claim["supports"]
                .as_array()
                .unwrap()
                .iter()
                .map(|span| workspace.cited(span))
                .collect::<Vec<_>>(),
            cited
        );
        assert_eq!(claim["warnings"] != json!([]), matches!(code, "ambiguous" | "elided"), "{entry}");
        assert_ne!(claim["not_established"], json!([]));
    }
    assert!(
        claim(&workspace, log, json!({ "quote": "port 80" }), "")["warnings"]
            .to_string()
            .contains("middle of a word")
    );
    assert_eq!(
        claim(&workspace, log, json!({ "quote": "id 7" }), "--policy strict")["status"],
        "unsupported"
    );
    let wide = &claim(&workspace, utf16(log), json!({ "quote": "not admin" }), "")["supports"][0];
    assert_eq!([&wide["start"], &wide["end"], &wide["line"]], [28, 46, 2]);
}

#[test]
fn references_and_literals_decide_between_cited_and_unsupported() {
    let workspace = Workspace::empty();
    let status = |evidence: &[u8], entry| claim(&workspace, evidence, entry, "")["status"].take();
    assert_eq!(status(b"HTTP/1.1 403 No", json!({ "supports": "Answered HTTP 200" })), "unsupported");
    assert_eq!(status(b"HTTP/1.1 403 No", json!({ "supports": "Never answered HTTP 200" })), "cited");
    assert_eq!(status(b"abc", json!({ "sha256": evlock::Digest::of("abd") })), "unsupported");
    assert_eq!(status(b"abc", json!({ "sha256": evlock::Digest::of("abc") })), "cited");
    assert_eq!(status(b"abc", json!({ "lines": "1-2" })), "unsupported");
    let image = claim(
        &workspace,
        b"\x89PNG\r\n\x1a\n\0\0",
        json!({ "supports": "Shows HTTP 200", "quote": "admin" }),
        "",
    );
    assert!(image["status"] == "cited" && image["not_established"].to_string().contains("unread"), "{image}");
    assert!(claim(&workspace, "", json!({}), "")["warnings"].to_string().contains("is empty"));
    workspace.write("findings/f.md", "---\nid: F\nstatus: supported\n---\n");
    assert_eq!(workspace.check("findings")["claims"][0]["status"], "unsupported");
}

#[test]
fn evidence_that_leaves_the_root_is_never_read() {
    let outside = Workspace::with(&[("secret", "the outside marker")]);
    let workspace = Workspace::empty();
    workspace.link("evidence/link", outside.path("secret"));
    workspace.link("recon/evidence", outside.path(""));
    let climbing = format!("evidence/../..{}", outside.path("secret").display());
    for (index, path) in ["evidence/link", "recon/evidence/secret", &climbing].into_iter().enumerate() {
        workspace.write(&format!("findings/{index}.md"), format!("---\nevidence_pointer: {path}\n---\n"));
    }
    assert_eq!(each(&workspace.check("findings")["claims"], "status"), ["unsupported"; 3]);
    workspace.link("findings/linked.md", outside.path("secret"));
    workspace.run("check findings").exits(2).says("symbolic link").never_says("outside marker");
    workspace.shell("grep -r 'outside marker' .evlock").exits(1);
}

#[test]
fn json_is_the_verdict_and_does_not_depend_on_threads_or_folder() {
    let (workspace, elsewhere) = (Workspace::sample(), Workspace::sample());
    let ran = workspace.run("check findings --out b --format json").exits(0);
    assert_eq!(ran.stdout, workspace.read("b/verdict.json"));
    assert_eq!(ran.json()["summary"], json!({ "total": 2, "cited": 1, "unsupported": 1 }));
    let mut other = workspace.command(EVLOCK);
    other
        .args(["check", "--format", "json", "--root"])
        .args([elsewhere.path(""), elsewhere.path("findings")]);
    assert_eq!(Ran::of(other.env("RAYON_NUM_THREADS", "1").env("SOME_TOKEN", "hunter2")).stdout, ran.stdout);
    workspace.shell(&format!("grep -r -e hunter2 -e {} .evlock b", elsewhere.path("").display())).exits(1);
    for file in workspace.bundle_files() {
        assert_eq!(workspace.path(&file).metadata().unwrap().permissions().mode() & 0o777, 0o400);
    }
    workspace.write("evidence/users.http", "changed");
    assert_ne!(workspace.check("findings")["run_id"], ran.json()["run_id"]);
}

#[test]
fn a_bundle_is_reused_when_sound_and_never_overwritten() {
    let workspace = Workspace::sealed();
    workspace.run("check findings --out b").exits(2).says("never overwrites");
    workspace.shell("mkdir empty; $EVLOCK check findings --out empty").exits(0);
    let run_id = workspace.check("findings")["run_id"].take();
    assert_eq!(workspace.check(".")["run_id"], run_id, "bundles and evidence are not taken for inputs");
    workspace.write(&format!(".evlock/bundles/{}/verdict.md", run_id.as_str().unwrap()), "edited");
    workspace.run("check findings").exits(1).says("is broken at file");
}

#[test]
fn one_bad_input_does_not_stop_the_rest() {
    let workspace = Workspace::sample();
    workspace.write("findings/cut.json", "{\"runs\": [\n{");
    workspace.write("findings/package.json", "{\"name\": \"x\"}");
    let ran = workspace.run("check findings gone.json --out b --format json").exits(2);
    let ran = ran
        .says("findings/cut.json: not valid JSON")
        .says("line 2")
        .says("gone.json: does not exist")
        .says("package.json: passed over");
    assert_eq!(each(&ran.json()["claims"], "id"), ["F-1", "F-2"]);
    workspace.run("bundle verify b").exits(0);
    workspace.run("check findings/package.json --out c").exits(2).says("expected a finding document");
    assert!(!workspace.path("c").exists());
    workspace.shell("echo '[]' | $EVLOCK check -").exits(0).says("no findings");
}

#[test]
fn input_text_stays_text_and_credentials_are_masked() {
    let workspace = Workspace::with(&[(
        "evidence/log",
        "<img src=x> \x1b]0;owned\x07 Authorization: Bearer s3cr3t-t0ken-value\n",
    )]);
    let title = "<script>alert(1)</script> | [a](http://x) \u{1b}[2J \u{9b} \u{202e}";
    let metadata = json!({ "id": title, "title": title, "evidence_manifest": [{ "path": "evidence/log", "quote": "Bearer s3cr3t-t0ken-value" }] });
    workspace.write("findings/f.md", format!("---\n{}---\n", evlock_core::data::line(&metadata)));
    let ran = workspace
        .run("check findings --out b")
        .exits(0)
        .says("looks like it holds a credential")
        .says("[masked]");
    for text in [
        &ran.stdout,
        &workspace.read("b/report.html"),
        &workspace.read("b/verdict.md"),
        &workspace.read("b/verdict.json"),
    ] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']) && !text.contains("s3cr3t"), "{text}");
    }
    assert!(
        !workspace.read("b/report.html").contains("<script>alert")
            && !workspace.read("b/report.html").contains("<img")
    );
    assert!(workspace.read("b/verdict.md").contains(r"\<script\>alert(1)\</script\> \| \[a\](http\://x)"));
    assert_eq!(workspace.read(&workspace.stored("-log")), workspace.read("evidence/log"));
}

#[test]
fn a_large_batch_shows_what_needs_attention_and_survives_a_closed_pipe() {
    let workspace = Workspace::with(&[("a.py", "x\n")]);
    let finding = |number: usize| json!({ "finding_id": format!("N{number}"), "location": if number == 999 { "gone.py:1" } else { "a.py:1" } });
    workspace.write("list.json", Value::from_iter((0..1000).map(finding)).to_string());
    let ran = workspace.run("check list.json --repo .").exits(0).says("980 more claims not shown");
    assert!(ran.stdout.starts_with("unverifiable[N999]") && !ran.stdout.contains('\x1b'));
    workspace
        .shell("{ $EVLOCK check list.json --repo . --all; echo exit $? >&2; } | head -1")
        .says("exit 0")
        .never_says("panic");
}

#[test]
fn schemas_and_completions_are_printed() {
    let workspace = Workspace::sealed();
    for name in ["verdict", "manifest", "claim", "plan", "policy", "environment"] {
        let schema = workspace.run(&format!("schema {name}")).exits(0).json();
        for key in workspace.json(&format!("b/{name}.json")).as_object().unwrap().keys() {
            assert!(schema["properties"].get(key).is_some(), "{name} lacks {key}");
        }
    }
    workspace.run("completions bash").exits(0).says("--fail-on");
}

#[test]
fn a_readme_among_the_findings_is_not_one() {
    let workspace = Workspace::sample();
    workspace.write("findings/README.md", "# How we write findings\n");
    assert_eq!(each(&workspace.check("findings")["claims"], "id"), ["F-1", "F-2"]);
}
