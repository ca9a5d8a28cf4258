//! What is known at one point of the program, and how the states of two paths merge.

use std::{mem::take, rc::Rc};

use rustc_hash::FxHashMap;

use super::{
    Machine,
    facts::common_facts,
    value::{Fact, Id, Kind, Object, ObjectId, Slot, UNSET},
};
use crate::project::Site;

/// The default is the state of code that cannot be reached.
#[derive(Clone, Default)]
pub(super) struct State<'a> {
    pub live: bool,
    pub slots: FxHashMap<Slot, Id>,
    pub objects: FxHashMap<ObjectId, Rc<Object>>,
    pub facts: Vec<Fact<'a>>,
    /// The branches taken to get here.
    pub conditions: Vec<(Site<'a>, bool)>,
}

impl State<'_> {
    pub fn entry() -> Self {
        Self { live: true, ..Self::default() }
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn slot_in(&self, state: &State<'a>, slot: Slot) -> Id {
        state.slots.get(&slot).or_else(|| self.settled_slots.get(&slot)).copied().unwrap_or(UNSET)
    }

    pub(super) fn read(&self, slot: Slot) -> Id {
        self.slot_in(&self.state, slot)
    }

    pub(super) fn write(&mut self, slot: Slot, value: Id) {
        self.variables[slot].writes += 1;
        self.state.slots.insert(slot, value);
    }

    pub(super) fn object_in(&self, state: &State<'a>, id: ObjectId) -> Option<Rc<Object>> {
        state.objects.get(&id).or_else(|| self.settled_objects.get(&id)).cloned()
    }

    pub(super) fn object(&mut self, id: ObjectId) -> Rc<Object> {
        self.object_in(&self.state, id).unwrap_or_else(|| {
            // It was made on a path that did not lead here, as when an exception carries it out.
            let unknown =
                self.run.graph.unknown(super::LOST_OBJECT, Vec::new(), self.site(self.frame.unit.body.span));
            Rc::new(Object::many(unknown))
        })
    }

    pub(super) fn change<T>(&mut self, id: ObjectId, edit: impl FnOnce(&mut Object) -> T) -> T {
        let mut object = self.state.objects.remove(&id).unwrap_or_else(|| self.object(id));
        let result = edit(Rc::make_mut(&mut object));
        *self.versions.entry(id).or_default() += 1;
        self.note_change(id);
        self.state.objects.insert(id, object);
        result
    }

    pub(super) fn allocate(&mut self, object: Object, site: Site<'a>) -> Id {
        self.object_count += 1;
        if self.setting_up > 0 || self.frame.function.is_none() || self.run.graph.is_start_up {
            self.lasting_objects.insert(self.object_count);
        }
        self.state.objects.insert(self.object_count, Rc::new(object));
        self.run.graph.add(Kind::Object { id: self.object_count, copied: false }, Some(site))
    }

    /// The one object that `value` is, with what it holds now.
    pub(super) fn as_object(&mut self, value: Id) -> Option<(ObjectId, Rc<Object>)> {
        let mut objects =
            self.run.graph.alternatives(value).into_iter().map(|each| match self.run.graph[each].kind {
                Kind::Object { id, .. } => Some(id),
                _ => None,
            });
        let id = objects.next()??;
        objects.all(|other| other == Some(id)).then_some(())?;
        Some((id, self.object(id)))
    }

    pub(super) fn snapshot(&mut self) -> State<'a> {
        self.spend((self.state.slots.len() + self.state.objects.len()) / 32);
        self.state.clone()
    }

    /// Runs `work` apart from the current path, and keeps what it leaves for all paths.
    pub(super) fn settle<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (state, catchers) =
            (std::mem::replace(&mut self.state, State::entry()), take(&mut self.catchers));
        self.setting_up += 1;
        let result = work(self);
        self.setting_up -= 1;
        self.catchers = catchers;
        let left = std::mem::replace(&mut self.state, state);
        self.settled_slots.extend(left.slots);
        self.settled_objects.extend(left.objects);
        result
    }

    /// Runs `each` on every item from the same state, and merges the outcomes.
    pub(super) fn branches<T>(&mut self, items: Vec<T>, mut each: impl FnMut(&mut Self, T) -> Id) -> Id {
        let (mut outcomes, count) = (Vec::new(), items.len());
        for (index, item) in items.into_iter().enumerate() {
            let start = if index + 1 < count { self.snapshot() } else { State::default() };
            let value = each(self, item);
            outcomes.push((std::mem::replace(&mut self.state, start), value));
        }
        self.merge(outcomes)
    }

    /// Goes on from all of `outcomes` and the current state, and gives the value that they have.
    pub(super) fn merge(&mut self, outcomes: impl IntoIterator<Item = (State<'a>, Id)>) -> Id {
        let current = (take(&mut self.state), UNSET);
        let (state, value) = outcomes.into_iter().fold(current, |merged, next| self.join(merged, next));
        self.state = state;
        value
    }

    pub(super) fn join(
        &mut self,
        (mut left, value): (State<'a>, Id),
        (right, other): (State<'a>, Id),
    ) -> (State<'a>, Id) {
        if !left.live || !right.live {
            return if left.live { (left, value) } else { (right, other) };
        }
        self.run.steps += (right.slots.len() + right.objects.len()) / 16;
        let (common, sides) = common_facts(&left.facts, &right.facts);
        // Where the paths disagree, each value keeps what its own path had shown.
        let either = |machine: &mut Self, a: Id, b: Id| {
            if a == b {
                return a;
            }
            let both = vec![machine.run.graph.under(a, &sides[0]), machine.run.graph.under(b, &sides[1])];
            machine.run.graph.choice(both)
        };
        let only_left = left.slots.keys().filter(|slot| !right.slots.contains_key(slot));
        let differing = right.slots.iter().filter(|&(slot, value)| left.slots.get(slot) != Some(value));
        for slot in only_left.chain(differing.map(|(slot, _)| slot)).copied().collect::<Vec<_>>() {
            let merged = match (self.slot_in(&left, slot), self.slot_in(&right, slot)) {
                (UNSET, only) | (only, UNSET) if !self.variables[slot].outlives_block => only,
                (a, b) => either(self, a, b),
            };
            left.slots.insert(slot, merged);
        }
        let only_left = left.objects.keys().filter(|id| !right.objects.contains_key(id));
        let differing = right
            .objects
            .iter()
            .filter(|(id, object)| left.objects.get(id).is_none_or(|own| !Rc::ptr_eq(own, object)));
        for id in only_left.chain(differing.map(|(id, _)| id)).copied().collect::<Vec<_>>() {
            let merged = match (self.object_in(&left, id), self.object_in(&right, id)) {
                (Some(a), Some(b)) if !Rc::ptr_eq(&a, &b) => Rc::new(self.join_objects(&a, &b, either)),
                (a, b) => a.or(b).unwrap_or_default(),
            };
            left.objects.insert(id, merged);
        }
        left.conditions.retain(|condition| right.conditions.contains(condition));
        left.facts = common;
        (left, either(self, value, other))
    }

    fn join_objects(
        &mut self,
        left: &Object,
        right: &Object,
        either: impl Fn(&mut Self, Id, Id) -> Id,
    ) -> Object {
        let mut merged =
            Object { form: left.form, inherits: left.inherits.or(right.inherits), ..Object::default() };
        merged.loose = left.loose || right.loose || left.items.len() != right.items.len();
        // Items that both paths have keep their positions, even when one path has more.
        merged.items = left.items.iter().zip(&right.items).map(|(&a, &b)| either(self, a, b)).collect();
        let shared = merged.items.len();
        let (mine, theirs) =
            ([&left.items[shared..], &left.rest].concat(), [&right.items[shared..], &right.rest].concat());
        for &value in &mine {
            merged.rest.push(either(self, value, if theirs.contains(&value) { value } else { UNSET }));
        }
        for &value in theirs.iter().filter(|value| !mine.contains(value)) {
            merged.rest.push(either(self, UNSET, value));
        }
        merged.keys = left
            .keys
            .iter()
            .chain(right.keys.iter().filter(|key| !left.keys.contains(key)))
            .copied()
            .collect();
        for (key, _) in
            left.fields.iter().chain(right.fields.iter().filter(|(key, _)| left.field(key).is_none()))
        {
            // A key that one path lacks must not fold to the other's constant.
            let mut side = |object: &Object| {
                object.field(key).unwrap_or_else(|| self.run.graph.add(Kind::Trusted, None))
            };
            let (a, b) = (side(left), side(right));
            merged.fields.push((key.clone(), either(self, a, b)));
        }
        self.run.steps += (merged.fields.len() + merged.rest.len()).pow(2) / 256;
        merged
    }
}
