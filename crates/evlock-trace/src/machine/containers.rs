//! The methods of lists, maps, string builders and promises.

use super::{
    Call, Machine,
    value::{Change, Form, Id, Kind, Limit, Object, ObjectId, Question, UNSET},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    models::Container,
    project::Site,
};

const DEEPEST_COPY: usize = 6;

impl<'a> Machine<'a, '_> {
    /// A method of a collection, whether the program made it or not.
    pub(super) fn container_method(&mut self, receiver: Id, operation: Container, call: &Call<'a>) -> Id {
        let (site, first) = (call.site, call.at(0));
        let list_of = |machine: &mut Self, over| {
            let list = machine.items_of(receiver, over, site);
            machine.allocate(list, site)
        };
        match (operation, first) {
            // An `Optional` is not told from the instance that it holds.
            (Container::Any, _) | (Container::Get, None)
                if self
                    .as_object(receiver)
                    .is_some_and(|(_, it)| matches!(it.form, Form::Instance(_)) && it.inherits.is_none()) =>
            {
                self.run.graph.choice([receiver].into_iter().chain(first).collect())
            }
            (Container::Contains, Some(item)) => self.contains(receiver, item, site),
            (Container::Slice, _) => self.slice(receiver, [first, call.positional.get(1).copied()], site),
            // It is a view, which shows what is put in later.
            (Container::Keys | Container::Values | Container::Entries, _)
                if self.language != Language::JavaScript
                    && self.looping == 0
                    && self.as_object(receiver).is_some_and(|(_, it)| it.values().is_empty())
                    && site.unit.source.before(site.span).ends_with("= ") =>
            {
                self.run.graph.unknown("a view of a map that is filled later", Vec::new(), site)
            }
            (Container::Keys, _) => list_of(self, Over::Keys),
            (Container::Entries, _) => list_of(self, Over::Pairs),
            (Container::Values, _) if self.run.graph[receiver].structural => {
                let all = self.index_of_any(receiver, site);
                self.allocate(Object::many(all), site)
            }
            // Java's `toArray` fills the array that it is given.
            (Container::Same, Some(array)) if self.as_object(array).is_some() => {
                self.fill(array, receiver, false, site);
                receiver
            }
            (Container::Same | Container::Values, _) => receiver,
            (Container::GetAll, _) if self.run.graph[receiver].structural => {
                self.container_method(receiver, Container::Get, call)
            }
            (Container::GetAll, _) => {
                let any = self.any_item(receiver, site);
                self.run.graph.derived(vec![any], Change::Gathered, site)
            }
            (Container::DeepCopy, _) => self.copied_deeply(receiver, DEEPEST_COPY, site),
            (Container::Get, Some(key)) => {
                self.check_bounds(receiver, key, site);
                let found = self.index(receiver, key, site);
                let found = [found]
                    .into_iter()
                    .chain(call.positional.get(1).copied())
                    .chain(call.keyword("default"))
                    .collect();
                let found = self.run.graph.choice(found);
                match call.keyword("type").or(call.positional.get(2).copied()) {
                    Some(_) => self.doubted(found, "it is converted to a type", site),
                    None => found,
                }
            }
            (Container::Text, _) => {
                let is_list = self.as_object(receiver).is_some_and(|(_, list)| list.form == Form::List);
                match (first, self.language) {
                    (_, Language::JavaScript) if is_list || first.is_some() => {
                        let comma = self
                            .run
                            .graph
                            .literal(Literal::Text(",".into()), Site { span: site.span.beginning(), ..site });
                        self.items_joined(receiver, first.or(Some(comma)), site)
                    }
                    (None, _) if is_list => self.items_joined(receiver, None, site),
                    _ => {
                        let whole = self.contents(receiver, site);
                        self.run.graph.derived(
                            vec![whole],
                            if first.is_some() { Change::Copied } else { Change::Converted },
                            site,
                        )
                    }
                }
            }
            (Container::Some, Some(test)) => {
                match self.length_of(receiver).filter(|&length| self.can_unroll(length)) {
                    Some(_) => {
                        let items = self.items_of(receiver, Over::Items, site).items;
                        let answers = items
                            .into_iter()
                            .map(|item| self.maybe_call(test, &Call::with(site, vec![item])))
                            .collect();
                        self.run.graph.test(answers, Question::Any, site)
                    }
                    None => self.with_callback(receiver, Container::Each, call),
                }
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

    fn copied_deeply(&mut self, value: Id, depth: usize, site: Site<'a>) -> Id {
        let Some((_, object)) = self.as_object(value).filter(|_| depth > 0 && self.spend(8)) else {
            if self.run.graph[value].structural && !self.is_callable(value) {
                self.run.imprecise = Some("a deep copy was not followed");
            }
            return value;
        };
        let mut copy = (*object).clone();
        for inner in
            copy.fields.iter_mut().map(|field| &mut field.1).chain(&mut copy.items).chain(&mut copy.rest)
        {
            *inner = self.copied_deeply(*inner, depth - 1, site);
        }
        let copy = self.allocate(copy, site);
        self.shared_like(value, copy)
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
            (Container::Append, &[_, _])
                if self.language == Language::Java
                    && index.is_some_and(|index| {
                        self.length_of(receiver).is_some_and(|length| index > length)
                    }) =>
            {
                self.out_of_bounds(site);
                return UNSET;
            }
            (Container::Insert | Container::Append, &[place, item])
                if self.language == Language::Java
                    || self.language != Language::JavaScript && operation == Container::Insert =>
            {
                match index.filter(|&index| is_exact && index <= object.items.len()) {
                    Some(index) => object.items.insert(index, item),
                    None => {
                        object.keys.extend((object.form == Form::Map).then_some(place));
                        object.loosen();
                        object.rest.push(item);
                    }
                }
            }
            (Container::Append, _) => call.all().into_iter().for_each(|item| object.push(item)),
            (Container::Prepend, items) if is_exact => drop(object.items.splice(0..0, items.iter().copied())),
            (Container::Put, &[only]) if is_exact && object.items.len() <= 1 => object.items = vec![only],
            (Container::Put, &[key, value]) => {
                if self.language == Language::Java {
                    result = self.index(receiver, key, site);
                }
                self.put_into(&mut object, key, value);
            }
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
        self.amend_through_list(id, call);
        result
    }

    /// A callback that throws for some items checks them for the code after it.
    fn may_throw_by_itself(&self, callback: Id) -> bool {
        let Kind::Function(closure) = &self.run.graph[self.run.graph.core(callback)].kind else {
            return false;
        };
        let code = closure.unit.source.at(closure.function.span);
        code.contains("throw ") || code.contains("assert")
    }

    /// `map`, `filter`, `find` and `then`.
    fn with_callback(&mut self, receiver: Id, operation: Container, call: &Call<'a>) -> Id {
        let site = call.site;
        let Some(callback) = call.at(0) else { return self.index_of_any(receiver, site) };
        let item = if operation == Container::Then { receiver } else { self.index_of_any(receiver, site) };
        let is_map = self.as_object(receiver).is_some_and(|(_, object)| object.form == Form::Map);
        let key = self.items_of(receiver, Over::Keys, site).values();
        let key = self.run.graph.choice(key);
        let reduces = call.callee().starts_with("reduce");
        let mut arguments = match (operation, call.positional.get(1)) {
            (Container::Then, _) => vec![item],
            // It gets what it has so far, and then the item.
            (_, start) if reduces && self.language == Language::JavaScript => {
                vec![start.copied().unwrap_or(item), item]
            }
            _ if self.language == Language::Java => {
                if is_map {
                    vec![key, item]
                } else {
                    vec![item]
                }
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
            let own =
                arguments
                    .iter()
                    .map(|&argument| {
                        if operation == Container::Then { argument } else { self.run.graph.one_of(argument) }
                    })
                    .collect();
            result = self.call_repeatedly(callback, &Call::with(site, own));
            if reduces {
                arguments[0] = self.run.graph.choice(vec![arguments[0], result]);
            }
        }
        self.call_back(&call.all()[1..], None, site);
        if operation == Container::Each && self.may_throw_by_itself(callback) {
            let checks = self
                .run
                .graph
                .alternatives(item)
                .into_iter()
                .chain([receiver])
                .flat_map(|it| self.fact(it, callback, Limit::Checked));
            let checks = checks.flat_map(|fact| self.doubts_on_wholes(&fact)).collect();
            self.learn(checks);
        }
        match operation {
            Container::Then => {
                self.postpone(callback, Call::with(site, arguments), false);
                result
            }
            Container::Each if reduces => arguments[0],
            Container::Each => self.allocate(Object::many(result), site),
            // What a search returns is an item of the collection; what a filter keeps has passed a test.
            _ => {
                let kept = if self.run.graph[item].structural {
                    item
                } else {
                    // Whether anything is found may be a check on what the test looks at.
                    let graph = &self.run.graph;
                    let tests = graph
                        .alternatives(result)
                        .into_iter()
                        .filter(|&each| matches!(graph[each].kind, Kind::Test(..)));
                    let inputs = [item].into_iter().chain(tests).collect();
                    self.run.graph.derived(inputs, Change::Doubted("it passes a filter"), site)
                };
                if operation == Container::Find { kept } else { self.allocate(Object::many(kept), site) }
            }
        }
    }
}
