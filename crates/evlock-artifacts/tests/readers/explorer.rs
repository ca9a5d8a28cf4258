//! Shortcuts, jump lists and the Recycle Bin.

use std::io::{Cursor, Write};

use evlock_artifacts::Field::*;

use crate::{filetime, found, found_at, laid_out, survives_damage, utf16};

const MAGIC: &[u8] = b"L\0\0\0\x01\x14\x02\0\0\0\0\0\xc0\0\0\0\0\0\0\x46";

fn link(path: &str, machine: Option<&str>) -> Vec<u8> {
    let header = laid_out(76, &[(0, MAGIC), (20, &[0xa2]), (28, &filetime(0))]);
    let size = 28 + path.len() + 2;
    let info = laid_out(
        size,
        &[
            (0, &[size as u8]),
            (4, &[28]),
            (8, &[1]),
            (16, &[28]),
            (24, &[size as u8 - 1]),
            (28, path.as_bytes()),
        ],
    );
    let tracker =
        machine.map(|name| laid_out(96, &[(0, &[96]), (4, &[3, 0, 0, 0xa0]), (16, name.as_bytes())]));
    [header, info, vec![2, 0], utf16("/q"), tracker.unwrap_or_default(), vec![0; 4]].concat()
}

#[test]
fn what_a_shortcut_shows_depends_on_where_it_lay() {
    let (fields, bytes) = ([Host, User, Path, CommandLine], link(r"C:\a.exe", Some("ws-17")));
    let shown = |folder: &str| found_at(&format!("C/Users/ann/{folder}/a.lnk"), &bytes).show(&fields);
    let target = r"file_entry|ws-17||C:\a.exe|";
    assert_eq!(shown("Downloads"), [target]);
    assert_eq!(shown("Windows/Recent"), [target, r"file_opened||ann|C:\a.exe|"]);
    assert_eq!(shown("Start Menu/Programs/Startup"), [target, r"startup_entry||ann|C:\a.exe|C:\a.exe /q"]);
    assert_eq!(found(link(r"C:\a.exe", None)).show(&[Path]), ["other|"]);
    assert_eq!(found(&bytes[..90]).lost(), 1);
    survives_damage("Recent/a.lnk", &bytes);
}

#[test]
fn a_jump_list_shows_what_was_opened_and_not_what_was_pinned() {
    let entry = |number: u8, pin: u8, path: &str| {
        let parts: [(usize, &[u8]); 5] = [
            (88, &[number]),
            (100, &filetime(9)),
            (108, &[pin; 4]),
            (128, &[path.len() as u8]),
            (130, &utf16(path)),
        ];
        laid_out(134 + 2 * path.len(), &parts)
    };
    let list = [
        laid_out(32, &[(0, &[4]), (4, &[2])]),
        entry(1, 0xff, r"C:\plan.docx"),
        entry(2, 0, r"C:\pinned.docx"),
    ];
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, bytes) in [("1", link(r"C:\plan.docx", Some("ws-17"))), ("DestList", list.concat())] {
        file.create_stream(name).unwrap().write_all(&bytes).unwrap();
    }
    let bytes = file.into_inner().into_inner();
    let automatic = found(&bytes);
    assert_eq!(automatic.show(&[Path]), [r"file_entry|C:\plan.docx", r"file_opened|C:\plan.docx", "other|"]);
    assert_eq!(automatic.time(1), "2026-03-02T09:00:09Z");
    survives_damage("a.automaticDestinations-ms", &bytes);

    let custom =
        [laid_out(36, &[(0, &[2]), (4, &[1])]), link(r"C:\a.exe", Some("ws-17")), link(r"C:\b.exe", None)];
    assert_eq!(found(custom.concat()).show(&[Path]), [r"file_entry|C:\a.exe", "other|"]);
}

#[test]
fn the_recycle_bin_in_each_version() {
    let path = utf16(r"C:\plan.docx");
    for bytes in [
        laid_out(544, &[(0, &[1]), (16, &filetime(7)), (24, &path)]),
        laid_out(54, &[(0, &[2]), (16, &filetime(7)), (24, &[13]), (28, &path)]),
        laid_out(820, &[(0, &[5]), (12, &[0x20, 3]), (288, &filetime(7)), (300, &path)]),
    ] {
        let found = found_at("$Recycle.Bin/S-1-5-21-1-1001/$I1.docx", &bytes);
        assert_eq!(found.show(&[Path, UserId]), [r"file_deleted|C:\plan.docx|S-1-5-21-1-1001"]);
        assert_eq!(found.time(0), "2026-03-02T09:00:07Z");
        survives_damage("$I1", &bytes);
    }
    let cut = found(laid_out(46, &[(0, &[2]), (24, &[13]), (28, &path[..18])]));
    assert_eq!((cut.records.len(), cut.lost()), (0, 1));
}
