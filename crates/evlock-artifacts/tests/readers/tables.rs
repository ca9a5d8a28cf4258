use evlock_artifacts::{Field::*, Options, Rereader, parse_time};

use crate::{confirmed, found, found_in, source, utf16};

pub const PROCESSES: &str = "evidence_id,timestamp_utc,host,pid,ppid,process_name,command_line\n\
    P-1,2024-03-01 10:00:00,WS-17,40,4,C:\\Tmp\\a.exe,\"a.exe \"\"x, y\"\"\nz\"\n\
    P-2,2024-03-01 10:00:05,WS-17,44,40,b.exe,b.exe\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let titled = format!("\u{feff}Processes of WS-17\n\n{}\n,,,\n", PROCESSES.replace("host", "HOST"))
        .replace('\n', "\r\n");
    let semicolons = PROCESSES.replace(',', ";").replace("x; y", "x, y");
    let saved: [Vec<u8>; 5] = [
        PROCESSES.into(),
        utf16(&titled),
        titled.into(),
        semicolons.into(),
        PROCESSES.replace('\n', "\r").into(),
    ];
    for bytes in saved {
        let found = found(bytes);
        assert_eq!(
            found.show(&[Alias, Host, Name, ParentPid, CommandLine]),
            ["process|P-1|WS-17|a.exe|4|a.exe \"x, y\"\nz", "process|P-2|WS-17|b.exe|40|b.exe"]
        );
        assert_eq!((found.time(0).as_str(), found.notes().as_str()), ("2024-03-01T10:00:00Z", ""));
    }
}

#[test]
fn positions_are_stored_bytes_and_no_other_position_has_a_record() {
    let bytes = utf16("\u{feff}pid,process\r\n7,é.exe\r\n");
    let mut position = found(&bytes).records[0].position.clone();
    assert_eq!(bytes[position.bytes.start as usize..position.bytes.end as usize], utf16("7,é.exe"));
    position.bytes.start += 2;
    assert_eq!(Rereader::new(Options::default()).record(&source(&bytes), &position), Ok(None));
}

#[test]
fn an_attempt_is_never_read_as_established() {
    let found = found(
        "host,event,dest_ip,dest_port,domain,status\n\
        a,connection,203.0.113[.]9,443,,established\na,connection_attempt,203.0.113.9,443,,success\n\
        a,connection,203.0.113.9,443,,allowed\na,connection,203.0.113.9,443,,not established\n\
        a,connection_maybe,203.0.113.9,443,,established\na,dns_query,10.0.0.53,53,Evil.Example.,NXDOMAIN\n",
    );
    assert_eq!(
        found.show(&[Ip, Domain, Outcome]),
        [
            "connection|203.0.113.9||established",
            "connection|203.0.113.9||attempted",
            "connection|203.0.113.9||",
            "connection|203.0.113.9||attempted",
            "other|203.0.113.9||",
            "dns||evil.example|failed"
        ]
    );
    assert!(found.notes().contains("line 6: `connection_maybe`"), "{}", found.notes());
}

#[test]
fn a_browser_timeline_keeps_frames_and_unfinished_downloads_apart() {
    let found = found(
        "event,url,transition,file_name,process,status\nvisit,hxxps://bank.example@a[.]example/x,link,,,\n\
        visit,https://b.example/,AUTO_SUBFRAME,,,\nvisit,https://c.example/,link|server_redirect,,,\n\
        download_saved,https://a.example/i,,i.exe,chrome.exe,\ndownload,https://a.example/i,,i.exe,,cancelled\n\
        attachment_preview,,,i.pdf,,\n",
    );
    assert_eq!(
        found.show(&[Domain, Name, Outcome]),
        [
            "visit|a.example||top_level",
            "visit|b.example||subframe",
            "visit|c.example||redirect",
            "download|a.example|i.exe|complete",
            "download|a.example|i.exe|interrupted",
            "file_opened||i.pdf|"
        ]
    );
}

