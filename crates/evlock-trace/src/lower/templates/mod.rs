//! Templates. Each becomes a function of what it is given, which prints values between fixed texts.

mod braces;
mod embedded;
mod expression;
mod markup;

pub(super) use embedded::embedded_code;
pub(super) use markup::statement_in;

use evlock_core::Cause;

use super::*;
use crate::ir::CONTEXT;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engine {
    /// Django's too.
    Jinja,
    Go,
    Handlebars,
    Ejs,
    Jsp,
    Thymeleaf,
    MyBatis,
}

impl Engine {
    pub const EXTENSIONS: [&str; 13] = [
        "html",
        "htm",
        "jinja",
        "jinja2",
        "j2",
        "ejs",
        "hbs",
        "handlebars",
        "tmpl",
        "gohtml",
        "tpl",
        "jsp",
        "jspf",
    ];

    pub fn of(path: &str, text: &str) -> Option<Self> {
        let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        Some(match path.rsplit_once('.')?.1 {
            "xml" if has(&["<mapper"]) => Self::MyBatis,
            "ejs" => Self::Ejs,
            "hbs" | "handlebars" => Self::Handlebars,
            "jsp" | "jspf" => Self::Jsp,
            "gohtml" => Self::Go,
            end if !Self::EXTENSIONS.contains(&end) => return None,
            _ if has(&["{% ", "{%- "]) => Self::Jinja,
            _ if has(&["{{.", "{{ .", "{{- .", "{{range ", "{{ range ", "{{define ", "{{ define "]) => {
                Self::Go
            }
            _ if has(&[" th:"]) => Self::Thymeleaf,
            _ if has(&["<%=", "<%-"]) => Self::Ejs,
            _ if has(&["{{{", "{{#"]) => Self::Handlebars,
            _ => Self::Jinja,
        })
    }

    pub fn host(self) -> Language {
        match self {
            Self::Jinja => Language::Python,
            Self::Go => Language::Go,
            Self::Handlebars | Self::Ejs => Language::JavaScript,
            Self::Jsp | Self::Thymeleaf | Self::MyBatis => Language::Java,
        }
    }
}

fn span(range: std::ops::Range<usize>) -> Span {
    Span { start: range.start as u32, end: range.end as u32 }
}

fn unknown(span: Span) -> Node {
    at(span, Op::Unknown(Vec::new()))
}

/// What a call that stands for an output tag does.
pub(super) fn printed(whole: Span, mut arguments: Vec<Node>, escaping: Escaping) -> Op {
    let value = arguments.pop().unwrap_or(nothing(whole));
    match value.op {
        Op::Call { callee, mut arguments, .. }
            if arguments.len() == 1 && matches!(&callee.op, Op::Name(name) if &**name == "include") =>
        {
            Op::Include(arguments.remove(0).into())
        }
        op => Op::Print(at(value.span, op).into(), escaping),
    }
}

fn function_of(
    b: &mut Builder<'_>,
    whole: Span,
    name: Option<Name>,
    body: impl FnOnce(&mut Builder<'_>) -> Vec<Node>,
) -> Node {
    let function = b.function(whole, |b| Function {
        name,
        kind: FunctionKind::Lambda,
        parameters: vec![Parameter::new(variable(whole.beginning(), CONTEXT))],
        body: Some(at(whole.beginning(), Op::Sequence(body(b)))),
        ..Function::default()
    });
    at(whole, Op::Function(function))
}

pub(super) fn lower(b: &mut Builder<'_>, engine: Engine, text: &str) -> Result<Node, Cause> {
    let whole = span(0..text.len());
    let code = match engine {
        Engine::MyBatis => return Ok(at(whole, Op::Sequence(markup::mapper(b, text)))),
        Engine::Ejs => Some(SourceText::embedded(b.text).parse("a.js")?),
        Engine::Jsp => Some(SourceText::embedded(b.text).parse("a.java")?),
        _ => None,
    };
    Ok(function_of(b, whole, None, |b| match code {
        Some(tree) => {
            b.note_errors(tree.root_node());
            let mut nodes = vec![b.node(tree.root_node())];
            nodes.extend(embedded::outside_code(b, engine, text));
            nodes
        }
        None if engine == Engine::Thymeleaf => markup::thymeleaf(b, text),
        None => braces::lower(b, engine, text),
    }))
}
