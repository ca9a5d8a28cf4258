use std::fs;

use etherparse::PacketBuilder;
use evlock_artifacts::{Field::*, Options, Source};
use rusqlite::Connection;

use crate::{found, found_in, source, utf16};

const CLIENT: [u8; 4] = [10, 0, 0, 1];
const SERVER: [u8; 4] = [203, 0, 113, 9];

fn segment(
    port: u16,
    from_client: bool,
    flags: &str,
    sequence: u32,
    acknowledged: u32,
    payload: &[u8],
) -> Vec<u8> {
    let ((from, to), ports) =
        if from_client { ((CLIENT, SERVER), (port, 443)) } else { ((SERVER, CLIENT), (443, port)) };
    let mut tcp =
        PacketBuilder::ethernet2([1; 6], [2; 6]).ipv4(from, to, 64).tcp(ports.0, ports.1, sequence, 99);
    for flag in flags.chars() {
        tcp = match flag {
            'S' => tcp.syn(),
            'R' => tcp.rst(),
            _ => tcp.ack(acknowledged),
        };
    }
    let mut bytes = Vec::new();
    tcp.write(&mut bytes, payload).unwrap();
    bytes
}

fn packets() -> Vec<Vec<u8>> {
    let answer = b"\0\x01\x81\x80\0\x01\0\x01\0\0\0\0\x01a\x07example\0\0\x01\0\x01\xc0\x0c\0\x01\0\x01\0\0\0\0\0\x04\xc0\0\x02\x01";
    let mut dns = Vec::new();
    PacketBuilder::ethernet2([1; 6], [2; 6])
        .ipv4(SERVER, CLIENT, 64)
        .udp(53, 5003)
        .write(&mut dns, answer)
        .unwrap();
    vec![
        segment(5000, true, "S", 10, 0, b""),
        segment(5000, false, "SA", 50, 11, b""),
        segment(5000, true, "A", 11, 51, b"hello"),
        segment(5000, true, "A", 11, 51, b"hello"),
        segment(5000, false, "A", 51, 16, b""),
        segment(5001, true, "S", 10, 0, b""),
        segment(5001, false, "RA", 0, 11, b""),
        segment(5002, true, "S", 10, 0, b""),
        segment(5002, false, "SA", 50, 11, b""),
        segment(5002, true, "R", 11, 0, b""),
        dns,
    ]
}

pub fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn pcap() -> Vec<u8> {
    pcap_of(packets())
}

pub fn pcapng() -> Vec<u8> {
    pcapng_of(packets())
}

pub fn pcap_of(packets: Vec<Vec<u8>>) -> Vec<u8> {
    let record =
        |data: Vec<u8>| [words(&[1_709_287_200, 0, data.len() as u32, data.len() as u32]), data].concat();
    [words(&[0xa1b2_c3d4, 0x4_0002, 0, 0, 65535, 1]), packets.into_iter().flat_map(record).collect()].concat()
}

pub fn pcapng_of(packets: Vec<Vec<u8>>) -> Vec<u8> {
    let block = |kind, mut body: Vec<u8>| {
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as u32 + 12;
        [words(&[kind, length]), body, words(&[length])].concat()
    };
    let ticks = 1_709_287_200_000_000u64;
    let head = |length| words(&[0, (ticks >> 32) as u32, ticks as u32, length, length]);
    let blocks = packets.into_iter().flat_map(|data| block(6, [head(data.len() as u32), data].concat()));
    [block(0x0a0d_0d0a, words(&[0x1a2b_3c4d, 1, !0, !0])), block(1, words(&[1, 0])), blocks.collect()]
        .concat()
}

#[test]
fn only_a_whole_handshake_is_established() {
    for bytes in [pcap(), pcapng()] {
        let found = found(bytes);
        let shown = found.show(&[SourcePort, Outcome, BytesOut]);
        assert_eq!(
            shown[..3],
            ["connection|5000|established|5", "connection|5001|rejected|", "connection|5002|attempted|"]
        );
        assert_eq!(found.show(&[SourceIp, Domain, Ip]).last().unwrap(), "dns|10.0.0.1|a.example|192.0.2.1");
        assert_eq!(found.time(0), "2024-03-01T10:00:00Z");
    }
}

#[test]
fn a_capture_is_read_past_a_damaged_packet_and_up_to_a_cut() {
    for (mut bytes, length_at) in [(pcap(), 24 + 11), (pcapng(), 48 + 7)] {
        bytes[length_at] = 0x7f;
        bytes.truncate(bytes.len() - 9);
        let found = found(bytes);
        assert_eq!(found.show(&[Outcome]), ["connection|", "connection|rejected", "connection|attempted"]);
        assert_eq!(found.lost(), 2);
    }
}

#[test]
fn a_lookup_is_read_whatever_its_type_and_its_later_sections() {
    let sshfp_with_a_cut_addition = b"\0\x01\x01\x40\0\x01\0\0\0\0\0\x01\x03a.b\x07example\0\0\x2c\0\x01\xc0";
    let mut packet = Vec::new();
    let udp = PacketBuilder::ethernet2([1; 6], [2; 6]).ipv4(CLIENT, SERVER, 64).udp(5003, 53);
    udp.write(&mut packet, sshfp_with_a_cut_addition).unwrap();
    let found = found(pcap_of(vec![packet]));
    assert_eq!((found.show(&[Domain])[1].as_str(), found.lost()), ("dns|a%2eb.example", 0));
}

