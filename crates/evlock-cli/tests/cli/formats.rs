use serde_json::{Value, json};

use crate::workspace::{Workspace, each, utf16};

const CODE: &str = "import os\n\ndef first(x):\n    note = 'é𝄞'; look(x)\n\ndef second(x):\n    return x\n";

fn workspace() -> Workspace {
    Workspace::with(&[("src/my app.txt", CODE), ("src/a.txt", CODE), ("src/100%25.txt", CODE)])
}

fn sarif(results: Value) -> Value {
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "scanner" } }, "results": results }] })
}

fn at(uri: &str, region: Value) -> Value {
    json!({ "ruleId": "r", "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri, "uriBaseId": "UNDEFINED" }, "region": region } }] })
}

#[track_caller]
fn claims(workspace: &Workspace, input: impl ToString) -> Value {
    workspace.write("input", input.to_string());
    workspace.check("input --repo .")["claims"].take()
}

#[test]
fn every_format_gives_the_same_pinned_line() {
    let workspace = workspace();
    let plain = json!({ "finding_id": "F", "location": "src/a.txt:7", "reasoning": "Why", "cwe": "CWE-20", "severity": "high" });
    let mut scanned = sarif(json!([at("src/a.txt", json!({ "startLine": 7 }))]));
    scanned["runs"][0]["tool"]["driver"]["rules"] =
        json!([{ "id": "r", "properties": { "tags": ["external/cwe/cwe-020"] } }]);
    for (format, text) in [
        ("document", "---\nlocation: code:src/a.txt#L7\ncwe: 20\n---\n".into()),
        ("sarif", scanned.to_string()),
        ("semgrep", json!({ "results": [{ "check_id": "r", "path": "src/a.txt", "start": { "line": 7 }, "extra": { "lines": "requires login", "metadata": { "cwe": "CWE-20: Input" } } }] }).to_string()),
        ("strix", json!([{ "id": "v", "cwe": "CWE-20", "code_locations": [{ "file": "src/a.txt", "start_line": 7, "end_line": 7, "snippet": "return x" }] }]).to_string()),
        ("plain", format!("{:#}", json!([plain]))),
        ("plain", format!("{plain}\n\n")),
("plain", format!("```json\n[{plain}]\n```\n")),
        ("plain", json!({ "findings": [{ "Finding_ID": "F", "File": "src/a.txt", "Line": "7", "CWE": 20 }] }).to_string()),
        ("plain", "---\n# é\n- finding_id: F\n  location: src/a.txt:7\n  cwe: CWE-20\n".into()),
    ] {
        for bytes in [text.clone().into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), utf16(&text)] {
            workspace.write("input", bytes);
            let verdict = workspace.check("input --repo .");
            let claim = &verdict["claims"][0];
            assert_eq!([&verdict["inputs"][0]["format"], &claim["status"], &claim["cwe"][0]], [format, "cited", "CWE-20"], "{text}");
            assert_eq!(workspace.cited(&claim["supports"][0]), "return x");
        }
    }
}

#[test]
fn each_claim_has_its_span_in_the_original() {
    let workspace = workspace();
    for (text, second) in
        [("[{\"id\": \"é\"}, {\"id\": \"two\"}]", "{\"id\": \"two\"}"), ("- id: é\n- id: two\n", "id: two\n")]
    {
        workspace.write("input", utf16(text));
        workspace.shell("rm -rf b; $EVLOCK check input --out b").exits(0);
        let origin = &workspace.json("b/claim.json")["claims"][1]["origin"];
        let range = origin["start"].as_u64().unwrap() as usize..origin["end"].as_u64().unwrap() as usize;
        assert_eq!(utf16(text)[range], utf16(second)[2..]);
    }
}

#[test]
fn sarif_paths_are_found_however_they_are_spelled() {
    let spellings = [
        "./src/my app.txt",
        "src/my%20app.txt",
        "file:///ci/build/src/my%20app.txt",
        r"C:\ci\src\my app.txt",
        "file:src/my app.txt",
        "src/100%25.txt",
    ];
    let claims = claims(&workspace(), sarif(spellings.iter().map(|uri| at(uri, Value::Null)).collect()));
    let sources: Vec<_> = claims
        .as_array()
        .unwrap()
        .iter()
        .map(|claim| claim["supports"][0]["source"].as_str().unwrap())
        .collect();
    assert_eq!(sources, [["src/my app.txt"; 5].as_slice(), &["src/100%25.txt"]].concat());
}

#[test]
fn sarif_columns_are_used_only_when_their_unit_is_clear() {
    let workspace = workspace();
    for (kind, start, end, cited) in [
        (json!("utf16CodeUnits"), 19, 23, "look"),
        (json!("unicodeCodePoints"), 18, 22, "look"),
        (Value::Null, 22, 29, "look(x)"),
        (Value::Null, 19, 23, "look"),
        (Value::Null, 20, 22, "note = 'é𝄞'; look(x)"),
        (Value::Null, 5, 9, "note"),
        (Value::Null, 90, 99, "note = 'é𝄞'; look(x)"),
    ] {
        let mut log = sarif(json!([at(
            "src/a.txt",
            json!({ "startLine": 4, "startColumn": start, "endColumn": end })
        )]));
        log["runs"][0]["columnKind"] = kind;
        assert_eq!(workspace.cited(&claims(&workspace, log)[0]["supports"][0]), cited);
    }
}

#[test]
fn sarif_rules_messages_and_failed_scans_are_understood() {
    let workspace = workspace();
    let log = json!({ "runs": [
        { "tool": { "driver": { "name": "one", "rules": [{ "id": "other", "properties": { "tags": ["CWE-1"] } }] },
                    "extensions": [{ "rules": [{ "id": "r", "messageStrings": { "m": { "text": "{0} is {{bad}}" } }, "defaultConfiguration": { "level": "error" },
                                                 "relationships": [{ "target": { "id": "89", "toolComponent": { "name": "CWE" } } }] }] }] },
          "results": [{ "ruleId": "r", "ruleIndex": 0, "message": { "id": "m", "arguments": ["x"] } }, 7, { "kind": "pass" }] },
        { "tool": {}, "invocations": [{ "executionSuccessful": false }], "artifacts": [{ "location": { "uri": "a.txt", "uriBaseId": "SRC" } }],
          "originalUriBaseIds": { "SRC": { "uri": "src/", "uriBaseId": "TOP" }, "TOP": { "uri": "file:///ci/" } },
          "results": [{ "locations": [{ "physicalLocation": { "artifactLocation": { "index": 0 } } }] }] },
    ]});
    let claims = claims(&workspace, log);
    assert_eq!(
        [&claims[0]["statement"], &claims[0]["cwe"][0], &claims[0]["severity"]],
        ["x is {bad}", "CWE-89", "error"]
    );
    assert_eq!(each(&claims, "status"), ["unsupported", "unverifiable", "cited"]);
    workspace.run("check input").says("runs[1]: the scan failed");
    workspace.write("input", r#"{"version": "1.0.0", "runs": []}"#);
    workspace.run("check input").exits(2).says("SARIF 1.0.0");
}

#[test]
fn a_damaged_line_or_a_repeated_id_loses_no_finding() {
    let line = r#"{"finding_id": "F", "location": "src/a.txt:1"}"#;
    let claims = claims(&workspace(), format!("{line}\n{{\"finding_id\": \n{line}\n"));
    assert_eq!(each(&claims, "status"), ["cited", "unverifiable", "cited"]);
    assert_eq!([&claims[0]["id"], &claims[2]["id"]], ["F", "F~2"]);
}

#[test]
fn sarif_defaults_and_references_follow_the_standard() {
    let workspace = workspace();
    let rule = |level| json!([{ "id": "r", "defaultConfiguration": { "level": level } }]);
    let said = |text| json!({ "text": text });
    let log = json!({ "runs": [{
        "tool": { "driver": { "name": "one", "rules": rule("error") },
                  "extensions": [{ "guid": "g", "rules": rule("note"), "globalMessageStrings": { "m": said("a {{b}}") } }] },
        "invocations": [{ "ruleConfigurationOverrides": [{ "descriptor": { "index": 0 }, "configuration": { "level": "warning" } }] }],
        "results": [
            { "ruleId": "r", "kind": "review", "message": said("{{ x }} in a[i](0)") },
            { "rule": { "id": "r", "toolComponent": { "guid": "g" } }, "message": { "id": "m" } },
            { "ruleId": "r", "provenance": { "invocationIndex": 0 }, "relatedLocations": [{ "id": 1 }], "message": said(r"From [a\[0\]](1).") },
            { "ruleId": "r", "baselineState": "absent", "message": said("gone") },
            at("src/a.txt", json!({ "charOffset": 3, "charLength": 2 })),
        ],
    }]});
    let claims = claims(&workspace, log);
    assert_eq!(each(&claims, "severity"), ["none", "note", "warning", "error"]);
    assert_eq!(each(&claims, "statement")[..3], ["{{ x }} in a[i](0)", "a {b}", "From a[0]."]);
    workspace.run("check input").says("1 of its results are absent").says("offsets are not read");
}

#[test]
fn exported_sarif_escapes_brackets_only_where_they_could_link() {
    let workspace = workspace();
    for (title, text) in [(r"a[0] in C:\x", r"a[0] in C:\x ("), ("[a](1)", r"\[a\](1) (")] {
        workspace
            .write("input", json!([{ "id": "F", "title": title, "location": "src/a.txt:7" }]).to_string());
        let log = workspace.run("check input --repo . --format sarif").exits(0).json();
        let message = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
        assert!(message.starts_with(text), "{message}");
    }
}
