//! Finds the outermost objects by their braces, without parsing them, so that a cut one hides no other.

use std::ops::{ControlFlow, Range};

use evlock_core::{Evidence, Result};

use crate::text::Storage;

#[derive(Default)]
struct Splitter {
    depth: u32,
    start: u64,
    /// The indent of the open object, if it begins its line.
    indent: Option<u32>,
    column: u32,
    line_has_text: bool,
    in_string: bool,
    is_escaped: bool,
    previous: u8,
}

impl Splitter {
    /// Takes the character at `at`, and gives the bytes of an object that ends, whole or cut.
    fn take(&mut self, byte: u8, at: Range<u64>) -> Option<Range<u64>> {
        let mut ended = None;
        match byte {
            b'\n' | b'\r' => (self.column, self.line_has_text, self.in_string) = (0, false, false),
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.in_string => self.is_escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b' ' | b'\t' => self.column += u32::from(!self.line_has_text),
            b'{' => {
                let indent = Some(self.column).filter(|_| !self.line_has_text);
                if self.depth > 0
                    && indent.is_some()
                    && indent == self.indent
                    && !b":[".contains(&self.previous)
                {
                    (ended, self.depth) = (Some(self.start..at.start), 0);
                }
                if self.depth == 0 {
                    (self.start, self.indent) = (at.start, indent);
                }
                self.depth = self.depth.saturating_add(1);
            }
            b'}' if self.depth > 0 => {
                self.depth -= 1;
                ended = (self.depth == 0).then_some(self.start..at.end);
            }
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            (self.line_has_text, self.previous) = (true, byte);
        }
        ended
    }
}

/// Visits the bytes of each outermost object, while `visit` gives true.
pub(super) fn each_object(
    evidence: &Evidence,
    storage: Storage,
    span: Range<u64>,
    mut visit: impl FnMut(Range<u64>) -> Result<bool>,
) -> Result<()> {
    let (mut splitter, mut going_on, width) = (Splitter::default(), Ok(true), storage.width());
    evidence.scan(span.clone(), 0, |offset, bytes, _| {
        for (at, unit) in (offset..).step_by(width).zip(bytes.chunks_exact(width)) {
            if let Some(object) = splitter.take(storage.narrow(unit), at..at + width as u64) {
                going_on = visit(object);
                if going_on != Ok(true) {
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    })?;
    if going_on? && splitter.depth > 0 {
        visit(splitter.start..span.end)?;
    }
    Ok(())
}
