//! Exchanges inside XML: Burp's issues and saved items, and ZAP's report with requests and responses.

use std::ops::Range;

use evlock_core::{
    Cause, ErrorCode,
    text::{Derived, Scale, xml_reference},
};
use roxmltree::{Document, Node, ParsingOptions};

use super::{body::from_base64, range_in, raw, text_of};
use crate::exchange::Exchange;

/// An exchange is read with all that lies within it, and these reports nest less than ten deep.
const DEEPEST: usize = 200;

fn parse(text: &str) -> Result<Document<'_>, roxmltree::Error> {
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
}

/// A report may quote a declaration, which is harmless once the root element has begun.
fn may_declare_entities(text: &str) -> bool {
    let Some((before, _)) = text.split_once("<!ENTITY") else { return false };
    let mut tags = before.match_indices('<').map(|(at, _)| before.split_at(at));
    let root = tags.find(|(_, tag)| tag[1..].starts_with(char::is_alphabetic));
    root.is_none_or(|(prologue, _)| parse(&format!("{prologue}<root/>")).is_err())
}

pub fn parse_xml(text: &str) -> Result<Document<'_>, Cause> {
    if may_declare_entities(text) {
        return Err(ErrorCode::NotAllowed.because("it declares entities, which no scanner's report does"));
    }
    let document = parse(text).map_err(|error| format!("not valid XML: {error}"))?;
    if document.descendants().any(|node| node.is_element() && node.ancestors().nth(DEEPEST + 1).is_some()) {
        return Err(
            ErrorCode::OverLimit.because(format!("it nests deeper than the limit of {DEEPEST} elements"))
        );
    }
    Ok(document)
}

pub fn child<'a, 'input>(parent: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    parent.children().find(|child| child.has_tag_name(name))
}

/// Empty if there is no such child.
pub fn child_text<'a>(parent: Node<'a, '_>, name: &str) -> &'a str {
    child(parent, name).and_then(|child| child.text()).unwrap_or_default().trim()
}

pub(super) fn exchanges(source: &Derived<'_>) -> Result<Vec<Range<usize>>, Cause> {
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
        } else if let Some((c, length)) = xml_reference(rest) {
            text.push(c.encode_utf8(&mut [0; 4]).as_bytes(), place(&rest[..length]), Scale::Whole);
            rest = &rest[length..];
        } else {
            let end =
                rest.match_indices(['&', '<']).map(|(at, _)| at).find(|&at| at > 0).unwrap_or(rest.len());
            text.copy(place(&rest[..end]));
            rest = &rest[end..];
        }
    }
    text.finish()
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

#[cfg(test)]
mod tests {
    use super::parse_xml;

    #[test]
    fn nothing_hides_depth_or_a_declaration() {
        for tag in ["<a>", r#"<a b="'" c='"/>'>"#, "<a><?x ></a>?>", "<a><!--></a>-->"] {
            let deep = tag.repeat(100_000) + &"</a>".repeat(100_000);
            assert!(parse_xml(&deep).unwrap_err().contains("deeper than the limit"), "{tag}");
        }
        for cover in ["", "<!-- ]> -->", "<!-- <![CDATA[ -->", "<!-- <a> -->"] {
            let declaring = format!("<!DOCTYPE a [{cover}<!ENTITY e 'x'>]><a>&e;</a>");
            assert!(parse_xml(&declaring).unwrap_err().contains("declares entities"), "{cover}");
        }
        assert!(parse_xml("<!DOCTYPE a [<!ELEMENT a ANY>]><a><![CDATA[<!ENTITY e 'x'>]]></a>").is_ok());
    }
}
