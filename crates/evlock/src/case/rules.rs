//! `evlock case rules`.

use std::path::PathBuf;

use evlock_core::{Error, Result, data, text::shown_lines};
use evlock_store::input::read_settings;

/// The evidence rules: which kind of record proves which type of claim.
pub struct Rules(pub(crate) evlock_case::Rules);

impl Rules {
    /// The built-in rules, extended by these files.
    pub fn load(extensions: &[PathBuf]) -> Result<Self> {
        let mut rules = evlock_case::Rules::default();
        for path in extensions {
            rules.extend(&read_settings(path)?).map_err(|cause| Error::at(path.display(), cause))?;
        }
        Ok(Self(rules))
    }

    /// As they were written, each file a YAML document.
    pub fn text(&self) -> String {
        shown_lines(self.0.text())
    }

    /// Merged, as they apply.
    pub fn json(&self) -> String {
        data::pretty(&self.0.merged())
    }
}
