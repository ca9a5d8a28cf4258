//! Values that other code has left somewhere. Reading one gives a node that names its holder; a probe then
//! runs each function that writes there, and shows what it writes.

use std::sync::LazyLock;

use super::{
    Call, Exposure, Machine,
    state::State,
    value::{ClassId, Declared, Form, Id, Kind, Slot, UNSET, Value},
};
use crate::{
    ir::{Function, FunctionKind, Gathers, Literal, Name, Span, Unit},
    language::Language,
    models::{Path, Sink},
    project::{Address, Holder, Owner, Site},
};

static WRITE: LazyLock<Sink> = LazyLock::new(Sink::default);

pub(crate) struct Probe {
    pub holder: Holder,
    /// The fields that the reader takes from the value, in turn. An item has no name.
    pub picks: Vec<Option<Name>>,
    pub class: &'static str,
    /// Whether the parameter gathers any number of arguments.
    pub takes_rest: bool,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn class_of_instance(&mut self, value: Id) -> Option<ClassId> {
        match (self.as_object(value).map(|(_, object)| object.form), self.run.graph[value].declared) {
            (Some(Form::Instance(class)), _) => Some(class),
            (None, Some(declared)) if self.language.is_typed() || !matches!(declared, Declared::Type(..)) => {
                self.class_declared(declared)
            }
            _ => None,
        }
    }

    fn address_of_class(&self, class: ClassId) -> Address {
        Site { unit: self.classes[class].unit, span: self.classes[class].class.span }.into()
    }

    /// Notes who holds the field `name` of `base`, of which `part` is the value.
    pub(super) fn note_holder(&mut self, part: Id, base: Id, name: &Name) -> Id {
        let value = &self.run.graph[self.run.graph.core(base)];
        let segment = value
            .path
            .as_ref()
            .filter(|path| path.parent.is_none() && !path.is_variable)
            .map(|path| &*path.segment);
        let owner = match (&value.kind, segment, value.declared) {
            (Kind::Library, Some("global" | "globalThis"), _) => Owner::Global,
            (Kind::Unknown(..), Some("Request"), _) if self.language == Language::JavaScript => {
                Owner::Request
            }
            (Kind::Parameter, _, Some(Declared::Class(class))) if self.language != Language::Go => {
                let declarer = self.field_declaration(class, name).map_or(class, |(declarer, _)| declarer);
                Owner::Class(self.address_of_class(declarer))
            }
            _ => match self.made_as(base).and_then(|made| self.as_class(made)) {
                Some(class) => Owner::Class(self.address_of_class(class)),
                None => return part,
            },
        };
        self.run.graph.holders.insert(part, Holder::Field { owner, name: name.clone() });
        part
    }

    /// The class that the project makes for each field of this one's name, as in `this.store = new Store()`.
    pub(super) fn made_as(&mut self, field: Id) -> Option<Id> {
        let graph = &self.run.graph;
        (!self.language.is_typed() && graph[field].declared.is_none()).then_some(())?;
        let name = match &graph.alternatives(field)[..] {
            &[only] if graph.is_null(only) || matches!(graph[only].kind, Kind::Trusted) => graph
                .kept(field)
                .map(|kept| &kept.name)
                .find(|name| self.program.made_as(self.language, name).is_some())?
                .clone(),
            all => all.iter().find_map(|each| match graph.holders.get(each)? {
                Holder::Field { owner: Owner::Class(_), name } => Some(name.clone()),
                _ => None,
            })?,
        };
        let (file, class) = Option::clone(&self.program.made_as(self.language, &name))?;
        let unit = self.program.unit(&file).ok()?;
        self.run
            .granted
            .insert("that a field holds the one class that the project makes for fields of its name");
        self.dotted(unit, &class)
    }

    /// What `a.b.c` means at the top of a file.
    pub(super) fn dotted(&mut self, unit: &'a Unit, name: &str) -> Option<Id> {
        let (site, module) = (Site { unit, span: Default::default() }, self.module(unit));
        let mut segments = name.split('.').map(Name::from);
        let first = segments.next()?;
        Some(self.within(module, |machine| {
            let start = machine.look_up(&first, site);
            segments.fold(start, |base, segment| machine.member(base, &Literal::Text(segment), site))
        }))
    }

    fn probed_holder(&self, site: Site<'a>) -> Option<&Holder> {
        let probe = self.plan.probe.as_ref()?;
        (self.setting_up == 0 && site.contains(self.plan.route[0].site)).then_some(&probe.holder)
    }

