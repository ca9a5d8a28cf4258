//! `report.html` in real headless Chromium.

use serde_json::json;

use crate::workspace::{Workspace, project_file};

const MARKUP: &str =
    "</noscript></script></style></title>\"'><img id=x src=x onerror=alert(1)> http://127.0.0.1:9/";

#[test]
fn each_kind_of_page_works_from_disk() {
    let workspace = Workspace::empty();
    let script = format!(
        "cp -r '{}'/* .; $EVLOCK check findings scans --root shop --repo shop --out check
        $EVLOCK triage triage/report.md --repo triage/affected --out triaged; $EVLOCK case run phishing/case --out case
        $EVLOCK ask session --corpus shop/findings --out ask",
        project_file("examples").display()
    );
    workspace.shell(&script).exits(0);
    for (scenario, bundle) in [("check", "check"), ("triage", "triaged"), ("case", "case"), ("ask", "ask")] {
        workspace.client("reader.py", &[scenario, &format!("{bundle}/report.html")]).exits(0);
    }
    for (bundle, evidence) in
        [("check", "urlparse"), ("triaged", "<pre"), ("case", "detail="), ("ask", "<mark")]
    {
        workspace.run(&format!("bundle report {bundle}")).exits(0).says(evidence);
        workspace
            .run(&format!("bundle report {bundle} --public"))
            .exits(0)
            .says("evidence text is left out")
            .never_says(evidence);
    }
}

#[test]
fn rows_past_the_first_hundred_are_found_and_opened() {
    let code: String = (0..150).map(|number| format!("line_{number} = '<b>'\n")).collect();
    let findings: Vec<_> = (0..150).map(|number| json!({ "title": format!("number-{number} <&>"), "location": format!("a.py:{}", number + 1) })).collect();
    let workspace = Workspace::with(&[("a.py", &code), ("f.json", &json!(findings).to_string())]);
    workspace.run("check f.json --repo . --out b").exits(0);
    workspace.client("reader.py", &["many", "b/report.html"]).exits(0);
}

#[test]
fn markup_in_every_field_stays_text() {
    let name = "<img id=x>.py";
    let finding = json!({ "id": MARKUP, "title": MARKUP, "tool": MARKUP, "rule": MARKUP, "severity": MARKUP, "location": format!("{name}:1") });
    let claim = json!({ "id": MARKUP, "type": "executed", "host": MARKUP, "name": "a.exe", "statement": MARKUP, "confidence": MARKUP });
    let action = json!({ "type": "action", "action": MARKUP });
    let cell = format!("\"{}\"", MARKUP.replace('"', "\"\""));
    let workspace = Workspace::with(&[
        (&format!("code/{name}"), MARKUP),
        (
            &format!("case/{name}"),
            &format!("host,pid,ppid,process_name,command_line\n{cell},2,1,a.exe,{cell}\n"),
        ),
        ("f.json", &json!(vec![finding; 120]).to_string()),
        ("c.json", &json!([claim, action]).to_string()),
        ("spec.json", &json!({ "question": MARKUP }).to_string()),
        ("report.md", &format!("# {MARKUP}\n\nIt crashes. {MARKUP}\n")),
    ]);
    let fingerprint = &workspace.check("f.json --repo code")["claims"][0]["fingerprint"];
    workspace.write("d.json", json!([{ "fingerprint": fingerprint, "reason": MARKUP, "who": MARKUP }, { "fingerprint": MARKUP, "reason": "r", "who": "w" }]).to_string());
    let script = "$EVLOCK check f.json --repo code --dismissals d.json --out 1; $EVLOCK case run case --claims c.json --out 2
        $EVLOCK ask --spec spec.json --corpus code --out 3; $EVLOCK triage report.md --repo code --out 4";
    workspace.shell(script).exits(0);
    workspace
        .client("reader.py", &["markup", "1/report.html", "2/report.html", "3/report.html", "4/report.html"])
        .exits(0);
}

#[test]
fn a_backlog_is_linked_searched_and_dismissed_from_the_page() {
    let steps = String::from_iter((0..45).map(|number| format!("    v{} = v{number} + 'a'\n", number + 1)));
    let code = format!(
        "import os\nfrom flask import request\ndef a():\n    v0 = request.args['a']\n    os.system(v0)\n{steps}    os.system(v45)\n\n\n\ndef b():\n    os.system('ls')\n"
    );
    let injection = |id: &str, line| json!({ "id": id, "title": "Command injection", "cwe": 78, "location": format!("a.py:{line}") });
    let mut findings =
        vec![injection("first", 5), injection("twin:&", 5), injection("safe", 56), injection("long", 51)];
    findings.extend(
        (0..120).map(|number| json!({ "title": "Elsewhere", "location": format!("gone{number}.py:1") })),
    );
    let workspace = Workspace::with(&[("a.py", &code), ("f.json", &json!(findings).to_string())]);
    workspace.run("check f.json --repo . --out b").exits(0);
    workspace.client("reader.py", &["backlog", "b/report.html"]).exits(0);
    let claims = workspace.check("f.json --repo . --dismissals dismissals.yml")["claims"].take();
    assert_eq!([0, 1, 3].map(|index| claims[index]["dismissal"].is_object()), [true, true, false]);
}
