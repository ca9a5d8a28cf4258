//! What a route, and the middleware on it, does to input before a handler gets it.

use super::{
    Machine,
    value::{Change, Closure, Declared, Id, Kind},
};
use crate::{
    ir::{ClassKind, Parameter, Span, Unit},
    language::{Language, is_word_break},
    models::{Giver, Handler, Path},
    project::{MOST_MENTIONS, Site},
    strings::{Charset, Edit},
};

impl<'a> Machine<'a, '_> {
    pub(super) fn input_parameter(
        &mut self,
        handler: &Handler,
        closure: &Closure<'a>,
        parameter: &'a Parameter,
    ) -> Id {
        let (site, name) = (Site { unit: closure.unit, span: parameter.target.span }, parameter.name());
        let function = closure.function.name.as_deref().unwrap_or("the handler");
        let condition = match function {
            "main" => "an attacker controls the program's arguments".into(),
            _ => format!("`{function}` is routed, and an attacker can send it a request"),
        };
        let structured = parameter.annotations.iter().any(|mark| mark.contains("Body") || &**mark == "dict");
        let giver = if function == "main" { Giver::Arguments } else { Giver::Client };
        let source = self.run.graph.named(
            Kind::given_by(giver, name, structured, condition),
            site,
            Path::variable(name),
        );
        if let Some(schema) = self.schema_of_parameter(handler, closure, parameter) {
            return self.validated(&schema, source, site);
        }
        let declared = parameter.declared.as_ref();
        let is_enum = declared
            .and_then(|it| self.class_declared(Declared::Type(it, closure.unit)))
            .is_some_and(|it| self.classes[it].class.kind == ClassKind::Enum);
        // A route may convert or restrict what it captures: `<int:id>`, `(?P<id>\d+)`, `{id:[0-9]+}`.
        let header =
            closure.unit.source.at(Span { start: closure.function.span.start, end: site.span.start });
        let (routes, name) = match self.language {
            _ if handler.routed_elsewhere => (self.routes_naming(closure, name), name),
            Language::Java if parameter.annotations.iter().any(|mark| mark.starts_with("Path")) => {
                let alias = site
                    .text()
                    .split_once("@Path")
                    .and_then(|(_, own)| own.split(')').next()?.split('"').nth(1));
                (format!("{}{header}", class_header(closure)), alias.unwrap_or(name))
            }
            Language::Java => (String::new(), name),
            _ => (header.into(), name),
        };
        // A helper takes a request too, and its other parameters are whatever its callers pass.
        if handler.routed_elsewhere && !routes.contains(&format!("{name}>")) {
            return self.run.graph.named(Kind::Parameter, site, Path::variable(name));
        }
        let count = |form: String| routes.matches(&form).count();
        let numeric: usize =
            ["int", "float", "uuid"].iter().map(|converter| count(format!("<{converter}:{name}>"))).sum();
        // Java's `List<Long>`.
        let holds_scalars = self.language == Language::Java
            && declared
                .filter(|it| matches!(it.last_segment(), "List" | "Set" | "Collection" | "[]"))
                .and_then(|it| it.element.as_ref())
                .is_some_and(|item| self.rules.lists(|library| &library.scalar_types, item.last_segment()));
        let patterns = Vec::from_iter(restrictions(&routes, name).map(|it| {
            super::schemas::Schema::matching(&it, "", self.language, crate::strings::Anchored::Whole)
        }));
        let captures = count(format!(":{name}>"))
            + count(format!("<{name}>"))
            + count(format!("{{{name}}}"))
            + count(format!("{{{name}:"));
        if !patterns.is_empty() && patterns.len() == captures {
            let all = patterns.iter().map(|schema| self.validated(schema, source, site)).collect();
            return self.run.graph.choice(all);
        }
        let change = if is_enum
            || holds_scalars
            || numeric > 0 && numeric == count(format!(":{name}>")) + count(format!("<{name}>"))
        {
            Change::Scalar
        } else if numeric > 0
            || routes.contains(&format!("{{{name}:"))
            || count(format!(":{name}>"))
                > ["str", "string", "path"].iter().map(|plain| count(format!("<{plain}:{name}>"))).sum()
            || restricts(&routes, name)
        {
            Change::Doubted("its route restricts it")
        } else if parameter
            .annotations
            .iter()
            .any(|mark| self.rules.lists(|library| &library.constraints, mark))
        {
            Change::Doubted("its parameter has a type or a constraint that may restrict it")
        } else if routes.contains(&format!("<{name}>"))
            || routes.contains(&format!("{{{name}}}"))
            || routes.contains(&format!(":{name}>")) && !routes.contains(&format!("<path:{name}>"))
        {
            Change::Edited(Edit::Refuse(Charset::of_text("/")).into(), "its route".into())
        } else {
            return source;
        };
        let restricted = self.run.graph.derived(vec![source], change, site);
        self.run.graph.edit(restricted).declared =
            declared.filter(|_| is_enum).map(|it| Declared::Type(it, closure.unit));
        restricted
    }

    /// The text of the URL patterns that may lead to a view, in files that capture `parameter`.
    fn routes_naming(&self, handler: &Closure<'a>, parameter: &str) -> String {
        let class = handler.unit.class_of(handler.function).map(|class| &class.name);
        let view = class.or(handler.function.name.as_ref()).map_or("", |name| name);
        let paths = self.program.mentions(self.language, &["urlpatterns", parameter, view], None);
        let files =
            Vec::from_iter(paths.iter().take(MOST_MENTIONS).filter_map(|path| self.program.text(path)));
        let routes = files.iter().flat_map(|text| text.split("path(")).flat_map(|part| part.split("url("));
        let leads_to_it =
            |route: &&str| route.split(is_word_break).any(|word| word == view || word == "include");
        routes.filter(leads_to_it).collect()
    }

    /// A hook in the same file may check a request's parameters, or give every reply a type.
    pub(super) fn heed_hooks(&mut self, unit: &'a Unit) {
        let is_python = self.language == Language::Python;
        for function in unit.index.functions.iter().map(|outline| &outline.function).filter(|_| is_python) {
            let is =
                |hook: &str| function.annotations.iter().chain(&function.name).any(|name| &**name == hook);
            let has = |signs: &[&str]| signs.iter().any(|sign| unit.source.at(function.span).contains(sign));
            if is("before_request") && has(&[".args", ".form", ".values", ".view_args", "json"]) {
                self.run.has_routes = true;
                self.filtered_request |= !self.plan.outermost().routed;
            }
            if (is("after_request") || is("set_default_headers"))
                && has(&["Content-Type", "content_type", "mimetype"])
            {
                self.lose_media(Site { unit, span: function.span });
            }
        }
    }

    /// Goes on where each of Flask's hooks in the file has let the request through.
    pub(super) fn pass_hooks(&mut self, unit: &'a Unit, handler: &crate::ir::Function) {
        let hooks = unit.index.functions.iter().map(|outline| &*outline.function);
        let is_hook = |it: &&crate::ir::Function| {
            it.annotations.iter().any(|mark| &**mark == "before_request") && it.span != handler.span
        };
        for function in hooks.filter(is_hook) {
            let (before, site) = (self.snapshot(), Site { unit, span: function.span });
            let hook = Closure { function, unit, scope: self.module(unit), this: None, class: None };
            let answer = self.invoke(&hook, &super::Call::with(site, Vec::new()));
            // It may be a blueprint's, and guard only some of the file's routes.
            let checks = self.facts_if(answer, false, &mut 400).into_iter().chain(self.state.facts.clone());
            let checks = checks.filter_map(|fact| fact.weakened(fact.subject)).collect();
            self.state = before;
            self.learn(checks);
        }
    }

    /// Whether middleware looks at the parts of a request that `handler` uses, and so may refuse it.
    pub(super) fn may_validate(&mut self, middleware: Id, handler: &Closure<'a>) -> bool {
        let is_validator =
            |machine: &Self, name: &str| machine.rules.lists(|library| &library.validators, name);
        // A route may have a pattern for a parameter, or a hook that checks it.
        if let Some(route) = self.run.graph.text(middleware) {
            return route.contains(':') && !self.routing.is_known() && route.contains('(');
        }
        if let Some((_, list)) = self.as_object(middleware) {
            if list.field(&crate::ir::Literal::Text("schema".into())).is_some() {
                return true;
            }
            return list.values().iter().any(|&each| {
                !matches!(self.run.graph[self.run.graph.core(each)].kind, Kind::Object { .. })
                    && self.may_validate(each, handler)
            });
        }
        let value = &self.run.graph[self.run.graph.core(middleware)];
        match &value.kind {
            Kind::Function(closure) => {
                self.uses_of(closure, 0).overlap(&self.uses_of(handler, 0), &["params", "query", "body"])
            }
            Kind::Pending(file, _) => {
                self.run.may_rearrange.push(file.clone());
                is_validator(self, file.rsplit('/').next().unwrap_or_default())
            }
            _ => value.path.as_ref().is_some_and(|path| {
                path.rooted && is_validator(self, &path.root().segment)
                    || !path.is_variable && is_validator(self, &path.segment)
            }),
        }
    }
}

