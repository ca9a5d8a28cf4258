//! Records the dangerous calls that a run comes to, with the values that each exposes.

use std::rc::Rc;

use super::{
    Call, Exposure, Hit, Machine, programs,
    response::NOT_HTML,
    value::{Change, Declared, Form, Id, Kind},
};
use crate::{
    ir::{Literal, Name, Over},
    language::Language,
    models::{Path, Rule, Shape, Sink, fits},
    program::Site,
};

/// The keys of a query document whose text is code.
const CODE_OPERATORS: [&str; 4] = ["$where", "$function", "$accumulator", "$regex"];
const URL_OPTIONS: [&str; 7] = ["url", "uri", "host", "hostname", "baseURL", "baseUrl", "href"];
/// Options, and fields of a request, that send it somewhere else than its URL says.
const DIVERSIONS: [&str; 8] =
    ["baseURL", "prefixUrl", "proxy", "host", "hostname", "socketPath", "Host", "URL"];

impl<'a> Machine<'a, '_> {
    /// Says whether the call is this sink.
    pub(super) fn hit(
        &mut self,
        sink: &'a Sink,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> bool {
        let subject = sink.when.iter().next().map(|argument| call.select(receiver, [argument].into_iter()));
        let is_named = |&subject: &Id| {
            self.run.graph[subject]
                .path
                .as_ref()
                .is_some_and(|path| sink.when.iter().skip(1).any(|pattern| fits(pattern, path)))
        };
        if sink.assigned || subject.is_some_and(|subject| !subject.iter().any(is_named)) {
            return false;
        }
        let arguments = if sink.arguments.is_empty() {
            Vec::from_iter(call.at(0))
        } else {
            call.select(receiver, sink.arguments.iter())
        };
        if arguments.is_empty() {
            return false;
        }
        let mut exposures = match sink.shape {
            Shape::Argv => self.argv(&arguments, call),
            Shape::Format => {
                vec![Exposure::plain(self.formatted(arguments[0], '%', arguments[1..].into(), call.site))]
            }
            shape => {
                arguments.iter().flat_map(|&argument| self.exposed(shape, argument, call.site, 0)).collect()
            }
        };
        if sink.class == "command" && sink.shape != Shape::Argv {
            exposures.iter_mut().for_each(|exposure| exposure.starts_command = true);
        }
        let mut unsure = call.select(receiver, sink.unsure.iter());
        if sink.shape == Shape::Url {
            for (_, options) in call.all().into_iter().filter_map(|argument| self.as_object(argument)) {
                unsure
                    .extend(DIVERSIONS.iter().filter_map(|&name| options.field(&Literal::Text(name.into()))));
            }
        }
        let unsure = self.inputs_among(&unsure, call.site);
        exposures.extend(
            unsure
                .into_iter()
                .map(|value| Exposure::doubted(value, "it is in an argument that may do no harm")),
        );
        self.record(sink, path.segment.clone(), exposures, call.all().len() > arguments.len(), call.site);
        true
    }

    /// The contents of those of `values` that input may be in.
    pub(super) fn inputs_among(&mut self, values: &[Id], site: Site<'a>) -> Vec<Id> {
        let mut contents = self.contents_of(values.into(), site);
        contents.retain(|&each| {
            self.run.graph.stems_from(each, |value| {
                matches!(value.kind, Kind::Source(_) | Kind::Parameter | Kind::Pending(..))
            })
        });
        contents
    }

    /// What a process or its builder is given later may be more arguments, or a script on its input.
    pub(super) fn amend_command(&mut self, process: Id, given: &[Id], site: Site<'a>) {
        let made_by = self.results.get(&self.run.graph[process].identity).copied();
        if let Some(hit) = made_by.filter(|&hit| self.run.hits[hit].class == "command") {
            let inputs = self.inputs_among(given, site).into_iter();
            self.run.hits[hit].exposures.extend(
                inputs.map(|value| Exposure::doubted(value, "it is given to the process afterwards")),
            );
        }
    }

    /// A request that was made for one URL may be given another host before it is sent.
    pub(super) fn amend_request(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        if !self.run.graph.text(key).is_some_and(|name| DIVERSIONS.contains(&&*name)) {
            return;
        }
        let inputs = self.inputs_among(&[value], site);
        for index in 0..self.run.hits.len() {
            if self.run.hits[index].class == "ssrf" && self.is_from_hit(base, index) {
                let later = inputs
                    .iter()
                    .map(|&value| Exposure::doubted(value, "it is given to the request afterwards"));
                self.run.hits[index].exposures.extend(later);
            }
        }
    }

    /// Whether `value` is the result of that dangerous call, or a part of it.
    pub(super) fn is_from_hit(&self, value: Id, hit: usize) -> bool {
        self.run.graph.stems_from(value, |it| self.results.get(&it.identity) == Some(&hit))
    }

    /// Whether `value` is a request's whole parsed body or query, which is an object and not text.
    fn is_parsed_input(&self, value: Id) -> bool {
        let graph = &self.run.graph;
        let Kind::Source(origin) = &graph[graph.core(value)].kind else { return false };
        origin.structured
            && match graph[value].declared {
                Some(Declared::Type(declared, _)) => {
                    !matches!(declared.last_segment(), "String" | "string" | "str")
                }
                _ if self.language == Language::JavaScript => matches!(&*origin.name, "body" | "query"),
                _ => origin.name.ends_with("json"),
            }
    }

    /// An assignment such as `element.innerHTML = value`.
    pub(super) fn hit_property(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        let name = self.run.graph.text(key).unwrap_or_else(|| "[]".into());
        for rule in self.rules.matching(&Path::below(self.run.graph[base].path.clone(), &name)) {
            if let Rule::Sink(sink) = rule
                && sink.assigned
            {
                let exposures = self.exposed(sink.shape, value, site, 0);
                self.record(sink, name.clone(), exposures, false, site);
            }
        }
    }

    /// Text that a framework acts on by its prefix, such as Spring's `redirect:`.
    pub(super) fn hit_prefix(&mut self, parts: &[Id], site: Site<'a>) {
        let Some(start) =
            parts.first().and_then(|&first| self.run.graph.text(first)).filter(|start| start.contains(':'))
        else {
            return;
        };
        for sink in self.rules.libraries().flat_map(|library| &library.sinks) {
            if let Some(rest) = sink.prefix.as_deref().and_then(|prefix| start.strip_prefix(prefix)) {
                let rest = self.run.graph.literal(Literal::Text(rest.into()), site);
                let target = self.run.graph.derived([&[rest], &parts[1..]].concat(), Change::Joined, site);
                self.record(
                    sink,
                    sink.prefix.as_deref().unwrap_or_default().into(),
                    vec![Exposure::plain(target)],
                    false,
                    site,
                );
            }
        }
    }

    /// What a handler returns, where a framework sends that as a page.
    pub(super) fn hit_response(&mut self, value: Id, site: Site<'a>) {
        // Flask takes `(body, status, headers)`.
        let tuple = self.as_object(value).map(|(_, tuple)| tuple.items.clone()).unwrap_or_default();
        let body = tuple.first().copied().unwrap_or(value);
        let is_inert = tuple.iter().skip(1).any(|&headers| self.has_inert_headers(headers));
        let graph = &self.run.graph;
        let is_text = |each: &Id| {
            !graph[*each].structural && !matches!(graph[*each].kind, Kind::Unknown(..) | Kind::Literal)
        };
        if graph.alternatives(body).iter().any(is_text) {
            let mut exposures = self.exposed(Shape::Text, body, site, 0);
            exposures.iter_mut().filter(|_| is_inert).for_each(|exposure| exposure.doubt = Some(NOT_HTML));
            self.push_hit("xss", true, "return".into(), exposures, false, site);
        }
    }

    fn record(
        &mut self,
        sink: &'a Sink,
        name: Name,
        mut exposures: Vec<Exposure>,
        has_others: bool,
        site: Site<'a>,
    ) {
        let file = &site.unit.source.text;
        let doubt = if sink.unless.occur_in(site.text()) || sink.unless_in_file.occur_in(file) {
            Some("the call may be configured to be safe")
        } else if !sink.needs_in_file.is_empty() && !sink.needs_in_file.occur_in(file) {
            Some("the call is safe unless it is configured otherwise")
        } else {
            None
        };
        exposures.iter_mut().for_each(|exposure| exposure.doubt = exposure.doubt.or(doubt));
        self.push_hit(&sink.class, sink.loose, name, exposures, has_others, site);
    }

    fn push_hit(
        &mut self,
        class: &'a str,
        loose: bool,
        name: Name,
        mut exposures: Vec<Exposure>,
        has_others: bool,
        site: Site<'a>,
    ) {
        if self.setting_up > 0 || !self.state.live {
            return;
        }
        if class == "xss" && self.inert_response {
            exposures.iter_mut().for_each(|exposure| exposure.doubt = Some(NOT_HTML));
        }
        let stack = self.stack();
        let (facts, conditions) = (self.state.facts.clone(), self.state.conditions.clone());
        self.run.hits.push(Hit {
            class,
            loose,
            name,
            site,
            exposures,
            has_others,
            facts,
            conditions,
            stack,
            moment: self.run.graph.next(),
            uses: Vec::new(),
        });
    }

    /// The calls that have led here, outermost first.
    pub(super) fn stack(&self) -> Vec<Site<'a>> {
        self.outer_frames.iter().chain([&self.frame]).filter_map(|frame| frame.call).collect()
    }

    fn exposed(&mut self, shape: Shape, value: Id, site: Site<'a>, depth: usize) -> Vec<Exposure> {
        let whole = self.contents(value, site);
        let doubted = |doubt| Exposure::doubted(whole, doubt);
        match (shape, self.as_object(value).filter(|_| depth < 8)) {
            (Shape::Text, _) if self.run.graph[value].structural || self.is_parsed_input(value) => {
                vec![doubted("an object is not sent as it is")]
            }
            (Shape::Query, None) => vec![Exposure { needs_structure: true, ..Exposure::plain(whole) }],
            (Shape::Query, Some((_, document))) => {
                let mut exposures: Vec<_> = document.keys.iter().map(|&key| Exposure::plain(key)).collect();
                for (key, inner) in &document.fields {
                    exposures.extend(match key {
                        Literal::Text(key) if CODE_OPERATORS.contains(&&**key) => {
                            vec![Exposure::plain(self.contents(*inner, site))]
                        }
                        Literal::Text(key) if matches!(&**key, "$eq" | "$set") => {
                            vec![Exposure::doubted(
                                self.contents(*inner, site),
                                "it is compared or stored as a value",
                            )]
                        }
                        _ => self.exposed(shape, *inner, site, depth + 1),
                    });
                }
                exposures.extend(
                    document
                        .items
                        .iter()
                        .chain(&document.rest)
                        .flat_map(|&inner| self.exposed(shape, inner, site, depth + 1))
                        .collect::<Vec<_>>(),
                );
                // Nothing may be refuted for want of an exposure, so the whole stands beside its parts.
                exposures.push(doubted("it is only a value in the query"));
                exposures
            }
            (Shape::Url, Some((_, options))) if options.form != Form::List => {
                let urls = URL_OPTIONS
                    .iter()
                    .filter_map(|&name| options.field(&Literal::Text(name.into())))
                    .collect();
                let mut exposures: Vec<_> =
                    self.contents_of(urls, site).into_iter().map(Exposure::plain).collect();
                exposures.push(doubted("it is in the options of the request, and not in its URL"));
                exposures
            }
            _ => vec![Exposure::plain(whole)],
        }
    }

    /// Input is a command if it names the program or a shell reads it, and otherwise only an argument.
    fn argv(&mut self, arguments: &[Id], call: &Call<'a>) -> Vec<Exposure> {
        let (mut words, mut is_ordered) = (Vec::new(), true);
        let mut shell = call.keyword("shell");
        for &argument in arguments {
            match self.as_object(argument) {
                Some((_, options)) if options.form == Form::Map => {
                    shell = shell.or(options.field(&Literal::Text("shell".into())))
                }
                _ if self.is_callable(argument) => {}
                _ if self.run.graph[argument].structural => {
                    let list = self.items_of(argument, Over::Items, call.site);
                    is_ordered &= !words.is_empty() || !list.items.is_empty();
                    words.extend(list.values());
                }
                _ => words.push(argument),
            }
        }
        let graph = &self.run.graph;
        let is_shell = |&word: &Id| graph.texts(word).flatten().any(|text| programs::is_shell(&text));
        let uses_shell = shell.is_some_and(|shell| graph.truth(shell) != Some(false))
            || words.iter().take(if is_ordered { 2 } else { usize::MAX }).any(is_shell);
        let words = self.contents_of(words, call.site);
        let is_script = |index: usize| {
            uses_shell
                && index > 0
                && self
                    .run
                    .graph
                    .text(words[index - 1])
                    .is_some_and(|flag| matches!(&*flag, "-c" | "/c" | "/C"))
        };
        let runs_arguments =
            |&word: &Id| self.run.graph.texts(word).flatten().any(|text| programs::runs_its_arguments(&text));
        // The script of a shell that is started directly is read once, like any command line.
        let starts_shell = words
            .first()
            .and_then(|&first| self.run.graph.text(first))
            .is_some_and(|first| programs::is_shell(&first));
        let runner = words.iter().position(runs_arguments);
        let exposure = |(index, &word)| Exposure {
            reread: runner
                .is_some_and(|runner| (runner < index || !is_ordered) && !(starts_shell && is_script(index))),
            starts_command: index == 0 || is_script(index),
            doubt: (!uses_shell && (index > 0 || !is_ordered))
                .then_some("it is an argument of a fixed program, which no shell reads"),
            ..Exposure::plain(word)
        };
        words.iter().enumerate().map(exposure).collect()
    }
}
