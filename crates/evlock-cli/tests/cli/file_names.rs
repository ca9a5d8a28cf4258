//! Names of files, and text in them, that are not stored as they are typed.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use crate::workspace::{Workspace, each};

fn citing(files: &[(&str, &str)], path: &str, quote: &str) -> Workspace {
    let workspace = Workspace::empty();
    files.iter().for_each(|(name, text)| workspace.write(&format!("evidence/{name}"), text));
    workspace.write(
        "f.md",
        format!(
            "---\nid: F-1\ntitle: A file\nevidence_manifest:\n  - path: evidence/{path}\n    quote: {quote}\n---\n"
        ),
    );
    workspace
}

#[test]
fn a_name_that_is_not_utf8_is_read() {
    let workspace = Workspace::with(&[("c.yml", "- {type: executed, name: probe.exe}")]);
    let folder = workspace.path("case").join(OsStr::from_bytes(b"100% d\xe9j\xe0"));
    fs::create_dir_all(&folder).unwrap();
    let long = [&[0xe9; 100][..], b".csv"].concat();
    for (name, program) in [(&b"ex\xe9c.csv"[..], "probe"), (b"ex\xe8c.csv", "other"), (&long, "third")] {
        let log = format!("host,event,pid,image\nWS-1,process_start,4,C:\\{program}.exe\n");
        fs::write(folder.join(OsStr::from_bytes(name)), log).unwrap();
    }
    workspace
        .run("case run case --claims c.yml --evidence reference --out b")
        .exits(0)
        .says("3 files, 0 skipped");
    let claim = &workspace.json("b/verdict.json")["claims"][0];
    assert_eq!(each(&claim["supports"], "source"), ["100%25 d%E9j%E0/ex%E9c.csv"]);
    workspace.run("bundle verify b --root case").exits(0);
    fs::write(folder.join("ex%E9c.csv"), "").unwrap();
    workspace.run("case query case").exits(2).says("is spelled the same");
}

#[test]
fn a_path_is_found_in_another_normal_form() {
    let (composed, decomposed) = ("d\u{e9}j\u{e0}/r\u{e9}.txt", "de\u{301}ja\u{300}/re\u{301}.txt");
    for (stored, declared) in [(composed, decomposed), (decomposed, composed)] {
        let verdict = citing(&[(stored, "hello")], declared, "hello").check("f.md");
        assert_eq!(each(&verdict["claims"], "status"), ["cited"]);
    }
    let both = citing(&[(composed, "hello"), (decomposed, "other")], decomposed, "hello");
    assert_eq!(each(&both.check("f.md")["claims"], "status"), ["unsupported"]);
}

#[test]
fn of_two_other_forms_neither_is_picked_and_a_link_is_not_followed() {
    let workspace =
        citing(&[("\u{e9}e\u{301}", "hello"), ("e\u{301}\u{e9}", "hello")], "\u{e9}\u{e9}", "hello");
    workspace.run("check f.md").says("only in Unicode normalisation").never_says("cited[");
    let workspace = citing(&[("real", "hello")], "\u{e9}", "hello");
    workspace.link("evidence/e\u{301}", "real");
    workspace.run("check f.md").says("symbolic link").never_says("cited[");
}

#[test]
fn a_quote_is_found_in_a_code_page() {
    let workspace = citing(&[], "log.txt", "запрещён");
    workspace
        .write("evidence/log.txt", b"first\n\xc4\xee\xf1\xf2\xf3\xef \xe7\xe0\xef\xf0\xe5\xf9\xb8\xed\n");
    let span = &workspace.check("f.md")["claims"][0]["supports"][0];
    assert_eq!([&span["start"], &span["end"], &span["line"]], [13, 21, 2]);
}
