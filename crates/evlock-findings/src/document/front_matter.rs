use std::cell::LazyCell;

use evlock_core::{Cause, text::code_blocks};

pub(super) struct Parts<'a> {
    /// With an empty line for each line above it, so that errors give the document's line numbers.
    pub yaml: Option<String>,
    pub body: &'a str,
}

/// Each line without its line end, and where the next one starts. A lone CR ends a line, as in YAML.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = rest.find(['\n', '\r']).unwrap_or(rest.len());
        start = (start + length + if rest[length..].starts_with("\r\n") { 2 } else { 1 }).min(text.len());
        Some((&rest[..length], start))
    })
}

/// Files that were joined may have a byte order mark at the start of any line.
fn bare(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

fn is_fence(line: &str) -> bool {
    line.strip_prefix("---").is_some_and(|rest| {
        rest.trim().is_empty() || rest.starts_with([' ', '\t']) && rest.trim_start().starts_with('#')
    })
}

pub(super) fn split(text: &str) -> Result<Parts<'_>, Cause> {
    let mut lines = (1..).zip(lines(text)).skip_while(|(_, (line, _))| bare(line).is_empty());
    let Some((opened_at, _)) = lines.next().filter(|(_, (line, _))| is_fence(bare(line))) else {
        return Ok(Parts { yaml: None, body: text });
    };
    let mut yaml = "\n".repeat(opened_at);
    for (_, (line, next)) in lines {
        if is_fence(line) {
            return Ok(Parts { yaml: Some(yaml), body: &text[next..] });
        }
        yaml += line;
        yaml.push('\n');
    }
    Err(format!("it opens on line {opened_at} and never closes with `---`").into())
}

/// A warning for a key that declares evidence where it is not read, as below a title.
pub(super) fn stray_key(body: &str) -> Option<String> {
    let (blocks, mut start) = (LazyCell::new(|| code_blocks(body)), 0);
    lines(body).find_map(|(line, next)| {
        let (at, key) = (std::mem::replace(&mut start, next), line.split_once(':')?.0);
        let is_stray = matches!(key, "evidence_pointer" | "evidence_manifest" | "attack_steps")
            && blocks
                .get(blocks.partition_point(|block| block.whole.end <= at))
                .is_none_or(|block| at < block.whole.start);
        is_stray.then(|| {
            format!(
                "{key}: it stands outside the front matter and is not read; the document must open with `---`"
            )
        })
    })
}
