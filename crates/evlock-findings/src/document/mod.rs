//! Finding documents and their evidence contract.

mod facts;
mod front_matter;
mod metadata;
mod paths;

use evlock_core::{Finding, data, text::Decoded};
pub use metadata::read_metadata;
pub use paths::{check_document_path, is_evidence_path};

pub const LARGEST_DOCUMENT: u64 = 1 << 20;

/// What a document declares, and how it breaks the contract. Whether its files exist is not known here.
#[derive(Debug, Default)]
pub struct Declaration {
    pub finding: Finding,
    /// For each of the finding's references, where it was first named.
    pub named_at: Vec<String>,
    /// Whether the front matter has any key that makes it a finding.
    pub declares_finding: bool,
    has_steps: bool,
}

impl Declaration {
    pub fn broken(cause: impl std::fmt::Display) -> Self {
        let finding = Finding { errors: vec![cause.to_string()], ..Finding::default() };
        Self { finding, declares_finding: true, ..Self::default() }
    }
}

/// Reads a document. Every fault is an entry in the finding's `errors`.
pub fn read_document(bytes: &[u8]) -> Declaration {
    if bytes.len() as u64 > LARGEST_DOCUMENT {
        return Declaration::broken("document: it is larger than the limit of 1 MiB");
    }
    let text = match Decoded::new(bytes) {
        Ok(decoded) => decoded.text,
        Err(cause) => return Declaration::broken(format!("document: {cause}")),
    };
    let parts = match front_matter::split(&text) {
        Ok(parts) => parts,
        Err(cause) => return Declaration::broken(format!("front matter: {cause}")),
    };
    let mut declaration = match parts.yaml.as_deref().map(data::yaml) {
        Some(Ok(metadata)) => read_metadata(&metadata),
        Some(Err(cause)) => Declaration::broken(format!("front matter: {cause}")),
        None => Declaration::default(),
    };
    declaration.finding.warnings.extend(front_matter::stray_key(parts.body));
    if declaration.finding.statement.is_empty() {
        let heading = parts.body.lines().find_map(|line| line.strip_prefix("# "));
        declaration.finding.statement = heading.unwrap_or_default().trim().into();
    }
    facts::let_facts_speak(&mut declaration.finding, declaration.has_steps || !parts.body.trim().is_empty());
    declaration
}

/// Whether `text` opens with front matter that closes.
pub(crate) fn has_front_matter(text: &str) -> bool {
    front_matter::split(text).is_ok_and(|parts| parts.yaml.is_some())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CLEAN: &str = "---\nid: F-1\ntitle: Café\nevidence_manifest:\n  - path: evidence/a.txt\n    quote: |\n      one\n      two\n---\nBody\n";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_document_reads_the_same_however_it_was_saved(
            lead in "([ \t]{0,2}\n){0,3}",
            trail in "[ \t]{0,3}",
            line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            encoding in 0..4,
        ) {
            let text = (lead + &CLEAN.replace("---", &format!("---{trail}"))).replace('\n', line_end);
            let marked = format!("\u{feff}{text}");
            let bytes: Vec<u8> = match encoding {
                0 => text.into(),
                1 => marked.into(),
                2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            };
            let clean = read_document(CLEAN.as_bytes()).finding;
            prop_assert_eq!(clean.references.len(), 1);
            prop_assert_eq!(read_document(&bytes).finding, clean);
        }

        #[test]
        fn damage_after_the_opening_never_lets_a_bad_path_through(at in 4..CLEAN.len(), noise in "[-:\n\\[\\]{}&*!|>'\"#./% ]{1,3}") {
            let bytes = [&CLEAN.as_bytes()[..at], noise.as_bytes(), &CLEAN.as_bytes()[at..]].concat();
            let finding = read_document(&bytes).finding;
            prop_assert!(finding.references.iter().all(|reference| paths::check_evidence_path(&reference.path).is_ok()));
            prop_assert!(finding.errors.iter().all(|error| error.contains(": ")));
        }
    }
}
