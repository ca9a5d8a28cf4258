//! What throws, and where it is caught.

use std::mem::take;

use super::{
    Machine,
    state::State,
    value::{Atom, Fact, Id, Kind, Limit, Standing, UNSET},
};
use crate::{
    ir::{Binding, Literal, Node, Op},
    language::Language,
    project::Site,
};

/// What a `try` has caught so far.
#[derive(Default)]
pub(super) struct Catcher<'a> {
    state: State<'a>,
    thrown: Vec<Id>,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn throw(&mut self, value: Id) {
        if let Some(mut catcher) = self.catchers.pop() {
            let state = self.snapshot();
            catcher.state = self.join((catcher.state, UNSET), (state, UNSET)).0;
            catcher.thrown.push(value);
            self.catchers.push(catcher);
        }
    }

    /// Notes that what is about to run may throw.
    pub(super) fn may_throw(&mut self, site: Site<'a>) {
        let Some(catcher) = self.catchers.last() else { return };
        let known = catcher
            .thrown
            .iter()
            .find(|&&thrown| matches!(self.run.graph[thrown].kind, Kind::Unknown(..)))
            .copied();
        let error =
            known.unwrap_or_else(|| self.run.graph.unknown("a library's exception", Vec::new(), site));
        self.throw(error);
    }

    /// Ends the path at an index past the end of a list. Only JavaScript allows one.
    pub(super) fn check_bounds(&mut self, list: Id, key: Id, site: Site<'a>) {
        let graph = &self.run.graph;
        // A Go array is longer than the items that it is written with.
        let has_bounds = self.language != Language::JavaScript
            && matches!(graph[graph.core(list)].kind, Kind::Object { copied: false, .. });
        if has_bounds
            && let Some(index) = graph.integer(key)
            && self.length_of(list).is_some_and(|length| index >= length as i64)
        {
            self.out_of_bounds(site);
        }
    }

    /// The trace may have miscounted, so what it then misses is neither supported nor refuted.
    pub(super) fn out_of_bounds(&mut self, site: Site<'a>) {
        self.run.imprecise = Some("an index seems to be out of bounds");
        if self.setting_up == 0 {
            self.may_throw(site);
            self.state = State::default();
        }
    }

    /// The handlers may be for other types, and an outer one then sees what the body had set.
    fn pass_over(&mut self, caught: &State<'a>, entry: &State<'a>, thrown: Id) {
        let mut state = caught.clone();
        for (&slot, &value) in &caught.slots {
            if value != self.slot_in(entry, slot) {
                let set = self.run.graph.alternatives(value).into_iter();
                state.facts.extend(set.map(|each| Fact {
                    subject: self.run.graph[each].identity,
                    by: thrown,
                    limit: Limit::Checked,
                }));
            }
        }
        let current = std::mem::replace(&mut self.state, state);
        self.throw(thrown);
        self.state = current;
    }

    /// Runs the body of a Go function whose deferred call may `recover`, after which it returns.
    pub(super) fn recovering(&mut self, body: &'a Node) {
        self.catchers.push(Catcher::default());
        self.eval(body);
        let caught = self.catchers.pop().unwrap_or_default();
        let zero = self.run.graph.literal(Literal::Null, self.site(body.span));
        self.frame.returns.push((caught.state, zero));
    }

    /// Runs `finally` on each way out that was taken since there were this many returns and jumps.
    fn finish_exits(&mut self, finally: &'a Node, returns: usize, jumps: usize) {
        let (returns, jumps) = (self.frame.returns.split_off(returns), self.frame.jumps.split_off(jumps));
        let finish = |machine: &mut Self, state| {
            machine.state = state;
            machine.eval(finally);
            take(&mut machine.state)
        };
        for (state, value) in returns {
            let state = finish(self, state);
            self.frame.returns.push((state, value));
        }
        for mut jump in jumps {
            jump.state = finish(self, jump.state);
            self.frame.jumps.push(jump);
        }
    }

    pub(super) fn attempt(
        &mut self,
        body: &'a Node,
        handlers: &'a [(Node, Node)],
        otherwise: &'a Node,
        finally: &'a Node,
    ) {
        let (entry, returns, jumps) = (self.snapshot(), self.frame.returns.len(), self.frame.jumps.len());
        self.catchers.push(Catcher::default());
        self.eval(body);
        let mut caught = self.catchers.pop().unwrap_or_default();
        let was_thrown = caught.state.live;
        if !was_thrown {
            // Nothing seen can throw, but an index or a null could.
            caught.state = entry.clone();
            let unseen = self.run.graph.unknown("an exception", Vec::new(), self.site(body.span));
            caught.thrown.push(unseen);
            caught.state.facts.push(Fact {
                subject: unseen,
                by: unseen,
                limit: Limit::Holds(Atom::Truthy(true), Standing::Unsettled),
            });
        }
        self.eval(otherwise);
        let mut outcomes = vec![(take(&mut self.state), UNSET)];
        let thrown = self.run.graph.choice(caught.thrown);
        if was_thrown
            && !handlers.is_empty()
            && !self.catchers.is_empty()
            && self.language != Language::JavaScript
        {
            self.pass_over(&caught.state, &entry, thrown);
        }
        for (target, handler) in handlers {
            self.state = caught.state.clone();
            self.in_block(|machine| {
                machine.assign(target, thrown, Binding::Block, machine.site(target.span));
                machine.eval(handler)
            });
            outcomes.push((take(&mut self.state), UNSET));
        }
        let has_finally = !matches!(finally.op, Op::Literal(_));
        if has_finally {
            self.finish_exits(finally, returns, jumps);
        }
        if handlers.is_empty() || has_finally && self.is_on_route(self.site(finally.span)) {
            self.state = caught.state;
            self.eval(finally);
            self.throw(thrown);
            self.state = State::default();
        }
        self.merge(outcomes);
        self.eval(finally);
    }
}
