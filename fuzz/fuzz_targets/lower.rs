#![no_main]

use evlock_core::Evidence;

const PATHS: [&str; 6] = ["a.js", "a.ts", "a.tsx", "a.py", "a.java", "a.go"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first byte picks the grammar: `0` to `5`, in the order above.
    let Some((&first, code)) = bytes.split_first() else { return };
    let file = Evidence::loose(PATHS[usize::from(first) % PATHS.len()], code);
    for range in evlock_trace::lowered_ranges(&file).unwrap_or_default() {
        assert!(range.start <= range.end && range.end <= file.size(), "{range:?} of {}", file.size());
    }
});
