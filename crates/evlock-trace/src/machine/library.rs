//! Calls of code that the trace does not run: what the models say, and what is assumed without one.

use std::rc::Rc;

use super::{
    Call, Machine,
    state::State,
    value::{Change, Id, Kind, Limit, Origin, UNSET},
};
use crate::{
    ir::{Literal, Node, Op},
    language::Language,
    models::{Container, Path, Rule, Source, Words},
};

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
        self.note_type_in_call(&path.segment, receiver, call);
        let graph = &self.run.graph;
        // A module or a class that is only a namespace holds no data.
        let receiver = receiver.filter(|&receiver| {
            !matches!(graph[graph.core(receiver)].kind, Kind::Library | Kind::Import(..) | Kind::Unset)
        });
        let made_by = receiver.and_then(|receiver| self.results.get(&graph[receiver].identity)).copied();
        if let Some(hit) = made_by {
            self.run.hits[hit].uses.push(call.site);
        }
        if let Some(receiver) = receiver {
            self.amend_command(receiver, &call.all(), call.site);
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
            .container_operation(receiver, &path.segment)
            .filter(|_| !is_sink || rules.iter().all(|rule| matches!(rule, Rule::Sink(sink) if sink.loose)));
        let folded = receiver.and_then(|receiver| self.fold_text(receiver, &path.segment, &call.positional));
        let modelled = rules
            .into_iter()
            .find(|rule| !matches!(rule, Rule::Sink(_)))
            .filter(|_| !is_own || method.is_none());
        if modelled.is_none() && !is_own {
            self.note_reported_call(call);
        }
        if let Some(collection) = receiver.or(call.at(0)).filter(|_| self.may_remove(&path.segment, call)) {
            self.thin_out(collection, call.site);
        }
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
        let result = self.answer(result, &path.segment, call.site);
        if result == UNSET || self.run.graph[result].structural {
            return result;
        }
        if self.run.graph[result].site == Some(call.site) && self.run.graph[result].path.is_none() {
            self.run.graph.edit(result).path = Some(path.clone());
        }
        self.results.extend(hit.map(|hit| (self.run.graph[result].identity, hit)));
        result
    }

    fn container_operation(&self, receiver: Option<Id>, method: &str) -> Option<Container> {
        let graph = &self.run.graph;
        // Java's deques push and pop at the front, and only its `Stack` at the end.
        let is_deque = || {
            receiver
                .and_then(|receiver| graph[graph.core(receiver)].site)
                .is_some_and(|made| !made.text().contains("Stack"))
        };
        match (self.language, method) {
            (Language::Java, "push") if is_deque() => Some(Container::Prepend),
            (Language::Java, "pop") if is_deque() => Some(Container::Shift),
            _ => self.rules.container(method),
        }
    }

    /// Whether a method takes items out of a collection in a way that is not followed.
    fn may_remove(&self, method: &str, call: &Call<'a>) -> bool {
        match method {
            "removeIf" | "removeAll" | "retainAll" | "deleteProperty" | "fill" | "intersection_update" => {
                true
            }
            // From further on, these trim a builder's last separator.
            "setLength" | "delete" => call.at(0).and_then(|from| self.run.graph.integer(from)) == Some(0),
            _ => false,
        }
    }

    fn note_reported_call(&mut self, call: &Call<'a>) {
        let reported = self.plan.route[0].site;
        if self.setting_up == 0
            && reported.is_in(call.site.unit)
            && reported.span.overlaps(call.site.span)
            && !self.inputs_among(&call.all(), call.site).is_empty()
        {
            self.run.reported_calls.push(call.site);
        }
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
        if !matches!(rule, Rule::Propagator(rule) if rule.effect.handles_functions()) {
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
            Rule::Trusted
                if &*path.segment == "getProperty"
                    && site.unit.source.text.contains("System.setProperty") =>
            {
                self.unknown_call(path, receiver, call)
            }
            Rule::Trusted | Rule::Sink(_) => {
                let mut results = self.contents_of(call.all(), site);
                // The first argument is a key, a prefix or a folder. Any other may be a default.
                if let Some(first) = results.first_mut() {
                    *first = self.doubted(*first, "it may only choose among trusted values", site);
                }
                results.insert(0, self.run.graph.add(Kind::Trusted, Some(site)));
                self.run.graph.choice(results)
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
}
