//! A probe runs only the statements that its value depends on. Whatever another one sets is then not known.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Machine, value::UNSET};
use crate::ir::{Binding, Name, Node, Op, Span};

/// The statements that need not run, each with the variables that it names, and whether it sets each.
#[derive(Default)]
pub(super) struct Slice<'a> {
    skippable: FxHashMap<*const Node, Vec<(&'a Name, bool)>>,
    needed: FxHashSet<&'a Name>,
}

/// `node` and all below it, the bodies of functions too.
fn all_in(node: &Node) -> Vec<&Node> {
    let (mut all, mut next) = (vec![node], 0);
    while let Some(&node) = all.get(next) {
        all.extend(if let Op::Function(function) = &node.op {
            Vec::from_iter(&function.body)
        } else {
            node.children()
        });
        next += 1;
    }
    all
}

/// Variables and members alike.
fn names_in(node: &Node) -> impl Iterator<Item = &Name> {
    all_in(node).into_iter().filter_map(|node| {
        if let Op::Name(name) | Op::Member(_, name) = &node.op { Some(name) } else { None }
    })
}

/// The names that an assignment to `target` sets, or sets a part of under a computed key.
fn set_by(target: &Node) -> Vec<&Name> {
    match &target.op {
        Op::Name(name) | Op::Member(_, name) => vec![name],
        Op::Index(base, key) => key.as_text().map_or_else(|| set_by(base), |name| vec![name]),
        _ => target.children().into_iter().flat_map(set_by).collect(),
    }
}

/// What a node may write to, and the nodes that it takes the value from.
fn written(node: &Node) -> Option<(Vec<&Name>, Vec<&Node>)> {
    match &node.op {
        Op::Assign { target, value, .. } | Op::Each { target, source: value, .. } => {
            Some((set_by(target), vec![target, value]))
        }
        Op::Call { callee, arguments, .. } => match &callee.op {
            Op::Member(receiver, method) if crate::lower::is_mutator(method) => Some((
                [
                    set_by(receiver),
                    arguments.first().filter(|_| &**method == "assign").map(set_by).unwrap_or_default(),
                ]
                .concat(),
                node.children(),
            )),
            _ => None,
        },
        Op::AddressOf(target) | Op::Delete(target) => Some((set_by(target), vec![target])),
        _ => None,
    }
}

/// Whether `node` is a call that may check one of these variables, or change what it holds.
fn is_given(node: &Node, needed: &FxHashSet<&Name>) -> bool {
    let Op::Call { callee, arguments, .. } = &node.op else { return false };
    let receiver = if let Op::Member(receiver, _) = &callee.op { Some(&**receiver) } else { None };
    arguments.iter().chain(receiver).any(|operand| {
        let operand = if let Op::Pair(_, inner) | Op::Spread(inner) = &operand.op { inner } else { operand };
        matches!(&operand.op, Op::Name(name) if needed.contains(name))
    })
}

impl<'a> Slice<'a> {
    /// `argument` is the one that is probed, if the place is a call.
    pub fn of(body: &'a Node, place: Span, argument: Option<usize>, picks: &[Option<Name>]) -> Self {
        let all = all_in(body);
        let is_probed = |node: &&&Node| {
            node.span.contains(place) && matches!(node.op, Op::Call { .. } | Op::Assign { .. })
        };
        let Some(probed) = all.iter().rfind(is_probed) else { return Self::default() };
        let mut needed = FxHashSet::default();
        match (&probed.op, argument) {
            (Op::Call { callee, arguments, .. }, Some(index))
                if arguments.iter().all(|it| !matches!(it.op, Op::Pair(..) | Op::Spread(_))) =>
            {
                needed.extend(callee.first_name());
                needed.extend(arguments.iter().skip(index).take(2).flat_map(names_in));
            }
            _ => needed.extend(names_in(probed)),
        }
        // A callback gets its arguments from the call that it is written in.
        for outer in all.iter().filter(|node| node.span.contains(place) && !std::ptr::eq(**node, *probed)) {
            if let Op::Call { callee, .. } = &outer.op {
                needed.extend(names_in(callee));
            }
        }
        let is_picked = |name: &Name| picks.iter().flatten().any(|pick| pick == name);
        let mut writes = Vec::from_iter(all.iter().filter_map(|&node| Some((node, written(node)?))));
        let mut kept = FxHashSet::default();
        loop {
            let is_alias = |node: &Node| matches!(&node.op, Op::Assign { value, .. } if matches!(&value.op, Op::Name(name) if needed.contains(name)) || matches!(value.op, Op::Function(_)));
            let found = Vec::from_iter(writes.extract_if(.., |(node, (names, _))| {
                is_alias(node) || names.iter().any(|&name| needed.contains(name) || is_picked(name))
            }));
            if found.is_empty() {
                break;
            }
            for (node, (names, sources)) in found {
                kept.insert(std::ptr::from_ref(node));
                needed.extend(names);
                needed.extend(
                    sources.into_iter().filter(|it| !matches!(it.op, Op::Function(_))).flat_map(names_in),
                );
            }
        }
        // Any statement may write through a pointer, or call a closure that writes.
        let is_kept = |node: &&Node| kept.contains(&std::ptr::from_ref(*node));
        let writes_unseen = |node: &&Node| match &node.op {
            Op::AddressOf(target) => is_kept(node) && matches!(target.op, Op::Name(_)),
            Op::Assign { value, .. } if matches!(value.op, Op::Function(_)) => {
                let may_write = |it: &&Node| {
                    written(it).is_some_and(|(names, _)| names.iter().any(|name| needed.contains(name)))
                        || is_given(it, &needed)
                };
                all_in(value).iter().any(may_write)
            }
            _ => false,
        };
        if all.iter().any(writes_unseen) {
            return Self::default();
        }
        let mut slice = Self { skippable: FxHashMap::default(), needed };
        slice.mark(body, place, &kept);
        slice
    }

