//! What programs do with their arguments.

use std::{collections::BTreeMap, sync::LazyLock};

use evlock_core::data;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::Words;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProgramKind {
    Shell,
    /// It may run an argument, or has an option that names a program.
    Runner,
    /// None of its options runs or writes anything.
    Inert,
    Other,
}

/// `/usr/bin/python3.12` and `Python.exe` are both `python`.
pub(crate) fn program_kind(word: &str) -> ProgramKind {
    static KINDS: LazyLock<FxHashMap<String, ProgramKind>> = LazyLock::new(|| {
        let listed: BTreeMap<ProgramKind, Words> =
            data::settings(include_bytes!("../../models/programs.yml"))
                .expect("the built-in models are tested");
        listed
            .into_iter()
            .flat_map(|(kind, names)| names.0.into_iter().map(move |name| (name, kind)))
            .collect()
    });
    let file = word.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let name = file.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    KINDS.get(name).copied().unwrap_or(ProgramKind::Other)
}
