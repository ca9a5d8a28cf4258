//! Reads the review format: a Markdown narrative, and one fenced `json` block that holds the verdicts.

use std::{collections::BTreeMap, sync::LazyLock};

use evlock_core::{
    CodeLocation, Opinion, ReviewVerdict, data,
    text::{Decoded, shortened},
};
use regex::Regex;
use serde::Deserialize;

use crate::place::parse_location;

const MOST_REFERENCES: usize = 10;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[\w./@-]+\.\w+(?::|#L)[0-9]+(?:-[0-9]+)?").expect("a valid pattern"));

/// What a reviewer said of one finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reviewed {
    pub opinion: Opinion,
    pub references: Vec<CodeLocation>,
}

#[derive(Deserialize)]
struct Block {
    verifications: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    finding_id: serde_json::Value,
    verdict: ReviewVerdict,
}

/// The opinions of `reviewer` by finding id. They come from the block alone, and its summary is not read.
pub fn read_review(bytes: &[u8], reviewer: &str) -> Result<BTreeMap<String, Reviewed>, String> {
    let text = Decoded::new(bytes)?.text;
    let (mut blocks, mut evidence) = (Vec::<String>::new(), BTreeMap::<String, String>::new());
    // The fence that is open, and whether it is a `json` one.
    let mut fence: Option<(&str, bool)> = None;
    let mut section = evidence.entry(String::new()).or_default();
    for line in text.lines().flat_map(|line| line.split('\r')).map(str::trim) {
        let marks = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
        match (fence, blocks.last_mut()) {
            (Some((open, _)), _) if marks.starts_with(open) && marks == line => fence = None,
            (Some((_, true)), Some(block)) => *block += &format!("{line}\n"),
            (Some(_), _) => {}
            (None, _) if marks.len() >= 3 => {
                let is_json = line[marks.len()..].trim().eq_ignore_ascii_case("json");
                blocks.extend(is_json.then(String::new));
                fence = Some((marks, is_json));
            }
            (None, _) => match line.strip_prefix("### ") {
                Some(id) => {
                    section = evidence.entry(id.trim().trim_matches('`').replace('\\', "")).or_default()
                }
                None => *section += &evidence_in(line).replace('\\', ""),
            },
        }
    }
    let block = match (blocks.as_slice(), fence) {
        (_, Some((_, true))) => return Err("its `json` block never closes".into()),
        ([only], _) => only,
        ([], _) => return Err("it has no fenced `json` block, which is where the verdicts stand".into()),
        (several, _) => {
            return Err(format!("it has {} fenced `json` blocks, and must have exactly one", several.len()));
        }
    };
    let block = data::json(block)
        .and_then(Block::deserialize)
        .map_err(|error| format!("its `json` block is malformed: {error}"))?;
    let mut opinions = BTreeMap::new();
    for Entry { finding_id, verdict } in block.verifications {
        let id = crate::formats::values::text(&finding_id)
            .ok_or("its `json` block has a `finding_id` that is not text")?;
        let evidence = evidence.get(&id).map_or("", String::as_str);
        let references = REFERENCE
            .find_iter(evidence)
            .take(MOST_REFERENCES)
            .map(|found| parse_location(found.as_str()))
            .collect();
        if opinions
            .insert(id.clone(), Reviewed { opinion: Opinion::new(reviewer, verdict, evidence), references })
            .is_some()
        {
            return Err(format!("its `json` block has two verdicts for {}", shortened(&id, 80)));
        }
    }
    Ok(opinions)
}

/// A line of a finding's section, unless it is the row for the effort.
fn evidence_in(line: &str) -> String {
    if line.trim_start_matches(['|', ' ', '`', '*']).starts_with("effort") && line.matches('|').count() <= 3 {
        String::new()
    } else {
        format!("{line}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_heading_is_not_paid_for_on_each_line() {
        let block = r#"{"verifications": [{"finding_id": "F", "verdict": "verified"}]}"#;
        let (heading, lines) = ("x".repeat(3 << 20), "\n".repeat(1 << 19));
        let review = format!("### F\na.py:1\n### {heading}{lines}### F\nb.py:2\n```json\n{block}\n```\n");
        assert_eq!(read_review(review.as_bytes(), "r").unwrap()["F"].references.len(), 2);
    }
}
