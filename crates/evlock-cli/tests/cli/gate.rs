//! `--fail-on` fails closed.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each};

const HEAD: &str = "import os\nfrom flask import request\n";
const INJECTABLE: &str = "os.system('ls ' + request.args['d'])\n";
const SAFE: &str = "os.system('ls')\n";

fn with_code(files: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::empty();
    files.iter().for_each(|(path, line)| workspace.write(&format!("repo/{path}"), format!("{HEAD}{line}")));
    workspace
}

fn findings(paths: &[&str]) -> String {
    Value::from_iter(paths.iter().map(|path| json!({ "location": format!("{path}:3"), "cwe": 78 })))
        .to_string()
}

fn sarif(run: Value) -> String {
    json!({ "version": "2.1.0", "runs": [run] }).to_string()
}

#[test]
fn a_failed_scan_passes_no_gate_and_makes_nothing_gone() {
    let workspace = with_code(&[("app.py", INJECTABLE)]);
    workspace.write("last.json", findings(&["app.py"]));
    workspace.run("check last.json --repo repo --out last").exits(0);
    let noting = |note| {
        sarif(
            json!({ "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": [note] }], "results": [] }),
        )
    };
    let gate = |input: &str| {
        workspace.run(&format!("check {input} --repo repo --baseline last --fail-on supported"))
    };
    for scan in [
        String::new(),
        " \r\n".into(),
        sarif(json!({ "invocations": [{ "executionSuccessful": false }], "results": [] })),
        sarif(json!({ "tool": {} })),
        noting(json!({ "level": "error", "message": { "text": "invalid configuration" } })),
        r#"{"runs": null}"#.into(),
        r#"{"runs": []}"#.into(),
        r#"{"results": [], "errors": [{"level": "error", "message": "invalid rule"}]}"#.into(),
        r#"{"findings": [], "error": "rate limit"}"#.into(),
        r#"{"findings": null}"#.into(),
        r#"{"vulnerabilities": [], "scan": {"status": "failure"}}"#.into(),
        "{\"finding_id\": \"A\", \"location\": \"app.py:1\"}\n{\"finding_id\": \"B\", \"loc".into(),
    ] {
        workspace.write("scans/scan.json", &scan);
        for input in ["scans/scan.json", "scans"] {
            gate(input).exits(3).says("the scan failed").says(" 0 gone");
        }
    }
    workspace.run("check scans --repo repo").exits(0);
    let exported = workspace.run("check scans --repo repo --format sarif").json();
    assert_eq!(exported["runs"][0]["invocations"][0]["executionSuccessful"], false);
    for clean in [
        "[]".into(),
        noting(json!({ "level": "error", "locations": [{}], "message": { "text": "syntax error" } })),
        r#"{"results": [], "errors": [{"level": "warn", "path": "a.py"}]}"#.into(),
    ] {
        workspace.write("scans/scan.json", clean);
        gate("scans").exits(0).says(" 1 gone");
    }
}

