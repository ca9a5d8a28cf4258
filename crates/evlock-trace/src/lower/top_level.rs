//! Sorts a file's statements by when they must be run, so that a trace pays only for those it uses.

use rustc_hash::FxHashMap;

use crate::ir::{EXPORTS, Index, Name, Node, Op, Span, TopLevel};

pub(super) fn flattened(body: Node) -> Node {
    fn add(node: Node, all: &mut Vec<Node>) {
        match node.op {
            Op::Sequence(parts) => parts.into_iter().for_each(|part| add(part, all)),
            Op::Literal(_) => {}
            _ => all.push(node),
        }
    }
    let (span, mut all) = (body.span, Vec::new());
    add(body, &mut all);
    Node { span, op: Op::Sequence(all) }
}

pub(super) fn nest_functions(index: &mut Index) {
    let span = |number: usize| index.functions[number].function.span;
    let mut order = Vec::from_iter(0..index.functions.len());
    order.sort_by_key(|&number| (span(number).start, std::cmp::Reverse((span(number).end, number))));
    let mut open: Vec<usize> = Vec::new();
    for (place, &number) in order.iter().enumerate() {
        while open.pop_if(|outer| !span(order[*outer]).contains(span(number))).is_some() {}
        index.nesting.push((number, open.last().copied()));
        open.push(place);
    }
}

/// The variables that a target binds, each with the member that it takes.
fn bound<'n>(
    target: &'n Node,
    member: Option<&'n Name>,
    found: &mut Vec<(&'n Name, Option<&'n Name>, Span)>,
) {
    match &target.op {
        Op::Name(name) => found.push((name, member, target.span)),
        Op::Pair(key, inner) => bound(inner, member.or(key.as_text()), found),
        Op::Member(..) | Op::Index(..) => {}
        Op::Default(inner, _) => bound(inner, member, found),
        _ => target.children().into_iter().for_each(|part| bound(part, member, found)),
    }
}

/// The module that `value` is, or is a member of.
fn imported(value: &Node) -> Option<(&Name, Option<&Name>)> {
    match &value.op {
        Op::Import(specifier) => Some((specifier, None)),
        Op::Member(base, name) => imported(base).map(|(specifier, first)| (specifier, first.or(Some(name)))),
        _ => None,
    }
}

fn only_defines(value: &Node) -> bool {
    let is_method = |decorator: &Node| match &decorator.op {
        Op::Call { callee, .. } => matches!(callee.op, Op::Member(..)),
        _ => false,
    };
    match &value.op {
        Op::Function(function) => function.decorators.iter().all(is_method),
        Op::Class(_) | Op::Literal(_) => true,
        _ => imported(value).is_some(),
    }
}

/// The name under which CommonJS exports what is assigned to `target`.
fn exported_as(target: &Node) -> Option<Name> {
    let Op::Member(base, name) = &target.op else { return None };
    match &**base.last_name()? {
        "module" if &**name == EXPORTS => Some("default".into()),
        EXPORTS => Some(name.clone()),
        _ => None,
    }
}

pub(super) fn sort(statements: &[Node], index: &mut Index) {
    let (mut writes, mut pending) = (FxHashMap::<&Name, usize>::default(), Vec::from_iter(statements));
    while let Some(node) = pending.pop() {
        if let Op::Assign { target, .. } | Op::Each { target, .. } | Op::Default(target, _) = &node.op {
            let mut names = Vec::new();
            bound(target, None, &mut names);
            names.into_iter().for_each(|(name, ..)| *writes.entry(name).or_default() += 1);
        }
        pending.extend(node.children());
    }
    let handlers = index.routes.iter().filter(|route| route.pattern.is_some()).map(|route| route.span);
    let handlers = rustc_hash::FxHashSet::from_iter(handlers);

    let mut top = TopLevel::default();
    for (number, statement) in statements.iter().enumerate() {
        let Op::Assign { target, value, .. } = &statement.op else {
            top.eager.extend((!handlers.contains(&statement.span)).then_some(number));
            continue;
        };
        let mut names = Vec::new();
        bound(target, None, &mut names);
        let is_constant = |name: &Name| writes[name] == 1 && !index.writes.rebound.contains(name);
        if let Some((specifier, member)) = imported(value) {
            index.links.insert(value.span);
            for &(name, picked, span) in &names {
                index.links.insert(span);
                let import = (specifier.clone(), member.or(picked).cloned());
                top.imports.extend(is_constant(name).then(|| (name.clone(), import)));
            }
        }
        if let Some(outside) = exported_as(target) {
            let listed = match &value.op {
                Op::Map(entries) if &*outside == "default" => {
                    Vec::from_iter(entries.iter().filter_map(|entry| {
                        let Op::Pair(key, value) = &entry.op else { return None };
                        Some((key.as_text()?.clone(), &**value))
                    }))
                }
                _ => vec![(outside, &**value)],
            };
            for (outside, value) in listed {
                if let Op::Name(name) = &value.op {
                    index.links.extend([value.span, value.span.beginning()]);
                    top.exports.push((name.clone(), outside));
                }
            }
        }
        if !names.is_empty() && only_defines(value) && names.iter().all(|(name, ..)| is_constant(name)) {
            top.deferred.extend(names.into_iter().map(|(name, ..)| (name.clone(), number)));
        } else {
            top.eager.push(number);
        }
    }
    index.top = top;
}
