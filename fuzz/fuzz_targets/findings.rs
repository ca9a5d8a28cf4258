#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The name decides only whether broken JSON is tried as YAML.
    let name = if bytes.len().is_multiple_of(4) { "scan.yml" } else { "scan.json" };
    let Ok(reading) = evlock_findings::read(name, "original/scan", bytes, None) else { return };
    for finding in reading.findings {
        let origin = &finding.origin;
        assert!(origin.start <= origin.end && origin.end <= bytes.len() as u64, "{origin:?}");
        assert!(!finding.id.is_empty() && !finding.statement.is_empty(), "{finding:?}");
    }
});
