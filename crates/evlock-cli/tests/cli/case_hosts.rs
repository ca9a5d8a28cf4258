//! What reports say of a Windows or a Linux host: whole records, counts, order, identity, and absences that logs must span.

use serde_json::{Value, json};

use crate::{
    case_rules::{NOON, PATH, absence, coverage, event, judged, sysmon, with},
    workspace::{Workspace, each},
};

const AUTH: &str = "\
Dec 31 22:00:00 web sshd[1]: Server listening on 0.0.0.0 port 22.
Dec 31 23:00:00 web sshd[2]: Invalid user test from 203.0.113.9 port 4
Dec 31 23:00:01 web sshd[2]: Failed password for invalid user test from 203.0.113.9 port 4 ssh2
Dec 31 23:10:00 web sshd[3]: Failed password for ann from 198.51.100.7 port 5 ssh2
Dec 31 23:10:09 web sshd[3]: message repeated 11 times: [ Failed password for ann from 198.51.100.7 port 5 ssh2]
Dec 31 23:10:20 web sshd[4]: Accepted password for ann from 198.51.100.7 port 6 ssh2
Dec 31 23:10:20 web sshd[4]: pam_unix(sshd:session): session opened for user ann by (uid=0)
Dec 31 23:17:01 web CRON[5]: pam_unix(cron:session): session opened for user root by (uid=0)
Dec 31 23:20:00 web sudo:      ann : TTY=pts/0 ; PWD=/root ; USER=root ; COMMAND=/usr/sbin/useradd -m eve
Dec 31 23:20:01 web useradd[6]: new user: name=eve, UID=1002, GID=1002, home=/home/eve, shell=/bin/sh
Dec 31 23:21:00 web usermod[7]: add 'eve' to group 'sudo'
Jan  1 01:00:00 web sshd[8]: Accepted publickey for bob from 10.0.0.8 port 7 ssh2
";
const COVERAGE: &str = "host,kind,from,until\nweb,logon,2025-01-01T00:00:00Z,2027-01-01T00:00:00Z\nweb,executed,2025-01-01T00:00:00Z,2027-01-01T00:00:00Z\n";