    pub(super) fn show(&mut self, mut value: Id, site: Site<'a>) {
        let Some(probe) = &self.plan.probe else { return };
        let is_channel = self.as_object(value).is_some_and(|(_, it)| it.form == Form::Channel);
        let is_kept = is_channel || matches!(probe.holder, Holder::Field { .. });
        for pick in probe.picks.iter().map(Some).chain([None]) {
            // An object that is kept may be changed later, under any name.
            let graph = &self.run.graph;
            let is_code =
                graph.alternatives(value).iter().any(|&it| matches!(graph[it].kind, Kind::Function(_)));
            if is_code || is_kept && graph[value].structural {
                value = self.run.graph.unknown("an object that other code may change", Vec::new(), site);
            }
            let Some(pick) = pick.filter(|_| !self.run.graph.is_null(value)) else { break };
            let key = self.run.graph.literal(pick.clone().map_or(Literal::Other, Literal::Text), site);
            // A loop may go over the keys.
            let keys = self.run.graph.alternatives(value).into_iter().filter(|_| pick.is_none());
            let keys = Vec::from_iter(
                keys.collect::<Vec<_>>()
                    .into_iter()
                    .filter_map(|it| Some(self.as_object(it)?.1.keys.clone()))
                    .flatten(),
            );
            let mut found =
                Vec::from_iter(keys.into_iter().map(|it| self.doubted(it, "it is only a key", site)));
            found.push(self.index(value, key, site));
            value = self.run.graph.choice(found);
        }
        let value = match &probe.holder {
            Holder::Column { table, .. }
                if self.program.has_hooks(table) || may_not_be_saved(site, &table.name) =>
            {
                self.doubted(value, "it may be checked, or left out, before the row is saved", site)
            }
            _ => self.contents(value, site),
        };
        if let Some(hit) = self.record(&WRITE, Name::default(), vec![Exposure::text(value)], site) {
            hit.class = probe.class;
        }
        // Nothing later on this path can change what was written.
        if self.looping + self.repeating == 0 && self.outer_frames.len() <= 1 {
            self.state = State::default();
        }
    }

    pub(super) fn probe_store(&mut self, base: Id, key: Option<&Name>, value: Id, site: Site<'a>) {
        let is_it = match self.probed_holder(site).cloned() {
            Some(Holder::Field { owner, name }) if Some(&name) == key => self.may_be_owner(base, &owner),
            Some(Holder::Column { table, name }) if Some(&name) == key => self.table_of(base) == Some(table),
            _ => return,
        };
        if is_it { self.show(value, site) } else { self.run.writes_elsewhere = true }
    }

