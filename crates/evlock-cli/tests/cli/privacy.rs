//! What of the sender's a triage shows to the sandbox, and puts in its bundle.

use serde_json::{Value, json};

use crate::{
    reports::{CALC, COMMIT, assert_outcome, block},
    workspace::{EVLOCK, Ran, Workspace},
};

const SECRET: &str = "not-a-real-value";

impl Workspace {
    /// Runs `command` as a report's proof of concept, and seals `b`. The home is `home`.
    fn probe(&self, command: &str, flags: &str) -> Value {
        self.write("report.md", block(command, json!({ "oracle": "exception" }), ""));
        self.shell("rm -rf b").exits(0);
        let words = format!("triage report.md {flags} --out b --format json");
        Ran::of(self.command(EVLOCK).env("HOME", self.path("home")).args(words.split(' '))).exits(0).json()
    }

    /// The files that a run sees, which are also those of the archive.
    fn target_files(&self, repo: &str) -> String {
        self.probe(
            "find . -type f | cut -c3- | sort | xargs echo",
            &format!("--repo {repo} --include-source"),
        );
        let seen = self.read("b/run.log").lines().nth(1).unwrap().to_owned();
        assert_eq!(self.shell("tar -tf b/evidence/source-*.tar | sort | xargs echo").stdout.trim(), seen);
        seen
    }
}

#[test]
fn every_kind_of_ignore_rule_holds_and_nothing_of_the_repository_runs() {
    let workspace = Workspace::with(&[
        ("t/.gitignore", "*.key\nout/\n"),
        ("t/lib/.gitignore", "local\n!shown.key\n"),
        ("t/part/.gitignore", "own\n"),
        ("home/.config/git/ignore", "*.usual\n"),
        ("home/excludes", "*.chosen\n"),
    ]);
    let files = "a.py kept.key b.key lib/local lib/shown.key lib/c.key lib/noted noted part/own part/p.py";
    workspace
        .shell(&format!("cd t; touch {files}; git init -q; echo noted >.git/info/exclude; touch x.usual"))
        .exits(0);
    let fresh = ".gitignore a.py lib/.gitignore lib/shown.key part/.gitignore part/p.py";
    assert_eq!(workspace.target_files("t"), fresh);

    workspace.write("home/.gitconfig", "[core]\nexcludesFile = ~/excludes\n");
    let script = format!(
        "cd t; mv x.usual lib/x.chosen; (cd part; git init -q; {COMMIT}); git add -f kept.key; echo lib/x.chosen >>.git/info/exclude
        {COMMIT}; echo noted >.git/info/exclude; mkdir -p out/old; touch out/old/o.py out/old/own; cp part/.gitignore out/old
        for name in core.fsmonitor filter.f.clean filter.f.process core.pager; do git config $name \"touch $PWD/../ran\"; done
        echo '* filter=f' >.git/info/attributes; echo 1 >a.py"
    );
    workspace.shell(&script).exits(0);
    assert_eq!(workspace.target_files("t"), fresh.replace("a.py", "a.py kept.key"));
    assert_eq!(workspace.target_files("t/lib"), ".gitignore shown.key");
    assert_eq!(workspace.target_files("t/out/old"), ".gitignore o.py");
    workspace.shell("cp -r t/part copy; rm -rf copy/.git").exits(0);
    assert_eq!(workspace.target_files("copy"), ".gitignore p.py");
    assert!(!workspace.path("ran").exists());

    workspace.write("t/.git/index", "damaged");
    workspace.run("triage report.md --repo t").exits(2).says("which files git ignores");
}

#[test]
fn an_ignored_file_comes_neither_by_the_comparison_nor_as_an_attachment() {
    let workspace = Workspace::python_target();
    workspace
        .shell(&format!(
            "cd t; printf 'keys.txt\\ninbox/\\n' >.gitignore; echo {SECRET} >keys.txt; cp -r . ../u"
        ))
        .exits(0);
    workspace.probe("cat keys.txt t/keys.txt u/keys.txt", "--repo t --compare u --include-source");
    let report = "# A crash\n\n```sh\ncat keys.txt; python3 poc.py\n```\n\nIt raises ZeroDivisionError.\n";
    for folder in ["t", "t/inbox"] {
        workspace.write(&format!("{folder}/r.md"), report);
        workspace.write(&format!("{folder}/poc.py"), "import calc\ncalc.ratio(1, 0)\n");
        let ran = workspace
            .run(&format!("triage {folder}/r.md --repo t --ref v1.0 --out all/{folder}.out --format json"));
        assert_outcome(&ran.exits(0).json(), "REPRODUCED 2 cited");
    }
    workspace.shell(&format!("grep -r {SECRET} b all")).exits(1);
}

