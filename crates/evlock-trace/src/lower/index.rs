//! Makes the nodes that the file's index must know of: uses of names, calls and writes.

use super::{Builder, Syntax, nodes::set};
use crate::ir::{Binding, Name, Node, Op, Outline, Route, Span};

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

/// Methods that register a route or middleware, in lower case.
const ROUTING: [&str; 18] = [
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "head",
    "options",
    "all",
    "any",
    "use",
    "route",
    "param",
    "handle",
    "handlefunc",
    "path",
    "re_path",
    "url",
    "add_url_rule",
];

pub(crate) fn is_mutator(method: &str) -> bool {
    method == "load"
        || MUTATORS
            .iter()
            .any(|verb| method.get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)))
}

/// The name of what is read from or written to. A method's own object is `this` in every language.
fn holder_name(node: &Node) -> Option<Name> {
    let is_own = matches!(node.op, Op::This)
        || matches!(&node.op, Op::Name(name) if matches!(&**name, "self" | "cls"));
    if is_own { Some("this".into()) } else { node.last_name().cloned() }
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
        if matches!(object.op, Op::Name(_)) && !matches!(&*name, "call" | "apply" | "bind") {
            self.index.links.insert(object.span);
        }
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

    pub(super) fn subscript(&mut self, base: Node, key: Node) -> Op {
        if !matches!(key.op, Op::Literal(_)) {
            self.note_indexed(&base);
        }
        Op::Index(base.into(), key.into())
    }

    fn note_indexed(&mut self, base: &Node) {
        self.index.indexed.extend(holder_name(base));
    }

    /// Notes a write into `container`.
    pub(super) fn alter(&mut self, container: &Node) {
        self.index.writes.inside.extend(container.last_name().cloned());
        self.replace(container);
    }

    fn replace(&mut self, target: &Node) {
        match &target.op {
            Op::Name(name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty()
            }
            Op::Member(inner, name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty();
                self.alter(inner);
            }
            Op::Index(inner, _) => {
                self.index.writes.keyed.extend(holder_name(inner));
                self.alter(inner);
            }
            Op::Dereference(inner) | Op::Typed(_, inner) => self.alter(inner),
            _ => {}
        }
    }

    fn note_route(&mut self, span: Span, callee: &Node, arguments: &[Node]) {
        let Some(verb) =
            callee.last_name().filter(|verb| ROUTING.iter().any(|known| known.eq_ignore_ascii_case(verb)))
        else {
            return;
        };
        let is_function = matches!(callee.op, Op::Name(_));
        let is_pattern = |text: &&Name| {
            is_function && matches!(&**verb, "path" | "re_path" | "url")
                || text.starts_with(['/', '*'])
                || text.contains(" /")
        };
        let pattern = arguments.first().and_then(Node::as_text).filter(is_pattern).cloned();
        let gives_handler =
            pattern.is_some() && arguments.len() > 1 || matches!(&**verb, "use" | "Use" | "param");
        // The functions in the arguments are shared, and not copied.
        if gives_handler && self.may_copy(|| arguments.iter().map(Node::size).sum()) {
            let router = if let Op::Member(base, _) = &callee.op { base.last_name().cloned() } else { None };
            self.index.routes.push(Route {
                span,
                router,
                verb: verb.clone(),
                pattern,
                arguments: arguments.into(),
            });
        }
    }

    pub(super) fn call(
        &mut self,
        span: impl Into<Span>,
        callee: Node,
        arguments: Vec<Node>,
        constructs: bool,
    ) -> Op {
        let span = span.into();
        if let Some(&escaping) = self.prints.get(&span.start).filter(|_| matches!(callee.op, Op::Name(_))) {
            return super::templates::printed(span, arguments, escaping);
        }
        self.note_route(span, &callee, &arguments);
        match (callee.last_name().map(|name| &**name), &arguments[..]) {
            (Some("getattr"), [base, key, ..]) if key.as_text().is_none() => self.note_indexed(base),
            (Some("globals"), []) => drop(self.index.indexed.insert("this".into())),
            _ => {}
        }
        if let Some(reference) =
            self.index.references.iter_mut().rev().take(4096).find(|reference| reference.1 == callee.span)
        {
            reference.1 = span;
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
            self.index.writes.keyed.extend(arguments.first().and_then(holder_name));
            arguments
                .first()
                .into_iter()
                .filter(|_| arguments.len() > 1)
                .for_each(|target| self.alter(target));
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
                self.index.writes.stores.push((name.clone(), target.span));
            }
            Op::Name(_) => {}
            Op::List(parts) | Op::Map(parts) => parts.iter().for_each(|part| self.note_write(part, binding)),
            Op::Pair(_, part) | Op::Default(part, _) | Op::Spread(part) => self.note_write(part, binding),
            _ => {
                let name = match &target.op {
                    Op::Member(_, name) => Some(name),
                    Op::Index(_, key) => key.as_text(),
                    _ => None,
                };
                self.index.writes.stores.extend(name.map(|name| (name.clone(), target.span)));
                self.replace(target);
            }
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
