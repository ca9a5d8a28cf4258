//! Reading fields and items.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Machine,
    value::{Change, Declared, Form, Id, Kind, Limit, Object, ObjectId, Question, UNSET},
};
use crate::{
    ir::{Literal, Name, Span},
    language::Language,
    models::{Giver, Path, Rule},
    project::Site,
};

impl<'a> Machine<'a, '_> {
    /// Applies `read` to each value that `value` can be, and keeps what is known about each.
    pub(super) fn distribute(&mut self, value: Id, read: &mut dyn FnMut(&mut Self, Id) -> Id) -> Id {
        self.distribute_once(value, read, &mut FxHashMap::default())
    }

    fn distribute_once(
        &mut self,
        value: Id,
        read: &mut dyn FnMut(&mut Self, Id) -> Id,
        done: &mut FxHashMap<Id, Id>,
    ) -> Id {
        if let Some(&result) = done.get(&value) {
            return result;
        }
        if !self.spend(1) {
            return UNSET;
        }
        done.insert(value, UNSET);
        let result = match self.run.graph[value].kind.clone() {
            _ if !self.run.graph[value].structural => read(self, value),
            Kind::Step(inner, _) | Kind::Assumed(inner, _) => self.distribute_once(inner, read, done),
            Kind::Under(inner, facts) => {
                let inner = self.distribute_once(inner, read, done);
                self.run.graph.under(inner, &facts)
            }
            Kind::Shared(inner, kept) => match self.distribute_once(inner, read, done) {
                UNSET => UNSET,
                inner => self.run.graph.add(Kind::Shared(inner, kept), None),
            },
            Kind::Choice(all) | Kind::Looping(all) => {
                let present: Vec<Id> =
                    all.into_iter().filter(|&each| !self.run.graph.is_null(each)).collect();
                let results: Vec<Id> = present
                    .into_iter()
                    .map(|each| self.distribute_once(each, read, done))
                    .filter(|&each| each != UNSET)
                    .collect();
                let still_growing =
                    matches!(self.run.graph[value].kind, Kind::Looping(_)) && !results.is_empty();
                if still_growing {
                    self.run.graph.add(Kind::Looping(results), None)
                } else {
                    self.run.graph.choice(results)
                }
            }
            _ => read(self, value),
        };
        done.insert(value, result);
        result
    }

    pub(super) fn member(&mut self, base: Id, key: &Literal, site: Site<'a>) -> Id {
        let value = self.distribute(base, &mut |machine, each| machine.member_of(each, key, site));
        // A field of something shared is shared under its own name too.
        match (key, &self.run.graph[value].kind) {
            (Literal::Text(name), Kind::Shared(_, kept))
                if kept.name != *name && name.starts_with(|c: char| c.is_alphabetic() || c == '_') =>
            {
                self.shared(value, name, kept.unit)
            }
            _ => value,
        }
    }

    fn member_of(&mut self, base: Id, key: &Literal, site: Site<'a>) -> Id {
        let name = if let Literal::Text(name) = key { Some(name) } else { None };
        if let Some(own) = name.and_then(|name| self.redefinition(base, name)) {
            return own;
        }
        let found = match (self.run.graph[self.run.graph.core(base)].kind.clone(), name) {
            (Kind::Unset, _) => return UNSET,
            (Kind::Object { id, .. }, _) => return self.field_of(base, id, key, site),
            (Kind::Pointer(slot), _) => return self.member(self.read(slot), key, site),
            (Kind::Class(class), Some(name)) => self
                .static_member(class, name, site)
                .or_else(|| self.manager(base, name, site))
                .or_else(|| self.unread_base(class)),
            (Kind::Import(specifier, from), Some(name)) => self.imported_member(&specifier, from, name, site),
            (_, Some(name))
                if &**name == "default"
                    && self.language == Language::JavaScript
                    && self.is_module_like(base) =>
            {
                return base;
            }
            _ => None,
        };
        found.unwrap_or_else(|| self.opaque_member(base, key, site))
    }

    fn unread_base(&mut self, class: super::value::ClassId) -> Option<Id> {
        self.foreign_base(class)
            .filter(|&base| matches!(self.run.graph[self.run.graph.core(base)].kind, Kind::Pending(..)))
    }

    fn is_module_like(&self, value: Id) -> bool {
        matches!(
            self.run.graph[self.run.graph.core(value)].kind,
            Kind::Library | Kind::Function(_) | Kind::Class(_)
        )
    }

    fn field_of(&mut self, base: Id, id: ObjectId, key: &Literal, site: Site<'a>) -> Id {
        let object = self.object(id);
        let mut found = Vec::from_iter(object.field(key));
        match key {
            Literal::Integer(index) => {
                let index =
                    if *index < 0 && !object.loose { index + object.items.len() as i64 } else { *index };
                match usize::try_from(index).ok().and_then(|index| object.items.get(index)) {
                    Some(&item) => found.push(item),
                    None if index < 0 => found.extend(&object.items),
                    None => {}
                }
            }
            Literal::Text(name) if found.is_empty() => {
                match self.bound_member(base, &object, name, site) {
                    // A class's default gives way to what is set under a computed name.
                    Some(default) if !self.run.graph[default].structural && !object.rest.is_empty() => {
                        return self.run.graph.choice([&[default], &object.rest[..]].concat());
                    }
                    Some(method) => return method,
                    None => {}
                }
                if self.language == Language::Python
                    && object.form == Form::List
                    && self.rules.container(name).is_some()
                {
                    self.run.imprecise = Some("a method of a list is kept for later");
                }
                if object.form == Form::List && &**name == "length" {
                    return self.size_of(base, site);
                }
                if object.form == Form::List && self.language == Language::JavaScript && &**name == "value" {
                    return base;
                }
                if matches!(
                    (self.language, &**name),
                    (Language::JavaScript, "default") | (Language::Python, "__dict__")
                ) {
                    return base;
                }
                // The fields of an unnamed Go struct, given by position.
                if object.form == Form::Map && !object.items.is_empty() {
                    found.push(self.doubted(base, "it may be in another field", site));
                }
                found.extend(object.inherits.map(|inherited| self.member(inherited, key, site)));
            }
            _ => {}
        }
        // An item keeps its place when others are appended, but not when a library was given the list.
        let placed = !found.is_empty() && object.form == Form::List && object.field(key).is_none();
        let is_method = object.field(key).is_some_and(|field| self.is_callable(field));
        for &other in &object.rest {
            let graph = &self.run.graph;
            // A method of the project's that was not run is taken to replace no other.
            if is_method && matches!(&graph[other].kind, Kind::Pending(unread, _) if unread.callee.is_some())
            {
                continue;
            }
            let is_older = object.field(key).is_some_and(|field| other < field) && !graph[other].structural;
            if !placed || matches!(graph[graph.core(other)].kind, Kind::Unknown(..) | Kind::Pending(..)) {
                found.push(if is_older {
                    self.doubted(other, "its key seems to be set again after it", site)
                } else {
                    let version = self.versions.get(&id).copied().unwrap_or_default();
                    *self
                        .picked
                        .entry((other, version, key.clone()))
                        .or_insert_with(|| self.run.graph.one_of(other))
                });
            }
        }
        if !found.is_empty() {
            return self.run.graph.choice(found);
        }
        match (object.form, key) {
            (Form::Instance(_), Literal::Text(name)) => {
                let kind = Kind::Unknown(
                    format!("the field `{name}`, which was not seen to be set").into(),
                    Vec::new(),
                );
                self.run.graph.named(kind, site, Path::below(None, name))
            }
            // Go gives a zero value, and Java's arrays start as zeros.
            _ if self.language.is_typed() => self.run.graph.add(Kind::Trusted, Some(site)),
            _ => self.run.graph.literal(Literal::Null, site),
        }
    }

    /// A method, getter or static member that an instance has from its class.
    fn bound_member(&mut self, base: Id, object: &Object, name: &Name, site: Site<'a>) -> Option<Id> {
        let Form::Instance(class) = object.form else { return None };
        if self.language == Language::Go
            && let Some(embedded) = self.embedded_with(object, class, name)
        {
            return Some(self.member(embedded, &Literal::Text(name.clone()), site));
        }
        self.bound_method(base, class, name, site)
            .or_else(|| self.static_field(class, name, site))
            // Java's `outer.new Inner()`.
            .or_else(|| self.nested_class(class, name).map(|inner| self.classes[inner].value))
    }

    /// The embedded struct that a promoted field comes from.
    pub(super) fn embedded_with(&mut self, object: &Object, class: usize, name: &Name) -> Option<Id> {
        let embedded = self.classes[class]
            .class
            .bases
            .iter()
            .filter_map(|base| object.field(&Literal::Text(base.last_name()?.clone())));
        embedded.collect::<Vec<_>>().into_iter().find(|&inner| {
            match self.as_object(inner).map(|(_, inner)| inner.form) {
                Some(Form::Instance(class)) => {
                    self.field_declaration(class, name).is_some() || !self.methods(class, name).is_empty()
                }
                _ => true,
            }
        })
    }

    /// A member of something that the program did not make: a request, a library's result, a parameter.
    fn opaque_member(&mut self, base: Id, key: &Literal, site: Site<'a>) -> Id {
        let place = (self.run.graph[base].identity, key.clone());
        let known = self.parts.get(&place).copied();
        if let Some(stored) = known
            .and_then(|(_, slot)| slot)
            .map(|slot| self.read(slot))
            .filter(|&stored| Some(stored) != known.map(|known| known.0))
        {
            return self.stored_member(base, key, stored, site);
        }
        let part = self.fresh_member(base, key, site);
        match known {
            Some((earlier, _))
                if matches!(
                    self.run.graph[part].kind,
                    Kind::Derived(_, Change::Doubted(_) | Change::Edited(..))
                ) =>
            {
                self.run.graph.edit(part).identity = self.run.graph[earlier].identity;
            }
            Some((earlier, _))
                if matches!(
                    self.run.graph[self.run.graph.core(part)].kind,
                    Kind::Part(_) | Kind::Source(_)
                ) =>
            {
                let mut node = Some(part);
                while let Some(each) = node {
                    self.run.graph.edit(each).identity = self.run.graph[earlier].identity;
                    node = self.run.graph[each].kind.wrapped();
                }
            }
            Some((earlier, _)) if *key == Literal::Text("prototype".into()) => return earlier,
            _ => drop(self.parts.entry(place).or_insert((part, None))),
        }
        part
    }

    /// What is merged into input after one of its fields was set may replace that field.
    fn or_added_since(&mut self, base: Id, stored: Id) -> Id {
        let graph = &self.run.graph;
        let is_given =
            matches!(graph[graph.core(base)].kind, Kind::Source(_) | Kind::Part(_) | Kind::Parameter);
        let added = graph.additions.get(&graph[base].identity).into_iter().flatten().copied();
        let all = [stored].into_iter().chain(added.filter(|&added| is_given && added > stored)).collect();
        self.run.graph.choice(all)
    }

    /// What a constructor stored during set-up may have been replaced since.
    fn stored_member(&mut self, base: Id, key: &Literal, stored: Id, site: Site<'a>) -> Id {
        let is_settled = self.parts[&(self.run.graph[base].identity, key.clone())]
            .1
            .is_some_and(|slot| !self.state.slots.contains_key(&slot));
        let Literal::Text(name) = key else { return stored };
        if !is_settled {
            // One instance may serve all requests, and another may set the field in between.
            let is_instance = matches!(self.run.graph[base].declared, Some(Declared::Class(_)));
            let stored = self.or_added_since(base, stored);
            let made = self.run.graph[stored]
                .site
                .filter(|it| it.is_in(site.unit))
                .map_or(site.span.start, |it| it.span.end);
            let waits = site
                .unit
                .source
                .at(Span { start: made.min(site.span.start), end: site.span.start })
                .contains("await ");
            let is_raced =
                is_instance && (self.language.has_threads() || waits) && !self.run.graph[stored].structural;
            return if is_raced { self.shared(stored, name, site.unit) } else { stored };
        }
        if matches!(self.run.graph[self.run.graph.core(stored)].kind, Kind::Function(_)) {
            return stored;
        }
        let fresh = self.fresh_member(base, key, site);
        // All that is written to the field is then followed from its holder.
        let is_held = self.run.graph.holders.contains_key(&self.run.graph.core(fresh))
            && !self.run.graph[stored].structural;
        let stored = if is_held { stored } else { self.shared(stored, name, site.unit) };
        if self.run.graph[stored].structural {
            return stored;
        }
        let either = self.run.graph.choice(vec![stored, fresh]);
        self.run.graph.edit(either).declared =
            self.run.graph[fresh].declared.or(self.run.graph[stored].declared);
        either
    }

    fn fresh_member(&mut self, base: Id, key: &Literal, site: Site<'a>) -> Id {
        let Literal::Text(name) = key else { return self.placed_item(base, key, site) };
        if let Some(folded) = self.fold_text(base, name, &[]).filter(|_| &**name == "length") {
            return self.run.graph.literal(folded, site);
        }
        if let Some(found) = self.column(base, name, site) {
            return found;
        }
        let class = self.run.graph[base]
            .declared
            .filter(|declared| self.language.is_typed() || !matches!(declared, Declared::Type(..)));
        if let Some(found) = class
            .and_then(|declared| self.class_declared(declared))
            .and_then(|class| self.declared_member(base, class, name, site))
        {
            return found;
        }
        if let Some(field) = self.validated_field(base, name, site) {
            return field;
        }
        // Go promotes the fields of an embedded type.
        let embedded = class
            .filter(|_| self.language == Language::Go)
            .and_then(|it| self.class_declared(it))
            .and_then(|it| self.foreign_base(it));
        let path = Path::below(self.run.graph[embedded.unwrap_or(base)].path.clone(), name);
        let is_global = matches!(&*path.root().segment, "global" | "globalThis")
            && path.parent.as_ref().is_some_and(|it| it.parent.is_none());
        match self.run.graph[self.run.graph.core(base)].kind.clone() {
            Kind::Library if self.language == Language::Java && name.starts_with(char::is_uppercase) => {
                self.java_qualified(base, path, site)
            }
            Kind::Library if is_global && self.rules.matching(&Path::global(name, None)).is_empty() => {
                let part = self.run.graph.named(Kind::Part(base), site, path);
                self.note_holder(part, base, name)
            }
            Kind::Library if is_global => self.library_value(Path::global(name, None), site),
            Kind::Library => self.library_value(path, site),
            Kind::Setting(giver, key)
                if !self
                    .rules
                    .matching(&path)
                    .iter()
                    .any(|rule| matches!(rule, Rule::Harmless | Rule::Trusted)) =>
            {
                self.setting(giver, key.or(Some(name.clone())), path, site)
            }
            Kind::Import(specifier, from) => {
                let value = self.library_value(path, site);
                // A Python package need not have a file of its own, so its modules may still be the project's.
                if self.language == Language::Python && matches!(self.run.graph[value].kind, Kind::Library) {
                    self.run.graph.edit(value).kind =
                        Kind::Import(format!("{specifier}.{name}").into(), from);
                }
                value
            }
            Kind::Pending(file, _) if self.run.graph[base].declared.is_none() => {
                self.run.graph.add(Kind::Pending(file, vec![base]), Some(site))
            }
            Kind::Literal if self.run.graph.is_null(self.run.graph.core(base)) => self.run.graph.named(
                Kind::Unknown("a member of what was null when last seen".into(), Vec::new()),
                site,
                path,
            ),
            Kind::Function(_) | Kind::Class(_) => self.run.graph.named(
                Kind::Unknown(format!("the property `{name}`").into(), Vec::new()),
                site,
                path,
            ),
            _ => (self.part_of_path(&path, base, site))
                .or_else(|| self.modelled_value(&path, Some(base), site))
                .unwrap_or_else(|| self.plain_member(base, name, path, site)),
        }
    }

    fn plain_member(&mut self, base: Id, name: &Name, path: Rc<Path>, site: Site<'a>) -> Id {
        if let Some(Kind::Pending(file, _)) =
            self.made_as(base).map(|made| self.run.graph[self.run.graph.core(made)].kind.clone())
        {
            return self.run.graph.named(Kind::Pending(file, vec![base]), site, path);
        }
        let part = self.run.graph.named(Kind::Part(base), site, path);
        let is_route = matches!(&self.run.graph[self.run.graph.core(base)].kind, Kind::Source(origin) if matches!(&*origin.name, "params" | "Vars"));
        is_route
            .then(|| self.captured(part, name, site))
            .flatten()
            .unwrap_or_else(|| self.note_holder(part, base, name))
    }

    fn placed_item(&mut self, base: Id, key: &Literal, site: Site<'a>) -> Id {
        let graph = &self.run.graph;
        let &Literal::Integer(index) = key else { return self.any_item(base, site) };
        if matches!(&graph[graph.core(base)].kind, Kind::Source(origin) if (0..origin.own_items as i64).contains(&index))
        {
            return self.run.graph.add(Kind::Trusted, Some(site));
        }
        // Go's index gives a byte, which is a number.
        let folded = self.fold_slice(base, index, Some(index.saturating_add(1)).filter(|&end| end != 0));
        match folded.filter(|_| self.language != Language::Go) {
            Some(character) => self.run.graph.literal(character, site),
            None => self.any_item(base, site),
        }
    }

    /// A field of a request body that a framework validates against its declared class.
    fn validated_field(&mut self, body: Id, name: &Name, site: Site<'a>) -> Option<Id> {
        let is_body = !self.language.is_typed()
            && matches!(self.run.graph[self.run.graph.core(body)].kind, Kind::Source(_));
        let of_type = self.type_value(self.run.graph[body].declared.filter(|_| is_body)?)?;
        if let Kind::Pending(file, _) = self.run.graph[self.run.graph.core(of_type)].kind.clone() {
            return Some(self.run.graph.add(Kind::Pending(file, vec![body]), Some(site)));
        }
        let (class, part) = (self.as_class(of_type)?, self.run.graph.add(Kind::Part(body), Some(site)));
        Some(self.as_field(part, class, name, site))
    }

    /// `org.example.Utils` is a class, and `Locale.US` a constant.
    fn java_qualified(&mut self, base: Id, path: Rc<Path>, site: Site<'a>) -> Id {
        let mut segments: Vec<&str> = std::iter::successors(Some(&*path), |path| path.parent.as_deref())
            .map(|path| &*path.segment)
            .collect();
        segments.reverse();
        let in_package = self.run.graph[base]
            .path
            .as_ref()
            .is_some_and(|package| package.segment.starts_with(char::is_lowercase));
        if in_package {
            let project = self.java_class(&segments.join("."), site);
            return project.unwrap_or_else(|| self.library_value(Path::global(&path.segment, None), site));
        }
        if path.segment.contains(char::is_lowercase) {
            self.library_value(path, site)
        } else {
            self.run.graph.named(Kind::Trusted, site, path)
        }
    }

    /// The value that the models give a name that is read, and not called.
    pub(super) fn modelled_value(&mut self, path: &Rc<Path>, base: Option<Id>, site: Site<'a>) -> Option<Id> {
        let rules = self.rules.matching(path);
        if let Some(Rule::Source(source)) =
            rules.iter().find(|rule| matches!(rule, Rule::Source(source) if source.fills.is_none()))
        {
            // Such a name is a function, which is called later.
            let is_function = source.origin == Giver::Listing && &*path.segment != "name"
                || path.segment.to_lowercase().starts_with("get") && source.origin != Giver::Client;
            return (!is_function).then(|| self.given(source, path, site));
        }
        let kind = rules.into_iter().find_map(|rule| match rule {
            Rule::Trusted => Some(Kind::Trusted),
            Rule::Harmless if matches!(&*path.segment, "length" | "size") => {
                self.size_property(base, &path.segment)
            }
            _ => None,
        })?;
        Some(self.run.graph.named(kind, site, path.clone()))
    }

    /// `length` or `size`, unless it is a field that a client names so.
    fn size_property(&self, base: Option<Id>, name: &str) -> Option<Kind<'a>> {
        let graph = &self.run.graph;
        let mut change = Change::Scalar;
        for each in
            base.into_iter().filter(|_| !self.language.is_typed()).flat_map(|base| graph.alternatives(base))
        {
            match (&graph[each].kind, name) {
                (Kind::Source(_), "size") => return None,
                (Kind::Source(_) | Kind::Part(_) | Kind::Parameter | Kind::Derived(_, Change::Parsed), _)
                | (Kind::Unknown(..), "size") => {
                    change =
                        Change::Doubted("only its size goes on, unless it is an object with such a field");
                }
                _ => {}
            }
        }
        Some(Kind::Derived(Vec::from_iter(base), change))
    }

    pub(super) fn library_value(&mut self, path: Rc<Path>, site: Site<'a>) -> Id {
        if self.rules.names(|library| &library.separators, &path) {
            return self.run.graph.literal(Literal::Text("/".into()), site);
        }
        self.modelled_value(&path, None, site)
            .unwrap_or_else(|| self.run.graph.named(Kind::Library, site, path))
    }

    /// Some item of a collection that the program did not make.
    pub(super) fn any_item(&mut self, collection: Id, site: Site<'a>) -> Id {
        let item = self.run.graph.add(Kind::Part(collection), Some(site));
        self.run.graph.edit(item).path = self.run.graph[collection].path.clone();
        match self.run.graph[collection].declared {
            Some(Declared::Type(declared, unit)) => declared
                .element
                .as_deref()
                .map_or(item, |element| self.typed(item, Declared::Type(element, unit), site)),
            _ => item,
        }
    }

    pub(super) fn inherit_name(&mut self, value: Id, from: Id) {
        let (path, declared) = (self.run.graph[from].path.clone(), self.run.graph[from].declared);
        if !self.run.graph[value].structural {
            let node = self.run.graph.edit(value);
            (node.path, node.declared) = (path, declared);
        }
    }

    pub(super) fn index(&mut self, base: Id, key: Id, site: Site<'a>) -> Id {
        if let Some(keys) = self.run.graph.constants(key) {
            let found = keys.iter().map(|key| self.member(base, key, site)).collect();
            return self.run.graph.choice(found);
        }
        let found = self.item_under(base, key, site);
        self.keyed(found, key, site)
    }

    fn item_under(&mut self, base: Id, key: Id, site: Site<'a>) -> Id {
        self.distribute(base, &mut |machine, each| match machine.as_object(each) {
            Some((_, object)) => {
                // The key may be missing, so even one constant value must not fold.
                let missing = machine.run.graph.add(Kind::Trusted, None);
                let missing = machine.run.graph.add(Kind::Assumed(missing, false), None);
                // Finding a value shows that the key is one of the map's.
                let is_map = object.form == Form::Map && key != UNSET;
                let found = is_map.then(|| machine.members_of(base, site)).map(|keys| {
                    let test = machine.run.graph.test(vec![keys, key], Question::Plain, site);
                    machine.fact(key, test, Limit::Among(keys))
                });
                let found = found.unwrap_or_default().into();
                let mut values = object.values();
                let graph = &machine.run.graph;
                if !is_map
                    && values.len() > 1
                    && match graph[graph.core(key)].kind {
                        Kind::Unknown(..) => true,
                        Kind::Literal => false,
                        _ => graph.is_closed(key),
                    }
                    && values.iter().all(|&value| !graph[value].structural)
                {
                    let any = machine.run.graph.choice(values);
                    values = vec![machine.doubted(any, "which item is taken was not worked out", site)];
                }
                let mut all: Vec<Id> =
                    values.into_iter().map(|value| machine.run.graph.under(value, &found)).collect();
                all.push(missing);
                all.extend(object.inherits);
                machine.run.graph.choice(all)
            }
            None if each == UNSET => UNSET,
            None => machine.any_item(each, site),
        })
    }

    /// What a value holds now, as one node that no longer depends on the state.
    pub(super) fn contents(&mut self, value: Id, site: Site<'a>) -> Id {
        self.contents_once(value, site, &mut FxHashSet::default())
    }

    /// What a value holds now, which may have been made harmless for this reason.
    pub(super) fn doubted(&mut self, value: Id, why: &'static str, site: Site<'a>) -> Id {
        let contents = self.contents(value, site);
        self.run.graph.derived(vec![contents], Change::Doubted(why), site)
    }

    pub(super) fn contents_of(&mut self, values: Vec<Id>, site: Site<'a>) -> Vec<Id> {
        values.into_iter().map(|value| self.contents(value, site)).collect()
    }

    fn contents_once(&mut self, value: Id, site: Site<'a>, open: &mut FxHashSet<Id>) -> Id {
        if !self.run.graph[value].structural {
            return value;
        }
        self.distribute(value, &mut |machine, each| {
            let inner = match machine.run.graph[machine.run.graph.core(each)].kind {
                _ if !machine.run.graph[each].structural => return each,
                _ if !open.insert(each) => return UNSET,
                Kind::Object { id, .. } => {
                    let object = machine.object(id);
                    [object.values(), object.keys.clone(), Vec::from_iter(object.inherits)].concat()
                }
                Kind::Pointer(slot) => vec![machine.read(slot)],
                Kind::Function(_) => {
                    return machine.run.graph.unknown("what a function returns", Vec::new(), site);
                }
                _ => Vec::new(),
            };
            let inner = inner.into_iter().map(|each| machine.contents_once(each, site, open)).collect();
            open.remove(&each);
            let site = machine.run.graph[each].site.unwrap_or(site);
            let is_instance =
                machine.as_object(each).is_some_and(|(_, object)| matches!(object.form, Form::Instance(_)));
            machine.run.graph.derived(
                inner,
                if is_instance { Change::Fields } else { Change::Gathered },
                site,
            )
        })
    }
}
