//! Calls of code that the trace does not run: what the models say, and what is assumed without one.

use std::rc::Rc;

use super::{
    Call, Fate, Machine,
    state::State,
    value::{Change, Id, Kind, UNSET},
};
use crate::{
    ir::{Literal, Node, Op},
    language::Language,
    models::{Container, Effect, Path, Rule},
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

    fn apply(
        &mut self,
        mut rules: Vec<Rule<'a>>,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let only_adds = matches!(
            self.rules.container(&path.segment),
            Some(Container::Append | Container::Put | Container::Clear)
        );
        if !(only_adds
            && call.positional.len() < 2
            && receiver.is_some_and(|receiver| self.run.graph[receiver].structural))
        {
            self.may_throw(call.site);
        }
        let graph = &self.run.graph;
        // A module or a class that is only a namespace holds no data.
        let receiver = receiver.filter(|&receiver| {
            !matches!(graph[graph.core(receiver)].kind, Kind::Library | Kind::Import(..) | Kind::Unset)
        });
        let call = &self.with_characters(path, call);
        if let Some(condition) = call.at(0).filter(|_| self.rules.names(|library| &library.assertions, path))
        {
            self.assume(condition, true, call.site);
            return self.run.graph.add(Kind::Trusted, Some(call.site));
        }
        // An entry is a view of its map, and the trace has only a copy.
        if &*path.segment == "setValue"
            && receiver.is_some_and(|receiver| self.run.graph[receiver].structural)
        {
            self.run.imprecise = Some("a map is changed through one of its entries");
        }
        let graph = &self.run.graph;
        let made_by = receiver.and_then(|receiver| self.results.get(&graph[receiver].identity)).copied();
        self.note_type_in_call(&path.segment, receiver, call);
        if let Some(hit) = made_by {
            self.run.hits[hit].uses.push(call.site);
        }
        if let Some(receiver) = receiver {
            self.amend(receiver, &path.segment, &call.all(), call.site);
        }
        self.note_attribute(&path.segment, call);
        let rows = self.rows_for(path, receiver, call);
        if rows.as_ref().is_some_and(|rows| rows.table.is_some()) {
            rules.retain(|rule| !matches!(rule, Rule::Sink(sink) if sink.loose && sink.class != "sql"));
        }
        let is_own = receiver.is_some_and(|receiver| self.run.graph[receiver].structural);
        let is_inert = rules.iter().any(|rule| matches!(rule, Rule::Inert));
        let mut sinks = Vec::from_iter(
            rules.extract_if(.., |rule| matches!(rule, Rule::Sink(_) | Rule::Inert)).filter_map(|rule| {
                match rule {
                    Rule::Sink(sink) if !(is_inert || sink.loose && is_own) => Some(sink),
                    _ => None,
                }
            }),
        );
        // Of the models of one class, the first that fits is the most particular.
        let (hits, mut is_sink) = (self.run.hits.len(), false);
        let mut hit_classes = Vec::new();
        for sink in sinks.iter().filter(|sink| !sink.reads_result()) {
            if !hit_classes.contains(&&sink.class) && self.hit(sink, path, receiver, None, call) {
                hit_classes.push(&sink.class);
                is_sink = true;
            }
        }
        let last_hit = self.run.hits.len();
        let method = self
            .container_operation(receiver, &path.segment)
            .filter(|_| !is_sink || sinks.iter().all(|sink| sink.loose));
        let method = receiver
            .zip(method)
            .filter(|&(receiver, method)| is_own || self.holds_data(receiver, method, call));
        let folded = receiver.and_then(|receiver| self.fold_text(receiver, &path.segment, &call.positional));
        // A method's model says nothing of a function of the same name.
        let fits = |rule: &Rule<'a>| match rule {
            Rule::Propagator(rule) if is_own => rule.effect != Effect::Replace,
            Rule::Propagator(rule) => receiver.is_some() || rule.from.0 != ["receiver"],
            _ => true,
        };
        let modelled = rules.into_iter().find(fits).filter(|_| !is_own || method.is_none());
        if let Some(collection) = receiver.filter(|_| self.may_remove(&path.segment, call)) {
            self.thin_out(collection, call.site);
        }
        // What is given to the result of a dangerous call may become a part of what it does.
        let mut is_opaque = made_by.is_some() && matches!(modelled, None | Some(Rule::Propagator(_)));
        let special = match rows {
            Some(rows) => Some(self.call_on_rows(rows, path, receiver, call)),
            None => self.schema_call(path, receiver, call),
        };
        is_opaque &= special.is_none();
        let is_guessed = modelled.is_some() || method.is_some();
        if is_guessed
            && !is_sink
            && special.is_none()
            && !call.positional.is_empty()
            && self.may_be_namesake(path, receiver)
        {
            self.release_arguments(None, call, &Fate::Unknown);
        }
        let result = match (folded, modelled, method) {
            _ if special.is_some() => special.unwrap_or(UNSET),
            (Some(constant), ..) => {
                let folded = self.run.graph.derived(Vec::from_iter(receiver), Change::Copied, call.site);
                self.run.graph.folded(folded, Some(constant))
            }
            (_, Some(rule), _) => self.apply_rule(rule, path, receiver, call),
            (_, _, Some((receiver, method))) => self.container_method(receiver, method, call),
            _ => match receiver.and_then(|receiver| self.getter(receiver, path, call)) {
                Some(part) => part,
                None if is_sink || is_inert => {
                    if is_inert {
                        let is_reply = self.rules.names(|library| &library.replies, path);
                        self.release_arguments(None, call, if is_reply { &Fate::Sent } else { &Fate::Saved });
                    }
                    self.call_back(&call.all(), Some(path), call.site);
                    let result = self.run.graph.unknown(
                        format!("the result of `{}`", path.segment),
                        Vec::new(),
                        call.site,
                    );
                    // Go returns a row through the pointers that it is given.
                    if is_inert && self.language == Language::Go && &*path.segment != "JSON" {
                        self.taint_objects(None, call, result);
                    }
                    result
                }
                None => {
                    is_opaque = true;
                    self.unknown_call(path, receiver, call)
                }
            },
        };
        let result = self.answer(result, &path.segment, call.site);
        sinks.retain(|sink| sink.reads_result());
        let built = self.run.hits.len();
        is_sink |= sinks.first().is_some_and(|sink| self.hit(sink, path, receiver, Some(result), call));
        if is_opaque && !is_sink && !is_inert {
            self.note_opaque_call(&path.segment, None, result, call);
        }
        if result == UNSET || self.run.graph[result].structural {
            return result;
        }
        if self.run.graph[result].site == Some(call.site) && self.run.graph[result].path.is_none() {
            self.run.graph.edit(result).path = Some(path.clone());
        }
        let own_hits = Vec::from_iter((hits..last_hit).chain(built..self.run.hits.len()));
        own_hits.iter().for_each(|&hit| self.run.hits[hit].result = Some(result));
        self.results
            .extend(own_hits.first().copied().or(made_by).map(|hit| (self.run.graph[result].identity, hit)));
        result
    }

    /// Whether a method that is known by its name alone may be another library's, which does more with its arguments.
    fn may_be_namesake(&self, path: &Path, receiver: Option<Id>) -> bool {
        let graph = &self.run.graph;
        let is_foreign = |value: &super::value::Value<'a>| {
            matches!(value.kind, Kind::Parameter | Kind::Unknown(..) | Kind::Pending(..) | Kind::Library)
        };
        match receiver {
            Some(receiver) => {
                !graph[receiver].structural
                    && !graph.is_text(receiver)
                    && graph.ancestry(receiver).take(16).any(is_foreign)
            }
            None => {
                path.parent.is_some()
                    && !self.rules.matching(&Path::below(None, &path.segment)).is_empty()
                    && !matches!(&*path.root().segment, "os" | "path" | "re")
            }
        }
    }

    /// Java's `write(int)` and Go's `string(rune)` take a number for a character.
    fn with_characters(&mut self, path: &Path, call: &Call<'a>) -> Call<'a> {
        let mut call = call.clone();
        let takes_code = matches!(&*path.segment, "write" | "appendCodePoint")
            || &*path.root().segment == "Character" && &*path.segment == "toString";
        if let ([code], true) = (
            &mut call.positional[..],
            takes_code && self.language == Language::Java
                || &*path.segment == "string" && self.language == Language::Go,
        ) {
            let graph = &self.run.graph;
            let is_number = |&each: &Id| {
                matches!(&graph[each].kind, Kind::Derived(_, Change::Scalar))
                    || matches!(&graph[each].kind, Kind::Derived(_, Change::Sanitised(rule, _)) if rule.classes.fit("all"))
            };
            if graph.alternatives(*code).iter().any(is_number) {
                *code = self.run.graph.derived(vec![*code], Change::Decoded, call.site);
            }
        }
        call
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
            "removeIf" | "removeAll" | "retainAll" | "fill" | "intersection_update" => true,
            // From further on, these trim a builder's last separator.
            "setLength" | "delete" => call.at(0).and_then(|from| self.run.graph.integer(from)) == Some(0),
            _ => false,
        }
    }

    /// Whether a container method means the same on this value, which the program did not make. On a
    /// library's own objects, `get` and `find` can be anything.
    fn holds_data(&self, receiver: Id, method: Container, call: &Call<'a>) -> bool {
        // `app.get(path, handler)` takes a function, and a map's `get` does not.
        if !matches!(
            method,
            Container::Each | Container::Some | Container::Filter | Container::Find | Container::Then
        ) && call.all().into_iter().any(|each| self.is_callable(each))
        {
            return false;
        }
        let graph = &self.run.graph;
        let is_library = |each: Id| matches!(graph[each].kind, Kind::Unknown(..));
        !graph.alternatives(receiver).into_iter().all(is_library)
            || matches!(
                method,
                Container::Then
                    | Container::Contains
                    | Container::Each
                    | Container::Some
                    | Container::Text
                    | Container::Append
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

    fn apply_rule(&mut self, rule: Rule<'a>, path: &Rc<Path>, receiver: Option<Id>, call: &Call<'a>) -> Id {
        let site = call.site;
        if let Rule::Source(source) = rule
            && source.origin == crate::models::Giver::Listing
        {
            let names = self.source_call(source, path, receiver, call);
            let error = self.run.graph.unknown("an error", Vec::new(), site);
            for callback in call.all().into_iter().filter(|&each| self.is_callable(each)).collect::<Vec<_>>()
            {
                self.maybe_call(callback, &Call::with(site, vec![error, names]));
            }
            return names;
        }
        if !matches!(rule, Rule::Propagator(rule) if rule.effect.handles_functions()) {
            self.call_back(&call.all(), Some(path), site);
        }
        let inputs = || receiver.into_iter().chain(call.all()).collect::<Vec<_>>();
        match rule {
            Rule::Source(source) => self.source_call(source, path, receiver, call),
            Rule::Renderer(renderer) => self.render_call(renderer, path, receiver, call),
            Rule::Sanitiser(sanitiser) => self.sanitised(sanitiser, path, receiver, call),
            Rule::Guard(guard) => self.guard(guard, path, receiver, call),
            Rule::Propagator(rule) => self.propagate(rule, path, receiver, call),
            Rule::Harmless if call.keyword("file").is_some() => self.unknown_call(path, receiver, call),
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
            Rule::Trusted | Rule::Inert | Rule::Sink(_) => {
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
}