#[test]
fn ignored_dependencies_work_where_the_target_expects_them() {
    let workspace = Workspace::with(&[
        ("t/.gitignore", "node_modules\n.venv\n"),
        ("t/.evlock/recipe.yml", "dependencies: [node_modules]"),
        ("t/node_modules/left/data", "found-in-place\n"),
        ("t/.venv/lib/python3.0/site-packages/extra.py", "print('found-on-the-path')\n"),
    ]);
    workspace.shell("git -C t init -q").exits(0);
    workspace.probe(
        "cat node_modules/left/data; ls .venv/; python3 -c 'import extra'",
        "--repo t --deps t/.venv --include-source",
    );
    assert!(workspace.read("b/run.log").contains("found-in-place\nlib\nfound-on-the-path\n"));
    assert_eq!(workspace.shell("tar -tf b/evidence/source-*.tar").stdout, ".gitignore\n");
}

#[test]
fn a_bundle_has_only_the_source_that_was_read_with_the_commit_and_the_digest() {
    let workspace = Workspace::python_target();
    workspace.write("t/private.py", SECRET);
    let verdict = workspace.probe("python3 -c 'import calc; calc.first([])'", "--repo t");
    workspace.shell(&format!("grep -r {SECRET} b")).exits(1);
    let head = workspace.shell("git -C t rev-parse HEAD").stdout;
    assert_eq!(verdict["repository"], json!({ "commit": head.trim(), "dirty": true, "working_tree": true }));
    assert!(
        workspace.read("b/verdict.md").contains(&format!("commit {} with changes, digest ", &head[..12]))
    );

    workspace.run("bundle rerun b").exits(0).says("REPRODUCED");
    workspace.run("cache prune").exits(0);
    workspace.run("bundle rerun b").exits(2).says(head.trim()).says("--repo").says("--include-source");
    workspace.run("bundle rerun b --repo t").exits(0).says("REPRODUCED").never_says("not the source");
    workspace.remove("t/private.py");
    workspace
        .run("bundle rerun b --repo t")
        .exits(0)
        .says("not the source that the earlier bundle was made from");
}

#[test]
fn a_rerun_asks_for_a_compared_folder_that_it_cannot_find() {
    let workspace = Workspace::python_target();
    workspace.shell("cp -r t fixed").exits(0);
    workspace.probe("python3 -c 'import calc; calc.ratio(1, 0)'", "--repo t --ref v1.0 --compare fixed");
    workspace.run("cache prune").exits(0);
    workspace.run("bundle rerun b --repo t").exits(2).says("--compare");
    let ran = workspace.run("bundle rerun b --repo t --compare fixed --format json").exits(0);
    assert_outcome(&ran.json(), "REPRODUCED 1 supported");
}

#[test]
fn no_folder_of_the_sender_is_named_in_the_bundle() {
    let workspace = Workspace::with(&[("t/calc.py", CALC), ("u/calc.py", CALC)]);
    let [repo, compare, deps, home] =
        ["t", "u", "deps", "home"].map(|name| workspace.path(name).display().to_string());
    workspace.write("deps/note", format!("{repo}/calc.py {compare} {deps} {home}/.local\n"));
    let show = "cat /proc/self/mountinfo /deps/1/*/note | tee /dev/stderr | tail -1 >copied";
    workspace.write("recipe.yml", json!({ "dependencies": [deps], "build": show }).to_string());
    workspace.probe(
        &format!("rm copied; {show}2"),
        &format!("--repo {repo} --compare {compare} --recipe recipe.yml"),
    );
    workspace.shell("cd b; for file in run.log build.log fs_changes.json draft_reply.md; do grep xxx/calc.py $file; done").exits(0);
    let marker = workspace.path("").file_name().unwrap().to_string_lossy().into_owned();
    workspace.shell(&format!("grep -rF '{marker}' b")).exits(1);
    workspace.shell("$EVLOCK bundle verify b; $EVLOCK bundle rerun b --deps deps").exits(0);
}
