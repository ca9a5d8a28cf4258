//! Calls of code that the trace does not run: what the models say, and what is assumed without one.

use std::rc::Rc;

use super::{
    Call, Machine,
    state::State,
    value::{Change, Form, Id, Kind, Limit, Object, Origin, Question, UNSET},
};
use crate::{
    charset::{Anchored, Charset},
    ir::{Literal, Name, Node, Op, Operator, Over},
    language::Language,
    models::{Container, Effect, Guard, Path, Propagator, Rule, Source, Test, Words},
};

/// Response types that a browser does not render as a page.
const INERT_TYPES: [&str; 5] =
    ["application/json", "text/plain", "application/octet-stream", "text/csv", "application/javascript"];

impl<'a> Machine<'a, '_> {
    /// The user's models may name the project's own functions, by how the call is written.
    pub(super) fn added_model(&mut self, callee: &Node, receiver: Option<Id>, call: &Call<'a>) -> Option<Id> {
        fn written(node: &Node) -> Option<Rc<Path>> {
            match &node.op {
                Op::Name(name) => Some(Path::global(name, None)),
                Op::Member(base, name) => Some(Path::below(written(base), name)),
                Op::Call { callee, .. } => written(callee),
                _ => None,
            }
        }
        if !self.rules.has_added() {
            return None;
        }
        let path = written(callee)?;
        let rules = Some(self.rules.added_matching(&path)).filter(|rules| !rules.is_empty())?;
        Some(self.apply(rules, &path, receiver, call))
    }

    pub(super) fn library_call(&mut self, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        self.apply(self.rules.matching(path), path, receiver, call)
    }

    fn apply(&mut self, rules: Vec<Rule<'a>>, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        self.may_throw(call.site);
        let graph = &self.run.graph;
        let is_inert = |text: Name| INERT_TYPES.iter().any(|inert| text.starts_with(inert));
        self.inert_response |=
            call.all().into_iter().any(|argument| graph.text(argument).is_some_and(is_inert));
        // A module or a class that is only a namespace holds no data.
        let receiver = receiver.filter(|&receiver| {
            !matches!(graph[graph.core(receiver)].kind, Kind::Library | Kind::Import(..) | Kind::Unset)
        });
        let made_by = receiver.and_then(|receiver| self.results.get(&graph[receiver].identity)).copied();
        if let Some(hit) = made_by {
            self.run.hits[hit].uses.push(call.site);
        }
        let is_own = receiver.is_some_and(|receiver| self.run.graph[receiver].structural);
        let hits = self.run.hits.len();
        let mut is_sink = false;
        for rule in &rules {
            if let Rule::Sink(sink) = rule
                && !(sink.loose && is_own)
            {
                is_sink |= self.hit(sink, path, receiver, call);
            }
        }
        let hit = (self.run.hits.len() > hits).then_some(hits).or(made_by);
        let method = self
            .rules
            .container(&path.segment)
            .filter(|_| !is_sink || rules.iter().all(|rule| matches!(rule, Rule::Sink(sink) if sink.loose)));
        let folded = receiver.and_then(|receiver| self.fold_text(receiver, &path.segment, &call.positional));
        let modelled = rules
            .into_iter()
            .find(|rule| !matches!(rule, Rule::Sink(_)))
            .filter(|_| !is_own || method.is_none());
        let result = match (folded, modelled, receiver.zip(method)) {
            (Some(constant), ..) => {
                let folded = self.run.graph.derived(Vec::from_iter(receiver), Change::Copied, call.site);
                self.run.graph.folded(folded, Some(constant))
            }
            (_, Some(rule), _) => self.apply_rule(rule, path, receiver, call),
            (_, _, Some((receiver, method))) if is_own || self.holds_data(receiver, method, call) => {
                self.container_method(receiver, method, call)
            }
            _ => match receiver.and_then(|receiver| self.getter(receiver, path, call)) {
                Some(part) => part,
                None if is_sink => {
                    self.call_back(&call.all(), Some(path), call.site);
                    self.run.graph.unknown(format!("the result of `{}`", path.segment), Vec::new(), call.site)
                }
                None => self.unknown_call(path, receiver, call),
            },
        };
        if result == UNSET || self.run.graph[result].structural {
            return result;
        }
        if self.run.graph[result].site == Some(call.site) && self.run.graph[result].path.is_none() {
            self.run.graph.edit(result).path = Some(path.clone());
        }
        self.results.extend(hit.map(|hit| (self.run.graph[result].identity, hit)));
        result
    }

    /// Whether a container method means the same on this value, which the program did not make. On a
    /// library's own objects, `get` and `find` can be anything.
    fn holds_data(&self, receiver: Id, method: Container, call: &Call<'a>) -> bool {
        // `app.get(path, handler)` takes a function, and a map's `get` does not.
        if !matches!(method, Container::Each | Container::Filter | Container::Find | Container::Then)
            && call.all().into_iter().any(|each| self.is_callable(each))
        {
            return false;
        }
        let graph = &self.run.graph;
        let is_library = |each: Id| matches!(graph[each].kind, Kind::Unknown(..));
        !graph.alternatives(receiver).into_iter().all(is_library)
            || matches!(
                method,
                Container::Then | Container::Contains | Container::Each | Container::Text | Container::Append
            )
    }

    /// Java's `getName()` on input is a part of it.
    fn getter(&mut self, receiver: Id, path: &Path, call: &Call<'a>) -> Option<Id> {
        let is_getter =
            self.language == Language::Java && call.positional.is_empty() && path.segment.starts_with("get");
        let graph = &self.run.graph;
        let is_data = |each: &Id| {
            matches!(graph[*each].kind, Kind::Source(_) | Kind::Part(_) | Kind::Derived(_, Change::Parsed))
        };
        let is_input = graph.alternatives(receiver).iter().any(is_data)
            && graph.stems_from(receiver, |value| matches!(value.kind, Kind::Source(_)));
        (is_getter && is_input)
            .then(|| self.member(receiver, &Literal::Text(path.segment.clone()), call.site))
    }

    pub(super) fn origin(&self, source: &Source, path: &Path) -> Rc<Origin> {
        let condition = match &source.given_by {
            Some(giver) => format!("an attacker controls {giver}"),
            None => format!("{} runs for a request that an attacker can send", self.describe_function()),
        };
        Rc::new(Origin {
            name: path.segment.clone(),
            structured: source.structured,
            weak_for: if self.filtered_request { Words(vec!["all".into()]) } else { source.weak_for.clone() },
            condition,
        })
    }

    fn apply_rule(&mut self, rule: Rule<'a>, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let site = call.site;
        if !matches!(rule, Rule::Propagator(rule) if matches!(rule.effect, Effect::Invoke | Effect::Later | Effect::Promise | Effect::Same | Effect::Wrap | Effect::Items | Effect::Method))
        {
            self.call_back(&call.all(), Some(path), site);
        }
        let inputs = || receiver.into_iter().chain(call.all()).collect::<Vec<_>>();
        match rule {
            Rule::Source(source) => self.source_call(source, path, receiver, call),
            Rule::Sanitiser(sanitiser) => {
                // An encoder object is not what is encoded.
                let given = if call.all().is_empty() { inputs() } else { call.all() };
                let given = self.contents_of(given, site);
                let is_partial = sanitiser.unless.occur_in(site.text());
                let change = if is_partial {
                    Change::Doubted("it is escaped only in part")
                } else {
                    Change::Sanitised(sanitiser, path.segment.clone())
                };
                let result = self.run.graph.derived(given.clone(), change, site);
                if let Some(&checked) = given.first().filter(|_| sanitiser.rejects) {
                    self.learn(self.fact(checked, result, Limit::Checked));
                }
                let number = given
                    .first()
                    .and_then(|&first| self.run.graph.integer(first))
                    .filter(|_| sanitiser.rejects);
                self.run.graph.folded(result, number.map(Literal::Integer))
            }
            Rule::Guard(guard) => self.guard(guard, receiver, call),
            Rule::Propagator(rule) => self.propagate(rule, path, receiver, call),
            Rule::Harmless
                if matches!(&*path.segment, "len" | "size")
                    && inputs().len() == 1
                    && self.language != Language::Python
                    || &*path.segment == "len" =>
            {
                self.size_of(inputs().first().copied().unwrap_or(UNSET), site)
            }
            Rule::Harmless => {
                let inputs = self.contents_of(inputs(), site);
                self.run.graph.derived(inputs, Change::Scalar, site)
            }
            Rule::Exit => {
                self.state = State::default();
                UNSET
            }
            Rule::Trusted | Rule::Sink(_) => {
                let inputs = self.contents_of(call.all(), site);
                let trusted = self.run.graph.add(Kind::Trusted, Some(site));
                // A default that is given is one of the results.
                self.run.graph.choice([vec![trusted], inputs.into_iter().skip(1).collect()].concat())
            }
        }
    }

    fn source_call(
        &mut self,
        source: &'a Source,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let value = self.run.graph.named(Kind::Source(self.origin(source, path)), call.site, path.clone());
        if let Some(target) = source.fills.and_then(|index| call.at(index)) {
            self.fill(target, value, false, call.site);
            return self.run.graph.unknown(
                format!("the result of `{}`", path.segment),
                Vec::new(),
                call.site,
            );
        }
        // Asking a request for the same parameter again gives the same value.
        if let (Some(receiver), Some(key)) = (receiver, call.at(0).and_then(|key| self.run.graph.text(key))) {
            let place = (self.run.graph[receiver].identity, Literal::Pattern(path.segment.clone(), key));
            self.run.graph.edit(value).identity = self.parts.entry(place).or_insert((value, None)).0;
        }
        value
    }

    /// The text of a regular expression, unless it has flags that change what `^` and `$` mean.
    fn pattern_of(&self, value: Id) -> Option<(Name, bool)> {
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

    fn guard(&mut self, guard: &'a Guard, receiver: Option<Id>, call: &Call<'a>) -> Id {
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

    fn propagate(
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
            Effect::Copy => derive(self, self.cut_by(&call.positional)),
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
                self.formatted(
                    given.get(skipped).copied().unwrap_or(UNSET),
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
        } else if ["sorted", "reversed", "TreeSet", "PriorityQueue"].iter().any(|unordered| {
            call.site.text().split('(').next().is_some_and(|callee| callee.contains(unordered))
        }) {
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
                let left = Some(Charset::of_unmatched_subject(&pattern)).filter(|&left| left != Charset::ALL);
                match (left, replacement) {
                    (Some(left), Some(text))
                        if everywhere
                            && rule.effect == Effect::Replace
                            && &*path.segment != "replaceFirst"
                            && call.all().len() <= 3 =>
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

    /// What a call that is not run may have read.
    pub(super) fn escape(&mut self, receiver: Option<Id>, call: &Call<'a>) -> Vec<Id> {
        self.contents_of(receiver.into_iter().chain(call.all()).collect(), call.site)
    }

    /// Such a call may have put `result`, or anything else, into the objects that it was given.
    pub(super) fn taint_objects(&mut self, receiver: Option<Id>, call: &Call<'a>, result: Id) {
        let mut pending: Vec<Id> = receiver.into_iter().chain(call.all()).collect();
        let mut seen = Vec::new();
        while let Some(value) = pending.pop() {
            for each in self.run.graph.alternatives(value) {
                if seen.contains(&each) || !self.spend(1) {
                    continue;
                }
                match self.run.graph[each].kind {
                    Kind::Object { id, .. } => {
                        let held = self.object(id).values();
                        pending.extend(held.into_iter().filter(|&inner| self.run.graph[inner].structural));
                        let mut object = (*self.object(id)).clone();
                        // The project's own code is worth a look before what the object held is believed.
                        if let Kind::Pending(file, _) = self.run.graph[result].kind.clone() {
                            let mut is_instance = |value: Id| {
                                self.as_object(value)
                                    .is_some_and(|(_, object)| matches!(object.form, Form::Instance(_)))
                            };
                            if Some(value) != receiver
                                && is_instance(each)
                                && object.values().into_iter().any(is_instance)
                            {
                                self.run.may_rearrange.push(file.clone());
                            }
                            for old in
                                object.fields.iter_mut().map(|field| &mut field.1).chain(&mut object.items)
                            {
                                let is_data = !self.run.graph[*old].structural
                                    || Some(value) != receiver && !self.is_callable(*old);
                                if is_data && self.run.graph[*old].constant.is_none() {
                                    let held = self.contents(*old, call.site);
                                    *old = self
                                        .run
                                        .graph
                                        .add(Kind::Pending(file.clone(), vec![held]), Some(call.site));
                                }
                            }
                        }
                        object.rest.push(result);
                        self.change(id, |old| *old = object);
                    }
                    Kind::Pointer(slot) if self.run.graph[self.read(slot)].structural => {
                        pending.push(self.read(slot))
                    }
                    Kind::Pointer(_) => self.fill(each, result, false, call.site),
                    // A builder or a URL that a library made from constants can be changed by its methods.
                    Kind::Derived(..)
                        if Some(value) == receiver
                            && !call.all().is_empty()
                            && self.run.graph[each].constant.is_none() =>
                    {
                        self.run.graph.add_to(each, result);
                    }
                    _ => {}
                }
                seen.push(each);
            }
        }
    }

    pub(super) fn unknown_call(&mut self, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let inputs = self.escape(receiver, call);
        let result = self.run.graph.named(
            Kind::Unknown(format!("`{}`, which is not modelled", path.segment).into(), inputs),
            call.site,
            path.clone(),
        );
        self.taint_objects(receiver, call, result);
        self.call_back(&call.all(), Some(path), call.site);
        if self.rules.lists(|library| &library.validators, &path.segment) {
            self.checked_by(
                result,
                Limit::Checked,
                call.all().into_iter().chain(receiver.filter(|_| call.all().is_empty())),
            );
        }
        result
    }

    fn checked_by(&mut self, check: Id, limit: Limit<'a>, subjects: impl Iterator<Item = Id>) {
        let facts = subjects.flat_map(|subject| self.fact(subject, check, limit.clone())).collect();
        self.learn(facts);
    }

    /// A call into a file that the trace has not entered.
    pub(super) fn pending(&mut self, file: &str, receiver: Option<Id>, call: &Call<'a>) -> Id {
        self.may_throw(call.site);
        let inputs = self.escape(receiver, call);
        let result = self.run.graph.add(Kind::Pending(file.into(), inputs), Some(call.site));
        self.taint_objects(receiver, call, result);
        self.call_back_with(&call.all(), None, Some(result), call.site);
        // It may throw unless it likes its arguments.
        let callee =
            call.site.text().split('(').next().unwrap_or_default().rsplit('.').next().unwrap_or_default();
        if self.rules.lists(|library| &library.validators, callee) {
            self.checked_by(result, Limit::Pending(file.into()), call.all().into_iter());
        }
        result
    }
}
