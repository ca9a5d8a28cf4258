//! Makes the nodes that need no more than their parts.

use crate::ir::{Binding, Literal, Loop, Node, Op, Operator, SUBJECT, Span, Type};

pub(super) fn at(span: impl Into<Span>, op: Op) -> Node {
    Node { span: span.into(), op }
}

pub(super) fn nothing(span: impl Into<Span>) -> Node {
    at(span, Op::Literal(Literal::Null))
}

pub(super) fn text_literal(span: impl Into<Span>, text: &str) -> Node {
    at(span, Op::Literal(Literal::Text(text.into())))
}

pub(super) fn variable(span: impl Into<Span>, name: &str) -> Node {
    at(span, Op::Name(name.into()))
}

pub(super) fn binary(operator: Operator, left: Node, right: Node) -> Op {
    Op::Binary(operator, left.into(), right.into())
}

pub(super) fn pair(key: Node, value: Node) -> Op {
    Op::Pair(key.into(), value.into())
}

pub(super) fn branch(test: Node, then: Node, otherwise: Node) -> Op {
    Op::If(test.into(), then.into(), otherwise.into())
}

pub(super) fn repeat(test: Node, body: Node, update: Node, tests_first: bool) -> Op {
    Op::Loop(Loop { otherwise: nothing(test.span), test, body, update, tests_first }.into())
}

pub(super) fn subject_equals(value: Node) -> Node {
    at(value.span, binary(Operator::Equal, variable(value.span, SUBJECT), value))
}

pub(super) fn number(text: &str) -> Op {
    let digits = text.trim_end_matches(['l', 'L']);
    let is_octal = digits.len() > 1 && digits.starts_with('0');
    Op::Literal(digits.parse().ok().filter(|_| !is_octal).map_or(Literal::Other, Literal::Integer))
}

/// The operation that `sign` stands for in every language.
pub(super) fn operation(sign: &str, left: Node, right: Node) -> Op {
    let operator = match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "==" | "===" | "is" => Operator::Equal,
        "<" => Operator::Less,
        ">" => Operator::Greater,
        "<=" => Operator::AtMost,
        ">=" => Operator::AtLeast,
        "in" => Operator::In,
        "&" => Operator::Intersect,
        "&&" | "and" => Operator::And,
        "||" | "or" => Operator::Or,
        "??" => Operator::Coalesce,
        "instanceof" => return Op::Inspect(vec![left, right]),
        "!=" | "!==" | "<>" | "is not" | "not in" => {
            let span = Span { start: left.span.start, end: right.span.end };
            return Op::Not(
                at(span, operation(if sign == "not in" { "in" } else { "==" }, left, right)).into(),
            );
        }
        _ => Operator::Bits,
    };
    binary(operator, left, right)
}

pub(super) fn unary(sign: &str, operand: Node) -> Op {
    let zero = at(operand.span, Op::Literal(Literal::Integer(0)));
    match sign {
        "!" | "not" => Op::Not(operand.into()),
        "-" => binary(Operator::Subtract, zero, operand),
        _ => binary(Operator::Bits, zero, operand),
    }
}

/// An assignment that lowering makes up, and the index therefore leaves out.
pub(super) fn set(target: Node, value: Node, binding: Binding) -> Op {
    Op::Assign { target: target.into(), value: value.into(), binding }
}

/// Declares a function, a class or an import under its name.
pub(super) fn declare(span: impl Into<Span> + Copy, name: &str, value: Op, binding: Binding) -> Op {
    set(variable(span, name), at(span, value), binding)
}

pub(super) fn typed(declared: Option<Type>, value: Node) -> Node {
    match declared {
        Some(declared) => at(value.span, Op::Typed(declared, value.into())),
        None => value,
    }
}

/// The body of a function, which may be written as a bare expression.
pub(super) fn returning(body: Node) -> Node {
    if matches!(body.op, Op::Block(_)) { body } else { at(body.span, Op::Return(body.into())) }
}

/// A string literal without its `quotes` quotation marks at each end.
pub(super) fn unquoted(literal: &str, quotes: usize) -> &str {
    literal.get(quotes..literal.len().saturating_sub(quotes)).unwrap_or_default()
}
