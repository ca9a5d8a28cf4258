//! What conditions show about values.

use std::rc::Rc;

use super::{
    Machine,
    guards::outcomes,
    value::{Change, Fact, Id, Kind, Limit, Question},
};
use crate::{
    ir::Literal,
    language::Language,
    project::Site,
    strings::{Charset, Edit, Trait},
};

const MOST_FACTS: usize = 200;
/// How many nodes are searched for the tests that a condition was made from.
const MOST_BEHIND: usize = 24;
const MOST_CONDITIONS: usize = 24;

impl<'a> Fact<'a> {
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        (self.subject, self.by) == (other.subject, other.by)
            && match (&self.limit, &other.limit) {
                (Limit::Holds(own, _), Limit::Holds(theirs, _)) => own == theirs,
                (Limit::Either(own), Limit::Either(theirs)) => Rc::ptr_eq(own, theirs),
                (Limit::Passes { predicate: own, .. }, Limit::Passes { predicate: theirs, .. }) => {
                    own.holds == theirs.holds
                }
                (own, theirs) => std::mem::discriminant(own) == std::mem::discriminant(theirs),
            }
    }

    fn is_granted(&self) -> bool {
        matches!(self.limit, Limit::Holds(..))
    }

    /// That the value was checked, without saying what that showed.
    pub(super) fn weakened(&self, subject: Id) -> Option<Self> {
        let limit = match &self.limit {
            Limit::Empty | Limit::Holds(..) => return None,
            Limit::Passes { predicate, .. } => match &*predicate.of {
                _ if !predicate.holds => Limit::Lacks(predicate.alphabet()),
                _ if predicate.covers_subject() => Limit::Checked,
                Trait::EndsWith(_) | Trait::Contains(_) => return None,
                _ => Limit::Prefixed,
            },
            Limit::NotParent => return None,
            Limit::Below { .. } | Limit::BelowOrParent(_) => Limit::Prefixed,
            Limit::Lacks(_) | Limit::Prefixed | Limit::Text | Limit::Pending(_) => self.limit.clone(),
            Limit::Either(both) if [&both.0, &both.1].iter().all(|limit| matches!(limit, Limit::Empty)) => {
                return None;
            }
            _ => Limit::Checked,
        };
        Some(Self { subject, by: self.by, limit })
    }
}

fn names_url_path(site: Site<'_>) -> bool {
    matches!(site.text().rsplit_once('.'), Some((_, "path" | "pathname" | "Path" | "getPath()")))
}

/// What holds on both paths, and what holds on each beyond that.
pub(super) fn common_facts<'a>(
    left: &[Fact<'a>],
    right: &[Fact<'a>],
) -> (Vec<Fact<'a>>, [Rc<[Fact<'a>]>; 2]) {
    // Both paths began as one, so most of their facts are the same and in the same order.
    let same = left.iter().zip(right).take_while(|(own, other)| own.is(other)).count();
    let (before, left, right) = (&left[..same], &left[same..], &right[same..]);
    let (both, only_left): (Vec<_>, Vec<_>) =
        left.iter().cloned().partition(|fact| right.iter().any(|other| fact.is(other)));
    let only_right: Vec<_> =
        right.iter().filter(|fact| !both.iter().any(|other| fact.is(other))).cloned().collect();
    let mut common = [before, &both].concat();
    // The latest fact on each side is the one that its branch added.
    for (index, fact) in only_left.iter().enumerate().filter(|(_, fact)| !fact.is_granted()) {
        let is_latest =
            only_left[index + 1..].iter().all(|later| later.subject != fact.subject || later.is_granted());
        if let Some(other) = only_right
            .iter()
            .rfind(|other| other.subject == fact.subject && !other.is_granted())
            .filter(|_| is_latest)
        {
            let limit = match (&fact.limit, &other.limit) {
                // A test and its opposite together show nothing.
                _ if fact.by == other.by => continue,
                (Limit::Empty, Limit::Empty) => Limit::Empty,
                (a, b) => Limit::Either(Rc::new((a.clone(), b.clone()))),
            };
            common.push(Fact {
                limit,
                by: if matches!(fact.limit, Limit::Empty) { other.by } else { fact.by },
                subject: fact.subject,
            });
        }
    }
    (common, [only_left.into(), only_right.into()])
}

