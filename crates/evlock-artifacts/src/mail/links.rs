//! The links in a mail.

use std::sync::LazyLock;

use mail_parser::{Message, PartType};
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::{Field, Record, text::pattern};

static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i-u:h(?:tt|xx)ps?|ftp)(?:://|\[://\]|\[:\]//)[^\s<>"]+"#));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[^>]*>"));
static TARGET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i-u:\b(?:href|action))\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#));
static SAFE_LINK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^https?://[a-z0-9-]+\.safelinks\.protection\.outlook\.com/[^?#]*\?(?:[^#]*?&)??url=([^&#]+)",
    )
});
/// A mail that is forwarded is wrapped again.
const MOST_WRAPPERS: usize = 4;

pub(super) fn add_from_body(mail: &mut Record, message: &Message) {
    for part in message.text_bodies().chain(message.html_bodies()) {
        match &part.body {
            PartType::Text(text) => add(mail, text),
            PartType::Html(html) => {
                for target in TARGET.captures_iter(html) {
                    let value = target.iter().skip(1).flatten().next().map_or("", |value| value.as_str());
                    add(mail, &value.replace("&amp;", "&"));
                }
                // The words of a link can name another site than the one that it leads to.
                if !mail.has(Field::Url) {
                    add(mail, &TAG.replace_all(html, " ").replace("&amp;", "&"));
                }
            }
            _ => {}
        }
    }
}

pub(super) fn add(mail: &mut Record, text: &str) {
    for link in LINK.find_iter(text) {
        let link = link.as_str().trim_end_matches(['.', ',', ';', ')', '\'', '!', '?']);
        let link = if link.contains('[') { link } else { link.trim_end_matches(']') };
        for link in
            std::iter::successors(Some(link.to_owned()), |link| wrapped_in(link)).take(1 + MOST_WRAPPERS)
        {
            mail.set(Field::Url, &*link);
        }
    }
}

/// Microsoft's Safe Links puts its own address in place of the sender's, which it keeps as a parameter.
fn wrapped_in(link: &str) -> Option<String> {
    let (_, [escaped]) = SAFE_LINK.captures(link)?.extract();
    let wrapped = percent_decode_str(escaped).decode_utf8_lossy();
    LINK.find(&wrapped).is_some_and(|found| found.start() == 0).then(|| wrapped.into())
}
