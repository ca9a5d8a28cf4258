//! Records that look like proof and are not, and records that keep an absence in doubt.

use serde_json::{Value, json};

use crate::{
    case_rules::{HASH, NOON, PATH, absence, coverage, event, judged, mail, new_process, row, sysmon, with},
    workspace::{Workspace, each},
};

const IP: &str = "203.0.113.4";

#[track_caller]
fn is(status: &str, files: &[String], claim: &Value) -> Value {
    let judged = judged(files, json!([claim])).remove(0);
    assert_eq!(judged["status"], status, "{files:#?}{judged:#}");
    judged
}

fn at(time: &str) -> String {
    format!("2026-03-02T{time}Z")
}

fn start(image: &str, rest: Value) -> String {
    sysmon(1, with(&json!({ "Image": image }), rest))
}

fn zeek(rest: Value) -> String {
    let ends = json!({ "ts": 1772452800.0, "uid": "C1", "id.orig_h": "10.0.0.5", "id.resp_h": IP, "id.resp_p": 443 });
    with(&ends, rest).to_string() + "\n"
}

fn audit(seconds: u32, kind: &str, rest: &str) -> String {
    format!("node=WS-17 type={kind} msg=audit({}.000:{seconds}): {rest}\n", 1_772_452_800 + seconds)
}

fn execve(seconds: u32, rest: &str) -> String {
    audit(seconds, "SYSCALL", &format!("arch=c000003e syscall=59 success=yes uid=0 {rest}"))
}

fn service(start_type: &str) -> String {
    event("System", 7045, NOON, json!({ "ServiceName": "s", "ImagePath": PATH, "StartType": start_type }))
}

