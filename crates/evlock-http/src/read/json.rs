//! Exchanges inside JSON: HAR, ZAP's report with requests and responses, and nuclei's results.

use std::{collections::BTreeMap, ops::Range};

use evlock_core::{
    Cause,
    text::{Derived, Deriving, Scale},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Listing, body::from_base64, range_in, raw, text_of};
use crate::exchange::{Exchange, Message, SENSITIVE_HEADERS};

type Object<'a> = BTreeMap<&'a str, &'a RawValue>;

fn parsed<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

fn field<'a, T: Deserialize<'a> + Default>(object: &Object<'a>, key: &str) -> T {
    object.get(key).and_then(|value| parsed(value)).unwrap_or_default()
}

fn whole<'a, T: Deserialize<'a>>(source: &'a Derived<'_>) -> Result<T, Cause> {
    serde_json::from_str(text_of(source)?).map_err(|error| format!("not valid JSON: {error}").into())
}

fn place(source: &Derived<'_>, value: &RawValue) -> Range<usize> {
    range_in(source.bytes(), value.get().as_bytes())
}

/// Adds the text of a string, with `lead` before each line after its first, and nothing for any other value.
fn push_string(to: &mut Deriving<'_>, source: &Derived<'_>, value: Option<&&RawValue>, lead: &str) {
    let Some(quoted) = value.filter(|value| value.get().starts_with('"')) else { return };
    let (bytes, range) = (source.bytes(), place(source, quoted));
    let (mut at, end) = (range.start + 1, range.end - 1);
    let unit = |at: usize| {
        u16::from_str_radix(str::from_utf8(bytes.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok()
    };
    while let Some(escape) = memchr::memchr(b'\\', &bytes[at..end]).map(|found| at + found) {
        to.copy(at..escape);
        let (c, length) = match bytes[escape + 1] {
            b'u' => {
                match char::decode_utf16([unit(escape), unit(escape + 6)].into_iter().map_while(|unit| unit))
                    .next()
                {
                    Some(Ok(c)) => (c, 6 * c.len_utf16()),
                    _ => (char::REPLACEMENT_CHARACTER, 6),
                }
            }
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            b'b' => ('\x08', 2),
            b'f' => ('\x0c', 2),
            other => (other.into(), 2),
        };
        at = end.min(escape + length);
        to.push(c.encode_utf8(&mut [0; 4]).as_bytes(), escape..at, Scale::Whole);
        if c == '\n' && at < end {
            to.insert(lead);
        }
    }
    to.copy(at..end);
}

fn string(source: &Derived<'_>, object: &Object<'_>, key: &str) -> Derived<'static> {
    let mut text = source.derive();
    push_string(&mut text, source, object.get(key), "");
    text.finish()
}

#[derive(Deserialize)]
struct Har<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    creator: Option<Creator>,
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Creator {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    request: Object<'a>,
    #[serde(borrow, default)]
    response: Object<'a>,
}

pub(super) fn list_har(source: &Derived<'_>) -> Result<Listing, Cause> {
    let Har { log } = whole(source)?;
    let is_chrome =
        log.creator.is_some_and(|creator| creator.name.is_some_and(|name| name == "WebInspector"));
    let mut listing = Listing { outlines: Vec::new(), may_be_sanitised: is_chrome };
    for (number, stored) in (1..).zip(log.entries) {
        let heads =
            har_heads(source, &parsed(stored).ok_or_else(|| format!("entry {number} has no request"))?);
        let is_telling =
            |message: &Message| SENSITIVE_HEADERS.iter().any(|name| message.header(name).is_some());
        listing.may_be_sanitised &= !heads.request.iter().chain(&heads.response).any(is_telling);
        listing.outlines.push((place(source, stored), heads.outline()));
    }
    Ok(listing)
}

fn har_heads(source: &Derived<'_>, Entry { request, response }: &Entry<'_>) -> Exchange {
    let with_headers = |mut head: Deriving<'_>, message: &Object<'_>| {
        for header in field::<Vec<Object<'_>>>(message, "headers") {
            // Firefox gives all the cookies that a response sets as lines of one header.
            let name = field::<String>(&header, "name");
            head.insert("\r\n");
            push_string(&mut head, source, header.get("name"), "");
            head.insert(": ");
            push_string(&mut head, source, header.get("value"), &format!("{name}: "));
        }
        head.insert("\r\n\r\n");
        Message::new(head.finish())
    };
    let version = |message: &Object<'_>| {
        let given = field::<String>(message, "httpVersion").to_ascii_uppercase();
        match given.as_str() {
            "H2" | "HTTP/2" | "HTTP/2.0" => "HTTP/2",
            "H3" | "HTTP/3" => "HTTP/3",
            "HTTP/1.0" => "HTTP/1.0",
            _ => "HTTP/1.1",
        }
    };
    let mut line = source.derive();
    push_string(&mut line, source, request.get("method"), "");
    line.insert(" ");
    push_string(&mut line, source, request.get("url"), "");
    line.insert(&format!(" {}", version(request)));
    let mut asked = with_headers(line, request);
    // A browser that did not see the request leave lists only the headers that the page gave.
    asked.has_all_headers &= asked.header("host").or(asked.header(":authority")).is_some();
    asked.has_all_headers &=
        asked.header("cookie").is_some() || field::<Vec<&RawValue>>(request, "cookies").is_empty();
    let status =
        response.get("status").filter(|&status| parsed::<u16>(status).is_some_and(|status| status >= 100));
    let answered = status.map(|status| {
        let mut line = source.derive();
        line.insert(&format!("{} ", version(response)));
        line.copy(place(source, status));
        line.insert(" ");
        push_string(&mut line, source, response.get("statusText"), "");
        let mut answered = with_headers(line, response);
        answered.has_all_headers &= !answered.headers.is_empty();
        answered
    });
    Exchange { request: Some(asked), response: answered }
}

