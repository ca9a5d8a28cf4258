//! Jinja's and Django's templates, Go's, and Handlebars.

use super::{
    expression::{filtered, value},
    *,
};
use crate::ir::CONTEXT;

const DEEPEST_BLOCK: usize = 60;
/// A block with one of these in its name may stand inside a tag or a script of the template that it extends.
const INNER_BLOCKS: [&str; 6] = ["script", "js", "css", "style", "attr", "class"];

struct Tag<'t> {
    span: Span,
    opener: &'t str,
    content: &'t str,
}

fn tags<'t>(b: &mut Builder<'_>, engine: Engine, text: &'t str) -> Vec<Tag<'t>> {
    let pairs: &[(&str, &str)] = match engine {
        Engine::Jinja => &[("{{", "}}"), ("{%", "%}"), ("{#", "#}")],
        Engine::Handlebars => &[("{{!--", "--}}"), ("{{{", "}}}"), ("{{", "}}")],
        _ => &[("{{", "}}")],
    };
    let (mut tags, mut done, mut from) = (Vec::new(), 0, 0);
    while let Some(start) = text[from..].find('{').map(|found| from + found) {
        from = start + 1;
        let Some(&(opener, closer)) = pairs.iter().find(|pair| text[start..].starts_with(pair.0)) else {
            continue;
        };
        let inside = start + opener.len();
        let Some(end) = text[inside..].find(closer).map(|found| inside + found) else { break };
        b.index.texts.push(span(done..start));
        (done, from) = (end + closer.len(), end + closer.len());
        let content = text[inside..end].trim_matches(['-', '~']).trim();
        let word = content
            .split(' ')
            .next()
            .filter(|word| opener == "{%" && matches!(*word, "comment" | "raw" | "verbatim"));
        match word.map(|word| (word, text[from..].find(&format!("end{word}")))) {
            // The tag that ends such a block is the next one that counts.
            Some((word, length)) => {
                from = length
                    .and_then(|length| text[..from + length].rfind("{%"))
                    .map_or(text.len(), |end| end.max(from));
                if word == "comment" {
                    b.index.comments.push(span(start..from));
                    done = from;
                }
            }
            None => tags.push(Tag { span: span(start..done), opener, content }),
        }
    }
    tags
}

struct Reader<'t, 'b, 'x> {
    b: &'b mut Builder<'x>,
    engine: Engine,
    text: &'t str,
    tags: std::vec::IntoIter<Tag<'t>>,
    escaping: Escaping,
    /// Where a block began whose context is not known.
    inner_block: Option<u32>,
}

pub(super) fn lower(b: &mut Builder<'_>, engine: Engine, text: &str) -> Vec<Node> {
    let tags = tags(b, engine, text).into_iter();
    let mut reader = Reader { b, engine, text, tags, escaping: Escaping::Default, inner_block: None };
    let mut nodes = Vec::new();
    while reader.tags.len() > 0 {
        nodes.push(reader.block(0).0);
    }
    nodes
}

fn bind(name: &str, value: Node, binding: Binding) -> Node {
    at(value.span, set(variable(value.span, name), value, binding))
}

/// What was marked as safe is printed as it is.
fn marked_safe(value: Node) -> Node {
    let here = value.span;
    at(here, Op::Typed(Type::named("markupsafe.Markup"), at(here, Op::Unknown(vec![value])).into()))
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).filter(|name| !name.is_empty())
}

