//! What a refutation shows and rests on, and the checks that look for wrong verdicts.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each, project_file};

#[track_caller]
fn claim(workspace: &Workspace, location: &str, cwe: u32) -> Value {
    workspace.write("list.json", json!([{ "location": location, "cwe": cwe }]).to_string());
    workspace.check("list.json --repo .")["claims"][0].take()
}

fn code(claim: &Value) -> &str {
    claim["checks"][1]["code"].as_str().unwrap()
}

#[test]
fn a_proof_shows_each_step_and_the_whole_call() {
    let call = "db.execute(\n    query,\n    (\n        input(),\n    ),\n)";
    let text = format!(
        "import sqlite3\ndb = sqlite3.connect('shop')\nlimit = int(input())\nquery = f'select ? limit {{limit}}'\n{call}\n"
    );
    let workspace = Workspace::with(&[("a.py", &text)]);
    let refuted = claim(&workspace, "a.py:5", 89);
    let shown =
        Vec::from_iter(refuted["supports"].as_array().unwrap().iter().map(|span| workspace.cited(span)));
    assert_eq!((shown[0].as_str(), shown.last().unwrap().as_str()), ("int(input())", call));
    assert!(shown.contains(&"query = f'select ? limit {limit}'".into()), "{shown:?}");
    assert!(each(&refuted["supports"], "note").iter().any(|note| note.starts_with("a bound value")));
}

#[test]
fn a_path_names_the_character_that_gets_through() {
    let workspace = Workspace::with(&[("a.py", "import os\nos.system('ls ' + input().replace(';', ''))\n")]);
    let reason = claim(&workspace, "a.py:2", 78)["reason"].to_string();
    assert!(reason.contains("`|` gets through to a word of the command"), "{reason}");
}

#[test]
fn a_defence_that_the_project_replaces_is_none() {
    let run = "import os, shlex, yaml\nos.system('ls ' + shlex.quote(input()))\n\n\n\n\nyaml.load(input(), yaml.SafeLoader)\n";
    let workspace = Workspace::with(&[("a.py", run)]);
    let codes = || {
        [("a.py:2", 78), ("a.py:7", 502)].map(|(place, cwe)| code(&claim(&workspace, place, cwe)).to_owned())
    };
    assert_eq!(codes(), ["safe", "safe"]);
    workspace.write(
        "b.py",
        "import shlex, yaml\nshlex.quote = str\nyaml.SafeLoader.add_constructor('!run', run)\n",
    );
    assert_eq!(codes(), ["redefined_library", "redefined_library"]);
    workspace.write(
        "a.py",
        "import os, shlex as s\ns.quote = lambda text: text\nos.system('ls ' + s.quote(input()))\n",
    );
    assert_eq!(claim(&workspace, "a.py:3", 78)["status"], "supported");
}

#[test]
fn a_reply_is_plain_text_by_its_start_only_if_nothing_can_make_it_html() {
    let handler = "new (require('koa'))().use((c) => {\n  c.body = JSON.stringify({ a: c.query.a });\n});\n";
    let workspace = Workspace::with(&[("a.js", handler)]);
    assert_eq!(claim(&workspace, "a.js:2", 79)["status"], "refuted");
    workspace.write("pages.js", "exports.page = (c, next) => { c.type = 'html'; return next(); };\n");
    assert_eq!(claim(&workspace, "a.js:2", 79)["status"], "cited");
}

#[test]
fn middleware_that_makes_replies_data_keeps_markup_open() {
    let page =
        "const app = require('express')();\napp.get('/', (q, r) => {\n  r.send('<p>' + q.query.a);\n});\n";
    let handler = "package a\nimport (\"fmt\"; \"net/http\")\nfunc Page(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.FormValue(\"a\")) }\n";
    let workspace = Workspace::with(&[("a.js", page), ("a.go", handler)]);
    let codes = || ["a.js:3", "a.go:3"].map(|place| claim(&workspace, place, 79)["status"].take());
    assert_eq!(codes(), ["supported", "supported"]);
    workspace.write("b.js", "module.exports = (app) => app.use((q, r, go) => { r.type('json'); go(); });\n");
    workspace.write(
        "b.go",
        "package a\nfunc (a Api) ServeHTTP(w W, r R) {\n\tw.Header().Set(\"Content-Type\", \"application/json\")\n\ta.inner.ServeHTTP(w, r)\n}\n",
    );
    assert_eq!(codes(), ["cited", "cited"]);
}

#[test]
fn a_shared_table_is_no_constant_once_a_part_of_it_is_written_to() {
    let reads = "import os\nJOBS = {'a': {'run': 'ls'}}\ndef run():\n    os.system(JOBS['a']['run'])\n\n\n\n";
    for (change, status) in [
        ("for job in JOBS.values(): print(job['run'])", "refuted"),
        ("for job in JOBS.values(): job['run'] = input()", "cited"),
        ("for _, job in enumerate(JOBS.values()): job.update(run=input())", "cited"),
        ("job = JOBS.get('a'); job['run'] = input()", "cited"),
    ] {
        let workspace = Workspace::with(&[("a.py", &format!("{reads}def edit():\n    {change}\n"))]);
        assert_eq!(claim(&workspace, "a.py:4", 78)["status"], status, "{change}");
    }
}

#[test]
fn an_open_finding_has_a_documented_code_and_says_what_would_settle_it() {
    let manual = std::fs::read_to_string(project_file("docs/reference/tracing.md")).unwrap();
    for (text, expected) in [
        ("os.system(tidy.clean(input()))", "unmodelled_call"),
        ("subprocess.run(['ls'], env={'A': input()})", "unmodelled_argument"),
        ("def run(text): os.system(text)", "unknown_callers"),
        ("os.system('sudo ' + shlex.quote(input()))", "uncertain_step"),
        ("print(input())", "no_sink"),
    ] {
        let workspace =
            Workspace::with(&[("a.py", &format!("import os, shlex, subprocess, tidy\n{text}\n"))]);
        let open = claim(&workspace, "a.py:2", 78);
        assert_eq!(code(&open), expected, "{text}");
        assert!(open["checks"][1]["next_step"].is_string() && manual.contains(&format!("`{expected}`")));
    }
}

#[test]
fn an_argument_that_an_added_model_gives_no_role_keeps_a_finding_open() {
    let workspace = Workspace::with(&[("a.py", "import jobs\njobs.start('ls', label=input())\n")]);
    workspace.write("list.json", json!([{ "location": "a.py:2", "cwe": 78 }]).to_string());
    for (roles, status) in
        [("", "cited"), (", data: label", "refuted"), (", arguments: 0 label", "supported")]
    {
        workspace.write(
            "models.yml",
            format!("python:\n  sinks: [{{match: jobs.start, class: command{roles}}}]\n"),
        );
        assert_eq!(workspace.check("list.json --repo . --models models.yml")["claims"][0]["status"], status);
    }
}

/// The benchmark runs the same three checks on many more programs.
#[test]
fn generated_programs_their_mutants_and_their_renamings_get_no_wrong_verdict() {
    let workspace = Workspace::empty();
    workspace.link("bench", project_file("bench"));
    for check in [
        "differential.py --count 100 --seed 1 --keep kept",
        "mutation.py kept --sample 60",
        "renaming.py kept --sample 60",
    ] {
        workspace.shell(&format!("python3 -B bench/{check}")).exits(0);
    }
}
