//! Runs the function that a call has been found to reach: overloads, parameters and the result.

use std::{borrow::Cow, mem::take, rc::Rc};

use super::{
    Call, Machine,
    value::{Change, Closure, Declared, Fact, Form, Hop, Id, Kind, Object, Question, UNSET, Unread},
};
use crate::{
    ir::{Binding, ClassKind, Function, FunctionKind, Gathers, Literal, Node, Span},
    language::Language,
    models::Path,
    project::Site,
};

/// In bytes. To run such a function costs less than to ask whether it matters.
const SMALL_FUNCTION: u32 = 200;
/// Until a run has taken this many, it runs all that its own files call.
const EAGER_STEPS: usize = 2_000;
const DEEPEST_CALL: usize = 24;
const DEEPEST_RECURSION: usize = 3;

impl<'a> Machine<'a, '_> {
    /// Runs the overloads that the arguments could mean.
    pub(super) fn invoke_overload(
        &mut self,
        mut overloads: Vec<Closure<'a>>,
        this: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let takes = |method: &Closure<'a>| {
            let parameters = &method.function.parameters;
            parameters.len() == call.positional.len()
                || parameters.last().is_some_and(|last| last.gathers == Gathers::Rest)
        };
        let agreement = |method: &Closure<'a>| {
            let typed =
                method.function.parameters.iter().zip(&call.positional).filter(|&(parameter, &argument)| {
                    let given = match (&self.run.graph[argument].declared, &self.run.graph[argument].constant)
                    {
                        (Some(Declared::Type(declared, _)), _) => declared.last_segment(),
                        (_, Some(Literal::Text(_))) => "String",
                        (_, Some(Literal::Integer(_))) => "int",
                        _ if self.run.graph[argument]
                            .path
                            .as_ref()
                            .is_some_and(|path| &*path.segment == "parseInt") =>
                        {
                            "int"
                        }
                        _ => "",
                    };
                    parameter.declared.as_ref().is_some_and(|declared| declared.last_segment() == given)
                });
            (takes(method), typed.count())
        };
        let best = overloads.iter().map(agreement).max();
        overloads.retain(|method| Some(agreement(method)) == best);
        self.branches(overloads, |machine, method| machine.invoke(&Closure { this, ..method }, call))
    }

    pub(super) fn invoke(&mut self, closure: &Closure<'a>, call: &Call<'a>) -> Id {
        let (function, whole) = (closure.function, Site { unit: closure.unit, span: closure.function.span });
        let name = || Path::variable(function.name.as_deref().unwrap_or("a function"));
        let Some(body) = &function.body else { return self.unknown_call(&name(), closure.this, call) };
        if self.entered(&closure.unit.path).is_none()
            || !self.is_wanted(closure, call)
            || self.is_logging(&closure.unit.path, function.name.as_deref().unwrap_or_default())
        {
            let pending = self.pending(&closure.unit.path, closure.this, call);
            return function.returns.as_ref().map_or(pending, |returns| {
                self.typed(pending, Declared::Type(returns, closure.unit), call.site)
            });
        }
        let active = self
            .outer_frames
            .iter()
            .chain([&self.frame])
            .filter(|frame| frame.function.is_some_and(|it| std::ptr::eq(it, function)))
            .count();
        let is_costly = self.run.steps > self.plan.steps / 2 && !self.is_on_route(whole);
        if active >= DEEPEST_RECURSION || self.outer_frames.len() >= DEEPEST_CALL || is_costly {
            let why =
                if active >= DEEPEST_RECURSION { "recursion" } else { "calls nested too deeply to follow" };
            let inputs = self.escape(closure.this, call, &super::Fate::Unknown);
            let unknown = self.run.graph.unknown(why, inputs, call.site);
            self.taint_objects(closure.this, call, unknown);
            return unknown;
        }
        if self.setting_up == 0 {
            self.run.invoked.push(whole);
        }
        let header =
            closure.unit.source.at(Span { end: body.span.start.max(function.span.start), ..function.span });
        let is_async = header.split(|c: char| !c.is_alphanumeric()).any(|word| word == "async")
            || whole.text().starts_with("async");
        let before = call
            .site
            .unit
            .source
            .at(Span { start: call.site.span.start.saturating_sub(16), end: call.site.span.start });
        let is_awaited =
            ["await", "return", "=>"].iter().any(|word| before.trim_end_matches([' ', '(']).ends_with(word));
        if call.site == whole || !(function.generator || is_async && !is_awaited) {
            return self.run_body(closure, body, call);
        }
        let mut unfinished = self.snapshot();
        let result = self.detached(call.site, |machine| machine.run_body(closure, body, call));
        unfinished.facts.clone_from(&self.state.facts);
        let later = self.run.graph.unknown("a call that is not waited for", Vec::new(), call.site);
        self.or_skipped(unfinished, later, result)
    }

    /// Whether a function of a file that was entered is run for this call.
    fn is_wanted(&self, closure: &Closure<'a>, call: &Call<'a>) -> bool {
        let (unit, function) = (closure.unit, closure.function);
        let is_near =
            call.site.is_in(unit) || self.plan.route.iter().any(|on_route| on_route.site.is_in(unit));
        self.setting_up > 0
            || is_near && self.plan.probe.is_none() && self.run.steps < EAGER_STEPS
            || function.span.end - function.span.start < SMALL_FUNCTION
            || matches!(
                function.kind,
                FunctionKind::Constructor | FunctionKind::Getter | FunctionKind::Setter
            )
            || call.site.span == function.span
            || self.is_on_route(Site { unit, span: function.span })
            || matches!(self.plan.start, super::Start::Exports(_))
            || unit.around(function.span).enumerate().any(|(depth, outline)| depth > 0 || outline.inline)
            || self
                .plan
                .called
                .contains(&Unread { file: unit.path.as_str().into(), callee: Some(call.callee().into()) })
    }

    /// Runs code that its caller does not wait for. What it checks, throws or answers holds nothing back.
    pub(super) fn detached(&mut self, site: Site<'a>, work: impl FnOnce(&mut Self) -> Id) -> Id {
        let before = self.snapshot();
        let result = work(self);
        if !self.state.live && !self.run.out_of_steps {
            self.state = before;
            return self.run.graph.unknown("a call that is not waited for", Vec::new(), site);
        }
        let is_new = |fact: &Fact<'a>| !before.facts.iter().any(|known| known.is(fact));
        let checks: Rc<[Fact<'a>]> = self.state.facts.extract_if(.., |fact| is_new(fact)).collect();
        self.learn(checks.iter().filter_map(|fact| fact.weakened(fact.subject)).collect());
        let graph = &self.run.graph;
        let is_answer = |&each: &Id| {
            matches!(graph[each].kind, Kind::Test(..))
                || matches!(graph[each].constant, Some(Literal::Bool(_)))
        };
        match graph.alternatives(result).iter().any(is_answer) {
            true => self.run.graph.test(vec![result], Question::Plain, site),
            false if self.run.graph[result].structural => result,
            // The value itself has passed them, though a test of the promise does not show that.
            false => {
                let checked = self.run.graph.under(result, &checks);
                if checks.is_empty() {
                    result
                } else {
                    self.run.graph.derived(vec![checked], Change::Converted, site)
                }
            }
        }
    }

    pub(super) fn run_body(&mut self, closure: &Closure<'a>, body: &'a Node, call: &Call<'a>) -> Id {
        let whole = Site { unit: closure.unit, span: closure.function.span };
        self.in_frame(closure.unit, closure.scope, |machine| {
            machine.activate(closure, call);
            match machine.language == Language::Go
                && whole.text().contains("recover()")
                && whole.text().contains("defer ")
            {
                true => machine.recovering(body),
                false => drop(machine.eval(body)),
            }
            let result = machine.leave(whole);
            let is_cached = closure.function.annotations.iter().any(|mark| mark.contains("cache"));
            if is_cached && machine.run.graph[result].structural && call.site != whole {
                machine.run.imprecise = Some("a cache shares an object between requests");
            }
            result
        })
    }

    /// Go's `f(g())` gives each result of `g` to a parameter.
    pub(super) fn with_results_spread<'c>(
        &mut self,
        function: &Function,
        call: &'c Call<'a>,
    ) -> Cow<'c, Call<'a>> {
        let count = function.parameters.iter().filter(|it| it.gathers == Gathers::One).count();
        match call.positional[..] {
            [results] if self.language == Language::Go && count > 1 => {
                let mut result = |index| {
                    self.distribute(results, &mut |machine, each| machine.result_at(each, index, call.site))
                };
                Cow::Owned(Call { positional: (0..count as i64).map(&mut result).collect(), ..call.clone() })
            }
            _ => Cow::Borrowed(call),
        }
    }

    /// Opens the function's scope, and binds its parameters.
    pub(super) fn activate(&mut self, closure: &Closure<'a>, call: &Call<'a>) {
        let (function, call) = (closure.function, &*self.with_results_spread(closure.function, call));
        (self.frame.function, self.frame.call) = (Some(function), Some(call.site));
        self.frame.returns_html = self.returns_html(closure);
        self.note_type_in_header(closure);
        let scope = self.open_scope(Some(closure.scope), true);
        self.frame.scope = scope;
        if function.kind != FunctionKind::Lambda {
            (self.scopes[scope].this, self.scopes[scope].class) = (closure.this, closure.class);
        }
        let own_name = function.name.as_ref().filter(|name| {
            self.language == Language::JavaScript
                && function.kind == FunctionKind::Plain
                && self.slot_of(name).is_none()
        });
        let itself = own_name
            .map(|name| (name.clone(), self.run.graph.add(Kind::Function(Rc::new(closure.clone())), None)));
        let mentions_arguments = self.language == Language::JavaScript
            && function.kind != FunctionKind::Lambda
            && closure.unit.source.at(function.span).contains("arguments");
        let gathered = mentions_arguments.then(|| {
            (
                "arguments".into(),
                self.allocate(
                    Object { rest: Vec::from_iter(call.rest), ..Object::list(call.positional.clone()) },
                    call.site,
                ),
            )
        });
        let results: Vec<_> = function
            .results
            .iter()
            .map(|name| (name.clone(), self.run.graph.add(Kind::Trusted, None)))
            .collect();
        // Go hands a method a copy, unless its receiver is a pointer.
        let by_value = function.receiver_type.as_ref().is_some_and(|receiver| !receiver.pointer);
        let this = match closure.this.filter(|_| by_value).and_then(|this| self.as_object(this)) {
            Some((_, object))
                if closure.class.is_none_or(|it| self.classes[it].class.kind != ClassKind::Alias) =>
            {
                Some(self.allocate((*object).clone(), call.site))
            }
            _ => closure.this,
        };
        for (name, value) in
            function.receiver.clone().zip(this).into_iter().chain(itself).chain(gathered).chain(results)
        {
            let slot = self.declare(&name, Binding::Block);
            self.write(slot, value);
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            let site = self.site(parameter.target.span);
            let after_rest =
                function.parameters[..index].iter().any(|earlier| earlier.gathers == Gathers::Rest);
            let mut value = match parameter.gathers {
                Gathers::One => call
                    .keyword(parameter.name())
                    .or(if after_rest { call.rest } else { call.at(index) })
                    .unwrap_or(UNSET),
                // Java passes an array on as the rest.
                Gathers::Rest
                    if self.language == Language::Java
                        && call.positional.len() == index + 1
                        && !parameter.name().starts_with('<')
                        && self.run.graph[call.positional[index]].structural =>
                {
                    call.positional[index]
                }
                Gathers::Rest => {
                    let items = call.positional.get(index..).unwrap_or_default().into();
                    self.allocate(
                        Object {
                            rest: Vec::from_iter(call.rest),
                            loose: call.rest.is_some(),
                            ..Object::list(items)
                        },
                        site,
                    )
                }
                Gathers::Keywords => {
                    let unnamed = call.keywords.iter().filter(|(name, _)| {
                        function.parameters.iter().all(|parameter| parameter.name() != &**name)
                    });
                    let fields = unnamed.map(|(name, value)| (Literal::Text(name.clone()), *value)).collect();
                    self.allocate(
                        Object { fields, rest: Vec::from_iter(call.rest), ..Object::of(Form::Map) },
                        site,
                    )
                }
            };
            if Some(value) == call.rest {
                value = self.run.graph.one_of(value);
            }
            if call.site != self.site(function.span) {
                value = self.run.graph.step(
                    value,
                    function.name.clone().map_or(Hop::CalledBack, Hop::Passed),
                    call.site,
                );
            }
            value = match (&parameter.default, value) {
                (Some(default), _) if value == UNSET || self.language == Language::JavaScript => {
                    let value = self.or_default(value, default);
                    // Python makes a default once, for all calls.
                    match self.language == Language::Python && self.run.graph[value].structural {
                        true => self.shared(value, &parameter.name().into(), closure.unit),
                        false => value,
                    }
                }
                (_, UNSET) => self.run.graph.literal(Literal::Null, site),
                _ => value,
            };
            if let Some(declared) = &parameter.declared {
                value = self.typed(value, Declared::Type(declared, closure.unit), site);
            }
            self.assign(&parameter.target, value, Binding::Block, site);
        }
        self.frame.yielded = function.generator.then(|| self.allocate(Object::default(), call.site));
    }

    /// Merges the ways out of the function, runs what it deferred, and gives its result.
    pub(super) fn leave(&mut self, whole: Site<'a>) -> Id {
        let Some(function) = self.frame.function else { return UNSET };
        if self.frame.jumps.iter().any(|jump| jump.state.live) {
            self.run.imprecise = Some("a goto jumps backward");
        }
        let fell_off = (take(&mut self.state), self.run.graph.literal(Literal::Null, whole));
        let mut exits = take(&mut self.frame.returns);
        exits.push(fell_off);
        // Go's `return` sets the named results, which a deferred call may then change.
        let named = Vec::from_iter(function.results.iter().filter_map(|name| self.slot_of(name)));
        let is_named = !named.is_empty();
        for (state, value) in exits.iter_mut().filter(|exit| is_named && exit.0.live) {
            std::mem::swap(&mut self.state, state);
            let graph = &self.run.graph;
            let is_bare = graph.is_null(*value)
                && graph[graph.core(*value)].site.is_none_or(|site| site.text() != "nil");
            for (index, &slot) in (0..).zip(&named).filter(|_| !is_bare) {
                let result = match named.len() {
                    1 => *value,
                    _ => self.distribute(*value, &mut |machine, each| machine.result_at(each, index, whole)),
                };
                self.write(slot, result);
            }
            std::mem::swap(&mut self.state, state);
        }
        let mut value = self.merge(exits);
        while let Some((call, scope)) = self.frame.deferred.pop() {
            self.frame.scope = scope;
            self.eval(call);
        }
        if is_named && self.state.live {
            let results = Vec::from_iter(named.iter().map(|&slot| self.read(slot)));
            value = if let [only] = results[..] { only } else { self.allocate(Object::list(results), whole) };
        }
        let returned = function
            .returns
            .as_ref()
            .filter(|_| !self.run.graph[value].structural && self.run.graph.constants(value).is_none());
        self.frame.yielded.unwrap_or_else(|| {
            returned.map_or(value, |returns| self.typed(value, Declared::Type(returns, whole.unit), whole))
        })
    }
}