#[test]
fn a_big_endian_capture_with_a_binary_clock_is_read() {
    let words = |numbers: &[u32]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_be_bytes()));
    let mut data = segment(5000, true, "S", 10, 0, b"ab");
    let (length, ticks) = (data.len() as u32, 1_709_287_200u64 << 10);
    data.extend(words(&[32 + length]));
    let section = words(&[0x0a0d_0d0a, 28, 0x1a2b_3c4d, 0x1_0000, !0, !0, 28]);
    let interface = words(&[1, 28, 0x1_0000, 0, 0x9_0001, 0x8a00_0000, 28]);
    let head = words(&[6, 32 + length, 0, (ticks >> 32) as u32, ticks as u32, length, length]);
    let found = found([section, interface, head, data].concat());
    assert_eq!((found.time(0).as_str(), found.lost()), ("2024-03-01T10:00:00Z", 0));
}

pub fn prefetch() -> Vec<u8> {
    let files = utf16("\\VOLUME{1}\\NOTA.EXE\0\\VOLUME{1}\\TMP\\A.EXE\0");
    let mut bytes = [words(&[30]), b"SCCA".into(), vec![0; 8], utf16("A.EXE")].concat();
    bytes.resize(100, 0);
    bytes.extend(words(&[256, files.len() as u32, 0, 0, 0, 0, 0]));
    bytes.extend([133_549_866_000_000_000u64, 133_549_865_000_000_000].map(u64::to_le_bytes).concat());
    bytes.resize(256, 0);
    [bytes, files].concat()
}

/// Huffman coding in which each byte is its own eight-bit code.
pub fn compressed(plain: &[u8]) -> Vec<u8> {
    let codes = plain.chunks(2).flat_map(|pair| [pair[1], pair[0]]).collect();
    [b"MAM\x04".into(), words(&[plain.len() as u32]), vec![0x88; 128], vec![0; 128], codes, vec![0; 8]]
        .concat()
}

#[test]
fn prefetch_gives_each_run() {
    for bytes in [prefetch(), compressed(&prefetch())] {
        let found = found(bytes);
        assert_eq!(found.show(&[Path]), ["prefetch|\\VOLUME{1}\\TMP\\A.EXE"; 2]);
        assert_eq!(found.time(0), "2024-03-15T14:30:00Z");
    }
}

/// `later` is only in the write-ahead log.
fn database(first: &str, later: &str) -> Source {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::open(folder.path().join("db")).unwrap();
    connection.execute_batch(&format!("{first}; PRAGMA journal_mode = WAL; {later}")).unwrap();
    let file = |name| source(fs::read(folder.path().join(name)).unwrap());
    Source { companions: vec![file("db-wal").evidence], ..file("db") }
}

#[test]
fn chrome_history_with_its_write_ahead_log() {
    let history = database(
        "CREATE TABLE urls(id INTEGER PRIMARY KEY, url); INSERT INTO urls VALUES (1, 'https://a.example/');
        CREATE TABLE visits(id INTEGER PRIMARY KEY, url, visit_time, transition);
        INSERT INTO visits VALUES (1, 1, 13354986600000000, 805306369), (2, 1, 0, 3), (3, 1, 0, -1610612736), (4, 1, 0, 1);
        CREATE TABLE visit_source(id INTEGER PRIMARY KEY, source); INSERT INTO visit_source VALUES (4, 0);
        CREATE TABLE downloads(id INTEGER PRIMARY KEY, target_path, state, hash);
        CREATE TABLE downloads_url_chains(id, chain_index, url)",
        "INSERT INTO downloads VALUES (1, 'C:\\a.exe', 1, zeroblob(32)), (2, 'C:\\b.exe', 4, zeroblob(32));
        INSERT INTO downloads_url_chains VALUES (1, 0, 'https://a.example/'), (1, 1, 'https://b.example/')",
    );
    let whole = found_in(&history, Options::default());
    let shown = whole.show(&[Domain, Outcome, Sha256]);
    assert_eq!(
        shown[..4],
        ["top_level", "subframe", "redirect", "synced"].map(|outcome| format!("visit|a.example|{outcome}|"))
    );
    assert_eq!(
        shown[4..],
        [
            format!("download|b.example,a.example|complete|{}", "0".repeat(64)),
            "download||interrupted|".into()
        ]
    );
    assert_eq!(whole.time(0), "2024-03-15T14:30:00Z");
    assert_eq!(found_in(&Source { companions: Vec::new(), ..history }, Options::default()).records.len(), 4);
}

#[test]
fn firefox_places() {
    let places = database(
        "CREATE TABLE moz_places(id INTEGER PRIMARY KEY, url); INSERT INTO moz_places VALUES (1, 'https://a.example/');
        CREATE TABLE moz_historyvisits(place_id, visit_type); INSERT INTO moz_historyvisits VALUES (1, 2), (1, 8);
        CREATE TABLE moz_anno_attributes(name);
        INSERT INTO moz_anno_attributes VALUES ('downloads/destinationFileURI'), ('downloads/metaData')",
        "CREATE TABLE moz_annos(place_id, anno_attribute_id, content);
        INSERT INTO moz_annos VALUES (1, 1, 'file:///C:/My%20Files/a.exe'), (1, 2, '{\"state\":1}')",
    );
    assert_eq!(
        found_in(&places, Options::default()).show(&[Path, Outcome]),
        ["visit||top_level", "visit||subframe", "download|C:\\My Files\\a.exe|complete"]
    );
    let other = found_in(&database("CREATE TABLE a(b)", "INSERT INTO a VALUES (1)"), Options::default());
    assert_eq!(other.readings[0].format, None);
}
