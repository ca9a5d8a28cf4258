//! `explain`, `pack` and `diff`.

use std::{
    fs::File,
    io::{Read, Write},
};

use serde_json::json;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    signatures::with_keys,
    workspace::{Workspace, each},
};

/// Zips `b` as a file manager does, inside a top folder, and lets `add` put more in.
fn zip_by_hand(workspace: &Workspace, add: impl FnOnce(&mut ZipWriter<File>)) {
    let mut zip = ZipWriter::new(File::create(workspace.path("hand.zip")).unwrap());
    for path in workspace.bundle_files() {
        zip.start_file(&path, SimpleFileOptions::default()).unwrap();
        zip.write_all(&std::fs::read(workspace.path(&path)).unwrap()).unwrap();
    }
    add(&mut zip);
    zip.finish().unwrap();
}

#[test]
fn explain_shows_seven_links_and_the_bytes_in_context() {
    let workspace = Workspace::sealed();
    workspace
        .run("bundle explain b F-1")
        .exits(0)
        .says("1 | HTTP/1.1 200 OK")
        .says("2 | Content-Type")
        .says("7 report   ok");
    let links = workspace.run("bundle explain b F-2 --format json").json()["links"].take();
    assert_eq!(each(&links, "link"), ["manifest", "file", "span", "support", "check", "status", "report"]);
    workspace.run("bundle explain b F-9").exits(2).says("it has F-1, F-2");
}

#[test]
fn a_packed_bundle_is_read_in_place_whatever_the_size_of_its_evidence() {
    let workspace = Workspace::sample();
    let filler: String = (0..2_400_000).map(|number| format!("{number}\n")).collect();
    workspace.write("evidence/export.http", filler + "HTTP/1.1 200 OK\n");
    workspace.run("check findings --out b").exits(0);
    workspace.run("bundle pack b/").exits(0).says("b.zip");
    workspace.run("bundle pack b").exits(2).says("never overwritten");
    workspace.run("bundle pack b --out b/x.zip").exits(2).says("inside the bundle");
    workspace.run("bundle explain b.zip F-1").exits(0).says("2400001 | HTTP/1.1 200 OK");
}

#[test]
fn withholding_keeps_the_signature_and_leaves_no_copy_of_the_text() {
    let workspace = with_keys();
    workspace.run("bundle sign b --key key").exits(0);
    workspace.run("bundle pack b --withhold *.htp").exits(2).says("matches no file");
    workspace.run("bundle pack b --withhold verdict.json").exits(2).says("cannot be withheld");
    workspace.run("bundle pack b --withhold evidence/users.*").exits(0);
    let result =
        workspace.run("bundle verify b.zip --allowed-signers allowed_signers --format json").exits(3).json();
    assert_eq!([&result["result"], &result["signature"]], ["partial", "trusted"]);
    assert_eq!(each(&result["claims"], "status"), ["cited", "null"]);

    let mut zip = ZipArchive::new(File::open(workspace.path("b.zip")).unwrap()).unwrap();
    for index in 0..zip.len() {
        let mut text = String::new();
        zip.by_index(index).unwrap().read_to_string(&mut text).unwrap();
        assert!(!text.contains("403 Forbidden"), "{text}");
    }
    zip.extract(workspace.path("unpacked")).unwrap();
    let stored = workspace.stored("users.http");
    assert_eq!(
        each(&workspace.json("unpacked/withheld.json")["withheld"], "path"),
        [&stored[2..], "original/two.md", "report.html", "verdict.md"]
    );
    workspace.run("bundle verify unpacked").exits(3);
    let plan = workspace.json("b/manifest.json")["files"]
        .as_array()
        .unwrap()
        .iter()
        .find(|file| file["path"] == "plan.json")
        .cloned();
    workspace
        .edit("unpacked/withheld.json", |declared| declared["withheld"].as_array_mut().unwrap().extend(plan));
    workspace.remove("unpacked/plan.json");
    workspace.run("bundle verify unpacked").exits(1).says("cannot be withheld");
}

#[test]
fn a_hostile_zip_is_broken() {
    let workspace = Workspace::sealed();
    let options = SimpleFileOptions::default();
    zip_by_hand(&workspace, |zip| zip.start_file("__MACOSX/b/._verdict.json", options).unwrap());
    workspace.run("bundle verify hand.zip").exits(0);
    for name in ["b/../outside", "/outside", "beside", "b/extra"] {
        zip_by_hand(&workspace, |zip| zip.start_file(name, options).unwrap());
        workspace.run("bundle verify hand.zip").exits(1);
    }
    zip_by_hand(&workspace, |zip| zip.add_symlink("b/evidence/link", "/etc", options).unwrap());
    workspace.run("bundle verify hand.zip").exits(1).says("is a link");
    zip_by_hand(&workspace, |zip| {
        zip.start_file("b/bomb", options).unwrap();
        zip.write_all(&vec![0; 17 << 20]).unwrap();
    });
    workspace.run("bundle verify hand.zip").exits(1).says("200 to one");
    zip_by_hand(&workspace, |zip| zip.start_file("b/verdict.jso_", options).unwrap());
    workspace
        .shell("LC_ALL=C sed -i s/verdict.jso_/verdict.json/g hand.zip; $EVLOCK bundle verify hand.zip")
        .exits(1)
        .says("repeated");
    workspace.shell("head -c 900 hand.zip >cut.zip; $EVLOCK bundle verify cut.zip").exits(1).says("damaged");
    workspace.run("bundle verify evidence/export.http").exits(2);
}

#[test]
fn diff_lists_claims_and_evidence_that_changed() {
    let workspace = Workspace::sealed();
    workspace.replace("findings/one.md", "F-1", "F-3");
    workspace.write("evidence/users.http", "HTTP/1.1 200 OK\n");
    workspace.run("check findings --out c").exits(0);
    let difference = workspace.run("bundle diff b c --format json").exits(0).json();
    assert_eq!([each(&difference["appeared"], "id"), each(&difference["went"], "id")], [["F-3"], ["F-1"]]);
    assert_eq!(
        difference["changed"],
        json!([{ "id": "F-2", "statement": "Export is open", "before": "unsupported", "after": "cited" }])
    );
    assert_eq!(each(&difference["evidence"], "source"), ["evidence/users.http"]);
    workspace.run("bundle diff b b").says("0 appeared, 0 went, 0 changed");
    workspace.write("c/added", "");
    workspace.run("bundle diff b c").exits(1).says("is broken");
}
