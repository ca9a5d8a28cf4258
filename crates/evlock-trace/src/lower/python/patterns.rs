//! The cases of `match`.

use super::*;

pub(super) fn case(b: &mut Builder<'_>, n: Syntax<'_>) -> Case {
    let patterns: Vec<_> = children(n).into_iter().filter(|child| child.kind() == "case_pattern").collect();
    let mut steps = Vec::new();
    let test = match patterns[..] {
        [only] => pattern(b, only, variable(only, SUBJECT), &mut steps),
        _ => at(n, Op::Unknown(Vec::new())),
    };
    let test = match n.child_by_field_name("guard") {
        Some(guard) => at(test.span, binary(Operator::And, test, b.first(guard))),
        None => test,
    };
    let span = test.span;
    steps.push(test);
    Case { tests: vec![at(span, Op::Sequence(steps))], body: b.field(n, "consequence"), falls_through: false }
}

/// The test that a pattern of `match` stands for, with the assignments that it makes.
fn pattern(b: &mut Builder<'_>, n: Syntax<'_>, subject: Node, captures: &mut Vec<Node>) -> Node {
    if !b.may_copy(|| subject.size() * n.named_child_count().max(1)) {
        return nothing(n);
    }
    let mut part = |b: &mut Builder<'_>, inner, subject| {
        b.nested(inner, || nothing(inner), |b| pattern(b, inner, subject, captures))
    };
    let part_of = |key: Node| at(n, Op::Index(subject.clone().into(), key.into()));
    let unsure = at(n, Op::Inspect(vec![subject.clone()]));
    let inner = children(n);
    let op = match n.kind() {
        "case_pattern" if inner.is_empty() => Op::Literal(Literal::Bool(true)),
        "case_pattern" | "as_pattern" if !b.text(n).starts_with('-') && !inner.is_empty() => {
            let tests: Vec<_> = inner.iter().map(|&each| part(b, each, subject.clone())).collect();
            return tests.into_iter().next().unwrap_or(unsure);
        }
        "union_pattern" if inner.len() < DEEPEST / 10 => {
            let tests: Vec<_> = inner.iter().map(|&each| part(b, each, subject.clone())).collect();
            return tests
                .into_iter()
                .reduce(|left, right| at(n, binary(Operator::Or, left, right)))
                .unwrap_or(unsure);
        }
        "dotted_name" | "identifier" | "splat_pattern" if inner.len() <= 1 => {
            captures
                .push(at(n, declare(n, b.text(n).trim_start_matches('*'), subject.op, Binding::Function)));
            Op::Literal(Literal::Bool(true))
        }
        "string" | "integer" | "true" | "false" | "none" => binary(Operator::Equal, subject, b.node(n)),
        "dict_pattern" => {
            for (key, value) in fields(n, "key").into_iter().zip(fields(n, "value")) {
                let key = b.node(key);
                part(b, value, part_of(key));
            }
            return unsure;
        }
        "keyword_pattern" if inner.len() == 2 => {
            return part(b, inner[1], at(n, Op::Member(subject.into(), b.text(inner[0]).into())));
        }
        _ => {
            let positional = matches!(n.kind(), "list_pattern" | "tuple_pattern") && !b.text(n).contains('*');
            for (index, &each) in (0..).zip(&inner).skip(usize::from(n.kind() == "class_pattern")) {
                let matched = match n.kind() {
                    "class_pattern" if child_of_kind(each, "keyword_pattern").is_some() => subject.clone(),
                    // A built-in type matches as a whole. Which field has which position is up to any other.
                    "class_pattern" if b.text(n).starts_with(char::is_lowercase) => subject.clone(),
                    "class_pattern" => at(each, Op::Unknown(vec![subject.clone()])),
                    _ => part_of(at(
                        n,
                        Op::Literal(if positional { Literal::Integer(index) } else { Literal::Other }),
                    )),
                };
                part(b, each, matched);
            }
            return unsure;
        }
    };
    at(n, op)
}
