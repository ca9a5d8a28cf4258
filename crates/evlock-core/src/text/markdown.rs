//! The fenced code blocks of a Markdown text, and its words without their marks.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Derived, Scale};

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

/// What a reader sees of Markdown. Struck text keeps its tildes, since they change what it says.
pub(crate) fn unmarked(source: &Derived<'_>) -> Option<Derived<'static>> {
    let (text, mut seen) = (str::from_utf8(source.bytes()).ok()?, source.derive());
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => {
                match text[range.clone()].find(&*words) {
                    Some(at) => seen.copy(range.start + at..range.start + at + words.len()),
                    None => seen.push(words.as_bytes(), range, Scale::Whole),
                }
            }
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            _ => seen.insert(" "),
        }
    }
    Some(seen.finish())
}
