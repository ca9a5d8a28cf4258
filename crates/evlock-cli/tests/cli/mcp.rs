//! The MCP server, driven by the official Python client.

use crate::workspace::{Workspace, project_file};

#[test]
fn an_agent_has_a_claim_refused_and_mends_it_in_both_protocol_styles() {
    let (workspace, examples) =
        (Workspace::with(&[("secret.txt", "outside-the-root")]), project_file("examples"));
    let set_up = format!(
        "mkdir root; cp -r '{0}'/phishing/* '{0}'/shop/* root; $EVLOCK case run root/case --out root/sealed",
        examples.display()
    );
    workspace.shell(&set_up).exits(0);
    workspace.link("root/link", "../secret.txt");
    workspace.link("root/up", "..");
    let state = || workspace.shell("find root -printf '%p %C@ %s\\n' | sort").stdout;
    let before = state();
    for (mode, version) in [("legacy", "spoke 2025-"), ("auto", "spoke 2026-07-28")] {
        workspace.client("agent.py", &["root", mode]).exits(0).says(version);
    }
    assert_eq!(state(), before);
    workspace.run("mcp --root root --replay calls.jsonl").exits(0).says("gave the same results");
    workspace.replace("root/case/browser-timeline.csv", "complete", "started");
    workspace.run("mcp --root root --replay calls.jsonl").exits(1).says("line 1: search_records");
    assert_eq!(workspace.run("schema mcp").json()["tools"][0]["annotations"]["readOnlyHint"], true);
}
