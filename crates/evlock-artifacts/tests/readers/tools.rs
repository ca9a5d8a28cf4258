//! What other tools write, in the shapes that they really give it.

use evlock_artifacts::Field::*;
use serde_json::json;

use crate::found;

#[test]
fn an_osquery_batch_gives_each_row_and_a_removed_row_has_no_time() {
    let row = |name| json!({"pid": "9", "parent": "-1", "name": name, "state": "STILL_ACTIVE"});
    let log = |mut log: serde_json::Value| {
        (log["hostIdentifier"], log["unixTime"], log["name"]) =
            (json!("web"), json!(1_709_287_200), json!("pack"));
        log.to_string() + "\n"
    };
    let found = found(
        [
            json!({"diffResults": {"added": [row("a"), row("b")], "removed": [row("c")]}}),
            json!({"action": "removed", "columns": row("d")}),
            json!({"action": "added", "columns": {"user": "ann", "host": "10.0.0.9", "tty": "pts/0"}}),
        ]
        .map(log)
        .concat(),
    );
    assert_eq!(
        found.show(&[Host, Name, ParentName]),
        ["process|web|a|", "process|web|b|", "process|web|c|", "process|web|d|", "other|web||"]
    );
    assert_eq!([1, 2, 3].map(|index| found.time(index)), ["2024-03-01T10:00:00Z", "", ""]);
    assert_eq!(found.readings[0].imported_from.as_deref(), Some("osquery"));
}

#[test]
fn volatility_in_each_of_its_renderers() {
    let name = "invoice_march_";
    for text in [
        format!(
            "Volatility 3 Framework 2.7.0\n\nPID\tPPID\tImageFileName\tOffset(V)\n\n** 8\t4\t{name}\t0xa0\n"
        ),
        format!("   | PID | PPID | ImageFileName | Offset(V)\n** |   8 |    4 | {name} |      0xa0\n"),
        format!("PID\tProcess\tArgs\n\n8\t{name}\t-\n"),
        json!([{"PID": 8, "Process": name, "Start": 140_737_488_351_232u64, "__children": []}]).to_string(),
    ] {
        let found = found(&text);
        assert_eq!(found.show(&[Pid, Name, NameCut]), [format!("process|8|{name}|true")], "{text}");
        assert_eq!(found.time(0), "");
    }
    let sockets = "Offset\tProto\tLocalAddr\tForeignAddr\tPID\tOwner\n0xa0\tUDPv4\t10.0.0.1\t*\t8\ta.exe\n";
    assert_eq!(found(sockets).show(&[Name, Domain]), ["connection|a.exe|"]);
    let mounts = "TreeDepth,PID,PARENT_ID,PATH,FSTYPE\n0,8,1,/mnt/a,ext4\n";
    assert_eq!(found(mounts).show(&[]), ["other"]);
}

#[test]
fn escaped_backslashes_in_a_path_are_single_again() {
    for (written, path) in [
        (r"C:\\Tmp\\a.exe", r"C:\Tmp\a.exe"),
        (r"\\??\\C:\\a.exe", r"C:\a.exe"),
        (r"\\\\nas\\tools\\a.exe", r"\\nas\tools\a.exe"),
        (r"\\nas\tools\a.exe", r"\\nas\tools\a.exe"),
    ] {
        let found = found(format!("TreeDepth,PID,ImageFileName,Path\n0,8,a.exe,{written}\n"));
        assert_eq!(found.records[0].get(Path), Some(path));
    }
}

#[test]
fn a_virustotal_report_in_a_list_keeps_its_own_counts() {
    let (a, b) = ("a".repeat(64), "b".repeat(64));
    let reports = json!([{"attributes": {"sha256": a, "last_analysis_stats": {"malicious": 0}}},
        {"attributes": {"sha256": b, "last_analysis_stats": {"malicious": 40, "undetected": 9}}}]);
    for key in ["data", "results"] {
        assert_eq!(
            found(json!({key: reports}).to_string()).show(&[Sha256, Outcome]),
            [format!("reputation|{a}|"), format!("reputation|{b}|malicious")]
        );
    }
}

#[test]
fn amcache_in_both_layouts_has_no_hash_of_a_large_file() {
    let sha1 = "a".repeat(40);
    for (time, size) in [("FileKeyLastWriteTimestamp", "Size"), ("FileIDLastWriteTimestamp", "FileSize")] {
        let row = |bytes| format!("2024-03-01 10:00:00,{sha1},c:\\a.exe,{bytes}\n");
        let found = found(format!("{time},SHA1,FullPath,{size}\n{}{}", row(31_457_280), row(31_457_281)));
        assert_eq!(found.show(&[Sha1]), [format!("amcache|{sha1}"), "amcache|".into()]);
        assert_eq!(found.time(0), "2024-03-01T10:00:00Z");
    }
}

#[test]
fn the_start_of_a_calendar_is_no_time() {
    for never in ["1601-01-01 00:00:00", "0001-01-01T00:00:00Z"] {
        let found = found(format!("CacheEntryPosition,Path,LastModifiedTimeUTC\n0,C:\\a.exe,{never}\n"));
        assert_eq!((found.time(0), found.notes()), Default::default());
    }
}
