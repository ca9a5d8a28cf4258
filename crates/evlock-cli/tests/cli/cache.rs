//! The cache, and what killed runs leave.

use std::{
    io::Write,
    process::{Child, Stdio},
    time::Duration,
};

use serde_json::json;

use crate::{
    reports::block,
    workspace::{EVLOCK, Workspace, each, project_file},
};

impl Workspace {
    /// Waits until `script` succeeds.
    pub fn wait_for(&self, script: &str) {
        let succeeds = |_| {
            std::thread::sleep(Duration::from_millis(50));
            self.shell(script).code == 0
        };
        assert!((0..2400).any(succeeds), "{script}");
    }

    fn cached(&self, words: &str) -> Vec<String> {
        let listing = self.run(&format!("cache {words} --format json")).exits(0).json();
        let mut kinds: Vec<_> = each(&listing["entries"], "kind").into_iter().map(str::to_owned).collect();
        kinds.sort();
        kinds
    }
}

#[test]
fn pruning_removes_what_is_old_and_evlocks_own() {
    let workspace = Workspace::python_target();
    let hex = "0".repeat(64);
    let others = [
        "notes.txt".into(),
        "source-code/tree/a".into(),
        "evlock-git-backup/work/a".into(),
        format!("build-{hex}/a"),
        format!("commit-{hex}"),
        format!("cases/{}.pdf", &hex[..32]),
        "cases/mine.sqlite".to_owned(),
    ];
    others.iter().for_each(|path| workspace.write(&format!(".cache/{path}"), "mine"));
    let everything = || workspace.shell("find .cache | sort").stdout;
    let before = everything();
    let report = block("true", json!({ "oracle": "exception" }), "");
    workspace.triage(&report, "");
    workspace
        .run(&format!("case query {} invoice", project_file("examples/phishing/case").display()))
        .exits(0);
    assert_eq!(workspace.cached("list"), ["build", "case_index", "source"]);
    workspace.run("cache list").exits(0).says("3 items");

    workspace.shell("touch -d '3 days ago' .cache/* .cache/cases/*").exits(0);
    workspace.triage(&report, "");
    assert_eq!(workspace.cached("prune --older-than 4d"), [""; 0]);
    assert_eq!(workspace.cached("prune --older-than 2d"), ["case_index"]);
    assert_eq!(workspace.cached("prune"), ["build", "source"]);
    assert_eq!(everything(), before);
    assert_eq!(workspace.cached("prune --cache absent"), [""; 0]);
    assert!(!workspace.path("absent").exists());
}

fn killed(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_live_triage_keeps_its_folders_and_a_killed_one_does_not() {
    let workspace = Workspace::python_target();
    workspace.write("slow.yml", "build: touch started; sleep 600");
    workspace.write("report.md", block("true", json!({ "oracle": "exception" }), ""));
    let url = format!("file://{}", workspace.path("t").display());
    let words = ["triage", "report.md", "--repo", &url, "--recipe", "slow.yml"];
    let child = workspace.command(EVLOCK).args(words).stderr(Stdio::null()).spawn().unwrap();
    let is_building = "ls .cache/evlock-clone-*/work/calc.py .cache/evlock-unfinished-*/work/tree/started";
    workspace.wait_for(is_building);
    assert_eq!(workspace.cached("prune"), [""; 0]);
    workspace.run("cache list").says("(in use)");
    workspace.shell(is_building).exits(0);

    killed(child);
    workspace.run("triage report.md --repo t").exits(0);
    workspace.shell("ls .cache | grep -E 'evlock-|lock$'").exits(1);
}

#[test]
fn the_git_folder_of_a_killed_run_is_cleared_by_the_next() {
    let workspace = Workspace::python_target();
    workspace.shell("mkdir temp").exits(0);
    let finding = r#"[{"finding_id": "F", "location": "calc.py:3", "evidence": "It divides"}]"#;
    let check = || {
        let mut command = workspace.command(EVLOCK);
        command.env("TMPDIR", workspace.path("temp")).args(["check", "-", "--repo", "t"]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
    };
    let finish = || {
        let mut child = check();
        child.stdin.take().unwrap().write_all(finding.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    };
    let waiting = check();
    workspace.wait_for("ls temp/evlock-git-*/work/config");
    finish();
    workspace.shell("ls temp/evlock-git-*/work/config").exits(0);
    killed(waiting);
    finish();
    assert_eq!(workspace.shell("ls -A temp").stdout, "");
}
