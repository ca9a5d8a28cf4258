//! Evaluates one node.

use std::rc::Rc;

use super::{
    Machine,
    value::{Change, Closure, Declared, Form, Hop, Id, Kind, Object, Question, UNSET},
};
use crate::{
    ir::{ClassKind, Function, Literal, Node, Op, Type},
    language::Language,
    models::Path,
    project::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn eval(&mut self, node: &'a Node) -> Id {
        if !self.spend(1) {
            return UNSET;
        }
        let site = self.site(node.span);
        self.run.reached |= self.setting_up == 0 && self.plan.outermost().site.contains(site);
        match &node.op {
            Op::Literal(literal) => self.run.graph.literal(literal.clone(), site),
            Op::Name(name) => self.look_up(name, site),
            Op::This | Op::Super => self.this(site),
            Op::Import(specifier) => self.import(specifier, site),
            Op::ImportAll(module) => self.import_all(module),
            Op::Member(base, name) => {
                let base = self.eval(base);
                if !self.language.is_typed()
                    && matches!(self.run.graph[self.run.graph.core(base)].kind, Kind::Part(_))
                {
                    self.may_throw(site);
                }
                self.member(base, &Literal::Text(name.clone()), site)
            }
            Op::Index(base, key) => {
                let (base, key) = (self.eval(base), self.eval(key));
                self.check_bounds(base, key, site);
                if !self.run.graph[base].structural || self.run.graph[key].constant.is_none() {
                    self.may_throw(site);
                }
                self.index(base, key, site)
            }
            Op::Slice(base, from, to) => {
                let base = self.eval(base);
                let bounds = [from, to].map(|bound| bound.as_ref().map(|bound| self.eval(bound)));
                self.slice(base, bounds, site)
            }
            Op::Call { callee, arguments, constructs } => {
                self.call_node(callee, arguments, *constructs, site)
            }
            Op::Binary(operator, left, right) => self.binary(*operator, left, right, site),
            Op::Not(operand) => {
                let operand = self.eval(operand);
                self.negated(operand, site)
            }
            Op::Concat(parts) => {
                let parts = self.eval_all(parts);
                self.joined(parts, site)
            }
            Op::List(items) => self.collection(Object::default(), items, site),
            Op::Map(entries) => self.collection(Object::of(Form::Map), entries, site),
            Op::Composite(declared, entries) => self.composite(declared, entries, site),
            Op::Function(function) => self.define(function, site),
            Op::Class(class) => self.define_class(class, self.frame.scope),
            Op::Assign { target, value, binding } => {
                let value = self.eval(value);
                self.assign(target, value, *binding, site);
                value
            }
            Op::Default(target, _) => self.declare_once(target),
            Op::Delete(target) => self.delete(target, site),
            Op::Typed(declared, value) => {
                let value = self.eval(value);
                self.typed(value, Declared::Type(declared, site.unit), site)
            }
            Op::AddressOf(target) => self.address_of(target, site),
            Op::Dereference(pointer) => {
                let pointer = self.eval(pointer);
                self.dereference(pointer)
            }
            Op::Inspect(operands) => {
                let operands = self.eval_all(operands);
                self.run.graph.test(operands, Question::Plain, site)
            }
            Op::TypeOf(operand) => {
                let operand = self.eval(operand);
                let (is_text, test) = (
                    self.run.graph.is_text(operand),
                    self.run.graph.test(vec![operand], Question::Plain, site),
                );
                self.run.graph.folded(test, is_text.then(|| Literal::Text("string".into())))
            }
            Op::Formatted(value, verb) => {
                let value = self.eval(value);
                self.shown(value, *verb, false, site)
            }
            Op::IsA(value, types) => {
                let value = self.eval(value);
                self.is_a(value, types, site)
            }
            Op::Pair(_, inner) | Op::Spread(inner) => self.eval(inner),
            Op::Unknown(parts) => {
                let parts = self.eval_all(parts);
                self.call_back(&parts, None, site);
                let parts =
                    parts.into_iter().map(|part| self.release(part, super::Fate::Unknown, site)).collect();
                self.run.graph.unknown("syntax that is not modelled", parts, site)
            }
            _ => self.execute(node, site),
        }
    }

    pub(super) fn eval_all(&mut self, nodes: &'a [Node]) -> Vec<Id> {
        nodes.iter().map(|node| self.eval(node)).collect()
    }

    fn define(&mut self, function: &'a Function, site: Site<'a>) -> Id {
        let closure = Closure { function, unit: site.unit, scope: self.frame.scope, this: None, class: None };
        let mut value = self.run.graph.add(Kind::Function(Rc::new(closure)), Some(site));
        self.defined.insert((&site.unit.path, function.span), value);
        // A library's decorator is taken to leave the function as it is.
        for decorator in function.decorators.iter().rev() {
            let wrapper = self.eval(decorator);
            if matches!(self.run.graph[self.run.graph.core(wrapper)].kind, Kind::Function(_) | Kind::Class(_))
            {
                value = self.call(wrapper, None, &super::Call::with(self.site(decorator.span), vec![value]));
            }
        }
        value
    }

    fn collection(&mut self, mut object: Object, entries: &'a [Node], site: Site<'a>) -> Id {
        for entry in entries {
            match &entry.op {
                Op::Pair(key, value) => {
                    let (key, value) = (self.eval(key), self.eval(value));
                    let value = self.copied(value);
                    self.put_into(&mut object, key, value);
                }
                Op::Spread(inner) => {
                    let inner = self.eval(inner);
                    self.extend_with(&mut object, inner, self.site(entry.span));
                }
                _ => {
                    let item = self.eval(entry);
                    object.push(self.copied(item));
                }
            }
        }
        self.run.steps += object.fields.len().pow(2) / 512;
        self.allocate(object, site)
    }

    /// Go's `T{...}`, and the zero value of a type.
    fn composite(&mut self, declared: &'a Type, entries: &'a [Node], site: Site<'a>) -> Id {
        let literal = |machine: &mut Self, literal| machine.run.graph.literal(literal, site);
        let class = self.class_declared(Declared::Type(declared, site.unit));
        let form = match (declared.name.as_ref(), class) {
            _ if declared.pointer => return literal(self, Literal::Null),
            ("string", _) => return literal(self, Literal::Text("".into())),
            ("bool", _) => return literal(self, Literal::Bool(false)),
            ("any" | "error", _) => return literal(self, Literal::Null),
            (name, _) if self.rules.lists(|library| &library.scalar_types, name) && !name.contains('.') => {
                return literal(self, Literal::Integer(0));
            }
            ("chan", _) => Form::Channel,
            ("[]", _) if self.language == Language::Go && entries.is_empty() => Form::List,
            ("strings.Builder" | "bytes.Buffer", _) => Form::List,
            ("[n]", _) if entries.first().is_some_and(|entry| !matches!(entry.op, Op::Pair(..))) => {
                Form::List
            }
            ("[]" | "[n]", _) => {
                return self.collection(Object { loose: true, ..Object::default() }, entries, site);
            }
            ("map" | "struct" | "url.Values" | "sync.Map", _) => Form::Map,
            (_, Some(class)) if self.classes[class].class.kind == ClassKind::Interface => {
                return literal(self, Literal::Null);
            }
            (_, Some(class)) => Form::Instance(class),
            (_, None) if entries.is_empty() => {
                let unknown =
                    self.run.graph.unknown(format!("a value of type `{}`", declared.name), Vec::new(), site);
                return self.typed(unknown, Declared::Type(declared, site.unit), site);
            }
            (_, None) => Form::Map,
        };
        let value = self.collection(Object::of(form), entries, site);
        let Kind::Object { id, .. } = self.run.graph[value].kind else { return value };
        if let Form::Instance(class) = form {
            self.fill_struct(id, class, site);
        }
        let is_value =
            matches!(form, Form::Instance(class) if self.classes[class].class.kind == ClassKind::Record);
        let node = self.run.graph.edit(value);
        node.kind =
            Kind::Object { id, copied: is_value || matches!(declared.name.as_ref(), "struct" | "[n]") };
        node.path = Some(Path::global(&declared.name, None));
        value
    }

    /// Names the fields that were given by position, and gives the others their zero values.
    fn fill_struct(&mut self, id: usize, class: usize, site: Site<'a>) {
        let (declaration, scope) = (self.classes[class].class, self.classes[class].scope);
        if declaration.kind != ClassKind::Record || self.outer_frames.len() > 40 {
            return;
        }
        let mut given = self.change(id, |object| std::mem::take(&mut object.items)).into_iter();
        for field in &declaration.fields {
            let key = Literal::Text(field.name.clone());
            let value = match (given.next().or(self.object(id).field(&key)), &field.declared) {
                (Some(value), _) => value,
                (None, Some(declared)) => {
                    self.within(scope, |machine| machine.composite(declared, &[], machine.site(field.span)))
                }
                (None, None) => self.run.graph.literal(Literal::Null, site),
            };
            self.change(id, |object| object.set(key, value));
        }
    }

    /// Gives a value a declared type. Where types are enforced, a number can hold no text.
    pub(super) fn typed(&mut self, value: Id, declared: Declared<'a>, site: Site<'a>) -> Id {
        let Declared::Type(written, _) = declared else { return value };
        if value == UNSET || self.run.graph[value].structural {
            return value;
        }
        if self.language.is_typed() && self.run.graph[value].constant.is_none() && self.is_scalar(declared) {
            let is_test = self.run.graph.alternatives(value).iter().all(|&each| {
                matches!(
                    self.run.graph[each].kind,
                    Kind::Test(..) | Kind::Literal | Kind::Pending(..) | Kind::Derived(_, Change::Scalar)
                )
            });
            let scalar = if is_test && written.name.to_lowercase().starts_with("bool")
                || self.run.graph.constants(value).is_some()
            {
                value
            } else {
                let scalar = self.run.graph.derived(vec![value], Change::Scalar, site);
                self.run.graph.edit(scalar).declared =
                    Some(declared).filter(|_| self.language == Language::Java);
                self.run.graph.edit(scalar).path =
                    Some(Path::global(&written.name, None)).filter(|_| written.name.contains('.'));
                scalar
            };
            return scalar;
        }
        if self.language == Language::Java
            && matches!(&*written.name, "char" | "Character" | "byte")
            && self.run.graph[value].constant.is_none()
        {
            return self.run.graph.derived(vec![value], Change::Decoded, site);
        }
        let typed = self.run.graph.step(value, Hop::Silent, site);
        let node = self.run.graph.edit(typed);
        let name = if self.language == Language::Java { written.last_segment() } else { &written.name };
        if matches!(name, "double" | "float" | "Double" | "Float" | "float32" | "float64") {
            // Division would no longer fold as for whole numbers.
            node.kind = Kind::Derived(vec![value], Change::Scalar);
            node.constant = None;
        }
        node.path = Some(Path::global(name, node.path.take()));
        if !matches!(node.declared, Some(Declared::Exactly(_))) {
            node.declared = Some(declared);
        }
        typed
    }

    fn is_scalar(&mut self, declared: Declared<'a>) -> bool {
        let Declared::Type(written, _) = declared else { return false };
        let name = if self.language == Language::Java { written.last_segment() } else { &written.name };
        // Only a type of the same file is looked up here, since every declaration passes through.
        let is_enum = || {
            self.frame
                .unit
                .index
                .classes
                .iter()
                .any(|class| class.kind == ClassKind::Enum && *class.name == *name)
        };
        self.rules.lists(|library| &library.scalar_types, name) || is_enum()
    }

    /// A struct as assignment gives it: a copy, unless it is reached by a pointer.
    pub(super) fn copied(&mut self, value: Id) -> Id {
        let core = self.run.graph.core(value);
        let (Kind::Object { id, copied: true }, Some(site)) =
            (&self.run.graph[core].kind, self.run.graph[core].site)
        else {
            return value;
        };
        let mut object = (*self.object(*id)).clone();
        if !self.spend(object.fields.len()) {
            return UNSET;
        }
        object.fields.iter_mut().for_each(|field| field.1 = self.copied(field.1));
        let copy = self.allocate(object, site);
        self.run.graph.edit(copy).kind = Kind::Object { id: self.object_count, copied: true };
        self.shared_like(value, copy)
    }

    fn address_of(&mut self, target: &'a Node, site: Site<'a>) -> Id {
        let field = if let Op::Member(base, name) = &target.op {
            Some((self.eval(base), Literal::Text(name.clone())))
        } else {
            None
        };
        let value = match &field {
            Some((base, key)) => self.member(*base, key, self.site(target.span)),
            None => self.eval(target),
        };
        let core = self.run.graph.core(value);
        let slot = if let Op::Name(name) = &target.op { self.slot_of(name) } else { None };
        match (&self.run.graph[core].kind, slot) {
            (&Kind::Object { id, copied: true }, _) => {
                let pointer = self.run.graph.add(Kind::Object { id, copied: false }, Some(site));
                self.run.graph.edit(pointer).path = self.run.graph[core].path.clone();
                self.shared_like(value, pointer)
            }
            (_, Some(slot)) => self.run.graph.add(Kind::Pointer(slot), Some(site)),
            _ if field.is_some() && !self.run.graph[value].structural => {
                let (base, key) = field.unwrap_or((UNSET, Literal::Other));
                let (slot, key) = (self.lasting_slot(), self.run.graph.literal(key, site));
                // The field may be set in other ways before the pointer is read.
                let later =
                    self.run.graph.unknown("a field that is read through a pointer", Vec::new(), site);
                let seen = self.run.graph.choice(vec![value, later]);
                self.settled_slots.insert(slot, seen);
                self.pointed_at.insert(slot, (base, key));
                self.run.graph.add(Kind::Pointer(slot), Some(site))
            }
            _ => {
                // A write through the address of an item would not be seen.
                if !matches!(target.op, Op::Composite(..)) && !self.run.graph[value].structural {
                    self.run.imprecise = Some("the address of an item is taken");
                }
                value
            }
        }
    }

    pub(super) fn dereference(&mut self, pointer: Id) -> Id {
        self.distribute(pointer, &mut |machine, each| match machine.run.graph[machine.run.graph.core(each)]
            .kind
        {
            Kind::Pointer(slot) => machine.read(slot),
            _ => each,
        })
    }
}