    fn may_be_owner(&mut self, base: Id, owner: &Owner) -> bool {
        let (class, graph) = (self.class_of_instance(base), &self.run.graph);
        let is_library = matches!(graph[graph.core(base)].kind, Kind::Library);
        let is_fresh =
            matches!(graph[graph.core(base)].kind, Kind::Object { .. }) && graph.kept(base).next().is_none();
        match (owner, class) {
            (Owner::Global, _) => class.is_none() && !is_fresh,
            (Owner::Request, _) => {
                // A request is passed to a function, or is kept under a name that says what it is.
                let may_be_it = |it: &Value<'a>| {
                    it.path.as_ref().is_some_and(|it| {
                        it.is_variable || it.parent.is_none() || it.segment.to_lowercase().contains("req")
                    }) || it.site.is_some_and(|it| {
                        it.text().split('(').next().is_some_and(|name| name.to_lowercase().contains("req"))
                    })
                };
                let is_kept_elsewhere = !graph.alternatives(base).into_iter().any(|it| may_be_it(&graph[it]));
                class.is_none() && !is_fresh && !is_library && !is_kept_elsewhere
            }
            (Owner::Class(wanted), Some(class)) => self.are_kin(class, wanted),
            (Owner::Class(_), None) => !is_fresh && !is_library,
            (Owner::File(_), _) => !is_fresh || self.frame.function.is_none(),
        }
    }

    /// Whether an instance of one class may be an instance of the other.
    fn are_kin(&mut self, class: ClassId, other: &Address) -> bool {
        let Some(Site { unit, span }) = self.program.site(other) else { return true };
        let other = unit
            .index
            .classes
            .iter()
            .find(|class| class.span == span)
            .and_then(|it| self.class_value(unit, it));
        other.is_none_or(|other| {
            let is_unread = |machine: &mut Self, class| {
                machine.foreign_base(class).is_some_and(|base| {
                    matches!(machine.run.graph[machine.run.graph.core(base)].kind, Kind::Pending(..))
                })
            };
            self.ancestry(class).contains(&other)
                || self.ancestry(other).contains(&class)
                || is_unread(self, class)
                || is_unread(self, other)
        })
    }

    pub(super) fn probe_variable(&mut self, name: &Name, slot: Slot, value: Id, site: Site<'a>) {
        if matches!(self.probed_holder(site), Some(Holder::Field { name: wanted, .. }) if wanted == name) {
            let own = site.unit.around(site.span).last().map_or(site.span, |outer| outer.function.span);
            let has_closures = site
                .unit
                .index
                .functions
                .iter()
                .any(|it| it.function.span != own && own.contains(it.function.span));
            if self.variables[slot].lasting || has_closures {
                self.show(value, site)
            } else {
                self.run.writes_elsewhere = true
            }
        }
    }

    /// Says whether this is the call that is probed. `callee` is the function, or the receiver of a method.
    pub(super) fn probe_call(&mut self, callee: Id, method: Option<&Name>, call: &Call<'a>) -> bool {
        match self.probed_holder(call.site).filter(|_| call.site == self.plan.route[0].site).cloned() {
            Some(Holder::Parameter { function, index }) => {
                let found = self
                    .program
                    .site(&function)
                    .and_then(|it| Some((it.unit, it.unit.function_at(it.span)?)));
                let Some((unit, function)) = found else { return false };
                match self.may_reach(callee, method, call, unit, function) {
                    true => {
                        let argument = self.argument(unit, function, index, call);
                        self.show(argument, call.site);
                    }
                    false => self.run.writes_elsewhere = true,
                }
                true
            }
            Some(Holder::Column { table, name }) => {
                match self.written_to(&table, &name, callee, call) {
                    Some(value) => self.show(value, call.site),
                    None => self.run.writes_elsewhere = true,
                }
                true
            }
            _ => false,
        }
    }

    fn may_reach(
        &mut self,
        callee: Id,
        method: Option<&Name>,
        call: &Call<'a>,
        unit: &'a Unit,
        function: &'a Function,
    ) -> bool {
        let takes_more = function.parameters.last().is_some_and(|last| last.gathers != Gathers::One);
        if self.language == Language::Java
            && !takes_more
            && function.parameters.len() != call.positional.len()
        {
            return false;
        }
        let (class, own) = (self.class_of_instance(callee), unit.class_of(function));
        if let (Some(class), Some(own), Some(method)) = (class, own, method) {
            // A class below it may have the method from another of its bases.
            return self.methods(class, method).iter().all(|it| it.function.body.is_none())
                || self.are_kin(class, &Site { unit, span: own.span }.into());
        }
        let graph = &self.run.graph;
        let Some(method) = method else {
            let is_another = |&each: &Id| matches!(&graph[each].kind, Kind::Function(it) if !std::ptr::eq(it.function, function));
            return !graph.alternatives(callee).iter().all(is_another);
        };
        // A model that names the receiver, and not only the method, shows whose method it is.
        let Some(receiver) = graph[callee].path.clone().filter(|path| path.rooted || path.also.is_some())
        else {
            return true;
        };
        let models = |receiver| self.rules.matching(&Path::below(receiver, method)).len();
        let is_collection = self.language == Language::Java
            && own.is_some_and(|own| own.bases.is_empty())
            && matches!(&*receiver.segment, "String" | "Map" | "List" | "Set");
        let is_own = matches!(&graph[graph.core(callee)].kind, Kind::Import(specifier, from) if self.program.imported(from, specifier).is_some());
        is_own || !is_collection && models(Some(receiver)) == models(None)
    }

    /// What a call gives a parameter.
    fn argument(&mut self, unit: &'a Unit, function: &'a Function, index: usize, call: &Call<'a>) -> Id {
        let (parameter, call) = (&function.parameters[index], &*self.with_results_spread(function, call));
        let gathering =
            function.parameters[..=index].iter().position(|parameter| parameter.gathers != Gathers::One);
        // Python's `Class.method(instance, …)`.
        let is_unbound = function.kind != FunctionKind::Static
            && self.language == Language::Python
            && unit
                .class_of(function)
                .is_some_and(|class| call.site.text().starts_with(&format!("{}.", class.name)));
        let given = match gathering {
            Some(first) => {
                Some(self.run.graph.choice(call.all().split_off(first.min(call.positional.len()))))
            }
            None => call.keyword(parameter.name()).or(call.at(index + usize::from(is_unbound))),
        };
        let default = parameter
            .default
            .as_ref()
            .filter(|_| given.is_none() || given == call.rest || gathering.is_some())
            .map(|default| {
                let module = self.module(unit);
                self.within(module, |machine| machine.eval(default))
            });
        match self.run.graph.choice(given.into_iter().chain(default).collect()) {
            UNSET => self.run.graph.literal(Literal::Null, call.site),
            value => value,
        }
    }
}

/// A call may name the table or the columns, and a row that is only made may be checked before it is saved.
fn may_not_be_saved(write: Site<'_>, model: &str) -> bool {
    let end = write.unit.around(write.span).next().map_or(write.span.end, |outer| outer.function.span.end);
    let after = write.unit.source.at(Span { start: write.span.end, end });
    let is_saved = write
        .text()
        .trim_start_matches("new ")
        .strip_prefix(model)
        .is_none_or(|rest| !rest.starts_with('(') && !rest.starts_with(".build("));
    let until_saved = after.split(".save(").flat_map(|part| part.split(".add(")).next().unwrap_or(after);
    [".Table(", "fields:"].iter().any(|sign| write.text().contains(sign))
        || !is_saved && ["if ", "clean(", "validate("].iter().any(|sign| until_saved.contains(sign))
}