/// Each line is a status and a claim.
#[track_caller]
pub fn hold(workspace: &Workspace, flags: &str, lines: &str) {
    let (statuses, claims): (Vec<_>, Vec<_>) =
        lines.trim().lines().map(|line| line.trim().split_once(' ').unwrap()).unzip();
    let period = "after: 2025-12-31T22:30:00Z, before: 2026-01-01T00:30:00Z";
    let listed = claims.iter().map(|claim| format!("- {{ {} }}\n", claim.replace("NIGHT", period)));
    workspace.write("claims.yml", listed.collect::<String>());
    let _ = std::fs::remove_dir_all(workspace.path("b"));
    let verdict =
        workspace.run(&format!("case run case --claims claims.yml --out b --format json {flags}")).json();
    for (claim, status) in verdict["claims"].as_array().unwrap().iter().zip(statuses) {
        assert_eq!(claim["status"], status, "{}: {}", claim["statement"], claim["reason"]);
    }
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn a_linux_hosts_sentences() {
    // The copy overlaps the log, and adds nothing to it.
    let copy = AUTH.lines().take(7).map(|line| line.to_owned() + "\n").collect::<String>();
    let workspace = Workspace::with(&[
        ("case/auth.log", AUTH),
        ("case/auth.bak", &copy),
        ("case/coverage.csv", COVERAGE),
    ]);
    hold(
        &workspace,
        "--year 2025 --timezone UTC",
        "supported type: logon, outcome: failure, user: ann, count: { exactly: 12 }
         unsupported type: logon, outcome: failure, user: ann, count: { at_least: 13 }
         supported type: logon, user: ann, count: 1
         supported type: logon, host: web, logon_type: ssh, count: { exactly: 2, distinct: user }
         supported type: logon, user: bob, after: 2026-01-01, before: 2026-01-01, logon_type: ssh, last: [logon_type]
         unsupported type: logon, user: bob, logon_type: ssh, first: [logon_type]
         supported type: logon, outcome: failure, user: ann, within: 15s, then: { type: logon, user: ann }
         unsupported type: logon, outcome: failure, user: ann, within: 5s, then: { type: logon, user: ann }
         unsupported type: logon, user: ann, then: { type: logon, outcome: failure, user: ann }
         supported type: logon, outcome: failure, user: ann, count: { at_least: 12 }, then: { type: logon, user: ann }
         unsupported type: logon, outcome: failure, logon_type: ssh, count: 13, then: { type: logon, outcome: failure, user: ann }
         unsupported type: logon, user: Ann
         supported type: privilege_use, user: ann, name: useradd, command_line: { contains: eve }
         supported type: file_present, path: /usr/sbin/useradd
         supported type: account_created, user: eve, then: { type: group_member_added, user: eve, group: sudo }
         supported type: record, where: { program: sshd, pid: 4 }, count: { exactly: 2 }
         refuted type: record, where: { program: sshd, pid: 4 }, count: { exactly: 1 }
         supported type: absent, of: logon, host: web, source_ip: 203.0.113.9, NIGHT
         supported type: absent, of: logon, host: web, user: root, NIGHT
         refuted type: absent, of: logon, outcome: failure, host: web, source_ip: 203.0.113.9, NIGHT
         unsupported type: absent, of: logon, host: web, user: root, after: 2025-12-30, before: 2026-01-01
         unsupported type: absent, of: executed, host: web, name: nmap, NIGHT
         supported type: absent, of: record, host: web, where: { program: passwd }, NIGHT
         unsupported type: absent, of: record, host: web, where: { programme: usermod }, NIGHT
         unverifiable type: executed, name: a, outcome: failure
         unverifiable type: logon, user: ann, count: { about: 3 }",
    );
    workspace.run("case run case --year 2025 --timezone UTC --out leads").exits(0);
    let card = workspace.read("leads/verdict.md");
    let places =
        ["At least 12", "ann logged on", "account of eve was created", "## Indicators", "198.51.100.7 | "]
            .map(|text| card.find(text).expect(text));
    assert!(places.is_sorted(), "{card}");
}

#[test]
fn a_year_comes_from_the_case_only_where_the_case_has_one() {
    let claim = "type: logon, user: ann, NIGHT";
    let workspace = Workspace::with(&[("case/auth.log", AUTH)]);
    hold(&workspace, "--timezone UTC", &format!("unsupported {claim}"));
    assert!(workspace.read("b/verdict.json").contains("no year"));
    for (day, status) in [("2025-06-01", "unsupported"), ("2025-12-31", "supported")] {
        workspace.write("case/other.csv", format!("time,event,query\n{day}T12:00:00Z,dns,a.example\n"));
        hold(&workspace, "--timezone UTC", &format!("{status} {claim}"));
    }
    assert!(workspace.read("b/transcript.txt").contains("assumed year 2025"));
}

#[test]
fn a_year_is_the_oldest_logs_and_is_never_guessed_for_another() {
    let logon = |day, user| {
        format!("{day} 12:00:00 web sshd[1]: Accepted password for {user} from 10.0.0.8 port 7 ssh2\n")
    };
    let claims = |user, statuses: [&str; 2]| {
        let claim = |status, year| {
            format!("{status} type: logon, user: {user}, after: {year}-01-01, before: {year}-12-31")
        };
        claim(statuses[0], 2025) + "\n" + &claim(statuses[1], 2026)
    };
    let (earlier, later) = (["supported", "unsupported"], ["unsupported", "supported"]);
    for [old, new] in
        [["auth.log.1", "auth.log"], ["auth.log.10", "auth.log.9"], ["secure-20251228", "secure"]]
    {
        let workspace = Workspace::with(&[
            (&format!("case/{old}"), &logon("Dec 20", "ann")),
            (&format!("case/{new}"), &logon("Jan  3", "bob")),
        ]);
        hold(
            &workspace,
            "--year 2025 --timezone UTC",
            &[claims("ann", earlier), claims("bob", later)].join("\n"),
        );
    }

    let workspace = Workspace::with(&[
        ("case/a/auth.log", &logon("Dec 20", "ann")),
        ("case/b/auth.log", &logon("Jan  3", "bob")),
    ]);
    hold(
        &workspace,
        "--year 2025 --timezone UTC",
        &[claims("ann", earlier), claims("bob", ["unsupported"; 2])].join("\n"),
    );
    workspace.run("case query case --year 2025").exits(0).says("either side of New Year");
    hold(&workspace, "--year 2025 --year 2025=b --timezone UTC", &claims("bob", earlier));
    hold(&workspace, "--year 2025 --year 2026=b/auth.log --timezone UTC", &claims("bob", later));
    workspace.run("case query case --year 2025 --year 2026=c").exits(2).says("no such file");

    let long = ["Feb  2", "Jul  2", "Nov  2"].map(|day| logon(day, "ann")).concat() + &logon("Feb  9", "bob");
    hold(&Workspace::with(&[("case/auth.log", &long)]), "--year 2025 --timezone UTC", &claims("bob", later));
}

#[test]
fn an_upper_bound_misses_no_line_without_a_year_and_no_run_under_sudo() {
    let sudo = |day| {
        format!("{day} 12:00:00 web sudo:  ann : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/id\n")
    };
    let workspace =
        Workspace::with(&[("case/auth.log.1", &sudo("Mar  1")), ("case/auth.log", &sudo("Mar  9"))]);
    for flags in ["", "--year 2025", "--year 2025=auth.log --year 2025=auth.log.1"] {
        hold(
            &workspace,
            flags,
            "supported type: executed, name: id, user: ann, count: { exactly: 2 }
             unsupported type: executed, name: id, count: { at_most: 1 }
             unsupported type: executed, name: id, user: root, count: { at_most: 1 }",
        );
    }
}

#[test]
fn a_hole_in_an_exports_numbers_breaks_it_in_any_order() {
    let logon = |number: &u8| {
        let event = json!({
            "EventID": 4624, "Channel": "Security", "Provider_Name": "Microsoft-Windows-Security-Auditing", "Computer": "web",
            "EventRecordID": number, "TimeCreated": format!("2025-12-31T{number:02}:00:00Z"), "TargetUserName": "bob", "LogonType": 3,
        });
        format!("{event}\n")
    };
    let claim = "type: absent, of: logon, host: web, user: ann, after: 2025-12-31T01:30:00Z, before: 2025-12-31T04:30:00Z";
    let workspace = Workspace::with(&[("case/coverage.csv", COVERAGE)]);
    for (numbers, status) in [
        (&[1, 2, 3, 4, 5, 9][..], "supported"),
        (&[5, 4, 3, 2, 1], "supported"),
        (&[2, 5, 1, 4, 3, 3], "supported"),
        (&[1, 2, 4, 5], "unsupported"),
        (&[5, 3, 1], "unsupported"),
    ] {
        workspace.write("case/security.jsonl", String::from_iter(numbers.iter().map(logon)));
        hold(&workspace, "", &format!("{status} {claim}"));
    }
    assert!(workspace.read("b/verdict.json").contains("record numbers have holes"));
}

#[test]
fn rotated_logs_span_a_period_unless_one_is_missing() {
    let lines = |hours: [u8; 2]| {
        hours.map(|hour| format!("2025-12-31T{hour:02}:00:00Z web sshd[1]: Accepted password for bob from 10.0.0.8 port 7 ssh2\n")).concat()
    };
    let workspace = Workspace::with(&[
        ("case/auth.log.2", &lines([1, 3])),
        ("case/auth.log", &lines([9, 11])),
        ("case/coverage.csv", COVERAGE),
    ]);
    let claim = "type: absent, of: logon, host: web, user: ann, after: 2025-12-31T02:00:00Z, before: 2025-12-31T10:00:00Z";
    hold(&workspace, "", &format!("unsupported {claim}"));
    workspace.write("case/auth.log.1", lines([5, 7]));
    workspace.write("case/a.lnk", "L\0\0\0\x01");
    hold(&workspace, "", &format!("supported {claim}"));
}

#[test]
fn a_search_sees_every_field_and_sums_them_up() {
    // `Write-Output marker`, as PowerShell takes it.
    let encoded = json!({ "Image": PATH, "CommandLine": "powershell -enc VwByAGkAdABlAC0ATwB1AHQAcAB1AHQAIABtAGEAcgBrAGUAcgA=" });
    let failure = |user| {
        event(
            "Security",
            4625,
            NOON,
            json!({ "TargetUserName": user, "WorkstationName": "kali", "SubStatus": "0xc000006a" }),
        )
    };
    let workspace = Workspace::with(&[(
        "case/a.jsonl",
        &[sysmon(1, encoded), failure("ann"), failure("bob"), failure("ann")].concat(),
    )]);
    workspace.run("case query case marker").says("decoded_command=Write-Output marker");
    workspace.run("case query case --any 0xc000006a --any marker").says("4 records");
    workspace
        .run("case query case --field user=bob --field user=kim --where WorkstationName=kali")
        .says("1 record");
    let totals = workspace.run("case query case --count-by TargetUserName --format json").json();
    assert_eq!(totals, json!([{ "value": "ann", "records": 2 }, { "value": "bob", "records": 1 }]));
    let overview = workspace.run("case query case --overview --format json").json();
    assert_eq!((&overview["hosts"][0][1], &overview["logs"][1]["name"]), (&json!(4), &json!("Security")));
    hold(
        &workspace,
        "",
        "supported type: record, where: { EventID: 4625, Event.EventData.SubStatus: 0xc000006a }, count: 3
         unsupported type: record, where: { WorkstationName: kal }
         supported type: record, where: { decoded_command: { contains: marker } }",
    );
}

#[test]
fn an_account_is_known_by_its_id_and_a_session_by_its_end() {
    let at = |time: &str| format!("2026-03-02T{time}Z");
    let logon = |id, time, name| {
        event(
            "Security",
            id,
            &at(time),
            json!({ "TargetUserName": name, "TargetUserSid": "S-1-5-21-7-1001", "TargetLogonId": "0x9", "LogonType": 10 }),
        )
    };
    let as_system = sysmon(1, json!({ "Image": PATH, "User": r"AUTORITE NT\Système" }));
    let earlier = event(
        "Security",
        4624,
        "2026-03-01T12:00:00Z",
        json!({ "TargetUserName": "ann", "TargetUserSid": "S-1-5-21-7-1001" }),
    );
    let files = [
        coverage("logon"),
        earlier + &logon(4624, "09:00:00", "backup") + &logon(4634, "09:31:00", "backup") + &as_system,
    ];
    let session = json!({ "type": "logon", "user": "S-1-5-21-7-1001", "logon_type": "rdp" });
    let claims = json!([
        { "type": "executed", "path": PATH, "user": "SYSTEM" },
        with(&session, json!({ "duration": { "at_least": "30m" } })),
        with(&session, json!({ "duration": { "at_most": "30m" } })),
        absence("logon", json!({ "user": "ann" })),
    ]);
    assert_eq!(
        each(&judged(&files, claims).into(), "status"),
        ["supported", "supported", "unsupported", "unsupported"]
    );
}

#[test]
fn a_connection_gets_its_name_from_a_look_up_and_never_from_a_reverse_one() {
    let look_up = |name, time| {
        event(
            "Sysmon",
            22,
            time,
            json!({ "QueryName": name, "QueryStatus": "0", "QueryResults": "::ffff:203.0.113.9;" }),
        )
    };
    let connection = sysmon(
        3,
        json!({ "Protocol": "tcp", "DestinationIp": "203.0.113.9", "DestinationHostname": "bank.example" }),
    );
    let claims = || {
        Value::from_iter(
            ["a.example", "bank.example"].map(|domain| json!({ "type": "connected", "domain": domain })),
        )
    };
    let just_before = look_up("a.example", "2026-03-02T11:59:58Z");
    for (asked, status) in [
        (just_before.clone(), "supported"),
        (just_before + &look_up("b.example", "2026-03-02T11:59:59Z"), "unsupported"),
        (look_up("a.example", "2026-03-02T12:00:01Z"), "unsupported"),
    ] {
        assert_eq!(each(&judged(&[asked + &connection], claims()).into(), "status"), [status, "unsupported"]);
    }
}

#[test]
fn what_may_be_the_thing_under_another_name_keeps_an_absence_in_doubt() {
    let security = |id, data| event("Security", id, NOON, data);
    let start = |line: &str| sysmon(1, json!({ "Image": r"C:\cmd.exe", "CommandLine": line }));
    let added = security(
        4728,
        json!({ "TargetUserName": "Domain Admins", "TargetDomainName": "CORP", "MemberSid": "S-1-5-21-7-1001" }),
    );
    let renamed = security(4781, json!({ "OldTargetUserName": "eve", "NewTargetUserName": "svc" }))
        + &security(4624, json!({ "TargetUserName": "svc" }));
    let unaudited =
        event("Security", 4719, "2026-03-01T12:00:00Z", json!({ "AuditPolicyChanges": "%%8448" }));
    for (of, subject, file) in [
        ("group_member_added", json!({ "group": "S-1-5-21-7-512" }), added),
        ("logon", json!({ "user": "eve" }), renamed),
        ("logon", json!({ "user": "eve" }), unaudited),
        ("account_created", json!({ "user": "eve" }), start("net user eve /add")),
        (
            "executed",
            json!({ "command_line": { "contains": "vssadmin list" } }),
            start("\"vssadmin.exe\"  list"),
        ),
        ("executed", json!({ "name": "marker" }), start("pwsh -e bQBhAHIAawBlAHIA")),
    ] {
        let claims = json!([absence(of, subject)]);
        assert_eq!(judged(&[coverage(of)], claims.clone())[0]["status"], "supported", "{claims}");
        assert_eq!(judged(&[coverage(of), file], claims.clone())[0]["status"], "unsupported", "{claims}");
    }
}

#[test]
fn no_record_is_denied_by_any_of_its_values() {
    let workspace = Workspace::with(&[("case/auth.log", AUTH), ("case/coverage.csv", COVERAGE)]);
    let flags = "--year 2025 --timezone UTC";
    let records = workspace.run(&format!("case query case --limit 0 --format json --after 2025-12-31T22:30:00Z --before 2026-01-01T00:30:00Z {flags}")).json();
    let denial = json!({ "type": "absent", "of": "record", "host": "web", "after": "2025-12-31T22:30:00Z", "before": "2026-01-01T00:30:00Z" });
    let mut claims = Vec::new();
    for (name, values) in
        records.as_array().unwrap().iter().flat_map(|record| record["source_fields"].as_object().unwrap())
    {
        let value = values[0].as_str().unwrap();
        for condition in
            [json!(value), json!(value.to_uppercase()), json!({ "contains": &value[value.len() / 2..] })]
        {
            claims.push(with(&denial, json!({ "where": { name: condition } })));
        }
    }
    workspace.write("claims.json", Value::from(claims).to_string());
    let statuses = workspace.run(&format!("case run case --claims claims.json --format json {flags}")).json();
    let statuses = each(&statuses["claims"], "status");
    assert!(statuses.len() > 100 && statuses.iter().all(|status| *status != "supported"), "{statuses:?}");
}

#[test]
fn sigma_reads_wildcards_dashes_and_offsets_as_pysigma_does() {
    let rules = [
        ("startswith", "'x /? a'", true),
        ("endswith", "'*-b Y*='", true),
        ("endswith", "'x*-b'", false),
        ("windash|contains", "' -q a'", true),
        ("windash|contains", "'a/b'", false),
        ("windash|contains|all", "['/q*', /b]", true),
        ("base64offset|contains", "apple", true),
        ("base64offset|contains", "pple_", true),
        ("base64offset|contains", "apply", false),
    ];
    let workspace = Workspace::with(&[
        ("case/a.jsonl", &sysmon(1, json!({ "Image": PATH, "CommandLine": "x /q a-b -b YXBwbGVfdGFpbA==" }))),
        ("case/auth.log", AUTH),
        (
            "rules/ssh.yml",
            "title: rule-ssh\nlogsource: {product: linux, service: sshd}\ndetection: {words: [invalid user], condition: words}",
        ),
    ]);
    for (number, (modifiers, value, _)) in rules.iter().enumerate() {
        let source = "logsource: {product: windows, category: process_creation}";
        workspace.write(&format!("rules/{number}.yml"), format!("title: rule-{number}\n{source}\ndetection:\n  one:\n    CommandLine|{modifiers}: {value}\n  condition: one"));
    }
    let matched = workspace.run("case run case --sigma rules --format json").json()["claims"].to_string();
    assert!(matched.contains("rule-ssh"));
    for (number, rule) in rules.iter().enumerate() {
        assert_eq!(matched.contains(&format!("rule-{number}")), rule.2, "{rule:?}");
    }
}

#[test]
fn a_whole_records_secrets_reach_neither_a_search_nor_a_proposer() {
    let table =
        "timestamp,host,event,image,password\n2026-03-02T09:00:00Z,WS-1,process_start,a.exe,Hunter2Hunter2\n";
    let workspace = Workspace::with(&[("case/a.csv", table)]);
    workspace.run("case query case --format json").says("password").never_says("Hunter2");
    workspace.shell("$EVLOCK case run case --model m --proposer 'cat >request; echo []'");
    let request = workspace.read("request");
    assert!(request.contains("a.exe") && !request.contains("Hunter2"), "{request}");
}

#[test]
fn two_records_of_one_logoff_are_not_two_logoffs() {
    let event = |id: u32| {
        format!(
            r#"{{"EventID": {id}, "Channel": "Security", "SourceName": "Microsoft-Windows-Security-Auditing", "Hostname": "ws", "EventTime": "2026-01-01T00:00:00Z", "TargetUserName": "ann"}}"#
        )
    };
    hold(
        &Workspace::with(&[("case/security.jsonl", &[event(4647), event(4634)].join("\n"))]),
        "",
        "unsupported type: logoff, user: ann, count: { at_least: 2 }
         supported type: logoff, user: ann, count: { at_least: 1 }
         supported type: logoff, user: ann, where: { EventID: 4634 }, count: 1",
    );
}
