//! What a modelled library function does with the data that passes through it.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Change, Form, Id, Kind, Object, UNSET},
};
use crate::{
    charset::Charset,
    ir::{Literal, Over},
    language::Language,
    models::{Effect, Path, Propagator},
};

impl<'a> Machine<'a, '_> {
    pub(super) fn propagate(
        &mut self,
        rule: &'a Propagator,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let site = call.site;
        let given = if rule.from.is_empty() {
            receiver.into_iter().chain(call.all()).collect()
        } else {
            call.select(receiver, rule.from.iter())
        };
        let (first, others) = (given.first().copied().unwrap_or(UNSET), given.get(1..).unwrap_or_default());
        let derive = |machine: &mut Self, change| {
            let inputs = machine.contents_of(given.clone(), site);
            machine.run.graph.derived(inputs, change, site)
        };
        let result = match rule.effect {
            Effect::Copy if rule.from.is_empty() || call.positional.is_empty() => {
                derive(self, Change::Copied)
            }
            Effect::Copy => derive(self, self.cut_by(first, [call.at(0), call.at(1)])),
            Effect::Concat => derive(self, Change::Joined),
            Effect::Normalise => {
                // Below `/`, no `..` is left to climb with.
                let graph = &self.run.graph;
                let is_rooted = graph[graph.core(first)]
                    .kind
                    .inputs()
                    .first()
                    .and_then(|&start| graph.text(start))
                    .as_deref()
                    == Some("/");
                derive(self, if is_rooted { Change::Filtered(Charset::of_text(".")) } else { Change::Copied })
            }
            Effect::Parse => derive(self, Change::Parsed),
            Effect::Decode => derive(self, Change::Decoded),
            Effect::Format => {
                // Java may put a locale before the template.
                let skipped = usize::from(
                    given.len() > 1
                        && matches!(self.run.graph[self.run.graph.core(first)].kind, Kind::Trusted),
                );
                let has_braces = self.language == Language::Python
                    || path.parent.as_ref().is_some_and(|class| &*class.segment == "MessageFormat");
                self.formatted(
                    given.get(skipped).copied().unwrap_or(UNSET),
                    if has_braces { '{' } else { '%' },
                    given.get(skipped + 1..).unwrap_or_default().into(),
                    site,
                )
            }
            Effect::Replace | Effect::Split => self.filtered(rule, path, receiver, &given, call),
            Effect::Wrap if self.run.graph[first].structural => self.run.graph.unknown(
                format!("what `{}` makes of a function", path.segment),
                Vec::new(),
                site,
            ),
            Effect::Same | Effect::Wrap => first,
            Effect::Part => {
                let found = others.first().map_or(first, |&key| self.index(first, key, site));
                self.run.graph.choice([&[found], others.get(1..).unwrap_or_default()].concat())
            }
            Effect::SetPart => {
                if let &[key, value] = others {
                    self.store(first, key, value, site);
                }
                UNSET
            }
            Effect::Items => {
                // A lone number is a capacity.
                let items = if given.len() == 1 && call.constructs && self.run.graph.integer(first).is_some()
                {
                    Vec::new()
                } else {
                    given.clone()
                };
                self.allocate(Object { loose: call.rest.is_some(), ..Object::list(items) }, site)
            }
            Effect::Collect | Effect::Map => self.collect(rule.effect, &given, call),
            Effect::Range => match self
                .run
                .graph
                .integer(first)
                .filter(|count| others.is_empty() && (0..=12).contains(count))
            {
                Some(count) => {
                    let numbers = (0..count)
                        .map(|number| self.run.graph.literal(Literal::Integer(number), site))
                        .collect();
                    self.allocate(Object::list(numbers), site)
                }
                None => {
                    let number = derive(self, Change::Scalar);
                    self.allocate(Object::many(number), site)
                }
            },
            Effect::Invoke | Effect::Later | Effect::Promise => self.run_function(rule.effect, path, call),
            Effect::Method => {
                // Python's `map(f, items)` has the function first.
                let (receiver, rest) = if others.len() == 1 && self.is_callable(first) {
                    (others[0], vec![first])
                } else {
                    (first, others.into())
                };
                match self.rules.container(&path.segment) {
                    Some(method) => self.container_method(receiver, method, &Call::with(site, rest)),
                    None => self.unknown_call(path, None, call),
                }
            }
        };
        if let Some(target) = rule.fills.and_then(|index| call.at(index)) {
            self.fill(target, result, false, site);
            if rule.effect == Effect::Parse {
                return self.doubted(result, "only the error of a decoder goes on", site);
            }
        }
        result
    }

    fn collect(&mut self, effect: Effect, sources: &[Id], call: &Call<'a>) -> Id {
        let mut object = Object::of(if effect == Effect::Map { Form::Map } else { Form::List });
        // Java's `Map.of(key, value, ...)`.
        if effect == Effect::Map && self.language == Language::Java && sources.len() > 1 && !call.constructs {
            sources.chunks_exact(2).for_each(|pair| self.put_into(&mut object, pair[0], pair[1]));
            return self.allocate(object, call.site);
        }
        let named = |source: &Id| call.keywords.iter().any(|(_, value)| value == source);
        for &source in sources
            .iter()
            .filter(|source| !named(source) && self.run.graph.integer(**source).is_none())
            .collect::<Vec<_>>()
        {
            self.extend_with(&mut object, source, call.site);
        }
        if effect == Effect::Map {
            call.keywords.iter().for_each(|(name, value)| object.set(Literal::Text(name.clone()), *value));
        } else if ["sorted", "reversed", "set", "HashSet", "TreeSet", "PriorityQueue"].iter().any(
            |unordered| call.site.text().split('(').next().is_some_and(|callee| callee.contains(unordered)),
        ) {
            object.loose |= !object.items.is_empty();
            object.rest.append(&mut object.items);
        }
        self.allocate(object, call.site)
    }

    /// `replace` and `split`, which may be a home-made sanitiser.
    fn filtered(
        &mut self,
        rule: &'a Propagator,
        path: &Path,
        receiver: Option<Id>,
        given: &[Id],
        call: &Call<'a>,
    ) -> Id {
        let sought = call.select(receiver, rule.against.iter()).first().copied();
        let graph = &self.run.graph;
        let takes_pattern = sought.is_some_and(|sought| graph.text(sought).is_none())
            || matches!(
                (self.language, &*path.segment),
                (Language::Java, "replaceAll" | "replaceFirst" | "split") | (Language::Python, "sub")
            );
        let change = match sought.map(|sought| self.pattern_of(sought)) {
            None => Change::Copied,
            Some(None) => Change::Filtered(Charset::ALL),
            Some(Some((text, _))) if !takes_pattern => Change::Filtered(Charset::of_text(&text)),
            Some(Some((pattern, everywhere))) => {
                let replacement = given
                    .get(1)
                    .and_then(|&replacement| graph.text(replacement))
                    .filter(|text| !text.contains(['$', '\\']));
                let has_count = call.all().iter().any(|each| !given.contains(each) && Some(*each) != sought);
                let left = Some(Charset::of_unmatched_subject(&pattern)).filter(|&left| left != Charset::ALL);
                match (left, replacement) {
                    (Some(left), Some(text))
                        if everywhere
                            && rule.effect == Effect::Replace
                            && &*path.segment != "replaceFirst"
                            && !has_count =>
                    {
                        Change::Limited(left.union(Charset::of_text(&text)))
                    }
                    _ => Change::Filtered(Charset::matched_by(&pattern)),
                }
            }
        };
        // A function that gives the replacement gets the match.
        let replacement = |machine: &mut Self, each| {
            if machine.is_callable(each) {
                machine.call(
                    each,
                    None,
                    &Call { rest: given.first().copied(), ..Call::with(call.site, Vec::new()) },
                )
            } else {
                each
            }
        };
        let inputs = given.iter().map(|&each| replacement(self, each)).collect();
        let inputs = self.contents_of(inputs, call.site);
        let text = self.run.graph.derived(inputs[..inputs.len().min(1)].into(), change, call.site);
        self.run.graph.derived(
            [&[text], inputs.get(1..).unwrap_or_default()].concat(),
            Change::Copied,
            call.site,
        )
    }

    pub(super) fn is_callable(&self, value: Id) -> bool {
        self.run
            .graph
            .alternatives(value)
            .into_iter()
            .any(|each| matches!(self.run.graph[each].kind, Kind::Function(_)))
    }

    /// Threads, timers, executors and promises.
    fn run_function(&mut self, effect: Effect, path: &Rc<Path>, call: &Call<'a>) -> Id {
        let site = call.site;
        let position = call.positional.iter().position(|&each| self.is_callable(each));
        let Some(function) = position.map(|position| call.positional[position]).or(call.keyword("target"))
        else {
            return self.unknown_call(path, None, call);
        };
        if effect == Effect::Promise {
            self.allocate(Object::default(), site);
            let id = self.object_count;
            let resolver = self.run.graph.add(Kind::Resolver(id), Some(site));
            self.maybe_call(function, &Call::with(site, vec![resolver, resolver]));
            let late = self.run.graph.unknown("what a promise is fulfilled with later", Vec::new(), site);
            let results = [self.object(id).values(), vec![late]].concat();
            return self.run.graph.choice(results);
        }
        let skipped = position.map_or(0, |position| {
            position + 1 + usize::from(path.segment.starts_with("setT") || &*path.segment == "setInterval")
        });
        let mut arguments: Vec<Id> = call.positional.get(skipped..).unwrap_or_default().into();
        arguments.extend(
            call.keyword("args")
                .map(|list| self.items_of(list, Over::Items, site).values())
                .unwrap_or_default(),
        );
        let inner = Call::with(site, arguments);
        self.postpone(function, inner.clone(), effect == Effect::Later);
        if effect == Effect::Later {
            self.run.graph.add(Kind::Trusted, Some(site))
        } else {
            self.call(function, None, &inner)
        }
    }
}
