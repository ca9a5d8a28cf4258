use std::path::Path;

use evlock_core::{InputRecord, Result};
use evlock_store::{Gatherer, bundle::OriginalNames, input::read_settings};

/// The inputs of a run, each kept in `original/`.
pub(crate) struct Originals<'a> {
    pub gatherer: &'a Gatherer<'a>,
    pub names: OriginalNames,
    pub records: Vec<InputRecord>,
}

impl<'a> Originals<'a> {
    pub fn new(gatherer: &'a Gatherer<'a>) -> Self {
        Self { gatherer, names: OriginalNames::default(), records: Vec::new() }
    }

    /// Gives its path in the bundle.
    pub fn keep(&mut self, name: &str, format: &str, bytes: &[u8]) -> Result<String> {
        self.keep_as(name, name, format, bytes)
    }

    /// [`Self::keep`], with a stored name that is not made from its own.
    pub fn keep_as(&mut self, stored_name: &str, name: &str, format: &str, bytes: &[u8]) -> Result<String> {
        let (path, mut record) = (self.names.path_for(stored_name), InputRecord::named(name.into()));
        record.sha256 = Some(self.gatherer.keep(&path, name, bytes)?.record().sha256);
        (record.original, record.format) = (Some(path.clone()), Some(format.into()));
        self.records.push(record);
        Ok(path)
    }

    pub fn keep_file(&mut self, path: &Path, format: &str) -> Result<String> {
        self.keep(&path.file_name().unwrap_or_default().to_string_lossy(), format, &read_settings(path)?)
    }
}
