//! Targets and reports for the tests of `triage`.

use serde_json::{Value, json};

use crate::workspace::{Workspace, project_file};

pub const CALC: &str = "VERSION = \"1\"\ndef ratio(a, b):\n    return a / b\ndef first(items):\n    return items[0]\n\
    def spin(n):\n    while n != 0:\n        n -= 2\ndef save(name):\n    open('out/' + name, 'w').close()\n\
    def quote(text):\n    return '<' + text + '>'\n";
const FIXED_CALC: &str = "VERSION = \"2\"\ndef ratio(a, b):\n    return a / b if b else 0\ndef first(items):\n    return items[0]\n\
    def spin(n):\n    while n > 0:\n        n -= 2\ndef save(name):\n    open('out/' + name.split('/')[-1], 'w').close()\n\
    def quote(text):\n    return '<' + text.replace('>', '') + '>'\n";

pub const COMMIT: &str = "git add -A; git -c user.name=t -c user.email=t@example.test commit -qm change";

/// A report with a structured block.
pub fn block(run: &str, expect: Value, component: &str) -> String {
    let block = json!({ "rrs": 0.1, "claim": { "class": "CWE-369", "component": component }, "steps": [{ "build": "default" }, { "run": run }], "expect": expect });
    format!("# A report\n\n```yaml\n{block:#}\n```\n")
}

impl Workspace {
    /// A checkout `t` of a Python module, affected at `v1.0` and fixed at `v2.0`.
    pub fn python_target() -> Self {
        let workspace = Self::with(&[("t/calc.py", CALC), ("t/out/keep", "")]);
        workspace.shell(&format!("cd t; git init -q; {COMMIT}; git tag v1.0")).exits(0);
        workspace.write("t/calc.py", FIXED_CALC);
        workspace.shell(&format!("cd t; {COMMIT}; git tag v2.0")).exits(0);
        workspace
    }

    /// The same for the example's C program.
    pub fn c_target() -> Self {
        let (workspace, example) = (Self::empty(), project_file("examples/triage"));
        let example = example.display();
        let script = format!(
            "cp -r {example}/affected t; cd t; git init -q; {COMMIT}; git tag v1.0; cp {example}/fixed/* .; {COMMIT}; git tag v2.0"
        );
        workspace.shell(&script).exits(0);
        workspace
    }

    /// The verdict on `report` at `v1.0`, sealed as `b`, which is also verified.
    #[track_caller]
    pub fn triage(&self, report: &str, flags: &str) -> Value {
        self.write("report.md", report);
        self.shell("rm -rf b").exits(0);
        let revision = if flags.contains("--ref") { "" } else { "--ref v1.0" };
        let verdict = self
            .run(&format!("triage report.md --repo t {revision} {flags} --out b --format json"))
            .exits(0)
            .json();
        self.run("bundle verify b").exits(0);
        verdict
    }
}

/// The verdict, the tier and the status, as `REPRODUCED 1 supported`.
#[track_caller]
pub fn assert_outcome(verdict: &Value, expected: &str) {
    let claim = &verdict["claims"][0];
    let outcome = format!("{} {} {}", verdict["verdict"], verdict["tier"], claim["status"])
        .replace('"', "")
        .replace(" null", "");
    assert_eq!(outcome, expected, "{}", claim["reason"]);
}

#[track_caller]
pub fn assert_flag(verdict: &Value, flag: &str) {
    assert!(
        verdict["flags"].as_array().unwrap().contains(&flag.into()),
        "no {flag} in {}: {}",
        verdict["flags"],
        verdict["claims"][0]["reason"]
    );
}