/// Whether a named group of a URL pattern admits less than any text.
fn restricts(routes: &str, name: &str) -> bool {
    routes
        .split(&format!("(?P<{name}>"))
        .skip(1)
        .any(|rest| !rest.starts_with('.') && !rest.starts_with("[^/]"))
}

/// The patterns that routes have for a parameter: `(?P<name>…)`, `<slug:name>`, and Java's `{name:…}`.
fn restrictions(routes: &str, name: &str) -> impl Iterator<Item = String> {
    let after = |start: String, end: char| {
        Vec::from_iter(routes.split(&start).skip(1).filter_map(|rest| rest.split(end).next()))
    };
    let named =
        after(format!("(?P<{name}>"), ')').into_iter().filter(|it| !it.contains('(')).map(str::to_owned);
    let braced = after(format!("{{{name}:"), '}')
        .into_iter()
        .filter(|it| !it.contains('{') && *it != "path")
        .map(|it| it.replace("\\\\", "\\"));
    let slugs = vec!["[-a-zA-Z0-9_]+".to_owned(); routes.matches(&format!("<slug:{name}>")).count()];
    Vec::from_iter(
        named.chain(braced).chain(slugs).filter(|it| !it.starts_with('.') && !it.starts_with("[^/]")),
    )
    .into_iter()
}

/// The annotations of a method's class, and its name.
pub(super) fn class_header<'a>(method: &Closure<'a>) -> &'a str {
    let class = method.unit.class_of(method.function).map_or("", |class| method.unit.source.at(class.span));
    class.split("class ").next().unwrap_or_default()
}
