//! The location check, and reading repositories.

use serde_json::{Value, json};

use crate::workspace::Workspace;

const COMMIT: &str = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm change";

#[track_caller]
fn claim(workspace: &Workspace, location: &str, snippet: Option<&str>) -> Value {
    workspace.write(
        "list.json",
        json!([{ "finding_id": "F", "location": location, "snippet": snippet }]).to_string(),
    );
    workspace.check("list.json --repo .")["claims"][0].take()
}

#[test]
fn a_location_is_pinned_followed_or_refused() {
    let code = "one()\ntwo(\n  a, b)\nthree()\n";
    let workspace = Workspace::with(&[("src/a.txt", code), ("x/same.txt", code), ("y/same.txt", code)]);
    workspace.link("src/link.txt", "a.txt");
    for (location, snippet, status, said) in [
        ("src/a.txt:4", None, "cited", "src/a.txt:4"),
        ("src/a.txt:2", Some("two(a,b)"), "cited", "src/a.txt:2"),
        ("src/a.txt:4", Some("3:   a, b)\n4: three()"), "cited", "src/a.txt:4"),
        ("src/a.txt:1", Some("three()"), "cited", "moved from line 1 to line 4"),
        ("src/a.txt:99", Some("three()"), "cited", "moved from line 99 to line 4"),
        ("app/src/a.txt:1", None, "cited", "resolved to src/a.txt"),
        ("app/x/same.txt:1", None, "cited", "resolved to x/same.txt"),
        ("src/a.txt:1", Some("four()"), "unsupported", "nowhere"),
        ("src/a.txt:5", None, "unverifiable", "has 4 lines"),
        ("src/gone.txt:1", None, "unverifiable", "renamed"),
        ("same.txt:1", None, "unverifiable", "x/same.txt, y/same.txt"),
        ("src/link.txt:1", None, "unverifiable", "symbolic link"),
        ("../src/a.txt:1", None, "unverifiable", "leaves the repository"),
        ("%2e%2e/src/a.txt:1", None, "unverifiable", "leaves the repository"),
        ("/etc/passwd:1", None, "unverifiable", "does not exist"),
    ] {
        let claim = claim(&workspace, location, snippet);
        assert!(claim["status"] == status && claim.to_string().contains(said), "{location}: {claim:#}");
    }
}

#[test]
fn a_commit_is_read_and_the_state_of_the_tree_is_recorded() {
    let workspace = Workspace::with(&[
        ("repo/sub/a.txt", "old()\n"),
        ("list.json", r#"[{"location": "a.txt:1", "snippet": "old()"}]"#),
    ]);
    let commit =
        workspace.shell(&format!("cd repo; git init -q; {COMMIT}; git rev-parse HEAD")).exits(0).stdout;
    let state = |dirty, working_tree| json!({ "commit": commit.trim(), "dirty": dirty, "working_tree": working_tree });
    assert_eq!(workspace.check("list.json --repo repo/sub")["repository"], state(false, true));
    workspace.write("repo/sub/a.txt", "new()\n");
    let changed = workspace.check("list.json --repo repo/sub");
    assert_eq!(
        (&changed["repository"], &changed["claims"][0]["status"]),
        (&state(true, true), &json!("unsupported"))
    );
    let at_commit = workspace.check("list.json --repo repo --ref HEAD");
    assert_eq!(
        (&at_commit["repository"], &at_commit["claims"][0]["status"]),
        (&state(false, false), &json!("cited"))
    );
    workspace.run("check list.json --repo repo --ref nope").exits(2).says("--ref nope");
    workspace.run("check list.json --repo repo --ref=--output=x").exits(2);
    workspace.run("check list.json --ref HEAD").exits(2).says("needs --repo");
}

#[test]
fn nothing_that_a_repository_configures_is_run() {
    let workspace = Workspace::with(&[
        ("repo/a.txt", "code\n"),
        ("repo/.gitattributes", "* filter=x diff=x\n"),
        ("list.json", r#"[{"location": "a.txt:1"}]"#),
    ]);
    let arm = "for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv core.pager core.sshCommand; do
                   git config $key \"touch $PWD/../ran; cat\"; done; touch -d tomorrow a.txt";
    workspace.shell(&format!("cd repo; git init -q; {COMMIT}; {arm}")).exits(0);
    for flags in ["", "--ref HEAD"] {
        assert_eq!(workspace.check(&format!("list.json --repo repo {flags}"))["repository"]["dirty"], false);
    }
    assert!(!workspace.path("ran").exists());
    workspace.shell("cd repo; git status </dev/null");
    assert!(workspace.path("ran").exists(), "plain git runs it, so the trap was armed");
}

#[test]
fn verifying_against_the_source_shows_an_incomplete_search() {
    let workspace =
        Workspace::with(&[("repo/x/a.txt", "code\n"), ("list.json", r#"[{"location": "a.txt:1"}]"#)]);
    workspace.run("check list.json --repo repo --out b").exits(0);
    workspace
        .run("bundle verify b")
        .exits(0)
        .says("that the recorded searches of the repository were complete");
    workspace.run("bundle verify b --repo repo").exits(0).never_says("recorded searches");
    workspace.write("repo/y/a.txt", "code\n");
    workspace.run("bundle verify b --repo repo").exits(1).says("another result than --repo gives");
}
