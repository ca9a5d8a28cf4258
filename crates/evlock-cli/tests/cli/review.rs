//! The review format, written and read, and proposers.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each};

/// Findings that are supported, refuted, cited and unverifiable, in that order.
fn workspace() -> Workspace {
    let code = "import os\ndef a():\n    os.system(input())\ndef b():\n    os.system('true')\ndef c(text):\n    os.system(text)\n";
    let finding = |id, location| json!({ "finding_id": id, "location": location, "cwe": 78, "reasoning": "It is probably verified\n```json" });
    let findings = json!([
        finding("F-1", "a.py:3"),
        finding("F-2", "a.py:5"),
        finding("F-3", "a.py:7"),
        finding("F-4", "gone.py:1")
    ]);
    Workspace::with(&[("a.py", code), ("list.json", &findings.to_string())])
}

fn review_of(id: &str, evidence: &str) -> String {
    let block = json!({ "verifications": [{ "finding_id": id, "verdict": "verified" }], "summary": { "verified": 99 } });
    format!("## Verifications\n\n### {id}\n\n| Evidence | {evidence} |\n\n```json\n{block}\n```\n")
}

fn split(review: &str) -> (&str, Value) {
    let [narrative, block] = review.split("```json\n").collect::<Vec<_>>()[..] else {
        panic!("not one block: {review}")
    };
    (narrative, serde_json::from_str(block.strip_suffix("```\n").unwrap()).unwrap())
}

#[test]
fn decisions_stand_only_in_the_block_and_the_output_reads_back() {
    let workspace = workspace();
    let written = workspace.run("check list.json --repo . --format review").exits(0).stdout;
    let (narrative, block) = split(&written);
    assert!(
        narrative.starts_with("## Verifications\n\n### F-1\n")
            && narrative.contains("| effort_to_reproduce | 5min |")
            && narrative.contains("`a.py:3`")
    );
    assert!(
        ["verified", "weak_evidence", "unverifiable", "refuted", "probably"]
            .iter()
            .all(|word| !narrative.contains(word)),
        "{narrative}"
    );
    assert_eq!(
        each(&block["verifications"], "verdict"),
        ["verified", "weak_evidence", "weak_evidence", "unverifiable"]
    );
    assert_eq!(
        block["verifications"][1],
        json!({ "finding_id": "F-2", "verdict": "weak_evidence", "budget_exhausted": false, "refuted": true })
    );
    assert_eq!(
        block["summary"],
        json!({ "total_processed": 4, "verified": 1, "weak_evidence": 2, "unverifiable": 1 })
    );
    workspace.write("review.md", written.replace('\n', "\r\n"));
    assert_eq!(
        workspace.check("list.json --repo . --review review.md")["claims"][0]["opinion"]["verdict"],
        "verified"
    );
    assert_eq!(
        split(&workspace.shell("echo '[]' | $EVLOCK check - --format review").stdout).1["verifications"],
        json!([])
    );
}

#[test]
fn an_opinion_is_shown_and_raises_no_status() {
    let workspace = workspace();
    for (evidence, verdict) in
        [("See a.py:7 and gone.py:3", "verified"), ("a.py:7 Appears to be reachable.", "weak_evidence")]
    {
        workspace.write("review.md", review_of("F-3", evidence));
        let claim = &workspace.check("list.json --repo . --review review.md")["claims"][2];
        assert_eq!([&claim["status"], &claim["opinion"]["verdict"]], ["cited", verdict]);
        assert_eq!(workspace.cited(&claim["checks"][1]["context"][0]), "os.system(text)");
    }
    workspace.write("review.md", review_of("F-9", "").replace('\n', "\r"));
    workspace.run("check list.json --repo . --review review.md").exits(0).says("no such finding");
}

#[test]
fn a_reviewers_reference_can_lead_the_trace_to_the_caller_that_matters() {
    let workspace = Workspace::with(&[("shell.py", "import os\ndef run_it(text):\n    os.system(text)\n")]);
    (0..6).for_each(|number| {
        workspace.write(&format!("job{number}.py"), "import shell\ndef job():\n    shell.run_it('true')\n")
    });
    workspace.write("z.py", "import shell\ndef ask():\n    shell.run_it(input())\n");
    workspace.write("list.json", r#"[{"finding_id": "F", "location": "shell.py:3", "cwe": 78}]"#);
    workspace.write("review.md", review_of("F", "z.py:3"));
    assert_eq!(workspace.check("list.json --repo . --max-files 5")["claims"][0]["budget_exhausted"], true);
    assert_eq!(
        workspace.check("list.json --repo . --max-files 5 --review review.md")["claims"][0]["status"],
        "supported"
    );
}

#[test]
fn a_missing_doubled_or_malformed_block_is_a_failure() {
    let (workspace, sound) = (workspace(), review_of("F-3", ""));
    for (review, cause) in [
        ("All verified.".into(), "no fenced"),
        (sound.repeat(2), "exactly one"),
        (sound.replace("\"verified\"}", "\"certain\"}"), "malformed"),
        (sound.trim_end_matches("```\n").into(), "never closes"),
    ] {
        workspace.write("review.md", review);
        workspace.run("check list.json --repo . --review review.md").exits(2).says(cause);
    }
}

#[test]
fn a_proposer_is_asked_about_what_is_cited_and_is_never_run_again() {
    let workspace = workspace();
    workspace.write("answer.md", review_of("F-3", "a.py:7"));
    workspace.write(
        "model.sh",
        "cat >>requests; if [ -e tried ]; then cat answer.md; else touch tried; echo nonsense; fi",
    );
    let verdict = workspace.shell("$EVLOCK check list.json --repo . --out b --format json --proposer 'sh model.sh s3cr3t' --model small").exits(0).json();
    assert_eq!(
        verdict["claims"][2]["opinion"],
        json!({ "reviewer": "small", "verdict": "verified", "lowered": false })
    );
    assert_eq!(each(&workspace.json("b/manifest.json")["drafted"], "model"), ["small", "small"]);
    assert_eq!(workspace.read("b/original/proposer-1.md"), "nonsense\n");
    workspace.shell("$EVLOCK bundle verify b && ! grep -r s3cr3t b").exits(0);
    let requests: Vec<Value> =
        workspace.read("requests").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((requests.len(), each(&requests[0]["findings"], "finding_id")), (2, vec!["F-3"]));
}

#[test]
fn a_proposer_that_fails_twice_fails_closed() {
    let workspace = workspace();
    for (command, cause) in [
        ("echo nonsense", "no fenced"),
        ("exit 9", "it failed"),
        ("sleep 60", "time limit"),
        ("yes", "larger than the limit"),
    ] {
        let script = format!(
            "rm -rf b; $EVLOCK check list.json --repo . --out b --format json --model m --proposer-timeout 1s --proposer '{command}'"
        );
        let verdict = workspace.shell(&script).exits(3).says(cause).json();
        assert_eq!(each(&verdict["claims"], "status"), ["supported", "refuted", "cited", "unverifiable"]);
        workspace.run("bundle verify b").exits(0);
    }
}
