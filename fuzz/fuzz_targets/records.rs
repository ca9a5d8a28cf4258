#![no_main]

use std::sync::Arc;

use evlock_artifacts::{Options, Rereader, Source};
use evlock_core::Evidence;

const NAMES: [&str; 10] = [
    "artifact",
    "Recent/a.lnk",
    "a.automaticDestinations-ms",
    "wtmp",
    ".bash_history",
    ".zsh_history",
    "fish_history",
    "cron.d/a",
    "a.service",
    "etc/localtime",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The last byte chooses the file's name, by which some readers go. A hive or a journal is its own companion.
    let evidence = Arc::new(Evidence::loose("artifact", bytes));
    let mut source = Source { companions: vec![evidence.clone()], ..Source::alone(evidence) };
    source.origin.path = NAMES[usize::from(*bytes.last().unwrap_or(&0)) % NAMES.len()].into();
    let mut options = Options::default();
    options.year = bytes.len().is_multiple_of(2).then_some(2026);
    let mut records = Vec::new();
    let mut sink = |record| {
        records.push(record);
        Ok(())
    };
    let readings = evlock_artifacts::read(&source, &options, &mut sink).expect("damage is no error");
    assert_eq!(readings.iter().map(|reading| reading.records).sum::<u64>(), records.len() as u64);
    let rereader = Rereader::new(options);
    for record in &records {
        let position = &record.position;
        assert!(position.bytes.start <= position.bytes.end, "{position:?}");
        assert!(position.member.is_some() || position.bytes.end <= bytes.len() as u64, "{position:?}");
        assert!(record.fields.iter().all(|(_, value)| !value.is_empty()), "{record:?}");
        assert_eq!(rereader.record(&source, position).unwrap().as_ref(), Some(record));
    }
});
