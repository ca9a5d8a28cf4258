//! The methods of lists, maps, string builders and promises.

use super::{
    Call, Machine,
    value::{Change, Form, Id, Kind, Object, ObjectId, UNSET},
};
use crate::{
    charset::Charset,
    ir::{Literal, Over},
    language::Language,
    models::Container,
    program::Site,
};

impl<'a> Machine<'a, '_> {
    /// What a loop over `collection` gives, as a list.
    pub(super) fn items_of(&mut self, collection: Id, over: Over, site: Site<'a>) -> Object {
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
        self.run.graph.add(
            if is_slice { Kind::Derived(Vec::new(), Change::Scalar) } else { Kind::Part(collection) },
            Some(site),
        )
    }

    /// Another goroutine may send more than the run has seen.
    fn received(&mut self, channel: &Object, site: Site<'a>) -> Id {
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

    pub(super) fn size_of(&mut self, collection: Id, site: Site<'a>) -> Id {
        let is_fixed = self.shared_like(collection, collection) == collection;
        let exact = self.as_object(collection).filter(|(_, list)| {
            is_fixed
                && list.form == Form::List
                && !list.loose
                && list.rest.is_empty()
                && list.fields.is_empty()
        });
        let contents = self.contents(collection, site);
        let size = self.run.graph.derived(vec![contents], Change::Scalar, site);
        self.run.graph.folded(size, exact.map(|(_, list)| Literal::Integer(list.items.len() as i64)))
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
            let part = self.run.graph.derived(
                vec![base],
                self.cut_by(&bounds.into_iter().flatten().collect::<Vec<_>>()),
                site,
            );
            self.inherit_name(part, base);
            return part;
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
            list.rest.push(self.run.graph.unknown("a write through another slice", Vec::new(), site));
        }
        self.allocate(list, site)
    }

    /// Text cut at the last separator, as by `lastIndexOf("/")`, may have lost what an attack needs.
    pub(super) fn cut_by(&self, bounds: &[Id]) -> Change<'a> {
        let is_search = |value: &super::value::Value<'a>| {
            value.site.is_some_and(|site| {
                ["lastIndexOf", "LastIndex", "rfind", "rindex"].iter().any(|name| site.text().contains(name))
            }) && !matches!(value.kind, Kind::Step(..))
        };
        if bounds.iter().any(|&bound| self.run.graph.stems_from(bound, is_search)) {
            Change::Filtered(Charset::of_text("/"))
        } else {
            Change::Copied
        }
    }

    /// A method of a collection, whether the program made it or not.
    pub(super) fn container_method(&mut self, receiver: Id, operation: Container, call: &Call<'a>) -> Id {
        let (site, first) = (call.site, call.at(0));
        let list_of = |machine: &mut Self, over| {
            let list = machine.items_of(receiver, over, site);
            machine.allocate(list, site)
        };
        match (operation, first) {
            (Container::Contains, Some(item)) => self.contains(receiver, item, site),
            (Container::Slice, _) => self.slice(receiver, [first, call.positional.get(1).copied()], site),
            (Container::Keys, _) => list_of(self, Over::Keys),
            (Container::Entries, _) => list_of(self, Over::Pairs),
            (Container::Values, _) if self.run.graph[receiver].structural => {
                let all = self.index_of_any(receiver, site);
                self.allocate(Object::many(all), site)
            }
            (Container::Same | Container::Values, _) => receiver,
            (Container::Get, Some(key)) => {
                let found = self.index(receiver, key, site);
                let found = [found]
                    .into_iter()
                    .chain(call.positional.get(1).copied())
                    .chain(call.keyword("default"))
                    .collect();
                let found = self.run.graph.choice(found);
                match call.keyword("type") {
                    Some(_) => self.run.graph.derived(
                        vec![found],
                        Change::Doubted("it is converted to a type"),
                        site,
                    ),
                    None => found,
                }
            }
            (Container::Text, _) => {
                let items = match self.as_object(receiver) {
                    Some((_, list)) if list.form == Form::List => {
                        self.items_of(receiver, Over::Items, site).values()
                    }
                    _ => vec![receiver],
                };
                let parts = self.contents_of([items, call.all()].concat(), site);
                self.run.graph.derived(parts, Change::Joined, site)
            }
            (Container::Each | Container::Filter | Container::Find | Container::Then, _) => {
                self.with_callback(receiver, operation, call)
            }
            _ => match self.as_object(receiver) {
                Some((id, _)) => self.object_method(receiver, id, operation, call),
                None => self.opaque_method(receiver, operation, call),
            },
        }
    }

    fn index_of_any(&mut self, collection: Id, site: Site<'a>) -> Id {
        let any = self.run.graph.literal(Literal::Other, site);
        self.index(collection, any, site)
    }

    fn opaque_method(&mut self, receiver: Id, operation: Container, call: &Call<'a>) -> Id {
        let site = call.site;
        match operation {
            Container::Put
                if call.positional.len() == 2 && self.run.graph.constant(call.positional[0]).is_some() =>
            {
                self.store(receiver, call.positional[0], call.positional[1], site);
                receiver
            }
            Container::Append
            | Container::Prepend
            | Container::Extend
            | Container::Insert
            | Container::Put => {
                let added = self.contents_of(call.all(), site);
                let added = self.run.graph.derived(added, Change::Gathered, site);
                self.fill(receiver, added, false, site);
                receiver
            }
            Container::Copy => {
                let all = self.contents_of([vec![receiver], call.all()].concat(), site);
                self.run.graph.derived(all, Change::Gathered, site)
            }
            Container::Clear | Container::Reverse | Container::Shuffle => receiver,
            // `Optional.get()` and `orElse(x)` give the value itself.
            _ => {
                let item = self.index_of_any(receiver, site);
                self.run.graph.choice(
                    [item].into_iter().chain(call.at(0).filter(|_| operation == Container::Any)).collect(),
                )
            }
        }
    }

    fn object_method(&mut self, receiver: Id, id: ObjectId, operation: Container, call: &Call<'a>) -> Id {
        let (site, mut object) = (call.site, (*self.object(id)).clone());
        let index = call
            .at(0)
            .and_then(|first| self.run.graph.integer(first))
            .and_then(|index| usize::try_from(index).ok());
        let is_exact = !object.loose && object.fields.is_empty() && object.form == Form::List;
        let mut result = receiver;
        match (operation, call.positional.as_slice()) {
            (Container::Insert, &[key, value])
                if object.form == Form::Map && call.site.text().contains(".replace(") =>
            {
                self.put_into(&mut object, key, value)
            }
            (Container::Insert | Container::Append, &[_, item])
                if self.language != Language::JavaScript
                    && (index.is_some() || operation == Container::Insert) =>
            {
                match index.filter(|&index| is_exact && index <= object.items.len()) {
                    Some(index) => object.items.insert(index, item),
                    None => {
                        object.loosen();
                        object.rest.push(item);
                    }
                }
            }
            (Container::Append, _) => call.all().into_iter().for_each(|item| object.push(item)),
            (Container::Prepend, items) if is_exact => drop(object.items.splice(0..0, items.iter().copied())),
            (Container::Put, &[only]) if is_exact && object.items.len() <= 1 => object.items = vec![only],
            (Container::Put, &[key, value]) => self.put_into(&mut object, key, value),
            (Container::Extend, sources) => {
                sources.iter().for_each(|&source| self.extend_with(&mut object, source, site));
                call.keywords
                    .iter()
                    .for_each(|(name, value)| object.set(Literal::Text(name.clone()), *value));
            }
            (Container::Insert | Container::Prepend | Container::Put, _) => {
                object.loosen();
                object.rest.extend(call.all());
            }
            (Container::Copy, _) => return self.concatenated(&[vec![receiver], call.all()].concat(), site),
            (Container::Clear, _) => object = Object::of(object.form),
            (Container::Reverse, _) if is_exact => object.items.reverse(),
            (Container::Reverse | Container::Shuffle, _) => object.loosen(),
            (Container::Pop | Container::Remove, &[key, ..]) if object.form != Form::List => {
                result = self.container_method(receiver, Container::Get, call);
                let key = self.run.graph.constant(key);
                object.fields.retain(|(known, _)| Some(known) != key.as_ref());
            }
            _ if object.form == Form::Channel => return self.received(&object, site),
            _ => {
                let same = |item: &Id| {
                    call.at(0).is_some_and(|wanted| {
                        self.run.graph[wanted].identity == self.run.graph[*item].identity
                    })
                };
                let place = match (operation, call.at(0)) {
                    (Container::First | Container::Shift, _) | (Container::Remove, None) => Some(0),
                    (Container::Last, _) | (Container::Pop, None) => object.items.len().checked_sub(1),
                    (Container::Remove, _) if self.language != Language::Java || index.is_none() => {
                        object.items.iter().position(same)
                    }
                    (Container::Pop | Container::Remove, _) => index,
                    _ => None,
                };
                let removes = matches!(operation, Container::Shift | Container::Pop | Container::Remove);
                match place.filter(|&place| is_exact && place < object.items.len()) {
                    Some(place) => {
                        let item = if removes { object.items.remove(place) } else { object.items[place] };
                        let any = self.run.graph.choice([vec![item], object.rest.clone()].concat());
                        result = self.shared_like(receiver, any);
                    }
                    None => {
                        result = self.opaque_method(receiver, Container::Any, call);
                        if removes {
                            object.loosen();
                            object.rest.retain(|item| {
                                operation != Container::Remove
                                    || !call.at(0).is_some_and(|wanted| {
                                        self.run.graph[wanted].identity == self.run.graph[*item].identity
                                    })
                            });
                        }
                    }
                }
            }
        }
        self.change(id, |old| *old = object);
        result
    }

    /// `map`, `filter`, `find` and `then`.
    fn with_callback(&mut self, receiver: Id, operation: Container, call: &Call<'a>) -> Id {
        let site = call.site;
        let Some(callback) = call.at(0) else { return self.index_of_any(receiver, site) };
        let item = if operation == Container::Then { receiver } else { self.index_of_any(receiver, site) };
        let is_map = self.as_object(receiver).is_some_and(|(_, object)| object.form == Form::Map);
        let key = self.items_of(receiver, Over::Keys, site).values();
        let key = self.run.graph.choice(key);
        let arguments = match (operation, call.positional.get(1)) {
            (Container::Then, _) => vec![item],
            _ if self.language == Language::Java => {
                if is_map {
                    vec![key, item]
                } else {
                    vec![item]
                }
            }
            // `reduce` gets what it has so far, and then the item.
            (_, Some(&start)) if !self.is_callable(start) => {
                vec![self.run.graph.choice(vec![start, item]), item]
            }
            _ if is_map || self.run.graph[receiver].structural => vec![item, key],
            _ => vec![
                item,
                self.run.graph.derived(
                    vec![key],
                    Change::Doubted("it may be only the index of an item"),
                    site,
                ),
            ],
        };
        let mut result = UNSET;
        // It may run any number of times. Two turns show what one turn leaves for the next.
        for _ in 0..if operation == Container::Then { 1 } else { 2 } {
            result = self.maybe_call(callback, &Call::with(site, arguments.clone()));
        }
        self.call_back(&call.all()[1..], None, site);
        match operation {
            Container::Then => {
                self.postpone(callback, Call::with(site, arguments), false);
                result
            }
            Container::Each => self.allocate(Object::many(result), site),
            // What a search returns is an item of the collection; what a filter keeps has passed a test.
            _ => {
                let kept = if self.run.graph[item].structural {
                    item
                } else {
                    self.run.graph.derived(vec![item], Change::Doubted("it passes a filter"), site)
                };
                if operation == Container::Find { kept } else { self.allocate(Object::many(kept), site) }
            }
        }
    }
}
