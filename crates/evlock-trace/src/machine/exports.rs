//! Calls what a JavaScript package exports, as a program that uses it would.

use super::{
    Call, Machine,
    value::{Closure, Form, Id, Kind, UNSET},
};
use crate::{
    ir::{EXPORTS, Function, FunctionKind, Literal, Name, Unit},
    project::Site,
};

/// How far a user goes: from the exports to a class, to an instance, to a method.
const DEEPEST_USE: usize = 4;

impl<'a> Machine<'a, '_> {
    pub(super) fn call_exports(&mut self, files: &[&'a Unit]) {
        for &unit in files {
            let (scope, site) = (self.module(unit), Site { unit, span: Default::default() });
            let module = self.scopes[scope].names.get("module").map_or(UNSET, |&slot| self.read(slot));
            self.within(scope, |machine| {
                let exports = machine.member(module, &Literal::Text(EXPORTS.into()), site);
                machine.use_export(exports, &unit.stem().into(), None, 0);
            });
        }
    }

    /// Each use starts from the same state. `this` is the object that `value` was read from.
    fn use_export(&mut self, value: Id, name: &Name, this: Option<Id>, depth: usize) {
        if depth > DEEPEST_USE
            || name.starts_with(['_', '#'])
            || !self.run.hits.is_empty() && self.run.steps > self.plan.steps / 2
        {
            return;
        }
        for each in self.run.graph.alternatives(value) {
            let (before, site) =
                (self.snapshot(), self.run.graph[each].site.unwrap_or(self.site(Default::default())));
            match self.run.graph[each].kind.clone() {
                Kind::Pending(file, _) => self.run.may_rearrange.push(file),
                Kind::Function(closure) => self.use_function(each, &closure, name, this, depth),
                Kind::Class(class) => {
                    let (line, declared) = (self.ancestry(class), self.classes[class].class);
                    let call = match self.constructors(&line) {
                        Some(found) => self.users_call(found[0].function, &[name, &declared.name], site),
                        None => Call::with(site, Vec::new()),
                    };
                    let instance = self.construct(class, &Call { constructs: true, ..call });
                    self.use_export(instance, name, None, depth + 1);
                    self.use_methods(each, class, true, depth);
                }
                Kind::Object { id, .. } => {
                    let object = self.object(id);
                    let inherited = object.inherits.map(|it| self.members_set_on(it)).unwrap_or_default();
                    let own = object.fields.iter().filter(|_| object.form == Form::Map).cloned();
                    for (key, member) in own.chain(inherited).collect::<Vec<_>>() {
                        if let Literal::Text(key) = key {
                            self.use_export(member, &key, Some(each), depth + 1);
                        }
                    }
                    object.rest.iter().for_each(|&unread| self.enter_what_gave(unread));
                    if let Form::Instance(class) = object.form {
                        self.use_methods(each, class, false, depth);
                    }
                }
                _ => {}
            }
            if !self.run.out_of_steps {
                self.state = before;
            }
        }
    }

    fn enter_what_gave(&mut self, value: Id) {
        let files =
            self.run.graph.ancestry(value).filter_map(|it| {
                if let Kind::Pending(file, _) = &it.kind { Some(file.clone()) } else { None }
            });
        self.run.may_rearrange.extend(Vec::from_iter(files));
    }

    /// The members that code has given to a function or a prototype.
    fn members_set_on(&mut self, value: Id) -> Vec<(Literal, Id)> {
        let identity = self.run.graph[value].identity;
        let mut set = Vec::from_iter(
            self.parts
                .iter()
                .filter(|(place, _)| place.0 == identity)
                .filter_map(|(place, part)| Some((part.1?, place.1.clone()))),
        );
        set.sort_by_key(|member| member.0);
        let written = self.as_object(value).map(|(_, object)| object.fields.clone()).unwrap_or_default();
        set.into_iter().map(|(slot, key)| (key, self.read(slot))).chain(written).collect()
    }

    fn use_methods(&mut self, this: Id, class: usize, are_static: bool, depth: usize) {
        let wanted = |it: &Function| {
            !it.private && it.kind == if are_static { FunctionKind::Static } else { FunctionKind::Method }
        };
        for class in self.ancestry(class) {
            for method in self.own_methods(class, wanted) {
                let name = method.function.name.clone().unwrap_or_default();
                let function = self.run.graph.add(Kind::Function(method.into()), None);
                self.use_export(function, &name, Some(this), depth + 1);
            }
        }
    }

    fn use_function(
        &mut self,
        function: Id,
        closure: &Closure<'a>,
        name: &Name,
        this: Option<Id>,
        depth: usize,
    ) {
        let site = Site { unit: closure.unit, span: closure.function.span };
        let own = closure.unit.name_of(closure.function).unwrap_or(name);
        // `var extend = module.exports = function` goes by each name before it.
        let line = closure.unit.source.before(site.span).rsplit('\n').next().unwrap_or_default();
        let assigned = Vec::from_iter(
            line.rsplit('=')
                .skip(1)
                .filter_map(|target| target.split_whitespace().next_back())
                .map(Name::from),
        );
        let names = Vec::from_iter([name, own].into_iter().chain(&assigned));
        let constructs = this.is_none_or(|_| name.starts_with(char::is_uppercase))
            && closure.unit.source.text.contains(&format!("{own}.prototype"));
        for (key, member) in self.members_set_on(function) {
            if let Literal::Text(key) = key
                && &*key != "prototype"
            {
                self.use_export(member, &key, Some(function), depth + 1);
            }
        }
        let call = Call { constructs, ..self.users_call(closure.function, &names, site) };
        let result = self.call(function, this, &call);
        self.run_postponed();
        if self.state.live && (constructs || this.is_none() || depth < 2) && self.run.graph[result].structural
        {
            self.use_export(result, name, None, depth + 1);
        }
    }

    /// Input goes to the entry points that the finding names, or if it names none, to every function.
    fn users_call(&mut self, function: &Function, names: &[&Name], site: Site<'a>) -> Call<'a> {
        let mut argument = |name: &str, span| match names.iter().find(|name| self.is_entry_point(name)) {
            Some(entry) => {
                let condition =
                    format!("`{entry}` is given untrusted input, as the finding's entry points say");
                self.run.graph.add(Kind::source(name, true, condition), Some(Site { span, ..site }))
            }
            None if self.plan.entry_points.is_empty() => {
                self.users_argument(names[0], name, Site { span, ..site })
            }
            None => self.run.graph.unknown("an argument of the library's user", Vec::new(), site),
        };
        let positional = function.parameters.iter().map(|it| argument(it.name(), it.target.span)).collect();
        let rest = site.text().contains("arguments").then(|| argument("arguments", site.span));
        Call { rest, ..Call::with(site, positional) }
    }
}
