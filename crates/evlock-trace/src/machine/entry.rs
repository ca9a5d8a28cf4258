//! Where a run starts, and the functions that something outside the program calls.

use std::{mem::take, rc::Rc};

use super::{
    Call, Machine,
    state::State,
    value::{Change, Closure, Declared, Fact, Form, Id, Kind, Limit, UNSET},
};
use crate::{
    charset::Charset,
    ir::{ClassKind, Function, FunctionKind, Gathers, Name, Parameter, Unit},
    language::Language,
    models::{Handler, Path, segment_fits},
    program::{MOST_MENTIONS, Site},
};

const MOST_POSTPONED: usize = 16;

impl<'a> Machine<'a, '_> {
    pub(super) fn start(&mut self, unit: &'a Unit, root: Option<&'a Function>) {
        match root {
            None => drop(self.run_module(unit)),
            Some(function) => {
                let closure = self.conjure(unit, function);
                self.run.first = self.run.graph.next().0;
                let call = self.outside_call(&closure, None, None);
                self.invoke(&closure, &call);
            }
        }
        for (function, call, stack) in take(&mut self.postponed) {
            if self.state.live {
                self.call_below(&stack, function, &call);
            }
        }
    }

    /// Calls `function` as if from within the calls of `stack`.
    fn call_below(&mut self, stack: &[Site<'a>], function: Id, call: &Call<'a>) {
        let Some((&outer, inner)) = stack.split_first() else {
            self.maybe_call(function, call);
            return;
        };
        self.in_frame(outer.unit, 0, |machine| {
            machine.frame.call = Some(outer);
            machine.call_below(inner, function, call);
        });
    }

    /// Runs a callback that may or may not be called. What it would replace is in doubt if it is not.
    pub(super) fn maybe_call(&mut self, function: Id, call: &Call<'a>) -> Id {
        let mut skipped = self.snapshot();
        let result = self.call(function, None, call);
        let mut replaced: Vec<Id> = self
            .state
            .slots
            .iter()
            .filter_map(|(&slot, &new)| Some(self.slot_in(&skipped, slot)).filter(|&old| old != new))
            .collect();
        for (&id, new) in &self.state.objects {
            let old = self
                .object_in(&skipped, id)
                .filter(|old| !Rc::ptr_eq(old, new))
                .map(|old| old.values())
                .unwrap_or_default();
            replaced.extend(old.into_iter().filter(|old| !new.values().contains(old)));
        }
        replaced.retain(|&old| old != UNSET && self.run.graph[old].constant.is_none());
        skipped.facts.extend(replaced.into_iter().map(|old| Fact {
            subject: self.run.graph[old].identity,
            by: function,
            limit: Limit::Checked,
        }));
        let ran = take(&mut self.state);
        self.merge([(ran, result), (skipped, UNSET)])
    }

    /// A callback may run after its surroundings have gone on and changed what it captured.
    pub(super) fn postpone(&mut self, function: Id, call: Call<'a>, always: bool) {
        let graph = &self.run.graph;
        let on_route = |each: &Id| matches!(&graph[*each].kind, Kind::Function(it) if self.is_on_route(Site { unit: it.unit, span: it.function.span }));
        if self.setting_up == 0
            && self.postponed.len() < MOST_POSTPONED
            && (always || graph.alternatives(function).iter().any(on_route))
        {
            self.postponed.push((function, call, self.stack()));
        }
    }

    /// A function with the surroundings that it would have, though nobody was seen to call it.
    fn conjure(&mut self, unit: &'a Unit, function: &'a Function) -> Closure<'a> {
        let site = Site { unit, span: function.span };
        let mut scope = self.module(unit);
        let outer = unit.around(function.span).find(|outer| outer.function.span != function.span);
        if let Some((outer, Some(body))) = outer.map(|outer| (&*outer.function, &outer.function.body)) {
            let closure = self.conjure(unit, outer);
            scope = self.settle(|machine| {
                let call = machine.outside_call(&closure, None, None);
                machine.in_frame(unit, closure.scope, |machine| {
                    machine.activate(&closure, &call);
                    let scope = machine.frame.scope;
                    let entry = machine.snapshot();
                    machine.eval(body);
                    machine.leave(Site { unit, span: outer.span });
                    if !machine.state.live && !machine.run.out_of_steps {
                        machine.state = entry;
                    }
                    scope
                })
            });
        }
        let class = match (&function.receiver_type, unit.class_of(function)) {
            (Some(receiver), _) => self.class_declared(Declared::Type(receiver, unit)),
            (None, class) => class.and_then(|class| self.class_value(unit, class)),
        };
        let Some(class) = class else {
            let defined = self
                .defined
                .get(&(unit.path.as_str(), function.span))
                .map(|&value| &self.run.graph[value].kind);
            let scope = if let Some(Kind::Function(defined)) = defined { defined.scope } else { scope };
            return Closure { function, unit, scope, this: None, class: None };
        };
        let is_new = self.classes[class].instance.is_none();
        let this = if function.kind == FunctionKind::Static {
            self.classes[class].value
        } else {
            self.stand_in(class, site)
        };
        let constructors = self.own_methods(class, |method| method.kind == FunctionKind::Constructor);
        if let ([constructor], true) = (
            constructors.as_slice(),
            is_new && !matches!(function.kind, FunctionKind::Static | FunctionKind::Constructor),
        ) {
            let constructor = Closure { this: Some(this), ..constructor.clone() };
            self.settle(|machine| {
                let call = machine.outside_call(&constructor, None, None);
                machine.invoke(&constructor, &call);
            });
        }
        if function.receiver_type.is_none() {
            // An arrow function in a field keeps the instance as its `this`.
            scope = self.within(self.classes[class].scope, |machine| {
                machine.open_scope(Some(machine.frame.scope), false)
            });
            (self.scopes[scope].this, self.scopes[scope].class) = (Some(this), Some(class));
        }
        Closure { function, unit, scope, this: Some(this), class: Some(class) }
    }

    /// Takes a call on the route to be of the function below it, when its callee could not be resolved.
    pub(super) fn assumed_call(&mut self, call: &Call<'a>, result: Id, was_resolved: bool) -> Option<Id> {
        let level = self
            .plan
            .route
            .iter()
            .rposition(|&site| site == call.site)
            .filter(|&level| self.plan.assumed[level])?;
        let core = self.run.graph.core(result);
        let is_pending = matches!(self.run.graph[core].kind, Kind::Pending(..));
        if was_resolved || is_pending || self.setting_up > 0 || !self.state.live {
            return None;
        }
        self.run.assumptions.push(call.site);
        let closure = self.conjure(self.plan.route[level - 1].unit, self.plan.roots[level - 1]?);
        Some(self.invoke(&closure, call))
    }

    pub(super) fn describe_function(&self) -> String {
        let mut functions = self
            .outer_frames
            .iter()
            .chain([&self.frame])
            .filter_map(|frame| Some((frame.unit, frame.function?)));
        let name =
            functions.next().and_then(|(unit, function)| unit.around(function.span).next()?.name.clone());
        name.filter(|name| !matches!(&**name, "exports" | "default"))
            .map_or("the handler".into(), |name| format!("`{name}`"))
    }

    pub(super) fn named_source(&mut self, name: &Name, site: Site<'a>) -> Id {
        let condition = format!("`{name}` holds untrusted input, as the added models say");
        self.run.graph.add(Kind::source(name, true, condition), Some(site))
    }

    fn handlers_for(&self, closure: &Closure<'a>) -> Vec<&'a Handler> {
        let (function, unit) = (closure.function, closure.unit);
        let name = function.name.clone().or_else(|| unit.around(function.span).next()?.name.clone());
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
    fn outside_call(
        &mut self,
        closure: &Closure<'a>,
        given_to: Option<&Rc<Path>>,
        given: Option<Id>,
    ) -> Call<'a> {
        let (function, handlers) = (closure.function, self.handlers_for(closure));
        let mut call = Call::with(Site { unit: closure.unit, span: function.span }, Vec::new());
        let is_declared_entry = function
            .name
            .as_ref()
            .or_else(|| closure.unit.around(function.span).next()?.name.as_ref())
            .is_some_and(|name| {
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
        let header = closure
            .unit
            .source
            .at(crate::ir::Span { start: closure.function.span.start, end: site.span.start });
        let routes =
            if handler.routed_elsewhere { self.routes_naming(function, name) } else { header.into() };
        // A helper takes a request too, and its other parameters are whatever its callers pass.
        if handler.routed_elsewhere && !routes.contains(&format!("{name}>")) {
            return self.run.graph.named(Kind::Parameter, site, Path::variable(name));
        }
        let change = if is_enum
            || ["int", "float", "uuid"]
                .iter()
                .any(|converter| routes.contains(&format!("<{converter}:{name}>")))
        {
            Change::Scalar
        } else if [format!("<slug:{name}>"), format!("{{{name}:")].iter().any(|form| routes.contains(form))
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
    fn may_validate(&self, middleware: Id) -> bool {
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

    /// Runs the functions among `values`, which a library was given and may call.
    pub(super) fn call_back(&mut self, values: &[Id], library: Option<&Rc<Path>>, site: Site<'a>) {
        let unnamed = Path::variable("a library");
        self.call_back_with(values, Some(library.unwrap_or(&unnamed)), None, site);
    }

    pub(super) fn call_back_with(
        &mut self,
        values: &[Id],
        library: Option<&Rc<Path>>,
        given: Option<Id>,
        site: Site<'a>,
    ) {
        let candidates = values
            .iter()
            .filter(|&&value| self.run.graph[value].structural)
            .flat_map(|&value| self.run.graph.alternatives(value));
        for value in candidates.collect::<Vec<_>>() {
            let closures = match (
                self.run.graph[value].kind.clone(),
                self.as_object(value).map(|(_, object)| object.form),
            ) {
                (Kind::Function(closure), _) => vec![(*closure).clone()],
                (_, Some(Form::Instance(class))) if self.language == Language::Java => {
                    let is_anonymous = self.classes[class].class.name.is_empty();
                    let methods = self.own_methods(class, |method| {
                        method
                            .name
                            .as_deref()
                            .is_some_and(|name| is_anonymous || matches!(name, "run" | "call"))
                    });
                    methods.into_iter().map(|method| Closure { this: Some(value), ..method }).collect()
                }
                _ => Vec::new(),
            };
            for closure in closures {
                let on_route = self.is_on_route(Site { unit: closure.unit, span: closure.function.span });
                // Registering routes at the top of a file does not run them.
                let only_registers = self.frame.function.is_none()
                    || !self.handlers_for(&closure).iter().all(|handler| handler.types.is_empty());
                if self.setting_up > 0 || only_registers && !on_route || !self.state.live {
                    continue;
                }
                if only_registers {
                    self.filtered_request |= values
                        .iter()
                        .take_while(|&&earlier| self.run.graph.core(earlier) != value)
                        .any(|&earlier| self.may_validate(earlier));
                }
                let call = Call { site, ..self.outside_call(&closure, library, given) };
                let function = self.run.graph.add(Kind::Function(Rc::new(closure)), Some(site));
                let catchers = take(&mut self.catchers);
                self.maybe_call(function, &call);
                self.catchers = catchers;
                if !only_registers {
                    self.postpone(function, call, false);
                }
            }
        }
        if self.run.out_of_steps {
            self.state = State::default();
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
