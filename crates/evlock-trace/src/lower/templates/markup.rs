//! Thymeleaf's pages, and MyBatis's statements.

use std::sync::LazyLock;

use regex::Regex;

use super::{expression::value, *};

static THYMELEAF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\bth:([\w-]+)\s*=\s*("[^"]*"|'[^']*')|\[\[([$*#]\{[^\]]*)\]\]|\[\(([$*#]\{[^\]]*)\)\]"#)
        .expect("a valid pattern")
});
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<(?:select|insert|update|delete|sql)\s[^>]*?\bid\s*=\s*"(\w+)"[^>]*>(.*?)</(?:select|insert|update|delete|sql)>"#).expect("a valid pattern")
});
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([$#])\{([^},]*)[^}]*\}|<[a-z/][^>]*>").expect("a valid pattern"));

pub(super) fn thymeleaf(b: &mut Builder<'_>, text: &str) -> Vec<Node> {
    let (mut nodes, mut done) = (Vec::new(), 0);
    for found in THYMELEAF.captures_iter(text) {
        let here = span(found.get_match().range());
        b.index.texts.push(span(done..here.start as usize));
        done = here.end as usize;
        let written =
            found.iter().skip(2).flatten().next().map_or("", |it| it.as_str().trim_matches(['"', '\'']));
        let evaluated = |it: &str| {
            it.trim()
                .strip_prefix("${")
                .and_then(|it| it.strip_suffix('}'))
                .map_or(unknown(here), |it| value(it, here))
        };
        let is_in_script = || {
            text[..done]
                .rsplit('<')
                .next()
                .is_some_and(|tag| tag.starts_with("script") || tag.starts_with("style"))
        };
        let escaping = match found.get(1).map(|name| name.as_str()) {
            Some("each") => {
                let (name, source) = written.split_once(':').unwrap_or_default();
                let item = at(
                    here,
                    Op::Index(evaluated(source).into(), at(here, Op::Literal(Literal::Other)).into()),
                );
                nodes.push(at(
                    here,
                    set(
                        variable(here, name.split(',').next().unwrap_or_default().trim()),
                        item,
                        Binding::Function,
                    ),
                ));
                continue;
            }
            Some("if" | "unless" | "fragment" | "object" | "switch" | "case") => continue,
            Some("text" | "value" | "title" | "alt" | "placeholder") if !is_in_script() => Escaping::Text,
            Some("utext") => Escaping::None,
            Some(_) => Escaping::Unsure,
            None if found.get(3).is_some() && is_in_script() => Escaping::Unsure,
            None if found.get(3).is_some() => Escaping::Html,
            None => Escaping::None,
        };
        // What an attribute prints goes after the end of its tag.
        if found.get(1).is_some_and(|name| name.as_str() == "utext") {
            nodes.push(at(
                here,
                Op::Print(
                    at(here, Op::Concat(vec![text_literal(here.beginning(), ">"), evaluated(written)]))
                        .into(),
                    escaping,
                ),
            ));
        } else {
            nodes.push(at(here, Op::Print(evaluated(written).into(), escaping)));
        }
    }
    nodes
}

/// What the statement at `range` does with its values.
pub(in crate::lower) fn statement_in(
    b: &mut Builder<'_>,
    text: &str,
    range: std::ops::Range<usize>,
) -> Vec<Node> {
    let (mut nodes, mut done) = (Vec::new(), range.start);
    for found in PLACEHOLDER.captures_iter(&text[range.clone()]) {
        let here = span(range.start + found.get_match().start()..range.start + found.get_match().end());
        b.index.texts.push(span(done..here.start as usize));
        done = here.end as usize;
        let quoted = |name: &str| found[0].split_once(name).and_then(|(_, rest)| rest.split('"').next());
        nodes.push(match found.get(1).map(|sign| sign.as_str()) {
            Some(sign) => at(
                here,
                Op::Print(
                    value(&found[2], here).into(),
                    if sign == "$" { Escaping::Sql } else { Escaping::Bound },
                ),
            ),
            None if found[0].starts_with("<include") => {
                at(here, Op::Print(unknown(here).into(), Escaping::Sql))
            }
            None => match quoted(" item=\"").or(quoted("<bind name=\"")) {
                Some(name) => {
                    let items = quoted(" collection=\"").map_or(unknown(here), |all| value(all, here));
                    let item =
                        at(here, Op::Index(items.into(), at(here, Op::Literal(Literal::Other)).into()));
                    at(here, set(variable(here, name), item, Binding::Function))
                }
                None => continue,
            },
        });
    }
    nodes
}

pub(super) fn mapper(b: &mut Builder<'_>, text: &str) -> Vec<Node> {
    let statement = |found: regex::Captures<'_>| {
        let body = found.get(2).map_or(0..0, |body| body.range());
        function_of(b, span(found.get_match().range()), Some(found[1].into()), |b| {
            statement_in(b, text, body)
        })
    };
    STATEMENT.captures_iter(text).map(statement).collect()
}
