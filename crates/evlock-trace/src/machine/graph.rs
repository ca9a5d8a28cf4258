//! Making and reading the nodes of the value graph.

use std::{ops::Index, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Change, Fact, Hop, Id, Kept, Kind, Question, UNSET, Value};
use crate::{
    ir::{Literal, Name},
    models::Path,
    project::{Holder, Site},
    strings::Edit,
};

/// More than this many constants are as good as an unknown value.
const MOST_CONSTANTS: usize = 16;

pub(crate) struct Graph<'a> {
    values: Vec<Value<'a>>,
    /// What was put into values that are not objects of the program, by their identity.
    pub additions: FxHashMap<Id, Vec<Id>>,
    /// The nodes that stand for whatever other code has put somewhere.
    pub holders: FxHashMap<Id, Holder>,
    /// Whether the nodes that are now made are made as the program starts.
    pub(super) is_start_up: bool,
}

impl Default for Graph<'_> {
    fn default() -> Self {
        let mut graph = Self {
            values: Vec::new(),
            additions: FxHashMap::default(),
            holders: FxHashMap::default(),
            is_start_up: false,
        };
        graph.add(Kind::Unset, None);
        graph
    }
}

impl<'a> Index<Id> for Graph<'a> {
    type Output = Value<'a>;

    fn index(&self, id: Id) -> &Value<'a> {
        &self.values[id.0 as usize]
    }
}

impl<'a> Graph<'a> {
    /// The number that the next node gets.
    pub fn next(&self) -> Id {
        Id(self.values.len() as u32)
    }

