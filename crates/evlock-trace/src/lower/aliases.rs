//! A write to a local that stands for a part of a container is a write to that container.

use rustc_hash::FxHashMap;

use crate::ir::{Index, Name, Node, Op};

/// After `for job in JOBS.values(): job["run"] = text`, `JOBS` counts as altered.
pub(super) fn alter_through_parts(index: &mut Index) {
    if !index.writes.altered.values().any(|&by_function| by_function) {
        return;
    }
    let mut drawn_from: FxHashMap<&Name, Vec<&Name>> = FxHashMap::default();
    let mut nodes = Vec::from_iter(index.functions.iter().flat_map(|outline| &outline.function.body));
    while let Some(node) = nodes.pop() {
        nodes.extend(node.children());
        let (target, containers) = match &node.op {
            Op::Each { target, source, .. } => (target, containers(source, true)),
            Op::Assign { target, value, .. } => (target, containers(value, false)),
            _ => continue,
        };
        let mut targets = vec![&**target];
        while let Some(target) = targets.pop() {
            match &target.op {
                Op::Name(local) => drawn_from.entry(local).or_default().extend(&containers),
                Op::Member(..) | Op::Index(..) => {}
                _ => targets.extend(target.children()),
            }
        }
    }
    let altered = &mut index.writes.altered;
    let mut pending =
        Vec::from_iter(altered.iter().filter(|(_, inside)| **inside).map(|(name, _)| name.clone()));
    while let Some(local) = pending.pop() {
        for &container in drawn_from.remove(&local).iter().flatten() {
            altered.insert(container.clone(), true);
            index.writes.inside.insert(container.clone());
            pending.push(container.clone());
        }
    }
}

/// The names of what `value` is a part of. What a loop goes over may be wrapped, as by `enumerate`.
fn containers(value: &Node, is_looped_over: bool) -> Vec<&Name> {
    let (mut names, mut pending) = (Vec::new(), vec![value]);
    while let Some(node) = pending.pop() {
        match &node.op {
            Op::Name(name) => names.push(name),
            Op::Member(inner, name) => {
                names.push(name);
                pending.push(inner);
            }
            Op::Index(inner, _) | Op::Slice(inner, ..) | Op::Typed(_, inner) | Op::AddressOf(inner) => {
                pending.push(inner);
            }
            Op::Call { callee, arguments, .. } => {
                if let Op::Member(receiver, method) = &callee.op
                    && (is_looped_over || matches!(&**method, "get" | "find" | "at"))
                {
                    pending.push(receiver);
                }
                pending.extend(arguments.iter().filter(|_| is_looped_over));
            }
            _ => {}
        }
    }
    names
}
