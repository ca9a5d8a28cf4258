use std::{fs::File, path::Path};

use evlock_core::{Evidence, InputRecord, Result};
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
        let path = self.names.path_for(stored_name);
        let kept = self.gatherer.keep(&path, name, bytes)?;
        Ok(self.list(&kept, format))
    }

    /// [`Self::keep`], for a temporary file.
    pub fn keep_private(&mut self, name: &str, format: &str, file: File) -> Result<String> {
        let kept = self.gatherer.keep_private(&self.names.path_for(name), name, file)?;
        Ok(self.list(&kept, format))
    }

    fn list(&mut self, kept: &Evidence, format: &str) -> String {
        let (mut record, path) = (InputRecord::named(kept.source().into()), &kept.record().path);
        (record.sha256, record.original, record.format) =
            (Some(kept.record().sha256), Some(path.clone()), Some(format.into()));
        self.records.push(record);
        path.clone()
    }

    pub fn keep_file(&mut self, path: &Path, format: &str) -> Result<String> {
        self.keep(&path.file_name().unwrap_or_default().to_string_lossy(), format, &read_settings(path)?)
    }
}
