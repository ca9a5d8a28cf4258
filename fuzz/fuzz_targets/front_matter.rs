#![no_main]

use evlock_findings::document::read_document;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let declaration = read_document(bytes);
    assert_eq!(declaration.named_at.len(), declaration.finding.references.len());
    for reference in &declaration.finding.references {
        let path = &reference.path;
        assert!(!path.starts_with('/') && !path.split('/').any(|part| part == ".."), "{path:?} escapes");
    }
});
