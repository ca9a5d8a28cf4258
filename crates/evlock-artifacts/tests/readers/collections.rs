//! Whose files a collection holds, and in which zone; and what collectors and shippers export.

use evlock_artifacts::{Field::*, Kind, Options};

use crate::{Found, found, found_in, registry::system, source, survives_damage, tarred};

const FIREWALL: &[u8] = b"#Software: Microsoft Windows Firewall\n#Time Format: Local\n\
    #Fields: date time action protocol src-ip dst-ip src-port dst-port size path\n\
    2026-01-02 09:00:00 DROP TCP 10.0.0.5 203.0.113.9 5 443 0 SEND\n\
    2026-07-02 09:00:00 DROP TCP 10.0.0.5 203.0.113.9 5 443 0 SEND\n";

fn of_kind(mut found: Found, kind: Kind) -> Found {
    found.records.retain(|record| record.kind == kind);
    found
}

#[test]
fn a_windows_collection_has_its_hives_name_and_zone() {
    for (hive, log) in [
        ("one/C/Windows/System32/config/SYSTEM", "one/C/Windows/pfirewall.log"),
        (
            "uploads/ntfs/%5C%5C.%5CC%3A/Windows/System32/config/SYSTEM",
            "uploads/auto/C%3A/Windows/pfirewall.log",
        ),
    ] {
        let mut source = source(tarred(&[(hive, &system()), (log, FIREWALL)]));
        let read = |source: &_| of_kind(found_in(source, Options::default()), Kind::Connection);
        assert_eq!(read(&source).show(&[Host]), ["connection|WS-17"; 2]);
        assert_eq!(
            [0, 1].map(|index| read(&source).time(index)),
            ["2026-01-02T08:00:00Z", "2026-07-02T07:00:00Z"]
        );
        source.origin.declared_host = Some("victim".into());
        assert_eq!(read(&source).show(&[Host]), ["connection|"; 2]);
    }
    let apart = found(tarred(&[
        ("one/C/Windows/System32/config/SYSTEM", &system()),
        ("two/pfirewall.log", FIREWALL),
    ]));
    assert_eq!(of_kind(apart, Kind::Connection).show(&[Host]), ["connection|"; 2]);
}

#[test]
fn a_linux_collection_gives_its_zone_only_to_its_own_lines() {
    let line = |host| {
        format!("Mar  2 09:00:00 {host} sshd[1]: Accepted password for ann from 203.0.113.9 port 1 ssh2\n")
    };
    let archive = tarred(&[
        ("./[root]/etc/hostname", b"web\n"),
        ("./[root]/etc/timezone", b"Etc/UTC\n"),
        ("./[root]/etc/localtime", b"-> /usr/share/zoneinfo/Asia/Tokyo"),
        ("./[root]/var/log/auth.log", (line("web") + &line("db")).as_bytes()),
        ("./[root]/root/.bash_history", b"id\n"),
        (
            "./[root]/home/ann/export.csv",
            b"timestamp,event,process\n2026-03-02T09:00:00Z,process_start,a.exe\n",
        ),
    ]);
    let mut options = Options::default();
    options.year = Some(2026);
    let found = found_in(&source(&archive), options);
    assert_eq!(found.show(&[Host])[2..], ["logon|web", "logon|db", "script|web", "process_start|"]);
    assert_eq!(
        (found.time(2), found.records[3].time.unwrap().has_zone),
        ("2026-03-02T00:00:00Z".into(), false)
    );
    assert_eq!(crate::found(&archive[..archive.len() - 1520]).lost(), 1);
    survives_damage("uac.tar", &archive);
}