    pub(super) fn edit(&mut self, id: Id) -> &mut Value<'a> {
        &mut self.values[id.0 as usize]
    }

    pub(super) fn add(&mut self, kind: Kind<'a>, site: Option<Site<'a>>) -> Id {
        let (id, at_start_up) = (self.next(), self.is_start_up);
        let value = match (kind.wrapped(), &kind) {
            (Some(inner), _) => {
                let constant = self[inner].constant.clone().filter(|_| !matches!(kind, Kind::Shared(..)));
                Value { kind, site, constant, path: self[inner].path.clone(), at_start_up, ..self[inner] }
            }
            (None, Kind::Choice(all) | Kind::Looping(all)) => Value {
                identity: id,
                constant: None,
                path: all.iter().find_map(|&each| self[each].path.clone()),
                declared: all.iter().find_map(|&each| self[each].declared),
                structural: all.iter().any(|&each| self[each].structural),
                at_start_up,
                kind,
                site,
            },
            (None, _) => {
                let structural = matches!(
                    kind,
                    Kind::Object { .. }
                        | Kind::Function(_)
                        | Kind::Class(_)
                        | Kind::Pointer(_)
                        | Kind::Resolver(_)
                );
                Value {
                    kind,
                    site,
                    identity: id,
                    constant: None,
                    path: None,
                    declared: None,
                    structural,
                    at_start_up,
                }
            }
        };
        self.values.push(value);
        id
    }

    pub(super) fn named(&mut self, kind: Kind<'a>, site: Site<'a>, path: Rc<Path>) -> Id {
        let id = self.add(kind, Some(site));
        self.edit(id).path = Some(path);
        id
    }

    pub(super) fn literal(&mut self, literal: Literal, site: Site<'a>) -> Id {
        let id = self.add(Kind::Literal, Some(site));
        self.folded(id, Some(literal))
    }

    pub(super) fn folded(&mut self, id: Id, constant: Option<Literal>) -> Id {
        self.edit(id).constant = constant;
        id
    }

    pub(super) fn derived(&mut self, inputs: Vec<Id>, change: Change<'a>, site: Site<'a>) -> Id {
        self.add(Kind::Derived(inputs, change), Some(site))
    }

    pub(super) fn edited(&mut self, text: Id, edit: Edit, name: &str, site: Site<'a>) -> Id {
        self.derived(vec![text], Change::Edited(Rc::new(edit), name.into()), site)
    }

    pub(super) fn unknown(&mut self, what: impl Into<Name>, inputs: Vec<Id>, site: Site<'a>) -> Id {
        self.add(Kind::Unknown(what.into(), inputs), Some(site))
    }

    pub(super) fn test(&mut self, inputs: Vec<Id>, question: Question<'a>, site: Site<'a>) -> Id {
        self.add(Kind::Test(inputs, Rc::new(question)), Some(site))
    }

    pub(super) fn step(&mut self, value: Id, hop: Hop, site: Site<'a>) -> Id {
        if value == UNSET { value } else { self.add(Kind::Step(value, hop), Some(site)) }
    }

    pub(super) fn under(&mut self, value: Id, facts: &Rc<[Fact<'a>]>) -> Id {
        if value == UNSET || facts.is_empty() {
            value
        } else {
            self.add(Kind::Under(value, facts.clone()), None)
        }
    }

    pub(super) fn choice(&mut self, mut all: Vec<Id>) -> Id {
        all.retain(|&each| each != UNSET);
        all.dedup();
        match all[..] {
            [] => UNSET,
            [only] => only,
            _ => self.add(Kind::Choice(all), None),
        }
    }

    /// One of the values that `any` stands for. A check of it says nothing of the others.
    pub(super) fn one_of(&mut self, any: Id) -> Id {
        if any == UNSET || self[any].structural { any } else { self.add(Kind::Choice(vec![any]), None) }
    }

    /// Notes that `added` was put into a value that is not an object of the program.
    pub(super) fn add_to(&mut self, holder: Id, added: Id) {
        let additions = self.additions.entry(self.values[holder.0 as usize].identity).or_default();
        additions.extend((additions.last() != Some(&added)).then_some(added));
    }

    /// The node under all that only wrap it.
    pub fn core(&self, mut id: Id) -> Id {
        while let Some(inner) = self[id].kind.wrapped() {
            id = inner;
        }
        id
    }

    /// The values that `id` can be, with every choice opened.
    pub fn alternatives(&self, id: Id) -> Vec<Id> {
        let core = self.core(id);
        if !matches!(self[core].kind, Kind::Choice(_) | Kind::Looping(_)) {
            return vec![core];
        }
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![core], FxHashSet::default());
        while let Some(next) = pending.pop().map(|next| self.core(next)) {
            match &self[next].kind {
                _ if !seen.insert(next) => {}
                Kind::Choice(all) | Kind::Looping(all) => pending.extend(all.iter().rev()),
                _ => found.push(next),
            }
        }
        found
    }

    /// Every constant that `id` can be, if it can be nothing else.
    pub fn constants(&self, id: Id) -> Option<Vec<Literal>> {
        let (mut found, mut pending, mut visits) = (Vec::new(), vec![id], 0);
        while let Some(next) = pending.pop() {
            visits += 1;
            match (&self[next].constant, &self[next].kind) {
                _ if found.len() > MOST_CONSTANTS || visits > 20 * MOST_CONSTANTS => return None,
                (Some(constant), _) if found.contains(constant) => {}
                (Some(constant), _) => found.push(constant.clone()),
                (None, Kind::Choice(_) | Kind::Step(..) | Kind::Under(..) | Kind::Assumed(..)) => {
                    pending.extend(self[next].kind.inputs())
                }
                (None, _) => return None,
            }
        }
        Some(found).filter(|found| !found.contains(&Literal::Other))
    }

    pub fn constant(&self, id: Id) -> Option<Literal> {
        self.constants(id).filter(|all| all.len() == 1)?.pop()
    }

    pub fn integer(&self, id: Id) -> Option<i64> {
        if let Literal::Integer(number) = self.constant(id)? { Some(number) } else { None }
    }

    /// The texts that `id` can be as the source stands, even if other code could change them.
    pub fn texts(&self, id: Id) -> impl Iterator<Item = Option<Name>> {
        self.alternatives(id).into_iter().map(|each| {
            if let Some(Literal::Text(text)) = &self[each].constant { Some(text.clone()) } else { None }
        })
    }

    pub fn text(&self, id: Id) -> Option<Name> {
        let mut texts = self.texts(id);
        texts.next()?.filter(|_| texts.next().is_none())
    }

    /// Whether `id` is certainly text, and not a list or an object that a client made.
    pub fn is_text(&self, id: Id) -> bool {
        self.is_text_within(id, 8)
    }

    /// Whether `id` may be an object that a client sent, as it came.
    pub fn may_be_sent_object(&self, id: Id) -> bool {
        let whole =
            |&part: &Id| if let Kind::Part(whole) = self[part].kind { Some(self.core(whole)) } else { None };
        let mut wholes =
            self.alternatives(id).into_iter().flat_map(|each| std::iter::successors(Some(each), whole));
        wholes.any(|each| matches!(&self[each].kind, Kind::Source(origin) if origin.structured))
    }

    fn is_text_within(&self, id: Id, depth: usize) -> bool {
        let is_text = |&part: &Id| depth > 0 && self.is_text_within(part, depth - 1);
        self.alternatives(id).into_iter().all(|each| match (&self[each].constant, &self[each].kind) {
            (Some(constant), _) => matches!(constant, Literal::Text(_)),
            // Two operands may be numbers that are added.
            (_, Kind::Derived(parts, Change::Joined)) => parts.len() != 2 || parts.iter().any(is_text),
            (_, Kind::Derived(_, Change::Edited(edit, _))) => {
                !matches!(**edit, Edit::Split { .. } | Edit::Refuse(_))
            }
            (_, Kind::Derived(_, Change::Converted)) => self[each]
                .path
                .as_ref()
                .is_some_and(|path| matches!(&*path.segment, "str" | "String" | "toString")),
            _ => false,
        })
    }

    /// Whether `id` is worked out from literals alone, so that it is the same in every run.
    pub(super) fn is_closed(&self, id: Id) -> bool {
        let mut pending = vec![id];
        for _ in 0..MOST_CONSTANTS * 4 {
            let Some(next) = pending.pop() else { return true };
            match &self[next].kind {
                // JavaScript's two nulls are one in the IR, and either may be meant.
                _ if self[next].constant == Some(Literal::Null) => return false,
                _ if self[next].constant.is_some() => {}
                // A library may ask the world about a constant.
                _ if self[next].path.as_ref().is_some_and(|path| {
                    path.rooted && path.parent.is_some() && &*path.root().segment != "String"
                }) && self[next].kind.wrapped().is_none() =>
                {
                    return false;
                }
                Kind::Step(inner, _) | Kind::Under(inner, _) | Kind::Part(inner) => pending.push(*inner),
                Kind::Derived(inputs, _) | Kind::Test(inputs, _) if !inputs.is_empty() => {
                    pending.extend(inputs)
                }
                // A method of constant text.
                Kind::Unknown(_, inputs)
                    if self[next].path.as_ref().is_some_and(|path| path.parent.is_some())
                        && !inputs.is_empty() =>
                {
                    pending.extend(inputs)
                }
                _ => return false,
            }
        }
        false
    }

    /// The node under all that only wrap it or give it another type.
    pub fn unconverted(&self, id: Id) -> Id {
        let core = self.core(id);
        match &self[core].kind {
            Kind::Derived(inputs, Change::Converted) if inputs.len() == 1 => self.unconverted(inputs[0]),
            _ => core,
        }
    }

    /// Each name under which `id` itself is kept between requests.
    pub fn kept(&self, id: Id) -> impl Iterator<Item = &Rc<Kept<'a>>> {
        let wrappers = std::iter::successors(Some(id), |&id| self[id].kind.wrapped());
        wrappers.filter_map(|id| if let Kind::Shared(_, kept) = &self[id].kind { Some(kept) } else { None })
    }

    /// Whether `part` is some item of its whole, and not a field with a name. An item has its collection's name.
    pub fn is_item(&self, part: Id) -> bool {
        let name = |id: Id| self[id].path.as_ref().map(Rc::as_ptr);
        matches!(self[part].kind, Kind::Part(whole) if name(part) == name(whole) || name(part).is_none())
    }

    pub fn is_null(&self, id: Id) -> bool {
        id == UNSET || self[id].constant == Some(Literal::Null)
    }

    pub(super) fn truth(&self, id: Id) -> Option<bool> {
        self.truth_within(id, &mut 200)
    }

    fn truth_within(&self, id: Id, visits: &mut usize) -> Option<bool> {
        *visits = visits.checked_sub(1)?;
        match (&self[id].constant, &self[id].kind) {
            (Some(Literal::Null), _) => Some(false),
            (Some(Literal::Bool(truth)), _) => Some(*truth),
            (Some(Literal::Integer(number)), _) => Some(*number != 0),
            (Some(Literal::Text(text)), _) => Some(!text.is_empty()),
            (_, Kind::Assumed(_, truth)) => Some(*truth),
            (_, Kind::Function(_) | Kind::Class(_)) => Some(true),
            (_, Kind::Step(inner, _) | Kind::Under(inner, _)) => self.truth_within(*inner, visits),
            (_, Kind::Choice(all)) => {
                let first = self.truth_within(all[0], visits)?;
                all[1..].iter().all(|&each| self.truth_within(each, visits) == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    /// Whether any node that data comes to `id` from, or `id` itself, is `wanted`.
    pub fn stems_from(&self, id: Id, wanted: impl Fn(&Value<'a>) -> bool) -> bool {
        self.ancestry(id).any(wanted)
    }

    /// `id` itself, and every node that data comes to it from.
    pub fn ancestry(&self, id: Id) -> impl Iterator<Item = &Value<'a>> {
        let (mut pending, mut seen) = (vec![id], FxHashSet::default());
        std::iter::from_fn(move || {
            let next = &self[pending.pop()?];
            let added = self.additions.get(&next.identity).into_iter().flatten();
            pending.extend(next.kind.inputs().iter().chain(added).filter(|&&input| seen.insert(input)));
            Some(next)
        })
    }

    /// For every node at once, whether it [`Self::stems_from`] one that is `wanted`.
    pub fn descendants<F: Fn(&Value<'a>) -> bool>(&self, wanted: F) -> impl Fn(Id) -> bool + use<'a, F> {
        let mut marked = Vec::from_iter(self.values.iter().map(wanted));
        // Only a loop's values, and what is added to a value later, come from a node with a higher number.
        let mut grew = marked.contains(&true);
        while std::mem::take(&mut grew) {
            let is_marked = |marked: &[bool], all: &[Id]| all.iter().any(|each| marked[each.0 as usize]);
            let holders = FxHashSet::from_iter(
                self.additions
                    .iter()
                    .filter(|(_, added)| is_marked(&marked, added))
                    .map(|(&holder, _)| holder),
            );
            for (index, value) in self.values.iter().enumerate() {
                if !marked[index]
                    && (is_marked(&marked, value.kind.inputs()) || holders.contains(&value.identity))
                {
                    (marked[index], grew) = (true, true);
                }
            }
        }
        move |id| marked[id.0 as usize]
    }

    pub fn descends_from(&self, id: Id, ancestor: Id) -> bool {
        self.stems_from(id, |value| std::ptr::eq(value, &self[ancestor]))
    }
}
