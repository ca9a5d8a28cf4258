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

#[test]
fn a_flat_events_process_id_may_be_its_loggers() {
    let nxlog = json!({"SourceName": "Microsoft-Windows-Security-Auditing", "EventID": 5156, "Direction": "%%14593",
        "ProcessID": 4, "ThreadID": 8});
    let powershell =
        json!({"ProviderName": "Microsoft-Windows-Sysmon", "Id": 1, "ProcessId": 4, "ThreadId": 8});
    let both = json!({"SourceName": "Microsoft-Windows-Sysmon", "EventID": 1, "ProcessId": 9, "ThreadID": 8});
    assert_eq!(
        found(format!("{nxlog}\n{powershell}\n{both}")).show(&[Pid]),
        ["connection|", "process_start|", "process_start|9"]
    );
}

#[test]
fn suricata_ports_names_and_dropped_flows() {
    for (kind, body, expected) in [
        (
            "http",
            json!({"hostname": "a.example", "http_port": 8081, "url": "/x"}),
            "request|a.example|http://a.example:8081/x|",
        ),
        ("quic", json!({"sni": "a.example"}), "other|a.example||"),
        ("flow", json!({"action": "drop", "pkts_toclient": 0}), "connection|||blocked"),
        ("flow", json!({"action": "drop", "pkts_toclient": 9}), "connection|||"),
    ] {
        let event = json!({"timestamp": "2024-03-01T10:00:00Z", "event_type": kind, kind: body});
        assert_eq!(found(event.to_string()).show(&[Domain, Url, Outcome]), [expected]);
    }
}

#[test]
fn the_hash_of_a_part_that_zeek_saw_is_no_files() {
    let file =
        json!({"ts": 1709287200, "fuid": "F", "seen_bytes": 5, "total_bytes": 9, "md5": "a".repeat(32)});
    assert_eq!(found(file.to_string()).show(&[Md5, Outcome]), ["transfer||partial"]);
}

#[test]
fn a_udp_listing_of_ss_shows_no_handshake() {
    let listing = "State Recv-Q Send-Q Local Address:Port Peer Address:Port\n\
        ESTAB 0 0 10.0.0.1:5000 192.0.2.1:123\nUNCONN 0 0 0.0.0.0:68 0.0.0.0:*\n";
    assert_eq!(found(listing).show(&[Protocol, Outcome]), ["connection|udp|"; 2]);
}

#[test]
fn a_virustotal_report_on_a_link_is_no_request_for_it() {
    let report =
        json!({"response_code": 1, "scan_id": "a-1", "url": "http://a.example/", "positives": 0, "total": 9});
    assert_eq!(found(report.to_string()).show(&[Outcome]), ["other|"]);
}
