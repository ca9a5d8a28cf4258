//! The languages that have a grammar, and their source text.

use std::ops::{ControlFlow, Range};

use evlock_core::{Cause, ErrorCode, Evidence, Result, text::Encoding};
use schemars::JsonSchema;
use serde::Deserialize;
use tree_sitter::{ParseOptions, Parser, Tree};

use crate::{
    ir::Span,
    strings::{Dialect, format::Style},
};

const LARGEST_SOURCE: u64 = 2 << 20;
/// A file is taken as minified when most of it lies in lines longer than this.
const LONGEST_LINE: usize = 2000;
/// The parser reports progress about every hundred operations. Ordinary code needs a few hundredths
/// of a report for each byte; error recovery on hostile text needs far more.
const PROGRESS_PER_KIB: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    /// TypeScript and JSX too.
    #[serde(alias = "typescript")]
    JavaScript,
    Python,
    Java,
    Go,
    /// C++ too.
    C,
    Rust,
}

impl Language {
    const ALL: [Self; 6] = [Self::JavaScript, Self::Python, Self::Java, Self::Go, Self::C, Self::Rust];

    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::JavaScript => &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
            Self::Python => &["py"],
            Self::Java => &["java"],
            Self::Go => &["go"],
            Self::C => &["c", "h", "cc", "cpp", "cxx", "hpp", "hh"],
            Self::Rust => &["rs"],
        }
    }

    pub fn of(path: &str) -> Option<Self> {
        let extension = path.rsplit_once('.')?.1;
        Self::ALL.into_iter().find(|language| language.extensions().contains(&extension))
    }

    /// Also of a script that has no extension, and names its interpreter in its first line.
    pub fn of_file(path: &str, text: &str) -> Option<Self> {
        Self::of(path).or_else(|| {
            let mut words = text.strip_prefix("#!")?.lines().next()?.split([' ', '/']);
            words.find_map(|word| match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
                "node" | "nodejs" | "bun" => Some(Self::JavaScript),
                "python" | "pypy" => Some(Self::Python),
                _ => None,
            })
        })
    }

    pub fn has_data_flow(self) -> bool {
        !matches!(self, Self::C | Self::Rust)
    }

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Python => Dialect::Python,
            Self::Java => Dialect::Java,
            Self::JavaScript => Dialect::JavaScript,
            _ => Dialect::Go,
        }
    }

    /// How its own `printf` reads a template.
    pub fn format_style(self) -> Style {
        match self {
            Self::Python => Style::Percent,
            Self::Java => Style::Java,
            Self::JavaScript => Style::Node,
            _ => Style::Go,
        }
    }

    /// Whether one request can run between two statements of another.
    pub fn has_threads(self) -> bool {
        self != Self::JavaScript
    }

    /// Whether declared types are enforced, and so can be believed.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Java | Self::Go)
    }
}

