//! What a modelled library function does with the data that passes through it.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Change, Form, Id, Kind, Object, Question, UNSET},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    models::{Effect, Path, Propagator},
    project::Site,
    strings::{Charset, Edit, Pattern},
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
        // It is another function of the same name, which takes its data elsewhere.
        if given.is_empty()
            && !call.all().is_empty()
            && !matches!(rule.effect, Effect::Collect | Effect::Items | Effect::Map)
        {
            return self.unknown_call(path, receiver, call);
        }
        let (first, others) = (given.first().copied().unwrap_or(UNSET), given.get(1..).unwrap_or_default());
        let derive = |machine: &mut Self, change| {
            let inputs = machine.contents_of(given.clone(), site);
            machine.run.graph.derived(inputs, change, site)
        };
        let edit = |machine: &mut Self, edit| {
            let text = machine.contents(first, site);
            machine.run.graph.edited(text, edit, &path.segment, site)
        };
        let mut result = match rule.effect {
            Effect::Copy if rule.from.is_empty() || call.positional.is_empty() => {
                derive(self, Change::Copied)
            }
            Effect::Copy => derive(self, self.cut_by(first, [call.at(0), call.at(1)])),
            Effect::Concat => derive(self, Change::Joined),
            Effect::Convert if given.len() == 1 => {
                let converted = derive(self, Change::Converted);
                let text =
                    self.run.graph.constant(first).filter(|constant| matches!(constant, Literal::Text(_)));
                self.run.graph.folded(converted, text)
            }
            // A buffer's `toString("hex")`.
            Effect::Convert
                if others
                    .iter()
                    .filter_map(|&form| self.run.graph.text(form))
                    .any(|form| &*form == "hex" || form.starts_with("base64")) =>
            {
                derive(self, Change::Doubted("it is encoded"))
            }
            Effect::Convert => derive(self, Change::Copied),
            Effect::Trim if !call.positional.iter().all(|given| *given == first) => {
                let cut = derive(self, Change::Copied);
                let ends = call
                    .positional
                    .iter()
                    .filter(|&&given| given != first)
                    .filter_map(|&given| self.run.graph.text(given));
                // Only a path or a URL cares how it starts.
                match ends.into_iter().any(|ends| ends.contains(['/', '.'])) {
                    true => self.run.graph.edited(
                        cut,
                        Edit::Replace {
                            sought: Pattern::new("^[./]+", "", self.language.dialect(), Default::default()),
                            with: Vec::new(),
                            everywhere: false,
                        },
                        &path.segment,
                        site,
                    ),
                    false => cut,
                }
            }
            Effect::Trim => edit(self, Edit::Trim),
            Effect::Recase => edit(self, Edit::Recase),
            Effect::Normalise => edit(self, Edit::Normalise),
            Effect::PercentDecode => edit(self, Edit::PercentDecode),
            Effect::LastSegment => edit(self, Edit::LastSegment),
            Effect::PathParts | Effect::Extension => {
                let mut end = edit(self, Edit::LastSegment);
                if &*path.segment != "split" {
                    end = self.run.graph.edited(
                        end,
                        Edit::Split { separator: Pattern::literal("."), everywhere: true },
                        &path.segment,
                        site,
                    );
                    let dot = self
                        .run
                        .graph
                        .literal(Literal::Text(".".into()), Site { span: site.span.beginning(), ..site });
                    end = self.run.graph.derived(vec![dot, end], Change::Joined, site);
                }
                let start = derive(self, Change::Copied);
                if rule.effect == Effect::Extension {
                    end
                } else {
                    self.allocate(Object::list(vec![start, end]), site)
                }
            }
            Effect::Path => {
                let joined = self.path_of(&given, rule.restarts, call);
                if rule.normalises {
                    self.run.graph.edited(joined, Edit::Normalise, &path.segment, site)
                } else {
                    joined
                }
            }
            Effect::Confine => {
                let below = self.path_of(others, false, call);
                let root = self
                    .run
                    .graph
                    .literal(Literal::Text("/".into()), Site { span: site.span.beginning(), ..site });
                let below = self.run.graph.derived(vec![root, below], Change::Joined, site);
                let below = self.run.graph.edited(below, Edit::Normalise, &path.segment, site);
                self.path_of(&[first, below], false, &Call::with(site, Vec::new()))
            }
            Effect::ShellWords => self.shell_words(first, path, site),
            Effect::ReplacePairs => {
                self.replaced_in_pairs(first, others.first().copied().unwrap_or(UNSET), site)
            }
            Effect::Url => match self.contents_of(given.clone(), site)[..] {
                [base, relative] => self.url_below(base, relative, site),
                _ => derive(self, Change::Converted),
            },
            Effect::Relative => derive(self, Change::Relative),
            Effect::CommonRoot => {
                let paths = self.items_of(first, Over::Items, site).values();
                self.run.graph.derived(paths, Change::CommonRoot, site)
            }
            Effect::Pattern => {
                let flags = self.flags_of(call, &rule.flags);
                let pattern = self
                    .pattern_text(first)
                    .map(|(text, own)| Literal::Pattern(text, (flags + &own.unwrap_or_default()).into()));
                let compiled = derive(self, Change::Copied);
                self.run.graph.folded(compiled, pattern)
            }
            Effect::Quote => self.quoted(first, if &*path.segment == "repr" { '\'' } else { '"' }, site),
            Effect::Any => match self.length_of(first) {
                Some(_) => {
                    let answers = self.items_of(first, Over::Items, site).items;
                    self.run.graph.test(answers, Question::Any, site)
                }
                None => self.unknown_call(path, None, call),
            },
            Effect::Join => match given[..] {
                [list, separator] => self.items_joined(list, Some(separator), site),
                [ref items @ .., separator] if items.len() > 1 => {
                    let list = self.allocate(Object::list(items.into()), site);
                    self.items_joined(list, Some(separator), site)
                }
                _ => derive(self, Change::Copied),
            },
            Effect::Statement => self.statement(first, others, site),
            Effect::Parse => derive(self, Change::Parsed),
            Effect::Decode => derive(self, Change::Decoded),
            Effect::Format => self.format_call(rule, &given, call),
            Effect::Replace | Effect::Split => self.filtered(rule, &path.segment, receiver, &given, call),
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
            Effect::Collect | Effect::Map => self.collect(rule.effect, path, &given, call),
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
        if !rule.refuses.is_empty() {
            result = self.run.graph.edited(
                result,
                Edit::Refuse(Charset::of_text(&rule.refuses)),
                &path.segment,
                site,
            );
        }
        if let Some(target) = rule.fills.and_then(|index| call.at(index)) {
            self.fill(target, result, false, site);
            if rule.effect == Effect::Parse {
                return self.doubted(result, "only the error of a decoder goes on", site);
            }
        }
        result
    }

    fn collect(&mut self, effect: Effect, path: &Path, sources: &[Id], call: &Call<'a>) -> Id {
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
        } else if ["sorted", "reversed", "set", "HashSet", "TreeSet", "PriorityQueue", "StringJoiner"]
            .iter()
            .any(|unordered| path.segment.ends_with(unordered))
        {
            object.loose |= !object.items.is_empty();
            object.rest.append(&mut object.items);
        }
        self.allocate(object, call.site)
    }

    fn format_call(&mut self, rule: &Propagator, given: &[Id], call: &Call<'a>) -> Id {
        let Some((&template, values)) = given.split_first() else { return UNSET };
        let style = rule.style.unwrap_or(self.language.format_style());
        if self.language != Language::Python && call.rest.is_none() || self.is_locale(template) {
            return self.printed(template, style, values, call.site);
        }
        let positional = call.positional.iter().copied().filter(|value| values.contains(value)).collect();
        self.formatted(
            template,
            style,
            &Call { positional, ..call.clone() },
            rule.escapes_values || self.is_markup(template),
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
            self.detached(site, |machine| machine.call(function, None, &inner))
        }
    }
}
