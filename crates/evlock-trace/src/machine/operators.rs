//! Operators, with constants folded.

use super::{
    Call, Machine,
    guards::outcomes,
    value::{Change, Id, Kind, Limit, Question, UNSET},
};
use crate::{
    ir::{Literal, Node, Operator},
    language::Language,
    project::Site,
    strings::{Charset, Trait, format::Style},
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
            Operator::Add if may_be_text(first) || may_be_text(second) => self.added([first, second], site),
            Operator::Remainder if python && may_be_text(first) => {
                self.printed(first, Style::Percent, &[second], site)
            }
            Operator::Divide if python && may_be_text(first) && may_be_text(second) => {
                let path = self.path_of(&[first, second], true, &Call::with(site, Vec::new()));
                self.inherit_name(path, first);
                path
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
            // Python repeats text with `*`, and unites sets with `|`.
            Operator::Multiply | Operator::Divide | Operator::Bits
                if python
                    && (may_be_text(first) || operator == Operator::Multiply && may_be_text(second)) =>
            {
                let holds_objects = |machine: &mut Self, list| {
                    let items = machine.as_object(list).map(|(_, list)| list.values()).unwrap_or_default();
                    items.iter().any(|&item| machine.run.graph[item].structural)
                };
                if holds_objects(self, first) || holds_objects(self, second) {
                    self.run.imprecise = Some("two collections share their objects");
                }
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
                let (is_null, test) =
                    (self.run.graph.is_null(left), self.compare(Operator::Equal, left, null, site));
                if is_null { self.run.graph.folded(test, Some(Literal::Bool(true))) } else { test }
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
                    if let &[path, folder] = graph[found].kind.inputs()
                        && self.is_normalised(path)
                    {
                        return self.starts_with(path, folder, None, false, site);
                    }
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
            // Python's `\N{…}` is left as it is written.
            (Literal::Text(a), Literal::Text(b), Operator::Equal)
                if [a, b].iter().any(|text| text.contains("\\N{")) =>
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
        let is_itself = graph[left].identity == graph[right].identity
            && matches!(graph[graph.core(left)].kind, Kind::Source(_));
        let folded = folded.or((is_itself && operator == Operator::Equal).then_some(Literal::Bool(true)));
        let question = match operator {
            Operator::Less => Question::Less(left, right),
            Operator::Greater => Question::Less(right, left),
            Operator::AtMost | Operator::AtLeast => {
                let opposite = self.compare(
                    if operator == Operator::AtMost { Operator::Greater } else { Operator::Less },
                    left,
                    right,
                    site,
                );
                return self.negated(opposite, site);
            }
            _ => Question::Equals(left, right),
        };
        let test = self.run.graph.test(vec![left, right], question, site);
        self.recognise(test, &format!("{operator:?}"), &[left, right]);
        self.run.graph.folded(test, folded)
    }

    /// Whether `container`, a collection or a text, holds `item`.
    pub(super) fn contains(&mut self, container: Id, item: Id, site: Site<'a>) -> Id {
        let members = self.members_of(container, site);
        let graph = &self.run.graph;
        let is_list = graph[container].structural;
        // A client may send a list, which is asked whether one of its items is that very text.
        let may_be_list = || {
            let has_structure = |value: &super::value::Value<'a>| {
                !matches!(&value.kind, Kind::Source(origin) if !origin.structured)
                    && value.kind.inputs().is_empty()
                    && value.constant.is_none()
            };
            !self.language.is_typed()
                && !graph.is_text(container)
                && graph.stems_from(container, has_structure)
        };
        let [found, lacking] = match graph.text(item) {
            _ if is_list => [None, None],
            Some(part) => outcomes(Trait::Contains(part), may_be_list()),
            None => [
                Some(Limit::Prefixed),
                graph
                    .texts(item)
                    .map(|text| text.map_or(Charset::ALL, |text| Charset::of_text(&text)))
                    .reduce(Charset::union)
                    .map(Limit::Lacks),
            ],
        };
        // Any number of characters that are each in a text can spell something else.
        let among = match graph.text(container) {
            Some(text) => outcomes(Trait::MadeOf(Charset::of_text(&text)), false)[0].take(),
            None => Some(Limit::Among(members)),
        };
        let if_true = among
            .map(|limit| (item, limit))
            .into_iter()
            .chain(found.map(|limit| (container, limit)))
            .collect();
        let mut if_false = Vec::from_iter(lacking.map(|limit| (container, limit)));
        if is_list && self.plan.claims("prototype") {
            self.rely_on(container);
            let listed = Vec::from_iter(
                self.run.graph[members]
                    .kind
                    .inputs()
                    .iter()
                    .filter_map(|&member| self.run.graph.text(member)),
            );
            if_false.extend(outcomes(Trait::Among(listed), false)[1].take().map(|limit| (item, limit)));
        }
        if !is_list
            && self.plan.claims("prototype")
            && self.run.graph[container].constant.is_none()
            && site.text().contains("prototype")
        {
            if_false.push((item, Limit::Checked));
        }
        self.rely_on(item);
        if !is_list {
            self.rely_on(container);
        }
        let folded = match (self.run.graph.constant(container), self.run.graph.constant(item)) {
            (Some(Literal::Text(text)), Some(Literal::Text(part))) => {
                Some(Literal::Bool(text.contains(&*part)))
            }
            _ => None,
        };
        let test = self.run.graph.test(vec![members, item], Question::Guard(if_true, if_false), site);
        self.run.graph.folded(test, folded)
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

    /// The characters of constant text from `from` to `to`, which may count from its end.
    pub(super) fn fold_slice(&self, text: Id, from: i64, to: Option<i64>) -> Option<Literal> {
        let Literal::Text(text) = self.run.graph.constant(text)? else { return None };
        let place = |at: i64| usize::try_from(if at < 0 { at + text.len() as i64 } else { at }).ok();
        let part = text.get(place(from)?..to.map_or(Some(text.len()), place)?).filter(|_| text.is_ascii())?;
        Some(Literal::Text(part.into()))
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
            _ if !text.is_ascii() => None,
            ("indexOf" | "find", [Literal::Text(part)]) => {
                Some(Literal::Integer(text.find(&**part).map_or(-1, |at| at as i64)))
            }
            ("endsWith" | "endswith", [Literal::Text(part)]) => Some(Literal::Bool(text.ends_with(&**part))),
            ("trim" | "strip", []) => Some(Literal::Text(text.trim().into())),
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
