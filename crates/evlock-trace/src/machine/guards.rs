//! The library calls that test a value, and what each outcome shows of it.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Change, Declared, Id, Kind, Limit, Question},
};
use crate::{
    ir::{Literal, Name, Operator},
    language::Language,
    models::{Guard, Path, Test},
    project::Site,
    strings::{Anchored, Charset, Pattern, Predicate, Trait},
};

/// What holds of a value where a test is true, and where it is false.
type Outcomes<'a> = [Option<Limit<'a>>; 2];

pub(super) fn outcomes<'a>(of: Trait, of_items: bool) -> Outcomes<'a> {
    let of = Rc::new(of);
    [true, false]
        .map(|holds| Some(Limit::Passes { predicate: Predicate { of: of.clone(), holds }, of_items }))
}

impl<'a> Machine<'a, '_> {
    pub(super) fn guard(
        &mut self,
        guard: &'a Guard,
        path: &Path,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let test = self.tested(guard, path, receiver, call);
        let operands: Vec<Id> = receiver.into_iter().chain(call.all()).collect();
        self.recognise(test, &path.segment, &operands);
        if guard.rejects {
            self.assume(test, true, call.site);
            return self.run.graph.derived(operands, Change::Copied, call.site);
        }
        test
    }

    fn tested(&mut self, guard: &'a Guard, path: &Path, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let site = call.site;
        let mut subject = if guard.subject.is_empty() {
            call.at(0)
        } else {
            call.select(receiver, guard.subject.iter()).first().copied()
        };
        let mut against = call.select(receiver, guard.against.iter()).first().copied();
        if let Some((pattern, text)) = receiver.and_then(|receiver| self.matcher_parts(receiver)) {
            (against, subject) = (Some(pattern), Some(text));
        }
        let Some(subject) = subject else { return self.run.graph.test(Vec::new(), Question::Plain, site) };
        let widening = call
            .positional
            .last()
            .copied()
            .and_then(|options| Some((options, self.widening(guard, options)?)));
        let mut steered = call.select(None, guard.fixed.iter());
        steered.retain(|&value| {
            let contents = self.contents(value, site);
            self.run.graph.stems_from(contents, |value| matches!(value.kind, Kind::Source(_)))
        });
        let has_role = |(operand, value): &(super::roles::Operand, Id)| {
            [Some(subject), against, widening.map(|widening| widening.0)].contains(&Some(*value))
                || operand.is_in(&guard.data)
                || operand.is_in(&guard.flags)
                || operand.is_in(&guard.fixed) && !steered.contains(value)
        };
        let unknown = [Some(Limit::Checked), Some(Limit::Checked)];
        let is_as_modelled = guard.added
            || call.operands().iter().all(has_role) && self.is_the_librarys(path, &guard.package, site);
        if !is_as_modelled {
            let operands = self.contents_of(receiver.into_iter().chain(call.all()).collect(), site);
            let checked = vec![(subject, Limit::Checked)];
            return self.run.graph.test(operands, Question::Guard(checked.clone(), checked), site);
        }
        let text = against.and_then(|against| self.pattern_text(against));
        let limits = match (guard.test, against, text) {
            (Test::Equals, Some(other), _)
                if path.segment.contains("IgnoreCase") || path.segment.contains("Fold") =>
            {
                let same = vec![(subject, Limit::Among(other)), (other, Limit::Among(subject))];
                return self.run.graph.test(vec![subject, other], Question::Guard(same, Vec::new()), site);
            }
            (Test::Equals, Some(other), _) => return self.compare(Operator::Equal, subject, other, site),
            (Test::Contains, Some(container), _) => return self.contains(container, subject, site),
            (Test::Safe, ..) => match &guard.holds {
                Some(ranges) => [
                    outcomes(
                        Trait::MadeOf(
                            Charset::of_ranges(ranges).union(widening.unwrap_or((subject, Charset::NONE)).1),
                        ),
                        false,
                    )[0]
                    .take(),
                    None,
                ],
                None => [Some(Limit::SafeFor(guard)), None],
            },
            (Test::Unsafe, ..) => [None, Some(Limit::SafeFor(guard))],
            (Test::Absolute, ..) => outcomes(Trait::StartsWith("/".into()), false),
            (Test::Empty, ..) => [Some(Limit::Empty), None],
            (Test::Prefix | Test::Below, Some(start), text) => {
                return self.starts_with(
                    subject,
                    start,
                    text.map(|text| text.0),
                    guard.test == Test::Below,
                    site,
                );
            }
            (Test::Suffix, _, Some((end, _))) => outcomes(Trait::EndsWith(end), false),
            (Test::Suffix, ..) => [None, None],
            (Test::ContainsAny, _, Some((listed, _))) => {
                [None, outcomes(Trait::MadeOf(Charset::of_text(&listed).complement()), false)[0].take()]
            }
            (Test::Matches, _, Some((source, own_flags))) => {
                let flags =
                    own_flags.as_deref().unwrap_or_default().to_owned() + &self.flags_of(call, &guard.flags);
                // A global pattern goes on from its last match.
                let has_memory = flags.contains('g')
                    && against == receiver
                    && self.run.graph[self.run.graph.core(against.unwrap_or(subject))]
                        .site
                        .is_none_or(|made| !site.contains(made));
                let anchored =
                    if self.language == Language::JavaScript { Anchored::Nowhere } else { guard.anchored };
                if has_memory {
                    unknown
                } else {
                    outcomes(
                        Trait::Matches(Pattern::new(&source, &flags, self.language.dialect(), anchored)),
                        false,
                    )
                }
            }
            _ => {
                let checked = Vec::from_iter(
                    [subject].into_iter().chain(against).map(|operand| (operand, Limit::Checked)),
                );
                let operands = self.contents_of([subject].into_iter().chain(against).collect(), site);
                return self.run.graph.test(operands, Question::Guard(checked.clone(), checked), site);
            }
        };
        self.test_of(subject, limits, site)
    }

    /// The characters that a guard's only option lets through.
    fn widening(&mut self, guard: &Guard, options: Id) -> Option<Charset> {
        let (name, (_, object)) = (guard.widened_by.as_deref()?, self.as_object(options)?);
        let value = object.field(&Literal::Text(name.into())).filter(|_| object.values().len() == 1)?;
        self.rely_on(options);
        self.pattern_text(value).filter(|(_, flags)| flags.is_none()).map(|(text, _)| Charset::of_text(&text))
    }

    /// A start confines a path only once its `..` are resolved.
    pub(super) fn starts_with(
        &mut self,
        subject: Id,
        start: Id,
        text: Option<Name>,
        by_segments: bool,
        site: Site<'a>,
    ) -> Id {
        let graph = &self.run.graph;
        if let (Kind::Derived(both, Change::Relative), Some(up @ (".." | "../"))) = (&graph[graph.unconverted(subject)].kind, text.as_deref())
&& let [folder, path] = both[..]
// Go gives an empty path, and an error, if only one of the two is absolute.
&& (self.language != Language::Go || self.is_normalised(path))
        {
            let below = if up == ".." {
                Limit::Below { folder, by_segments: true }
            } else {
                Limit::BelowOrParent(folder)
            };
            return self.run.graph.test(
                vec![subject],
                Question::Guard(Vec::new(), vec![(path, below)]),
                site,
            );
        }
        // A path starts with the folder that it was joined to, however many `..` follow.
        let first = match &graph[graph.unconverted(subject)].kind {
            Kind::Derived(parts, Change::Joined) if by_segments && self.language == Language::Java => {
                parts.first().copied()
            }
            _ => None,
        };
        if first.is_some_and(|first| graph[first].identity == graph[start].identity) {
            return self.run.graph.test(vec![subject], Question::Plain, site);
        }
        let [holds, fails] =
            text.map_or([Some(Limit::Prefixed), None], |text| outcomes(Trait::StartsWith(text), false));
        let below = self.is_normalised(subject).then_some(Limit::Below { folder: start, by_segments });
        self.test_of(subject, [below.or(holds), fails], site)
    }

    /// Gives a test that was made before, of the same values, the identity that it had then.
    pub(super) fn recognise(&mut self, test: Id, name: &str, operands: &[Id]) {
        let graph = &self.run.graph;
        let is_fixed = |&operand: &Id| graph[operand].constant.is_some() || self.is_lasting(operand);
        if matches!(graph[test].kind, Kind::Test(..))
            && operands.iter().all(is_fixed)
            && !operands.contains(&test)
        {
            let key = operands
                .iter()
                .map(|&operand| graph[operand].constant.clone().ok_or(graph[operand].identity))
                .collect();
            self.run.graph.edit(test).identity = *self.tests.entry((name.into(), key)).or_insert(test);
        }
    }

    /// What a function of this name gives for its test, which may be more than true or false.
    pub(super) fn answer(&mut self, test: Id, name: &str, site: Site<'a>) -> Id {
        let Kind::Test(_, asked) = &self.run.graph[test].kind else { return test };
        let has_pattern =
            matches!(&**asked, Question::Guard(holds, _) if matches!(holds[..], [(_, Limit::Passes { .. })]));
        let question = match (name, self.language) {
            ("indexOf" | "Index", _) => Question::Position(test),
            ("search", Language::JavaScript) if has_pattern => Question::Position(test),
            ("match" | "fullmatch" | "search" | "exec", _) => Question::Match(test),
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
        let is_surely_text =
            matches!(holds, Some(Limit::Text)) && graph.is_text(value) && graph[value].constant.is_none();
        let folded =
            (is_java && graph.is_null(value) || is_surely_text).then_some(Literal::Bool(is_surely_text));
        let test = self.test_of(value, [holds, fails], site);
        self.run.graph.folded(test, folded)
    }

    fn test_of(&mut self, subject: Id, limits: Outcomes<'a>, site: Site<'a>) -> Id {
        let [holds, fails] = limits.map(|limit| Vec::from_iter(limit.map(|limit| (subject, limit))));
        let inputs = self.contents_of(vec![subject], site);
        self.run.graph.test(inputs, Question::Guard(holds, fails), site)
    }
}
