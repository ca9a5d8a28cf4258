//! What of a request came back: a probe in the page, an Origin in a header, or a host in a redirect.

use std::ops::Range;

use evlock_core::{HtmlContext, Result, Side, text::shortened};
use memchr::memmem;
use url::Url;

use super::{Answer, FactStatus, Opened};
use crate::{
    Message,
    exchange::{NO_HOST, port, url_of},
    header::media_type,
};

const MOST_ECHOES: usize = 1000;

/// A request's text with its percent escapes undone, and each plus as a space if `is_form`.
fn unescaped(text: &[u8], is_form: bool) -> (Vec<u8>, Vec<usize>) {
    let (mut plain, mut starts, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let digits = text.get(at + 1..at + 3).filter(|_| text[at] == b'%');
        let escaped = digits.and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        plain.push(escaped.unwrap_or(if is_form && text[at] == b'+' { b' ' } else { text[at] }));
        starts.push(at);
        at += if escaped.is_some() { 3 } else { 1 };
    }
    starts.push(at);
    (plain, starts)
}

/// Where a request carries `probe`: as it is, in a URL or a form, or in a string of JSON.
pub(crate) fn carried(request: &Message, probe: &str) -> Option<Range<usize>> {
    let (text, in_json) = (request.text(), serde_json::Value::from(probe).to_string());
    let find = |text: &[u8], probe: &str| {
        memmem::find(text, probe.as_bytes()).map(|start| start..start + probe.len())
    };
    let in_form = |is_form| {
        let (plain, starts) = unescaped(&text, is_form);
        find(&plain, probe).map(|found| starts[found.start]..starts[found.end])
    };
    find(&text, probe)
        .or_else(|| in_form(false))
        .or_else(|| in_form(true))
        .or_else(|| find(&text, &in_json[1..in_json.len() - 1]))
}

pub(super) fn probe(opened: &Opened<'_>, probe: &str, context: Option<HtmlContext>) -> Result<Answer> {
    let request = opened.exchange.side(Side::Request);
    let Some(sent) = request.and_then(|request| carried(request, probe)) else {
        return match request.filter(|request| request.has_all_headers && request.has_whole_body) {
            // It may have been stored by an earlier request, or sent in a coding that is not read.
            Some(_) if echo(opened, probe, context)?.status == FactStatus::Established => {
                Ok(Answer::open("the response holds it, and the request is not seen to"))
            }
            Some(request) => Answer::contradicted("neither the request nor the response has it").at(
                opened,
                Side::Request,
                request.start_range(),
            ),
            None => match echo(opened, probe, context)? {
                answer if answer.status == FactStatus::Contradicted => Ok(answer),
                _ => Ok(Answer::open("what was sent is not recorded whole")),
            },
        };
    };
    let redirected = opened.recording.chain(opened.index).pop().filter(|&last| last != opened.index);
    let redirected =
        redirected.map(|last| Opened::new(opened.evidence, opened.recording, last)).transpose()?;
    let last = redirected.as_ref().unwrap_or(opened);
    let answer = match echo(last, probe, context)? {
        answer
            if answer.status != FactStatus::Established
                && opened.recording.outline(last.index).location.is_some() =>
        {
            Answer::open("the page that it redirects to is not recorded")
        }
        answer => answer,
    };
    answer.at(opened, Side::Request, sent)
}

/// Whether a page that has it can only have it from the request: `">` is in any page, and so is the quote after `x`.
fn is_telling(probe: &str) -> bool {
    const MARKUP: &str = "a b i p u br hr h1 h2 h3 li ul td tr div span img src href svg script style title html head body form \
        input textarea table link meta iframe strong em pre code type text value name class id javascript";
    let inside = probe
        .trim_start_matches(['"', '\'', '`', '>', '/'])
        .trim_end_matches(['"', '\'', '`', '>', '<', '/']);
    let is_own_word =
        |word: &str| !word.is_empty() && !MARKUP.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    inside.contains(['<', '>', '"', '\'', '`'])
        && probe.split(|c: char| !c.is_alphanumeric()).any(is_own_word)
}

