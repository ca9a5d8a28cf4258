//! Operators, with constants folded.

use super::{
    Machine,
    value::{Change, Id, Kind, Limit, Question, UNSET},
};
use crate::{
    charset::Charset,
    ir::{Literal, Node, Operator},
    language::Language,
    program::Site,
};

const LONGEST_FOLDED: usize = 4096;

impl<'a> Machine<'a, '_> {
    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: &'a Node,
        right: &'a Node,
        site: Site<'a>,
    ) -> Id {
        let first = self.eval(left);
        if matches!(operator, Operator::And | Operator::Or | Operator::Coalesce) {
            return self.short_circuit(operator, first, self.site(left.span), right);
        }
        let second = self.eval(right);
        if !self.state.live {
            return UNSET;
        }
        if operator != Operator::AddInPlace {
            return self.operate(operator, first, second, site);
        }
        let sum = self.operate(Operator::Add, first, second, site);
        if let Some((id, _)) = self.as_object(first) {
            let added = self.doubted(second, "it is added to another name for a list, or for a tuple", site);
            self.change(id, |list| {
                list.loose = true;
                list.rest.push(added);
            });
        }
        sum
    }

    fn operate(&mut self, operator: Operator, first: Id, second: Id, site: Site<'a>) -> Id {
        let python = self.language == Language::Python;
        let graph = &self.run.graph;
        let may_be_text = |id: Id| {
            graph.integer(id).is_none()
                && !matches!(graph[graph.core(id)].kind, Kind::Derived(_, Change::Scalar))
        };
        match operator {
            Operator::In => self.contains(second, first, site),
            Operator::Equal | Operator::Less | Operator::Greater | Operator::AtMost | Operator::AtLeast => {
                self.compare(operator, first, second, site)
            }
            Operator::Add | Operator::Bits
                if python && self.run.graph[first].structural && self.run.graph[second].structural =>
            {
                self.concatenated(&[first, second], site)
            }
            Operator::Add if may_be_text(first) || may_be_text(second) => {
                self.joined(vec![first, second], site)
            }
            Operator::Remainder if python && may_be_text(first) => {
                let values = self
                    .as_object(second)
                    .filter(|(_, list)| !list.items.is_empty())
                    .map_or(vec![second], |(_, list)| list.values());
                self.formatted(first, '%', values, site)
            }
            Operator::Intersect if python && may_be_text(first) && may_be_text(second) => {
                let both = self.run.graph.choice(vec![first, second]);
                self.doubted(both, "only what two sets have in common is kept", site)
            }
            Operator::Subtract if python && graph[first].structural => {
                let inputs = vec![
                    self.contents(first, site),
                    self.doubted(second, "it is taken away from a set", site),
                ];
                self.run.graph.derived(inputs, Change::Copied, site)
            }
            // Python repeats text with `*`, joins paths with `/`, and unites sets with `|`.
            Operator::Multiply | Operator::Divide | Operator::Bits
                if python
                    && (may_be_text(first) || operator == Operator::Multiply && may_be_text(second)) =>
            {
                let inputs = self.contents_of(vec![first, second], site);
                self.run.graph.derived(inputs, Change::Copied, site)
            }
            _ => {
                let folded = self.fold_numbers(operator, first, second);
                let number = self.run.graph.derived(vec![first, second], Change::Scalar, site);
                self.run.graph.folded(number, folded.map(Literal::Integer))
            }
        }
    }

    /// Only within 32 bits, and only where all the languages agree.
    fn fold_numbers(&self, operator: Operator, left: Id, right: Id) -> Option<i64> {
        let (left, right) = (self.run.graph.integer(left)?, self.run.graph.integer(right)?);
        let result = match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            Operator::Divide if self.language.is_typed() || left.checked_rem(right)? == 0 => {
                left.checked_div(right)
            }
            Operator::Remainder if left >= 0 && right > 0 => Some(left % right),
            _ => None,
        };
        result.filter(|&result| i32::try_from(result).is_ok())
    }

    fn short_circuit(&mut self, operator: Operator, left: Id, site: Site<'a>, right: &'a Node) -> Id {
        let condition = match operator {
            Operator::Coalesce => {
                let null = self.run.graph.literal(Literal::Null, site);
                self.compare(Operator::Equal, left, null, site)
            }
            _ => left,
        };
        let goes_on = operator != Operator::Or;
        self.fork(condition, site, [right.span; 2], |machine, holds| match holds == goes_on {
            true => machine.eval(right),
            false if operator == Operator::Coalesce => left,
            false => machine.run.graph.add(Kind::Assumed(left, holds), None),
        })
    }

    pub(super) fn negated(&mut self, operand: Id, site: Site<'a>) -> Id {
        let truth = self.run.graph.truth(operand);
        let test = self.run.graph.test(vec![operand], Question::Not(operand), site);
        self.run.graph.folded(test, truth.map(|truth| Literal::Bool(!truth)))
    }

    pub(super) fn compare(&mut self, operator: Operator, left: Id, right: Id, site: Site<'a>) -> Id {
        let graph = &self.run.graph;
        // `list.indexOf(x) >= 0`, `pattern.match(x) is None` and `ok == false` only restate a test.
        for (test, other, operator) in [(left, right, operator), (right, left, Operator::Equal)]
            .into_iter()
            .take(1 + usize::from(operator == Operator::Equal))
        {
            let Kind::Test(_, question) = &graph[graph.core(test)].kind else { continue };
            let is_guard = matches!(**question, Question::Guard(..) | Question::Match(_));
            let found = if let Question::Position(found) = **question { Some(found) } else { None };
            match (operator, graph.constant(other).filter(|_| graph[test].constant.is_none()), found) {
                (Operator::Equal, Some(Literal::Null | Literal::Bool(false)), _) if is_guard => {
                    return self.negated(test, site);
                }
                (Operator::Equal, Some(Literal::Bool(true)), _) if is_guard => return test,
                (Operator::Equal, Some(Literal::Integer(-1)), Some(found))
                | (Operator::Less, Some(Literal::Integer(0)), Some(found)) => {
                    return self.negated(found, site);
                }
                (Operator::Greater, Some(Literal::Integer(-1)), Some(found))
                | (Operator::AtLeast, Some(Literal::Integer(0)), Some(found)) => return found,
                (Operator::Equal, Some(Literal::Integer(0)), Some(found)) => {
                    let prefixed =
                        graph[found].kind.inputs().iter().map(|&input| (input, Limit::Prefixed)).collect();
                    return self.run.graph.test(vec![test], Question::Guard(prefixed, Vec::new()), site);
                }
                _ => {}
            }
        }
        let decide = |a: &Literal, b: &Literal| match (a, b, operator) {
            (Literal::Integer(a), Literal::Integer(b), _) => Some(match operator {
                Operator::Less => a < b,
                Operator::Greater => a > b,
                Operator::AtMost => a <= b,
                Operator::AtLeast => a >= b,
                _ => a == b,
            }),
            // An escape that lowering does not know may spell the same text.
            (Literal::Text(a), Literal::Text(b), Operator::Equal)
                if a != b && [a, b].iter().any(|text| text.contains('\\')) =>
            {
                None
            }
            (Literal::Text(_), Literal::Text(_), Operator::Equal)
            | (Literal::Bool(_), Literal::Bool(_), Operator::Equal) => Some(a == b),
            // JavaScript has two nulls, which the IR does not tell apart.
            (Literal::Null, Literal::Null, Operator::Equal) => {
                (self.language != Language::JavaScript).then_some(true)
            }
            (Literal::Null, _, Operator::Equal) | (_, Literal::Null, Operator::Equal) => Some(false),
            _ => None,
        };
        let folded = graph.constants(left).zip(graph.constants(right)).and_then(|(lefts, rights)| {
            let mut outcomes = lefts.iter().flat_map(|a| rights.iter().map(move |b| decide(a, b)));
            let first = outcomes.next()??;
            outcomes.all(|other| other == Some(first)).then_some(Literal::Bool(first))
        });
        let question =
            if operator == Operator::Equal { Question::Equals(left, right) } else { Question::Plain };
        let test = self.run.graph.test(vec![left, right], question, site);
        self.run.graph.folded(test, folded)
    }

    /// Whether `container`, a collection or a text, holds `item`.
    pub(super) fn contains(&mut self, container: Id, item: Id, site: Site<'a>) -> Id {
        let members = self.members_of(container, site);
        let lacking = self
            .run
            .graph
            .texts(item)
            .map(|text| text.map_or(Charset::ALL, |text| Charset::of_text(&text)))
            .reduce(Charset::union);
        let if_false = Vec::from_iter(
            lacking
                .filter(|_| !self.run.graph[container].structural)
                .map(|set| (container, Limit::Lacks(set))),
        );
        let folded = match (self.run.graph.constant(container), self.run.graph.constant(item)) {
            (Some(Literal::Text(text)), Some(Literal::Text(part))) if text.contains(&*part) => None,
            (Some(Literal::Text(_)), Some(Literal::Text(_))) => Some(Literal::Bool(false)),
            _ => None,
        };
        let test = self.run.graph.test(
            vec![members, item],
            Question::Guard(vec![(item, Limit::Among(members))], if_false),
            site,
        );
        // `indexOf` shares this test, and its -1 is not false.
        self.run.graph.folded(test, folded.filter(|_| self.language == Language::Python))
    }

    /// Text made of `parts`, in order.
    pub(super) fn joined(&mut self, parts: Vec<Id>, site: Site<'a>) -> Id {
        let parts = self.contents_of(parts, site);
        let graph = &self.run.graph;
        let piece = |&part: &Id| match graph.constant(part)? {
            Literal::Text(text) => Some(text.to_string()),
            // In Java and Go a number may be added to a character.
            Literal::Integer(number) if !self.language.is_typed() => Some(number.to_string()),
            _ => None,
        };
        let folded =
            parts.iter().map(piece).collect::<Option<String>>().filter(|text| text.len() <= LONGEST_FOLDED);
        self.hit_prefix(&parts, site);
        let text = self.run.graph.derived(parts, Change::Joined, site);
        self.run.graph.folded(text, folded.map(|text| Literal::Text(text.into())))
    }

    /// A template with `values` where `mark` stands. The fixed text before each is kept, since a URL's
    /// host or a tag's attribute decides what the value can do.
    pub(super) fn formatted(&mut self, template: Id, mark: char, values: Vec<Id>, site: Site<'a>) -> Id {
        let mut values = self.contents_of(values, site);
        let mut parts = Vec::new();
        if let Some(text) = self.run.graph.text(template) {
            let text = text.replace("%%", "").replace("{{", "").replace("}}", "");
            let holes: Vec<usize> = text.match_indices(mark).map(|(at, _)| at).collect();
            let in_order = holes.len() == values.len()
                && holes
                    .iter()
                    .all(|&at| !text[at + 1..].starts_with(|c: char| c.is_ascii_digit() || "([".contains(c)));
            let mut from = 0;
            for (&hole, value) in holes.iter().zip(&mut values) {
                parts.push(self.run.graph.literal(
                    Literal::Text(text[from..hole].into()),
                    self.run.graph[self.run.graph.core(template)].site.unwrap_or(site),
                ));
                from = text
                    .ceil_char_boundary((hole + 2).min(text.len()))
                    .min(holes.iter().copied().find(|&next| next > hole).unwrap_or(text.len()));
                if in_order && text[hole..].starts_with("%d") {
                    // Go prints a value of the wrong type all the same.
                    let change = if self.language == Language::Go {
                        Change::Doubted("it is formatted as a number")
                    } else {
                        Change::Scalar
                    };
                    *value = self.run.graph.derived(vec![*value], change, site);
                }
                parts.push(*value);
            }
            parts.extend(values.iter().skip(holes.len()));
            parts.push(template);
        } else {
            parts = [vec![template], values].concat();
        }
        self.run.graph.derived(parts, Change::Joined, site)
    }

    /// The result of a method of constant text, where conditions commonly depend on it.
    pub(super) fn fold_text(&self, receiver: Id, method: &str, arguments: &[Id]) -> Option<Literal> {
        let Literal::Text(text) = self.run.graph.constant(receiver)? else { return None };
        let arguments: Vec<Literal> =
            arguments.iter().map(|&each| self.run.graph.constant(each)).collect::<Option<_>>()?;
        let cut = |from: i64, to: i64| {
            Some(Literal::Text(text.get(usize::try_from(from).ok()?..usize::try_from(to).ok()?)?.into()))
        };
        match (method, arguments.as_slice()) {
            _ if !text.is_ascii() || text.contains('\\') => None,
            ("length", []) => Some(Literal::Integer(text.len() as i64)),
            ("charAt", &[Literal::Integer(at)]) => cut(at, at.checked_add(1)?),
            ("substring", &[Literal::Integer(from)]) => cut(from, text.len() as i64),
            ("substring", &[Literal::Integer(from), Literal::Integer(to)]) => cut(from, to),
            ("toLowerCase" | "lower", []) => Some(Literal::Text(text.to_lowercase().into())),
            ("toUpperCase" | "upper", []) => Some(Literal::Text(text.to_uppercase().into())),
            ("isEmpty", []) => Some(Literal::Bool(text.is_empty())),
            ("contains" | "includes", [Literal::Text(part)]) => Some(Literal::Bool(text.contains(&**part))),
            ("startsWith" | "startswith", [Literal::Text(part)]) => {
                Some(Literal::Bool(text.starts_with(&**part)))
            }
            _ => None,
        }
    }
}
