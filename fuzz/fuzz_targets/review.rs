#![no_main]

use evlock_findings::{backlog::Dismissals, read_review};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(opinions) = read_review(bytes, "reviewer") {
        assert!(opinions.values().all(|reviewed| reviewed.references.len() <= 10));
    }
    // Each of these parses YAML, which is slow, so an input goes to one of them.
    if bytes.len().is_multiple_of(2) {
        let _ = Dismissals::read(bytes);
    } else {
        let _ = evlock_corpus::read_answer(bytes);
    }
});