fn echo(opened: &Opened<'_>, probe: &str, wanted: Option<HtmlContext>) -> Result<Answer> {
    let Some(response) = opened.exchange.side(Side::Response) else {
        return Ok(Answer::open("the response is not recorded"));
    };
    let body = response.body.bytes();
    // A backslash before a quote escapes it, and is no part of the probe.
    let is_escaped = |&start: &usize| {
        probe.starts_with(['\'', '"', '`'])
            && body[..start].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    };
    let starts =
        Vec::from_iter(memmem::find_iter(body, probe).filter(|start| !is_escaped(start)).take(MOST_ECHOES));
    let place = |start: usize| response.head_length() + start..response.head_length() + start + probe.len();
    let Some(&first) = starts.first() else {
        return match response.has_whole_body {
            true if probe.is_ascii() || str::from_utf8(body).is_ok() => {
                let all = if body.is_empty() { response.start_range() } else { response.body_range() };
                Answer::contradicted("the response's body does not hold it as it was sent").at(
                    opened,
                    Side::Response,
                    all,
                )
            }
            _ => Ok(Answer::open("the response's body is not recorded whole, as text")),
        };
    };
    if !is_telling(probe) {
        let why = "the page has it, but it has no character to escape, or may be the page's own markup; use a probe such as `<zq7x>`";
        return Answer::open(why).at(opened, Side::Response, place(first));
    }
    let kind = media_type(response);
    if !kind.as_ref().is_some_and(|kind| kind.contains("html")) {
        let seen = format!(
            "the response is {}, and not HTML",
            kind.as_ref().map_or("of no stated type".into(), |kind| shortened(kind, 60))
        );
        let status = match (wanted, kind) {
            (None, _) => FactStatus::Established,
            (Some(_), Some(_)) => FactStatus::Contradicted,
            (Some(_), None) => FactStatus::Open,
        };
        return Answer::new(status, seen).at(opened, Side::Response, place(first));
    }
    let contexts = evlock_trace::html_contexts(body, &starts);
    let best = wanted.unwrap_or(HtmlContext::Text);
    let (answer, start) = match (contexts.iter().position(|&context| context == best), wanted) {
        (Some(index), Some(_)) => (Answer::established(), starts[index]),
        (Some(index), None) => {
            (Answer::new(FactStatus::Established, format!("it stands in {best}")), starts[index])
        }
        (None, None) => {
            (Answer::new(FactStatus::Established, format!("it stands in {}", contexts[0])), first)
        }
        (None, Some(_)) if response.has_whole_body => {
            (Answer::contradicted(format!("it stands in {}", contexts[0])), first)
        }
        (None, Some(_)) => (Answer::open("the response's body is not recorded whole"), first),
    };
    // In an excerpt, what opens the context may have been cut.
    let answer = if wanted.is_some() && !response.has_whole_body {
        Answer::open("the response's body is not recorded whole")
    } else {
        answer
    };
    answer.at(opened, Side::Response, place(start))
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

pub(super) fn origin(opened: &Opened<'_>, response: &Message) -> Result<Answer> {
    let Some(request) = opened.exchange.side(Side::Request) else {
        return Ok(Answer::open("the request is not recorded"));
    };
    let missing = |side, message: &Message, name| match opened.doubt_of_absence(message, name) {
        Some(doubt) => Ok(Answer::open(doubt)),
        None => {
            Answer::contradicted(format!("the {side} has no `{name}`")).at(opened, side, message.head_range())
        }
    };
    const ALLOWED: &str = "Access-Control-Allow-Origin";
    const CREDENTIALS: &str = "Access-Control-Allow-Credentials";
    let Some(origin) = request.header("origin") else { return missing(Side::Request, request, "Origin") };
    let Some(allowed) = response.header(ALLOWED) else { return missing(Side::Response, response, ALLOWED) };
    let Some(credentials) = response.header(CREDENTIALS) else {
        return missing(Side::Response, response, CREDENTIALS);
    };
    let own =
        url_of(&opened.recording.outline(opened.index).address).filter(|url| url.host_str() != Some(NO_HOST));
    let sender = Url::parse(&origin.value).ok();

    let is_own = |own: &Url| {
        sender.as_ref().is_some_and(|sender| (host_of(sender), port(sender)) == (host_of(own), port(own)))
    };
    let site =
        |url: &Url| Some(Vec::from_iter(url.domain()?.trim_end_matches('.').rsplit('.').take(2)).join("."));
    let is_akin = |own: &Url| site(own).is_some() && sender.as_ref().and_then(site) == site(own);
    let answer = match own {
        // A browser takes one value, and compares both of these byte by byte.
        _ if allowed.value != origin.value || response.headers_named(ALLOWED).count() > 1 => {
            Answer::contradicted("the response does not allow just the Origin that was sent")
        }
        _ if credentials.value != "true" => Answer::contradicted("the response does not allow credentials"),
        Some(own) if is_own(&own) => Answer::contradicted("the Origin is that of the host itself"),
        Some(own) if is_akin(&own) => Answer::open("the Origin may be of the host's own site"),
        Some(_) => Answer::new(FactStatus::Established, format!("it is `{}`", shortened(&origin.value, 100))),
        None => Answer::open("the request's host is not recorded"),
    };
    let answer = answer.at(opened, Side::Request, origin.range.clone())?;
    answer.at(opened, Side::Response, allowed.range.clone())?.at(
        opened,
        Side::Response,
        credentials.range.clone(),
    )
}

pub(super) fn redirect(opened: &Opened<'_>, wanted: Option<&str>) -> Result<Answer> {
    let Some(mut at) = url_of(&opened.recording.outline(opened.index).address) else {
        return Ok(Answer::open("the request's address cannot be read"));
    };
    let home = host_of(&at).to_owned();
    let wanted = wanted.map(|to| {
        Url::parse(to)
            .ok()
            .and_then(|url| Some(url.host_str()?.to_owned()))
            .unwrap_or(to.to_ascii_lowercase())
    });
    let mut answer = Answer::open("the response is not recorded");
    for hop in opened.chain()? {
        let Some(response) = hop.exchange.side(Side::Response) else { break };
        let redirects = hop.recording.outline(hop.index).location.is_some();
        let Some(location) = response.header("location").filter(|_| redirects) else {
            if hop.index == opened.index && response.has_all_headers {
                answer = Answer::contradicted("the response is no redirect").at(
                    &hop,
                    Side::Response,
                    response.start_range(),
                )?;
            }
            break;
        };
        let Ok(next) = at.join(&location.value) else {
            return Ok(Answer::open("the redirect's address cannot be read"));
        };
        let host = host_of(&next);
        let seen = format!("it leads to `{}`", shortened(host, 100));
        answer = match &wanted {
            _ if host == home => Answer::contradicted("it stays on the host"),
            _ if host.is_empty() => Answer::contradicted("it leads to no host"),
            Some(wanted) if wanted != host => Answer::contradicted(seen),
            _ if home == NO_HOST => Answer::open("the request's host is not recorded"),
            _ => Answer::new(FactStatus::Established, seen),
        }
        .at(&hop, Side::Response, location.range.clone())?;
        if answer.status == FactStatus::Established {
            break;
        }
        at = next;
    }
    Ok(answer)
}
