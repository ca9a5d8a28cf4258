//! The library calls that test a value, and what each outcome shows of it.

use super::{
    Call, Machine,
    value::{Change, Id, Kind, Limit, Question},
};
use crate::{
    charset::{Anchored, Charset},
    ir::{Literal, Name, Operator},
    language::Language,
    models::{Guard, Test},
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
            (Test::Safe, _) => (Some(Limit::SafeFor(&guard.classes)), None),
            (Test::Unsafe, _) => (None, Some(Limit::SafeFor(&guard.classes))),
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
            _ => match against.and_then(|pattern| self.pattern_of(pattern)).filter(|_| call.all().len() <= 2)
            {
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
        let about = |limit: Option<Limit<'a>>| Vec::from_iter(limit.map(|limit| (subject, limit)));
        let inputs = self.contents_of(vec![subject], site);
        self.run.graph.test(inputs, Question::Guard(about(holds), about(fails)), site)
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
}
