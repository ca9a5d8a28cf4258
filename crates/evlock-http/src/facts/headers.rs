//! Whether a header, a directive or a cookie's flag is there.

use evlock_core::{Result, Side};

use super::{Answer, Opened};
use crate::{
    Message,
    exchange::Header,
    header::{cookies_set, has_directive},
};

/// Whether some header of this name `fits`.
fn some_header(
    opened: &Opened<'_>,
    (side, message): (Side, &Message),
    name: &str,
    fits: impl Fn(&Header) -> bool,
) -> Result<Answer> {
    if let Some(header) = message.headers_named(name).find(|header| fits(header)) {
        return Answer::established().at(opened, side, header.range.clone());
    }
    if let Some(doubt) = opened.doubt_of_absence(message, name) {
        return Ok(Answer::open(doubt));
    }
    match message.header(name) {
        Some(other) => {
            Answer::contradicted(format!("its `{name}` says otherwise")).at(opened, side, other.range.clone())
        }
        None => Answer::contradicted(format!("it has no `{name}`")).at(opened, side, message.head_range()),
    }
}

pub(super) fn present(
    opened: &Opened<'_>,
    side: Side,
    message: &Message,
    name: &str,
    value: Option<&str>,
) -> Result<Answer> {
    let squeezed = |text: &str| String::from_iter(text.split_whitespace()).to_ascii_lowercase();
    let fits = |header: &Header| value.is_none_or(|value| squeezed(value) == squeezed(&header.value));
    some_header(opened, (side, message), name, fits)
}

pub(super) fn directive(
    opened: &Opened<'_>,
    response: &Message,
    header: &str,
    directive: &str,
) -> Result<Answer> {
    let has = |wanted: &str| response.headers_named(header).any(|header| has_directive(header, wanted));
    if let Some((name, sources)) = directive.trim().split_once(' ')
        && name.contains("-src")
        && !has(name)
        && has(&format!("default-src {sources}"))
    {
        return Ok(Answer::open(format!("it has no `{name}`, and `default-src` has those sources")));
    }
    some_header(opened, (Side::Response, response), header, |header| has_directive(header, directive))
}

pub(super) fn cookie_flag(
    opened: &Opened<'_>,
    response: &Message,
    name: &str,
    flag: &str,
    is_said: bool,
) -> Result<Answer> {
    let set = Vec::from_iter(cookies_set(response).filter(|cookie| cookie.name == name.trim()));
    let Some(last) = set.last() else {
        return match opened.doubt_of_absence(response, "set-cookie") {
            Some(doubt) => Ok(Answer::open(doubt)),
            None => Answer::contradicted(format!("it sets no cookie `{name}`")).at(
                opened,
                Side::Response,
                response.head_range(),
            ),
        };
    };
    let answer = match last.has(flag) {
        has if set.iter().any(|cookie| cookie.has(flag) != has) => {
            Answer::open(format!("it sets `{name}` both with and without `{flag}`"))
        }
        has if has == is_said => Answer::established(),
        has => Answer::contradicted(format!(
            "it sets `{name}` {} `{flag}`",
            if has { "with" } else { "without" }
        )),
    };
    answer.at(opened, Side::Response, last.header.range.clone())
}
