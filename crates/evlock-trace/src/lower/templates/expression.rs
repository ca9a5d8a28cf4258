//! The part of templates' expressions that they share: a value, its members, and filters on it.

use std::sync::LazyLock;

use regex::Regex;

use super::*;
use crate::language::is_word_break;

const MOST_PARTS: usize = 32;
/// Filters that give a number or a date.
const COUNTING: [&str; 9] =
    ["int", "float", "length", "count", "round", "date", "time", "filesizeformat", "wordcount"];
/// Filters that pass on some of the text, and add none.
const KEEPING: [&str; 8] = ["upper", "lower", "title", "capitalize", "trim", "string", "capfirst", "first"];

/// The engines' own filters that give some other text, which is then escaped as any is.
const REWRITING: &str = "default d default_if_none truncate truncatechars truncatewords replace join striptags slice yesno pluralize \
    timesince timeuntil floatformat add cut naturaltime intcomma last linebreaks linebreaksbr slugify";

static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)^[$@]?\w*(\.\w+|\[(\d+|'[\w-]*'|"[\w-]*")\]|\.get\(('[\w-]*'|"[\w-]*")\)|\.(items|values)\(\))*$"#).expect("a valid pattern")
});

const QUOTED: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
/// A message to translate, with nothing but literals in it.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?s)^(?:_|gettext)\(\s*({QUOTED})(?:\s*,\s*[a-z_]+\s*=\s*(?:{QUOTED}))*\s*\)$"))
        .expect("a valid pattern")
});
static STAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?s)(?:{QUOTED}|[^|])+")).expect("a valid pattern"));

/// A literal, or a variable and its members. Anything else is not known.
pub(super) fn value(text: &str, whole: Span) -> Node {
    let text = text.trim();
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote)));
    let message = || MESSAGE.captures(text)?.get(1).map(|it| &text[it.start() + 1..it.end() - 1]);
    if let Some(literal) = quoted.or_else(message) {
        return text_literal(whole, literal);
    }
    if text.is_empty()
        || !(PATH.is_match(text) || text == ".")
        || text.matches(['.', '[']).count() > MOST_PARTS
    {
        return unknown(whole);
    }
    let parts = text.replace(".get(", "[");
    let mut parts = parts.split(['.', '[']).map(|part| part.trim_matches([']', ')', '(', '\'', '"']));
    let first = match parts.next().unwrap_or_default() {
        "" | "this" => variable(whole, CONTEXT),
        digits if digits.starts_with(|c: char| c.is_ascii_digit()) => at(whole, number(digits)),
        name => variable(whole, name),
    };
    parts.filter(|part| !matches!(*part, "" | "items" | "values" | "all")).fold(
        first,
        |base, part| match part.parse::<u32>() {
            Ok(_) => at(whole, Op::Index(base.into(), at(whole, number(part)).into())),
            Err(_) => at(whole, Op::Member(base.into(), part.into())),
        },
    )
}

/// `value|filter|filter`, and how the filters leave it escaped.
pub(super) fn filtered(text: &str, whole: Span, by_default: Escaping) -> (Node, Escaping) {
    let mut parts = STAGE.find_iter(text).map(|stage| stage.as_str());
    if text.contains("||") {
        return (unknown(whole), Escaping::None);
    }
    let first = parts.next().unwrap_or_default();
    // A macro or a function may give markup, which is not escaped.
    let may_be_markup = |value: &Node| matches!(value.op, Op::Unknown(_)) && first.contains('(');
    let mut value = value(first, whole);
    let mut escaping = if may_be_markup(&value) { Escaping::None } else { by_default };
    let is_compound = matches!(value.op, Op::Unknown(_)) && first.trim().contains([' ', '~', '+']);
    for (number, filter) in parts.enumerate() {
        let (name, rest) =
            filter.trim().split_at(filter.trim().find(is_word_break).unwrap_or(filter.trim().len()));
        // A filter binds more tightly than the operators around it.
        let is_whole = !is_compound && number < MOST_PARTS && !rest.contains([' ', '~', '+']);
        match name {
            _ if !is_whole => return (unknown(whole), Escaping::None),
            "safe" | "safeHTML" | "raw" if escaping == by_default => escaping = Escaping::None,
            "safe" => {}
            "e" | "escape" if escaping == Escaping::None && by_default != Escaping::None => {}
            "e" | "escape" | "forceescape" | "force_escape" | "html" => escaping = Escaping::Html,
            "urlencode" | "urlquery" => escaping = Escaping::Url,
            "tojson" if escaping == by_default => escaping = Escaping::Json,
            _ if COUNTING.contains(&name) && !rest.contains('(') => {
                value = at(whole, Op::Inspect(vec![value]))
            }
            _ if KEEPING.contains(&name) && escaping != Escaping::Json => {}
            _ if escaping == by_default && REWRITING.split_whitespace().any(|known| known == name) => {
                value = at(whole, Op::Unknown(vec![value]))
            }
            _ => (value, escaping) = (at(whole, Op::Unknown(vec![value])), Escaping::None),
        }
    }
    (value, escaping)
}
