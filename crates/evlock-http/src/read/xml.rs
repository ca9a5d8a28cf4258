//! Exchanges inside XML: Burp's issues and saved items, and ZAP's report with requests and responses.

use std::ops::Range;

use evlock_core::text::{Derived, Scale};
use roxmltree::{Document, Node, ParsingOptions};

use super::{body::from_base64, range_in, raw, text_of};
use crate::exchange::Exchange;

const DEEPEST: usize = 200;

pub fn parse_xml(text: &str) -> Result<Document<'_>, String> {
    // The parser recurses, and these reports nest less than ten deep.
    let (mut depth, mut rest) = (0usize, text);
    while let Some((_, tag)) = rest.split_once('<') {
        let closer =
            [("![CDATA[", "]]>"), ("!--", "-->")].into_iter().find(|(opener, _)| tag.starts_with(opener));
        let (inside, after) = tag.split_once(closer.map_or(">", |(_, closer)| closer)).unwrap_or((tag, ""));
        let is_empty = inside.ends_with('/') && inside.matches(['"', '\'']).count() % 2 == 0;
        match inside.bytes().next() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(b'!' | b'?') => {}
            _ => depth += usize::from(!is_empty),
        }
        if depth > DEEPEST {
            return Err(format!("it nests deeper than the limit of {DEEPEST} elements"));
        }
        rest = after;
    }
    if text.split("]>").next().is_some_and(|prologue| {
        prologue.contains("<!DOCTYPE") && prologue.contains("<!ENTITY") && !prologue.contains("<![CDATA[")
    }) {
        return Err("it declares entities, which no scanner's report does".into());
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| format!("not valid XML: {error}"))
}

pub fn child<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    parent.children().find(|child| child.has_tag_name(name))
}

/// Empty if there is no such child.
pub fn child_text<'a>(parent: Node<'a, '_>, name: &str) -> &'a str {
    child(parent, name).and_then(|child| child.text()).unwrap_or_default().trim()
}

pub(super) fn exchanges(source: &Derived<'_>) -> Result<Vec<Range<usize>>, String> {
    let text = text_of(source)?;
    let document = parse_xml(text)?;
    let holds_one = |node: &Node<'_, '_>| {
        ["item", "requestresponse", "instance"].iter().any(|&name| node.has_tag_name(name))
    };
    Ok(document
        .descendants()
        .filter(holds_one)
        .map(|node| range_in(source.bytes(), text[node.range()].as_bytes()))
        .collect())
}

/// An element's text. The parser's own would have lost its carriage returns, and the way back.
fn content(source: &Derived<'_>, element: Node<'_, '_>) -> Derived<'static> {
    let (whole, mut text) = (element.document().input_text(), source.derive());
    let opened =
        element.attributes().next_back().map_or(element.range().start, |attribute| attribute.range().end);
    let inside =
        whole[opened..element.range().end].split_once('>').and_then(|(_, rest)| rest.rsplit_once("</"));
    let mut rest = inside.map_or("", |(inside, _)| inside);
    let place = |part: &str| range_in(source.bytes(), part.as_bytes());
    while !rest.is_empty() {
        if let Some((data, after)) = rest.strip_prefix("<![CDATA[").and_then(|rest| rest.split_once("]]>")) {
            text.copy(place(data));
            rest = after;
        } else if let Some((name, after)) = rest.strip_prefix('&').and_then(|rest| rest.split_once(';')) {
            let c = referenced(name).unwrap_or(char::REPLACEMENT_CHARACTER);
            text.push(c.encode_utf8(&mut [0; 4]).as_bytes(), place(&rest[..name.len() + 2]), Scale::Whole);
            rest = after;
        } else {
            let end =
                rest.match_indices(['&', '<']).map(|(at, _)| at).find(|&at| at > 0).unwrap_or(rest.len());
            text.copy(place(&rest[..end]));
            rest = &rest[end..];
        }
    }
    text.finish()
}

fn referenced(name: &str) -> Option<char> {
    let named = [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"'), ("apos", '\'')];
    match name.strip_prefix('#') {
        Some(digits) => char::from_u32(
            digits.strip_prefix('x').map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?,
        ),
        None => named.into_iter().find_map(|(known, c)| (known == name).then_some(c)),
    }
}

pub(super) fn exchange(source: &Derived<'_>) -> Option<Exchange> {
    let document = parse_xml(text_of(source).ok()?).ok()?;
    let record = document.root_element();
    let [request, response] = ["request", "response"].map(|side| {
        let Some(whole) = child(record, side) else {
            let part = |name| child(record, &format!("{side}{name}")).map(|part| content(source, part));
            return raw::from_parts(&part("header")?, part("body").unwrap_or_default());
        };
        let text = content(source, whole);
        raw::message(&if whole.attribute("base64") == Some("true") { from_base64(&text)? } else { text })
    });
    Some(Exchange { request, response })
}
