//! Sequences, branches and jumps.

use std::mem::take;

use super::{
    Jump, Machine,
    state::State,
    value::{Hop, Id, Kind, UNSET},
};
use crate::{
    ir::{Binding, Case, Name, Node, Op, SUBJECT, Span},
    project::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn execute(&mut self, node: &'a Node, site: Site<'a>) -> Id {
        match &node.op {
            Op::Sequence(nodes) => return self.sequence(nodes),
            Op::Block(nodes) => return self.in_block(|machine| machine.sequence(nodes)),
            Op::If(test, then, otherwise) => {
                let condition = self.eval(test);
                let branch = |machine: &mut Self, holds| machine.eval(if holds { then } else { otherwise });
                return self.fork(condition, self.site(test.span), [otherwise.span, then.span], branch);
            }
            Op::Switch(subject, cases) => return self.in_block(|machine| machine.switch(subject, cases)),
            Op::Loop(parts) => self.in_loop(|machine| machine.repeat(parts)),
            Op::Each { .. } => self.in_loop(|machine| machine.in_block(|machine| machine.each(node, site))),
            Op::Print(value, escaping) => self.print(value, *escaping, site),
            Op::Include(name) => self.include(name, site),
            Op::Try { body, handlers, otherwise, finally } => {
                self.attempt(body, handlers, otherwise, finally)
            }
            Op::Labelled(label, body) => {
                self.frame.label = Some(label.clone());
                self.eval(body);
                self.frame.label = None;
                self.land(|jump| !jump.continues && jump.label.as_ref() == Some(label));
            }
            Op::Return(value) => {
                let value = self.eval(value);
                if self.frame.returns_html && self.state.live {
                    self.hit_response(value, site);
                }
                self.render_view(value, site);
                let value = self.run.graph.step(value, Hop::Returned, site);
                self.frame.returns.push((take(&mut self.state), value));
            }
            Op::Yield(value) => return self.yield_value(value, site),
            Op::Throw(value) => {
                let value = self.eval(value);
                self.release(value, super::Fate::Thrown, site);
                self.release_changes(site);
                self.throw(value);
                self.state = State::default();
            }
            Op::Break(label, value) => {
                let value = value.as_ref().map_or(UNSET, |value| self.eval(value));
                self.jump(label.clone(), false, value);
            }
            Op::Continue(label) => self.jump(label.clone(), true, UNSET),
            Op::Goto(label) => self.jump(Some(goto_label(label)), false, UNSET),
            Op::Defer(call) => self.frame.deferred.push((call, self.frame.scope)),
            _ => {}
        }
        UNSET
    }

    fn in_loop(&mut self, work: impl FnOnce(&mut Self)) {
        self.looping += 1;
        work(self);
        self.looping -= 1;
    }

    pub(super) fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.scope;
        self.frame.scope = self.open_scope(Some(outer), false);
        let result = work(self);
        self.frame.scope = outer;
        result
    }

    pub(super) fn sequence(&mut self, nodes: impl IntoIterator<Item = &'a Node>) -> Id {
        let (mut value, mut decided_by) = (UNSET, None);
        for node in nodes {
            if let Op::Labelled(label, _) = &node.op {
                let label = goto_label(label);
                self.land(|jump| jump.label.as_ref() == Some(&label));
            }
            if !self.state.live {
                self.run.pruned.extend(decided_by.map(|condition| (condition, node.span)));
                continue;
            }
            // Set-up needs what the surroundings define, and not what they go on to do.
            if self.setting_up > 0 && self.frame.function.is_none() && self.is_bare_call_of_project(node) {
                continue;
            }
            if self.skips(node) {
                value = self.run.graph.add(Kind::Unknown("what was not followed".into(), Vec::new()), None);
                continue;
            }
            let before = self.run.pruned.len();
            value = self.eval(node);
            let here = self.site(node.span);
            decided_by = self.run.pruned[before..]
                .iter()
                .map(|&(condition, _)| condition)
                .find(|&condition| here.contains(condition));
        }
        value
    }

    fn is_bare_call_of_project(&mut self, node: &'a Node) -> bool {
        let Op::Call { callee, .. } = &node.op else { return false };
        let Op::Name(name) = &callee.op else { return false };
        self.slot_of(name).is_some_and(|slot| {
            matches!(self.run.graph[self.run.graph.core(self.read(slot))].kind, Kind::Function(_))
        })
    }

    /// Runs `branch` for each truth value that `condition` can have. `code` is what each runs, false first.
    pub(super) fn fork(
        &mut self,
        condition: Id,
        site: Site<'a>,
        code: [Span; 2],
        mut branch: impl FnMut(&mut Self, bool) -> Id,
    ) -> Id {
        if !self.state.live {
            return UNSET;
        }
        if let Some(holds) = self.run.graph.truth(condition) {
            // An absent branch has the span of the whole statement.
            let skipped = Some(code[usize::from(!holds)])
                .filter(|skipped| !skipped.contains(site.span) && code[0] != code[1]);
            self.run.pruned.push((site, skipped.unwrap_or_default()));
            return branch(self, holds);
        }
        self.branches(vec![true, false], |machine, holds| {
            machine.assume(condition, holds, site);
            branch(machine, holds)
        })
    }

    fn jump(&mut self, label: Option<Name>, continues: bool, value: Id) {
        self.frame.jumps.push(Jump { label, continues, state: take(&mut self.state), value });
    }

    /// Goes on from the waiting jumps that are `wanted`, as well as from here.
    pub(super) fn land(&mut self, wanted: impl Fn(&Jump<'a>) -> bool) -> Id {
        let arrived: Vec<_> = self
            .frame
            .jumps
            .extract_if(.., |jump| wanted(jump))
            .map(|jump| (jump.state, jump.value))
            .collect();
        self.merge(arrived)
    }

    /// Runs `work` as the target of the plain `break`s in it, and of its `continue`s if it is a loop.
    pub(super) fn as_target(&mut self, work: impl FnOnce(&mut Self)) -> Id {
        let waiting = take(&mut self.frame.jumps);
        work(self);
        let value = self.land(|jump| !jump.continues && jump.label.is_none());
        self.frame.jumps.splice(0..0, waiting);
        value
    }

    fn switch(&mut self, subject: &'a Node, cases: &'a [Case]) -> Id {
        let value = self.eval(subject);
        let slot = self.declare(&SUBJECT.into(), Binding::Block);
        self.write(slot, value);
        let decided = self.site(subject.span);
        let mut entries: Vec<State<'a>> = Vec::new();
        for case in cases {
            let mut matched = (State::default(), UNSET);
            for test in &case.tests {
                let (condition, site) = (self.eval(test), self.site(test.span));
                self.fork(condition, site, [Span::default(); 2], |machine, holds| {
                    if holds {
                        let state = take(&mut machine.state);
                        matched = machine.join((take(&mut matched.0), UNSET), (state, UNSET));
                    }
                    UNSET
                });
            }
            entries.push(matched.0);
        }
        let mut unmatched = take(&mut self.state);
        self.as_target(|machine| {
            for (case, entry) in cases.iter().zip(entries) {
                machine.merge([(if case.tests.is_empty() { take(&mut unmatched) } else { entry }, UNSET)]);
                if !machine.state.live {
                    machine.run.pruned.push((decided, case.body.span));
                }
                let value = machine.eval(&case.body);
                if !case.falls_through {
                    machine.jump(None, false, value);
                }
            }
            machine.merge([(unmatched, UNSET)]);
        })
    }

    fn yield_value(&mut self, value: &'a Node, site: Site<'a>) -> Id {
        let yielded = self.eval(value);
        if let Some((id, list)) = self.frame.yielded.and_then(|list| self.as_object(list)) {
            let mut list = (*list).clone();
            if matches!(value.op, Op::Spread(_)) {
                self.extend_with(&mut list, yielded, site)
            } else {
                list.push(yielded)
            }
            self.change(id, |object| *object = list);
        }
        self.run.graph.unknown("what a generator is sent", Vec::new(), site)
    }
}

fn goto_label(label: &str) -> Name {
    format!("goto {label}").into()
}