#[test]
fn velociraptors_results_are_of_its_client() {
    let found = found(tarred(&[
        ("client_info.json", br#"{"Hostname": "WS-17", "Fqdn": "ws-17.corp.example"}"#),
        ("results/a.json", br#"{"Executable":"A.EXE","LastRunTimes":["2026-03-02T09:00:00Z","2026-03-01T09:00:00Z"],"RunCount":2,"PrefetchFileName":"A.EXE-1.pf"}"#),
        ("results/b.json", br#"{"Pid":7,"Ppid":4,"Name":"a.exe","CommandLine":"a","Exe":"C:\\a.exe","Username":"ann"}"#),
        ("results/c.json", br#"{"Pid":7,"Name":"a.exe","Type":"TCP","Status":"ESTAB","Laddr.IP":"10.0.0.5","Laddr.Port":50000,"Raddr.IP":"203.0.113.9","Raddr.Port":443}"#),
        ("results/d.json", br#"{"State":"Stopped","Name":"a","StartMode":"Manual","PathName":"C:\\a.exe -s"}"#),
    ]));
    assert!(found.records.iter().all(|record| record.get(Host) == Some("ws-17.corp.example")));
    assert_eq!(
        found.show(&[Name, Outcome, Ip])[1..],
        [
            "prefetch|A.EXE||",
            "prefetch|A.EXE||",
            "process|a.exe||",
            "connection|a.exe|established|203.0.113.9",
            "service_installed|a.exe|on_demand|"
        ]
    );
}

#[test]
fn autoruns_proves_only_entries_that_are_on_and_start_by_themselves() {
    let found = found(
        "Time,Entry Location,Entry,Enabled,Category,Profile,Image Path,Launch String\n\
         20200101-000000,HKLM\\SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Run,,,Logon,System-wide,,\n\
         20200101-000000,HKLM\\SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Run,a,enabled,Logon,System-wide,c:\\a.exe,a\n\
         20200101-000000,HKLM\\SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Run,b,disabled,Logon,System-wide,c:\\b.exe,b\n\
         20200101-000000,Task Scheduler,\\c,enabled,Tasks,System-wide,c:\\c.exe,c\n",
    );
    assert_eq!(
        found.show(&[Name, Outcome]),
        [
            "other||routine",
            "registry_set|a.exe|run_key",
            "registry_set|b.exe|disabled",
            "task_created|c.exe|unknown"
        ]
    );
    assert!(found.readings[0].is_partial && found.records.iter().all(|record| record.time.is_none()));
}

#[test]
fn a_rendered_message_gives_its_events_data_unless_a_value_poses_as_a_label() {
    let logon = "An account was successfully logged on.\n\nSubject:\n\tSecurity ID:\t\tSYSTEM\n\tAccount Name:\t\tWS-17$\n\n\
        Logon Information:\n\tLogon Type:\t\t10\n\nNew Logon:\n\tSecurity ID:\t\tCORP\\ann\n\tAccount Name:\t\tann\n\tAccount Domain:\t\tCORP\n\n\
        Network Information:\n\tSource Network Address:\t203.0.113.9\n\nThis event is generated when a logon session is created.";
    let row = |day, id, message: &str| {
        format!(
            "Audit Success,{day}/2026 9:00:00 AM,Microsoft-Windows-Security-Auditing,{id},Logon,\"{message}\"\n"
        )
    };
    let rows = [row("3/2", 4624, logon), row("3/14", 4776, "Der Computer hat versucht.\n\nFehlercode:\t0x0")];
    let viewer = found("Keywords,Date and Time,Source,Event ID,Task Category\n".to_owned() + &rows.concat());
    let fields = [User, UserId, Ip, LogonType, Outcome];
    assert_eq!(viewer.show(&fields), [r"logon|CORP\ann||203.0.113.9|10|accepted", "authentication|||||"]);
    assert_eq!(viewer.time(0), "2026-03-02T09:00:00Z");

    let event = |provider, id, message: &str| {
        let time = "/Date(1772442000000)/";
        found(serde_json::json!([{ "Id": id, "ProviderName": provider, "MachineName": "WS-17", "TimeCreated": time, "Message": message }]).to_string())
    };
    assert_eq!(
        event("Microsoft-Windows-Security-Auditing", 4624, logon).show(&fields),
        viewer.show(&fields)[..1]
    );
    let start = |command| {
        event(
            "Microsoft-Windows-Sysmon",
            1,
            &format!(
                "Process Create:\r\nImage: C:\\a.exe\r\nCommandLine: {command}\r\nParentImage: C:\\b.exe"
            ),
        )
    };
    assert_eq!(start("a").show(&[Path, ParentName]), [r"process_start|C:\a.exe|b.exe"]);
    assert_eq!(start("a\r\nParentImage: C:\\forged.exe\r\nRest:").records[0].kind, Kind::Other);
}

#[test]
fn shippers_documents_pass_the_mappings_of_their_logs() {
    let wazuh = found(
        r#"{"agent":{"id":"1","name":"a"},"manager":{"name":"m"},"rule":{"id":"9"},"data":{"win":{"system":{"providerName":"Microsoft-Windows-Sysmon","eventID":"1","computer":"WS-17","systemTime":"2026-03-02T09:00:00Z"},"eventdata":{"image":"C:\\\\a.exe","commandLine":"\\\"a\\\" &amp; b"}}}}"#,
    );
    assert_eq!(wazuh.show(&[Host, Path, CommandLine]), [r#"process_start|WS-17|C:\a.exe|"a" & b"#]);
    assert!(wazuh.readings[0].is_partial);
    let line = |shipped| {
        let message = "Mar  2 10:00:00 web sshd[1]: Accepted password for ann from 203.0.113.9 port 1 ssh2";
        found(
            serde_json::json!({ "@timestamp": shipped, "host": { "name": "relay" }, "message": message })
                .to_string(),
        )
    };
    assert_eq!(line("2026-03-02T09:00:01Z").show(&[Host, User]), ["logon|web|ann"]);
    // A line that was read long after it was written is not dated by that.
    assert_eq!(
        [line("2026-03-02T09:00:01Z").time(0), line("2026-03-09T09:00:01Z").time(0)],
        ["2026-03-02T09:00:01Z", ""]
    );
}
