#![no_main]

use std::{os::unix::fs::FileExt, sync::LazyLock};

use evlock_core::data;
use evlock_store::{
    bundle::{Bundle, Manifest, Withheld, signature},
    is_plain_relative,
};
use tempfile::NamedTempFile;

const LIMIT: u64 = 1 << 20;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A checksum stops most changes to an entry, so the parsers of entries get their bytes directly.
    if bytes.starts_with(b"PK") { zip(bytes) } else { entry(bytes) }
});

fn zip(bytes: &[u8]) {
    FILE.as_file().write_all_at(bytes, 0).unwrap();
    FILE.as_file().set_len(bytes.len() as u64).unwrap();
    let Ok(Ok(bundle)) = Bundle::open(FILE.path()) else { return };
    for (path, _) in &bundle.list().unwrap().0 {
        if let Ok(content) = bundle.read(path, LIMIT) {
            assert!(is_plain_relative(path), "{path:?} escapes");
            assert!(content.len() as u64 <= LIMIT);
            entry(&content);
        }
    }
}

fn entry(bytes: &[u8]) {
    if let Ok(Ok(value)) = str::from_utf8(bytes).map(data::json) {
        let _ = serde_json::from_value::<Withheld>(value.clone());
        if let Ok(manifest) = serde_json::from_value::<Manifest>(value) {
            let again = data::json(&data::pretty(&manifest)).and_then(serde_json::from_value::<Manifest>);
            assert_eq!(again.unwrap(), manifest);
        }
    }
    assert!(signature::verify(b"what nobody signed", bytes).is_err());
    let _ = signature::AllowedSigners::parse(bytes);
}
