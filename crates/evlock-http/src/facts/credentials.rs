//! Who a request came from, as far as its bytes say.

use std::sync::LazyLock;

use evlock_core::{Result, Side};
use regex::Regex;

use super::{Answer, FactStatus, Opened};
use crate::{Message, exchange::Header, header::name_and_value};

/// Headers that say nothing of who is asking. Any other may.
const IMPERSONAL: &str = "accept accept-charset accept-encoding accept-language access-control-request-headers \
    access-control-request-method cache-control connection content-length content-type dnt expect host if-modified-since \
    if-none-match keep-alive origin pragma priority proxy-connection purpose range referer te transfer-encoding upgrade \
    upgrade-insecure-requests user-agent x-requested-with";

static NAMES_ONE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^authorization$|api.?key|(?:auth|access|id|session).?token|^x-auth$|sess|(?:^|[._-])sid$|jwt|^token$|^auth$").expect("a valid pattern")
});
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w.%\[\]-]+)(?:=|"\s*:)"#).expect("a valid pattern"));
/// Parameters that choose what is asked for. Any other may say who is asking.
static CHOOSES: LazyLock<Regex> = LazyLock::new(|| {
    let names = "q|s|query|search|term|filter|page|per_page|size|limit|offset|start|count|sort|order|format|type|lang|locale|view|\
        id|(?:user|order|account|item|product|doc|file|post)_?id|file|filename|path|url|next|redirect|name|from|to|year|debug";
    Regex::new(&format!("(?i)^(?:{names})$")).expect("a valid pattern")
});
/// A long opaque word, or a user before the host.
static MAY_BE_ONE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[a-z0-9]{20}|://[^/ ]*@").expect("a valid pattern"));

fn may_identify(text: &str) -> bool {
    MAY_BE_ONE.is_match(text) || PARAMETER.captures_iter(text).any(|found| !CHOOSES.is_match(&found[1]))
}

fn is_impersonal(header: &Header) -> bool {
    let name = header.name.to_ascii_lowercase();
    header.value.is_empty()
        || name.starts_with(':')
        || name.starts_with("sec-")
        || IMPERSONAL.split(' ').any(|known| known == name)
}

fn is_credential(header: &Header) -> bool {
    let names_one = |(name, value): (&str, &str)| !value.is_empty() && NAMES_ONE.is_match(name);
    match header.name.eq_ignore_ascii_case("cookie") {
        true => header.value.split(';').filter_map(name_and_value).any(names_one),
        false => names_one((&header.name, &header.value)),
    }
}

pub(super) fn none_in(opened: &Opened<'_>, request: &Message) -> Result<Answer> {
    if let Some(header) = request.headers.iter().find(|header| is_credential(header)) {
        return Answer::contradicted(format!("it has credentials in `{}`", header.name)).at(
            opened,
            Side::Request,
            header.range.clone(),
        );
    }
    if let Some(header) = request.headers.iter().find(|header| !is_impersonal(header)) {
        return Answer::open(format!("its `{}` may be a credential", header.name)).at(
            opened,
            Side::Request,
            header.range.clone(),
        );
    }
    if let Some(doubt) = opened.doubt_of_absence(request, "cookie") {
        return Ok(Answer::open(doubt));
    }
    if !request.has_whole_body {
        return Ok(Answer::open("the request's body is not recorded"));
    }
    let body = String::from_utf8_lossy(request.body.bytes().trim_ascii());
    let referer = request.header("referer").map_or("", |header| &header.value);
    if [&request.start_line, referer, &body].into_iter().any(may_identify)
        || !body.is_empty() && !PARAMETER.is_match(&body)
    {
        return Answer::open("its address or its body may hold a credential").at(
            opened,
            Side::Request,
            request.start_range(),
        );
    }
    Answer::established().at(opened, Side::Request, request.head_range())
}

/// Each header and cookie that is surely a credential.
fn identity(request: &Message) -> Vec<&str> {
    let parts = request.headers.iter().filter(|header| is_credential(header)).flat_map(|header| {
        let is_cookie = header.name.eq_ignore_ascii_case("cookie");
        let is_telling = move |part: &&str| {
            !is_cookie || name_and_value(part).is_some_and(|(name, _)| NAMES_ONE.is_match(name))
        };
        header.value.split(';').map(str::trim).filter(is_telling)
    });
    let mut parts = Vec::from_iter(parts);
    parts.sort_unstable();
    parts
}

pub(super) fn same_body(one: &Opened<'_>, others: &[Opened<'_>]) -> Result<Answer> {
    let is_another =
        |other: &&Opened<'_>| (other.evidence.record(), other.index) != (one.evidence.record(), one.index);
    let answers =
        others.iter().filter(is_another).map(|other| compared(one, other)).collect::<Result<Vec<_>>>()?;
    Ok(answers
        .into_iter()
        .min_by_key(|answer| answer.status)
        .unwrap_or(Answer::contradicted("no second such request is recorded")))
}

fn compared(one: &Opened<'_>, other: &Opened<'_>) -> Result<Answer> {
    let ([Some(asked), Some(first)], [Some(asked_again), Some(second)]) =
        (Side::BOTH.map(|side| one.exchange.side(side)), Side::BOTH.map(|side| other.exchange.side(side)))
    else {
        return Ok(Answer::open("a request or a response is not recorded"));
    };
    let personal = |request: &Message| {
        let headers = request.headers.iter().filter(|header| !is_impersonal(header));
        let mut lines =
            Vec::from_iter(headers.map(|header| (header.name.to_ascii_lowercase(), header.value.clone())));
        lines.sort();
        (lines, request.start_line.clone(), request.body.bytes().to_vec())
    };
    let doubt = one.doubt_of_absence(asked, "cookie").or(other.doubt_of_absence(asked_again, "cookie"));
    let (body, other_body) = (first.body.bytes().trim_ascii(), second.body.bytes().trim_ascii());
    let is_served = |response: &Message| matches!(response.status(), Some(200..300));
    let answer = match doubt {
        _ if !first.has_whole_body || !second.has_whole_body => Answer::open("a body is not recorded whole"),
        _ if body != other_body => Answer::contradicted(format!("{} got another body", other.name())),
        Some(doubt) => Answer::open(doubt),
        None if personal(asked) == personal(asked_again) => {
            Answer::contradicted(format!("{} carried the same credentials", other.name()))
        }
        None if identity(asked) == identity(asked_again) => {
            Answer::open("the two requests differ in nothing that is surely a credential")
        }
        // Two refusals, or two empty pages, are alike whoever asks.
        None if body.is_empty() || !is_served(first) || !is_served(second) => {
            Answer::open("the bodies are alike, and are empty or not those of a success")
        }
        None => Answer::new(FactStatus::Established, format!("it is {}", other.name())),
    };
    let shown = |response: &Message| {
        if response.body.bytes().is_empty() { response.start_range() } else { response.body_range() }
    };
    answer.at(one, Side::Response, shown(first))?.at(other, Side::Response, shown(second))
}
