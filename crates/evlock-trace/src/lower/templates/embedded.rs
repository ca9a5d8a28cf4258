//! EJS and JSP, whose tags hold the language's own code. With the fixed text blanked out and each output
//! tag made a call, the file parses as that language, and every offset stays as it was.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{expression::value, *};

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<(/?\w+:\w+)((?:[^<>\x22']|\x22[^\x22]*\x22|'[^']*')*)>|\$\{([^}]*)\}")
        .expect("a valid pattern")
});

pub(in crate::lower) struct Code {
    pub text: String,
    pub prints: FxHashMap<u32, Escaping>,
}

/// Each `<% … %>`, with its brackets.
fn tags(text: &str) -> Vec<Range<usize>> {
    let (mut tags, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find("<%").map(|found| from + found) {
        let closer = if text[start..].starts_with("<%--") { "--%>" } else { "%>" };
        let Some(end) = text[start + 2..].find(closer).map(|found| start + 2 + found + closer.len()) else {
            break;
        };
        tags.push(start..end);
        from = end;
    }
    tags
}

pub(in crate::lower) fn embedded_code(text: &str, engine: Engine) -> Option<Code> {
    matches!(engine, Engine::Ejs | Engine::Jsp).then_some(())?;
    let mut code = Vec::from_iter(text.bytes().map(|byte| if byte == b'\n' { byte } else { b' ' }));
    let mut prints = FxHashMap::default();
    for tag in tags(text).into_iter().filter(|tag| tag.len() > 4) {
        let inside = text[tag.start + 2..tag.end - 2].trim_end_matches(['-', '_']);
        let escaping = match (inside.bytes().next(), engine) {
            (Some(b'='), Engine::Ejs) => Some(Escaping::Html),
            (Some(b'-'), Engine::Ejs) | (Some(b'='), _) => Some(Escaping::None),
            (Some(b'#' | b'%' | b'@' | b'-') | None, _) => continue,
            _ => None,
        };
        let skipped = usize::from(escaping.is_some() || inside.starts_with(['_', '!']));
        let inside = if escaping.is_some() { inside.trim_end().trim_end_matches(';') } else { inside };
        code[tag.start + 2 + skipped..][..inside.len() - skipped]
            .copy_from_slice(&inside.as_bytes()[skipped..]);
        match escaping {
            Some(escaping) => {
                code[tag.start..tag.start + 3].copy_from_slice(b";$(");
                code[tag.end - 2..tag.end].copy_from_slice(b");");
                prints.insert(tag.start as u32 + 1, escaping);
            }
            // A comment ends with its tag.
            None => code[tag.end - 1] = b'\n',
        }
    }
    Some(Code { text: String::from_utf8(code).ok()?, prints })
}

/// Notes the fixed text, and gives what JSP's `${…}` and `<c:out>` print in it.
pub(super) fn outside_code(b: &mut Builder<'_>, engine: Engine, text: &str) -> Vec<Node> {
    let (mut nodes, mut start) = (Vec::new(), 0);
    for tag in tags(text).into_iter().chain(std::iter::once(text.len()..text.len())) {
        let mut done = start;
        for found in EXPRESSION.captures_iter(&text[start..tag.start]).filter(|_| engine == Engine::Jsp) {
            let here = span(start + found.get_match().start()..start + found.get_match().end());
            b.index.texts.push(span(done..here.start as usize));
            done = here.end as usize;
            let print = |value: Node, escaping| at(here, Op::Print(value.into(), escaping));
            let (name, attributes) =
                (found.get(1).map(|name| name.as_str()), found.get(2).map_or("", |all| all.as_str()));
            let given = |name: &str| {
                attributes
                    .split_once(&format!("{name}="))
                    .and_then(|(_, rest)| rest.get(1..)?.split(rest.get(..1)?).next())
            };
            let evaluated = |written: Option<&str>| {
                written
                    .and_then(|it| it.strip_prefix("${")?.strip_suffix('}'))
                    .map_or(unknown(here), |it| value(it, here))
            };
            nodes.push(match name {
                None => match found[3]
                    .trim()
                    .strip_prefix("fn:escapeXml(")
                    .and_then(|inner| inner.strip_suffix(')'))
                {
                    Some(inner)
                        if inner.matches('(').count() == inner.matches(')').count()
                            && !inner.contains("escapeXml") =>
                    {
                        print(value(inner, here), Escaping::Html)
                    }
                    _ => print(value(&found[3], here), Escaping::None),
                },
                Some("c:out") if given("escapeXml").is_none_or(|it| it == "true") => {
                    print(evaluated(given("value")), Escaping::Html)
                }
                Some("c:out") => print(evaluated(given("value")), Escaping::None),
                Some(name) if name.starts_with('/') => continue,
                Some(name) => match given("var") {
                    // Which branch sets it is not followed.
                    Some(var) => at(here, set(variable(here, var), unknown(here), Binding::Function)),
                    None if name.starts_with("c:") && !attributes.contains("value") => continue,
                    None => print(unknown(here), Escaping::None),
                },
            });
        }
        b.index.texts.push(span(done..tag.start));
        let opener = if engine == Engine::Jsp { "<%--" } else { "<%#" };
        b.index.comments.extend(text[tag.clone()].starts_with(opener).then(|| span(tag.clone())));
        start = tag.end;
    }
    nodes
}