pub(super) fn har_entry(source: &Derived<'_>) -> Option<Exchange> {
    let entry: Entry<'_> = whole(source).ok()?;
    let heads = har_heads(source, &entry);
    let content: Object<'_> = field(&entry.response, "content");
    let text = string(source, &content, "text");
    let is_base64 = field::<String>(&content, "encoding") == "base64";
    let body = if is_base64 { from_base64(&text).unwrap_or_default() } else { text };
    let response = heads.response.map(|mut response| {
        // HAR holds the body decoded, and `size` is its length then.
        let is_cut = field::<f64>(&content, "size") > 2.0 * body.bytes().len() as f64;
        response.has_whole_body =
            !is_cut && (!body.bytes().is_empty() || response.content_length() == Some(0));
        Message { body, ..response }
    });
    let posted: Object<'_> = field(&entry.request, "postData");
    let request = heads.request.map(|request| {
        let mut request = request.with_body(string(source, &posted, "text"));
        request.has_whole_body &=
            !request.body.bytes().is_empty() || field::<Vec<&RawValue>>(&posted, "params").is_empty();
        request
    });
    Some(Exchange { request, response })
}

pub(super) fn zap_instances(source: &Derived<'_>) -> Result<Vec<Range<usize>>, Cause> {
    let report: Object<'_> = whole(source)?;
    let mut sites: Vec<Object<'_>> = field(&report, "site");
    sites.push(field(&report, "site"));
    let alerts = sites.iter().flat_map(|site| field::<Vec<Object<'_>>>(site, "alerts"));
    Ok(alerts
        .flat_map(|alert| field::<Vec<&RawValue>>(&alert, "instances"))
        .map(|instance| place(source, instance))
        .collect())
}

pub(super) fn zap_instance(source: &Derived<'_>) -> Option<Exchange> {
    let instance: Object<'_> = whole(source).ok()?;
    let [request, response] = ["request", "response"].map(|side| {
        let part = |name| string(source, &instance, &format!("{side}-{name}"));
        raw::from_parts(&part("header"), part("body"))
    });
    Some(Exchange { request, response })
}

pub(super) fn nuclei_results(source: &Derived<'_>) -> Result<Vec<Range<usize>>, Cause> {
    let text = text_of(source)?;
    let mut results: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
    if results.is_empty() {
        results
            .extend(serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().map_while(Result::ok));
    }
    Ok(results.into_iter().map(|result| place(source, result)).collect())
}

pub(super) fn nuclei_result(source: &Derived<'_>) -> Option<Exchange> {
    let result: Object<'_> = whole(source).ok()?;
    let (request, response) = (string(source, &result, "request"), string(source, &result, "response"));
    Some(Exchange { request: raw::message(&request), response: raw::only_response(&response) })
}
