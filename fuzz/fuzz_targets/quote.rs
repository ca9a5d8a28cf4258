#![no_main]

use evlock_core::{
    Evidence,
    checks::{check_quote, check_sentence},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first line is the quote and the sentence, and the rest is the evidence.
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return };
    let (text, evidence) =
        (String::from_utf8_lossy(&bytes[..end]), Evidence::loose("log", &bytes[end + 1..]));
    let results = check_sentence(&evidence, &text)
        .unwrap()
        .into_iter()
        .chain([check_quote(&evidence, &text, None).unwrap()]);
    for span in results.flat_map(|result| [result.supports, result.context].concat()) {
        assert!(span.start <= span.end && span.end <= evidence.size(), "{span:?}");
    }
});