    /// Says whether `node` must run.
    fn mark(&mut self, node: &'a Node, place: Span, kept: &FxHashSet<*const Node>) -> bool {
        let mut must_run = node.span.contains(place)
            || kept.contains(&std::ptr::from_ref(node))
            || match &node.op {
                Op::Break(..)
                | Op::Continue(_)
                | Op::Goto(_)
                | Op::Labelled(..)
                | Op::Yield(_)
                | Op::Defer(_)
                | Op::Class(_) => true,
                Op::If(test, then, _) => {
                    names_in(test).any(|name| self.needed.contains(name))
                        && all_in(then).iter().any(|it| matches!(it.op, Op::Return(_) | Op::Throw(_)))
                }
                _ => is_given(node, &self.needed),
            };
        if let Op::Function(function) = &node.op {
            // What it returns matters only if it is run.
            return function.body.iter().fold(must_run, |must_run, body| {
                let own = self.mark(body, place, kept);
                self.keep_returns(body);
                must_run || own
            });
        }
        let is_sequence = matches!(node.op, Op::Sequence(_) | Op::Block(_));
        for child in node.children() {
            if self.mark(child, place, kept) {
                must_run = true;
            } else if is_sequence && !matches!(child.op, Op::Name(_) | Op::Return(_) | Op::Throw(_)) {
                let all = all_in(child);
                let set =
                    Vec::from_iter(all.iter().filter_map(|node| written(node)).flat_map(|(names, _)| names));
                let names = all.iter().filter_map(|node| {
                    if let Op::Name(name) = &node.op { Some((name, set.contains(&name))) } else { None }
                });
                self.skippable.insert(child, names.collect());
            }
        }
        must_run
    }

    fn keep_returns(&mut self, node: &'a Node) -> bool {
        let returns = node
            .children()
            .into_iter()
            .fold(matches!(node.op, Op::Return(_)), |returns, child| self.keep_returns(child) | returns);
        if returns {
            self.skippable.remove(&std::ptr::from_ref(node));
        }
        returns
    }
}

impl<'a> Machine<'a, '_> {
    /// Passes over a statement that the probed value does not depend on.
    pub(super) fn skips(&mut self, node: &'a Node) -> bool {
        let Some(slice) = self.slice.clone().filter(|_| self.setting_up == 0) else { return false };
        let Some(names) = slice.skippable.get(&std::ptr::from_ref(node)).filter(|_| !self.is_reentered())
        else {
            return false;
        };
        // A call may set again the fields and the globals that this run has set.
        let has_set_lasting = || {
            self.state
                .slots
                .keys()
                .any(|&slot| slot > super::response::WRITTEN && self.variables[slot].lasting)
        };
        let is_on_this = self
            .chain(self.frame.scope)
            .any(|scope| self.scopes[scope].this.is_some_and(|this| self.run.graph[this].structural));
        if (is_on_this || !self.changed.is_empty() || has_set_lasting())
            && self.site(node.span).text().contains('(')
        {
            return false;
        }
        if names
            .iter()
            .any(|(name, _)| self.local_slot(name).is_some_and(|slot| self.is_callable(self.read(slot))))
        {
            return false;
        }
        // One object may be in another.
        let holds_object = |machine: &mut Self, name: &Name| {
            machine.local_slot(name).is_some_and(|slot| {
                machine.run.graph[machine.read(slot)].structural && !machine.is_callable(machine.read(slot))
            })
        };
        if names.iter().any(|(name, _)| holds_object(self, name))
            && slice.needed.iter().any(|name| holds_object(self, name))
        {
            return false;
        }
        let site = self.site(node.span);
        self.may_throw(site);
        for &(name, is_set) in names {
            if is_set || holds_object(self, name) {
                let slot = self.local_slot(name).unwrap_or_else(|| self.declare(name, Binding::Function));
                let unknown =
                    self.run.graph.unknown(format!("`{name}`, which was not followed"), Vec::new(), site);
                let before = self.read(slot);
                let value =
                    if before == UNSET { unknown } else { self.run.graph.choice(vec![before, unknown]) };
                self.write(slot, value);
            }
        }
        true
    }

    /// The probed function may be called again from within, and then runs whole.
    fn is_reentered(&self) -> bool {
        let is_root = |frame: &&super::Frame<'a>| {
            frame.function.zip(self.plan.route[0].root).is_some_and(|(own, root)| std::ptr::eq(own, root))
        };
        self.outer_frames.iter().chain([&self.frame]).filter(is_root).count() > 1
    }

    fn local_slot(&self, name: &Name) -> Option<usize> {
        self.chain(self.frame.scope)
            .filter(|&scope| !self.scopes[scope].lasting)
            .find_map(|scope| self.scopes[scope].names.get(name).copied())
    }
}
