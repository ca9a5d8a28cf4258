//! Calls of the project's own functions and methods.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{ClassId, Closure, Declared, Form, Id, Kind, Limit, Object, UNSET},
};
use crate::{
    ir::{ClassKind, FunctionKind, Literal, Name, Node, Op, Over},
    language::{Language, is_word_break},
    models::Path,
    project::Site,
};

const MOST_CALLEES: usize = 8;

impl<'a> Machine<'a, '_> {
    pub(super) fn call_node(
        &mut self,
        callee: &'a Node,
        arguments: &'a [Node],
        constructs: bool,
        site: Site<'a>,
    ) -> Id {
        let callee_site = self.site(callee.span);
        let (receiver, name) = match &callee.op {
            Op::Member(base, name) if !(constructs && self.language == Language::Java) => {
                (Some(self.eval(base)), Some(name))
            }
            Op::Name(name) if self.language == Language::Java && !constructs => {
                (self.implicit_receiver(name, callee_site), Some(name))
            }
            _ => (None, None),
        };
        let function = if receiver.is_none() { self.eval(callee) } else { UNSET };
        let call = self.arguments(arguments, constructs, site);
        if !self.state.live {
            return UNSET;
        }
        self.run.reached |= self.setting_up == 0 && self.plan.outermost().site == site;
        if self.is_in_goroutine(site) && self.plan.route.iter().any(|on_route| on_route.site == site) {
            let later = self.run.graph.unknown("what another goroutine writes", Vec::new(), site);
            self.taint_objects(receiver, &call, later);
        }
        if self.probe_call(receiver.unwrap_or(function), name, &call) {
            return self.run.graph.unknown("the call that is followed", Vec::new(), site);
        }
        if call.keyword("file").is_some() {
            self.release_arguments(None, &call, &super::Fate::Unknown);
        }
        if let Op::Index(base, key) = &callee.op {
            self.hit_dispatch(base, key, site);
        }
        if let Some(result) = self.added_model(callee, receiver, &call) {
            return result;
        }
        let (hits, invoked) = (self.run.hits.len(), self.run.invoked.len());
        let result = match (&callee.op, receiver.zip(name)) {
            (Op::Member(base, _), Some((this, name))) if matches!(base.op, Op::Super) => {
                self.call_super(this, Some(name), &call)
            }
            (Op::Super, _) => self.call_super(function, None, &call),
            (Op::This, _) if self.language == Language::Java => {
                self.call_constructor(self.class_here(), function, &call)
            }
            (_, Some((receiver, name))) => self.call_method(receiver, name, &call),
            _ => self.call(function, None, &call),
        };
        let was_resolved = self.run.invoked.len() > invoked || self.run.hits.len() > hits;
        self.assumed_call(&call, result, was_resolved).unwrap_or(result)
    }

    fn is_in_goroutine(&self, site: Site<'a>) -> bool {
        let mut starts = site.unit.around(site.span).map(|outer| outer.function.span).chain([site.span]);
        self.language == Language::Go && starts.any(|span| site.unit.source.before(span).ends_with("go "))
    }

    /// What a bare method name is called on in Java: a class around it, or else the library's base.
    fn implicit_receiver(&mut self, name: &Name, site: Site<'a>) -> Option<Id> {
        let scopes: Vec<_> = self.chain(self.frame.scope).collect();
        let owner = scopes.into_iter().find_map(|scope| self.owner_of(scope, name, true, site));
        let is_imported =
            site.unit.index.imports.iter().any(|import| import.rsplit('.').next() == Some(name));
        owner.or_else(|| (!is_imported).then(|| self.this(site)))
    }

    fn arguments(&mut self, nodes: &'a [Node], constructs: bool, site: Site<'a>) -> Call<'a> {
        let mut call = Call { constructs, ..Call::with(site, Vec::new()) };
        let mut unplaced = Vec::new();
        for node in nodes {
            let (value, site) = (self.eval(node), self.site(node.span));
            match &node.op {
                Op::Pair(key, _) => match &key.op {
                    Op::Literal(Literal::Text(name)) => call.keywords.push((name.clone(), value)),
                    _ => {
                        let mut options = Object::of(Form::Map);
                        self.extend_with(&mut options, value, site);
                        let named = options.fields.into_iter().filter_map(|(key, value)| {
                            if let Literal::Text(name) = key { Some((name, value)) } else { None }
                        });
                        call.keywords.extend(named);
                        unplaced.extend(options.rest);
                    }
                },
                Op::Spread(_) => {
                    let list = self.items_of(value, Over::Items, site);
                    if unplaced.is_empty() { &mut call.positional } else { &mut unplaced }.extend(list.items);
                    unplaced.extend(list.rest);
                }
                _ if unplaced.is_empty() => call.positional.push(value),
                _ => unplaced.push(value),
            }
        }
        call.rest = Some(self.run.graph.choice(unplaced)).filter(|&rest| rest != UNSET);
        call
    }

    /// The alternatives of `value` to dispatch on: each of the program's own, and the rest as one.
    fn targets(&self, value: Id) -> Vec<Id> {
        let graph = &self.run.graph;
        if !graph[value].structural {
            return vec![value];
        }
        let (mut own, others): (Vec<Id>, Vec<Id>) =
            graph.alternatives(value).into_iter().partition(|&each| graph[each].structural);
        own.extend(
            others
                .into_iter()
                .filter(|&each| !graph.is_null(each) && !matches!(graph[each].kind, Kind::Trusted)),
        );
        own
    }

    fn dispatch(&mut self, value: Id, call: &Call<'a>, mut each: impl FnMut(&mut Self, Id) -> Id) -> Id {
        match self.targets(value) {
            only if only.len() == 1 => {
                let target = if self.run.graph.core(value) == only[0] {
                    value
                } else {
                    self.shared_like(value, only[0])
                };
                each(self, target)
            }
            targets if targets.is_empty() || targets.len() > MOST_CALLEES => {
                let graph = &self.run.graph;
                let is_on_route = |&it: &Id| matches!(&graph[it].kind, Kind::Function(it) if self.is_on_route(Site { unit: it.unit, span: it.function.span }));
                if targets.iter().any(is_on_route) || self.is_on_route(call.site) {
                    self.run.imprecise = Some("a call has too many possible targets");
                }
                targets.into_iter().for_each(|target| self.may_run_unseen(target));
                let result = self.unknown_call(&Path::variable(call.callee()), Some(value), call);
                self.note_opaque_call(call.callee(), None, result, call);
                result
            }
            targets => self.branches(targets, |machine, target| {
                let target = machine.shared_like(value, target);
                each(machine, target)
            }),
        }
    }

    pub(super) fn call(&mut self, callee: Id, this: Option<Id>, call: &Call<'a>) -> Id {
        if !self.spend(1) {
            return UNSET;
        }
        self.dispatch(callee, call, |machine, callee| {
            match machine.run.graph[machine.run.graph.core(callee)].kind.clone() {
                Kind::Function(closure) if call.constructs => machine.construct_with(callee, &closure, call),
                Kind::Function(closure) => {
                    machine.invoke(&Closure { this: closure.this.or(this), ..(*closure).clone() }, call)
                }
                Kind::Class(class) => machine.construct(class, call),
                Kind::Resolver(id) if machine.routing.is_next(id) => {
                    if call
                        .all()
                        .into_iter()
                        .all(|error| machine.run.graph.truth(error) != Some(true) && !machine.is_error(error))
                    {
                        machine.may_go_on(callee);
                    }
                    UNSET
                }
                Kind::Resolver(id) => {
                    machine.change(id, |results| results.rest.extend(call.at(0)));
                    UNSET
                }
                Kind::Object { .. } if machine.language == Language::Python => {
                    machine.call_method(callee, &"__call__".into(), call)
                }
                Kind::Pending(file, _) => machine.pending_after(&file, Some(callee), call),
                kind => {
                    let receiver = if let Kind::Part(base) = kind { Some(base) } else { this };
                    let path = machine.run.graph[callee]
                        .path
                        .clone()
                        .unwrap_or_else(|| Path::variable("a function"));
                    machine.library_call(&path, receiver, call)
                }
            }
        })
    }

    /// JavaScript's `new` on a plain function.
    fn construct_with(&mut self, callee: Id, closure: &Closure<'a>, call: &Call<'a>) -> Id {
        let prototype = self.member(callee, &Literal::Text("prototype".into()), call.site);
        let instance =
            self.allocate(Object { inherits: Some(prototype), ..Object::of(Form::Map) }, call.site);
        let returned = self.invoke(
            &Closure { this: Some(instance), ..closure.clone() },
            &Call { constructs: false, ..call.clone() },
        );
        let is_pending = matches!(self.run.graph[returned].kind, Kind::Pending(..));
        if is_pending || self.run.graph[returned].structural { returned } else { instance }
    }

    pub(super) fn call_method(&mut self, receiver: Id, name: &Name, call: &Call<'a>) -> Id {
        if let Some(own) = self.redefinition(receiver, name) {
            return self.call(own, None, call);
        }
        // `Array.prototype.slice.call(arguments)` and its like.
        if &**name == "call"
            && call.site.text().contains("slice.call(")
            && !self.is_callable(receiver)
            && let [list, rest @ ..] = &call.positional[..]
        {
            return self.slice(*list, [rest.first().copied(), rest.get(1).copied()], call.site);
        }
        match (self.language, &**name, &call.positional[..]) {
            (Language::Java, "retainAll" | "removeIf" | "removeAll" | "replaceAll", &[by]) => {
                self.checked_by(by, Limit::Checked, [receiver].into_iter())
            }
            (Language::Go, "String", []) if self.has_fields_set(receiver) => {
                return self.doubted(
                    receiver,
                    "it is in one part of a URL, whose other parts are set apart",
                    call.site,
                );
            }
            _ => {}
        }
        let key = Literal::Text(name.clone());
        self.dispatch(receiver, call, |machine, receiver| {
            match machine.run.graph[machine.run.graph.core(receiver)].kind.clone() {
                Kind::Pointer(slot) => machine.call_method(machine.read(slot), name, call),
                Kind::Object { id, .. } => machine.call_on_object(receiver, id, name, call),
                Kind::Class(class) => machine.call_static(receiver, class, name, call),
                Kind::Function(closure)
                    if !machine.parts.contains_key(&(machine.run.graph[receiver].identity, key.clone())) =>
                {
                    machine.call_through(receiver, &closure, name, call)
                }
                Kind::Import(specifier, from) => {
                    match machine.imported_member(&specifier, from, name, call.site) {
                        Some(function) => machine.call(function, None, call),
                        None => machine.library_call(
                            &Path::below(machine.run.graph[receiver].path.clone(), name),
                            None,
                            call,
                        ),
                    }
                }
                _ => machine.call_on_opaque(receiver, name, call),
            }
        })
    }

    /// Whether it is a library's struct, and the program has given its fields values.
    fn has_fields_set(&mut self, value: Id) -> bool {
        let is_own = self.class_of_instance(value).is_some();
        let is_literal =
            self.as_object(value).is_some_and(|(_, it)| it.form == Form::Map && !it.fields.is_empty());
        !is_own && (is_literal || self.overwritten.contains(&self.run.graph[value].identity))
    }

    /// `f.call`, `f.apply` and `f.bind`, and the one method of a Java lambda.
    fn call_through(&mut self, function: Id, closure: &Closure<'a>, name: &str, call: &Call<'a>) -> Id {
        let (this, rest) = (call.at(0), call.positional.get(1..).unwrap_or_default());
        match (self.language, name) {
            (Language::JavaScript, "call") => {
                self.call(function, this, &Call { positional: rest.into(), ..call.clone() })
            }
            (Language::JavaScript, "apply") => {
                let list =
                    rest.first().map(|&list| self.items_of(list, Over::Items, call.site)).unwrap_or_default();
                let rest = Some(self.run.graph.choice(list.rest)).filter(|&rest| rest != UNSET);
                self.call(function, this, &Call { positional: list.items, rest, ..call.clone() })
            }
            (Language::JavaScript, "bind") if rest.is_empty() => self
                .run
                .graph
                .add(Kind::Function(Rc::new(Closure { this, ..closure.clone() })), Some(call.site)),
            (Language::Java | Language::Go, _) if !matches!(name, "andThen" | "compose") => {
                self.call(function, None, call)
            }
            _ => self.unknown_call(&Path::variable(name), Some(function), call),
        }
    }

    fn call_on_object(&mut self, receiver: Id, id: usize, name: &Name, call: &Call<'a>) -> Id {
        let (object, key) = (self.object(id), Literal::Text(name.clone()));
        let is_dictionary = object.form == Form::Map
            && self.language != Language::JavaScript
            && self.rules.container(name).is_some();
        if object.field(&key).is_some() && self.language != Language::Java && !is_dictionary {
            let function = self.member(receiver, &key, call.site);
            return self.call(function, Some(receiver), call);
        }
        if let Form::Instance(class) = object.form {
            if self.language == Language::Go
                && self.methods(class, name).first().is_none_or(|method| method.class != Some(class))
                && let Some(embedded) = self.embedded_with(&object, class, name)
            {
                return self.call_method(embedded, name, call);
            }
            let methods = self.methods(class, name);
            if let Some(result) = self.accessor(receiver, class, name, &methods, call) {
                return result;
            }
            if !methods.is_empty() {
                return self.invoke_overload(methods, Some(receiver), call);
            }
            if let Some(function) = self.static_field(class, name, call.site) {
                return self.call(function, Some(receiver), call);
            }
            // A thread runs its own `run`.
            if &**name == "start" && !self.methods(class, "run").is_empty() {
                return self.call_method(receiver, &"run".into(), call);
            }
        }
        if let Some(inherited) = object.inherits {
            let function = self.member(inherited, &key, call.site);
            return match self.run.graph[self.run.graph.core(function)].kind {
                Kind::Function(_) => self.call(function, Some(receiver), call),
                _ => self.call_method(inherited, name, call),
            };
        }
        // What `export *` or a spread brought in from a file that is not entered.
        let graph = &self.run.graph;
        let mut sources = object.rest.iter().flat_map(|&rest| graph[rest].kind.inputs());
        if let Some(Kind::Pending(file, _)) = sources
            .find(|&&each| matches!(graph[each].kind, Kind::Pending(..)))
            .map(|&each| graph[each].kind.clone())
            && self.rules.container(name).is_none()
        {
            return self.pending(&file, None, call);
        }
        self.library_call(&Path::below(self.run.graph[receiver].path.clone(), name), Some(receiver), call)
    }

    /// A Java getter or setter that only reads or writes its field, or that an annotation writes.
    fn accessor(
        &mut self,
        receiver: Id,
        class: ClassId,
        name: &str,
        methods: &[Closure<'a>],
        call: &Call<'a>,
    ) -> Option<Id> {
        let property = ["get", "is", "set"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()));
        let field = property.map_or(name.into(), |rest| rest[..1].to_lowercase() + &rest[1..]);
        let (_, field) = self.field_declaration(class, &field).filter(|_| self.language == Language::Java)?;
        let is_plain = |method: &Closure<'a>| {
            let body = method.function.body.as_ref().map_or("", |body| method.unit.source.at(body.span));
            let words: Vec<_> =
                body.split(is_word_break).filter(|word| !matches!(*word, "" | "this")).collect();
            words == ["return", &field.name]
        };
        match (call.positional.as_slice(), methods) {
            ([], []) => Some(self.member(receiver, &Literal::Text(field.name.clone()), call.site)),
            ([], [only]) if is_plain(only) => {
                Some(self.member(receiver, &Literal::Text(field.name.clone()), call.site))
            }
            (&[value], []) => {
                let key = self.run.graph.literal(Literal::Text(field.name.clone()), call.site);
                self.store(receiver, key, value, call.site);
                Some(receiver)
            }
            _ => None,
        }
    }

    fn call_static(&mut self, receiver: Id, class: ClassId, name: &Name, call: &Call<'a>) -> Id {
        let methods = self.methods(class, name);
        match methods.first().map(|method| method.function.kind) {
            Some(FunctionKind::Static) => self.invoke_overload(methods, Some(receiver), call),
            // `Class.method(instance, ...)`.
            Some(_) if !call.positional.is_empty() => self.invoke_overload(
                methods,
                call.at(0),
                &Call { positional: call.positional[1..].into(), ..call.clone() },
            ),
            _ if &**name == "__init__" && !call.positional.is_empty() => self.call_constructor(
                Some(class),
                call.positional[0],
                &Call { positional: call.positional[1..].into(), ..call.clone() },
            ),
            _ if self.classes[class].class.kind == ClassKind::Enum => {
                // `valueOf` throws for any other name.
                let constant = self.run.graph.add(Kind::Trusted, Some(call.site));
                self.checked_by(constant, Limit::Checked, call.all().into_iter());
                constant
            }
            _ => match self.static_member(class, name, call.site) {
                Some(function) => self.call(function, None, call),
                None if self.is_row_method(name) && self.table_of(receiver).is_some() => {
                    let rows = self.manager(receiver, &"objects".into(), call.site);
                    self.library_call(&Path::below(None, name), rows, call)
                }
                None => match self.foreign_base(class) {
                    Some(base) => self.call_method(base, name, call),
                    None => self.library_call(
                        &Path::below(Some(Path::variable(&self.classes[class].class.name)), name),
                        None,
                        call,
                    ),
                },
            },
        }
    }

    fn call_on_opaque(&mut self, receiver: Id, name: &Name, call: &Call<'a>) -> Id {
        let key = Literal::Text(name.clone());
        if self
            .parts
            .get(&(self.run.graph[receiver].identity, key.clone()))
            .is_some_and(|part| part.1.is_some())
        {
            let function = self.member(receiver, &key, call.site);
            return self.call(function, Some(receiver), call);
        }
        let declared = self.run.graph[receiver].declared;
        let of_type = declared.and_then(|declared| self.type_value(declared));
        let of_type = of_type.or_else(|| self.class_of_rows(receiver)).or_else(|| self.made_as(receiver));
        let made = of_type.filter(|&made| {
            declared.is_none()
                && matches!(self.run.graph[self.run.graph.core(made)].kind, Kind::Library | Kind::Import(..))
        });
        let named = made.unwrap_or(receiver);
        if let Some(class) = of_type.and_then(|of_type| self.as_class(of_type))
            && let Some(result) = self.call_declared(receiver, class, name, call)
        {
            return result;
        }
        let base =
            of_type.and_then(|of_type| self.as_class(of_type)).and_then(|class| self.foreign_base(class));
        let candidates =
            [Some(receiver).filter(|_| declared.is_none() || !self.language.is_typed()), of_type, base];
        for candidate in candidates
            .into_iter()
            .flatten()
            .flat_map(|candidate| self.run.graph.alternatives(candidate))
            .collect::<Vec<_>>()
        {
            if let Kind::Pending(file, _) = self.run.graph[candidate].kind.clone() {
                return self.pending_after(&file, Some(receiver), call);
            }
        }
        self.library_call(&Path::below(self.run.graph[named].path.clone(), name), Some(receiver), call)
    }

    /// A method of an instance of which only the declared class is known.
    fn call_declared(&mut self, receiver: Id, class: ClassId, name: &Name, call: &Call<'a>) -> Option<Id> {
        let mut methods = self.methods(class, name);
        if let Some(result) = self.accessor(receiver, class, name, &methods, call) {
            return Some(result);
        }
        if methods.is_empty() && self.classes[class].class.kind != ClassKind::Interface {
            self.field_declaration(class, name).filter(|_| self.language != Language::Java)?;
            let function = self.member(receiver, &Literal::Text(name.clone()), call.site);
            return Some(self.call(function, Some(receiver), call));
        }
        let is_fixed = matches!(self.run.graph[receiver].declared, Some(Declared::Exactly(_)))
            || methods.first().is_some_and(|method| {
                method.function.private || method.function.kind == FunctionKind::Static
            });
        let overriders = if is_fixed { Some(Vec::new()) } else { self.overriders(class, name) };
        methods.retain(|method| method.function.body.is_some());
        let mut groups: Vec<Vec<Closure<'a>>> = Vec::from_iter((!methods.is_empty()).then_some(methods));
        groups.extend(
            overriders.as_deref().unwrap_or_default().chunk_by(|a, b| a.class == b.class).map(Vec::from),
        );
        if groups.is_empty() {
            return self.call_mapper(class, name, call);
        }
        if groups.len() > MOST_CALLEES {
            return None;
        }
        let is_chosen = |it: &Closure<'a>| {
            let marks = it.class.map_or(&[][..], |class| &self.classes[class].class.annotations);
            marks
                .iter()
                .any(|mark| matches!(&**mark, "Primary" | "Profile") || mark.starts_with("Conditional"))
        };
        let has_rivals = groups.len() > 1 && groups.iter().flatten().any(is_chosen);
        let mut result = self
            .branches(groups, |machine, overloads| machine.invoke_overload(overloads, Some(receiver), call));
        if has_rivals && !self.run.graph[result].structural {
            result = self.doubted(result, "another bean may be the one that is injected", call.site);
        }
        let unseen = overriders
            .is_none()
            .then(|| self.run.graph.unknown(format!("an override of `{name}`"), Vec::new(), call.site));
        let declared = self.classes[class].class;
        let may_be_lambda = self.language == Language::Java
            && !is_fixed
            && declared.kind == ClassKind::Interface
            && declared.methods.len() == 1;
        let through_lambda = may_be_lambda.then(|| {
            // One that a caller passes may give anything.
            let is_passed = matches!(self.run.graph[self.run.graph.core(receiver)].kind, Kind::Parameter);
            let own = is_passed.then(|| self.run.graph.unknown("a lambda", Vec::new(), call.site));
            let given = self.run.graph.choice(call.all().into_iter().chain(own).collect());
            self.doubted(given, "only a lambda for the interface could pass it on", call.site)
        });
        Some(self.run.graph.choice([result].into_iter().chain(unseen).chain(through_lambda).collect()))
    }

    fn class_here(&self) -> Option<ClassId> {
        self.chain(self.frame.scope).find_map(|scope| self.scopes[scope].class)
    }

    fn call_super(&mut self, this: Id, method: Option<&Name>, call: &Call<'a>) -> Id {
        let Some(class) = self.class_here() else {
            return self.unknown_call(&Path::variable("super"), None, call);
        };
        let parent = self.ancestry(class).get(1).copied();
        let Some(name) = method.filter(|name| &***name != "__init__") else {
            if parent.is_none() {
                self.inherit(this, class, call);
            }
            return self.call_constructor(parent, this, call);
        };
        match parent.map(|parent| self.methods(parent, name)).filter(|methods| !methods.is_empty()) {
            Some(methods) => self.invoke_overload(methods, Some(this), call),
            None => {
                let base = self.foreign_base(class).unwrap_or(UNSET);
                self.call_on_opaque(base, name, call)
            }
        }
    }

    fn call_constructor(&mut self, class: Option<ClassId>, this: Id, call: &Call<'a>) -> Id {
        let line = class.map(|class| self.ancestry(class)).unwrap_or_default();
        self.constructors(&line).map_or(UNSET, |overloads| self.invoke_overload(overloads, Some(this), call))
    }
}