impl Reader<'_, '_, '_> {
    /// The nodes up to the end of a block, and whether an `else` ended it.
    fn block(&mut self, depth: usize) -> (Node, bool) {
        let (mut nodes, mut goes_on) = (Vec::new(), false);
        while let Some(tag) = self.tags.next() {
            let (word, rest) = tag.content.split_once(char::is_whitespace).unwrap_or((tag.content, ""));
            let is_statement = tag.opener == "{%" || self.engine != Engine::Jinja;
            match word {
                _ if matches!(tag.opener, "{#" | "{{!--")
                    || self.engine == Engine::Go && word.starts_with("/*")
                    || self.engine == Engine::Handlebars && word.starts_with('!') =>
                {
                    self.b.index.comments.push(tag.span)
                }
                "else" | "elif" | "empty" if is_statement => {
                    goes_on = true;
                    break;
                }
                "end" | "endif" | "endfor" | "endwith" | "endmacro" | "endautoescape" if is_statement => {
                    break;
                }
                _ if self.engine == Engine::Handlebars && word.starts_with('/') => break,
                _ if depth >= DEEPEST_BLOCK => self.b.index.errors.push(tag.span),
                _ => nodes.push(self.statement(&tag, if is_statement { word } else { "" }, rest, depth + 1)),
            }
        }
        let span = Span {
            start: nodes.first().map_or(0, |it| it.span.start),
            end: nodes.last().map_or(0, |it| it.span.end),
        };
        (at(span, Op::Sequence(nodes)), goes_on)
    }

    /// The first branch of a block, and then each other that may or may not run.
    fn branches(&mut self, tag: &Tag<'_>, depth: usize, first: impl FnOnce(Node) -> Op) -> Node {
        let (body, mut goes_on) = self.block(depth);
        let mut nodes = vec![at(tag.span, first(body))];
        while goes_on {
            let (other, more) = self.block(depth);
            nodes.push(at(tag.span, branch(unknown(tag.span), other, nothing(tag.span))));
            goes_on = more;
        }
        at(tag.span, Op::Sequence(nodes))
    }

    fn statement(&mut self, tag: &Tag<'_>, word: &str, rest: &str, depth: usize) -> Node {
        let here = tag.span;
        let each = |targets: Vec<&str>, source: &str, body: Node| {
            let item = variable(here, "<item>");
            let mut nodes =
                Vec::from_iter(targets.into_iter().map(|name| bind(name, item.clone(), Binding::Block)));
            nodes.push(body);
            let (source, body) = (value(source, here).into(), at(here, Op::Block(nodes)).into());
            Op::Each {
                target: item.into(),
                source,
                over: Over::Items,
                binding: Binding::Block,
                body,
                otherwise: nothing(here).into(),
            }
        };
        let with = |bindings: Vec<Node>| move |body| Op::Block([bindings, vec![body]].concat());
        match (self.engine, word) {
            (_, "if" | "#if" | "#unless") => self.branches(tag, depth, |body| {
                // A test that calls something may be a check.
                let is_plain = !rest.contains('(') && !rest.contains(" in ") && !rest.contains("==");
                let tested = names(rest).take(8).map(|name| variable(here, name)).filter(|_| !is_plain);
                branch(at(here, Op::Unknown(tested.collect())), body, nothing(here))
            }),
            (Engine::Jinja, "for") => {
                let (targets, source) = rest.split_once(" in ").unwrap_or((rest, ""));
                let targets = Vec::from_iter(names(targets));
                let source = if targets.len() == 1 { source } else { "" };
                self.branches(tag, depth, |body| each(targets, source, body))
            }
            (Engine::Go, "range") | (_, "#each") => {
                let (targets, source) = rest.split_once(":=").unwrap_or(("", rest));
                let (source, aliases) = source.split_once(" as ").unwrap_or((source, ""));
                let targets = names(targets).chain(names(aliases)).chain([CONTEXT]).collect();
                self.branches(tag, depth, |body| each(targets, source, body))
            }
            (Engine::Go, "with") | (_, "#with") => {
                self.branches(tag, depth, with(vec![bind(CONTEXT, value(rest, here), Binding::Block)]))
            }
            (Engine::Go, "define" | "block") => self.branches(tag, depth, with(Vec::new())),
            (Engine::Handlebars, _) if word.starts_with(['#', '^']) => {
                self.branches(tag, depth, with(vec![bind(CONTEXT, unknown(here), Binding::Block)]))
            }
            (Engine::Jinja, "with" | "macro") => {
                let given = if word == "macro" || rest.contains("safe") {
                    marked_safe(unknown(here))
                } else {
                    unknown(here)
                };
                self.branches(
                    tag,
                    depth,
                    with(names(rest).map(|name| bind(name, given.clone(), Binding::Block)).collect()),
                )
            }
            (Engine::Jinja, "autoescape") => {
                let is_on = matches!(&*rest.trim().to_lowercase(), "true" | "on");
                let outer = std::mem::replace(
                    &mut self.escaping,
                    if is_on { Escaping::Html } else { Escaping::None },
                );
                let body = self.block(depth).0;
                self.escaping = outer;
                body
            }
            (Engine::Jinja, "set") => {
                let (targets, given) = rest.split_once('=').unwrap_or((rest, ""));
                let (given, escaping) = filtered(given, here, Escaping::Default);
                let is_block = !rest.contains('=');
                let made =
                    if escaping == Escaping::Default && !is_block { given } else { marked_safe(given) };
                at(
                    here,
                    Op::Sequence(
                        names(targets).take(8).map(|name| bind(name, made.clone(), Binding::Block)).collect(),
                    ),
                )
            }
            (Engine::Jinja, "block" | "endblock") => {
                self.inner_block = INNER_BLOCKS
                    .iter()
                    .any(|sign| word == "block" && rest.contains(sign))
                    .then_some(here.end);
                nothing(here)
            }
            (Engine::Jinja, "include" | "extends") | (Engine::Go, "template") | (Engine::Handlebars, ">") => {
                let mut words = rest.split_whitespace();
                let name = words.next().unwrap_or_default();
                let name = if self.engine == Engine::Handlebars {
                    text_literal(here, name)
                } else {
                    value(name, here)
                };
                at(here, Op::Include(if words.all(|word| word == ".") { name } else { unknown(here) }.into()))
            }
            (
                Engine::Jinja,
                "" | "load" | "csrf_token" | "static" | "url" | "now" | "spaceless" | "import" | "from",
            ) if tag.opener == "{%" => nothing(here),
            (Engine::Jinja, _) if word.starts_with("end") => nothing(here),
            // A tag that is not known may print anything.
            (Engine::Jinja, _) if tag.opener == "{%" => {
                at(here, Op::Print(unknown(here).into(), Escaping::None))
            }
            (Engine::Go, _) if word.starts_with('$') && rest.starts_with([':', '=']) => {
                bind(word, value(rest.trim_start_matches([':', '=']), here), Binding::Function)
            }
            _ => self.print(tag),
        }
    }

    fn print(&mut self, tag: &Tag<'_>) -> Node {
        let is_raw = tag.opener == "{{{" || tag.content.starts_with('&');
        let by_default = if is_raw { Escaping::None } else { self.escaping };
        let (value, mut escaping) = filtered(tag.content.trim_start_matches('&'), tag.span, by_default);
        // A helper may give markup too.
        if self.engine != Engine::Jinja && matches!(value.op, Op::Unknown(_)) {
            escaping = Escaping::None;
        }
        if self
            .inner_block
            .is_some_and(|start| !self.text[start as usize..tag.span.start as usize].contains('<'))
        {
            escaping = Escaping::Unsure;
        }
        at(tag.span, Op::Print(value.into(), escaping))
    }
}
