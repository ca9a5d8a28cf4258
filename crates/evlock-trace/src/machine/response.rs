//! Whether a response is given a type that a browser does not render as a page.

use super::{
    Call, Machine,
    value::{Closure, Id},
};
use crate::{
    ir::{Literal, Span},
    language::Language,
};

pub(super) const NOT_HTML: &str = "the response may not be sent as HTML";

/// How the media types begin that can be inert. Those with `html` or `xml` in them are not.
const MEDIA: [&str; 5] = ["text/", "application/", "image/", "audio/", "video/"];
/// What Express and Koa take in place of a media type.
const EXTENSIONS: [&str; 8] = ["text", "txt", "json", "csv", "js", "css", "bin", "pdf"];
/// The fields, headers and methods that set a response's type, in lower case and without punctuation.
const TYPE_SETTERS: [&str; 5] = ["type", "contenttype", "setcontenttype", "mimetype", "mediatype"];
/// The methods that take a response's headers as one object.
const HEADER_SETTERS: [&str; 5] = ["writeHead", "set", "header", "headers", "update"];

fn is_inert_type(text: &str) -> bool {
    let text = text.to_lowercase();
    let media = text.split(';').next().unwrap_or_default();
    MEDIA.iter().any(|start| media.starts_with(start)) && !media.contains("html") && !media.contains("xml")
}

fn sets_type(name: &str) -> bool {
    TYPE_SETTERS.contains(&name.replace(['-', '_'], "").to_lowercase().as_str())
}

impl<'a> Machine<'a, '_> {
    /// Whether giving `value` to the header, field or method `name` keeps a response from being rendered.
    fn makes_inert(&self, name: &str, value: Id) -> bool {
        let mut texts = self.run.graph.texts(value).flatten();
        if name.eq_ignore_ascii_case("content-disposition") {
            let is_attachment =
                |text: &Literal| matches!(text, Literal::Text(text) if text.starts_with("attachment"));
            return self
                .run
                .graph
                .stems_from(value, |part| part.constant.as_ref().is_some_and(is_attachment));
        }
        // A library's constant, such as `MediaType.TEXT_PLAIN`.
        let is_constant = |name: &str| {
            ["TEXT_PLAIN", "APPLICATION_JSON", "APPLICATION_OCTET"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        sets_type(name)
            && (texts.any(|text| is_inert_type(&text) || EXTENSIONS.contains(&text.trim_start_matches('.')))
                || self.run.graph[value].path.as_ref().is_some_and(|path| is_constant(&path.segment)))
    }

    pub(super) fn has_inert_headers(&mut self, headers: Id) -> bool {
        self.as_object(headers).is_some_and(|(_, headers)| {
            let mut fields = headers.fields.iter();
            fields.any(|(key, value)| matches!(key, Literal::Text(name) if self.makes_inert(name, *value)))
        })
    }

    pub(super) fn note_type_in_call(&mut self, method: &str, receiver: Option<Id>, call: &Call<'a>) {
        let (graph, arguments) = (&self.run.graph, call.all());
        let sets_header = match arguments[..] {
            [value] => self.makes_inert(method, value),
            [name, value] => graph.text(name).is_some_and(|name| self.makes_inert(&name, value)),
            _ => false,
        };
        let is_inert = sets_header
            || method == "attachment"
            || arguments.iter().any(|&each| graph.text(each).is_some_and(|text| is_inert_type(&text)))
            || (HEADER_SETTERS.contains(&method) || method.to_lowercase().ends_with("response"))
                && arguments.iter().any(|&each| self.has_inert_headers(each));
        if is_inert {
            self.mark_inert(receiver);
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
        let header =
            closure.unit.source.at(Span { start: closure.function.span.start, end: body.span.start });
        if let Some((_, rest)) = header.split_once("produces").or(header.split_once("@Produces")) {
            let types = rest
                .split([')', '}'])
                .next()
                .unwrap_or_default()
                .split("consumes")
                .next()
                .unwrap_or_default()
                .to_lowercase();
            self.inert_response |=
                !["html", "xml", "all_value", "*/*"].iter().any(|page| types.contains(page));
        }
    }

    pub(super) fn note_type_in_store(&mut self, base: Id, key: Id, value: Id) {
        let Some(name) = self.run.graph.text(key) else { return };
        // `type` is a field of much else, such as a form's input.
        let is_response = || {
            self.run.graph[base]
                .path
                .as_ref()
                .is_some_and(|path| matches!(&*path.segment, "Context" | "ctx" | "response"))
        };
        if (&*name != "type" || is_response()) && self.makes_inert(&name, value) {
            self.mark_inert(Some(base));
        }
    }

    /// The type may be set after the body: on the object that was made of it, or on Koa's context.
    fn mark_inert(&mut self, response: Option<Id>) {
        self.inert_response = true;
        let Some(response) = response else { return };
        for index in 0..self.run.hits.len() {
            let hit = &self.run.hits[index];
            let is_its_body = hit.class == "xss"
                && (&*hit.name == "body" && self.language == Language::JavaScript
                    || self.is_from_hit(response, index));
            if is_its_body {
                self.run.hits[index]
                    .exposures
                    .iter_mut()
                    .for_each(|exposure| exposure.doubt = Some(NOT_HTML));
            }
        }
    }
}
