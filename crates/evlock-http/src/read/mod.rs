//! The forms in which tools record exchanges.

mod body;
mod curl;
mod json;
mod raw;
mod xml;

use std::ops::Range;

use evlock_core::{
    Cause,
    text::{Derived, range_in},
};
pub use xml::{child, child_text, parse_xml};

use crate::exchange::{Exchange, Outline};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Messages as they were sent, which is also what `curl -i` prints.
    Raw,
    /// `curl -v`.
    Curl,
    Har,
    ZapJson,
    Nuclei,
    /// Burp's or ZAP's.
    Xml,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub outlines: Vec<(Range<usize>, Outline)>,
    pub may_be_sanitised: bool,
}

fn unmarked(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn text_of<'a>(source: &'a Derived<'_>) -> Result<&'a str, Cause> {
    str::from_utf8(unmarked(source.bytes()))
        .map_err(|error| format!("byte {} is not UTF-8", error.valid_up_to()).into())
}

impl Form {
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = unmarked(start).trim_ascii_start();
        let has = |word: &str| memchr::memmem::find(start, word.as_bytes()).is_some();
        match start.first()? {
            b'{' if has("\"log\"") && (has("\"entries\"") || has("\"creator\"")) => Some(Self::Har),
            b'{' if has("\"@version\"") && has("\"site\"") => Some(Self::ZapJson),
            b'{' | b'[' if has("\"template-id\"") || has("\"templateID\"") => Some(Self::Nuclei),
            b'<' if has("burpVersion") || has("<OWASPZAPReport") => Some(Self::Xml),
            _ if curl::recognises(start) => Some(Self::Curl),
            _ => raw::recognises(start).then_some(Self::Raw),
        }
    }

    pub fn list(self, source: &Derived<'_>) -> Result<Listing, Cause> {
        let ranges = match self {
            Self::Har => return json::list_har(source),
            Self::Raw => raw::exchanges(source.bytes()),
            Self::Curl => curl::exchanges(source.bytes()),
            Self::ZapJson => json::zap_instances(source)?,
            Self::Nuclei => json::nuclei_results(source)?,
            Self::Xml => xml::exchanges(source)?,
        };
        let outlined =
            |range: Range<usize>| Some((range.clone(), self.exchange(&source.part(range))?.outline()));
        Ok(Listing { outlines: ranges.into_iter().filter_map(outlined).collect(), may_be_sanitised: false })
    }

    /// From the bytes that [`Self::list`] gave for it.
    pub fn exchange(self, source: &Derived<'_>) -> Option<Exchange> {
        let exchange = match self {
            Self::Raw => raw::exchange(source),
            Self::Curl => curl::exchange(source),
            Self::Har => json::har_entry(source)?,
            Self::ZapJson => json::zap_instance(source)?,
            Self::Nuclei => json::nuclei_result(source)?,
            Self::Xml => xml::exchange(source)?,
        };
        (exchange.request.is_some() || exchange.response.is_some()).then_some(exchange)
    }
}
