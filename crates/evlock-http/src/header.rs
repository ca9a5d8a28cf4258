//! The insides of the headers that facts are about.

use crate::exchange::{Header, Message};

/// A `Set-Cookie` header.
pub(crate) struct Cookie<'a> {
    pub name: &'a str,
    pub header: &'a Header,
}

pub(crate) fn cookies_set(response: &Message) -> impl Iterator<Item = Cookie<'_>> {
    let cookie = |header| Some(Cookie { name: name_and_value(first_part(header))?.0, header });
    response.headers_named("set-cookie").filter_map(cookie)
}

fn first_part(header: &Header) -> &str {
    header.value.split(';').next().unwrap_or_default()
}

pub(crate) fn name_and_value(pair: &str) -> Option<(&str, &str)> {
    pair.split_once('=').map(|(name, value)| (name.trim(), value.trim()))
}

impl Cookie<'_> {
    /// `flag` is a name, such as `HttpOnly`, or a name with its value, such as `SameSite=None`.
    pub fn has(&self, flag: &str) -> bool {
        let (name, value) =
            name_and_value(flag).map_or((flag.trim(), None), |(name, value)| (name, Some(value)));
        let attributes = self.header.value.split(';').skip(1);
        // Of several with one name, a browser takes the last.
        let given = attributes
            .map(|part| name_and_value(part).unwrap_or((part.trim(), "")))
            .filter(|(given, _)| given.eq_ignore_ascii_case(name))
            .last();
        given.is_some_and(|(_, given)| value.is_none_or(|value| value.eq_ignore_ascii_case(given)))
    }
}

/// Whether `header` has a directive whose name is the first word of `wanted`, with each of its other words.
pub(crate) fn has_directive(header: &Header, wanted: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let words =
            text.split([' ', '\t', '=']).map(|word| word.trim_matches(['\'', '"']).to_ascii_lowercase());
        words.filter(|word| !word.is_empty()).collect()
    };
    let wanted = words(wanted);
    let directives = Vec::from_iter(header.value.split([';', ',']).map(words));
    match &wanted[..] {
        // A source, such as `'unsafe-inline'`, may be named without its directive.
        [only] => directives.iter().any(|given| given.contains(only)),
        // Of several with one name, a browser takes the first.
        _ => directives
            .iter()
            .find(|given| given.first() == wanted.first())
            .is_some_and(|given| wanted.iter().all(|word| given.contains(word))),
    }
}

/// The type of the body, in lower case and without its parameters.
pub(crate) fn media_type(message: &Message) -> Option<String> {
    message.headers_named("content-type").last().map(|header| first_part(header).trim().to_ascii_lowercase())
}
