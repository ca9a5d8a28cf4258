//! Comments in sample code that say what a finding at their line must come to.

use serde_json::{Value, json};

/// The SARIF result for a line with a comment `=> TRUTH STATUS CWE`, and the status that it must get.
pub fn marked(path: &str, line: usize, text: &str) -> Option<(Value, String)> {
    let (_, marker) =
        ["// => ", "# => ", "-- => ", "/* => "].iter().find_map(|start| text.split_once(start))?;
    let (status, words) = expectation(marker);
    // With columns, an unsafe line nearby cannot hold back a refutation.
    let region = json!({ "startLine": line, "startColumn": 1 });
    let result = json!({
        "message": { "text": "A finding" },
        "properties": { "tags": [format!("CWE-{}", words.split(' ').next()?)] },
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": path }, "region": region } }],
    });
    Some((result, status))
}

pub fn sarif(results: &[Value]) -> String {
    let run = json!({ "tool": { "driver": { "name": "scanner" } }, "results": results });
    json!({ "version": "2.1.0", "runs": [run] }).to_string()
}

/// A line for each claim that differs from its name and status in `expected`.
#[track_caller]
pub fn misjudged(verdict: &Value, expected: &[(String, String)]) -> Vec<String> {
    let claims = verdict["claims"].as_array().unwrap();
    assert!(!claims.is_empty() && claims.len() == expected.len(), "{expected:?}");
    (claims.iter().zip(expected))
        .filter(|(claim, (_, status))| claim["status"] != *status)
        .map(|(claim, (name, status))| {
            format!("{name} is {}, not {status}: {}", claim["status"], claim["reason"])
        })
        .collect()
}

/// The status that a marker `TRUTH STATUS WORDS` expects, and its words. `tests/code/README.md` explains it.
#[track_caller]
pub fn expectation(marker: &str) -> (String, &str) {
    let [truth, status, words] = marker.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{marker}") };
    let status = match (truth, status) {
        ("real", "supported" | "unverifiable") | ("safe", "refuted") | ("either", "cited") => status,
        ("real" | "safe", "missed") => "cited",
        _ => panic!("a {truth} finding must not be expected to be {status}"),
    };
    (status.into(), words)
}
