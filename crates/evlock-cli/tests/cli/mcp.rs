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

/// A script that opens a session, and then sends what `command` prints.
pub fn session(evlock: &str, command: &str) -> String {
    let opening = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
    // Input stays open until the answer to request 1 has come.
    format!(
        "mkfifo answered; exec 3<>answered; (echo '{opening}'; {command}; read -r _ <&3) | {evlock} mcp --root . | (grep -m1 '\"id\":1,' || true; echo >&3)"
    )
}

#[test]
fn a_cursor_that_was_never_given_is_invalid() {
    let request = r#"echo '{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"x"}}'"#;
    Workspace::empty().shell(&session("$EVLOCK", request)).exits(0).says("-32602");
}