#[test]
fn a_process_row_takes_no_other_files_hash_and_no_denial() {
    let hash = "ab".repeat(32);
    let found = confirmed(format!(
        "pid,process,file,sha256,status\n1,reader.exe,i.pdf,{hash},running\n2,i.exe,,{hash},not observed\n\
        3,C:\\Users\\[REDACTED]\\i.exe,,,\n"
    ));
    assert_eq!(
        found.show(&[Name, Path, Sha256, Redacted]),
        ["process|reader.exe|||".into(), format!("other|i.exe||{hash}|"), "process|i.exe|||path".into()]
    );
}

#[test]
fn look_ups_and_known_file_lists() {
    let hash = "AB".repeat(16);
    let rows = format!(
        "hash,verdict,detections\n{hash},Malicious,\n{hash},not found,\n{hash},,1/70\n{hash},not malicious,\n"
    );
    assert_eq!(
        found(rows).show(&[Outcome]),
        ["reputation|malicious", "reputation|not_found", "reputation|suspicious", "reputation|clean"]
    );
    let list = found(format!("MD5,CRC32,FileName,ProductCode\n{hash},0,a.dll,1\n"));
    assert_eq!(list.show(&[Md5, Outcome]), [format!("reputation|{}|known_file", hash.to_lowercase())]);
}

#[test]
fn tools_tables() {
    let shimcache = found(
        "ControlSet,CacheEntryPosition,Path,LastModifiedTimeUTC,Executed\n1,0,C:\\a.exe,2024-03-01 10:00:00,Yes\n",
    );
    assert_eq!(shimcache.show(&[Name, Outcome]), ["shimcache|a.exe|"]);
    let sha1 = "a".repeat(40);
    let amcache = found(format!(
        "FileKeyLastWriteTimestamp,SHA1,FullPath,Name\n2024-03-01 10:00:00,{sha1},c:\\a.exe,A.exe\n"
    ));
    assert_eq!(amcache.show(&[Path, Sha1]), [format!("amcache|c:\\a.exe|{sha1}")]);
    let volatility = found(
        "TreeDepth,PID,PPID,ImageFileName,CreateTime,ExitTime\n0,8,4,invoice_march_,2024-03-01 10:00:00.000000 ,N/A\n",
    );
    assert_eq!(volatility.show(&[Name, NameCut]), ["process|invoice_march_|true"]);
    assert_eq!(volatility.readings[0].imported_from.as_deref(), Some("Volatility 3"));
    let tasklist = found("\"Image Name\",\"PID\",\"Mem Usage\"\n\"a.exe\",\"8\",\"1,024 K\"\n");
    assert_eq!(tasklist.show(&[Name, Pid]), ["process|a.exe|8"]);
    let coverage =
        found("host,kind,from,until\nWS-17,process_start,2024-03-01T00:00:00Z,2024-03-02T01:00:00+01:00\n");
    assert_eq!(coverage.show(&[Host, Target, Until]), ["coverage|WS-17|process_start|2024-03-02T00:00:00Z"]);
    let plaso = found(
        "datetime,timestamp_desc,message,parser\n2024-03-01T10:00:00Z,Last Time Executed,Prefetch [A.EXE] was executed,prefetch\n\
        2020-01-01T00:00:00Z,Creation Time,Volume,prefetch\n",
    );
    assert_eq!(plaso.show(&[Name]), ["prefetch|A.EXE", "other|"]);
    assert_eq!(plaso.readings[0].imported_from.as_deref(), Some("Plaso"));
}

