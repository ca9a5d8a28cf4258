//! The fenced code blocks of a Markdown text.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeBlock {
    /// What follows the opening fence, such as `json`.
    pub info: String,
    /// With its fences.
    pub whole: Range<usize>,
    pub inside: Range<usize>,
}

impl CodeBlock {
    pub fn is_closed(&self) -> bool {
        self.inside.end < self.whole.end
    }
}

pub fn code_blocks(text: &str) -> Vec<CodeBlock> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                open = Some(CodeBlock {
                    info: info.to_string(),
                    inside: range.start..range.start,
                    whole: range,
                });
            }
            (Event::Text(_), Some(block)) if block.inside.is_empty() => block.inside = range,
            (Event::Text(_), Some(block)) => block.inside.end = range.end,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
