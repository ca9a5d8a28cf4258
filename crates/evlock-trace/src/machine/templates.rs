//! Fills templates. Each value that one prints is a sink, in the context that the fixed text before it makes.

use std::{rc::Rc, sync::LazyLock};

use rustc_hash::FxHashMap;

use super::{
    Call, Exposure, Machine, Media, Reading,
    value::{Change, ClassId, Closure, Form, Id, Kind, Object, UNSET, Value},
};
use crate::{
    ir::{CONTEXT, Escaping, Function, Literal, Name, Node, Unit},
    language::Language,
    lower::Engine,
    models::{DefaultType, Path, Renderer, Sanitiser, Sink, Words},
    project::Site,
    reason::Reason,
    strings::{Charset, Edit, Escape},
};

const DEEPEST_INCLUDE: usize = 6;
/// How many bytes before a value a test on it is looked for.
const LONGEST_BRANCH: usize = 4000;
const MARKS_SAFE: &str = r"\b(Markup|mark_safe|SafeString)\b|template\.(HTML|JS|URL|CSS)";

static PRINTED: LazyLock<Sink> =
    LazyLock::new(|| Sink { class: "xss".into(), default_type: DefaultType::Document, ..Sink::default() });
static MAPPED: LazyLock<Sink> = LazyLock::new(|| Sink { class: "sql".into(), ..Sink::default() });
/// An engine that escapes each value for the context that it is in.
static CONTEXTUAL: LazyLock<Sanitiser> =
    LazyLock::new(|| Sanitiser { classes: Words(vec!["all".into()]), added: true, ..Sanitiser::default() });

#[derive(Default)]
pub(super) struct Page<'a> {
    /// For each template or statement, all its fixed text up to each of its pieces.
    texts: FxHashMap<(&'a str, u32), Vec<Id>>,
    /// Each value that was printed, after the text before it.
    printed: Vec<Id>,
    /// What a Java handler has put in its model or its request.
    attributes: Vec<(Literal, Id)>,
    includes: usize,
}

fn makes_markup(value: &Value<'_>) -> bool {
    let callee = value.site.and_then(|site| site.text().split_once('(')).map_or("", |call| call.0);
    let names = [
        callee.rsplit(['.', ' ']).next().unwrap_or(callee),
        value.path.as_ref().map_or("", |path| &path.segment),
    ];
    matches!(callee.strip_prefix("template."), Some("HTML" | "HTMLAttr" | "JS" | "JSStr" | "URL" | "CSS"))
        || names.iter().any(|name| matches!(*name, "Markup" | "mark_safe" | "SafeString" | "format_html"))
}

/// Whether a tag before `${…}` compares the same value with some text, or gives it to a function.
fn is_tested(print: Site<'_>) -> bool {
    let Some((_, rest)) = print.text().split_once("${") else { return false };
    let (value, before) =
        (rest.split('}').next().unwrap_or(rest).trim(), print.unit.source.before(print.span));
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(LONGEST_BRANCH))..];
    let tests = [" test=\"", "th:if=\"", "th:unless=\""]
        .into_iter()
        .flat_map(|start| before.rsplit(start).take(before.contains(start).into()));
    tests
        .filter_map(|test| test.split('"').next())
        .any(|test| test.contains(value) && test.replace("''", "").contains(['\'', '(']))
}

