//! What must be in no output, and in no file of a bundle that cannot be withheld.

use serde_json::json;

use crate::workspace::Workspace;

/// Runs `command` in each format, exports its bundle in each, and packs it with all withheld that can be.
#[track_caller]
fn assert_nowhere(workspace: &Workspace, command: &str, texts: &[&str]) {
    let script = format!(
        "mkdir shown; for format in text json review sarif; do
           $EVLOCK {command} --all --format $format --out $format >shown/$format 2>&1
         done
         for format in html markdown sarif csv defectdojo; do $EVLOCK bundle report json --format $format >shown/export-$format; done
         jq -r '.claims[].id' json/verdict.json | while read -r id; do $EVLOCK bundle explain json \"$id\"; done >shown/explain
         $EVLOCK bundle pack json --withhold '*' --out packed.zip 2>/dev/null
         /usr/bin/python3 -m zipfile -e packed.zip shown/packed
         cp json/report.html json/verdict.md shown"
    );
    workspace.shell(&script).exits(0);
    workspace.run("bundle verify packed.zip").exits(3);
    for text in texts {
        assert_eq!(workspace.shell(&format!("grep -rnF -- '{text}' shown || true")).stdout, "", "{text}");
    }
}

#[test]
fn a_secret_that_a_scanner_reports_is_masked_wherever_it_is_repeated() {
    let workspace = Workspace::with(&[(
        "repo/settings.py",
        "import os\nMAILER = \"madeup7Kq2Zx9\"; os.system(input())\nRELAY = 'other-marker-value'\n",
    )]);
    let findings = json!([
        { "title": "Found madeup7Kq2Zx9 in a file", "location": "settings.py:2", "cwe": 798 },
        { "title": "Command injection", "location": "settings.py:2", "cwe": 78 },
        { "RuleID": "generic", "Description": "A key", "File": "settings.py", "StartLine": 3, "Secret": "other-marker-value" },
    ]);
    workspace.write("f.json", findings.to_string());
    assert_nowhere(&workspace, "check f.json --repo repo", &["madeup7Kq2Zx9", "other-marker", "\"marker\""]);
    assert!(workspace.read("shown/text").contains("MAILER = \"[masked]\""));
    workspace.run("bundle verify json --repo repo").exits(0);
}

#[test]
fn a_credential_in_the_evidence_is_masked_where_a_finding_repeats_it_bare() {
    let workspace = Workspace::with(&[
        (
            "evidence/login.http",
            "POST /login HTTP/1.1\nCookie: sid=0a1b2c3d4e5f6a7b\n\nuser=admin&pwd=SummerRain\n",
        ),
        ("evidence/other.txt", "nothing\n"),
        (
            "findings/a.md",
            "---\ntitle: The admin uses SummerRain\nevidence_manifest:\n  - { path: evidence/login.http, quote: user=admin }\n---\n",
        ),
        (
            "findings/b.md",
            "---\ntitle: A session\nevidence_manifest:\n  - { path: evidence/other.txt, supports: It has `0a1b2c3d4e5f6a7b` }\n---\n",
        ),
    ]);
    assert_nowhere(&workspace, "check findings", &["SummerRain", "0a1b2c3d4e5f6a7b"]);
    // The second claim was masked by what only the withheld file says.
    workspace.run("bundle pack json --withhold login.http --out part.zip").exits(0).says("b.md");
    workspace.run("bundle verify part.zip").exits(3);
}

#[test]
fn a_password_on_a_command_line_is_in_no_output_of_a_case() {
    let workspace = Workspace::with(&[
        (
            "case/p.csv",
            "timestamp,host,event,image,command_line\n2026-03-02T09:00:00Z,WS-1,process_start,C:\\net.exe,net user helper Marker2026x /add\n",
        ),
        (
            "claims.yml",
            "- { type: executed, host: WS-1, name: net.exe, command_line: net user helper Marker2026x /add }\n",
        ),
    ]);
    assert_nowhere(&workspace, "case run case --claims claims.yml", &["Marker2026x"]);
    for command in ["query case net --format json", "timeline case", "timeline case --format jsonl"] {
        workspace.run(&format!("case {command}")).exits(0).says("helper [masked]").never_says("Marker2026x");
    }
}

#[test]
fn the_folders_of_whoever_scanned_are_left_out() {
    let workspace = Workspace::with(&[("repo/src/app.py", "eval(input())\n")]);
    let result = |path: &str| json!({ "check_id": "r", "path": path, "start": { "line": 1 }, "extra": { "message": format!("Code injection in {path}") } });
    let results = ["/home/annika/shop/src/app.py", "/home/annika/shop/gone.py", "C:\\Users\\annika\\gone.py"]
        .map(result);
    let errors = json!([{ "level": "warn", "path": "x", "message": "Syntax error at /home/annika/x.py:1" }]);
    workspace.write("scan.json", json!({ "results": results, "errors": errors }).to_string());
    assert_nowhere(
        &workspace,
        "check $PWD/scan.json --repo $PWD/repo",
        &["annika", workspace.path("").to_str().unwrap()],
    );
}

#[test]
fn a_home_folder_in_the_words_of_a_finding_is_left_out_unless_it_is_the_finding() {
    let workspace = Workspace::with(&[("repo/src/app.py", "eval(input())\n")]);
    let title = "`/home/annika/shop/src/app.py:1` can read /home/www/.profile";
    workspace.write("f.json", json!([{ "title": title, "location": "src/app.py:1" }]).to_string());
    assert_nowhere(&workspace, "check f.json --repo repo", &["annika"]);
    assert!(workspace.read("shown/text").contains("`…/src/app.py:1` can read /home/www/.profile"));
}

#[test]
fn invisible_text_is_shown() {
    let hidden = String::from_iter("obey".chars().filter_map(|c| char::from_u32(0xe0000 + u32::from(c))));
    let workspace = Workspace::with(&[("repo/a.py", &format!("run(x)  # {hidden}\u{200b}\n"))]);
    let title = format!("⚠\u{fe0f} A minor\u{2060} issue{hidden}");
    workspace.write(
        "f.json",
        json!([{ "finding_id": format!("F{hidden}"), "title": title, "location": "a.py:1" }]).to_string(),
    );
    assert_nowhere(&workspace, "check f.json --repo repo", &["\u{e006f}", "\u{200b}", "\u{2060}", "\\udb40"]);
    assert!(workspace.read("shown/text").contains("⚠ A minor\\u{2060} issue\\u{e006f}"));
}

#[test]
fn git_ignores_the_bundles_in_a_store_and_not_its_settings() {
    let workspace = Workspace::sample();
    workspace.write(".evlock/config.toml", "");
    workspace.write(".evlock/.gitignore", "/bundles/\n!/bundles/");
    let script =
        "git init -q; $EVLOCK check findings >/dev/null; $EVLOCK check findings --out .evlock/mine >/dev/null
                  git add -A; git ls-files .evlock";
    assert_eq!(workspace.shell(script).exits(0).stdout, ".evlock/config.toml\n");
}

#[test]
fn an_old_bundle_with_a_secret_in_its_core_files_is_not_packed_as_if_it_had_none() {
    let workspace = Workspace::sealed();
    workspace.edit("b/manifest.json", |manifest| manifest["tool_version"] = "0.2.0".into());
    workspace.replace("b/verdict.json", "the quote has", "with password=hunter22 the quote has");
    workspace.rehash();
    workspace.run("bundle pack b --withhold *").exits(2).says("cannot be withheld");
    workspace.run("bundle report b --format markdown").exits(0).never_says("hunter22");
    workspace.run("bundle pack b").exits(0);
}
