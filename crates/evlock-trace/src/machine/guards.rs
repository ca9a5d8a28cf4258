//! The library calls that test a value, and what each outcome shows of it.

use super::{
    Call, Machine,
    value::{Change, Declared, Id, Kind, Limit, Question},
};
use crate::{
    charset::{Anchored, Charset},
    ir::{Literal, Name, Operator},
    language::Language,
    models::{Guard, Test},
    program::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn guard(&mut self, guard: &'a Guard, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let site = call.site;
        let mut subject = if guard.subject.is_empty() {
            call.at(0)
        } else {
            call.select(receiver, guard.subject.iter()).first().copied()
        };
        let mut against = call.select(receiver, guard.against.iter()).first().copied();
        // Java's matcher holds both the pattern and the text.
        if let (Test::Matches, true, Some(matcher)) = (guard.test, call.positional.is_empty(), receiver)
            && let Kind::Derived(both, _) = &self.run.graph[self.run.graph.core(matcher)].kind
        {
            (against, subject) = (both.first().copied(), both.last().copied());
        }
        let Some(subject) = subject else { return self.run.graph.test(Vec::new(), Question::Plain, site) };
        // A further argument holds flags, and a global pattern in JavaScript goes on from its last match.
        let is_plain = |&(_, global): &(Name, bool)| {
            call.all().len() <= 2 && !(global && self.language == Language::JavaScript && against == receiver)
        };
        let (holds, fails) = match (guard.test, against) {
            (Test::Equals, Some(other)) => {
                // Ignoring case, two constants that differ may still be equal.
                let test = self.compare(Operator::Equal, subject, other, site);
                let folded = self.run.graph[test]
                    .constant
                    .clone()
                    .filter(|_| !site.text().contains("IgnoreCase") && !site.text().contains("Fold"));
                return self.run.graph.folded(test, folded);
            }
            (Test::Contains, Some(container)) => return self.contains(container, subject, site),
            (Test::Safe, _) => (Some(Limit::SafeFor(guard)), None),
            (Test::Unsafe, _) => (None, Some(Limit::SafeFor(guard))),
            (Test::Empty, _) => (Some(Limit::Empty), None),
            // `//example.com` starts with a slash too, and any URL with its scheme.
            (Test::Prefix, _) => (
                against
                    .and_then(|prefix| self.run.graph.text(prefix))
                    .is_none_or(|text| !["/", "http", "https", "http://", "https://"].contains(&&*text))
                    .then_some(Limit::Prefixed),
                against
                    .and_then(|prefix| self.run.graph.text(prefix))
                    .map(|text| Limit::Lacks(Charset::of_text(&text))),
            ),
            _ => match against.and_then(|pattern| self.pattern_of(pattern)).filter(is_plain) {
                Some((pattern, _)) => {
                    let unmatched = Some(Charset::of_unmatched_subject(&pattern))
                        .filter(|&set| guard.anchored == Anchored::Nowhere && set != Charset::ALL);
                    let lacks = Limit::Lacks(Charset::matched_by(&pattern));
                    // A pattern that is not tied to both ends lets anything stand beside its match.
                    let from_start = guard.anchored != Anchored::Nowhere
                        || pattern.contains('^')
                        || pattern.contains("\\A");
                    let to_end = guard.anchored == Anchored::Whole
                        || ["$", "\\z", "\\Z"].iter().any(|end| pattern.contains(end));
                    let only = Limit::Only(Charset::of_matching_subject(&pattern, guard.anchored));
                    (
                        from_start.then_some(if to_end { only } else { Limit::Prefixed }),
                        Some(unmatched.map_or(lacks, Limit::Only)),
                    )
                }
                None => (Some(Limit::Checked), Some(Limit::Checked)),
            },
        };
        self.test_of(subject, holds, fails, site)
    }

    /// The text of a regular expression, unless it has flags that change what `^` and `$` mean.
    pub(super) fn pattern_of(&self, value: Id) -> Option<(Name, bool)> {
        let graph = &self.run.graph;
        let [core] = graph.alternatives(value)[..] else { return None };
        match (&graph[core].constant, &graph[core].kind) {
            (Some(Literal::Pattern(text, flags)), _) => {
                (!flags.contains('m')).then(|| (text.clone(), flags.contains('g')))
            }
            (Some(Literal::Text(text)), _) => Some((text.clone(), self.language != Language::JavaScript)),
            (_, Kind::Derived(inputs, Change::Copied)) if inputs.len() == 1 => self.pattern_of(inputs[0]),
            _ => None,
        }
    }

    /// What a function of this name gives for its test, which may be more than true or false.
    pub(super) fn answer(&mut self, test: Id, name: &str, site: Site<'a>) -> Id {
        let question = match name {
            _ if !matches!(self.run.graph[test].kind, Kind::Test(..)) => return test,
            "indexOf" | "Index" => Question::Position(test),
            "match" | "fullmatch" | "search" | "exec" => Question::Match(test),
            _ => return test,
        };
        self.run.graph.test(vec![test], question, site)
    }

    /// `instanceof` and `isinstance`.
    pub(super) fn is_a(&mut self, value: Id, types: &[Name], site: Site<'a>) -> Id {
        let (graph, is_java) = (&self.run.graph, self.language == Language::Java);
        let holds = match types {
            [] => None,
            [only] if &**only == "str" => Some(Limit::Text),
            _ => types
                .iter()
                .all(|name| self.rules.lists(|library| &library.scalar_types, name))
                .then_some(Limit::Checked),
        };
        let declared = match graph[value].declared {
            Some(Declared::Type(declared, _)) if graph.alternatives(value).len() == 1 => {
                declared.last_segment()
            }
            _ => "",
        };
        let is_declared = |name: &Name| ["Object", declared].contains(&&**name);
        // Only null is no instance of its own type.
        let fails = (is_java && types.iter().any(is_declared)).then_some(Limit::Empty);
        let folded = (is_java && graph.is_null(value)).then_some(Literal::Bool(false));
        let test = self.test_of(value, holds, fails, site);
        self.run.graph.folded(test, folded)
    }

    fn test_of(
        &mut self,
        subject: Id,
        holds: Option<Limit<'a>>,
        fails: Option<Limit<'a>>,
        site: Site<'a>,
    ) -> Id {
        let about = |limit: Option<Limit<'a>>| Vec::from_iter(limit.map(|limit| (subject, limit)));
        let inputs = self.contents_of(vec![subject], site);
        self.run.graph.test(inputs, Question::Guard(about(holds), about(fails)), site)
    }
}
