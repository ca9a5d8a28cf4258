//! What throws, and where it is caught.

use std::mem::take;

use super::{
    Machine,
    state::State,
    value::{Id, Kind, UNSET},
};
use crate::{
    ir::{Binding, Node, Op},
    program::Site,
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

    pub(super) fn attempt(
        &mut self,
        body: &'a Node,
        handlers: &'a [(Node, Node)],
        otherwise: &'a Node,
        finally: &'a Node,
    ) {
        let entry = self.snapshot();
        self.catchers.push(Catcher::default());
        self.eval(body);
        let mut caught = self.catchers.pop().unwrap_or_default();
        if !caught.state.live {
            // Nothing seen can throw, but an index or a null could.
            caught.state = entry;
            caught.thrown.push(self.run.graph.unknown("an exception", Vec::new(), self.site(body.span)));
        }
        self.eval(otherwise);
        let mut outcomes = vec![(take(&mut self.state), UNSET)];
        let thrown = self.run.graph.choice(caught.thrown);
        for (target, handler) in handlers {
            self.state = caught.state.clone();
            self.in_block(|machine| {
                machine.assign(target, thrown, Binding::Block, machine.site(target.span));
                machine.eval(handler)
            });
            outcomes.push((take(&mut self.state), UNSET));
        }
        let has_finally = !matches!(finally.op, Op::Literal(_));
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
