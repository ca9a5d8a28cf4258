use serde_json::{Value, json};

use crate::workspace::{Workspace, each, utf16};

fn workspace() -> Workspace {
    Workspace::with(&[("evidence/a.txt", "a"), ("recon/evidence/b.txt", "b"), ("findings/evidence/c", "c")])
}

#[track_caller]
fn validate(workspace: &Workspace, document: impl AsRef<[u8]>) -> Value {
    workspace.write("findings/f.md", document);
    let ran = workspace.run("validate --root . findings/f.md");
    let result = ran.json();
    ran.exits(i32::from(result["valid"] != true));
    result
}

#[track_caller]
fn refused(workspace: &Workspace, yaml: &str, cause: &str) {
    let result = validate(workspace, format!("---\n{yaml}\n---\n"));
    assert!(
        result["valid"] == false && result["errors"].to_string().contains(cause),
        "{yaml:.200}: {result:.400}"
    );
}

#[test]
fn references_come_in_order_once_each_and_the_manifest_wins() {
    let metadata = json!({
        "attack_steps": ["plain", { "label": "x", "status": "observed", "evidence_refs": ["findings/evidence/c", "evidence/a.txt"] }],
        "evidence_pointer": "recon/evidence/b.txt",
        "evidence_manifest": [{ "path": "evidence/a.txt", "label": "A", "role": "observation", "supports": "It is so" }],
        "anything_else": 1,
    });
    let workspace = workspace();
    let expected = json!({ "valid": true, "errors": [], "warnings": [], "references": [
        { "path": "evidence/a.txt", "label": "A", "role": "observation", "supports": "It is so" },
        { "path": "recon/evidence/b.txt", "label": "b.txt", "role": "artifact", "supports": null },
        { "path": "findings/evidence/c", "label": "c", "role": "artifact", "supports": null },
    ]});
    assert_eq!(validate(&workspace, format!("---\n{metadata:#}\n---\n")), expected);
    assert_eq!(json!(evlock::validate_evidence_metadata(workspace.path(""), &metadata)), expected);
    assert_eq!(json!(evlock::validate_finding_document(workspace.path(""), "findings/f.md")), expected);
}

#[test]
fn every_error_is_reported_and_a_missing_file_stays_listed() {
    let document = "---\nevidence_manifest:\n- path: evidence/gone\n- path: evidence/gone\n- label: x\nattack_steps:\n- {status: done}\n---\n";
    let result = validate(&workspace(), document);
    assert_eq!(
        result["errors"],
        json!([
            "evidence_manifest[1]: duplicate path evidence/gone",
            "evidence_manifest[2]: `path` is missing",
            "attack_steps[0]: `label` is missing",
            "attack_steps[0].status: must be `observed` or `untested`",
            "evidence_manifest[0]: evidence/gone does not exist",
        ])
    );
    assert_eq!(each(&result["references"], "path"), ["evidence/gone"]);
}

#[test]
fn paths_are_never_tidied() {
    let workspace = workspace();
    let long = format!("evidence/{}", "a/".repeat(512));
    for path in [
        "/evidence/a.txt",
        "evidence//a.txt",
        "./evidence/a.txt",
        "evidence/../evidence/a.txt",
        "evidence\\a.txt",
        "evidence/a b",
        "evidence/%61.txt",
        "evidence/a.txt#1",
        "evidence/a.txt?",
        "evidence/a:1",
        "evidence/\u{202e}a",
        "evidence/\u{1b}a",
        "evidence/",
        "",
        "notes/a.txt",
        "evidencex/a.txt",
        &long,
    ] {
        refused(&workspace, &format!("evidence_pointer: {}", json!(path)), "evidence_pointer: path");
    }
    workspace.write("notes/n.md", "");
    for document in ["notes/n.md", "findings/../notes/n.md", "findings/evidence/c", "findings/none.md"] {
        workspace.run(&format!("validate {document}")).exits(1).says("document: ");
    }
    workspace.run("validate --root nowhere findings/f.md").exits(1).says("root: nowhere");
}

