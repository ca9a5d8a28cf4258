//! Functions that a library is given, and may call at any time or never.

use std::{mem::take, rc::Rc};

use super::{
    Call, Machine,
    state::State,
    value::{Closure, Fact, Form, Id, Kind, Limit, UNSET},
};
use crate::{language::Language, models::Path, project::Site};

const MOST_POSTPONED: usize = 16;

/// A callback that is run once more when its surroundings have ended.
pub(super) struct Postponed<'a> {
    pub function: Id,
    pub call: Call<'a>,
    pub stack: Vec<Site<'a>>,
    /// What was known where it was handed over, and so is known whenever it runs.
    pub facts: Vec<Fact<'a>>,
}

impl<'a> Machine<'a, '_> {
    /// Runs a callback that may or may not be called.
    pub(super) fn maybe_call(&mut self, function: Id, call: &Call<'a>) -> Id {
        let skipped = self.snapshot();
        let result = self.call(function, None, call);
        self.or_skipped(skipped, function, result)
    }

    /// Goes on as if `function` may not have run. What it replaced is in doubt if it has not.
    pub(super) fn or_skipped(
        &mut self,
        mut skipped: super::state::State<'a>,
        function: Id,
        result: Id,
    ) -> Id {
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

    pub(super) fn call_repeatedly(&mut self, function: Id, call: &Call<'a>) -> Id {
        self.repeating += 1;
        let result = self.maybe_call(function, call);
        self.repeating -= 1;
        result
    }

    /// A callback may run after its surroundings have gone on and changed what it captured.
    pub(super) fn postpone(&mut self, function: Id, call: Call<'a>, always: bool) {
        let graph = &self.run.graph;
        let on_route = |each: &Id| matches!(&graph[*each].kind, Kind::Function(it) if self.is_on_route(Site { unit: it.unit, span: it.function.span }));
        if self.setting_up == 0
            && self.postponed.len() < MOST_POSTPONED
            && (always || graph.alternatives(function).iter().any(on_route))
        {
            self.postponed.push(Postponed {
                function,
                call,
                stack: self.stack(),
                facts: self.state.facts.clone(),
            });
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
                (_, Some(Form::Map)) => {
                    self.may_run_unseen(value);
                    Vec::new()
                }
                _ => Vec::new(),
            };
            for closure in closures {
                let on_route = self.is_on_route(Site { unit: closure.unit, span: closure.function.span });
                // Registering routes at the top of a file does not run them.
                let is_handler = |machine: &Self| {
                    let handlers = machine.handlers_for(&closure, library.map(|path| &**path));
                    handlers.iter().any(|handler| {
                        handler.types.iter().any(|name| name.contains("Request") || name == "Context")
                    })
                };
                let only_registers = self.frame.function.is_none() || self.setting_up > 0 || is_handler(self);
                if self.setting_up > 0 || only_registers && !on_route || !self.state.live {
                    self.may_run_unseen(value);
                    continue;
                }
                let closure = self.with_receiver(closure, library.map(|path| &**path));
                let call = Call { site, ..self.outside_call(&closure, library, given) };
                let before = self.snapshot();
                if only_registers {
                    let earlier = Vec::from_iter(
                        values.iter().copied().take_while(|&it| self.run.graph.core(it) != value),
                    );
                    self.at_start_up(false, |machine| machine.pass_own_route(&earlier, &closure, &call));
                }
                let function = self.run.graph.add(Kind::Function(Rc::new(closure)), Some(site));
                let catchers = take(&mut self.catchers);
                self.at_start_up(false, |machine| match only_registers {
                    true => {
                        let result = machine.call(function, None, &call);
                        machine.release(result, super::Fate::Returned, site);
                        machine.release_changes(site);
                        machine.or_skipped(before, function, result)
                    }
                    false => {
                        let result = machine.call_repeatedly(function, &call);
                        machine.release(result, super::Fate::Unknown, site)
                    }
                });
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

    /// A library has this function, or these options with functions in them, and they are not run. The
    /// variables that they may write to are from now on shared with other code.
    pub(super) fn may_run_unseen(&mut self, value: Id) {
        if self.setting_up > 0 && self.frame.function.is_none() || !self.run.graph[value].structural {
            return;
        }
        let options = self.as_object(value).map(|(_, options)| options.values()).unwrap_or_default();
        let (graph, mut written) = (&self.run.graph, Vec::new());
        for each in options.into_iter().chain([value]).flat_map(|each| graph.alternatives(each)) {
            let Kind::Function(closure) = &graph[each].kind else { continue };
            let (writes, text) = (&closure.unit.index.writes, closure.unit.source.at(closure.function.span));
            let altered =
                writes.altered.iter().filter_map(|(name, &by_function)| by_function.then_some(name));
            for name in writes.rebound.iter().chain(altered).filter(|name| text.contains(&***name)) {
                let slot = self.chain(closure.scope).find_map(|scope| self.scopes[scope].names.get(name));
                written.extend(slot.map(|&slot| (name.clone(), slot, closure.unit)));
            }
        }
        for (name, slot, unit) in written {
            let before = self.read(slot);
            if !matches!(self.run.graph[before].kind, Kind::Shared(..)) {
                let shared = self.shared(before, &name, unit);
                self.state.slots.insert(slot, shared);
            }
        }
    }
}
