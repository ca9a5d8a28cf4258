//! Where a run starts: a function with the surroundings that it would have.

use std::{mem::take, rc::Rc};

use super::{
    Call, Fate, Machine,
    callbacks::Postponed,
    value::{Closure, Declared, Form, Id, Kind, ScopeId, UNSET},
};
use crate::{
    ir::{Field, Function, FunctionKind, Unit},
    language::Language,
    project::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn start(&mut self, unit: &'a Unit, root: Option<&'a Function>) {
        match root {
            None => {
                self.run_module(unit);
                self.initialise_field_at(self.plan.outermost().site);
                self.release_changes(Site { unit, span: unit.body.span });
            }
            Some(function) => {
                let closure = self.conjure(unit, function);
                self.run.first = self.run.graph.next().0;
                self.note_decorated_routes(function);
                let call = self.outside_call(&closure, None, None);
                if matches!(self.language, Language::JavaScript | Language::Go) && self.takes_request(&call) {
                    self.run.in_handler |= self.language == Language::Go;
                    self.pass_routes(&closure, &call);
                }
                if self.language == Language::Python && self.plan.outermost().routed {
                    self.pass_hooks(unit, function);
                }
                let result = self.invoke(&closure, &call);
                let is_json = self.returns_html(&closure)
                    && self.language == Language::Python
                    && self.as_object(result).is_some_and(|(_, it)| it.form == Form::Map);
                self.run.returned =
                    Some(self.release(result, if is_json { Fate::Sent } else { Fate::Returned }, call.site));
                self.release_changes(call.site);
            }
        }
        self.run_postponed();
    }

    /// What a field is declared with runs when an instance is made.
    fn initialise_field_at(&mut self, site: Site<'a>) {
        let is_there = |field: &&Field| {
            !field.is_static && field.value.as_ref().is_some_and(|it| it.span.contains(site.span))
        };
        let found = site
            .unit
            .index
            .classes
            .iter()
            .find_map(|class| Some((class, class.fields.iter().find(is_there)?)));
        if let Some((class, field)) = found.filter(|_| !self.run.reached)
            && let Some(class) = self.class_value(site.unit, class)
        {
            let instance = self.stand_in(class, site);
            let value = self.initial_value(class, field, Some(instance));
            self.release(value, Fate::Unknown, site);
        }
    }

    fn takes_request(&self, call: &Call<'a>) -> bool {
        let mut names = call.positional.iter().filter_map(|&argument| self.run.graph[argument].path.as_ref());
        names.any(|path| !path.is_variable && matches!(&*path.segment, "Request" | "Context"))
            || self.language == Language::Go
                && call.site.unit.function_at(call.site.span).is_some_and(|it| {
                    it.parameters
                        .iter()
                        .any(|it| it.declared.as_ref().is_some_and(|it| &*it.name == "http.Request"))
                })
    }

    pub(super) fn run_postponed(&mut self) {
        for Postponed { function, call, stack, facts } in take(&mut self.postponed) {
            if self.state.live {
                let before = std::mem::replace(&mut self.state.facts, facts);
                self.call_below(&stack, function, &call);
                self.state.facts = before;
            }
        }
    }

    /// Calls `function` as if from within the calls of `stack`.
    fn call_below(&mut self, stack: &[Site<'a>], function: Id, call: &Call<'a>) {
        let Some((&outer, inner)) = stack.split_first() else {
            self.call_repeatedly(function, call);
            return;
        };
        self.in_frame(outer.unit, 0, |machine| {
            machine.frame.call = Some(outer);
            machine.call_below(inner, function, call);
        });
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
                    let is_defined = unit.class_of(function).is_some()
                        || machine.defined.contains_key(&(unit.path.as_str(), function.span));
                    machine.keep_checks_on(scope, is_defined, site);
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

    /// An inner function may run before or after its surroundings checked what it captured, and never
    /// runs if they passed its definition by.
    fn keep_checks_on(&mut self, scope: ScopeId, is_defined: bool, site: Site<'a>) {
        let checks: Rc<[_]> =
            self.state.facts.iter().filter_map(|fact| fact.weakened(fact.subject)).collect();
        let mut slots = Vec::from_iter(self.scopes[scope].names.values().copied());
        slots.sort_unstable();
        for slot in slots {
            let value = self.read(slot);
            if value == UNSET || self.run.graph[value].structural || self.run.graph[value].constant.is_some()
            {
                continue;
            }
            let mut checked = self.run.graph.under(value, &checks);
            if !is_defined {
                checked = self.doubted(checked, "the function that reads it may never be defined", site);
            }
            self.state.slots.insert(slot, checked);
        }
    }

    /// Takes a call on the route to be of the function below it, when its callee could not be resolved.
    pub(super) fn assumed_call(&mut self, call: &Call<'a>, result: Id, was_resolved: bool) -> Option<Id> {
        let level = self
            .plan
            .route
            .iter()
            .rposition(|on_route| on_route.site == call.site)
            .filter(|&level| self.plan.route[level].assumed)?;
        let core = self.run.graph.core(result);
        let is_pending = matches!(self.run.graph[core].kind, Kind::Pending(..));
        if was_resolved || is_pending || self.setting_up > 0 || !self.state.live {
            return None;
        }
        self.run.assumptions.push(call.site);
        let callee = self.plan.route[level - 1];
        let closure = self.conjure(callee.site.unit, callee.root?);
        Some(self.invoke(&closure, call))
    }
}
