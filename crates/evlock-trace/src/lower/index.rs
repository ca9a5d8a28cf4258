//! Makes the nodes that the file's index must know of: uses of names, calls and writes.

use super::{Builder, Syntax, nodes::set};
use crate::ir::{Binding, Name, Node, Op, Outline, Span};

/// How the names of methods that change their receiver begin, in any of the languages and either case.
const MUTATORS: [&str; 18] = [
    "add", "append", "assign", "compute", "concat", "extend", "fill", "insert", "merge", "offer", "push",
    "put", "set", "splice", "store", "unshift", "update", "write",
];
/// Functions that only read the collection that they are given.
const READERS: [&str; 16] = [
    "Contains",
    "Join",
    "asList",
    "entries",
    "hasOwn",
    "includes",
    "join",
    "keys",
    "len",
    "list",
    "log",
    "print",
    "set",
    "sorted",
    "stringify",
    "values",
];
/// Functions that write any key into their first argument.
const MERGERS: [&str; 8] =
    ["assign", "defaultsDeep", "defineProperty", "extend", "merge", "mergeWith", "set", "setattr"];

fn is_mutator(method: &str) -> bool {
    method == "load"
        || MUTATORS
            .iter()
            .any(|verb| method.get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)))
}

impl Builder<'_> {
    pub(super) fn note_errors(&mut self, root: Syntax<'_>) {
        let mut pending = vec![root];
        while let Some(syntax) = pending.pop() {
            if syntax.is_error() || syntax.is_missing() {
                self.index.errors.push(syntax.into());
            } else if syntax.has_error() {
                let before = pending.len();
                pending.extend(syntax.children(&mut syntax.walk()).filter(Syntax::has_error));
                // A missing token that the grammar hides shows only in its parent.
                self.index.errors.extend((pending.len() == before).then(|| Span::from(syntax)));
            }
        }
    }

    pub(super) fn name(&mut self, syntax: Syntax<'_>) -> Op {
        let name: Name = self.text(syntax).into();
        self.index.references.push((name.clone(), syntax.into()));
        Op::Name(name)
    }

    pub(super) fn member(&mut self, span: impl Into<Span>, object: Node, name: &str) -> Op {
        let name: Name = name.into();
        self.index.references.push((name.clone(), span.into()));
        Op::Member(object.into(), name)
    }

    /// A target is not a use of its name.
    pub(super) fn forget_reference(&mut self, span: Span) {
        let recent = self.index.references.iter().rev().take(4096).position(|reference| reference.1 == span);
        if let Some(back) = recent {
            self.index.references.remove(self.index.references.len() - 1 - back);
        }
    }

    pub(super) fn outline_of(&mut self, node: &Node) -> Option<&mut Outline> {
        let span = match &node.op {
            Op::Function(function) => function.span,
            Op::Typed(_, inner) => return self.outline_of(inner),
            _ => return None,
        };
        self.index.functions.iter_mut().rev().find(|outline| outline.function.span == span)
    }

    pub(super) fn name_function(&mut self, value: &Node, name: Option<&Name>) {
        if let (Some(name), Some(outline)) = (name, self.outline_of(value)) {
            outline.name = Some(name.clone());
        }
    }

    pub(super) fn alter(&mut self, container: &Node) {
        match &container.op {
            Op::Name(name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty()
            }
            Op::Member(inner, name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty();
                self.alter(inner);
            }
            Op::Index(inner, _) => {
                self.index.writes.keyed.extend(inner.last_name().cloned());
                self.alter(inner);
            }
            Op::Dereference(inner) | Op::Typed(_, inner) => self.alter(inner),
            _ => {}
        }
    }

    pub(super) fn call(
        &mut self,
        span: impl Into<Span>,
        callee: Node,
        arguments: Vec<Node>,
        constructs: bool,
    ) -> Op {
        if let Some(reference) =
            self.index.references.iter_mut().rev().take(4096).find(|reference| reference.1 == callee.span)
        {
            reference.1 = span.into();
        }
        if let Op::Member(receiver, method) = &callee.op
            && is_mutator(method)
        {
            self.alter(receiver);
        }
        for argument in arguments.iter().chain([&callee]) {
            let argument = if let Op::Pair(_, value) = &argument.op { value } else { argument };
            if let Some(outline) = self.outline_of(argument) {
                outline.inline = true;
            }
        }
        if callee.last_name().is_some_and(|name| MERGERS.contains(&&**name)) {
            self.index.writes.keyed.extend(arguments.first().and_then(Node::last_name).cloned());
        }
        let only_reads = callee.last_name().is_some_and(|name| READERS.contains(&&**name));
        for argument in &arguments {
            match &argument.op {
                Op::AddressOf(target) => self.alter(target),
                _ if only_reads => {}
                _ => self.hand_on(argument),
            }
        }
        Op::Call { callee: callee.into(), arguments, constructs }
    }

    pub(super) fn hand_on(&mut self, value: &Node) {
        match &value.op {
            Op::Name(name) | Op::Member(_, name) => drop(self.index.writes.handed_on.insert(name.clone())),
            Op::Pair(_, inner) | Op::Typed(_, inner) => self.hand_on(inner),
            _ => {}
        }
    }

    fn note_write(&mut self, target: &Node, binding: Binding) {
        match &target.op {
            Op::Name(name) if binding == Binding::Existing && !self.functions.is_empty() => {
                self.index.writes.rebound.insert(name.clone());
            }
            Op::Name(_) => {}
            Op::List(parts) | Op::Map(parts) => parts.iter().for_each(|part| self.note_write(part, binding)),
            Op::Pair(_, part) | Op::Default(part, _) | Op::Spread(part) => self.note_write(part, binding),
            _ => self.alter(target),
        }
    }

    pub(super) fn assign(&mut self, target: Node, value: Node, binding: Binding) -> Op {
        self.forget_reference(target.span);
        self.name_function(&value, target.last_name());
        self.note_write(&target, binding);
        // At the top level this only exports it.
        if !self.functions.is_empty() {
            self.hand_on(&value);
        }
        set(target, value, binding)
    }
}
