//! The reply to the request: its media type, and what has been written to it. Each is kept in a slot,
//! so that it follows branches and loops as a variable does.

use super::{
    Call, Graph, Machine,
    value::{Change, Closure, Declared, Form, Id, Kind, Slot, UNSET, Unread},
};
use crate::{
    ir::{Literal, Name, Span},
    language::Language,
    models::{DefaultType, Path, Sink},
    project::Site,
};

const MEDIA: Slot = 0;
pub(super) const WRITTEN: Slot = 1;
/// Types that no browser renders, whatever the body is (the WHATWG's MIME Sniffing standard), with
/// the names that Express, Koa and Spring have for them.
const INERT: &str = "text/plain text/csv text/markdown text/event-stream application/json application/octet-stream \
    text txt json csv bin text_plain text_plain_value application_json application_json_value";
/// The fields, headers and methods that set a reply's type, in lower case and without punctuation.
const TYPE_SETTERS: [&str; 5] = ["type", "contenttype", "setcontenttype", "mimetype", "mediatype"];

/// What a browser does with a reply of some type.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Media {
    Default,
    Html,
    Inert,
    /// A client chooses it.
    Chosen,
    Unknown,
    /// It is set in a file that was not entered.
    Unread(Unread),
}

impl Media {
    /// What `value`, which is no choice, stands for.
    pub fn of(graph: &Graph<'_>, value: Id) -> Self {
        let of_name = |name: &str| match name
            .to_lowercase()
            .split(';')
            .next()
            .unwrap_or_default()
            .trim_matches([' ', '.'])
        {
            name if name.contains("html") || name.contains("xml") => Self::Html,
            name if INERT.split_whitespace().any(|inert| inert == name) => Self::Inert,
            _ => Self::Unknown,
        };
        match (&graph[value].constant, &graph[value].kind) {
            (Some(Literal::Null), _) => Self::Default,
            (Some(Literal::Text(name)), _) => of_name(name),
            (_, Kind::Pending(file, _)) => Self::Unread(file.clone()),
            (_, Kind::Trusted | Kind::Library) => {
                graph[value].path.as_ref().map_or(Self::Unknown, |path| of_name(&path.segment))
            }
            (_, Kind::Source(_)) => Self::Chosen,
            (_, Kind::Part(whole)) if Self::of(graph, graph.core(*whole)) == Self::Chosen => Self::Chosen,
            (_, Kind::Derived(parts, Change::Joined)) => {
                match parts.first().map(|&first| Self::of(graph, graph.core(first))) {
                    Some(media @ (Self::Html | Self::Chosen | Self::Unread(_))) => media,
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }
}

fn sets_type(name: &str) -> bool {
    TYPE_SETTERS.contains(&name.replace(['-', '_'], "").to_lowercase().as_str())
}

impl<'a> Machine<'a, '_> {
    pub(super) fn open_reply(&mut self) {
        let nothing = self.run.graph.add(Kind::Literal, None);
        self.run.graph.folded(nothing, Some(Literal::Null));
        for slot in [MEDIA, WRITTEN] {
            debug_assert_eq!(slot, self.variables.len());
            self.lasting_slot();
            self.settled_slots.insert(slot, nothing);
        }
    }

    /// The reply's type at a sink, and what was written before it. What the sink writes is added.
    pub(super) fn reply_before(&mut self, sink: &Sink, body: Option<Id>) -> (Id, Option<Id>) {
        let (media, written) = (self.read(MEDIA), self.read(WRITTEN));
        // Koa's first body gives the reply a type, which a second body keeps.
        if sink.assigned && sink.default_type == DefaultType::Sniffed && self.run.graph.is_null(media) {
            self.lose_media(self.site(Span::default()));
        }
        let Some(body) = body.filter(|_| sink.writes) else { return (media, None) };
        let page = self.run.graph.add(Kind::Derived(vec![written, body], Change::Joined), None);
        self.state.slots.insert(WRITTEN, page);
        (media, Some(written))
    }

    pub(super) fn reply_media(&self) -> Id {
        self.read(MEDIA)
    }

    pub(super) fn is_reply(&self, value: Id) -> bool {
        let names_reply = |path: &Path| {
            let is_a_copy = std::iter::successors(Some(path), |path| path.parent.as_deref()).any(|path| {
                !path.is_variable
                    && path.parent.is_some()
                    && matches!(&*path.segment, "Request" | "request" | "req" | "Clone")
            });
            !is_a_copy && self.rules.libraries().any(|library| path.passes_through(&library.responses))
        };
        !self.run.graph[value].structural && self.run.graph[value].path.as_deref().is_some_and(names_reply)
    }

    /// The type that a header, a field or a method of this name gives. A download has none that is known.
    fn media_given(&mut self, name: &str, value: Id, site: Site<'a>) -> Option<Id> {
        let is_download = name.eq_ignore_ascii_case("content-disposition") || name == "attachment";
        is_download.then(|| self.unknown_media(site)).or(sets_type(name).then_some(value))
    }

    pub(super) fn lose_media(&mut self, site: Site<'a>) {
        let unknown = self.unknown_media(site);
        self.state.slots.insert(MEDIA, unknown);
    }

    fn unknown_media(&mut self, site: Site<'a>) -> Id {
        self.run.graph.unknown("a media type", Vec::new(), site)
    }

    pub(super) fn media_in_headers(&mut self, headers: Id) -> Option<Id> {
        let (_, object) = self.as_object(headers).filter(|(_, object)| object.form == Form::Map)?;
        let site = self.run.graph[self.run.graph.core(headers)].site.unwrap_or(self.site(Span::default()));
        let mut given = Vec::new();
        for (key, value) in &object.fields {
            if let Literal::Text(name) = key
                && &**name != "type"
            {
                given.extend(self.media_given(name, *value, site));
            }
        }
        given.extend((!given.is_empty() && !object.rest.is_empty()).then(|| self.unknown_media(site)));
        Some(self.run.graph.choice(given))
            .filter(|&media| media != UNSET)
            .map(|media| self.shared_like(headers, media))
    }

    /// The type that the call of a sink itself gives to the reply that it makes.
    pub(super) fn media_of_call(&mut self, sink: &Sink, call: &Call<'a>) -> Option<Id> {
        let mut given = call.select(None, sink.media.iter());
        given.extend(
            Some(self.read(MEDIA)).filter(|&earlier| !given.is_empty() && !self.run.graph.is_null(earlier)),
        );
        given.extend(
            call.select(None, sink.data.iter())
                .into_iter()
                .filter(|_| sink.class == "xss")
                .filter_map(|headers| self.media_in_headers(headers)),
        );
        Some(self.run.graph.choice(given)).filter(|&media| media != UNSET)
    }

    pub(super) fn note_type_in_call(&mut self, method: &str, receiver: Option<Id>, call: &Call<'a>) {
        let (site, arguments) = (call.site, call.all());
        // Gin's `Set` keeps a value for later handlers.
        let is_store = |receiver: &Id| {
            method == "Set"
                && self.run.graph[*receiver].path.as_ref().is_some_and(|path| &*path.segment == "Context")
        };
        let Some(receiver) = receiver.filter(|receiver| !is_store(receiver)) else { return };
        let named = match arguments[..] {
            [] if method == "attachment" => self.media_given(method, UNSET, site),
            [value] => self.media_given(method, value, site),
            [name, value] => self
                .run
                .graph
                .text(name)
                .filter(|name| &**name != "type")
                .and_then(|name| self.media_given(&name, value, site)),
            _ => None,
        };
        let takes_headers = matches!(method, "writeHead" | "set" | "header" | "headers" | "update");
        let listed =
            arguments.iter().filter(|_| takes_headers).find_map(|&headers| self.media_in_headers(headers));
        if let Some(media) = named.or(listed) {
            self.set_media(receiver, media, site);
        } else if self.is_reply(receiver)
            && !self.run.graph.is_null(self.read(MEDIA))
            && self.may_change_type(method, &arguments)
        {
            let unknown = self.unknown_media(site);
            let either = self.run.graph.choice(vec![self.read(MEDIA), unknown]);
            self.state.slots.insert(MEDIA, either);
        }
        // Headers that are set once the status has gone out are lost.
        if matches!(method, "WriteHeader" | "flushBuffer") && self.run.graph.is_null(self.read(WRITTEN)) {
            let started = self.run.graph.literal(Literal::Text(Name::default()), site);
            self.state.slots.insert(WRITTEN, started);
        }
    }

    /// Whether a call sets or removes headers whose names were not read.
    fn may_change_type(&mut self, method: &str, arguments: &[Id]) -> bool {
        let method = method.to_lowercase();
        let names = if method == "writehead" {
            arguments.last().filter(|_| arguments.len() > 1)
        } else {
            arguments.first()
        };
        let is_plain = |machine: &mut Self, names: Id| match machine.as_object(names) {
            Some((_, headers)) => headers.form == Form::Map && headers.rest.is_empty(),
            None => machine.run.graph.text(names).is_some_and(|name| !sets_type(&name)),
        };
        let is_about_headers = method.contains("head") && method != "writeheader" && !method.starts_with("get")
                || matches!(&*method, "set" | "add" | "del" | "remove")
                // In Java it is the writer that appends.
                || method == "append" && self.language != Language::Java;
        method == "reset" || is_about_headers && names.is_some_and(|&names| !is_plain(self, names))
    }

    pub(super) fn note_type_in_store(&mut self, base: Id, key: Id, value: Id, site: Site<'a>) {
        // Go's header map holds lists, under keys that it does not normalise.
        if self.language == Language::Go && self.is_reply(base) && !self.run.graph.is_null(self.read(MEDIA)) {
            self.lose_media(site);
        }
        // `type` is a field of much else, such as a form's input.
        let name = self
            .run
            .graph
            .text(key)
            .filter(|name| (&**name != "type" || self.is_reply(base)) && self.language != Language::Go);
        if let Some(media) = name.and_then(|name| self.media_given(&name, value, site)) {
            self.set_media(base, media, site);
        }
    }

    /// A callee that is given the reply may set its type, or open a context in it.
    pub(super) fn note_unread_call(&mut self, result: Id, call: &Call<'a>) {
        let is_model = |it: Id| matches!(self.run.graph[it].declared, Some(Declared::Type(declared, _)) if declared.name.starts_with("Model"));
        if call.all().into_iter().any(is_model) {
            self.may_set_attributes(Some(result), call);
        }
        if self.setting_up == 0 && call.all().into_iter().any(|argument| self.is_reply(argument)) {
            let either = self.run.graph.choice(vec![self.read(MEDIA), result]);
            self.state.slots.insert(MEDIA, either);
        }
    }

    /// Spring's `produces = ...` and JAX-RS's `@Produces(...)`.
    pub(super) fn note_type_in_header(&mut self, closure: &Closure<'a>) {
        let Some(body) = closure
            .function
            .body
            .as_ref()
            .filter(|_| self.language == Language::Java && self.setting_up == 0)
        else {
            return;
        };
        let header = Site {
            unit: closure.unit,
            span: Span { start: closure.function.span.start, end: body.span.start },
        };
        let declared = |text: &'a str| text.split_once("produces").or(text.split_once("@Produces"));
        if let Some((_, rest)) =
            declared(header.text()).or_else(|| declared(super::routes::class_header(closure)))
        {
            let types = rest
                .split([')', '}'])
                .next()
                .unwrap_or_default()
                .split("consumes")
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let only = types.trim_matches([' ', '=', '(', '{', '"']).trim_start_matches("mediatype.");
            if INERT.split_whitespace().any(|inert| inert == only) {
                let media = self.run.graph.literal(Literal::Text(only.into()), header);
                self.state.slots.insert(MEDIA, media);
            } else if !["html", "xml", "all_value", "*/*"].iter().any(|page| types.contains(page)) {
                self.lose_media(header);
            }
        }
    }

    /// The type may be set after the body: on the object that was made of it, or on Koa's context.
    fn set_media(&mut self, target: Id, media: Id, site: Site<'a>) {
        let made_by = (0..self.run.hits.len()).find(|&hit| {
            self.run.hits[hit].class == "xss"
                && !self.run.hits[hit].sink.writes
                && self.is_from_hit(target, hit)
        });
        let is_reply = self.is_reply(target);
        for (index, hit) in self.run.hits.iter_mut().enumerate() {
            if made_by == Some(index)
                || is_reply && hit.sink.assigned && hit.sink.default_type != DefaultType::Document
            {
                let is_on_every_way =
                    self.state.conditions.iter().all(|condition| hit.conditions.contains(condition))
                        && self.catchers.is_empty();
                hit.media = self
                    .run
                    .graph
                    .choice([media].into_iter().chain((!is_on_every_way).then_some(hit.media)).collect());
            }
        }
        // A servlet's reply is buffered, so a type that is set later may still count.
        for hit in self
            .run
            .hits
            .iter_mut()
            .filter(|hit| is_reply && hit.sink.writes && self.language == Language::Java)
        {
            hit.media = self.run.graph.choice(vec![hit.media, media]);
        }
        let all = match () {
            () if made_by.is_some() || self.setting_up > 0 => return,
            () if is_reply && self.run.graph.is_null(self.read(WRITTEN)) => vec![media],
            () if is_reply => vec![self.read(MEDIA), media],
            // It may be the type of something else.
            () if Media::of(&self.run.graph, self.run.graph.core(media)) == Media::Html => return,
            () => vec![self.unknown_media(site)],
        };
        let media = self.run.graph.choice(all);
        self.state.slots.insert(MEDIA, media);
    }
}