#[test]
fn a_mention_keeps_an_absence_in_doubt() {
    let (name, domain) = (json!({ "name": "x.exe" }), json!({ "domain": "a.example" }));
    let shell = |line: &str| start(r"C:\cmd.exe", json!({ "CommandLine": line }));
    let two_actions = "<Task><Actions><Exec><Command>a.exe</Command></Exec><Exec><Command>x.exe</Command></Exec></Actions></Task>";
    let for_another = json!({ "NewProcessName": PATH, "SubjectUserName": "ann", "TargetUserName": "admin" });
    let get = row("method=GET|url=http://a.example/x.exe|status_code=200");
    let cases = [
        ("executed", &json!({ "name": "y.bat" }), shell(r"cmd /c C:\t\Y.bat")),
        ("executed", &json!({ "name": "setup.bat" }), shell("cmd /c setup")),
        ("executed", &json!({ "path": r"C:\t\y.dll" }), shell("rundll32 y.dll,Start")),
        ("executed", &name, start(r"C:\p.exe", json!({ "OriginalFileName": "x.exe" }))),
        ("executed", &name, sysmon(3, json!({ "Image": PATH, "DestinationIp": IP }))),
        ("executed", &json!({ "name": "sh" }), execve(0, r#"comm="sh" exe="/usr/bin/dash""#)),
        ("executed", &json!({ "name": "x.exe", "user": "ann" }), event("Security", 4688, NOON, for_another)),
        ("executed", &json!({ "name": "caf\u{e9}.exe" }), start("C:\\cafe\u{301}.exe", json!({}))),
        ("executed", &json!({ "command_line": "x.exe -e A" }), shell("\"x.exe\"  -e A /s")),
        (
            "persistence",
            &name,
            event("Security", 4698, NOON, json!({ "TaskName": "t", "TaskContent": two_actions })),
        ),
        ("persistence", &name, sysmon(11, json!({ "TargetFilename": r"C:\Startup\x.exe" }))),
        ("persistence", &name, service("disabled")),
        ("persistence", &name, service("demand start")),
        (
            "file_present",
            &json!({ "sha256": HASH }),
            sysmon(7, json!({ "ImageLoaded": PATH, "Hashes": format!("SHA256={HASH}") })),
        ),
        (
            "file_present",
            &name,
            event("Sysmon", 11, "2026-03-01T12:00:00Z", json!({ "TargetFilename": PATH })),
        ),
        ("downloaded", &name, get.clone()),
        ("downloaded", &name, shell("curl -O http://a.example/x.exe")),
        ("visited", &domain, get),
        (
            "resolved",
            &domain,
            zeek(json!({ "trans_id": 1, "query": "b.example", "answers": ["a.example", IP] })),
        ),
        (
            "connected",
            &json!({ "domain": "a.example", "port": 8443 }),
            zeek(
                json!({ "method": "CONNECT", "host": "a.example", "uri": "a.example:8443", "status_code": 200 }),
            ),
        ),
    ];
    for (of, subject, file) in cases {
        let judged = is("unsupported", &[coverage(of), file], &absence(of, subject.clone()));
        assert!(judged.to_string().contains("not_excluded"), "{judged:#}");
    }
}

#[test]
fn unrelated_records_leave_an_absence_standing() {
    let elsewhere = r"C:\Other\x.exe";
    let mut files = vec![
        start(
            elsewhere,
            json!({ "CommandLine": format!("\"{elsewhere}\" prefix.exe"), "ParentImage": r"C:\word.exe" }),
        ),
        sysmon(
            3,
            json!({ "Image": elsewhere, "DestinationIp": "192.0.2.1", "DestinationHostname": "ba.example" }),
        ),
        row("host=WS-18|event=process_start|image=C:\\cmd.exe|command_line=cmd /c PATH"),
        row("event=download|status=complete|file_path=C:\\y.exe"),
    ];
    let denials = [
        ("executed", json!({ "path": PATH })),
        ("executed", json!({ "name": "y.exe" })),
        ("file_present", json!({ "path": PATH })),
        ("spawned", json!({ "name": "z.exe", "parent": "word.exe" })),
        ("connected", json!({ "name": "x.exe", "ip": IP })),
        ("resolved", json!({ "domain": "a.example" })),
    ];
    files.extend(["executed", "file_present", "connected", "resolved"].map(coverage));
    for claim in judged(&files, denials.map(|(of, subject)| absence(of, subject)).into()) {
        assert_eq!(claim["status"], "supported", "{claim:#}");
        assert!(claim["statement"].as_str().unwrap().contains("searched: "), "{claim:#}");
    }
}

#[test]
fn the_device_that_logged_traffic_does_not_hide_its_client() {
    let denial = |host| absence("resolved", json!({ "domain": "a.example", "host": host }));
    let hosts = ["WS-17", "DC01", "WS-18"];
    let workspace = Workspace::with(&[
        ("case/dns.csv", &row("host=DC01|event=dns|client_ip=10.0.0.5|query=a.example|rcode=NOERROR")),
        (
            "case/all.csv",
            "time,event,query\n2026-03-01T00:00:00Z,dns,b.example\n2026-03-04T00:00:00Z,dns,b.example\n",
        ),
        ("claims.json", &json!({ "claims": hosts.map(denial) }).to_string()),
    ]);
    hosts
        .iter()
        .for_each(|host| workspace.write(&format!("case/{host}"), coverage("dns").replace("WS-17", host)));
    let statuses =
        |flags| workspace.run(&format!("case run case --claims claims.json --format json {flags}")).json();
    assert_eq!(each(&statuses("")["claims"], "status"), ["unsupported"; 3]);
    let declared = statuses("--source-host WS-17=10.0.0.5");
    assert_eq!(each(&declared["claims"], "status"), ["unsupported", "unsupported", "supported"]);
}

#[test]
fn a_hosts_folder_does_not_make_another_address_its_own() {
    let flow = json!({ "ts": 1_772_445_600, "uid": "C1", "id.orig_h": "10.0.0.99", "id.resp_h": "203.0.113.9", "conn_state": "SF" });
    let claims = json!([{ "type": "connected", "host": "WS-17", "ip": "203.0.113.9" }]);
    let workspace =
        Workspace::with(&[("case/ws17/conn.log", &flow.to_string()), ("claims.json", &claims.to_string())]);
    let run = |flags| {
        workspace.run(&format!("case run case --claims claims.json --source-host WS-17=ws17 {flags}"))
    };
    run("").says("1 supported");
    run("--source-host WS-17=10.0.0.5").says("1 unsupported");
}

#[test]
fn a_netbios_name_may_be_the_longer_one() {
    let files = [
        coverage("executed").replace("WS-17", "FINANCE-WORKSTA"),
        row("host=FINANCE-WORKSTATION-17|event=process_start|image=PATH"),
    ];
    is("unsupported", &files, &absence("executed", json!({ "name": "x.exe", "host": "FINANCE-WORKSTA" })));
}

#[test]
fn coverage_must_be_on_and_of_the_whole_type() {
    let denial = |of| absence(of, json!({ "name": "x.exe" }));
    let saying = |name: &str, value: &str| {
        [coverage("executed")
            .replace("until\n", &format!("until,{name}\n"))
            .replace("Z\n", &format!("Z,{value}\n"))]
    };
    is("unsupported", &saying("enabled", "false"), &denial("executed"));
    is("unsupported", &saying("covered", "no"), &denial("executed"));
    is("supported", &saying("enabled", "true"), &denial("executed"));
    for (kind, of) in
        [("service_installed", "persistence"), ("amcache", "file_present"), ("process", "executed")]
    {
        is("unsupported", &[coverage(kind)], &denial(of));
    }
    let every_way = ["service_installed", "task_created", "registry_set", "wmi_binding"].map(coverage);
    is("supported", &every_way, &denial("persistence"));
    let by_proxy = is("supported", &[coverage("request")], &absence("connected", json!({ "ip": IP })));
    assert!(by_proxy["not_established"].to_string().contains("only connection records"), "{by_proxy:#}");
}

#[test]
fn a_value_with_one_reading_is_read_and_any_other_is_never_absent() {
    let logon = json!({ "TargetUserName": "ann", "TargetDomainName": "CORP", "IpAddress": IP });
    let mut files = vec![
        start(PATH, json!({ "CommandLine": "x.exe  -e" })),
        event("Security", 4624, NOON, logon),
        row("event=visit|url=https://xn--bcher-kva.example/a"),
        row("method=GET|url=https://a.example:8443/|status_code=200"),
        execve(0, r#"exe="/usr/bin/id""#),
        mail("spf=fail; dmarc=fail", "\nhttps://example.net/a\n"),
    ];
    let read = [
        json!({ "type": "executed", "name": "`x[.]exe`", "command_line": "x.exe -e" }),
        json!({ "type": "executed", "path": PATH.replace('\\', r"\\") }),
        json!({ "type": "executed", "name": "id", "user": "root" }),
        json!({ "type": "logon", "user": "CORP/ann", "source_ip": IP }),
        json!({ "type": "visited", "domain": "bücher[dot]example" }),
        json!({ "type": "visited", "url": "<hxxps[://]xn--bcher-kva(.)example/a>" }),
        json!({ "type": "connected", "domain": "a.example", "port": 8443 }),
        json!({ "type": "phishing_email", "sender": "\"The CEO\" <a@example.net>" }),
    ];
    for claim in judged(&files, read.into()) {
        assert_eq!(claim["status"], "supported", "{claim:#}");
    }
    files.extend(["executed", "logon"].map(coverage));
    let programs = [
        r"%USERPROFILE%\Downloads",
        r"~\y.exe",
        r"$env:TEMP\y.exe",
        r"C:\Users\<user>\y.exe",
        r"C:\Users\...\y.exe",
        "y.exe OR z.exe",
        "y and z",
        "y.exe/z.exe",
        "y -enc A",
    ];
    let mut vague = Vec::from(programs.map(|path| absence("executed", json!({ "path": path }))));
    vague.extend(["any", "Ann Smith"].map(|user| absence("logon", json!({ "user": user }))));
    for claim in judged(&files, vague.into()) {
        assert!(claim["reason"].as_str().unwrap().contains("placeholder"), "{claim:#}");
    }
}

#[test]
fn a_near_match_has_a_caveat_and_refutes_nothing() {
    let run = r"\Software\Microsoft\Windows\CurrentVersion\Run\x";
    let cases = [
        (
            "logon",
            json!({ "user": "ann@corp.other.example" }),
            row(r"event=login|result=accepted|user=CORP\ann"),
            "first labels",
        ),
        (
            "persistence",
            json!({ "target": format!("HKCU{run}") }),
            sysmon(13, json!({ "TargetObject": format!(r"HKU\S-1-5-21-7{run}"), "Details": PATH })),
            "whose HKCU",
        ),
        ("persistence", json!({ "target": "s" }), service("demand start"), "on demand"),
        (
            "executed",
            json!({ "path": PATH, "before": NOON }),
            event("Sysmon", 1, &at("12:00:00.482"), json!({ "Image": PATH })),
            "fraction of a second",
        ),
    ];
    for (of, subject, file, caveat) in cases {
        let all = judged(
            &[coverage(of), file],
            json!([with(&subject, json!({ "type": of })), absence(of, subject)]),
        );
        assert!(all[0]["not_established"].to_string().contains(caveat), "{:#}", all[0]);
        assert_eq!(each(&all.into(), "status"), ["supported", "unsupported"]);
    }
}

#[test]
fn a_record_may_reach_into_the_period() {
    let morning = json!({ "after": at("09:00:00"), "before": at("11:00:00") });
    let late = sysmon(3, json!({ "UtcTime": "2026-03-02 10:00:00.000", "DestinationIp": IP }));
    let long = zeek(json!({ "ts": 1772409000.0, "duration": 90000.0, "conn_state": "SF" }));
    let day =
        row("timestamp=|date=2026-03-02|timezone=UTC|event=connection|state=established|dst_ip=203.0.113.4");
    let subject = with(&morning, json!({ "ip": IP }));
    let until_a_day = row(
        "timestamp=2026-03-01T12:00:00Z|end=2026-03-02|timezone=UTC|state=established|dst_ip=203.0.113.4",
    );
    for file in [late.clone(), long, day.clone(), until_a_day] {
        let files = [coverage("connected"), file];
        is("unsupported", &files, &absence("connected", subject.clone()));
        is("unsupported", &files, &with(&subject, json!({ "type": "connected" })));
    }
    is("unsupported", &[late], &absence("connected", json!({ "ip": IP, "after": at("11:00:00") })));
    let (claim, day) = (json!({ "type": "connected", "ip": IP }), [day]);
    is("unsupported", &day, &with(&claim, json!({ "before": at("00:05:00") })));
    is("supported", &day, &with(&claim, json!({ "after": "2026-03-02", "before": "2026-03-02" })));
    let slow = [row("event=download|status=complete|file_path=PATH|end_time=2026-03-02T13:00:00Z")];
    for (status, before) in [("unsupported", "12:00:01"), ("supported", "13:00:00")] {
        is(status, &slow, &json!({ "type": "file_present", "path": PATH, "before": at(before) }));
    }
}

#[test]
fn another_record_can_take_a_proof_back() {
    let stream = |name: &str| {
        sysmon(15, json!({ "TargetFilename": format!("{PATH}{name}"), "Hash": format!("SHA256={HASH}") }))
    };
    let login = |seconds, kind, result: &str| {
        audit(
            seconds,
            kind,
            &format!(r#"pid=9 msg='op=PAM:authentication acct="bob" exe="/usr/sbin/sshd" res={result}'"#),
        )
    };
    let process = |time, path, pid, parent| new_process(&at(time), path, pid, parent);
    let family =
        process("08:00:00", r"C:\word.exe", "0x8", "0x4") + &process("10:00:00", PATH, "0x10", "0x8");
    let download = json!({ "type": "downloaded", "sha256": HASH });
    let (logon, spawned) = (
        json!({ "type": "logon", "user": "bob" }),
        json!({ "type": "spawned", "path": PATH, "parent": "word.exe" }),
    );
    let cases = [
        (&download, stream(""), stream(":hidden")),
        (
            &logon,
            login(0, "USER_AUTH", "failed") + &login(1, "USER_AUTH", "success"),
            login(2, "USER_LOGIN", "failed"),
        ),
        (&logon, login(1, "USER_AUTH", "success"), login(2, "USER_ACCT", "failed")),
        (
            &json!({ "type": "exfiltrated", "sha256": HASH, "ip": IP }),
            zeek(json!({ "fuid": "F", "is_orig": true, "seen_bytes": 9, "sha256": HASH })),
            zeek(json!({ "method": "POST", "host": "a.example", "uri": "/", "status_code": 403 })),
        ),
        (&spawned, family.clone(), event("Security", 4608, &at("09:00:00"), json!({}))),
        (&spawned, family, row("timestamp=2026-03-02T09:00:00Z|event=log_cleared")),
    ];
    for (claim, proof, other) in cases {
        is("supported", std::slice::from_ref(&proof), claim);
        is("unsupported", &[proof, other], claim);
    }
    let hidden = stream("") + &stream(":hidden");
    is("unsupported", std::slice::from_ref(&hidden), &absence("downloaded", json!({ "path": PATH })));
    is("supported", std::slice::from_ref(&hidden), &json!({ "type": "file_present", "sha256": HASH }));
    is("supported", &[hidden + &stream(":Zone.Identifier")], &download);
}

#[test]
fn an_audit_log_vouches_for_a_pid_only_briefly() {
    for (status, later) in [("supported", 2), ("unsupported", 3600)] {
        let log =
            execve(0, r#"pid=8 ppid=4 exe="/bin/sh""#) + &execve(later, r#"pid=9 ppid=8 exe="/bin/nc""#);
        is(status, &[log], &json!({ "type": "spawned", "name": "nc", "parent": "sh" }));
    }
}

#[test]
fn a_service_that_does_not_start_by_itself_is_never_said_to() {
    for start in ["disabled", "demand start", "Deaktiviert"] {
        let judged = is("unsupported", &[service(start)], &json!({ "type": "persistence", "path": PATH }));
        assert_eq!(judged["weaker_claim"]["type"], "service_installed");
    }
    let entry = is("supported", &[service("demand start")], &json!({ "type": "persistence", "target": "s" }));
    assert!(entry["statement"].as_str().unwrap().ends_with("to start on demand"), "{entry:#}");
}