fn grammar(path: &str, text: &str) -> Option<tree_sitter::Language> {
    let grammar = match (Language::of_file(path, text)?, path.rsplit('.').next()?) {
        (Language::JavaScript, "ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        (Language::JavaScript, "tsx") => tree_sitter_typescript::LANGUAGE_TSX,
        (Language::JavaScript, _) => tree_sitter_javascript::LANGUAGE,
        (Language::Python, _) => tree_sitter_python::LANGUAGE,
        (Language::Java, _) => tree_sitter_java::LANGUAGE,
        (Language::Go, _) => tree_sitter_go::LANGUAGE,
        (Language::C, "c") => tree_sitter_c::LANGUAGE,
        (Language::C, _) => tree_sitter_cpp::LANGUAGE,
        (Language::Rust, _) => tree_sitter_rust::LANGUAGE,
    };
    Some(grammar.into())
}

/// A file's text, in which every offset is a stored offset divided by `unit`.
pub(crate) struct SourceText {
    pub text: String,
    unit: u64,
}

impl SourceText {
    /// The text, or why it is not worth parsing.
    pub fn of(file: &Evidence) -> Result<Result<Self, Cause>> {
        let encoding = file.encoding()?;
        if file.size() > LARGEST_SOURCE || encoding == Encoding::Binary {
            return Ok(Err(
                ErrorCode::OverLimit.because("is binary, or over the 2 MiB limit for source code")
            ));
        }
        let bytes = file.bytes()?;
        let mut text = String::with_capacity(bytes.len());
        if encoding.is_utf16() {
            // An odd last byte would become a whole unit, and spans would end past the file.
            for (_, c) in encoding.chars(&bytes[..bytes.len() / 2 * 2]) {
                let stand_in =
                    if c == '\u{feff}' { ' ' } else { char::from(b'a' + (u32::from(c) % 26) as u8) };
                text.extend(std::iter::repeat_n(if c.is_ascii() { c } else { stand_in }, c.len_utf16()));
            }
        } else {
            for chunk in bytes.utf8_chunks() {
                text += chunk.valid();
                text.extend(chunk.invalid().iter().map(|_| '_'));
            }
        }
        if text.lines().map(str::len).filter(|&length| length > LONGEST_LINE).sum::<usize>() > text.len() / 2
        {
            return Ok(Err(ErrorCode::Unsupported.because("is minified or generated")));
        }
        Ok(Ok(Self { text, unit: if encoding.is_utf16() { 2 } else { 1 } }))
    }

    /// Code that was taken out of another file.
    pub fn embedded(text: &str) -> Self {
        Self { text: text.into(), unit: 1 }
    }

    pub fn parse(&self, path: &str) -> Result<Tree, Cause> {
        let mut parser = Parser::new();
        parser
            .set_language(&grammar(path, &self.text).ok_or(ErrorCode::Unsupported.because("has no grammar"))?)
            .map_err(|error| error.to_string())?;
        let mut allowance = (self.text.len() / 1024 + 10) * PROGRESS_PER_KIB;
        let mut count = |_: &_| {
            allowance = allowance.saturating_sub(1);
            if allowance == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |offset: usize, _| self.text.as_bytes().get(offset..).unwrap_or_default();
        (parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut count))))
            .ok_or_else(|| ErrorCode::OverLimit.because("has too many syntax errors to be parsed"))
    }

    /// All the text up to where `span` begins.
    pub fn before(&self, span: Span) -> &str {
        self.at(Span { start: 0, end: span.start })
    }

    pub fn at(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// The stored bytes to pin for `span`. One that runs over many lines is cut to its first.
    pub fn to_pin(&self, mut span: Span) -> Range<u64> {
        let text = self.at(span);
        if text.lines().count() > 3 {
            span.end = span.start + text.lines().next().map_or(0, str::len) as u32;
        }
        self.stored(span)
    }

    pub fn stored(&self, span: Span) -> Range<u64> {
        u64::from(span.start) * self.unit..u64::from(span.end) * self.unit
    }

    pub fn span_of(&self, stored: Range<u64>) -> Span {
        Span { start: (stored.start / self.unit) as u32, end: (stored.end / self.unit) as u32 }
    }

    /// The whole lines of `span`, and `more` lines on either side.
    pub fn lines_around(&self, span: Span, more: usize) -> Span {
        let bytes = self.text.as_bytes();
        let (start, end) = ((span.start as usize).min(bytes.len()), (span.end as usize).min(bytes.len()));
        let start = (0..start).rev().filter(|&at| bytes[at] == b'\n').nth(more).map_or(0, |at| at + 1);
        let end = (end..bytes.len()).filter(|&at| bytes[at] == b'\n').nth(more).unwrap_or(bytes.len());
        Span { start: start as u32, end: end as u32 }
    }
}

/// Whether the file only tests the program, and so is no part of it.
pub(crate) fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| matches!(folder, "test" | "tests" | "__tests__" | "spec" | "e2e"))
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark))
}

/// Whether `c` can be no part of a name.
pub(crate) fn is_word_break(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}
