//! Classes: their methods, fields, bases and instances.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{
    Call, Machine,
    value::{ClassId, Closure, Declared, Form, Hop, Id, Kind, Object, ScopeId, Slot, UNSET},
};
use crate::{
    ir::{Class, ClassKind, Field, Function, FunctionKind, Literal, Name, Unit},
    language::Language,
    models::Path,
    project::Site,
};

const MOST_ANCESTORS: usize = 16;

pub(super) struct ClassValue<'a> {
    pub class: &'a Class,
    pub unit: &'a Unit,
    /// The scope that its methods close over.
    pub scope: ScopeId,
    pub value: Id,
    bases: Option<Vec<Id>>,
    pub statics: FxHashMap<Name, Slot>,
    /// The stand-in for an instance that was made elsewhere.
    pub instance: Option<Id>,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn define_class(&mut self, class: &'a Class, parent: ScopeId) -> Id {
        let (id, unit) = (self.classes.len(), self.scopes[parent].unit);
        let scope = self.open_scope(Some(parent), false);
        (self.scopes[scope].class, self.scopes[scope].unit) = (Some(id), unit);
        let value = self.run.graph.add(Kind::Class(id), Some(Site { unit, span: class.span }));
        self.classes.push(ClassValue {
            class,
            unit,
            scope,
            value,
            bases: None,
            statics: FxHashMap::default(),
            instance: None,
        });
        self.defined.insert((&unit.path, class.span), value);
        value
    }

    pub(super) fn as_class(&self, value: Id) -> Option<ClassId> {
        if let Kind::Class(class) = self.run.graph[self.run.graph.core(value)].kind {
            Some(class)
        } else {
            None
        }
    }

    /// The value of a class of `unit`, whether or not the run has come to its definition.
    pub(super) fn class_value(&mut self, unit: &'a Unit, class: &'a Class) -> Option<ClassId> {
        let module = self.module(unit);
        self.slot_in_scope(module, &class.name);
        if let Some(&known) = self.defined.get(&(unit.path.as_str(), class.span)) {
            return self.as_class(known);
        }
        let outer = unit
            .index
            .classes
            .iter()
            .find(|outer| outer.classes.iter().any(|inner| inner.span == class.span));
        let parent = outer
            .and_then(|outer| self.class_value(unit, outer))
            .map_or(module, |outer| self.classes[outer].scope);
        let value = self.define_class(class, parent);
        self.as_class(value)
    }

    pub(super) fn bases(&mut self, class: ClassId) -> Vec<Id> {
        if self.classes[class].bases.is_none() {
            self.classes[class].bases = Some(Vec::new());
            let (declared, scope) = (self.classes[class].class, self.classes[class].scope);
            let bases = self.within(self.scopes[scope].parent.unwrap_or(scope), |machine| {
                machine.eval_all(&declared.bases)
            });
            self.classes[class].bases = Some(bases);
        }
        self.classes[class].bases.clone().unwrap_or_default()
    }

    /// The class, and then all of the project's that it derives from.
    pub(super) fn ancestry(&mut self, class: ClassId) -> Vec<ClassId> {
        let mut line = vec![class];
        for index in 0..MOST_ANCESTORS {
            let Some(&next) = line.get(index) else { break };
            let bases: Vec<_> = self
                .bases(next)
                .into_iter()
                .filter_map(|base| self.as_class(base))
                .filter(|base| !line.contains(base))
                .collect();
            line.extend(bases);
        }
        line
    }

    /// The first base that is a library's, or that lies in a file not yet entered.
    pub(super) fn foreign_base(&mut self, class: ClassId) -> Option<Id> {
        let bases: Vec<Id> = self.ancestry(class).into_iter().flat_map(|each| self.bases(each)).collect();
        let is_root = |base: Id| {
            self.run.graph[base]
                .path
                .as_ref()
                .is_some_and(|path| matches!(&*path.segment, "object" | "Object" | "ABC"))
        };
        bases.into_iter().find(|&base| self.as_class(base).is_none() && !is_root(base))
    }

    pub(super) fn own_methods(
        &mut self,
        class: ClassId,
        wanted: impl Fn(&Function) -> bool,
    ) -> Vec<Closure<'a>> {
        let ClassValue { class: declared, unit, scope, .. } = self.classes[class];
        let methods = declared.methods.iter().filter(|method| wanted(method));
        methods.map(|function| Closure { function, unit, scope, this: None, class: Some(class) }).collect()
    }

    /// The overloads of the nearest class that has the method. Go's are written outside their type.
    pub(super) fn methods(&mut self, class: ClassId, name: &str) -> Vec<Closure<'a>> {
        let mut found: Vec<Closure<'a>> = Vec::new();
        for class in self.ancestry(class) {
            let mut own = self.own_methods(class, |method| {
                method.name.as_deref() == Some(name) && method.kind != FunctionKind::Constructor
            });
            if self.language == Language::Go {
                let (of, folder) = (&self.classes[class].class.name, self.classes[class].unit.folder());
                for unit in self.go_files(folder, name) {
                    let methods = unit.index.functions.iter().map(|outline| &*outline.function);
                    for function in methods.filter(|method| {
                        method.name.as_deref() == Some(name)
                            && method.receiver_type.as_ref().is_some_and(|it| it.name == *of)
                    }) {
                        own.push(Closure {
                            function,
                            unit,
                            scope: self.module(unit),
                            this: None,
                            class: Some(class),
                        });
                    }
                }
            }
            // Only Java overloads, and there a base may have other parameters.
            own.retain(|method| !found.iter().any(|nearer| overrides(nearer.function, method.function)));
            found.extend(own);
            if self.language != Language::Java && !found.is_empty() {
                break;
            }
        }
        found
    }

    pub(super) fn field_declaration(&mut self, class: ClassId, name: &str) -> Option<(ClassId, &'a Field)> {
        self.ancestry(class).into_iter().find_map(|class| {
            Some((class, self.classes[class].class.fields.iter().find(|field| *field.name == *name)?))
        })
    }

    /// In Java, the instance or class that gives a bare name its meaning in `scope`.
    pub(super) fn owner_of(
        &mut self,
        scope: ScopeId,
        name: &str,
        is_call: bool,
        site: Site<'a>,
    ) -> Option<Id> {
        let class = self.scopes[scope]
            .class
            .filter(|&class| self.language == Language::Java && self.classes[class].scope == scope)?;
        let is_static = match is_call {
            true => {
                self.methods(class, name).first().map(|method| method.function.kind == FunctionKind::Static)
            }
            false => self
                .field_declaration(class, name)
                .map(|(_, field)| field.is_static)
                .or_else(|| self.nested_class(class, name).map(|_| true)),
        };
        if is_static? {
            return Some(self.classes[class].value);
        }
        Some(self.instance_of(class, site))
    }

    /// The instance of an outer class is the one that the calls so far have come through.
    pub(super) fn instance_of(&mut self, class: ClassId, site: Site<'a>) -> Id {
        let scopes: Vec<ScopeId> = self
            .chain(self.frame.scope)
            .chain(self.outer_frames.iter().rev().flat_map(|frame| self.chain(frame.scope)))
            .collect();
        let this = scopes
            .into_iter()
            .find_map(|scope| self.scopes[scope].this.filter(|_| self.scopes[scope].class == Some(class)));
        let is_own = self
            .chain(self.frame.scope)
            .any(|scope| self.scopes[scope].this.is_some() && self.scopes[scope].class == Some(class));
        if !is_own
            && self
                .scopes
                .iter()
                .filter(|scope| scope.class == Some(class) && scope.this.is_some())
                .any(|scope| scope.this != this)
        {
            self.run.imprecise = Some("the outer instance of an inner class is not known");
        }
        this.unwrap_or_else(|| self.stand_in(class, site))
    }

    pub(super) fn nested_class(&mut self, class: ClassId, name: &str) -> Option<ClassId> {
        let ClassValue { class: declared, unit, .. } = self.classes[class];
        self.class_value(unit, declared.classes.iter().find(|inner| *inner.name == *name)?)
    }

    /// An instance of which only the class is known.
    pub(super) fn stand_in(&mut self, class: ClassId, site: Site<'a>) -> Id {
        if let Some(instance) = self.classes[class].instance {
            return instance;
        }
        let base = self.foreign_base(class).and_then(|base| self.run.graph[base].path.clone());
        let path = Rc::new(Path {
            segment: self.classes[class].class.name.clone(),
            parent: None,
            also: base,
            rooted: false,
            is_variable: false,
        });
        let instance = self.run.graph.named(Kind::Parameter, site, path);
        self.run.graph.edit(instance).declared = Some(Declared::Class(class));
        self.classes[class].instance = Some(instance);
        instance
    }

    pub(super) fn this(&mut self, site: Site<'a>) -> Id {
        let this = self.chain(self.frame.scope).find_map(|scope| self.scopes[scope].this);
        this.unwrap_or_else(|| self.run.graph.named(Kind::Parameter, site, Path::variable("this")))
    }

    pub(super) fn class_declared(&mut self, declared: Declared<'a>) -> Option<ClassId> {
        let value = self.type_value(declared)?;
        self.as_class(value)
    }

    /// What the name of a declared type stands for.
    pub(super) fn type_value(&mut self, declared: Declared<'a>) -> Option<Id> {
        let (written, unit) = match declared {
            Declared::Class(class) | Declared::Exactly(class) => return Some(self.classes[class].value),
            Declared::Type(written, _) if !written.name.starts_with(char::is_alphabetic) => return None,
            Declared::Type(written, _)
                if matches!(
                    &*written.name,
                    "String" | "Object" | "string" | "map" | "struct" | "chan" | "any"
                ) =>
            {
                return None;
            }
            Declared::Type(written, unit) => (written, unit),
        };
        if let Some(class) = unit.index.classes.iter().find(|class| class.name == written.name) {
            return self.class_value(unit, class).map(|class| self.classes[class].value);
        }
        self.dotted(unit, &written.name)
    }

    /// A method as read from `instance`, or what a getter gives.
    pub(super) fn bound_method(
        &mut self,
        instance: Id,
        class: ClassId,
        name: &str,
        site: Site<'a>,
    ) -> Option<Id> {
        let method = self
            .methods(class, name)
            .into_iter()
            .find(|method| method.function.kind != FunctionKind::Setter)?;
        let method = Closure { this: Some(instance), ..method };
        Some(match method.function.kind {
            FunctionKind::Getter => self.invoke(&method, &Call::with(site, Vec::new())),
            _ => self.run.graph.add(Kind::Function(method.into()), Some(site)),
        })
    }

    pub(super) fn setter(&mut self, instance: Id, name: &str) -> Option<Closure<'a>> {
        let Form::Instance(class) = self.as_object(instance).filter(|_| !self.language.is_typed())?.1.form
        else {
            return None;
        };
        let setter = self
            .methods(class, name)
            .into_iter()
            .find(|method| method.function.kind == FunctionKind::Setter)?;
        Some(Closure { this: Some(instance), ..setter })
    }

    /// Those of the nearest class in `line` that has any.
    pub(super) fn constructors(&mut self, line: &[ClassId]) -> Option<Vec<Closure<'a>>> {
        line.iter()
            .map(|&class| self.own_methods(class, |method| method.kind == FunctionKind::Constructor))
            .find(|found| !found.is_empty())
    }

    /// A member of an instance that was made elsewhere, as its class declares it.
    pub(super) fn declared_member(
        &mut self,
        instance: Id,
        class: ClassId,
        name: &Name,
        site: Site<'a>,
    ) -> Option<Id> {
        let Some((owner, field)) = self.field_declaration(class, name) else {
            return self.bound_method(instance, class, name, site);
        };
        let unit = self.classes[owner].unit;
        let is_set = unit.index.writes.rebound.contains(name) || unit.index.writes.altered.contains_key(name);
        let is_input = self.run.graph.stems_from(instance, |value| matches!(value.kind, Kind::Source(_)));
        let is_set = is_set
            || self.language == Language::Python
                && self.program.is_filled_outside(unit, self.classes[owner].class);
        if field.is_static && (!is_set || self.language == Language::Java) {
            return self.static_field(class, name, site);
        }
        if self.classes[owner].class.kind == ClassKind::Enum
            && field.is_final
            && self.language == Language::Java
            && field.value.is_none()
        {
            return Some(self.run.graph.add(Kind::Trusted, Some(Site { unit, span: field.span })));
        }
        let has = |marks: &[Name], mark: &str| marks.iter().any(|it| &**it == mark);
        if self.language == Language::Java
            && (has(&field.annotations, "Value")
                || has(&self.classes[owner].class.annotations, "ConfigurationProperties"))
            && !unit.index.writes.inside.contains(name)
            && (!is_set || !has(&field.annotations, "Value"))
            && !self.program.calls_setter(&self.classes[owner].class.name, name)
        {
            return Some(self.setting(
                crate::models::Giver::Settings,
                Some(name.clone()),
                Path::variable(name),
                site,
            ));
        }
        let part = self.run.graph.named(
            Kind::Part(instance),
            site,
            Path::below(self.run.graph[instance].path.clone(), name),
        );
        let part = self.note_holder(part, instance, name);
        let part = self.as_field(part, class, name, site);
        if field.value.is_none() || is_input || self.outer_frames.len() > 40 {
            return Some(part);
        }
        let initial = self.settle(|machine| machine.initial_value(owner, field, Some(instance)));
        let is_fixed = field.is_final && !self.run.graph[initial].structural;
        let initial = if is_fixed { initial } else { self.shared(initial, name, unit) };
        // A setter that Lombok writes does not show in the file.
        let may_differ = !field.is_final && (is_set || !self.classes[owner].class.annotations.is_empty());
        Some(if may_differ && !self.run.graph[initial].structural {
            self.run.graph.choice(vec![initial, part])
        } else {
            initial
        })
    }

    pub(super) fn construct(&mut self, class: ClassId, call: &Call<'a>) -> Id {
        let (declared, line) = (self.classes[class].class, self.ancestry(class));
        if declared.kind == ClassKind::Alias {
            let value = call.at(0).unwrap_or(UNSET);
            let converted = self.run.graph.step(value, Hop::Silent, call.site);
            self.run.graph.edit(converted).declared = Some(Declared::Exactly(class));
            return converted;
        }
        let constructors = self.constructors(&line);
        if constructors.is_none()
            && let Some(form) = self.validating_form(class, call)
        {
            return form;
        }
        if let Some(unit) =
            constructors.as_ref().map(|found| found[0].unit).filter(|unit| self.entered(&unit.path).is_none())
        {
            let pending = self.pending(&unit.path, None, call);
            self.run.graph.edit(pending).declared = Some(Declared::Exactly(class));
            return pending;
        }
        let instance = self.allocate(Object::of(Form::Instance(class)), call.site);
        let id = self.object_count;
        let fields = line
            .iter()
            .rev()
            .flat_map(|&class| self.classes[class].class.fields.iter().map(move |field| (class, field)));
        let fields: Vec<_> = fields.filter(|(_, field)| !field.is_static).collect();
        for &(owner, field) in fields.iter().filter(|_| self.outer_frames.len() < 40).collect::<Vec<_>>() {
            let value = self.initial_value(owner, field, Some(instance));
            self.change(id, |object| object.set(Literal::Text(field.name.clone()), value));
        }

        match constructors {
            Some(overloads) => {
                self.inherit(instance, class, &Call::with(call.site, Vec::new()));
                self.invoke_overload(overloads, Some(instance), call);
            }
            // A record, or a constructor that an annotation writes.
            None if declared.kind == ClassKind::Record || self.foreign_base(class).is_none() => {
                for (index, (_, field)) in fields.iter().enumerate() {
                    if let Some(value) = call.keyword(&field.name).or(call.at(index)) {
                        self.change(id, |object| object.set(Literal::Text(field.name.clone()), value));
                    }
                }
                let finishing = self.methods(class, "__post_init__");
                if !finishing.is_empty() {
                    self.invoke_overload(finishing, Some(instance), &Call::with(call.site, Vec::new()));
                }
            }
            None => self.inherit(instance, class, call),
        }
        // An anonymous Java class does its constructing in a `{ ... }` block.
        for mut block in self.own_methods(class, |method| method.name.is_none() && declared.name.is_empty()) {
            block.this = Some(instance);
            self.invoke(&block, &Call::with(call.site, Vec::new()));
        }
        instance
    }

    /// Lets the library's base class construct its part of `instance`.
    pub(super) fn inherit(&mut self, instance: Id, class: ClassId, call: &Call<'a>) {
        let (Some(base), Some((id, _))) = (self.foreign_base(class), self.as_object(instance)) else {
            return;
        };
        let part = self.call(base, None, &Call { constructs: true, ..call.clone() });
        self.change(id, |object| object.inherits = Some(part));
    }
}

fn overrides(nearer: &Function, base: &Function) -> bool {
    let mut types = nearer
        .parameters
        .iter()
        .zip(&base.parameters)
        .filter_map(|(own, other)| own.declared.as_ref().zip(other.declared.as_ref()));
    // A name in capitals is a type variable.
    nearer.parameters.len() == base.parameters.len()
        && types.all(|(own, other)| {
            own.last_segment() == other.last_segment() || !other.name.contains(char::is_lowercase)
        })
}
