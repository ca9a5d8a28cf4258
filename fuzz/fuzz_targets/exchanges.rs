#![no_main]

use evlock_core::{Evidence, ExchangeClaim};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let evidence = Evidence::loose("recording", bytes);
    let result = evlock_http::check_quote(&evidence, "HTTP/", None, &ExchangeClaim::default())
        .expect("it is in memory");
    for span in result.supports {
        assert!(span.start < span.end && span.end <= evidence.size(), "{span:?}");
    }
});
