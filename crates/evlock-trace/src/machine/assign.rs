//! Assignments, patterns and stores.

use super::{
    Call, Machine,
    value::{Change, Declared, Form, Hop, IN_A_FIELD, Id, Kind, Limit, Object, UNSET},
};
use crate::{
    ir::{Binding, Literal, Name, Node, Op, Over},
    language::Language,
    project::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn assign(&mut self, target: &'a Node, value: Id, binding: Binding, site: Site<'a>) {
        if !self.state.live {
            return;
        }
        match &target.op {
            Op::Name(name) => self.assign_variable(name, None, value, binding, site),
            Op::Typed(declared, inner) => match &inner.op {
                Op::Name(name) => self.assign_variable(
                    name,
                    Some(Declared::Type(declared, site.unit)),
                    value,
                    binding,
                    site,
                ),
                _ => self.assign(inner, value, binding, site),
            },
            Op::Member(base, name) => {
                let (base, key) =
                    (self.eval(base), self.run.graph.literal(Literal::Text(name.clone()), site));
                self.store(base, key, value, site);
            }
            Op::Index(base, key) => {
                let (base, key) = (self.eval(base), self.eval(key));
                self.check_bounds(base, key, site);
                self.store(base, key, value, site);
            }
            Op::Slice(base, ..) => {
                let (base, key) = (self.eval(base), self.run.graph.literal(Literal::Other, site));
                let items = self.contents(value, site);
                self.store(base, key, items, site);
            }
            Op::Dereference(pointer) => {
                let pointer = self.eval(pointer);
                self.fill(pointer, value, true, site);
            }
            Op::Default(inner, fallback) => {
                let value = self.or_default(value, fallback);
                self.assign(inner, value, binding, site);
            }
            Op::List(parts) => self.unpack(parts, value, binding, site),
            Op::Map(parts) => self.pick(parts, value, binding, site),
            Op::Spread(inner) => self.assign(inner, value, binding, site),
            _ => {}
        }
    }

    pub(super) fn or_default(&mut self, value: Id, fallback: &'a Node) -> Id {
        let graph = &self.run.graph;
        if graph.is_null(value) {
            return self.eval(fallback);
        }
        if graph[value].constant.is_some() || graph[value].structural {
            return value;
        }
        let fallback = self.eval(fallback);
        self.run.graph.choice(vec![value, fallback])
    }

    fn assign_variable(
        &mut self,
        name: &Name,
        declared: Option<Declared<'a>>,
        mut value: Id,
        binding: Binding,
        site: Site<'a>,
    ) {
        let slot = match (binding, self.slot_of(name)) {
            (Binding::Existing, Some(slot)) => slot,
            (Binding::Existing, None) => {
                let owners = self.chain(self.frame.scope).collect::<Vec<_>>();
                if let Some(owner) = owners.iter().find_map(|&scope| self.owner_of(scope, name, false, site))
                {
                    let key = self.run.graph.literal(Literal::Text(name.clone()), site);
                    return self.store(owner, key, value, site);
                }
                // An undeclared variable is global, and another file's is seen here from now on.
                let slot = self.lasting_slot();
                let before = self.global(name, site);
                self.settled_slots.insert(slot, before);
                self.scopes[owners[owners.len() - 1]].names.insert(name.clone(), slot);
                slot
            }
            _ => self.declare(name, binding),
        };
        if binding == Binding::Existing {
            self.probe_variable(name, slot, value, site);
        }
        if self.variables[slot].lasting {
            self.release(value, super::Fate::Unknown, site);
            self.outlive(value);
        }
        self.variables[slot].declared = declared.or(self.variables[slot].declared);
        if matches!(self.run.graph[value].kind, Kind::Literal)
            && self.rules.has_added()
            && self.rules.lists(|library| &library.source_variables, name)
        {
            value = self.named_source(name, site);
        }
        value = self.copied(value);
        if let Some(declared) = self.variables[slot].declared {
            value = self.typed(value, declared, site);
        }
        let value = self.run.graph.step(
            value,
            if name.starts_with('<') { Hop::Silent } else { Hop::Assigned(name.clone()) },
            site,
        );
        self.write(slot, value);
    }

    /// `[a, b, ...rest] = value`, and Go's several results.
    fn unpack(&mut self, parts: &'a [Node], mut value: Id, binding: Binding, site: Site<'a>) {
        if self.language != Language::Go
            && self.as_object(value).is_some_and(|(_, object)| object.form == Form::Map)
        {
            let items = self.items_of(value, Over::Items, site);
            value = self.allocate(items, site);
        }
        let star = parts.iter().position(|part| matches!(part.op, Op::Spread(_)));
        let number =
            |machine: &mut Self, number: i64| machine.run.graph.literal(Literal::Integer(number), site);
        let mut values = Vec::new();
        for index in 0..parts.len() as i64 {
            let from_end = index - parts.len() as i64;
            values.push(match star.map(|star| index.cmp(&(star as i64))) {
                Some(std::cmp::Ordering::Equal) => {
                    let bounds =
                        [Some(number(self, index)), (from_end < -1).then(|| number(self, from_end + 1))];
                    self.slice(value, bounds, site)
                }
                Some(std::cmp::Ordering::Greater) => self.member(value, &Literal::Integer(from_end), site),
                _ if self.language == Language::Go => {
                    self.distribute(value, &mut |machine, each| machine.result_at(each, index, site))
                }
                _ => self.member(value, &Literal::Integer(index), site),
            });
        }
        parts.iter().zip(values).for_each(|(part, value)| self.assign(part, value, binding, site));
    }

    /// A library's first result is its value; the others are errors and flags.
    pub(super) fn result_at(&mut self, results: Id, index: i64, site: Site<'a>) -> Id {
        let is_tuple =
            self.as_object(results).is_some_and(|(_, list)| list.form == Form::List && !list.loose);
        match &self.run.graph[self.run.graph.core(results)].kind {
            _ if is_tuple => self.member(results, &Literal::Integer(index), site),
            _ if index == 0 => results,
            // It is another value than the first, so that a check of the error says nothing of that.
            Kind::Pending(file, inputs) => {
                self.run.graph.add(Kind::Pending(file.clone(), inputs.clone()), Some(site))
            }
            _ => self.run.graph.unknown("a further result of a call", Vec::new(), site),
        }
    }

    /// `{a, b: c, ...rest} = value`.
    fn pick(&mut self, parts: &'a [Node], value: Id, binding: Binding, site: Site<'a>) {
        let mut taken = Vec::new();
        for part in parts {
            let picked = match (&part.op, self.as_object(value)) {
                (Op::Pair(key, _), _) => {
                    let key = self.eval(key);
                    taken.extend(self.run.graph.constant(key));
                    self.index(value, key, self.site(part.span))
                }
                (_, Some((_, object))) => {
                    let mut rest = (*object).clone();
                    rest.fields.retain(|(key, _)| !taken.contains(key));
                    self.allocate(rest, site)
                }
                _ => value,
            };
            self.assign(
                if let Op::Pair(_, target) = &part.op { target } else { part },
                picked,
                binding,
                site,
            );
        }
    }

    pub(super) fn put_into(&self, object: &mut Object, key: Id, value: Id) {
        match self.run.graph.constant(key) {
            Some(Literal::Integer(index))
                if usize::try_from(index).is_ok_and(|index| index < object.items.len()) =>
            {
                object.items[index as usize] = value
            }
            Some(Literal::Integer(index)) if index < 0 && object.form == Form::List => {
                object.loosen();
                object.rest.push(value);
            }
            Some(key) => object.set(key, value),
            // A wrapper of a library copies its members, each under its own name.
            None if object.form == Form::Map && self.library_of(value).is_some() => {
                object.inherits = self.library_of(value)
            }
            None => {
                if object.form == Form::List {
                    object.loosen();
                } else {
                    object.keys.push(key);
                }
                object.rest.push(value);
            }
        }
    }

    /// The library that `value` is some member of.
    fn library_of(&self, value: Id) -> Option<Id> {
        let (graph, core) = (&self.run.graph, self.run.graph.core(value));
        let Kind::Part(whole) = graph[core].kind else { return None };
        (graph.is_item(core)
            && matches!(graph[graph.core(whole)].kind, Kind::Library)
            && self.frame.function.is_none())
        .then_some(whole)
    }

    /// Adds all that `source` holds, as a spread does.
    pub(super) fn extend_with(&mut self, object: &mut Object, source: Id, site: Site<'a>) {
        if self.run.graph.is_null(source) {
            return;
        }
        let from = match object.form {
            Form::List | Form::Channel => self.items_of(source, Over::Items, site),
            _ => match self.as_object(source) {
                Some((_, from)) if from.form != Form::List => (*from).clone(),
                _ if matches!(self.run.graph[self.run.graph.core(source)].kind, Kind::Library)
                    && self.language == Language::JavaScript =>
                {
                    object.inherits = Some(source);
                    return;
                }
                _ => {
                    let all = self.contents(source, site);
                    let any = self.any_item(all, site);
                    Object { keys: vec![any], ..Object::many(any) }
                }
            },
        };
        for (key, value) in from.fields {
            object.set(key, self.shared_like(source, value));
        }
        from.items.into_iter().for_each(|item| object.push(item));
        object.inherits = object.inherits.or(from
            .inherits
            .filter(|&it| matches!(self.run.graph[self.run.graph.core(it)].kind, Kind::Library)));
        object.loose |= from.loose;
        object.rest.extend(from.rest.into_iter().map(|value| self.shared_like(source, value)));
        object.keys.extend(from.keys);
    }

    pub(super) fn store(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        if !self.state.live {
            return;
        }
        let (value, constant) = (self.copied(value), self.run.graph.constant(key));
        let name = if let Some(Literal::Text(name)) = &constant { Some(name.clone()) } else { None };
        let value = self.run.graph.step(value, name.clone().map_or(Hop::Silent, Hop::Assigned), site);
        self.probe_store(base, name.as_ref(), value, site);
        self.hit_key(base, key, site);
        // A key keeps what is known of it here.
        let key = if constant.is_none() {
            self.run.graph.under(key, &self.state.facts.as_slice().into())
        } else {
            key
        };
        let mut targets = self.run.graph.alternatives(base);
        targets.retain(|&each| self.run.graph[each].structural);
        if targets.is_empty() {
            return self.store_opaque(base, key, value, site);
        }
        self.branches(targets, |machine, target| {
            if let Some(setter) = name.as_ref().and_then(|name| machine.setter(target, name)) {
                machine.invoke(&setter, &Call::with(site, vec![value]));
                return UNSET;
            }
            match (machine.run.graph[target].kind.clone(), &name) {
                (Kind::Object { id, .. }, _) => {
                    let mut object = (*machine.object(id)).clone();
                    let embedded = match (object.form, &name) {
                        (Form::Instance(class), Some(name))
                            if machine.language == Language::Go
                                && object.field(&Literal::Text(name.clone())).is_none() =>
                        {
                            machine.embedded_with(&object, class, name)
                        }
                        _ => None,
                    };
                    match embedded {
                        Some(inner) => machine.store(inner, key, value, site),
                        None => {
                            machine.put_into(&mut object, key, value);
                            machine.change(id, |old| *old = object);
                        }
                    }
                }
                (Kind::Pointer(slot), _) => machine.store(machine.read(slot), key, value, site),
                (Kind::Class(class), Some(name)) => machine.store_static(class, name, value),
                _ => machine.store_opaque(target, key, value, site),
            }
            UNSET
        });
    }

    fn store_opaque(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        let name = self.run.graph.text(key).unwrap_or_else(|| "[]".into());
        self.note_type_in_store(base, key, value, site);
        self.hit_property(base, key, value, site);
        self.amend(base, &name, &[value], site);
        if let (Kind::Library | Kind::Import(..), Some(module), true) = (
            &self.run.graph[self.run.graph.core(base)].kind,
            &self.run.graph[base].path,
            self.is_callable(value)
                || matches!(self.run.graph[self.run.graph.core(value)].kind, Kind::Library),
        ) {
            self.redefined.insert((module.segment.clone(), name), value);
        }
        self.may_run_unseen(value);
        if self
            .run
            .graph
            .alternatives(base)
            .iter()
            .all(|&each| matches!(self.run.graph[each].kind, Kind::Trusted | Kind::Literal))
            && self.run.graph[value].constant.is_none()
        {
            self.run.imprecise = Some("a value is stored in an object that the trace lost");
        }
        let (identity, contents) =
            (self.run.graph[base].identity, self.release(value, super::Fate::Unknown, site));
        self.outlive(value);
        let Some(key) = self.run.graph.constant(key) else {
            // A loop may put something harmless in the place of every item.
            if self.looping > 0 && !self.plan.claims("prototype") {
                self.checked_by(key, Limit::Checked, [base].into_iter());
            }
            return self.run.graph.add_to(base, contents);
        };
        if matches!(self.run.graph[self.run.graph.core(base)].kind, Kind::Part(_) | Kind::Parameter)
            && self.run.graph[contents].constant.is_none()
        {
            let within = self.run.graph.derived(vec![contents], Change::Doubted(IN_A_FIELD), site);
            self.run.graph.add_to(base, within);
        }
        if !matches!(
            self.run.graph[self.run.graph.core(base)].kind,
            Kind::Source(_) | Kind::Part(_) | Kind::Parameter
        ) {
            let doubted = self.doubted(contents, "it is stored in a field of the value that is used", site);
            self.run.graph.add_to(base, doubted);
        }
        if let Kind::Pending(file, _) = &self.run.graph[self.run.graph.core(base)].kind {
            self.run.may_rearrange.push(file.clone());
        }
        self.overwritten.insert(identity);
        let before = self.member(base, &key, site);
        let slot = self.parts.get(&(identity, key.clone())).and_then(|part| part.1).unwrap_or_else(|| {
            let slot = self.lasting_slot();
            self.settled_slots.insert(slot, before);
            self.parts.insert((identity, key), (before, Some(slot)));
            slot
        });
        self.write(slot, value);
    }

    /// Writes `value` through a pointer, or into what a library was given to fill.
    pub(super) fn fill(&mut self, target: Id, value: Id, replaces: bool, site: Site<'a>) {
        let code = self
            .frame
            .function
            .filter(|_| self.language == Language::Go && !replaces)
            .map_or("", |it| self.site(it.span).text());
        let is_tagged = ["binding:\"", "validate:\"", "json:\"-\""].iter().any(|tag| code.contains(tag));
        let value =
            if is_tagged { self.doubted(value, "a tag of the struct may restrict it", site) } else { value };
        let targets = self.run.graph.alternatives(target);
        let replaces = replaces && targets.len() == 1;
        for target in targets {
            match self.run.graph[target].kind {
                Kind::Pointer(slot) if self.pointed_at.contains_key(&slot) => {
                    let (base, key) = self.pointed_at[&slot];
                    let before = self.index(base, key, site);
                    let mut after = if replaces { value } else { self.run.graph.choice(vec![before, value]) };
                    if let (Some(class), Some(name)) =
                        (self.class_of_instance(base), self.run.graph.text(key))
                    {
                        after = self.as_field(after, class, &name, site);
                    }
                    self.store(base, key, after, site);
                }
                Kind::Pointer(slot) if replaces || !self.run.graph[self.read(slot)].structural => {
                    let typed = self.variables[slot]
                        .declared
                        .map_or(value, |declared| self.typed(value, declared, site));
                    let merged =
                        if replaces { typed } else { self.run.graph.choice(vec![self.read(slot), typed]) };
                    self.write(slot, merged);
                }
                Kind::Pointer(slot) => self.fill(self.read(slot), value, false, site),
                Kind::Object { id, .. } => match self.as_object(value).filter(|_| replaces) {
                    Some((_, new)) => self.change(id, |object| *object = (*new).clone()),
                    None => self.fill_object(id, value, site),
                },
                Kind::Trusted | Kind::Derived(..) if replaces => {
                    self.run.imprecise = Some("a value is stored through a pointer that the trace lost")
                }
                _ => {
                    let is_own = matches!(self.run.graph[target].kind, Kind::Derived(..) | Kind::Trusted);
                    let contents = if is_own {
                        self.contents(value, site)
                    } else {
                        self.release(value, super::Fate::Unknown, site)
                    };
                    self.run.graph.add_to(target, contents);
                }
            }
        }
    }

    /// A struct's fields keep their types when a decoder fills them.
    fn fill_object(&mut self, id: usize, value: Id, site: Site<'a>) {
        let mut object = (*self.object(id)).clone();
        match object.form {
            Form::Instance(class) if self.language == Language::Go => {
                for (key, old) in &mut object.fields {
                    let Literal::Text(name) = key else { continue };
                    let part = self.run.graph.add(Kind::Part(value), Some(site));
                    *old = self.as_field(part, class, name, site);
                }
            }
            _ => {
                let contents = self.contents(value, site);
                object.loosen();
                object.rest.push(contents);
                object.keys.push(contents);
            }
        }
        self.change(id, |old| *old = object);
    }

    pub(super) fn delete(&mut self, target: &'a Node, site: Site<'a>) -> Id {
        let (base, key) = match &target.op {
            Op::Member(base, name) => (self.eval(base), Some(Literal::Text(name.clone()))),
            Op::Index(base, key) => {
                let (base, key) = (self.eval(base), self.eval(key));
                (base, self.run.graph.constant(key))
            }
            Op::Slice(base, ..) => {
                let base = self.eval(base);
                self.thin_out(base, site);
                (base, None)
            }
            Op::List(targets) => return targets.iter().fold(UNSET, |_, target| self.delete(target, site)),
            _ => return UNSET,
        };
        if let Some((id, _)) = self.as_object(base) {
            let hole =
                (self.language == Language::JavaScript).then(|| self.run.graph.literal(Literal::Null, site));
            self.change(id, |object| match (&key, hole) {
                (&Some(Literal::Integer(index)), hole)
                    if usize::try_from(index).is_ok_and(|index| index < object.items.len()) =>
                {
                    object.items.splice(index as usize..=index as usize, hole);
                }
                (Some(key), _) if object.form != Form::List => {
                    object.fields.retain(|(known, _)| known != key)
                }
                _ => object.loosen(),
            });
        }
        UNSET
    }
}
