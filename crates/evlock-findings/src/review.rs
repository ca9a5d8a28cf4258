//! Reads the review format: a Markdown narrative, and one fenced `json` block that holds the verdicts.

use std::{collections::BTreeMap, sync::LazyLock};

use evlock_core::{
    Cause, CodeLocation, Opinion, ReviewVerdict, data,
    text::{CodeBlock, Decoded, code_blocks, shortened},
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
pub fn read_review(bytes: &[u8], reviewer: &str) -> Result<BTreeMap<String, Reviewed>, Cause> {
    // Models indent what they write, and Markdown would take an indented fence for code.
    let text = Decoded::new(bytes)?.text;
    let text = String::from_iter(
        text.lines().flat_map(|line| line.split('\r')).flat_map(|line| [line.trim(), "\n"]),
    );
    let mut blocks = code_blocks(&text);
    let evidence = sections(&text, &blocks);
    blocks.retain(|block| block.info.eq_ignore_ascii_case("json"));
    let block = match blocks.as_slice() {
        [.., last] if !last.is_closed() => return Err("its `json` block never closes".into()),
        [only] => &text[only.inside.clone()],
        [] => return Err("it has no fenced `json` block, which is where the verdicts stand".into()),
        several => {
            return Err(
                format!("it has {} fenced `json` blocks, and must have exactly one", several.len()).into()
            );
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
            return Err(format!("its `json` block has two verdicts for {}", shortened(&id, 80)).into());
        }
    }
    Ok(opinions)
}

/// What is said under each `###` heading, outside the code blocks.
fn sections(text: &str, blocks: &[CodeBlock]) -> BTreeMap<String, String> {
    let starts = [0].into_iter().chain(blocks.iter().map(|block| block.whole.end));
    let ends = blocks.iter().map(|block| block.whole.start).chain([text.len()]);
    let mut sections = BTreeMap::<String, String>::new();
    let mut section = sections.entry(String::new()).or_default();
    for line in starts.zip(ends).flat_map(|(start, end)| text[start..end].lines()) {
        match line.strip_prefix("### ") {
            Some(id) => section = sections.entry(id.trim().trim_matches('`').replace('\\', "")).or_default(),
            None => *section += &evidence_in(line).replace('\\', ""),
        }
    }
    sections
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
