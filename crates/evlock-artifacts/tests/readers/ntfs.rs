//! `$MFT` and `$J`, and the exports of both.

use evlock_artifacts::{Field::*, Kind};

use crate::{filetime, found, found_at, laid_out, survives_damage, tarred, utf16};

const IN_USE: u8 = 1;
const FOLDER: u8 = 3;

fn reference(entry: u8, sequence: u8) -> [u8; 8] {
    [entry, 0, 0, 0, 0, 0, sequence, 0]
}

fn attribute(kind: u8, name: &str, content: &[u8]) -> Vec<u8> {
    let start = (24 + 2 * name.len()).next_multiple_of(8);
    let size = (start + content.len()).next_multiple_of(8);
    let lengths = [size, content.len()].map(|length| (length as u32).to_le_bytes());
    let header: [(usize, &[u8]); 5] = [
        (0, &[kind]),
        (4, &lengths[0]),
        (9, &[name.len() as u8, 24]),
        (16, &lengths[1]),
        (20, &[start as u8]),
    ];
    laid_out(size, &[&header[..], &[(24, &utf16(name)[..]), (start, content)]].concat())
}

fn name(parent: [u8; 8], name: &str, namespace: u8) -> Vec<u8> {
    let parts: [(usize, &[u8]); 4] = [
        (0, &parent),
        (8, &filetime(60).repeat(4)),
        (64, &[name.len() as u8, namespace]),
        (66, &utf16(name)),
    ];
    attribute(0x30, "", &laid_out(66 + 2 * name.len(), &parts))
}

/// Its standard times are an hour earlier than those of its names, as if they had been forged.
fn entry(flags: u8, sequence: u8, attributes: &[Vec<u8>]) -> Vec<u8> {
    let all = [
        &attribute(0x10, "", &laid_out(72, &[(0, &filetime(0).repeat(4))]))[..],
        &attributes.concat(),
        &[0xff; 4],
    ]
    .concat();
    let used = (60 + all.len() as u32).to_le_bytes();
    let header: [(usize, &[u8]); 6] = [
        (0, b"FILE0\0\x03\0"),
        (16, &[sequence]),
        (20, &[56, 0, flags]),
        (24, &used),
        (29, &[4]),
        (56, &all),
    ];
    let mut entry = laid_out(1024, &header);
    for (saved, end) in [(50, 510), (52, 1022)] {
        entry.copy_within(end..end + 2, saved);
        entry[end..end + 2].copy_from_slice(&[9, 0]);
    }
    entry[48] = 9;
    entry
}

fn table() -> Vec<u8> {
    let (root, temp) = (reference(5, 5), reference(6, 1));
    let mark = attribute(
        0x80,
        "Zone.Identifier",
        b"[ZoneTransfer]\r\nZoneId=3\r\nHostUrl=https://a.example/a.exe\r\n",
    );
    [
        entry(IN_USE, 1, &[name(root, "$MFT", 3)]),
        vec![0; 4096],
        entry(FOLDER, 5, &[name(root, ".", 3)]),
        entry(FOLDER, 1, &[name(root, "Temp", 3)]),
        entry(IN_USE, 1, &[name(temp, "ALONGN~1.EXE", 2), name(temp, "a long name.exe", 1), mark]),
        entry(0, 2, &[name(temp, "gone.txt", 3)]),
        // Its folder's entry has since been given to Temp.
        entry(0, 2, &[name(reference(6, 9), "orphan.txt", 3)]),
    ]
    .concat()
}

#[test]
fn a_file_table_gives_paths_only_where_its_folders_still_fit() {
    let mut found = found_at("D/$MFT", table());
    found.records.retain(|record| record.kind != Kind::Other);
    assert_eq!(
        found.show(&[Path, Name, Outcome, Domain])[1..],
        [
            r"file_entry|D:\Temp\a long name.exe|a long name.exe||",
            r"file_stream|D:\Temp\a long name.exe|a long name.exe||a.example",
            r"file_entry|D:\Temp\gone.txt|gone.txt|deleted|",
            r"file_deleted|D:\Temp\gone.txt|gone.txt||",
            "file_entry||orphan.txt|deleted|",
            "file_deleted||orphan.txt||",
        ]
    );
    assert_eq!([found.time(1), found.time(4)], ["2026-03-02T09:01:00Z", ""]);
    assert_eq!((found.records[1].position.bytes.clone(), found.lost()), (7168..8192, 0));
    let mut torn = table();
    torn[7168 + 510] = 1;
    assert_eq!(crate::found(torn).lost(), 1);
    survives_damage("$MFT", &table());
}

