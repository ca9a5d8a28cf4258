//! Findings that only the whole project decides: its callers, routes, tables, templates and manifests.

use serde_json::{Value, json};

use crate::{
    markers::{marked, misjudged, sarif},
    workspace::{Workspace, each},
};

/// `=== NAME` begins a project, and `--- PATH` one of its files.
fn assert_projects(text: &str) {
    let mut wrong = Vec::new();
    for project in text.trim_start_matches("=== ").split("\n=== ") {
        let (workspace, mut results, mut expected) = (Workspace::empty(), Vec::new(), Vec::new());
        let (name, files) = project.split_once("\n--- ").unwrap();
        for file in files.split("\n--- ") {
            let (path, code) = file.split_once('\n').unwrap_or((file, ""));
            for (line, text) in (1..).zip(code.lines()) {
                let Some((result, status)) = marked(path, line, text) else { continue };
                results.push(result);
                expected.push((format!("{name}, {path}:{line},"), status));
            }
            workspace.write(&format!("code/{path}"), format!("{code}\n"));
        }
        workspace.write("scan.sarif", sarif(&results));
        let ran = workspace.run("check scan.sarif --repo code --out bundle --format json").exits(0);
        wrong.extend(misjudged(&ran.json(), &expected));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn javascript_projects_get_their_statuses() {
    assert_projects(include_str!("projects/javascript.txt"));
}

#[test]
fn python_projects_get_their_statuses() {
    assert_projects(include_str!("projects/python.txt"));
}

#[test]
fn java_projects_get_their_statuses() {
    assert_projects(include_str!("projects/java.txt"));
}

#[test]
fn go_projects_get_their_statuses() {
    assert_projects(include_str!("projects/go.txt"));
}

const VIEWS: &str = "import os
from .models import Host
def tool(request):
    os.system(os.environ['TOOL'])
def ping(request):
    os.system('ping ' + Host.objects.get(pk=1).name)
def run(text):
    os.system(text)
def uptime(request):
    run('uptime')
";

fn site() -> Workspace {
    Workspace::with(&[
        ("code/manage.py", "import django\n"),
        (
            "code/shop/models.py",
            "from django.db import models\nclass Host(models.Model):\n    name = models.TextField()\n",
        ),
        ("code/shop/views.py", VIEWS),
        ("code/shop/unrelated.py", "def other():\n    return 1\n"),
    ])
}

fn claims(workspace: &Workspace, lines: &[usize], flags: &str) -> Value {
    let finding = |line| json!({ "finding_id": format!("F{line}"), "location": format!("shop/views.py:{line}"), "cwe": 78 });
    workspace.write("list.json", Value::from_iter(lines.iter().map(finding)).to_string());
    workspace.check(&format!("list.json --repo code {flags}"))["claims"].take()
}

#[test]
fn untrusted_widens_the_origins_and_the_bundle_replays_with_it() {
    for (flags, statuses) in [
        ("", ["refuted", "cited"]),
        ("--untrusted environment", ["supported", "cited"]),
        ("--untrusted environment,stored", ["supported", "supported"]),
    ] {
        assert_eq!(each(&claims(&site(), &[4, 6], flags), "status"), statuses, "{flags}");
    }
}

#[test]
fn a_refutation_says_what_it_takes_for_granted() {
    let claims = claims(&site(), &[4, 8], "");
    assert_eq!(each(&claims, "status"), ["refuted", "refuted"]);
    assert!(claims[0]["not_established"].to_string().contains("--untrusted environment"));
    assert!(claims[1]["not_established"].to_string().contains("outside this application"));
}

#[test]
fn callers_are_complete_only_in_an_application() {
    let workspace = site();
    workspace.remove("code/manage.py");
    assert_eq!(claims(&workspace, &[8], "")[0]["checks"][1]["code"], "unknown_callers");
}

#[test]
fn shared_work_leaves_each_verdict_as_it_is_alone() {
    let together = claims(&site(), &[8, 6, 4], "");
    for (index, line) in [8, 6, 4].into_iter().enumerate() {
        let alone = claims(&site(), &[line], "");
        for field in ["status", "reason", "supports", "files_read"] {
            assert_eq!(alone[0][field], together[index][field], "line {line}");
        }
    }
}

#[test]
fn a_bundle_holds_no_file_that_no_verdict_rests_on() {
    let workspace = site();
    claims(&workspace, &[4, 6, 8], "");
    workspace.run("check list.json --repo code --out bundle").exits(0);
    assert!(workspace.read("bundle/manifest.json").contains("views.py"));
    assert!(!workspace.read("bundle/manifest.json").contains("unrelated.py"));
}
