//! Fingerprints, groups, baselines and dismissals, and the exports and CI glue that carry them.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each, project_file};

const CODE: &str = "import sqlite3
from flask import Flask, request
app = Flask('a')
db = sqlite3.connect('a')

@app.route('/a')
def open_one():
    name = request.args['name']
    db.execute('SELECT a FROM t WHERE b = ' + name)

@app.route('/b')
def by_number():
    key = int(request.args['key'])
    db.execute('SELECT c FROM t WHERE d = %s' % key)

@app.route('/c')
def inline():
    db.execute('SELECT é FROM t WHERE f = %s' % int(request.args['key']))
";

/// Writes the code, and what a scanner would say of it.
fn scan(workspace: &Workspace, code: &str) {
    let lines = (1..).zip(code.lines()).filter(|(_, line)| line.contains("db.execute("));
    let result = |(line, _): (u32, _)| {
        json!({ "ruleId": "sql", "message": { "text": format!("=Query [at] line {line}") }, "partialFingerprints": { "theirs": line.to_string() },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": "my%20app.py" }, "region": { "startLine": line } } }] })
    };
    let rules = [
        json!({ "id": "sql", "help": { "text": "Bind it" }, "properties": { "tags": ["CWE-89", "CWE-89"], "security-severity": 8.5 } }),
    ];
    let run = json!({ "tool": { "driver": { "name": "scanner", "rules": rules } }, "results": lines.map(result).collect::<Vec<_>>() });
    workspace.write("my app.py", code);
    workspace.write("scan.sarif", json!({ "version": "2.1.0", "runs": [run] }).to_string());
}

fn with_baseline() -> Workspace {
    let workspace = Workspace::empty();
    scan(&workspace, CODE);
    workspace.run("check scan.sarif --repo . --out b --fail-on supported").exits(1);
    workspace
}

#[track_caller]
fn against(workspace: &Workspace, code: &str, flags: &str, exit: i32) -> Value {
    scan(workspace, code);
    workspace.run(&format!("check scan.sarif --repo . {flags} --fail-on supported")).exits(exit);
    workspace.check(&format!("scan.sarif --repo . {flags}"))
}

fn reformatted() -> String {
    let wrapped =
        CODE.replace("db.execute(", "db.execute(\n        ").replace(" + name)", "\n        + name,\n    )");
    format!("# A comment.\n\n\nimport os\n{wrapped}")
        .replace('\'', "\"")
        .replace("    ", "\t")
        .replace('\n', "\r\n")
}

#[test]
fn moved_and_reformatted_code_is_unchanged() {
    let workspace = with_baseline();
    let verdict = against(&workspace, &reformatted(), "--baseline b", 0);
    assert_eq!(each(&verdict["claims"], "baseline"), ["unchanged"; 3]);
    assert_eq!(
        each(&verdict["claims"], "fingerprint"),
        each(&workspace.json("b/verdict.json")["claims"], "fingerprint")
    );
}

#[test]
fn removing_a_sanitiser_worsens_and_fails() {
    let workspace = with_baseline();
    for (edit, changes) in [
        ("key = int(", ["unchanged", "worsened", "unchanged"]),
        ("% int(", ["unchanged", "unchanged", "worsened"]),
    ] {
        let verdict = against(&workspace, &CODE.replace(edit, &edit.replace("int", "")), "--baseline b", 1);
        assert_eq!(each(&verdict["claims"], "baseline"), changes);
        assert_eq!(verdict["baseline"]["gone"], json!([]));
    }
}

#[test]
fn a_copy_is_new_and_a_fix_is_gone() {
    let workspace = with_baseline();
    let copied = CODE.replace("+ name)\n", "+ name)\n    db.execute('SELECT a FROM t WHERE b = ' + name)\n");
    assert_eq!(
        each(&against(&workspace, &copied, "--baseline b", 1)["claims"], "baseline")[..2],
        ["unchanged", "new"]
    );
    let fixed =
        against(&workspace, &CODE.replace("db.execute('SELECT a", "print('SELECT a"), "--baseline b", 0);
    assert_eq!(each(&fixed["baseline"]["gone"], "status"), ["supported"]);
    workspace.write("b/verdict.json", "{}");
    workspace.run("check scan.sarif --repo . --baseline b").exits(1).says("is broken");
}

#[test]
fn a_dismissal_stands_beside_the_status_until_it_lapses() {
    let workspace = with_baseline();
    let fingerprint =
        workspace.json("b/verdict.json")["claims"][0]["fingerprint"].as_str().unwrap().to_owned();
    let dismiss = |rest: &str| {
        workspace.write(
            "d.yml",
            format!("- {{fingerprint: '{fingerprint}', reason: Admins only, who: appsec{rest}}}"),
        )
    };
    dismiss(", expires: 2999-01-01");
    let claim = &against(&workspace, &reformatted(), "--dismissals d.yml", 0)["claims"][0];
    assert_eq!((&claim["status"], &claim["dismissal"]["who"]), (&json!("supported"), &json!("appsec")));
    let gate = "check scan.sarif --repo . --fail-on supported";
    workspace.run(gate).exits(1).says(&format!("--fail-on fails for {}", claim["id"].as_str().unwrap()));
    workspace.run(&format!("{gate} --dismissals d.yml")).exits(0).says("Dismissed: 1 claim");
    let changed = against(
        &workspace,
        &CODE.replace("args['name']", "form['name']"),
        "--dismissals d.yml --baseline b",
        1,
    );
    assert_eq!(changed["claims"][0]["dismissal"]["lapsed"], "the cited bytes changed");
    let gone = against(&workspace, &CODE.replace("SELECT a", "SELECT z"), "--dismissals d.yml", 1);
    assert!(gone["warnings"][0].as_str().unwrap().contains("matches no finding"));
    dismiss(", expires: 2020-01-01");
    assert_eq!(
        against(&workspace, CODE, "--dismissals d.yml", 1)["claims"][0]["dismissal"]["lapsed"],
        "it expired after 2020-01-01"
    );
    dismiss(", expires: 01/02/2999");
    workspace.run("check scan.sarif --dismissals d.yml").exits(2).says("d.yml: dismissal 1: `expires`");
}

#[test]
fn two_scanners_on_one_sink_are_shown_once() {
    let workspace = with_baseline();
    let others = json!([{ "id": "AI-1", "title": "SQL injection", "cwe": 89, "location": "my app.py:9" }, { "id": "AI-2", "title": "Weak hash", "cwe": 328, "location": "my app.py:9" }]);
    workspace.write("review.json", others.to_string());
    let claims = &workspace.check("scan.sarif review.json --repo .")["claims"];
    let first = claims[0]["id"].as_str().unwrap();
    assert_eq!(each(claims, "group"), [first, "null", "null", first, "null"]);
    workspace
        .run("check scan.sarif review.json --repo .")
        .says("also reported as: AI-1, supported")
        .never_says("[AI-1]");
}

#[test]
fn sarif_keeps_what_it_was_given_and_reads_back_the_same() {
    let workspace = with_baseline();
    let exported = workspace.run("check scan.sarif --repo . --format sarif").exits(0);
    assert_eq!(workspace.run("bundle report b --format sarif").exits(0).stdout, exported.stdout);
    let run = &exported.json()["runs"][0];
    let (rule, results) = (&run["tool"]["driver"]["rules"][0], &run["results"]);
    assert_eq!(
        (&rule["help"]["text"], &rule["properties"]["security-severity"]),
        (&json!("Bind it"), &json!("8.5"))
    );
    assert_eq!(results[0]["partialFingerprints"]["theirs"], "9");
    assert_eq!(
        results[0]["codeFlows"][0]["threadFlows"][0]["locations"][0]["location"]["physicalLocation"]["region"]
            ["startLine"],
        8
    );
    assert!(results[1]["suppressions"][0]["justification"].as_str().unwrap().contains("`int`"));
    // A status in the input is never believed.
    workspace.write("again.sarif", exported.stdout.replace("\"refuted\"", "\"supported\""));
    let (first, again) = (workspace.json("b/verdict.json"), workspace.check("again.sarif --repo ."));
    for field in ["id", "statement", "status", "tool", "rule", "severity", "cwe", "location", "fingerprint"] {
        assert!(
            (0..3).all(|index| first["claims"][index][field] == again["claims"][index][field]),
            "{field}"
        );
    }
}

#[test]
fn the_other_exports_keep_text_as_text_and_refuse_a_broken_bundle() {
    let workspace = with_baseline();
    workspace.run("bundle report b --format csv").exits(0).says(",supported,'=Query [at] line 9,");
    assert_eq!(
        workspace.run("bundle report b --format markdown").says(r"\[at\]").stdout,
        workspace.read("b/verdict.md")
    );
    let dojo = workspace.run("bundle report b --format defectdojo").exits(0).json();
    let (real, refuted) = (&dojo["findings"][0], &dojo["findings"][1]);
    assert_eq!(
        json!([real["verified"], real["severity"], real["cwe"], real["line"], refuted["false_p"]]),
        json!([true, "Medium", 89, 9, true])
    );
    workspace.run("bundle report b --out page.html").exits(0);
    assert_eq!(workspace.read("page.html"), workspace.read("b/report.html"));
    workspace.run("bundle report b --out b/page.html").exits(2);
    workspace.run("bundle pack b --withhold *.py --out part.zip").exits(0);
    workspace.run("bundle report part.zip --format markdown").exits(3).says("its own word");
    workspace.replace("b/verdict.json", ":1:", ":2:");
    workspace.rehash();
    workspace.run("bundle report b --format csv").exits(1).never_says("Query");
}

#[test]
fn the_action_leaves_its_results_even_when_it_fails_the_job() {
    let workspace = with_baseline();
    let action = |baseline: &str| {
        workspace.shell(&format!(
            "PATH=$(dirname $EVLOCK):$PATH RUNNER_TEMP=$PWD GITHUB_OUTPUT=output GITHUB_STEP_SUMMARY=summary FINDINGS='scan.sarif\n' REPO=. ROOT=. \
             POLICY=standard FAIL_ON=supported DISMISSALS= BASELINE={baseline} '{}'",
            project_file("scripts/action").display()
        ))
    };
    action("none.zip").exits(1).says("every finding counts");
    assert!(workspace.read("summary").contains("| supported |"));
    workspace.shell(". ./output; test -s $sarif; cp $bundle base.zip").exits(0);
    action("base.zip").exits(0).says("0 new, 3 unchanged");
}

#[test]
fn the_hook_names_each_document_that_fails() {
    let workspace = Workspace::sample();
    let hook = format!(
        "PATH=$(dirname $EVLOCK):$PATH '{}' findings/*.md",
        project_file("scripts/validate-documents").display()
    );
    workspace.shell(&hook).exits(0);
    workspace.remove("evidence/export.http");
    workspace.shell(&hook).exits(1).says("findings/one.md").never_says("two.md");
}

#[test]
fn an_id_that_is_used_again_hides_no_new_finding() {
    let workspace = Workspace::sealed();
    let check = || workspace.run("check findings --baseline b --fail-on cited");
    check().exits(0);
    workspace.replace("findings/one.md", "Export is open", "Anyone can become an administrator");
    check().exits(1);
}

#[test]
fn code_scanning_gets_only_open_findings_with_paths_from_the_checkouts_top() {
    let workspace = Workspace::empty();
    scan(
        &workspace,
        &format!("{CODE}\n\n\n@app.route('/d')\ndef any():\n    db.execute(request.args['sql'])\n"),
    );
    workspace.edit("scan.sarif", |scan| {
        scan["runs"][0]["results"][3]["suppressions"] = json!([{ "kind": "inSource" }])
    });
    workspace.run("check scan.sarif --repo . --out b").exits(0);
    let results = |format| {
        workspace.run(&format!("bundle report b --format {format}")).exits(0).json()["runs"][0]["results"]
            .take()
    };
    assert_eq!(results("sarif")[3]["suppressions"], json!([{ "kind": "inSource" }]));
    let open = results("code-scanning --repo-prefix services/shop");
    assert_eq!(open.as_array().unwrap().len(), 1);
    assert_eq!(
        open.to_string().matches(r#""uri":"#).count(),
        open.to_string().matches(r#""uri":"services/shop/my%20app.py""#).count()
    );
}
