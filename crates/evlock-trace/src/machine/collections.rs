//! Collections as wholes: their items, sizes and slices.

use super::{
    Machine,
    value::{Change, Form, Id, Kind, Object},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    project::Site,
    strings::{Edit, Pattern},
};

impl<'a> Machine<'a, '_> {
    /// What a loop over `collection` gives, as a list.
    pub(super) fn items_of(&mut self, collection: Id, over: Over, site: Site<'a>) -> Object {
        if let Some(Literal::Text(text)) = self
            .run
            .graph
            .constant(collection)
            .filter(|_| over == Over::Items && self.language != Language::Go)
        {
            let written = self.run.graph[self.run.graph.core(collection)].site.unwrap_or(site);
            return Object::list(
                text.chars()
                    .map(|c| self.run.graph.literal(Literal::Text(c.to_string().into()), written))
                    .collect(),
            );
        }
        let Some((_, object)) = self.as_object(collection) else {
            let any =
                self.distribute(collection, &mut |machine, each| match (machine.as_object(each), over) {
                    (Some(_), _) => {
                        let all = machine.items_of(each, over, site).values();
                        machine.run.graph.choice(all)
                    }
                    (None, Over::Pairs) => {
                        let pair = vec![machine.key_of_opaque(each, site), machine.any_item(each, site)];
                        machine.allocate(Object::list(pair), site)
                    }
                    (None, Over::Keys) => machine.key_of_opaque(each, site),
                    (None, Over::Items) => machine.any_item(each, site),
                });
            return Object::many(any);
        };
        let over = match (object.form, over) {
            (Form::Channel, _) => return Object::many(self.received(&object, site)),
            (Form::Map, Over::Items) if self.language == Language::Python => Over::Keys,
            (Form::Map, Over::Items) => Over::Pairs,
            _ => over,
        };
        let placed = (0..)
            .map(Literal::Integer)
            .zip(object.items.iter().copied())
            .chain(object.fields.iter().cloned());
        let mut entries: Vec<(Id, Id)> =
            placed.map(|(key, value)| (self.run.graph.literal(key, site), value)).collect();
        let known = entries.len();
        let any_key = [object.keys.clone(), vec![self.run.graph.add(Kind::Trusted, None)]].concat();
        let any_key = self.run.graph.choice(any_key);
        entries.extend(object.rest.iter().chain(&object.inherits).map(|&value| (any_key, value)));
        let mut items: Vec<Id> = Vec::new();
        for (key, value) in entries {
            let item = match over {
                Over::Items => value,
                Over::Keys => key,
                Over::Pairs => self.allocate(Object::list(vec![key, value]), site),
            };
            items.push(self.shared_like(collection, item));
        }
        let mut rest = items.split_off(known);
        // Other code may have added to what is shared.
        let more = self.run.graph.add(Kind::Trusted, None);
        rest.extend(Some(self.shared_like(collection, more)).filter(|&shared| shared != more));
        let mut list = Object { loose: object.loose || !rest.is_empty(), rest, ..Object::list(items) };
        if object.form == Form::List && !object.fields.is_empty() {
            list.loosen();
        }
        list
    }

    /// The index of a slice is a number, and the key of a map is part of it.
    fn key_of_opaque(&mut self, collection: Id, site: Site<'a>) -> Id {
        let is_slice = matches!(self.run.graph[collection].declared, Some(super::Declared::Type(declared, _)) if declared.name.starts_with('['));
        let graph = &self.run.graph;
        let is_split = |id: Id| matches!(&graph[id].kind, Kind::Derived(_, Change::Edited(edit, _)) if matches!(**edit, Edit::Split { .. }));
        let is_list = |id: Id| match &graph[id].kind {
            Kind::Derived(whole, Change::Copied) => whole.iter().all(|&it| is_split(graph.core(it))),
            _ => is_split(id),
        };
        let is_slice = is_slice
            || self.language == Language::Go && graph.alternatives(collection).into_iter().all(is_list);
        self.run.graph.add(
            if is_slice { Kind::Derived(Vec::new(), Change::Scalar) } else { Kind::Part(collection) },
            Some(site),
        )
    }

    /// Another goroutine may send more than the run has seen.
    pub(super) fn received(&mut self, channel: &Object, site: Site<'a>) -> Id {
        let unseen = self.run.graph.unknown("what another goroutine sends", Vec::new(), site);
        self.run.graph.choice([channel.values(), vec![unseen]].concat())
    }

    /// What `x in container` compares `x` with.
    pub(super) fn members_of(&mut self, container: Id, site: Site<'a>) -> Id {
        let over = match self.as_object(container) {
            Some((_, object)) if object.form == Form::Map => Over::Keys,
            Some(_) => Over::Items,
            None => return self.contents(container, site),
        };
        let members = self.items_of(container, over, site).values();
        let members = self.contents_of(members, site);
        self.run.graph.derived(members, Change::Gathered, site)
    }

    /// The length of a list, if it is certain.
    pub(super) fn length_of(&mut self, list: Id) -> Option<usize> {
        let (_, object) = self.as_object(list)?;
        let is_exact =
            object.form == Form::List && !object.loose && object.rest.is_empty() && object.fields.is_empty();
        (is_exact && self.shared_like(list, list) == list).then_some(object.items.len())
    }

    /// Doubts what a collection holds, after something that may have taken it out.
    pub(super) fn thin_out(&mut self, collection: Id, site: Site<'a>) {
        let Some((id, object)) = self.as_object(collection) else { return };
        let mut object = (*object).clone();
        let fields = object.fields.iter_mut().map(|field| &mut field.1);
        for value in fields.chain(&mut object.items).chain(&mut object.rest) {
            if !self.run.graph[*value].structural {
                *value = self.doubted(*value, "it may have been removed from its collection", site);
            }
        }
        self.change(id, |old| *old = object);
    }

    pub(super) fn size_of(&mut self, collection: Id, site: Site<'a>) -> Id {
        let text = self.run.graph.constant(collection).and_then(|text| {
            if let Literal::Text(text) = text { text.is_ascii().then_some(text.len()) } else { None }
        });
        let is_own = self.language == Language::Python && self.run.graph.kept(collection).next().is_none();
        let map = self
            .as_object(collection)
            .filter(|(_, map)| is_own && map.form == Form::Map && map.rest.is_empty());
        let keys = map.map(|(_, map)| map.fields.clone());
        // A key that only some ways set has a choice for its value.
        let keys =
            keys.filter(|fields| fields.iter().all(|field| self.run.graph.alternatives(field.1).len() == 1));
        let length = self.length_of(collection).or(text).or(keys.map(|fields| fields.len()));
        let contents = self.contents(collection, site);
        let size = self.run.graph.derived(vec![contents], Change::Scalar, site);
        self.run.graph.folded(size, length.map(|length| Literal::Integer(length as i64)))
    }

    pub(super) fn concatenated(&mut self, parts: &[Id], site: Site<'a>) -> Id {
        let form = parts
            .first()
            .and_then(|&first| self.as_object(first))
            .map_or(Form::List, |(_, first)| first.form);
        let mut all = Object::of(form);
        parts.iter().for_each(|&part| self.extend_with(&mut all, part, site));
        self.allocate(all, site)
    }

    pub(super) fn slice(&mut self, base: Id, bounds: [Option<Id>; 2], site: Site<'a>) -> Id {
        if !self.run.graph[base].structural {
            let part = self.run.graph.derived(vec![base], self.cut_by(base, bounds), site);
            self.inherit_name(part, base);
            let [from, to] = bounds.map(|bound| bound.map(|bound| self.run.graph.integer(bound)));
            let folded = from.unwrap_or(Some(0)).zip(to.map_or(Some(None), |to| to.map(Some)));
            return self
                .run
                .graph
                .folded(part, folded.and_then(|(from, to)| self.fold_slice(base, from, to)));
        }
        let mut list = self.items_of(base, Over::Items, site);
        let length = list.items.len() as i64;
        let place = |bound: Option<Id>, absent| {
            let index = bound.map_or(Some(absent), |bound| self.run.graph.integer(bound))?;
            Some(if index < 0 { index + length } else { index }.clamp(0, length) as usize)
        };
        match (place(bounds[0], 0), place(bounds[1], length)) {
            (Some(from), Some(to)) if !list.loose => list.items = list.items[from..to.max(from)].into(),
            _ => list.loosen(),
        }
        // Go's slices share their items, which a copy does not show.
        if self.language == Language::Go {
            let written = self.run.graph.unknown("a write through another slice", Vec::new(), site);
            list.rest.push(written);
            self.fill(base, written, false, site);
        }
        self.allocate(list, site)
    }

    /// Text cut at the last separator, as by `lastIndexOf("/")`, may have lost what an attack needs.
    pub(super) fn cut_by(&self, text: Id, bounds: [Option<Id>; 2]) -> Change<'a> {
        let graph = &self.run.graph;
        let first_part = |&whole: &Id| match &graph[graph.core(whole)].kind {
            Kind::Derived(parts, Change::Joined) => parts.first().copied(),
            _ => None,
        };
        let end = bounds[1].and_then(|end| usize::try_from(graph.integer(end)?).ok());
        let fixed_start = || std::iter::successors(Some(text), first_part).find_map(|part| graph.text(part));
        if end.is_some_and(|end| fixed_start().is_some_and(|start| end <= start.len())) {
            return Change::Doubted("the text is cut off before it");
        }
        let is_search = |value: &super::value::Value<'a>| {
            value.path.as_ref().is_some_and(|path| {
                matches!(&*path.segment, "lastIndexOf" | "LastIndex" | "rfind" | "rindex")
                    && !path.is_variable
            })
        };
        if bounds.into_iter().flatten().any(|bound| graph.stems_from(bound, is_search)) {
            Change::Edited(
                Edit::Split { separator: Pattern::literal("/"), everywhere: false }.into(),
                "a cut".into(),
            )
        } else {
            Change::Copied
        }
    }
}
