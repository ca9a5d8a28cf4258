//! What a case's run keeps, and where: the bundle, the store and the index.

use std::{fs, path::PathBuf};

use evlock::Digest;

use crate::workspace::{Workspace, each};

const SECRET: &str = "a private diary of Wednesday\n";

fn with_starts(count: usize) -> Workspace {
    let row = |n| {
        format!("2026-03-02T09:{:02}:{:02}Z,WS-1,process_start,{},/opt/t{n}\n", n / 60 % 60, n % 60, n + 10)
    };
    let log = "timestamp,host,event,pid,image\n".to_owned() + &String::from_iter((0..count).map(row));
    Workspace::with(&[("case/log.csv", &log)])
}

fn cached(workspace: &Workspace) -> Vec<PathBuf> {
    let entries = fs::read_dir(workspace.path(".cache/cases")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_skipped_file_is_described_and_not_copied() {
    let workspace = with_starts(2);
    workspace.write("case/diary.txt", SECRET);
    workspace.write("case/diary-copy.txt", SECRET);
    workspace.write("case/disk.img", vec![0; 3 << 20]);
    workspace.write(
        "case/on.csv",
        "host,kind,from,until\nWS-1,executed,2026-03-01T00:00:00Z,2026-03-09T00:00:00Z\n",
    );
    workspace.write(
        "claims.yml",
        "- {type: executed, name: t1}
- {type: absent, of: executed, host: WS-1, name: x, after: '2026-03-02T00:00:00Z', before: '2026-03-03T00:00:00Z'}",
    );
    let others = "cd case; python3 -m zipfile -c papers.zip diary.txt; python3 -c \"
import os, sqlite3
db = sqlite3.connect('Logins', isolation_level=None)
db.executescript('PRAGMA journal_mode=WAL; CREATE TABLE logins(Wednesday)')
os._exit(0)\"";
    workspace.shell(others).exits(0);
    // An index that a search made must serve the run, and agree with the verifier's.
    workspace.run("case query case t1").exits(0);
    let verdict = workspace
        .run("case run case --claims claims.yml --max-disk 2MiB --out b --format json")
        .exits(0)
        .json();
    assert_eq!(each(&verdict["claims"], "status"), ["supported", "unsupported"]);
    assert!(verdict["claims"][1]["reason"].as_str().unwrap().contains("was not read"));
    assert_eq!(workspace.shell("ls b/evidence | cut -d- -f2 | sort").stdout, "log.csv\non.csv\n");
    workspace.shell("grep -r Wednesday b").exits(1);
    let manifest = workspace.json("b/source-manifest.json");
    let diary = manifest["sources"]
        .as_array()
        .unwrap()
        .iter()
        .find(|held| held["source"] == "diary-copy.txt")
        .unwrap();
    assert_eq!(
        (&diary["sha256"], &diary["size"]),
        (&Digest::of(SECRET).to_string().into(), &SECRET.len().into())
    );
    assert_eq!(diary["notes"][0], "its first lines are of no known format");
    workspace.shell("rm -r case .cache; $EVLOCK bundle verify b").exits(0);
}

#[test]
fn an_archive_that_is_read_in_part_is_kept_and_says_so() {
    let workspace = with_starts(1);
    workspace.write("case/diary.txt", SECRET);
    workspace.shell("mkdir packed; python3 -m zipfile -c packed/all.zip case/*").exits(0);
    workspace.run("case run packed --out b").exits(0).says("kept whole, with its 1 skipped member");
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn a_skipped_file_that_changes_during_the_run_is_named() {
    let workspace = with_starts(1);
    workspace.write("case/diary.txt", SECRET);
    let ran =
        workspace.shell("$EVLOCK case run case --model m --proposer 'echo more >>case/diary.txt; echo []'");
    ran.exits(0).says("diary.txt changed during the run");
}

#[test]
fn nothing_is_written_into_a_case_or_taken_from_it_as_settings() {
    let workspace = with_starts(1);
    workspace.write("case/deep/.evlock/config.toml", "not toml");
    workspace.write("case/.evlock/config.toml", "not toml");
    workspace.link("door", "case");
    let state = || workspace.shell("find case -printf '%p %T@\\n' | sort").stdout;
    let before = state();
    workspace
        .shell("cd case; $EVLOCK case run .; cd deep; $EVLOCK case run ..")
        .exits(0)
        .says("1 file, 0 skipped");
    workspace.shell("$EVLOCK bundle verify .evlock/bundles/*").exits(0);
    for flags in
        ["--out case/b", "--out door/b", "--out case/new/../../b", "--out new/../case/b", "--cache case/c"]
    {
        workspace.run(&format!("case run case {flags}")).exits(2).says("lies in the case's folder");
    }
    workspace.run("case query case --cache door").exits(2).says("--cache");
    workspace.shell("unset EVLOCK_CACHE; HOME=$PWD/case $EVLOCK case query case t0").exits(0).says("/opt/t0");
    assert_eq!(state(), before);
    workspace.shell("cd case; $EVLOCK case run . --out ../b").exits(0);
}

#[test]
fn a_damaged_index_is_made_again_in_the_same_run() {
    let workspace = with_starts(2000);
    let whole = workspace.run("case timeline case").exits(0).stdout;
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes[5 << 14..7 << 14].fill(0),
        |bytes| bytes.copy_within(5 << 14..6 << 14, 6 << 14),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| {
            let at = bytes.windows(10).position(|part| part == b"/opt/t1234").unwrap();
            bytes[at + 1] = b'x';
        },
    ];
    for damage in damages {
        let index = &cached(&workspace)[0];
        let mut bytes = fs::read(index).unwrap();
        damage(&mut bytes);
        fs::write(index, bytes).unwrap();
        assert!(workspace.run("case timeline case").exits(0).stdout == whole);
    }
}

#[test]
fn what_killed_runs_and_vanished_cases_left_is_cleared() {
    let workspace = with_starts(1);
    workspace.shell("cp -r case gone; cp -r case other; $EVLOCK case query case").exits(0);
    let index = cached(&workspace).remove(0);
    workspace.shell("$EVLOCK case query other; $EVLOCK case query gone; rm -r gone").exits(0);
    let [killed, running] = ["killed.part", "running.part"].map(|end| index.with_extension(end));
    let foreign = index.with_file_name("History.sqlite");
    [&killed, &running, &foreign].iter().for_each(|path| fs::write(path, "records").unwrap());
    let lock = fs::File::open(&running).unwrap();
    lock.lock().unwrap();
    let long_ago = std::time::UNIX_EPOCH;
    fs::File::open(&index).unwrap().set_modified(long_ago).unwrap();
    workspace.run("case query case").exits(0);
    assert_eq!([&killed, &running, &foreign].map(|path| path.exists()), [false, true, true]);
    assert_eq!(cached(&workspace).len(), 4);
    assert!(index.metadata().unwrap().modified().unwrap() > long_ago);
}
