//! Hives, built by the `regf` crate's writer.

use evlock_artifacts::{Field::*, Kind, Options};
use regf::{HiveBuilder, marvin32_hash};

use crate::{Found, filetime, found, found_at, found_in, laid_out, source, survives_damage, utf16};

pub enum Data<'a> {
    Text(&'a str),
    Number(u32),
    Bytes(Vec<u8>),
}

use Data::*;

pub fn hive(values: &[(&str, &str, Data)]) -> Vec<u8> {
    let mut hive = HiveBuilder::new().unwrap();
    for (key, name, data) in values {
        hive.create_key(key).unwrap();
        match data {
            Text(text) => hive.add_value_string(key, Some(name), text),
            Number(number) => hive.add_value_dword(key, Some(name), *number),
            Bytes(bytes) => hive.add_value_binary(key, Some(name), bytes),
        }
        .unwrap();
    }
    hive.to_bytes().unwrap()
}

fn typed(mut found: Found) -> Found {
    found.records.retain(|record| record.kind != Kind::Other);
    found
}

fn change(month: u8, hour: u8) -> Data<'static> {
    Bytes(laid_out(16, &[(2, &[month]), (4, &[5]), (6, &[hour])]))
}

pub fn system() -> Vec<u8> {
    let path = utf16(r"C:\Temp\seen.exe");
    let body = [&[path.len() as u8, 0], &path[..], &filetime(0), &[0; 4]].concat();
    let entry = [b"10ts\0\0\0\0", &(body.len() as u32).to_le_bytes()[..], &body].concat();
    // Enough entries for the value to lie in segments.
    let cache = [laid_out(0x34, &[(0, &[0x34])]), entry.repeat(300)].concat();
    let zone = r"ControlSet002\Control\TimeZoneInformation";
    hive(&[
        ("Select", "Current", Number(2)),
        (r"ControlSet001\Services\gone", "Start", Number(2)),
        (r"ControlSet002\Control\ComputerName\ComputerName", "ComputerName", Text("WS-17")),
        (r"ControlSet002\Control\Session Manager\AppCompatCache", "AppCompatCache", Bytes(cache)),
        (zone, "Bias", Number(-60i32 as u32)),
        (zone, "DaylightBias", Number(-60i32 as u32)),
        (zone, "DaylightStart", change(3, 2)),
        (zone, "StandardStart", change(10, 3)),
        (r"ControlSet002\Services\auto", "Start", Number(2)),
        (r"ControlSet002\Services\auto", "ImagePath", Text(r"C:\Windows\svchost.exe -k a")),
        (r"ControlSet002\Services\auto\Parameters", "ServiceDll", Text(r"C:\Temp\a.dll")),
        (r"ControlSet002\Services\manual", "Start", Number(3)),
        (
            r"ControlSet002\Services\bam\State\UserSettings\S-1-5-21-1-1001",
            r"\Device\HarddiskVolume2\Temp\ran.exe",
            Bytes(laid_out(24, &[(0, &filetime(60))])),
        ),
    ])
}

#[test]
fn a_system_hive_gives_its_current_services_and_what_it_saw_run() {
    let mut found = typed(found(system()));
    assert_eq!((found.records.len(), found.lost()), (304, 0));
    found.records.drain(..299);
    assert_eq!(
        found.show(&[Host, Path, Target, Outcome, UserId]),
        [
            r"shimcache|WS-17|C:\Temp\seen.exe|||",
            r"service_installed|WS-17|C:\Windows\svchost.exe|auto||",
            r"service_installed|WS-17|C:\Temp\a.dll|auto||",
            r"last_run|WS-17|\Device\HarddiskVolume2\Temp\ran.exe|||S-1-5-21-1-1001",
            "service_installed|WS-17||manual|on_demand|",
        ]
    );
    assert_eq!(found.time(3), "2026-03-02T09:01:00Z");
    assert!(found.records[1].time.unwrap().is_bound());
}

const RUN: &str = r"Software\Microsoft\Windows\CurrentVersion\Run";

fn user(program: &str) -> Vec<u8> {
    let explorer = r"Software\Microsoft\Windows\CurrentVersion\Explorer";
    let (approved, counts) =
        (format!(r"{explorer}\StartupApproved\Run"), format!(r"{explorer}\UserAssist\{{1}}\Count"));
    let runs = |count: u8| Bytes(laid_out(72, &[(4, &[count]), (60, &filetime(0))]));
    hive(&[
        (RUN, "On", Text(program)),
        (RUN, "Off", Text(r"C:\off.exe")),
        (&approved, "Off", Bytes(laid_out(12, &[(0, &[3])]))),
        (&counts, r"{1NP14R77-02R7-4R5Q-O744-2RO1NR5198O7}\pzq.rkr", runs(2)),
        (&counts, r"P:\sbphf.rkr", runs(0)),
        (r"Software\Recent", "0", Bytes([&[7][..], &utf16("secret plan.docx"), &[0, 0, 9, 9]].concat())),
    ])
}