fn change(file: [u8; 8], number: u8, reasons: u32, name: &str) -> Vec<u8> {
    let (size, is_folder) = ((60 + 2 * name.len()).next_multiple_of(8), file[0] == 6);
    let parent = if is_folder { reference(5, 5) } else { reference(6, 1) };
    let start: [(usize, &[u8]); 5] = [
        (0, &[size as u8, 0, 0, 0, 2]),
        (8, &file),
        (16, &parent),
        (24, &[number]),
        (32, &filetime(number.into())),
    ];
    let rest: [(usize, &[u8]); 4] = [
        (40, &reasons.to_le_bytes()),
        (52, &[u8::from(is_folder) << 4]),
        (56, &[2 * name.len() as u8, 0, 60]),
        (60, &utf16(name)),
    ];
    laid_out(size, &[&start[..], &rest].concat())
}

#[test]
fn a_journal_dates_a_change_by_its_first_record_and_trusts_no_path_from_before_a_move() {
    let file = reference(20, 1);
    let journal = [
        vec![0; 8192],
        change(file, 1, 0x100, "a.exe"),
        change(reference(6, 1), 2, 0x1000, "Old"),
        change(file, 3, 0x8000_0102, "a.exe"),
        vec![0xee; 16],
        change(file, 4, 0x2, "a.exe"),
        change(file, 5, 0x8000_0200, "a.exe"),
    ]
    .concat();
    let mut found = found(tarred(&[("C/$Extend/$J", &journal), ("C/$MFT", &table())]));
    found.records.truncate(5);
    assert_eq!(
        found.show(&[Path, Name, Outcome]),
        [
            "file_created||a.exe|",
            "other|||routine",
            r"file_entry|C:\Temp\a.exe|a.exe|seen",
            r"file_changed|C:\Temp\a.exe|a.exe|",
            r"file_deleted|C:\Temp\a.exe|a.exe|",
        ]
    );
    assert_eq!((found.time(4), found.lost()), ("2026-03-02T09:00:05Z".into(), 1));
    assert!(found.readings.iter().all(|reading| reading.is_partial));
    survives_damage("$J", &journal[8192..]);
}

#[test]
fn exports_give_what_the_table_and_the_journal_give() {
    let fields = [Path, Outcome, Domain];
    let mftecmd = "EntryNumber,InUse,ParentPath,FileName,IsDirectory,IsAds,Created0x10,Created0x30,ZoneIdContents\n\
        7,True,.\\Temp,a long name.exe,False,False,2026-03-02 09:00:00,2026-03-02 09:01:00,\n\
        7,True,.\\Temp,a long name.exe:Zone.Identifier,False,True,2026-03-02 09:00:00,,\"[ZoneTransfer]\nZoneId=3\nHostUrl=https://a.example/a.exe\"\n\
        8,False,.\\Temp,gone.txt,False,False,2026-03-02 09:01:00,,\n";
    assert_eq!(found(mftecmd).show(&fields), found(table()).show(&fields)[3..7]);
    let changes = found(
        "Name,ParentPath,UpdateTimestamp,UpdateReasons,FileAttributes\n\
         a.exe,.\\Temp,2026-03-02 09:00:01.0000000,FileCreate,Archive\n\
         a.exe,.\\Temp,2026-03-02 09:00:03.0000000,DataExtend|FileCreate|Close,Archive\n",
    );
    assert_eq!(
        changes.show(&[Path]),
        [r"file_created|\VOLUME{}\Temp\a.exe", r"file_entry|\VOLUME{}\Temp\a.exe"]
    );
    let row = r#"{"Timestamp":"2026-03-02T09:00:05Z","Filename":"a.exe","OSPath":"\\\\.\\C:\\Temp\\a.exe","Reason":["FILE_DELETE","CLOSE"],"Usn":5}"#;
    assert_eq!(found(row).show(&[Path]), [r"file_deleted|C:\Temp\a.exe"]);
}