impl<'a> Machine<'a, '_> {
    /// Goes on where `condition` is `holds`.
    pub(super) fn assume(&mut self, condition: Id, holds: bool, site: Site<'a>) {
        let facts = self.facts_if(condition, holds, &mut 400);
        self.learn(facts);
        if self.state.conditions.len() < MOST_CONDITIONS && !self.state.conditions.contains(&(site, holds)) {
            self.state.conditions.push((site, holds));
        }
    }

    pub(super) fn learn(&mut self, facts: Vec<Fact<'a>>) {
        for fact in facts {
            if !self.state.facts.iter().any(|known| known.is(&fact)) {
                self.state.facts.push(fact);
            }
        }
        let most = if self.plan.probe.is_some() && !self.plan.claims("prototype") {
            MOST_FACTS / 4
        } else {
            MOST_FACTS
        };
        if self.state.facts.len() > most {
            self.state.facts.retain(|fact| !matches!(fact.limit, Limit::Empty | Limit::Holds(..)));
            let excess = self.state.facts.len().saturating_sub(most * 3 / 4);
            // A run that is there to find a path is of no use once it forgets a check.
            match self.plan.level() > 0
                || self.plan.claims("prototype")
                || !matches!(self.plan.start, super::Start::Within)
            {
                true => self.run.out_of_steps |= self.state.facts.len() > most,
                false => self.run.forgot_checks |= self.state.facts.drain(..excess).count() > 0,
            }
        }
    }

    /// A fact, and the doubt that it casts on what its subject was made from.
    pub(super) fn fact(&self, subject: Id, by: Id, limit: Limit<'a>) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        if graph[subject].constant.is_some() {
            return Vec::new();
        }
        let fact = Fact { subject: graph[subject].identity, by, limit };
        let (mut facts, mut pending) = (Vec::new(), vec![(graph.core(subject), 0)]);
        // A test of the same text, as another type or in another case, is a test of this one.
        match (&fact.limit, &graph[graph.core(subject)].kind) {
            // A URL with no host, or no scheme, has been checked for how it starts.
            (Limit::Empty, &Kind::Part(whole))
                if matches!(graph[graph.core(whole)].kind, Kind::Derived(_, Change::Parsed)) =>
            {
                return [self.fact(subject, by, Limit::Prefixed), vec![fact]].concat();
            }
            // If nothing is left once some characters are taken out, it has no others.
            (Limit::Empty, Kind::Derived(_, Change::Copied | Change::Edited(..))) if !matches!(&graph[graph.core(subject)].kind, Kind::Derived(_, Change::Edited(edit, _)) if matches!(**edit, Edit::Trim | Edit::Recase | Edit::Normalise)) =>
            {
                return [self.fact(subject, by, Limit::Checked), vec![fact]].concat();
            }
            (Limit::Empty, Kind::Derived(both, Change::Relative)) if both.len() == 2 => {
                return [self.fact(both[1], by, Limit::Among(both[0])), vec![fact]].concat();
            }
            (Limit::Empty, _) => return vec![fact],
            (Limit::Below { .. } | Limit::BelowOrParent(_) | Limit::NotParent, _) => {
                facts = self.confinement(subject, by, &fact.limit)
            }
            (&Limit::Among(folder), Kind::Derived(paths, Change::CommonRoot)) => {
                let paths = paths.iter().filter(|&&path| self.is_normalised(path));
                facts.extend(paths.flat_map(|&path| {
                    self.confinement(path, by, &Limit::Below { folder, by_segments: true })
                }));
            }
            (Limit::Passes { of_items: false, .. }, Kind::Derived(inputs, change))
                if inputs.len() == 1
                    && (matches!(change, Change::Converted)
                        || matches!(change, Change::Edited(edit, _) if matches!(**edit, Edit::Recase))) =>
            {
                return [self.fact(inputs[0], by, fact.limit.clone()), vec![fact]].concat();
            }
            _ => {}
        }
        while let Some((made, depth)) = pending.pop().filter(|_| facts.len() < MOST_BEHIND) {
            let inputs = match &graph[made].kind {
                // Unlike `parseInt`, these take all of the text.
                Kind::Derived(text, Change::Scalar)
                    if graph[made]
                        .site
                        .is_some_and(|it| it.text().starts_with("Number(") || it.text().starts_with('+')) =>
                {
                    text
                }
                Kind::Derived(_, Change::Scalar) => &[][..],
                // It may have been checked in another spelling.
                Kind::Choice(all) if all.len() > 1 => all,
                Kind::Derived(inputs, _) | Kind::Unknown(_, inputs) | Kind::Pending(_, inputs) => inputs,
                // Routing by a URL's path says nothing of its query.
                Kind::Part(_)
                    if matches!(fact.limit, Limit::Among(_))
                        && graph[made].site.is_some_and(names_url_path) =>
                {
                    &[]
                }
                // One field of a request says nothing of the others, but the host of a URL does of the URL.
                Kind::Part(whole)
                    if matches!(graph[graph.core(*whole)].kind, Kind::Derived(..) | Kind::Unknown(..)) =>
                {
                    std::slice::from_ref(whole)
                }
                _ => &[],
            };
            for &input in inputs.iter().filter(|&&input| depth < 8 && graph[input].constant.is_none()) {
                let is_url = graph[graph.core(input)].path.as_ref().is_some_and(|path| {
                    [&path.segment, &path.root().segment]
                        .iter()
                        .any(|name| ["url", "uri"].iter().any(|sign| name.to_lowercase().contains(sign)))
                });
                let is_document =
                    !is_url && matches!(graph[graph.core(input)].kind, Kind::Derived(_, Change::Parsed));
                if !is_document || !matches!(graph[made].kind, Kind::Part(_)) {
                    facts.extend(fact.weakened(graph[input].identity));
                    pending.push((graph.core(input), depth + 1));
                }
            }
        }
        facts.push(fact);
        facts
    }

    pub(super) fn facts_if(&self, condition: Id, holds: bool, visits: &mut usize) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let possible = |id| graph.truth(id) != Some(!holds);
        let mut facts =
            self.facts_where(condition, &possible, visits, &|core, visits| match &graph[core].kind {
                Kind::Test(inputs, question) => [
                    self.atoms(core, holds),
                    match &**question {
                        Question::Any if !holds => {
                            inputs.iter().flat_map(|&each| self.facts_if(each, false, visits)).collect()
                        }
                        Question::Less(..) => {
                            [self.facts_of_order(core, inputs), self.facts_behind(inputs, visits)].concat()
                        }
                        Question::Plain | Question::Any => self.facts_behind(inputs, visits),
                        Question::Position(_) if holds => Vec::new(),
                        Question::Position(found) => self.facts_if(*found, true, visits),
                        Question::Match(matched) => self.facts_if(*matched, holds, visits),
                        Question::Not(inner) => self.facts_if(*inner, !holds, visits),
                        Question::Equals(left, right) => {
                            self.facts_of_equality(core, [*left, *right], holds, visits)
                        }
                        Question::Guard(if_true, if_false) => {
                            let limits = if holds { if_true } else { if_false };
                            limits
                                .iter()
                                .flat_map(|(subject, limit)| self.fact(*subject, core, limit.clone()))
                                .collect()
                        }
                    },
                ]
                .concat(),
                _ => self.facts_of_result(core, visits),
            });
        facts.extend(self.atoms(condition, holds));
        if !holds
            && graph[condition].constant.is_none()
            && !matches!(graph[graph.core(condition)].kind, Kind::Test(..))
        {
            facts.extend(self.fact(condition, condition, Limit::Empty));
        }
        facts
    }

    /// A result from a library, or from a file that is not entered, may be that of a check on what went in.
    fn facts_of_result(&self, result: Id, visits: &mut usize) -> Vec<Fact<'a>> {
        let (file, inputs) = match &self.run.graph[result].kind {
            Kind::Pending(file, inputs) => (file, inputs),
            Kind::Unknown(_, inputs) if !inputs.is_empty() => {
                let checked = inputs.iter().flat_map(|&input| self.fact(input, result, Limit::Checked));
                return checked.chain(self.facts_behind(&[result], visits)).collect();
            }
            Kind::Test(_, question) if !matches!(**question, Question::Position(_)) => return Vec::new(),
            _ => return self.facts_behind(&[result], visits),
        };
        inputs.iter().flat_map(|&input| self.fact(input, result, Limit::Pending(file.clone()))).collect()
    }

    /// Characters are checked by their order, and sets by which holds the other.
    fn facts_of_order(&self, test: Id, operands: &[Id]) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let is_of_characters =
            operands.iter().any(|&operand| graph.text(operand).is_some_and(|text| text.len() == 1));
        // JavaScript reads text as a number to compare it with one.
        let is_of_numbers = self.language == Language::JavaScript
            && operands.iter().any(|&it| graph.integer(it).is_some())
            && !operands.iter().any(|&it| {
                graph[graph.core(it)]
                    .site
                    .is_some_and(|it| it.text().ends_with(".length") || it.text().ends_with(".size"))
            });
        let checked = operands.iter().flat_map(|&operand| match graph[graph.core(operand)].kind {
            Kind::Object { id, .. } => self
                .object_in(&self.state, id)
                .iter()
                .flat_map(|set| &set.rest)
                .flat_map(|&item| self.wholes_of(graph[item].identity))
                .collect(),
            _ => Vec::from_iter((is_of_characters || is_of_numbers).then_some(operand)),
        });
        checked.flat_map(|subject| self.fact(subject, test, Limit::Checked)).collect()
    }

    /// A value made from tests, as by `some`, `all` or `~indexOf`, may be a check on their subjects.
    pub(super) fn facts_behind(&self, values: &[Id], visits: &mut usize) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let (mut facts, mut pending) = (Vec::new(), values.to_vec());
        for _ in 0..MOST_BEHIND {
            let Some(next) = pending.pop().map(|next| graph.core(next)) else { break };
            match &graph[next].kind {
                Kind::Test(..) => {
                    let shown = [true, false].map(|holds| self.facts_if(next, holds, visits)).concat();
                    facts.extend(shown.iter().flat_map(|fact| self.doubts_on_wholes(fact)));
                }
                Kind::Object { id, .. } => {
                    pending.extend(self.object_in(&self.state, *id).iter().flat_map(|object| &object.rest))
                }
                Kind::Unknown(_, inputs)
                    if values.contains(&next)
                        && inputs.iter().all(|&input| {
                            !matches!(graph[graph.core(input)].kind, Kind::Derived(_, Change::Gathered))
                        }) =>
                {
                    facts.extend(inputs.iter().flat_map(|&input| self.fact(input, next, Limit::Checked)));
                }
                Kind::Derived(_, Change::Joined) | Kind::Part(_) => {}
                kind => pending.extend(kind.inputs()),
            }
        }
        facts
    }

    /// What a check of an item may show of the collections that it is in, and of what those were made from.
    pub(super) fn doubts_on_wholes(&self, fact: &Fact<'a>) -> Vec<Fact<'a>> {
        let weakened = self.wholes_of(fact.subject).filter_map(|whole| fact.weakened(whole));
        weakened.flat_map(|fact| self.fact(fact.subject, fact.by, fact.limit)).collect()
    }

    /// The value, and the collections that it is an item of. An item has the name of its collection.
    fn wholes_of(&self, item: Id) -> impl Iterator<Item = Id> {
        let graph = &self.run.graph;
        let name = |id: Id| graph[id].path.as_ref().map(Rc::as_ptr);
        std::iter::successors(Some(item), move |&item| match graph[item].kind {
            Kind::Part(whole) if name(item) == name(whole) || name(item).is_none() => {
                Some(graph[whole].identity)
            }
            Kind::Choice(ref only) if only.len() == 1 => Some(graph[only[0]].identity),
            Kind::Derived(ref code, Change::Decoded) if code.len() == 1 => Some(graph[code[0]].identity),
            _ => None,
        })
    }

    /// What holds whichever of its `possible` alternatives `value` is.
    fn facts_where(
        &self,
        value: Id,
        possible: &dyn Fn(Id) -> bool,
        visits: &mut usize,
        of_core: &dyn Fn(Id, &mut usize) -> Vec<Fact<'a>>,
    ) -> Vec<Fact<'a>> {
        *visits = visits.saturating_sub(1);
        match &self.run.graph[value].kind {
            _ if *visits == 0 => Vec::new(),
            Kind::Under(inner, facts) => {
                [facts.to_vec(), self.facts_where(*inner, possible, visits, of_core)].concat()
            }
            // What other code puts in a shared map is unknown, so the lookup only may limit its key.
            Kind::Shared(inner, _) => {
                let facts = self.facts_where(*inner, possible, visits, &|_, _| Vec::new());
                let weakened = facts.iter().filter_map(|fact| fact.weakened(fact.subject));
                weakened.chain(of_core(value, visits)).collect()
            }
            Kind::Step(inner, _) | Kind::Assumed(inner, _) => {
                self.facts_where(*inner, possible, visits, of_core)
            }
            Kind::Choice(all) | Kind::Looping(all) => {
                let is_back_edge = |each: Id| each > value;
                let each = all.iter().filter(|&&each| possible(each) && !is_back_edge(each));
                let ways: Vec<_> = each
                    .map(|&each| {
                        (
                            self.run.graph[each].constant.is_some(),
                            self.facts_where(each, possible, visits, of_core),
                        )
                    })
                    .collect();
                let mut facts = ways
                    .iter()
                    .map(|way| way.1.clone())
                    .reduce(|left, right| common_facts(&left, &right).0)
                    .unwrap_or_default();
                // A check on only some of the ways may still be the one that matters, unless a way that is certain lacks it.
                let covers = |facts: &[Fact<'a>], subject| {
                    facts.iter().any(|fact| fact.subject == subject && !fact.is_granted())
                };
                for fact in ways.iter().flat_map(|way| &way.1) {
                    if !covers(&facts, fact.subject)
                        && ways.iter().all(|(certain, own)| !certain || covers(own, fact.subject))
                    {
                        facts.extend(fact.weakened(fact.subject));
                    }
                }
                let turns = matches!(self.run.graph[value].kind, Kind::Looping(_));
                let facts = facts.into_iter();
                facts
                    .filter_map(|fact| if turns { fact.weakened(fact.subject) } else { Some(fact) })
                    .collect()
            }
            _ => of_core(value, visits),
        }
    }

    fn facts_of_equality(
        &self,
        by: Id,
        [left, right]: [Id; 2],
        equal: bool,
        visits: &mut usize,
    ) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let mut facts = Vec::new();
        for (subject, other) in [(left, right), (right, left)] {
            let constant = graph.constant(other);
            if let (Kind::Test(asked, _), Some(Literal::Text(name))) =
                (&graph[graph.core(subject)].kind, &constant)
            {
                let limit = match &**name {
                    "string" if equal => Limit::Text,
                    "number" | "bigint" | "boolean" if equal => Limit::Checked,
                    _ => continue,
                };
                facts.extend(asked.iter().map(|&asked| Fact {
                    subject: graph[asked].identity,
                    by,
                    limit: limit.clone(),
                }));
                continue;
            }
            if let Some(constant) = &constant {
                // As with `err == nil`: only the returns that give that value can have been taken.
                let possible = |id: Id| match (graph.constant(id), &graph[graph.core(id)].kind) {
                    (Some(value), _) => (value == *constant) == equal,
                    (None, Kind::Derived(..) | Kind::Object { .. }) => *constant != Literal::Null || !equal,
                    (None, _) => equal || graph.truth(id) != Some(false) || *constant != Literal::Null,
                };
                facts.extend(self.facts_where(subject, &possible, visits, &|core, visits| {
                    self.facts_of_result(core, visits)
                }));
            }
            if let (Kind::Derived(both, Change::Relative), Some(Literal::Text(up)), false) =
                (&graph[graph.unconverted(subject)].kind, &constant, equal)
                && &**up == ".."
            {
                facts.extend(
                    both.last().map(|&path| self.fact(path, by, Limit::NotParent)).unwrap_or_default(),
                );
                continue;
            }
            if let (Kind::Derived(whole, Change::Copied), Some(Literal::Text(last))) =
                (&graph[graph.core(subject)].kind, &constant)
                && let (&[whole], 1) = (&whole[..], last.len())
                && graph[graph.core(subject)].site.is_some_and(|cut| cut.text().ends_with(".slice(-1)"))
            {
                let outcome = outcomes(Trait::EndsWith(last.clone()), false)[usize::from(!equal)].take();
                facts.extend(outcome.into_iter().flat_map(|limit| self.fact(whole, by, limit)));
                continue;
            }
            let limit = match (constant, equal) {
                (Some(Literal::Text(text)), false)
                    if matches!(&*text, "__proto__" | "constructor" | "prototype") =>
                {
                    let [_, Some(differs)] = outcomes(Trait::Equals(text), false) else { continue };
                    differs
                }
                // Unlike a test for empty text, this says nothing of what the text was made from.
                (Some(Literal::Null), true)
                    if matches!(
                        graph[graph.core(subject)].kind,
                        Kind::Derived(_, Change::Copied | Change::Edited(..))
                    ) =>
                {
                    facts.push(Fact { subject: graph[subject].identity, by, limit: Limit::Empty });
                    continue;
                }
                (Some(Literal::Null), true) => Limit::Empty,
                (Some(Literal::Text(text)), true) if text.is_empty() => Limit::Empty,
                // A test that answers with a number, as `isIP` does.
                (Some(Literal::Integer(_)), _) if matches!(&graph[graph.core(subject)].kind, Kind::Test(_, asked) if matches!(**asked, Question::Guard(..))) =>
                {
                    facts.extend(self.facts_behind(&[subject], visits));
                    continue;
                }
                (Some(Literal::Integer(_) | Literal::Bool(_)), _) => continue,
                (_, true) => Limit::Among(other),
                // Code that escapes text compares each character with those that it replaces.
                (Some(Literal::Text(text)), false) if text.len() <= 2 => {
                    let core = graph.core(subject);
                    let is_whole = graph.alternatives(core).len() > 1
                        && graph
                            .alternatives(core)
                            .iter()
                            .any(|&it| matches!(graph[it].kind, Kind::Derived(_, Change::Joined)))
                        || matches!(graph[core].kind, Kind::Source(_) | Kind::Derived(_, Change::Joined))
                        || matches!(graph[core].kind, Kind::Part(_)) && !graph.is_item(core)
                        || matches!(&graph[core].kind, Kind::Derived(inputs, Change::Edited(edit, _)) if matches!(**edit, Edit::Replace { .. }) && inputs.iter().all(|&it| !graph.is_item(graph.core(it))));
                    if !is_whole {
                        facts.extend(self.fact(subject, by, Limit::Lacks(Charset::of_text(&text))));
                    }
                    let [_, Some(differs)] = outcomes(Trait::Equals(text), false) else { continue };
                    differs
                }
                _ => continue,
            };
            facts.extend(self.fact(subject, by, limit));
        }
        facts
    }

    pub(super) fn checked_by(&mut self, check: Id, limit: Limit<'a>, subjects: impl Iterator<Item = Id>) {
        let facts = subjects.flat_map(|subject| self.fact(subject, check, limit.clone())).collect();
        self.learn(facts);
    }
}
