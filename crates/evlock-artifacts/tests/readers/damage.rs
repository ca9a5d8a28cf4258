use std::io::{Cursor, Write};

use evlock_artifacts::{Field::*, Options, parse_time};
use flate2::{Compression, write::GzEncoder};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{binary, confirmed, found, logs, mail, tables::PROCESSES, utf16, windows};

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn archives_within_archives_name_their_members() {
    let inner = zip(&[("ps.gz", &gzip(logs::PS))]);
    let found = found(zip(&[("a/inner.zip", &inner), ("notes.csv", b"Dear reader, hello")]));
    let members: Vec<_> =
        found.readings.iter().map(|reading| (reading.member.as_deref(), reading.format.as_deref())).collect();
    assert_eq!(members, [(Some("a/inner.zip!ps.gz"), Some("ps")), (Some("notes.csv"), None)]);
}

#[test]
fn nesting_has_a_limit() {
    assert!(found(gzip(gzip(gzip(gzip(gzip(logs::PS)))))).notes().contains("nested more than 4 deep"));
}

#[test]
fn a_cut_gzip_gives_its_whole_lines_only() {
    let packed = gzip("host,port,dest_ip\na,1,10.0.0.1\na,1,10.0.0.123\n");
    let found = confirmed(&packed[..packed.len() - 11]);
    assert_eq!((found.show(&[Ip]), found.lost()), (vec!["connection|10.0.0.1".into()], 1));
}

#[test]
fn a_damaged_row_hides_no_other() {
    let long = "x".repeat(5 << 20);
    let found = confirmed(format!("pid,process\n1,\"open\n2,b\n3,c,extra\n4\n5,\"e\"\n6,{long}\n7,g"));
    assert_eq!(found.show(&[Pid]), ["process|2", "process|5", "process|7"]);
    assert_eq!(found.lost(), 4);
    assert!(
        found.notes().starts_with("line 2: a quote is not closed within 500 lines\nline 4: "),
        "{}",
        found.notes()
    );
}

#[test]
fn a_cut_object_in_a_list_hides_no_other() {
    let found = confirmed(
        "[\n {\n  \"pid\": 1, \"name\": \"a\n {\n  \"pid\": 2, \"name\": \"b\"\n },\n {\n  \"pid\": 3",
    );
    assert_eq!((found.show(&[Pid]), found.lost()), (vec!["process|2".into()], 2));
}

fn samples() -> Vec<Vec<u8>> {
    let texts = [
        PROCESSES,
        logs::ZEEK,
        logs::AUDIT,
        logs::PS,
        logs::NETSTAT,
        logs::PROXY,
        logs::TREE,
        &mail::message(),
    ];
    let mut samples: Vec<Vec<u8>> =
        texts.iter().flat_map(|text| [text.as_bytes().to_vec(), utf16(text)]).collect();
    samples.extend([
        binary::pcap(),
        binary::pcapng(),
        binary::prefetch(),
        binary::compressed(&binary::prefetch()),
    ]);
    samples.extend([windows::evtx(1), gzip(logs::ZEEK), zip(&[("a", PROCESSES.as_bytes())])]);
    samples
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_damage_is_accounted_for(
        sample: Index,
        changes in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), prop::sample::select(&b"\n\r\",=#{} \0"[..])]), 0..6),
        cut: Option<Index>,
    ) {
        let mut bytes = sample.get(&samples()).clone();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let found = found(bytes);
        let mut positions: Vec<_> = found.records.iter().map(|record| &record.position).collect();
        positions.sort();
        positions.dedup();
        prop_assert_eq!(positions.len(), found.records.len());
        prop_assert!(!found.readings.is_empty());
    }

    #[test]
    fn a_time_that_is_read_reads_the_same_again(text in "[0-9]{1,19}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[ T][0-9:]{4,8}[ éZpm+0-9:.-]{0,7}") {
        let read = |text: &str| parse_time(text, &Options::default()).map(|time| time.at);
        let first = read(&text);
        prop_assert_eq!(first.and_then(|at| read(&at.to_string())), first);
    }
}

#[test]
fn a_wrapper_s_long_text_is_not_copied_into_each_row() {
    let rows = [r#"{"time":"2026-01-01T00:00:00Z","pid":1,"process":"a.exe","cmdline":"a"}"#; 50].join(",");
    for (host, list) in [("host", "exported"), ("hostIdentifier", "snapshot")] {
        let count = |name: &str| found(format!(r#"{{"{host}":"{name}","{list}":[{rows}]}}"#)).records.len();
        assert_eq!(count("pc"), 50);
        assert!(count(&"x".repeat(100_000)) <= 1);
    }
}

#[test]
fn lines_that_each_close_a_quote_and_open_another_are_lost_quickly() {
    let lines = "2026-01-01T00:00:00Z,a,b\",\"\n".repeat(20_000);
    let read = found(format!("time,host,process\n{lines}2026-01-01T00:00:00Z,a,b.exe\n"));
    assert_eq!((read.records.len(), read.lost()), (1, 20_000));
}

#[test]
fn a_joined_zeek_log_owes_nothing_to_the_separator_before_it() {
    let joined = "#separator \\x7c\n#fields|ts|a\n1|b\n#path\tdns\n#fields\tts\tquery\n2\ta.example\n";
    assert_eq!(found(joined).records[1].kind, evlock_artifacts::Kind::Dns);
}

#[test]
fn rows_of_a_second_table_are_lost_and_not_misread() {
    let (processes, files) = ("host,pid,process\na,4,a.exe\n", "host,size,file\na,9,b.exe\n");
    let below = confirmed(format!("{processes}{files}{}", processes.to_uppercase()));
    assert_eq!((below.show(&[Name]).join(" "), below.lost()), ("process|a.exe process|A.EXE".into(), 2));
    let above = confirmed(format!("{files}\n{processes}"));
    assert_eq!((above.show(&[Name]).join(" "), above.lost()), ("process|a.exe".into(), 1));
    assert_eq!(confirmed("host,user,process\nworkstation,system,cmd\n").records.len(), 1);
}

#[test]
fn a_task_with_no_pid_is_lost() {
    let found = found("Image Name: a.exe\nPID: 4\n\nImage Name: b.exe\n\nImage Name: c.e");
    assert_eq!((found.records.len(), found.lost()), (1, 2));
}