#[test]
fn a_strict_policy_in_the_checkout_opens_no_gate() {
    let workspace = with_code(&[("app.py", "\nos.system('ls ' + str(1))\n")]);
    workspace.write("f.json", r#"[{"location": "app.py:3", "cwe": 78, "snippet": "os.system("}]"#);
    workspace.write(".evlock/config.toml", "policy = \"strict\"\n");
    workspace.run("check f.json --repo repo --fail-on supported --out last").exits(0).says("1 unsupported");
    workspace.replace("repo/app.py", "str(1)", "request.args['d']");
    workspace.run("check f.json --repo repo --fail-on supported").exits(1).says("1 unsupported");
    workspace.run("check f.json --repo repo --fail-on supported --baseline last").exits(1);
}

#[test]
fn json_of_another_shape_is_refused_by_name() {
    for (scan, name) in [
        (r#"{"auditReportVersion": 2, "vulnerabilities": {}}"#, "npm audit"),
        ("<testsuites/>", "JUnit"),
        (r#"[{"filePath": "a.js", "messages": []}]"#, "ESLint"),
        (r#"[{"finding_id": "84d8", "rule_name": "A key", "matches": []}]"#, "the first has finding_id"),
        (r#"[{"finding_id": "F", "title": "Injection", "where": "a.py:3"}]"#, "the first has finding_id"),
        (r#"[{"location": {"filepath": "a.py", "beginLine": 3}, "cwe": 78, "kind": "x"}]"#, "unknown shape"),
        (r#"{"issues": [{"where": "a.py", "what": "injection"}]}"#, "the first has where, what"),
    ] {
        let workspace = Workspace::with(&[("scans/scan.json", scan), ("scans/clean.json", "[]")]);
        for input in ["scans/scan.json", "scans"] {
            workspace
                .run(&format!("check {input} --fail-on supported"))
                .exits(2)
                .says("scan.json")
                .says(name);
        }
    }
    Workspace::with(&[("scans/scan.json", r#"{"alerts": [1]}"#)])
        .run("check scans")
        .exits(2)
        .says("scan.json");
}

#[test]
fn a_location_is_never_resolved_to_a_namesake() {
    let workspace = with_code(&[
        ("app.py", SAFE),
        ("shop/app.py", INJECTABLE),
        ("shop/db.py", SAFE),
        ("run.py", SAFE),
        ("lib/util.py", SAFE),
    ]);
    for (paths, first) in [
        (&["/ci/work/shop/app.py", "/ci/work/run.py"][..], "supported"),
        (&["/ci/shop/app.py", "/ci/shop/run.py"], "refuted"),
        (&["/ci/shop/app.py"], "unverifiable"),
        (&["/ci/work/old/run.py", "/ci/work/shop/db.py"], "unverifiable"),
        (&["/ci/work/shop/run.py"], "unverifiable"),
        (&["/usr/lib/python3/dist-packages/flask/app.py"], "unverifiable"),
        (&["old/util.py"], "unverifiable"),
        (&["old/run.py"], "unverifiable"),
        (&["C:\\ci\\lib\\util.py"], "refuted"),
    ] {
        workspace.write("f.json", findings(paths));
        assert_eq!(each(&workspace.check("f.json --repo repo")["claims"], "status")[0], first, "{paths:?}");
    }
}

#[test]
fn a_scan_of_the_checkout_where_it_lies_loses_no_location() {
    let workspace = with_code(&[("app.py", INJECTABLE), ("repo/app.py", SAFE)]);
    workspace.write("f.json", findings(&[workspace.path("repo/app.py").to_str().unwrap()]));
    workspace.run("check f.json --repo repo --fail-on supported --out b").exits(1);
    workspace.shell("mv repo moved; $EVLOCK bundle verify b --repo moved; ! grep -F $PWD b/*.json*").exits(0);
    workspace.run("check f.json --repo moved").exits(0).says("1 unverifiable");
}

#[test]
fn a_weakness_among_the_identifiers_of_a_report_is_read() {
    let workspace = with_code(&[("app.py", INJECTABLE)]);
    let (place, identifiers) = (json!({ "file": "app.py", "start_line": 3 }), json!([{ "name": "CWE-78" }]));
    let finding = json!({ "description": "Check this", "location": place, "identifiers": identifiers });
    workspace.write("f.json", json!({ "vulnerabilities": [finding] }).to_string());
    assert_eq!(workspace.check("f.json --repo repo")["claims"][0]["cwe"], json!(["CWE-78"]));
}

#[test]
fn columns_with_no_unit_are_read_as_whole_code_or_not_at_all() {
    let call = "os.system('du /srv/a/b')";
    let line = format!("t = '日本語日本語日本語日本語日'; {call}; {INJECTABLE}");
    let (workspace, before) = (with_code(&[("app.py", &line)]), &line[..line.find(call).unwrap()]);
    for (start, length, status) in [
        (before.len(), call.len(), "refuted"),
        (before.chars().count(), call.len(), "refuted"),
        (before.len() + 1, 7, "cited"),
    ] {
        let region = json!({ "startLine": 3, "startColumn": start + 1, "endColumn": start + 1 + length });
        let place =
            json!({ "physicalLocation": { "artifactLocation": { "uri": "app.py" }, "region": region } });
        workspace
            .write("scan.sarif", sarif(json!({ "results": [{ "ruleId": "CWE-78", "locations": [place] }] })));
        assert_eq!(workspace.check("scan.sarif --repo repo")["claims"][0]["status"], status, "{start}");
    }
}

#[test]
fn a_claim_names_the_senders_file_that_decided_it() {
    let workspace =
        with_code(&[("a.py", "import shop; os.system(shop.tidy(request.args['d']))\n"), ("b.py", SAFE)]);
    workspace.write("f.json", findings(&["a.py", "b.py"]));
    workspace.write("ours.yml", "python:\n  sanitisers: [{ match: shop.tidy, classes: command }]\n");
    workspace.write("idle.yml", "python:\n  sanitisers: [{ match: shop.other, classes: command }]\n");
    let said = "the sender's added models ours.yml";
    workspace.run("check f.json --repo repo --models ours.yml --models idle.yml --out b").exits(0).says(said);
    let claims = workspace.json("b/verdict.json")["claims"].take();
    assert_eq!(each(&claims, "status"), ["refuted"; 2]);
    assert_eq!(
        [&claims[0]["decided_by"], &claims[1]["decided_by"]],
        [&json!([{ "kind": "models", "name": "ours.yml" }]), &Value::Null]
    );
    assert!(
        ["b/verdict.md", "b/report.html"]
            .iter()
            .all(|file| workspace.read(file).contains("added models ours.yml"))
    );
    workspace.run(&format!("bundle explain b {}", each(&claims, "id")[0])).exits(0).says(said);
    // Leaving it out, and naming a version that never said it, hides nothing.
    for is_posing in [false, true] {
        if is_posing {
            workspace.edit("b/verdict.json", |verdict| verdict["claims"][0]["decided_by"] = json!([]));
            workspace.rehash();
            workspace.run("bundle verify b").exits(1);
            workspace.edit("b/manifest.json", |manifest| manifest["tool_version"] = "0.2.0".into());
        }
        workspace.run("bundle verify b").exits(0).says(said).never_says("idle.yml");
        let required = workspace.run("bundle verify b --built-in-only --format json").exits(1).json();
        assert_eq!(each(&required["claims"], "status"), ["null", "refuted"]);
    }

    workspace.write("lax.yml", "mandatory: []\n");
    workspace.write("f.json", r#"[{"location": ["b.py:3", "gone.py:1"], "cwe": 78}]"#);
    let decided_by = workspace.check("f.json --repo repo --policy lax.yml")["claims"][0]["decided_by"].take();
    assert_eq!(decided_by, json!([{ "kind": "policy", "name": "custom" }]));
}
