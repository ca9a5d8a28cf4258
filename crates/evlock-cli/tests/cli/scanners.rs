//! Scanners' own formats, and reviews in Markdown.

use serde_json::json;

use crate::workspace::{Workspace, each};

const APP: &str = "import os\nfrom flask import request\n\ndef ping():\n    os.system('ping ' + request.args['host'])\n\ndef list():\n    os.system('ls')\n";

#[test]
fn a_package_is_held_to_the_version_in_each_kind_of_lock_file() {
    for (file, name, text) in [
        ("requirements.txt", "Left_Pad", "# left-pad==9\nleft-pad[x]==1.2 \\\n --hash=sha256:0\n"),
        ("poetry.lock", "left-pad", "[[package]]\r\nname = \"left-pad\"\r\nversion = \"1.2.0\"\r\n"),
        (
            "package-lock.json",
            "@a/pad",
            r#"{"packages": {"node_modules/b/node_modules/@a/pad": {"version": "1.2.0"}}}"#,
        ),
        ("yarn.lock", "@a/pad", "\"@a/pad@^1\", \"@a/pad@^1.1\":\n  version \"1.2.0\"\n"),
        ("pnpm-lock.yaml", "@a/pad", "packages:\n\n  '@a/pad@1.2.0':\n    resolution: {}\n"),
        ("composer.lock", "a/pad", "{\"name\": \"a/pad\",\n \"version\": \"v1.2.0\"}"),
        (
            "Gemfile.lock",
            "pad",
            "GEM\n  specs:\n    b (3.0)\n      pad (>= 1)\n    pad (1.2.0-x86_64-linux)\n",
        ),
        ("go.mod", "example.com/pad", "require (\n\texample.com/pad v1.2.0 // indirect\n)\n"),
        (
            "pom.xml",
            "a.b:pad",
            "<groupId>a.b</groupId>\n<artifactId>pad</artifactId>\n<version>1.2.0</version>",
        ),
    ] {
        let found = ["1.2.0", "1.2.1"].map(|version| json!({ "VulnerabilityID": "CVE-2099-1", "PkgName": name, "InstalledVersion": version }));
        let scan = json!({ "SchemaVersion": 2, "ArtifactName": ".", "Results": [{ "Target": file, "Vulnerabilities": found }] });
        let workspace = Workspace::with(&[(file, text), ("scan.json", &scan.to_string())]);
        let verdict = workspace.check("scan.json --repo .");
        assert_eq!(each(&verdict["claims"], "status"), ["cited", "unsupported"], "{file}");
        assert!(workspace.cited(&verdict["claims"][0]["location"]).contains("1.2"), "{file}");
    }
}

#[test]
fn grype_and_osv_scanner_give_a_claim_for_each_vulnerability() {
    let package = json!({ "name": "pad", "version": "1.2", "locations": [{ "path": "/requirements.txt" }] });
    let listed = json!({ "package": package, "vulnerabilities": [{ "id": "GHSA-1" }, { "id": "GHSA-2" }] });
    let workspace = Workspace::with(&[
        ("requirements.txt", "pad==1.2\n"),
        (
            "scans/grype.json",
            &json!({ "matches": [{ "vulnerability": { "id": "CVE-1" }, "artifact": package }] }).to_string(),
        ),
        (
            "scans/osv.json",
            &json!({ "results": [{ "source": { "path": "requirements.txt" }, "packages": [listed] }] })
                .to_string(),
        ),
    ]);
    let verdict = workspace.check("scans --repo .");
    assert_eq!(each(&verdict["claims"], "rule"), ["CVE-1", "GHSA-1", "GHSA-2"]);
    assert_eq!(each(&verdict["claims"], "status"), ["cited"; 3]);
}

