//! What a branch takes for granted, so that the walk can tell when two branches exclude each other.

use super::{
    Machine,
    value::{Atom, Fact, Id, Kind, Limit, Question, Standing},
};
use crate::{ir::Literal, language::Language};

impl<'a> Machine<'a, '_> {
    /// Whether every test of `value` gives the same answer, whenever it is made.
    pub(super) fn is_lasting(&self, value: Id) -> bool {
        let graph = &self.run.graph;
        let is_fixed = match graph[graph.core(value)].kind {
            Kind::Test(..) | Kind::Source(_) | Kind::Derived(..) => true,
            Kind::Part(whole) => {
                matches!(graph[graph.core(whole)].kind, Kind::Source(_) | Kind::Part(_))
                    && self.is_lasting(whole)
            }
            Kind::Choice(_) => graph.alternatives(value).iter().all(|&each| {
                graph[each].constant.is_some()
                    || matches!(graph[each].kind, Kind::Test(..) | Kind::Source(_) | Kind::Derived(..))
            }),
            // A Python list that the program did not make is false only until it is filled.
            Kind::Parameter => self.language != Language::Python,
            _ => false,
        };
        is_fixed && !graph[value].structural && graph.kept(value).next().is_none()
    }

    fn granted(&self, subject: Id, by: Id, atom: Atom) -> Option<Fact<'a>> {
        let graph = &self.run.graph;
        let standing = match atom {
            _ if graph[subject].constant.is_some() || graph[subject].structural => return None,
            Atom::Truthy(_) if graph.is_closed(subject) => Standing::Unsettled,
            // Between two whole numbers lie others, and NaN is neither more nor less than any.
            Atom::AtLeast(_) | Atom::AtMost(_) => Standing::Passing,
            _ if self.repeating == 0 && self.is_lasting(subject) => Standing::Lasting,
            _ => Standing::Passing,
        };
        Some(Fact { subject: graph[subject].identity, by, limit: Limit::Holds(atom, standing) })
    }

    /// What is taken for granted where `condition` itself, whatever it is made of, is `holds`.
    pub(super) fn atoms(&self, condition: Id, holds: bool) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let test = graph.core(condition);
        let mut facts = Vec::from_iter(self.granted(condition, test, Atom::Truthy(holds)));
        let Kind::Test(_, question) = &graph[test].kind else { return facts };
        let constant = |id| graph.constant(id).filter(|constant| *constant != Literal::Other);
        let atom = match **question {
            // JavaScript's two nulls, and its two ways to compare, are one in the IR.
            Question::Equals(left, right) => {
                [(left, right), (right, left)].into_iter().find_map(|(subject, other)| {
                    let is_exact = |constant: &Literal| {
                        self.language != Language::JavaScript || matches!(constant, Literal::Text(_))
                    };
                    Some((subject, Atom::Equals(constant(other).filter(is_exact)?, holds)))
                })
            }
            Question::Less(left, right) => match (graph.integer(left), graph.integer(right)) {
                (_, Some(limit)) => Some((
                    left,
                    if holds { Atom::AtMost(limit.saturating_sub(1)) } else { Atom::AtLeast(limit) },
                )),
                (Some(limit), _) => Some((
                    right,
                    if holds { Atom::AtLeast(limit.saturating_add(1)) } else { Atom::AtMost(limit) },
                )),
                _ => None,
            },
            _ => None,
        };
        facts.extend(atom.and_then(|(subject, atom)| self.granted(subject, test, atom)));
        facts
    }
}
