//! Fills templates. Each value that one prints is a sink, in the context that the fixed text before it makes.

use std::{rc::Rc, sync::LazyLock};

use rustc_hash::FxHashMap;

use super::{
    Call, Exposure, Machine, Reading,
    value::{Change, ClassId, Closure, Form, Id, Kind, Object, UNSET},
};
use crate::{
    ir::{CONTEXT, Escaping, Function, Literal, Name, Node, Unit},
    language::Language,
    lower::Engine,
    models::{DefaultType, Path, Renderer, Sanitiser, Sink, Words},
    project::Site,
    strings::{Charset, Edit, Escape},
};

const DEEPEST_INCLUDE: usize = 6;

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

    pub(super) fn print(&mut self, value: &'a Node, mut escaping: Escaping, site: Site<'a>) {
        let value = self.eval(value);
        let (text, before) = (self.contents(value, site), self.text_before(site));
        let is_markup = |each: &Id| {
            self.run.graph[*each].path.as_ref().is_some_and(|path| {
                matches!(
                    &*path.segment,
                    "Markup"
                        | "mark_safe"
                        | "SafeString"
                        | "format_html"
                        | "HTML"
                        | "JS"
                        | "URL"
                        | "HTMLAttr"
                )
            })
        };
        let is_markup = self.run.graph.alternatives(value).iter().chain([&value]).any(is_markup);
        if escaping == Escaping::Default {
            escaping = match self.program.escapes_by_default(site.unit) {
                _ if is_markup => Escaping::None,
                Some(true) => Escaping::Default,
                Some(false) => Escaping::None,
                None => Escaping::Unsure,
            };
        }
        let is_in_script = || {
            let before = &site.unit.source.text[..site.span.start as usize];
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
        if let Some(hit) = self.record(sink, name, vec![Exposure::new(shown, reading)], site) {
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
            None => self.page.printed.push(self.run.graph.unknown(
                "a template that was not found",
                Vec::new(),
                site,
            )),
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
