//! Records the dangerous calls that a run comes to, and what is done to their results.

use std::{rc::Rc, sync::LazyLock};

use super::{
    Call, Exposure, Hit, Machine, Reading,
    value::{Change, Form, Id, Kind},
};
use crate::{
    ir::{Literal, Name},
    models::{DefaultType, Fit, Loaders, Path, ProgramKind, Rule, Shape, Sink, fits, program_kind},
    project::Site,
    reason::Reason,
    strings::{Charset, Edit, Syntax},
};

/// What a handler returns, where a framework sends that as a page.
static RETURNED: LazyLock<Sink> =
    LazyLock::new(|| Sink { class: "xss".into(), loose: true, ..Sink::default() });

impl Sink {
    /// Whether it is the call's result that does harm, and so is known only after the call.
    pub(super) fn reads_result(&self) -> bool {
        self.arguments.iter().any(|word| word == "result")
    }
}

impl<'a> Machine<'a, '_> {
    /// Says whether the call is this sink.
    pub(super) fn hit(
        &mut self,
        sink: &'a Sink,
        path: &Rc<Path>,
        receiver: Option<Id>,
        result: Option<Id>,
        call: &Call<'a>,
    ) -> bool {
        let subject = sink.when.iter().next().map(|argument| call.select(receiver, [argument].into_iter()));
        let fit = if sink.added { Fit::Written } else { Fit::End };
        let is_named = |&subject: &Id| {
            self.run.graph[subject]
                .path
                .as_ref()
                .is_some_and(|path| sink.when.iter().skip(1).any(|pattern| fits(pattern, path, fit)))
        };
        if sink.assigned || subject.is_some_and(|subject| !subject.iter().any(is_named)) {
            return false;
        }
        if !self.is_its_call(sink, receiver, call) {
            return false;
        }
        let mut exposures = self.exposures(sink, receiver, result, call);
        self.heed_element(sink, receiver, &mut exposures);
        if exposures.is_empty() {
            return false;
        }
        self.inherit_host(sink, receiver, &mut exposures, call.site);
        let loader = sink
            .loader
            .as_ref()
            .and_then(|loaders| self.safe_loader(loaders, receiver, call, &mut exposures));
        let media = self.media_of_call(sink, call);
        let list = call
            .at(0)
            .filter(|_| sink.keeps_list && self.setting_up == 0 && self.state.live)
            .and_then(|list| self.as_object(list));
        self.kept_lists.extend(list.map(|(list, _)| (list, self.run.hits.len())));
        if let Some(hit) = self.record(sink, path.segment.clone(), exposures, call.site) {
            (hit.media, hit.loader) = (media.unwrap_or(hit.media), loader);
        }
        true
    }

    /// Whether a method with a common name is the sink: not on a constant, on another library's object, or on a file.
    fn is_its_call(&self, sink: &Sink, receiver: Option<Id>, call: &Call<'a>) -> bool {
        let graph = &self.run.graph;
        let names_header = |header: &String| {
            call.at(0).and_then(|name| graph.text(name)).is_some_and(|name| name.eq_ignore_ascii_case(header))
        };
        let is_other = |receiver: Id| {
            let is_made_here =
                matches!(&graph[graph.core(receiver)].kind, Kind::Unknown(_, from) if !from.is_empty());
            graph[receiver].constant.is_some()
                || graph[receiver].path.as_ref().is_some_and(|path| path.passes_through(&sink.not_on))
                || sink.writes
                    && is_made_here
                    && !graph.stems_from(receiver, |value| {
                        self.is_reply(value.identity)
                            || value
                                .path
                                .as_ref()
                                .is_some_and(|path| matches!(&*path.segment, "getWriter" | "getOutputStream"))
                    })
        };
        sink.header.as_ref().is_none_or(names_header)
            && !(sink.loose && !sink.builds && receiver.is_some_and(is_other))
    }

    /// The content of a script element is a script.
    fn heed_element(&self, sink: &Sink, element: Option<Id>, exposures: &mut [Exposure]) {
        let names_script = |value: &super::value::Value<'a>| matches!(&value.constant, Some(Literal::Text(text)) if text.starts_with("script"));
        if sink.default_type == DefaultType::Document
            && element.is_some_and(|element| self.run.graph.stems_from(element, names_script))
        {
            exposures
                .iter_mut()
                .filter(|exposure| exposure.is_dangerous())
                .for_each(|exposure| exposure.reading = Reading::Text(Some(Syntax::Script)));
        }
    }

    /// A client that was made for a base URL sends a relative one there.
    fn inherit_host(
        &mut self,
        sink: &Sink,
        receiver: Option<Id>,
        exposures: &mut [Exposure],
        site: Site<'a>,
    ) {
        let maker = receiver.and_then(|receiver| self.results.get(&self.run.graph[receiver].identity));
        let maker = maker
            .map(|&hit| &self.run.hits[hit])
            .filter(|hit| hit.sink.builds && hit.class == "ssrf" && sink.class == "ssrf");
        let (Some(base), Some(url)) = (maker.and_then(|hit| hit.dangerous().next()), exposures.first_mut())
        else {
            return;
        };
        url.value = self.url_below(base, url.value, site);
    }

    /// The loader, if it is a safe one. One that is not known leaves the call in doubt.
    fn safe_loader(
        &mut self,
        loaders: &Loaders,
        receiver: Option<Id>,
        call: &Call<'a>,
        exposures: &mut [Exposure],
    ) -> Option<Id> {
        let mut given = *call.select(receiver, loaders.argument.iter()).first()?;
        // SnakeYAML's is given when the parser is made.
        if Some(given) == receiver {
            given = *self.run.graph[self.run.graph.core(given)].kind.inputs().first()?;
        }
        let mut loader = given;
        if let Some(class) = self.as_class(given) {
            let is_bare = |machine: &Self, class: usize| {
                machine.classes[class].class.methods.is_empty()
                    && machine.classes[class].class.fields.is_empty()
            };
            let adds_nothing = self
                .ancestry(class)
                .into_iter()
                .all(|class| self.bases(class).len() == 1 && is_bare(self, class));
            loader = self.foreign_base(class).filter(|_| adds_nothing).unwrap_or(given);
        }
        let graph = &self.run.graph;
        let is_among = |names: &crate::models::Words| {
            graph.alternatives(loader).iter().all(|&each| {
                graph[each].path.as_ref().is_some_and(|path| names.match_path(path, Fit::Resolved))
            })
        };
        let (is_safe, is_unsafe) = (is_among(&loaders.safe), is_among(&loaders.r#unsafe));
        for exposure in exposures.iter_mut().filter(|exposure| exposure.is_dangerous() && !is_unsafe) {
            *exposure =
                exposure.clone().doubted(Reason::UncertainSink, "the loader may build only plain data");
        }
        is_safe.then_some(given)
    }

    /// What the result of a dangerous call is given later may replace its argument, or add to it.
    pub(super) fn amend(&mut self, target: Id, name: &str, given: &[Id], site: Site<'a>) {
        for index in 0..self.run.hits.len() {
            let sink = self.run.hits[index].sink;
            let reading = match () {
                () if sink.replaced_by.fit(name) => Reading::Text(sink.syntax),
                () if matches!(name, "Stdout" | "Stderr")
                    || name == "Stdin" && !self.may_run_its_input(index) =>
                {
                    continue;
                }
                () if sink.amended_by.fit(name) => Reading::Unmodelled,
                () => continue,
            };
            if self.is_from_hit(target, index) {
                // What is later written to a stream, or to a buffer that it is given, is not followed.
                let is_buffer = |&value: &Id| name == "Stdin" && self.run.graph[value].structural;
                let stream = matches!(name, "getOutputStream" | "StdinPipe") || given.iter().any(is_buffer);
                let stream = stream.then(|| {
                    self.run.graph.unknown(format!("what is written to `{name}`"), Vec::new(), site)
                });
                self.run.hits[index]
                    .exposures
                    .extend(stream.map(|stream| Exposure::new(stream, Reading::Unmodelled)));
                for &value in given.iter().filter(|&&value| !self.is_callable(value)).collect::<Vec<_>>() {
                    let exposure = Exposure::new(self.as_given_now(value, site), reading);
                    self.run.hits[index].exposures.push(exposure);
                }
            }
        }
    }

    /// Whether the program of a command is one that reads commands, or may be any.
    fn may_run_its_input(&self, hit: usize) -> bool {
        let is_runner = |value: &super::value::Value<'a>| match (&value.constant, &value.kind) {
            (Some(Literal::Text(text)), _) => text
                .split(' ')
                .any(|word| matches!(program_kind(word), ProgramKind::Shell | ProgramKind::Runner)),
            (_, Kind::Setting(_, key)) => key.as_ref().is_some_and(|key| key.contains("SHELL")),
            (_, kind) => matches!(kind, Kind::Parameter | Kind::Unknown(..) | Kind::Pending(..)),
        };
        self.run.hits[hit].dangerous().any(|words| self.run.graph.stems_from(words, is_runner))
    }

    pub(super) fn amend_through_list(&mut self, list: usize, call: &Call<'a>) {
        for hit in Vec::from_iter(self.kept_lists.iter().filter(|kept| kept.0 == list).map(|kept| kept.1)) {
            for value in call.all() {
                let exposure = Exposure::new(self.as_given_now(value, call.site), Reading::Unmodelled);
                self.run.hits[hit].exposures.push(exposure);
            }
        }
    }

    /// Whether `value` is the result of that dangerous call, or a part of it.
    pub(super) fn is_from_hit(&self, value: Id, hit: usize) -> bool {
        let graph = &self.run.graph;
        let whole = |&part: &Id| {
            if let Kind::Part(whole) = graph[graph.core(part)].kind { Some(whole) } else { None }
        };
        graph
            .alternatives(value)
            .into_iter()
            .flat_map(|each| std::iter::successors(Some(each), whole))
            .any(|each| self.results.get(&graph[each].identity) == Some(&hit))
    }

    /// An assignment such as `element.innerHTML = value`.
    pub(super) fn hit_property(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        let name = self.run.graph.text(key).unwrap_or_else(|| "[]".into());
        for rule in self.rules.matching(&Path::below(self.run.graph[base].path.clone(), &name)) {
            if let Rule::Sink(sink) = rule
                && sink.assigned
            {
                let mut exposures = self.exposed(sink.shape, value, site, 0);
                self.heed_element(sink, Some(base), &mut exposures);
                exposures.push(Exposure::new(key, Reading::Unmodelled));
                self.record(sink, name.clone(), exposures, site);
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
                    vec![Exposure::text(target)],
                    site,
                );
            }
        }
    }

    pub(super) fn hit_response(&mut self, value: Id, site: Site<'a>) {
        // Flask takes `(body, status, headers)`.
        let tuple = self.as_object(value).map(|(_, tuple)| tuple.items.clone()).unwrap_or_default();
        let body = tuple.first().copied().unwrap_or(value);
        let media = tuple.iter().skip(1).find_map(|&headers| self.media_in_headers(headers));
        let media = media.or_else(|| {
            let unread = tuple.iter().skip(1).any(|&part| {
                self.as_object(part).is_some_and(|(_, list)| list.form == Form::List)
                    || self.run.graph.integer(part) == Some(204)
            });
            unread.then(|| self.run.graph.unknown("a media type", Vec::new(), site))
        });
        // Headers beside a reply replace its own.
        let made = (0..self.run.hits.len()).find(|&hit| self.is_from_hit(body, hit));
        if let (Some(hit), Some(media)) = (made, media) {
            self.run.hits[hit].media = media;
        }
        let graph = &self.run.graph;
        let is_reply = |each: Id| {
            self.results
                .get(&graph[each].identity)
                .is_some_and(|&hit| self.run.hits[hit].sink.shape == Shape::Text)
        };
        let is_marked =
            self.frame.function.is_some_and(|it| it.annotations.iter().any(|mark| &**mark == "mark_safe"));
        let is_text = |&each: &Id| {
            !graph[each].structural
                && !is_reply(each)
                && (is_marked || !matches!(graph[each].kind, Kind::Unknown(..) | Kind::Literal))
        };
        if graph.alternatives(body).iter().any(is_text) {
            let exposures = self.exposed(Shape::Text, body, site, 0);
            if let Some(hit) = self.record(&RETURNED, "return".into(), exposures, site) {
                hit.media = media.unwrap_or(hit.media);
            }
        }
    }

    pub(super) fn record(
        &mut self,
        sink: &'a Sink,
        name: Name,
        mut exposures: Vec<Exposure>,
        site: Site<'a>,
    ) -> Option<&mut Hit<'a>> {
        if self.setting_up > 0 || !self.state.live {
            return None;
        }
        let file = &site.unit.source.text;
        let doubt = if sink.unless.occur_in(site.text()) || sink.unless_in_file.occur_in(file) {
            Some("the call may be configured to be safe")
        } else if !sink.needs_in_file.is_empty() && !sink.needs_in_file.occur_in(file) {
            Some("the call is safe unless it is configured otherwise")
        } else {
            sink.unconfirmed.as_deref()
        };
        for exposure in exposures.iter_mut().filter(|exposure| exposure.is_dangerous()) {
            if !sink.refuses.is_empty() {
                exposure.value = self.run.graph.edited(
                    exposure.value,
                    Edit::Refuse(Charset::of_text(&sink.refuses)),
                    &name,
                    site,
                );
            }
            let graph = &self.run.graph;
            let is_content = |path: &Rc<Path>| {
                matches!(&*path.segment, "BytesIO" | "StringIO" | "stream")
                    || path.parent.as_ref().is_some_and(|parent| &*parent.segment == "files")
            };
            if sink.class == "path" && graph[exposure.value].path.as_ref().is_some_and(is_content) {
                exposure.doubt =
                    Some((Reason::UncertainSink, "it is a file's content, and not its path".into()));
            }
            if sink.refuses_climbing
                && matches!(&graph[graph.core(exposure.value)].kind, Kind::Derived(_, Change::Joined))
            {
                exposure.doubt = Some((
                    Reason::UncertainSink,
                    "the library refuses a path that still has `..` in it".into(),
                ));
            }
            if sink.normalises {
                exposure.value = self.run.graph.edited(exposure.value, Edit::Normalise, &name, site);
            }
            exposure.doubt = exposure.doubt.take().or(doubt.map(|why| (Reason::UncertainSink, why.into())));
        }
        let (media, written) = self.reply_before(sink, exposures.first().map(|exposure| exposure.value));
        let (facts, conditions) = (self.state.facts.clone(), self.state.conditions.clone());
        self.run.hits.push(Hit {
            sink,
            class: &sink.class,
            name,
            site,
            exposures,
            written,
            media,
            loader: None,
            result: None,
            facts,
            conditions,
            stack: self.stack(),
            is_certain: self.run.imprecise.is_none()
                && self.looping + self.repeating == 0
                && self.stack().len() <= 1
                && sink.amended_by.is_empty()
                && self.catchers.is_empty(),
            moment: self.run.graph.next(),
            uses: Vec::new(),
        });
        self.run.hits.last_mut()
    }

    /// The calls that have led here, outermost first.
    pub(super) fn stack(&self) -> Vec<Site<'a>> {
        self.outer_frames.iter().chain([&self.frame]).filter_map(|frame| frame.call).collect()
    }
}
