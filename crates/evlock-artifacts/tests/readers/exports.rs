use evlock_artifacts::Field::*;
use serde_json::{Value, json};

use crate::{found, utf16};

const XML: &str = "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>\
    <Provider Name='Microsoft-Windows-Security-Auditing'/><EventID>4688</EventID><TimeCreated SystemTime='2026-03-02T09:00:00Z'/>\
    <Channel>Security</Channel><Computer>WS-1</Computer></System>\n<EventData><Data Name='NewProcessName'>C:\\a&amp;b.exe</Data>\
    <Data Name='SubjectUserName'>ann</Data></EventData></Event>";

#[test]
fn an_event_is_the_same_from_every_exporter() {
    let data = json!({ "NewProcessName": r"C:\a&b.exe", "SubjectUserName": "ann" });
    let winlog = json!({ "event_id": 4688, "provider_name": "Microsoft-Windows-Security-Auditing", "computer_name": "WS-1", "event_data": data });
    let hit = json!({ "_index": "w", "_source": { "@timestamp": "2026-03-02T09:00:00Z", "winlog": winlog } });
    let named = data.as_object().unwrap().iter().map(|(name, text)| json!({ "@Name": name, "#text": text }));
    let payload =
        json!({ "EventData": { "Data": Value::from_iter(named) } }).to_string().replace('"', "\"\"");
    let exports: [Vec<u8>; 7] = [
        format!("<?xml version='1.0'?><Events>{XML}</Events>").into(),
        utf16(&format!("\u{feff}{XML}")),
        format!("Mar  2 09:00:00 ws sysmon: {}\n", XML.replace('\n', "")).into(),
        hit.to_string().into(),
        json!({ "took": 1, "hits": { "hits": [hit] } }).to_string().into(),
        format!("TimeCreated,EventId,Provider,Channel,Computer,ChunkNumber,Payload\n2026-03-02 09:00:00,4688,Microsoft-Windows-Security-Auditing,Security,WS-1,0,\"{payload}\"\n").into(),
        "TIMESTAMP,Rule Title,Computer,Channel,event_id,Details\n2026-03-02 18:00:00.000 +09:00,Proc Exec,WS-1, Sec,4688.0,Proc: C:\\a&b.exe ¦ User: ann\n".into(),
    ];
    for bytes in exports {
        let found = found(&bytes);
        assert_eq!(
            found.show(&[Host, Path, User, Channel]),
            [r"process_start|WS-1|C:\a&b.exe|ann|Security"],
            "{}",
            String::from_utf8_lossy(&bytes)
        );
        assert!(found.time(0) == "2026-03-02T09:00:00Z" && found.records[0].time.unwrap().has_zone);
    }
}

#[test]
fn a_cut_or_deep_element_is_lost_and_hides_no_other() {
    let deep = format!("<Event>{}{}</Event>", "<a b='/>'>".repeat(100_000), "</a>".repeat(100_000));
    let found = found(format!("{}{XML}{deep}{XML}{}", &XML[..200], &XML[..200]));
    assert_eq!((found.records.len(), found.lost()), (2, 3));
}

#[test]
fn a_command_line_cannot_pose_as_hayabusas_field() {
    let row = "Timestamp,RuleTitle,Channel,EventID,Details\n,r,Sec,4688,Cmdline: a ¦ Proc: C:\\x.exe ¦ Proc: C:\\a.exe\n";
    assert_eq!(found(row).show(&[]), ["other"]);
}

#[test]
fn exports_and_files_that_tell_of_programs() {
    let task = "<Task xmlns='http://schemas.microsoft.com/windows/2004/02/mit/task'><Triggers><BootTrigger/></Triggers>\
        <Actions><Exec><Command>C:\\a.exe</Command></Exec></Actions></Task>";
    for (text, expected) in [
        (task, r"task_created|C:\a.exe|"),
        (
            "ExecutableName,RunCount,LastRun,PreviousRun0,FilesLoaded\nA.EXE,2,2026-03-02 09:00:00,2026-03-01 09:00:00,\"\\V\\B.DLL, \\V\\A.EXE\"\n",
            r"prefetch|\V\A.EXE| prefetch|\V\A.EXE|",
        ),
        (
            "EntryNumber,InUse,ParentPath,FileName\n8,False,.\\Temp,a.exe\n",
            r"file_entry|\VOLUME{}\Temp\a.exe|deleted file_deleted|\VOLUME{}\Temp\a.exe|",
        ),
        (
            "<86>1 2026-03-02T09:00:00Z web sudo 12 - [a b=\"\\]\"] ann : PWD=/ ; USER=root ; COMMAND=/bin/id\n",
            "process_start|/bin/id|",
        ),
    ] {
        assert_eq!(found(text).show(&[Path, Outcome]).join(" "), expected);
    }
}

#[test]
fn a_servers_logs_tell_who_came_to_it() {
    let access = "203.0.113.9 - - [02/Mar/2026:10:00:00 +0100] \"GET http://a.example/x HTTP/1.1\" 200 5 \"-\" \"a \\\"b\\\"\"\n";
    let iis = "#Fields: date time s-ip cs-uri-stem c-ip sc-status\n2026-03-02 09:00:00 10.0.0.5 /x 203.0.113.9 404\n#Fields: date time c-ip cs-uri-stem s-ip sc-status\n2026-03-02 09:00:00 1.1.1.1 /x 10.0.0.5 200\n";
    let firewall = "#Fields: date time action protocol src-ip dst-ip tcpflags path\n2026-03-02 09:00:00 DROP TCP 203.0.113.9 10.0.0.5 S RECEIVE\n\0\0";
    for (text, expected, lost) in [
        (access.into(), "request|203.0.113.9|http://a.example/x||served|inbound", 0),
        (
            format!("www.corp.example:443 {access}cut\n"),
            "request|203.0.113.9|http://a.example/x||served|inbound",
            1,
        ),
        (iis.into(), "request|203.0.113.9|/x||failed|inbound", 1),
        (firewall.to_owned(), "connection|203.0.113.9|||blocked|inbound", 0),
    ] {
        let found = found(&text);
        assert_eq!(
            (found.show(&[SourceIp, Target, Domain, Outcome, Direction]), found.lost()),
            (vec![expected.into()], lost)
        );
        assert_eq!(found.time(0), "2026-03-02T09:00:00Z");
    }
}

#[test]
fn hits_that_a_page_leaves_out_are_lost() {
    let hit = json!({ "_source": { "winlog": { "event_id": 1, "provider_name": "a" } } });
    let found = found(
        json!({ "hits": { "total": { "value": 5 }, "hits": [hit, { "fields": { "user": "eve" } }] } })
            .to_string(),
    );
    assert_eq!((found.records.len(), found.lost()), (2, 3));
}
