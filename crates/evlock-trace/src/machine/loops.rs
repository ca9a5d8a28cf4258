//! Loops: run turn by turn while that is cheap and certain, and otherwise to a fixed point.

use std::{mem::take, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Machine,
    state::State,
    value::{Fact, Id, Kind, Object, ObjectId, Slot, UNSET},
};
use crate::{
    ir::{Literal, Loop, Name, Node, Op, Span},
    project::Site,
};

const MOST_UNROLLED: usize = 20;
const MOST_PASSES: usize = 8;

/// Something that a turn of a loop can change.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Variable(Slot),
    Field(ObjectId, Literal),
    Rest(ObjectId),
    Keys(ObjectId),
}

impl Place {
    fn is_before(&self, (slots, objects): (Slot, ObjectId)) -> bool {
        match *self {
            Self::Variable(slot) => slot < slots,
            Self::Field(id, _) | Self::Rest(id) | Self::Keys(id) => id <= objects,
        }
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn can_unroll(&self, turns: usize) -> bool {
        turns <= MOST_UNROLLED && self.run.steps < self.plan.steps / 8
    }

    fn turn(&mut self, body: &'a Node, label: &Option<Name>) {
        self.eval(body);
        self.land(|jump| jump.continues && (jump.label.is_none() || jump.label == *label));
    }

    pub(super) fn repeat(&mut self, parts: &'a Loop) {
        let (label, site) = (self.frame.label.take(), self.site(parts.test.span));
        self.as_target(|machine| {
            if !parts.tests_first {
                machine.turn(&parts.body, &label);
            }
            let mut finished = false;
            for turns in 1.. {
                let before = machine.snapshot();
                let condition = machine.eval(&parts.test);
                match machine.run.graph.truth(condition) {
                    Some(true) if machine.can_unroll(turns) && !matches!(parts.test.op, Op::Literal(_)) => {
                        machine.turn(&parts.body, &label);
                        machine.eval(&parts.update);
                        continue;
                    }
                    Some(false) if turns == 1 => machine.run.pruned.push((site, parts.body.span)),
                    Some(false) => {}
                    _ => {
                        machine.state = before;
                        break;
                    }
                }
                finished = true;
                break;
            }
            if !finished {
                machine.fixed_point(|machine| {
                    let (condition, mut exit) = (machine.eval(&parts.test), State::default());
                    machine.fork(condition, site, [Span::default(); 2], |machine, holds| {
                        if !holds {
                            exit = take(&mut machine.state);
                        }
                        UNSET
                    });
                    machine.turn(&parts.body, &label);
                    machine.eval(&parts.update);
                    exit
                });
            }
            machine.eval(&parts.otherwise);
        });
    }

    pub(super) fn each(&mut self, node: &'a Node, site: Site<'a>) {
        let Op::Each { target, source, over, binding, body, otherwise } = &node.op else { return };
        let (label, collection) = (self.frame.label.take(), self.eval(source));
        let (header, items) =
            (self.site(source.span), self.items_of(collection, *over, self.site(source.span)));
        let run = |machine: &mut Self, item| {
            machine.assign(target, item, *binding, header);
            machine.turn(body, &label);
        };
        self.as_target(|machine| {
            if !items.loose
                && items.rest.is_empty()
                && machine.can_unroll(items.items.len())
                && (!items.items.is_empty() || !machine.is_on_route(site))
            {
                items.items.iter().for_each(|&item| run(machine, item));
            } else {
                machine.fixed_point(|machine| {
                    let exit = machine.snapshot();
                    // An empty list may be one that the trace saw no one fill.
                    let any = Some(machine.run.graph.choice(items.values())).filter(|&any| any != UNSET);
                    let any = any.unwrap_or_else(|| machine.run.graph.add(Kind::Trusted, Some(site)));
                    let item = machine.distribute(any, &mut |_, each| each);
                    // An item whose fields were set has them still.
                    let is_changed = machine.overwritten.contains(&machine.run.graph[item].identity);
                    let item = if is_changed || machine.run.graph[item].structural {
                        item
                    } else {
                        machine.run.graph.add(Kind::Part(item), None)
                    };
                    machine.inherit_name(item, any);
                    run(machine, item);
                    // A loop that goes on only past good items has checked the collection.
                    let (about, whole) =
                        (machine.run.graph[item].identity, machine.run.graph[collection].identity);
                    let checks = machine
                        .state
                        .facts
                        .iter()
                        .filter(|fact| fact.subject == about)
                        .filter_map(|fact| fact.weakened(whole));
                    let checks: Vec<_> =
                        checks.flat_map(|fact| machine.fact(collection, fact.by, fact.limit)).collect();
                    machine.learn(checks);
                    exit
                });
            }
            machine.eval(otherwise);
        });
    }

    /// Runs `turn`, which leaves the state of the back edge and gives that of the exit, until all
    /// that it changes has become a `Looping` value. Ends in the exit state.
    fn fixed_point(&mut self, mut turn: impl FnMut(&mut Self) -> State<'a>) {
        let (first, jumps) = (self.run.graph.next(), self.frame.jumps.len());
        let (mut looping, mut made) = (FxHashMap::default(), (usize::MAX, usize::MAX));
        for pass in 1..=MOST_PASSES {
            // What a later pass makes is only another copy of what the first two made.
            if pass == 3 {
                made = (self.variables.len(), self.object_count);
            }
            let count =
                |looping: &FxHashMap<Place, Id>| looping.keys().filter(|place| place.is_before(made)).count();
            // Each pass covers all that the ones before it did.
            self.frame.jumps.truncate(jumps);
            let entry = self.snapshot();
            let exit = turn(self);
            let back = std::mem::replace(&mut self.state, entry);
            let changed = back.live && {
                let before = (count(&looping), self.shapes(&looping, first, made));
                self.widen(&back, &mut looping);
                (count(&looping), self.shapes(&looping, first, made)) != before
            };
            if !changed || pass == MOST_PASSES {
                self.run.imprecise = self.run.imprecise.or(changed.then_some("a loop did not settle"));
                self.state = exit;
                let checks = back
                    .facts
                    .iter()
                    .filter(|fact| fact.by >= first)
                    .flat_map(|fact| self.doubts_on_wholes(fact));
                self.learn(checks.filter(|fact| fact.subject < first).collect());
                return;
            }
        }
    }

    /// The objects and functions that the changing places can hold. What is read from one is copied, so
    /// each new one needs another pass. Those that the loop makes count once for each place in the code.
    fn shapes(
        &self,
        looping: &FxHashMap<Place, Id>,
        first: Id,
        made: (Slot, ObjectId),
    ) -> FxHashSet<(Id, Result<Id, Option<Span>>)> {
        let graph = &self.run.graph;
        let holders =
            looping.iter().filter(|&(place, &node)| place.is_before(made) && graph[node].structural);
        let shapes = holders.flat_map(|(_, &node)| {
            let made = move |each: Id| {
                (node, if each < first { Ok(each) } else { Err(graph[each].site.map(|site| site.span)) })
            };
            graph.alternatives(node).into_iter().filter(|&each| graph[each].constant.is_none()).map(made)
        });
        shapes.collect()
    }

    /// Makes the current state cover `back` too.
    fn widen(&mut self, back: &State<'a>, looping: &mut FxHashMap<Place, Id>) {
        let facts: [Rc<[Fact<'a>]>; 2] = [self.state.facts.as_slice().into(), back.facts.as_slice().into()];
        let mut cover = |machine: &mut Self, place: Place, old: Vec<Id>, new: Vec<Id>| {
            let graph = &mut machine.run.graph;
            let mut added: Vec<Id> = new.into_iter().map(|value| graph.under(value, &facts[1])).collect();
            *looping
                .entry(place)
                .and_modify(|&mut node| {
                    graph.edit(node).structural |= added.iter().any(|&value| graph[value].structural);
                    if let Kind::Looping(all) = &mut graph.edit(node).kind {
                        all.append(&mut added);
                    }
                })
                .or_insert_with(|| {
                    let old = old
                        .into_iter()
                        .filter(|&value| value != UNSET)
                        .map(|value| graph.under(value, &facts[0]));
                    let all = old.chain(added).collect();
                    graph.add(Kind::Looping(all), None)
                })
        };
        for (&slot, &new) in &back.slots {
            let old = self.read(slot);
            if old != new {
                let is_fresh = old == UNSET && !self.variables[slot].outlives_block;
                let value =
                    if is_fresh { new } else { cover(self, Place::Variable(slot), vec![old], vec![new]) };
                self.state.slots.insert(slot, value);
            }
        }
        for (&id, new) in &back.objects {
            let Some(old) = self.object_in(&self.state, id).filter(|old| old != new) else {
                self.state.objects.insert(id, new.clone());
                continue;
            };
            let mut widened = (*old).clone();
            for (key, value) in new.fields.iter().filter(|(key, value)| old.field(key) != Some(*value)) {
                widened.set(
                    key.clone(),
                    cover(self, Place::Field(id, key.clone()), Vec::from_iter(old.field(key)), vec![*value]),
                );
            }
            let unplaced = |object: &Object| [object.items.as_slice(), &object.rest].concat();
            if (&old.items, &old.rest) != (&new.items, &new.rest) {
                // Appending leaves the earlier items where they are.
                if !new.items.starts_with(&old.items) {
                    widened.loosen();
                }
                let added =
                    unplaced(new).into_iter().filter(|value| !unplaced(&old).contains(value)).collect();
                widened.rest = vec![cover(self, Place::Rest(id), widened.rest, added)];
                widened.loose = true;
            }
            if old.keys != new.keys {
                widened.keys = vec![cover(self, Place::Keys(id), old.keys.clone(), new.keys.clone())];
            }
            self.state.objects.insert(id, Rc::new(widened));
        }
    }
}
