//! The functions that a framework calls, and which of their parameters are input.

use std::{rc::Rc, sync::Arc};

use super::{
    Call, Machine,
    uses::Uses,
    value::{Closure, Id, Kind},
};
use crate::{
    ir::{Gathers, Name, Parameter},
    language::{Language, is_word_break},
    models::{Fit, Handler, Path, segment_fits},
    project::{Address, Holder, Site},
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

    /// The shapes that a function has. `given_to` is the library's function that it is handed to.
    pub(super) fn handlers_for(&self, closure: &Closure<'a>, given_to: Option<&Path>) -> Vec<&'a Handler> {
        self.handlers().filter(|handler| self.has_shape(handler, closure, given_to)).collect()
    }

    fn handlers(&self) -> impl Iterator<Item = &'a Handler> {
        self.rules.libraries().flat_map(|library| &library.handlers)
    }

    pub(super) fn uses_of(&self, closure: &Closure<'a>, parameter: usize) -> Arc<Uses> {
        let function = Address::from(Site { unit: closure.unit, span: closure.function.span });
        self.program.remembered((function, parameter), |_| Uses::of(closure.function, parameter))
    }

    fn has_shape(&self, handler: &Handler, closure: &Closure<'a>, given_to: Option<&Path>) -> bool {
        let (function, unit) = (closure.function, closure.unit);
        let name = || function.name.as_ref().or_else(|| unit.name_of(function));
        let parameter_fits = |(index, pattern): (usize, &str)| {
            function.parameters.get(index).is_some_and(|parameter| {
                let name = if parameter.name().is_empty() {
                    "_"
                } else if handler.added {
                    parameter.name()
                } else {
                    ""
                };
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
        let is_mentioned = |words: &[&str]| !self.program.mentions(unit.language, words, None).is_empty();
        (handler.annotation.is_empty() || handler.annotation.fit_any(&function.annotations))
            && (handler.routed_by.is_empty()
                || given_to.is_some_and(|path| handler.routed_by.match_path(path, Fit::End)))
            && handler.arity.is_none_or(|count| count == function.parameters.len())
            && handler.uses.len() <= function.parameters.len()
            && (handler.function.is_empty() || name().is_some_and(|name| handler.function.fit(name)))
            && handler.parameters.iter().enumerate().all(parameter_fits)
            && (handler.base.is_empty() || derives())
            && (handler.file_names.is_empty() || handler.file_names.occur_in(&unit.source.text))
            && handler
                .uses
                .iter()
                .enumerate()
                .all(|(index, patterns)| self.uses_of(closure, index).fit(patterns))
            && !(handler.uncalled && is_called_in_its_file(closure))
            && (!handler.in_routes || name().is_some_and(|name| is_mentioned(&["urlpatterns", name])))
            && (handler.project_names.is_empty()
                || handler.project_names.iter().any(|library| is_mentioned(&[library])))
    }

    pub(super) fn returns_html(&self, closure: &Closure<'a>) -> bool {
        !closure.function.annotations.is_empty()
            && self.handlers().any(|handler| handler.returns_html && self.has_shape(handler, closure, None))
    }

    /// Gives a handler the `this` that its framework calls it with.
    pub(super) fn with_receiver(&mut self, closure: Closure<'a>, given_to: Option<&Path>) -> Closure<'a> {
        let handlers = self.handlers_for(&closure, given_to);
        let Some(of_type) = handlers
            .iter()
            .find_map(|handler| handler.receiver.as_ref())
            .filter(|_| closure.function.generator)
        else {
            return closure;
        };
        let kind = Kind::Unknown("a part of `this` that is not known to be input".into(), Vec::new());
        let site = Site { unit: closure.unit, span: closure.function.span.beginning() };
        Closure { this: Some(self.run.graph.named(kind, site, Path::global(of_type, None))), ..closure }
    }

    /// The arguments that a function gets from outside: from a framework if it has a handler's
    /// shape, from the library that was given it as a callback, or else from callers yet to be found.
    pub(super) fn outside_call(
        &mut self,
        closure: &Closure<'a>,
        given_to: Option<&Rc<Path>>,
        given: Option<Id>,
    ) -> Call<'a> {
        let (function, handlers) =
            (closure.function, self.handlers_for(closure, given_to.map(|path| &**path)));
        let mut call = Call::with(Site { unit: closure.unit, span: function.span }, Vec::new());
        let own_name = function.name.as_ref().or_else(|| closure.unit.name_of(function));
        let is_declared_entry = own_name.is_some_and(|name| self.is_entry_point(name));
        let is_exported = matches!(self.plan.start, super::Start::Exported)
            && given_to.is_none()
            && self.program.is_exported(closure.unit, function);
        self.run.in_handler |=
            self.setting_up == 0 && !handlers.is_empty() && own_name.is_none_or(|name| &**name != "main");
        let converts = handlers.iter().any(|handler| handler.converts);
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (site, name) = (Site { unit: closure.unit, span: parameter.target.span }, parameter.name());
            let of_type =
                handlers.iter().find_map(|handler| handler.types.0.get(index).filter(|name| *name != "_"));
            let handler = handlers.iter().find(|handler| self.is_input(handler, index, parameter));
            let injected = converts.then(|| self.dependency(closure.unit, parameter, 0)).flatten();
            let value = match (of_type, handler) {
                _ if injected.is_some() => injected.unwrap_or(super::value::UNSET),
                _ if self.rules.lists(|library| &library.source_variables, name) => {
                    self.named_source(&name.into(), site)
                }
                (Some(of_type), _) => {
                    let kind = Kind::Unknown(
                        format!("a part of `{name}` that is not known to be input").into(),
                        Vec::new(),
                    );
                    self.run.graph.named(kind, site, {
                        // `A|B` goes by both names.
                        let named = |also, of_type| Path::global(of_type, Some(also));
                        of_type.rsplit('|').fold(Path::variable(name), named)
                    })
                }
                (None, Some(handler)) => {
                    let routed = self.input_parameter(handler, closure, parameter);
                    let is_restricted =
                        !matches!(self.run.graph[routed].kind, Kind::Source(_) | Kind::Parameter);
                    let direct = (is_restricted && is_called_in_its_file(closure)).then(|| {
                        self.run.graph.unknown("a call of the handler that is no request", Vec::new(), site)
                    });
                    direct.map_or(routed, |direct| self.run.graph.choice(vec![routed, direct]))
                }
                _ if is_declared_entry => {
                    let condition =
                        format!("`{name}` holds untrusted input, as the finding's entry points say");
                    self.run.graph.named(Kind::source(name, true, condition), site, Path::variable(name))
                }
                _ if is_exported => self.users_argument(own_name.map_or("", |name| name), name, site),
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
                            is_variable: true,
                        });
                        self.modelled_value(&path, None, site)
                            .unwrap_or_else(|| self.run.graph.named(unknown, site, named))
                    }
                    (None, None) => {
                        let node = self.run.graph.named(Kind::Parameter, site, Path::variable(name));
                        let holder = Holder::Parameter { function: call.site.into(), index };
                        self.run
                            .graph
                            .holders
                            .extend(closure.unit.template.is_none().then_some((node, holder)));
                        node
                    }
                },
            };
            match parameter.gathers {
                Gathers::One if call.rest.is_none() => call.positional.push(value),
                Gathers::One => call.keywords.push((name.into(), value)),
                _ => call.rest = Some(value),
            }
        }
        if self.language == Language::JavaScript
            && call.rest.is_none()
            && given_to.is_none()
            && call.site.text().contains("arguments")
        {
            let kind = if is_declared_entry {
                Kind::source(
                    "arguments",
                    true,
                    "the arguments are untrusted, as the finding's entry points say".into(),
                )
            } else {
                Kind::Parameter
            };
            call.rest = Some(self.run.graph.add(kind, Some(call.site)));
        }
        call
    }

    pub(super) fn is_entry_point(&self, name: &str) -> bool {
        let names_it = |entry: &String| entry.split(is_word_break).any(|word| word == name);
        self.plan.entry_points.iter().any(|entry| !entry.contains(' ') && names_it(entry))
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
}

fn is_called_in_its_file(&Closure { function, unit, .. }: &Closure<'_>) -> bool {
    let name = function.name.as_ref().or_else(|| unit.name_of(function));
    let calls = |(used, span): &(Name, _)| {
        Some(used) == name && unit.source.at(*span).ends_with(')') && !function.span.contains(*span)
    };
    unit.index.references.iter().any(calls)
}