#[test]
fn a_secret_is_never_shown_and_one_in_history_is_not_misquoted() {
    let leak = |secret, commit| json!({ "RuleID": "key", "File": "a.ini", "StartLine": 1, "Secret": secret, "Commit": commit });
    let scan = json!([leak("zq81hd72kw", ""), leak("old7ud81ms", "0123abc"), leak("old7ud81ms", "")]);
    let workspace = Workspace::with(&[("a.ini", "thing = zq81hd72kw\n"), ("scan.json", &scan.to_string())]);
    workspace.run("check scan.json --repo . --out b").exits(0).never_says("zq81hd72kw");
    assert_eq!(
        each(&workspace.json("b/verdict.json")["claims"], "status"),
        ["cited", "unverifiable", "unsupported"]
    );
    assert!(!workspace.read("b/report.html").contains("zq81hd72kw"));
}

#[test]
fn an_empty_file_is_a_clean_scan_only_if_declared_so() {
    let workspace = Workspace::with(&[("scan.jsonl", "")]);
    workspace.run("check scan.jsonl --fail-on supported").exits(3).says("--empty-as");
    assert_eq!(workspace.check("scan.jsonl --empty-as nuclei --fail-on supported")["claims"], json!([]));
}

#[test]
fn a_reviews_finding_is_not_refuted_by_one_of_its_places() {
    let handler = |name, value| {
        format!("@app.route('/{name}')\ndef {name}():\n    db.execute('select ' + {value})\n\n\n\n\n")
    };
    let head =
        "import sqlite3\nfrom flask import Flask, request\napp, db = Flask('a'), sqlite3.connect('a')\n";
    let code = [head.into(), handler("safe", "'1'"), handler("real", "request.args['q']")].concat();
    for (text, status) in [
        ("## SQL injection at a.py:6 and a.py:13", "supported"),
        ("## SQL injection\nLocation: `a.py:6, 13`", "supported"),
        ("## SQL injection\nFile: a.py\nLines: 6 and 13", "supported"),
        ("## SQL injection\nLocations:\n- `a.py:6`\n- `a.py:13`", "supported"),
        ("## SQL injection\nFile: a.py:6\nThe same happens at a.py:13.", "supported"),
        ("## SQL injection\nFile: a.py:6, 13 times a day\nFix: as in a.py:13 too", "refuted"),
    ] {
        let workspace = Workspace::with(&[("a.py", &code), ("review.md", &format!("# Review\n{text}\n"))]);
        let verdict = workspace.run("check review.md --repo . --format json").exits(0).json();
        assert_eq!(verdict["claims"].as_array().unwrap().len(), 1, "{text}");
        assert_eq!(verdict["claims"][0]["status"], status, "{text}");
    }
}

#[test]
fn a_review_gives_one_claim_for_each_finding_in_any_layout() {
    for review in [
        "# Review\n## Summary\n| Title | Place |\n|-|-|\n| Injection | a.py:5 |\n## High\n### 1. Command injection\n**File:** `a.py`\n\
         **Line:** 5\n#### Fix\nSee a.py:8.\n### 2. Command injection\n- **Location**: a.py:8\n```\n# b.py:1\n```\n",
        "1. **Command injection** (`a.py:5`)\n   The host reaches a shell.\n2. **Command injection** in `a.py:8`\n",
        "## Auth\nNo issues found.\n## Shell\nCommand injection at a.py:5.\n\nCommand injection at a.py:8.\n",
        "## `a.py`\n- **Line 5**: command injection\n- **Line 8**: command injection\n## Ruled out\n- a.py:1 is fine\n",
        "1. Command injection\n   - File: [a.py](https://example.com/a.py#L5)\n2. Command injection\n   - Where: a.py:8\n",
        "| Finding | Place |\n|---|---|\n| Command injection | `a.py:5` |\n| Command injection | `a.py:8` |\n",
    ] {
        let verdict = Workspace::with(&[("a.py", APP), ("review.md", review)]).check("review.md --repo .");
        assert_eq!(each(&verdict["claims"], "status"), ["supported", "refuted"], "{review}");
    }
    let clean = Workspace::with(&[("review.md", "# Review\n\nNo security vulnerabilities were found.\n")]);
    assert_eq!(clean.check("review.md")["claims"], json!([]));
}
