//! How a function uses its parameters. Their names say nothing, since they can be anything.

use crate::{
    ir::{Function, Literal, Node, Op},
    models::{Words, segment_fits},
};

/// The members through which a parameter is used. A computed one is `[]`, one that is set ends in
/// `=`, and a call of the parameter itself is `()`.
pub(super) struct Uses(Vec<Vec<String>>);

impl Uses {
    pub fn of(function: &Function, index: usize) -> Self {
        let mut uses = Self(Vec::new());
        match (function.parameters.get(index).map(|parameter| &parameter.target), &function.body) {
            (Some(Node { op: Op::Name(name), .. }), Some(body)) => uses.find(name, body, Vec::new()),
            (Some(pattern), _) => uses.0.extend(keys(pattern).into_iter().map(|key| vec![key, "[]".into()])),
            _ => {}
        }
        uses
    }

    /// `after` holds the members that are read from `node`, last first.
    fn find(&mut self, name: &str, node: &Node, mut after: Vec<String>) {
        match &node.op {
            Op::Name(used) if &**used == name && !after.is_empty() => {
                self.0.push(after.into_iter().rev().collect())
            }
            Op::Member(base, member) => {
                let is_set = after.pop_if(|last| last == "=").is_some();
                after.push(format!("{member}{}", if is_set { "=" } else { "" }));
                self.find(name, base, after);
            }
            Op::Index(base, key) => {
                after.push(if let Op::Literal(Literal::Text(key)) = &key.op {
                    key.to_string()
                } else {
                    "[]".into()
                });
                self.find(name, base, after);
                self.find(name, key, Vec::new());
            }
            Op::Typed(_, inner) => self.find(name, inner, after),
            Op::Call { callee, arguments, .. } => {
                self.find(
                    name,
                    callee,
                    Vec::from_iter(matches!(callee.op, Op::Name(_)).then(|| "()".into())),
                );
                arguments.iter().for_each(|argument| self.find(name, argument, Vec::new()));
            }
            Op::Assign { target, value, .. } => {
                self.find(
                    name,
                    target,
                    Vec::from_iter(matches!(target.op, Op::Member(..)).then(|| "=".into())),
                );
                keys(target).into_iter().for_each(|key| self.find(name, value, vec!["[]".into(), key]));
                if !matches!(target.op, Op::Map(_)) || keys(target).is_empty() {
                    self.find(name, value, Vec::new());
                }
            }
            Op::Function(inner) if inner.parameters.iter().all(|parameter| parameter.name() != name) => {
                inner.body.iter().for_each(|body| self.find(name, body, Vec::new()));
            }
            _ => node.children().into_iter().for_each(|child| self.find(name, child, Vec::new())),
        }
    }

    /// Whether a use begins as one of the patterns does. `*` alone fits any parameter, and `-` an unused one.
    pub fn fit(&self, patterns: &Words) -> bool {
        let begins = |pattern: &str, members: &[String]| {
            pattern
                .split('.')
                .enumerate()
                .all(|(at, wanted)| members.get(at).is_some_and(|member| segment_fits(wanted, member)))
        };
        patterns.iter().any(|pattern| {
            pattern == "*"
                || pattern == "-" && self.0.is_empty()
                || self.0.iter().any(|members| begins(pattern, members))
        })
    }

    /// Whether both may read the same field of one of the `parts` of a request.
    pub fn overlap(&self, other: &Self, parts: &[&str]) -> bool {
        let same = |own: &Vec<String>, theirs: &Vec<String>| {
            own.iter().zip(theirs).take(2).all(|(a, b)| a == b || a == "[]" || b == "[]")
        };
        self.0
            .iter()
            .filter(|own| parts.contains(&&*own[0]))
            .any(|own| other.0.is_empty() || other.0.iter().any(|theirs| same(own, theirs)))
    }
}

/// The keys of a pattern such as `{a, b: c}`.
fn keys(pattern: &Node) -> Vec<String> {
    let Op::Map(entries) = &pattern.op else { return Vec::new() };
    let key = |entry: &Node| match &entry.op {
        Op::Pair(key, _) => {
            if let Op::Literal(Literal::Text(key)) = &key.op {
                Some(key.to_string())
            } else {
                None
            }
        }
        _ => None,
    };
    entries.iter().filter_map(key).collect()
}