#[test]
fn only_regular_files_below_the_root_count() {
    let workspace = workspace();
    workspace.link("evidence/inside", "a.txt");
    workspace.link("exploit/evidence", "../evidence");
    workspace.shell("mkfifo evidence/fifo; mkdir evidence/folder").exits(0);
    let _socket = std::os::unix::net::UnixListener::bind(workspace.path("evidence/socket")).unwrap();
    for (path, cause) in [("inside", "link"), ("fifo", "FIFO"), ("folder", "folder"), ("socket", "socket")] {
        refused(&workspace, &format!("evidence_pointer: evidence/{path}"), cause);
    }
    refused(&workspace, "evidence_pointer: exploit/evidence/a.txt", "symbolic link");
    validate(&workspace, "---\nevidence_pointer: evidence/a.txt\n---\n");
    workspace.link("findings/link.md", "f.md");
    workspace.run("validate findings/link.md").exits(1).says("symbolic link");
    let elsewhere = Workspace::empty();
    elsewhere.link("root", workspace.path(""));
    elsewhere.run("validate --root root findings/f.md").exits(0);
    elsewhere.run("validate --root root root/findings/f.md").exits(0);
}

#[test]
fn hostile_yaml_and_anything_past_a_limit_is_refused() {
    let workspace = workspace();
    let bomb: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    for (yaml, cause) in [
        ("id: a\nid: b".into(), "duplicate"),
        ("x: {1: a}".into(), "not a string"),
        ("x: !!python/object:os.system a".into(), "tag"),
        ("x: !custom a".into(), "tag"),
        ("a: &a {k: v}\n<<: *a".into(), "merge"),
        ("- a list".into(), "must be a mapping"),
        ("\nx: [".into(), "line 3"),
        (format!("a0: &a0 [x, x]\n{bomb}"), "front matter: "),
        (format!("x: {}", "[".repeat(100_000)), "front matter: "),
        (format!("x: {}", "y".repeat(1 << 20)), "1 MiB"),
        (format!("evidence_manifest: [{}]", "{path: evidence/a.txt},".repeat(101)), "limit of 100"),
        (format!("attack_steps: [{}]", "a,".repeat(31)), "limit of 30"),
        (
            format!(
                "attack_steps: [{{label: a, status: untested, evidence_refs: [{}]}}]",
                "evidence/a.txt,".repeat(101)
            ),
            "limit of 100",
        ),
        (format!("attack_steps: [{}]", "é".repeat(2001)), "limit of 2000"),
        ("evidence_pointer: [evidence/a.txt]".into(), "one path"),
        ("evidence_manifest: [{path: evidence/a.txt, quote: 1.10}]".into(), "put it in quotes"),
        ("evidence_manifest: [{path: evidence/a.txt, lines: 5-3}]".into(), "rising range"),
        ("evidence_manifest: [{path: evidence/a.txt, sha256: abc}]".into(), "64 hexadecimal"),
    ] {
        refused(&workspace, &yaml, cause);
    }
}

#[test]
fn a_document_never_passes_with_its_references_skipped() {
    let workspace = workspace();
    let text = "\r\n--- \r\nevidence_pointer: evidence/gone\r\n---\t\r\n";
    for bytes in [
        text.into(),
        format!("\u{feff}{text}").into(),
        utf16(text),
        utf16(text)[2..].into(),
        format!("\u{feff}\n\u{feff}{}", text.trim_start()).into(),
        text.replace("--- ", "--- # a comment").into(),
        text[..36].into(),
    ] {
        assert_eq!(validate(&workspace, bytes)["valid"], false);
    }
    assert_eq!(validate(&workspace, "# No front matter\n\n---\n")["valid"], true);
    for (document, warning) in [
        ("---\nevidence_pointr: evidence/gone\n---\n", "did you mean `evidence_pointer`"),
        ("# Title\n---\nevidence_pointer: evidence/gone\n---\n", "outside the front matter"),
        ("---\nattack_steps: [{label: a, status: observed}]\n---\n", "names no evidence"),
    ] {
        let result = validate(&workspace, document);
        assert!(result["valid"] == true && result["warnings"].to_string().contains(warning), "{result}");
    }
}