#[test]
fn a_mapping_file_names_columns_words_and_the_date_order() {
    let mapping = b"columns: {Zeit: time, Programm: process, Art: event}\nwords: {gestartet: process_start}\ndate_order: day_first";
    let options = Options::new(Some(mapping), Some("Europe/Berlin")).unwrap();
    let found = found_in(&source("Zeit;Programm;Art\n01/02/2024 10:00;a.exe;Gestartet\n"), options);
    assert_eq!(
        (found.show(&[Name]), found.time(0)),
        (vec!["process_start|a.exe".into()], "2024-02-01T09:00:00Z".into())
    );
    assert!(Options::new(Some(b"columns: {a: nonsense}"), None).unwrap_err().contains("nonsense"));
    assert!(Options::new(None, Some("Mars/Olympus")).is_err());
}

#[test]
fn the_order_of_day_and_month_is_never_guessed() {
    let ambiguous = "time,pid,process\n01/02/2024 10:00,1,a\n";
    assert_eq!(found(ambiguous).time(0), "");
    assert!(found(ambiguous).notes().contains("line 2: a date may have"));
    assert_eq!(found(format!("{ambiguous}13/02/2024 10:00,2,b\n")).time(0), "2024-02-01T10:00:00Z");
}

#[test]
fn times_in_many_spellings() {
    let read = |text| parse_time(text, &Options::default()).map(|time| (time.at.to_string(), time.has_zone));
    for text in [
        "2024-03-15T14:30:00Z",
        "2024-03-15 16:30:00 +0200",
        "2024-03-15 14:30:00 UTC",
        "2024-03-15 15:30:00 GMT +0100",
        "Fri, 15 Mar 2024 07:30:00 -0700 (PDT)",
        "15/Mar/2024:14:30:00 +0000",
        "Fri Mar 15 10:30:00 EDT 2024",
        "1710513000",
        "1710513000000",
        "133549866000000000",
    ] {
        assert_eq!(read(text), Some(("2024-03-15T14:30:00Z".into(), true)), "{text}");
    }
    for text in [
        "2024-03-15 14:30",
        "3/15/2024 2:30:00 PM",
        "15.03.2024 14:30",
        "March 15th, 2024 at 2:30 pm",
        "45366.6041666667",
    ] {
        assert_eq!(read(text), Some(("2024-03-15T14:30:00Z".into(), false)), "{text}");
    }
    for text in ["Mar 15 14:30:00", "2024-02-30", "2024-03-15 14:30 CST", "14:30", "42", ""] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn a_look_up_among_connections_is_no_connection_and_a_sites_category_no_event() {
    let mixed = confirmed(
        "dest_ip,port,domain,status\n10.0.0.53,53,a.example,success\n192.0.2.1,443,a.example,success\n",
    );
    assert_eq!(mixed.show(&[Ip, Outcome]), ["dns||answered", "connection|192.0.2.1|established"]);
    let proxy =
        confirmed("method,url,query,category,result\nGET,http://a.example/,b.example,downloads,success\n");
    assert_eq!(proxy.show(&[Domain]), ["request|a.example"]);
}

#[test]
fn a_denial_in_any_column_takes_the_proof_away() {
    let (request, start) =
        (("method,url,status", "GET,http://a.example/,200"), ("event,process", "process_start,a.exe"));
    let (listed, download) =
        (("pid,process", "4,a.exe"), ("url,file_name,status", "http://a.example/,a.exe,complete"));
    for ((names, values), name, value, expected) in [
        (request, "verdict", "blocked", "request|"),
        (request, "act", "blocked", "request|"),
        (request, "fw", "DENIED", "request|"),
        (request, "policy_action", "not blocked", "request|succeeded"),
        (request, "category", "dropbox", "request|succeeded"),
        (start, "action_taken", "BlockedByPolicy", "other|"),
        (start, "was_prevented", "true", "other|"),
        (start, "was_prevented", "false", "process_start|"),
        (start, "signature_status", "not signed", "process_start|"),
        (listed, "execution_status", "not executed", "other|"),
        (listed, "observed", "no", "other|"),
        (download, "execution_status", "not executed", "download|complete"),
        (download, "direction", "upload", "download|"),
        (download, "status_code", "403", "download|"),
    ] {
        let table = format!("{names},{name}\n{values},{value}\n");
        assert_eq!(confirmed(&table).show(&[Outcome]), [expected], "{table}");
    }
}

#[test]
fn a_table_has_no_kind_until_the_user_confirms_one() {
    for (table, offered) in [
        ("pid,name,path\n4,a,/bin/a\n", "process"),
        ("Host,Location,Entry,ImagePath,Arguments\na,HKLM,Sync,C:\\a.exe,/q\n", "process"),
        ("timestamp,host,user,ip,status\n2026-03-02T12:00:00Z,vpn,ann,192.0.2.1,success\n", "logon"),
        ("Time,Category,Image Path\n2026-03-02T12:00:00Z,Logon,C:\\a.exe\n", "other"),
    ] {
        assert_eq!(found(table).show(&[]), ["other"], "{table}");
        assert_eq!(confirmed(table).show(&[]), [offered], "{table}");
    }
    assert_eq!(found("pid,ppid,name\n4,1,a\n0,1,stopped\n").show(&[]), ["process", "other"]);
    assert_eq!(found("pid,ppid,name,fd\n4,1,a,3\n").show(&[]), ["other"]);
}

#[test]
fn common_words_and_columns() {
    let hash = "ab".repeat(16);
    let wrapped =
        |key| format!(r#"{{"host": "a", "{key}": [{{"dest_ip": "192.0.2.1", "state": "established"}}]}}"#);
    for (table, expected) in [
        (format!("artifact,md5,reputation\na.exe,{hash},known_suspicious"), "reputation|a.exe|suspicious"),
        (format!("md5,malicious,suspicious,undetected\n{hash},41,0,20"), "reputation||malicious"),
        ("event,url,file\nlink_clicked,http://a.example/,".into(), "visit||top_level"),
        ("event,url,file\nhovered,http://a.example/,a.exe".into(), "other|a.exe|"),
        ("action,url,file\nfile_download,http://a.example/,a.exe".into(), "download|a.exe|"),
        ("action,url,file\nfile_download,http://a.example/,/tmp/a.exe".into(), "download|a.exe|complete"),
        ("action,url,file,status\nfile_download,http://a.example/,/tmp/a.exe,".into(), "download|a.exe|"),
        ("Visit Time,URL,Title,Visit Count\n,http://a.example/,A,1".into(), "visit||top_level"),
        ("Visit Time,URL,Title,Visit Count\n,http://a.example/,,1".into(), "visit||"),
        ("host,process_name,start_time,user\na,a.exe,,ann".into(), "process|a.exe|"),
        ("category,host,file\nExecution,a,a.exe".into(), "other|a.exe|"),
        ("qname,rcode\na.example,0".into(), "dns||answered"),
        ("qname,rcode\na.example,3".into(), "dns||failed"),
        (
            "method,url,status,action\nGET,http://a.example/,200,TCP_REFRESH_MODIFIED".into(),
            "request||succeeded",
        ),
        ("method,url,status,action\nGET,http://a.example/,200,TCP_DENIED_REPLY".into(), "request||blocked"),
        ("Last Modified,Last Update,Path,File Size,Exec Flag\n,,C:\\a.exe,,False".into(), "shimcache|a.exe|"),
        ("Name,Id,Path,StartTime\na,4,C:\\a.exe,".into(), "process|a.exe|"),
        ("\nImage Name:   a.exe\nPID:          4\nSession#:     1\n".into(), "process|a.exe|"),
        (wrapped("observations"), "connection||established"),
    ] {
        assert_eq!(confirmed(&table).show(&[Name, Outcome]), [expected], "{table}");
    }
    assert!(["claims", "blocked_connections"].iter().all(|key| confirmed(wrapped(key)).records.is_empty()));
}

#[test]
fn procmon_defender_and_netscan() {
    let procmon = "Time of Day,Process Name,PID,Operation,Path,Result,Detail\n,p.exe,4,Process Create,C:\\c.exe,SUCCESS,PID: 77\n";
    assert_eq!(
        confirmed(procmon).show(&[Path, Pid, ParentName, ParentPid]),
        ["process_start|C:\\c.exe|77|p.exe|4"]
    );
    let defender =
        "ActionType,FileName,FolderPath\nFileCreated,k.exe,C:\\t\\k.exe\nFileCreated,k.exe,C:\\t\n";
    assert_eq!(confirmed(defender).show(&[Path]), ["file_created|C:\\t\\k.exe"; 2]);
    assert_eq!(confirmed("Proto,ForeignAddr\nTCPv4,192.0.2.1\n").show(&[Protocol]), ["connection|tcp"]);
}

#[test]
fn a_period_and_a_split_time_keep_their_zones() {
    let coverage = found("host,kind,from,until\nWS-17,dns,2024-03-01T00:00:00Z,2024-03-02 00:00\n");
    assert_eq!(coverage.show(&[Until]), ["coverage|"]);
    let berlin = Options::new(None, Some("Europe/Berlin")).unwrap();
    let split = found_in(&source("date_utc,time,pid,process\n2024-03-01,10:00,4,a\n"), berlin);
    assert_eq!(split.time(0), "2024-03-01T10:00:00Z");
}

#[test]
fn a_column_that_the_mapping_file_leaves_out_is_named() {
    let notes = |mapping: &str| {
        let options = Options::new(Some(mapping.as_bytes()), None).unwrap();
        found_in(&source("Rechner;Programm;Aktion\nPC1;b.exe;blockiert\n"), options).notes()
    };
    assert!(notes("columns: {Rechner: host, Programm: process}").contains("under Aktion is not read"));
    assert!(!notes("columns: {Rechner: host, Programm: process, Aktion: ignore}").contains("Aktion"));
}

#[test]
fn a_list_of_indicators_shows_nothing_to_have_run() {
    assert_eq!(found("type,name,user\nprocess,a.exe,any\n").show(&[Name]), ["other|a.exe"]);
    assert_eq!(found("date,type,name,tlp\n2026-01-02,process,a.exe,red\n").show(&[Name]), ["other|a.exe"]);
    assert_eq!(found("host,type,name\nPC1,process,a.exe\n").show(&[Name]), ["process|a.exe"]);
}

#[test]
fn an_error_or_a_message_can_gainsay_a_row() {
    for (column, text, kind) in [
        ("error", "ACCESS_DENIED", "other"),
        ("failure_reason", "Invalid image", "other"),
        ("message", "a.exe was prevented from running.", "other"),
        ("error_code", "0", "process_start"),
        ("error", "", "process_start"),
        ("message", "It was not blocked; see blocked.txt", "process_start"),
    ] {
        let table = format!("host,event,process,{column}\nWS-17,process_start,a.exe,{text}\n");
        assert_eq!(found(table).show(&[]), [kind], "{text}");
    }
}

#[test]
fn defenders_hunting_tables() {
    let table = |names: &str, cells: &str| {
        found(format!("DeviceName,ActionType,{names},InitiatingProcessFileName\nws-17,{cells},p.exe\n"))
            .show(&[Name, ParentName, Domain, User, Outcome])
    };
    assert_eq!(table("FileName,ProcessId", "ProcessCreated,a.exe,9"), ["process_start|a.exe|p.exe|||"]);
    assert_eq!(
        table("RemoteIP,RemotePort,RemoteUrl", "ConnectionSuccess,192.0.2.1,443,a.example"),
        ["connection|p.exe||a.example||established"]
    );
    assert_eq!(
        table("LogonType,AccountDomain,AccountName,RemoteIP", "LogonSuccess,Network,corp,ann,192.0.2.1"),
        [r"logon||||corp\ann|accepted"]
    );
}