impl<'a> Machine<'a, '_> {
    fn text_before(&mut self, site: Site<'a>) -> Option<Id> {
        let (unit, start) = (site.unit, site.unit.around(site.span).last()?.function.span.start);
        let texts = &unit.index.texts[unit.index.texts.partition_point(|text| text.start < start)..];
        let count = texts.partition_point(|text| text.end <= site.span.start);
        let chain = self.page.texts.entry((&unit.path, start)).or_default();
        for &span in texts.iter().take(count).skip(chain.len()) {
            let piece = self
                .run
                .graph
                .literal(Literal::Text(unit.source.at(span).into()), Site { unit, span: span.beginning() });
            let joined = chain.last().map_or(piece, |&before| {
                self.run.graph.add(Kind::Derived(vec![before, piece], Change::Joined), None)
            });
            chain.push(joined);
        }
        chain.get(count.checked_sub(1)?).copied()
    }

    fn is_marked_safe(&self, value: Id) -> bool {
        let graph = &self.run.graph;
        graph.alternatives(value).into_iter().chain([value]).any(|each| makes_markup(&graph[each]))
    }

    /// Code that has not been run may mark it, and so may the declaration of a field or a method in Go.
    fn may_be_markup(&self, text: Id, name: Option<&Name>) -> bool {
        let is_declared = |name: &Name| {
            let declares = format!(r"\b{}\b[^\n:=]*template\.(HTML|JS|URL|CSS|Srcset)", regex::escape(name));
            self.language == Language::Go
                && self.program.first_match(Language::Go, &[name, "template"], &declares).is_some()
        };
        let is_unread = |it: &Value<'a>| matches!(it.kind, Kind::Parameter | Kind::Pending(..));
        let marks_any = || self.program.first_match(self.language, &[], MARKS_SAFE).is_some();
        self.run.graph.stems_from(text, makes_markup)
            || self.run.graph.stems_from(text, is_unread) && marks_any()
            || name.is_some_and(is_declared)
    }

    fn release_context(&mut self, site: Site<'a>) {
        let scopes = Vec::from_iter(self.chain(self.frame.scope));
        let slots = Vec::from_iter(
            scopes.into_iter().filter_map(|scope| self.scopes[scope].names.get(CONTEXT).copied()),
        );
        slots.into_iter().for_each(|slot| _ = self.release(self.read(slot), super::Fate::Unknown, site));
    }

    pub(super) fn print(&mut self, value: &'a Node, mut escaping: Escaping, site: Site<'a>) {
        let (name, value) = (value.last_name(), self.eval(value));
        let (text, before) = (self.contents(value, site), self.text_before(site));
        if escaping == Escaping::Default {
            escaping = match self.program.escapes_by_default(site.unit) {
                _ if self.is_marked_safe(value) => Escaping::None,
                Some(true) if self.may_be_markup(text, name) => Escaping::Unsure,
                Some(true) => Escaping::Default,
                Some(false) => Escaping::None,
                None => Escaping::Unsure,
            };
        }
        // What is not understood may print anything that the template was given.
        let is_unread = |it: &Value<'a>| {
            matches!(it.kind, Kind::Unknown(..)) && it.site.is_some_and(|it| it.is_in(site.unit))
        };
        if self.run.graph.stems_from(text, is_unread) {
            self.release_context(site);
        }
        let text = if is_tested(site) {
            self.doubted(text, "a test in the template may restrict it", site)
        } else {
            text
        };
        let is_in_script = || {
            let before = site.unit.source.before(site.span);
            before.rfind("<script") > before.rfind("</script")
                && before.trim_end().ends_with(['=', '(', ':', ','])
        };
        let encoded = |machine: &mut Self, characters, escape| {
            machine.run.graph.edited(
                text,
                Edit::escaping(characters, escape),
                "the template's escaping",
                site,
            )
        };
        let shown = match escaping {
            Escaping::Default if site.unit.template == Some(Engine::Go) => self.run.graph.derived(
                vec![text],
                Change::Sanitised(&CONTEXTUAL, "html/template".into()),
                site,
            ),
            Escaping::Json if is_in_script() => {
                self.run.graph.derived(vec![text], Change::Sanitised(&CONTEXTUAL, "tojson".into()), site)
            }
            Escaping::Default | Escaping::Html | Escaping::Text => {
                encoded(self, Charset::of_text("<>&'\""), Escape::Entity)
            }
            Escaping::Url => {
                encoded(self, Charset::of_ranges("a-zA-Z0-9_.~/-").complement(), Escape::Percent)
            }
            Escaping::Json | Escaping::Unsure => {
                self.doubted(text, "how the template escapes it there is not known", site)
            }
            Escaping::None | Escaping::Sql | Escaping::Bound => text,
        };
        if escaping == Escaping::Default {
            self.run.granted.insert("that no code which was not traced marks a template's value as safe");
        }
        let (sink, reading) = match escaping {
            Escaping::Bound => {
                (&MAPPED, Reading::Data("a bound value, which MyBatis keeps apart from the statement"))
            }
            Escaping::Sql => (&MAPPED, Reading::Text(None)),
            _ => (&PRINTED, Reading::Text(None)),
        };
        let before = before.filter(|_| escaping != Escaping::Text);
        let name = site.unit.path.rsplit('/').next().unwrap_or_default().into();
        let media = self.reply_media();
        let is_page = sink.class != "xss"
            || self
                .run
                .graph
                .alternatives(media)
                .into_iter()
                .all(|it| Media::of(&self.run.graph, it) != Media::Inert);
        let exposure = Exposure::new(shown, reading);
        let exposure = if is_page {
            exposure
        } else {
            exposure.doubted(Reason::UncertainContext, "the reply may not be sent as HTML")
        };
        if let Some(hit) = self.record(sink, name, vec![exposure], site) {
            hit.written = before;
        }
        let shown = self.run.graph.under(shown, &self.state.facts.as_slice().into());
        self.page.printed.push(
            self.run
                .graph
                .add(Kind::Derived(before.into_iter().chain([shown]).collect(), Change::Joined), None),
        );
    }

    fn fill_template(&mut self, unit: &'a Unit, function: &'a Function, context: Id, site: Site<'a>) -> Id {
        let closure = Closure { function, unit, scope: self.module(unit), this: None, class: None };
        match &function.body {
            Some(body) => self.run_body(&closure, body, &Call::with(site, vec![context])),
            None => UNSET,
        }
    }

    pub(super) fn include(&mut self, name: &'a Node, site: Site<'a>) {
        let name = self.eval(name);
        let file = self.run.graph.text(name).and_then(|name| self.program.template(site.unit, &name));
        let found = file
            .and_then(|file| self.program.unit(&file).ok())
            .filter(|_| self.page.includes < DEEPEST_INCLUDE);
        match found.and_then(|unit| Some((unit, &*unit.index.functions.last()?.function))) {
            Some((unit, function)) => {
                let context = self.look_up(&CONTEXT.into(), site);
                self.page.includes += 1;
                self.fill_template(unit, function, context, site);
                self.page.includes -= 1;
            }
            None => {
                self.release_context(site);
                self.page.printed.push(self.run.graph.unknown(
                    "a template that was not found",
                    Vec::new(),
                    site,
                ))
            }
        }
    }

    /// What a name means in a template that does not set it.
    pub(super) fn template_variable(&mut self, name: &Name, site: Site<'a>) -> Option<Id> {
        (site.unit.template.is_some() || !site.unit.index.texts.is_empty()).then_some(())?;
        let context = self.slot_of(&CONTEXT.into()).map(|slot| self.read(slot))?;
        let (key, given) = (Literal::Text(name.clone()), self.as_object(context));
        let typed = |machine: &mut Self, path| {
            machine.run.graph.named(
                Kind::Unknown(format!("`{name}`").into(), Vec::new()),
                site,
                Path::global(path, None),
            )
        };
        Some(match (site.unit.template, &**name) {
            _ if given.as_ref().is_some_and(|(_, it)| it.field(&key).is_some()) => {
                self.member(context, &key, site)
            }
            (Some(Engine::Jinja), "request") => self.library_value(Path::global("request", None), site),
            (Some(Engine::Jsp), "request") => typed(self, "HttpServletRequest"),
            (Some(Engine::Jsp), "out") => typed(self, "JspWriter"),
            (Some(Engine::Jsp | Engine::Thymeleaf), "param") => self.run.graph.add(
                Kind::source(name, false, "the page is shown for a request that an attacker can send".into()),
                Some(site),
            ),
            (Some(Engine::Ejs), "locals") => context,
            (Some(Engine::Ejs | Engine::Jsp), _)
                if name.starts_with(char::is_uppercase)
                    || !self.rules.matching(&Path::global(name, None)).is_empty() =>
            {
                return None;
            }
            _ if given.is_none_or(|(_, it)| it.form != Form::Map || it.inherits.is_some()) => {
                self.member(context, &key, site)
            }
            _ => {
                let all = self.as_object(context).map(|(_, it)| it.rest.clone()).unwrap_or_default();
                self.run.graph.unknown(
                    format!("`{name}`, which the template is not seen to be given"),
                    all,
                    site,
                )
            }
        })
    }

    /// The page, unless the template is not found.
    fn render(&mut self, name: &str, context: Id, call: &Call<'a>) -> Option<Id> {
        let file = self.program.template(call.site.unit, name)?;
        let Some(unit) = self.entered(&file) else {
            return Some(self.pending(&file, None, &Call::with(call.site, vec![context])));
        };
        let earlier = std::mem::take(&mut self.page.printed);
        self.run.invoked.push(Site { unit, span: unit.body.span });
        self.fill_template(unit, &unit.index.functions.last()?.function, context, call.site);
        let mut all = std::mem::replace(&mut self.page.printed, earlier);
        all.push(self.run.graph.add(Kind::Trusted, Some(call.site)));
        let page = self.run.graph.choice(all);
        Some(self.run.graph.derived(vec![page], Change::Converted, call.site))
    }

    pub(super) fn render_call(
        &mut self,
        rule: &'a Renderer,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let graph = &self.run.graph;
        let is_file =
            |text: &Name| text.rsplit_once('.').is_some_and(|(_, end)| Engine::EXTENSIONS.contains(&end));
        let name = call.select(receiver, rule.template.iter()).first().and_then(|&given| {
            match Some(given) == receiver {
                true => {
                    let mut files = graph
                        .ancestry(given)
                        .filter_map(|it| {
                            if let Some(Literal::Text(text)) = &it.constant {
                                Some(text.clone())
                            } else {
                                None
                            }
                        })
                        .filter(is_file);
                    files.next().filter(|_| files.next().is_none())
                }
                false => graph.text(given),
            }
        });
        let page = name.filter(|_| self.plan.claims("xss")).and_then(|name| {
            let context = match call.select(None, rule.context.iter())[..] {
                [only] if call.keywords.is_empty() || !rule.context.fit("keywords") => only,
                _ => {
                    let named =
                        call.keywords.iter().map(|(name, value)| (Literal::Text(name.clone()), *value));
                    let fields = named.chain(self.page.attributes.iter().cloned()).collect();
                    self.allocate(
                        Object { fields, rest: Vec::from_iter(call.rest), ..Object::of(Form::Map) },
                        call.site,
                    )
                }
            };
            self.render(&name, context, call)
        });
        page.unwrap_or_else(|| {
            let is_known = Some(path).filter(|_| !rule.template.fit("receiver"));
            match is_known {
                Some(path) => {
                    self.release_arguments(None, call, &super::Fate::Saved);
                    self.run.graph.unknown(format!("the result of `{}`", path.segment), Vec::new(), call.site)
                }
                None => {
                    let result = self.unknown_call(path, receiver, call);
                    self.note_opaque_call(&path.segment, None, result, call);
                    result
                }
            }
        })
    }

    pub(super) fn note_attribute(&mut self, method: &str, call: &Call<'a>) {
        if let ("addAttribute" | "addObject" | "setAttribute", Language::Java, &[key, value]) =
            (method, self.language, &call.positional[..])
            && let Some(key) = self.run.graph.constant(key)
        {
            let value = self.run.graph.under(value, &self.state.facts.as_slice().into());
            let before = self.page.attributes.extract_if(.., |it| it.0 == key).map(|it| it.1);
            let all = before.chain([value]).collect();
            self.page.attributes.push((key, self.run.graph.choice(all)));
        } else if method.contains("Attribute") && !method.starts_with("get")
            || matches!(method, "addObject" | "addAllObjects" | "put" | "putAll")
        {
            self.may_set_attributes(None, call);
        }
    }

    /// Each attribute may be replaced by this call, or by the unread code that gives `result`.
    pub(super) fn may_set_attributes(&mut self, result: Option<Id>, call: &Call<'a>) {
        for index in 0..self.page.attributes.len() {
            let other = result.unwrap_or_else(|| {
                self.run.graph.unknown(format!("`{}`", call.callee()), Vec::new(), call.site)
            });
            self.page.attributes[index].1 = self.run.graph.choice(vec![self.page.attributes[index].1, other]);
        }
    }

    /// The view whose name a handler of Spring's returns.
    pub(super) fn render_view(&mut self, returned: Id, site: Site<'a>) {
        let is_mapped =
            self.frame.function.is_some_and(|it| it.annotations.iter().any(|mark| mark.ends_with("Mapping")));
        if self.language == Language::Java && is_mapped && !self.frame.returns_html && self.plan.claims("xss")
        {
            let graph = &self.run.graph;
            let name = graph
                .text(returned)
                .or_else(|| graph.text(*graph[graph.core(returned)].kind.inputs().first()?));
            let context =
                self.allocate(Object { fields: self.page.attributes.clone(), ..Object::of(Form::Map) }, site);
            name.and_then(|name| self.render(&name, context, &Call::with(site, Vec::new())));
        }
    }

    /// A method of an interface whose statement is in a MyBatis mapper.
    pub(super) fn call_mapper(&mut self, class: ClassId, name: &Name, call: &Call<'a>) -> Option<Id> {
        (self.language == Language::Java && self.plan.claims("sql")).then_some(())?;
        let (method, site) = (self.methods(class, name).into_iter().next()?, call.site);
        let file = self.program.mapper(&self.classes[class].class.name)?;
        let Some(unit) = self.entered(&file) else { return Some(self.pending(&file, None, call)) };
        let statement = unit.index.functions.iter().find(|outline| outline.name.as_ref() == Some(name))?;
        let (header, mut context) = (method.unit.source.at(method.function.span), Object::of(Form::Map));
        for (parameter, &value) in method.function.parameters.iter().zip(&call.positional) {
            let before = &header[..(parameter.target.span.start - method.function.span.start) as usize];
            let alias =
                before.rsplit(',').next().and_then(|own| own.split_once("@Param(\"")?.1.split('"').next());
            context.set(Literal::Text(alias.unwrap_or(parameter.name()).into()), value);
            context.inherits = (alias.is_none() && call.positional.len() == 1).then_some(value);
        }
        let context = self.allocate(context, site);
        self.run.invoked.push(Site { unit, span: statement.function.span });
        self.fill_template(unit, &statement.function, context, site);
        Some(self.run.graph.unknown(format!("the result of `{name}`"), Vec::new(), site))
    }
}
