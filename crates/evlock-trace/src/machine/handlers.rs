//! The functions that a framework calls, and which of their parameters are input.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Change, Closure, Declared, Id, Kind},
};
use crate::{
    charset::Charset,
    ir::{ClassKind, Gathers, Name, Parameter, Span},
    language::Language,
    models::{Handler, Path, segment_fits},
    program::{MOST_MENTIONS, Site},
};

impl<'a> Machine<'a, '_> {
    pub(super) fn describe_function(&self) -> String {
        let mut functions = self
            .outer_frames
            .iter()
            .chain([&self.frame])
            .filter_map(|frame| Some((frame.unit, frame.function?)));
        let name = functions.next().and_then(|(unit, function)| unit.name_of(function).cloned());
        name.filter(|name| !matches!(&**name, "exports" | "default"))
            .map_or("the handler".into(), |name| format!("`{name}`"))
    }

    pub(super) fn named_source(&mut self, name: &Name, site: Site<'a>) -> Id {
        let condition = format!("`{name}` holds untrusted input, as the added models say");
        self.run.graph.add(Kind::source(name, true, condition), Some(site))
    }

    pub(super) fn handlers_for(&self, closure: &Closure<'a>) -> Vec<&'a Handler> {
        let (function, unit) = (closure.function, closure.unit);
        let name = function.name.clone().or_else(|| unit.name_of(function).cloned());
        let fits = |handler: &&Handler| {
            let parameter_fits = |(index, pattern): (usize, &str)| {
                function.parameters.get(index).is_some_and(|parameter| {
                    let name = Some(parameter.name()).filter(|name| !name.is_empty()).unwrap_or("_");
                    segment_fits(pattern, name)
                        || parameter
                            .declared
                            .as_ref()
                            .is_some_and(|declared| segment_fits(pattern, declared.last_segment()))
                })
            };
            let derives = || {
                unit.class_of(function).is_some_and(|class| {
                    class.bases.iter().filter_map(|base| base.last_name()).any(|base| handler.base.fit(base))
                })
            };
            (handler.annotation.is_empty() || handler.annotation.fit_any(&function.annotations))
                && (handler.function.is_empty()
                    || name.as_ref().is_some_and(|name| handler.function.fit(name)))
                && handler.parameters.iter().enumerate().all(parameter_fits)
                && (handler.base.is_empty() || derives())
        };
        self.rules.libraries().flat_map(|library| &library.handlers).filter(fits).collect()
    }

    pub(super) fn returns_html(&self, closure: &Closure<'a>) -> bool {
        !closure.function.annotations.is_empty()
            && self.handlers_for(closure).iter().any(|handler| handler.returns_html)
    }

    /// The arguments that a function gets from outside: from a framework if it has a handler's
    /// shape, from the library that was given it as a callback, or else from callers yet to be found.
    pub(super) fn outside_call(
        &mut self,
        closure: &Closure<'a>,
        given_to: Option<&Rc<Path>>,
        given: Option<Id>,
    ) -> Call<'a> {
        let (function, handlers) = (closure.function, self.handlers_for(closure));
        let mut call = Call::with(Site { unit: closure.unit, span: function.span }, Vec::new());
        let is_declared_entry =
            function.name.as_ref().or_else(|| closure.unit.name_of(function)).is_some_and(|name| {
                self.plan.entry_points.iter().any(|entry| {
                    entry.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == &**name)
                        && !entry.contains(' ')
                })
            });
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (site, name) = (Site { unit: closure.unit, span: parameter.target.span }, parameter.name());
            let of_type =
                handlers.iter().find_map(|handler| handler.types.0.get(index)).filter(|name| *name != "_");
            let handler = handlers.iter().find(|handler| self.is_input(handler, index, parameter));
            let value = match (of_type, handler) {
                _ if self.rules.lists(|library| &library.source_variables, name) => {
                    self.named_source(&name.into(), site)
                }
                (Some(of_type), _) => {
                    let kind = Kind::Unknown(
                        format!("a part of `{name}` that is not known to be input").into(),
                        Vec::new(),
                    );
                    self.run.graph.named(kind, site, Path::global(of_type, Some(Path::variable(name))))
                }
                (None, Some(handler)) => self.input_parameter(handler, closure, parameter),
                _ if is_declared_entry => {
                    let condition =
                        format!("`{name}` holds untrusted input, as the finding's entry points say");
                    self.run.graph.named(Kind::source(name, true, condition), site, Path::variable(name))
                }
                _ => match (given, given_to) {
                    (Some(given), _) => given,
                    (None, Some(library)) => {
                        let path = Path::below(Some(library.clone()), &"callback".into());
                        let unknown = Kind::Unknown(
                            format!("what `{}` passes to its callback", library.segment).into(),
                            Vec::new(),
                        );
                        let named = Rc::new(Path {
                            segment: name.into(),
                            parent: None,
                            also: Some(path.clone()),
                            rooted: false,
                        });
                        self.modelled_value(&path, None, site)
                            .unwrap_or_else(|| self.run.graph.named(unknown, site, named))
                    }
                    (None, None) => self.run.graph.named(Kind::Parameter, site, Path::variable(name)),
                },
            };
            match parameter.gathers {
                Gathers::One if call.rest.is_none() => call.positional.push(value),
                Gathers::One => call.keywords.push((name.into(), value)),
                _ => call.rest = Some(value),
            }
        }
        call
    }

    fn is_input(&self, handler: &Handler, index: usize, parameter: &Parameter) -> bool {
        let is_excluded = handler.unless_marked.fit_any(&parameter.annotations)
            || parameter
                .declared
                .as_ref()
                .is_some_and(|declared| handler.unless_marked.fit(declared.last_segment()));
        match handler.inputs_from {
            _ if !handler.marked.is_empty() => handler.marked.fit_any(&parameter.annotations),
            // In Java an annotation that is not known may supply the value from anywhere.
            Some(from) => {
                index >= from
                    && !is_excluded
                    && (self.language != Language::Java
                        || parameter.annotations.iter().all(|mark| matches!(&**mark, "final" | "Valid")))
            }
            None => false,
        }
    }

    fn input_parameter(&mut self, handler: &Handler, closure: &Closure<'a>, parameter: &'a Parameter) -> Id {
        let (site, name) = (Site { unit: closure.unit, span: parameter.target.span }, parameter.name());
        let function = closure.function.name.as_deref().unwrap_or("the handler");
        let condition = match function {
            "main" => "an attacker controls the program's arguments".into(),
            _ => format!("`{function}` is routed, and an attacker can send it a request"),
        };
        let structured = parameter.annotations.iter().any(|mark| mark.contains("Body") || &**mark == "dict");
        let source =
            self.run.graph.named(Kind::source(name, structured, condition), site, Path::variable(name));
        let declared = parameter.declared.as_ref();
        let is_enum = declared
            .and_then(|it| self.class_declared(Declared::Type(it, closure.unit)))
            .is_some_and(|it| self.classes[it].class.kind == ClassKind::Enum);
        // A route may convert or restrict what it captures: `<int:id>`, `(?P<id>\d+)`, `{id:[0-9]+}`.
        let header =
            closure.unit.source.at(Span { start: closure.function.span.start, end: site.span.start });
        let routes =
            if handler.routed_elsewhere { self.routes_naming(function, name) } else { header.into() };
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
                .filter(|it| matches!(it.last_segment(), "List" | "Set" | "Collection"))
                .and_then(|it| it.element.as_ref())
                .is_some_and(|item| self.rules.lists(|library| &library.scalar_types, item.last_segment()));
        let change = if is_enum
            || holds_scalars
            || numeric > 0 && numeric == count(format!(":{name}>")) + count(format!("<{name}>"))
        {
            Change::Scalar
        } else if numeric > 0
            || [format!("<slug:{name}>"), format!("{{{name}:")].iter().any(|form| routes.contains(form))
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
            || routes.contains(&format!(":{name}>")) && !routes.contains(&format!("<path:{name}>"))
        {
            Change::Filtered(Charset::of_text("/"))
        } else {
            return source;
        };
        self.run.graph.derived(vec![source], change, site)
    }

    /// The text of the files of URL patterns that capture `parameter`.
    fn routes_naming(&self, function: &str, parameter: &str) -> String {
        let mut paths = self.program.mentions(self.language, &["urlpatterns", parameter, function], None);
        // A class's view is routed by the name of the class.
        if matches!(function, "get" | "post" | "put" | "patch" | "delete") {
            paths = self.program.mentions(self.language, &["urlpatterns", parameter], None);
        }
        paths.iter().take(MOST_MENTIONS).filter_map(|path| self.program.text(path)).collect()
    }

    /// Whether middleware, by its name or its text, looks at the parameters of a request and may refuse it.
    pub(super) fn may_validate(&self, middleware: Id) -> bool {
        let (graph, has_any) =
            (&self.run.graph, |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign)));
        let text = graph[graph.core(middleware)]
            .site
            .filter(|_| graph[middleware].constant.is_none())
            .map_or("", Site::text);
        match graph[graph.core(middleware)].kind {
            Kind::Function(_) => {
                has_any(text, &[".params", ".query", ".body"])
                    && has_any(text, &[".test(", ".match(", ".includes(", "isNaN", "arse", "alid"])
            }
            _ => has_any(
                text,
                &["alid", "anitiz", "anitis", "celebrate", "body(", "param(", "query(", "check("],
            ),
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