#[test]
fn a_users_hive_gives_run_keys_and_only_programs_that_were_started() {
    let all = found_at("C/Users/ann/NTUSER.DAT", user(r#""C:\a b\on.exe" /x"#));
    assert!(all.records.iter().any(|record| record.texts().any(|text| text == "secret plan.docx")));
    assert_eq!(
        typed(all).show(&[User, Path, Outcome]),
        [
            r"last_run|ann|\VOLUME{}\Windows\System32\cmd.exe|",
            r"registry_set|ann|C:\a b\on.exe|run_key",
            r"registry_set|ann|C:\off.exe|disabled",
        ]
    );
}

#[test]
fn tasks_and_amcache() {
    let text = |text: &str| [&(2 * text.len() as u32).to_le_bytes()[..], &utf16(text)].concat();
    let action =
        |program| [vec![0x66; 2], text(""), text(program), text("/q"), text(""), vec![0; 2]].concat();
    let task = r"Microsoft\Windows NT\CurrentVersion\Schedule\TaskCache\Tasks\{1}";
    let tasks = typed(found(hive(&[
        (task, "Path", Text(r"\Sync")),
        (task, "DynamicInfo", Bytes(laid_out(36, &[(4, &filetime(5))]))),
        (
            task,
            "Actions",
            Bytes([vec![3, 0], text("Author"), action(r"C:\a.exe"), action(r"C:\b.exe")].concat()),
        ),
    ])));
    assert_eq!(
        tasks.show(&[Target, CommandLine]),
        [r"task_created|\Sync|C:\a.exe /q", r"task_created|\Sync|C:\b.exe /q"]
    );
    assert_eq!(tasks.time(0), "2026-03-02T09:00:05Z");

    let (id, small, large) = (
        format!("0000{}", "ab".repeat(20)),
        r"Root\InventoryApplicationFile\a",
        r"Root\InventoryApplicationFile\b",
    );
    let files = typed(found(hive(&[
        (small, "LowerCaseLongPath", Text(r"c:\a.exe")),
        (small, "FileId", Text(&id)),
        (large, "LowerCaseLongPath", Text(r"c:\b.exe")),
        (large, "FileId", Text(&id)),
        (large, "Size", Text("0x2000000")),
    ])));
    assert_eq!(
        files.show(&[Path, Sha1]),
        [format!(r"amcache|c:\a.exe|{}", &id[4..]), r"amcache|c:\b.exe|".into()]
    );
}

/// A log whose one entry writes all the bins of `hive`.
fn log(hive: &[u8], sequence: u8) -> Vec<u8> {
    let (bins, hash) =
        (&hive[4096..], |bytes: &[u8]| marvin32_hash(bytes, 0x82ef_4d88_7a4e_55c5).to_le_bytes());
    let sizes = [bins.len(), bins.len() + 512].map(|size| (size as u32).to_le_bytes());
    let parts: [(usize, &[u8]); 7] = [
        (0, b"HvLE"),
        (4, &sizes[1]),
        (12, &[sequence]),
        (16, &sizes[0]),
        (20, &[1]),
        (44, &sizes[0]),
        (48, bins),
    ];
    let mut entry = laid_out(bins.len() + 512, &parts);
    let of_pages = hash(&entry[40..]);
    entry[24..32].copy_from_slice(&of_pages);
    let of_header = hash(&entry[..32]);
    entry[32..40].copy_from_slice(&of_header);
    [laid_out(512, &[(0, b"regf"), (4, &[sequence]), (8, &[sequence]), (28, &[6])]), entry].concat()
}

#[test]
fn a_hive_that_was_in_use_is_read_with_the_logs_that_follow_on() {
    let mut stored = user(r"C:\old.exe");
    stored[4..12].copy_from_slice(&[8, 0, 0, 0, 7, 0, 0, 0]);
    let read = |logs: &[Vec<u8>]| {
        let mut source = source(&stored);
        source.companions = logs.iter().map(|log| crate::source(log).evidence).collect();
        let found = typed(found_in(&source, Options::default()));
        (found.records[1].get(Name).unwrap().to_owned(), found.lost())
    };
    let [earlier, first, second, later] = [(6, "six"), (7, "one"), (8, "two"), (9, "far")]
        .map(|(number, name)| log(&user(&format!(r"C:\{name}.exe")), number));
    let mut torn = second.clone();
    torn[700] ^= 1;
    assert_eq!(read(&[second, first.clone()]), ("two.exe".into(), 0));
    assert_eq!(read(&[first.clone(), later]), ("one.exe".into(), 0));
    assert_eq!(read(&[first, torn]), ("one.exe".into(), 0));
    assert_eq!(read(&[earlier]), ("old.exe".into(), 1));
    assert_eq!(read(&[]), ("old.exe".into(), 1));
}

#[test]
fn a_damaged_key_costs_only_what_lies_below_it() {
    let mut bytes = user(r"C:\on.exe");
    survives_damage("NTUSER.DAT", &bytes);
    let name = memchr::memmem::find(&bytes, b"UserAssist").unwrap();
    bytes[name - 76] = b'x';
    let found = typed(found(bytes));
    assert_eq!((found.records.len(), found.lost()), (2, 1));
}
