//! What an English sentence plainly says of an exchange. Whatever is not plain is read as saying nothing.

use std::{ops::Range, sync::LazyLock};

use evlock_core::Side;
use regex::Regex;

macro_rules! patterns {
    ($($(#[$note:meta])* $name:ident = $pattern:expr;)*) => {
        $($(#[$note])* static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new(&$pattern).expect("a valid pattern"));)*
    };
}

const HEADER: &str = r"(?:`[A-Za-z][A-Za-z0-9-]*(?:[:=][^`]*)?`|(?-i:[A-Z][A-Za-z]*(?:-[A-Z][A-Za-z]*)+|HttpOnly|SameSite|Secure|Authorization))";
const HOLDS: &str = "contain(?:s|ed|ing)?|includ(?:es|ed|ing)|ha[sd]|holds|show(?:s|ed|ing)?|carr(?:ies|ied|ying)|sets|sends|sent|with";
const FILLER: &str = r"(?:(?:the|an?|any|our|its|header|probe|payload|string|text|value|marker|back) )*";

patterns! {
    REQUEST = r#"(?:\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE)`?(?: request)?(?: to| for| on)? `?)?(https?://[^\s`<>"']+|\B/[^\s`<>"']*)"#;
    /// What follows has a subject of its own.
    NEW_SUBJECT = r"(?i)(?:[,;:.]| and| but| then| while| whereas| so) +(?:the|an?|another|its|their|his|her|other|each|every|both)\b|[;.] |redirect|follow";
    ASKED_FOR = r"(?i)^`? ?(?:(?:OK|headers?|response|status|flag|is|was|missing|absent) )*(?:for|on|from|at) (?:the )?`?$";
    CLAUSE_END = r"(?i)[;.] |, | but | while | whereas | because | when ";
    COMES_BACK = r"(?i)\b(?:reflect(?:s|ed)|echo(?:es|ed)|c[ao]mes? back)\b";
    CHANGED = r"(?i)\b(?:escaped|encoded|as `|saniti[sz]ed|stripped|filtered|decoded|evaluated)";
    IN_RESPONSE = format!(r"(?i)\b(?:(?:response|reply|answer|page)(?: body| headers?)? (?:{HOLDS})|return(?:s|ed)|leak(?:s|ed)|disclose[sd]) {FILLER}`?$");
    THEN_IN_RESPONSE = r"(?i)^`? (?:\w+ )?(?:is|was|appears|occurs|stands) (?:\w+ )?(?:returned|in the (?:response|reply|page))\b";
    IN_REQUEST = format!(r"(?i)\brequest(?: body)? (?:{HOLDS}) {FILLER}`?$");
    SIDE_WORD = r"(?i)\b(?:(request)|response|reply|answer\w*|page|server|return\w*|respond\w*)\b";
    /// A wish, a condition or a comparison denies nothing of this exchange.
    HEDGE = r"(?i)\b(?:should|would|could|must|may|might|if|unless|once|after|before|earlier|previously|only|some|other|except|expected|than|unlike|longer)\b";
    DENIED_BEFORE = format!(r"(?i)\b(?:no|lacks?|lacked|lacking|missing|without|omits?|omitted|(?:not|n't|never) (?:set|send|include|have|contain|return|carry)) {FILLER}({HEADER}(?:(?:,| and| or|, and|, or) {FILLER}{HEADER})*)(?: (?:response )?(?:headers?|flags?|attributes?))?(?: ?$|[.,;)]| (?:and|in|on|for|is|was|so|at|got|gets|returned|returns)\b)");
    DENIED_AFTER = format!(r"(?i)({HEADER})(?: (?:response )?(?:header|flag|attribute))?(?: is| was)? (?:missing|absent|not (?:set|present|sent|returned))(?: ?$|[.,;)]| (?:and|in|on|from|for|so)\b)");
    ONE_HEADER = format!("(?i){HEADER}");
    NO_CREDENTIALS = r"(?i)\b(?:without|with no) (?:an? |any )?(?:(cookies?)|credentials|authentication)(?: ?$|[.,;)]| (?:and|got|gets|returned|returns|answered|the|it)\b)";
}

/// A request that the sentence names.
pub(super) struct Named {
    pub request: String,
    range: Range<usize>,
}

pub(super) fn named_requests(sentence: &str) -> Vec<Named> {
    let named = |found: regex::Captures<'_>| {
        let address = found[2].trim_end_matches(['.', ',', ';', ':', ')', '!', '?']);
        let start = found.get_match().start();
        let request = found.get(1).map_or(address.into(), |method| format!("{} {address}", method.as_str()));
        Named { request, range: start..found.get_match().end() - (found[2].len() - address.len()) }
    };
    REQUEST.captures_iter(sentence).map(named).collect()
}

/// The request that the words at `range` are said of.
pub(super) fn subject<'a>(sentence: &str, named: &'a [Named], range: &Range<usize>) -> Option<&'a Named> {
    let follows = |named: &&Named| {
        sentence.get(range.end..named.range.start).is_some_and(|between| ASKED_FOR.is_match(between))
    };
    let before = named.iter().rfind(|named| named.range.end <= range.start);
    named
        .iter()
        .find(follows)
        .or(before.filter(|named| !NEW_SUBJECT.is_match(&sentence[named.range.end..range.start])))
}

pub(super) fn clause(sentence: &str, range: &Range<usize>) -> Range<usize> {
    let start = CLAUSE_END.find_iter(&sentence[..range.start]).last().map_or(0, |found| found.end());
    start..CLAUSE_END.find(&sentence[range.end..]).map_or(sentence.len(), |found| range.end + found.start())
}

/// The side on which the token at `range` is said to be.
pub(super) fn side_of(sentence: &str, range: &Range<usize>) -> Option<Side> {
    let clause = clause(sentence, range);
    let (before, after) = (&sentence[clause.start..range.start], &sentence[range.end..clause.end]);
    let says = |pattern: &Regex| pattern.is_match(before) || pattern.is_match(after);
    match () {
        () if IN_REQUEST.is_match(before) => Some(Side::Request),
        () if IN_RESPONSE.is_match(before) || THEN_IN_RESPONSE.is_match(after) => Some(Side::Response),
        () => (says(&COMES_BACK) && !CHANGED.is_match(sentence)).then_some(Side::Response),
    }
}

/// A header or a cookie's flag that is said not to be there.
pub(super) struct Denial<'a> {
    pub text: &'a str,
    pub side: Side,
    pub range: Range<usize>,
}

pub(super) fn denials(sentence: &str) -> Vec<Denial<'_>> {
    if HEDGE.is_match(sentence) {
        return Vec::new();
    }
    let lists = DENIED_BEFORE
        .captures_iter(sentence)
        .chain(DENIED_AFTER.captures_iter(sentence))
        .filter_map(|found| found.get(1));
    let headers = lists.flat_map(|list| {
        ONE_HEADER.find_iter(list.as_str()).map(move |name| {
            let text = name.as_str().trim_matches('`');
            let is_credential =
                ["cookie", "authorization"].iter().any(|known| text.eq_ignore_ascii_case(known));
            let last_word = SIDE_WORD.captures_iter(&sentence[..list.start()]).last();
            let is_request = is_credential || last_word.is_some_and(|word| word.get(1).is_some());
            Denial {
                text,
                side: if is_request { Side::Request } else { Side::Response },
                range: list.range(),
            }
        })
    });
    let credentials = NO_CREDENTIALS.captures_iter(sentence).map(|found| Denial {
        text: if found.get(1).is_some() { "Cookie" } else { "Authorization" },
        side: Side::Request,
        range: found.get_match().range(),
    });
    headers.chain(credentials).collect()
}
